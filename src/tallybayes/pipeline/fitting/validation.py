"""`tallybayes.crossval`."""

import math
from typing import Any

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.core.crossval import CrossValidation, cross_validate
from tallybayes.core.inputs.factorize import as_list, factorize
from tallybayes.core.inputs.labels import as_column
from tallybayes.core.inputs.readable import Readable
from tallybayes.core.inputs.types import Rows, Targets, Weights
from tallybayes.core.model import Model
from tallybayes.core.settings import check_number
from tallybayes.errors import InputError, quoted
from tallybayes.pipeline.fitting.planning import TrainingColumns
from tallybayes.pipeline.fitting.training import TrainOptions, new_rows
from tallybayes.pipeline.label_lists import has_several_labels
from tallybayes.pipeline.log import note
from tallybayes.pipeline.rows import ModelRows
from tallybayes.schema.missing import is_missing
from tallybayes.sources.layout import find_column
from tallybayes.sources.source import Source


def crossval(
    model: Model,
    X: Rows,
    y: Targets | None = None,
    folds: int = 5,
    groups: Targets | str | None = None,
    *,
    time: Targets | str | None = None,
    sample_weight: Weights | None = None,
) -> CrossValidation:
    """Measure a model's settings by cross-validation, as `tallybayes crossval` does. All the rows are held in memory.

    By default each fold has its share of each class, and exact copies of a document or a table's row stay together.

    Parameters
    ----------
    model : any model
        Only its settings are used, and it is left as it is.
    X : rows as the model's `fit` takes them, or a source from `read`
        The labelled rows.
    y : list or column, optional
        Each row's label. A source has its own.
    folds : int
        How many parts of the rows are scored, each by a model of other rows.
    groups : list or column, optional
        Each row's group, such as its customer, whose rows stay together. For a source, the name of a column.
    time : list or column, optional
        Each row's date or number, so that a fold is scored by a model of earlier rows alone. For a source, the name of
        a column.
    sample_weight : list or column, optional
        How many rows each one counts as in learning. In the results, each counts once.

    Returns
    -------
    CrossValidation
        `to_dict()` gives the keys of `crossval --json`.

    Examples
    --------
    >>> import tallybayes
    >>> X, y = [[0], [1], [2], [3], [10], [11], [12], [13]], ["low"] * 4 + ["high"] * 4
    >>> tallybayes.crossval(tallybayes.GaussianNB(), X, y, folds=2).to_dict()["accuracy"]
    1.0
    """
    twin = type(model)(**model.settings)
    if not isinstance(X, Readable):
        for name in (name for name in (groups, time) if isinstance(name, str)):
            raise InputError(f"Only a source from read has its column {quoted(name)} by name. Pass the column itself.")
        return _validate(twin, (X, y, sample_weight), folds, groups, time)
    assert isinstance(X, Source)
    source, named = _opened(X, groups, time)
    rows = TrainingColumns.of(source, labelled=y is None, apart=named.values()).rows(twin)
    return _validate_source(rows, y, sample_weight, folds, {"groups": groups, "time": time}, named)


def crossval_source(
    source: Source, options: TrainOptions, folds: int, group: str | None, time: str | None
) -> CrossValidation:
    """Cross-validate the model that `train` would choose."""
    source, named = _opened(source, group, time)
    columns = TrainingColumns.of(source, apart=named.values())
    rows = new_rows(columns, options, has_lists=has_several_labels(columns.source, columns.label or ""))
    return _validate_source(rows, None, None, folds, {"groups": None, "time": None}, named)


def _opened(source: Source, groups: Any, time: Any) -> tuple[Source, dict[str, str]]:
    """The source from its start, and its columns of groups and of times if they were named."""
    source, given = source.reopened(), {"groups": groups, "time": time}
    return source, {
        role: find_column(c, source.columns, source.name) for role, c in given.items() if isinstance(c, str)
    }


def _validate_source(
    rows: ModelRows, y: Any, sample_weight: Any, folds: int, given: dict[str, Any], named: dict[str, str]
) -> CrossValidation:
    for role, column in named.items():
        if column == rows.label:
            raise InputError(f"The column {quoted(column)} is the label, so it cannot also divide the rows into folds.")
        kind = rows.all_kinds.get(column) or rows.source.guess_kinds([column], rows.label).get(column, "text")
        rows.extra[column] = kind if role == "time" or column in rows.kinds else "text"
        if column not in rows.kinds:
            note(f"{quoted(column)} divides the rows into folds, and is no feature unless --columns names it.")
    ((values, labels, weights),) = rows.joined("Reading", y, sample_weight, math.inf)
    given |= {role: values[column] for role, column in named.items()}
    return _validate(rows.model, (rows.features(values), labels, weights), folds, **given)


def _validate(model: Model, examples: tuple[Any, Any, Any], folds: int, groups: Any, time: Any) -> CrossValidation:
    if model.kind == "multilabel":
        raise InputError("Cross-validation is for models that give each row one class. Use evaluate on held-out rows.")
    check_number("folds", folds, least=2, whole=True)
    if groups is not None and time is not None:
        raise InputError("Folds are either by group or forward in time. Give one of the two.")
    model._check_settings()
    rows, labels = model._indexed(examples[0], None), model._read_labels(*examples[1:])
    labels.check_rows(rows.size)
    by_group = None if groups is None else _groups(groups, rows.size)
    return cross_validate(model, rows, labels, folds, by_group, None if time is None else _moments(time, rows.size))


def _distinct(column: Any, rows: int, what: str) -> tuple[list[Any], Ints]:
    values, codes = factorize(as_column(column))
    if len(codes) != rows:
        raise InputError(f"There are {rows:,} rows but {len(codes):,} {what}. Pass one for each row.")
    return as_list(values), codes.astype(np.int64)


def _groups(column: Any, rows: int) -> Ints:
    """A row with no group is a group by itself."""
    values, codes = _distinct(column, rows, "groups")
    is_alone = np.array([is_missing(value) or value == "" for value in values], bool)[codes]
    return np.where(is_alone, len(values) + np.arange(rows), codes)


def _moments(column: Any, rows: int) -> Ints:
    values, codes = _distinct(column, rows, "times")
    for place, value in enumerate(values):
        if is_missing(value) or isinstance(value, str | bytes):
            found = "has none" if is_missing(value) else f"has the text {quoted(value)}"
            row = np.argmax(codes == place) + 1
            raise InputError(f"Folds in time need a date or a number in every row, but labelled row {row:,} {found}.")
    try:
        order = sorted(range(len(values)), key=values.__getitem__)
    except TypeError as error:
        raise InputError(f"The times cannot be put in order: {error}.") from None
    ranks: Ints = np.argsort(order)[codes]
    return ranks
