"""What the encoder does with a token that a model does not know: find another spelling of it, or else list it."""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Bools, Bytes, Codes, Ints
from tallybayes.jit.decorators import inline
from tallybayes.jit.intrinsics import index, load_word, scramble, shift_right, store_word
from tallybayes.text.tokenize.documents import as_text
from tallybayes.text.tokenize.keys import is_long, spelling_size
from tallybayes.text.tokenize.skeletons import skeleton_key
from tallybayes.text.tokenize.vocabulary import FULL, find, same_spelling

LONGEST_WORD = 128
"""In bytes. A longer token is no word: it has no pieces and no other spelling."""
WORD_ROOM = LONGEST_WORD + 16
RECENT_BITS = 14


class Lexicon(NamedTuple):
    """Which tokens a model knows, and the one that stands for each skeleton. Without `characters` it is not used."""

    is_known: Bools  # By token. It may stop short of the vocabulary's end.
    characters: Codes  # The skeleton table.
    slots: Ints  # With `keys`, a hash table of skeletons.
    keys: Ints
    commonest: Codes  # By skeleton. If it is empty, no other spelling is looked for.


NO_LEXICON = tuple(Lexicon(*(np.zeros(0, kind) for kind in (bool, np.int32, np.int64, np.int64, np.int32))))


class UnknownWords(NamedTuple):
    """Each document's distinct unknown words, spelt out one after another as `keys` describes."""

    spellings: Bytes
    ends: Ints  # 0, and then that of each section.
    recent: Codes  # By hash, where a word was last put. Old entries do no harm, so it is never cleared.


def listed_words(spellings: Bytes) -> dict[int, str]:
    """The words that are spelt out in some bytes, by where each starts."""
    data, at, words = spellings.tobytes(), 0, dict[int, str]()
    while at < len(data):
        size = int.from_bytes(data[at : at + 8], "little")
        words[at] = as_text(data[at + 8 : at + 8 + size])
        at += (size + 15) & -8
    return words


@inline
def is_known(known: Bools, feature: int) -> bool:
    return bool(0 <= feature < len(known) and known[feature])


@inline
def spell_out(key: int, source: Bytes, at: int, target: Bytes, to: int) -> bool:
    """Copy a token, which if it is long is spelt at `source[at]`, to `target[to]`. False if it is no word."""
    if is_long(key):
        if load_word(source, at) > LONGEST_WORD:
            return False
        for word in range(0, spelling_size(source, at), 8):
            store_word(target, to + word, load_word(source, at + word))
    else:
        size = 1
        while size < 8 and shift_right(key, 8 * size):
            size += 1
        store_word(target, to, size)
        store_word(target, to + 8, key)
    return True


@inline
def resolve(
    lexicon: Lexicon, found: Ints, spelt: Bytes, ids: Codes, reserved: int, unknown: UnknownWords, span: tuple[int, int]
) -> int:
    """Give each unknown token among `ids` the id of another spelling, or else append it to the document's list.

    `found` and `spelt` hold the tokens' keys and long spellings. Ids under `reserved` are stop words, and stay.
    `span` is where the list lies so far. Returns its new end, or `FULL`.
    """
    (opening, end), at, words = span, 0, unknown.spellings
    for place in range(len(ids)):
        key, feature = found[index(place)], ids[index(place)]
        if not (is_known(lexicon.is_known, feature) or 0 <= feature < reserved):
            if end + WORD_ROOM > len(words):
                return FULL
            if spell_out(key, spelt, at, words, end):
                other = _other_spelling(lexicon, words, end)
                slot = index(shift_right(scramble(key), 64 - RECENT_BITS))
                if is_known(lexicon.is_known, other):
                    ids[index(place)] = other
                elif not (
                    opening <= unknown.recent[slot] < end and same_spelling(words, unknown.recent[slot], words, end)
                ):
                    unknown.recent[slot] = end
                    end += spelling_size(words, end)
        if is_long(key):
            at += spelling_size(spelt, at)
    return end


@inline
def _other_spelling(lexicon: Lexicon, words: Bytes, at: int) -> int:
    if not len(lexicon.commonest):
        return 0
    key = skeleton_key(words, at, lexicon.characters)
    other: int = lexicon.commonest[max(find(lexicon.slots, lexicon.keys, words, lexicon.keys, key, words, 0, False), 0)]
    return other
