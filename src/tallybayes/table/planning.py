"""Choosing, from a sample of the rows, the bins of each column and the groups of columns to count together."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa

from tallybayes.arrays import Array, Bytes
from tallybayes.core.classes import Classes
from tallybayes.core.tuning.sample import Sample
from tallybayes.schema.arrow import is_string
from tallybayes.schema.kinds import missing_marks
from tallybayes.table.features.base import FIRST, MISSING, UNSEEN, Feature, FeatureKey
from tallybayes.table.features.bins import MOST_BINS, Bins, DistinctNumbers, even_runs, quantile_cuts
from tallybayes.table.features.block import PERIODS, BlockValues
from tallybayes.table.features.categories import Categories, spelt
from tallybayes.table.features.interactions import Interactions, margins
from tallybayes.table.features.pieces import is_more_than_identifier
from tallybayes.table.inputs.kinds import NUMERIC
from tallybayes.table.tally import AUTO, TableTally

LEAST_ROWS = 50
"""With fewer values than this, a column's numbers are kept as they are, and it joins no group."""

_FINE_LEVELS, _COARSE_BINS, _COARSE_CATEGORIES = 16, 6, 8
_FEATURES_IN_PAIRS, _FEATURES_IN_THREES = 16, 8
_MOST_GROUP_CELLS = 1_500_000  # Times classes.


def plan_auto(kinds: dict[Any, str], sample: Sample, classes: Classes) -> TableTally:
    kinds = dict(kinds)
    for name, cells in sample.rows.columns.items():  # The sample lacks the columns that the user has set to "ignore".
        are_names = is_string(cells.type) or pa.types.is_dictionary(cells.type)
        if kinds[name] == "ignore" and are_names and is_more_than_identifier(name, cells, sample.codes):
            kinds[name] = "category"
    values = BlockValues(sample.rows, kinds)
    features: dict[FeatureKey, Feature] = {}
    for name, kind in kinds.items():
        if kind in NUMERIC:
            features |= _binned(values, name, sample.copies)
        elif kind in ("category", "boolean"):
            features[FeatureKey(name)] = _commonest(values, name, sample.copies)
    fixed = {key: feature for key, feature in features.items() if not isinstance(feature, DistinctNumbers)}
    groups = _groups(fixed, values, sample, len(classes)) if sample.copies.sum() >= LEAST_ROWS else Interactions.none()
    return TableTally.empty(AUTO, kinds, fixed | features, groups, len(classes))


def with_late_groups(tally: TableTally, sample: Sample, classes: Classes) -> TableTally:
    """An empty tally like one that began with too few rows for a plan, but with the groups that the sample suggests.

    Its numbers stay as they are, so that it can still be added to any other such tally.
    """
    plan = plan_auto(tally.kinds, sample, classes)
    features, keys = tally.blank(0).features, list(plan.features)
    features |= {key: DistinctNumbers.none(0) for key, f in features.items() if isinstance(f, DistinctNumbers)}
    for key in {keys[place] for place in plan.groups.features[1:]}:
        planned, old = plan.features[key], features[key]
        if isinstance(planned, Categories) and isinstance(old, Categories):
            planned.missing = old.missing
        features[key] = DistinctNumbers.none(0, planned.blank(0)) if isinstance(planned, Bins) else planned
    places = {key: place for place, key in enumerate(features)}
    banded = np.array([places[keys[place]] for place in plan.groups.features], np.int64)
    return TableTally.empty(AUTO, tally.kinds, features, replace(plan.groups, features=banded, are_late=True), 0)


def _binned(values: BlockValues, name: Any, copies: Array) -> dict[FeatureKey, Feature]:
    numbers = values.numbers(name)
    finite = np.isfinite(numbers)
    if copies[finite].sum() < LEAST_ROWS or not (span := numbers[finite].max() / 2 - numbers[finite].min() / 2):
        return {}
    features: dict[FeatureKey, Feature] = {}
    # Dates that do not span a cycle twice say nothing of it that they do not say themselves.
    for period in (0.0, *(period for period in PERIODS if values.kinds[name] == "date" and span >= period)):
        points, rows = np.unique(values.numbers(name, period)[finite], return_counts=True)
        if len(points) > 1:
            features[FeatureKey(name, period)] = Bins.cut_at(quantile_cuts(points, rows, MOST_BINS), 0)
    return features


def _commonest(values: BlockValues, name: Any, copies: Array) -> Categories:
    """Categories whose planned values are the commonest. Those that a coarse band holds come first."""
    if copies.sum() < LEAST_ROWS:
        return Categories.of([], 0)
    spellings, places = spelt(values.block.columns[name], values.kinds[name] == "boolean")
    rows: dict[Any, float] = {}
    for spelling, count in zip(spellings, np.bincount(places, copies, len(spellings)).tolist(), strict=True):
        rows[spelling] = rows.get(spelling, 0) + count
    missing = missing_marks(rows)
    repeated = [value for value, count in rows.items() if value is not None and count > 1 and value not in missing]
    ranked = sorted(repeated, key=lambda value: (-rows[value], value))
    return Categories.of(
        sorted(ranked[:_COARSE_CATEGORIES]) + sorted(ranked[_COARSE_CATEGORIES:_FINE_LEVELS]), 0, missing
    )


def _groups(features: dict[FeatureKey, Feature], values: BlockValues, sample: Sample, classes: int) -> Interactions:
    """Pairs of the strongest features at a fine grain, and pairs and threes of the very strongest at a coarse one."""
    fine, rows, strength = {}, {}, {}
    for place, (key, feature) in enumerate(features.items()):
        cells = values.cells({key: feature})[0]
        rows[place] = np.bincount(cells, minlength=feature.cells)
        if np.count_nonzero(rows[place]) > 1:
            fine[place] = _levels(feature, rows[place], True)
            strength[place] = _information(fine[place][cells], sample, classes)
    strongest = sorted(strength, key=lambda place: -strength[place])[:_FEATURES_IN_PAIRS]
    coarse = {place: _levels(f, rows[place], False) for place, f in enumerate(features.values()) if place in strongest}
    while len(strongest) > 1:
        groups = _groups_of(sorted(strongest), sorted(strongest[:_FEATURES_IN_THREES]), fine, coarse)
        if groups.cells * classes <= _MOST_GROUP_CELLS:
            return groups
        strongest.pop()
    return Interactions.none()


def _groups_of(
    paired: list[int], in_threes: list[int], fine: dict[int, Bytes], coarse: dict[int, Bytes]
) -> Interactions:
    bands = [(0, np.zeros(FIRST + MOST_BINS, np.uint8)), *((place, fine[place]) for place in paired)]
    fine_bands, coarse_bands = range(1, len(bands)), []
    for place in in_threes:
        if np.array_equal(coarse[place], fine[place]):
            coarse_bands.append(1 + paired.index(place))
        else:
            coarse_bands.append(len(bands))
            bands.append((place, coarse[place]))
    pairs = dict.fromkeys([*combinations(fine_bands, 2), *combinations(coarse_bands, 2)])
    members = [*margins(len(bands)).tolist(), *((*pair, 0) for pair in pairs), *combinations(coarse_bands, 3)]
    return Interactions(
        np.array([place for place, _ in bands]), np.array([levels for _, levels in bands]), np.array(members)
    )


def _levels(feature: Feature, rows: Array, is_fine: bool) -> Bytes:
    """The level of each cell in a band. Level 0 is for missing values, and 1 for categories without a level."""
    levels = np.ones(FIRST + MOST_BINS, np.uint8)
    if isinstance(feature, Categories):
        held = min(feature.planned, _FINE_LEVELS if is_fine else _COARSE_CATEGORIES)
        levels[FIRST : FIRST + held] = 2 + np.arange(held)
    else:
        levels[FIRST : feature.cells] = 1 + even_runs(rows[FIRST:], _FINE_LEVELS if is_fine else _COARSE_BINS)
    levels[MISSING], levels[UNSEEN] = 0, 1
    return levels


def _information(levels: Bytes, sample: Sample, classes: int) -> float:
    """The nats that the levels tell of the class over the sample, less what chance would give."""
    keys, rows = levels.astype(np.int64) * classes + sample.codes, sample.copies / sample.copies.mean()
    counts = np.bincount(keys, rows, (int(levels.max()) + 1) * classes).reshape(-1, classes)
    apart = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    seen = counts > 0
    return float(counts[seen] @ np.log(counts[seen] / apart[seen]) - (counts.any(axis=1).sum() - 1) * (classes - 1) / 2)
