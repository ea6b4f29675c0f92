"""Two more channels for a model in which one of two classes is very rare: each feature's plain rate in a class.

A class of a few dozen documents lacks most features by chance, and a likelihood holds each of those against it. A rate
is near zero either way, so it counts only what was seen. This is Rocchio's classifier, with rarity for the IDF.
"""

from collections.abc import Callable

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.core.classes import Classes
from tallybayes.core.tuning.fitting import Channels
from tallybayes.text.counts.kernels import UNIT
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.methods.channels import Corpus, SampledDocuments
from tallybayes.text.methods.weights import SparseWeights

NAMES = ("tokens, rate", "pairs, rate")

_DEFAULT = np.array([4.0, 2.0])
_SCALE = 300.0  # Brings the weights to the size of the other channels', which have the same penalty.
_UNSEEN_ROWS = 10.0  # Added to each class, so that one document of a tiny class does not decide.
_RARE_SHARE = 0.03
_LEAST_ROWS = 20  # With fewer the weights cannot be fitted, and the defaults are too sure.


def are_wanted(classes: Classes) -> bool:
    return len(classes) == 2 and _LEAST_ROWS <= classes.rows.min() < _RARE_SHARE * classes.all_rows


def appended_to(channels: Channels) -> Channels:
    return channels._replace(
        names=(*channels.names, *NAMES),
        default=np.append(channels.default, _DEFAULT),
        l2_penalty=np.append(channels.l2_penalty, channels.l2_penalty[:2]),
        lowest=np.append(channels.lowest, [0, 0]),
    )


def added_to(
    weigh: Callable[[SparseCounts], SparseWeights], tally: TextTally, classes: Classes, corpus: Corpus, weights: Floats
) -> Callable[[SparseCounts], SparseWeights]:
    """A function that gives the weights of `weigh`, which has one for each count, plus these channels'."""
    rows = classes.weight * (UNIT / corpus.unit)

    def with_rates(counts: SparseCounts) -> SparseWeights:
        found, features, held = weigh(counts), counts.rows(), counts.units / corpus.unit
        emphasis = _emphasis(np.bincount(features, held, len(counts.ids)), corpus)
        emphasis *= np.where(tally.is_sequence(counts.ids), weights[1], weights[0])
        found.corrections[:] += emphasis[features] * held / (rows[counts.codes] + _UNSEEN_ROWS)
        return found

    return with_rates


def left_out(sampled: SampledDocuments, counts: SparseCounts, kinds: Array, classes: Classes, corpus: Corpus) -> Floats:
    """Channels × classes × sampled documents, each without itself and its copies."""
    size, per_row = len(sampled.labels), UNIT / corpus.unit
    taken = sampled.others * per_row
    taken[np.arange(size), sampled.labels] += sampled.weights * sampled.learnt * per_row
    sizes = np.diff(sampled.row_ends, prepend=0)
    owners = np.repeat(np.repeat(np.arange(size), np.diff(sampled.section_ends, prepend=0)), sizes)
    shares = np.repeat(np.maximum(sampled.lengths[: len(sizes)], 1) ** -0.5, sizes)
    by_class = zip(counts.dense(len(classes)).T * per_row, taken.T, strict=True)
    held = [np.maximum(every[sampled.rows] - own[owners] * shares, 0) for every, own in by_class]
    shares *= _emphasis(np.sum(held, axis=0), corpus)
    cells = owners + size * kinds[sampled.rows].astype(np.int64)
    sums = np.stack([np.bincount(cells, shares * part, 2 * size).reshape(2, size) for part in held], axis=1)
    evidence: Floats = sums / (np.maximum(classes.weight * per_row - taken, 0).T + _UNSEEN_ROWS)
    return evidence


def _emphasis(counts: Array, corpus: Corpus) -> Floats:
    """The square of each feature's rarity, as the other channels measure it, from its count over all classes."""
    most = corpus.documents**2 / (corpus.totals[:, 0].sum() + 1e-300) + 1
    emphasis: Floats = _SCALE * (np.maximum(np.log(most / (counts + 0.1)), 0) / np.log(most / 0.1)) ** 2
    return emphasis
