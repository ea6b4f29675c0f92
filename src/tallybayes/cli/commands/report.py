"""`tallybayes report`."""

from pathlib import Path

from tallybayes.cli.models import open_model
from tallybayes.cli.options import Data
from tallybayes.cli.terminal import say
from tallybayes.errors import InputError
from tallybayes.pipeline.stored.outputs import check_output, writing
from tallybayes.report.page import page, scored


def run(model: Path, data: Data, output: Path) -> None:
    inputs = [str(model), *data.paths]
    check_output(output, inputs)
    if output.is_file() and output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The output {output} is no HTML file, and the report would replace it. Choose another name.")
    classifier = open_model(model)
    results = scored(classifier, data.open()) if data else None
    html = page(classifier, results, title=model.name)
    with writing(output, inputs) as file:
        file.write(html.encode())
    if str(output) != "-":
        say(f"Saved {output}.")
