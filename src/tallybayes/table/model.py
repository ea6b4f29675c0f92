"""The table model."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from tallybayes.arrays import Array, Floats, Ints, Record
from tallybayes.core.classes import Classes
from tallybayes.core.decisions.folds import Indexed
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.inputs.types import ClassPrior
from tallybayes.core.settings import check_choice, check_flag, check_number
from tallybayes.core.state import FittedState
from tallybayes.core.tally import Counts
from tallybayes.core.tuned import TunedModel
from tallybayes.core.tuning.fitting import Lesson, Tuning
from tallybayes.core.tuning.sample import Sample
from tallybayes.core.tuning.schedule import Backlog, Batch
from tallybayes.errors import InputError, MissingExtraError, quoted
from tallybayes.jit.threads import lock_for
from tallybayes.matrix.scorers.normals import check_smoothing
from tallybayes.schema.kinds import missing_marks
from tallybayes.schema.units import Units
from tallybayes.table import planning
from tallybayes.table.checks import LEAST_ROWS, Drift, giveaways
from tallybayes.table.features.base import FeatureKey
from tallybayes.table.features.block import BlockValues
from tallybayes.table.features.categories import Categories, as_learnt
from tallybayes.table.features.sketch import counters_of, share_learnt
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.inputs.kinds import by_column, given_kinds, infer_schema, present_texts
from tallybayes.table.inputs.parsing import parsed
from tallybayes.table.inputs.reading import read_frame
from tallybayes.table.inputs.survey import Survey, draw_sample, hashes_and_sizes
from tallybayes.table.method import METHODS, TableMethod
from tallybayes.table.methods.auto import binned_features
from tallybayes.table.methods.scorer import TableScorer
from tallybayes.table.storage import tally_from, tally_record
from tallybayes.table.tally import TableTally
from tallybayes.table.tuning import near_copies
from tallybayes.table.tuning.left_out import left_out_scores

_ROWS_TO_PLAN = (planning.LEAST_ROWS, 200, 800, 3200)  # The sizes at which a model that began smaller plans its groups.
_MOST_ROWS_TO_COMPARE = 40_000


class TableModel(TunedModel):
    """Naive Bayes for tables as they come. `tallybayes.TableNB` describes the settings."""

    kind = "table"
    _passes = 2

    def __init__(
        self,
        method: Literal["auto", "naive"] = "auto",
        *,
        columns: Mapping[Any, str] | None = None,
        units: Mapping[Any, str] | None = None,
        alpha: float = 1.0,
        var_smoothing: float | Literal["auto"] = "auto",
        ddof: float = 0,
        fit_prior: bool = True,
        class_prior: ClassPrior | None = None,
        prior_alpha: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.columns = columns
        self.units = units
        self.alpha = alpha
        self.var_smoothing = var_smoothing
        self.ddof = ddof
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.prior_alpha = prior_alpha
        self.n_jobs = n_jobs

    @property
    def columns_(self) -> dict[Any, str]:
        """What each column is taken for.

        >>> from tallybayes import TableNB
        >>> TableNB().fit([{"age": 31, "plan": "basic"}, {"age": 58, "plan": "plus"}], ["left", "stayed"]).columns_
        {'age': 'number', 'plan': 'category'}
        """
        return dict(self._fitted().counts.tally.kinds)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share in telling the classes apart, in the order of `columns_`. They add up to 1."""
        from tallybayes.table.importance import importances

        with lock_for(self):
            scorer, counts = self._scorer(), self._fitted().counts
            return np.array([*importances(scorer, counts.tally, counts.classes).values()])

    def categories_of(self, column: Hashable) -> list[str]:
        """The values that the model has learnt in a column of categories.

        Parameters
        ----------
        column
            The column's name.

        Returns
        -------
        list of str
            The values in sorted order, each as the model spells it.

        Examples
        --------
        >>> from tallybayes import TableNB
        >>> TableNB().fit({"plan": ["plus", " basic", 2.0]}, ["left", "left", "stayed"]).categories_of("plan")
        ['2', 'basic', 'plus']
        """
        with lock_for(self):
            tally = self._fitted().counts.tally
            if tally.kinds.get(column) not in ("category", "boolean"):
                raise InputError(f"The model has no column of categories named {quoted(column)}.")
            feature = tally.features.get(FeatureKey(column))
            return sorted(feature.learnt()) if isinstance(feature, Categories) else []

    def blank(self) -> Self:
        """A starting point for models that are to be merged with this one, or with each other.

        Returns
        -------
        TableNB
            A model with no rows that has this one's columns, bins and tuning.

        Examples
        --------
        >>> from tallybayes import TableNB
        >>> X, y = {"age": list(range(20, 80))}, [age > 50 for age in range(20, 80)]
        >>> model = TableNB().fit(X, y)
        >>> part = model.blank().partial_fit({"age": [25, 77]}, [False, True])
        >>> model.merge(part).class_count_.tolist()
        [32.0, 30.0]
        """
        twin = self._copy()
        state = twin._fitted()
        counts = Counts(state.counts.classes.taking(np.zeros(0, np.int64)), state.counts.tally.blank(0))
        tuning = state.tuning and state.tuning.without_estimate(counts.classes)
        twin._state = replace(state, counts=counts, tuning=tuning, declared=None, cutoff=None)
        return twin

    def to_sql(
        self,
        table: str | tuple[str, ...],
        dialect: Literal["sqlite", "duckdb", "postgres"],
        probabilities: bool = False,
    ) -> str:
        """Export the model as SQL, to classify rows inside a database.

        Parameters
        ----------
        table
            A name, "schema.name", or a tuple of such parts.
        dialect
            The database that will run it.
        probabilities
            Whether to add a column `probability_CLASS` for each class.

        Returns
        -------
        str
            One SELECT that gives the rows of `table`, each with its `prediction` and that class's `probability`.

        Examples
        --------
        >>> import sqlite3
        >>> from tallybayes import TableNB
        >>> model = TableNB().fit({"plan": ["basic", "basic", "plus"]}, ["left", "left", "stayed"])
        >>> database = sqlite3.connect(":memory:")
        >>> _ = database.execute("CREATE TABLE customers AS SELECT 'plus' AS plan")
        >>> database.execute(model.to_sql("customers", "sqlite")).fetchone()[:2]
        ('plus', 'stayed')
        >>> database.close()
        """
        try:
            from tallybayes.table.sql.query import Answer, select
        except ImportError as error:
            raise MissingExtraError("Exporting SQL", "sql") from error
        with lock_for(self):
            answer = Answer(as_list(self.classes_), self.cutoff_, probabilities)
            return select(self._scorer(), self.schema_, self._declared_units(), answer, table, dialect)

    @property
    def _method(self) -> TableMethod:
        return METHODS[self.method]

    def _survey(self, rows: Frame, labels: Labels) -> Counts[Survey]:
        given, frame = given_kinds(self.columns), rows.in_arrow()
        used = Frame({name: cells for name, cells in frame.columns.items() if given.get(name) != "ignore"}, len(frame))
        return Counts(Classes.of(labels), Survey.of(frame), draw_sample(used, labels, self.n_jobs, lazily=True))

    def _plan(self, survey: Counts[Survey]) -> FittedState[TableTally]:
        sample = survey.sample
        if sample is None or not len(sample):
            raise InputError("There is nothing to learn: there are no rows, or every sample weight is zero.")
        rows, given = survey.classes.rows.sum() / sample.copies.mean(), given_kinds(self.columns)
        schema, read = infer_schema(
            survey.tally, sample.rows.frame(), sample.copies, rows, given, self._declared_units()
        )
        survey.sample = replace(sample, rows=read)
        tally = self._method.plan(dict(schema.columns), survey.sample, survey.classes)
        for key, feature in tally.features.items():
            if isinstance(feature, Categories):
                feature.missing = missing_marks(present_texts(read.columns[key.column])[0])
        used = Frame({name: read.columns[name] for name in tally.needed}, len(read))
        if 0 < len(used.columns) < len(read.columns) and sample.copies.sum() == survey.classes.all_rows:
            # Rows that differ only in an identifier are copies. In a part of the rows, they could not be counted.
            survey.sample = survey.sample.rehashed(hashes_and_sizes(used, self.n_jobs)[0], len(survey.classes))
        return FittedState(
            Counts(survey.classes.taking(np.zeros(0, np.int64)), tally),
            schema=replace(schema, columns=dict(tally.kinds)),
        )

    def _declared_units(self) -> dict[Any, str]:
        return by_column("units", self.units, '{"rate": "fraction"}') if self.units is not None else {}

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("method", self.method, METHODS)
        check_flag("fit_prior", self.fit_prior)
        check_number("alpha", self.alpha, most=1e100)
        check_smoothing(self.var_smoothing, self.ddof)
        given_kinds(self.columns)
        self._declared_units()

    def _check_tally(self, tally: TableTally) -> None:
        given = given_kinds(self.columns)
        if self.method != tally.counting.method or any(
            tally.kinds.get(name, "ignore") != given[name] for name in given
        ):
            raise InputError("The method and columns are not those that the model was fitted with. Fit it again.")

    def _check_counts(self, counts: Counts[TableTally]) -> None:
        self._method.check_counts(counts, self)

    def _read(self, X: Any, state: FittedState[TableTally] | None) -> Frame:
        frame = read_frame(X) if state is None else read_frame(X, state.counts.tally.kinds, state.counts.tally.needed)
        if isinstance(X, Frame):
            frame.is_scaled, frame.shown = X.is_scaled, X.shown
        return frame if state is None else self._parsed(frame, state.counts.tally.kinds, state)

    def _indexed(self, X: Any, state: FittedState[TableTally] | None) -> Indexed:
        frame = self._read(X, state).in_arrow()
        return Indexed(
            len(frame),
            lambda places: replace(frame.take(places), is_scaled=frame.is_scaled),
            lambda: hashes_and_sizes(frame, self.n_jobs)[0][self._originals(frame)],
        )

    def _originals(self, frame: Frame) -> Ints:
        """For each row, the place of the first of its near copies, under any label."""
        every, codes = np.arange(len(frame)), np.zeros(len(frame), np.int32)
        if not planning.LEAST_ROWS <= len(frame) <= _MOST_ROWS_TO_COMPARE:
            return every
        plan = TableModel(columns=self.columns, units=self.units)._plan(self._survey(frame, Labels(every[:1], codes)))
        tally = plan.counts.tally
        cells = BlockValues(self._read(frame, plan), tally.kinds).cells(tally.features)
        first = near_copies.originals(tally.features, cells, codes.astype(np.int64), 1.0)
        return every if first is None else first

    def _parsed(self, frame: Frame, kinds: dict[Any, str], state: FittedState[TableTally]) -> Frame:
        return parsed(frame, kinds, state.schema, self._declared_units(), partial(self._units, state))

    def _from_columns(self, columns: dict[Any, Any]) -> Frame:
        return Frame(columns, len(next(iter(columns.values()))), is_scaled=True).in_arrow()

    def _column_kinds(self, state: FittedState[TableTally]) -> dict[Any, str]:
        return dict(state.counts.tally.kinds)

    def _units(self, state: FittedState[TableTally]) -> Units:
        return Units(state.schema.units, moments=state.counts.tally.mean_and_deviation)

    def _as_learnt(self, rows: Frame, state: FittedState[TableTally]) -> Frame:
        tally = state.counts.tally
        if "empty" in tally.kinds.values():
            rows = self._parsed(rows, tally.kinds_with(rows), state)
        if not len(state.counts.classes):
            return rows
        columns = dict(rows.columns)
        for (name, _), feature in tally.features.items():
            if type(feature) is Categories:
                columns[name] = as_learnt(columns[name], feature)
        return Frame(columns, rows.rows, rows.is_scaled, rows.shown)

    def _learn(self, state: FittedState[TableTally], rows: Frame, labels: Labels, declared: Array | None) -> None:
        super()._learn(state, rows, labels, declared)
        if rows.shown:
            self._fitted().schema = state.schema.completed_by(rows.shown)

    def _tally(self, rows: Frame, labels: Labels, like: TableTally) -> TableTally:
        return like.of(rows, labels, self.n_jobs)

    def _add_in_place(self, tally: TableTally, rows: Frame, labels: Labels) -> bool:
        if suits := 0 < len(rows) <= rows.block_rows and tally.kinds_with(rows) == tally.kinds:
            tally.learn(rows, labels)
        return suits

    def _sample(self, rows: Frame, labels: Labels, like: TableTally | None) -> Sample | None:
        return self._method.sample(rows, labels, self.n_jobs)

    def _tuning(self, counts: Counts[TableTally], lesson: Lesson) -> Tuning | None:
        return self._method.tuning(counts, lesson, self._estimates, self.n_jobs)

    def _after_fitting(self, state: FittedState[TableTally], sample: Sample) -> None:
        super()._after_fitting(state, sample)
        classes, is_planned = state.counts.classes, len(state.counts.tally.groups) > 0
        if self._is_tuned() and sample.copies.sum() == classes.all_rows < _ROWS_TO_PLAN[0] and not is_planned:
            places = np.repeat(np.arange(len(sample)), sample.copies)
            labels = Labels(
                classes.values, sample.codes[places].astype(np.int32), (sample.weights / sample.copies)[places]
            )
            state.backlog = replace(state.backlog or Backlog(), history=[(sample.rows.take(places), labels)])

    def _after_learning(self, state: FittedState[TableTally], rows: Frame, labels: Labels) -> None:
        if history := state.backlog and state.backlog.history:
            before = sum(len(part) for _, part in history)
            history.append((self._kept(rows, None), labels))
            if any(before < size <= before + len(labels) for size in _ROWS_TO_PLAN):
                return self._plan_groups(history, is_final=before + len(labels) >= _ROWS_TO_PLAN[-1])
        return super()._after_learning(state, rows, labels)

    def _plan_groups(self, history: list[Batch], is_final: bool) -> None:
        """Count all the rows again, in the groups that they now suggest, and tune afresh."""
        state = self._fitted()
        (rows, labels), classes, tally = self._join(history, state), state.counts.classes, state.counts.tally
        rows = Frame({name: rows.columns[name] for name in tally.needed}, len(rows))
        sample = draw_sample(rows, labels, self.n_jobs)
        counts = Counts(classes, planning.with_late_groups(tally, sample, classes).of(rows, labels, self.n_jobs))
        tuning, backlog = self._tuning(counts, Lesson(sample)), Backlog(history=[] if is_final else history)
        self._state = replace(state, counts=counts, tuning=tuning, backlog=backlog, scorer=None)

    def _left_out_evidence(self, state: FittedState[TableTally], sample: Sample, learnt: bool | None) -> Floats:
        return left_out_scores(state.counts.tally, state.counts.classes, state.tuning, sample, learnt, self.n_jobs)

    def _is_tuned(self) -> bool:
        return self._method.is_tuned

    def _kept(self, rows: Frame, places: Ints | None) -> Frame:
        if places is None and rows.is_lists():
            return rows
        return rows.in_arrow().take(np.arange(len(rows)) if places is None else places)

    def _joined(self, batches: list[Frame]) -> Frame:
        return Frame.joined(batches)

    def _cautions(self) -> list[str]:
        counts = self._fitted().counts
        return giveaways(counts.tally, counts.classes)

    def _share_learnt(self, rows: Frame, labels: Labels) -> float:
        counts = self._fitted().counts
        if not len(sketch := counts.tally.sketch):
            return 0.0
        sampled = rows.in_arrow().take(np.sort(np.random.default_rng(0).permutation(len(rows))[:5000]))
        counters = counters_of(BlockValues(sampled, counts.tally.kinds), binned_features(counts.tally))
        return share_learnt(sketch, counters, counts.classes.all_rows)

    def _drift(self) -> Drift:
        counts = self._fitted().counts
        return Drift(counts.tally, counts.classes.all_rows)

    def _read_to_score(self, X: Any) -> Frame:
        rows = self._read(X, self._fitted())
        if len(rows) >= LEAST_ROWS and not (isinstance(X, Frame) and X.is_scaled):  # A source is checked as a whole.
            with lock_for(self):
                drift = self._drift()
                drift.add(rows)
                drift.warn()
        return rows

    def _derive(self, state: FittedState[TableTally]) -> TableScorer:
        return self._method.scorer(state, self._log_prior(state, self.fit_prior), self)

    def _explainer(self) -> Any:
        from tallybayes.table.explainer import EXPLAINERS

        return EXPLAINERS[self.method](self)

    def _tally_record(self, tally: TableTally) -> Record:
        return tally_record(tally)

    def _tally_from(self, record: Record, classes: Classes) -> TableTally:
        return tally_from(record, classes)
