"""Learning, forgetting and merging: the half of every model that changes its tally."""

import copy
import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from typing import Any, ClassVar, Self

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.core.arrivals import Arrivals
from tallybayes.core.bayes.priors import bind_prior, given_prior
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.inputs.labels import Labels, read_labels
from tallybayes.core.inputs.readable import Readable
from tallybayes.core.inputs.types import Batches, Rows, Targets, Weights
from tallybayes.core.settings import changes_answers, check_n_jobs, check_number
from tallybayes.core.state import FittedState
from tallybayes.core.tally import Counts, total, total_in_background
from tallybayes.core.tuning.fitting import Lesson, Tuning
from tallybayes.core.tuning.sample import Sample
from tallybayes.errors import InputError, NotFittedError, listed
from tallybayes.jit.interrupts import allow_sigint, defer_sigint
from tallybayes.jit.threads import lock_for
from tallybayes.schema.record import Schema
from tallybayes.schema.units import Units


class Learner:
    """A model's settings and tally. Whatever raises an error leaves the model as it was.

    A subclass's `__init__` only stores its settings, under the names of its parameters.
    """

    kind: ClassVar[str]
    prior_alpha: float
    n_jobs: int | None
    _prior_setting: ClassVar[str] = "class_prior"
    _estimates = True  # Whether a tuning must say how good it is. One that only serves a fold need not.
    _passes: ClassVar[int] = 1  # How often `fit` reads its rows: twice if it must `_survey` them to `_count` them.
    _reads_text: ClassVar[bool] = False  # Whether a row is one document.
    _not_fitted: ClassVar[type[Exception]] = NotFittedError
    _state: FittedState[Any] | None = None
    _journals: Mapping[str, int] = {}  # By a journal's name, how many of its changes the model holds.

    def fit(self, X: Rows, y: Targets | None = None, sample_weight: Weights | None = None) -> Self:
        """Learn from these rows alone, dropping whatever was learnt before.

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
        self
            This model.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> TextNB().fit(["good food", "slow service"], ["up", "down"]).classes_.tolist()
        ['down', 'up']
        """
        return self._start(X, y, sample_weight, None)

    def fit_batches(self, batches: Batches) -> Self:
        """`fit` on more rows than memory holds, one batch at a time.

        Parameters
        ----------
        batches
            A function that returns the batches, each `(X, y)` or `(X, y, sample_weight)`. A table model calls it twice.

        Returns
        -------
        self
            This model.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> TextNB().fit_batches(lambda: [(["good"], ["up"]), (["slow"], ["down"])]).class_count_.tolist()
        [1.0, 1.0]
        """
        self._check_settings()
        return self._fit(lambda: (self._read_batch(*batch) for batch in batches()), None)

    def partial_fit(
        self, X: Rows, y: Targets | None = None, classes: Targets | None = None, sample_weight: Weights | None = None
    ) -> Self:
        """Learn more rows, on top of those learnt before.

        A mail message counts once: learning it again changes nothing, or moves it if the class is another.

        Parameters
        ----------
        X
            The rows: documents for a text model, a table or a matrix for the others, or a source from `read`.
        y
            One label for each row. A source that holds its labels needs none.
        classes
            Every label that there may be; any other is then refused. By default a new label becomes a class.
        sample_weight
            How many rows each one counts as. By default, one.

        Returns
        -------
        self
            This model.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> TextNB().partial_fit(["good"], ["up"]).partial_fit(["slow"], ["down"]).classes_.tolist()
        ['down', 'up']
        """
        declared = None if classes is None else read_labels(classes).values
        self._check_can("learn in parts")
        with lock_for(self):
            if self._state is None:
                return self._start(X, y, sample_weight, declared)
            if isinstance(X, Readable):
                batches = X._examples(self, y, sample_weight, "Learning")
                return self._all_or_none(batches, lambda model, X, y, w: model.partial_fit(X, y, classes, w))
            # Two spellings of a label may be two classes, as `a` and `A` are, so learning matches them strictly.
            rows, labels = self._read_batch(X, y, sample_weight, self._state, loosely=False)
            self._learn(self._state, rows, labels, declared)
        return self

    def forget(self, X: Rows, y: Targets | None = None, sample_weight: Weights | None = None) -> Self:
        """Unlearn rows, given as they were learnt. Raises `ForgetError` if they cannot have been.

        Parameters
        ----------
        X
            The rows: documents for a text model, a table or a matrix for the others, or a source from `read`.
        y
            One label for each row. A source that holds its labels needs none.
        sample_weight
            The weights that the rows were learnt with.

        Returns
        -------
        self
            This model. A class that has lost its last row is gone, unless `classes` declared it.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> TextNB().fit(["good", "slow"], ["up", "down"]).forget(["slow"], ["down"]).classes_.tolist()
        ['up']
        """
        with lock_for(self):
            self._fitted()
            self._check_can("forget")
            done: set[Any] = set()
            batches: Iterator[tuple[Any, ...]] = iter([(X, y, sample_weight)])
            if isinstance(X, Readable):
                batches = X._examples(self, y, sample_weight, "Forgetting")
            return self._all_or_none(
                batches,
                lambda model, *batch: model._forget(*model._read_batch(*batch, model._fitted()), done),
            )

    def merge(self, other: Self) -> Self:
        """Add two models' counts. Neither is changed.

        Parameters
        ----------
        other
            A fitted model of the same kind, which counts the same features.

        Returns
        -------
        model
            A new model of both models' rows, with this one's settings and a tuning pooled from both. It has this
            one's cutoff, or else the other's.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> TextNB().fit(["good"], ["up"]).merge(TextNB().fit(["slow"], ["down"])).classes_.tolist()
        ['down', 'up']
        """
        if not isinstance(other, Learner) or other.kind != self.kind:
            what = f"{other.kind} model" if isinstance(other, Learner) else type(other).__name__
            raise InputError(f"Cannot merge a {self.kind} model with a {what}: kinds must match.")
        self._check_can("merge")
        other._check_can("merge")
        merged = self._copy()
        mine = merged._fitted()
        with lock_for(other):
            theirs = other._settled().labelled_as(mine.counts.classes)
            schema = mine.schema.merged(theirs.schema)
            counts = mine.counts.add(theirs.counts)
        merged._journals = dict(sorted([*self._journals.items(), *other._journals.items()], key=lambda pair: pair[1]))
        merged._check_prior(mine.prior, counts.classes)
        declared = mine.declared and theirs.declared and mine.declared | theirs.declared
        tuning = merged._merged_tuning(counts, [mine.tuning, theirs.tuning])
        merged._state = FittedState(counts, tuning, mine.prior, declared, schema, cutoff=mine.cutoff or theirs.cutoff)
        return merged

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`."""
        return self._fitted().counts.classes.values

    @property
    def class_count_(self) -> Floats:
        """The summed weight of each class's rows."""
        return self._fitted().counts.classes.weight.copy()

    @property
    def schema_(self) -> Schema:
        """The model's record of its input: the columns and their kinds, the label, the spellings and the units."""
        state = self._fitted()
        return replace(state.schema, columns=self._column_kinds(state))

    @property
    def settings(self) -> dict[str, Any]:
        """The model's parameters by name."""
        return {name: getattr(self, name) for name in _parameters(type(self).__init__)}

    @property
    def notes(self) -> dict[str, Any]:
        """Plain values of the caller's own, which are saved with the model."""
        notes: dict[str, Any] = self.__dict__.setdefault("_notes", {})
        return notes

    # The steps of `fit`, for whoever runs them on parts of the data and adds the results with `Counts.add`.

    def _read_batch(
        self, X: Any, y: Any, sample_weight: Any = None, state: FittedState[Any] | None = None, loosely: bool = True
    ) -> tuple[Any, Labels]:
        """Rows and labels in the form that `_survey` and `_count` take, matched to a `state`'s columns and classes."""
        rows = self._read(X, state)
        labels = self._read_labels(y, sample_weight)
        labels.check_rows(len(rows))
        if state is None:
            return rows, labels
        return self._as_learnt(rows, state), state.counts.classes.matching(labels, loosely)

    def _survey(self, rows: Any, labels: Labels) -> Counts[Any]:
        """The first of two passes: whatever `_plan` needs to know of these rows, and their sample."""
        raise NotImplementedError(f"{type(self).__name__} reads its rows once.")

    def _plan(self, survey: Counts[Any]) -> FittedState[Any]:
        """The schema, and an empty tally with features such as bins, that the survey of all the rows suggests.

        The survey's sample is read by that schema, in place.
        """
        raise NotImplementedError(f"{type(self).__name__} reads its rows once.")

    def _count(self, rows: Any, labels: Labels, like: Any = None, sampled: bool = False) -> Counts[Any]:
        """The counts of these rows alone, with the features of `like` if it is given."""
        sample = self._sample(rows, labels, like) if sampled else None
        return Counts(Classes.of(labels), self._tally(rows, labels, like), sample)

    def _adopt(self, counts: Counts[Any], declared: Array | None = None, schema: Schema | None = None) -> Self:
        """Replace the fitted state by these counts, and tune on their sample if they have one."""
        if not self._strata(counts).rows.any():
            raise InputError("There is nothing to learn: there are no rows, or every sample weight is zero.")
        if declared is not None:
            declared = counts.classes.spelt(declared)
            _check_declared(counts.classes.values, frozenset(as_list(declared)))
            counts = counts.including(declared)
        prior = bind_prior(getattr(self, self._prior_setting), counts.classes)
        self._check_prior(prior, counts.classes)
        self._check_counts(counts)
        tuning = None if counts.sample is None else self._tuning(counts, Lesson(counts.sample))
        labels = None if declared is None else frozenset(counts.classes.places)
        self._state = FittedState(Counts(counts.classes, counts.tally), tuning, prior, labels, schema or Schema())
        if counts.sample is not None:
            self._after_fitting(self._state, counts.sample)
        return self

    # What each kind of model supplies.

    @abstractmethod
    def _read(self, X: Any, state: FittedState[Any] | None) -> Any:
        """`X` as checked rows, which have a `len`. They must fit the columns of the `state`, if there is one."""

    @abstractmethod
    def _from_columns(self, columns: dict[Any, Any]) -> Any:
        """`X` from a source's Arrow columns, by the model's names for them. Numbers and dates are already read."""

    def _column_kinds(self, state: FittedState[Any]) -> Mapping[Any, str]:
        return state.schema.columns

    def _units(self, state: FittedState[Any]) -> Units:
        """The units that more data must fit."""
        return Units(state.schema.units)

    def _as_learnt(self, rows: Any, state: FittedState[Any]) -> Any:
        """Rows that are to be counted, with each category spelt as the one that the model has learnt."""
        return rows

    @abstractmethod
    def _tally(self, rows: Any, labels: Labels, like: Any) -> Any:
        """A new tally of the rows, with a class for each of `labels.values`."""

    def _strata(self, counts: Counts[Any]) -> Classes:
        """Groups that hold each row exactly once: the classes, unless a row may have several."""
        return counts.classes

    def _read_labels(self, y: Any, sample_weight: Any) -> Labels:
        return read_labels(y, sample_weight)

    def _check_settings(self) -> None:
        check_number("prior_alpha", self.prior_alpha)
        check_n_jobs(self.n_jobs)

    def _check_can(self, change: str) -> None:
        """Refuse a change, such as "forget", that the settings rule out."""
        if self._state is None:
            self._check_settings()
        else:
            self._check_against(self._state)

    def _check_tally(self, tally: Any) -> None:
        """Refuse settings that would have counted something other than this tally."""

    def _check_counts(self, counts: Counts[Any]) -> None:
        """Refuse a first fit that could not predict."""

    def _sample(self, rows: Any, labels: Labels, like: Any) -> Sample | None:
        """A sample of the rows to tune on, or None if the model does not tune itself."""
        return None

    def _tuning(self, counts: Counts[Any], lesson: Lesson) -> Tuning | None:
        return None

    def _merged_tuning(self, counts: Counts[Any], tunings: list[Tuning | None]) -> Tuning | None:
        return None

    def _after_fitting(self, state: FittedState[Any], sample: Sample) -> None:
        """Called once `state` has been tuned on this sample."""

    def _after_learning(self, state: FittedState[Any], rows: Any, labels: Labels) -> None:
        """Called once `state` has counted these rows. Its newest classes may still be unsorted."""

    def _settled(self) -> FittedState[Any]:
        """The fitted state with no rows in it, as it is saved and copied. It gives the same answers."""
        return self._fitted()

    def _add_in_place(self, tally: Any, rows: Any, labels: Labels) -> bool:
        """Count rows straight into a tally, if they are few enough for that to be faster. Returns whether it did.

        The labels are coded by the tally's classes.
        """
        return False

    # Helpers.

    def __setattr__(self, name: str, value: Any) -> None:
        before = self.__dict__.get(name)
        super().__setattr__(name, value)
        if name[0] != "_" and self._state is not None:
            prior = None if name == self._prior_setting else self._state.prior
            state = replace(self._state, prior=prior, scorer=None, checked=False)
            if name in self.settings and changes_answers(name, before, value):
                state.tuning = state.tuning and state.tuning.unscored()
            else:
                state.cutoff_estimate = self._state.cutoff_estimate
            self._state = state

    def __copy__(self) -> Self:
        # Tallies change in place, so even a shallow copy needs its own.
        return self._copy()

    def __getstate__(self) -> dict[str, Any]:
        # Pickle reads the state bit by bit with no lock held, so it gets a copy that no other thread can change.
        return self._copy().__dict__

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def _copy(self) -> Self:
        twin = object.__new__(type(self))
        with lock_for(self):
            twin.__dict__.update(self.__dict__)
            if self._state is not None:
                state = self._settled()
                twin._state = replace(state, counts=state.counts.copy(), scorer=None)
                twin._state.cutoff_estimate = self._state.cutoff_estimate
        twin.__dict__["_notes"] = copy.deepcopy(self.__dict__.get("_notes", {}))
        return twin

    def _fitted(self) -> FittedState[Any]:
        if self._state is None:
            raise self._not_fitted(f"This {type(self).__name__} is not fitted yet. Call fit or partial_fit first.")
        while (state := self._state).arrivals:
            with lock_for(self):
                if state is self._state:
                    self._state = replace(state, counts=state.arrivals.sorted(state.counts), arrivals=None)
        return state

    def _check_against(self, state: FittedState[Any]) -> None:
        if not state.checked:
            self._check_settings()
            self._check_tally(state.counts.tally)
            state.checked = True

    def _start(self, X: Any, y: Any, sample_weight: Any, declared: Array | None) -> Self:
        self._check_settings()
        if isinstance(X, Readable):
            X._fit(self, y, sample_weight, declared)
            return self
        batch = self._read_batch(X, y, sample_weight)
        return self._fit(lambda: [batch], declared)

    def _fit(self, batches: Callable[[], Iterable[tuple[Any, Labels]]], declared: Array | None) -> Self:
        if self._passes == 1:
            parts = (self._count(*batch, sampled=True) for batch in batches())
            return self._adopt(total(parts) if self.n_jobs == 1 else total_in_background(parts), declared)
        survey = total(self._survey(*batch) for batch in batches())
        plan = self._plan(survey)
        counts = total(
            self._count(self._as_learnt(self._read(rows, plan), plan), labels, plan.counts.tally)
            for rows, labels in batches()
        )
        return self._adopt(replace(counts, sample=survey.sample), declared, plan.schema)

    def _all_or_none(self, batches: Iterator[tuple[Any, ...]], step: Callable[..., object]) -> Self:
        """Apply `step(model, *batch)` to every batch. If one fails, or so does reading one, none has counted."""
        first = list(islice(batches, 2))
        model = self if len(first) < 2 else self._copy()
        for batch in chain(first, batches):
            step(model, *batch)
        self._state = model._state
        return self

    def _learn(self, state: FittedState[Any], rows: Any, labels: Labels, declared: Array | None) -> None:
        are_known = all(map(state.counts.classes.places.__contains__, as_list(labels.values)))
        if are_known and declared is None and not state.arrivals:
            self._add_to(state, state.counts, state.declared, rows, labels)
        elif declared is not None or not self._add_unsorted(state, rows, labels):
            self._add(rows, labels, declared)
        self._after_learning(self._state or state, rows, labels)

    def _forget(self, rows: Any, labels: Labels, done: set[Any]) -> None:
        """Forget one batch. `done` is the model's own, for what the batches of one call must know of each other."""
        self._subtract(rows, labels)

    def _add(self, rows: Any, labels: Labels, declared: Array | None) -> None:
        state = self._fitted()
        counts, allowed = state.counts, state.declared
        if declared is not None:
            declared = counts.classes.spelt(declared)
            given = frozenset(as_list(declared))
            if given != allowed and (allowed is not None or not given >= counts.classes.places.keys()):
                raise InputError(
                    f"`classes=[{listed(declared)}]` is not the same as on last call to partial_fit, "
                    f"was: [{listed(counts.classes.places)}]."
                )
            counts, allowed = counts.including(declared), given
        if allowed is not None:
            _check_declared(labels.values, allowed)
        counts = counts.including(labels.values)
        if counts is not state.counts:
            self._check_prior(self._bound_prior(state), counts.classes)
        self._add_to(state, counts, allowed, rows, labels)

    def _add_to(
        self, state: FittedState[Any], counts: Counts[Any], allowed: frozenset[Any] | None, rows: Any, labels: Labels
    ) -> None:
        """Follow `state` by one whose counts are these and the rows'. They must have a class for every label."""
        prior = self._bound_prior(state)
        self._change(
            lambda: FittedState(
                self._absorb(counts, rows, labels), state.tuning, prior, allowed, state.schema,
                checked=True, backlog=state.backlog, cutoff=state.cutoff,
            )
        )  # fmt: skip

    def _subtract(self, rows: Any, labels: Labels, counted: Counts[Any] | None = None) -> None:
        """Take away these rows, by their own counts unless others are given."""
        state = self._settled()
        batch = counted or self._count(rows, labels, state.counts.tally)
        kept = np.array([label in (state.declared or ()) for label in state.counts.classes.places], bool)

        def changed() -> FittedState[Any]:
            counts = state.counts.subtract(batch, kept)
            tuning = state.tuning and state.tuning.without_estimate(self._strata(counts))
            cutoff = state.cutoff if state.cutoff and state.cutoff.positive in counts.classes.places else None
            return replace(state, counts=counts, tuning=tuning, cutoff=cutoff, scorer=None)

        self._change(changed)

    def _add_unsorted(self, state: FittedState[Any], rows: Any, labels: Labels) -> bool:
        """`_add` for new classes among many, which leaves them to be sorted when next read. Returns whether it did."""
        arrivals = state.arrivals
        if not (arrivals or state.declared):
            arrivals = Arrivals.after(state.counts.classes)
        if arrivals is None or not arrivals.admits(labels.values) or getattr(self, self._prior_setting) is not None:
            return False

        def added() -> FittedState[Any]:
            counts = arrivals.add(state.counts, labels.values, lambda counts: self._absorb(counts, rows, labels))
            return replace(state, counts=counts, scorer=None, arrivals=arrivals)

        self._change(added)
        return True

    def _absorb(self, counts: Counts[Any], rows: Any, labels: Labels) -> Counts[Any]:
        """Add rows to `counts` in place. It must already have a class for every label."""
        classes, tally = counts.classes, counts.tally
        coded = classes.coding(labels)
        if not self._add_in_place(tally, rows, coded):
            tally.add(allow_sigint(lambda: self._tally(rows, labels, tally)), classes.locate(labels.values))
        return Counts(classes.plus_rows(coded), tally)

    def _change(self, changed: Callable[[], FittedState[Any]]) -> None:
        """Replace the fitted state by `changed()`, with Ctrl-C held back while it alters the tally."""
        defer_sigint(lambda: self.__dict__.update(_state=changed()))

    def _bound_prior(self, state: FittedState[Any]) -> dict[Any, float] | None:
        if state.prior is None:
            state.prior = bind_prior(getattr(self, self._prior_setting), state.counts.classes)
        return state.prior

    def _check_prior(self, prior: dict[Any, float] | None, classes: Classes) -> None:
        if prior is not None:
            given_prior(prior, classes)


def _check_declared(labels: Array, declared: frozenset[Any]) -> None:
    if strangers := [label for label in as_list(labels) if label not in declared]:
        raise InputError(
            f"The target label(s) {listed(strangers)} in y do not exist in the initial classes "
            f"{listed(sorted(declared, key=str))}. Pass no `classes` to let new labels in."
        )


@cache
def _parameters(init: Callable[..., None]) -> tuple[str, ...]:
    return tuple(inspect.signature(init).parameters)[1:]
