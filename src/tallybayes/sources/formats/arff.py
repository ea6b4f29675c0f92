"""Weka's ARFF, dense or sparse. The libraries for it lack text or sparse rows, or hold the whole file as objects."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tallybayes.errors import InputError, quoted
from tallybayes.printable import counted
from tallybayes.schema.arrow import scalar
from tallybayes.sources.decoding import Lines
from tallybayes.sources.layout import unique_names
from tallybayes.sources.log import ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.part import MOST_BATCH_CELLS, MOST_COLUMNS, Part, check_width, text_batch

Blocks = Iterator[tuple[int, bytes]]

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|[a-z]+)(.*)", re.IGNORECASE)
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"{": "category", "numeric": "number", "real": "number", "integer": "number", "string": None, "date": None}


class _Attribute(NamedTuple):
    name: str
    kind: str | None
    omitted: str | None
    """Its value in a sparse row that leaves it out."""


def is_arff(head: str) -> bool:
    return bool(re.match(r"(?:\s++|%.*+)*+@relation\s", head, re.IGNORECASE))


def read(origin: Origin, options: ReadOptions, log: ReadLog) -> Part:
    text = Lines(origin, options.encoding)
    attributes, blocks = _header(iter(text), origin.name)
    names = unique_names(attribute.name for attribute in attributes)
    kinds = {name: attribute.kind for name, attribute in zip(names, attributes, strict=True) if attribute.kind}

    def batches() -> Iterator[pa.RecordBatch]:
        for line, block in blocks:
            if (batch := _by_arrow(block, names)) is not None:
                yield batch
                continue
            rows = _rows(block, line, attributes, origin.name, log)
            while some := list(islice(rows, MOST_BATCH_CELLS // len(names))):
                yield text_batch(names, some)

    return Part(names, batches(), [text.encoding or "ascii", "ARFF"], decimal=".", has_numbers=True, kinds=kinds)


def _header(blocks: Blocks, name: str) -> tuple[list[_Attribute], Blocks]:
    """The attributes, and the blocks that follow `@data`."""
    attributes: list[_Attribute] = []
    for first, block in blocks:
        for line, found in enumerate(re.finditer(b".*\n", block), first):
            text = found[0].decode().strip()
            if text[:5].lower() == "@data" and attributes:
                return attributes, chain([(line + 1, block[found.end() :])], blocks)
            if text[:10].lower() == "@attribute":
                attributes.append(_attribute(text, f"{name}, line {line:,}"))
                check_width(name, len(attributes))
    raise InputError(f"{name} is not whole: ARFF has lines that start with @attribute, and then one of @data.")


def _attribute(text: str, where: str) -> _Attribute:
    declared = _ATTRIBUTE.match(text)
    if not declared or declared[2].lower() not in _KINDS:
        raise InputError(
            f"{where}: cannot read {quoted(text)}. An attribute has a name, and then numeric, string, date or a list "
            "of values in braces."
        )
    kind = _KINDS[declared[2].lower()]
    first = _TOKEN.search(declared[3]) if kind == "category" else None
    return _Attribute(_value(declared[1]) or "", kind, _value(first[0]) if first else "0" if kind else None)


def _by_arrow(block: bytes, names: list[str]) -> pa.RecordBatch | None:
    """The rows of a block that is plain CSV, as most are."""
    if any(mark in block for mark in b"'\"%{"):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(block) + 1, use_threads=False),
            convert_options=pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    cells = [pc.ascii_trim_whitespace(column.chunk(0)) for column in table.columns] if len(table) else []
    cells = [pc.if_else(pc.equal(column, scalar("?")), scalar(None), column) for column in cells]
    return pa.record_batch(cells, names=names) if cells else None


def _rows(
    block: bytes, first: int, attributes: Sequence[_Attribute], name: str, log: ReadLog
) -> Iterator[list[str | None]]:
    omitted = [attribute.omitted for attribute in attributes]
    for line, text in enumerate(block.decode().split("\n"), first):
        tokens = [token[0] for token in islice(_TOKEN.finditer(text), 2 * MOST_COLUMNS + 8) if token[0][0] != "%"]
        if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
            log.add(name, 1, "row", "with a weight, which is not used")
            del tokens[-3:]
        if not tokens:
            continue
        if tokens[0] == "{":
            yield _sparse(tokens, omitted, f"{name}, line {line:,}")
            continue
        if len(tokens) != len(omitted) and text.count(",") == len(omitted) - 1 and not re.search("['\"]", text):
            tokens = [cell.strip() for cell in text.split(",")]  # Weka would want quotes around a space or a %.
        if len(tokens) != len(omitted):
            raise InputError(
                f"{name}, line {line:,}: the row has {counted(len(tokens), 'value')}, but there are "
                f"{counted(len(omitted), 'attribute')}: {quoted(text)}."
            )
        yield [_value(token) for token in tokens]


def _sparse(tokens: list[str], omitted: list[str | None], where: str) -> list[str | None]:
    row, places, values = omitted.copy(), tokens[1:-1:2], tokens[2:-1:2]
    known = all(place.isdecimal() and len(place) < 9 and int(place) < len(row) for place in places)
    if tokens[-1] != "}" or len(places) != len(values) or not known:
        raise InputError(f"{where}: a sparse row pairs places from 0 to {len(row) - 1:,} with values, in braces.")
    for place, value in zip(places, values, strict=True):
        row[int(place)] = _value(value)
    return row


def _value(token: str) -> str | None:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
    return None if token == "?" else token
