"""Rows that can read themselves as a model's own columns, as those from `tallybayes.read` can."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any


class Readable:
    """What a model needs of a source of rows. Models lie below files in the layers, and so know only this much.

    `y` and `sample_weight` have an entry for each row. Without `y`, the labels are in a column of the source.
    """

    @abstractmethod
    def _fit(self, model: Any, y: Any, sample_weight: Any, classes: Any) -> None:
        """Choose the model's columns, and fit it on all the rows."""

    @abstractmethod
    def _batches_for(self, model: Any) -> Iterator[Any]:
        """Batches of `X` for a fitted model."""

    @abstractmethod
    def _examples(self, model: Any, y: Any, sample_weight: Any, doing: str) -> Iterator[tuple[Any, Any, Any]]:
        """Batches of `(X, y, sample_weight)` for a fitted model. `doing` names the work for a progress bar."""

    @abstractmethod
    def _large_examples(self, model: Any, y: Any, sample_weight: Any) -> Iterator[tuple[Any, Any, Any]]:
        """`_examples` in few batches, of up to some hundreds of megabytes."""

    @abstractmethod
    def _numbered_examples(self, model: Any, y: Any, sample_weight: Any) -> Iterator[tuple[Any, Any, Any, Any]]:
        """`_examples`, each batch with its rows' places in the source, in which others may have no label."""

    @abstractmethod
    def _row(self, model: Any, number: int | None = None) -> Any:
        """The row with this number, from 1, as a batch of one. A source with a single row needs no number."""
