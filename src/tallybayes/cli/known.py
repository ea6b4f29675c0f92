"""Matching a file's cells to the classes or categories that a model knows, however each side spells them."""

import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from tallybayes.arrays import Array
from tallybayes.table.inputs.cells import category, loosest, number, spelling
from tallybayes.table.inputs.columns import distinct


class Known:
    """A cell is the known value that is written just like it, or else the one that differs only in spelling."""

    def __init__(self, values: Sequence[Any], missing: Collection[str] = ()) -> None:
        self.values, self._missing = values, missing
        self.are_text = all(isinstance(value, str) for value in values)
        self._as_written = {str(value): value for value in values}

    def match(self, cells: pa.Array, read: pa.Array) -> tuple[list[Any], Array]:
        """Some values, and each row's place among them. A cell that matches none stays as it was `read`."""
        written, places = distinct(pa.chunked_array([cells]))
        rows = np.zeros(len(written), np.int64)
        rows[places] = np.arange(len(places))
        return list(map(self._value, written, read.take(rows).to_pylist())), places

    def column(self, cells: pa.Array, read: pa.Array, as_objects: bool) -> Any:
        """The matched cells, in Arrow's form unless their types are mixed or they are wanted as objects."""
        values, places = self.match(cells, read)
        if not as_objects:
            with suppress(pa.ArrowException):
                return pa.array(values, pa.string() if self.are_text else None).take(places)
        return np.fromiter(values, object, len(values))[places]

    def _value(self, cell: Any, read: Any) -> Any:
        if (text := spelling(cell)) is None or text.strip() in self._missing:
            return None
        known = self._as_written.get(str(cell))
        if known is not None or (known := self._respelling(text, read)) is not None:
            return known
        if self.are_text:
            return spelling(read)
        with suppress(TypeError, ValueError):
            return self._numbers.get(number(cell), read)
        return read

    def _respelling(self, text: str, read: Any) -> Any:
        return self._respelt.get(_plainest(text))

    @cached_property
    def _respelt(self) -> dict[str, Any]:
        return {_plainest(spelling(value) or ""): value for value in reversed(self.values)}

    @cached_property
    def _numbers(self) -> dict[float, Any]:
        return {value: value for value in self.values if isinstance(value, float)}


class KnownCategories(Known):
    """A cell also matches the one known value, if there is just one, that is the same at its `loosest`."""

    def _respelling(self, text: str, read: Any) -> Any:
        known = super()._respelling(text, read)
        # The mark NA stays missing beside the category Na.
        return self._loosely.get(loosest(text)) if known is None and read is not None else known

    @cached_property
    def _loosely(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for text, value in self._respelt.items():
            key = loosest(text)
            found[key] = None if key in found else value
        return found


def _plainest(text: str) -> str:
    return category(unicodedata.normalize("NFC", text).replace("\xa0", " ").strip())
