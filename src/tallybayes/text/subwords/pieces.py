"""A word's pieces: its runs of two and of four characters, with a mark at each end.

Runs of three and five as well would double the cost, and gained nothing by leave-one-out. A token of one character has
no pieces. Those of a field's token, `name:word`, are the word's, and are counted apart for each field.
"""

from tallybayes.arrays import Bytes, Ints
from tallybayes.jit.decorators import inline
from tallybayes.jit.intrinsics import byte_at, index, load_word, scramble
from tallybayes.text.tokenize.keys import BODY_MASK
from tallybayes.text.tokenize.unknown import LONGEST_WORD

MOST_PIECES = 2 * LONGEST_WORD + 2
_EDGE = 0xFF  # No character of UTF-8.
_COLON = 58


@inline
def split(spellings: Bytes, at: int, keys: Ints, first: int) -> int:
    """Write from `keys[first]` the hashes of the pieces of the word spelt at `at`. Returns where they end."""
    place, end = at + 8, first
    stop = place + load_word(spellings, at)
    field = characters = pair = before = earlier = 0
    last = _EDGE
    while place <= stop:
        character = byte_at(spellings, place) if place < stop else _EDGE
        place += 1
        while place < stop and byte_at(spellings, place) >> 6 == 2:
            character, place = character << 8 | byte_at(spellings, place), place + 1
        earlier, before, pair = before, pair, scramble(scramble(last << 32 ^ character) ^ field)
        if character == _COLON and field == 0 and characters and place < stop:
            for piece in range(first, end):
                field = scramble(field ^ keys[index(piece)])
            end, characters, last = first, 0, _EDGE
            continue
        keys[index(end)], keys[index(end + 1)] = pair & BODY_MASK, scramble(scramble(earlier) ^ pair) & BODY_MASK
        characters, last = characters + 1, character
        end += 1 + (characters > 2)
    return end if characters > 2 else first


def pieces_of(word: str) -> list[str]:
    """The pieces in the order of `split`. One that does not reach an end of the word has a hyphen on that side.

    >>> pieces_of("cold")
    ['c-', '-co-', '-ol-', 'col-', '-ld-', '-cold-', '-d', '-old']
    """
    word = word[word.find(":", 1, -1) + 1 :]
    spans = [(stop - size, stop) for stop in range(1, len(word) + 2) for size in (2, 4) if stop - size >= -1]
    pieces = ["-" * (start >= 0) + word[max(start, 0) : stop] + "-" * (stop <= len(word)) for start, stop in spans]
    return pieces if len(word) > 1 else []
