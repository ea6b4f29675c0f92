"""What every model is: a learner that also predicts, explains its answers and saves itself."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tallybayes.arrays import Array, Floats, Ints, Record
from tallybayes.core.bayes import posterior
from tallybayes.core.bayes.posterior import Job, Output
from tallybayes.core.bayes.priors import given_prior, learnt_prior, uniform_prior
from tallybayes.core.classes import Classes
from tallybayes.core.decisions import audit, held_out
from tallybayes.core.decisions.cutoffs import CutoffEstimate, Target
from tallybayes.core.decisions.folds import Indexed, taken
from tallybayes.core.decisions.rule import Cutoff, chosen
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.inputs.readable import Readable
from tallybayes.core.inputs.types import ArrowTable, FilePath, Label, Row, Rows, Targets, Weights
from tallybayes.core.learning import Learner
from tallybayes.core.settings import changes_answers, check_number
from tallybayes.core.state import FittedState
from tallybayes.core.storage.modelfile import require, write_record
from tallybayes.core.tally import Counts
from tallybayes.core.tuning.fitting import Tuning
from tallybayes.errors import InputError
from tallybayes.jit.threads import lock_for
from tallybayes.schema.record import Schema

if TYPE_CHECKING:
    from tallybayes.core.explainer import Explainer
    from tallybayes.explain.derivation import Derivation
    from tallybayes.explain.description import Description
    from tallybayes.explain.explanation import Explanation
    from tallybayes.explain.ranking import TopFeatures


class Model(Learner):
    """A naive Bayes classifier. Several threads may use one at once."""

    def predict(self, X: Rows, min_confidence: float | None = None) -> Array:
        """Classify rows.

        Parameters
        ----------
        X
            The rows: documents for a text model, a table or a matrix for the others, or a source from `read`.
        min_confidence
            If given, a row whose class has a lower probability gets None.

        Returns
        -------
        ndarray of shape (rows,)
            Each row's likeliest class, unless the model's `cutoff_` decides otherwise.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> model = TextNB(method="multinomial").fit(["good food", "slow service"], ["up", "down"])
        >>> model.predict(["good", "never seen"], min_confidence=0.6).tolist()
        ['up', None]
        """
        if min_confidence is not None:
            check_number("min_confidence", min_confidence, most=1)
        if isinstance(X, Readable):
            parts = [self.predict(batch, min_confidence) for batch in X._batches_for(self)]
            return np.concatenate(parts) if parts else self.classes_[:0]
        classes, best = self._decisions(X, min_confidence)
        if min_confidence is None:
            return classes.values[best]
        return np.fromiter([*as_list(classes.values), None], object, len(classes) + 1)[best]

    def predict_proba(self, X: Rows) -> Floats:
        """The probability of each class for each row.

        Parameters
        ----------
        X
            The rows: documents for a text model, a table or a matrix for the others, or a source from `read`.

        Returns
        -------
        ndarray of shape (rows, classes)
            Probabilities in the order of `classes_`. Each row adds up to 1.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> TextNB(method="multinomial").fit(["plan a", "plan b"], [0, 1]).predict_proba(["b"]).round(3).tolist()
        [[0.333, 0.667]]
        """
        return self._scores(X, Output.PROBABILITY)

    def predict_log_proba(self, X: Rows) -> Floats:
        """The log of `predict_proba`, which stays exact where that would round to zero.

        Parameters
        ----------
        X
            The rows: documents for a text model, a table or a matrix for the others, or a source from `read`.

        Returns
        -------
        ndarray of shape (rows, classes)
            Natural logs, in the order of `classes_`.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> TextNB(method="multinomial").fit(["plan a", "plan b"], [0, 1]).predict_log_proba(["b"]).round(3).tolist()
        [[-1.099, -0.405]]
        """
        return self._scores(X, Output.LOG_PROBABILITY)

    def predict_joint_log_proba(self, X: Rows) -> Floats:
        """The log of prior times likelihood, before normalising. For a tuned model, its score.

        Parameters
        ----------
        X
            The rows: documents for a text model, a table or a matrix for the others, or a source from `read`.

        Returns
        -------
        ndarray of shape (rows, classes)
            Natural logs, in the order of `classes_`.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> TextNB(method="multinomial").fit(["a", "b"], [0, 1]).predict_joint_log_proba(["b"]).round(3).tolist()
        [[-1.792, -1.099]]
        """
        return self._scores(X, Output.JOINT)

    def score(self, X: Rows, y: Targets | None = None, sample_weight: Weights | None = None) -> float:
        """The accuracy on labelled rows.

        Parameters
        ----------
        X
            The rows: documents for a text model, a table or a matrix for the others, or a source from `read`.
        y
            One label for each row. A source that holds its labels needs none.
        sample_weight
            How many rows each one counts as. By default, one.

        Returns
        -------
        float
            The share of the rows whose label is predicted.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> TextNB().fit(["good", "slow"], ["up", "down"]).score(["good", "slow"], ["up", "up"])
        0.5
        """
        right = every = 0.0
        for rows, labels, weights in self._examples(X, y, sample_weight, "Scoring"):
            classes, best = self._decisions(rows, None)
            truth = classes.matching(self._read_labels(labels, weights), loosely=True)
            truth.check_rows(len(best))
            is_right = classes.locate(truth.values)[truth.codes] == best
            right += np.count_nonzero(is_right) if truth.weights is None else truth.weights @ is_right
            every += len(best) if truth.weights is None else truth.weights.sum()
        if not every:
            raise InputError("There is nothing to score: there are no rows, or every sample weight is zero.")
        return min(float(right / every), 1.0)

    @property
    def cutoff_(self) -> Cutoff | None:
        """None, or a class `positive` and the `probability` of it from which a row is given it. `predict` obeys it."""
        return self._fitted().cutoff

    @property
    def cutoff_estimate_(self) -> CutoffEstimate | None:
        """The cutoff's `recall`, `precision` and `false_positive_rate`. None if the model has changed since."""
        return self._fitted().cutoff_estimate

    def tune_cutoff(
        self,
        X: Rows | None = None,
        y: Targets | None = None,
        sample_weight: Weights | None = None,
        *,
        positive: Label,
        precision: float | None = None,
        recall: float | None = None,
        false_positive_rate: float | None = None,
        costs: tuple[float, float] | None = None,
        at: float | None = None,
        learnt: bool | None = None,
    ) -> Self:
        """Set the probability from which a row is given one class, so as to meet one target.

        Rows that the model has learnt are scored as if it had not. A target that the rows cannot support is refused.

        Parameters
        ----------
        X
            Labelled rows like those to be classified, or a source from `read`. With `at`, they are optional.
        y
            One label for each row. A source that holds its labels needs none.
        sample_weight
            The weights with which the rows were learnt. Toward the target, each row counts once.
        positive
            The class. A row below the cutoff gets the likeliest of the others.
        precision
            The least share of the flagged rows that are to be of the class.
        recall
            The least share of the class that is to be flagged.
        false_positive_rate
            The greatest share of the other rows that may be flagged.
        costs
            The cost of a false positive, and that of a false negative.
        at
            The probability itself.
        learnt
            Whether the model has learnt these rows. By default that is judged from the counts.

        Returns
        -------
        self
            This model, with its `cutoff_` and `cutoff_estimate_`.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> model = TextNB(method="multinomial").fit(["plan a", "plan b"], ["ham", "spam"])
        >>> model.tune_cutoff(positive="spam", at=0.3).predict(["a", "a a"]).tolist()
        ['spam', 'ham']
        """
        if self.kind == "multilabel":
            raise InputError("A model of several labels a row has no cutoff for one class. Use min_confidence.")
        target = Target(precision=precision, recall=recall, false_positive_rate=false_positive_rate, costs=costs, at=at)
        with lock_for(self):
            classes = self._fitted().counts.classes
            place = classes.place_of(positive)
            label, estimate = list(classes.places)[place], None
            if X is None and at is None:
                raise InputError(
                    "Meeting a target needs labelled rows. Only a cutoff at a given probability needs none."
                )
            found = held_out.scored(
                self, [] if X is None else self._examples_together(X, y, sample_weight), place, learnt
            )
            cutoff = Cutoff(label, target.probability(*found, label))
            if len(found[0]):
                estimate = CutoffEstimate.of(found[0] >= cutoff.probability, found[1])
            self._set_cutoff(cutoff, estimate)
        return self

    def remove_cutoff(self) -> Self:
        """Go back to giving each row its likeliest class.

        Returns
        -------
        self
            This model.
        """
        with lock_for(self):
            self._set_cutoff(None, None)
        return self

    def audit(
        self, X: Rows, y: Targets | None = None, sample_weight: Weights | None = None, *, learnt: bool | None = None
    ) -> ArrowTable:
        """Find the labels that are most likely wrong. A row that the model has learnt is scored without itself.

        Parameters
        ----------
        X
            The rows: documents for a text model, a table or a matrix for the others, or a source from `read`.
        y
            One label for each row. A source that holds its labels needs none.
        sample_weight
            The weights that the rows were learnt with, if they had any.
        learnt
            Whether the model has learnt these rows. By default that is judged from the counts.

        Returns
        -------
        pyarrow.Table
            Every labelled row, the most doubtful first: its `row` from 0, its `label`, the `probability` of that label,
            and the likeliest class as a `suggestion`.

        Examples
        --------
        >>> from tallybayes import GaussianNB
        >>> X, y = [[0], [1], [2], [3], [10], [11], [12], [13]], [0, 0, 0, 1, 1, 1, 1, 1]
        >>> GaussianNB().fit(X, y).audit(X, y).select(["row", "label", "suggestion"]).to_pylist()[0]
        {'row': 3, 'label': 1, 'suggestion': 0}
        """
        batches = (
            X._numbered_examples(self, y, sample_weight) if isinstance(X, Readable) else [(X, y, sample_weight, None)]
        )
        return audit.doubts(self, batches, learnt).to_arrow()

    def worth_labelling(self, X: Rows, n: int = 20) -> Ints:
        """Choose the rows to label next: those that are nearest to getting another answer, with no two alike.

        Parameters
        ----------
        X
            Rows without labels, or a source from `read`.
        n
            The most rows to choose.

        Returns
        -------
        ndarray of int
            The rows' places, from 0, the least sure first.

        Examples
        --------
        >>> from tallybayes import GaussianNB
        >>> GaussianNB().fit([[0], [2], [4], [6]], [0, 0, 1, 1]).worth_labelling([[9], [2.9], [2.9], [2]], 2).tolist()
        [1, 3]
        """
        check_number("n", n, least=1, whole=True)
        batches = X._batches_for(self) if isinstance(X, Readable) else [X]
        margins = [audit.margins(self, self.predict_proba(batch)) for batch in batches]
        return audit.least_sure(np.concatenate([np.zeros(0), *margins]), n)

    def explain(self, x: Row, against: Label = None) -> "Explanation":
        """Why one document or row gets its class, and not another.

        Parameters
        ----------
        x
            One document, or one row: a dict, a list of cells, or a frame or matrix of one row.
        against
            The class to weigh the prediction against. By default, the runner-up.

        Returns
        -------
        Explanation
            The terms of its score, strongest first.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> model = TextNB(method="multinomial").fit(["good food", "slow food"], ["up", "down"])
        >>> explanation = model.explain("such good food")
        >>> explanation.prediction, [term.feature for term in explanation.terms], explanation.unknown
        ('up', ['good', 'food'], ['such'])
        """
        with lock_for(self):
            return self._explainer().explanation(x, against)

    def show_work(self, x: Row, most: int | None = 30, most_classes: int | None = 5) -> "Derivation":
        """The arithmetic behind one answer, as a textbook sets it out.

        Parameters
        ----------
        x
            One document, or one row: a dict, a list of cells, or a frame or matrix of one row.
        most
            How many of the strongest features to write out. The others are taken together. None writes out all.
        most_classes
            The same for the likeliest classes.

        Returns
        -------
        Derivation
            The steps from the counts to the decision.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> work = TextNB(method="multinomial").fit(["plan a", "plan b"], [0, 1]).show_work("b")
        >>> "P(b | 1) = (1+1)/(2+3) = 2/5" in str(work)
        True
        """
        for name, value in ("most", most), ("most_classes", most_classes):
            if value is not None:
                check_number(name, value, least=1, whole=True)
        with lock_for(self):
            return self._explainer().derivation(x, most, most_classes)

    def top_features(self, n: int = 10) -> "TopFeatures":
        """The words or values that tell most of each class.

        Parameters
        ----------
        n
            The most features to list for a class.

        Returns
        -------
        TopFeatures
            A dict from each class to its `(feature, score)` pairs, best first.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> model = TextNB(method="multinomial").fit(["good food", "slow food"], ["up", "down"])
        >>> [feature for feature, score in model.top_features()["up"]]
        ['good']
        """
        check_number("n", n, least=1, whole=True)
        with lock_for(self):
            return self._explainer().top_features(n)

    def describe(self) -> "Description":
        """Summarise what the model has learnt.

        Returns
        -------
        Description
            The classes, the settings, and each column by class and overall.

        Examples
        --------
        >>> from tallybayes import GaussianNB
        >>> column = GaussianNB().fit([[0], [2], [4], [6]], [0, 0, 1, 1]).describe().to_dict()["columns"][0]
        >>> column["overall"]["mean"], [summary["mean"] for summary in column["by_class"]]
        (3.0, [1.0, 5.0])
        """
        with lock_for(self):
            return self._explainer().description()

    def save(self, path: FilePath) -> None:
        """Write the model to one file, which `tallybayes.load` opens. An old file is replaced whole or not at all.

        Parameters
        ----------
        path
            Where to write it.

        Examples
        --------
        >>> from tallybayes import TextNB, load
        >>> TextNB().fit(["good", "slow"], ["up", "down"]).save("reviews.tally")
        >>> load("reviews.tally").predict(["slow"]).tolist()
        ['down']
        """
        with lock_for(self):
            write_record(path, self._to_record())

    def _to_record(self) -> Record:
        """All that the model file holds."""
        self._check_against(self._fitted())
        state = self._settled()
        return {
            "kind": self.kind,
            "settings": self._saved_settings(),
            "classes": state.counts.classes.to_record(),
            "tally": self._tally_record(state.counts.tally),
            "tuning": state.tuning and state.tuning.to_record(),
            "prior": self._bound_prior(state),
            "cutoff": state.cutoff and state.cutoff._asdict(),
            "cutoff_estimate": (estimate := self.cutoff_estimate_) and estimate._asdict(),
            "declared": state.declared is not None,
            "schema": vars(state.schema),
            "notes": self.__dict__.get("_notes", {}),
            **({"journals": dict(self._journals)} if self._journals else {}),
        }

    @classmethod
    def _from_record(cls, record: Record, **settings: Any) -> Self:
        """The model of a record, checked throughout. `settings` take the place of those that were saved."""
        model = cls(**(record["settings"] | settings))
        model._check_settings()
        classes = Classes.from_record(record["classes"])
        given = settings.keys() - {"tokenizer"}  # One of the caller's own cannot be saved, so it is given again.
        is_changed = any(changes_answers(name, record["settings"].get(name), settings[name]) for name in given)
        tuning = None if record["tuning"] is None else Tuning.from_record(record["tuning"])
        model._state = FittedState(
            Counts(classes, model._tally_from(record["tally"], classes)),
            tuning.unscored() if tuning and is_changed else tuning,
            None if cls._prior_setting in settings else record["prior"],
            frozenset(classes.places) if record["declared"] else None,
            Schema.from_record(record["schema"]),
        )
        if record["cutoff"] is not None:
            cutoff, figures = Cutoff(**record["cutoff"]), record["cutoff_estimate"]
            require(cutoff.positive in classes.places and 0 <= cutoff.probability <= 1, "the cutoff")
            model._set_cutoff(cutoff, None if figures is None or is_changed else CutoffEstimate.from_record(figures))
        model.notes.update(record["notes"])
        if "journals" in record:
            model._journals = {str(name): int(changes) for name, changes in record["journals"].items()}
        if model._strata(model._state.counts).rows.any():
            model._scorer()
        return model

    # What each kind of model supplies.

    @abstractmethod
    def _derive(self, state: FittedState[Any]) -> Any:
        """Build the scorer from the counts and settings. It is rebuilt after any change, so defer what is costly."""

    @abstractmethod
    def _explainer(self) -> "Explainer":
        """This kind of model's explainer, imported on first use. It is made and used under the model's lock."""

    def _job(self, scorer: Any, rows: Any) -> Job:
        """Rows from `_read`, ready to score. Called under the model's lock; the job's `fill` is not."""
        job: Job = scorer.job(rows)
        return job

    def _read_to_score(self, X: Any) -> Any:
        return self._read(X, self._fitted())

    def _cautions(self) -> list[str]:
        """Reasons that the counts give to doubt the model, as sentences."""
        return []

    def _share_learnt(self, rows: Any, labels: Labels) -> float:
        """What share of some rows the counts show to have been learnt. They may show none."""
        return 0.0

    def _drift(self) -> Any:
        """What checks rows against the training rows, with `add(rows)` and then `warn()`. None if nothing does."""
        return None

    @property
    def _can_subtract_folds(self) -> bool:
        """Whether a fit on all rows, less some of them, is a fit on the rest. It is not if a first pass chose bins."""
        return self._passes == 1

    def _indexed(self, X: Any, state: FittedState[Any] | None) -> Indexed:
        """`X`, checked, so that any of its rows can be taken."""
        if isinstance(X, Iterator):
            X = list(X)
        elif hasattr(X, "tocsr"):
            X = X.tocsr()
        elif hasattr(type(X), "__arrow_c_stream__") and not hasattr(type(X), "__array__"):
            import pyarrow as pa

            X = pa.table(X)
        return Indexed(len(self._read(X, state)), lambda places: self._read(taken(X, places), state))

    def _held_out(self, rows: Indexed, labels: Labels, place: int, learnt: bool | None) -> Floats:
        """Each row's probability of the class at this place, as if the model had not learnt the row."""
        return held_out.by_folds(self, rows, labels, place, learnt)

    def _tally_record(self, tally: Any) -> Record:
        """The tally as the model file holds it."""
        record: Record = tally.to_record()
        return record

    @abstractmethod
    def _tally_from(self, record: Record, classes: Classes) -> Any:
        """The tally of a record. Checks it with `modelfile.stored` and `require`: kernels trust their indices."""

    def _saved_settings(self) -> Record:
        settings: Record = {**self.settings, "n_jobs": None}
        if hasattr(settings.get(self._prior_setting), "to_dict"):
            settings[self._prior_setting] = settings[self._prior_setting].to_dict()
        return settings

    # Helpers.

    def _prior(self, state: FittedState[Any], fit_prior: bool = True, counts: Floats | None = None) -> Floats:
        """The prior that was given; else each class's share of `counts`, by default its rows; else equal shares."""
        classes = state.counts.classes
        if (given := self._bound_prior(state)) is not None:
            return given_prior(given, classes)
        if not fit_prior:
            return uniform_prior(classes, self.prior_alpha)
        return learnt_prior(counts if counts is not None and counts.any() else classes.weight, self.prior_alpha)

    def _log_prior(self, state: FittedState[Any], fit_prior: bool = True, counts: Floats | None = None) -> Floats:
        prior = self._prior(state, fit_prior, counts)
        if np.count_nonzero(prior) == len(prior):
            return np.log(prior)
        with np.errstate(divide="ignore"):
            return np.log(prior)

    def _complement_start(self, state: FittedState[Any], log_prior: Floats, asked: bool = False) -> Floats:
        """What a complement model's scores start from: no prior, unless one was asked for or there is one class."""
        if asked or state.prior is not None or self.prior_alpha > 0 or len(log_prior) == 1:
            return log_prior
        return np.where(np.isfinite(log_prior), 0.0, -np.inf)

    def _scorer(self) -> Any:
        with lock_for(self):
            state = self._fitted()
            if state.scorer is None:
                self._check_against(state)
                if not self._strata(state.counts).all_rows:
                    raise self._not_fitted("The model has forgotten every row. Let it learn some first.")
                state.scorer = self._derive(state)
            return state.scorer

    def _examples(self, X: Any, y: Any, sample_weight: Any, doing: str) -> Iterable[tuple[Any, Any, Any]]:
        """Labelled rows as batches of `(X, y, sample_weight)`: those of a source, or else just one."""
        return X._examples(self, y, sample_weight, doing) if isinstance(X, Readable) else [(X, y, sample_weight)]

    def _examples_together(self, X: Any, y: Any, sample_weight: Any) -> Iterable[tuple[Any, Any, Any]]:
        """`_examples` in batches as large as is safe, since rows are best left out of a model in even folds."""
        return X._large_examples(self, y, sample_weight) if isinstance(X, Readable) else [(X, y, sample_weight)]

    def _set_cutoff(self, cutoff: Cutoff | None, estimate: CutoffEstimate | None) -> None:
        state = replace(self._fitted(), cutoff=cutoff)
        state.cutoff_estimate, self._state = estimate, state

    def _decisions(self, X: Any, min_confidence: float | None) -> tuple[Classes, Ints]:
        """The classes, and the place among them of each row's answer, or -1 where it is too unsure."""
        rows = self._read_to_score(X)
        with lock_for(self):
            state = self._fitted()
            job = self._job(state.scorer or self._scorer(), rows)
        classes = state.counts.classes
        if state.cutoff is None:
            return classes, posterior.decisions(job, min_confidence, self.n_jobs)
        pick = partial(chosen, places=classes.places, cutoff=state.cutoff)
        return classes, posterior.decisions(job, min_confidence, self.n_jobs, pick)

    def _scores(self, X: Any, output: Output) -> Floats:
        if isinstance(X, Readable):
            parts = [self._scores(batch, output) for batch in X._batches_for(self)]
            return np.concatenate([np.empty((0, len(self.classes_))), *parts])
        return posterior.scores(self._prepare(X)[1], output, self.n_jobs)

    def _prepare(self, X: Any) -> tuple[Array, Job]:
        """The classes, and a job that scores `X` for them."""
        rows = self._read_to_score(X)
        with lock_for(self):
            state = self._fitted()
            return state.counts.classes.values, self._job(state.scorer or self._scorer(), rows)
