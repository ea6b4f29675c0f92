"""What every format yields: named columns of cells, as written."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeVar

import pyarrow as pa

from tallybayes.errors import InputError
from tallybayes.schema.arrow import strings

LABEL, TEXT = "label", "text"
ORIGINAL = " original"
"""The name of an extra column in batches of JSON: each row's object as it came, and the blanks after it.

No real name starts with a space.
"""
MOST_COLUMNS = 20_000
MOST_BATCH_CELLS = 1 << 20
"""For the formats whose cells are Python objects on the way."""

T = TypeVar("T")


@dataclass
class Part:
    """One pass over one file or folder."""

    columns: list[str]
    batches: Iterator[pa.RecordBatch]
    """In a batch where some cell holds several values, such as labels, that column is of lists."""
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
    has_numbers: bool = False
    """Whether the format has numbers of its own, whose text has a decimal point whatever other data had."""
    kinds: dict[str, str] = field(default_factory=dict)
    """The kind of each column for which the file declares one. It is `ignore` for an index that only numbers rows."""


def check_width(name: str, width: int) -> None:
    if width > MOST_COLUMNS:
        raise InputError(f"{name} has more than the limit of {MOST_COLUMNS:,} columns.")


def text_batch(columns: Sequence[str], rows: Sequence[Sequence[str | None]]) -> pa.RecordBatch:
    """Rows of text cells as a batch."""
    cells = zip(*rows, strict=True) if rows else [()] * len(columns)
    return pa.record_batch([strings(column) for column in cells], names=list(columns))


def peeked(items: Iterable[T]) -> tuple[T | None, Iterator[T]]:
    """The first item, if there is one, and all of the items."""
    rest = iter(items)
    for first in rest:
        return first, chain(iter([first]), rest)
    return None, rest
