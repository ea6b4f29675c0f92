"""Where rows with their answers go: to a file or a pipe in some format, or to a table on the terminal."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from tallybayes.cli.terminal import print_table
from tallybayes.errors import InputError
from tallybayes.pipeline.stored.outputs import writing
from tallybayes.printable import plain
from tallybayes.sources.writers import TEXT_FORMATS, output_format

if TYPE_CHECKING:
    from tallybayes.pipeline.answers.predictions import Answered
    from tallybayes.pipeline.rows import ModelRows

_COLUMNS_DRAWN = 5


@contextmanager
def answers_file(
    output: Path | None, format: str | None, inputs: Sequence[str | Path]
) -> Iterator[tuple[BinaryIO, str | None]]:
    """The file to write to, and its format, which is None where a table is to be drawn."""
    if output or not sys.stdout.isatty():
        format = format or output_format(output)
    with writing(output, inputs) as file:
        if file.isatty() and format not in (None, *TEXT_FORMATS):
            raise InputError(f"A terminal cannot show {format}. Name a file, as in -o predictions.{format}.")
        yield cast(BinaryIO, _Screened(file)) if file.isatty() else file, format


def draw_answers(rows: "ModelRows", batches: Iterable["Answered"], most: int, added: Sequence[str] = ()) -> bool:
    """Draw the first rows. `added` are the answers' columns, should there be no rows. True if there are more."""
    from tallybayes.pipeline.answers.predictions import shown_columns

    columns = shown_columns(rows)
    columns = [c for c in columns if c in rows.columns.values() or len(columns) <= _COLUMNS_DRAWN][:_COLUMNS_DRAWN]
    every = (
        (["" if row[column] is None else str(row[column])[:200] for column in columns], answer)
        for cells, answers in batches
        for row, answer in zip(cells[: most + 1].to_pylist(), answers.rows(), strict=False)
    )
    first = list(islice(every, most + 1))
    draw(columns, [*(first[0][1] if first else added)], first[:most])
    return len(first) > most


def draw(columns: list[str], added: list[str], rows: Iterable[tuple[list[str], dict[str, Any]]]) -> None:
    def spelt(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return ", ".join(str(spelt(name, item)) for item in value)
        return f"{value:.3f}" if name.startswith(("probability", "margin")) else "" if value is None else value

    table = [[*cells, *(spelt(*column) for column in answer.items())] for cells, answer in rows]
    print_table([*columns, *added], table, keep=len(added) * (len(added) <= 4))


class _Screened:
    """A terminal, as a file that takes whole lines and only displays them."""

    def __init__(self, terminal: BinaryIO) -> None:
        self._terminal, self.flush = terminal, terminal.flush

    def write(self, lines: bytes) -> None:
        self._terminal.write("\n".join(map(plain, str(lines, "utf-8").split("\n"))).encode())
