"""Several labels written in one cell: as a list, or with a separator between them."""

import ast
import json
import re
import unicodedata
from contextlib import suppress
from typing import Any

WRITTEN_LIST = r"""^\s*\[\s*(?:(?:"|').*(?:"|')\s*)?\]\s*$"""
"""What shows that a column holds lists. `[0, 10]` does not, as it may be the name of a range."""

_LIST = re.compile(r"(?s)\s*\[.*\]\s*")
_NO_COMMA = re.compile(r"""(?<=[^\s,\[\\]['"])\s+(?=['"])|(?<=\d)\s+(?=\d[\d\s]*\]$)""")  # As NumPy prints an array.
_LONGEST_LITERAL = 10_000


def labels_in(cell: str, separator: str | None) -> list[Any]:
    """The labels of one cell, without spaces around them. A list may be written as JSON, Python or NumPy do."""
    items = [_cleaned(item) if isinstance(item, str) else item for item in _items(cell, separator)]
    return [item for item in items if item is not None and item != ""]


def _items(cell: str, separator: str | None) -> list[Any]:
    if _LIST.fullmatch(cell):
        with suppress(ValueError, RecursionError):
            return list(json.loads(cell))
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            if len(cell) < _LONGEST_LITERAL:
                return list(ast.literal_eval(_NO_COMMA.sub(",", cell.strip())))
    return list(cell.split(separator)) if separator else [cell]


def _cleaned(text: str) -> str:
    text = text.strip()
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")
