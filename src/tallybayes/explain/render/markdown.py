"""Markdown with tables and mathematics, as GitHub and Jupyter read it."""

import re
from collections.abc import Sequence

from tallybayes.explain.blocks import Bar, Block, Cell, Equations, Heading, NumberCell, Table
from tallybayes.explain.render.latex import aligned
from tallybayes.explain.render.text import bar, figure_columns
from tallybayes.printable import plain

_MARKUP = re.compile(r"[\\`*_\[\]<>|$&~#!@]|:(?=\S)|(?<=www)\.")
_LIST_MARK = re.compile(r"^( *\d*)([-+.)])(?= )")


def render(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"### {_escaped(block.text)}"
    if isinstance(block, Table):
        rule = ["--:" if is_figure else ":--" for is_figure in figure_columns(block)]
        rows = [[*map(_cell, block.header)], rule, *([*map(_cell, row)] for row in block.rows)]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    if isinstance(block, Equations):
        # A reader that knows no mathematics takes all this for Markdown, so no link may be left in it.
        lines = aligned(block).replace("](", "]{}(").replace("://", ":{}//")
        return f"$$\n\\begin{{aligned}}\n{lines}\n\\end{{aligned}}\n$$"
    return _LIST_MARK.sub(r"\1\\\2", _escaped(block)) if isinstance(block, str) else ""


def _cell(cell: Cell) -> str:
    if isinstance(cell, Bar):
        return f"`{bar(cell).replace(' ', chr(0xA0))}`" if bar(cell) else ""
    return cell if isinstance(cell, NumberCell) else _escaped(str(cell))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", plain(text))
