"""Whether files give each column of numbers on one scale."""

from collections.abc import Mapping

from tallybayes.errors import InputError, quoted

FRACTIONS = ""
"""In place of a unit: small bare numbers, which is how a workbook holds percentages."""


class Units:
    """The unit of each column that has shown one. Bare numbers are taken to be in it."""

    def __init__(self) -> None:
        self.by_column: dict[str, str] = {}
        self._shown_by: dict[str, str] = {}

    def meet(self, where: str, units: Mapping[str, str]) -> None:
        """Take note of another file's units, and refuse any that differs from the column's."""
        for column, unit in units.items():
            known = self.by_column.get(column, unit)
            both = {_singular(unit), _singular(known)}
            if len(both) > 1 and (FRACTIONS not in both or "%" in both):
                advice = "Write % in both, as saving a workbook as CSV does." if FRACTIONS in both else "Use one unit."
                raise InputError(
                    f"{where} has the column {quoted(column)} in {_named(unit)}, but {self._shown_by[column]} has it "
                    f"in {_named(known)}. {advice}"
                )
            if not self.by_column.get(column):
                self.by_column[column], self._shown_by[column] = unit, where


def _singular(unit: str) -> str:
    return unit.casefold().removesuffix("s") if len(unit) > len("ms") else unit.casefold()


def _named(unit: str) -> str:
    return "bare numbers, where 0.5 may mean 0.5% or 50%" if unit == FRACTIONS else quoted(unit)
