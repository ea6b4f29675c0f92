"""Printing. Results go to standard output and all else to standard error. A user's text is never markup."""

import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from tallybayes.printable import json_text, plain

_NUMBER = re.compile(r"[-+−]?[\d,.]+%?|-|")
_UNLIMITED_WIDTH = 10_000


def say(message: str) -> None:
    with suppress(OSError):  # A note that cannot be written is no reason to stop the work.
        print("\n".join(map(plain, message.split("\n"))), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(json_text(value, indent=2).encode() + b"\n")


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]], title: str = "", keep: int = 0) -> None:
    """Draw a table, with numbers to the right. Where it is too wide, the last `keep` columns stay whole."""
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[plain(cell) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, name in enumerate(map(plain, header)):
        column = [row[place] for row in cells]
        table.add_column(
            Text(name),
            justify="right" if all(map(_NUMBER.fullmatch, column)) else "left",
            min_width=max(map(cell_len, [name, *column])) if place >= len(header) - keep else None,
            no_wrap=place >= len(header) - keep,
        )
    for row in cells:
        table.add_row(*(Text(cell, no_wrap=True, overflow="ellipsis") for cell in row))
    console = Console(file=sys.stdout, width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    with console.capture() as drawn:
        console.print(table)
    if title:
        print(f"\n{plain(title)}")
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))
