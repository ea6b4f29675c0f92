"""The periods of pandas, which Parquet holds as bare counts from 1970, as the text that pandas shows for them."""

import json
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from tallybayes.schema.arrow import map_distinct, strings

SPELLERS: dict[str, Callable[[int], str]] = {
    "Y-DEC": lambda years: str(1970 + years),
    "Q-DEC": lambda quarters: f"{1970 + quarters // 4}Q{quarters % 4 + 1}",
    "M": lambda months: str(np.datetime64(months, "M")),
    "W-SUN": lambda weeks: f"{np.datetime64(7 * weeks - 10, 'D')}/{np.datetime64(7 * weeks - 4, 'D')}",
    "D": lambda days: str(np.datetime64(days, "D")),
}


def frequency(field: pa.Field) -> str | None:
    """The frequency of a column of periods. Arrow gives it a type of its own only once pandas has registered one."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return str(field.type.freq)
    notes = field.metadata or {}
    if notes.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(notes[b"ARROW:extension:metadata"])["freq"])
    return None


def as_text(periods: pa.Array, freq: str) -> pa.Array:
    return map_distinct(periods.cast(pa.int64()), lambda counts: strings(map(SPELLERS[freq], counts)))
