"""`tallybayes evaluate`."""

from pathlib import Path

from tallybayes.cli.models import open_model
from tallybayes.cli.options import Data
from tallybayes.cli.terminal import print_json, print_table
from tallybayes.core.metrics import Evaluation
from tallybayes.pipeline.evaluation import evaluate
from tallybayes.printable import percent

_MOST_IN_MATRIX = 12
_CONFUSIONS_SHOWN = 15


def run(model: Path, data: Data, as_json: bool) -> None:
    evaluation = evaluate(open_model(model), data.open())
    if as_json:
        print_json(evaluation.to_dict())
    else:
        _print(evaluation)


def _print(evaluation: Evaluation) -> None:
    print(f"rows               {evaluation.rows:,}")
    print(f"accuracy           {evaluation.accuracy:.2%}")
    print(f"log loss           {evaluation.log_loss:.4f}")
    print(f"calibration error  {evaluation.calibration_error:.4f}")
    ratios = ["precision", "recall", "f1"]
    classes = [[row["class"], f"{row['rows']:,}", *(percent(row[r]) for r in ratios)] for row in evaluation.by_class()]
    print_table(["class", "rows", *ratios], classes, "By class", keep=4)
    _print_confusion(evaluation)
    bands = [
        [row["min_confidence"], percent(row["coverage"]), percent(row["accuracy"])] for row in evaluation.coverage()
    ]
    print_table(["min confidence", "coverage", "accuracy"], bands, "Answering only when sure")


def _print_confusion(evaluation: Evaluation) -> None:
    labels, confusion = evaluation.classes + evaluation.unknown_labels, evaluation.confusion
    if len(labels) <= _MOST_IN_MATRIX:
        matrix = [[label, *(f"{confusion[label, guess]:,}" for guess in evaluation.classes)] for label in labels]
        print_table(["", *evaluation.classes], matrix, "Confusion matrix (labels down, predictions across)")
    else:
        errors = [[label, guess, f"{rows:,}"] for (label, guess), rows in confusion.most_common() if label != guess]
        title = "Commonest confusions (--json has the whole matrix)"
        print_table(["label", "prediction", "rows"], errors[:_CONFUSIONS_SHOWN], title, keep=1)
