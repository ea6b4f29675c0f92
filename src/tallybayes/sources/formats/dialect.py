"""Guessing the separator of delimited text, and whether its quotes quote."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from tallybayes.sources.formats.records import CsvDialect, Record
from tallybayes.sources.layout import SAMPLE_ROWS, is_blank
from tallybayes.sources.options import ReadOptions

# The rarer a character is in text, the surer it is that the same number of them on each line separates cells.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
SEPARATOR_LINE = re.compile(r'"?sep=([\t,;|])"?')


class _Fit(NamedTuple):
    share: float
    width: int
    perfect: bool


def guess_dialect(lines: Sequence[str], options: ReadOptions) -> tuple[CsvDialect, float]:
    """The dialect, and the share of rows that it splits into the same number of cells, two or more."""
    declared = SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
    given = options.separator or (declared and declared[1])
    fits = {mark: _fit(lines, CsvDialect(mark, options.quotes is not False)) for mark in given or SEPARATORS}
    separator = _best(fits)
    if fits[separator].share < 0.5 and not given:
        separator = next((mark for mark in SEPARATORS if lines and mark in lines[0]), ",")
    quotes = options.quotes
    if quotes is None:
        quotes = separator != "\t" or not _has_stray_quotes(lines, fits[separator].width)
    return CsvDialect(separator, quotes), fits[separator].share


def first_records(lines: Sequence[str], dialect: CsvDialect) -> list[Record]:
    """The lines may stop inside a quoted cell. Only if that leaves too little is its quote taken for a stray one."""
    whole = list(islice(dialect.records(lines, more=True), SAMPLE_ROWS))
    return whole if len(whole) > 2 else list(islice(dialect.records(lines), SAMPLE_ROWS))


def _fit(lines: Sequence[str], dialect: CsvDialect) -> _Fit:
    widths = [len(record.cells) for record in first_records(lines, dialect) if not is_blank(record.cells)]
    if not widths or max(widths) == 1:
        return _Fit(0, 1, False)
    width, count = Counter(width for width in widths if width > 1).most_common(1)[0]
    # A title says nothing against a separator, so long as the table is the greater part.
    title = min(widths.index(width), count - 1)
    return _Fit(count / (len(widths) - title), width, count == len(widths))


def _best(fits: dict[str, _Fit]) -> str:
    most = max(fit.share for fit in fits.values())
    near = [mark for mark, fit in fits.items() if fit.perfect] or [m for m in fits if fits[m].share >= most - 0.05]
    # A bar that makes fewer columns than the comma separates the items of a list, inside one cell.
    return "," if near[0] == "|" and "," in near and fits[","].width > fits["|"].width else near[0]


def _has_stray_quotes(lines: Sequence[str], width: int) -> bool:
    """Whether a file of tabs was written without quoting: some quotes quote nothing, and no cell needs them."""
    records = [record for record in CsvDialect("\t").records(lines, width, more=True) if '"' in lines[record.start]]
    needed = any(
        record.end > record.start + 1 or lines[record.start].count("\t") >= width == len(record.cells)
        for record in records
    )
    return not needed and any(record.stray for record in records)
