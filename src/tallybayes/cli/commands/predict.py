"""`tallybayes predict`. One text is classified without loading PyArrow."""

import codecs
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from tallybayes.cli.models import open_model
from tallybayes.cli.options import Data
from tallybayes.cli.output import writing
from tallybayes.cli.scoring import answers, decide, decide_text
from tallybayes.cli.terminal import print_table, say
from tallybayes.core.model import Model
from tallybayes.errors import InputError
from tallybayes.printable import json_text, plain
from tallybayes.sources.writers.csv_cells import csv_line

if TYPE_CHECKING:
    import pyarrow as pa

ADDED = ["prediction", "probability"]
_ROWS_DRAWN = 50
_COLUMNS_DRAWN = 5
_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl"}
_NOT_WRITTEN = (".xlsx", ".xls", ".parquet", ".tsv", ".json", ".gz", ".tally")


def run(
    model: Path,
    data: Data,
    text: str | None,
    min_confidence: float | None,
    format: str | None,
    bom: bool,
    output: Path | None,
) -> None:
    if bool(data) == (text is not None):
        raise InputError('Give either a file to classify or --text "...".')
    if output and not format and output.suffix.lower() in _NOT_WRITTEN:
        raise InputError(
            f"Predictions are written as .csv or .jsonl, not {output.suffix}. For Excel, use .csv with --bom."
        )
    if output or not sys.stdout.isatty():
        format = format or _FORMATS.get(output.suffix.lower() if output else "", "csv")
    classifier = open_model(model)
    with writing(output, [model, *data.paths]) as file:
        start = codecs.BOM_UTF8 if bom else b""
        if text is not None:
            _predict_text(classifier, text, min_confidence, format, file, start)
        else:
            _predict_data(classifier, data, min_confidence, format, file, start)
    if output and str(output) != "-":
        say(f"Saved {output}.")


def _predict_text(
    model: Model, text: str, least: float | None, format: str | None, file: BinaryIO, start: bytes
) -> None:
    answer, probability = decide_text(model, text, least)
    header, row = ["text", *ADDED], [text, answer, probability]
    if format is None:
        print_table(header, [[text, answer, f"{probability:.3f}"]], keep=2)
    elif format == "csv":
        _write(file, start + csv_line([*header]) + csv_line(row))
    else:
        _write(file, json_text(dict(zip(header, row, strict=True))).encode() + b"\n")


def _predict_data(
    model: Model, data: Data, least: float | None, format: str | None, file: BinaryIO, start: bytes
) -> None:
    from tallybayes.cli.rows import rows_for
    from tallybayes.sources.writers.predictions import csv_rows, json_rows

    rows = rows_for(model, data, labelled=False)
    # A whole document is no cell: its file's name stands for it.
    hidden = rows.source.first.text if "file" in rows.source.columns else None
    columns = [column for column in rows.source.columns if column != hidden]
    if format is None:
        shown = [column for column in columns if column in rows.columns.values() or len(columns) <= _COLUMNS_DRAWN]
        _draw(model, rows.inputs(), shown[:_COLUMNS_DRAWN], least)
        return
    names = [_apart(column, columns) for column in columns]
    if format == "csv":
        _write(file, start + csv_line([*names, *ADDED]))
    lines, choices = csv_rows if format == "csv" else json_rows, answers(model)
    for cells, X in rows.inputs("Predicting"):
        _write(file, lines(cells.select(columns).rename_columns(names), choices, *decide(model, X, least)))


def _draw(
    model: Model, inputs: Iterator[tuple["pa.RecordBatch", Any]], columns: list[str], least: float | None
) -> None:
    table: list[list[object]] = []
    choices = answers(model)
    for cells, X in inputs:
        room = _ROWS_DRAWN + 1 - len(table)
        for row, best, probability in zip(cells[:room].to_pylist(), *decide(model, X[:room], least), strict=True):
            shown = ["" if row[column] is None else str(row[column])[:200] for column in columns]
            table.append([*shown, choices[best], f"{probability:.3f}"])
        if len(table) > _ROWS_DRAWN:
            break
    print_table([*columns, *ADDED], table[:_ROWS_DRAWN], keep=2)
    if len(table) > _ROWS_DRAWN:
        say(f"These are the first {_ROWS_DRAWN} rows. For all rows and columns, add -o predictions.csv or use a pipe.")


def _apart(column: str, columns: list[str]) -> str:
    """A name for an input column that none of the added ones has."""
    name = column
    while name in ADDED or (name != column and name in columns):
        name = f"input_{name}"
    return name


def _write(file: BinaryIO, lines: bytes) -> None:
    if file.isatty():
        lines = "\n".join(map(plain, lines.decode().split("\n"))).encode()
    file.write(lines)
    file.flush()
