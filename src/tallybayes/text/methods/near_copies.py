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
from tallybayes.text.counts.kernels import UNIT, units_of
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.methods.channels import SampledDocuments

MOST_COPIES = 24
"""A text that comes more often than this is a stock phrase, and will come again."""

_MOST_FEATURES = 128  # Of one document that are looked at.
_MOST_DIFFERENT = 0.3  # The share of a document's features that its copies may lack.
_ONE_WORD = 3  # A rare word and its two pairs may have one count in any document.
_SURE = 0.05  # The share of a document's features, beyond those, that must show a copy.
_MARGIN = 1.03  # The copy of a mail may weigh a little more in its headers than in its body.


def same_texts(sample: Sample, learnt: Bools, classes: int, most: float) -> Floats:
    """Documents × classes: the weight of the learnt rows that have its text, unless there are more than `most`."""
    text = np.unique(sample.rows.hashes(), return_inverse=True)[1]
    cells, size = text * classes + sample.codes, len(sample) * classes
    weights: Floats = np.bincount(cells, sample.weights * learnt, size).reshape(-1, classes)[text].astype(float)
    # Rounding may leave a little of a sum of rows behind, which would pass for a rare feature.
    weights = weights * (np.where(np.bincount(text)[text] > 1, 1 + 1e-5, 1) * learnt)[:, None]
    weights[np.bincount(text, sample.copies)[text] > most] = 0
    return weights


def near_copies(sampled: SampledDocuments, counts: SparseCounts) -> Floats:
    """Documents × classes: the weight of each document together with its near copies, or zeros if it has none."""
    weights, sureness = np.zeros_like(sampled.others), np.zeros(len(sampled.labels))
    _find(sampled, counts, np.empty((2, _MOST_FEATURES), np.int64), weights, sureness)
    times = weights.sum(axis=1) / sampled.weights
    if not len(times) or np.mean(times > 0) < 0.5 or np.mean(sureness >= _SURE) < 0.25:
        weights[sureness < _SURE] = 0
    else:
        # A document of common phrases has no rare features to show its copies. But if most have copies, so has it.
        likely = np.flatnonzero((times == 0) & (sureness > 0))
        weights[likely, sampled.labels[likely]] = np.median(times) * sampled.weights[likely]
    return _MARGIN * weights


@kernel
def _find(sampled: SampledDocuments, counts: SparseCounts, scratch: Ints, found: Floats, sureness: Floats) -> None:
    """`sureness` is the share of a document's features that show copies, and is above zero if it could have any."""
    rows, row_ends, lengths, section_ends, labels, weights, copies, learnt, _ = sampled
    _, ends, codes, units = counts
    held, features = scratch[0], scratch[1]
    for document in range(len(labels)):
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
                held[step] += units[index(entry)]
            rarer += held[step] <= own
            if rarer > _MOST_DIFFERENT * size:
                break
        sureness[document], level = 1e-9 * (rarer == 0), own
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
                    found[document, codes[entry]] = units[entry] / UNIT * max(length, 1) ** 0.5
                break
            rarer, level = rarer + alike, following
