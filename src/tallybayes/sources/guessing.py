"""Guessing each column's kind and spelling from a sample of its cells."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.errors import InputError, quoted
from tallybayes.sources.dates import is_date, is_time_of_day, parse_span, shown_order
from tallybayes.sources.numbers import readings, shown_decimal
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.spelling import Spelling
from tallybayes.sources.units import FRACTIONS

_LONGEST_VALUE = 40
_ROWS_JUDGED = 1000
_LARGEST_FRACTION = 10
# Leading zeros, or more digits than a float keeps.
_IDENTIFIER = r"^(0[0-9]+|[0-9]{16,})$"


def guess_kind(cells: pa.Array, missing: tuple[str, ...]) -> str:
    """The kind of `Spelling` that suits these cells."""
    if (pc.mean(pc.binary_length(cells)).as_py() or 0) > _LONGEST_VALUE:
        return "text"
    present = Spelling("number", missing=missing).present(cells).drop_null()
    if len(present):
        if _are_plain(present) and not pc.match_substring_regex(present, _IDENTIFIER).true_count:
            return "number"
        sample = _spread(present)
        if {cell.lower() for cell in sample} <= {"true", "false"} and _all_match(present, "(?i)^(true|false)$"):
            return "boolean"
        if _are_numbers(sample) and not pc.match_substring_regex(present, _IDENTIFIER).true_count:
            return "number"
        for is_moment in (is_date, is_time_of_day):
            moments = set(filter(is_moment, set(sample)))
            if moments and _nearly_all([cell for cell in sample if cell in moments], sample):
                return "date"
    return guess_text_kind(cells)


def guess_text_kind(cells: pa.Array) -> str:
    """Among `EU` and `US`, `NA` is a place like the others. Among `red` and `blue` it is a missing value."""
    others = set(_spread(Spelling("category").present(cells).drop_null()))
    codes = [cell for cell in others if re.fullmatch("[A-Z]{2,5}", cell) and cell not in ("YES", "NO")]
    return "code" if 2 * len(codes) > len(others) else "category"


def spell(
    name: str, sample: Mapping[str, pa.Array], kinds: Mapping[str, str], options: ReadOptions, decimal: str | None
) -> dict[str, Spelling]:
    """How the file `name` spells columns of known kinds. `decimal` is the mark that its format makes likely."""
    spellings = {column: Spelling(kind, missing=tuple(options.missing)) for column, kind in kinds.items()}

    def written(kind: str) -> dict[str, pa.Array]:
        columns = [column for column in kinds if kinds[column] == kind and pa.types.is_string(sample[column].type)]
        return {column: spellings[column].present(sample[column]).drop_null().unique() for column in columns}

    numbers = {column: _telling_numbers(cells) for column, cells in written("number").items()}
    marks = {column: shown_decimal(cells) for column, cells in numbers.items()}
    for column, cells in numbers.items():
        mark = options.decimal or marks[column] or _only(marks.values())
        mark = mark or (options.likely_decimal if decimal != "." else None)
        spellings[column] = _spell_numbers(spellings[column], cells, mark, decimal, f"{name}, column {quoted(column)}")
    dates = {column: _spread(cells, 2000) for column, cells in written("date").items()}
    orders = {column: shown_order(cells) for column, cells in dates.items()}
    for column, (shown, unclear) in orders.items():
        order = options.dates or shown or _only(order for order, _ in orders.values()) or options.likely_dates
        if order is None and unclear:
            raise InputError(
                f"{name}, column {quoted(column)}: the date {quoted(unclear)} may have its day or its month first. "
                "Say which with --dates dmy or --dates mdy."
            )
        times = sum(parse_span(cell) is not None for cell in dates[column])
        spans = times > 0 and times > sum(map(is_date, dates[column]))
        spellings[column] = replace(spellings[column], dates=order if shown or unclear else options.dates, spans=spans)
    return spellings


def units_of(sample: pa.RecordBatch, spellings: Mapping[str, Spelling]) -> dict[str, str]:
    """The unit of each column, as far as the first rows of a file show one."""
    units = {}
    for column, spelling in spellings.items():
        cells = sample[column][:_ROWS_JUDGED]
        if spelling.usual_unit:
            units[column] = spelling.usual_unit
        elif _may_be_fractions(spelling.read(cells)[0] if spelling.kind == "number" else cells):
            units[column] = FRACTIONS
    return units


def _may_be_fractions(cells: pa.Array) -> bool:
    if not pa.types.is_floating(cells.type):
        return False
    sizes = pc.abs(cells.cast(pa.float64()))
    return (pc.max(sizes).as_py() or 0) <= _LARGEST_FRACTION and pc.greater(sizes, pc.floor(sizes)).true_count > 0


def _spell_numbers(spelling: Spelling, cells: set[str], mark: str | None, likely: str | None, where: str) -> Spelling:
    read = {cell: readings(cell) for cell in sorted(cells)}
    unclear = next((cell for cell in read if "," in cell and len(set(read[cell][0].values())) > 1), None)
    if mark is None and (unclear or likely == "."):
        mark = likely
        if mark is None:
            raise InputError(
                f"{where}: the comma in {quoted(unclear)} may mark decimals or thousands. "
                'Say which with --decimal "," or --decimal ".".'
            )
    units = Counter(unit for _, unit in read.values() if unit)
    unit = max(units, key=units.__getitem__, default="")
    return replace(spelling, decimal=mark, unit=unit, usual_unit=unit if 2 * units[unit] > len(read) else "")


def _telling_numbers(cells: pa.Array) -> set[str]:
    """Some cells that may show a column's decimal mark and unit."""
    if _are_plain(cells):
        return set(cells.filter(pc.match_substring_regex(cells, r"\.([0-9]{1,2}|[0-9]{4,})$|^-?0\."))[:1].to_pylist())
    return {*_spread(cells, 100), *_spread(cells.filter(pc.match_substring(cells, ",")), 100)}


def _are_plain(cells: pa.Array) -> bool:
    return Spelling("number").cast(cells) is not None


def _are_numbers(sample: list[str]) -> bool:
    read = {cell: readings(cell) for cell in set(sample)}
    numbers = [cell for cell in sample if read[cell][0]]
    if len({unit for _, unit in read.values() if unit}) > 1:
        return False
    # `C5363` or `3+` among whole numbers makes a column of names, where `unknown` is only a gap.
    odd_names = any(re.search(r"\d", cell) and " " not in cell for cell in read if not read[cell][0])
    return _nearly_all(numbers, sample) and not (odd_names and all(cell.isdigit() for cell in numbers))


def _nearly_all(fitting: list[str], sample: list[str]) -> bool:
    """Whether the cells that do not fit are few enough to be slips, and the rest too varied to be categories."""
    misfits = len(sample) - len(fitting)
    return not misfits or (misfits <= max(1, len(sample) // 10) and len(set(fitting)) > min(10, len(sample) // 2))


def _all_match(cells: pa.Array, pattern: str) -> bool:
    return not pc.match_substring_regex(cells, pattern).false_count


def _spread(cells: pa.Array, most: int = 400) -> list[str]:
    """Some cells from all through the column."""
    places = np.linspace(0, len(cells) - 1, min(len(cells), most)).astype(np.int64)
    return list(cells.take(pa.array(places)).to_pylist())


def _only(choices: Iterable[str | None]) -> str | None:
    made = set(choices) - {None}
    return made.pop() if len(made) == 1 else None
