"""What a page of working is made of, whatever its format. Every `str` here is text, and never markup."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from tallybayes.core.working.evidence import Piece
from tallybayes.core.working.formulas import Formula


class Figure(str):
    """A number as it is printed. In a table it stands to the right."""

    __slots__ = ()


class Bar(NamedTuple):
    """A bar whose length is from -1 to 1. If `two_sided`, room is kept to the left of its axis."""

    length: float
    two_sided: bool = True


class Sides(NamedTuple):
    """The title of a column of two-sided bars."""

    left: str
    right: str

    def __str__(self) -> str:
        return f"{self.left} ← → {self.right}"


Cell: TypeAlias = str | Bar | Sides


class Heading(NamedTuple):
    text: str


class Table(NamedTuple):
    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]


class Equations(NamedTuple):
    """Each line is a chain of things that are equal."""

    lines: Sequence[Sequence[Formula]]


class Passage(NamedTuple):
    """A document in pieces, each with its evidence for the answer. Only HTML can shade them, so only it shows them."""

    pieces: Sequence[Piece]


class Folded(NamedTuple):
    """Blocks that open on a click. Only HTML has them."""

    summary: str
    blocks: Sequence["Block"]


Block: TypeAlias = str | Heading | Table | Equations | Passage | Folded


class Shown(ABC):
    """Something that prints as plain text, shows in a notebook as HTML, and can also be had as Markdown or LaTeX."""

    @abstractmethod
    def blocks(self, most: int | None) -> list[Block]:
        """The page, with at most `most` lines to a list."""

    def html_blocks(self, most: int | None) -> list[Block]:
        return self.blocks(most)

    def to_text(self, most: int | None = 15) -> str:
        """Plain text. Long lists are cut to `most` lines, and None shows them whole."""
        from tallybayes.core.working.render.text import render

        return render(self.blocks(most))

    def to_markdown(self, most: int | None = 15) -> str:
        """Markdown, with its mathematics between `$$`."""
        from tallybayes.core.working.render.markdown import render

        return render(self.blocks(most))

    def to_latex(self, most: int | None = 15) -> str:
        """LaTeX for the body of a document that uses `amsmath`."""
        from tallybayes.core.working.render.latex import render

        return render(self.blocks(most))

    def to_html(self, most: int | None = 15) -> str:
        """A fragment of HTML with its own styles."""
        from tallybayes.core.working.render.html import STYLE, render

        return f"<style>{STYLE}</style>{render(self.html_blocks(most))}"

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()


def signed(margin: float) -> Figure:
    text = "0.00" if abs(margin) < 0.005 else f"{margin:+.2f}" if abs(margin) < 1e6 else f"{margin:+.2e}"
    return Figure(text.replace("inf", "∞"))
