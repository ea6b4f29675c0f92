"""`method="nbsvm"`: a support vector machine, blended with `auto` by weights fitted on a held-out fifth."""

from dataclasses import replace

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.classes import Classes
from tallybayes.core.storage.modelfile import require, stored
from tallybayes.core.tuning.fitting import Channels, Lesson, Tuning, fit_weights
from tallybayes.core.tuning.memory import Memory
from tallybayes.core.tuning.sample import Limits, Sample
from tallybayes.jit.memory import check_room
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.methods import auto, svm
from tallybayes.text.methods.scorer import TextScorer
from tallybayes.text.methods.weights import SparseWeights
from tallybayes.text.tokenize.encoder import encode_all

EVERY_ROW = Limits(rows=1 << 62, cells=1 << 62)

_L2_PENALTY = np.array([8.0, 1.0])
_NEGLIGIBLE = 0.01  # A weight that moves the machine's score by less than this is not kept.
_LEAST_DOCUMENTS = 2  # Rarer features are most of the vocabulary, and `auto` weighs them well enough.


def tuning(
    tally: TextTally, classes: Classes, every: Sample, alpha: float, n_jobs: int | None, subwords: bool
) -> Tuning:
    """Train on every row. The tuning's weights are `auto`'s part, and its choices hold the machine's."""
    bayes = auto.tuning(tally, classes, Lesson(every), alpha, n_jobs, subwords)
    block = encode_all(every.rows, tally.recipe, tally.vocabulary)
    ids = _ids_in_saved_order(tally)
    is_common = np.bincount(block.ids, minlength=len(tally.vocabulary))[ids] >= _LEAST_DOCUMENTS
    is_common &= tally.knows(ids)
    common = ids[is_common]
    check_room(9 * len(common) * len(classes), "The machine's weights", 'Use method="auto", which is sparse.')
    columns = np.full(len(tally.vocabulary), -1, np.int32)
    columns[common] = np.arange(len(common))
    columns = columns[block.ids]
    ends = np.append(0, np.cumsum(columns >= 0))[block.ends]
    scales = np.maximum(block.lengths, 1) ** -0.5
    weights = every.weights * every.copies.sum() / every.weights.sum()
    examples = svm.SvmExamples(columns[columns >= 0], ends, scales, every.codes, weights)

    is_held = (np.arange(len(every)) - np.searchsorted(every.codes, every.codes)) % 5 == 4
    places = replace(every, rows=np.arange(len(every))).taking(np.flatnonzero(is_held))
    places = places.within(auto.LIMITS, len(classes))
    held = replace(places, rows=every.rows.view(places.rows))
    trial = svm.train(examples, np.flatnonzero(~is_held), len(common), len(classes), n_jobs)
    of_channels, outcomes = auto.left_out_evidence(
        tally, classes, held, True, alpha, n_jobs, subwords, by_rates=auto.has_rates(bayes.weights)
    )
    evidence = np.array([np.tensordot(bayes.weights, of_channels, 1), trial.scores(examples, places.rows)], np.float32)
    trust = len(every) / (len(every) + 100)  # A machine needs more rows than naive Bayes does.
    default = np.array([1 - trust / 2, 1.5 * trust])
    parts = Channels(("bayes", "machine"), default, _L2_PENALTY, np.zeros(2))
    fit = fit_weights(parts, evidence, outcomes, classes, Memory())
    blend = fit.tuning([fit.cross_validated(outcomes)], [outcomes], is_fresh=True)

    machine = svm.train(examples, np.arange(len(every)), len(common), len(classes), n_jobs)
    features, codes = np.nonzero(np.abs(machine.weights) >= _NEGLIGIBLE)
    sizes = np.zeros(len(ids), np.int32)
    sizes[is_common] = np.bincount(features, minlength=len(common))
    kept = machine.weights[features, codes] * np.float32(blend.weights[1])
    biases = blend.bias_for(classes) + blend.weights[1] * machine.intercepts
    return replace(
        blend if len(held) else bayes,
        weights=blend.weights[0] * bayes.weights,
        biases=dict(zip(classes.places, biases.tolist(), strict=True)),
        choices=bayes.choices | {"sizes": sizes, "codes": codes.astype(np.int32), "weights": kept},
        memory=Memory(),
    )


def scorer(
    tally: TextTally, classes: Classes, tuned: Tuning | None, log_prior: Floats, alpha: float, subwords: bool
) -> TextScorer:
    if tuned is None:
        raise ValueError("a machine without weights is impossible")
    ids = _ids_in_saved_order(tally)
    sizes = stored(tuned.choices, "sizes", np.int32, len(ids), least=0)
    codes = stored(tuned.choices, "codes", np.int32, int(sizes.sum(dtype=np.int64)), least=0)
    weights = stored(tuned.choices, "weights", np.float32, len(codes))
    require((codes < len(classes)).all(), "the class of a weight")
    ends, lengths = np.zeros((2, len(tally.vocabulary)), np.int64)
    ends[ids], lengths[ids] = np.cumsum(sizes, dtype=np.int64), sizes
    bayes = auto.scorer(tally, classes, tuned, log_prior, log_prior, alpha, subwords)

    def weigh(counts: SparseCounts) -> SparseWeights:
        return bayes.weigh(counts).plus(ends[counts.ids], lengths[counts.ids], codes, weights)

    return replace(bayes, weigh=weigh)


def _ids_in_saved_order(tally: TextTally) -> Ints:
    """The order of the machine's weights: that of the model file, which is the same for any order of the rows."""
    return np.concatenate(tally.vocabulary.numbering(tally.used_ids())[1])
