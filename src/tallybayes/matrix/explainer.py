"""Explanations, derivations and summaries for the six matrix models."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.bayes.likelihoods import log_factorial
from tallybayes.core.explainer import Explainer
from tallybayes.core.inputs.frames import open_frame
from tallybayes.errors import InputError, listed
from tallybayes.explain import rules
from tallybayes.explain.derivation import MethodSummary
from tallybayes.explain.description import ColumnSummary, with_total
from tallybayes.explain.evidence import AbsentFeatures, Evidence, Term
from tallybayes.explain.factors import Factor, NormalDensity, PoissonMass, SmoothedShare
from tallybayes.explain.ranking import FeatureCounts
from tallybayes.matrix.inputs.blocks import PRESENCE
from tallybayes.matrix.inputs.category_rows import CategoryRows
from tallybayes.matrix.inputs.dense import Matrix
from tallybayes.matrix.inputs.reading import is_sparse
from tallybayes.matrix.inputs.validation import as_array
from tallybayes.matrix.tallies.moments import Moments


class MatrixExplainer(Explainer):
    def as_batch(self, x: Any) -> Any:
        if is_sparse(x):
            return x.reshape(1, -1) if x.ndim == 1 else x
        if open_frame(x) is not None:
            return x
        if hasattr(x, "iloc") and all(isinstance(name, str) for name in x.index):
            return x.to_frame().T.infer_objects()
        if isinstance(x, Mapping):
            return self._in_order(x)
        if isinstance(x, list | tuple):
            return [x] if as_array(x, object).ndim == 1 else x
        return np.atleast_2d(x if isinstance(x, np.ndarray) else as_array(x))

    def names(self, places: Iterable[int] | None = None) -> list[str]:
        """The names of the columns at these places, by default of all. Unnamed columns are x0, x1 and so on."""
        columns = self.tally.columns
        places = range(columns.count) if places is None else places
        return [columns.names[place] if columns.names else f"x{place}" for place in places]

    def _in_order(self, row: Mapping[Any, Any]) -> Any:
        import pyarrow as pa

        names = self.names()
        if lacking := [name for name in names if name not in row]:
            raise InputError(f"The row has no column {listed(lacking)}. Where a value is not known, pass None.")
        cells = [row[name] for name in names]
        return pa.table([[cell] for cell in cells], names) if self.tally.columns.names else [cells]


class CountExplainer(MatrixExplainer):
    """What the multinomial, complement, Bernoulli and Poisson models share."""

    def evidence(self, batch: Any, rows: Matrix, worked: bool) -> Evidence:
        values, transform = rows.floats(0, 1)[0], self.scorer.transform
        is_missing = np.isnan(values)
        if transform.take == PRESENCE:
            values = np.where(is_missing, np.nan, values > transform.threshold)
        terms = self._terms(np.flatnonzero(~is_missing & self._is_listed(values)), values, worked)
        left_out = {"missing": self.names(np.flatnonzero(is_missing))}
        return Evidence(self.scorer.start, terms, absent=self._absent(values), left_out=left_out)

    def method(self, evidence: Evidence) -> MethodSummary:
        rule = self._rule(self.model._smoothed(self.state).alpha)
        return MethodSummary(rule, {"rows": self.classes.weight.copy()}, self.prior_share(self.tally.totals))

    def feature_counts(self) -> list[FeatureCounts]:
        counts = FeatureCounts.of(self.tally.sums, self._totals(), self.names())
        # Columns may hold small weights, such as tf-idf. The least that any class has stands for one occurrence.
        row_weight = self.classes.weight.sum() / self.classes.rows.sum()
        return [
            counts._replace(unit=min(1.0, np.quantile(counts.counts, 0.1) / row_weight) if len(counts.counts) else 1)
        ]

    def columns(self) -> list[ColumnSummary]:
        sums = with_total(self.tally.sums)
        count = with_total(np.broadcast_to(self.tally.observed(self.classes.weight), self.tally.sums.shape))
        mean = np.divide(sums, count, out=np.full(sums.shape, np.nan), where=count > 0)
        names = self.names()
        if self.scorer.transform.take != PRESENCE:
            return [ColumnSummary(name, "count", count[:, at], mean[:, at]) for at, name in enumerate(names)]
        deviation = np.sqrt(np.maximum(mean * (1 - mean), 0))
        return [
            ColumnSummary(name, "presence", count[:, at], mean[:, at], deviation[:, at])
            for at, name in enumerate(names)
        ]

    def _scores(self, columns: Ints, values: Floats) -> Floats:
        if not len(columns):
            return np.zeros((0, len(self.classes)))
        scores: Floats = self.scorer.terms(columns).scores(values[columns]).T
        return scores

    def _terms(self, columns: Ints, values: Floats, worked: bool) -> list[Term]:
        factors = self._factors(columns, values[columns]) if worked else [None] * len(columns)
        return list(
            map(self._term, self.names(columns), self._scores(columns, values), values[columns].tolist(), factors)
        )

    def _alphas(self, columns: Ints) -> list[float]:
        alphas: list[float] = np.broadcast_to(self.model._smoothed(self.state).alpha_of(columns), len(columns)).tolist()
        return alphas

    def _is_listed(self, values: Floats) -> Any:
        """Which cells get a term of their own."""
        return values != 0

    def _absent(self, values: Floats) -> AbsentFeatures | None:
        return None

    def _totals(self) -> Floats:
        """What each class's counts are a share of."""
        return np.array(self.classes.weight)

    def _term(self, name: str, scores: Floats, value: float, factor: Factor | None) -> Term:
        return Term(name, scores, value, 1, factor)

    @abstractmethod
    def _rule(self, alpha: Any) -> str:
        """The likelihood in words."""

    @abstractmethod
    def _factors(self, columns: Ints, values: Floats) -> Sequence[Factor | None]:
        """The arithmetic behind each of these cells' terms."""


class MultinomialExplainer(CountExplainer):
    def method(self, evidence: Evidence) -> MethodSummary:
        method = super().method(evidence)
        return replace(method, totals=method.totals | {"all columns": self._totals()})

    def _totals(self) -> Floats:
        return np.array(self.tally.totals)

    def _term(self, name: str, scores: Floats, value: float, factor: Factor | None) -> Term:
        return Term(name, scores, times=value, factor=factor)

    def _rule(self, alpha: Any) -> str:
        return rules.multinomial(alpha, self.tally.columns.count, "column")

    def _factors(self, columns: Ints, values: Floats) -> list[SmoothedShare]:
        totals, total_alpha = self._totals(), self.model._smoothed(self.state).total_alpha
        cells = zip(self.tally.sums[:, columns].T, self._alphas(columns), values.tolist(), strict=True)
        return [SmoothedShare(count, totals, alpha, total_alpha, value) for count, alpha, value in cells]


class ComplementExplainer(MultinomialExplainer):
    def _rule(self, alpha: Any) -> str:
        return rules.complement(alpha, self.tally.columns.count, "column")

    def _factors(self, columns: Ints, values: Floats) -> list[SmoothedShare]:
        scale = self.model._smoothed(self.state).scale
        return [share.complement(1.0 if scale is None else scale[:, 0]) for share in super()._factors(columns, values)]


class BernoulliExplainer(CountExplainer):
    def _absent(self, values: Floats) -> AbsentFeatures | None:
        if not len(absent := np.flatnonzero(values == 0)):
            return None
        commonest = self.later(partial(self._commonest, absent, values))
        return AbsentFeatures(len(absent), self._scores(absent, values).sum(axis=0), commonest)

    def _commonest(self, absent: Ints, values: Floats, most: int) -> list[Term]:
        order = np.argsort(-self.tally.sums[:, absent].sum(axis=0), kind="stable")
        return self._terms(absent[order[:most]], values, worked=True)

    def _term(self, name: str, scores: Floats, value: float, factor: Factor | None) -> Term:
        return Term(name, scores, None if value in (0, 1) else value, 1, factor)

    def _rule(self, alpha: Any) -> str:
        return rules.bernoulli(alpha, "row", "column")

    def _factors(self, columns: Ints, values: Floats) -> list[SmoothedShare | None]:
        sums = self.tally.sums[:, columns]
        rows = np.broadcast_to(self.tally.observed(self.classes.weight.copy(), columns), sums.shape)
        cells = zip(values.tolist(), sums.T, rows.T, self._alphas(columns), strict=True)
        return [SmoothedShare(n, total, a, 2 * a, absent=not x) if x in (0, 1) else None for x, n, total, a in cells]


class PoissonExplainer(CountExplainer):
    def _is_listed(self, values: Floats) -> Any:
        return True  # Zero is a count like any other.

    def _scores(self, columns: Ints, values: Floats) -> Floats:
        scores: Floats = super()._scores(columns, values) - log_factorial(values[columns, None])
        return scores

    def _rule(self, alpha: Any) -> str:
        return rules.poisson(alpha)

    def _factors(self, columns: Ints, values: Floats) -> list[PoissonMass]:
        return list(map(PoissonMass, values.tolist(), self.model.rate_[:, columns].T, self.tally.sums[:, columns].T))


class GaussianExplainer(MatrixExplainer):
    def evidence(self, batch: Any, rows: Matrix, worked: bool) -> Evidence:
        values, normals = rows.floats(0, 1)[0], self.scorer
        scores, is_missing = normals.scores(values), np.isnan(values)
        used = np.flatnonzero(normals.informative & ~is_missing)
        terms = [
            Term(name, scores[:, at], value, factor=NormalDensity(value, normals.mean[:, at], normals.variance[:, at]))
            for name, at, value in zip(self.names(used), used, values[used].tolist(), strict=True)
        ]
        left_out = {"missing": is_missing, "constant in training": ~normals.informative & ~is_missing}
        names = {reason: self.names(np.flatnonzero(columns)) for reason, columns in left_out.items()}
        return Evidence(normals.log_prior, terms, left_out=names)

    def method(self, evidence: Evidence) -> MethodSummary:
        rule = rules.gaussian(self.scorer.epsilon, self.model.ddof)
        return MethodSummary(rule, {"rows": self.classes.weight.copy()}, self.prior_share(), numbers=self.columns())

    def feature_counts(self) -> list[FeatureCounts]:
        return [high_and_low(self.columns(), self.classes.weight)]

    def columns(self) -> list[ColumnSummary]:
        return number_columns(self.tally, self.names(), self.model.ddof)


class CategoricalExplainer(MatrixExplainer):
    def evidence(self, batch: Any, rows: CategoryRows, worked: bool) -> Evidence:
        values, lookup = rows.cells()[0], self.scorer
        evidence = Evidence(lookup.log_prior, [], left_out={"unknown": [], "missing": []})
        for at, (name, scores) in enumerate(zip(self.names(), lookup.scores(values).T, strict=True)):
            slot = self.tally.slots.get((at, values[at]))
            count = np.zeros(len(scores)) if slot is None else self.tally.weight[slot].copy()
            share = SmoothedShare(count, self.tally.totals[at].copy(), lookup.alpha, lookup.alpha * lookup.sizes[at])
            term = Term(name, scores, values[at], factor=share)
            if values[at] is None:
                evidence.left_out["missing"].append(name)
            elif slot is None and not scores.any():
                evidence.left_out["unknown"].append(term.label)
            else:
                evidence.terms.append(term)
        return evidence

    def method(self, evidence: Evidence) -> MethodSummary:
        return MethodSummary(
            rules.categorical(self.scorer.alpha), {"rows": self.classes.weight.copy()}, self.prior_share()
        )

    def feature_counts(self) -> list[FeatureCounts]:
        columns = self.names()
        names = [f"{columns[at]} = {value}" for at, value in zip(self.tally.column, self.tally.values, strict=True)]
        return [FeatureCounts.of(self.tally.weight.T, self.classes.weight, names)]

    def columns(self) -> list[ColumnSummary]:
        tally = self.tally
        columns = []
        for name, totals, slots in zip(self.names(), tally.totals, tally.slots_by_column(), strict=True):
            counts = FeatureCounts.of(tally.weight[slots].T, totals, [tally.values[slot] for slot in slots])
            columns.append(ColumnSummary.of_values(name, "category", totals, counts))
        return columns


EXPLAINERS: dict[str, Callable[[Any], Explainer]] = {
    "multinomial": MultinomialExplainer,
    "complement": ComplementExplainer,
    "bernoulli": BernoulliExplainer,
    "poisson": PoissonExplainer,
    "gaussian": GaussianExplainer,
    "categorical": CategoricalExplainer,
}


def number_columns(moments: Moments, names: Sequence[str], ddof: float) -> list[ColumnSummary]:
    """The count, mean and standard deviation of each column, by class and overall."""
    weight, mean, squares = map(np.vstack, zip(*moments.summaries(), strict=True))
    variance = np.divide(squares, weight - ddof, out=np.full(weight.shape, np.nan), where=weight > ddof)
    mean, deviation = np.where(weight > 0, mean, np.nan), np.sqrt(variance)
    return [
        ColumnSummary(name, "number", weight[:, at], mean[:, at], deviation[:, at]) for at, name in enumerate(names)
    ]


def high_and_low(columns: Sequence[ColumnSummary], totals: Floats) -> FeatureCounts:
    """Counts for ranking numeric columns: each class's rows above and below each column's overall mean.

    They are estimated from the class's normal distribution, since only its moments are kept.
    """
    counts, names = [np.zeros(len(totals))], [""]
    for column in columns:
        if column.mean is not None and column.deviation is not None and column.deviation[-1] > 0:
            spread = np.fmax(column.deviation[:-1], 1e-9 * column.deviation[-1])
            gaps = np.nan_to_num((column.mean[:-1] - column.mean[-1]) / spread)
            above = np.array([math.erfc(-gap / math.sqrt(2)) / 2 for gap in gaps])
            counts += [column.count[:-1] * above, column.count[:-1] * (1 - above)]
            names += [f"{column.name} {sign} {column.spelt(column.mean[-1])}" for sign in "><"]
    return FeatureCounts.of(np.transpose(counts), totals, names)
