"""The default weights in text/methods/auto.py: python -m benchmarks.default_weights

They serve a model that has too few rows to tune on, so each public set's `train` rows are cut to sizes from a dozen up.
Each cut is learnt, and scores other `train` rows. The weights have the least log loss over all the cuts: first those of
whole words, which must also do without subwords, and then those of the subwords beside them.
"""

from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchmarks.timing import DATA
from tallybayes.core.inputs.labels import read_labels
from tallybayes.core.tuning.sample import Limits
from tallybayes.text.methods import auto
from tallybayes.text.model import TextModel
from tallybayes.text.tokenize.documents import read_documents

SIZES = (12, 12, 24, 24, 50, 50, 150, 500, 2000)  # The small ones vary most, and are drawn twice.
SCORED = 250
STEP = 0.05
RIDGE = 2e-4  # Channels say much the same, and this picks the most even of many fits that are equally good.


class Cut(NamedTuple):
    evidence: np.ndarray  # Channels × classes × scored rows.
    log_prior: np.ndarray
    codes: np.ndarray
    many: float  # How far its weights are those for many classes.


def cuts_of(path):
    """Those of a whole set; and if it has more than two classes, as many again of two of them."""
    rows = pq.read_table(path, filters=[("split", "=", "train")])
    texts, labels = (rows[name].to_numpy(zero_copy_only=False) for name in ("text", "label"))
    distinct = np.unique(texts, return_index=True)[1]  # A copy of a learnt row would flatter the weights.
    for seed, size in enumerate(SIZES):
        order = np.random.default_rng(seed).permutation(distinct)
        first_two = list(dict.fromkeys(labels[order]))[:2]
        of_two = order[np.isin(labels[order], first_two)]
        for pool in [order] if len(of_two) == len(order) else [order, of_two]:
            scored, rest = np.split(pool, [min(SCORED, len(pool) // 2)])
            if len(set(labels[rest[:size]])) > 1:
                yield cut(texts, labels, rest[:size], scored)


def cut(texts, labels, learnt, scored):
    counts = TextModel(n_jobs=1).fit(texts[learnt], labels[learnt])._fitted().counts
    classes = counts.classes
    scored = scored[np.isin(labels[scored], classes.values)]
    coded = classes.coding(read_labels(labels[scored]))
    sample = auto.draw_sample(read_documents(texts[scored]), coded, Limits(1 << 30, 1 << 30))
    evidence = auto.left_out_evidence(counts.tally, classes, sample, False, auto.ALPHA, 1, subwords=True)[0]
    return Cut(evidence, np.log(classes.weight / classes.weight.sum()), sample.codes, auto.many_classes(classes))


def log_loss(weights, cuts):
    """The mean over the cuts, and its gradient. `weights` has a row for two classes and one for many."""
    loss, gradient = 0.0, np.zeros_like(weights)
    for evidence, log_prior, codes, many in cuts:
        mix, rows = np.array([1 - many, many]), np.arange(len(codes))
        logs = log_softmax(np.tensordot(mix @ weights, evidence, 1) + log_prior[:, None], axis=0)
        error = np.exp(logs)
        error[codes, rows] -= 1
        loss -= logs[codes, rows].mean()
        gradient += np.outer(mix, np.tensordot(evidence, error, 2)) / len(codes)
    return loss / len(cuts), gradient / len(cuts)


def fitted(weights, free, cuts):
    """The weights with those of the `free` channels fitted, none below zero, and rounded."""

    def objective(values):
        weights[:, free] = values.reshape(2, -1)
        loss, gradient = log_loss(weights, cuts)
        return loss + RIDGE * values @ values, gradient[:, free].ravel() + 2 * RIDGE * values

    size, weights = weights[:, free].size, weights.copy()
    best = minimize(objective, np.zeros(size), jac=True, bounds=[(0, None)] * size, options={"ftol": 1e-11})
    weights[:, free] = (np.rint(best.x / STEP) * STEP).round(2).reshape(2, -1)
    return weights


def main():
    paths = [path for folder in ("text", "spelling") for path in sorted((DATA / folder).glob("*.parquet"))]
    cuts = [cut for path in paths for cut in cuts_of(path)]
    whole = fitted(np.zeros((2, len(auto.NAMES))), slice(auto.WHOLE_WORDS), cuts)
    weights = fitted(whole, slice(auto.WHOLE_WORDS, None), cuts)
    for name, row in zip(("_FOR_TWO_CLASSES", "_FOR_MANY_CLASSES"), weights.tolist(), strict=True):
        print(f"{name} = np.array([{', '.join(f'{weight:g}' for weight in row)}])")
    losses = (log_loss(each, cuts)[0] for each in (whole, weights))
    print("# Log loss over {} cuts: {:.4f} without subwords, {:.4f} with them.".format(len(cuts), *losses))


if __name__ == "__main__":
    main()
