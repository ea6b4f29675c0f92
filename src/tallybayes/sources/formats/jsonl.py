"""JSON Lines, or one JSON array of objects. Numbers are kept as they were written, like the cells of a CSV file."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from tallybayes.errors import InputError, quoted
from tallybayes.sources.decoding import MOST_ROW_BYTES, Lines
from tallybayes.sources.layout import unique_names
from tallybayes.sources.log import ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.part import Part, check_width, peeked

Objects = list[dict[str, Any]]
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False).decode


def read(origin: Origin, options: ReadOptions, log: ReadLog) -> Part:
    text = Lines(origin, options.encoding)
    first, groups = peeked(filter(None, _objects(text, origin.name)))
    keys = list(dict.fromkeys(chain.from_iterable(first or [])))
    if not keys:
        raise InputError(f"{origin.name} is empty.")
    check_width(origin.name, len(keys))
    names, lists = unique_names(keys), set[str]()

    def batches() -> Iterator[pa.RecordBatch]:
        for objects in groups:
            for late in set(chain.from_iterable(objects)).difference(keys):
                what = f"with the key {quoted(late)}, which is left out because the first rows lack it"
                log.add(origin.name, sum(late in row for row in objects), "row", what)
            columns = [[row.get(key) for row in objects] for key in keys]
            yield pa.record_batch([_cells(*pair, lists) for pair in zip(columns, names, strict=True)], names=names)

    return Part(names, batches(), [text.encoding or "ascii", "JSON"], decimal=".", lists=lists)


def _objects(text: Lines, name: str) -> Iterator[Objects]:
    blocks = iter(text)
    for first_line, block in blocks:
        if first_line == 1 and block.lstrip().startswith(b"["):
            for _, more in blocks:
                if len(block := block + more) > MOST_ROW_BYTES:
                    raise InputError(f"{name} is one JSON array of over {MOST_ROW_BYTES >> 20} MB. Use JSON Lines.")
            yield [_object(row, name, 1) for row in _parsed(block.decode(), name, 1)]
        else:
            lines = enumerate(block.decode().split("\n"), first_line)
            yield [_object(_parsed(row, name, line), name, line) for line, row in lines if row.strip()]


def _parsed(text: str, name: str, line: int) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        problem = f"line {line + error.lineno - 1:,}: this is not JSON ({error.msg}, at character {error.colno})"
        raise InputError(f"{name}, {problem}. Each line must hold one whole object.") from None
    except RecursionError:
        raise InputError(f"{name}, line {line:,}: the JSON is nested too deeply.") from None


def _object(row: Any, name: str, line: int) -> dict[str, Any]:
    if not isinstance(row, dict):
        raise InputError(f'{name}, line {line:,}: each row must be an object, such as {{"text": "…", "label": "…"}}.')
    return row


def _cells(values: list[Any], column: str, lists: set[str]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except (pa.ArrowException, UnicodeError):
        if any(isinstance(value, list) and len(value) > 1 for value in values):
            lists.add(column)
        return pa.array(map(_as_text, values), pa.string())


def _as_text(value: Any) -> bytes | None:
    if isinstance(value, list) and len(value) <= 1:
        value = value[0] if value else None
    if value is None:
        return None
    # Half of an emoji, as a cut tweet ends in, is valid JSON but not valid UTF-8.
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).encode(errors="replace")
