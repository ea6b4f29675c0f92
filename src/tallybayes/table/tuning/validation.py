"""The rows on which a tuning is tried, and the counts that score them."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tallybayes.arrays import Array, Bytes, Codes, Floats, Ints
from tallybayes.core.classes import Classes
from tallybayes.core.tuning.outcomes import Outcomes, left_of_class
from tallybayes.core.tuning.sample import Sample
from tallybayes.table.features.base import FeatureKey, count_cells
from tallybayes.table.features.block import BlockValues
from tallybayes.table.features.interactions import Interactions
from tallybayes.table.features.sketch import counters_of, times_learnt
from tallybayes.table.methods import text_column
from tallybayes.table.methods.auto import binned_features, mean_weight
from tallybayes.table.methods.evidence import FeatureEvidence, LeftOut
from tallybayes.table.tally import TableTally
from tallybayes.table.tuning import duplicates, near_copies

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
        return self.part(shares), self.part(1 - shares)

    def part(self, shares: Floats) -> "ValidationSet":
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
    searches: bool = True  # Whether each feature's smoothing is worth a search.

    def of_groups(self, chosen: Ints, rows: ValidationSet, out: Array) -> Array:
        return self.groups.evidence(chosen, self.group_counts, self.unit, rows.levels, *rows.left_out, out)

    def least(self, cells: Codes, codes: Ints) -> Floats:
        """For each row, the smallest count that its class has in any of its cells."""
        in_groups = self.groups.own_counts(self.group_counts, self.groups.banded(cells), codes)
        least: Floats = in_groups.min(axis=0, initial=np.inf)
        for evidence, found in zip(self.features.values(), cells, strict=True):
            np.minimum(least, evidence.feature.counts[codes, found], out=least)
        return least

    def without(self, rows: ValidationSet) -> "TableCounts":
        """A copy that has not learnt these rows. The classes keep their priors."""
        codes, taken = rows.outcomes.codes.astype(np.int32), rows.left_out.weights * rows.outcomes.observations
        weight = np.maximum(self.classes.weight - np.bincount(codes, taken, len(self.classes)), 0)
        return self.plus(rows.cells, codes, -taken, weight)

    def plus(self, cells: Codes, codes: Codes, weights: Floats, class_weight: Floats) -> "TableCounts":
        """A copy with rows of these weights added in these cells, after which the classes weigh `class_weight`."""
        features, every = {}, np.arange(len(self.classes))
        for (key, evidence), found in zip(self.features.items(), cells, strict=True):
            feature = evidence.feature.with_classes(every)
            count_cells(found, codes, weights, feature.counts)
            feature.counts[feature.counts < 1e-9 * self.unit] = 0
            features[key] = FeatureEvidence(feature, class_weight, self.unit)
        group_counts = self.group_counts.copy()
        if len(self.groups):
            self.groups.count(self.groups.banded(cells), codes, weights, group_counts)
        return replace(self, features=features, group_counts=np.maximum(group_counts, 0, out=group_counts))


def validation_set(
    tally: TableTally,
    classes: Classes,
    sample: Sample | None,
    learnt: bool | None,
    names: list[Hashable],
    n_jobs: int | None,
    is_later: bool = False,
    keeps_rows: bool = False,
) -> tuple[TableCounts, ValidationSet]:
    """The counts and rows to tune on. `names` are the columns to score as text.

    `is_later` says that the model was tuned before these rows came. Near copies become one row, unless `keeps_rows`.
    """
    features, unit = binned_features(tally), mean_weight(classes)
    observation = np.where(classes.rows > 0, classes.weight / np.maximum(classes.rows, 1), unit)
    evidence = {key: FeatureEvidence(feature, classes.weight, unit) for key, feature in features.items()}
    counts = TableCounts(classes, evidence, tally.groups, tally.group_counts, unit, observation)
    if sample is None:
        cells, outcomes = np.zeros((len(features), 0), np.int32), Outcomes.none()
        texts = dict.fromkeys(names, np.zeros((1, len(classes), 0), np.float32))
        left_out = LeftOut(outcomes.codes, np.zeros(0))
        return counts, ValidationSet(outcomes, cells, tally.groups.banded(cells), left_out, texts)
    values = BlockValues(sample.rows, tally.kinds)
    cells, kept, summed = values.cells(features), np.arange(len(sample)), sample.weights
    times, repeats, commonness = np.ones((3, len(sample)))
    if is_later or learnt is None:
        # Rows that are learnt again have copies in the counts, though not in their own batch.
        times = times_learnt(tally.sketch, counters_of(values, features), classes.all_rows)
        least = counts.least(cells, sample.codes)
        times = np.clip(np.floor(least / sample.weights * sample.copies + 1e-6), 1, times)
    if times.max() > 1 or duplicates.are_many(sample):
        by_chance = partial(duplicates.chance_copies, features, cells, values, classes)
        repeats = duplicates.repeats(sample, by_chance(sample.codes) * (not tally.texts), classes, times)
        if learnt and sample.copies.sum() < classes.rows.sum() and not tally.texts:
            expected = by_chance(np.arange(len(classes))[:, None])
            commonness = np.maximum(expected.sum(axis=0) / sample.copies.mean(), 1)
    weights, observations = sample.weights / sample.copies * repeats, np.maximum(sample.copies / repeats, 1)
    taken = weights * (learnt is not False)
    if learnt is None:
        # A row cannot have been learnt if its class lacks it in some cell. Leaving out any other errs toward caution.
        taken = np.minimum(taken, least)
    alone = replace(sample, copies=repeats.astype(np.int64), weights=weights)
    sampled = 1.0 if is_later or not learnt else sample.copies.sum() / classes.all_rows
    if not keeps_rows and (first := near_copies.originals(features, cells, sample.codes, sampled)) is not None:
        # Once the counts have each near copy in the cells of its original, they are exact copies.
        moved, twice = taken * observations, np.tile(sample.codes.astype(np.int32), 2)
        counts = counts.plus(
            np.hstack([cells.take(first, axis=1), cells]), twice, np.append(moved, -moved), classes.weight
        )
        sizes = np.bincount(first, minlength=len(first))
        unsampled = (sizes[first].mean() - 1) * (1 / sampled - 1)
        taken, weights = (np.bincount(first, x, len(first)) + unsampled * x for x in (taken, weights))
        summed, kept = np.bincount(first, summed, len(first)).astype(np.float64), np.flatnonzero(sizes)
    kept = kept[_thinned(sample.codes[kept], sample.hashes[kept], len(classes))]
    if len(kept) < len(sample):
        alone, cells = alone.taking(kept), cells.take(kept, axis=1)
    codes, taken, weights, observations = alone.codes, taken[kept], weights[kept], observations[kept]
    totals = np.bincount(codes, weights * observations, len(classes))
    np.divide(np.bincount(codes, weights**2 * observations, len(classes)), totals, out=observation, where=totals > 0)
    importance = duplicates.importance(replace(alone, weights=summed[kept]), commonness[kept], classes)
    outcomes = Outcomes(codes, importance, observations, left_of_class(codes, taken, classes))
    # Free text finds its own near copies.
    together = replace(alone, copies=np.rint(alone.copies * weights / alone.weights).astype(np.int64), weights=weights)
    texts = {
        name: text_column.left_out(name, tally, classes, alone if name in tally.texts else together, learnt, n_jobs)
        for name in names
    }
    return counts, ValidationSet(outcomes, cells, tally.groups.banded(cells), LeftOut(codes, taken), texts)


def _thinned(codes: Ints, hashes: Ints, classes: int) -> Ints:
    """The places of the smallest hashes in each class. What small classes leave of their share goes to the others."""
    rank = np.arange(len(codes)) - np.searchsorted(codes, codes)
    wanted = min(max(_CELLS // classes, 2 * classes), _MOST_CELLS // classes + 1)
    return np.arange(len(codes)) if len(codes) <= wanted else np.sort(np.lexsort((hashes, rank))[:wanted])
