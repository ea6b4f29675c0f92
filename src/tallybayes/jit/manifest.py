"""The kernels and derived tables that ordinary use needs, with their argument types, so as to build them in advance.

`manifest.jsonl` lists them in the order of first use. `python -m tests.jit.ordinary_use` rewrites it.
"""

import json
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from numba import types

PATH = Path(__file__).with_suffix(".jsonl")


class Entry(NamedTuple):
    group: str  # Whose first `train` and `predict` need it: "text", "table", "both" or "mail". Otherwise "later".
    name: str  # As `module:attribute`.
    arguments: list[Any] | None  # A kernel's types. None for a function that returns a derived table.

    @property
    def announced(self) -> str:
        """Its name as `on_compile` gives it."""
        found = resolve_name(self.name)
        return f"{found.__module__}:{found.__name__}"

    def build(self) -> None:
        """Put it in the cache, unless it is there."""
        if self.arguments is None:
            resolve_name(self.name)()
        else:
            resolve_name(self.name).compile(tuple(map(_type, self.arguments)))


@cache
def entries() -> list[Entry]:
    return [Entry(*json.loads(line)) for line in PATH.read_text(encoding="utf-8").splitlines()]


def _type(spelt: Any) -> Any:
    """The type for `"int64"`, for an array such as `"const uint8 1C"`, or for a tuple `[...]` or `{class: [...]}`."""
    if isinstance(spelt, list):
        return types.BaseTuple.from_types([_type(item) for item in spelt])
    if isinstance(spelt, dict):
        ((name, items),) = spelt.items()
        return types.BaseTuple.from_types([_type(item) for item in items], resolve_name(name))
    element, _, shape = spelt.removeprefix("const ").partition(" ")
    kind = getattr(types, element)
    return types.Array(kind, int(shape[0]), shape[1], readonly=spelt.startswith("const ")) if shape else kind
