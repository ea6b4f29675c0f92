"""Finding the sampled rows that are one observation though they differ: in a timestamp, an edited cell, or by jitter.

Two rows are as alike as it is unlikely that chance would put their cells so close, in nats. A row's neighbours grow
less alike by small steps, unless some are its copies: then there is a wide gap between those and the rest.
"""

from itertools import pairwise

import numpy as np

from tallybayes.arrays import Array, Codes, Floats, Ints
from tallybayes.table.features.base import FIRST, Feature, FeatureKey
from tallybayes.table.features.bins import Bins

_PROBES, _MOST_COLUMNS, _MOST_COPIES, _LEAST_ROWS = 64, 48, 50, 12
_CELLS_AT_ONCE = 1_000_000
_STEPS = 16  # In a nat. Whole numbers add faster.
_GAP = 3.0  # In nats.
_SHARE_OF_THE_WAY = 0.35  # A gap must also span this much of the way from the row itself to the first stranger.
_FINE, _MOST_NUMBERS = 40, 3  # A column with so many bins may be a timestamp. With more such columns, gaps show.
_PEAK = 10
_MANY = 0.15  # The share of the rows that must have copies, or those that seem to are taken as chance.
_CLEAREST = 5  # Toward that share, a row counts by the width of its gap, up to this many times.


def originals(features: dict[FeatureKey, Feature], cells: Codes, codes: Ints, sampled: float) -> Ints | None:
    """For each row, the place of the first of its near copies in its class. None if a few probes find hardly any.

    The rows are in order of class, and are the share `sampled` of all the rows.
    """
    starts = np.flatnonzero(np.diff(codes, prepend=-1, append=-1))
    classes = [(start, stop) for start, stop in pairwise(starts.tolist()) if stop - start >= _LEAST_ROWS]
    columns = [(f, found) for (key, f), found in zip(features.items(), cells, strict=True) if not key.period]
    if not classes or len(columns) < 2:
        return None
    likeness = _Likeness(columns[:: -(-len(columns) // _MOST_COLUMNS)])
    for probes in _PROBES, 8 * _PROBES:
        gaps = likeness.first_copies(np.unique(np.arange(probes) * len(codes) // probes), classes, _GAP)[1]
        if np.minimum(gaps / _GAP, _CLEAREST).mean() < _MANY * max(sampled, 0.5):
            return _equal_but_for_a_number(columns, codes)
    share = np.mean(gaps > 0)
    # The more rows have a clear gap, the likelier it is that a narrow one is no chance either.
    first = likeness.first_copies(np.arange(len(codes)), classes, _GAP * max(1 - 2 * share, 0.25))[0]
    while not np.array_equal(first, first[first]):
        first = first[first]
    return first


def _equal_but_for_a_number(columns: list[tuple[Feature, Codes]], codes: Ints) -> Ints | None:
    """`originals` where the other columns have too few values to leave a gap, so that some rows are equal by chance.

    If `f[k]` rows occur `k` times, then `k! f[k]` is log-convex for independent rows, whatever their distribution.
    Copies make a peak in it.
    """
    numbers = [at for at, (feature, _) in enumerate(columns) if isinstance(feature, Bins) and feature.cells > _FINE]
    if not 0 < len(numbers) <= _MOST_NUMBERS:
        return None
    salts = np.random.default_rng(0).integers(1 << 62, size=len(columns))
    hashes = sum((cells * salt for (_, cells), salt in zip(columns, salts, strict=True)), codes)
    for at in numbers:
        others = hashes - columns[at][1] * salts[at]
        rows = np.bincount(np.unique(others, return_counts=True)[1], minlength=_MOST_COPIES + 2)[1 : _MOST_COPIES + 2]
        if (rows[1:-1] ** 2 > _PEAK * (rows[:-2] + 3) * (rows[2:] + 3)).any():
            _, first, places = np.unique(others, return_index=True, return_inverse=True)
            return first[places]
    return None


class _Likeness:
    def __init__(self, columns: list[tuple[Feature, Codes]]) -> None:
        self._columns = [
            (isinstance(feature, Bins), cells, np.bincount(cells) / len(cells)) for feature, cells in columns
        ]

    def first_copies(self, rows: Ints, classes: list[tuple[int, int]], least_gap: float) -> tuple[Ints, Array]:
        """For each of these rows: the first of itself and its copies, and the nats of the gap after them, or else 0."""
        first, gaps = rows.copy(), np.zeros(len(rows))
        height = max(_CELLS_AT_ONCE // max(stop - start for start, stop in classes), _PROBES)
        for top in range(0, len(rows), height):
            some = rows[top : top + height]
            tables = [(_nats(cells[some], shares, is_ordered), cells) for is_ordered, cells, shares in self._columns]
            for start, stop in classes:
                if (low := np.searchsorted(some, start)) == (high := np.searchsorted(some, stop)):
                    continue
                nats = np.zeros((stop - start, high - low), np.int16)
                for table, cells in tables:
                    nats += table[:, low:high].take(cells[start:stop], axis=0)
                nats = np.ascontiguousarray(nats.T)
                at = slice(top + low, top + high)
                least, gaps[at] = _least_of_copies(nats, least_gap)
                first[at] = np.where(gaps[at] > 0, start + (nats >= least[:, None]).argmax(axis=1), first[at])
        return np.minimum(first, rows), gaps


def _nats(own: Codes, shares: Floats, is_ordered: bool) -> Array:
    """Cells × rows: how unlikely a row is to come as near to each of the cells `own` as each cell does."""
    cells = np.arange(len(shares))[:, None]
    chance = np.where(cells == own, shares[own], 1)
    if is_ordered:
        middles = np.cumsum(shares) - shares / 2
        apart = np.minimum(2 * abs(middles[:, None] - middles[own]) + shares[:, None], 1)
        chance = np.where((cells >= FIRST) & (own >= FIRST), np.maximum(apart, shares[own]), chance)
    nats: Array = (-_STEPS * np.log(chance)).astype(np.int16)
    return nats


def _least_of_copies(nats: Array, least_gap: float) -> tuple[Array, Floats]:
    """For each row of likenesses to a class, itself included: that of its least alike copy, and the gap after it."""
    most = min(_MOST_COPIES, nats.shape[1] // 4) + 2
    nearest = np.sort(np.partition(nats, -most, axis=1)[:, -most:], axis=1)[:, ::-1]
    gaps, rows = nearest[:, 1:-1] - nearest[:, 2:], np.arange(len(nats))
    last = gaps.argmax(axis=1) + 1
    needed = np.maximum(
        _STEPS * least_gap, _SHARE_OF_THE_WAY * least_gap / _GAP * (nearest[:, 0] - nearest[rows, last + 1])
    )
    return nearest[rows, last], gaps.max(axis=1) * (gaps.max(axis=1) > needed) / _STEPS
