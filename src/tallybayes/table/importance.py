"""How much each column does to tell the classes apart, from the counts and the scores alone.

A row's lead is its score for its own class less its mean score for all the classes. That is a sum of terms, so the mean
lead of the learnt rows is a sum over the columns. Columns that speak together share their term, each by
how much of it would be lost if that column were shuffled.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.bayes import likelihoods
from tallybayes.core.classes import Classes
from tallybayes.table.features.base import FIRST, FeatureKey
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.methods.auto import WeightedFeature
from tallybayes.table.methods.evidence import LeftOut
from tallybayes.table.methods.lookups import LookupScorer
from tallybayes.table.methods.naive import GaussianColumns, KernelColumn, PoissonColumn
from tallybayes.table.methods.scorer import ColumnScorer, TableScorer
from tallybayes.table.methods.text_column import TextColumn
from tallybayes.table.tally import TableTally

_MOST_LEAD = 30.0  # A value that rules a class out counts as this much.
_CELLS_A_BLOCK = 1 << 20


def importances(scorer: TableScorer, tally: TableTally, classes: Classes) -> dict[Any, float]:
    """Each column's share of the mean lead. They add up to 1, and are equal if no column says anything."""
    leads = dict.fromkeys(tally.kinds, 0.0)
    for part in scorer.parts:
        for name, lead in _leads(part, tally, classes.weight / classes.weight.sum()):
            leads[name] += lead
    gains = {name: lead * (lead > 1e-12 * classes.weight.sum()) for name, lead in leads.items()}
    if not any(gains.values()):
        gains = {name: float(name in tally.needed or not tally.needed) for name in gains}
    return {name: abs(gain) / sum(gains.values()) for name, gain in gains.items()}


def _leads(part: ColumnScorer, tally: TableTally, shares: Floats) -> Iterator[tuple[Any, float]]:
    if isinstance(part, LookupScorer):
        yield from _of_cells(part, shares)
    elif isinstance(part, TextColumn):
        yield part.name, _of_words(part, shares)
    elif isinstance(part, KernelColumn):
        feature: Any = tally.features[FeatureKey(part.name)]
        (term,) = part.terms(Frame({part.name: feature.points.tolist()}, len(feature.points)))
        yield part.name, _lead(feature.counts[:, FIRST:], term.scores, shares)
    elif isinstance(part, GaussianColumns | PoissonColumn):
        weight, mean, squares = tally.moments.summaries()[0][:3]
        for place, name in enumerate(part.names if isinstance(part, GaussianColumns) else [part.name]):
            at = tally.numeric.index(name)
            values = np.nan_to_num(mean[:, at, None])
            if isinstance(part, PoissonColumn):
                slope, zero = likelihoods.poisson(np.maximum(part.rates, 1e-300))
                scores = values * slope + zero
            elif not part.normals.informative[place]:
                continue
            else:
                peak, curve = likelihoods.gaussian(part.normals.variance[:, place])
                spread = squares[:, at, None] / np.maximum(weight[:, at, None], 1e-300)
                scores = peak + curve * ((values - part.normals.mean[:, place]) ** 2 + spread)
            yield name, _lead(np.diag(weight[:, at]), scores, shares)


def _of_cells(part: LookupScorer, shares: Floats) -> Iterator[tuple[Any, float]]:
    for key, feature in part.features.items():
        weigh, counts = part.weigh[key], feature.counts[:, : feature.cells]
        if not isinstance(weigh, WeightedFeature):
            yield key.column, _lead(counts, weigh(np.arange(feature.cells)).T, shares)
            continue
        # Each row is left out of its cell, or a column of many rare values would seem to know every label.
        for some in np.array_split(np.argwhere(counts), np.count_nonzero(counts) * len(shares) // _CELLS_A_BLOCK + 1):
            codes, cells = np.ascontiguousarray(some.T)
            evidence, weights = weigh.evidence, weigh.weights
            left_out = LeftOut(codes, np.minimum(counts[codes, cells], part.unit))
            scores = weights.curve * evidence.curve(weights.smoothing, cells, left_out)
            if weights.line and evidence.has_line:
                scores = scores + weights.line * evidence.line(cells, left_out)
            yield key.column, float(counts[codes, cells] @ (scores[codes, np.arange(len(codes))] - shares @ scores))
    groups = part.tally.groups
    for group in part.chosen:
        counts = part.tally.group_counts[:, groups.starts[group] : groups.starts[group + 1]]
        scores = part.of_groups(group[None], groups.every_cell(group))[0].T
        lead, shape, losses = _lead(counts, scores, shares), groups.shapes[group], []
        rows, grid = counts.sum(axis=0).reshape(*shape, 1), scores.reshape(*shape, -1)
        for axis in np.flatnonzero(groups.members[group]):
            levels = rows.sum(axis=tuple({0, 1, 2} - {axis}), keepdims=True) / rows.sum()
            blurred = np.broadcast_to((grid * levels).sum(axis=axis, keepdims=True), grid.shape)
            losses.append(max(lead - _lead(counts, blurred.reshape(scores.shape), shares), 1e-300))
        yield from (
            (key.column, lead * (loss / sum(losses))) for key, loss in zip(part.keys_of(group), losses, strict=True)
        )


def _of_words(part: TextColumn, shares: Floats) -> float:
    """Each count gives up two typical documents, in place of leaving each document out."""
    tally, lead = part.scorer.tally, 0.0
    ids = tally.used_ids()
    for some in np.array_split(ids, len(ids) * len(shares) // _CELLS_A_BLOCK + 1) if len(ids) else []:
        counts = tally.gather(some).dense(len(shares))
        counts = np.maximum(counts - 2 * np.quantile(counts[counts > 0], 0.25), 0)
        lead += _lead(counts.T, part.weight * part.scorer.weights_of(some), shares)
    return lead


def _lead(counts: Floats, scores: Floats, shares: Floats) -> float:
    """The summed lead of some rows, which are counted as classes × cells. The scores are cells × classes."""
    finite = np.nan_to_num(scores, neginf=-1e300)
    gaps = np.maximum(finite - finite.max(axis=1, keepdims=True), -_MOST_LEAD)
    return float((counts.T * (gaps - (gaps @ shares)[:, None])).sum())
