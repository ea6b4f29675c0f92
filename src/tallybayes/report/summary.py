"""How good a model is and what drives it, in sentences for a reader who did not train it."""

import math
from collections.abc import Iterator
from typing import Any

from tallybayes.core.decisions.metrics import Evaluation
from tallybayes.errors import listed, quoted
from tallybayes.explain.description import ColumnSummary, Description
from tallybayes.explain.ranking import TopFeatures
from tallybayes.printable import counted, percent, probability_text, shortened
from tallybayes.report.features import OTHERS, rates_of
from tallybayes.text.tokenize.vocabulary import START_SPELLING

_Z = 1.96
_NAMED = 3
_FEW_ROWS = 30


def purpose(description: Description, positive: Any) -> str:
    target = "the class of each row" if description.label is None else f"the column {quoted(description.label)}"
    names, rows = description.classes, description.class_count
    learnt = counted(round(rows.sum()), "row")
    if positive is None:
        return f"This model predicts {target}, among {counted(len(names), 'class')}. It learnt from {learnt}."
    at = names.index(positive)
    return (
        f"This model predicts {target}: {quoted(positive)} or {quoted(names[1 - at])}. It learnt from "
        f"{learnt}, of which {percent(rows[at] / rows.sum())} were {quoted(positive)}."
    )


def quality(results: Evaluation) -> Iterator[str]:
    label, name = results.positive, quoted(results.positive)
    curve, caught, flagged = results.curve(label), results.confusion[label, label], results._flagged(label)
    largest = max(row["rows"] for row in results.by_class()) / results.rows
    accuracy = (
        f"It gives the right answer for {percent(results.accuracy)} of the rows. "
        f"Always guessing the largest class would be right for {percent(largest)}."
    )
    if (area := curve.roc_auc) is None or not (len(results.classes) == 2 or results.cutoff or results.is_uneven):
        yield f"It was tested on {counted(results.rows, 'row')}. {accuracy}"
        return
    rule = f", with a cutoff of {probability_text(results.cutoff.probability)}" if results.cutoff else ""
    found = f"caught {caught:,} of the {curve.positives:,.0f} that are {name} ({percent(caught / curve.positives)})"
    right = (
        f"Of the {flagged:,} that it flagged, {percent(caught / flagged)} were right."
        if flagged
        else "It flagged none."
    )
    yield f"Tested on {counted(results.rows, 'row')}{rule}, it {found}. {right}"
    if is_chance(results, label):
        yield f"These rows do not show that it ranks {name} any better than chance."
    elif top := next(
        (row for row in results.lift() if row["share"] >= min(0.1, 10 * curve.positives / results.rows)), None
    ):
        yield (
            f"The {top['share']:.0%} of the rows that it ranks highest hold {percent(top['recall'])} of all the {name} "
            f"rows, {top['lift']:.1f} times as many as a random choice would."
        )
    if not results.cutoff and results.is_uneven and caught < curve.positives / 2 and area > 0.7:
        yield f"It flags a row only when {name} is the likeliest answer. A lower cutoff would catch more."
    is_traded = results.cutoff and results.cutoff.probability < 0.5 and results.accuracy < largest
    yield accuracy + f" A low cutoff gives up accuracy in order to catch more {name}." * bool(is_traded)
    if curve.positives < _FEW_ROWS:
        yield f"With only {counted(curve.positives, 'row')} of {name} to test on, its figures are rough."


def is_chance(results: Evaluation, label: Any) -> bool:
    """Whether the area under a class's ROC curve is within what a random ranking often gives."""
    curve = results.curve(label)
    area = curve.roc_auc
    return area is not None and area - 0.5 < _Z * math.sqrt(
        (results.rows + 1) / (12 * curve.positives * curve.negatives)
    )


def drivers(description: Description, telling: TopFeatures, positive: Any) -> Iterator[str]:
    if columns := description.by_importance()[:_NAMED] if description.has_importances else []:
        named = [f"{quoted(column.name)} ({column.importance:.0%})" for column in columns if column.importance]
        yield f"The columns that it leans on most are {', '.join(named)}."
        if positive is not None:
            yield from filter(
                None, (_contrast(description, column, positive) for column in columns if column.importance)
            )
    else:
        largest = [description.classes[place] for place in description.largest_classes(_NAMED)]
        for label in sorted(largest, key=lambda label: label != positive):
            if features := [feature for feature, _ in telling[label] if START_SPELLING not in feature]:
                yield f"What points most to {quoted(label)}: {listed(features[: 2 * _NAMED])}."


def _contrast(description: Description, column: ColumnSummary, positive: Any) -> str:
    """The values, among the common ones, at which the class is most and least frequent."""
    least = max(_FEW_ROWS, description.class_count.sum() / 200)
    common = sorted(
        (rate for rate in rates_of(description, column, positive) if rate.rows >= least and rate.value != OTHERS),
        key=lambda r: r.share,
    )
    if len(common) < 2:
        return ""
    low, high = common[0], common[-1]
    return (
        f"Where {shortened(column.name)} is {shortened(high.value)}, {percent(high.share)} of the learnt rows are "
        f"{quoted(positive)}. Where it is {shortened(low.value)}, {percent(low.share)} are."
    )
