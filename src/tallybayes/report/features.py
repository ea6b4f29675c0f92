"""Plots of what a model has learnt."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from tallybayes.arrays import Floats
from tallybayes.core.bayes.likelihoods import gaussian
from tallybayes.core.inputs.types import Label
from tallybayes.core.model import Model
from tallybayes.errors import InputError, listed, quoted
from tallybayes.explain.description import ColumnSummary, Description, with_total
from tallybayes.printable import percent, shortened
from tallybayes.report.drawing import BLUE, INK, PALETTE, as_text, axes, cells, in_percent, labelled, legend, slanted

MOST_CLASSES = 30
OTHERS = "(any other)"
_WIDTH = 4.6
_ROWS_FOR_A_RATE = 30


def plot_top_features(model: Model, label: Label, n: int = 10, ax: Axes | None = None) -> Axes:
    """The most telling features of one class, as bars.

    Parameters
    ----------
    model
        A fitted model.
    label
        The class.
    n
        The most features to draw.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from tallybayes import TextNB
    >>> from tallybayes.report import plot_top_features
    >>> model = TextNB(method="multinomial").fit(["good food", "slow food"], ["up", "down"])
    >>> [tick.get_text() for tick in plot_top_features(model, "up").get_yticklabels()]
    ['good']
    """
    telling = model.top_features(n)
    if label not in telling:
        raise InputError(f"The model has no class {quoted(label)}. Its classes are {listed(telling)}.")
    features = telling[label]
    ax = axes(ax, (5.5, 1.2 + 0.25 * len(features)))
    ax.barh(range(len(features)), [score for _, score in features], color=BLUE)
    labelled(ax.yaxis, (feature for feature, _ in features), 40)
    ax.yaxis.set_inverted(True)
    ax.set_xlabel("log of count over expected count")
    ax.set_title(shortened(label), **as_text())
    return ax


def plot_distribution(model: Model, column: str | int, ax: Axes | None = None) -> Axes:
    """One column's values in each of the 30 largest classes.

    Parameters
    ----------
    model
        A fitted model.
    column
        The column's name or place.
    ax
        Where to draw. By default, on a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from tallybayes import GaussianNB
    >>> from tallybayes.report import plot_distribution
    >>> plot_distribution(GaussianNB().fit([[0], [2], [4], [6]], [0, 0, 1, 1]), 0).get_title()
    'x0'
    """
    description = model.describe()
    found = description.column(column)
    if not found.count[-1]:
        raise InputError(f"The model has learnt nothing of column {quoted(found.name)}, whose kind is {found.kind}.")
    width, height = size_for(description)
    ax = axes(ax, (width + 2, height + 1.3))
    draw_distribution(description, found, ax)
    ax.set_title(shortened(found.name, 60), **as_text())
    return ax


class Rate(NamedTuple):
    """The share of one class among the learnt rows that have some value."""

    value: Any
    share: float
    rows: float


def rates_of(description: Description, column: ColumnSummary, label: Label) -> list[Rate]:
    """A number's ranges in order, or the commonest categories from the highest rate down. Empty for other columns."""
    if column.value_counts is None or column.kind == "text" or not len(column.values):
        return []
    at, counts, every = description.classes.index(label), column.value_counts, with_total(description.class_count)
    found = list(zip(column.values, counts.T, strict=True))
    if column.mean is None:
        found.sort(key=lambda pair: -pair[1][at] / max(pair[1][-1], 1e-300))
    found += [(OTHERS, column.count - counts.sum(axis=1)), ("(missing)", every - column.count)]
    return [Rate(value, rows[at] / rows[-1], rows[-1]) for value, rows in found if rows[-1] > 1e-9 * every[-1]]


def draw_rates(rates: list[Rate], label: Label, overall: float, ax: Axes) -> None:
    """Bars of the rates, with a dashed line at that of all the rows. A bar of few rows is pale."""
    ax = axes(ax, (0, 0))
    colours = [(BLUE, 1 if rate.rows >= _ROWS_FOR_A_RATE else 0.35) for rate in rates]
    bars = ax.barh(range(len(rates)), [rate.share for rate in rates], 0.72, color=colours)
    behind = {"color": "white", "pad": 0.5}
    ax.bar_label(bars, [f"{percent(rate.share)} of {rate.rows:,.0f}" for rate in rates], padding=3, size=8, bbox=behind)
    ax.axvline(overall, color=INK, linestyle="--", linewidth=1, zorder=0.5)
    labelled(ax.yaxis, (rate.value for rate in rates))
    ax.set(ylim=(len(rates) - 0.4, -0.6), xlim=(0, min(1, 1.35 * max(overall, *(rate.share for rate in rates))) or 1))
    ax.set_xlabel(f"share that are {shortened(label, 28)}", **as_text())
    ax.locator_params("x", nbins=5, steps=[1, 2, 5, 10])
    in_percent(ax.xaxis)


def size_for(description: Description) -> tuple[float, float]:
    classes = min(len(description.classes), MOST_CLASSES)
    return _WIDTH, 1.9 if classes <= len(PALETTE) else max(1.9, 0.16 * classes)


def draw_distribution(description: Description, column: ColumnSummary, ax: Axes, first: Label = None) -> None:
    """The class `first` has the first colour."""
    places = sorted(description.largest_classes(MOST_CLASSES), key=lambda at: description.classes[at] != first)
    labels = [description.classes[place] for place in places]
    ax = axes(ax, (0, 0))
    if column.value_counts is not None and len(column.values):
        _shares(ax, column, column.value_counts[places] / np.maximum(column.count[places, None], 1e-300), labels)
    elif column.mean is not None:
        deviation = np.zeros(len(places)) if column.deviation is None else np.nan_to_num(column.deviation[places])
        if column.kind == "number" and len(places) <= len(PALETTE) and deviation.all():
            _normal_curves(ax, column.mean[places], deviation, labels)
        else:
            _means(ax, column, column.mean[places], deviation, labels)


def _shares(ax: Axes, column: ColumnSummary, shares: Floats, labels: list[Any]) -> None:
    values, about = column.values, "count a row" if column.kind == "text" else "share of the class"
    if len(labels) > len(PALETTE):
        cells(ax, shares / max(shares.max(), 1e-300))
        labelled(ax.yaxis, labels, fontsize=8)
        ax.set_xlabel(f"shade: {about}, up to {shares.max():{'.2g' if column.kind == 'text' else '.0%'}}")
    else:
        width, at = 0.8 / len(labels), np.arange(len(values))
        bars = [
            ax.bar(at - 0.4 + (place + 0.5) * width, row, width, color=PALETTE[place])
            for place, row in enumerate(shares)
        ]
        legend(ax, bars, labels)
        ax.set_ylabel(about)
        ax.locator_params("y", nbins=4, steps=[1, 2, 5, 10])
        if column.kind != "text":
            in_percent(ax.yaxis)
    labelled(ax.xaxis, values, **slanted(values, 62))


def _normal_curves(ax: Axes, mean: Floats, deviation: Floats, labels: list[Any]) -> None:
    lines = []
    for colour, centre, spread in zip(PALETTE, mean, deviation, strict=False):
        x, (peak, curve) = centre + spread * np.linspace(-3.5, 3.5, 61), gaussian(spread**2)
        density = np.exp(peak + curve * (x - centre) ** 2)
        lines += ax.plot(x, density, color=colour)
        ax.fill_between(x, density, color=colour, alpha=0.15, linewidth=0)
    legend(ax, lines, labels)
    ax.set(ylabel="fitted normal density", ylim=(0, None))


def _means(ax: Axes, column: ColumnSummary, mean: Floats, deviation: Floats, labels: list[Any]) -> None:
    if column.kind in ("count", "presence"):
        ax.barh(range(len(labels)), np.nan_to_num(mean), color=PALETTE[:2] if len(labels) == 2 else BLUE)
        ax.set_xlabel("mean count" if column.kind == "count" else "share of the rows that have it")
    else:
        ax.errorbar(mean, range(len(labels)), xerr=deviation, fmt="o", markersize=4, color=INK)
        ax.set_xlabel("mean ± standard deviation")
    if column.kind == "date":
        ax.locator_params("x", nbins=3)
        ax.xaxis.set_major_formatter(lambda seconds, _: column.spelt(seconds))
    labelled(ax.yaxis, labels, fontsize=8)
    ax.set_ylim(len(labels) - 0.4, -0.6)
