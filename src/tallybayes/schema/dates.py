"""Dates and times as people write them: `2024-01-31`, `31/01/2024`, `1/31/24 2:30 PM`, `31 Jan 2024`."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? +|,? *[星周]期?[一二三四五六日天]", re.IGNORECASE)
_MONTH_NUMBERS = {name[:length]: n for n, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, None)}
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[AP]M)?"
    r" ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_EITHER_WAY, *_ONE_WAY = (
    re.compile(day + _TIME, re.IGNORECASE)
    for day in (
        rf"(?P<day>\d\d?)(?P<mark>[-/])(?P<month>\d\d?)(?P=mark){_YEAR}",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        rf"(?P<day>\d\d?)[- ](?P<month>[a-z]{{3,9}})\.?,?[- ]{_YEAR}",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
)
_SPAN = re.compile(
    r"(?:(?P<days>-?\d{1,5}) days?,? ?)?"
    r"(?:(?P<sign>[-+]?)(?P<hours>\d{1,6}):(?P<minutes>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))?"
    r"(?: ?(?P<half>[AP]M))?)?",
    re.IGNORECASE,
)


def parse_date(cell: str, order: str | None) -> datetime | None:
    """The moment in a cell, in UTC if it names a zone. `order` is how to read `01/02/2024`."""
    cell = _WEEKDAY.sub("", cell)
    written = next(filter(None, (pattern.fullmatch(cell) for pattern in (_EITHER_WAY, *_ONE_WAY))), None)
    if not written:
        return _parse_iso(cell)
    if written.re is _EITHER_WAY and order is None:
        moments = {parse_date(cell, "dmy"), parse_date(cell, "mdy")} - {None}
        return moments.pop() if len(moments) == 1 else None
    day, month, year = written["day"], written["month"], int(written["year"])
    hour = _hour(int(written["hour"] or 0), written["half"])
    if written.re is _EITHER_WAY and order == "mdy":
        day, month = month, day
    if len(written["year"]) == 2:
        year += 2000 if year < 69 else 1900
    zone = re.sub("Z|UTC|GMT", "", (written["zone"] or "").upper()) or "Z"
    try:
        calendar = f"{year:04}-{int(_MONTH_NUMBERS.get(month.lower(), month)):02}-{int(day):02}"
        clock = f"{hour:02}:{written['minute'] or '00'}:{written['second'] or '00'}"
        return datetime.fromisoformat(f"{calendar}T{clock}{zone}").astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        return None


def parse_span(cell: str) -> datetime | None:
    """The moment that is a time of day or a duration, such as `2:30 PM` or `2 days 01:00`, after the start of 1970."""
    if not (written := cell and _SPAN.fullmatch(cell)):
        return None
    hours = _hour(int(written["hours"] or 0), written["half"])
    clock = timedelta(hours=hours, minutes=int(written["minutes"] or 0), seconds=float(written["seconds"] or 0))
    return datetime(1970, 1, 1) + timedelta(int(written["days"] or 0)) + (-clock if written["sign"] == "-" else clock)


def is_date(cell: str) -> bool:
    """Whether a cell is plainly a day. `20240131` is rather a number, and `14:30` a time of day."""
    return not cell.isdigit() and cell[2:3] != ":" and bool(parse_date(cell, "dmy") or parse_date(cell, "mdy"))


def is_time_of_day(cell: str) -> bool:
    return bool(re.fullmatch(r"([01]?\d|2[0-3])(:[0-5]\d){1,2}(\.\d+)?( ?[AP]M|Z|[-+]\d\d:\d\d)?", cell, re.IGNORECASE))


def shown_order(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The order of day and month that the cells prove, if any, and one cell whose meaning depends on it."""
    only, unclear = [], None
    for cell in filter(_EITHER_WAY.fullmatch, (_WEEKDAY.sub("", cell) for cell in cells)):
        day_first, month_first = parse_date(cell, "dmy"), parse_date(cell, "mdy")
        if bool(day_first) != bool(month_first):
            only.append("dmy" if day_first else "mdy")
        elif day_first != month_first:
            unclear = unclear or cell
    return (only[0] if len(set(only)) == 1 else None), unclear


def seconds(cell: Any) -> float:
    """A moment as seconds since 1970, or a time of day or a duration as seconds. A moment with no zone is in UTC."""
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


def _parse_iso(cell: str) -> datetime | None:
    """The rarer forms of ISO 8601, such as `20240131T1430` and `14:30:00+01:00`."""
    try:
        moment = datetime.fromisoformat(f"1970-01-01T{cell}" if cell[2:3] == ":" else cell)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None


def _hour(written: int, half: str | None) -> int:
    return written % 12 + 12 * (half.upper() == "PM") if half else written
