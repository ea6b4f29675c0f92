"""One object for each `method` of the table model: how it plans its features, tunes and scores."""

from abc import abstractmethod
from typing import Any, Protocol

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.state import FittedState
from tallybayes.core.tally import Counts
from tallybayes.core.tuning.fitting import Lesson, Tuning
from tallybayes.core.tuning.sample import Sample
from tallybayes.matrix.scorers.normals import check_enough_rows
from tallybayes.table.features.interactions import Interactions
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.inputs.survey import draw_sample
from tallybayes.table.methods.auto import auto_scorer
from tallybayes.table.methods.naive import naive_scorer
from tallybayes.table.methods.scorer import TableScorer
from tallybayes.table.planning import plan_auto
from tallybayes.table.tally import NAIVE, TableTally
from tallybayes.table.tuning.folds import tune


class TableSettings(Protocol):
    alpha: float
    var_smoothing: Any
    ddof: float


class TableMethod:
    is_tuned = False  # It tunes itself as it learns.

    @abstractmethod
    def plan(self, kinds: dict[Any, str], sample: Sample, classes: Classes) -> TableTally:
        """An empty tally for columns of these kinds, with the bins and interactions that the sample suggests."""

    def check_counts(self, counts: Counts[TableTally], settings: TableSettings) -> None:
        """Refuse a first fit that could not predict."""

    def sample(self, rows: Frame, labels: Labels, n_jobs: int | None) -> Sample | None:
        """The rows to tune on, if the method tunes itself."""
        return None

    def tuning(self, counts: Counts[TableTally], lesson: Lesson, estimates: bool, n_jobs: int | None) -> Tuning | None:
        return None

    @abstractmethod
    def scorer(self, state: FittedState[TableTally], log_prior: Floats, settings: TableSettings) -> TableScorer: ...


class AutoTable(TableMethod):
    is_tuned = True

    def plan(self, kinds: dict[Any, str], sample: Sample, classes: Classes) -> TableTally:
        return plan_auto(kinds, sample, classes)

    def sample(self, rows: Frame, labels: Labels, n_jobs: int | None) -> Sample:
        return draw_sample(rows.in_arrow(), labels, n_jobs)

    def tuning(self, counts: Counts[TableTally], lesson: Lesson, estimates: bool, n_jobs: int | None) -> Tuning | None:
        if np.count_nonzero(counts.classes.rows) < 2:
            return None
        return tune(counts.tally, counts.classes, lesson, estimates, n_jobs)

    def scorer(self, state: FittedState[TableTally], log_prior: Floats, settings: TableSettings) -> TableScorer:
        return auto_scorer(state.counts.tally, state.counts.classes, log_prior, state.tuning)


class NaiveTable(TableMethod):
    def plan(self, kinds: dict[Any, str], sample: Sample, classes: Classes) -> TableTally:
        return TableTally.empty(NAIVE, kinds, {}, Interactions.none(), 0)

    def check_counts(self, counts: Counts[TableTally], settings: TableSettings) -> None:
        if {"number", "date"} & set(counts.tally.kinds.values()):
            check_enough_rows(counts.classes, settings.ddof)

    def scorer(self, state: FittedState[TableTally], log_prior: Floats, settings: TableSettings) -> TableScorer:
        return naive_scorer(state.counts.tally, log_prior, float(settings.alpha), settings.var_smoothing, settings.ddof)


METHODS: dict[str, TableMethod] = {"auto": AutoTable(), "naive": NaiveTable()}
