"""The parts of the report that differ for a multi-label model."""

from functools import partial
from typing import Any

from markupsafe import Markup
from matplotlib.axes import Axes

from tallybayes.core.decisions.multilabel import TOPS, MultiLabelEvaluation
from tallybayes.errors import quoted
from tallybayes.explain.blocks import NumberCell, Table
from tallybayes.explain.multilabel import MultiLabelDescription
from tallybayes.printable import counted, percent
from tallybayes.report.drawing import GREY, INK, in_percent, svg


def parts(description: MultiLabelDescription, found: MultiLabelEvaluation | None, places: list[int]) -> dict[str, Any]:
    """Values for the page's template, in place of those for a model of one class a row."""
    target = "" if description.label is None else f" of the column {quoted(description.label)}"
    labels, learnt = counted(len(description.classes), "label"), counted(round(description.all_rows), "row")
    values: dict[str, Any] = {
        "purpose": f"This model gives each text any of the {labels}{target}. It learnt from {learnt}."
    }
    if found is None:
        return values
    tops = [[str(k), NumberCell(percent(found.precision_at(k))), NumberCell(percent(found.recall_at(k)))] for k in TOPS]
    scored, table = {row["class"]: row for row in found.by_class()}, description.class_table(places)
    rows = [[*row, *_cells(scored.get(description.classes[at]))] for row, at in zip(table.rows, places, strict=True)]
    return values | {
        "tags": found,
        "cautions": found.caveats,
        "quality": [
            f"At its cutoff of {percent(found.cutoff)}, it finds {percent(found.micro_recall)} of these rows' labels, "
            f"and {percent(found.micro_precision)} of those that it gives are true."
        ],
        "tops": Table(["k", "precision", "recall"], tops),
        "classes": Table(["label", "rows learnt", *table.header[2:], "rows scored", "precision", "recall", "F1"], rows),
        "reliability": Markup(svg(partial(_draw_reliability, found), (2.6, 2.5))),
    }


def _cells(scored: dict[str, Any] | None) -> list[str]:
    if scored is None:
        return [NumberCell("0"), "", "", ""]
    return [NumberCell(f"{scored['rows']:,}"), *(NumberCell(percent(scored[r])) for r in ("precision", "recall", "f1"))]


def _draw_reliability(found: MultiLabelEvaluation, ax: Axes) -> None:
    bands = found.calibration()
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    ax.plot([band["probability"] for band in bands], [band["true"] for band in bands], "o-", color=INK, clip_on=False)
    ax.set(xlabel="probability of a label", ylabel="share that are true", xlim=(0, 1.02), ylim=(0, 1.02))
    in_percent(ax.xaxis, ax.yaxis)
