"""The rows on which a tuning is tried, and the counts that score them."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from tallybayes.arrays import Array, Bytes, Codes, Floats, Ints
from tallybayes.core.classes import Classes
from tallybayes.core.tuning.outcomes import Outcomes, left_of_class
from tallybayes.core.tuning.sample import Sample
from tallybayes.table.features.base import Feature, FeatureKey, count_cells
from tallybayes.table.features.block import BlockValues
from tallybayes.table.features.interactions import Interactions
from tallybayes.table.methods import text_column
from tallybayes.table.methods.auto import binned_features, mean_weight
from tallybayes.table.methods.evidence import FeatureEvidence, LeftOut
from tallybayes.table.tally import TableTally
from tallybayes.table.tuning import duplicates

_CELLS, _MOST_CELLS = 130_000, 1_000_000  # Rows times classes: the aim, and the limit where classes are very many.


@dataclass
class ValidationSet:
    """Sampled rows in order of class."""

    outcomes: Outcomes
    cells: Codes  # Features × rows.
    levels: Bytes  # Bands × rows.
    left_out: LeftOut  # One observation of each row.
    texts: dict[Hashable, Array]  # Each text column's left-out evidence.

    def __len__(self) -> int:
        return len(self.outcomes.codes)

    def split(self, fold: int, folds: int) -> tuple["ValidationSet", "ValidationSet"]:
        """One fold, and the others. Observations are dealt to the folds in turn, so a common row is in them all."""
        whole = np.maximum(self.outcomes.observations.round(), 1)
        shares = np.diff((np.cumsum(np.append(0, whole)) + folds - 1 - fold) // folds) / whole
        return self._part(shares), self._part(1 - shares)

    def _part(self, shares: Floats) -> "ValidationSet":
        places = np.flatnonzero(shares)
        return ValidationSet(
            self.outcomes.part(places, shares[places]),
            self.cells.take(places, axis=1),
            self.levels.take(places, axis=1),
            LeftOut(self.left_out.classes[places], self.left_out.weights[places]),
            {name: evidence.take(places, axis=2) for name, evidence in self.texts.items()},
        )


@dataclass
class TableCounts:
    """The part of a tally that is looked up by cell."""

    classes: Classes
    features: dict[FeatureKey, FeatureEvidence]
    groups: Interactions
    group_counts: Floats
    unit: float  # The mean weight of a row.
    observation: Floats  # For each class, the weight of a typical row together with its repeats.

    def of_groups(self, chosen: Ints, rows: ValidationSet, out: Array) -> Array:
        return self.groups.evidence(chosen, self.group_counts, self.unit, rows.levels, *rows.left_out, out)

    def without(self, rows: ValidationSet) -> "TableCounts":
        """A copy that has not learnt these rows. The classes keep their priors."""
        codes, taken = rows.outcomes.codes.astype(np.int32), rows.left_out.weights * rows.outcomes.observations
        weight = np.maximum(self.classes.weight - np.bincount(codes, taken, len(self.classes)), 0)
        features, every = {}, np.arange(len(self.classes))
        for (key, evidence), cells in zip(self.features.items(), rows.cells, strict=True):
            feature = evidence.feature.with_classes(every)
            count_cells(cells, codes, -taken, feature.counts)
            feature.counts[feature.counts < 1e-9 * self.unit] = 0
            features[key] = FeatureEvidence(feature, weight, self.unit)
        group_counts = self.group_counts.copy()
        if len(self.groups):
            self.groups.count(rows.levels, codes, -taken, group_counts)
        return replace(self, features=features, group_counts=np.maximum(group_counts, 0, out=group_counts))


def validation_set(
    tally: TableTally,
    classes: Classes,
    sample: Sample | None,
    learnt: bool | None,
    names: list[Hashable],
    n_jobs: int | None,
    is_later: bool = False,
) -> tuple[TableCounts, ValidationSet]:
    """`names` are the columns to score as text. `is_later` says that the model was tuned before these rows came."""
    features, unit = binned_features(tally), mean_weight(classes)
    observation = np.where(classes.rows > 0, classes.weight / np.maximum(classes.rows, 1), unit)
    if sample is None:
        cells, outcomes = np.zeros((len(features), 0), np.int32), Outcomes.none()
        texts = dict.fromkeys(names, np.zeros((1, len(classes), 0), np.float32))
        rows = ValidationSet(outcomes, cells, tally.groups.banded(cells), LeftOut(outcomes.codes, np.zeros(0)), texts)
    else:
        rows, weights = _rows(tally, features, classes, _thinned(sample, len(classes)), learnt, is_later, names, n_jobs)
        codes, summed = rows.outcomes.codes, weights * rows.outcomes.observations
        totals = np.bincount(codes, summed, len(classes))
        np.divide(np.bincount(codes, summed * weights, len(classes)), totals, out=observation, where=totals > 0)
    evidence = {key: FeatureEvidence(feature, classes.weight, unit) for key, feature in features.items()}
    return TableCounts(classes, evidence, tally.groups, tally.group_counts, unit, observation), rows


def _rows(
    tally: TableTally,
    features: dict[FeatureKey, Feature],
    classes: Classes,
    sample: Sample,
    learnt: bool | None,
    is_later: bool,
    names: list[Hashable],
    n_jobs: int | None,
) -> tuple[ValidationSet, Floats]:
    """The sampled rows, and the weight of one observation of each."""
    values = BlockValues(sample.rows, tally.kinds)
    cells = values.cells(features)
    levels = tally.groups.banded(cells)
    repeats = commonness = times = np.ones(len(sample))
    if is_later or learnt is None:
        least = tally.groups.least_counts(tally.group_counts, levels, sample.codes)
        for feature, found in zip(features.values(), cells, strict=True):
            np.minimum(least, feature.counts[sample.codes, found], out=least)
        # Rows that are learnt again have copies in the counts, though not in their own batch.
        unit = mean_weight(classes)
        times = duplicates.times_each_learnt(least / unit, tally.group_counts / unit, len(tally.groups))
        times = np.maximum(times, duplicates.times_learnt(features, unit))
    if times.max() > 1 or duplicates.are_many(sample):
        expected = duplicates.chance_copies(features, cells, values, classes) * (not tally.texts)
        repeats = duplicates.repeats(sample, expected, classes, times)
        if learnt and sample.copies.sum() < classes.rows.sum():
            commonness = np.maximum(expected.sum(axis=0) / sample.copies.mean(), 1)
    weights = sample.weights / sample.copies * repeats
    taken = weights * (learnt is not False)
    if learnt is None:
        # A row cannot have been learnt if its class lacks it in some cell. Leaving out any other errs toward caution.
        taken = np.minimum(taken, least)
    importance, left = duplicates.importance(sample, commonness, classes), left_of_class(sample.codes, taken, classes)
    outcomes = Outcomes(sample.codes, importance, np.maximum(sample.copies / repeats, 1), left)
    sample = replace(sample, copies=repeats.astype(np.int64), weights=weights)
    texts = {name: text_column.left_out(name, tally, classes, sample, learnt, n_jobs) for name in names}
    return ValidationSet(outcomes, cells, levels, LeftOut(sample.codes, taken), texts), weights


def _thinned(sample: Sample, classes: int) -> Sample:
    """The rows with the smallest hashes in each class. What small classes leave of their share goes to the others."""
    rank = np.arange(len(sample)) - np.searchsorted(sample.codes, sample.codes)
    wanted = min(max(_CELLS // classes, 2 * classes), _MOST_CELLS // classes + 1)
    if len(sample) <= wanted:
        return sample
    return sample.taking(np.sort(np.lexsort((sample.hashes, rank))[:wanted]))
