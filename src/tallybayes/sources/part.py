"""What every format yields: named columns of cells, as written, and an account of what was skipped."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeVar

import pyarrow as pa

from tallybayes.core.errors import InputError

LABEL, TEXT = "label", "text"
MOST_COLUMNS = 20_000

T = TypeVar("T")


class ReadingWarning(UserWarning):
    """Rows were skipped, or cells could not be read."""


class Remarks:
    """Counts what a pass over the input skipped or mended, to say it once at the end."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str, str]] = Counter()
        self._details: dict[tuple[str, str, str], str] = {}

    def add(self, where: str, count: int, noun: str, what: str, detail: str = "") -> None:
        """Count things for a sentence such as `a.csv: 2 rows with no label skipped`. The first detail is kept."""
        if count:
            self._counts[where, noun, what] += count
            self._details.setdefault((where, noun, what), detail)

    def warn(self) -> None:
        for key, count in self._counts.items():
            where, noun, what = key
            warnings.warn(f"{where}: {counted(count, noun)} {what}.{self._details[key]}", ReadingWarning, stacklevel=3)


@dataclass
class Part:
    """One pass over one file or folder."""

    columns: list[str]
    batches: Iterator[pa.RecordBatch]
    assumptions: list[str]
    named: bool = True
    """False where there is no header, and the columns are numbered from 1."""
    decimal: str | None = None
    """The decimal mark to assume where the cells do not show it."""
    typed: bool = False
    """Whether the format has types of its own, so that a column of text is meant as text."""
    text: str | None = None
    """The column that holds the document, where the format has one. The others only say which document it is."""
    mail: bool = False
    lists: set[str] = field(default_factory=set)
    """The columns in which a cell has held a list of several values."""


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows` or `2 classes`."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def check_width(name: str, width: int) -> None:
    if width > MOST_COLUMNS:
        raise InputError(f"{name} has {width:,} columns, more than the limit of {MOST_COLUMNS:,}.")


def text_batch(columns: Sequence[str], rows: Sequence[Sequence[str | None]]) -> pa.RecordBatch:
    """Rows of text cells as a batch."""
    cells = zip(*rows, strict=True) if rows else [()] * len(columns)
    return pa.record_batch([pa.array(column, pa.string()) for column in cells], names=list(columns))


def peeked(items: Iterable[T]) -> tuple[T | None, Iterator[T]]:
    """The first item, if there is one, and all of the items."""
    rest = iter(items)
    for first in rest:
        return first, chain(iter([first]), rest)
    return None, rest
