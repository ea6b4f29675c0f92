"""Data frames, dicts, lists of dicts and arrays as one kind of table."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from tallybayes.core.inputs.frames import is_column, open_frame, plain_column
from tallybayes.errors import InputError, did_you_mean, listed
from tallybayes.jit.unboxing import NUMBER, TEXT, TRUTH, Unboxed, unbox
from tallybayes.schema.matching import match_columns
from tallybayes.table.inputs.columns import Column, as_arrow
from tallybayes.table.inputs.frame import Frame

_FEW_ROWS = 32
_WHAT_TO_PASS = "Pass a data frame, a list of dicts or a 2-D array, or one row as a dict."


def read_frame(X: Any, learnt: Collection[Any] | None = None, needed: Iterable[Any] = ()) -> Frame:
    """All the columns of `X`; or, for a model that has `learnt` some columns, those of them that are `needed`."""
    names, rows, fetch = _opened(X)
    if learnt is None:
        if rows and not names:
            raise InputError(f"X has 0 feature(s) (shape=({rows}, 0)) while a minimum of 1 is required.")
        _check_distinct(names, names)
        return Frame({name: fetch(place) for place, name in enumerate(names)}, rows)
    if not rows and not names:
        return Frame({name: [] for name in needed}, 0)
    places = dict(zip(names, range(len(names)), strict=True))
    if len(places) < len(names):
        _check_distinct(names, learnt)
    try:
        found = {name: places[name] for name in needed}
    except KeyError:
        places = _matched_otherwise(names, list(learnt), needed)
        found = {name: places[name] for name in needed}
    else:
        if len(names) != len(learnt) and _are_places(learnt) and _are_places(names):
            raise _other_width(len(names), len(learnt))
    return Frame({name: fetch(place) for name, place in found.items()}, rows)


def _opened(X: Any) -> tuple[list[Any], int, Callable[[int], Column]]:
    """The names of the columns, the number of rows, and a function that fetches a column by its place."""
    if type(X) is list:
        is_one_dict = len(X) == 1 and type(X[0]) is dict
        return _opened_row(X[0]) if is_one_dict else _opened_rows(X)
    if isinstance(X, Frame):
        return list(X.columns), X.rows, list(X.columns.values()).__getitem__
    if hasattr(type(X), "nnz"):
        raise InputError("TableNB does not take sparse matrices. Use MultinomialNB, BernoulliNB or GaussianNB.")
    if isinstance(X, Mapping):
        return _opened_dict(X)
    if (frame := open_frame(X)) is not None:
        return frame.names, frame.rows, lambda place: as_arrow(frame.column(place))
    if hasattr(X, "iloc"):
        raise InputError(f"X is one pandas Series. Reshape your data: {_WHAT_TO_PASS}")
    if hasattr(X, "__arrow_c_stream__") or hasattr(X, "__arrow_c_array__"):  # A stream of batches, or of structs.
        try:
            return _opened(pa.table(X))
        except (pa.ArrowException, TypeError) as error:
            raise InputError(f"X is not a table ({error}). {_WHAT_TO_PASS}") from None
    if hasattr(X, "__array__"):
        return _opened_array(X if np.ma.isMaskedArray(X) else np.asarray(X))
    if isinstance(X, str | bytes | set) or not isinstance(X, Iterable):
        raise InputError(f"X is of type {type(X).__name__}. {_WHAT_TO_PASS}")
    return _opened_rows(list(X))


def _opened_row(row: Mapping[Any, Any]) -> tuple[list[Any], int, Callable[[int], Column]]:
    return list(row), 1, [[cell] for cell in row.values()].__getitem__


def _opened_dict(X: Mapping[Any, Any]) -> tuple[list[Any], int, Callable[[int], Column]]:
    values = list(X.values())
    if not values or not all(isinstance(value, list | tuple | range) or is_column(value) for value in values):
        return _opened_row(X)
    if len(lengths := set(map(len, values))) > 1:
        raise InputError(f"The columns have different lengths: {listed(sorted(lengths))}.")
    return list(X), lengths.pop(), lambda place: _column(values[place])


def _opened_array(array: Any) -> tuple[list[Any], int, Callable[[int], Column]]:
    if array.dtype.names and array.ndim == 1:
        return _opened_dict({name: array[name] for name in array.dtype.names})
    if array.ndim == 1 and array.dtype == object:
        return _opened_rows(array.tolist())
    if array.ndim != 2:
        raise InputError(f"X has the shape {array.shape}. Reshape your data: {_WHAT_TO_PASS}")
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported. Pass the real and imaginary parts as columns of their own.")
    is_few = len(array) <= _FEW_ROWS and array.dtype.kind not in "mM"
    places = list(range(array.shape[1]))
    return places, len(array), lambda place: array[:, place].tolist() if is_few else _column(array[:, place])


def _opened_rows(rows: list[Any]) -> tuple[list[Any], int, Callable[[int], Column]]:
    is_few = len(rows) <= _FEW_ROWS
    cells = unbox(rows) if not is_few and type(rows[0]) in (dict, list, tuple) else None
    types = set(map(type, rows if cells is None else rows[:1]))
    if are_named := all(issubclass(kind, Mapping) for kind in types):
        names = list(dict.fromkeys(chain.from_iterable(rows if cells is None else rows[:1])))
    elif not all(issubclass(kind, list | tuple | np.ndarray) for kind in types):
        raise InputError(f"Each row must be a dict or a list of cells. Reshape your data: {_WHAT_TO_PASS}")
    elif cells is None and len(widths := set(map(len, rows))) > 1:
        raise InputError(f"The rows have different numbers of cells: {listed(sorted(widths))}.")
    else:
        names = list(getattr(rows[0], "_fields", range(len(rows[0]))))

    def fetch(place: int) -> Column:
        if cells is not None and cells.found[place] in (NUMBER, TRUTH, TEXT):
            return as_arrow(_unboxed_column(cells, place))
        column = [row.get(names[place]) for row in rows] if are_named else [row[place] for row in rows]
        return column if is_few else as_arrow(column)

    return names, len(rows), fetch


def _unboxed_column(cells: Unboxed, place: int) -> Any:
    numbers = cells.numbers[:, place]
    if cells.found[place] == NUMBER:
        return pa.array(numbers)
    if cells.found[place] == TRUTH:
        return pa.array(numbers > 0, mask=np.isnan(numbers))
    every = pa.Array.from_buffers(
        pa.large_string(), cells.numbers.size, [None, *map(pa.py_buffer, (cells.offsets, cells.text))]
    )
    return every.take(pa.array(np.arange(place, len(every), len(cells.found)), mask=np.isnan(numbers)))


def _column(cells: Any) -> Column:
    return as_arrow(plain_column(cells) if is_column(cells) else cells)


def _are_places(names: Iterable[Any]) -> bool:
    return all(type(name) is int and name == place for place, name in enumerate(names))


def _matched_otherwise(names: list[Any], learnt: list[Any], needed: Iterable[Any]) -> dict[Any, int]:
    """Columns matched by how their names are spelt, or by their places where one side has no names."""
    matched = match_columns(needed, names)
    absent = [name for name, found in matched.items() if found is None]
    if not absent:
        places = {name: place for place, name in reversed([*enumerate(names)])}
        return {name: places[found] for name, found in matched.items()}
    if names and (_are_places(names) or _are_places(learnt)):
        if len(names) != len(learnt):
            raise _other_width(len(names), len(learnt))
        return {name: place for place, name in enumerate(learnt)}
    hint = did_you_mean(absent[0], [name for name in names if name not in learnt])
    raise InputError(
        f"The table has no column {listed(absent)}, which the model has learnt.{hint} Its columns are: "
        f"{listed(names)}. Where a value is not known, pass None."
    )


def _other_width(given: int, learnt: int) -> InputError:
    return InputError(f"X has {given} features, but TableNB is expecting {learnt} features as input.")


def _check_distinct(names: list[Any], used: Collection[Any]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1 and name in used]:
        raise InputError(f"The table has more than one column named {listed(repeated)}. Rename or drop the others.")
