"""Whole columns as text, for the writers to join into rows. Each costly step runs only where some byte calls for it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.arrays import Bools
from tallybayes.printable import UNSAFE, json_text
from tallybayes.schema.arrow import from_numpy, offsets_of, scalar, strings, to_numpy
from tallybayes.sources.writers.batch import Choices, Column
from tallybayes.sources.writers.columns import Escaper, Piece, joined

CONTROLS = bytes(range(32))

_JSON_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
# What else `UNSAFE` matches, as a pattern for Arrow and as the bytes that it starts with.
_UNSAFE = r"[\x00-\x1f\x7f-\x9f\x{2028}-\x{202e}\x{2066}-\x{2069}]"
_JSON = Escaper(_JSON_ESCAPES, CONTROLS.translate(None, b"\n\r\t") + b"\x7f\xc2\xe2")


def filled(texts: pa.Array, empty: str) -> pa.Array:
    return pc.coalesce(texts, scalar(empty)) if texts.null_count else texts


def matching(texts: pa.Array, pattern: str, among: Bools) -> Bools:
    """Which texts match a pattern that only those `among` can match."""
    found = among.copy()
    if among.any():
        matches = pc.match_substring_regex(texts.filter(from_numpy(among)), pattern)
        found[among] = to_numpy(matches.cast(pa.int8()), np.int8, 0)
    return found


def escaped(texts: pa.Array, escaper: Escaper, rare: str, mend: Callable[[str], str]) -> pa.Array:
    """Replace the common characters, and then `mend` the marked texts that match the pattern `rare`."""
    texts, marked = escaper(texts)
    if not (found := matching(texts, rare, marked)).any():
        return texts
    odd = from_numpy(found)
    return pc.replace_with_mask(texts, odd, strings([mend(text) for text in texts.filter(odd).to_pylist()]))


def plain_text(column: pa.Array) -> pa.Array:
    """Any column as text, with its nulls. A nested value is JSON."""
    if pa.types.is_nested(column.type):
        return pc.if_else(column.is_valid(), joined(*json_value(column)), scalar(None))
    if pa.types.is_duration(column.type) or isinstance(column.type, pa.BaseExtensionType):  # Arrow gives their storage.
        return _one_by_one(column, lambda value: None if value is None else str(value))
    try:
        return column.cast(pa.string())
    except pa.ArrowException:
        return _one_by_one(column, lambda value: None if value is None else json_text(value))


def json_members(columns: Mapping[str, Column]) -> list[Piece]:
    """The inside of each row's JSON object."""
    pieces: list[Piece] = []
    for name, column in columns.items():
        pieces += [f"{', ' * bool(pieces)}{json_text(name)}: ", *json_value(column)]
    return pieces


def json_value(column: Column) -> Sequence[Piece]:
    """Each cell as JSON. That has no NaN or infinity, so they are null."""
    if isinstance(column, Choices):
        return [column.spelt(json_text)]
    kind, pieces = column.type, list[Piece]()
    if pa.types.is_string(kind):
        pieces = ['"', escaped(column, _JSON, _UNSAFE, _without_unsafe), '"']
    elif pa.types.is_floating(kind):
        return [filled(_json_floats(column), "null")]
    elif pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        pieces = [column.cast(pa.string())]
    elif pa.types.is_date(kind) or pa.types.is_decimal(kind):
        pieces = ['"', column.cast(pa.string()), '"']
    elif pa.types.is_timestamp(kind):
        pieces = ['"', _timestamps(column), '"']
    elif pa.types.is_large_string(kind) or pa.types.is_dictionary(kind):
        return json_value(column.cast(getattr(kind, "value_type", pa.string())))
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind):
        pieces = ["[", _json_items(column.cast(pa.list_(kind.value_type))), "]"]
    elif pa.types.is_struct(kind) and kind.num_fields:
        pieces = ["{", *json_members(dict(zip(kind.names, column.flatten(), strict=True))), "}"]
    else:
        return [_one_by_one(column, json_text)]
    return [pc.if_else(column.is_valid(), joined(*pieces), scalar("null"))] if column.null_count else pieces


def finite(numbers: pa.Array) -> pa.Array:
    """Floats as text, or null where they are NaN or infinite."""
    numbers = numbers.cast(pa.float32()) if pa.types.is_float16(numbers.type) else numbers
    text, good = numbers.cast(pa.string()), pc.is_finite(numbers)
    return pc.if_else(good, text, scalar(None)) if good.false_count else text


def _json_floats(numbers: pa.Array) -> pa.Array:
    """Arrow writes 1.0 as `1`, which many readers of JSON would take for another type."""
    text = finite(numbers)
    whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
    return pc.if_else(whole, joined(text, ".0"), text) if whole.true_count else text


def _timestamps(moments: pa.Array) -> pa.Array:
    """As Python writes them: `2024-01-31 12:00:00+01:00`, with a fraction only if there is one."""
    text = moments.cast(pa.string())
    if moments.type.tz:
        text = pc.replace_substring_regex(pc.replace_substring(text, "Z", "+0000"), r"(\d\d)$", r":\1")
    return pc.replace_substring_regex(text, r"\.0+($|[-+])", r"\1")


def _json_items(lists: pa.Array) -> pa.Array:
    offsets = offsets_of(lists)
    items = joined(*json_value(lists.values[offsets[0] : offsets[-1]]))
    return pc.binary_join(pa.ListArray.from_arrays(from_numpy(offsets - np.int32(offsets[0])), items), scalar(", "))


def _without_unsafe(text: str) -> str:
    return UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _one_by_one(column: pa.Array, spell: Callable[[Any], str | None]) -> pa.Array:
    return strings([spell(value) for value in column.to_pylist()])
