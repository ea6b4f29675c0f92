"""`tallybayes explain`. One text is explained without loading PyArrow."""

from pathlib import Path

from tallybayes.cli.models import open_model
from tallybayes.cli.options import Data
from tallybayes.cli.pages import print_page
from tallybayes.cli.terminal import print_json
from tallybayes.errors import InputError
from tallybayes.pipeline.answers.records import explanation_record


def run(
    model: Path, data: Data, text: str | None, row: int | None, where: tuple[str, str] | None, work: bool,
    against: str | None, whole: bool, format: str, as_json: bool,
) -> None:  # fmt: skip
    if bool(data) == (text is not None) or ((row or where) and not data) or (row and where):
        raise InputError('Give either a file with --row N or --where COL=VALUE, or --text "...".')
    classifier = open_model(model)
    if text is not None and not classifier._reads_text:
        raise InputError(f"This is a {classifier.kind} model, which explains a row of a file: give DATA --row N.")
    x = text
    if data:
        rows = data.open()._rows_for(classifier, labelled=False)
        x = rows.row_where(*where) if where else rows.row(row)
    explanation = classifier.explain(x, against)
    derivation = work and (classifier.show_work(x, None, None) if whole else classifier.show_work(x))
    if as_json:
        print_json(
            explanation_record(explanation) | ({"work": getattr(derivation, f"to_{format}")()} if derivation else {})
        )
    else:
        print_page(derivation or explanation, format, whole)
