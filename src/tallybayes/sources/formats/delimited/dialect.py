"""Guessing the separator of delimited text, and whether its quotes quote."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from tallybayes.sources.formats.delimited.records import CsvDialect, Record
from tallybayes.sources.formats.delimited.spaces import with_tabs
from tallybayes.sources.layout import (
    SAMPLE_ROWS,
    Row,
    end_of_notes,
    has_names_or_values,
    is_blank,
    without_trailing_cells,
)
from tallybayes.sources.options import ReadOptions

# The rarer a character is in text, the surer it is that the same number of them on each line separates cells.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
SEPARATOR_LINE = re.compile(r'"?sep=([\t,;|])"?')
_PADDING_TABS = re.compile(r'[,;|]"?\t++|(?<!\t)\t++"?(?:[,;|]|$)')
"""Payment exports put a tab beside a long number, to keep a spreadsheet from rounding it."""
_LONGEST_SPACED_LINE = 1 << 20


class _DialectScore(NamedTuple):
    share: float
    width: int
    perfect: bool


def guess_dialect(lines: Sequence[str], options: ReadOptions) -> tuple[CsvDialect, float]:
    """The dialect, and the share of rows that it splits into the same number of cells, two or more."""
    declared = SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
    given = options.separator or (declared and declared[1])
    fits = {mark: _fit(lines, CsvDialect(mark, options.quotes is not False), options) for mark in given or SEPARATORS}
    if not given and not any("\t" in _PADDING_TABS.sub("", line) for line in lines[:SAMPLE_ROWS] if "\t" in line):
        del fits["\t"]
    separator = _best(fits)
    if given == " " or (not given and _may_be_spaced(lines, separator, fits[separator])):
        spaced = _spaced(lines, options)
        if spaced and (given or spaced[1].perfect or fits[separator].share < 0.5):
            return spaced[0], spaced[1].share
    if fits[separator].share < 0.5 and not given:
        separator = next((mark for mark in fits if lines and mark in lines[0]), ",")
    quotes = options.quotes
    if quotes is None:
        quotes = separator != "\t" or not _has_stray_quotes(lines, fits[separator].width)
    return CsvDialect(separator, quotes), fits[separator].share


def first_records(lines: Sequence[str], dialect: CsvDialect) -> list[Record]:
    """The lines may stop inside a quoted cell. Only if that leaves too little is its quote taken for a stray one."""
    whole = list(islice(dialect.records(lines, more=True), SAMPLE_ROWS))
    return whole if len(whole) > 2 else list(islice(dialect.records(lines), SAMPLE_ROWS))


def first_rows(records: Sequence[Record], dialect: CsvDialect) -> list[Row]:
    """The cells of the first records, with the header as wide as the rows where there is a known reason that not."""
    rows = without_trailing_cells([record.cells for record in records])
    below = [row for row in rows[1:] if not is_blank(row)]
    # R and pandas print each row's name in a first column that has none.
    if dialect.spaces and {*map(len, below)} == {len(rows[0]) + 1} and len({row[0] for row in below}) == len(below):
        rows[0] = ["", *rows[0]] if len(rows[0]) > 1 else rows[0]
    return rows


def tabbed(lines: Sequence[str], dialect: CsvDialect) -> list[str]:
    """Lines as the dialect's `records` takes them."""
    if not dialect.spaces:
        return list(lines)
    return with_tabs("\n".join([*lines, ""]).encode(), dialect.spaces, dialect.quotes).decode().split("\n")[:-1]


def _may_be_spaced(lines: Sequence[str], separator: str, fit: _DialectScore) -> bool:
    """Columns separated by spaces may hold decimal commas, and may have a tab for one of their gaps."""
    if separator == "," or fit.share < 0.9:
        return not fit.perfect
    return separator == "\t" and all("  " in line for line in lines[:SAMPLE_ROWS] if line)


def _spaced(lines: Sequence[str], options: ReadOptions) -> tuple[CsvDialect, _DialectScore] | None:
    """The dialect of a table separated by spaces. Lines of prose may also have the same number of words."""
    lines = lines[:SAMPLE_ROWS]
    if not any(" " in line for line in lines) or max(map(len, lines)) > _LONGEST_SPACED_LINE:
        return None
    # Where single spaces are inside cells, as in `New York`, wider gaps separate them.
    dialects = [CsvDialect("\t", options.quotes is not False, fewest) for fewest in (1, 2)]
    fits = {dialect: _fit(tabbed(lines, dialect), dialect, options) for dialect in dialects}
    dialect = max(fits, key=lambda dialect: (fits[dialect].perfect, fits[dialect].share))
    rows = first_rows(first_records(tabbed(lines, dialect), dialect), dialect)
    rows = [row for row in rows if len(row) == fits[dialect].width]
    if fits[dialect].share < 0.9 or (options.separator and not fits[dialect].perfect):
        return None
    if not options.separator:
        marked = sum(any(cell.endswith(tuple(SEPARATORS)) for cell in row) for row in rows)
        if 2 * marked > len(rows) or not (options.label is not None or has_names_or_values(rows, options)):
            return None
    return dialect, fits[dialect]


def _fit(lines: Sequence[str], dialect: CsvDialect, options: ReadOptions) -> _DialectScore:
    rows = first_rows(first_records(lines, dialect), dialect)
    if not dialect.spaces and (top := end_of_notes(rows, options)):
        return _DialectScore(1, len(rows[top]), False)
    widths = [len(row) for row in rows if not is_blank(row)]
    if not widths or max(widths) == 1:
        return _DialectScore(0, 1, False)
    width, count = Counter(width for width in widths if width > 1).most_common(1)[0]
    # A title says nothing against a separator, so long as the table is the greater part.
    title = min(widths.index(width), count - 1)
    return _DialectScore(count / (len(widths) - title), width, count == len(widths))


def _best(fits: dict[str, _DialectScore]) -> str:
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
