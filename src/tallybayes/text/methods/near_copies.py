"""Finding the copies of each sampled document, exact or near, so that they can be left out with it.

A reply or a forward adds the same amount to every feature that it shares with the original. So their rarest features
all have one count, which is more than the document itself gave them. That shows in the counts whenever the copy was
learnt, and whether or not it was sampled.

Copies are found in every class. If only those of the document's own class went, the ones that stayed would tell the
tuning what its class is not.
"""

import numpy as np

from tallybayes.arrays import Bools, Floats, Ints
from tallybayes.core.tuning.sample import Sample
from tallybayes.jit.decorators import kernel
from tallybayes.jit.intrinsics import index
from tallybayes.jit.threads import even_bounds, spread
from tallybayes.text.counts.kernels import UNIT, units_of
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.methods.channels import SampledDocuments

MOST_COPIES = 24
"""A text that comes more often than this is a stock phrase, and will come again."""

_LEAST_TO_RECUR = 12  # More rows than a text has when several people have each labelled it.
_MUCH = 0.3
_MOST_FEATURES = 128  # Of one document that are looked at.
_MOST_DIFFERENT = 0.3  # The share of a document's features that its copies may lack.
_ONE_WORD = 3  # A rare word and its two pairs may have one count in any document.
_SURE = 0.05  # The share of a document's features, beyond those, that must show a copy.
_HIDDEN = -9.0  # The sureness of a document that shows no copy, but has no feature of its own either.
_ENOUGH_TO_TELL = 300
MARGIN = 1.03  # The copy of a mail may weigh a little more in its headers than in its body.


def are_observations(sample: Sample) -> bool:
    """Whether much of the sample is a few texts that come again and again, with labels that differ.

    Copies of one row would agree. So each of these rows is an observation of its own, and the text will come again.
    """
    text = np.unique(sample.rows.hashes(), return_inverse=True)[1]
    rows, first = np.bincount(text, sample.copies), np.empty(len(text), np.int64)
    first[text] = sample.codes
    is_mixed, recurs = np.bincount(text, sample.codes != first[text]) > 0, rows >= _LEAST_TO_RECUR
    return bool(
        rows @ recurs >= _MUCH * rows.sum() and np.count_nonzero(is_mixed & recurs) >= max(2, _MUCH * recurs.sum())
    )


def same_texts(sample: Sample, learnt: Bools, classes: int, most: float) -> Floats:
    """Documents × classes: the weight of the learnt rows that have its text, unless there are more than `most`."""
    text = np.unique(sample.rows.hashes(), return_inverse=True)[1]
    cells, size = text * classes + sample.codes, len(sample) * classes
    summed = np.bincount(cells, sample.weights * learnt, size).reshape(-1, classes)
    # Rounding may leave a little of a sum of rows behind, which would pass for a rare feature.
    scale = np.where(np.bincount(text) > 1, 1 + 1e-5, 1) * (np.bincount(text, sample.copies) <= most)
    weights: Floats = summed[text] * (scale[text] * learnt)[:, None]
    return weights


def near_copies(sampled: SampledDocuments, counts: SparseCounts, threads: int = 1) -> Floats:
    """Documents × classes: the weight of each document together with its near copies, or zeros if it has none."""
    weights, sureness = _search(sampled, counts, False, 1, threads)
    weights[sureness < _SURE] = 0
    step = len(weights) // _ENOUGH_TO_TELL + 1
    some, signs = (found[::step] for found in _search(sampled, counts, True, step))
    if len(some) and some.any(axis=1).sum() >= 0.6 * (signs != _HIDDEN).sum() and (signs >= 0).mean() >= 0.15:
        # Most documents have copies in their own class. So faint signs of one are believed, and so are none at all
        # in a document that has no rare features to show them.
        own, signs = _search(sampled, counts, True, 1, threads)
        likely, times = np.flatnonzero(signs == _HIDDEN), own.sum(axis=1) / sampled.weights
        own[likely, sampled.labels[likely]] = np.median(times[times > 0]) * sampled.weights[likely]
        np.maximum(weights, own, out=weights)
    return MARGIN * weights


def _search(
    sampled: SampledDocuments, counts: SparseCounts, in_class: bool, step: int, threads: int = 1
) -> tuple[Floats, Floats]:
    weights, sureness = np.zeros_like(sampled.others), np.full(len(sampled.labels), -np.inf)

    def work(first: int, last: int) -> None:
        scratch = np.empty((2, _MOST_FEATURES), np.int64)
        _find(sampled, counts, in_class, (first, last, step), scratch, weights, sureness)

    spread(work, even_bounds(len(weights), threads))
    return weights, sureness


@kernel
def _find(
    sampled: SampledDocuments, counts: SparseCounts, in_class: bool, span: tuple[int, int, int], scratch: Ints,
    found: Floats, sureness: Floats,
) -> None:  # fmt: skip
    """Search each document's own class, or all of them. `sureness` is the share of its features that show copies."""
    rows, row_ends, lengths, section_ends, labels, weights, copies, learnt, _ = sampled
    _, ends, codes, units = counts
    held, features = scratch[0], scratch[1]
    for document in range(*span):
        first = last = length = 0
        for section in range(section_ends[document - 1] if document else 0, section_ends[document]):
            start = row_ends[section - 1] if section else 0
            if row_ends[section] - start > last - first:
                first, last, length = start, row_ends[section], lengths[section]
        if not learnt[document] or last == first:
            continue
        own = (units_of(weights[document] / copies[document], length, True) + 1) * copies[document]
        size, rarer = min(last - first, len(held)), 0
        for step in range(size):  # Pairs come last, and soon show that a document has no copy.
            row = features[step] = rows[index(last - 1 - step * (last - first) // size)]
            held[step] = 0
            for entry in range(ends[row - 1] if row else 0, ends[index(row)]):
                held[step] += units[index(entry)] * (not in_class or codes[index(entry)] == labels[document])
            rarer += held[step] <= own
            if rarer > _MOST_DIFFERENT * size:
                break
        sureness[document], level = -np.inf if rarer else _HIDDEN, own
        while rarer <= _MOST_DIFFERENT * size:
            following, alike, row = 1 << 62, 0, 0
            for step in range(size):
                if level < held[step] <= following:
                    following, alike, row = held[step], alike + 1 if held[step] == following else 1, features[step]
            if following / own > MOST_COPIES or not alike:
                break
            if alike > 1 and alike > rarer:
                sureness[document] = (alike - rarer - _ONE_WORD) / size
                for entry in range(ends[row - 1] if row else 0, ends[index(row)]):
                    if not in_class or codes[entry] == labels[document]:
                        found[document, codes[entry]] = units[entry] / UNIT * max(length, 1) ** 0.5
                break
            rarer, level = rarer + alike, following
