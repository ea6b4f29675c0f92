"""What a caller says of how cells are written, and what a model remembers of its input. Nothing heavy is imported."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

DecimalMark: TypeAlias = Literal[".", ","]
DateOrder: TypeAlias = Literal["dmy", "mdy"]


@dataclass(frozen=True, kw_only=True)
class Conventions:
    """How cells are written. None leaves a choice to be guessed from the cells."""

    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    """Marks for a missing cell, beside the usual ones."""
    units: Mapping[Any, str] = field(default_factory=dict)
    """By column, what a bare number is in, such as "kg", "%" or "fraction"."""
    likely_decimal: str | None = None
    likely_dates: str | None = None
    """What similar data showed, such as the training file, to assume where these cells show nothing."""


@dataclass(frozen=True, kw_only=True)
class Schema:
    """A model's record of its input, by which it reads later files, Python values and database rows.

    Attributes
    ----------
    columns : dict
        The kind of each column that the model was given. Empty for a text model that was given bare documents.
    label, weights : str, int or None
        The columns that held the labels and the sample weights, where those came with the rows.
    label_separator : str or None
        What stood between the labels in one cell, for a multi-label model.
    layout : tuple of str
        Every column of the training file, in order, to place the columns of a file that has no header.
    header, mail : bool
        Whether the training file named its columns, and whether it was mail.
    decimal, dates : str or None
        The decimal mark and the order of day and month, where the training data showed them.
    missing : tuple of str
        The marks that were given for missing cells.
    units : dict
        The unit of each column that showed one or was declared to have one. An empty string stands for small bare
        numbers, which may be fractions.

    Examples
    --------
    >>> from tallybayes import TableNB
    >>> schema = TableNB().fit({"paid": ["$5", "$1,200.50"], "used": ["12%", "95%"]}, ["left", "stayed"]).schema_
    >>> schema.columns, schema.units
    ({'paid': 'number', 'used': 'number'}, {'paid': '$', 'used': '%'})
    """

    columns: Mapping[Any, str] = field(default_factory=dict)
    label: Any = None
    weights: Any = None
    label_separator: str | None = None
    layout: Sequence[str] = ()
    header: bool = True
    mail: bool = False
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    units: Mapping[Any, str] = field(default_factory=dict)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Schema":
        """The schema that a model file holds. Raises ValueError if it is impossible."""
        schema = cls(**record)
        texts = [
            schema.label_separator or "",
            *schema.layout,
            *schema.missing,
            *schema.units.values(),
            *schema.columns.values(),
        ]
        if {*map(type, texts)} - {str} or schema.decimal not in (None, ".", ",") or schema.dates not in _ORDERS:
            raise ValueError("the schema is impossible")
        return schema

    def merged(self, other: "Schema") -> "Schema":
        """The schema of two models together: this one's, with the units of both. Refuses units that differ."""
        from tallybayes.schema.units import Units

        units = Units(self.units, "the first")
        for column, unit in other.units.items():
            units.meet("Cannot merge these models: the second", column, unit, exactly=True)
        return replace(self, units=units.by_column)

    def completed_by(self, later: "Schema") -> "Schema":
        """With the units and spellings that only later data has shown, as for a column that was blank at first."""
        units = {
            **self.units,
            **{name: unit for name, unit in later.units.items() if unit and not self.units.get(name)},
        }
        return replace(self, decimal=self.decimal or later.decimal, dates=self.dates or later.dates, units=units)

    def conventions(self, units: Mapping[Any, str] | None = None) -> Conventions:
        """How to read later cells, whose bare numbers are declared to be in these `units`."""
        return Conventions(
            missing=self.missing, units=units or {}, likely_decimal=self.decimal, likely_dates=self.dates
        )


_ORDERS = (None, "dmy", "mdy")
