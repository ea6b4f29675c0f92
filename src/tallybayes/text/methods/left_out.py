"""The probabilities of any number of documents under `method="auto"`, each by leave-one-out."""

from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.bayes.softmax import softmax
from tallybayes.core.decisions.folds import MOST_COPIES, scores_of
from tallybayes.core.labels import Labels
from tallybayes.core.tuning.sample import Limits, Sample
from tallybayes.text.methods import auto
from tallybayes.text.tokenize.documents import Documents

_CELLS_A_BLOCK = 500_000  # Documents times classes.


def probabilities(model: Any, documents: Documents, labels: Labels, place: int, learnt: bool | None) -> Floats:
    """Of the class at this place. A document that has been learnt is left out together with its copies."""
    scorer, state = model._scorer(), model._fitted()
    classes, found = state.counts.classes, scores_of(model, documents)[:, place]
    weights = auto.default_weights(classes, True) if state.tuning is None else state.tuning.weights
    weights = weights if scorer.subwords else weights[: auto.WHOLE_WORDS]
    codes, hashes = classes.coding(labels).codes.astype(np.int64), documents.hashes()
    _, firsts, entries = np.unique(hashes + codes, return_index=True, return_inverse=True)
    own = np.ones(len(codes)) if labels.weights is None else labels.weights
    copies, summed = np.bincount(entries, own > 0).astype(np.int64), np.bincount(entries, own).astype(float)
    # A stock phrase will come again, and an empty document or one of no weight has left nothing to take out.
    chosen = np.flatnonzero((copies > 0) & (copies <= MOST_COPIES) & (documents.sizes[firsts] > 0))
    by_entry = found[firsts]
    for some in np.array_split(chosen, len(chosen) * len(classes) // _CELLS_A_BLOCK + 1) if len(chosen) else []:
        at, limits = firsts[some], Limits(len(some), len(some))
        sample = Sample(
            documents.view(at), codes[at], hashes[at], documents.sizes[at], copies[some], summed[some], limits
        )
        evidence, outcomes = auto.left_out_evidence(
            state.counts.tally, classes, sample, learnt, model._alpha(), model.n_jobs, scorer.subwords is not None
        )
        more = auto.left_out_by_unlabelled(state.counts.tally, state.tuning, sample.rows)
        scores = np.ascontiguousarray((np.tensordot(weights, evidence, 1) + more).T + scorer.start + scorer.bias)
        softmax(scores, scorer.log_prior)
        by_entry[some] = np.where(outcomes.left < 1, scores[:, place], by_entry[some])
    return by_entry[entries]
