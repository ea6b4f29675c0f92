"""From UTF-8 bytes to the keys of tokens.

A token is a run of letters, digits and marks, or one character of a script written without spaces, one punctuation
mark or one emoji, with the marks that follow it. All are folded by NFKC and case.
"""

from tallybayes.arrays import Bytes, Ints
from tallybayes.jit.decorators import inline
from tallybayes.jit.intrinsics import byte_at, bytes_between, index, load_word, shift_right, store_word, trailing_zeros
from tallybayes.text.tokenize.characters import (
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
from tallybayes.text.tokenize.fields import LONGEST_NAME
from tallybayes.text.tokenize.keys import long_key, spelling_size

RAW, NORMALISED, SPLIT = range(3)
"""Forms of a document: as it came; after `characters.fold`; or as ready tokens, each followed by `TOKEN_END`."""
TOKEN_END = 0xFF

NO_ROOM, NOT_NORMAL = -1, -2

_LOWER_CASE = 0x2020202020202020  # Digits have this bit already.
_WINDOW = 64
_SLACK = 4 * _WINDOW  # What one window can add to the spellings.
_PLAIN_SINGLE = 7 << ROLE_SHIFT | MAY_JOIN


@inline
def scan(
    data: Bytes, at: int, stop: int, form: int, to_break: bool, table: Ints, keys: Ints, spellings: Bytes
) -> tuple[int, int]:
    """Write the keys of the tokens in `data[at:stop]`, and in order the spellings of the long ones.

    If `to_break`, stop after the first section break. Returns how many tokens there are, and where it stopped. In
    place of the number comes `NO_ROOM`, or `NOT_NORMAL` if a raw document must be normalised first.
    """
    count = spelt = 0
    key = length = 0  # Of the open token.
    open_role = SPACE
    before = run = 0
    field = field_length = 0
    while True:
        if count + _WINDOW >= len(keys) or spelt + length + _SLACK > len(spellings):
            return NO_ROOM, at
        byte = byte_at(data, at) if at < stop else 32
        if run == 0 and field_length == 0 and form != SPLIT and at < stop:
            # Two short cuts, for the bulk of most text. They give what the general steps below would.
            if open_role == SPACE and byte < 0x80 and at + _WINDOW + 8 <= len(data):
                taken, count, spelt = _ascii_tokens(data, at, stop, keys, count, spellings, spelt)
                if taken:
                    at, before = at + taken, 0
                    continue
            elif open_role == SINGLE and length <= 8:
                first = at
                while at + 3 <= stop and byte_at(data, at) >> 4 == 0xE and count + _WINDOW < len(keys):
                    entry = table[index(decode(data, at, stop)[0])]
                    if entry & _PLAIN_SINGLE != SINGLE << ROLE_SHIFT:
                        break
                    keys[index(count)] = key
                    key, length, _ = _unpacked(entry)
                    at, count, before = at + 3, count + 1, entry
                if at > first:
                    store_word(spellings, spelt + 8, key)
                    byte = byte_at(data, at) if at < stop else 32

        # Take the next piece: one folded character.
        ended = run == 0 and at >= stop
        if run:
            piece, size, role = _unpacked(table[index(run)])
            run = 0 if table[index(run)] & LAST_OF_SEVERAL else run + 1
        elif ended or form == SPLIT:
            piece, size, role = byte, 1, SPACE if ended or byte == TOKEN_END else WORD
            at += 1
        else:
            point, size = decode(data, at, stop)
            at += size
            entry = table[index(point)]
            if entry & MAY_JOIN and form == RAW and needs_normalising(before, entry):
                return NOT_NORMAL, at
            before = entry
            piece, size, role = _unpacked(entry)
            if role == SEVERAL:
                run, role = piece, IGNORED
            elif role == FIELD:
                field, field_length, role = at, _name_length(data, at, stop), SPACE
                at, ended = at + field_length, to_break and field_length == 0
            elif point == 10:
                field_length = 0
        if role == IGNORED:
            continue

        if open_role != SPACE and role != MARK and (role != WORD or open_role == SINGLE):
            if length > 8:
                key, spelt = _close_long(spellings, spelt, length)
            keys[index(count)] = key
            count += 1
            key = length = 0
            open_role = SPACE
        if ended:
            return count, at
        if role != SPACE:
            if open_role == SPACE:
                open_role = SINGLE if role == SINGLE else WORD
                while length < field_length:
                    key, length = _append(spellings, spelt, key, length, byte_at(data, field + length), 1)
            key, length = _append(spellings, spelt, key, length, piece, size)


@inline
def _append(spellings: Bytes, spelt: int, key: int, length: int, piece: int, size: int) -> tuple[int, int]:
    """The open token's key and length with one more piece. Past eight bytes the key is nonsense, and is replaced."""
    store_word(spellings, spelt + 8 + length, piece)
    return key | piece << (8 * length & 63), length + size


@inline
def _close_long(spellings: Bytes, spelt: int, length: int) -> tuple[int, int]:
    """The key of the long token whose bytes were written, and where the next spelling goes."""
    store_word(spellings, spelt, length)
    store_word(spellings, spelt + 8 + length, 0)
    return long_key(spellings, spelt), spelt + spelling_size(spellings, spelt)


@inline
def _ascii_tokens(
    data: Bytes, at: int, stop: int, keys: Ints, count: int, spellings: Bytes, spelt: int
) -> tuple[int, int, int]:
    """Take the tokens that surely end within the ASCII at `at`. Returns the bytes taken, `count` and `spelt`."""
    ascii_bytes = trailing_zeros(bytes_between(data, at, 0x80, 0xFF))
    inside = _low_bits(min(ascii_bytes, stop - at))
    words = (
        bytes_between(data, at, 97, 122) | bytes_between(data, at, 65, 90) | bytes_between(data, at, 48, 57)
    ) & inside
    starts = bytes_between(data, at, 33, 126) & inside & ~(words & words << 1)
    reach = ascii_bytes if ascii_bytes < stop - at else _WINDOW + 1
    while starts:
        place = trailing_zeros(starts)
        starts &= starts - 1
        letters = trailing_zeros(~shift_right(words, place))
        size = max(letters, 1)
        if place + size >= reach:
            return place, count, spelt
        if size <= 8:
            key = (load_word(data, at + place) | _LOWER_CASE * (letters > 0)) & shift_right(-1, 64 - 8 * size)
        else:
            for word in range(0, size, 8):
                store_word(spellings, spelt + 8 + word, load_word(data, at + place + word) | _LOWER_CASE)
            key, spelt = _close_long(spellings, spelt, size)
        keys[index(count)] = key
        count += 1
    return min(ascii_bytes, stop - at), count, spelt


@inline
def _low_bits(bits: int) -> int:
    return -1 if bits >= 64 else (1 << bits) - 1


@inline
def _unpacked(entry: int) -> tuple[int, int, int]:
    return entry & 0xFFFFFFFF, (entry >> LENGTH_SHIFT) & 7, (entry >> ROLE_SHIFT) & 7


@inline
def decode(data: Bytes, at: int, stop: int) -> tuple[int, int]:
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
    bits: int = byte_at(data, at) & 0x3F
    return bits


@inline
def _name_length(data: Bytes, at: int, stop: int) -> int:
    """The length of the `name:` at `at`, or 0 if there is none."""
    for end in range(at, min(stop, at + LONGEST_NAME + 1)):
        if data[end] == 58:
            return end + 1 - at
        if not 32 < data[end] < 127:
            break
    return 0
