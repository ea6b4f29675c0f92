"""The rows on which a tuning is tried: their cells, how much of each to leave out, and what each counts as."""

from dataclasses import dataclass, replace

import numpy as np

from tallybayes.arrays import Bytes, Codes, Floats
from tallybayes.core.classes import Classes
from tallybayes.core.tuning.sample import Sample
from tallybayes.table.features.base import Feature, FeatureKey
from tallybayes.table.features.block import BlockValues
from tallybayes.table.methods.evidence import LeftOut
from tallybayes.table.tally import TableTally
from tallybayes.table.tuning import duplicates

_CELLS, _MOST_CELLS = 130_000, 1_000_000  # Rows times classes: the aim, and the limit where classes are very many.


@dataclass
class ValidationSet:
    sample: Sample
    cells: Codes
    levels: Bytes
    left_out: LeftOut
    importance: Floats


def validation_set(
    tally: TableTally, features: dict[FeatureKey, Feature], classes: Classes, sample: Sample, learnt: bool | None
) -> ValidationSet:
    sample = _thinned(sample, len(classes))
    values = BlockValues(sample.rows, tally.kinds)
    cells = values.cells(features)
    levels = tally.groups.banded(cells)
    repeats = commonness = np.ones(len(sample))
    if duplicates.are_many(sample):
        expected = duplicates.chance_copies(features, cells, values, classes) * (not tally.texts)
        repeats = duplicates.repeats(sample, expected, classes)
        if learnt and sample.copies.sum() < classes.rows.sum():
            commonness = np.maximum(expected.sum(axis=0) / sample.copies.mean(), 1)
    weights = sample.weights / sample.copies * repeats
    taken = weights * (learnt is not False)
    if learnt is None:
        # A row cannot have been learnt if its class lacks it in some cell. Leaving out any other errs toward caution.
        least = tally.groups.least_counts(tally.group_counts, levels, sample.codes)
        for feature, found in zip(features.values(), cells, strict=True):
            np.minimum(least, feature.counts[sample.codes, found], out=least)
        taken = np.minimum(taken, least)
    importance = duplicates.importance(sample, repeats, commonness, classes)
    sample = replace(sample, copies=repeats.astype(np.int64), weights=weights)
    return ValidationSet(sample, cells, levels, LeftOut(sample.codes, taken), importance)


def _thinned(sample: Sample, classes: int) -> Sample:
    """The rows with the smallest hashes in each class. What small classes leave of their share goes to the others."""
    rank = np.arange(len(sample)) - np.searchsorted(sample.codes, sample.codes)
    wanted = min(max(_CELLS // classes, 2 * classes), _MOST_CELLS // classes + 1)
    if len(sample) <= wanted:
        return sample
    return sample.taking(np.sort(np.lexsort((sample.hashes, rank))[:wanted]))
