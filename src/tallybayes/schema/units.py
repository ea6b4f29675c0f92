"""Keeping each column of numbers on one scale, across files, Python values and models."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.errors import InputError, quoted

PERCENT, FRACTION = "%", "fraction"
MAYBE_FRACTIONS = ""
"""In place of a unit: small bare numbers. That is how a workbook holds percentages, but 0.5 may also mean 0.5%."""

_FACTORS = {(FRACTION, PERCENT): 100.0, (PERCENT, FRACTION): 0.01}
_LARGEST_FRACTION = 10


class Units:
    """The unit of each column that has shown one, and where. Bare numbers are taken to be in it.

    `moments` gives a column's mean and standard deviation in the training data, if they are known.
    """

    def __init__(
        self,
        known: Mapping[Any, str] | None = None,
        where: str = "the training data",
        moments: Callable[[Any], tuple[float, float] | None] = lambda _: None,
    ) -> None:
        self.by_column = dict(known or {})
        self._shown_by = dict.fromkeys(self.by_column, where)
        self._moments = moments

    def meet(self, where: str, column: Any, unit: str, declared: str | None = None, exactly: bool = False) -> None:
        """Take note of a column's unit in more data. Refuses one that differs, unless it can be converted."""
        if declared and not self.by_column.get(column):
            self.by_column[column], self._shown_by[column] = declared, self._shown_by.get(column, where)
        known = self.by_column.get(column, unit)
        both = {singular(unit), singular(known)}
        is_unclear = MAYBE_FRACTIONS in both
        if len(both) > 1 and (PERCENT in both or not is_unclear) and (exactly or (unit, known) not in _FACTORS):
            raise InputError(
                f"{where} has the column {quoted(column)} in {_named(unit)}, but {self._shown_by[column]} has it in "
                f"{_named(known)}. {_how_to_declare(column) if is_unclear and not exactly else 'Use one unit.'}"
            )
        if not self.by_column.get(column):
            self.by_column[column], self._shown_by[column] = unit, where

    def meet_bare(self, where: str, column: Any, values: Floats) -> None:
        """`meet` for numbers with no unit, which matter only if they may be fractions."""
        sizes = abs(values[np.isfinite(values)])
        if not len(sizes) or sizes.max() > _LARGEST_FRACTION or (sizes == np.floor(sizes)).all():
            return
        if self.by_column.get(column) == PERCENT and (moments := self._moments(column)):
            # Small percentages are no fractions. These are, if the training data could hardly have given them.
            mean, deviation = moments
            is_far = abs(np.nanmean(values) - mean) > 2 * deviation / len(sizes) ** 0.5
            if not is_far or 10 * sizes.max() > np.hypot(mean, deviation):
                return
        self.meet(where, column, MAYBE_FRACTIONS)

    def renamed(self, names: Mapping[Any, Any]) -> "Units":
        """The units of some columns, for data that has other `names` for them."""
        mine = {theirs: name for name, theirs in names.items()}
        known = {names[name]: unit for name, unit in self.by_column.items() if name in names}
        return Units(known, moments=lambda column: self._moments(mine[column]))

    def factor(self, column: Any, unit: str | None) -> float | None:
        """What turns a number in this unit into one in the column's. None if nothing does."""
        known = self.by_column.get(column)
        return 1.0 if not unit or not known or singular(unit) == singular(known) else _FACTORS.get((unit, known))


def singular(unit: str) -> str:
    """The form in which `kg`, `KG` and `kgs` are one unit."""
    return unit.casefold().removesuffix("s") if len(unit) > len("ms") else unit.casefold()


def _named(unit: str) -> str:
    return "bare numbers, where 0.5 may mean 0.5% or 50%" if unit == MAYBE_FRACTIONS else quoted(unit)


def _how_to_declare(column: Any) -> str:
    return (
        f'If 0.5 means 50%, say so with units={{{quoted(column)}: "{FRACTION}"}} (on the command line, --unit '
        f'{quoted(f"{column}={FRACTION}")}). If it means 0.5%, give "{PERCENT}" there.'
    )
