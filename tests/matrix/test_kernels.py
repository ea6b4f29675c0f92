"""Every kernel against a slow, plain reference, over the shapes at which its loops change their way."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.sparse import csr_array

from tallybayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB, PoissonNB
from tallybayes.matrix.inputs.reading import read_matrix


def gaussian(X, w, queries, _):
    X = np.ma.masked_invalid(X)
    mean = np.ma.average(X, 0, w)
    return stats.norm.logpdf(queries, mean, np.sqrt(np.ma.average((X - mean) ** 2, 0, w)))


def multinomial(X, w, queries, _):
    counts = w @ np.nan_to_num(X) + 1
    return queries * np.log(counts / counts.sum())


def complement(X, w, queries, others):
    return -multinomial(*others, queries, None)


def bernoulli(X, w, queries, _):
    chance = (w @ (X > 0) + 1) / (w @ ~np.isnan(X) + 2)
    return stats.bernoulli.logpmf(np.sign(queries), chance)


def poisson(X, w, queries, _):
    return stats.poisson.logpmf(queries, (w @ np.nan_to_num(X) + 1) / (w @ ~np.isnan(X)))


def categorical(X, w, queries, _):
    chances = [(w @ np.equal(X, code) + 1) / (w @ ~np.isnan(X) + 4) for code in range(4)]
    return sum(np.log(chance) * (queries == code) for code, chance in enumerate(chances))


REFERENCES = {
    gaussian: lambda: GaussianNB(var_smoothing=0),
    multinomial: MultinomialNB,
    complement: ComplementNB,
    bernoulli: BernoulliNB,
    poisson: PoissonNB,
    categorical: lambda: CategoricalNB(min_categories=4),
}


@pytest.mark.parametrize("terms", REFERENCES)
@pytest.mark.parametrize(("columns", "classes"), [(1, 2), (8, 3), (13, 9), (300, 17), (5, 41)])
@pytest.mark.parametrize("missing", [0, 0.1])
def test_scores_are_those_of_the_plain_formula(terms, columns, classes, missing):
    random = np.random.default_rng(columns)
    rows = 30 * classes + 1
    X, y, w = random.integers(4, size=(rows, columns)).astype(float), np.arange(rows) % classes, random.random(rows)
    X[random.random(X.shape) < missing] = np.nan
    queries = X[:23]
    expected = np.array(
        [np.nansum(terms(X[y == c], w[y == c], queries, (X[y != c], w[y != c])), axis=1) for c in range(classes)]
    ).T
    expected += 0 if terms is complement else np.log(np.bincount(y, w) / w.sum())
    for form in (np.array, np.asfortranarray, *([] if terms is categorical else [csr_array])):
        model = REFERENCES[terms]().fit(form(X), y, w)
        assert_allclose(model.predict_joint_log_proba(form(queries[:1])), expected[:1], rtol=1e-11, atol=1e-12)
        assert_allclose(model.predict_joint_log_proba(form(queries)), expected, rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("new", REFERENCES.values())
def test_threads_and_blocks_change_nothing(new):
    random = np.random.default_rng(0)
    X, y = random.integers(4, size=(60_000, 20)).astype(float), random.integers(3, size=60_000)
    X[-5, 3] = np.nan
    alone = new().set_params(n_jobs=1).fit(X, y)
    expected = alone.predict_joint_log_proba(X)
    assert_allclose(expected[-7:], alone.predict_joint_log_proba(X[-7:]), rtol=1e-13)
    for rows in (X, X.astype(np.float16), *([] if alone.kind == "categorical" else [csr_array(X)])):
        model = new().set_params(n_jobs=3).fit(rows, y)
        assert_allclose(model.predict_joint_log_proba(rows), expected, rtol=1e-12)


@pytest.mark.parametrize("new", [MultinomialNB, ComplementNB, BernoulliNB, PoissonNB])
def test_a_stream_of_sparse_rows_derives_only_their_columns(new):
    random = np.random.default_rng(0)
    X = csr_array(random.poisson(0.001, (40, 30_000)).astype(float) + np.eye(1, 30_000))
    y, model = random.integers(3, size=40), new()
    for row in range(40):
        model.partial_fit(X[[row]], y[[row]])
        if row % 7 == 6:
            model.forget(X[[row]], y[[row]]).predict(X[[0]])
            model.partial_fit(X[[row]], y[[row]])
        streamed = model.predict_joint_log_proba(X[[row, 0]])
        assert model._scorer()._sums is None
    assert_allclose(streamed, new().fit(X, y).predict_joint_log_proba(X[[39, 0]].toarray()), rtol=1e-11)


def test_codes_that_come_late_and_columns_of_other_values_are_counted():
    X = np.zeros((2000, 3))
    X[1500] = [999, 0.5, 3]
    model = CategoricalNB().fit(X, np.arange(2000) % 2)
    assert [values.tolist() for values in model.categories_] == [[0, 999], [0, 0.5], [0, 3]]
    assert_array_equal(model.category_count_, [[[999, 1], [1000, 0]]] * 3)


@pytest.mark.parametrize(("shape", "density"), [((1, 1), 0), ((3, 50), 0.3), ((2000, 300), 0.2), ((40_000, 3), 0.9)])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_columns_are_turned_into_rows_as_scipy_does(shape, density, n_jobs):
    by_column = sparse.random_array(shape, density=density, format="csc", rng=0)
    ours, theirs = read_matrix(by_column, n_jobs=n_jobs), by_column.tocsr()
    np.testing.assert_equal((ours.values, ours.indices, ours.bounds), (theirs.data, theirs.indices, theirs.indptr))
