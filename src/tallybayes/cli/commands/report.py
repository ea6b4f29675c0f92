"""`tallybayes report`."""

from pathlib import Path

from tallybayes.cli.models import open_model
from tallybayes.cli.options import Data
from tallybayes.cli.output import check_output, writing
from tallybayes.cli.scoring import slices
from tallybayes.cli.terminal import say
from tallybayes.errors import InputError
from tallybayes.report.page import page
from tallybayes.report.results import Results


def run(model: Path, data: Data, output: Path) -> None:
    inputs = [str(model), *data.paths]
    check_output(output, inputs)
    if output.is_file() and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The output {output} is no HTML file, and the report would replace it. Choose another name.")
    classifier, results = open_model(model), None
    if data:
        from tallybayes.cli.rows import rows_for

        results = Results(classifier)
        for X, y in rows_for(classifier, data, labelled=True).examples("Evaluating"):
            for part in slices(classifier, len(X)):
                results.include(X[part], y[part])
    html = page(classifier, results, title=model.name)
    with writing(output, inputs) as file:
        file.write(html.encode())
    if str(output) != "-":
        say(f"Saved {output}.")
