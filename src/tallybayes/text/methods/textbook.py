"""The three textbook methods, as weights for the scorer."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Codes, Fields, Floats, Ints
from tallybayes.core.bayes import likelihoods
from tallybayes.jit.decorators import inline, kernel
from tallybayes.text.counts.kernels import UNIT
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.methods.scorer import TextScorer
from tallybayes.text.methods.weights import SparseWeights


class _ClassTotals(NamedTuple):
    totals: Floats  # Each class's count of all features.
    alpha: float
    total_alpha: float


def multinomial(tally: TextTally, alpha: float, log_prior: Floats, start: Floats) -> TextScorer:
    """The scorer in which each occurrence of a word adds the log of its smoothed share of the class's words."""
    totals, total_alpha = tally.tokens(), alpha * len(tally)

    def scorer(impossible: bool) -> TextScorer:
        def weigh(counts: SparseCounts) -> SparseWeights:
            corrections, unseen = np.empty(len(counts.codes)), np.empty((1, len(totals)))
            _multinomial(tuple(counts), (totals, alpha, total_alpha), impossible, corrections, unseen[0])
            return SparseWeights(counts.ends, counts.codes, corrections, np.ones((len(counts.ids), 1)), unseen)

        nothing = np.zeros(len(totals))
        return TextScorer(tally, log_prior, weigh, nothing if impossible else start, nothing)

    return _with_impossible(scorer, alpha)


def complement(tally: TextTally, alpha: float, log_prior: Floats, start: Floats) -> TextScorer:
    """The scorer in which each occurrence subtracts the log of its smoothed share of the other classes' words."""
    totals, total_alpha = tally.tokens(), alpha * max(len(tally), 1)

    def weigh(counts: SparseCounts) -> SparseWeights:
        corrections, terms = np.empty(len(counts.codes)), np.ones((len(counts.ids), 2))
        factors = np.ones((2, len(totals)))
        _complement(tuple(counts), (totals, alpha, total_alpha), totals.sum(), corrections, terms, factors[0])
        return SparseWeights(counts.ends, counts.codes, corrections, terms, factors)

    return TextScorer(tally, log_prior, weigh, start, np.zeros(len(totals)))


def bernoulli(tally: TextTally, alpha: float, log_prior: Floats, start: Floats, rows: Floats) -> TextScorer:
    """A document starts with every word absent, and each that it has then weighs `log p - log (1 - p)`."""
    profile = tally.profile()
    codes = np.concatenate([profile.codes, np.arange(len(rows))])
    counts = np.concatenate([profile.units / UNIT, np.zeros(len(rows))])
    features = np.concatenate([profile.features, len(tally) - np.bincount(profile.codes, profile.features, len(rows))])
    with np.errstate(divide="ignore"):
        absent = likelihoods.bernoulli_absent(counts, rows[codes], alpha)

    def scorer(impossible: bool) -> TextScorer:
        def weigh(counts: SparseCounts) -> SparseWeights:
            corrections, unseen = np.empty(len(counts.codes)), np.empty((1, len(rows)))
            _bernoulli(counts.codes, counts.units, rows, alpha, impossible, corrections, unseen[0])
            return SparseWeights(counts.ends, counts.codes, corrections, np.ones((len(counts.ids), 1)), unseen)

        part = np.isinf(absent) if impossible else np.nan_to_num(absent, neginf=0)
        all_absent = np.bincount(codes, features * part, len(rows)).astype(np.float64)
        return TextScorer(
            tally, log_prior, weigh, all_absent if impossible else start + all_absent, np.zeros(len(rows))
        )

    return _with_impossible(scorer, alpha)


def _with_impossible(scorer: Callable[[bool], TextScorer], alpha: float) -> TextScorer:
    """The scorer of the finite weights. With no smoothing, a second one counts the weights of minus infinity."""
    finite = scorer(False)
    if alpha == 0:
        finite.impossible = scorer(True)
    return finite


@inline
def _part(log_chance: float, impossible: bool) -> float:
    """A log chance where it is finite; or, if `impossible`, 1 where it is not. Both parts can be subtracted."""
    if log_chance == -np.inf:
        return 1.0 if impossible else 0.0
    return 0.0 if impossible else log_chance


@kernel
def _multinomial(counts: Fields, smoothing: Fields, impossible: bool, corrections: Floats, unseen: Floats) -> None:
    (_, _, codes, units), (totals, alpha, total_alpha) = SparseCounts(*counts), _ClassTotals(*smoothing)
    for c in range(len(totals)):
        unseen[c] = _part(likelihoods.multinomial(0.0, totals[c], alpha, max(total_alpha, alpha)), impossible)
    for entry in range(len(codes)):
        c = codes[entry]
        seen = likelihoods.multinomial(units[entry] / UNIT, totals[c], alpha, total_alpha)
        corrections[entry] = _part(seen, impossible) - unseen[c]


@kernel
def _complement(
    counts: Fields, smoothing: Fields, whole: float, corrections: Floats, terms: Floats, unseen: Floats
) -> None:
    (_, ends, codes, units), (totals, alpha, total_alpha) = SparseCounts(*counts), _ClassTotals(*smoothing)
    # A weight with no count is a part from the class plus a part from the feature. Both are taken about class 0.
    for c in range(len(totals)):
        unseen[c] = likelihoods.complement(0.0, 0.0, totals[c], whole, alpha, total_alpha)
    start = 0
    for feature in range(len(ends)):
        count = 0.0
        for entry in range(start, ends[feature]):
            count += units[entry] / UNIT
        terms[feature, 1] = likelihoods.complement(0.0, count, totals[0], whole, alpha, total_alpha) - unseen[0]
        for entry in range(start, ends[feature]):
            c = codes[entry]
            seen = likelihoods.complement(units[entry] / UNIT, count, totals[c], whole, alpha, total_alpha)
            corrections[entry] = seen - unseen[c] - terms[feature, 1]
        start = ends[feature]


@inline
def _log_odds(count: float, rows: float, alpha: float, impossible: bool) -> float:
    present = _part(likelihoods.bernoulli_present(count, rows, alpha), impossible)
    return present - _part(likelihoods.bernoulli_absent(count, rows, alpha), impossible)


@kernel
def _bernoulli(
    codes: Codes, units: Ints, rows: Floats, alpha: float, impossible: bool, corrections: Floats, unseen: Floats
) -> None:
    for c in range(len(rows)):
        unseen[c] = _log_odds(0.0, rows[c], alpha, impossible)
    for entry in range(len(codes)):
        c = codes[entry]
        corrections[entry] = _log_odds(units[entry] / UNIT, rows[c], alpha, impossible) - unseen[c]
