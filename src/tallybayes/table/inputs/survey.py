"""The first pass over a table: what forms its columns' values take, and a sample of its rows."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa

from tallybayes.arrays import Ints
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.tuning.sample import Limits, Sample
from tallybayes.errors import InputError
from tallybayes.jit.decorators import kernel
from tallybayes.jit.intrinsics import scramble
from tallybayes.jit.threads import even_bounds, spread, thread_count
from tallybayes.schema.arrow import is_string
from tallybayes.schema.kinds import holds_values, parsed_kind
from tallybayes.schema.record import Conventions
from tallybayes.schema.units import Units
from tallybayes.table.inputs.columns import Column, distinct, numbers, texts
from tallybayes.table.inputs.frame import BLOCK_ROWS, Frame
from tallybayes.table.inputs.parsing import read_columns
from tallybayes.text.tokenize.documents import read_documents

Form: TypeAlias = Literal["number", "boolean", "date", "time", "category", "nested", "string"]

_LIMITS = Limits(rows=40_000, cells=2_000_000, size=24e6)
_NANOSECONDS_A_CELL = 5
_MOST_BYTES_HELD = 1 << 26


@dataclass
class Survey:
    """The forms that each column has shown. Surveys add up, like the tallies that they come before."""

    forms: dict[Any, frozenset[Form]]

    @classmethod
    def of(cls, frame: Frame) -> "Survey":
        return cls({name: _forms(column) for name, column in frame.columns.items()})

    def with_classes(self, source: Ints) -> "Survey":
        return Survey(dict(self.forms))

    def add(self, other: "Survey", where: Ints) -> None:
        for name, forms in other.forms.items():
            self.forms[name] = self.forms.get(name, forms) | forms

    def subtract(self, other: "Survey", where: Ints, left: Classes) -> None:
        raise NotImplementedError("A survey lasts only until the rows are counted.")


@dataclass
class PickedRows:
    """Rows of some frames, by their places among all of them. Most that a batch adds to a sample are soon dropped."""

    frames: list[Frame]
    places: Ints

    def __reduce__(self) -> tuple[Any, ...]:
        return PickedRows, ([self.frame()], np.arange(len(self.places)))

    def take(self, places: Ints) -> "PickedRows":
        picked = PickedRows(self.frames, self.places[places])
        if sum(frame.nbytes for frame in self.frames) > _MOST_BYTES_HELD:
            return PickedRows([picked.frame()], np.arange(len(places)))
        return picked

    def followed_by(self, other: "PickedRows") -> "PickedRows":
        return PickedRows(self.frames + other.frames, np.append(self.places, other.places + sum(map(len, self.frames))))

    def frame(self) -> Frame:
        """A copy of the rows."""
        if len(self.frames) == 1:
            return self.frames[0].take(self.places)
        starts, order = np.cumsum([0, *map(len, self.frames)]), np.argsort(self.places)
        runs = np.split(self.places[order], np.searchsorted(self.places[order], starts[1:-1]))
        parts = [frame.take(run - start) for frame, run, start in zip(self.frames, runs, starts, strict=False)]
        return Frame.joined(parts).take(np.argsort(order))


def draw_sample(frame: Frame, labels: Labels, n_jobs: int | None, lazily: bool = False) -> Sample:
    """The sample of a frame in Arrow's form. Its rows are a frame, or if drawn `lazily`, `PickedRows`."""
    hashes, sizes = hashes_and_sizes(frame, n_jobs)
    rows = PickedRows([frame], np.arange(len(frame))) if lazily else frame
    return Sample.draw(rows.take, hashes, labels, _LIMITS, sizes)


def hashes_and_sizes(frame: Frame, n_jobs: int | None) -> tuple[Ints, Ints]:
    """Of each row of a frame in Arrow's form. A hash does not depend on the order of the columns."""
    hashes, sizes = np.zeros(len(frame), np.int64), np.full(len(frame), 8 * len(frame.columns))
    typed = _typed(frame)

    def work(start: int, stop: int) -> None:
        for rows, block in typed.blocks(start, stop):
            for name, column in block.columns.items():
                salt = zlib.crc32(str(name).encode(errors="replace"))
                _mix(_words(column, sizes[rows]), salt, hashes[rows])

    threads = thread_count(n_jobs, (len(frame) - BLOCK_ROWS) * len(frame.columns) * _NANOSECONDS_A_CELL)
    spread(work, even_bounds(len(frame), threads))
    return hashes, sizes


def _typed(frame: Frame) -> Frame:
    """The frame with values in place of text that spells them, so that a row has one hash in either form."""
    kinds = {name: parsed_kind(cells) for name, cells in frame.columns.items() if is_string(cells.type)}
    with suppress(InputError):  # Other batches may show what these cells mean.
        return read_columns(frame, {name: kind for name, kind in kinds.items() if kind}, Conventions(), Units(), True)[
            0
        ]
    return frame


def _words(column: Column, sizes: Ints) -> Ints:
    """A word for each cell that is equal for equal cells, and 0 for a missing one. Adds strings' bytes to `sizes`."""
    kind = column.type
    if pa.types.is_nested(kind) or pa.types.is_null(kind):
        return np.zeros(len(column), np.int64)
    is_date = pa.types.is_temporal(kind) and not pa.types.is_interval(kind)
    if is_date or pa.types.is_integer(kind) or pa.types.is_floating(kind):
        floats = numbers(column, None, is_date) + 0.0  # Minus zero becomes zero.
        words: Ints = (floats.view(np.int64) + 1) * (floats == floats)
        return words
    values, places = (column, slice(None)) if is_string(kind) else distinct(column)
    documents = read_documents(texts(values))
    lengths = documents.sizes[places]
    sizes += lengths
    return documents.hashes()[places] * (lengths > 0)


@kernel
def _mix(words: Ints, salt: int, hashes: Ints) -> None:
    for row in range(len(hashes)):
        hashes[row] += scramble(scramble(words[row] ^ salt) + salt) if words[row] else 0


def _forms(column: Column) -> frozenset[Form]:
    kind = column.type
    if column.null_count == len(column):
        return frozenset()
    if pa.types.is_floating(kind):
        is_empty = np.isnan(numbers(column[:64], None)).all() and np.isnan(numbers(column, None)).all()
        return frozenset(() if is_empty else ["number"])
    if is_string(kind):
        return frozenset(["string"] if holds_values(column) else ())
    tests: dict[Form, bool] = {
        "number": pa.types.is_integer(kind) or pa.types.is_decimal(kind),
        "boolean": pa.types.is_boolean(kind),
        "date": pa.types.is_timestamp(kind) or pa.types.is_date(kind),
        "time": pa.types.is_time(kind) or pa.types.is_duration(kind),
        "nested": pa.types.is_nested(kind),
        "category": True,
    }
    return frozenset([next(form for form, holds in tests.items() if holds)])
