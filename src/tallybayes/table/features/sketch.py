"""A count-min sketch of a table's rows, which tells how often a row has been learnt without keeping it.

Each row adds one to a few counters that its hash picks. The counters are bytes that wrap around, so sketches add and
subtract exactly.
"""

import zlib
from functools import lru_cache
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Bytes, Floats, Ints
from tallybayes.core.tuning.newton import GOLDEN
from tallybayes.table.features.base import FeatureKey
from tallybayes.table.features.block import BlockValues
from tallybayes.table.features.categories import Categories
from tallybayes.table.features.text import documents

_BITS = 15
COUNTERS = 1 << _BITS
_PICKERS = np.array([[0x1E3779B97F4A7C15], [0x3F58476D1CE4E5B9], [0x14D049BB133111EB]])
_MOST_ROWS = 150 * COUNTERS // len(_PICKERS)  # With more, the counters begin to wrap around.
_MOST_RECURRENCE = 0.1  # Copies of the average row, which show as counters that vary more than Poisson's.
_DROPPED_BITS = 29  # Of a number, which leaves the precision of a float32.


def counters_of(values: BlockValues, features: dict[FeatureKey, Any]) -> Ints:
    """The counters that each row adds to, as 3 × rows. Missing cells and the order of the columns play no part."""
    hashes, shared = np.zeros(len(values.block), np.int64), 0
    for name, kind in values.kinds.items():
        if isinstance(feature := features.get(FeatureKey(name)), Categories):
            texts, places = values.spelt(name, feature)
            words = [0 if text is None or text in feature.missing else _word(text) for text in texts]
            if len(words) == 1:  # Far quicker for a single row.
                shared += words[0] * _salt(name)
            else:
                hashes += (np.array(words, np.int64) * _salt(name)).take(places)
        elif kind == "text":
            found = documents(values.block.columns[name])
            hashes += found.hashes() * (found.sizes > 0) * _salt(name)
    if numeric := values.numeric:
        table = values.table(numeric) + 0.0  # Minus zero becomes zero.
        hashes += (((table.view(np.int64) >> _DROPPED_BITS) + 1) * (table == table)) @ np.array([*map(_salt, numeric)])
    hashes += (shared + 2**63) % 2**64 - 2**63
    counters: Ints = ((hashes ^ hashes >> 32) * _PICKERS >> 64 - _BITS) % COUNTERS
    return counters


def times_learnt(sketch: Bytes, counters: Ints, rows: int) -> Floats:
    """How often each of some learnt rows is among the `rows` in the sketch.

    Other rows fill a row's counters too, by a known amount on average. Only what these rows have beyond that is
    believed, and it is dealt to those that could have it.
    """
    others = np.maximum(sketch[counters].min(axis=0) - 1.0, 0)
    if rows > _MOST_ROWS or not others.any():
        return np.ones(len(others))
    if not (excess := _excess(sketch, others)):
        return np.ones(len(others))
    caps = np.arange(others.max() + 1)
    cap = np.interp(excess, np.minimum(others, caps[:, None]).mean(axis=1), caps)
    times: Floats = 1 + np.minimum(others, np.floor(cap + 1 - np.arange(1, len(others) + 1) * GOLDEN % 1))
    return times


def share_learnt(sketch: Bytes, counters: Ints, rows: int) -> float:
    """What share of some rows are among the `rows` in the sketch. Zero if rows recur so often that new ones are."""
    if rows > _MOST_ROWS or sketch.var() > (1 + _MOST_RECURRENCE) * sketch.mean():
        return 0.0
    return min(_excess(sketch, sketch[counters].min(axis=0)), 1.0)


def _excess(sketch: Bytes, least: Array) -> float:
    """By how much some rows' least counters exceed, on average, those of new rows. Zero if that may be chance."""
    # The probability that all the counters of a new row already hold at least 1, 2, 3 and so on.
    tail = (1 - np.cumsum(np.bincount(sketch)) / COUNTERS) ** len(_PICKERS)
    variance = tail @ (2 * np.arange(len(tail)) + 1) - tail.sum() ** 2
    excess = float(least.mean() - tail.sum())
    return excess if excess > 3 * np.sqrt(max(variance, 0) / len(least)) else 0.0


def _word(text: str) -> int:
    return zlib.crc32(text.encode(errors="surrogatepass")) + 1


@lru_cache(4096, typed=True)
def _salt(name: Any) -> int:
    return pow(_word(str(name)) + 0x9E3779B9, 5, 2**63 - 25) | 1
