"""Numbers as people write them: `1,234.5`, `1.234,5`, `1 234,5`, `(12)`, `−3`, `$5`, `4.50 DR`, `12 kg`."""

import re
import unicodedata
from collections.abc import Iterable

_CURRENCY = "[$€£¥₹₩₽]"
_SIDE = "[DC][Rr]"  # A bank's debit, which is negative, or its credit.
_WRITTEN = re.compile(
    rf"(?P<sign>[-+(]?) ?(?:(?P<before>{_CURRENCY}) ?)?(?P<inner>[-(]?) ?"
    r"(?P<digits>[0-9][0-9.,' ]{0,60}?|[.,][0-9]+)(?P<exponent>[eE][-+]?[0-9]+)?"
    rf"(?P<after> ?(?:{_CURRENCY}|%|°[CF]?)| (?!{_SIDE}$)[^\W\d][\w/]{{0,7}})?(?P<end>[-)]?)(?P<side> ?{_SIDE})?"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{groups}' ][0-9]{{2,3}})*[{groups}' ][0-9]{{3}})(?:[{mark}][0-9]*)?"
    )
    for mark, groups in (".,", ",.")
}
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)


def is_plain(cell: str | bytes) -> bool:
    """Whether a cell is a number such as `-12.5`, which `float` reads as a column with decimal points would."""
    return isinstance(cell, str) and _PLAIN.fullmatch(cell) is not None


def readings(cell: str) -> tuple[dict[str, float], str]:
    """The value of a cell under each decimal mark that makes sense of it, and its unit."""
    if _INFINITY.fullmatch(cell):
        return dict.fromkeys(_DIGITS, float(cell)), ""
    written = _WRITTEN.fullmatch(unicodedata.normalize("NFKC", cell).replace("−", "-").replace("’", "'"))
    if not written:
        return {}, ""
    signs = written["sign"] + written["inner"] + written["end"]
    if signs not in ("", "+", "-", "()") or (signs and written["side"]):
        return {}, ""
    is_negative = signs in ("-", "()") or "D" in (written["side"] or "")
    sign, digits, exponent = "-" * is_negative, written["digits"], written["exponent"] or ""
    values = {
        mark: float(sign + re.sub(f"[^0-9{mark}]", "", digits).replace(mark, ".") + exponent)
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(digits)
    }
    return values, ((written["before"] or "") + (written["after"] or "")).strip()


def parse_number(cell: str, decimal: str | None) -> tuple[float | None, str]:
    """The cell's value, or None, and its unit. `decimal` settles only what could be read both ways, as `1,234` can."""
    values, unit = readings(cell)
    if len(values) == 1:
        return next(iter(values.values())), unit
    return None if decimal is None and "," in cell else values.get(decimal or "."), unit


def shown_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark of most of the cells that can be read only one way."""
    marks = [next(iter(values)) for values, _ in map(readings, cells) if len(values) == 1]
    return max(".,", key=marks.count) if marks else None
