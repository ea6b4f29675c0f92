"""The kernels and the leave-one-out arithmetic, against plain references."""

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallybayes import TableNB
from tallybayes.table.features.base import FIRST, MISSING, count_cells
from tallybayes.table.features.bins import Bins, DistinctNumbers, quantile_cuts
from tallybayes.table.features.block import BlockValues
from tallybayes.table.methods.evidence import FeatureEvidence, LeftOut, Smoothing
from tallybayes.table.tuning.search import _gains


@pytest.fixture(scope="module")
def learnt(customers):
    X, y = customers(600)
    model = TableNB().fit(X, y)
    tally = model._state.counts.tally
    cells = BlockValues(model._read(X, model._state), tally.kinds).cells(tally.features)
    return model, X, y, tally, cells, np.searchsorted(model.classes_, y)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=400), st.lists(st.floats()))
def test_bins_are_numpys(points, values):
    points, values = np.unique(points), np.array([*values, *np.unique(points)])
    cuts, cells = quantile_cuts(points, np.ones(len(points)), 128), np.empty(len(values), np.int32)
    values.setflags(write=False)
    Bins.cut_at(cuts, 1).find(values, cells)
    assert (cells == np.where(np.isnan(values), MISSING, FIRST + np.searchsorted(cuts, values, "right"))).all()
    assert len(set(cells[-len(points) :])) == len(cuts) + 1


def test_points_coarsen_alike_in_any_order():
    def tally(values):
        points, cells = DistinctNumbers.none(1), np.empty(len(values), np.int32)
        points.enter(values, cells)
        count_cells(cells, np.zeros(len(values), np.int32), np.ones(len(values)), points.counts)
        return points

    values = np.random.default_rng(0).normal(size=9000)
    whole, parts = tally(values), tally(np.sort(values)[:100])
    cells, counts = parts.aligned(tally(np.sort(values)[100:]), grow=True)
    parts.counts[:, cells] += counts
    assert whole.dropped_bits > 0
    np.testing.assert_equal(parts.to_record(), whole.to_record())


def test_groups_count_and_weigh_as_the_formula_says(learnt):
    _, _, _, tally, cells, codes = learnt
    groups = tally.groups
    levels = np.array([band[cells[feature]] for feature, band in zip(groups.features, groups.levels, strict=True)])
    np.testing.assert_array_equal(groups.banded(cells), levels)
    chosen, rows = np.arange(len(groups.features), len(groups)), len(codes)
    out = np.empty((len(chosen), 2, rows), np.float32)
    groups.evidence(chosen, tally.group_counts, 1.0, levels, codes, np.ones(rows), out)
    for place, row, label in np.ndindex(len(chosen), 5, 2):
        bands = groups.bands_of(chosen[place])
        alike = levels[bands][:, (codes == label) & (np.arange(rows) != row)] == levels[bands][:, [row]]
        extra = (2 if len(bands) == 2 else 1) / rows
        expected = np.log((alike.all(axis=0).mean() + extra) / (alike.mean(axis=1).prod() + extra))
        assert out[place, label, row] == pytest.approx(expected, abs=1e-5)


def test_leaving_a_row_out_is_forgetting_it(learnt):
    model, X, y, tally, cells, codes = learnt
    for row in range(5):
        without = copy.copy(model).forget(X[row : row + 1], y[row : row + 1])._state.counts.tally
        for found, (key, feature) in zip(cells, tally.features.items(), strict=True):
            cell, left_out = found[row : row + 1], LeftOut(codes[row : row + 1], np.ones(1))
            kept, gone = (
                FeatureEvidence(feature, tally.weight, 1.0),
                FeatureEvidence(without.features[key], without.weight, 1.0),
            )
            # The ranks of the bins and the number of all rows are not left out, which is worth about one row in 600.
            for smoothing in (Smoothing(0.0, 4.0), Smoothing(0.08, 1.0)):
                gaps = np.diff(kept.curve(smoothing, cell, left_out).T), np.diff(gone.curve(smoothing, cell).T)
                assert gaps[0] == pytest.approx(gaps[1], abs=0.01)
            if kept.has_line:
                assert kept.line(cell, left_out) == pytest.approx(gone.line(cell), abs=0.005)


def test_a_gain_is_one_newton_step():
    random = np.random.default_rng(0)
    evidence, classes = random.normal(size=(6, 3, 50)).astype(np.float32), random.integers(3, size=50)
    chances = np.ascontiguousarray(random.dirichlet(np.ones(3), 50).T, np.float32)
    importance, gains = random.random(50).astype(np.float32), np.empty(6)
    _gains(evidence, chances, classes, importance, 2.0, np.empty(50, np.float32), gains)
    centred = evidence - (evidence * chances).sum(axis=1, keepdims=True)
    slopes, curvatures = (
        centred[:, classes, np.arange(50)] @ importance,
        (centred**2 * chances).sum(axis=1) @ importance,
    )
    np.testing.assert_allclose(gains, np.maximum(slopes, 0) ** 2 / (2 * (curvatures + 2)), atol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_tables_counts_and_terms_give_one_score(customers, classes):
    X, y = customers()
    model = TableNB().fit(X, np.where(X.visits > 5, "busy", y) if classes == 3 else y)
    from_counts, from_tables = model.predict_joint_log_proba(X[:3]), model.predict_joint_log_proba(X)
    scorer = model._scorer()
    terms = scorer.terms(model._read(X, model._state))
    assert any(len(term.columns) > 1 for term in terms)
    np.testing.assert_allclose(from_tables, scorer.start + sum(term.scores for term in terms), atol=1e-12)
    np.testing.assert_allclose(from_tables[:3], from_counts, atol=1e-12)
