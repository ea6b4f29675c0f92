"""Plots of how well one class's probability ranks the rows, with a dot where the model's answers lie."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from tallybayes.arrays import Floats
from tallybayes.core.curves import Curve
from tallybayes.core.decisions.metrics import Evaluation
from tallybayes.core.inputs.types import Label
from tallybayes.errors import InputError, quoted
from tallybayes.printable import probability_text, shortened
from tallybayes.report.drawing import BLUE, GREY, INK, as_text, axes, in_percent

_MOST_POINTS = 400


class _Drawn(NamedTuple):
    name: str
    curve: Curve
    caught: int
    false_alarms: int
    mark: str


def plot_roc(results: Evaluation, label: Label = None, ax: Axes | None = None) -> Axes:
    """The share of one class that is caught against the share of the other rows that is flagged, at each cutoff.

    Parameters
    ----------
    results
        What `evaluate` returned.
    label
        The class. By default the cutoff's, or else the rarest.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from tallybayes import TextNB
    >>> from tallybayes.report import evaluate, plot_roc
    >>> results = evaluate(TextNB().fit(["good", "slow"], ["up", "down"]), ["so good", "slow"], ["up", "down"])
    >>> plot_roc(results, "up").get_xlabel()
    'other rows flagged'
    """
    name, curve, caught, alarms, mark = _drawn(results, label)
    line = np.append(0, curve.false_alarms) / curve.negatives, np.append(0, curve.caught) / curve.positives
    dot = alarms / curve.negatives, caught / curve.positives
    return _plot(ax, line, (0, 1), dot, mark, ("other rows flagged", f"{name} caught"))


def plot_precision_recall(results: Evaluation, label: Label = None, ax: Axes | None = None) -> Axes:
    """The share of the flagged rows that are of one class against the share of it that is caught, at each cutoff.

    Parameters
    ----------
    results
        What `evaluate` returned.
    label
        The class. By default the cutoff's, or else the rarest.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from tallybayes import TextNB
    >>> from tallybayes.report import evaluate, plot_precision_recall
    >>> results = evaluate(TextNB().fit(["good", "slow"], ["up", "down"]), ["so good", "slow"], ["up", "down"])
    >>> plot_precision_recall(results, "up").get_xlabel()
    'up caught'
    """
    name, curve, caught, alarms, mark = _drawn(results, label)
    rate, steps = curve.positives / results.rows, np.diff(curve.caught, prepend=0) > 0
    line = np.append(0, curve.caught[steps]) / curve.positives, curve.precision[steps][[0, *range(steps.sum())]]
    dot = (caught / curve.positives, caught / (caught + alarms)) if caught + alarms else None
    return _plot(ax, line, (rate, rate), dot, mark, (f"{name} caught", f"flagged rows that are {name}"), "steps-pre")


def plot_gain(results: Evaluation, label: Label = None, ax: Axes | None = None) -> Axes:
    """The share of one class that is found by working down the rows in order of its probability.

    Parameters
    ----------
    results
        What `evaluate` returned.
    label
        The class. By default the cutoff's, or else the rarest.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from tallybayes import TextNB
    >>> from tallybayes.report import evaluate, plot_gain
    >>> results = evaluate(TextNB().fit(["good", "slow"], ["up", "down"]), ["so good", "slow"], ["up", "down"])
    >>> plot_gain(results, "up").get_xlabel()
    'rows taken, from the top'
    """
    name, curve, caught, alarms, mark = _drawn(results, label)
    line = np.append(0, curve.caught + curve.false_alarms) / results.rows, np.append(0, curve.caught) / curve.positives
    dot = (caught + alarms) / results.rows, caught / curve.positives
    return _plot(ax, line, (0, 1), dot, mark, ("rows taken, from the top", f"{name} caught"))


def _drawn(results: Evaluation, label: Label) -> _Drawn:
    label = results.positive if label is None else label
    if (curve := results.curve(label)).roc_auc is None:
        raise InputError(f"A curve needs rows of class {quoted(label)} and rows of others.")
    caught, cutoff = results.confusion[label, label], results.cutoff
    mark = f"cutoff {probability_text(cutoff.probability)}" if cutoff and cutoff.positive == label else "as predicted"
    return _Drawn(shortened(label, 22), curve, caught, results._flagged(label) - caught, mark)


def _plot(
    ax: Axes | None,
    line: tuple[Floats, Floats],
    chance: tuple[float, float],
    dot: tuple[float, float] | None,
    mark: str,
    names: tuple[str, str],
    steps: str = "default",
) -> Axes:
    ax, (x, y) = axes(ax, (4, 4)), line
    travelled = np.cumsum(abs(np.diff(x, prepend=0)) + abs(np.diff(y, prepend=0)))
    kept = np.union1d(
        np.unique((travelled / travelled[-1] * _MOST_POINTS).astype(int), return_index=True)[1], len(x) - 1
    )
    ax.plot([0, 1], chance, color=GREY, linestyle="--", linewidth=1)
    ax.plot(x[kept], y[kept], color=BLUE, drawstyle=steps, clip_on=False)
    if dot is not None:
        ax.plot(*dot, "o", color=INK, clip_on=False, zorder=3)
        left, up = dot[0] > 0.6, dot[1] < 0.1
        where = (-7 if left else 7, 6 if up else -12)
        behind = {"color": "white", "alpha": 0.7, "pad": 1}
        ax.annotate(mark, dot, where, textcoords="offset points", ha="right" if left else "left", size=8, bbox=behind)
    ax.set(xlim=(0, 1.02), ylim=(0, 1.02))
    ax.set_xlabel(names[0], **as_text())
    ax.set_ylabel(names[1], **as_text())
    in_percent(ax.xaxis, ax.yaxis)
    return ax
