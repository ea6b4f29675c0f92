"""The documents of a model that was trained on a table's columns of text: each row's cells, one to a line."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tallybayes.core.inputs.frames import open_frame
from tallybayes.errors import InputError, listed
from tallybayes.schema.matching import cell_text, match_columns


def joined(columns: Iterable[Any]) -> Any:
    """Arrow columns as one column of documents."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from tallybayes.schema import arrow

    texts = [column.cast(pa.string()) for column in columns]
    return (
        texts[0]
        if len(texts) == 1
        else pc.binary_join_element_wise(*texts, arrow.scalar("\n"), null_handling="replace")
    )


def documents_in(X: Any, names: Iterable[Any]) -> Any:
    """The documents in these columns of a frame, a dict or a list of dicts. Any other `X` already holds documents."""
    if type(X) is list and X and isinstance(X[0], Mapping):
        X = {name: [row.get(name) for row in X] for name in {name: None for row in X for name in row}}
    fetch: Callable[[int], Any]
    if isinstance(X, Mapping):
        present, fetch = list(X), list(X.values()).__getitem__
    elif type(X) is not list and (frame := open_frame(X)) and len(frame.names) > 1:
        present, fetch = frame.names, frame.column
    else:
        return X
    found = match_columns(names, present)
    if lacking := [name for name, column in found.items() if column is None]:
        raise InputError(f"X has no column {listed(lacking)}, which the model needs. It has: {listed(present, 40)}.")
    cells = (_as_list(fetch(present.index(column))) for column in found.values())
    return ["\n".join([cell_text(cell) or "" for cell in row]) for row in zip(*cells, strict=True)]


def _as_list(cells: Any) -> list[Any]:
    if isinstance(cells, str) or not isinstance(cells, Iterable):
        return [cells]
    return list(cells.to_pylist() if hasattr(cells, "to_pylist") else cells)
