"""Finding the table in the first rows of a sheet or a CSV file: where it starts, and whether it has a header."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tallybayes.errors import InputError, did_you_mean, listed, quoted
from tallybayes.printable import counted
from tallybayes.sources.dates import is_date
from tallybayes.sources.numbers import readings
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.part import check_width
from tallybayes.sources.spelling import NO_VALUE

LABEL_NAMES = ("label", "labels", "class", "target", "category", "sentiment", "y", "标签", "类别")
TEXT_NAMES = ("text", "texts", "message", "review", "sentence", "content", "body", "comment", "title", "文本", "内容")
SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_COLUMNS_JUDGED = 60
_LIKELY, _CERTAIN = 0.5, 6  # Levels of `_header_evidence`.

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    start: int
    """The index of the first row of data."""
    columns: list[str]
    header: Row | None
    assumptions: list[str]


def find_layout(name: str, rows: Sequence[Row], options: ReadOptions) -> Layout:
    """The layout of a table from its first rows, blank ones included."""
    filled = [i for i, row in enumerate(rows) if i >= (options.skip_rows or 0) and not is_blank(row)]
    if not filled:
        raise InputError(f"{name} is empty.")
    width = Counter(len(rows[i]) for i in filled).most_common(1)[0][0]
    check_width(name, width)

    def evidence(i: int) -> float:
        return _header_evidence(rows[i], [rows[j] for j in filled if j > i and len(rows[j]) == len(rows[i])], options)

    top = filled[0]
    if options.skip_rows is None and options.header is not False:
        # A header follows a title, a blank row, or a row that is not as wide as the table.
        candidates = [top] + [
            i
            for i in filled[1:-1]
            if i <= _MOST_TITLE_ROWS and len(rows[i]) == width and _stands_apart(rows[:i], rows[i], top)
        ]
        scores = {i: evidence(i) for i in candidates}
        if _is_title(rows[top], width) and scores[top] < _CERTAIN:
            scores[top] = min(scores[top], 0)
        top = max((i for i in candidates if i == top or scores[i] >= _LIKELY), key=scores.__getitem__)
    named = options.header
    if named is None:
        score = evidence(top)
        named = score > 0 or (score == 0 and not str(options.label).isdigit())
        if len(rows[top]) == 1 and score < _LIKELY:
            named = False  # A short first text is no proof, and taking it for a name would lose a row.
    assumptions = ["a header" if named else "no header"]
    if any(not is_blank(row) for row in rows[:top]):
        assumptions.append(f"{counted(top, 'row')} above it skipped")
    if named:
        return Layout(top + 1, unique_names(rows[top]), rows[top], assumptions)
    return Layout(top, unique_names([""] * len(rows[top])), None, assumptions)


def is_blank(row: Row) -> bool:
    return not any(cell.strip() for cell in row)


def unique_names(header: Iterable[str]) -> list[str]:
    """A column with no name takes its number, and one whose name is taken gets its number after it."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = unicodedata.normalize("NFC", cell.strip().encode(errors="replace").decode()) or str(number)
        while name in names:
            name = f"{name}.{number}"
        names[name] = None
    return list(names)


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def match_column(wanted: str, columns: Sequence[str]) -> str | None:
    """The column of this name, in any letter case."""
    return wanted if wanted in columns else next((name for name in columns if folded(name) == folded(wanted)), None)


def find_column(wanted: str | int, columns: Sequence[str], where: str) -> str:
    """The column with this name or number. The first is 1 and the last is -1."""
    if found := match_column(str(wanted), columns):
        return found
    if re.fullmatch(r"-?[0-9]{1,9}", str(wanted)) and 0 < abs(number := int(wanted)) <= len(columns):
        return columns[number - (number > 0)]
    if columns[0] == "1" and columns[-1] == str(len(columns)):
        raise InputError(
            f"{where} has no column {quoted(wanted)}. It seems to have no header, so its columns are numbered from 1 "
            f"to {len(columns)}. If its first row does name the columns, add --header."
        )
    hint = did_you_mean(wanted, columns)
    raise InputError(f"{where} has no column {quoted(wanted)}.{hint} Its columns are: {listed(columns, 40)}.")


def _is_title(row: Row, width: int) -> bool:
    return width > 1 and (len(row) != width or (_count_filled(row) == 1 and bool(row[0].strip())))


def _stands_apart(above: Sequence[Row], row: Row, top: int) -> bool:
    if is_blank(above[-1]):
        return len(above) - top <= 12
    return all(len(other) != len(row) or 2 * _count_filled(other) <= _count_filled(row) for other in above)


def _count_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _header_evidence(row: Row, below: Sequence[Row], options: ReadOptions) -> float:
    """Above zero if `row` looks like names for the rows below it, and below zero if it looks like one of them."""
    cells = [cell.strip() for cell in row]
    if len(cells) > 2 and cells == [str(number) for number in range(len(cells))]:
        return len(cells)  # What pandas writes for columns with no names.
    expected = {folded(name) for name in (*options.expected, str(options.label or "")) if not _is_value(name)} - {""}
    score = 10.0 * len(expected.intersection(map(folded, cells)))
    for place, cell in enumerate(cells[:_COLUMNS_JUDGED]):
        column = [value for other in below if (value := other[place].strip()) not in NO_VALUE]
        if cell not in NO_VALUE:
            score += _name_evidence(cell, column)
    return score


def _name_evidence(cell: str, column: list[str]) -> float:
    counts = Counter(column)
    if folded(cell) in (*LABEL_NAMES, *TEXT_NAMES, "id") and counts[cell] <= max(1, len(column) / 20) and len(cell) > 1:
        return 3
    others = [value for value in column if value != cell][:20] or column[:1]
    if others and sum(map(_is_value, others)) >= 0.8 * len(others):
        return (-0.25 if re.fullmatch(r"(19|20)\d\d", cell) else -1) if _is_value(cell) else 2
    if cell in counts:
        return -2
    if len(cell.encode()) > 40 or len(cell.split()) > 4:
        return -0.75
    # In a column where nearly every value repeats, one that never does is likely to be its name.
    if column and sum(count == 1 for count in counts.values()) <= len(column) / 20:
        return 0.5
    lengths = sorted(map(len, column))
    return 0.25 if lengths and len(cell.split()) <= 2 and len(cell) < lengths[len(lengths) // 10] else 0


def _is_value(cell: str) -> bool:
    return len(cell) <= 40 and (bool(readings(cell)[0]) or is_date(cell))
