"""Which of a file's columns are a model's features, and which holds the labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.cli.options import Data
from tallybayes.core.factorize import as_list
from tallybayes.core.model import Model
from tallybayes.errors import InputError, listed, quoted
from tallybayes.sources.layout import TEXT_NAMES, find_column, match_column
from tallybayes.sources.source import Source

_READ_AS = {"number": "number", "poisson": "number", "kernel": "number", "date": "date", "boolean": "boolean"}


class Wanted(NamedTuple):
    """The kind to read a column as, and the categories that the model knows there."""

    kind: str
    categories: Sequence[Any] = ()


def open_source(data: Data) -> Source:
    if not data:
        raise InputError("Name some data: a file, a folder, - for standard input, or --class NAME=PATH.")
    if len({label is None for _, label in data.inputs}) > 1:
        raise InputError("Give either DATA or --class, not both. For several paths of one class, repeat --class.")
    return Source(data.inputs, data.options)


def wanted_columns(model: Model) -> dict[Any, Wanted]:
    """How to read each of a model's columns. Those of an array are named 0, 1, 2 and so on."""
    read_as = model.notes.get("trained_on", {}).get("kinds", {})
    if model.kind == "text":
        return dict.fromkeys(read_as, Wanted("text"))
    fitted: Any = model
    if model.kind == "table":
        return {name: _in_table(fitted, name, kind, read_as.get(name)) for name, kind in fitted.columns_.items()}
    names = getattr(model, "feature_names_in_", range(fitted.n_features_in_))
    if model.kind != "categorical":
        return dict.fromkeys(names, Wanted("number"))
    return {
        name: Wanted("number") if {*map(type, values)} <= {int, float} else Wanted("category", values)
        for name, values in zip(names, map(as_list, fitted.categories_), strict=True)
    }


def _in_table(model: Any, name: Any, kind: str, read_as: str | None) -> Wanted:
    if kind == "category":
        return Wanted(read_as or kind, model.categories_of(name))
    return Wanted(kind if kind == "ignore" else _READ_AS.get(kind) or read_as or "text")


def needed_names(wanted: dict[Any, Wanted]) -> list[str]:
    """The names of the columns that a model needs. Empty if it took an array, and knows them by place alone."""
    if list(wanted) == list(range(len(wanted))):
        return []
    return [str(name) for name, how in wanted.items() if how.kind != "ignore"]


def usable_columns(source: Source, label: str | None) -> list[str]:
    """The columns that could be features: not the label, nor those with no name that only catch the odd overflow."""
    if source.first.text:
        return [source.first.text]
    return [
        column
        for column in source.columns
        if column != label
        and source.first.kinds.get(column) != "ignore"
        and not (source.is_unnamed(column) and _filled(source.sample[column]) < 0.1)
    ]


def guess_label(source: Source) -> str:
    """Beside one column of text, the other column. Otherwise the last, if its values repeat as classes do."""
    if source.label:
        return source.label
    columns = usable_columns(source, None)
    if len(columns) < 2:
        raise InputError(
            f"{source.name} has no labels: it was read as one column ({', '.join(source.first.assumptions)}). Use a "
            "file with a column of labels, a folder for each class, or --class NAME=PATH. See also --separator."
        )
    if len(columns) == 2:
        return min(
            reversed(columns), key=lambda column: (_distinct(source.sample[column]), source.sample[column].nbytes)
        )
    if _distinct(source.sample[columns[-1]]) > max(2, len(source.sample) ** 0.5):
        raise InputError(f"Say which column of {source.name} holds the labels, with --label: {listed(columns, 40)}.")
    return columns[-1]


def place_columns(
    model: Model, wanted: list[str], source: Source, chosen: Sequence[str] | None, labelled: bool
) -> tuple[dict[str, str], str | None]:
    """The source's column for each of the model's, and its column of labels if it has one."""
    trained = model.notes.get("trained_on", {})
    if model.kind != "text" and source.first.text:
        raise InputError(f"{source.name} holds only text, but this is a {model.kind} model. Give it a table.")
    found = _by_name_or_place(source, trained, wanted)
    label = source.label
    if not (source.label_is_given or source.first.text):
        label = found.get(trained.get("label"), None if label in map(found.get, wanted) else label)
    if labelled and not label:
        label = _only_other(source, [found.get(name) for name in wanted], trained.get("label"))
    if chosen:
        columns = [find_column(name, source.columns, source.name) for name in chosen]
        return _chosen(model, wanted, columns, found), label
    if wanted and all(name in found for name in wanted) and not source.first.text:
        return {name: found[name] for name in wanted}, label
    # A column that training saw and left out, such as an identifier, cannot stand in for one that is missing.
    left_out = set() if source.first.text else {column for name, column in found.items() if name not in wanted}
    others = [column for column in usable_columns(source, label) if column not in left_out]
    if model.kind == "text" and (len(wanted) <= 1 or source.first.text) and (text := _text_column(source, others)):
        return {text: text}, label
    if not wanted and model.kind != "text":
        return {column: column for column in others}, label
    lacking = [name for name in wanted if name not in found]
    problem = f"has no column {listed(lacking)}, which the model needs" if lacking else "has no obvious text column"
    hint = (
        " If it has no header, add --no-header."
        if source.first.named
        else " It seems to have no header; if it has one, add --header."
    )
    raise InputError(f"{source.name} {problem}. Its columns are: {listed(source.columns, 40)}.{hint} See --columns.")


def _chosen(model: Model, wanted: list[str], columns: list[str], found: dict[str, str]) -> dict[str, str]:
    """`--columns` stand for the model's columns in order, unless they are those very columns."""
    if model.kind == "text" or not wanted:
        return {column: column for column in columns}
    if len(columns) != len(wanted):
        raise InputError(f"--columns names {len(columns)}, but the model has {len(wanted)}: {listed(wanted, 40)}.")
    if set(columns) == set(map(found.get, wanted)):
        return {name: found[name] for name in wanted}
    return dict(zip(wanted, columns, strict=True))


def _by_name_or_place(source: Source, trained: dict[str, Any], wanted: list[str]) -> dict[str, str]:
    """Where the columns of the training file are. Without a header on both sides, only their order can say."""
    layout = trained.get("layout", wanted)
    if source.first.named and trained.get("named", True):
        return {name: column for name in layout if (column := match_column(name, source.columns))}
    columns, orders = source.columns, [layout, [name for name in layout if name != trained.get("label")], wanted]
    if source.label_is_given:
        columns = [column for column in columns if column != source.label]
    return next((dict(zip(order, columns, strict=True)) for order in orders if len(order) == len(columns)), {})


def _only_other(source: Source, features: list[str | None], trained_label: str | None) -> str:
    """The column of labels where no name marks it."""
    others = [column for column in usable_columns(source, None) if column not in features]
    if len(others) == 1 and not source.first.text and not (trained_label and source.first.named):
        return others[0]
    if (not features or None in features) and (not trained_label or len(source.columns) == 2):
        return guess_label(source)
    missed = f" {quoted(trained_label)}" if trained_label and not source.first.text else " of labels"
    raise InputError(
        f"{source.name} has no column{missed}. Its columns are: {listed(source.columns, 40)}. Name the labels with "
        "--label, or give the class with --class NAME=PATH."
    )


def _text_column(source: Source, columns: list[str]) -> str | None:
    """The only column, the one with a name such as `text`, or the one that holds most of the file."""
    if len(columns) == 1:
        return columns[0]
    sizes = {column: source.sample[column].nbytes for column in columns}
    named = filter(None, (match_column(name, columns) for name in TEXT_NAMES))
    return next(named, next((column for column in columns if sizes[column] > 0.6 * sum(sizes.values())), None))


def _distinct(cells: pa.Array) -> int:
    return len(cells) if pa.types.is_nested(cells.type) else len(cells.unique())


def _filled(cells: pa.Array) -> float:
    filled = pc.not_equal(cells, "") if pa.types.is_string(cells.type) else cells.is_valid()
    return float(filled.true_count / max(len(cells), 1))
