"""Plots on Matplotlib axes, and one self-contained HTML page of them. These need the `plot` extra."""

from tallybayes.errors import MissingExtraError

try:
    import jinja2  # noqa: F401
    import matplotlib  # noqa: F401
except ModuleNotFoundError:
    raise MissingExtraError("Plotting", "plot") from None

from tallybayes.report.curves import plot_gain, plot_precision_recall, plot_roc
from tallybayes.report.features import plot_distribution, plot_top_features
from tallybayes.report.page import write_report
from tallybayes.report.quality import plot_confusion, plot_coverage, plot_reliability
from tallybayes.report.results import evaluate

__all__ = [
    "evaluate",
    "plot_confusion",
    "plot_coverage",
    "plot_distribution",
    "plot_gain",
    "plot_precision_recall",
    "plot_reliability",
    "plot_roc",
    "plot_top_features",
    "write_report",
]
