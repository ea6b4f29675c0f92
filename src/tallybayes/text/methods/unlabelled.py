"""The evidence of unlabelled documents: one more channel of `method="auto"`.

A feature has the count `t` in all those documents and `c` in a class, whose share of all their counts is `s`. Its
evidence for the class is `idf * (c - s t) / (t + SMOOTHING)`, with counts in units of an average document.
"""

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.core.bayes import posterior
from tallybayes.core.tuning.fitting import Tuning
from tallybayes.text.counts.kernels import UNIT
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.counts.unlabelled import UnlabelledCounts
from tallybayes.text.methods.scorer import TextScorer
from tallybayes.text.methods.weights import SparseWeights
from tallybayes.text.tokenize.documents import Documents

NAME = "unlabelled rows"
DEFAULT_WEIGHT, PENALTY = 1.5, 1.0
SMOOTHING = 1.0


def weight_in(tuning: Tuning | None) -> float:
    """The channel's weight."""
    return DEFAULT_WEIGHT if tuning is None else float(tuning.choices.get(NAME, DEFAULT_WEIGHT))


def rarity(totals: Array, rows: int, unit: float) -> Array:
    """The inverse document frequency of features with these counts."""
    idf: Array = np.maximum(np.log((rows + 1) / (totals / unit + 1)), 0)
    return idf


def scorer(counts: UnlabelledCounts, weight: float) -> TextScorer:
    """What the channel adds to a document's scores. It adds nothing to one that has none of its features."""
    shares, scales, offsets = np.ascontiguousarray(counts.by_class.T * [[1], [weight], [weight]])

    def weigh(found: SparseCounts) -> SparseWeights:
        totals = found.totals()
        worth = rarity(totals, counts.rows, counts.unit) / (totals + SMOOTHING * counts.unit)
        corrections = worth[found.rows()] * found.units / UNIT * scales[found.codes]
        return SparseWeights(found.ends, found.codes, corrections, (worth * totals)[:, None], -(shares * scales)[None])

    return TextScorer(counts.tally, np.zeros(len(shares)), weigh, np.zeros(len(shares)), offsets, power=0.5)


def left_out(counts: UnlabelledCounts, documents: Documents) -> Floats:
    """Classes × documents: the channel's evidence, which for a labelled document owes nothing to its label."""
    scores = posterior.scores(scorer(counts, 1.0).job(documents), posterior.Output.JOINT, 1)
    if len(counts.seed_hashes):
        hashes = documents.hashes()
        places = np.minimum(np.searchsorted(counts.seed_hashes, hashes), len(counts.seed_hashes) - 1)
        is_seed = counts.seed_hashes[places] == hashes
        scores[is_seed] = counts.seed_scores[places[is_seed]]
    return scores.T
