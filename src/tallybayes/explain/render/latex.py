"""LaTeX, for the body of a document that uses `amsmath`."""

from collections.abc import Sequence

from tallybayes.explain.blocks import Bar, Block, Cell, Equations, Heading, Table
from tallybayes.explain.formulas import latex_text
from tallybayes.explain.render.text import figure_columns
from tallybayes.printable import plain

_BAR_EMS = 5
_FACTORS_A_LINE = 7
_WIDE_LINE = 90


def render(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"


def aligned(equations: Equations) -> str:
    """The lines of an `align` environment."""
    lines = []
    for title, *steps in equations.lines:
        is_wide = sum(len(step.text) for step in steps) > _WIDE_LINE
        chain = (" \\\\\n&= " if is_wide else " = ").join(_broken(step.latex) for step in steps)
        lines.append(f"{title.latex} &= {chain}")
    return " \\\\\n".join(lines)


def _broken(product: str) -> str:
    if product.count(r" \cdot ") < _FACTORS_A_LINE or " + " in product or " - " in product:
        return product
    factors = product.split(r" \cdot ")
    runs = (r" \cdot ".join(factors[at : at + _FACTORS_A_LINE]) for at in range(0, len(factors), _FACTORS_A_LINE))
    return " \\\\\n&\\quad \\cdot ".join(runs)


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return rf"\subsection*{{{_cell(block.text)}}}"
    if isinstance(block, Table):
        sides = "".join("r" if is_figure else "l" for is_figure in figure_columns(block))
        # The braces stop a cell that starts with [ or * from being read as an argument of the line break before it.
        header, *rows = ("{}" + " & ".join(map(_cell, row)) + r" \\" for row in [block.header, *block.rows])
        return "\n".join([rf"\begin{{tabular}}{{{sides}}}", header, r"\hline", *rows, r"\end{tabular}"])
    if isinstance(block, Equations):
        return f"\\begin{{align*}}\n{aligned(block)}\n\\end{{align*}}"
    return _cell(block) if isinstance(block, str) else ""


def _cell(cell: Cell) -> str:
    if not isinstance(cell, Bar):
        return latex_text(plain(cell))
    indent = _BAR_EMS * (1 + min(cell.length, 0)) * cell.two_sided
    return rf"\hspace*{{{indent:.2f}em}}\rule{{{_BAR_EMS * abs(cell.length):.2f}em}}{{1.2ex}}"
