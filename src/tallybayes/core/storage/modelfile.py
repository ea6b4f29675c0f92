"""The model file: safetensors, with a version, a checksum and a record in its metadata. See docs/model-file.md."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from tallybayes.arrays import Array, Record
from tallybayes.atomic import replacing
from tallybayes.core.storage import tagged_json
from tallybayes.core.storage.migration import migrated
from tallybayes.errors import ModelFileError

FORMAT = "tallybayes"
VERSION = 2


def write_record(path: str | os.PathLike[str], record: Record) -> None:
    tensors: dict[str, Array] = {}
    # The record is a tensor too, since safetensors limits the size of its header.
    text = json.dumps(tagged_json.encode(record, tensors), separators=(",", ":"), allow_nan=False)
    tensors["record"] = np.frombuffer(text.encode(), np.uint8)
    header: Record = {"__metadata__": {FORMAT: f"{VERSION} {_checksum(tensors)}"}}
    # The library would first copy all the tensors into one string. The widest come first, so that each is aligned.
    end, ordered = 0, sorted(tensors.items(), key=lambda item: (-item[1].itemsize, item[0]))
    for name, tensor in ordered:
        dtype = "BOOL" if tensor.dtype == bool else f"{tensor.dtype.kind.upper()}{8 * tensor.itemsize}"
        header[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": [end, end := end + tensor.nbytes]}
    start = json.dumps(header, separators=(",", ":")).encode()
    start += b" " * (-len(start) % 8)
    with replacing(path) as file:
        file.write(len(start).to_bytes(8, "little") + start)
        file.writelines(tensor.reshape(-1).view(np.uint8).data for _, tensor in ordered)


def read_record(path: str | os.PathLike[str]) -> Record:
    with Path(path).open("rb") as file:
        start = file.read(1 << 16)
    try:
        with safetensors.safe_open(os.fspath(path), framework="np") as opened:
            stamp = (opened.metadata() or {}).get(FORMAT)
            if stamp is None:
                raise _foreign(path)
            version, _, checksum = stamp.partition(" ")
            _check_version(path, version)
            tensors = {name: opened.get_tensor(name) for name in opened.keys()}  # noqa: SIM118 (it is no dict)
    except (safetensors.SafetensorError, TypeError):
        if FORMAT.encode() in start and start[8:9] == b"{":
            raise damaged(path, "it is cut short, or its header was altered") from None
        raise _foreign(path) from None
    if checksum != _checksum(tensors):
        raise damaged(path, "its checksum does not match its contents")
    try:
        return migrated(dict(tagged_json.decode(json.loads(tensors["record"].tobytes()), tensors)), int(version))
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise damaged(path, f"its record cannot be read: {error}") from None


def damaged(path: str | os.PathLike[str], reason: str) -> ModelFileError:
    return ModelFileError(f"The model file {path} is damaged: {reason}. Restore it from a copy, or train it again.")


def stored(record: Record, name: str, dtype: Any, *shape: int | None, least: float | None = None) -> Array:
    """An array from a loaded record, checked before any kernel sees it. None in `shape` allows any length."""
    array = record[name]
    require(isinstance(array, np.ndarray) and array.dtype == dtype and array.ndim == len(shape), f"the type of {name}")
    require(all(want in (None, got) for want, got in zip(shape, array.shape, strict=True)), f"the shape of {name}")
    require(array.dtype.kind != "f" or np.isfinite(array).all(), f"a value of {name}")
    require(least is None or (array >= least).all(), f"a value of {name}")
    checked: Array = np.require(array, requirements=["C", "W", "A"])
    return checked


def require(condition: object, what: str) -> None:
    """Refuse a loaded record in which `what` is impossible."""
    if not condition:
        raise ValueError(f"{what} is impossible")


def _foreign(path: str | os.PathLike[str]) -> ModelFileError:
    return ModelFileError(f"{path} is not a tallybayes model file, or is too short or damaged to tell.")


def _check_version(path: str | os.PathLike[str], version: str) -> None:
    if version.isascii() and version.isdigit() and int(version[:18]) > VERSION:
        raise ModelFileError(
            f"{path} has format version {version[:18]}, from a newer tallybayes; this one reads up to version "
            f"{VERSION}. Upgrade tallybayes."
        )
    if version not in map(str, range(1, VERSION + 1)):
        raise damaged(path, "it has no valid format version")


def _checksum(tensors: dict[str, Array]) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {list(tensor.shape)}\n".encode())
        digest.update(tensor.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
