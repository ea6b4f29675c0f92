"""Columns of free text, which the text model counts and scores."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tallybayes.core.classes import Classes
from tallybayes.core.labels import Labels
from tallybayes.core.sample import Sample
from tallybayes.core.types import Array, Floats
from tallybayes.table.columns import Column, texts
from tallybayes.table.frames import Frame
from tallybayes.table.scorer import Adder, Part, Term
from tallybayes.text import auto, textbook
from tallybayes.text.cells import in_fixed_point
from tallybayes.text.documents import Documents, read_documents
from tallybayes.text.features import Features
from tallybayes.text.scorer import Scorer
from tallybayes.text.tally import TextTally

DEFAULT_WEIGHT = 0.8
_FEATURES = {"naive": Features(), "auto": auto.FEATURES}


class TextWeights(NamedTuple):
    channels: Floats
    weight: float


@dataclass
class Prose(Part):
    name: Any
    scorer: Scorer
    weight: float = 1.0

    @property
    def nanoseconds(self) -> float:
        return 1000

    def terms(self, frame: Frame) -> Iterator[Term]:
        scores = np.zeros((len(frame), len(self.scorer.start)))
        self.adder(frame)(slice(0, len(frame)), frame, scores)
        yield Term(str(self.name), (self.name,), scores)

    def adder(self, frame: Frame) -> Adder:
        job = self.scorer.job(documents(frame.columns[self.name]))

        def add(rows: slice, block: Frame, out: Floats) -> None:
            scores = np.empty_like(out)
            job.fill(rows.start, rows.stop, scores)
            out += self.weight * scores

        return add


def documents(column: Column) -> Documents:
    return read_documents(texts(column))


def blank(method: str, classes: int) -> TextTally:
    return TextTally(_FEATURES[method], classes)


def tally_of(column: Column, labels: Labels, like: TextTally) -> TextTally:
    if labels.weights is not None:
        labels = replace(labels, weights=in_fixed_point(labels.weights))
    return TextTally.of(documents(column), labels, like.features, 1)


def textbook_part(name: Any, words: TextTally, alpha: float) -> Prose:
    nothing = np.zeros(len(words.totals))
    return Prose(name, textbook.multinomial(words, alpha, nothing, nothing))


def tuned_part(name: Any, words: TextTally, classes: Classes, weights: TextWeights | None) -> Prose:
    channels, weight = weights or (auto.default_weights(classes), DEFAULT_WEIGHT)
    nothing = np.zeros(len(classes))
    weigh = auto.weigher(words, classes, channels, auto.ALPHA)
    return Prose(name, Scorer(words, nothing, weigh, nothing, nothing, power=0.5), weight)


def left_out(
    name: Any, words: TextTally, classes: Classes, sample: Sample, learnt: bool | None, n_jobs: int | None
) -> tuple[Floats, Array]:
    """The weights of the text model's channels, tuned on this column alone, and their sum as classes × sampled rows."""
    weights = in_fixed_point(sample.weights / sample.copies) * sample.copies
    sample = replace(sample, rows=documents(sample.rows.columns[name]), weights=weights)
    evidence, was_learnt = auto.left_out_evidence(words, classes, sample, learnt, auto.ALPHA, n_jobs)
    channels = auto.fitted(evidence, was_learnt, sample, classes).weights
    return channels, np.tensordot(channels.astype(np.float32), evidence, 1)
