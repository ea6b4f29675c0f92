"""`tallybayes predict`. One text is classified without loading PyArrow."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.cli.models import open_model
from tallybayes.cli.options import Data
from tallybayes.cli.terminal import print_table, say
from tallybayes.core.model import Model
from tallybayes.errors import InputError
from tallybayes.pipeline.decisions import answers, decide, decide_text
from tallybayes.pipeline.outputs import writing
from tallybayes.printable import plain
from tallybayes.sources.writers import TEXT_FORMATS, output_format, write_batches, write_row

if TYPE_CHECKING:
    import pyarrow as pa

ADDED = ["prediction", "probability"]
_ROWS_DRAWN = 50
_COLUMNS_DRAWN = 5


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
    if output or not sys.stdout.isatty():
        format = format or output_format(output)
    classifier = open_model(model)
    with writing(output, [model, *data.paths]) as file:
        if file.isatty() and format not in (None, *TEXT_FORMATS):
            raise InputError(f"A terminal cannot show {format}. Name a file, as in -o predictions.{format}.")
        screened = cast(BinaryIO, _Screened(file)) if file.isatty() else file
        if text is not None:
            _predict_text(classifier, text, min_confidence, format, screened, bom)
        else:
            _predict_data(classifier, data, min_confidence, format, screened, bom)
    if output and str(output) != "-":
        say(f"Saved {output}.")


def _predict_text(model: Model, text: str, least: float | None, format: str | None, file: BinaryIO, bom: bool) -> None:
    answer, probability = decide_text(model, text, least)
    header, row = ["text", *ADDED], [text, answer, probability]
    if format is None:
        print_table(header, [[text, answer, f"{probability:.3f}"]], keep=2)
    else:
        write_row(file, format, dict(zip(header, row, strict=True)), bom)


def _predict_data(model: Model, data: Data, least: float | None, format: str | None, file: BinaryIO, bom: bool) -> None:
    from tallybayes.pipeline.rows import rows_for
    from tallybayes.sources.writers.batch import Choices, OutputBatch

    rows = rows_for(model, data.open(), labelled=False)
    # A whole document is no cell: its file's name stands for it.
    hidden = rows.source.first.text if "file" in rows.source.columns else None
    columns = [column for column in rows.source.columns if column != hidden]
    if format is None:
        shown = [column for column in columns if column in rows.columns.values() or len(columns) <= _COLUMNS_DRAWN]
        _draw(model, rows.inputs(), shown[:_COLUMNS_DRAWN], least)
        return
    choices = answers(model)[: None if least is not None else -1]

    def beside(cells: "pa.RecordBatch", best: Array, confidence: Floats) -> OutputBatch:
        added = {"prediction": Choices(choices, best), "probability": confidence}
        return OutputBatch(cells.drop_columns([hidden]) if hidden else cells, added, rows.source.plain_numbers)

    def batches() -> Iterator[OutputBatch]:
        for cells, X in rows.inputs("Predicting"):
            yield beside(cells, *decide(model, X, least))
        yield beside(rows.source.sample[:0], np.empty(0, int), np.empty(0))  # The columns, should there be no rows.

    write_batches(file, format, batches(), bom)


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


class _Screened:
    """A terminal, as a file that takes whole lines and only displays them."""

    def __init__(self, terminal: BinaryIO) -> None:
        self._terminal, self.flush = terminal, terminal.flush

    def write(self, lines: bytes) -> None:
        self._terminal.write("\n".join(map(plain, str(lines, "utf-8").split("\n"))).encode())
