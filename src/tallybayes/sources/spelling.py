"""How a column of text cells spells its values, and reading it that way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.sources.dates import parse_date, parse_span
from tallybayes.sources.numbers import parse_number
from tallybayes.table.inputs.cells import NO_CATEGORY

_NO_CATEGORY = ("", *NO_CATEGORY)
NO_VALUE = (*_NO_CATEGORY, "na", "N.A.", "n.a.", "NAN", "NaT", "Null", "None", "none", "-", "--", "–", "—", ".")
_MISSING = {"label": ("",), "text": ("",), "code": ("", "?"), "category": _NO_CATEGORY}
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False),
}
_BITS = {"true": 1.0, "false": 0.0}
_TYPES = {"number": pa.float64(), "date": pa.timestamp("us"), "boolean": pa.bool_()}


@dataclass(frozen=True)
class Spelling:
    """`kind` is a number, date or boolean, or one of four kinds of text that differ in what counts as missing.

    A `category` may be missing as `NA` or `null`. In a `code` those are values, and `?` is missing. A `label` or
    free `text` is missing only when blank. Where `decimal` or `dates` is None, a cell that depends on it is unread.
    With `spans`, a date column holds times of day or durations, which are read as that long after the start of 1970.
    """

    kind: str
    decimal: str | None = None
    unit: str = ""
    dates: str | None = None
    missing: Sequence[str] = ()
    spans: bool = False
    usual_unit: str = ""  # The `unit`, if most of the cells have it.

    def read(self, cells: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        """The values, and which cells, if any, held something that is neither a value nor a mark for missing."""
        if self.kind == "date" and pa.types.is_time(cells.type):
            return cells.cast(pa.time64("us"), safe=False).view(_TYPES["date"]), None
        if not pa.types.is_string(cells.type):
            return cells, None
        if self.kind not in _TYPES:
            cells = self.present(cells)
            return (cells if self.kind == "text" else _composed(cells)), None
        if not self.missing and (values := self.cast(cells)) is not None:
            return values, None
        cells = self.present(cells)
        if (values := self.cast(cells)) is not None:
            return values, None
        values = each_distinct(cells, self._parse, _TYPES[self.kind])
        return values, pc.and_(cells.is_valid(), values.is_null())

    def present(self, cells: pa.Array) -> pa.Array:
        """The cells trimmed, with the missing ones null."""
        cells = pc.utf8_trim_whitespace(cells)
        marks = pa.array([*_MISSING.get(self.kind, NO_VALUE), *self.missing], pa.string())
        missing = pc.is_in(cells, value_set=marks) if len(marks) > 1 else pc.equal(pc.binary_length(cells), 0)
        return pc.if_else(missing, pa.scalar(None, pa.string()), cells) if missing.true_count else cells

    def cast(self, cells: pa.Array) -> pa.Array | None:
        """The values, if all are spelt in the plain way that Arrow reads."""
        if self.kind == "number" and self.decimal == ",":
            if pc.match_substring(cells, ".").true_count:
                return None
            cells = pc.replace_substring(cells, ",", ".")
        try:
            # Arrow builds an error for every bad cell, so try a few before all.
            cells[:64].cast(_TYPES[self.kind])
            values = cells.cast(_TYPES[self.kind])
        except pa.ArrowInvalid:
            return None
        if self.kind == "number" and (nan := pc.is_nan(values)).true_count:
            return pc.if_else(nan, pa.scalar(None, values.type), values)
        return values

    def _parse(self, cell: str) -> Any:
        if self.kind == "number":
            return _BITS.get(cell.lower(), parse_number(cell, self.decimal, self.unit))
        if self.spans:
            return parse_span(cell)
        return parse_date(cell, self.dates) if self.kind == "date" else _TRUTHS.get(cell.lower())


def _composed(cells: pa.Array) -> pa.Array:
    """One spelling for `é`, whether it was typed as one character or two, and one for a space."""
    data = cells.buffers()[2]
    if data is None or data.to_pybytes().isascii():
        return cells
    distinct = cells.dictionary_encode()
    return pc.replace_substring(pc.utf8_normalize(distinct.dictionary, "NFC"), "\xa0", " ").take(distinct.indices)


def each_distinct(cells: pa.Array, parse: Callable[[Any], Any], into: pa.DataType) -> pa.Array:
    distinct = cells.dictionary_encode()
    return pa.array([parse(cell) for cell in distinct.dictionary.to_pylist()], into).take(distinct.indices)
