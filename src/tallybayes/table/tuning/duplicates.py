"""What a sampled row stands for when the table has exact copies of it.

Copies may be one observation entered many times, and then leave-one-out must leave out all of them. Or they may be
chance, as with a few columns of few values and a million rows: each is then an observation of its own.
"""

import numpy as np

from tallybayes.arrays import Codes, Floats, Ints
from tallybayes.core.classes import Classes
from tallybayes.core.tuning.sample import Sample
from tallybayes.table.features.base import Feature, FeatureKey
from tallybayes.table.features.bins import Bins
from tallybayes.table.features.block import BlockValues
from tallybayes.text.methods.near_copies import MOST_COPIES

_MOST_OF_A_CLASS = 0.05
_TOO_COMMON = 10
_MANY = 0.05  # The share of a class's rows that are copies.
_NO_CHANCE = 0.1  # A row has been copied if chance would give less than this share of its copies.


def are_many(sample: Sample) -> bool:
    """Whether there are enough copies to matter: in many rows of some class, or very many of some row."""
    in_many = np.bincount(sample.codes, sample.copies - 1) > _MANY * np.bincount(sample.codes, sample.copies)
    return bool(in_many.any() or sample.copies.max() > _TOO_COMMON)


def chance_copies(
    features: dict[FeatureKey, Feature], cells: Codes, values: BlockValues, classes: Classes, codes: Ints
) -> Floats:
    """How often a class would have each row, were its columns independent. `codes` are broadcast against the rows."""
    expected = classes.rows[codes] * np.ones(cells.shape[1])
    for (key, feature), found in zip(features.items(), cells, strict=True):
        if not key.period:
            expected *= feature.counts[codes, found] / np.maximum(classes.weight, 1e-300)[codes]
            if isinstance(feature, Bins):
                expected *= min(1, np.count_nonzero(np.bincount(found)) / len(np.unique(values.numbers(*key))))
    return expected


def repeats(sample: Sample, by_chance: Floats, classes: Classes, times: Floats) -> Floats:
    """How many of each row's copies are one observation. Each has been learnt at least so many `times`."""
    # If rows were repeated on purpose, the typical row of the class was.
    typical = np.ones(len(classes))
    for label in np.unique(sample.codes[sample.copies > 1]):
        typical[label] = np.median(sample.copies[sample.codes == label])
    most = np.minimum(2 * typical - 1, np.maximum(_MOST_OF_A_CLASS * classes.rows, 1))[sample.codes]
    repeated: Floats = np.clip(sample.copies / np.maximum(by_chance, 1), 1, most).round()
    copies = np.maximum(sample.copies, times)
    are_copied = (by_chance < _NO_CHANCE * copies) & (copies <= np.minimum(MOST_COPIES, classes.rows[sample.codes] / 4))
    repeated[are_copied] = copies[are_copied]
    return repeated


def importance(sample: Sample, commonness: Floats, classes: Classes) -> Floats:
    """The share of all the rows that each sampled row stands for, with the classes in their learnt proportions.

    Rows are sampled with no regard to their copies, so one of the very commonest may be in for one class and out for
    another. Dividing by `commonness`, which is the same in every class, tames those without favouring a class.
    """
    if commonness.max() > _TOO_COMMON:
        # Such rows would also decide a sum of weights. But a class's last hash tells what share of it was sampled.
        last = np.searchsorted(sample.codes, sample.codes, "right") - 1
        weights = sample.weights / commonness / (sample.hashes[last] / 2.0**64 + 0.5)
    else:
        sampled = np.bincount(sample.codes, sample.weights, len(classes))
        weights = sample.weights * classes.weight[sample.codes] / sampled[sample.codes]
    shares: Floats = weights / weights.sum()
    return shares
