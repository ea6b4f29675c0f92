"""The report: one HTML page that needs no script, font or network."""

from collections.abc import Iterator
from functools import partial
from typing import Any, cast

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tallybayes.atomic import replacing
from tallybayes.core.decisions.multilabel import MultiLabelEvaluation
from tallybayes.core.inputs.readable import Readable
from tallybayes.core.inputs.types import FilePath, Rows, Targets
from tallybayes.core.model import Model
from tallybayes.errors import InputError
from tallybayes.explain.blocks import Block, NumberCell, Table
from tallybayes.explain.description import Description
from tallybayes.explain.multilabel import MultiLabelDescription
from tallybayes.explain.render.html import STYLE, render
from tallybayes.pipeline import evaluation
from tallybayes.printable import counted, percent, shortened
from tallybayes.report import curves, features, multilabel, quality, summary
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
    html = page(model, None if X is None else scored(model, X, y), title)
    with replacing(path) as file:
        file.write(html.encode())


def scored(model: Model, X: Rows, y: Targets | None = None) -> Results | MultiLabelEvaluation:
    """What the page needs to know of a model's results on labelled rows."""
    if model.kind == "multilabel":
        return cast(MultiLabelEvaluation, evaluation.evaluate(model, X, y))
    return evaluate(model, X, y)


def page(model: Model, found: Results | MultiLabelEvaluation | None, title: str) -> str:
    results, tags = (None, found) if isinstance(found, MultiLabelEvaluation) else (found, None)
    description, telling = model.describe(), model.top_features()
    places = description.largest_classes(_MOST_CLASSES)
    positive = _positive(description, results)
    if positive is not None:
        places.sort(key=lambda place: description.classes[place] != positive)
        for mistake in results.mistakes if results else []:
            mistake.explanation.facing(positive)
    is_chance = results and positive is not None and summary.is_chance(results, positive)
    environment = Environment(
        loader=PackageLoader("tallybayes.report", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"short": shortened, "percent": percent, "counted": counted, "blocks": _html}
    template = environment.get_template("page.html")
    rendered = partial(
        template.render,
        title=title,
        style=Markup(STYLE),
        description=description,
        purpose=summary.purpose(description, positive),
        cautions=[*(results.caveats if results else []), *description.cautions],
        quality=list(summary.quality(results)) if results else description.expectations(),
        drivers=[] if is_chance else list(summary.drivers(description, telling, positive)),
        positive=positive,
        important=[c for c in description.by_importance() if c.importance and description.has_importances],
        classes=_class_table(description, places, results),
        telling={label: telling[label] for label in (description.classes[place] for place in places)},
        columns=[] if description.features is not None else list(_columns(description, positive)),
        unused=[column.name for column in description.columns if not column.count[-1]],
        classes_drawn=features.MOST_CLASSES,
        results=results,
        terms=_TERMS,
        tags=None,
        doubtful=_doubtful(results) if results else None,
        **_quality(results) if results else {},
    )
    return rendered(
        **multilabel.parts(description, tags, places) if isinstance(description, MultiLabelDescription) else {}
    )


def _doubtful(results: Results) -> Table | None:
    if results.doubtful is None:
        return None
    has_text = results.model._reads_text
    rows = [
        [
            NumberCell(f"{row:,}"),
            shortened(label, 40),
            NumberCell(percent(chance)),
            shortened(other, 40),
            *[shortened(text, 120)] * has_text,
        ]
        for chance, row, label, other, text in results.doubtful
    ]
    return Table(["row", "label", "its probability", "suggestion", *["text"] * has_text], rows)


def _positive(description: Description, results: Results | None) -> Any:
    """Of two classes, the one that is blue and positive all through the page. None if there are more or fewer."""
    if len(description.classes) != 2 or description.kind == "multilabel":
        return None
    if results is not None:
        return results.positive
    rows = description.class_count
    return description.class_cutoff[0] if description.class_cutoff else description.classes[int(rows[1] <= rows[0])]


def _html(blocks: list[Block]) -> Markup:
    return Markup(render(blocks))


def _class_table(description: Description, places: list[int], results: Results | None) -> Table:
    table = description.class_table(places)
    if len(places) == 2:  # Its bars would give both classes one colour.
        table = Table(table.header[:-1], [row[:-1] for row in table.rows])
    if results is None:
        return table
    by_class, ratios = results.by_class(), ("precision", "recall", "f1")
    rows = [
        [*row, NumberCell(f"{found['rows']:,}"), *(NumberCell(percent(found[r])) for r in ratios)]
        for row, found in zip(table.rows, (by_class[place] for place in places), strict=True)
    ]
    return Table(["class", "rows learnt", *table.header[2:], "rows scored", "precision", "recall", "F1"], rows)


def _columns(description: Description, positive: Any) -> Iterator[dict[str, Any]]:
    places, size = description.largest_classes(features.MOST_CLASSES), features.size_for(description)
    for column in [column for column in description.by_importance() if column.count[-1]][:_MOST_COLUMNS]:
        if rates := positive is not None and features.rates_of(description, column, positive):
            overall = description.class_count[description.classes.index(positive)] / description.class_count.sum()
            plot = svg(partial(features.draw_rates, rates, positive, overall), (3.6, 0.23 * len(rates) + 0.1))
        else:
            plot = svg(partial(features.draw_distribution, description, column, first=positive), size)
        table = column.table(description.classes, places, digits=4)
        yield {"summary": column, "plot": Markup(plot), "table": table, "is_rate": bool(rates)}


def _quality(results: Results) -> dict[str, Any]:
    shown = len(quality.confusion_labels(results))
    side = quality.confusion_side(shown)
    mistakes = [(pair, rows) for pair, rows in results.confusion.most_common() if pair[0] != pair[1]][:_CONFUSIONS]
    cells = [[*(shortened(label, 60) for label in pair), NumberCell(f"{rows:,}")] for pair, rows in mistakes]
    found, curve = results.by_class()[results.classes.index(results.positive)], results.curve(results.positive)
    plots = {"ROC": curves.plot_roc, "Precision and recall": curves.plot_precision_recall, "Gain": curves.plot_gain}
    return {
        "of_positive": found | {"roc_auc": curve.roc_auc, "average_precision": curve.average_precision},
        "leads": curve.roc_auc is not None and (len(results.classes) == 2 or results.cutoff or results.is_uneven),
        "curves": {
            title: Markup(svg(partial(plot, results, None), _SQUARE))
            for title, plot in plots.items()
            if curve.roc_auc is not None
        },
        "confusion": Markup(svg(partial(quality.plot_confusion, results), (side, side))),
        "in_matrix": shown,
        "confusions": Table(["label", "prediction", "rows"], cells),
        "reliability": Markup(svg(partial(quality.plot_reliability, results), _SQUARE)),
        "coverage": Markup(svg(partial(quality.plot_coverage, results), _SQUARE)),
    }
