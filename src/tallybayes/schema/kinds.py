"""What a column is taken for, judged from a sample of its cells."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tallybayes.arrays import Array, Floats
from tallybayes.errors import quoted
from tallybayes.schema import arrow
from tallybayes.schema.dates import is_date, is_time_of_day
from tallybayes.schema.missing import NO_CATEGORY, NO_CODE, is_no_value
from tallybayes.schema.numbers import readings
from tallybayes.schema.spelling import Spelling

READ_AS = {"number": "number", "poisson": "number", "kernel": "number", "date": "date"}
"""The kinds of column that hold numbers, and the kind of `Spelling` that reads each."""

_LONGEST_VALUE = 40
_CELLS_JUDGED = 1000
_MAY_BE_PARSED = re.compile(r"(?i)\d|^\s*(true|false|[-+]?inf(inity)?)\s*$")
_DIGITS_OF_A_CODE = r"^(0[0-9]+|[0-9]{16,})$"  # Leading zeros, or more digits than a float keeps.
_CODE = re.compile("(?!YES$|NO$)[A-Z]{2,5}")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")
_NAME_OF_AN_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|index|row)$|^unnamed: 0$)|[a-z](Id|ID)$")
_HEXADECIMAL = re.compile("[-{}0-9a-fA-F]{12,}")
_ROWS_TO_TELL, _ROWS_TO_TELL_BY_NAME = 50, 8
_MOST_REPEATED = 0.02
_WIDEST_RUN = 1.5  # Serial numbers span this many times their count once a third of the rows are held out.
_FEW_NUMERALS, _SOME_NUMERALS, _ROWS_OF_A_CATEGORY = 10, 30, 5


def parsed_kind(cells: Any, missing: tuple[str, ...] = (), copies: Array | None = None) -> str | None:
    """The kind that a column of strings spells, but for a few slips: "number", "date", "boolean", or else None.

    `copies` is how many rows each cell stands for.
    """
    some = set(arrow.evenly(cells, 100))

    def glance() -> Iterator[str]:  # Lazy, as the first cell of a column of numbers settles both tests.
        return (cell.strip() for cell in some if cell and not is_no_value(cell) and cell.strip() not in missing)

    if any(glance()) and not any(len(cell) <= _LONGEST_VALUE and _MAY_BE_PARSED.search(cell) for cell in glance()):
        return None
    cells = Spelling("number", missing).present(arrow.whole(cells).cast(pa.string()))
    if not len(present := cells.drop_null()):
        return None
    if Spelling("number").cast(present) is not None:
        return None if _has_codes(present) else "number"
    rows = _rows_by_value(cells, copies)
    if {cell.lower() for cell in rows} <= {"true", "false"}:
        return "boolean"
    if _are_numbers(rows) and not _has_codes(present):
        return "number"
    for is_moment in (is_date, is_time_of_day):
        if any(map(is_moment, set(glance()) or rows)) and _nearly_all([cell for cell in rows if is_moment(cell)], rows):
            return "date"
    return None


def holds_values(cells: Any) -> bool:
    """Whether a column of strings has any but blanks and marks for missing."""
    if any(cell and cell.strip() and cell.strip() not in NO_CATEGORY for cell in cells[:8].to_pylist()):
        return True
    return bool(Spelling("category").present(arrow.whole(cells).cast(pa.string())).null_count < len(cells))


def unparsed_kind(cells: pa.Array) -> str:
    """Which marks are missing in strings that stay strings: those of a "category", a "code", or long "text"."""
    some = [cell for cell in arrow.evenly(cells, 400) if cell]
    if sum(len(cell.encode()) for cell in some) > _LONGEST_VALUE * len(some):
        return "text"
    return "code" if missing_marks({cell.strip() for cell in some}) is NO_CODE else "category"


def missing_marks(values: Iterable[str | None]) -> frozenset[str]:
    """What is missing among these distinct categories. Among codes such as `EU` and `US`, `NA` is not."""
    others = [value for value in values if value and value not in NO_CATEGORY]
    return NO_CODE if 2 * sum(map(bool, map(_CODE.fullmatch, others))) > len(others) else NO_CATEGORY


def are_prose(values: Sequence[str], rows: int) -> bool:
    """Whether the distinct values of so many rows are free text: several words that mostly differ."""
    some = [value[:200] for value in values[:: len(values) // 500 + 1]]
    words = sum(len(value.split()) + len(_UNSPACED.findall(value)) / 2 for value in some) / max(len(some), 1)
    variety = len(values) / max(rows, 1)
    return (
        (words >= 4 and len(values) > 100)
        or (words >= 3 and variety > 0.3)
        or (words >= 2 and variety > 0.7 and rows >= 4)
    )


def is_named_as_identifier(name: Any) -> bool:
    return isinstance(name, str) and _NAME_OF_AN_IDENTIFIER.search(name) is not None


def are_bare_identifiers(name: Any, values: Sequence[str]) -> bool:
    """Whether strings that hardly repeat are no more than labels of rows: so named, hexadecimal, or numbered off.

    Their pieces could only tell where a row stood in the file, which may be sorted by class.
    """
    some = values[:: len(values) // 500 + 1]
    is_hexadecimal = all(map(_HEXADECIMAL.fullmatch, some))
    return is_named_as_identifier(name) or is_hexadecimal or len({re.sub(r"\d+", "0", value) for value in some}) <= 1


def are_serial_numbers(name: Any, values: Floats, rows: float) -> bool:
    """Whether a sample of a table of so many `rows` holds whole numbers that count those rows off."""
    finite = values[np.isfinite(values)]
    if not len(finite) or (finite != np.floor(finite)).any():
        return False
    if not is_named_as_identifier(name) and np.ptp(finite) > _WIDEST_RUN * rows:
        return False
    return hardly_repeat(name, len(finite), len(np.unique(finite)), len(values) / rows)


def hardly_repeat(name: Any, present: int, different: int, sampled: float) -> bool:
    """Whether nearly every row has a value of its own, to judge by the `sampled` share of the rows."""
    # A value that two rows share shows as a repeat only if both were sampled.
    enough = _ROWS_TO_TELL_BY_NAME if is_named_as_identifier(name) else _ROWS_TO_TELL
    return present >= enough and (present - different) / present < _MOST_REPEATED * sampled


def kind_setting(name: Any, kind: str) -> str:
    """How to set a column's kind, for a message."""
    return f'columns={{{quoted(name)}: "{kind}"}} (on the command line, --kind {quoted(f"{name}={kind}")})'


def _has_codes(cells: pa.Array) -> bool:
    return bool(pc.match_substring_regex(cells.unique(), _DIGITS_OF_A_CODE).true_count)


def _rows_by_value(cells: pa.Array, copies: Array | None) -> dict[str, float]:
    """How many rows have each value. Of very many values: the commonest, and others that stand for the rest."""
    encoded = cells.dictionary_encode()
    size = len(encoded.dictionary)
    rows = np.bincount(arrow.to_numpy(encoded.indices, np.int64, size), copies, size + 1)[:size].astype(float)
    kept = np.lexsort((arrow.to_numpy(pc.rank(encoded.dictionary), np.int64), -rows))
    if size > _CELLS_JUDGED:
        step = 2 * size // _CELLS_JUDGED
        rows[kept[_CELLS_JUDGED // 10 :]] *= step
        kept = np.concatenate([kept[: _CELLS_JUDGED // 10], kept[_CELLS_JUDGED // 10 :: step]])
    return dict(zip(encoded.dictionary.take(arrow.from_numpy(kept)).to_pylist(), rows[kept].tolist(), strict=True))


def _are_numbers(rows: dict[str, float]) -> bool:
    read = {cell: readings(cell) for cell in rows}
    numerals, words = [cell for cell in rows if read[cell][0]], [cell for cell in rows if not read[cell][0]]
    if not numerals or len({unit for _, unit in read.values() if unit}) > 1:
        return False
    # `C5363` or `3+` among whole numbers makes a column of names, where `unknown` is only a gap.
    if any(re.search(r"\d", word) and " " not in word for word in words) and all(map(str.isdigit, numerals)):
        return False
    # A few words may fill many rows. But `electric` beside `1.6` and `2.0` is a category: those numerals repeat.
    in_numerals, in_words = (sum(map(rows.__getitem__, cells)) for cells in (numerals, words))
    few = _SOME_NUMERALS if len(words) > 1 and in_words > in_numerals / 10 else _FEW_NUMERALS
    are_varied = len(numerals) > max(2, min(few, in_numerals / _ROWS_OF_A_CATEGORY))
    return _nearly_all(numerals, rows) or (len(words) <= max(1, len(rows) // 10) and are_varied)


def _nearly_all(fitting: list[str], rows: dict[str, float]) -> bool:
    """Whether the cells that do not fit are few enough to be slips, and the rest too varied to be categories."""
    every, misfits = sum(rows.values()), sum(rows.values()) - sum(map(rows.__getitem__, fitting))
    return not misfits or (misfits <= max(1, every // 10) and len(fitting) > min(10, every // 2))
