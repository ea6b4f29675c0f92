"""Ids for features: an open-addressed table from keys to ids, which keeps each feature's spelling."""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Bytes, Codes, Fields, Ints
from tallybayes.errors import InputError
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import index, load_word, prefetch, scramble, shift_right, store_word
from tallybayes.jit.memory import check_room
from tallybayes.text.tokenize.documents import as_text
from tallybayes.text.tokenize.keys import (
    BODY_MASK,
    ID_BITS,
    ID_MASK,
    LONG,
    START_KEY,
    is_long,
    long_key,
    orders_of,
    sequence_key,
    spelling_size,
)
from tallybayes.text.tokenize.tokenizer import TOKEN_END

UNKNOWN, FULL = -1, -2
_NO_SPELLINGS = np.empty(0, np.uint8)
_LOW_HALF = (1 << 32) - 1
START_SPELLING = "‹start›"
_BYTES_A_FEATURE = 70  # Its slots, key and cell, and their copies while they grow.
_WAY_OUT = (
    "Train on part of the data and prune (--min-count or --max-features), or give a fixed vocabulary, or use "
    'single words (method="multinomial").'
)


class HashTable(NamedTuple):
    """A vocabulary's arrays. Entries are only ever added, so a thread may read one table while another adds to it."""

    slots: Ints  # The top half of a key's hash, then its id plus one. 0 is a free slot.
    keys: Ints  # By id. That of a long token holds the place of its spelling instead of its hash.
    spellings: Bytes
    used: Ints  # Of the keys, and of the spellings.


class Vocabulary:
    """Features are numbered from 0 as they come. A sequence's parts always come before it."""

    def __init__(self, table: HashTable | None = None) -> None:
        self.table = table or _empty_table(64, 512)
        if table is None:
            self.ids_of(np.array([START_KEY]), grow=True)

    def __len__(self) -> int:
        return int(self.table.used.item(0))

    @property
    def keys(self) -> Ints:
        return self.table.keys[: len(self)]

    def copy(self) -> "Vocabulary":
        return Vocabulary(HashTable._make(array.copy() for array in self.table))

    def reserve(self, features: int, spelling_bytes: int) -> None:
        """Make room for this many more."""
        old, (size, spelt) = self.table, self.table.used.tolist()
        if size + features <= len(old.keys) and spelt + spelling_bytes <= len(old.spellings):
            return
        if size + features > ID_MASK:
            raise InputError(f"The vocabulary has reached its limit of {ID_MASK:,} features. {_WAY_OUT}")
        room = max(len(old.keys), 1 << (size + features - 1).bit_length())
        check_room(room * _BYTES_A_FEATURE, f"A vocabulary of {size:,} features and more", _WAY_OUT)
        new = _empty_table(room, max(len(old.spellings), 2 * (spelt + spelling_bytes)))
        new.keys[:size], new.spellings[:spelt], new.used[:] = old.keys[:size], old.spellings[:spelt], old.used
        _rehash(old.slots, new.slots)
        self.table = new

    def grow(self, longest_spelling: int) -> None:
        """Make room after `find` has answered `FULL`."""
        size = len(self)
        if size < len(self.table.keys):
            self.reserve(0, longest_spelling + len(self.table.spellings))
        else:
            self.reserve(3 * size if size < 1 << 17 else 1, 0)

    def ids_of(self, keys: Ints, grow: bool, spellings: Bytes = _NO_SPELLINGS) -> Codes:
        """The id of each key, given as `HashTable.keys` holds them. One that is new is added, or is `UNKNOWN`."""
        ids = np.empty(len(keys), np.int32)
        done = 0
        while (done := _find_all(tuple(self.table), keys, spellings, grow, done, ids)) < len(keys):
            self.reserve(len(keys) - done, len(spellings))
        return ids

    def translate(self, other: "Vocabulary", grow: bool, wanted: Ints | None = None) -> Codes:
        """For each of the other's ids, the id here. If only some are `wanted`, their parts must be among them."""
        mapping = np.full(len(other), UNKNOWN, np.int32)
        wanted = np.arange(len(other)) if wanted is None else wanted
        orders = orders_of(other.keys[wanted])
        for order in range(1, int(orders.max(initial=0)) + 1):
            ids = wanted[orders == order]
            keys = other.keys[ids]
            if order > 1:
                _renumber(keys, mapping)
            mapping[ids] = self.ids_of(keys, grow, other.table.spellings[: other.table.used[1]])
        return mapping

    def with_parts(self, ids: Codes) -> Ints:
        """These ids and those of all their parts, in rising order."""
        found = [ids.astype(np.int64)]
        while len(keys := self.keys[found[-1]]) and (is_sequence := orders_of(keys) > 1).any():
            found.append(np.concatenate(parts_of(keys[is_sequence])))
        if 100 * len(ids) < len(self):
            return np.unique(np.concatenate(found))
        needed = np.zeros(len(self), bool)
        for level in found:
            needed[level] = True
        return np.flatnonzero(needed)

    def token_bytes(self, ids: Ints) -> Bytes:
        """The UTF-8 of these tokens, each followed by `TOKEN_END`."""
        keys = self.keys[ids]
        out = np.empty(9 * len(ids) + int(self.table.used[1]) + 8, np.uint8)
        return out[: _spell(keys, self.table.spellings, out)]

    def numbering(self, ids: Codes) -> tuple[Ints, list[Ints]]:
        """Number these features and their parts from 1, in an order that depends only on what they are.

        Returns the number of each id, and the ids in that order: the tokens, then the pairs, and so on.
        """
        every = self.with_parts(ids)
        every = every[every > 0]
        orders = orders_of(self.keys[every])
        numbers, levels = np.zeros(len(self), np.int64), list[Ints]()
        for order in range(1, int(orders.max(initial=1)) + 1):
            level = every[orders == order]
            keys = self.keys[level]
            if order == 1:
                _hash_long(keys, self.table.spellings)
            else:
                before, last = parts_of(keys)
                keys = numbers[before] << ID_BITS | numbers[last]
            level = level[np.argsort(keys)]
            numbers[level] = np.arange(len(level)) + 1 + sum(map(len, levels))
            levels.append(level)
        return numbers, levels

    def tokens_of(self, ids: Codes) -> list[tuple[str, ...]]:
        """Each feature's tokens, as they are spelt."""
        every = self.with_parts(ids)
        is_token = orders_of(self.keys[every]) == 1
        tokens, sequences = every[is_token], every[~is_token]
        spelt = self.token_bytes(tokens).tobytes().split(bytes([TOKEN_END]))
        found: dict[int, tuple[str, ...]] = {
            token: (as_text(spelling) if token else START_SPELLING,)
            for token, spelling in zip(tokens.tolist(), spelt, strict=False)
        }
        for sequence, before, last in np.stack([sequences, *parts_of(self.keys[sequences])], axis=1).tolist():
            found[sequence] = found[before] + found[last]
        return [found[feature] for feature in ids.tolist()]


def parts_of(keys: Ints) -> tuple[Ints, Ints]:
    """For sequences: the id of all but the last token, and the id of the last."""
    return keys >> ID_BITS & ID_MASK, keys & ID_MASK


def _empty_table(features: int, spelling_bytes: int) -> HashTable:
    return HashTable(
        np.zeros(2 * features, np.int64),
        np.empty(features, np.int64),
        np.empty(spelling_bytes, np.uint8),
        np.zeros(2, np.int64),
    )


@inline
def _home_slot(slots: Ints, mixed: int) -> int:
    # The top bits of the hash, so that growing the table keeps the slots' order and writes memory in sequence.
    slot: int = shift_right(mixed, 32) * len(slots) >> 32
    return slot


@inline
def expect(slots: Ints, key: int) -> None:
    """Start fetching what `find` will first read."""
    prefetch(slots, _home_slot(slots, scramble(key)))


@inline
def likely_id(slots: Ints, key: int) -> int:
    """The id that `find` will first try, or -1. With it, what follows a look-up can be fetched ahead of time."""
    feature: int = (slots[index(_home_slot(slots, scramble(key)))] & _LOW_HALF) - 1
    return feature


@inline
def find(slots: Ints, keys: Ints, spellings: Bytes, used: Ints, key: int, source: Bytes, at: int, grow: bool) -> int:
    """The id of a key, or `UNKNOWN`, or `FULL` if it cannot be added. A long token is spelt at `source[at]`."""
    mixed = scramble(key) & ~_LOW_HALF
    slot = _home_slot(slots, mixed)
    while slots[index(slot)] != 0:
        if slots[index(slot)] & ~_LOW_HALF == mixed:
            feature: int = (slots[index(slot)] & _LOW_HALF) - 1
            held = keys[index(feature)]
            if not is_long(key):
                if held == key:
                    return feature
            elif is_long(held) and same_spelling(spellings, held & BODY_MASK, source, at):
                return feature
        slot = (slot + 1) & (len(slots) - 1)
    if not grow:
        return UNKNOWN
    new: int = used[0]
    size = spelling_size(source, at) if is_long(key) else 0
    if new == len(keys) or used[1] + size > len(spellings):
        return FULL
    keys[index(new)] = LONG << 56 | used[1] if size else key
    for word in range(0, size, 8):
        store_word(spellings, used[1] + word, load_word(source, at + word))
    used[0] += 1
    used[1] += size
    slots[index(slot)] = mixed | new + 1
    return new


@inline
def same_spelling(spellings: Bytes, place: int, source: Bytes, at: int) -> bool:
    word, size = 0, spelling_size(source, at)
    while word < size and load_word(spellings, place + word) == load_word(source, at + word):
        word += 8
    return word == size


@kernel
def _find_all(table: Fields, wanted: Ints, source: Bytes, grow: bool, first: int, ids: Codes) -> int:
    slots, keys, spellings, used = HashTable(*table)
    for place in range(first, len(wanted)):
        expect(slots, wanted[min(place + 16, len(wanted) - 1)])
        key, at = wanted[place], wanted[place] & BODY_MASK
        ids[place] = find(slots, keys, spellings, used, long_key(source, at) if is_long(key) else key, source, at, grow)
        if ids[place] == FULL:
            return place
    return len(wanted)


@kernel
def _rehash(old: Ints, new: Ints) -> None:
    for held in old:
        slot = _home_slot(new, held)
        while held and new[index(slot)]:
            slot = (slot + 1) & (len(new) - 1)
        new[index(slot)] |= held


@kernel
def _renumber(keys: Ints, mapping: Codes) -> None:
    for place, key in enumerate(keys):
        # An unknown part sets every bit of its half, which makes a key that no table holds.
        before, last = mapping[index(key >> ID_BITS & ID_MASK)] & ID_MASK, mapping[index(key & ID_MASK)] & ID_MASK
        keys[place] = sequence_key(key >> 56, before, last)


@kernel
def _hash_long(keys: Ints, spellings: Bytes) -> None:
    for place in range(len(keys)):
        if is_long(keys[place]):
            keys[place] = long_key(spellings, keys[place] & BODY_MASK)


@kernel
def _spell(keys: Ints, spellings: Bytes, out: Bytes) -> int:
    end = 0
    for key in keys:
        if is_long(key):
            at = key & BODY_MASK
            for word in range(8, spelling_size(spellings, at), 8):
                store_word(out, end + word - 8, load_word(spellings, at + word))
            end += load_word(spellings, at)
        else:
            store_word(out, end, key)
            while key:
                key = shift_right(key, 8)
                end += 1
        out[end] = TOKEN_END
        end += 1
    return end
