"""A block of rows, with each column converted once to the numbers or cells that its kind needs."""

from typing import Any

import numpy as np

from tallybayes.arrays import Codes, Floats
from tallybayes.errors import InputError, quoted
from tallybayes.table.features.base import Feature, FeatureKey
from tallybayes.table.features.categories import Categories, Spelt, spelt
from tallybayes.table.inputs.columns import numbers
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.inputs.kinds import NUMERIC

PERIODS = {86_400.0: "time of day", 604_800.0: "day of the week", 31_556_952.0: "time of year"}
"""The cycles in which a date has a place, by their lengths in seconds."""


class BlockValues:
    """Converts the columns of a block of rows on first use, and keeps the results."""

    def __init__(self, block: Frame, kinds: dict[Any, str]) -> None:
        self.block, self.kinds = block, kinds
        self._numbers: dict[Any, Floats] = {}
        self._spelt: dict[Any, Spelt] = {}

    @property
    def numeric(self) -> list[Any]:
        return [name for name, kind in self.kinds.items() if kind in NUMERIC]

    def spelt(self, name: Any, feature: Categories) -> Spelt:
        if name not in self._spelt:
            self._spelt[name] = spelt(self.block.columns[name], self.kinds[name] == "boolean", feature.verbatim)
        return self._spelt[name]

    def numbers(self, name: Any, period: float = 0.0) -> Floats:
        if (values := self._numbers.get(name)) is None:
            values = numbers(self.block.columns[name], name, self.kinds[name] == "date")
            values.setflags(write=False)  # Arrow's are read-only, and a kernel is compiled anew for those that are not.
            self._numbers[name] = values
        if period:
            values = values - np.floor(values / period) * period
            values.setflags(write=False)
        return values

    def table(self, names: list[Any]) -> Floats:
        """A new array of rows × these columns."""
        return np.array([self.numbers(name) for name in names]).T

    def cells(self, features: dict[FeatureKey, Feature], grow: bool = False) -> Codes:
        """Each row's cell in each feature, as features × rows. If `grow`, new values get cells of their own."""
        cells = np.empty((len(features), self.block.rows), np.int32)
        for (key, feature), out in zip(features.items(), cells, strict=False):
            values: Any = self.spelt(key.column, feature) if isinstance(feature, Categories) else self.numbers(*key)
            (feature.enter if grow else feature.find)(values, out)
        return cells


def label_of(key: FeatureKey) -> str:
    """A feature's name, as an explanation shows it."""
    return f"{key.column} ({PERIODS[key.period]})" if key.period else str(key.column)


def check_counts(values: Floats, name: Any) -> None:
    if (wrong := (values < 0) | (values == np.inf)).any():
        raise InputError(
            f'Column {quoted(name)} is set to "poisson", so it holds counts, but it has {values[wrong][0]:g}.'
        )
