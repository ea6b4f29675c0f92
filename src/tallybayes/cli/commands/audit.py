"""`tallybayes audit`."""

from pathlib import Path

from tallybayes.cli.answers import answers_file, draw_answers
from tallybayes.cli.models import open_model
from tallybayes.cli.options import Data
from tallybayes.cli.terminal import say
from tallybayes.pipeline.answers.audit import audited
from tallybayes.pipeline.answers.predictions import beside_cells
from tallybayes.pipeline.rows import rows_for
from tallybayes.printable import counted
from tallybayes.sources.writers import write_batches

_ROWS_DRAWN = 20


def run(model: Path, data: Data, learnt: bool | None, format: str | None, bom: bool, output: Path | None) -> None:
    classifier = open_model(model)
    with answers_file(output, format, [model, *data.paths]) as (file, format):
        rows = rows_for(classifier, data.open(), labelled=True, weighted=True)
        found, batches = audited(rows, learnt)
        if format is None:
            draw_answers(rows, batches, _ROWS_DRAWN)
        else:
            write_batches(file, format, beside_cells(rows, batches), bom)
    others = int((found.labels != found.suggestions).sum())
    say(f"Scored without themselves, {others:,} of {counted(len(found.rows), 'row')} do not get their label.")
    if format is None and len(found.rows) > _ROWS_DRAWN:
        say(f"These are the {_ROWS_DRAWN} most doubtful. For all rows and columns, add -o audit.csv or use a pipe.")
    elif output and str(output) != "-":
        say(f"Saved {output}.")
