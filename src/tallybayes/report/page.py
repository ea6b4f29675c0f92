"""The report: one HTML page that needs no script, font or network."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tallybayes.atomic import replacing
from tallybayes.core.model import Model
from tallybayes.core.readable import Readable
from tallybayes.core.types import FilePath, Rows, Targets
from tallybayes.errors import InputError
from tallybayes.explain.blocks import Block, NumberCell, Table
from tallybayes.explain.description import Description
from tallybayes.explain.render.html import STYLE, render
from tallybayes.printable import counted, percent, shortened
from tallybayes.report import features, quality
from tallybayes.report.drawing import svg
from tallybayes.report.results import Results, evaluate

_MOST_CLASSES, _MOST_COLUMNS, _CONFUSIONS, _TERMS = 200, 40, 10, 8
_SQUARE = 2.6, 2.5


def write_report(
    model: Model, path: FilePath, X: Rows | None = None, y: Targets | None = None, title: str = "Model report"
) -> None:
    """Write a page on a model and, given labelled rows, on its results for them.

    Parameters
    ----------
    model
        A fitted model.
    path
        The HTML file to write.
    X
        Rows to score, which the model should not have learnt.
    y
        Their labels. A source that holds its labels needs none.
    title
        The page's heading.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tallybayes import TextNB
    >>> from tallybayes.report import write_report
    >>> write_report(TextNB().fit(["good", "slow"], ["up", "down"]), "report.html", ["so good"], ["up"])
    >>> "Confusion matrix" in Path("report.html").read_text(encoding="utf-8")
    True
    """
    if (X is None) != (y is None) and not isinstance(X, Readable):
        raise InputError("Pass both the rows X and their labels y, or neither.")
    html = page(model, None if X is None else evaluate(model, X, y), title)
    with replacing(path) as file:
        file.write(html.encode())


def page(model: Model, results: Results | None, title: str) -> str:
    description, telling = model.describe(), model.top_features()
    places = description.largest_classes(_MOST_CLASSES)
    environment = Environment(
        loader=PackageLoader("tallybayes.report", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"short": shortened, "percent": percent, "counted": counted, "blocks": _html}
    return environment.get_template("page.html").render(
        title=title,
        style=Markup(STYLE),
        description=description,
        classes=_class_table(description, places, results),
        telling={label: telling[label] for label in (description.classes[place] for place in places)},
        columns=list(_columns(description)),
        unused=[column.name for column in description.columns if not column.count[-1]],
        classes_drawn=features.MOST_CLASSES,
        results=results,
        terms=_TERMS,
        **_quality(results) if results else {},
    )


def _html(blocks: list[Block]) -> Markup:
    return Markup(render(blocks))


def _class_table(description: Description, places: list[int], results: Results | None) -> Table:
    table = description.class_table(places)
    if results is None:
        return table
    by_class, ratios = results.by_class(), ("precision", "recall", "f1")
    rows = [
        [*row, NumberCell(f"{found['rows']:,}"), *(NumberCell(percent(found[r])) for r in ratios)]
        for row, found in zip(table.rows, (by_class[place] for place in places), strict=True)
    ]
    return Table(["class", "rows learnt", *table.header[2:], "rows scored", "precision", "recall", "F1"], rows)


def _columns(description: Description) -> Iterator[dict[str, Any]]:
    places, size = description.largest_classes(features.MOST_CLASSES), features.size_for(description)
    for column in [column for column in description.columns if column.count[-1]][:_MOST_COLUMNS]:
        plot = svg(partial(features.draw_distribution, description, column), size)
        table = column.table(description.classes, places, digits=4)
        yield {"name": column.name, "kind": column.kind, "note": column.note, "plot": Markup(plot), "table": table}


def _quality(results: Results) -> dict[str, Any]:
    shown = len(quality.confusion_labels(results))
    side = quality.confusion_side(shown)
    mistakes = [(pair, rows) for pair, rows in results.confusion.most_common() if pair[0] != pair[1]][:_CONFUSIONS]
    cells = [[*(shortened(label, 60) for label in pair), NumberCell(f"{rows:,}")] for pair, rows in mistakes]
    return {
        "confusion": Markup(svg(partial(quality.plot_confusion, results), (side, side))),
        "in_matrix": shown,
        "confusions": Table(["label", "prediction", "rows"], cells),
        "reliability": Markup(svg(partial(quality.plot_reliability, results), _SQUARE)),
        "coverage": Markup(svg(partial(quality.plot_coverage, results), _SQUARE)),
    }
