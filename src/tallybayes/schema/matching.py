"""When two cells are one category or one label, however each is typed or spelt."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.schema.missing import is_missing

TRUTHS = {
    **dict.fromkeys(("true", "yes", "t", "y", "1"), True),
    **dict.fromkeys(("false", "no", "f", "n", "0"), False),
}
"""The words for a boolean, each at its `loosest`."""

_TRUTH_CASES = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
_NUMERAL = re.compile(r"[-+]*[0-9]*\.?[0-9]*")


def cell_text(cell: Any) -> str | None:
    """A cell of any type as text, in which 1, 1.0 and "1" are the same. None if it is missing or blank."""
    if isinstance(cell, str):
        # A lone surrogate is spelt out, since Arrow and databases cannot hold one.
        text = str(cell) if cell.isascii() else cell.encode(errors="backslashreplace").decode()
        return text if text.strip() else None
    if is_missing(cell):
        return None
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, float | np.floating | Decimal):
        return str(int(cell)) if abs(float(cell)) < 1e30 and cell == int(cell) else repr(float(cell))
    if isinstance(cell, bytes):
        return cell_text(cell.decode(errors="backslashreplace"))
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell)


def canonical(text: str) -> str:
    """The form in which a category is counted: trimmed, with accents composed, "1.0" as "1" and "True" as "true"."""
    text = (text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")).strip()
    if text[-2:] == ".0" and text.isascii() and text[:-2].removeprefix("-").isdigit():
        return text[:-2]
    return _TRUTH_CASES.get(text, text)


def folded(text: str) -> str:
    """Text without its letter case, its width and the spaces around it."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def loosest(text: str) -> str:
    """Text without what people and spreadsheets vary: case, width, a last full stop, and a numeral's padding zeros."""
    return unpadded(folded(text).rstrip(". "))


def unpadded(text: str) -> str:
    """A numeral such as "+02.50" as "2.5". Any other text stays as it is."""
    if not text or not _NUMERAL.fullmatch(text):
        return text
    return (text.rstrip("0").rstrip(".") if "." in text else text).lstrip("+0") or "0"


class Matcher:
    """Finds the known category or label that a cell stands for.

    A cell matches the value that is written just like it, or else has the same `canonical` form. A loose match also
    takes the one value, if there is only one, that is the same at its `loosest`, or is the same boolean.

    >>> known = Matcher(["Yes", "No", 2.5])
    >>> known.match("YES"), known.match(False), known.match("2.50"), known.match("maybe")
    ('Yes', 'No', 2.5, None)
    """

    def __init__(self, values: Iterable[Any]) -> None:
        self._texts = [(text, value) for value in values if (text := cell_text(value))]

    def match(self, cell: Any, loosely: bool = True) -> Any:
        """The known value, or None if there is none."""
        if (text := cell_text(cell)) is None:
            return None
        known = self._as_written.get(text)
        known = self._canonical.get(canonical(text)) if known is None else known
        return self.loose.get(loosest(text)) if known is None and loosely else known

    @cached_property
    def loose(self) -> dict[str, Any]:
        """The known values by the `loosest` forms that match them. None where several have one form."""
        by_form = _only(self._texts, loosest)
        # Among other values, a single letter or digit means something else: in colours, y is yellow.
        words = [(form, value) for form, value in by_form.items() if form in TRUTHS]
        by_truth = _only([pair for pair in words if len(pair[0]) > 1 or len(words) == len(by_form)], TRUTHS.get)
        return {word: by_truth[truth] for word, truth in TRUTHS.items() if truth in by_truth} | by_form

    @cached_property
    def _as_written(self) -> dict[str, Any]:
        return dict(reversed(self._texts))

    @cached_property
    def _canonical(self) -> dict[str, Any]:
        return {canonical(text): value for text, value in reversed(self._texts)}


def match_column(wanted: Any, columns: Iterable[Any]) -> Any:
    """The column of this name, or else the first whose name differs only in letter case, width or type. Or None."""
    if wanted in (names := list(columns)):
        return wanted
    form = folded(str(wanted))
    return next((name for name in names if folded(str(name)) == form), None)


def _only(pairs: Iterable[tuple[str, Any]], key: Callable[[str], Any]) -> dict[Any, Any]:
    found: dict[Any, Any] = {}
    for text, value in pairs:
        form = key(text)
        found[form] = None if form in found else value
    return found
