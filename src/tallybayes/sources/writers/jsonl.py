"""JSON Lines. A row that was read from JSON is given back as it came, with the new keys at its end."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.printable import json_text
from tallybayes.schema.arrow import bytes_of, scalar, strings
from tallybayes.sources.part import ORIGINAL
from tallybayes.sources.writers.batch import OutputBatch, write_each
from tallybayes.sources.writers.columns import Piece, joined
from tallybayes.sources.writers.text import CONTROLS, json_members

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[{}]')


def write(file: BinaryIO, batches: Iterator[OutputBatch]) -> None:
    def write_lines(batch: OutputBatch) -> None:
        for rows in batch.slices():
            start = _reopened(rows) if ORIGINAL in rows.cells.schema.names else ["{", *json_members(rows.columns())]
            file.write(bytes_of(joined(*start, "}\n")).data)

    write_each(file, batches, write_lines)


def _reopened(rows: OutputBatch) -> list[Piece]:
    """Each original object up to its closing brace, and then the added members."""
    objects = pc.ascii_rtrim(rows.cells[ORIGINAL], CONTROLS.decode() + " ")
    if renamed := {old: new for old, new in rows.names().items() if old != new}:
        objects = strings([_with_keys(text, renamed) for text in objects.to_pylist()])
    opened = pc.binary_slice(objects.view(pa.binary()), 0, -1).view(pa.string())
    opened = pc.ascii_rtrim_whitespace(opened)
    if not rows.added:
        return [opened]
    comma = pc.if_else(pc.ends_with(opened, "{"), scalar(""), scalar(", "))
    return [opened, comma, *json_members(rows.added_columns())]


def _with_keys(text: str, renamed: Mapping[str, str]) -> str:
    """An object's text with some of its own keys renamed, and not those of the objects inside it."""
    depth = 0

    def rename(token: re.Match[str]) -> str:
        nonlocal depth
        depth += (token[0] == "{") - (token[0] == "}")
        name = renamed.get(json.loads(token[1], strict=False).strip()) if depth == 1 and token[2] else None
        return json_text(name) + token[2] if name else token[0]

    return _TOKEN.sub(rename, text)
