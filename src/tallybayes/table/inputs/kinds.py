"""What each column is taken for, judged from the forms of all its values and from a sample of them."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from tallybayes.core.settings import check_choice
from tallybayes.errors import InputError, did_you_mean, listed, quoted
from tallybayes.table.inputs.columns import Column, numbers, spellings
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.inputs.reading import read_frame
from tallybayes.table.inputs.survey import Form, Survey

KINDS = ("number", "category", "boolean", "date", "text", "ignore", "poisson", "kernel")
"""What a column can be set to. One with no values yet is "empty", and takes its kind from the first that come."""

NUMERIC = frozenset({"number", "date", "poisson", "kernel"})

_NAME_OF_AN_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|index|row)$|^unnamed: 0$)|[a-z](Id|ID)$")
_CODE = re.compile(r"0\d|\+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff]")
_ROWS_TO_TELL, _ROWS_TO_TELL_BY_NAME = 50, 8
_MOST_REPEATED = 0.02
_FEW_VALUES = 20
_WIDEST_RUN = 1.5  # Serial numbers span this many times their count once a third of the rows are held out.


def infer_kinds(X: Any) -> dict[Any, str]:
    """The kind of each column of a table.

    >>> from tallybayes.table.inputs.kinds import infer_kinds
    >>> infer_kinds([{"age": 31, "plan": "basic", "note": "moved house in May", "left": None}])
    {'age': 'number', 'plan': 'category', 'note': 'text', 'left': 'empty'}
    """
    frame = read_frame(X).in_arrow()
    return kinds_of(Survey.of(frame), frame, len(frame), False, {})


def given_kinds(columns: Any) -> dict[Any, str]:
    """The `columns` setting, checked."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping):
        raise InputError(
            f'columns must be a dict of kinds by name, such as {{"zip": "category"}}, not {quoted(columns)}.'
        )
    for name, kind in columns.items():
        if kind not in KINDS:
            check_choice(f"The kind of column {quoted(name)}", kind, KINDS)
    return dict(columns)


def kinds_of(survey: Survey, sample: Frame, rows: float, has_copies: bool, given: dict[Any, str]) -> dict[Any, str]:
    """The kind of each column of a table of `rows` distinct rows, unless it is given.

    The sample holds each row once. If rows have copies, a code that is in it once may still be a category.
    """
    for name in given.keys() - survey.forms.keys():
        if given[name] != "ignore":
            raise InputError(
                f"columns names {quoted(name)}, which the table does not have.{did_you_mean(name, survey.forms)} "
                f"Its columns are: {listed(survey.forms)}."
            )
    kinds = {name: given.get(name) or _kind(forms, sample.columns[name]) for name, forms in survey.forms.items()}
    suspect = ("number",) if has_copies else ("number", "category")
    judged = [name for name, kind in kinds.items() if kind in suspect and name not in given]
    identifiers = [name for name in judged if _is_identifier(name, kinds[name], sample.columns[name], rows)]
    others = [name for name, kind in kinds.items() if kind not in ("ignore", "empty") and name not in identifiers]
    # A column that counts 1, 2, 3 is all that some tables have, and is then meant as a number.
    return kinds | {name: "ignore" for name in identifiers if others or kinds[name] != "number" or _named_so(name)}


def _kind(forms: frozenset[Form], column: Column) -> str:
    shown = forms - {"gap"}
    if not forms:
        return "empty"
    if "nested" in forms:
        return "ignore"
    if shown and shown <= {"date", "time"}:
        return "date"
    if forms == {"boolean"}:
        return "boolean"
    if "number" in shown and shown <= {"number", "numeral", "boolean"}:
        return "number"
    values, rows = present_spellings(column)
    if not shown:
        return "category" if values or forms != {"gap"} else "empty"
    if shown == {"numeral"}:
        return "number" if are_amounts(values) else "category"
    return "text" if _are_prose(values, rows) else "category"


def present_spellings(column: Column) -> tuple[list[str], int]:
    """The distinct values that are not missing, and how many rows have one."""
    spelt, places = spellings(column)
    present = np.array([text is not None for text in spelt], bool)
    return [text for text in dict.fromkeys(spelt) if text is not None], int(present[places].sum())


def are_amounts(numerals: list[str]) -> bool:
    """Whether strings of digits measure something, where they could also be codes, like postcodes."""
    if any(map(_CODE.match, numerals)):
        return False
    widths = set(map(len, numerals))
    is_fixed_width = len(widths) == 1 and min(widths) > 4
    return any("." in numeral for numeral in numerals) or (len(numerals) > _FEW_VALUES and not is_fixed_width)


def _are_prose(values: list[str], rows: int) -> bool:
    some = [value[:200] for value in values[:: len(values) // 500 + 1]]
    words = sum(len(value.split()) + len(_UNSPACED.findall(value)) / 2 for value in some) / max(len(some), 1)
    variety = len(values) / max(rows, 1)
    return (
        (words >= 4 and len(values) > 100)
        or (words >= 3 and variety > 0.3)
        or (words >= 2 and variety > 0.7 and rows >= 4)
    )


def _named_so(name: Any) -> bool:
    return isinstance(name, str) and _NAME_OF_AN_IDENTIFIER.search(name) is not None


def _is_identifier(name: Any, kind: str, column: Column, rows: float) -> bool:
    """Whether nearly every row has a value of its own, which is a code or a serial number."""
    if kind == "number":
        values = numbers(column, name)
        values = values[np.isfinite(values)]
        if not len(values) or (values != np.floor(values)).any():
            return False
        if not _named_so(name) and np.ptp(values) > _WIDEST_RUN * rows:
            return False
        present, different = len(values), len(np.unique(values))
    else:
        spelt, present = present_spellings(column)
        different = len(spelt)
    # A value that two rows share shows as a repeat only if both were sampled.
    repeated = (present - different) / max(present, 1) * rows / max(len(column), 1)
    return present >= (_ROWS_TO_TELL_BY_NAME if _named_so(name) else _ROWS_TO_TELL) and repeated < _MOST_REPEATED
