"""`tallybayes explain`. One text is explained without loading PyArrow."""

from pathlib import Path
from typing import Any

import numpy as np

from tallybayes.cli.models import open_model
from tallybayes.cli.options import Data
from tallybayes.cli.pages import print_page
from tallybayes.cli.terminal import print_json
from tallybayes.errors import InputError
from tallybayes.explain.explanation import Explanation

_IMPOSSIBLE = -1e300  # JSON has no minus infinity. This has the same softmax, and can still be added up.


def run(
    model: Path, data: Data, text: str | None, row: int | None, work: bool, against: str | None, whole: bool,
    format: str, as_json: bool,
) -> None:  # fmt: skip
    if bool(data) == (text is not None) or (row and not data):
        raise InputError('Give either a file with --row N, or --text "...".')
    classifier = open_model(model)
    if text is not None and classifier.kind != "text":
        raise InputError(f"This is a {classifier.kind} model, which explains a row of a file: give DATA --row N.")
    x = data.open()._row(classifier, row) if data else text
    explanation = classifier.explain(x, against)
    derivation = work and (classifier.show_work(x, None, None) if whole else classifier.show_work(x))
    if as_json:
        print_json(_as_json(explanation) | ({"work": getattr(derivation, f"to_{format}")()} if derivation else {}))
    else:
        print_page(derivation or explanation, format, whole)


def _as_json(explanation: Explanation) -> dict[str, Any]:
    found = explanation.to_dict()
    for holder, key in [(found, "base"), *((term, "scores") for term in found["terms"])]:
        holder[key] = np.maximum(holder[key], _IMPOSSIBLE).tolist()
    for term in found["terms"]:
        if term["value"] in (np.inf, -np.inf):
            term["value"] = str(term["value"])
    return found
