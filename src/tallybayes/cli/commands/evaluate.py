"""`tallybayes evaluate`."""

from collections.abc import Iterator
from pathlib import Path

from tallybayes.cli.models import open_model
from tallybayes.cli.options import Data
from tallybayes.cli.terminal import print_json, print_table, say
from tallybayes.core.decisions.metrics import Evaluation
from tallybayes.core.decisions.multilabel import TOPS, MultiLabelEvaluation
from tallybayes.errors import quoted
from tallybayes.pipeline.evaluation import evaluate
from tallybayes.printable import percent, plain, probability_text

_MOST_IN_MATRIX = 12
_CONFUSIONS_SHOWN = 15
_LABELS_SHOWN = 30


def run(model: Path, data: Data, as_json: bool) -> None:
    evaluation: Evaluation | MultiLabelEvaluation = evaluate(open_model(model), data.open())
    if as_json:
        print_json(evaluation.to_dict())
    elif isinstance(evaluation, MultiLabelEvaluation):
        _print_tags(evaluation)
    else:
        _print(evaluation)
    for caveat in evaluation.caveats:
        say(caveat)


def _print_tags(evaluation: MultiLabelEvaluation) -> None:
    print(f"rows               {evaluation.rows:,}")
    print(f"cutoff             {percent(evaluation.cutoff)}")
    print(f"micro F1           {evaluation.micro_f1:.4f}")
    print(f"  precision        {percent(evaluation.micro_precision)}")
    print(f"  recall           {percent(evaluation.micro_recall)}")
    print(f"macro F1           {evaluation.macro_f1:.4f}")
    print(f"log loss           {evaluation.log_loss:.4f}")
    tops = [[k, percent(evaluation.precision_at(k)), percent(evaluation.recall_at(k))] for k in TOPS]
    print_table(["k", "precision", "recall"], tops, "Each row's k likeliest labels")
    ratios, every = ["precision", "recall", "f1"], evaluation.by_class()
    labels = [[row["class"], f"{row['rows']:,}", *(percent(row[r]) for r in ratios)] for row in every[:_LABELS_SHOWN]]
    title = "By label" if len(every) == len(labels) else f"The commonest labels (--json has all {len(every):,})"
    print_table(["label", "rows", *ratios], labels, title, keep=4)


def _print(evaluation: Evaluation) -> None:
    leads = evaluation.is_uneven or evaluation.cutoff is not None
    print(f"rows               {evaluation.rows:,}")
    for name, figure in [*(_of_positive(evaluation) if leads else []), *_overall(evaluation, leads)]:
        print(f"{name:<19}{plain(figure)}".rstrip())
    ratios = ["precision", "recall", "f1"]
    classes = [[row["class"], f"{row['rows']:,}", *(percent(row[r]) for r in ratios)] for row in evaluation.by_class()]
    print_table(["class", "rows", *ratios], classes, "By class", keep=4)
    _print_confusion(evaluation)
    if (evaluation.cutoff or len(evaluation.classes) == 2) and (lift := evaluation.lift()):
        top = [[f"{r['share']:.0%}", percent(r["recall"]), percent(r["precision"]), f"{r['lift']:.1f}"] for r in lift]
        title = f"Taking the rows that are likeliest to be {quoted(evaluation.positive)}"
        print_table(["top", "recall", "precision", "lift"], top, title)
    bands = [
        [row["min_confidence"], percent(row["coverage"]), percent(row["accuracy"])] for row in evaluation.coverage()
    ]
    print_table(["min confidence", "coverage", "accuracy"], bands, "Answering only when sure")


def _of_positive(evaluation: Evaluation) -> Iterator[tuple[str, str]]:
    label, curve = evaluation.positive, evaluation.curve(evaluation.positive)
    found, caught = evaluation.by_class()[evaluation.classes.index(label)], evaluation.confusion[label, label]
    flagged = sum(rows for (_, guess), rows in evaluation.confusion.items() if guess == label)
    yield "", ""
    share = percent(found["rows"] / evaluation.rows)
    yield "class" if evaluation.cutoff else "rarest class", f"{quoted(label)}, {share} of the rows"
    if evaluation.cutoff:
        yield "  cutoff", probability_text(evaluation.cutoff.probability)
    yield "  recall", f"{percent(found['recall'])} ({caught:,} of {found['rows']:,} caught)"
    yield "  precision", f"{percent(found['precision'])} ({caught:,} of {flagged:,} flagged)"
    if curve.negatives:
        alarms = flagged - caught
        yield "  false positives", f"{percent(alarms / curve.negatives)} ({alarms:,} of {curve.negatives:,.0f} others)"
    yield "  ROC AUC", _area(curve.roc_auc)
    yield "  avg. precision", _area(curve.average_precision)
    yield "", ""


def _overall(evaluation: Evaluation, has_led: bool) -> Iterator[tuple[str, str]]:
    largest = max(row["rows"] for row in evaluation.by_class()) / evaluation.rows
    yield "accuracy", f"{evaluation.accuracy:.2%}" + has_led * f" (always guessing the largest class: {largest:.2%})"
    yield from ((f"top-{k} accuracy", f"{share:.2%}") for k, share in evaluation.top_k_accuracy().items())
    yield "balanced accuracy", f"{evaluation.balanced_accuracy:.2%}"
    yield "macro F1", f"{evaluation.macro_f1:.4f}"
    if (is_mean := len(evaluation.classes) > 2) or not has_led:
        whose = " (mean over the classes)" if is_mean else f" (of {quoted(evaluation.positive)})"
        yield "ROC AUC", _area(evaluation.roc_auc) + whose * is_mean
        yield "average precision", _area(evaluation.average_precision) + whose
    yield "log loss", f"{evaluation.log_loss:.4f}"
    yield "calibration error", f"{evaluation.calibration_error:.4f}"


def _area(area: float | None) -> str:
    return "-" if area is None else f"{area:.4f}"


def _print_confusion(evaluation: Evaluation) -> None:
    labels, confusion = evaluation.classes + evaluation.unknown_labels, evaluation.confusion
    if len(labels) <= _MOST_IN_MATRIX:
        matrix = [[label, *(f"{confusion[label, guess]:,}" for guess in evaluation.classes)] for label in labels]
        print_table(["", *evaluation.classes], matrix, "Confusion matrix (labels down, predictions across)")
    else:
        errors = [[label, guess, f"{rows:,}"] for (label, guess), rows in confusion.most_common() if label != guess]
        title = "Commonest confusions (--json has the whole matrix)"
        print_table(["label", "prediction", "rows"], errors[:_CONFUSIONS_SHOWN], title, keep=1)
