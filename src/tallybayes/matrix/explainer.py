"""The working of the six models of matrices."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.bayes.likelihoods import log_factorial
from tallybayes.core.explainer import Explainer
from tallybayes.errors import InputError, listed
from tallybayes.explain import rules
from tallybayes.explain.derivation import Method
from tallybayes.explain.description import ColumnSummary, with_total
from tallybayes.explain.evidence import Absent, Evidence, Term
from tallybayes.explain.factors import Factor, Normal, Poisson, Share
from tallybayes.explain.ranking import FeatureCounts
from tallybayes.matrix.inputs.blocks import PRESENCE
from tallybayes.matrix.inputs.category_rows import CategoryRows
from tallybayes.matrix.inputs.dense import Matrix
from tallybayes.matrix.inputs.frames import as_frame
from tallybayes.matrix.inputs.reading import is_sparse
from tallybayes.matrix.inputs.validation import as_array
from tallybayes.matrix.tallies.moments import Moments


class MatrixExplainer(Explainer):
    def as_batch(self, x: Any) -> Any:
        if is_sparse(x):
            return x.reshape(1, -1) if x.ndim == 1 else x
        if as_frame(x) is not None:
            return x
        if hasattr(x, "iloc") and all(isinstance(name, str) for name in x.index):
            return x.to_frame().T.infer_objects()
        if isinstance(x, Mapping):
            return self._in_order(x)
        if isinstance(x, list | tuple):
            return [x] if as_array(x, object).ndim == 1 else x
        return np.atleast_2d(x if isinstance(x, np.ndarray) else as_array(x))

    def names(self, places: Iterable[int] | None = None) -> list[str]:
        """Those of some columns, by default all."""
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
    """For the multinomial, complement, Bernoulli and Poisson models."""

    def evidence(self, batch: Any, rows: Matrix, worked: bool) -> Evidence:
        values, reading, kind = rows.floats(0, 1)[0], self.scorer.reading, self.model.kind
        is_missing = np.isnan(values)
        if reading.take == PRESENCE:
            values = np.where(is_missing, np.nan, values > reading.threshold)
        # Only the Poisson model takes a zero for a count like any other.
        present = np.flatnonzero(~is_missing & ((values != 0) | (kind == "poisson")))
        terms = self._terms(present, values, worked)
        evidence = Evidence(self.scorer.start, terms, left_out={"missing": self.names(np.flatnonzero(is_missing))})
        if kind == "bernoulli" and len(absent := np.flatnonzero(values == 0)):
            commonest = self.later(partial(self._commonest, absent, values))
            evidence.absent = Absent(len(absent), self._scores(absent, values).sum(axis=0), commonest)
        return evidence

    def method(self, evidence: Evidence) -> Method:
        alpha, columns = self.model._smoothed(self.state).alpha, self.tally.columns.count
        totals, prior = {"rows": self.classes.weight.copy()}, self.prior_share(self.tally.totals)
        if self.model.kind == "bernoulli":
            return Method(rules.bernoulli(alpha, "row", "column"), totals, prior)
        if self.model.kind == "poisson":
            return Method(rules.poisson(alpha), totals, prior)
        rule = rules.complement if self.model.kind == "complement" else rules.multinomial
        return Method(rule(alpha, columns, "column"), totals | {"all columns": self.tally.totals.copy()}, prior)

    def feature_counts(self) -> list[FeatureCounts]:
        totals = self.classes.weight if self.model.kind in ("bernoulli", "poisson") else self.tally.totals
        counts = FeatureCounts.of(self.tally.sums, totals, self.names())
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
        if self.scorer.reading.take != PRESENCE:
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
        return scores - log_factorial(values[columns, None]) if self.model.kind == "poisson" else scores

    def _terms(self, columns: Ints, values: Floats, worked: bool) -> list[Term]:
        factors = self._factors(columns, values[columns]) if worked else [None] * len(columns)
        cells = zip(self.names(columns), self._scores(columns, values), values[columns].tolist(), factors, strict=True)
        if self.model.kind in ("multinomial", "complement"):
            return [Term(name, scores, times=value, factor=factor) for name, scores, value, factor in cells]
        is_plain = (0, 1) if self.model.kind == "bernoulli" else ()
        return [Term(name, row, None if value in is_plain else value, 1, factor) for name, row, value, factor in cells]

    def _commonest(self, absent: Ints, values: Floats, most: int) -> list[Term]:
        order = np.argsort(-self.tally.sums[:, absent].sum(axis=0), kind="stable")
        return self._terms(absent[order[:most]], values, worked=True)

    def _factors(self, columns: Ints, values: Floats) -> Sequence[Factor | None]:
        smoothed, kind = self.model._smoothed(self.state), self.model.kind
        sums = self.tally.sums[:, columns]
        rows = np.broadcast_to(self.tally.observed(self.classes.weight.copy(), columns), sums.shape)
        alphas = np.broadcast_to(smoothed.alpha_of(columns), len(columns)).tolist()
        cells = list(zip(values.tolist(), sums.T, rows.T, alphas, strict=True))
        if kind == "poisson":
            rates = self.model.rate_[:, columns].T
            return [Poisson(value, rate, count) for (value, count, _, _), rate in zip(cells, rates, strict=True)]
        if kind == "bernoulli":
            return [Share(n, total, a, 2 * a, absent=not x) if x in (0, 1) else None for x, n, total, a in cells]
        totals, scale = self.tally.totals.copy(), 1.0 if smoothed.scale is None else smoothed.scale[:, 0]
        shares = [Share(count, totals, alpha, smoothed.total_alpha, value) for value, count, _, alpha in cells]
        return [share.complement(scale) for share in shares] if kind == "complement" else shares


class GaussianExplainer(MatrixExplainer):
    def evidence(self, batch: Any, rows: Matrix, worked: bool) -> Evidence:
        values, normals = rows.floats(0, 1)[0], self.scorer
        scores, is_missing = normals.scores(values), np.isnan(values)
        used = np.flatnonzero(normals.informative & ~is_missing)
        terms = [
            Term(name, scores[:, at], value, factor=Normal(value, normals.mean[:, at], normals.variance[:, at]))
            for name, at, value in zip(self.names(used), used, values[used].tolist(), strict=True)
        ]
        left_out = {"missing": is_missing, "constant in training": ~normals.informative & ~is_missing}
        names = {reason: self.names(np.flatnonzero(columns)) for reason, columns in left_out.items()}
        return Evidence(normals.log_prior, terms, left_out=names)

    def method(self, evidence: Evidence) -> Method:
        rule = rules.gaussian(self.scorer.epsilon, self.model.ddof)
        return Method(rule, {"rows": self.classes.weight.copy()}, self.prior_share(), numbers=self.columns())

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
            share = Share(count, self.tally.totals[at].copy(), lookup.alpha, lookup.alpha * lookup.sizes[at])
            term = Term(name, scores, values[at], factor=share)
            if values[at] is None:
                evidence.left_out["missing"].append(name)
            elif slot is None and not scores.any():
                evidence.left_out["unknown"].append(term.label)
            else:
                evidence.terms.append(term)
        return evidence

    def method(self, evidence: Evidence) -> Method:
        return Method(rules.categorical(self.scorer.alpha), {"rows": self.classes.weight.copy()}, self.prior_share())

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


def explainer_of(model: Any) -> Explainer:
    return {"gaussian": GaussianExplainer, "categorical": CategoricalExplainer}.get(model.kind, CountExplainer)(model)


def number_columns(moments: Moments, names: Sequence[str], ddof: float) -> list[ColumnSummary]:
    weight, mean, squares = map(np.vstack, zip(*moments.summaries(), strict=True))
    variance = np.divide(squares, weight - ddof, out=np.full(weight.shape, np.nan), where=weight > ddof)
    mean, deviation = np.where(weight > 0, mean, np.nan), np.sqrt(variance)
    return [
        ColumnSummary(name, "number", weight[:, at], mean[:, at], deviation[:, at]) for at, name in enumerate(names)
    ]


def high_and_low(columns: Sequence[ColumnSummary], totals: Floats) -> FeatureCounts:
    """How many of each class's rows its normal law puts above each column's overall mean, and how many below."""
    counts, names = [np.zeros(len(totals))], [""]
    for column in columns:
        if column.mean is not None and column.deviation is not None and column.deviation[-1] > 0:
            spread = np.fmax(column.deviation[:-1], 1e-9 * column.deviation[-1])
            gaps = np.nan_to_num((column.mean[:-1] - column.mean[-1]) / spread)
            above = np.array([math.erfc(-gap / math.sqrt(2)) / 2 for gap in gaps])
            counts += [column.count[:-1] * above, column.count[:-1] * (1 - above)]
            names += [f"{column.name} {sign} {column.spelt(column.mean[-1])}" for sign in "><"]
    return FeatureCounts.of(np.transpose(counts), totals, names)
