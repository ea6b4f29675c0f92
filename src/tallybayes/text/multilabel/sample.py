"""The rows that a multi-label model tunes on, each with its own labels."""

import zlib
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Ints
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.tuning.sample import Limits, Sample
from tallybayes.text.multilabel.labels import LabelSets
from tallybayes.text.tokenize.documents import Documents

LIMITS = Limits(rows=5000, cells=5000, size=1.5e6)
_ODD = 0x2545F4914F6CDD1D  # Spreads a checksum over all of int64.


class LabelledDocuments(NamedTuple):
    documents: Documents
    labels: LabelSets

    def take(self, places: Ints) -> "LabelledDocuments":
        return LabelledDocuments(self.documents.take(places), self.labels.take(places))

    def followed_by(self, other: "LabelledDocuments") -> "LabelledDocuments":
        labels = LabelSets.joined([self.labels, other.labels])
        return LabelledDocuments(self.documents.followed_by(other.documents), labels)

    def hashes(self) -> Ints:
        """Equal only for rows with the same text and the same labels."""
        names: list[Any] = self.labels.values.tolist()
        of_label = np.array([zlib.crc32(repr(name).encode()) + 1 for name in names], np.int64) * _ODD
        summed = np.append(0, np.cumsum(of_label[self.labels.codes]))[self.labels.ends]
        return self.documents.hashes() ^ np.diff(summed, prepend=0)


@dataclass(frozen=True, slots=True)
class RowSample(Sample):
    """A sample of `LabelledDocuments`. They are all of one class, whatever labels the model comes to have."""

    @classmethod
    def of(cls, rows: LabelledDocuments, whole_rows: Labels) -> "RowSample":
        return cls._like(Sample.draw(rows.take, rows.hashes(), whole_rows, LIMITS, rows.documents.sizes))

    @classmethod
    def _like(cls, sample: Sample) -> "RowSample":
        return cls(*(getattr(sample, field.name) for field in fields(sample)))

    def with_places(self, places: Ints) -> Sample:
        return self

    def plus(self, other: Sample, classes: int) -> Sample:
        return self._like(Sample.plus(self, other, 1))
