"""`tallybayes crossval`."""

from typing import Any

from tallybayes.cli import models  # noqa: F401 (importing it makes a first compile announce itself)
from tallybayes.cli.options import Data
from tallybayes.cli.terminal import print_json, print_table, say
from tallybayes.core.crossval import MEASURES, CrossValidation
from tallybayes.errors import quoted
from tallybayes.pipeline.fitting.training import TrainOptions
from tallybayes.pipeline.fitting.validation import crossval_source
from tallybayes.printable import counted, percent, plain

_NAMES = {"macro_f1": "macro F1", "roc_auc": "ROC AUC"}


def run(data: Data, folds: int, group: str | None, time: str | None, as_json: bool, **options: Any) -> None:
    found = crossval_source(data.open(), TrainOptions(**options), folds, group, time)
    if as_json:
        print_json(found.to_dict())
    else:
        how = f"by {quoted(group)}" if group else f"forward in {quoted(time)}" if time else "stratified by class"
        print(plain(f"{counted(found.overall.rows, 'row')} scored in {folds} folds, {how}."))
        _print(found)
    for caveat in found.overall.caveats:
        say(caveat)


def _print(found: CrossValidation) -> None:
    figures, overall = found.to_dict(), found.overall
    names, is_two = list(MEASURES), len(overall.classes) == 2
    largest = max(row["rows"] for row in figures["classes"]) / overall.rows
    if overall.is_uneven:
        rare = figures["classes"][overall.classes.index(overall.positive)]
        share, recall, precision = map(percent, (rare["rows"] / overall.rows, rare["recall"], rare["precision"]))
        print(plain(f"{quoted(rare['class'])} is {share} of them: recall {recall}, precision {precision}."))
        names.sort(key=lambda name: name not in ("roc_auc", "average_precision"))
    print(f"Always guessing the largest class: {percent(largest)}.\n")
    table = []
    for name in names:
        values = [fold[name] for fold in figures["folds"] if fold[name] is not None] or [None]
        cells = figures[name], figures["std"][name], min(values), max(values)
        title = _NAMES.get(name, name.replace("_", " "))
        title += f" of {quoted(overall.positive, 24)}" * (is_two and name == "average_precision")
        table.append([title, *("-" if cell is None else f"{cell:.4f}" for cell in cells)])
    print_table(["", "mean", "std", "least", "most"], table, keep=4)
