"""JSON Lines, or one JSON array of objects. Numbers are kept as they were written, like the cells of a CSV file.

Arrow parses each block that is regular and has no new key. Python takes any other, line by line, to name what is wrong.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from tallybayes.errors import InputError, quoted
from tallybayes.schema.arrow import bytes_of, from_numpy, from_offsets, strings
from tallybayes.schema.matching import folded
from tallybayes.sources import decoding
from tallybayes.sources.decoding import MOST_ROW_BYTES, Lines
from tallybayes.sources.formats.json_strings import LIST_MARK, MOST_DEPTH, Quoted, with_strings
from tallybayes.sources.layout import SAMPLE_ROWS, unique_names
from tallybayes.sources.log import ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.part import MOST_COLUMNS, ORIGINAL, Part, check_width, peeked

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
_BETWEEN = re.compile(r"[\s,]*")
_MOST_CELLS = 1 << 27
_ARROW_BLOCK_BYTES = 1 << 20


def read(origin: Origin, options: ReadOptions, log: ReadLog) -> Part:
    text, parser = Lines(origin, options.encoding), _JsonParser(origin.name, log)
    blocks = _as_lines(iter(text), origin.name)
    first, batches = peeked(parser.batch(block, line) for line, block in blocks if not block.isspace())
    if first is None:
        raise InputError(f"{origin.name} is empty.")
    return Part(parser.names, batches, [text.encoding or "ascii", "JSON"], decimal=".", has_numbers=True)


class _JsonParser:
    def __init__(self, name: str, log: ReadLog) -> None:
        self.name, self.log = name, log
        self.names: list[str] = []
        """The columns: one for each of the first keys."""
        self.keys: dict[str, None] = {}
        self.places: dict[str, int] = {}
        """Of the columns, by their keys in any letter case."""

    def batch(self, block: bytes, line: int) -> pa.RecordBatch:
        rows = with_strings(block)
        objects = strings([])
        if len(rows.spans):
            objects = from_offsets(block, np.append(rows.spans[::2], rows.spans[-1]))
        if not self.keys:
            first = [block[start:end].decode() for start, end in rows.spans.reshape(-1, 2)[:SAMPLE_ROWS].tolist()]
            self.keys = dict.fromkeys(chain.from_iterable(self._parsed(first, block, line)))
        columns = self._by_arrow(rows) or self._by_python(rows, block, line)
        if not self.names:
            if not self.keys:
                raise InputError(f"{self.name} is empty.")
            columns = self._with_respellings_last(columns)
        for key, late in [*zip(self.keys, columns, strict=False)][len(self.names) :]:
            if (place := self.places.get(folded(key))) is not None:
                columns[place] = pc.coalesce(columns[place], late)
            else:
                self._say_late(key, len(late) - late.null_count)
        try:
            columns = [_with_lists(column) for column in columns[: len(self.names)]]
        except json.JSONDecodeError:
            self._refuse(block, line)
            raise InputError(f"{self.name}: a value from line {line:,} on starts with U+FFFF.") from None
        return pa.record_batch([*columns, objects], names=[*self.names, ORIGINAL])

    def _with_respellings_last(self, columns: list[pa.Array]) -> list[pa.Array]:
        """Name the columns. A key that rows have in place of an earlier one, in other letter case, makes none."""
        by_key, first = dict(zip(self.keys, columns, strict=True)), dict[str, str]()
        own = [
            key
            for key in self.keys
            if (earlier := first.setdefault(folded(key), key)) == key
            or pc.and_(by_key[key].is_valid(), by_key[earlier].is_valid()).true_count
        ]
        self.keys, self.names = dict.fromkeys(own) | self.keys, unique_names(own)
        self.places = {folded(key): place for place, key in reversed([*enumerate(own)])}
        return [by_key[key] for key in self.keys]

    def _by_arrow(self, rows: Quoted) -> list[pa.Array] | None:
        if not (rows.regular and self.keys) or not self._fits(len(rows.spans) // 2):
            return None
        longest = 3 * int(np.diff(rows.spans).max())
        try:
            schema = pa.schema([(key, pa.string()) for key in self.keys])
            table = pyarrow.json.read_json(
                pa.BufferReader(pa.py_buffer(rows.lines)),
                pyarrow.json.ReadOptions(block_size=max(_ARROW_BLOCK_BYTES, longest)),
                pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
            )
            columns = [pa.concat_arrays(column.chunks) for column in table.columns]
            for column in columns:
                # Half of an emoji, as a cut tweet holds, is valid JSON but not valid UTF-8.
                column.validate(full=0xED in bytes_of(column))
        except (pa.ArrowInvalid, UnicodeError):
            return None
        return columns

    def _by_python(self, rows: Quoted, block: bytes, line: int) -> list[pa.Array]:
        lines = rows.lines.tobytes().decode().split("\n")[:-1]
        if not rows.regular or 2 * len(lines) != len(rows.spans):
            self._refuse(block, line)
            raise InputError(f"{self.name}: JSON from line {line:,} on is nested more than {MOST_DEPTH} levels deep.")
        objects = self._parsed(lines, block, line)
        for key, count in Counter(chain.from_iterable(objects)).items():
            if key not in self.keys:
                if self.names:
                    self._say_late(key, count * (len(self.keys) >= MOST_COLUMNS))
                if not self.names or len(self.keys) < MOST_COLUMNS:
                    self.keys[key] = None
        check_width(self.name, len(self.keys))
        if not self._fits(len(objects)):
            raise InputError(
                f"{self.name}: the {len(objects):,} rows from line {line:,} on have {len(self.keys):,} keys, which "
                f"makes more than the limit of {_MOST_CELLS:,} cells at a time. Give the rows the same few keys."
            )
        return [strings([row.get(key) for row in objects]) for key in self.keys]

    def _fits(self, rows: int) -> bool:
        return len(self.keys) <= MOST_COLUMNS and rows * len(self.keys) <= _MOST_CELLS

    def _say_late(self, key: str, count: int) -> None:
        what = f"with the key {quoted(key)}, which is left out because the first rows lack it"
        self.log.add(self.name, count, "row", what)

    def _parsed(self, objects: list[str], block: bytes, line: int) -> list[dict[str, Any]]:
        try:
            return [_DECODER.decode(text) for text in objects]
        except (json.JSONDecodeError, RecursionError):
            self._refuse(block, line)
            raise InputError(f"{self.name}: the text from line {line:,} on is not JSON.") from None

    def _refuse(self, block: bytes, first: int) -> None:
        """Raise an error for the first line that is not an object."""
        for line, text in enumerate(block.decode().split("\n"), first):
            if text.strip():
                _check_object(_decoded(text, self.name, line), self.name, line)


def _as_lines(blocks: Iterator[tuple[int, bytes]], name: str) -> Iterator[tuple[int, bytes]]:
    """The same blocks, or for an array, its items each on a line."""
    for line, block in blocks:
        if line > 1 or not block.lstrip().startswith(b"["):
            yield line, block
            continue
        for _, more in blocks:
            if len(block := block + more) > MOST_ROW_BYTES:
                raise InputError(f"{name} is one JSON array of over {MOST_ROW_BYTES >> 20} MB. Use JSON Lines.")
        text, items, size = block.decode(), [], 0
        at = text.index("[") + 1
        for row in _decoded(text, name, 1):
            _check_object(row, name, 1)
            start = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
            at = _DECODER.raw_decode(text, start)[1]
            items.append(re.sub(r"\n[ \t]*", " ", text[start:at]) + "\n")
            if (size := size + at - start) > decoding.BLOCK_BYTES:
                yield 1, "".join(items).encode()
                items, size = [], 0
        yield 1, "".join([*items, "\n"]).encode()


def _decoded(text: str, name: str, line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        problem = f"line {line + error.lineno - 1:,}: this is not JSON ({error.msg}, at character {error.colno})"
        raise InputError(f"{name}, {problem}. Each line must hold one whole object.") from None
    except RecursionError:
        raise InputError(f"{name}, line {line:,}: the JSON is nested too deeply.") from None


def _check_object(row: Any, name: str, line: int) -> None:
    if not isinstance(row, dict):
        raise InputError(f'{name}, line {line:,}: each row must be an object, such as {{"text": "…", "label": "…"}}.')


def _with_lists(column: pa.Array) -> pa.Array:
    """A column in which a list of one value is that value. If any has several, every cell is a list."""
    if LIST_MARK.encode()[0] not in bytes_of(column) or not pc.starts_with(column, LIST_MARK + "[").true_count:
        return column
    distinct = column.dictionary_encode()
    lists = [
        [_as_text(item) for item in _DECODER.decode(cell[1:])] if cell.startswith(LIST_MARK + "[") else [cell]
        for cell in distinct.dictionary.to_pylist()
    ]
    if all(len(items) <= 1 for items in lists):
        return strings([items[0] if items else "" for items in lists]).take(distinct.indices)
    offsets = from_numpy(np.cumsum([0, *map(len, lists)], dtype=np.int32))
    return pa.ListArray.from_arrays(offsets, strings([*chain.from_iterable(lists)])).take(distinct.indices)


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
