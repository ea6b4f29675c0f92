"""Rows as JSON holds them, each a string, an object or a list of cells: their answers, and learning from them."""

import copy
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.model import Model
from tallybayes.errors import ForgetError, InputError, listed, quoted
from tallybayes.explain.explanation import Explanation
from tallybayes.mail.mbox import is_mail
from tallybayes.mail.message import read_message
from tallybayes.pipeline.answers.decisions import Wanted, answer_columns
from tallybayes.printable import counted
from tallybayes.schema.label_lists import labels_in
from tallybayes.schema.matching import cell_text, match_column, match_labels
from tallybayes.text.columns import documents_in
from tallybayes.text.messages import possible_classes
from tallybayes.text.tokenize.documents import read_documents

_IMPOSSIBLE = -1e300  # JSON has no minus infinity. This has the same softmax, and can still be added up.
_MOST_SCORES = 1 << 22  # At a time, so that thousands of classes still fit in memory.
_PLAIN = Wanted()
_NESTED = {list, dict}


class RowError(InputError):
    """One row, numbered from 0, cannot be used."""

    def __init__(self, row: int, cause: object) -> None:
        super().__init__(f"rows[{row}]: {cause}")
        self.row = row


def takes_text(model: Model) -> bool:
    return model._reads_text


def needed_columns(model: Model) -> dict[Any, str]:
    """The kind of each column that a row must have. A model of an array knows them by their numbers."""
    return {name: kind for name, kind in model.schema_.columns.items() if kind != "ignore"}


def summary(model: Model) -> dict[str, Any]:
    """What a client needs to know of a model."""
    classes = zip(as_list(model.classes_), model.class_count_.tolist(), strict=True)
    return {
        "kind": model.kind,
        "takes": "mail" if model.schema_.mail else "text" if takes_text(model) else "columns",
        "classes": [{"label": label, "rows": rows} for label, rows in classes],
        "columns": [{"name": str(name), "kind": kind} for name, kind in needed_columns(model).items()],
    }


def checked(model: Model, rows: list[Any]) -> list[Any]:
    """The rows, with each text or message as its document. Checking them again changes nothing."""
    if not takes_text(model):
        for number, row in enumerate(rows):
            _check_cells(number, row, "an object or a list of cells")
        return rows
    schema = model._fitted().schema
    if {*map(type, rows)} != {str}:
        rows = [
            row if type(row) is str else _text_in(number, row, [*schema.columns]) for number, row in enumerate(rows)
        ]
    return [*map(_as_message, rows)] if schema.mail else rows


def predictions(model: Model, rows: list[Any], wanted: Wanted = _PLAIN) -> list[dict[str, Any]]:
    """For each row, what `tallybayes predict` adds to it."""
    rows = checked(model, rows)
    found: list[dict[str, Any]] = []
    step = _MOST_SCORES // (len(model.classes_) + 1) + 1
    try:
        for top in range(0, len(rows), step):
            found += answer_columns(model, _as_input(model, rows[top : top + step]), wanted).rows()
    except InputError as error:
        raise _located(model, rows, error) from None
    return found


def explanations(model: Model, rows: list[Any], against: Any = None, html: bool = False) -> list[dict[str, Any]]:
    """For each row, what `tallybayes explain --json` prints; and with `html`, the explanation as a fragment."""
    found = []
    for number, row in enumerate(checked(model, rows)):
        with _in_row(number):
            explanation = model.explain(row if takes_text(model) else _as_input(model, [row]), against)
        found.append(explanation_record(explanation) | ({"html": explanation.to_html()} if html else {}))
    return found


def explanation_record(explanation: Explanation) -> dict[str, Any]:
    """`to_dict`, with no number that JSON lacks."""
    found = explanation.to_dict()
    for holder, key in [(found, "base"), *((term, "scores") for term in found["terms"])]:
        holder[key] = np.maximum(holder[key], _IMPOSSIBLE).tolist()
    for term in found["terms"]:
        if isinstance(term["value"], float) and not math.isfinite(term["value"]):
            term["value"] = str(term["value"])
    return found


def apply(model: Model, verb: str, rows: list[Any], labels: list[Any]) -> None:
    """Make the model "learn" or "forget" all of the rows, or none."""
    if len(rows) != len(labels):
        raise InputError(f"Give one label for each row, not {counted(len(labels), 'label')} for {len(rows):,}.")
    labels = [_labels(model, number, label) for number, label in enumerate(labels)]
    if not (rows := checked(model, rows)):
        return
    try:
        (model.partial_fit if verb == "learn" else model.forget)(_as_input(model, rows), labels)
    except ForgetError as error:
        if len(rows) > 1 and verb == "forget":
            trial = copy.copy(model)
            for number, (row, label) in enumerate(zip(rows, labels, strict=True)):
                with _in_row(number):
                    trial.forget(_as_input(model, [row]), [label])
        raise (RowError(0, error) if len(rows) == 1 else error) from None
    except InputError as error:
        raise _located(model, rows, error) from None


def classes_holding(model: Model, text: str) -> list[Any]:
    """The classes under which a text model may have learnt a message."""
    return possible_classes(model._fitted().counts, read_documents([text]))


def _labels(model: Model, number: int, given: Any) -> Any:
    """A row's label, or for a multi-label model its list of them, which may be given as one."""
    if model.kind != "multilabel":
        return _label(model, number, given)
    if type(given) is not list:
        given = labels_in(given, model._fitted().schema.label_separator) if type(given) is str else [given]
    return [_label(model, number, label) for label in given]


def _label(model: Model, number: int, label: Any) -> Any:
    """A label as a file's would be read: without the spaces around it, and of the type of the model's classes."""
    if type(label) in _NESTED or (text := cell_text(label)) is None:
        raise RowError(number, f"its label must be a string, a number, true or false, not {_described(label)}.")
    classes = model._fitted().counts.classes
    if label in classes.places or not len(classes):
        return label
    if type(first := next(iter(classes.places))) is str:
        return text.strip()
    [matched] = match_labels([label], classes.places, True)
    if type(matched) is not type(first) and matched not in classes.places:
        raise RowError(
            number, f"its label {quoted(label)} is not of the type of the classes: {listed(classes.places)}."
        )
    return matched


def _check_cells(number: int, row: Any, wanted: str) -> None:
    if type(row) not in _NESTED:
        raise RowError(number, f"this model takes {wanted}, not {_described(row)}.")
    if not _NESTED.isdisjoint(map(type, row.values() if type(row) is dict else row)):
        cells = row.items() if type(row) is dict else enumerate(row)
        name, cell = next((name, cell) for name, cell in cells if type(cell) in _NESTED)
        raise RowError(number, f"the cell {quoted(name)} must hold one value, not {_described(cell)}.")


def _text_in(number: int, row: Any, columns: list[Any]) -> str:
    """An object's document: in the model's columns, or else in its only one or one with a name such as `text`."""
    from tallybayes.sources.layout import TEXT_NAMES

    if type(row) is not dict:
        raise RowError(number, f"this model takes a string or an object, not {_described(row)}.")
    if len(columns) <= 1:
        named = (match_column(name, row) for name in [*columns, *TEXT_NAMES])
        columns = [*filter(None, named)][:1] or ([*row] if len(row) == 1 else columns or ["text"])
    used = {name: row[name] for column in columns if (name := match_column(column, row)) is not None}
    _check_cells(number, used, "an object")
    with _in_row(number):
        return str(documents_in([row], columns)[0])


def _as_message(text: str) -> str:
    raw = text.encode(errors="replace")
    return read_message(raw).text if is_mail(raw[: 1 << 16], likely=True) else text


def _as_input(model: Model, rows: list[Any]) -> Any:
    if takes_text(model):
        return rows
    kinds = model.schema_.columns
    cells, is_named = [_cells(row, kinds) for row in rows], all(type(name) is str for name in kinds)
    if not is_named:
        return cells
    if model.kind == "table":
        return [dict(zip(kinds, row, strict=True)) for row in cells]
    from tallybayes.table.inputs.columns import as_arrow

    columns = zip(kinds, zip(*cells, strict=True), strict=True)
    return model._from_columns({name: as_arrow([*column]).combine_chunks() for name, column in columns})


def _cells(row: list[Any] | dict[str, Any], kinds: Mapping[Any, str]) -> list[Any]:
    """A cell for each of the model's columns. Each row must have them, so that it is judged as it would be alone."""
    if isinstance(row, list):
        if len(row) != len(kinds):
            raise InputError(f"the model takes {counted(len(kinds), 'cell')}, not {len(row):,}.")
        return row
    if row.keys() >= kinds.keys():
        return [row[name] for name in kinds]
    keys = {name: name if name in row else match_column(name, row) for name, kind in kinds.items() if kind != "ignore"}
    if not (lacking := [name for name, key in keys.items() if key is None]):
        return [row[keys[name]] if name in keys else None for name in kinds]
    if len(lacking) == len(keys) and type(lacking[0]) is int:  # The model knows its columns by their places alone.
        return _cells([*row.values()], kinds)
    raise InputError(f"there is no {listed(lacking)}, which the model needs. Where a value is not known, give null.")


def _located(model: Model, rows: list[Any], error: InputError) -> InputError:
    """The error of the first row that cannot be scored, found by halving. If no one row is at fault, this one."""

    def error_in(start: int, stop: int) -> InputError | None:
        try:
            model.predict_proba(_as_input(model, rows[start:stop]))
        except InputError as found:
            return found
        return None

    start, stop = 0, len(rows)
    while stop - start > 1:
        middle = (start + stop) // 2
        start, stop = (start, middle) if error_in(start, middle) else (middle, stop)
    return RowError(start, found) if (found := error_in(start, stop)) else error


@contextmanager
def _in_row(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise RowError(number, error) from None


def _described(value: Any) -> str:
    return {type(None): "null", list: "a list", dict: "an object"}.get(type(value)) or quoted(value, 30)
