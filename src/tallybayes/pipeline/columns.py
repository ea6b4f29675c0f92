"""Which of a file's columns are a model's features, and which holds the labels."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.errors import InputError, listed, quoted
from tallybayes.printable import counted
from tallybayes.schema.matching import match_columns
from tallybayes.schema.record import Schema
from tallybayes.sources.layout import TEXT_NAMES, find_column
from tallybayes.sources.source import Source


def needed_names(schema: Schema) -> list[str]:
    """The names of the columns that a model needs. Empty if it took an array, and knows them by place alone."""
    if list(schema.columns) == list(range(len(schema.columns))):
        return []
    return [str(name) for name, kind in schema.columns.items() if kind != "ignore"]


def usable_columns(source: Source, label: str | None) -> list[str]:
    """The columns that could be features: not the label, nor those with no name that only catch the odd overflow."""
    if source.first.text:
        return [source.first.text]
    return [
        column
        for column in source.columns
        if column not in (label, source.weights)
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


def place_columns(schema: Schema, is_text: bool, source: Source, labelled: bool) -> tuple[dict[Any, str], str | None]:
    """The source's column for each that a model needs, and its column of labels if it has one."""
    columns, label = _placed(schema, is_text, source, labelled)
    if is_text:
        return columns, label
    if needed_names(schema):
        return {name: columns[str(name)] for name, kind in schema.columns.items() if kind != "ignore"}, label
    if len(columns) != len(schema.columns):
        raise InputError(
            f"The model was fitted on an array of {counted(len(schema.columns), 'feature')}, but {source.name} has "
            f"{len(columns):,}: {listed(columns, 40)}. See --columns and --label."
        )
    return {place: column for place, column in enumerate(columns) if schema.columns[place] != "ignore"}, label


def _placed(schema: Schema, is_text: bool, source: Source, labelled: bool) -> tuple[dict[Any, str], str | None]:
    wanted, chosen = needed_names(schema), source.options.columns
    if source.first.text and not is_text:
        raise InputError(f"{source.name} holds only text, but this model takes the rows of a table.")
    found = _by_name_or_place(source, schema, wanted)
    label = source.label
    if not (source.label_is_given or source.first.text):
        label = found.get(schema.label, None if label in map(found.get, wanted) else label)
    if labelled and not label:
        label = _only_other(source, [found.get(name) for name in wanted], schema.label)
    if chosen:
        columns = [find_column(name, source.columns, source.name) for name in chosen]
        return _chosen(is_text, wanted, columns, found), label
    if wanted and all(name in found for name in wanted) and not source.first.text:
        return {name: found[name] for name in wanted}, label
    # A column that training saw and left out, such as an identifier, cannot stand in for one that is missing.
    left_out = set() if source.first.text else {found[name] for name in found.keys() - set(wanted)}
    others = [column for column in usable_columns(source, label) if column not in left_out]
    if is_text and (len(wanted) <= 1 or source.first.text) and (text := _text_column(source, others)):
        return {text: text}, label
    if not wanted and not is_text:
        return {column: column for column in others}, label
    lacking = [name for name in wanted if name not in found]
    problem = f"has no column {listed(lacking)}, which the model needs" if lacking else "has no obvious text column"
    hint = (
        " If it has no header, add --no-header."
        if source.first.named
        else " It seems to have no header; if it has one, add --header."
    )
    raise InputError(f"{source.name} {problem}. Its columns are: {listed(source.columns, 40)}.{hint} See --columns.")


def _chosen(is_text: bool, wanted: list[str], columns: list[str], found: dict[str, str]) -> dict[str, str]:
    """`--columns` stand for the model's columns in order, unless they are those very columns."""
    if is_text or not wanted:
        return {column: column for column in columns}
    if len(columns) != len(wanted):
        raise InputError(f"--columns names {len(columns)}, but the model has {len(wanted)}: {listed(wanted, 40)}.")
    if set(columns) == set(map(found.get, wanted)):
        return {name: found[name] for name in wanted}
    return dict(zip(wanted, columns, strict=True))


def _by_name_or_place(source: Source, schema: Schema, wanted: list[str]) -> dict[str, str]:
    """Where the columns of the training file are. Without a header on both sides, only their order can say."""
    layout = schema.layout or [*wanted, *filter(None, [schema.label])]
    if source.first.named and schema.header:
        return {name: column for name, column in match_columns(layout, source.columns).items() if column}
    columns, orders = source.columns, [layout, [name for name in layout if name != schema.label], wanted]
    if source.label_is_given:
        columns = [column for column in columns if column != source.label]
    return next((dict(zip(order, columns, strict=True)) for order in orders if len(order) == len(columns)), {})


def _only_other(source: Source, features: list[str | None], trained_label: str | None) -> str:
    """The column of labels where no name marks it."""
    others = [*set(usable_columns(source, None)).difference(features)]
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
    named = filter(None, match_columns(TEXT_NAMES, columns).values())
    largest = max(sizes, key=sizes.__getitem__, default="")
    return next(named, largest if sizes.get(largest, 0) > 0.6 * sum(sizes.values()) else None)


def _distinct(cells: pa.Array) -> int:
    return len(cells) if pa.types.is_nested(cells.type) else len(cells.unique())


def _filled(cells: pa.Array) -> float:
    filled = pc.binary_length(cells).cast(pa.bool_()) if pa.types.is_string(cells.type) else cells.is_valid()
    return float(filled.true_count / max(len(cells), 1))
