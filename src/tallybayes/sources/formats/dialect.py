"""Guessing the separator of delimited text, and whether its quotes quote."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from tallybayes.sources.formats.records import Dialect, Record
from tallybayes.sources.layout import SAMPLE_ROWS, is_blank
from tallybayes.sources.options import ReadOptions

# The rarer a character is in text, the surer it is that an even number of them on each line separates cells.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
SEPARATOR_LINE = re.compile(r'"?sep=([\t,;|])"?')


def guess_dialect(lines: Sequence[str], options: ReadOptions) -> tuple[Dialect, float]:
    """The dialect, and the share of rows that it splits into the same number of cells, two or more."""
    declared = SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
    given = options.separator or (declared and declared[1])
    fits = {mark: _fit(lines, Dialect(mark, options.quotes is not False)) for mark in given or SEPARATORS}
    best = max(share for share, _ in fits.values())
    near_best = [mark for mark, (share, _) in fits.items() if share >= best - 0.05]
    # Tabs beat commas in a text. Otherwise the mark that makes more columns is not the one inside a cell.
    separator = near_best[0]
    if separator == "|" and "," in near_best and fits[","][1] > fits["|"][1]:
        separator = ","
    if best < 0.5 and not given:
        separator = next((mark for mark in SEPARATORS if lines and mark in lines[0]), ",")
    quotes = options.quotes
    if quotes is None:
        quotes = separator != "\t" or not _has_stray_quotes(lines, fits[separator][1])
    return Dialect(separator, quotes), fits[separator][0]


def first_records(lines: Sequence[str], dialect: Dialect, width: int | None = None) -> list[Record]:
    return list(islice(dialect.records(lines, width), SAMPLE_ROWS))


def _fit(lines: Sequence[str], dialect: Dialect) -> tuple[float, int]:
    widths = [len(record.cells) for record in first_records(lines, dialect) if not is_blank(record.cells)]
    if not widths or max(widths) == 1:
        return 0, 1
    width, count = Counter(width for width in widths if width > 1).most_common(1)[0]
    # A title says nothing against a separator, so long as the table is the greater part.
    title = min(widths.index(width), count - 1)
    return count / (len(widths) - title), width


def _has_stray_quotes(lines: Sequence[str], width: int) -> bool:
    """Whether a file of tabs was written without quoting: some quotes quote nothing, and no cell needs them."""
    records = [record for record in Dialect("\t").records(lines, width, more=True) if '"' in lines[record.start]]
    needed = any(
        record.end > record.start + 1 or lines[record.start].count("\t") >= width == len(record.cells)
        for record in records
    )
    return not needed and any(record.stray for record in records)
