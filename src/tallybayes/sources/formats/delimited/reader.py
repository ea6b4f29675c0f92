"""CSV and TSV. Arrow parses each block whose quotes are in order; `records` takes any other, line by line."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tallybayes.errors import InputError, quoted
from tallybayes.printable import counted
from tallybayes.schema.matching import folded
from tallybayes.sources.decoding import MOST_ROW_BYTES, Lines, count_bytes, too_long
from tallybayes.sources.formats.delimited.dialect import SEPARATORS, first_records, first_rows, guess_dialect, tabbed
from tallybayes.sources.formats.delimited.records import CsvDialect
from tallybayes.sources.formats.delimited.spaces import with_tabs
from tallybayes.sources.layout import SAMPLE_ROWS, Layout, find_layout, is_blank
from tallybayes.sources.log import ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.padding import data_rows
from tallybayes.sources.part import MOST_COLUMNS, Part, check_width, text_batch

SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_RULE = re.compile(r"\s*[-=_*#]{5}")
_MOST_FOOTNOTES = 30
_MOST_ARROW_CELLS = 1 << 24
_SAMPLE_BYTES = 1 << 18
_QUOTE, _LINE_FEED = ord('"'), ord("\n")


def is_table(head: str, suffix: str, options: ReadOptions) -> bool:
    """Whether text that starts like this is a table, rather than one document on each line."""
    if suffix in SUFFIXES or options.separator or options.header or options.label is not None:
        return True
    lines = head.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    dialect, share = guess_dialect(lines, options)
    rows = [record.cells for record in first_records(tabbed(lines, dialect), dialect)]
    if set(map(folded, rows[0])) & {folded(name) for name in options.expected if not name.isdigit()}:
        return True
    return share >= 0.9 and ((dialect.separator == "\t" and not dialect.spaces) or not options.prose)


def read(origin: Origin, options: ReadOptions, log: ReadLog) -> Part:
    _check_first_line(origin, options)
    text = Lines(origin, options.encoding)
    blocks = iter(text)
    _, first = next(blocks, (1, b"\n"))
    lines = _first_lines(first)
    dialect, _ = guess_dialect(lines[options.skip_rows or 0 :], options)
    records = first_records(tabbed(lines, dialect), dialect)
    layout = find_layout(origin.name, first_rows(records, dialect), options)
    skipped = records[layout.start - 1].end if layout.start else 0
    trailing = any(len(record.cells) == len(layout.columns) + 1 for record in records[layout.start :][:1])

    def batches(blocks: Iterator[tuple[int, bytes]], log: ReadLog) -> Iterator[pa.RecordBatch]:
        body = ((skipped + 1, data.split(b"\n", skipped)[-1]) if line == 1 else (line, data) for line, data in blocks)
        if dialect.spaces:
            body = ((line, with_tabs(data, dialect.spaces, dialect.quotes)) for line, data in body)
        return _CsvParser(origin.name, dialect, layout, trailing, log).batches(body)

    def again() -> Iterator[pa.RecordBatch]:
        return batches(iter(Lines(origin, text.encoding) if origin.is_whole else ()), ReadLog())

    separator = "spaces" if dialect.spaces else SEPARATORS.get(dialect.separator, quoted(dialect.separator))
    assumptions = [text.encoding or "ascii", f"separated by {separator}", *layout.assumptions]
    return Part(
        layout.columns,
        data_rows(batches(chain(iter([(1, first)]), blocks), log), again, layout, origin.name, log),
        assumptions if dialect.quotes else [*assumptions, "quotes as plain text"],
        named=layout.header is not None,
        decimal={",": ".", ";": ","}.get(dialect.separator),
    )


def _check_first_line(origin: Origin, options: ReadOptions) -> None:
    """Refuse a line that starts with too many cells, before the rest of it is read."""
    with origin.open() as stream:
        start = stream.read(_SAMPLE_BYTES).decode("latin-1")
    marks = [mark for mark in options.separator or SEPARATORS if mark in start]
    if len(marks) == 1 and not re.search("[\r\n]", start) and CsvDialect(marks[0]).is_too_wide(start):
        check_width(origin.name, MOST_COLUMNS + 1)


def _first_lines(block: bytes) -> list[str]:
    """Enough lines to judge by: the whole block where its rows are so long that the usual sample holds only a few."""
    sample = block[: block.find(b"\n", _SAMPLE_BYTES)]
    rows = sum(outside.count(b"\n") for outside in sample[:_SAMPLE_BYTES].split(b'"')[::2])
    return sample.decode().split("\n") if rows >= SAMPLE_ROWS // 10 else block.decode().split("\n")[:-1]


class _CsvParser:
    def __init__(self, name: str, dialect: CsvDialect, layout: Layout, trailing: bool, log: ReadLog) -> None:
        self.name, self.dialect, self.layout, self.log = name, dialect, layout, log
        self.columns = layout.columns
        self.spare = [""] * trailing
        """A column for the empty cell after a separator that ends each row, but not the header."""
        self.after_gap = False
        self.footnotes: list[InputError] = []
        """What is wrong with each short row since the last gap, should the table go on below them."""

    def batches(self, blocks: Iterator[tuple[int, bytes]]) -> Iterator[pa.RecordBatch]:
        line, rest, tried = 1, b"", 0
        for block_line, block in blocks:
            line, block = (line, rest + block) if rest else (block_line, block)
            if len(block) < min(2 * tried, MOST_ROW_BYTES):  # Parsing a huge row anew for each block is quadratic.
                rest = block
                continue
            batch, rest = self._by_arrow(block) or self._by_records(block, line, more=True)
            tried = len(rest)
            if rest:
                line += count_bytes(block, "\n") - count_bytes(rest, "\n")
            if len(rest) > MOST_ROW_BYTES:
                raise too_long(self.name, line)
            yield batch
        if rest:
            whole = self._by_arrow(rest)
            batch, _ = whole if whole and not whole[1] else self._by_records(rest, line, more=False)
            yield batch
        self.log.add(self.name, len(self.footnotes), "line", "of notes below the table skipped")

    def _by_arrow(self, block: bytes) -> tuple[pa.RecordBatch, bytes] | None:
        """The whole rows of a block, and the rest. None if it is irregular: Arrow would join rows without a word."""
        separator, quote = self.dialect.separator, self.dialect.quotes and '"'
        end = _end_of_rows(block, separator) if self.dialect.quotes else len(block)
        # Arrow would store every cell of a row before it found that there are too many.
        if not end or self.footnotes or (end > _MOST_ARROW_CELLS and count_bytes(block, separator) > _MOST_ARROW_CELLS):
            return None
        names = self.columns + self.spare
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(block)[:end]),
                pyarrow.csv.ReadOptions(column_names=names, block_size=end + 1, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=separator, quote_char=quote, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if separator == "\t" and count_bytes(block[:end], "\t") != len(table) * (len(names) - 1):
            return None
        if self.spare and pc.max(pc.binary_length(pc.utf8_trim_whitespace(table[""]))).as_py():
            return None
        self.after_gap = block.endswith(b"\n\n", 0, end)
        batches = table.select(self.columns).combine_chunks().to_batches()
        return batches[0] if batches else text_batch(self.columns, []), block[end:]

    def _by_records(self, block: bytes, line: int, more: bool) -> tuple[pa.RecordBatch, bytes]:
        lines, width = block.decode().split("\n")[:-1], len(self.columns)
        rows, end = [], 0
        for record in self.dialect.records(lines, width, more):
            cells, end = record.cells, record.end
            if record.stray:
                detail = f" The first is on line {line + record.start:,}."
                self.log.add(self.name, 1, "row", "with stray quotes, each read from one line", detail)
            if is_blank(cells):
                self.log.add(self.name, bool(lines[record.start]), "blank row", "skipped")
                self.after_gap = True
            elif (row := self._fitted(cells)) is None:
                self._note_or_refuse(cells, line + record.start, lines[record.start])
            elif self.footnotes:
                raise self.footnotes[0]
            else:
                rows.append(row)
                self.after_gap = False
        return text_batch(self.columns, rows), "".join(text + "\n" for text in lines[end:]).encode()

    def _fitted(self, cells: list[str]) -> list[str] | None:
        """A row as wide as the table, if it differs only in separators at its end or at the header's."""
        width = len(self.columns)
        if len(cells) == width:
            return cells
        if is_blank(cells[width:]) and is_blank((self.layout.header or ["?"] * width)[len(cells) :]):
            return (cells + [""] * width)[:width]
        return None

    def _note_or_refuse(self, cells: list[str], line: int, text: str) -> None:
        """A row of another width is an error, unless it is one of a few short ones that a gap sets below the table."""
        width = len(self.columns)
        has = f"over {MOST_COLUMNS:,} cells" if len(cells) > MOST_COLUMNS else counted(len(cells), "cell")
        fix = "Put quotes around a cell that holds the separator" if len(cells) > width else "Complete or delete it"
        error = InputError(
            f"{self.name}, line {line:,}: the row has {has}, but the table has {counted(width, 'column')}: "
            f"{quoted(text[:1000])}. {fix}, or see --separator, --skip-rows and --no-quotes."
        )
        self.footnotes.append(error)
        self.after_gap = self.after_gap or bool(_RULE.match(text))
        if not self.after_gap or 2 * len(cells) > width or width < 3 or len(self.footnotes) > _MOST_FOOTNOTES:
            raise self.footnotes[0]


def _end_of_rows(block: bytes, separator: str) -> int:
    """Where the last whole row ends, or 0 unless every quote opens a cell, closes one or is doubled."""
    if b'"' not in block:
        return len(block)
    data = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(data == _QUOTE)
    edges = np.zeros(256, bool)
    edges[[_QUOTE, _LINE_FEED, ord(separator)]] = True
    # The block ends in a line feed, which also stands before its first byte, at index -1.
    if not (edges[data[quotes[::2] - 1]].all() and edges[data[quotes[1::2] + 1]].all()):
        return 0
    end = len(block)
    while (before := int(np.searchsorted(quotes, end))) % 2:
        end = block.rfind(b"\n", 0, quotes[before - 1]) + 1
    return end
