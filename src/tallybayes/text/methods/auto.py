"""`method="auto"`: channels of evidence, weighted by leave-one-out and folded into one linear scorer."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tallybayes.arrays import Array, Bools, Fields, Floats
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.storage.modelfile import require
from tallybayes.core.tuning.fitting import Channels, Lesson, Tuning, fit_weights
from tallybayes.core.tuning.outcomes import Outcomes
from tallybayes.core.tuning.sample import Limits, Sample
from tallybayes.jit.threads import both, even_bounds, spread, thread_count
from tallybayes.text.counts.kernels import UNIT
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.methods import channels, near_copies, rates, subword_channels, unlabelled
from tallybayes.text.methods.scorer import TextScorer
from tallybayes.text.methods.subword_scorer import SubwordScorer
from tallybayes.text.methods.weights import SparseWeights
from tallybayes.text.subwords.tally import SubwordTally
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.encoder import EncodedBlock, encode_all
from tallybayes.text.tokenize.features import FeatureOptions
from tallybayes.text.tokenize.unknown import NO_LEXICON

FEATURES = FeatureOptions(ngrams=2, once=True, scaled=True, sections=True)
LIMITS = Limits(rows=10_000, cells=250_000, size=5e6, work=5e7)
ALPHA = 0.03
NAMES = channels.NAMES + subword_channels.NAMES
WHOLE_WORDS = len(channels.NAMES)  # A model without subwords has only so many channels.

# As `python -m benchmarks.default_weights` prints them: a fit to public training rows, cut to sizes from a dozen up.
_FOR_TWO_CLASSES = np.array([0, 0, 0, 0, 0.7, 0.75, 0, 0, 0, 0, 0, 1, 0, 0.05, 0, 0.3])
_FOR_MANY_CLASSES = np.array([0, 0.9, 0.6, 1, 1.2, 0.85, 0, 0, 0.6, 0.05, 0.1, 0.75, 0, 0.55, 0, 1.4])
_ARE_PAIRS = np.array([name.startswith("pairs") for name in NAMES])
_MAY_VANISH = np.array([name.startswith("pieces of known") for name in NAMES])
_PROBED_COUNTS = np.array([1, 3, 10, 100])
_RARE_TOKENS = 0.3  # For each pair of a text that is its own, about so many tokens are.
_FADING = 0.6  # Weights for one mix of classes make up for how their vocabularies differ, and mislead in another.
_SMALL_CLASS_BIAS = 0.6
_NANOSECONDS_A_BYTE = 10


def many_classes(classes: Classes) -> float:
    """How far the default weights are those for many classes: 0 for two, and toward 1 as there are more."""
    return 1 - 2 / max(int(np.count_nonzero(classes.rows)), 2)


def default_weights(classes: Classes, subwords: bool = False) -> Floats:
    """The channels' weights in a model with no tuning, and what tuning pulls them toward."""
    many = many_classes(classes)
    weights: Floats = (1 - many) * _FOR_TWO_CLASSES + many * _FOR_MANY_CLASSES
    return weights if subwords else weights[:WHOLE_WORDS]


def _default_bias(tally: TextTally, classes: Classes) -> Floats:
    """A class with more text has met more of any document's features. This takes back what it gains by that."""
    text = tally.totals[:, 0] * (np.count_nonzero(classes.rows) / max(tally.totals[:, 0].sum(dtype=float), 1))
    sizes = np.log(text + channels.LEAST_CLASS)
    bias: Floats = _SMALL_CLASS_BIAS * (sizes.mean() - sizes) * classes.all_rows / (classes.all_rows + 50)
    return bias


def draw_sample(documents: Documents, labels: Labels, limits: Limits = LIMITS) -> Sample:
    return Sample.draw(documents.take, documents.hashes(), labels, limits, documents.sizes)


def tuned_channels(classes: Classes, rows: float, subwords: bool = False) -> Channels:
    """The channels, for a tuning on this many rows."""
    default = default_weights(classes, subwords)
    # Among a handful of rows, leaving one out tips the rest against its class. So there the pull is far stronger.
    l2_penalty = np.full(len(default), 2 + 4000 / max(rows, 1) ** 2)
    # A word must count for the class that uses it most, however well its pairs do alone. A pair may correct its words.
    lowest = np.where(_ARE_PAIRS[: len(default)], -np.inf, default / 4 * ~_MAY_VANISH[: len(default)])
    return Channels(NAMES[: len(default)], default, l2_penalty, lowest, _FADING * (1 - many_classes(classes)) ** 0.5)


def tuning(
    tally: TextTally, classes: Classes, lesson: Lesson, alpha: float, n_jobs: int | None, subwords: bool
) -> Tuning:
    sample, learnt, memory = lesson
    by_rates = subwords and rates.are_wanted(classes)
    if sample is None:
        evidence = np.zeros((_how_many(subwords, by_rates), len(classes), 0), np.float32)
        outcomes = Outcomes.none()
    else:
        sample = sample.within(LIMITS, len(classes))
        evidence, outcomes = left_out_evidence(
            tally, classes, sample, learnt, alpha, n_jobs, subwords, by_rates=by_rates
        )
    rows = classes.all_rows if memory.labels else len(outcomes.codes)
    weighed = tuned_channels(classes, rows, subwords)._replace(bias=_default_bias(tally, classes))
    if 4 * np.count_nonzero(outcomes.observations < 1) > len(outcomes.codes):
        # A near copy is also subtracted from the few pairs that it lacks, which a negative weight could exploit.
        weighed = weighed._replace(lowest=np.maximum(weighed.lowest, 0))
    weighed = rates.appended_to(weighed) if by_rates else weighed
    if tally.unlabelled is not None:
        rule = unlabelled.DEFAULT_WEIGHT, unlabelled.PENALTY, 0.0
        default, l2_penalty, lowest = map(np.append, weighed[1:4], rule)
        weighed = Channels((*weighed.names, unlabelled.NAME), default, l2_penalty, lowest, *weighed[4:])
        more = np.zeros((len(classes), 0)) if sample is None else unlabelled.left_out(tally.unlabelled, sample.rows)
        evidence = np.concatenate([evidence, more[None]], dtype=np.float32)
    fit = fit_weights(weighed, evidence, outcomes, classes, memory)
    for kept in 0.6, 0.5, 0:  # Of the negative weights.
        if not _pairs_mislead(tally, classes, fit.weights[:WHOLE_WORDS], alpha):
            break
        floor = np.maximum(weighed.lowest, kept * np.minimum(fit.weights, 0))
        fit = fit_weights(weighed._replace(lowest=floor), evidence, outcomes, classes, memory, fit)
    tuned = fit.tuning([fit.cross_validated(outcomes)], [outcomes], is_fresh=not memory.labels)
    choices = {"respell": SubwordTally.of(tally).spellings_agree(tally)} if subwords else {}
    if tally.unlabelled is not None:
        return replace(tuned, weights=tuned.weights[:-1], choices=choices | {unlabelled.NAME: float(tuned.weights[-1])})
    return replace(tuned, choices=choices)


def _pairs_mislead(tally: TextTally, classes: Classes, weights: Floats, alpha: float) -> bool:
    """Whether pairs that only one class has would count against it by more than their words count for it.

    Left-out documents have few known pairs, and so hardly mind. But a text that comes again has all of its own.
    """
    ids = np.arange(1, min(len(tally.vocabulary), 1000), dtype=np.int32)
    if weights.min() >= 0 or not (are_pairs := tally.is_sequence(ids)).any():
        return False
    corpus, size = _corpus(tally, classes, alpha), len(_PROBED_COUNTS)
    once = corpus.unit * corpus.documents / max(corpus.totals[:, 0].sum(), corpus.documents)  # As a typical text adds.
    codes, units = np.full(size, classes.weight.argmax(), np.int32), (_PROBED_COUNTS * once).astype(np.int64) + 1
    weigh = _weigher(tally, classes, tuple(corpus), weights)
    token, pair = (
        weigh(SparseCounts(ids[[at] * size], np.arange(1, size + 1), codes, units)).corrections
        for at in (are_pairs.argmin(), are_pairs.argmax())
    )
    return bool((pair + _RARE_TOKENS * token).min() < 0)


def left_out_by_unlabelled(tally: TextTally, tuned: Tuning | None, documents: Documents) -> Floats | float:
    """Classes × documents: what any unlabelled documents in the tally add to the scores of `left_out_evidence`."""
    return (
        0.0
        if tally.unlabelled is None
        else unlabelled.weight_in(tuned) * unlabelled.left_out(tally.unlabelled, documents)
    )


def left_out_evidence(
    tally: TextTally,
    classes: Classes,
    sample: Sample,
    learnt: bool | None,
    alpha: float,
    n_jobs: int | None,
    subwords: bool = False,
    most_copies: float = np.inf,
    by_rates: bool = False,
) -> tuple[Array, Outcomes]:
    """Channels × classes × sampled rows, each row scored as if neither it nor its near copies had been learnt.

    `learnt` says whether the tally holds the rows; None to judge by its counts. Sampled rows that share a text are
    left out together, unless there are more than `most_copies` of them. With 0, not even near copies are.
    """
    if most_copies and near_copies.are_observations(sample):
        once = replace(sample, copies=np.ones_like(sample.copies))
        each = replace(once, weights=sample.weights / sample.copies)
        evidence, outcomes = left_out_evidence(tally, classes, each, learnt, alpha, n_jobs, subwords, 0, by_rates)
        importance = Outcomes.of(once, classes, False).importance
        return evidence, outcomes._replace(importance=importance, observations=sample.copies.astype(np.float64))
    corpus, size = _corpus(tally, classes, alpha), int(sample.rows.sizes.sum())

    def count_pieces() -> SubwordScorer | None:
        return SubwordScorer(tally, tuple(corpus), np.zeros(0)).ready_for(size) if subwords else None

    # Documents that were learnt have no unknown words, so they need not wait for the lexicon.
    lexicon = SubwordTally.of(tally).lexicon(True) if subwords and not learnt else NO_LEXICON
    threads = thread_count(n_jobs, _NANOSECONDS_A_BYTE * size)
    encoded, pieces = both(lambda: _encoded(tally, sample.rows, lexicon), count_pieces, threads)
    block, rows, counts = encoded
    was_learnt = seem_learnt(tally, sample, block, rows, counts) if learnt is None else np.full(len(sample), learnt)
    kinds = tally.is_sequence(counts.ids).view(np.uint8)
    sections = rows, block.ends, block.lengths, block.section_ends
    copied = near_copies.same_texts(sample, was_learnt, len(classes), most_copies)
    sampled = channels.SampledDocuments(*sections, sample.codes, sample.weights, sample.copies, was_learnt, copied)
    if most_copies:
        np.maximum(copied, near_copies.near_copies(sampled, counts, threads), out=copied)
    own = np.arange(len(sample)), sample.codes
    # Where most of a class is alike, that is what the class is like, and the next row of it will be no different.
    copied[2 * copied[own] > np.maximum(classes.weight[sample.codes], 5 * sample.weights)] = 0
    times = np.maximum(copied[own] / sample.weights, 1)
    outcomes = Outcomes.of(sample, classes, was_learnt)._replace(observations=1 / times.round())
    sample, copied[own] = replace(sample, weights=sample.weights * times), 0
    sampled = sampled._replace(weights=sample.weights)
    evidence = np.empty((_how_many(subwords, by_rates), len(classes), len(sample)), np.float32)

    def work(first: int, last: int) -> None:
        scratch = channels.scratch_for(len(classes)), np.empty((len(classes), 2)), np.empty(WHOLE_WORDS * len(classes))
        channels.leave_out(sampled, counts, kinds, corpus, (first, last), *scratch, evidence)

    spread(work, even_bounds(len(sample), threads))
    if pieces is not None:
        evidence[WHOLE_WORDS : len(NAMES)] = pieces.left_out(block, sample, was_learnt, threads)
    if by_rates:
        evidence[len(NAMES) :] = rates.left_out(sampled, counts, kinds, classes, corpus)
    return evidence, outcomes


def _encoded(tally: TextTally, documents: Documents, lexicon: Fields) -> tuple[EncodedBlock, Array, SparseCounts]:
    """The documents' features, the place of each among the counts, and the counts of just those."""
    block = encode_all(documents, tally.recipe, tally.vocabulary, lexicon=lexicon)
    present = np.zeros(len(tally.vocabulary), bool)
    present[block.ids] = True
    ids, places = np.flatnonzero(present).astype(np.int32), np.empty(len(present), np.int32)
    places[ids] = np.arange(len(ids))
    return block, places[block.ids], tally.gather(ids)


def scorer(
    tally: TextTally,
    classes: Classes,
    tuned: Tuning | None,
    log_prior: Floats,
    start: Floats,
    alpha: float,
    subwords: bool,
) -> TextScorer:
    """The scorer of a tuning. It has subwords if they are wanted, and the tuning has weights for them."""
    weights = default_weights(classes, subwords) if tuned is None else tuned.weights
    require(len(weights) in (WHOLE_WORDS, len(NAMES), len(NAMES + rates.NAMES)), "the number of channels")
    bias = np.zeros(len(classes)) if tuned is None else tuned.bias_for(classes)
    corpus, pieces = tuple(_corpus(tally, classes, alpha)), None
    if subwords and len(weights) > WHOLE_WORDS:
        respell = tuned is None or bool(tuned.choices.get("respell", True))
        pieces = partial(SubwordScorer, tally, corpus, weights[WHOLE_WORDS : len(NAMES)], respell)
    weigh = _weigher(tally, classes, corpus, weights if subwords else weights[:WHOLE_WORDS])
    found = TextScorer(tally, log_prior, weigh, start, bias, power=0.5, find_subwords=pieces)
    if tally.unlabelled is not None and (weight := unlabelled.weight_in(tuned)):
        found.unlabelled = unlabelled.scorer(tally.unlabelled, weight)
    return found


def weigher(
    tally: TextTally, classes: Classes, weights: Floats, alpha: float
) -> Callable[[SparseCounts], SparseWeights]:
    return _weigher(tally, classes, tuple(_corpus(tally, classes, alpha)), weights)


def _weigher(
    tally: TextTally, learnt: Classes, corpus: Fields, weights: Floats
) -> Callable[[SparseCounts], SparseWeights]:
    classes = len(tally.totals)

    def weigh(counts: SparseCounts) -> SparseWeights:
        out = np.empty(len(counts.codes))
        channels.weigh(tuple(counts), tally.vocabulary.table.keys, corpus, weights, channels.scratch_for(classes), out)
        return SparseWeights(counts.ends, counts.codes, out, np.empty((len(counts.ids), 0)), np.empty((0, classes)))

    if has_rates(weights):
        return rates.added_to(weigh, tally, learnt, channels.Corpus(*corpus), weights[len(NAMES) :])
    return weigh


def has_rates(weights: Floats) -> bool:
    """Whether a tuning also weighs the channels for a very rare class, which come last."""
    return len(weights) > len(NAMES)


def _how_many(subwords: bool, by_rates: bool) -> int:
    return (len(NAMES) if subwords else WHOLE_WORDS) + len(rates.NAMES) * by_rates


def _corpus(tally: TextTally, classes: Classes, alpha: float) -> channels.Corpus:
    """Counts are taken in units of an average row's weight, so that smoothing does not depend on the weights' scale."""
    rows = classes.all_rows
    unit = UNIT * math.fsum(classes.weight.tolist()) / rows
    return channels.Corpus(tally.totals / unit, int(np.count_nonzero(classes.rows)), float(rows), unit, alpha)


def seem_learnt(tally: TextTally, sample: Sample, block: EncodedBlock, rows: Array, counts: SparseCounts) -> Bools:
    """Which documents the tally could give back. Pairs of words make that unlikely for one that it never saw."""
    document = np.repeat(np.arange(len(sample)), block.sizes())
    held = counts.units_at(rows, sample.codes[document])
    one_copy = (sample.weights / sample.copies * UNIT)[document] / np.sqrt(block.lengths_by_id())
    is_short = tally.knows(block.ids) & (held < 0.999 * one_copy)
    fits: Bools = np.bincount(document, is_short, len(sample)) == 0
    if fits.mean() > 0.99 or tally.features.vocabulary is not None:  # Some of their features may have been pruned.
        return fits
    every = encode_all(sample.rows, tally.recipe, tally.features.start[1].copy(), grow=True)
    fits &= every.sizes() == np.bincount(document, held > 0, len(sample))
    return fits
