"""Columns of free text, and the words and pieces of categories, which the text model counts and scores."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.tuning.fitting import Channels, Tuning
from tallybayes.core.tuning.sample import Sample
from tallybayes.table.features.base import FeatureKey
from tallybayes.table.features.categories import Categories
from tallybayes.table.features.pieces import likeness_of, value_documents, words_of
from tallybayes.table.features.text import documents
from tallybayes.table.inputs.columns import Column
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.methods.scorer import Adder, ColumnScorer, ColumnTerm
from tallybayes.table.tally import TableTally
from tallybayes.text.counts.kernels import in_fixed_point
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.methods import auto, textbook
from tallybayes.text.methods.near_copies import MOST_COPIES
from tallybayes.text.methods.scorer import TextScorer
from tallybayes.text.tokenize.documents import Documents, read_documents

DEFAULT_WEIGHT = 0.8


class TextWeights(NamedTuple):
    channels: Floats
    weight: float


@dataclass
class TextColumn(ColumnScorer):
    name: Any
    scorer: TextScorer
    weight: float = 1.0
    categories: Categories | None = None  # The column's, if it is no free text.

    def documents(self, frame: Frame) -> Documents:
        return _documents(frame.columns[self.name], self.categories)

    def scores_of(self, texts: list[str]) -> Floats:
        """Texts × classes."""
        scores = np.empty((len(texts), len(self.scorer.start)))
        self.scorer.job(read_documents(texts)).fill(0, len(texts), scores)
        return self.weight * scores

    @property
    def nanoseconds(self) -> float:
        return 1000

    def terms(self, frame: Frame) -> Iterator[ColumnTerm]:
        scores = np.zeros((len(frame), len(self.scorer.start)))
        self.adder(frame)(slice(0, len(frame)), frame, scores)
        yield ColumnTerm(str(self.name), (self.name,), scores)

    def adder(self, frame: Frame) -> Adder:
        job = self.scorer.job(self.documents(frame))

        def add(rows: slice, block: Frame, out: Floats) -> None:
            scores = np.empty_like(out)
            job.fill(rows.start, rows.stop, scores)
            out += self.weight * scores

        return add


@dataclass(kw_only=True)
class TunedTextColumn(TextColumn):
    classes: Classes
    channels: Floats  # The weight of each.

    def accuracy_when_new(self, values: list[str], counts: Floats) -> tuple[float, float]:
        """For the rows of some learnt values, each left out: the accuracy of this column alone, and of a guess.

        `counts` is classes × values. The guess is the largest class.
        """
        classes, (codes, places) = self.classes, np.nonzero(counts)
        labels = Labels(classes.values, codes.astype(np.int32), in_fixed_point(counts[codes, places]))
        sample = auto.draw_sample(read_documents(values).view(places), labels)
        evidence, _ = auto.left_out_evidence(self.scorer.tally, classes, sample, True, auto.ALPHA, 1, True, 0)
        scores = np.tensordot(self.weight * self.channels, evidence, 1).T + np.log(np.maximum(classes.weight, 1e-300))
        sampled = np.bincount(sample.codes, sample.weights, len(classes))
        shares = counts.sum(axis=1) / counts.sum()
        importance = sample.weights * shares[sample.codes] / sampled[sample.codes]
        return float(importance @ (scores.argmax(axis=1) == sample.codes)), float(shares[classes.weight.argmax()])


def textbook_part(name: Any, words: TextTally, alpha: float) -> TextColumn:
    nothing = np.zeros(len(words.totals))
    return TextColumn(name, textbook.multinomial(words, alpha, nothing, nothing))


def text_names(tally: TableTally) -> dict[Any, bool]:
    """The columns to weigh as text: free text, and categories whose pieces tell of the class.

    Each comes with whether it is weighed even if the other columns leave it nothing to add. Strong pieces are: when
    every sampled value is known they seem idle, but they will speak for the new ones.
    """
    found = {key.column: likeness_of(f) for key, f in tally.features.items() if isinstance(f, Categories)}
    return dict.fromkeys(tally.texts, True) | {name: like.is_strong for name, like in found.items() if like.is_likely}


def tuned_part(name: Any, tally: TableTally, classes: Classes, weights: TextWeights | None) -> TunedTextColumn:
    channels, weight = weights or (auto.default_weights(classes, subwords=True), DEFAULT_WEIGHT)
    (words, categories), nothing = _counts(name, tally, classes), np.zeros(len(classes))
    scorer = auto.scorer(words, classes, Tuning(channels), nothing, nothing, auto.ALPHA, subwords=True)
    return TunedTextColumn(name, scorer, weight, categories, classes=classes, channels=channels)


def channels(classes: Classes) -> Channels:
    """The text model's channels. Beside other columns, one of noise may have no weight, and none has less."""
    alone = auto.tuned_channels(classes, classes.all_rows, subwords=True)
    return alone._replace(default=DEFAULT_WEIGHT * alone.default, lowest=np.zeros(len(alone.lowest)))


def left_out(
    name: Any, tally: TableTally, classes: Classes, sample: Sample, learnt: bool | None, n_jobs: int | None
) -> Array:
    """Channels × classes × sampled rows. Rows that share a free text are left out together, but not a category."""
    words, categories = _counts(name, tally, classes)
    weights = in_fixed_point(sample.weights / sample.copies) * sample.copies
    sample = replace(sample, rows=_documents(sample.rows.columns[name], categories), weights=weights)
    most_copies = MOST_COPIES if categories is None else 0
    return auto.left_out_evidence(words, classes, sample, learnt, auto.ALPHA, n_jobs, True, most_copies)[0]


def _counts(name: Any, tally: TableTally, classes: Classes) -> tuple[TextTally, Categories | None]:
    feature = tally.features.get(FeatureKey(name))
    return (words_of(feature, classes), feature) if isinstance(feature, Categories) else (tally.texts[name], None)


def _documents(column: Column, categories: Categories | None) -> Documents:
    return documents(column) if categories is None else value_documents(column, categories)
