"""How a column of text spells its values, and reading it that way."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.arrays import Bools
from tallybayes.errors import quoted
from tallybayes.schema import arrow
from tallybayes.schema.dates import parse_date, parse_span
from tallybayes.schema.matching import TRUTHS, loosest
from tallybayes.schema.missing import NO_CATEGORY, NO_CODE, NO_VALUE
from tallybayes.schema.numbers import parse_number
from tallybayes.schema.units import singular

TYPES = {"number": pa.float64(), "date": pa.timestamp("us"), "boolean": pa.bool_()}
"""The kinds of column that are parsed. Any other stays text."""

MARKS: dict[str, frozenset[str]] = {"category": NO_CATEGORY, "code": NO_CODE} | dict.fromkeys(TYPES, NO_VALUE)
"""What is missing in each kind of column, beside a blank. A label or free text is missing only when blank."""

_NULL = arrow.scalar(None)
_MANY_CELLS = 2048


@dataclass(frozen=True)
class Spelling:
    """How to read one column. Where `decimal` or `dates` is None, a cell that depends on it cannot be read."""

    kind: str
    missing: tuple[str, ...] = ()
    decimal: str | None = None
    unit: str = ""
    """The one unit that a number may be written with."""
    factors: tuple[float, float] = (1.0, 1.0)
    """What a bare number, and one with the unit, is multiplied by."""
    dates: str | None = None
    spans: bool = False
    """Whether a date column holds times of day or durations, which are read as that long after the start of 1970."""

    def read(self, cells: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        """The values, and which cells, if any, held something that is neither a value nor a mark for missing."""
        if self.kind == "date" and pa.types.is_time(cells.type):
            return cells.cast(pa.time64("us"), safe=False).view(TYPES["date"]), None
        if not pa.types.is_string(cells.type):
            return self._finished(cells), None
        if self.kind not in TYPES:
            cells = self.present(cells)
            return (cells if self.kind == "text" else _composed(cells)), None
        if (values := self.cast(cells)) is None or (self.missing and self.kind != "number"):
            values = self.cast(cells := self.present(cells))
        if values is not None:
            return self._finished(values), None
        values = arrow.map_distinct(cells, self._parsed)
        return values, pc.and_(cells.is_valid(), values.is_null())

    def present(self, cells: pa.Array) -> pa.Array:
        """The cells trimmed, with the missing ones null."""
        marks = MARKS.get(self.kind, frozenset())
        if len(cells) >= _MANY_CELLS and not cells.offset and pa.types.is_string(cells.type):
            odd = _may_be_padded_or_marks(cells, marks, self.missing)
            if not odd.any():
                return cells
            if 4 * np.count_nonzero(odd) < len(cells):
                some = cells.filter(arrow.from_numpy(odd))
                read = self._present(some, marks)
                if not pc.not_equal(read, some).true_count:  # None was padded.
                    odd[odd] = arrow.to_numpy(read.is_null().cast(pa.int8()), np.bool_)
                    return _without(cells, odd)
        return self._present(cells, marks)

    def _present(self, cells: pa.Array, marks: frozenset[str]) -> pa.Array:
        cells = pc.utf8_trim_whitespace(cells)
        missing = pc.is_in(pc.ascii_lower(cells) if marks is NO_VALUE else cells, value_set=_mark_set(marks))
        if self.missing:
            missing = pc.or_(missing, pc.is_in(cells, value_set=_mark_set(self.missing)))
        return pc.if_else(missing, _NULL, cells) if missing.true_count else cells

    def cast(self, cells: pa.Array) -> pa.Array | None:
        """The values, if all are spelt in the plain way that Arrow reads."""
        if self.kind == "number" and self.decimal == ",":
            if pc.match_substring(cells, ".").true_count:
                return None
            cells = pc.replace_substring(cells, ",", ".")
        try:
            # Arrow builds an error for every bad cell, so try a few before all.
            cells[:64].cast(TYPES[self.kind])
            values = cells.cast(TYPES[self.kind])
        except pa.ArrowInvalid:
            return None
        if self.kind == "number" and (nan := pc.is_nan(values)).true_count:
            return pc.if_else(nan, _NULL.cast(values.type), values)
        return values

    def unread(self, column: Any, cell: Any, row: int) -> tuple[str, str]:
        """For a message about the cells that `read` could not read: what they are, and the first of them."""
        return (
            f"of the column {quoted(column)} cannot be read as a {self.kind}, and will count as missing",
            f" The first is {quoted(cell)}, in row {row + 1:,}.",
        )

    def _finished(self, values: pa.Array) -> pa.Array:
        """Bare numbers in the column's unit, without those that are marks for missing, such as -999."""
        is_number = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
        marks = numeric_marks(self.missing, self.decimal)
        if self.kind != "number" or (self.factors[0] == 1 and not marks):
            return values
        numbers = arrow.to_numpy(values if is_number else values.cast(pa.float64()), np.float64)
        return arrow.from_numpy(numbers * self.factors[0], np.isnan(numbers) | np.isin(numbers, marks))

    def _parsed(self, cells: list[str]) -> pa.Array:
        if self.kind == "date":
            dates = [(self.spans and parse_span(cell)) or parse_date(cell, self.dates) for cell in cells]
            moments = np.array(dates, "datetime64[us]")
            return arrow.from_numpy(moments, np.isnat(moments))
        numbers = np.array(list(map(self._number if self.kind == "number" else _truth, cells)), np.float64)
        return arrow.from_numpy(numbers if self.kind == "number" else numbers > 0, np.isnan(numbers))

    def _number(self, cell: str) -> float | None:
        value, unit = parse_number(cell, self.decimal)
        if value is None:
            return _truth(cell) if cell.lower() in ("true", "false") else None
        fits = unit in ("", self.unit) or singular(unit) == singular(self.unit)
        return value * self.factors[bool(unit)] if fits else None


def numeric_marks(missing: Collection[str], decimal: str | None) -> list[float]:
    """The marks for missing that are also numbers."""
    return [value for mark in missing if (value := parse_number(mark, decimal)[0]) is not None]


def _truth(cell: str) -> bool | None:
    return TRUTHS.get(loosest(cell))


@cache
def _mark_set(marks: Collection[str]) -> pa.Array:
    return arrow.strings({"", *marks})


def _may_be_padded_or_marks(cells: pa.Array, marks: frozenset[str], more: tuple[str, ...]) -> Bools:
    """Told from each cell's first and last bytes alone, which is several times as fast as trimming and matching."""
    data, offsets = arrow.bytes_of(cells), arrow.offsets_of(cells)
    if not len(data):
        return np.ones(len(cells), bool)
    if not (marks or more) and data.view(np.int8).min() > ord(" "):
        return np.asarray(offsets[:-1] == offsets[1:])
    starts, ends = offsets[:-1] - offsets[0], offsets[1:] - (offsets[0] + 1)
    edges = data.take(starts, mode="clip").astype(np.uint16) << 8 | data.take(ends, mode="clip")
    odd: Bools = _odd_edges(marks, more).take(edges) | (starts > ends)
    return odd


@cache
def _odd_edges(marks: frozenset[str], more: tuple[str, ...]) -> Bools:
    """For each pair of a first and a last byte, whether they could be those of a padded cell or of a mark."""
    space = (np.arange(256) <= ord(" ")) | (np.arange(256) > 127)
    odd: Bools = space[:, None] | space
    for mark in filter(None, [*marks, *more]):
        for first, last in product((mark.encode(), mark.encode().upper()), repeat=2):
            odd[first[0], last[-1]] = True
    return odd.ravel()


def _without(cells: pa.Array, missing: Bools) -> pa.Array:
    """The same cells with more of them null, and none copied. A null may so keep the bytes of its mark."""
    valid = pc.and_(cells.is_valid(), arrow.from_numpy(~missing)).buffers()[1]
    return pa.Array.from_buffers(cells.type, len(cells), [valid, *cells.buffers()[1:]])


def _composed(cells: pa.Array) -> pa.Array:
    """One spelling for `é`, whether it was typed as one character or two, and one for a space."""
    data = cells.buffers()[2]
    if data is None or data.to_pybytes().isascii():
        return cells
    distinct = cells.dictionary_encode()
    return pc.replace_substring(pc.utf8_normalize(distinct.dictionary, "NFC"), "\xa0", " ").take(distinct.indices)
