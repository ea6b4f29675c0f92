"""Plots of how good a model's answers are on labelled rows."""

from collections import Counter
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tallybayes.core.decisions.metrics import Evaluation
from tallybayes.report.drawing import GREEN, GREY, INK, PURPLE, axes, cells, in_percent, labelled, slanted

MOST_IN_MATRIX = 100
_MOST_WITH_COUNTS = 30


def plot_confusion(results: Evaluation, ax: Axes | None = None) -> Axes:
    """Labels down and predictions across, shaded by their share of the label's rows. Mistakes are purple.

    With over 100 classes, it shows those with the most mistakes.

    Parameters
    ----------
    results
        What `evaluate` returned.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from tallybayes import TextNB
    >>> from tallybayes.report import evaluate, plot_confusion
    >>> results = evaluate(TextNB().fit(["good", "slow"], ["up", "down"]), ["good", "slow"], ["up", "up"])
    >>> [text.get_text() for text in plot_confusion(results).texts]
    ['1', '1']
    """
    labels = confusion_labels(results)
    places, totals = {label: place for place, label in enumerate(labels)}, np.zeros((len(labels), 1))
    counts = np.zeros((len(labels), len(labels)))
    for (label, prediction), rows in results.confusion.items():
        if label in places:
            totals[places[label]] += rows
            if prediction in places:
                counts[places[label], places[prediction]] = rows
    side, is_small = confusion_side(len(labels)), len(labels) <= _MOST_WITH_COUNTS
    ax = axes(ax, (side + 2, side + 2))
    strength = np.where(counts > 0, 0.08 + 0.92 * np.sqrt(counts / np.maximum(totals, 1)), 0)
    cells(ax, strength, np.where(np.eye(len(labels)), GREEN, PURPLE))
    size = 9 if len(labels) <= 12 else 8 if is_small else 7.5
    for row, column in np.argwhere(counts * is_small).tolist():
        colour = "white" if strength[row, column] > 0.7 else "black"
        ax.text(column, row, f"{counts[row, column]:.0f}", ha="center", va="center", color=colour, size=size)
    labelled(ax.yaxis, labels, 36, fontsize=size)
    labelled(ax.xaxis, labels, 36, fontsize=size, **slanted(labels, int(13 * side)) if is_small else {"rotation": 90})
    if not is_small:
        ax.grid(color=GREY, alpha=0.15, linewidth=0.4)
        ax.set_axisbelow(True)
    ax.set(xlabel="prediction", ylabel="label", aspect="equal")
    return ax


def confusion_labels(results: Evaluation) -> list[Any]:
    labels, mistakes = results.classes + results.unknown_labels, Counter[Any]()
    for (label, prediction), rows in results.confusion.items():
        if label != prediction:
            mistakes.update({label: rows, prediction: rows})
    kept = set(sorted(labels, key=lambda label: -mistakes[label])[:MOST_IN_MATRIX])
    return [label for label in labels if label in kept]


def confusion_side(classes: int) -> float:
    """In inches."""
    return max(2.5, classes * 0.33) if classes <= _MOST_WITH_COUNTS else max(7, classes * 0.125)


def plot_reliability(results: Evaluation, ax: Axes | None = None) -> Axes:
    """How often the answers of each confidence are right. Honest probabilities lie on the diagonal.

    Parameters
    ----------
    results
        What `evaluate` returned.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from tallybayes import TextNB
    >>> from tallybayes.report import evaluate, plot_reliability
    >>> results = evaluate(TextNB().fit(["good", "slow"], ["up", "down"]), ["good", "slow"], ["up", "up"])
    >>> plot_reliability(results).get_xlabel()
    'probability of the prediction'
    """
    ax, bins = axes(ax, (4, 4)), results.calibration()
    confidence, accuracy, rows = (
        np.array([entry[key] for entry in bins]) for key in ("confidence", "accuracy", "rows")
    )
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    ax.plot(confidence, accuracy, color=INK)
    ax.scatter(confidence, accuracy, 12 + 160 * rows / max(results.rows, 1), color=INK, clip_on=False, zorder=3)
    ax.set(xlabel="probability of the prediction", ylabel="accuracy", xlim=(0, 1.02), ylim=(0, 1.02))
    in_percent(ax.xaxis, ax.yaxis)
    return ax


def plot_coverage(results: Evaluation, ax: Axes | None = None) -> Axes:
    """The share of rows answered against the accuracy of those answers, at each `min_confidence`.

    Parameters
    ----------
    results
        What `evaluate` returned.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from tallybayes import TextNB
    >>> from tallybayes.report import evaluate, plot_coverage
    >>> results = evaluate(TextNB().fit(["good", "slow"], ["up", "down"]), ["good", "slow"], ["up", "up"])
    >>> plot_coverage(results).get_xlabel()
    'rows answered'
    """
    ax, points = axes(ax, (4.5, 4)), [point for point in results.coverage() if point["coverage"]]
    ax.plot([p["coverage"] for p in points], [p["accuracy"] for p in points], "o-", color=INK, markersize=4)
    last_named = 2.0
    for point in points:
        if point["min_confidence"] and last_named - point["coverage"] > 0.09:
            last_named = point["coverage"]
            where = point["coverage"], point["accuracy"]
            ax.annotate(f"{point['min_confidence']:g}", where, (3, 4), textcoords="offset points", size=8, color=GREY)
    ax.set(xlabel="rows answered", ylabel="accuracy of the answers", xlim=(0, 1.05))
    ax.set_ylim(top=min(ax.get_ylim()[1], 1 + (1 - ax.get_ylim()[0]) / 20))
    in_percent(ax.xaxis, ax.yaxis)
    return ax
