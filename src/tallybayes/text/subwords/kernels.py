"""Kernels that keep the counts of pieces, and the commonest spelling of each skeleton, in step with the words'.

A piece's counts lie together in order of class, and move to twice the room when they fill it. Once that would be room
for over half of the classes, they get a cell for every class. Counts are whole numbers of units held as floats: exact
up to 2⁵³, and past that they round where integers would wrap.
"""

from typing import NamedTuple

from tallybayes.arrays import Bools, Bytes, Codes, Fields, Floats, Ints
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import index
from tallybayes.text.counts.kernels import after
from tallybayes.text.counts.sparse import CountChange
from tallybayes.text.subwords.pieces import MOST_PIECES, split
from tallybayes.text.tokenize.keys import BODY_MASK, is_long, long_key, order_of
from tallybayes.text.tokenize.skeletons import skeleton_key
from tallybayes.text.tokenize.unknown import spell_out
from tallybayes.text.tokenize.vocabulary import expect, find


class PieceCounts(NamedTuple):
    """A sparse matrix of pieces × classes. One hash table numbers both pieces and skeletons, and 0 is neither."""

    slots: Ints
    keys: Ints
    starts: Ints  # Of each piece's cells.
    sizes: Codes
    codes: Codes  # By cell, as are the units.
    units: Floats


class Spellings(NamedTuple):
    is_known: Bools  # By token, as are the siblings.
    siblings: Codes  # The tokens of one skeleton form a ring. 0 for one that is in none yet.
    commonest: Codes  # By skeleton.
    characters: Codes  # The skeleton table.


class WordCounts(NamedTuple):
    """The arrays of the text tally that the pieces are derived from."""

    keys: Ints
    spellings: Bytes
    heads: Codes
    cells: Ints


# Places in `used`. The first two are the hash table's.
KEYS, CELLS, CELLS_WANTED, WORDS = 0, 2, 3, 4


@kernel
def follow(
    pieces: Fields,
    spellings: Fields,
    words: Fields,
    change: Fields,
    first: int,
    classes: int,
    used: Ints,
    scratch: Fields,
) -> int:
    """Apply a `CountChange`, which the `WordCounts` have had already, from its id at `first`.

    Returns the place of the id for which there was no room, or else their number.
    """
    counts, spelt, tally, changed = (
        PieceCounts(*pieces),
        Spellings(*spellings),
        WordCounts(*words),
        CountChange(*change),
    )
    word, keys = scratch
    group = 0
    for place in range(first, len(changed.ids)):
        token = changed.ids[place]
        key = tally.keys[index(token)]
        if order_of(key) > 1:
            continue
        is_known = tally.heads[index(token)] >= 0
        used[WORDS] += int(is_known) - int(spelt.is_known[index(token)])
        spelt.is_known[index(token)] = is_known
        if not spell_out(key, tally.spellings, key & BODY_MASK, word, 0):
            continue
        while changed.id_ends[group] <= place:
            group += 1
        start, stop = changed.ends[group - 1] if group else 0, changed.ends[group]
        size = split(word, 0, keys, 0)
        # A token that is the only one of its skeleton stands for it already.
        has_rivals = spelt.siblings[index(token)] != token
        keys[size] = skeleton_key(word, 0, spelt.characters) if has_rivals else 0
        used[CELLS_WANTED] = used[CELLS] + 2 * classes * size
        if used[KEYS] + MOST_PIECES >= len(counts.keys) or used[CELLS_WANTED] > len(counts.codes):
            return place
        for at in range(size + has_rivals):
            expect(counts.slots, keys[at])
        for at in range(size + has_rivals):
            keys[at] = find(counts.slots, counts.keys, word, used, keys[at], word, 0, True)
        for at in range(size):
            for entry in range(start, stop):
                cell = index(_cell_made(counts, keys[at], changed.codes[index(entry)], classes, used))
                counts.units[cell] = max(counts.units[cell] + changed.sign * changed.units[index(entry)], 0.0)
        if has_rivals:
            _elect(spelt, tally, keys[size], token, changed.sign)
    return len(changed.ids)


@inline
def cell_of(counts: PieceCounts, piece: int, code: int) -> int:
    """The first of a piece's cells whose class is not below `code`, or else their end."""
    low, size = counts.starts[index(piece)], counts.sizes[index(piece)]
    if code < size and counts.codes[index(low + code)] == code:
        return int(low + code)
    high = low + size
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if counts.codes[index(middle)] < code else (low, middle)
    return int(low)


@inline
def _cell_made(counts: PieceCounts, piece: int, code: int, classes: int, used: Ints) -> int:
    """A piece's cell for a class, which is added if it has none."""
    codes, units = counts.codes, counts.units
    cell, start, size = cell_of(counts, piece, code), counts.starts[index(piece)], int(counts.sizes[index(piece)])
    if cell < start + size and codes[index(cell)] == code:
        return cell
    if size & (size - 1) == 0:
        moved, is_full = used[CELLS], 4 * max(size, 1) > classes
        used[CELLS] += classes if is_full else max(2 * size, 1)
        counts.starts[index(piece)] = moved
        for c in range(classes if is_full else 0):
            codes[index(moved + c)], units[index(moved + c)] = c, 0.0
        for old in range(start, start + size):
            new = index(moved + (codes[index(old)] if is_full else old - start))
            codes[new], units[new] = codes[index(old)], units[index(old)]
        if is_full:
            counts.sizes[index(piece)] = classes
            return int(moved + code)
        cell, start = cell - start + moved, moved
    for later in range(start + size, cell, -1):
        codes[index(later)], units[index(later)] = codes[index(later - 1)], units[index(later - 1)]
    codes[index(cell)], units[index(cell)] = code, 0.0
    counts.sizes[index(piece)] = size + 1
    return cell


@inline
def _elect(spelt: Spellings, tally: WordCounts, skeleton: int, token: int, sign: int) -> None:
    """Keep a skeleton's commonest token so, now that the count of one has risen or fallen."""
    siblings, best = spelt.siblings, spelt.commonest[index(skeleton)] or token
    if not siblings[index(token)]:
        siblings[index(token)] = siblings[index(best)]
        siblings[index(best)] = token
    # A token that rose challenges the best. If the best fell, all the others challenge it.
    rival, last = (token, siblings[index(token)]) if sign > 0 else (siblings[index(token)], token)
    challenged = (token != best) if sign > 0 else (token == best and rival != token)
    while challenged:
        if _standing(tally, rival) > _standing(tally, best):
            best = rival
        rival = siblings[index(rival)]
        challenged = rival != last
    spelt.commonest[index(skeleton)] = best


@inline
def _standing(tally: WordCounts, token: int) -> tuple[float, int]:
    """A token's count, and something to break ties that does not depend on the order of the rows."""
    count, cell, key = 0.0, tally.heads[index(token)], tally.keys[index(token)]
    while cell >= 0:
        count, cell = count + tally.cells[index(2 * cell)], after(tally.cells, cell)
    return count, long_key(tally.spellings, key & BODY_MASK) if is_long(key) else key
