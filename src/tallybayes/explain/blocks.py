"""The headings, tables and equations of an explanation, before it is rendered. Every `str` is text, never markup."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from tallybayes.explain.evidence import Piece
from tallybayes.explain.formulas import Formula


class NumberCell(str):
    """A number as it is printed. In a table it stands to the right."""

    __slots__ = ()


class Bar(NamedTuple):
    """A bar whose length is from -1 to 1. If `two_sided`, room is kept to the left of its axis."""

    length: float
    two_sided: bool = True


class BarTitle(NamedTuple):
    """The title of a column of two-sided bars."""

    left: str
    right: str

    def __str__(self) -> str:
        return f"{self.left} ← → {self.right}"


Cell: TypeAlias = str | Bar | BarTitle


class Heading(NamedTuple):
    text: str


class Table(NamedTuple):
    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]


class Equations(NamedTuple):
    """Each line is a chain of things that are equal."""

    lines: Sequence[Sequence[Formula]]


class ShadedText(NamedTuple):
    """A document in pieces, each with its evidence for the answer. Only HTML can shade them, so only it shows them."""

    pieces: Sequence[Piece]


class Collapsible(NamedTuple):
    """Blocks that open on a click. Only HTML has them."""

    summary: str
    blocks: Sequence["Block"]


Block: TypeAlias = str | Heading | Table | Equations | ShadedText | Collapsible


def signed(margin: float) -> NumberCell:
    text = "0.00" if abs(margin) < 0.005 else f"{margin:+.2f}" if abs(margin) < 1e6 else f"{margin:+.2e}"
    return NumberCell(text.replace("inf", "∞"))
