"""`tallybayes explain`. One text is explained without loading PyArrow."""

from pathlib import Path
from typing import Any

import numpy as np

from tallybayes.cli.models import open_model
from tallybayes.cli.options import Data
from tallybayes.cli.pages import print_page
from tallybayes.cli.terminal import print_json
from tallybayes.core.factorize import as_list
from tallybayes.core.model import Model
from tallybayes.errors import InputError
from tallybayes.explain.explanation import Explanation
from tallybayes.printable import counted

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
    x = _row(classifier, data, row) if data else text
    by_spelling = {str(label): label for label in as_list(classifier.classes_)}
    explanation = classifier.explain(x, against and by_spelling.get(against, against))
    derivation = work and (classifier.show_work(x, None, None) if whole else classifier.show_work(x))
    if as_json:
        print_json(_as_json(explanation) | ({"work": getattr(derivation, f"to_{format}")()} if derivation else {}))
    else:
        print_page(derivation or explanation, format, whole)


def _row(model: Model, data: Data, number: int | None) -> Any:
    """The row with this number, from 1. Data with a single row needs none."""
    from tallybayes.cli.rows import rows_for

    rows, seen, first = rows_for(model, data, labelled=False), 0, None
    for _, X in rows.inputs():
        if number and seen + len(X) >= number:
            return X[number - seen - 1 : number - seen]
        seen, first = seen + len(X), X if len(X) else first
        if not number and seen > 1:
            raise InputError(f"{rows.source.name} has several rows. Choose one with --row N, from 1.")
    if number or not seen:
        raise InputError(f"There is no row {number or 1:,}: {rows.source.name} has {counted(seen, 'row')}.")
    return first


def _as_json(explanation: Explanation) -> dict[str, Any]:
    found = explanation.to_dict()
    for holder, key in [(found, "base"), *((term, "scores") for term in found["terms"])]:
        holder[key] = np.maximum(holder[key], _IMPOSSIBLE).tolist()
    for term in found["terms"]:
        if term["value"] in (np.inf, -np.inf):
            term["value"] = str(term["value"])
    return found
