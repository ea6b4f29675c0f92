"""`tallybayes predict`. One text is classified without loading PyArrow."""

import sys
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from tallybayes.cli.models import open_model
from tallybayes.cli.options import Data
from tallybayes.cli.terminal import print_table, say
from tallybayes.core.model import Model
from tallybayes.errors import InputError
from tallybayes.pipeline.decisions import Wanted, answer_columns, one_text
from tallybayes.pipeline.outputs import writing
from tallybayes.printable import plain
from tallybayes.sources.writers import TEXT_FORMATS, output_format, write_batches, write_row

if TYPE_CHECKING:
    from tallybayes.pipeline.rows import ModelRows

_ROWS_DRAWN = 50
_COLUMNS_DRAWN = 5


def run(
    model: Path, data: Data, text: str | None, format: str | None, bom: bool, output: Path | None, **options: Any
) -> None:
    if bool(data) == (text is not None):
        raise InputError('Give either a file to classify or --text "...".')
    if output or not sys.stdout.isatty():
        format = format or output_format(output)
    classifier, wanted = open_model(model), Wanted(**options)
    with writing(output, [model, *data.paths]) as file:
        if file.isatty() and format not in (None, *TEXT_FORMATS):
            raise InputError(f"A terminal cannot show {format}. Name a file, as in -o predictions.{format}.")
        screened = cast(BinaryIO, _Screened(file)) if file.isatty() else file
        if text is not None:
            _predict_text(classifier, text, wanted, format, screened, bom)
        else:
            _predict_data(classifier, data, wanted, format, screened, bom)
    if output and str(output) != "-":
        say(f"Saved {output}.")


def _predict_text(model: Model, text: str, wanted: Wanted, format: str | None, file: BinaryIO, bom: bool) -> None:
    (answer,) = answer_columns(model, one_text(model, text), wanted).rows()
    if format is None:
        _draw(["text"], [*answer], [([text], answer)])
    else:
        write_row(file, format, {"text": text} | answer, bom)


def _predict_data(model: Model, data: Data, wanted: Wanted, format: str | None, file: BinaryIO, bom: bool) -> None:
    from tallybayes.pipeline.predictions import output_batches
    from tallybayes.pipeline.rows import rows_for

    rows = rows_for(model, data.open(live=True), labelled=False)
    if format is None and rows.source.origins[0].is_live and sys.stdin.isatty():
        format = "csv"  # Someone is typing, and a table can be drawn only at the end.
    if format is None:
        _draw_first(rows, wanted)
    else:
        write_batches(file, format, output_batches(rows, wanted), bom)


def _draw_first(rows: "ModelRows", wanted: Wanted) -> None:
    from tallybayes.pipeline.predictions import answered, shown_columns

    columns = shown_columns(rows)
    columns = [c for c in columns if c in rows.columns.values() or len(columns) <= _COLUMNS_DRAWN][:_COLUMNS_DRAWN]
    every = (
        (["" if row[column] is None else str(row[column])[:200] for column in columns], answer)
        for cells, answers in answered(rows, wanted, _ROWS_DRAWN + 1)
        for row, answer in zip(cells.to_pylist(), answers.rows(), strict=True)
    )
    first = list(islice(every, _ROWS_DRAWN + 1))
    _draw(columns, [*answer_columns(rows.model, None, wanted).columns], first[:_ROWS_DRAWN])
    if len(first) > _ROWS_DRAWN:
        say(f"These are the first {_ROWS_DRAWN} rows. For all rows and columns, add -o predictions.csv or use a pipe.")


def _draw(columns: list[str], added: list[str], rows: Iterable[tuple[list[str], dict[str, Any]]]) -> None:
    def spelt(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return ", ".join(str(spelt(name, item)) for item in value)
        return f"{value:.3f}" if name.startswith("probability") else "" if value is None else value

    table = [[*cells, *(spelt(*column) for column in answer.items())] for cells, answer in rows]
    print_table([*columns, *added], table, keep=2 * (len(added) == 2))


class _Screened:
    """A terminal, as a file that takes whole lines and only displays them."""

    def __init__(self, terminal: BinaryIO) -> None:
        self._terminal, self.flush = terminal, terminal.flush

    def write(self, lines: bytes) -> None:
        self._terminal.write("\n".join(map(plain, str(lines, "utf-8").split("\n"))).encode())
