"""Sharing unlabelled documents among the classes, by expectation maximisation (after Nigam and others, 2000).

Each round counts every document in each class in proportion to its probabilities, and then scores it without its own
counts, which would only confirm them. Left alone, the rounds would drift toward whatever split of the documents is
plainest. So the scores are kept at one spread, and the classes near the shares that the labelled model gives them.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.tuning.sample import Limits, Sample
from tallybayes.errors import InputError
from tallybayes.jit.blas import one_blas_thread
from tallybayes.jit.threads import share, thread_count
from tallybayes.text.counts.kernels import UNIT
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.counts.unlabelled import UnlabelledCounts
from tallybayes.text.methods.unlabelled import SMOOTHING, rarity
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.encoder import encode_all
from tallybayes.text.tokenize.features import FeatureOptions

_MOST_ROWS, _MOST_BYTES = 50_000, 2e7
_MOST_CELLS = 10_000_000  # Rows times classes, and features times classes.
_FOLDS, _ROUNDS = 4, 9
_SHARPNESS = 3.0  # The spread of the scores from which a round's probabilities are taken.
_MOST_WEIGHT = 10  # The unlabelled rows together weigh at most this many times the labelled ones.
_FREEDOM = 0.5  # How far a class's share may move from the labelled model's toward the rounds' own.
_LEAST_PROBABILITY = 0.03  # A smaller part of a document is not counted in the end, so the tally stays sparse.


def sample_of(batches: Iterable[Documents], classes: int) -> Documents:
    """A bounded sample of the distinct documents, which does not depend on their order."""
    rows = max(min(_MOST_ROWS, _MOST_CELLS // classes), 1000)
    whole, limits = None, Limits(rows, rows, _MOST_BYTES)
    for documents in batches:
        documents = documents.view(np.flatnonzero(documents.sizes))
        if len(documents):
            one_class = Labels(np.zeros(1, np.int64), np.zeros(len(documents), np.int32))
            part = Sample.draw(documents.take, documents.hashes(), one_class, limits, documents.sizes)
            whole = part if whole is None else whole.plus(part, 1)
    if whole is None:
        raise InputError("There are no unlabelled documents, or all are empty. Leave `unlabelled` out.")
    sampled: Documents = whole.rows
    return sampled


class _Result(NamedTuple):
    probabilities: Array  # Of the unlabelled documents.
    by_class: Floats  # As `UnlabelledCounts` has it.
    scores: Array  # Of the labelled documents, by the counts of the others alone.


class _Matrices:
    """The unlabelled and the labelled documents, as matrices of what each adds to each feature."""

    def __init__(self, unlabelled: Documents, labelled: Documents, features: FeatureOptions, classes: int) -> None:
        self.tally = tally = TextTally(features, classes)
        tally.expect(int(unlabelled.sizes.sum()))
        blocks = [
            encode_all(unlabelled, tally.recipe, tally.vocabulary, features.vocabulary is None),
            encode_all(labelled, tally.recipe, tally.vocabulary),
        ]
        tally.reserve(0)
        # A feature of one unlabelled document can tell nothing to another.
        self.having = np.bincount(blocks[0].ids, minlength=len(tally.vocabulary))
        is_shared = self.having + (np.bincount(blocks[1].ids, minlength=len(self.having)) > 0) > 1
        ids = np.flatnonzero(is_shared & (tally.knows(np.arange(len(is_shared))) | (features.vocabulary is None)))
        self.ids = np.sort(ids[np.argsort(-self.having[ids], kind="stable")[: _MOST_CELLS // classes]]).astype(np.int32)
        self.unlabelled, self.labelled = (
            csr_array(
                (block.lengths_by_id().astype(np.float32) ** -0.5, block.ids, np.append(0, block.sizes().cumsum())),
                (len(block.section_ends), len(self.having)),
            )[:, self.ids]
            for block in blocks
        )
        self.unit = float(self.unlabelled.data.mean()) if len(self.ids) else 1.0
        self.totals = self.unlabelled.sum(axis=0)
        self.idf = rarity(self.totals, len(unlabelled), self.unit).astype(np.float32)
        self.squares = self.unlabelled.power(2)

    def run(self, first: Floats, seeds: Ints, codes: Ints, weights: Floats) -> _Result:
        """The rounds, from the labelled model's scores, with some of the labelled documents held to their classes."""
        rows, classes = first.shape
        X, labelled = self.unlabelled, self.labelled[seeds]
        given = np.zeros((len(seeds), classes), np.float32)
        given[np.arange(len(seeds)), codes] = weights * max(1 / weights.mean(), rows / _MOST_WEIGHT / weights.sum())
        seeded, mass = labelled.T @ given, X @ self.idf
        expected = shares = _shares_of(first)
        scores = _standardised(np.maximum(first, first.max(axis=1, keepdims=True) - 50).astype(np.float32))[0]
        for turn in range(_ROUNDS):
            probabilities = _balanced(scores, shares)[0]
            if turn == _ROUNDS - 1:  # The labelled documents stay out of what is kept, so that they can be forgotten.
                probabilities *= probabilities >= np.minimum(
                    probabilities.max(axis=1, keepdims=True), _LEAST_PROBABILITY
                )
                probabilities /= probabilities.sum(axis=1, keepdims=True)
                seeded[:] = 0
            totals, of_class = self.totals + seeded.sum(axis=1), mass @ probabilities + self.idf @ seeded
            of_class /= max(of_class.sum(), 1e-30)
            worth, spread = self.idf / (totals + np.float32(SMOOTHING * self.unit)), (classes * shares) ** -0.5
            evidence = X.T @ probabilities + seeded - np.outer(totals, of_class)
            evidence *= worth[:, None]
            own = (self.squares @ worth)[:, None] * (probabilities - of_class)
            scores, means, scale = _standardised((X @ evidence - own) * spread)
            shares = (1 - _FREEDOM) * expected + _FREEDOM * _shares_of(scores)
        offsets = _balanced(scores, shares)[1] - means * scale
        has_any = np.diff(self.labelled.indptr)[:, None] > 0
        by_class = np.column_stack([of_class, spread * scale, offsets]).astype(np.float64)
        return _Result(probabilities, by_class, (self.labelled @ evidence * spread * scale + offsets) * has_any)

    def counted(self, probabilities: Array) -> TextTally:
        """The tally of the unlabelled documents, with just the features that the rounds used."""
        counts = (self.unlabelled.T.astype(np.float64) @ csr_array(probabilities)).tocsr().sorted_indices()
        units = np.maximum(np.rint(counts.data * UNIT), 1).astype(np.int64)
        tally = self.tally
        tally.add_gathered(
            SparseCounts(self.ids, counts.indptr[1:].astype(np.int64), counts.indices.astype(np.int32), units)
        )
        tally.documents[self.ids] = self.having[self.ids]
        return tally.keeping(self.ids)


def shared_out(
    unlabelled: Documents, sample: Sample, like: TextTally, scores_without: Callable[[Ints], Floats], n_jobs: int | None
) -> UnlabelledCounts | None:
    """The counts of the unlabelled documents, or None if they have no features in common.

    The rounds run once with the whole labelled sample, and once without each of its folds, which is then scored.
    `scores_without(places)` scores the unlabelled documents by a model of the sample without those rows.
    """
    classes, every = len(like.totals), np.arange(len(sample))
    documents = _Matrices(unlabelled, sample.rows, like.features, classes)
    hashes, firsts, texts = np.unique(sample.rows.hashes(), return_index=True, return_inverse=True)
    if not len(documents.ids):
        return None
    # The sample is in order of class, so each fold has its part of each. Rows of one text stay together.
    folds = firsts[texts] % _FOLDS
    held = [every[:0], *(every[folds == fold] for fold in np.unique(folds) if (folds != fold).any())]

    def run(place: int, _: int) -> Any:
        seeds = np.setdiff1d(every, held[place])
        return documents.run(scores_without(held[place]), seeds, sample.codes[seeds], sample.weights[seeds])

    with one_blas_thread():
        whole, *others = share(run, range(len(held) + 1), min(thread_count(n_jobs, 1e8), len(held)))
    scores = np.zeros((len(sample), classes))
    for places, result in zip(held[1:], others, strict=True):
        scores[places] = result.scores[places]
    tally = documents.counted(whole.probabilities)
    return UnlabelledCounts(tally, len(unlabelled), min(documents.unit, 1), whole.by_class, hashes, scores[firsts])


def _shares_of(scores: Array) -> Array:
    """The share of the documents for which each class scores highest. Ties are split, and no share is zero."""
    is_highest = scores == scores.max(axis=1, keepdims=True)
    counts = (1 / is_highest.sum(axis=1, dtype=np.float32)) @ is_highest + 0.01 * len(scores) / scores.shape[1]
    shares: Array = (counts / counts.sum()).astype(np.float32)
    return shares


def _standardised(scores: Array) -> tuple[Array, Array, float]:
    """Scores that vary by one about each class's mean; those means; and what the scores were multiplied by."""
    means = np.full(len(scores), 1 / len(scores), np.float32) @ scores
    scores = scores - means
    scores -= (scores @ np.full(scores.shape[1], 1 / scores.shape[1], np.float32))[:, None]
    deviation = float(np.vdot(scores, scores) / scores.size) ** 0.5
    scale = 1 / deviation if deviation > 1e-6 else 0.0
    scores *= scale
    return scores, means, scale


def _balanced(scores: Array, shares: Array) -> tuple[Array, Array]:
    """Probabilities whose means are near these shares, and what must be added to each class's scores to get them."""
    odds = np.exp(np.maximum(_SHARPNESS * (scores - scores.max(axis=1, keepdims=True)), -30))
    factors = np.ones(len(shares), np.float32)
    for _ in range(8):
        factors = shares * len(odds) / ((1 / (odds @ factors)) @ odds)
        factors = np.maximum(factors / factors.max(), 1e-12)
    odds *= factors
    odds /= (odds @ np.ones(len(shares), np.float32))[:, None]
    return odds, np.log(factors) / _SHARPNESS
