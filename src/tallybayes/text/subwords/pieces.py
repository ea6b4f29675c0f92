"""A word's pieces: its runs of two and of four characters, with a mark at each end, and the run of three at each end.

The ends hold a word's affixes. The other runs of three, and those of five, would double the cost and gained nothing by
leave-one-out. A token of one character has no pieces. Nor has a long one with a digit, or a field's `name:token`: in
mail those are three quarters of the vocabulary's characters, mostly identifiers and hashes.
"""

from tallybayes.arrays import Bytes, Ints
from tallybayes.jit.decorators import inline
from tallybayes.jit.intrinsics import byte_at, index, load_word, scramble
from tallybayes.text.tokenize.keys import BODY_MASK
from tallybayes.text.tokenize.unknown import LONGEST_WORD

MOST_PIECES = 2 * LONGEST_WORD + 4
_EDGE = 0xFF  # No character of UTF-8.
_COLON, _ZERO, _NINE = b":09"
_LONGEST_CODE = 24  # In bytes.


@inline
def split(spellings: Bytes, at: int, keys: Ints, first: int) -> int:
    """Write from `keys[first]` the hashes of the pieces of the word spelt at `at`. Returns where they end."""
    place, end = at + 8, first
    stop = place + load_word(spellings, at)
    characters = pair = before = earlier = 0
    last = _EDGE
    while place <= stop:
        character = byte_at(spellings, place) if place < stop else _EDGE
        place += 1
        while place < stop and byte_at(spellings, place) >> 6 == 2:
            character, place = character << 8 | byte_at(spellings, place), place + 1
        earlier, before, pair = before, pair, scramble(last << 32 ^ character)
        if character == _COLON or (stop - at - 8 > _LONGEST_CODE and _ZERO <= character <= _NINE):
            return first
        keys[index(end)], keys[index(end + 1)] = pair & BODY_MASK, scramble(scramble(earlier) ^ pair) & BODY_MASK
        characters, last = characters + 1, character
        end += 1 + (characters > 2)
        if characters == 2 or place > stop:
            keys[index(end)], end = scramble(scramble(~before) ^ pair) & BODY_MASK, end + 1
    return end if characters > 2 else first


def pieces_of(word: str) -> list[str]:
    """The pieces in the order of `split`, if it finds any. A hyphen marks a side that is no end of the word.

    >>> pieces_of("cold")
    ['c-', '-co-', 'co-', '-ol-', 'col-', '-ld-', '-cold-', '-d', '-old', '-ld']
    """
    sizes = {stop: (2, 4, 3) if stop in (2, len(word) + 1) else (2, 4) for stop in range(1, len(word) + 2)}
    spans = [(stop - size, stop) for stop in sizes for size in sizes[stop] if stop - size >= -1]
    pieces = ["-" * (start >= 0) + word[max(start, 0) : stop] + "-" * (stop <= len(word)) for start, stop in spans]
    return pieces if len(word) > 1 else []
