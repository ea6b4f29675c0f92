"""Splitting delimited text into records one by one: slower than Arrow, but it names lines and survives bad quotes."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tallybayes.sources.decoding import MOST_ROW_BYTES
from tallybayes.sources.part import MOST_COLUMNS

csv.field_size_limit(max(csv.field_size_limit(), MOST_ROW_BYTES))


class Record(NamedTuple):
    start: int
    end: int
    """It spans `lines[start:end]`."""
    cells: list[str]
    stray: bool = False
    """Whether it holds quotes that do not quote a cell."""


@dataclass(frozen=True)
class CsvDialect:
    separator: str
    quotes: bool = True
    spaces: int = 0
    """If not 0, the file separates its cells by runs of at least so many spaces, which become the `separator`."""

    def records(self, lines: Sequence[str], width: int | None = None, more: bool = False) -> Iterator[Record]:
        """The records in lines that have no line ends. With `more` text to come, stops before an unfinished one."""
        start = 0
        while start < len(lines):
            record: Record | None
            if self.quotes and '"' in lines[start] and not self.is_too_wide(lines[start]):
                record = self._quoted(lines, start, width, more)
            else:
                record = Record(start, start + 1, lines[start].split(self.separator, MOST_COLUMNS + 1))
            if record is None:
                return
            yield record
            start = record.end

    def is_too_wide(self, line: str) -> bool:
        """Found without making the cells, of which a line could hold a hundred million."""
        mark = re.escape(self.separator)
        cells = f'(?:(?: *+(?:"[^"]*+")++|(?! *+"))[^{mark}]*+{mark}){{{MOST_COLUMNS + 1}}}'
        return len(line) > MOST_COLUMNS and bool(re.match(cells, line))

    def _quoted(self, lines: Sequence[str], start: int, width: int | None, more: bool) -> Record | None:
        reader = self._reader((lines[i] + "\n" for i in range(start, len(lines))), strict=True)
        try:
            cells = next(reader)
            record = Record(start, start + reader.line_num, cells)
            if width in (None, len(record.cells)) and not self._swallows_rows(lines, record):
                return record
        except csv.Error as error:
            if more and "end of data" in str(error):
                return None
        line = lines[start]
        lenient = self._reader([line], escapechar="\\" if '\\"' in line else None)
        attempts = [next(lenient), line.split(self.separator, MOST_COLUMNS + 1)]
        if self.separator == "\t":
            attempts.reverse()
        return Record(start, start + 1, next((cells for cells in attempts if len(cells) == width), attempts[0]), True)

    def _swallows_rows(self, lines: Sequence[str], record: Record) -> bool:
        """Tabs are rare inside text, so lines that each hold a row's worth of them are rows, quotes or not."""
        spanned, tabs = lines[record.start : record.end], len(record.cells) - 1
        return self.separator == "\t" and len(spanned) > 1 and all(line.count("\t") == tabs > 0 for line in spanned)

    def _reader(self, lines: Any, **settings: Any) -> Any:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.separator != " ", **settings)
