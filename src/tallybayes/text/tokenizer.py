"""From UTF-8 bytes to the keys of tokens.

A token is a run of letters, digits and marks, or one character of a script written without spaces, one punctuation
mark or one emoji, with the marks that follow it. All are folded by NFKC and case.
"""

from tallybayes.core.jit import inline
from tallybayes.core.machine import byte_at, index, load_word, shift_right, store_word, trailing_zeros
from tallybayes.core.types import Bytes, Ints
from tallybayes.text.characters import (
    AFTER_ASCII,
    FIELD,
    IGNORED,
    LAST_OF_SEVERAL,
    LENGTH_SHIFT,
    MARK,
    MAY_JOIN,
    ROLE_SHIFT,
    SEVERAL,
    SINGLE,
    SPACE,
    TABLED,
    WORD,
    needs_normalising,
)
from tallybayes.text.fields import LONGEST_NAME
from tallybayes.text.keys import long_key, spelling_size

RAW, NORMALISED, SPLIT = range(3)
"""Forms of a document: as it came; after `characters.fold`; or as ready tokens, each followed by `TOKEN_END`."""
TOKEN_END = 0xFF

NO_ROOM, NOT_NORMAL = -1, -2

_ONES = 0x0101010101010101
_HIGH_BITS = 0x8080808080808080 - (1 << 64)
_LOWER_CASE = 0x20 * _ONES  # Digits have this bit already.
_SLACK = 64


@inline
def scan(data: Bytes, at: int, stop: int, form: int, table: Ints, keys: Ints, spellings: Bytes) -> int:
    """Write the keys of the tokens in `data[at:stop]`, and in order the spellings of the long ones.

    Returns how many there are, or `NO_ROOM`, or `NOT_NORMAL` if a raw document must be normalised first.
    """
    count = spelt = 0
    key = length = 0  # Of the open token.
    open_role = SPACE
    before = run = 0
    field = field_length = 0
    while True:
        # Take the next piece: up to eight bytes that play one role.
        byte = byte_at(data, at) if at < stop else 32
        ended = False
        if run:
            piece, size, role = _unpacked(table[index(run)])
            run = 0 if table[index(run)] & LAST_OF_SEVERAL else run + 1
        elif byte == 32 and (form != SPLIT or at >= stop):
            piece, size, role, before, ended = 0, 0, SPACE, 0, at >= stop
            at += 1
        elif form == SPLIT:
            piece, size, role = byte, 1, SPACE if byte == TOKEN_END else WORD
            at += 1
        elif _is_alphanumeric(byte) and at + 8 <= len(data):
            word = load_word(data, at)
            size = min(_alphanumeric_run(word), stop - at)
            piece, role, before = (word | _LOWER_CASE) & shift_right(-1, 64 - 8 * size), WORD, AFTER_ASCII
            at += size
        else:
            point, size = _decode(data, at, stop)
            at += size
            entry = table[index(point)]
            if entry & MAY_JOIN and form == RAW and needs_normalising(before, entry):
                return NOT_NORMAL
            before = entry
            piece, size, role = _unpacked(entry)
            if role == SEVERAL:
                run = piece
                continue
            if role == FIELD:
                field, field_length, role = at, _name_length(data, at, stop), SPACE
                at += field_length
            elif point == 10:
                field_length = 0
        if role == IGNORED:
            continue

        if open_role != SPACE and role != MARK and (role != WORD or open_role == SINGLE):
            if length > 8:
                store_word(spellings, spelt, length)
                store_word(spellings, spelt + 8 + length, 0)
                key = long_key(spellings, spelt)
                spelt += spelling_size(spellings, spelt)
            keys[index(count)] = key
            count += 1
            key = length = 0
            open_role = SPACE
        if role == SPACE:
            if ended:
                return count
            continue

        if count == len(keys) or spelt + length + _SLACK > len(spellings):
            return NO_ROOM
        if open_role == SPACE:
            open_role = SINGLE if role == SINGLE else WORD
            for length in range(1, field_length + 1):
                spellings[spelt + 7 + length] = data[field + length - 1]
                key |= byte_at(data, field + length - 1) << (8 * (length - 1) & 63)
        store_word(spellings, spelt + 8 + length, piece)
        key |= piece << (8 * length & 63)  # Nonsense past eight bytes, where a hash takes its place.
        length += size


@inline
def _unpacked(entry: int) -> tuple[int, int, int]:
    return entry & 0xFFFFFFFF, (entry >> LENGTH_SHIFT) & 7, (entry >> ROLE_SHIFT) & 7


@inline
def _is_alphanumeric(byte: int) -> bool:
    return (index((byte | 0x20) - 97) < index(26)) | (index(byte - 48) < index(10))  # type: ignore[no-any-return]


@inline
def _alphanumeric_run(word: int) -> int:
    """How many of a word's eight bytes are ASCII letters or digits before the first that is not."""
    low = word & ~_HIGH_BITS
    lower = low | _LOWER_CASE
    letters = (lower + (0x80 - 97) * _ONES) & ~(lower + (0x80 - 123) * _ONES)
    digits = (low + (0x80 - 48) * _ONES) & ~(low + (0x80 - 58) * _ONES)
    run: int = trailing_zeros(~((letters | digits) & ~word) & _HIGH_BITS) >> 3
    return run


@inline
def _decode(data: Bytes, at: int, stop: int) -> tuple[int, int]:
    """The table's index for the character at `at`, and its length. A cut character is a space."""
    lead = byte_at(data, at)
    if lead < 0x80:
        return lead, 1
    if 0xE0 <= lead < 0xF0 and at + 3 <= stop:
        return (lead & 0x0F) << 12 | _six_bits(data, at + 1) << 6 | _six_bits(data, at + 2), 3
    if 0xC0 <= lead < 0xE0 and at + 2 <= stop:
        return (lead & 0x1F) << 6 | _six_bits(data, at + 1), 2
    if lead >= 0xF0 and at + 4 <= stop:
        point = (lead & 7) << 18 | _six_bits(data, at + 1) << 12 | _six_bits(data, at + 2) << 6
        return min(point | _six_bits(data, at + 3), TABLED), 4
    return 32, 1


@inline
def _six_bits(data: Bytes, at: int) -> int:
    return byte_at(data, at) & 0x3F


@inline
def _name_length(data: Bytes, at: int, stop: int) -> int:
    """The length of the `name:` at `at`, or 0 if there is none."""
    for end in range(at, min(stop, at + LONGEST_NAME + 1)):
        if data[end] == 58:
            return end + 1 - at
        if not 32 < data[end] < 127:
            break
    return 0
