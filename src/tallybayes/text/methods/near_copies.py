"""Finding, from the counts alone, how much of a class comes from near copies of a document.

A reply or a forward adds the same amount to every feature that it shares with the original. So their rarest features
all have one count, which is more than the document itself gave them. That holds whenever the copy was learnt, and
whether or not it was sampled.
"""

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.jit.decorators import kernel
from tallybayes.jit.intrinsics import index
from tallybayes.text.counts.kernels import units_of
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.methods.channels import SampledDocuments

MOST_COPIES = 24
"""A text that comes more often than this is a stock phrase, and will come again."""

_MOST_FEATURES = 128  # Of one document that are looked at.
_MOST_DIFFERENT = 0.3  # The share of a document's features that its copies may lack.
_LEAST_ALIKE = 2
_SURE = 0.05


def multiplicities(sampled: SampledDocuments, counts: SparseCounts) -> Floats:
    """How many times its own weight each document has together with its near copies: 1 if it has none."""
    found, sureness = np.ones(len(sampled.labels)), np.zeros(len(sampled.labels))
    _find(sampled, counts, np.empty(_MOST_FEATURES, np.int64), found, sureness)
    if not len(found) or np.mean(found > 1) < 0.5 or np.mean(sureness >= _SURE) < 0.25:
        return np.where(sureness >= _SURE, found, 1)
    # A document of common phrases has no rare features to show its copies. But if most have copies, so has it.
    return np.where((found == 1) & (sureness > 0), np.median(found), found)


@kernel
def _find(sampled: SampledDocuments, counts: SparseCounts, held: Ints, found: Floats, sureness: Floats) -> None:
    """Write each document's multiplicity, and the share of its features that show it. `held` is scratch."""
    rows, row_ends, lengths, section_ends, labels, weights, copies, learnt = sampled
    _, ends, codes, units = counts
    for document in range(len(labels)):
        first = last = length = 0
        for section in range(section_ends[document - 1] if document else 0, section_ends[document]):
            start = row_ends[section - 1] if section else 0
            if row_ends[section] - start > last - first:
                first, last, length = start, row_ends[section], lengths[section]
        if not learnt[document] or last == first:
            continue
        own = (units_of(weights[document] / copies[document], length, True) + 1) * copies[document]
        size, rarer, least = min(last - first, len(held)), 0, 1 << 62
        for step in range(size):
            row, held[step] = rows[index(last - 1 - step * (last - first) // size)], 0
            for entry in range(ends[row - 1] if row else 0, ends[index(row)]):
                if codes[index(entry)] == labels[document]:
                    held[step] = units[index(entry)]
            rarer, least = rarer + (held[step] <= own), min(least, held[step])
            if rarer > _MOST_DIFFERENT * size:
                break
        sureness[document], level = 1e-9 * (least > own), own
        while rarer <= _MOST_DIFFERENT * size:
            following, alike = 1 << 62, 0
            for step in range(size):
                if level < held[step] <= following:
                    following, alike = held[step], alike + 1 if held[step] == following else 1
            if following / own > MOST_COPIES or not alike:
                break
            if alike >= _LEAST_ALIKE and alike > rarer:
                found[document], sureness[document] = following / own, (alike - rarer - _LEAST_ALIKE) / size
                break
            rarer, level = rarer + alike, following
