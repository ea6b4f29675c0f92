"""A model that can weigh its evidence by leave-one-out."""

import warnings
from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.classes import Classes
from tallybayes.core.decisions.held_out import TELLING_SHARE
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.inputs.types import Batches, Rows, Targets, Weights
from tallybayes.core.model import Model
from tallybayes.core.state import FittedState
from tallybayes.core.tally import Counts
from tallybayes.core.tuning.fitting import Lesson, Tuning
from tallybayes.core.tuning.memory import Memory, pooled
from tallybayes.core.tuning.sample import Sample
from tallybayes.core.tuning.schedule import Backlog, Batch, joined_labels
from tallybayes.errors import InputError, TuningWarning, listed
from tallybayes.jit.threads import lock_for

_ROWS_TO_RETUNE = 20
_RARE = 20  # A class is rare if the largest has this many times its rows.
_CELLS_AT_ONCE = 100_000  # Rows times classes.


class TunedModel(Model):
    @property
    def tuning_(self) -> Tuning | None:
        """The tuning, with the `accuracy` and `log_loss` to expect on new rows. None for a textbook method."""
        with lock_for(self):
            return self._settled().tuning

    def tune(
        self, X: Rows, y: Targets | None = None, sample_weight: Weights | None = None, *, learnt: bool | None = None
    ) -> Self:
        """Refit the tuning on labelled rows, and leave the counts as they are.

        Parameters
        ----------
        X
            The rows: documents for a text model, a table or a matrix for the others, or a source from `read`.
        y
            One label for each row. A source that holds its labels needs none.
        sample_weight
            How many rows each one counts as. By default, one.
        learnt
            Whether the model has learnt these rows. By default that is judged from the counts.

        Returns
        -------
        self
            This model.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> model = TextNB().fit(["good", "slow"], ["up", "down"]).partial_fit(["so good"], ["up"])
        >>> model.tune(["good", "slow", "so good"], ["up", "down", "up"]).tuning_.rows
        3
        """
        return self.tune_batches(lambda: self._examples(X, y, sample_weight, "Tuning"), learnt=learnt)

    def tune_batches(self, batches: Batches, *, learnt: bool | None = None) -> Self:
        """`tune` on more rows than memory holds, one batch at a time.

        Parameters
        ----------
        batches
            A function that returns the batches, each `(X, y)` or `(X, y, sample_weight)`. It is called once.
        learnt
            Whether the model has learnt these rows. By default that is judged from the counts.

        Returns
        -------
        self
            This model.
        """
        with lock_for(self):
            state = self._fitted()
            self._check_can("be tuned again")
            counts, classes, whole = state.counts, self._strata(state.counts), None
            for X, y, *weights in batches():
                rows, labels = self._for_tuning(*self._read_batch(X, y, next(iter(weights), None), state))
                _check_learnt(labels, classes)
                self._check_can_leave_out(rows, labels, learnt)
                sample = self._sample(rows, classes.coding(labels), counts.tally)
                if sample is None:
                    raise InputError('This model\'s method has no tuning. Train one with method="auto".')
                whole = sample if whole is None else whole.plus(sample, len(classes))
            if whole is None or not len(whole):
                raise InputError("There is nothing to tune on: there are no rows, or every sample weight is zero.")
            _check_enough_to_tune(whole, classes, state.tuning)
            self._state = replace(state, tuning=self._tuning(counts, Lesson(whole, learnt)), backlog=None, scorer=None)
        return self

    def _left_out_scores(self, rows: Any, labels: Labels, learnt: bool | None = True) -> Floats:
        """Rows × classes: the scores that rows would have if each, with any copies of its text, had not been learnt.

        The rows and labels come from `_read_batch`, and the method must be `auto`. `learnt` says whether the model has
        learnt the rows; None to judge each by the counts. The weights stay as they are, though they were fitted to
        the sampled rows, so for a table of a few hundred rows the scores are more hopeful than `tuning_` is.
        """
        with lock_for(self):
            state = self._fitted()
            classes = state.counts.classes
            _check_learnt(labels, classes)
            self._check_can_leave_out(rows, labels, learnt)
            codes, order = classes.coding(labels).codes.astype(np.int64), self._copies_together(rows)
            weights = np.ones(len(codes)) if labels.weights is None else np.maximum(labels.weights, 1e-12)
            scores, step = np.empty((len(codes), len(classes))), max(_CELLS_AT_ONCE // len(classes), 1)
            for top in range(0, len(codes), step):
                places = order[top : top + step]
                sample = Sample.of_each(self._kept(rows, places), codes[places], weights[places])
                scores[places] = self._left_out_evidence(state, sample, learnt).T
            log_prior: Floats = self._scorer().log_prior
            return scores + log_prior + (state.tuning.bias_for(classes) if state.tuning else 0)

    def _check_can_leave_out(self, rows: Any, labels: Labels, learnt: bool | None) -> None:
        """Refuse learnt rows that would be scored with part of themselves still in the counts."""
        classes = self._strata(self._fitted().counts)
        is_weighted = abs(classes.weight - classes.rows).sum() > classes.all_rows**0.5 / 10  # Not just a row or two.
        if learnt is False or not is_weighted or labels.weights is not None:
            return
        if learnt or self._share_learnt(rows, labels) >= TELLING_SHARE:
            raise InputError(
                "The model seems to have learnt these rows with weights, and can leave them out only with the same. "
                "Give those weights, or rows that are new to it. If these are, say --no-learnt, or learnt=False."
            )

    # What each kind of model supplies.

    def _left_out_evidence(self, state: FittedState[Any], sample: Sample, learnt: bool | None) -> Floats:
        """Classes × rows: the weighted sum of their channels, with each row left out."""
        raise NotImplementedError(f"{type(self).__name__} cannot leave single rows out.")

    def _copies_together(self, rows: Any) -> Ints:
        """An order of the rows in which those that must be left out together are neighbours."""
        return np.arange(len(rows))

    @abstractmethod
    def _is_tuned(self) -> bool:
        """Whether the method tunes itself as it learns."""

    @abstractmethod
    def _kept(self, rows: Any, places: Ints | None) -> Any:
        """The rows at these places, or all of them, in a form that the caller cannot change afterwards."""

    @abstractmethod
    def _joined(self, batches: list[Any]) -> Any:
        """The rows of these results of `_kept`, as one batch."""

    def _for_tuning(self, rows: Any, labels: Labels) -> tuple[Any, Labels]:
        """The rows as `_kept` and `_sample` take them, and which of the `_strata` each is in."""
        return rows, labels

    # Keeping the tuning in step with the counts.

    def _after_fitting(self, state: FittedState[Any], sample: Sample) -> None:
        classes = self._strata(state.counts)
        # The rare class may be what comes next, and its rows will need others beside them.
        if self._is_tuned() and len(sample) and _RARE * classes.rows.min() < classes.rows.max():
            labels = Labels(classes.values, sample.codes.astype(np.int32), sample.weights / sample.copies)
            state.backlog = Backlog(reserve=Backlog().reserve_with(labels, sample.rows.take))

    def _after_learning(self, state: FittedState[Any], rows: Any, labels: Labels) -> None:
        if not self._is_tuned():
            return
        (rows, labels), classes = self._for_tuning(rows, labels), self._strata(state.counts)
        if state.backlog is None:
            backlog = state.backlog = Backlog.since(state.tuning, classes)
            places = backlog.choose(labels, classes, are_noted=True)
        else:
            backlog = state.backlog
            places = backlog.choose(labels, classes)
        if places is None or len(places):
            backlog.hold(self._kept(rows, places), labels, places)
        if backlog.is_due(classes):
            self._retune(self._fitted())

    def _subtract(self, rows: Any, labels: Labels, counted: Counts[Any] | None = None) -> None:
        before = self._fitted()
        is_undoing = self._are_the_backlog(before, *self._for_tuning(rows, labels))
        super()._subtract(rows, labels, counted)
        state = self._fitted()
        if is_undoing:  # The tuning never saw these rows, and is as right as it was before they came.
            self._state = replace(state, tuning=before.tuning)
            return
        classes = self._strata(state.counts)
        if state.tuning and classes.all_rows and Backlog.since(state.tuning, classes).is_due(classes):
            self._retune(state)

    def _are_the_backlog(self, state: FittedState[Any], rows: Any, labels: Labels) -> bool:
        """Whether these are the very rows that wait to be tuned on."""
        if not state.backlog or not 0 < state.backlog.held == len(labels):
            return False
        if (self._strata(state.counts).locate(labels.values) < 0).any():
            return False
        given, waiting = (
            self._sample(*self._join(batches, state), state.counts.tally)
            for batches in ([(self._kept(rows, None), labels)], state.backlog.batches)
        )
        return given is not None and waiting is not None and np.array_equal(given.hashes, waiting.hashes)

    def _merged_tuning(self, counts: Counts[Any], tunings: list[Tuning | None]) -> Tuning | None:
        memories = [tuning.memory for tuning in tunings if tuning is not None]
        if not self._is_tuned() or not memories or not self._strata(counts).all_rows:
            return tunings[0]
        return self._tuning(counts, Lesson(None, memory=pooled(memories, self._strata(counts))))

    def _settled(self) -> FittedState[Any]:
        state = self._fitted()
        if state.backlog is None:
            return state
        tuning = state.tuning
        batches = state.backlog.batches
        if batches and (fitted := self._fitted_to(batches, state, tuning.memory if tuning else Memory())):
            tuning = replace(tuning or Tuning(), estimate=fitted.estimate, memory=fitted.memory)
        return replace(state, tuning=tuning, backlog=None)

    def _retune(self, state: FittedState[Any]) -> None:
        memory = (state.tuning.memory if state.tuning else Memory()).aged(self._strata(state.counts))
        backlog = state.backlog or Backlog()
        batches, following = backlog.batches, Backlog(reserve=backlog.reserve, history=backlog.history)
        if batches:
            rows, labels = self._join(batches, state)
            batches = [(rows, labels), *backlog.stand_ins(labels)]
            following.reserve = backlog.reserve_with(labels, lambda places: self._kept(rows, places))
        self._state = replace(state, tuning=self._fitted_to(batches, state, memory), backlog=following, scorer=None)

    def _fitted_to(self, batches: list[Batch], state: FittedState[Any], memory: Memory) -> Tuning | None:
        sample = self._sample(*self._join(batches, state), state.counts.tally) if batches else None
        return self._tuning(state.counts, Lesson(sample if sample and len(sample) else None, True, memory))

    def _join(self, batches: list[Batch], state: FittedState[Any]) -> Batch:
        labels = joined_labels([labels for _, labels in batches], self._strata(state.counts))
        return self._joined([rows for rows, _ in batches]), labels


def _check_learnt(labels: Labels, classes: Classes) -> None:
    if len(unknown := labels.values[np.append(classes.rows, 0)[classes.locate(labels.values)] == 0]):
        raise InputError(
            f"Cannot tune on rows of class {listed(unknown)}: the model has learnt none. Learn them first."
        )


def _check_enough_to_tune(sample: Sample, classes: Classes, before: Tuning | None) -> None:
    """Refuse rows that could only make the tuning worse."""
    present = np.bincount(sample.codes, minlength=len(classes)) > 0
    lacking = ~present & (classes.rows > 0)
    if lacking.any() and (present.sum() < 2 or classes.weight[lacking].sum() > classes.weight[present].sum()):
        raise InputError(
            f"Cannot tune on these rows: they have none of class {listed(classes.values[lacking])}. "
            "Tune on rows like those that the model will classify, of every common class."
        )
    if before is not None and (rows := sample.copies.sum()) < min(_ROWS_TO_RETUNE, before.rows // 2):
        raise InputError(
            f"Too few rows to tune on: {rows}, where the model was tuned on {before.rows:,}. "
            f"Give at least {_ROWS_TO_RETUNE}, and better a few thousand."
        )
    if lacking.any():
        message = f"These rows have none of class {listed(classes.values[lacking])}, so the estimate leaves it out."
        warnings.warn(message, TuningWarning, stacklevel=3)
