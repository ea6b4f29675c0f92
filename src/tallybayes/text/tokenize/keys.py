"""The 64-bit key of a feature.

A token of up to eight bytes is its own key. No byte of UTF-8 is above 0xF7, so a higher top byte is free to tag the
others: a longer token, whose key is a hash and whose bytes must be compared, and a sequence, whose key holds the ids
of all but its last token and of its last. Two features therefore never share an id.
"""

import numpy as np

from tallybayes.arrays import Array, Bytes
from tallybayes.jit.decorators import inline
from tallybayes.jit.intrinsics import load_word, scramble

LONGEST_NGRAM = 6
ID_BITS = 28
ID_MASK = (1 << ID_BITS) - 1
BODY_MASK = (1 << 56) - 1

# Tags, as the signed top byte. A sequence of n tokens has the tag NGRAM + n.
LONG, STOP_PHRASE, NGRAM = -1, -2, -10
START_KEY = 0xFE  # The token before a document's first. Its id is 0.


@inline
def sequence_key(tag: int, before: int, last: int) -> int:
    return tag << 56 | before << ID_BITS | last


@inline
def is_long(key: int) -> bool:
    return key >> 56 == LONG


@inline
def order_of(key: int) -> int:
    """How many tokens a feature spans: 1 for a word, 2 for a pair."""
    tag = key >> 56
    return tag - NGRAM if NGRAM + 2 <= tag <= NGRAM + LONGEST_NGRAM else 1


def orders_of(keys: Array) -> Array:
    """`order_of` for an array of keys, with 0 for a stop phrase."""
    by_tag = np.ones(256, np.int8)
    by_tag[NGRAM + 2 : NGRAM + LONGEST_NGRAM + 1] = range(2, LONGEST_NGRAM + 1)
    by_tag[STOP_PHRASE] = 0
    orders: Array = by_tag[keys.view(np.uint8)[7::8]]
    return orders


# A long token is spelt out as its length in eight bytes, then its bytes, then zeros up to a multiple of eight.


@inline
def spelling_size(spellings: Bytes, at: int) -> int:
    size: int = (load_word(spellings, at) + 15) & -8
    return size


@inline
def long_key(spellings: Bytes, at: int) -> int:
    mixed = 0
    for word in range(at + 8, at + spelling_size(spellings, at), 8):
        mixed = scramble(mixed ^ load_word(spellings, word))
    return LONG << 56 | mixed & BODY_MASK
