"""A linear support vector machine whose weights are free to grow where naive Bayes finds a feature telling.

After Wang and Manning (2012). Each class is set against the rest, with squared hinge loss, by dual coordinate descent.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Codes, Floats, Ints
from tallybayes.jit.decorators import inline, kernel
from tallybayes.jit.intrinsics import OVERRUN, add_rows, index, prefetch
from tallybayes.jit.threads import even_bounds, spread, thread_count

COST = 0.7
_PASSES = 5
_LEAST_VARIANCE = 0.25
_SMOOTHING = 0.5
_INTERCEPT_VARIANCE = 0.1
_CLASSES_AT_ONCE = 24  # Their sums fit in registers.


class SvmExamples(NamedTuple):
    """Documents as sets of features numbered from 0. Each feature of a document has the value `scales` gives it."""

    ids: Codes
    ends: Ints
    scales: Floats
    labels: Ints
    weights: Floats


class LinearSvm(NamedTuple):
    weights: Array  # Features × classes, and some spare rows.
    intercepts: Floats

    def scores(self, examples: SvmExamples, rows: Ints) -> Floats:
        """The decision values of some of the examples, as classes × rows."""
        scores: Floats = (_row_sums(self.weights, examples, rows) * examples.scales[rows, None] + self.intercepts).T
        return scores


class _Descent(NamedTuple):
    """The state of dual coordinate descent, with a column for each of the classes that are solved together."""

    variances: Array  # By feature: how freely its weight may grow.
    lengths: Array  # By row: the sum of its features' variances.
    duals: Array  # By row.
    weights: Array  # By feature.
    intercepts: Floats


def train(examples: SvmExamples, rows: Ints, features: int, classes: int, n_jobs: int | None) -> LinearSvm:
    """Fit to some of the examples. With two classes there is one problem, and the first class's weights are zero."""
    machine = LinearSvm(_table(features, classes), np.zeros(classes))
    in_all = _documents_with(examples, rows, np.zeros_like(examples.labels), features, 0, 1)
    rarity = 1 + np.log((1 + examples.weights[rows].sum()) / (1 + in_all)).astype(np.float32)
    squares = _row_sums(rarity, examples, rows)[:, 0] * examples.scales[rows] ** 2
    rarity /= max(squares.sum() / max(len(rows), 1), 1e-9)  # The average document now has unit length.
    shuffle = np.random.default_rng(0)
    order = np.concatenate([shuffle.permutation(len(rows)) for _ in range(_PASSES)])

    def solve(first: int, last: int) -> None:
        inside = _documents_with(examples, rows, examples.labels, features, first, last)
        variances = np.abs(_log_shares(inside) - _log_shares(np.maximum(in_all - inside, 0)))
        variances += _LEAST_VARIANCE
        variances *= rarity
        lengths = _row_sums(variances, examples, rows)
        state = _Descent(
            variances, lengths, np.zeros_like(lengths), np.zeros_like(variances), machine.intercepts[first:last]
        )
        _descend(examples, rows, order, first, COST, state, _scratch(variances))
        machine.weights[:, first:last] = state.weights

    def solve_all(first: int, last: int) -> None:
        bounds = even_bounds(last - first, -(-(last - first) // _CLASSES_AT_ONCE))
        for start, stop in pairwise(bounds):
            solve(skipped + first + start, skipped + first + stop)

    skipped = int(classes == 2)
    spread(solve_all, even_bounds(classes - skipped, thread_count(n_jobs, 30 * len(examples.ids))))
    return machine


def _table(features: int, classes: int) -> Array:
    return np.zeros((features + OVERRUN, classes), np.float32)


def _scratch(table: Array) -> Array:
    return np.empty(table.shape[1] + OVERRUN, np.float32)


def _row_sums(table: Array, examples: SvmExamples, rows: Ints) -> Array:
    out = np.empty((len(rows), table.shape[1]), np.float32)
    _sum_rows(table, examples.ids, examples.ends, rows, _scratch(table), out)
    return out


def _documents_with(examples: SvmExamples, rows: Ints, labels: Ints, features: int, first: int, last: int) -> Array:
    counts = _table(features, last - first)
    _count(examples.ids, examples.ends, labels, examples.weights, rows, first, counts)
    return counts


def _log_shares(counts: Array) -> Array:
    counts = counts + np.float32(_SMOOTHING)
    counts /= np.maximum(counts[:-OVERRUN].sum(axis=0, dtype=np.float64), _SMOOTHING).astype(np.float32)
    return np.log(counts, out=counts)


@kernel
def _count(ids: Codes, ends: Ints, labels: Ints, weights: Floats, rows: Ints, first: int, counts: Array) -> None:
    for row in rows:
        if first <= labels[row] < first + counts.shape[1]:
            for place in range(ends[row - 1] if row else 0, ends[row]):
                counts[index(ids[index(place)]), index(labels[row] - first)] += weights[row]


@kernel
def _sum_rows(table: Array, ids: Codes, ends: Ints, rows: Ints, sums: Array, out: Array) -> None:
    for at, row in enumerate(rows):
        _sum_row(table, ids, ends[row - 1] if row else 0, ends[row], sums)
        for c in range(table.shape[1]):
            out[at, c] = sums[c]


@inline
def _sum_row(table: Array, ids: Codes, start: int, end: int, sums: Array) -> None:
    for c in range(len(sums)):
        sums[c] = 0
    add_rows(sums, table.shape[1], table, table.shape[1], ids, start, end)


@kernel
def _descend(
    examples: SvmExamples, rows: Ints, order: Ints, first: int, cost: float, state: _Descent, sums: Array
) -> None:
    """Take a step for each of `rows[order]`, in the classes from `first` on."""
    ids, ends, scales, labels, row_weights = examples
    variances, lengths, duals, weights, intercepts = state
    for at in order:
        row = rows[at]
        start, end, scale = ends[row - 1] if row else 0, ends[row], scales[row]
        _prefetch_rows(weights, ids, start, end)
        _sum_row(weights, ids, start, end, sums)
        slack, is_fetched = 0.5 / (cost * row_weights[row]), False
        for c in range(len(intercepts)):
            sign = 1.0 if labels[row] == first + c else -1.0
            slope = sign * (scale * sums[c] + intercepts[c]) - 1 + slack * duals[at, c]
            curve = scale * scale * lengths[at, c] + _INTERCEPT_VARIANCE + slack
            step = max(-slope / curve, -duals[at, c])
            if step:
                if not is_fetched:
                    _prefetch_rows(variances, ids, start, end)
                    is_fetched = True
                duals[at, c] += step
                intercepts[c] += sign * step * _INTERCEPT_VARIANCE
                change = np.float32(sign * step * scale)
                for place in range(start, end):
                    feature = index(ids[index(place)])
                    weights[feature, c] += change * variances[feature, c]


@inline
def _prefetch_rows(table: Array, ids: Codes, start: int, end: int) -> None:
    for place in range(start, end):
        prefetch(table, ids[index(place)] * table.shape[1])
        prefetch(table, (ids[index(place)] + 1) * table.shape[1] - 1)
