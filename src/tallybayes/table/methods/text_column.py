"""Columns of free text, which the text model counts and scores."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.core.classes import Classes
from tallybayes.core.tuning.fitting import Channels
from tallybayes.core.tuning.sample import Sample
from tallybayes.table.features.text import documents
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.methods.scorer import Adder, ColumnScorer, ColumnTerm
from tallybayes.text.counts.kernels import in_fixed_point
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.methods import auto, textbook
from tallybayes.text.methods.near_copies import MOST_COPIES
from tallybayes.text.methods.scorer import TextScorer

DEFAULT_WEIGHT = 0.8


class TextWeights(NamedTuple):
    channels: Floats
    weight: float


@dataclass
class TextColumn(ColumnScorer):
    name: Any
    scorer: TextScorer
    weight: float = 1.0

    @property
    def nanoseconds(self) -> float:
        return 1000

    def terms(self, frame: Frame) -> Iterator[ColumnTerm]:
        scores = np.zeros((len(frame), len(self.scorer.start)))
        self.adder(frame)(slice(0, len(frame)), frame, scores)
        yield ColumnTerm(str(self.name), (self.name,), scores)

    def adder(self, frame: Frame) -> Adder:
        job = self.scorer.job(documents(frame.columns[self.name]))

        def add(rows: slice, block: Frame, out: Floats) -> None:
            scores = np.empty_like(out)
            job.fill(rows.start, rows.stop, scores)
            out += self.weight * scores

        return add


def textbook_part(name: Any, words: TextTally, alpha: float) -> TextColumn:
    nothing = np.zeros(len(words.totals))
    return TextColumn(name, textbook.multinomial(words, alpha, nothing, nothing))


def tuned_part(name: Any, words: TextTally, classes: Classes, weights: TextWeights | None) -> TextColumn:
    channels, weight = weights or (auto.default_weights(classes), DEFAULT_WEIGHT)
    nothing = np.zeros(len(classes))
    weigh = auto.weigher(words, classes, channels, auto.ALPHA)
    return TextColumn(name, TextScorer(words, nothing, weigh, nothing, nothing, power=0.5), weight)


def channels(classes: Classes) -> Channels:
    """The text model's channels. Beside other columns, one of noise may have no weight at all."""
    alone = auto.tuned_channels(classes, classes.all_rows)
    return alone._replace(default=DEFAULT_WEIGHT * alone.default, lowest=np.minimum(alone.lowest, 0))


def left_out(
    name: Any, words: TextTally, classes: Classes, sample: Sample, learnt: bool | None, n_jobs: int | None
) -> Array:
    """Channels × classes × sampled rows. Rows that share a text are left out together."""
    weights = in_fixed_point(sample.weights / sample.copies) * sample.copies
    sample = replace(sample, rows=documents(sample.rows.columns[name]), weights=weights)
    return auto.left_out_evidence(words, classes, sample, learnt, auto.ALPHA, n_jobs, most_copies=MOST_COPIES)[0]
