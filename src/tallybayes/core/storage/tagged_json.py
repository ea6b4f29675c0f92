"""Python values as JSON, keeping their types, with arrays set aside. Decoding never runs or imports anything."""

import math
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from tallybayes.arrays import Array
from tallybayes.errors import ModelFileError, quoted

_SPELT: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "timedelta": (timedelta, lambda t: [t.days, t.seconds, t.microseconds], lambda parts: timedelta(*parts)),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
}
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


def encode(value: Any, tensors: dict[str, Array], name: str = "") -> Any:
    """JSON for a value. Its numeric arrays go to `tensors`, named by their paths. Every JSON object is `{tag: ...}`."""
    if isinstance(value, np.ndarray | np.generic):
        return _encode_array(value, tensors, name)
    if value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, Mapping):
        paths = (f"{name}.{key if str(key).isidentifier() else at}".lstrip(".") for at, key in enumerate(value))
        pairs = zip(value.items(), paths, strict=True)
        return {"dict": [[encode(key, tensors, path), encode(item, tensors, path)] for (key, item), path in pairs]}
    if isinstance(value, list | tuple | set | frozenset):
        items = [encode(item, tensors, f"{name}.{at}") for at, item in enumerate(value)]
        return next(({tag: items} for tag, kind in _COLLECTIONS.items() if isinstance(value, kind)), items)
    for tag, (kind, spell, _) in _SPELT.items():
        if isinstance(value, kind):
            return {tag: spell(value)}
    raise ModelFileError(
        f"A model file cannot hold {quoted(value)}, of type {type(value).__name__}. "
        "Use strings, numbers, booleans, bytes, dates or tuples of them, or save the model with pickle."
    )


def decode(value: Any, tensors: Mapping[str, Array]) -> Any:
    if isinstance(value, list):
        return [decode(item, tensors) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag == "tensor":
        return tensors[content]
    if tag == "dict":
        return {decode(key, tensors): decode(item, tensors) for key, item in content}
    if tag == "array":
        dtype, shape, items = content
        items = decode(items, tensors)
        array = np.fromiter(items, object, len(items)) if dtype == "O" else np.array(items, _plain_dtype(dtype))
        return array.reshape(shape or ())[()] if shape is None else array.reshape(shape)
    return _COLLECTIONS[tag](decode(content, tensors)) if tag in _COLLECTIONS else _SPELT[tag][2](content)


def _encode_array(value: Array | np.generic, tensors: dict[str, Array], name: str) -> Any:
    kind = value.dtype.kind
    if isinstance(value, np.ndarray) and value.ndim and kind in "biuf" and value.itemsize <= 8:
        while name in tensors:
            name += "_"
        tensors[name] = np.ascontiguousarray(value, value.dtype.newbyteorder("<"))
        return {"tensor": name}
    items = (value.astype(np.int64) if kind in "mM" else value).ravel().tolist()
    dtype = "O" if kind in "OT" else kind if kind in "US" else value.dtype.str
    return {
        "array": [dtype, list(value.shape) if isinstance(value, np.ndarray) else None, encode(items, tensors, name)]
    }


def _plain_dtype(name: str) -> np.dtype[Any]:
    dtype = np.dtype(name)
    if dtype.kind not in "biufmMUS" or dtype.itemsize > 16:
        raise ValueError(f"unexpected dtype {name}")
    return dtype
