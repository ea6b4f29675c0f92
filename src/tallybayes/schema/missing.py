"""The values and marks that stand for a missing cell."""

from decimal import Decimal
from typing import Any

import numpy as np

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")

NO_CATEGORY = frozenset({"?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *_SPREADSHEET_ERRORS})
"""A missing category. Letter case counts, since `Na` and `None` can be real ones."""

NO_CODE = frozenset({"?"})
"""A missing category among codes such as `EU` and `US`, where `NA` is a place like the others."""

NO_VALUE = frozenset({"", *map(str.lower, NO_CATEGORY), "n.a.", "nat", "none", "-", "--", "–", "—", "."})
"""A missing number, date or boolean, in lower case."""


def is_missing(value: Any) -> bool:
    """Whether a Python value is None, NaN, NaT, pandas' NA or masked."""
    if isinstance(value, float | np.floating | Decimal | np.datetime64 | np.timedelta64):
        return bool(value != value)
    return value is None or value is np.ma.masked or type(value).__name__ in ("NAType", "NaTType")


def is_no_value(text: str) -> bool:
    """Whether text is blank or one of `NO_VALUE`, in any letter case."""
    return text.strip().lower() in NO_VALUE
