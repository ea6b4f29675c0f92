"""Warning of columns that are taken for something other than their owner may think."""

import re
import warnings
from collections.abc import Collection
from typing import Any

from tallybayes.errors import listed, quoted
from tallybayes.table.inputs.cells import is_numeral, kind_setting
from tallybayes.table.inputs.columns import glance
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.inputs.kinds import present_spellings
from tallybayes.table.inputs.survey import Survey

_DIGITS = r"(\d{1,3}(,\d{3})+(\.\d+)?|\d{1,3}(\.\d{3})+(,\d+)?|\d+([.,]\d+)?)"
_AMOUNT = rf"[-+(]?[$€£¥₹]? ?-?{_DIGITS}\)?( ?[%$€£¥₹]| [a-z]{{1,3}})?"
_DATE = r"(\d\d?/\d\d?/\d\d|\d\d?[-/.]\d\d?[-/.](19|20)\d\d|(19|20)\d\d[-/]\d\d?[-/]\d\d?)( \d.*)?"
_AMOUNT_OR_DATE = re.compile(f"{_AMOUNT}|{_DATE}")
_FEW_VALUES = 20
_NEARLY_ALL = 0.9
_TAKEN = {"ignore": "left out as an identifier", "category": "taken as categories", "text": "taken as words"}


def warn_of_strays(strays: dict[Any, list[str]]) -> None:
    for name, words in strays.items():
        examples = f", such as {listed(words[:3])}," if words else ""
        warnings.warn(
            f"Column {quoted(name)} is read as numbers, and the words among them{examples} count "
            f"as missing. If it holds names or codes, train with {kind_setting(name, 'category')}.",
            stacklevel=2,
        )


def warn_of_unread(survey: Survey, sample: Frame, kinds: dict[Any, str], given: Collection[Any]) -> None:
    """Warn of strings that spell amounts or dates as files do, such as "$1,200" or "4/3/2023"."""
    for name, kind in kinds.items():
        if name in given or kind not in _TAKEN or survey.forms[name] != {"string"}:
            continue
        some = glance(sample.columns[name])
        if len(some) <= _FEW_VALUES or sum(map(bool, map(_AMOUNT_OR_DATE.fullmatch, some))) < _NEARLY_ALL * len(some):
            continue
        values = filter(_AMOUNT_OR_DATE.fullmatch, present_spellings(sample.columns[name])[0])
        if example := next((value for value in values if not is_numeral(value)), None):
            warnings.warn(
                f"Column {quoted(name)} is {_TAKEN[kind]}, but seems to hold numbers or dates, such as "
                f"{quoted(example)}. Convert it first, as tallybayes.read does for a column in one form and unit.",
                stacklevel=2,
            )
