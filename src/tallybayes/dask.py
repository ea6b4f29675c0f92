"""Training and predicting on Dask's data frames and arrays."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.inputs.types import ArrayLike
from tallybayes.core.model import Model
from tallybayes.errors import InputError, MissingExtraError, did_you_mean, listed, quoted

try:
    import dask.array as da
    import dask.dataframe as dd
    import pandas as pd
    import pyarrow as pa
    from dask import delayed, is_dask_collection
    from dask.delayed import Delayed

    from tallybayes.pipeline.fitting.partitions import fit_in_parts, sent
except ImportError as error:
    raise MissingExtraError("Training on Dask", "dask") from error

__all__ = ["fit", "fit_parts", "predict", "predict_proba"]

M = TypeVar("M", bound=Model)
DaskRows: TypeAlias = "dd.DataFrame | dd.Series | da.Array"
DaskColumn: TypeAlias = "Hashable | dd.Series | da.Array | ArrayLike"


def fit(model: M, frame: DaskRows, label: DaskColumn, sample_weight: DaskColumn = None) -> M:
    """Fit a model on a Dask data frame, series or array, as `model.fit` would on all its rows.

    Parameters
    ----------
    model
        Any model. What it has learnt before is dropped.
    frame
        The rows. Every column but the label and the weight is a feature.
    label
        The name of the labels' column, or a Dask series or array of them.
    sample_weight
        The same for the rows' weights.

    Returns
    -------
    model
        The same model, fitted.

    Examples
    --------
    >>> import dask.dataframe as dd, tallybayes
    >>> frame = dd.from_dict({"size": [0, 2, 4, 6], "kind": ["s", "s", "l", "l"]}, npartitions=2)
    >>> tallybayes.dask.fit(tallybayes.GaussianNB(), frame, "kind").theta_.tolist()
    [[5.0], [1.0]]
    """
    if label is None:
        raise InputError("Learning needs labels. Pass the name of their column, or a Dask series or array of them.")
    targets = [label] if sample_weight is None else [label, sample_weight]
    if isinstance(_checked(frame), da.Array):
        fit_parts(model, _array_parts(frame, targets))
    else:
        fit_parts(model, _frame_parts(frame.to_frame() if isinstance(frame, dd.Series) else frame, targets))
    state, (label, weights) = model._fitted(), (c if isinstance(c, str | int) else None for c in (label, sample_weight))
    state.schema = replace(state.schema, label=label, weights=weights)
    return model


def fit_parts(model: M, parts: Sequence["Delayed"]) -> M:
    """Fit a model on parts that the workers read for themselves.

    Parameters
    ----------
    model
        Any model. What it has learnt before is dropped.
    parts
        `dask.delayed` objects, each of which can be iterated again and again for its `(X, y)` batches.

    Returns
    -------
    model
        The same model, fitted.

    Examples
    --------
    >>> import dask, tallybayes
    >>> parts = [dask.delayed(list)([(["good"], ["up"])]), dask.delayed(list)([(["slow"], ["down"])])]
    >>> tallybayes.dask.fit_parts(tallybayes.TextNB(), parts).class_count_.tolist()
    [1.0, 1.0]
    """
    return fit_in_parts(model, parts)


def predict(model: Model, frame: DaskRows, min_confidence: float | None = None) -> "dd.Series | da.Array":
    """Classify the rows of a Dask collection, lazily, by the model as it is now.

    Parameters
    ----------
    model
        A fitted model.
    frame
        The rows. A frame may still hold the label's column.
    min_confidence
        If given, a row whose likeliest class has a lower probability gets a missing value.

    Returns
    -------
    Dask series or array
        Each row's likeliest class: an array for an array, and otherwise a series. A multi-label model gives
        each row a list of labels.

    Examples
    --------
    >>> import dask.dataframe as dd, tallybayes
    >>> frame = dd.from_dict({"size": [0, 2, 4, 6], "kind": ["s", "s", "l", "l"]}, npartitions=2)
    >>> model = tallybayes.dask.fit(tallybayes.GaussianNB(), frame, "kind")
    >>> tallybayes.dask.predict(model, frame).compute().tolist()
    ['s', 's', 'l', 'l']
    """
    has_lists = model.kind == "multilabel"
    dtype = model.classes_.dtype if min_confidence is None and not has_lists else np.dtype(object)
    if isinstance(_checked(frame), da.Array):
        rows, meta = _whole_rows(frame), np.empty(0, dtype)
        others = list(range(1, rows.ndim))
        return da.map_blocks(_predicted, rows, sent(model), min_confidence, drop_axis=others, dtype=dtype, meta=meta)
    # Parquet takes its type from the empty series, so in place of objects use pandas' own type for such labels.
    typed = pd.array(as_list(model.classes_)).dtype if dtype.kind in "OSU" and not has_lists else dtype
    if has_lists and len({*map(type, labels := as_list(model.classes_))}) == 1:
        typed = pd.ArrowDtype(pa.array([labels]).type)
    empty = pd.Series(name="prediction", dtype=typed, index=frame._meta.index)
    return _features(model, frame).map_partitions(_predicted, sent(model), min_confidence, empty.dtype, meta=empty)


def predict_proba(model: Model, frame: DaskRows) -> "dd.DataFrame | da.Array":
    """The probability of each class for the rows of a Dask collection, lazily.

    Parameters
    ----------
    model
        A fitted model.
    frame
        The rows. A frame may still hold the label's column.

    Returns
    -------
    Dask data frame or array
        A column for each of `classes_`: an array for an array, and otherwise a frame.

    Examples
    --------
    >>> import dask.array as da, tallybayes
    >>> model = tallybayes.GaussianNB().fit([[0], [2], [4], [6]], [0, 0, 1, 1])
    >>> tallybayes.dask.predict_proba(model, da.asarray([[2.5]])).compute().round(4).tolist()
    [[0.8808, 0.1192]]
    """
    classes = model.classes_
    if isinstance(_checked(frame), da.Array):
        rows = _whole_rows(frame if frame.ndim > 1 else frame[:, None])
        chunks = rows.chunks[0], (len(classes),)
        return da.map_blocks(_probabilities, rows, sent(model), chunks=chunks, dtype=float, meta=np.empty((0, 0)))
    empty = pd.DataFrame(np.empty((0, len(classes))), frame._meta.index, classes)
    return _features(model, frame).map_partitions(_probabilities, sent(model), meta=empty)


def _checked(frame: Any) -> Any:
    if not isinstance(frame, dd.DataFrame | dd.Series | da.Array):
        raise InputError(
            f"Expected a Dask data frame, series or array, not a {type(frame).__name__}. "
            "For data in memory, call the model's own method."
        )
    return frame


def _whole_rows(array: Any) -> Any:
    return array.rechunk(dict.fromkeys(range(1, array.ndim), -1))


def _array_parts(rows: Any, targets: list[Any]) -> list[Any]:
    arrays = [_whole_rows(rows)]
    for target in targets:
        if isinstance(target, Hashable) and not is_dask_collection(target) and not isinstance(target, tuple):
            raise InputError(f"An array has no column {quoted(target)}. Pass labels and weights as arrays.")
        array = target.map_partitions(np.asarray) if isinstance(target, dd.Series) else da.asarray(target)
        if array.shape[0] == rows.shape[0]:
            array = array.rechunk({0: rows.chunks[0]})
        elif not np.isnan(array.shape[0] + rows.shape[0]):
            raise InputError(f"There are {rows.shape[0]} rows but {array.shape[0]} labels or weights.")
        elif array.numblocks[0] != rows.numblocks[0]:
            raise InputError("The rows and their labels are cut differently. Call compute_chunk_sizes() on both.")
        arrays.append(_whole_rows(array))
    # Optimised apart, two arrays from one source would each read it for themselves.
    blocks = [array.to_delayed(optimize_graph=False).ravel() for array in arrays]
    return [[batch] for batch in zip(*blocks, strict=True)]


def _frame_parts(frame: Any, targets: list[Any]) -> list[Any]:
    names: list[Any] = []
    for target in targets:
        name = target
        if is_dask_collection(target):
            name = f"tallybayes target {len(names)}"
            frame = frame.assign(**{name: target})
        elif not isinstance(target, Hashable):
            raise InputError(f"Labels and weights are a column's name or a Dask series, not a {type(target).__name__}.")
        elif target not in frame.columns:
            raise InputError(
                f"The frame has no column {quoted(target)}.{did_you_mean(target, frame.columns)} "
                f"Its columns are: {listed(frame.columns)}."
            )
        names.append(name)
    return [delayed(_split)(partition, names) for partition in frame.to_delayed()]


def _split(partition: Any, targets: list[Any]) -> list[tuple[Any, ...]]:
    return [(partition.drop(columns=targets), *(partition[name] for name in targets))]


def _features(model: Model, frame: Any) -> Any:
    """The frame without the columns that the model does not read."""
    if isinstance(frame, dd.Series):
        return frame if model._reads_text else frame.to_frame()
    names = list(getattr(model, "feature_names_in_", ()))
    if names:
        return frame[[name for name in names if name in frame.columns]]
    return frame.drop(columns=[name for name in (model.schema_.label, model.schema_.weights) if name in frame.columns])


def _predicted(rows: Any, model: Model, min_confidence: float | None, dtype: Any = None) -> Any:
    if model.kind == "multilabel":
        lists = cast(Any, model)._chosen(rows, min_confidence)[0].in_form("lists")
        labels = np.fromiter(lists, object, len(lists))
    else:
        labels = model.predict(rows, min_confidence) if rows.shape[0] else model.classes_[:0]
    return (
        labels
        if dtype is None
        else pd.Series(list(labels) if isinstance(dtype, pd.ArrowDtype) else labels, rows.index, dtype, "prediction")
    )


def _probabilities(rows: Any, model: Model) -> Any:
    probabilities = model.predict_proba(rows) if rows.shape[0] else np.empty((0, len(model.classes_)))
    is_frame = isinstance(rows, pd.DataFrame | pd.Series)
    return pd.DataFrame(probabilities, rows.index, model.classes_) if is_frame else probabilities
