"""Plain text, for a terminal."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from tallybayes.explain.blocks import Bar, BarTitle, Block, Cell, Equations, Heading, NumberCell, Table
from tallybayes.printable import plain

_BAR = 12
_WIDTH = 100


def render(blocks: Sequence[Block]) -> str:
    page = ""
    for before, block in zip([None, *blocks], blocks, strict=False):
        is_close = isinstance(before, Heading) and not isinstance(block, Heading)
        is_close |= isinstance(before, str) and isinstance(block, str)
        page += ("\n" if is_close else "\n\n") + "\n".join(line.rstrip() for line in _lines(block))
    return page.lstrip("\n")


def bar(cell: Bar) -> str:
    whole, half = divmod(round(abs(cell.length) * 2 * _BAR), 2)
    if not cell.two_sided:
        return "█" * whole + "▌" * half
    if cell.length < 0:
        return ("▐" * half + "█" * whole).rjust(_BAR) + "│"
    return " " * _BAR + "│" + "█" * whole + "▌" * half


def figure_columns(table: Table) -> list[bool]:
    """For each column, whether it holds only numbers."""
    return [all(isinstance(row[at], NumberCell) for row in table.rows) for at in range(len(table.header))]


def _lines(block: Block) -> list[str]:
    if isinstance(block, Heading):
        return [plain(block.text)]
    if isinstance(block, Table):
        return _table(block)
    if isinstance(block, Equations):
        return ["  " + plain(" = ".join(step.text for step in line)) for line in block.lines]
    return textwrap.wrap(plain(block), _WIDTH, break_on_hyphens=False) if isinstance(block, str) else []


def _table(table: Table) -> list[str]:
    # A long name to the left of an axis pushes the bars along.
    indent = max((cell_len(title.left) + 2 - _BAR for title in table.header if isinstance(title, BarTitle)), default=0)
    rows = [[_cell(cell, indent) for cell in row] for row in [table.header, *table.rows]]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    to_the_right = figure_columns(table)
    return ["  ".join(map(_padded, row, widths, to_the_right)) for row in rows]


def _cell(cell: Cell, indent: int) -> str:
    if isinstance(cell, BarTitle):
        return plain(cell._replace(left=_padded(cell.left, _BAR - 2, True)))
    return " " * indent + bar(cell) if isinstance(cell, Bar) else plain(cell)


def _padded(text: str, width: int, to_the_right: bool) -> str:
    gap = " " * (width - cell_len(text))
    return gap + text if to_the_right else text + gap
