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
from tallybayes.sources.decoding import MOST_ROW_BYTES, Lines, count_bytes, too_long
from tallybayes.sources.formats.dialect import SEPARATORS, first_records, guess_dialect
from tallybayes.sources.formats.records import CsvDialect
from tallybayes.sources.layout import SAMPLE_ROWS, Layout, find_layout, folded, is_blank
from tallybayes.sources.log import ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.part import Part, text_batch

SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
_TOTAL = re.compile(r"\s*((grand )?totals?|sum|summe|gesamt|合计|总计):?\s*", re.IGNORECASE)
_SAMPLE_BYTES = 1 << 18
_QUOTE, _LINE_FEED = ord('"'), ord("\n")


def is_table(head: str, suffix: str, options: ReadOptions) -> bool:
    """Whether text that starts like this is a table, rather than one document on each line."""
    if suffix in SUFFIXES or options.separator or options.header or options.label is not None:
        return True
    lines = head.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    dialect, share = guess_dialect(lines, options)
    rows = [record.cells for record in first_records(lines, dialect)]
    if set(map(folded, rows[0])) & {folded(name) for name in options.expected if not name.isdigit()}:
        return True
    return share >= 0.9 and (dialect.separator == "\t" or not options.prose)


def read(origin: Origin, options: ReadOptions, log: ReadLog) -> Part:
    text = Lines(origin, options.encoding)
    blocks = iter(text)
    _, first = next(blocks, (1, b"\n"))
    lines = _first_lines(first)
    dialect, _ = guess_dialect(lines[options.skip_rows or 0 :], options)
    records = first_records(lines, dialect)
    layout = find_layout(origin.name, [record.cells for record in records], options)
    skipped = records[layout.start - 1].end if layout.start else 0
    body = first.split(b"\n", skipped)[-1]
    parser = _Parser(origin.name, dialect, layout, log)
    separator = SEPARATORS.get(dialect.separator, quoted(dialect.separator))
    assumptions = [text.encoding or "ascii", f"separated by {separator}", *layout.assumptions]
    return Part(
        layout.columns,
        parser.batches(chain(iter([(skipped + 1, body)]), blocks)),
        assumptions if dialect.quotes else [*assumptions, "quotes as plain text"],
        named=layout.header is not None,
        decimal={",": ".", ";": ","}.get(dialect.separator),
    )


def without_padding(batch: pa.RecordBatch, layout: Layout, name: str, log: ReadLog) -> pa.RecordBatch:
    """A batch of cells without its blank rows, or the copies of the header that joining files leaves."""
    if len(batch) and batch.num_columns > 2 and _TOTAL.fullmatch(batch[0][-1].as_py()):
        log.add(name, 1, "row", "at the end looks like a total, but is read as data", " Delete it if it is one.")
    paddings = [("blank row", [""] * batch.num_columns)]
    if layout.header and batch.num_columns > 1:
        paddings.append(("repeated header row", [cell.strip() for cell in layout.header]))
    for noun, cells in paddings:
        same = None
        for column, cell in sorted(zip(batch.columns, cells, strict=True), key=lambda pair: pair[0].nbytes):
            here = pc.equal(pc.utf8_trim_whitespace(column), cell)
            same = here if same is None else pc.and_(same, here)
            if not same.true_count:
                break
        if same is not None and same.true_count:
            log.add(name, same.true_count, noun, "skipped")
            batch = batch.filter(pc.invert(same))
    return batch


def _first_lines(block: bytes) -> list[str]:
    """Enough lines to judge by: the whole block where its rows are so long that the usual sample holds only a few."""
    sample = block[: block.find(b"\n", _SAMPLE_BYTES)]
    rows = sum(outside.count(b"\n") for outside in sample.split(b'"')[::2])
    return (sample if rows >= SAMPLE_ROWS // 10 else block[:-1]).decode().split("\n")


class _Parser:
    def __init__(self, name: str, dialect: CsvDialect, layout: Layout, log: ReadLog) -> None:
        self.name, self.dialect, self.layout, self.log = name, dialect, layout, log
        self.columns = layout.columns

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
            yield without_padding(batch, self.layout, self.name, self.log)
        if rest:
            whole = self._by_arrow(rest)
            batch, _ = whole if whole and not whole[1] else self._by_records(rest, line, more=False)
            yield without_padding(batch, self.layout, self.name, self.log)

    def _by_arrow(self, block: bytes) -> tuple[pa.RecordBatch, bytes] | None:
        """The whole rows of a block, and the rest. None if it is irregular: Arrow would join rows without a word."""
        separator, quote = self.dialect.separator, self.dialect.quotes and '"'
        end = _end_of_rows(block, separator) if self.dialect.quotes else len(block)
        if not end:
            return None
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(block)[:end]),
                pyarrow.csv.ReadOptions(column_names=self.columns, block_size=end + 1, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=separator, quote_char=quote, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(self.columns, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if separator == "\t" and count_bytes(block[:end], "\t") != len(table) * (len(self.columns) - 1):
            return None
        return (table.combine_chunks().to_batches() or [text_batch(self.columns, [])])[0], block[end:]

    def _by_records(self, block: bytes, line: int, more: bool) -> tuple[pa.RecordBatch, bytes]:
        lines, width = block.decode().split("\n")[:-1], len(self.columns)
        rows, end = [], 0
        for record in self.dialect.records(lines, width, more):
            cells, end = record.cells, record.end
            if record.stray:
                detail = f" The first is on line {line + record.start:,}."
                self.log.add(self.name, 1, "row", "with stray quotes, each read from one line", detail)
            if len(cells) == width:
                rows.append(cells)
            elif is_blank(cells):
                self.log.add(self.name, bool(lines[record.start]), "blank row", "skipped")
            else:
                rows.append(self._fitted(cells, line + record.start, lines[record.start]))
        return text_batch(self.columns, rows), "".join(text + "\n" for text in lines[end:]).encode()

    def _fitted(self, cells: list[str], line: int, text: str) -> list[str]:
        """A row of another width, if it differs only in separators at its end or at the header's."""
        width = len(self.columns)
        if is_blank(cells[width:]) and is_blank((self.layout.header or ["?"] * width)[len(cells) :]):
            return (cells + [""] * width)[:width]
        fix = "Put quotes around a cell that holds the separator" if len(cells) > width else "Complete or delete it"
        raise InputError(
            f"{self.name}, line {line:,}: the row has {counted(len(cells), 'cell')}, but the table has "
            f"{counted(width, 'column')}: {quoted(text)}. {fix}, or see --separator, --skip-rows and --no-quotes."
        )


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
