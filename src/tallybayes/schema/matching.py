"""When two cells are one category or one label, however each is typed or spelt."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np

from tallybayes.schema.missing import is_missing

TRUTHS = {
    **dict.fromkeys(("true", "yes", "t", "y", "1"), True),
    **dict.fromkeys(("false", "no", "f", "n", "0"), False),
}
"""The words for a boolean, each at its `loosest`."""

_TRUTH_CASES = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
_MANY_CLASSES = 200
_WHOLE_NUMBER = re.compile("-?[0-9]{1,18}")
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
    if isinstance(cell, np.datetime64):
        cell = cell.astype("M8[us]").item()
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

    def __init__(self, values: Iterable[Any] = ()) -> None:
        self.by_loosest: dict[str, Any] = {}  # None where several values have one form.
        self._as_written: dict[str, Any] = {}
        self._canonical: dict[str, Any] = {}
        self.extend(values)

    def extend(self, values: Iterable[Any]) -> None:
        """Come to know more values."""
        for value in values:
            if (text := cell_text(value)) and text not in self._as_written:
                self._as_written[text], form = value, loosest(text)
                self._canonical.setdefault(canonical(text), value)
                self.by_loosest[form] = None if form in self.by_loosest else value

    def match(self, cell: Any, loosely: bool = True) -> Any:
        """The known value, or None if there is none."""
        if (text := cell_text(cell)) is None:
            return None
        known = self._as_written.get(text)
        known = self._canonical.get(canonical(text)) if known is None else known
        if known is not None or not loosely:
            return known
        form = loosest(text)
        return self.by_loosest.get(form) if form in self.by_loosest or form not in TRUTHS else self._boolean(form)

    def _boolean(self, word: str) -> Any:
        known = [form for form in TRUTHS if form in self.by_loosest]
        # Among other values, a single letter or digit means something else: in colours, y is yellow.
        known = [form for form in known if len(form) > 1 or len(known) == len(self.by_loosest)]
        same = [form for form in known if TRUTHS[form] == TRUTHS[word]]
        return self.by_loosest[same[0]] if len(same) == 1 else None


def match_labels(labels: list[Any], classes: Collection[Any], loosely: bool) -> list[Any]:
    """Each label as the class that it spells. A new one stays, but takes the type of classes that are all numerals."""
    first = next(iter(classes))
    if not loosely and len(classes) > _MANY_CLASSES and all(type(label) is type(first) for label in labels):
        return labels  # Searching them all for each new one would take quadratic time.
    known = Matcher(classes)
    are_numerals = all(map(_WHOLE_NUMBER.fullmatch, known.by_loosest))

    def matched(label: Any) -> Any:
        # Whatever gave a label another type, such as a reader that makes "01" 1 or "Yes" True, has lost its spelling.
        is_retyped = isinstance(label, str) != isinstance(first, str)
        if label in classes or (found := known.match(label, loosely or is_retyped)) is not None:
            return label if label in classes else found
        text = canonical(cell_text(label) or "")
        is_numeral = are_numerals and _WHOLE_NUMBER.fullmatch(text) and type(first) in (str, int, float)
        return type(first)(text) if is_numeral and is_retyped else label

    return list(map(matched, labels))


def match_column(wanted: Any, columns: Iterable[Any]) -> Any:
    """The column of this name, or else the first whose name differs only in letter case, width or type. Or None."""
    return match_columns([wanted], columns)[wanted]


def match_columns(wanted: Iterable[Any], columns: Iterable[Any]) -> dict[Any, Any]:
    """`match_column` for each of many names."""
    names = dict.fromkeys(columns)
    found = {name: name if name in names else None for name in wanted}
    if lacking := [name for name in found if name not in names]:
        by_form = {folded(str(name)): name for name in reversed(names)}
        found |= {name: by_form.get(folded(str(name))) for name in lacking}
    return found
