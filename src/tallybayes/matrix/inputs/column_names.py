"""Which columns a matrix has, and whether they are those that a model learnt."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from tallybayes.arrays import Record
from tallybayes.core.storage.modelfile import require
from tallybayes.errors import InputError, listed, quoted


@dataclass(slots=True)
class ColumnNames:
    """How many columns there are, and their names if all are strings."""

    count: int
    names: tuple[str, ...] | None = None

    @classmethod
    def named(cls, names: Iterable[Any]) -> "ColumnNames":
        every = tuple(names)
        return cls(len(every), tuple(map(str, every)) if all(isinstance(name, str) for name in every) else None)

    @classmethod
    def from_record(cls, record: Record) -> "ColumnNames":
        count, names = record["columns"], record["names"]
        columns = cls(count) if names is None else cls.named(names)
        require(type(count) is int and columns.count == count > 0, "the number of columns")
        return columns

    def to_record(self) -> Record:
        return {"columns": self.count, "names": self.names and list(self.names)}

    def spelt(self, column: int) -> str:
        """A column's quoted name, or else its index, for an error message."""
        return quoted(self.names[column]) if self.names else str(column)

    def check_input(self, given: "ColumnNames", owner: str) -> None:
        """Refuse other columns than these, and warn where only one side has names to go by."""
        if given.count == self.count and given.names == self.names:
            return
        self.check_same(given, owner)
        if self.names:
            message = f"X does not have valid feature names, but {owner} was fitted with feature names"
        else:
            message = f"X has feature names, but {owner} was fitted without feature names"
        warnings.warn(message, UserWarning, stacklevel=5)

    def check_same(self, given: "ColumnNames", owner: str = "the model") -> None:
        if self.names and given.names and self.names != given.names:
            raise InputError(_difference(self.names, given.names))
        if given.count != self.count:
            raise InputError(f"X has {given.count} features, but {owner} is expecting {self.count} features as input.")


def _difference(learnt: tuple[str, ...], given: tuple[str, ...]) -> str:
    lines = ["The feature names should match those that were passed during fit."]
    for title, names in (
        ("unseen at fit time", set(given) - set(learnt)),
        ("seen at fit time, yet now missing", set(learnt) - set(given)),
    ):
        if names:
            lines += [f"Feature names {title}:", *(f"- {quoted(name)[1:-1]}" for name in sorted(names)[:5])]
    if len(lines) == 1:
        lines.append("Feature names must be in the same order as they were in fit.")
    return "\n".join([*lines, f"Pass the columns {listed(learnt)}."])
