"""What a cell means as a number, a date or a category, whatever type it came in."""

import math
import unicodedata
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from tallybayes.core.factorize import is_missing
from tallybayes.errors import quoted

GAPS = frozenset({"", "?", "-", "na", "n/a", "nan", "nat", "null", "none"})
"""How a missing number or date is spelt."""

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
NO_CATEGORY = frozenset({"?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *_SPREADSHEET_ERRORS})
"""How files spell a missing category. A model scores these as missing, unless it has learnt them as values."""

TRUTH_WORDS = {"True": "true", "False": "false", "TRUE": "true", "FALSE": "false"}

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def spelling(cell: Any) -> str | None:
    """A cell as a category, so that 1, 1.0 and "1" are one value. None if it is missing or blank."""
    if isinstance(cell, str):
        # A lone surrogate is spelt out, since Arrow and databases cannot hold one.
        text = str(cell) if cell.isascii() else cell.encode(errors="backslashreplace").decode()
        return text if text.strip(" ") else None
    if is_missing(cell):
        return None
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, float | np.floating | Decimal):
        return str(int(cell)) if abs(float(cell)) < 1e30 and cell == int(cell) else repr(float(cell))
    if isinstance(cell, bytes):
        return spelling(cell.decode(errors="backslashreplace"))
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell)


def category(text: str) -> str:
    """The one form of a `spelling` that other programs write otherwise: " a" is "a", "1.0" is "1", "True" is "true"."""
    text = text.strip(" ")
    if text[-2:] == ".0" and text.isascii() and text[:-2].removeprefix("-").isdigit():
        return text[:-2]
    return TRUTH_WORDS.get(text, text)


def loosest(text: str) -> str:
    """A `spelling` without what people and spreadsheets vary: case, width, a last full stop, a code's leading zeros."""
    text = category(unicodedata.normalize("NFKC", text).strip()).casefold().rstrip(". ")
    return (text.lstrip("0") or "0") if text.isdigit() else text


def number(cell: Any) -> float:
    """A cell as a number, or NaN if it is missing. Raises ValueError or TypeError if it is neither."""
    if type(cell) is float or type(cell) is int:
        return float(cell)
    if isinstance(cell, str) and "_" in cell:  # Python would read "1_2" as 12.
        raise ValueError(cell)
    return math.nan if _is_gap(cell) else float(cell)


def is_numeral(cell: Any) -> bool:
    """Whether `number` reads it."""
    try:
        number(cell)
    except (TypeError, ValueError, OverflowError):
        return False
    return True


def seconds(cell: Any) -> float:
    """As `number`, for a moment since 1970, a time of day or a duration. A moment with no zone is taken as UTC."""
    if _is_gap(cell):
        return math.nan
    if isinstance(cell, str):
        text = "0" * (cell.strip()[1:2] == ":") + cell.strip()
        cell = (time if text[2:3] == ":" else datetime).fromisoformat(text)
    if isinstance(cell, np.datetime64):
        cell = cell - np.datetime64(0, "s")
    if isinstance(cell, np.timedelta64):
        return float(cell / np.timedelta64(1, "s"))
    if isinstance(cell, time):
        cell = datetime.combine(_EPOCH, cell)
    elif isinstance(cell, date) and not isinstance(cell, datetime):
        cell = datetime.combine(cell, time())
    if isinstance(cell, datetime):
        cell = (cell if cell.tzinfo else cell.replace(tzinfo=UTC)) - _EPOCH
    return float(cell / timedelta(seconds=1))


def kind_setting(name: Any, kind: str) -> str:
    """How to set a column's kind, for a message."""
    return f'columns={{{quoted(name)}: "{kind}"}} (on the command line, --kind {quoted(f"{name}={kind}")})'


def _is_gap(cell: Any) -> bool:
    return cell.strip().lower() in GAPS if isinstance(cell, str) else is_missing(cell)
