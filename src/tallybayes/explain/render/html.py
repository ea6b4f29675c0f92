"""HTML, for a notebook and for the report. It has no script, and its colours suit a light or a dark page."""

import math
import re
from collections.abc import Sequence
from html import escape

from tallybayes.explain.blocks import (
    Bar,
    BarTitle,
    Block,
    Cell,
    Collapsible,
    Equations,
    Heading,
    ShadedText,
    Table,
    signed,
)
from tallybayes.explain.render.text import figure_columns
from tallybayes.printable import plain

STYLE = """
.tally { line-height: 1.5 }
.tally p { margin: .5em 0 }
.tally h4 { margin: 1.1em 0 .3em }
.tally table { border-collapse: collapse; margin: .5em 0; font-variant-numeric: tabular-nums; table-layout: auto }
.tally th, .tally td { padding: .12em .9em .12em 0; text-align: left !important; border: 0 }
.tally th { font-weight: 600; border-bottom: 1px solid #8886 }
.tally .figure { text-align: right !important; white-space: nowrap }
.tally .sides { display: grid; grid-template-columns: 1fr 1fr; gap: .4em; align-items: end; font-weight: 400 }
.tally .sides :first-child { text-align: right }
.tally .bar { position: relative; min-width: 10em; height: .8em }
.tally .bar i { position: absolute; height: 100%; background: #2f7ed8; border-radius: 2px }
.tally .bar i.against { background: #e8702a }
.tally .passage { white-space: pre-wrap; overflow-wrap: anywhere; max-height: 20em; overflow-y: auto; line-height: 1.8;
  padding: .5em .8em; border-left: 3px solid #8886 }
.tally .passage span { border-radius: 3px; padding: .1em 0 }
.tally .unknown { opacity: .6; text-decoration: underline dotted }
.tally .equations { margin: .5em 0 .5em 2em; text-indent: -1em; font-family: ui-monospace, monospace; font-size: .95em }
.tally summary { cursor: pointer }
"""
_FAINTEST = 0.02  # Of the strongest shade. Below this none can be seen.
_FOR, _AGAINST = "47,126,216", "232,112,42"
# MathJax in a notebook would take the text between two dollar signs for a formula.
_NO_MATHEMATICS = "tex2jax_ignore mathjax_ignore"
_NONCHARACTERS = re.compile("[\ufdd0-\ufdef\ufffe\uffff]")


def render(blocks: Sequence[Block]) -> str:
    return f'<div class="tally {_NO_MATHEMATICS}">{"".join(map(_block, blocks))}</div>'


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"<h4>{_text(block.text)}</h4>"
    if isinstance(block, Table):
        return _table(block)
    if isinstance(block, Equations):
        lines = (f"<div>{_text(' = '.join(step.text for step in line))}</div>" for line in block.lines)
        return f'<div class="equations">{"".join(lines)}</div>'
    if isinstance(block, ShadedText):
        return _passage(block)
    if isinstance(block, Collapsible):
        return f"<details><summary>{_text(block.summary)}</summary>{''.join(map(_block, block.blocks))}</details>"
    return f"<p>{_text(block)}</p>"


def _table(table: Table) -> str:
    kinds = [' class="figure"' if is_figure else "" for is_figure in figure_columns(table)]

    def row(tag: str, cells: Sequence[Cell]) -> str:
        inner = "".join(f"<{tag}{kind}>{_cell(cell)}</{tag}>" for kind, cell in zip(kinds, cells, strict=True))
        return f"<tr>{inner}</tr>"

    body = "".join(row("td", cells) for cells in table.rows)
    return f"<table><thead>{row('th', table.header)}</thead><tbody>{body}</tbody></table>"


def _cell(cell: Cell) -> str:
    if isinstance(cell, BarTitle):
        return f'<div class="sides"><span>{_text(cell.left)} ←</span><span>→ {_text(cell.right)}</span></div>'
    if not isinstance(cell, Bar):
        return _text(cell)
    axis = 50 if cell.two_sided else 0
    left, width = axis * (1 + min(cell.length, 0)), (100 - axis) * abs(cell.length)
    side = ' class="against"' if cell.length < 0 else ""
    return f'<div class="bar"><i{side} style="left:{left:.1f}%;width:{width:.1f}%"></i></div>'


def _passage(passage: ShadedText) -> str:
    strongest = max((abs(share) for _, share in passage.pieces if share and math.isfinite(share)), default=1.0)
    pieces = []
    for piece, share in passage.pieces:
        text = "\n".join(map(_text, piece.replace("\r\n", "\n").split("\n")))
        if share is None:
            text = f'<span class="unknown" title="unknown">{text}</span>'
        elif abs(share) > _FAINTEST * strongest:
            colour = f"rgba({_FOR if share > 0 else _AGAINST},{0.6 * min(abs(share) / strongest, 1) ** 0.8:.2f})"
            text = f'<span style="background:{colour}" title="{signed(share)}">{text}</span>'
        pieces.append(text)
    return f'<div class="passage" dir="auto">{"".join(pieces)}</div>'


def _text(text: str) -> str:
    return escape(_NONCHARACTERS.sub("", plain(text)))
