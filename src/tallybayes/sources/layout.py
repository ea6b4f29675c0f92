"""Finding the table in the first rows of a sheet or a CSV file: where it starts, and whether it has a header."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from tallybayes.errors import InputError, did_you_mean, listed, quoted
from tallybayes.printable import counted
from tallybayes.schema.dates import is_date
from tallybayes.schema.matching import folded, match_column
from tallybayes.schema.missing import is_no_value
from tallybayes.schema.numbers import readings
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.part import check_width

LABEL_NAMES = ("label", "labels", "class", "target", "category", "sentiment", "y", "标签", "类别")
TEXT_NAMES = ("text", "texts", "message", "review", "sentence", "content", "body", "comment", "title", "文本", "内容")
SAMPLE_ROWS = 200
_MOST_TITLE_ROWS, _MOST_SUMMARY_ROWS = 60, 12
_COLUMNS_JUDGED = 60
_LIKELY, _STRONG, _CERTAIN = 0.5, 2, 6  # Levels of `_header_evidence`.
_IMPORT_ID = re.compile(r"""\s*\{\s*["']ImportId["']""")

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    start: int
    """The index of the first row of data."""
    columns: list[str]
    header: Row | None
    assumptions: list[str]
    subheaders: int = 0
    """How many rows between the header and the data describe the columns."""


def find_layout(name: str, rows: Sequence[Row], options: ReadOptions) -> Layout:
    """The layout of a table from its first rows, blank ones included."""
    guessing = options.skip_rows is None and options.header is not False
    first = end_of_notes(rows, options) if guessing else options.skip_rows or 0
    filled = [i for i, row in enumerate(rows) if i >= first and not is_blank(row)]
    if not filled:
        raise InputError(f"{name} is empty.")
    width = Counter(len(rows[i]) for i in filled).most_common(1)[0][0]
    check_width(name, width)

    def evidence(i: int) -> float:
        return _header_evidence(rows[i], [rows[j] for j in filled if j > i and len(rows[j]) == len(rows[i])], options)

    top = filled[0]
    # Qualtrics writes three rows above the answers: names, questions and identifiers.
    ids = next((n for n, i in enumerate(filled[:3]) if n and _IMPORT_ID.match(rows[i][0] or rows[i][-1])), 0)
    if guessing and not ids:
        # A header follows a title, a blank row, or a row that is not as wide as the table.
        candidates = [top] + [
            i
            for i in filled[1:-1]
            if i <= _MOST_TITLE_ROWS and len(rows[i]) == width and _stands_apart(rows[:i], rows[i], top)
        ]
        # Below many notes as wide as the table, only plain names after a blank row will do.
        late = [i for i in filled[1:-1] if i <= _MOST_TITLE_ROWS and is_blank(rows[i - 1]) and rows[i] != rows[top]]
        candidates += [i for i in late if i not in candidates and len(rows[i]) == width and evidence(i) >= 2 * _STRONG]
        scores = {i: evidence(i) for i in candidates}
        if _is_title(rows[top], width) and scores[top] < _CERTAIN:
            scores[top] = min(scores[top], 0)
        top = max((i for i in candidates if i == top or scores[i] >= _LIKELY), key=scores.__getitem__)
    named = True if ids and options.header is None else options.header
    if named is None:
        score = evidence(top)
        named = score > 0 or (score == 0 and not str(options.label).isdigit())
        if len(rows[top]) == 1 and score < _LIKELY:
            named = False  # A short first text is no proof, and taking it for a name would lose a row.
    assumptions = ["a header" if named else "no header"]
    if any(not is_blank(row) for row in rows[:top]):
        assumptions.append(f"{counted(top, 'row')} above it skipped")
    if named:
        below = [i for i in filled if i > top]
        extra = ids or int(_describes_columns([rows[i] for i in below if len(rows[i]) == len(rows[top])]))
        return Layout([top, *below][extra] + 1, unique_names(rows[top]), rows[top], assumptions, extra)
    return Layout(top, unique_names([""] * len(rows[top])), None, assumptions)


def end_of_notes(rows: Sequence[Row], options: ReadOptions) -> int:
    """The index of a header that follows narrower lines of notes, which may outnumber the table's rows, or else 0."""
    filled = [i for i, row in enumerate(rows) if not is_blank(row)]
    runs = [list(run) for _, run in groupby(filled, lambda i: len(rows[i]))]
    tables = [run for run in runs if len(run) > 2 or (len(run) == 2 and is_blank(rows[run[0] - 1]))]
    table = max(tables, key=lambda run: len(rows[run[0]]), default=None)
    if table is None or table is runs[0] or table[0] > _MOST_TITLE_ROWS:
        return 0
    # Longer runs below it, or of three columns or more above it, are the table, unless they are a short summary.
    most_above = max(len(table), _MOST_SUMMARY_ROWS * is_blank(rows[table[0] - 1]))
    for run in runs:
        if len(run) > len(table) if run[0] > table[0] else len(run) > most_above and len(rows[run[0]]) > 2:
            return 0
    needed = _LIKELY if table is runs[-1] and len(table) > 5 else _STRONG
    return table[0] if _header_evidence(rows[table[0]], [rows[i] for i in table[1:]], options) >= needed else 0


def without_trailing_cells(rows: Sequence[Row]) -> list[Row]:
    """The rows without the empty cell after a separator that ends each of them, but does not end their header."""
    for top, header in enumerate(rows[:_MOST_TITLE_ROWS]):
        width, below = len(header), rows[top + 1 :]
        if width > 1 and below and len(below[0]) == width + 1 and not is_blank(header[-1:]):
            wider = [row for row in below if len(row) > width]
            if all(is_blank(row[width:]) for row in wider):
                return [*rows[: top + 1], *(row[:width] for row in below)]
    return list(rows)


def has_names_or_values(rows: Sequence[Row], options: ReadOptions) -> bool:
    """Whether rows of one width show that they are a table: by a header, or by numbers or dates in a third of it."""
    columns = [*zip(*(row[:_COLUMNS_JUDGED] for row in rows[1:20]), strict=True)]
    if len(rows) > 2 and 3 * sum(map(_holds_values, columns)) >= len(columns):
        return True
    return len(rows) > 1 and _header_evidence(rows[0], rows[1:], options) >= _STRONG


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


def find_column(wanted: str | int, columns: Sequence[str], where: str) -> str:
    """The column with this name or number. The first is 1 and the last is -1."""
    if found := match_column(str(wanted), columns):
        return str(found)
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
        return len(above) - top <= _MOST_SUMMARY_ROWS or all(
            _count_filled(other) < _count_filled(row) for other in above
        )
    return all(len(other) != len(row) or 2 * _count_filled(other) <= _count_filled(row) for other in above)


def _describes_columns(rows: Sequence[Row]) -> bool:
    """Whether the first row holds units or questions: no value, nothing that recurs, and words above the numbers."""
    columns = [*zip(*(row[:_COLUMNS_JUDGED] for row in rows[:30]), strict=True)] if len(rows) > 3 else []
    if any(cell.strip() and (cell in others or _is_value(cell.strip())) for cell, *others in columns):
        return False
    words = [word for cell, *others in columns if not is_no_value(word := cell.strip()) and _holds_values(others)]
    if not words or any(re.match(r"\W*\d", word) for word in words):
        return False
    # One word may be a gap in a row of data, such as `unknown`, unless the row holds nothing else.
    return len(set(words)) > 1 or len(words) == _count_filled(rows[0])


def _holds_values(column: Sequence[str]) -> bool:
    present = [cell for cell in map(str.strip, column) if not is_no_value(cell)]
    return bool(present) and all(map(_is_value, present))


def _count_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row[:_COLUMNS_JUDGED])


def _header_evidence(row: Row, below: Sequence[Row], options: ReadOptions) -> float:
    """Above zero if `row` looks like names for the rows below it, and below zero if it looks like one of them."""
    cells = [cell.strip() for cell in row]
    if len(cells) > 2 and cells == [str(number) for number in range(len(cells))]:
        return len(cells)  # What pandas writes for columns with no names.
    expected = {folded(name) for name in (*options.expected, str(options.label or "")) if not _is_value(name)} - {""}
    score = 10.0 * len(expected.intersection(map(folded, cells)))
    for place, cell in enumerate(cells[:_COLUMNS_JUDGED]):
        column = [value for other in below if not is_no_value(value := other[place].strip())]
        if not is_no_value(cell):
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
