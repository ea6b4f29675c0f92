"""How well a class's probability ranks its own rows above the others, added up in bounded memory.

Rows are counted by the leading bits of their log odds. There are at first enough bits to keep any two rows apart, and
bits are dropped only when the distinct values would outgrow the room. So the result does not depend on the batches.
"""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats, Ints

UNEVEN = 0.5
"""A class is rare if it has less than this share of the rows of the largest."""
ROOM, ROOM_A_CLASS = 1 << 18, 512
"""The most distinct values that are kept: in all, or for each class if that is more."""

_SCORE_BITS = 42  # Above them lies the class, and below them whether the row is of it.
_DROPPED = 64 - _SCORE_BITS
_MIDDLE = 1 << (_SCORE_BITS - 1)
_SURE = 1000.0  # The log odds that stand for a probability of 1.


class Curve(NamedTuple):
    """What each possible cutoff would flag, from the strictest down. The last flags every row."""

    probabilities: Floats  # The least among the rows that are flagged.
    caught: Floats  # The flagged rows that are of the class.
    false_alarms: Floats  # Those that are not.

    @classmethod
    def of(cls, probabilities: Floats, is_positive: Array, weights: Floats) -> "Curve":
        """The exact curve of rows that are all in memory."""
        falling, places = np.unique(-probabilities, return_inverse=True)
        sums = (np.bincount(places, weights * side).cumsum() for side in (is_positive, ~is_positive))
        return cls(-falling, *sums)

    @property
    def positives(self) -> float:
        return float(self.caught[-1]) if len(self.caught) else 0.0

    @property
    def negatives(self) -> float:
        return float(self.false_alarms[-1]) if len(self.caught) else 0.0

    @property
    def precision(self) -> Floats:
        return self.caught / np.maximum(self.caught + self.false_alarms, 1e-300)

    @property
    def roc_auc(self) -> float | None:
        """The chance that a row of the class is ranked above one that is not. None without rows of both sorts."""
        if not (self.positives and self.negatives):
            return None
        heights = self.caught - _steps(self.caught) / 2
        return min(float(heights @ _steps(self.false_alarms)) / self.positives / self.negatives, 1.0)

    @property
    def average_precision(self) -> float | None:
        """The mean, over the rows of the class, of the precision at the cutoff that just catches each."""
        if not self.positives:
            return None
        return min(float(self.precision @ _steps(self.caught)) / self.positives, 1.0)

    def gain(self, share: float) -> float:
        """The share of the class that lies in this share of the rows, taken from the top. Ties are shared evenly."""
        flagged = np.append(0, self.caught + self.false_alarms)
        return float(np.interp(share * flagged[-1], flagged, np.append(0, self.caught))) / self.positives


class Rankings:
    """The `Curve` of each of some classes."""

    def __init__(self, classes: int) -> None:
        self._room = max(ROOM, ROOM_A_CLASS * classes)
        self._keys, self._rows = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self._waiting: list[Ints] = []
        self._parts: list[Rankings] = []  # Others whose rows are yet to be taken in.
        self._held = 0
        self._coarseness = 0  # How many of the score's bits have been dropped.

    def add(self, probabilities: Floats, true: Ints) -> None:
        """Count rows × classes, given the place of each row's class, or -1."""
        places = np.arange(probabilities.shape[1])
        step = max(1, self._room // len(places))
        for top in range(0, len(true), step):
            rows = slice(top, top + step)
            keys = (_key_of(_log_odds(probabilities[rows])) | places << _SCORE_BITS) << 1 | (true[rows, None] == places)
            self._waiting.append(keys.ravel())
            self._held += keys.size
            if self._held > 2 * self._room:
                self._gather()

    def include(self, other: "Rankings") -> None:
        """Count another's rows too. The work is done if a curve is ever asked for."""
        self._parts.append(other)

    def curve(self, place: int) -> Curve:
        self._gather()
        start, stop = np.searchsorted(self._keys, np.array([place, place + 1]) << (_SCORE_BITS + 1))
        keys, rows = self._keys[start:stop][::-1], self._rows[start:stop][::-1].astype(np.float64)
        scores = (keys >> 1) & (2 * _MIDDLE - 1)
        last = np.flatnonzero(np.append(scores[1:] != scores[:-1], [True][: len(scores)]))
        least = 1 / (1 + np.exp(np.minimum(-_value_of(scores[last]), 709)))
        return Curve(least, (rows * (keys & 1)).cumsum()[last], (rows * (~keys & 1)).cumsum()[last])

    def _gather(self) -> None:
        if not (self._waiting or self._parts):
            return
        counted = [(self._keys, self._rows)]
        for part in self._parts:
            part._gather()
            counted.append((part._keys, part._rows))
            self._coarseness = max(self._coarseness, part._coarseness)
        if self._waiting:
            counted.append(np.unique(self._coarse(np.concatenate(self._waiting)), return_counts=True))
        if not self._parts and not len(self._keys):  # Only the waiting rows, which are sorted and counted already.
            self._keys, self._rows = counted[1]
        else:
            keys, rows = map(np.concatenate, zip(*counted, strict=True))
            self._keep(self._coarse(keys), rows)
        self._waiting, self._parts, self._held = [], [], 0
        if len(self._keys) > self._room:
            # Neighbours stay apart for as long as some bit in which they differ is kept.
            steps = np.diff(self._keys >> 1) > 0
            apart = np.frexp(((self._keys[1:] ^ self._keys[:-1]) >> 1)[steps])[1]
            distinct = 1 + np.bincount(apart, minlength=64)[::-1].cumsum()[::-1]
            self._coarseness = max(self._coarseness, int(np.argmax(distinct[1:] <= self._room)))
            self._keep(self._coarse(self._keys), self._rows)

    def _coarse(self, keys: Ints) -> Ints:
        return keys & ~(((1 << self._coarseness) - 1) << 1)

    def _keep(self, keys: Ints, rows: Ints) -> None:
        order = np.argsort(keys, kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        self._keys, self._rows = keys[order[firsts]], np.add.reduceat(rows[order], firsts)


def _steps(sums: Floats) -> Floats:
    steps = sums.copy()
    steps[1:] -= sums[:-1]
    return steps


def _log_odds(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        odds: Floats = np.clip(np.log(probabilities / (1 - probabilities)), -_SURE, _SURE)
    return odds


def _key_of(scores: Floats) -> Ints:
    """Whole numbers in the order of the scores. Each stands for the range of scores from its `_value_of` up."""
    bits = (scores + 0.0).view(np.int64)
    keys: Ints = (np.where(bits < 0, -(bits & np.int64(2**63 - 1)), bits) >> _DROPPED) + _MIDDLE
    return keys


def _value_of(keys: Ints) -> Floats:
    bits = (keys - _MIDDLE) << _DROPPED
    scores: Floats = np.copysign(abs(bits).view(np.float64), bits)
    return scores
