"""A row's score: a start for each class, plus a term from each column or group of columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from tallybayes.arrays import Floats
from tallybayes.core.bayes.posterior import Job
from tallybayes.table.inputs.frame import Frame

Adder: TypeAlias = Callable[[slice, Frame, Floats], None]
"""Given a span of a frame's rows and the block that holds them, adds their scores to an array of rows × classes."""


class ColumnTerm(NamedTuple):
    name: str
    columns: tuple[Any, ...]
    scores: Floats  # Rows × classes.


class ColumnScorer(ABC):
    """The part of a table's score that comes from some of its columns."""

    @property
    @abstractmethod
    def nanoseconds(self) -> float:
        """Roughly what a row costs."""

    @abstractmethod
    def terms(self, frame: Frame) -> Iterator[ColumnTerm]: ...

    def adder(self, frame: Frame) -> Adder:
        """A function that adds this part's scores. Make it under the model's lock; running it needs none."""

        def add(rows: slice, block: Frame, out: Floats) -> None:
            for term in self.terms(block):
                out += term.scores

        return add


@dataclass
class TableScorer:
    """Scores a row as `start` plus the terms of all its parts."""

    log_prior: Floats
    start: Floats
    parts: list[ColumnScorer]

    def terms(self, frame: Frame) -> list[ColumnTerm]:
        """The terms that, with `start`, add up to each row's score. Call this under the model's lock."""
        return [term for part in self.parts for term in part.terms(frame)]

    def job(self, frame: Frame) -> Job:
        adders = [part.adder(frame) for part in self.parts]

        def fill(start: int, stop: int, out: Floats) -> None:
            out[:] = self.start
            for rows, block in frame.blocks(start, stop):
                for add in adders:
                    add(rows, block, out[rows.start - start : rows.stop - start])

        # Threads gain little until the blocks are long enough for the kernels to outweigh the calls.
        nanoseconds = max(len(frame) - 4000, 0) * sum(part.nanoseconds for part in self.parts)
        return Job(len(frame), nanoseconds, fill, self.log_prior)
