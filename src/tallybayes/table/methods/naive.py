"""The textbook model of a table: the product of one likelihood for each column."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.core.bayes import likelihoods
from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.matrix.inputs.dense import DenseMatrix
from tallybayes.matrix.scorers.normals import GaussianScorer
from tallybayes.matrix.tallies.moments import Moments
from tallybayes.table.features.base import FIRST, Feature, FeatureKey
from tallybayes.table.features.bins import DistinctNumbers
from tallybayes.table.features.block import BlockValues, check_counts
from tallybayes.table.features.categories import Categories
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.methods import text_column
from tallybayes.table.methods.lookups import LookupScorer
from tallybayes.table.methods.scorer import Adder, ColumnScorer, ColumnTerm, TableScorer
from tallybayes.table.tally import TableTally

_KERNEL_CELLS = 1 << 18


def naive_scorer(
    tally: TableTally, log_prior: Floats, alpha: float, var_smoothing: float | str, ddof: float
) -> TableScorer:
    parts: list[ColumnScorer] = []
    categories: dict[FeatureKey, Feature] = {s: f for s, f in tally.features.items() if isinstance(f, Categories)}
    if categories:
        weigh = {key: partial(_categorical, f, *category_totals(f), alpha) for key, f in categories.items()}
        parts.append(LookupScorer(tally, categories, dict(weigh)))
    if normal := [name for name in tally.numeric if tally.kinds[name] in ("number", "date")]:
        moments = _moments(tally, normal)
        normals = GaussianScorer.of(moments, np.zeros(len(log_prior)), var_smoothing, ddof)
        parts.append(GaussianColumns(tally.kinds, normal, moments.columns, normals))
    for name, kind in tally.kinds.items():
        if kind == "poisson":
            parts += PoissonColumn.of(name, _moments(tally, [name]), alpha)
        elif isinstance(feature := tally.features.get(FeatureKey(name)), DistinctNumbers):
            parts += KernelColumn.of(name, feature)
    parts += [text_column.textbook_part(name, words, alpha) for name, words in tally.texts.items()]
    return TableScorer(log_prior, log_prior, parts)


def _moments(tally: TableTally, names: list[Any]) -> Moments:
    places = {name: place for place, name in enumerate(tally.numeric)}
    cells = np.ascontiguousarray(tally.moments.cells[:, [places[name] for name in names]])
    return Moments(ColumnNames.named(map(str, names)), cells)


def category_totals(feature: Feature) -> tuple[Floats, int]:
    """Each class's weight of rows that have a value, and how many values there are."""
    counts = feature.counts[:, FIRST:]
    return counts.sum(axis=1, keepdims=True), int(np.count_nonzero(counts.any(axis=0)))


def _categorical(feature: Feature, totals: Floats, values: int, alpha: float, cells: Array) -> Floats:
    counts = feature.counts[:, cells]
    with np.errstate(divide="ignore"):
        # A class with no value in this column finds them all equally likely, even with no smoothing.
        smoothing = np.where(totals > 0, alpha, 1.0)
        scores = likelihoods.multinomial(counts, totals, smoothing, smoothing * max(values, 1))
    return np.where((cells >= FIRST) & counts.any(axis=0), scores, 0.0)


@dataclass
class GaussianColumns(ColumnScorer):
    """A normal distribution for each class and each of these columns."""

    kinds: dict[Any, str]
    names: list[Any]
    columns: ColumnNames
    normals: GaussianScorer

    @property
    def nanoseconds(self) -> float:
        return len(self.names) * (3 + len(self.normals.mean) / 8)

    def terms(self, frame: Frame) -> Iterator[ColumnTerm]:
        scores = self.normals.scores(BlockValues(frame, self.kinds).table(self.names)[:, None, :])
        return (ColumnTerm(str(name), (name,), scores[:, :, place]) for place, name in enumerate(self.names))

    def adder(self, frame: Frame) -> Adder:
        def add(rows: slice, block: Frame, out: Floats) -> None:
            scores, table = np.empty_like(out), BlockValues(block, self.kinds).table(self.names)
            self.normals.job(DenseMatrix(table, self.columns, "TableNB")).fill(0, len(block), scores)
            out += scores

        return add


@dataclass
class PoissonColumn(ColumnScorer):
    """A Poisson distribution for each class. One with no value in the column has the rate of all classes."""

    name: Any
    rates: Floats

    @classmethod
    def of(cls, name: Any, moments: Moments, alpha: float) -> "list[PoissonColumn]":
        by_class, pooled = moments.summaries()
        if not pooled.weight[0]:
            return []
        weight, mean = (np.where(by_class.weight > 0, by_class[at], pooled[at])[:, 0] for at in (0, 1))
        return [cls(name, likelihoods.poisson_rate(weight * mean, weight, alpha))]

    @property
    def nanoseconds(self) -> float:
        return 20 + 5 * len(self.rates)

    def terms(self, frame: Frame) -> Iterator[ColumnTerm]:
        counts = BlockValues(frame, {self.name: "number"}).table([self.name])
        check_counts(counts, self.name)
        with np.errstate(divide="ignore", invalid="ignore"):
            slope, zero = likelihoods.poisson(self.rates)
            scores = np.where(counts > 0, counts * slope, 0.0) + zero - likelihoods.log_factorial(counts)
        yield ColumnTerm(str(self.name), (self.name,), np.where(np.isnan(scores), 0.0, scores))


@dataclass
class KernelColumn(ColumnScorer):
    """A Gaussian kernel density for each class, as its points, their shares and a bandwidth by Scott's rule."""

    name: Any
    classes: list[tuple[Floats, Floats, float]]

    @classmethod
    def of(cls, name: Any, feature: DistinctNumbers) -> "list[KernelColumn]":
        counts = feature.counts[:, FIRST:]
        pooled = counts.sum(axis=0)
        if np.count_nonzero(pooled) < 2:
            return []
        classes = []
        for weights in counts:
            weights = weights if weights.any() else pooled
            spread = weights if np.count_nonzero(weights) > 1 else pooled
            mean = np.average(feature.points, weights=spread)
            rows = max(spread.sum(), 2)
            deviation = np.sqrt(np.average((feature.points - mean) ** 2, weights=spread) * rows / (rows - 1))
            bandwidth = max(deviation * rows**-0.2, 1e-150)
            classes.append((feature.points[weights > 0], weights[weights > 0] / weights.sum(), bandwidth))
        return [cls(name, classes)]

    @property
    def nanoseconds(self) -> float:
        return 3 * sum(len(points) for points, _, _ in self.classes)

    def terms(self, frame: Frame) -> Iterator[ColumnTerm]:
        values, places = np.unique(BlockValues(frame, {self.name: "number"}).numbers(self.name), return_inverse=True)
        scores = np.zeros((len(values), len(self.classes)))
        for label, (points, shares, bandwidth) in enumerate(self.classes):
            peak, curve = likelihoods.gaussian(bandwidth**2)
            for top in range(0, len(values), height := _KERNEL_CELLS // len(points)):
                with np.errstate(over="ignore", invalid="ignore"):
                    falls = curve * (values[top : top + height, None] - points) ** 2
                    nearest = falls.max(axis=1)
                    sums = np.exp(np.maximum(falls - nearest[:, None], -700)) @ shares
                scores[top : top + height, label] = peak + nearest + np.log(sums)
        yield ColumnTerm(str(self.name), (self.name,), np.where(np.isnan(scores), 0.0, scores)[places])
