"""`tallybayes predict`. One text is classified without loading PyArrow."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from tallybayes.cli.answers import answers_file, draw, draw_answers
from tallybayes.cli.models import open_model
from tallybayes.cli.options import Data
from tallybayes.cli.terminal import say
from tallybayes.core.model import Model
from tallybayes.errors import InputError
from tallybayes.pipeline.answers.decisions import Wanted, answer_columns, one_text
from tallybayes.sources.writers import write_batches, write_row

if TYPE_CHECKING:
    from tallybayes.pipeline.rows import ModelRows

_ROWS_DRAWN = 50


def run(
    model: Path, data: Data, text: str | None, format: str | None, bom: bool, output: Path | None, **options: Any
) -> None:
    if bool(data) == (text is not None):
        raise InputError('Give either a file to classify or --text "...".')
    classifier, wanted = open_model(model), Wanted(**options)
    if wanted.worth_labelling and (text is not None or wanted.rank is not None):
        raise InputError("--worth-labelling chooses and sorts the rows of a file, so it takes no --text or --rank.")
    with answers_file(output, format, [model, *data.paths]) as (file, format):
        if text is not None:
            _predict_text(classifier, text, wanted, format, file, bom)
        else:
            _predict_data(classifier, data, wanted, format, file, bom)
    if output and str(output) != "-":
        say(f"Saved {output}.")


def _predict_text(model: Model, text: str, wanted: Wanted, format: str | None, file: BinaryIO, bom: bool) -> None:
    (answer,) = answer_columns(model, one_text(model, text), wanted).rows()
    if format is None:
        draw(["text"], [*answer], [([text], answer)])
    else:
        write_row(file, format, {"text": text} | answer, bom)


def _predict_data(model: Model, data: Data, wanted: Wanted, format: str | None, file: BinaryIO, bom: bool) -> None:
    from tallybayes.pipeline.answers.predictions import output_batches
    from tallybayes.pipeline.rows import rows_for

    rows = rows_for(model, data.open(live=True), labelled=False)
    if format is None and rows.source.origins[0].is_live and sys.stdin.isatty():
        format = "csv"  # Someone is typing, and a table can be drawn only at the end.
    if format is None:
        _draw_first(rows, wanted)
    else:
        write_batches(file, format, output_batches(rows, wanted), bom)


def _draw_first(rows: "ModelRows", wanted: Wanted) -> None:
    from tallybayes.pipeline.answers.predictions import answered

    added = [*answer_columns(rows.model, None, wanted).columns]
    if draw_answers(rows, answered(rows, wanted, _ROWS_DRAWN + 1), _ROWS_DRAWN, added):
        say(f"These are the first {_ROWS_DRAWN} rows. For all rows and columns, add -o predictions.csv or use a pipe.")
