"""Finding the sampled rows that are one observation though they differ: in a timestamp, an edited cell, or by jitter.

Two rows are as alike as it is unlikely that chance would put their cells so close, in nats. A row's neighbours grow
less alike by small steps, unless some are its copies: then there is a wide gap between those and the rest.
"""

from itertools import pairwise

import numpy as np

from tallybayes.arrays import Array, Codes, Floats, Ints
from tallybayes.table.features.base import FIRST, Feature, FeatureKey
from tallybayes.table.features.bins import Bins

_PROBES, _MOST_COPIES, _LEAST_ROWS = 64, 50, 12
_LEAST_COLUMNS, _COLUMNS_BESIDE_A_NAME, _MOST_COLUMNS = 3, 6, 48
_CELLS_AT_ONCE = 1_000_000
_ROWS_A_TURN = 2000
_STEPS = 16  # In a nat. Whole numbers add faster.
_GAP, _WIDE_GAP = 3.0, 8.0  # In nats.
_SHARE_OF_THE_WAY = 0.35  # A gap must also span this much of the way from the row itself to the first stranger.
_FINE = 40  # A column with more cells may be a timestamp, or a name.
_MOST_NUMBERS = 3  # Among more such columns of numbers, copies leave a gap.
_MOST_KIN = 0.3  # If a larger share of the rows have a wide gap, they are copies however many each has.
_MANY = 0.15  # The share of the rows that must have copies, or those that seem to are taken as chance.
_CLEAREST = 5  # Toward that share, a row counts by the width of its gap, up to this many times.


def originals(features: dict[FeatureKey, Feature], cells: Codes, codes: Ints, sampled: float) -> Ints | None:
    """For each row, the place of the first of its near copies in its class. None if a few probes find hardly any.

    The rows are in order of class, and are the share `sampled` of all the rows.
    """
    starts = np.flatnonzero(np.diff(codes, prepend=-1, append=-1))
    classes = [(start, stop) for start, stop in pairwise(starts.tolist()) if stop - start >= _LEAST_ROWS]
    columns = [(f, found) for (key, f), found in zip(features.items(), cells, strict=True) if not key.period]
    unnamed = [(feature, found) for feature, found in columns if isinstance(feature, Bins) or feature.cells <= _FINE]
    if len(unnamed) < _COLUMNS_BESIDE_A_NAME:  # A payee or a product would decide, and the next row may well share it.
        columns = unnamed
    if not classes or len(columns) < _LEAST_COLUMNS:
        return None
    likeness = _Neighbours(columns[:: -(-len(columns) // _MOST_COLUMNS)])
    for probes in _PROBES, 8 * _PROBES:
        rows = np.unique(np.arange(probes) * len(codes) // probes)
        gaps, sizes = likeness.join_copies(rows, classes, _GAP, np.arange(len(codes)))
        if np.minimum(gaps / _GAP, _CLEAREST).mean() < _MANY * max(sampled, 0.5):
            return _equal_but_for_a_number(columns, codes)
    # Families, or a customer's orders, are alike by nature, and new rows will have kin among the old ones too.
    are_kin = np.mean(gaps > _WIDE_GAP) < _MOST_KIN * sampled and np.mean(gaps > 0) < 0.5
    if are_kin and not _has_peak(sizes, 0.5):
        return _equal_but_for_a_number(columns, codes)
    # The more rows have a clear gap, the likelier it is that a narrow one is no chance either.
    least_gap, first = _GAP * max(1 - 2 * np.mean(sizes > 1), 0.25), np.arange(len(codes))
    # Among many rows, one that has been found as a copy is not searched from in its turn.
    turns = len(codes) // _ROWS_A_TURN + 1
    for turn in range(turns):
        rows = np.arange(turn, len(codes), turns)
        is_alone = np.bincount(first, minlength=len(first))[first[rows]] == 1
        likeness.join_copies(rows[is_alone], classes, least_gap, first, turns > 1)
    while not np.array_equal(first, first[first]):
        first = first[first]
    return first


def _equal_but_for_a_number(columns: list[tuple[Feature, Codes]], codes: Ints) -> Ints | None:
    """`originals` where the other columns have too few values to leave a gap, so that some rows are equal by chance."""
    numbers = [at for at, (feature, _) in enumerate(columns) if isinstance(feature, Bins) and feature.cells > _FINE]
    if not 0 < len(numbers) <= _MOST_NUMBERS:
        return None
    salts = np.random.default_rng(0).integers(1 << 62, size=len(columns))
    hashes = sum((cells * salt for (_, cells), salt in zip(columns, salts, strict=True)), codes)
    for at in numbers:
        _, first, places = np.unique(hashes - columns[at][1] * salts[at], return_index=True, return_inverse=True)
        if _has_peak(np.bincount(places)[places], 10):
            return first[places]
    return None


def _has_peak(sizes: Ints, caution: float) -> bool:
    """Whether more rows are in clusters of some one size than independent rows could be. Each row gives its cluster's.

    If `f[k]` clusters have `k` rows, then `k! f[k]` is log-convex for independent rows, whatever their distribution.
    """
    clusters = np.bincount(sizes, minlength=_MOST_COPIES + 2)[1 : _MOST_COPIES + 2] / np.arange(1, _MOST_COPIES + 2)
    least = np.maximum(clusters[1:-1] - 3, 0)
    return bool((least**2 > 3 * (clusters[:-2] + caution) * (clusters[2:] + caution)).any())


class _Neighbours:
    def __init__(self, columns: list[tuple[Feature, Codes]]) -> None:
        self._columns = [
            (isinstance(feature, Bins), cells, np.bincount(cells) / len(cells)) for feature, cells in columns
        ]

    def join_copies(
        self, rows: Ints, classes: list[tuple[int, int]], least_gap: float, first: Ints, all_copies: bool = False
    ) -> tuple[Floats, Ints]:
        """Point each row, and perhaps `all_copies` of it, to their `first`. Returns their gap and number."""
        gaps, sizes = np.zeros(len(rows)), np.ones_like(rows)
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
                are_copies = nats >= least[:, None]
                row, copy = np.divmod(np.flatnonzero(are_copies & (gaps[at] > 0)[:, None]), stop - start)
                earliest = start + are_copies.argmax(axis=1)[row]
                np.minimum.at(first, start + copy if all_copies else rows[at][row], earliest)
                sizes[at] = np.maximum(np.bincount(row, minlength=high - low), 1)
        return gaps, sizes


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
