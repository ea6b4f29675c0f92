"""Reasons to doubt a table model's answers: a column that gives the label away, and one that has drifted."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.classes import Classes
from tallybayes.errors import DriftWarning, quoted
from tallybayes.printable import percent
from tallybayes.table.features.base import FIRST, MISSING, UNSEEN, FeatureKey
from tallybayes.table.features.bins import DistinctNumbers
from tallybayes.table.features.block import BlockValues
from tallybayes.table.features.categories import Categories
from tallybayes.table.features.text import documents
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.tally import TableTally

LEAST_ROWS = 20
"""Fewer rows show neither."""

_ERRORS_LEFT = 0.05  # Of those that guessing the largest class makes.
_ROWS_CHECKED = 1000  # In each batch.
_DEVIATIONS, _USUALLY_BEYOND = 4, 0.03
_BLANK, _UNSEEN, _FAR = "is blank", "has a category that training never saw", "is far outside its training range"


def giveaways(tally: TableTally, classes: Classes) -> list[str]:
    """A sentence for each column that alone tells nearly every training row's label, with that row left out."""
    whole, said = float(classes.weight.sum()), []
    guessing = whole - classes.weight.max(initial=0)
    unit = float(whole) / max(classes.all_rows, 1)
    for key, feature in tally.features.items():
        if key.period or guessing < unit * LEAST_ROWS / 2:
            continue
        counts = (feature.binned() if isinstance(feature, DistinctNumbers) else feature).counts
        second, first = np.partition(counts, -2, axis=0)[-2:]
        errors = whole - first[first - second > 1.001 * unit].sum()
        if not isinstance(feature, Categories):  # A thin bin is told by its neighbours, and a cut may split one.
            errors = _errors_of_runs(counts, unit)
        if errors <= _ERRORS_LEFT * guessing:
            said.append(
                f"The column {quoted(key.column)} alone gives the label of {percent(1 - errors / whole)} of the "
                "training rows. If it is filled in only once the label is known, train without it."
            )
    return said


def _errors_of_runs(counts: Floats, unit: float) -> float:
    """The errors of each bin's largest class, and a row for each run of bins beyond one a class."""
    filled = counts[:, FIRST:][:, counts[:, FIRST:].any(axis=0)]
    runs = np.count_nonzero(np.diff(filled.argmax(axis=0)))
    return float(counts.sum() - counts.max(axis=0).sum() + max(int(runs) - len(counts) + 1, 0) * unit)


class Drift:
    """Counts how often rows that are being scored are blank, unseen or out of range, to compare with training."""

    def __init__(self, tally: TableTally, rows_learnt: int) -> None:
        self._tally, self._learnt = tally, rows_learnt
        self._found = defaultdict[tuple[Any, str], float](float)  # Scaled from the checked rows to all of them.
        self._rows = self._checked = 0
        self._unchecked: Frame | None = None

    def add(self, frame: Frame) -> None:
        """Check some rows from all through a batch."""
        if self._unchecked:
            frame, self._unchecked = Frame.joined([self._unchecked, frame]), None
        if self._checked + len(frame) < LEAST_ROWS:  # These may be all, and then the check would be wasted.
            self._unchecked = frame
            return
        some = frame
        if len(frame) > _ROWS_CHECKED:
            some = frame.in_arrow().take(np.arange(_ROWS_CHECKED) * len(frame) // _ROWS_CHECKED)
        for what, rows in self._odd_rows(some):
            self._found[what] += rows * len(frame) / len(some)
        self._rows, self._checked = self._rows + len(frame), self._checked + len(some)

    def warn(self) -> None:
        """Name each column that has drifted, in one warning for each."""
        for (name, what), rows in self._found.items():
            if not self._learnt or (share := rows / self._rows) < 0.1:
                continue
            usual = self._usual(name, what)
            chance = 4 * (usual * (1 - usual) * (1 / self._checked + 1 / self._learnt)) ** 0.5
            if share >= max(usual + max(0.1, chance, 4 / self._checked), min(3 * usual, (1 + usual) / 2)):
                warnings.warn(
                    f"The column {quoted(name)} {what} in {share:.0%} of these rows, far more than in training. "
                    "Their answers may be wrong: check how it was filled in, or train again.",
                    DriftWarning,
                    stacklevel=5,
                )

    def _odd_rows(self, frame: Frame) -> Iterator[tuple[tuple[Any, str], Any]]:
        tally = self._tally
        values = BlockValues(frame, tally.kinds)
        if names := tally.numeric:
            weight, mean, squares = tally.moments.summaries()[1]
            table = values.table(names)
            with np.errstate(invalid="ignore", divide="ignore"):
                far = abs(table - mean) > _DEVIATIONS * np.sqrt(squares / weight) + 1e-9 * abs(mean)
            yield from zip(((name, _BLANK) for name in names), np.isnan(table).sum(axis=0).tolist(), strict=True)
            yield from zip(((name, _FAR) for name in names), (far.sum(axis=0) * (squares > 0)).tolist(), strict=True)
        categories = {key: feature for key, feature in tally.features.items() if isinstance(feature, Categories)}
        for key, cells in zip(categories, values.cells(dict(categories)), strict=True):
            yield (key.column, _BLANK), np.count_nonzero(cells == MISSING)
            yield (key.column, _UNSEEN), np.count_nonzero(cells == UNSEEN)
        for name in tally.texts:
            yield (name, _BLANK), np.count_nonzero(documents(frame.columns[name]).sizes == 0)

    def _usual(self, name: Any, what: str) -> float:
        """The share of rows like the training rows that would be so."""
        tally, whole = self._tally, self._tally.weight.sum()
        if what == _FAR:
            return _USUALLY_BEYOND
        if name in tally.texts:
            return 0.5 if tally.texts[name].tokens().sum() > whole else 1.0  # The counts do not tell.
        if name in tally.numeric:
            return float(max(1 - tally.moments.summaries()[1].weight[tally.numeric.index(name)] / whole, 0))
        rows = tally.features[FeatureKey(name)].counts.sum(axis=0)
        # As many new rows have an unseen value as training rows had one of their own (Good and Turing).
        once = rows[FIRST:][rows[FIRST:] <= 1.5 * whole / self._learnt].sum()
        return float((rows[MISSING] if what == _BLANK else once) / whole)
