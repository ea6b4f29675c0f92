"""Kernels on the counts of features by class.

Each feature has a linked list of cells, one for each class that has it, newest first. So memory follows the counts
that are not zero, and a document is added in place. A cell is two int64s: its count, and its class and successor.
Counts are fixed point, so that their sums are exact in any order.
"""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Codes, Fields, Floats, Ints
from tallybayes.errors import InputError
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import index, prefetch
from tallybayes.text.tokenize.keys import order_of

UNIT = 1 << 28
MOST_UNITS = float(1 << 62) * 1.99  # For one class.
_LEAST_WEIGHT = 1e-6
_MOST_COPIES = 1000.0  # That a document's weight makes it count as, when features are pruned.

# What ends a list. A feature whose list is just `UNSEEN` is unknown; one of a fixed vocabulary is known regardless.
UNSEEN, LISTED = -1, -2

# Places in `used`.
CELLS, FEATURES, FREED = range(3)


class CountLists(NamedTuple):
    """The arrays of a text tally."""

    heads: Codes  # Each feature's first cell.
    cells: Ints
    used: Ints
    totals: Ints  # Classes × 2: the summed counts of tokens, and of sequences.
    documents: Codes  # How many have each feature. Only scaled counts need this, since they cannot tell.


class LabelledBlock(NamedTuple):
    """The arrays of an `EncodedBlock`, with each document's class and weight."""

    ids: Codes
    ends: Ints
    lengths: Codes
    section_ends: Ints
    codes: Codes
    weights: Floats


def in_fixed_point(weights: Floats) -> Floats:
    """Sample weights rounded to whole units. One that is not zero stays so."""
    if 0 < weights.max(initial=0) < _LEAST_WEIGHT:
        raise InputError(
            f"Every sample weight is under {_LEAST_WEIGHT:g}, which is too small to be counted exactly. Scale them up."
        )
    return np.where(weights > 0, np.maximum(np.rint(np.minimum(weights, 1e100) * UNIT), 1) / UNIT, 0.0)


@inline
def class_of(cells: Ints, cell: int) -> int:
    code: int = cells[index(2 * cell + 1)] & 0xFFFFFFFF
    return code


@inline
def after(cells: Ints, cell: int) -> int:
    following: int = cells[index(2 * cell + 1)] >> 32
    return following


@inline
def units_of(weight: float, length: int, scaled: bool) -> int:
    """What a document, or a section of one, adds to each of its features."""
    return max(1, int(weight * UNIT / (max(length, 1) ** 0.5 if scaled else 1.0) + 0.5))


@inline
def _push(heads: Codes, cells: Ints, used: Ints, feature: int, code: int, units: int) -> None:
    cell, head = used[CELLS], heads[index(feature)]
    cells[index(2 * cell)], cells[index(2 * cell + 1)] = units, head << 32 | code
    heads[index(feature)] = cell
    used[CELLS] += 1
    used[FEATURES] += head == UNSEEN


@inline
def prefetch_lists(heads: Codes, cells: Ints, ids: Codes, place: int) -> None:
    prefetch(heads, ids[index(min(place + 24, len(ids) - 1))])
    prefetch(cells, 2 * heads[index(max(ids[index(min(place + 10, len(ids) - 1))], 0))])


@kernel
def add_documents(lists: Fields, block: Fields, keys: Ints, fixed: bool, scaled: bool, by_class: bool) -> bool:
    """Count a `LabelledBlock` into `CountLists`, given room for a cell an id. False if a total would overflow.

    `by_class` promises that no class has come before unless it was the last, so that only a list's head can match.
    """
    heads, cells, used, totals, documents = CountLists(*lists)
    ids, ends, lengths, section_ends, codes, weights = LabelledBlock(*block)
    start = document = 0
    for section in range(len(ends)):
        document += section == section_ends[document]
        code, end = codes[document], ends[section]
        if totals[code, 0] + totals[code, 1] + weights[document] * UNIT * max(end - start, 1) > MOST_UNITS:
            return False
        units = units_of(weights[document], lengths[section], scaled)
        counted, sequences, copies = 0, 0, max(1, int(min(weights[document], _MOST_COPIES) + 0.5))
        for place in range(start, end):
            prefetch_lists(heads, cells, ids, place)
            feature = ids[index(place)]
            cell = heads[index(feature)]
            if fixed and cell == UNSEEN:
                continue
            while cell >= 0 and class_of(cells, cell) != code:
                cell = UNSEEN if by_class else after(cells, cell)
            if cell >= 0:
                cells[index(2 * cell)] += units
            else:
                _push(heads, cells, used, feature, code, units)
            counted += 1
            if scaled:
                sequences += order_of(keys[index(feature)]) > 1
                documents[index(feature)] += copies
        totals[code, 0] += units * (counted - sequences)
        totals[code, 1] += units * sequences
        start = end
    return True


@kernel
def gather(heads: Codes, cells: Ints, ids: Codes, ends: Ints, codes: Codes, counts: Ints) -> int:
    """Write the cells of these features one after another, each feature's in order of class. Returns how many."""
    end = 0
    for place in range(len(ids)):
        prefetch_lists(heads, cells, ids, place)
        start, cell = end, heads[index(ids[place])]
        while cell >= 0:
            end += 1
            cell = after(cells, cell)
        ends[place], cell = end, heads[index(ids[place])]
        # Lists mostly run from the last class to the first, so filling from the back leaves little to sort.
        for free in range(end - 1, start - 1, -1):
            at, code = free, class_of(cells, cell)
            while at + 1 < end and codes[index(at + 1)] < code:
                codes[index(at)], counts[index(at)] = codes[index(at + 1)], counts[index(at + 1)]
                at += 1
            codes[index(at)], counts[index(at)] = code, cells[index(2 * cell)]
            cell = after(cells, cell)
    return end


@kernel
def apply_counts(lists: Fields, gathered: Fields, sign: int, places: Ints) -> int:
    """Add the `SparseCounts` of distinct features, given room for a cell each; with a `sign` of -1, subtract them.

    With a `sign` of 0, only returns the place of the first count that could not be subtracted; otherwise -1.
    `places` is scratch, with a -1 for each class.
    """
    (heads, cells, used, _, _), (ids, ends, codes, counts) = CountLists(*lists), gathered
    start = 0
    for place in range(len(ids)):
        prefetch_lists(heads, cells, ids, place)
        feature, end = ids[place], ends[place]
        cell = heads[index(feature)]
        while cell >= 0:
            places[index(class_of(cells, cell))] = place << 32 | cell
            cell = after(cells, cell)
        for entry in range(start, end):
            found = places[index(codes[entry])]
            at = 2 * (found & 0xFFFFFFFF) if found >> 32 == place else -1
            if sign == 0 and (at < 0 or cells[index(at)] < counts[entry]):
                return entry
            if at >= 0:
                cells[index(at)] += sign * counts[entry]
            else:
                _push(heads, cells, used, feature, codes[entry], counts[entry])
        if sign < 0:
            _unlink_empty(heads, cells, used, feature)
        start = end
    return -1


@inline
def _unlink_empty(heads: Codes, cells: Ints, used: Ints, feature: int) -> None:
    before, cell = -1, heads[index(feature)]
    while cell >= 0:
        following = after(cells, cell)
        if cells[index(2 * cell)]:
            before = cell
        elif before >= 0:
            cells[index(2 * before + 1)] = following << 32 | class_of(cells, before)
            used[FREED] += 1
        else:
            heads[index(feature)] = following
            used[FREED] += 1
            used[FEATURES] -= following == UNSEEN
        cell = following
