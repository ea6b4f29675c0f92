"""What the tokenizer knows of each Unicode character, packed into one table built from `unicodedata`.

An entry holds, from its lowest bits up: the UTF-8 of the folded character, its length, its role, and what decides
whether normalising could join it to its neighbour. A character that folds to several points to a run of entries.
"""

import re
import unicodedata
from bisect import bisect
from functools import cache

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.jit.cache import cached
from tallybayes.jit.decorators import inline
from tallybayes.text.tokenize.fields import FIELD_MARK

SPACE, WORD, SINGLE, MARK, IGNORED, SEVERAL, FIELD = range(7)
LENGTH_SHIFT, ROLE_SHIFT, _COMBINING_SHIFT = 32, 35, 40
LAST_OF_SEVERAL = 1 << 38
MAY_JOIN, _COMPOSES_SECOND, _COMPOSES_FIRST, _CHANGES = (1 << bit for bit in range(48, 52))

TABLED = 0x40000  # Above this lie only tags, variation selectors and private use, which all share the next entry.

# Thai and Lao, Myanmar, Khmer, Tai Le to Khmer symbols, Buginese to Balinese, CJK and Yi, Javanese and Myanmar's
# extensions, Tai Viet, compatibility ideographs, Tangut, more kana and Nüshu, and the ideographic planes.
_UNSPACED = (
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x1950, 0x19FF), (0x1A00, 0x1B7F), (0x2E80, 0x312F),
    (0x3190, 0xA4CF), (0xA980, 0xA9FF), (0xAA60, 0xAADF), (0xF900, 0xFAFF), (0x17000, 0x18DFF), (0x1AFF0, 0x1B2FF),
    (0x20000, 0x3FFFF),
)  # fmt: skip
_UNSPACED_EDGES = [edge for low, high in _UNSPACED for edge in (low, high + 1)]
_VARIATION_SELECTORS = {0x034F, *range(0x180B, 0x1810), *range(0xFE00, 0xFE10)}
_ZERO_WIDTH_SPACE = 0x200B
_MANY_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){100}")


def fold(text: str) -> str:
    """Text with case, width and composition made uniform."""
    if len(text) > 1000:
        # Sorting a run of marks takes quadratic time. As in Unicode's stream-safe format, a joiner cuts a long one.
        text = _MANY_MARKS.sub("\\g<0>\u034f", text)
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def role_of(character: str) -> int:
    """The part that a folded character plays in a token."""
    point, category = ord(character), unicodedata.category(character)
    if character == FIELD_MARK:
        return FIELD
    if category[0] == "Z" or category in ("Cc", "Cs") or point == _ZERO_WIDTH_SPACE:
        return SPACE
    if category == "Cf" or point in _VARIATION_SELECTORS or point >= TABLED:
        return IGNORED
    if category[0] == "M":
        return MARK
    if category[0] not in "LN":
        return SINGLE
    return SINGLE if category != "Nd" and bisect(_UNSPACED_EDGES, point) % 2 else WORD


@cache
def character_table() -> Ints:
    return cached(_build_table, unicodedata.unidata_version)


@inline
def needs_normalising(before: int, entry: int) -> bool:
    """Whether folding these neighbours one by one could differ from folding them together."""
    order_before, order = (before >> _COMBINING_SHIFT) & 0xFF, (entry >> _COMBINING_SHIFT) & 0xFF
    if entry & _CHANGES or before & _CHANGES or order_before > order > 0:
        return True
    return entry & _COMPOSES_SECOND != 0 and (before & _COMPOSES_FIRST != 0 or min(order_before, order) > 0)


def _build_table() -> Ints:
    characters = list(map(chr, range(TABLED + 1)))
    firsts, seconds = _composing(characters)
    encoded = np.array([character.encode(errors="surrogatepass") for character in characters], "S4")
    roles = np.array(list(map(role_of, characters)), np.int64)
    unfolded = encoded.view("<u4") | np.strings.str_len(encoded).astype(np.int64) << LENGTH_SHIFT | roles << ROLE_SHIFT
    entries, runs = unfolded.copy(), list[int]()
    for character in sorted(firsts | seconds | set(filter(_is_unsettled, characters))):
        folded, apart = fold(character), unicodedata.normalize("NFKD", character)
        if len(folded) == 1:
            entry = int(unfolded[ord(folded)])
        else:
            entry = (len(characters) + len(runs)) | SEVERAL << ROLE_SHIFT
            runs += (int(unfolded[ord(part)]) for part in folded)
            runs[-1] |= LAST_OF_SEVERAL
        entry |= unicodedata.combining(character) << _COMBINING_SHIFT
        entry |= _CHANGES * (folded != character or apart != character) | _COMPOSES_FIRST * (character in firsts)
        entry |= _COMPOSES_SECOND * (apart[0] in seconds)
        entries[ord(character)] = entry | MAY_JOIN * (apart[0] in seconds or unicodedata.combining(apart[0]) > 0)
    return np.append(entries, runs)


def _is_unsettled(character: str) -> bool:
    return unicodedata.normalize("NFKD", character.casefold()) != character or unicodedata.combining(character) > 0


def _composing(characters: list[str]) -> tuple[set[str], set[str]]:
    """The characters that come first, and those that come second, in a pair that normalising joins."""
    # Hangul composes by rule: a leading consonant with a vowel, and that syllable with a trailing consonant.
    firsts = set(characters[0x1100:0x1113])
    seconds = set(characters[0x1161:0x1176] + characters[0x11A8:0x11C3])
    for character in filter(unicodedata.decomposition, characters):
        parts = unicodedata.decomposition(character).split()
        if len(parts) == 2 and parts[0][0] != "<" and unicodedata.is_normalized("NFC", character):
            firsts.add(chr(int(parts[0], 16)))
            seconds.add(chr(int(parts[1], 16)))
    return firsts, seconds
