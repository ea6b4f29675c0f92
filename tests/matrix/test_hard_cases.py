"""Small inputs on which naive Bayes libraries go wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from tallybayes import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    ForgetError,
    GaussianNB,
    InputError,
    MultinomialNB,
    PoissonNB,
)

X4, Y4, P = np.array([[0.0], [2], [4], [6]]), [0, 0, 1, 1], 0.880797
SIX = [GaussianNB, MultinomialNB, ComplementNB, BernoulliNB, PoissonNB, CategoricalNB]


@pytest.mark.parametrize(
    ("X", "y", "weights", "query", "expected"),
    [
        (np.c_[X4 * 1e-4, [-1e4, 1e4, -1e4, 1e4]], Y4, None, [2.5e-4, 0], P),
        (np.c_[X4, [7] * 4], Y4, None, [2.5, 1e6], P),
        (np.c_[X4, [0.1] * 4], Y4, [0.3] * 4, [2.5, 1e6], P),
        (np.full((4, 2), 7.0), [0, 1, 1, 1], None, [7, 8], 1 / 4),
        ([*X4, [1e9]], [*Y4, 1], [1, 1, 1, 1, 0], [2.5], P),
        ((X4 * 200).astype(np.float16), Y4, None, [500], P),
        (X4 + 1e12, Y4, None, [2.5 + 1e12], P),
        ([*X4, [np.nan]], [*Y4, 1], None, [2.5], 0.8312532),
        (np.ma.masked_equal([*X4, [99]], 99), [*Y4, 1], None, [2.5], 0.8312532),
        (np.c_[X4, [1, 5, 2, 9]], Y4, None, [2.5, np.nan], P),
        (np.c_[X4, [np.nan] * 4], Y4, None, [2.5, 3], P),
        (csr_array(X4), Y4, None, [2.5], P),
    ],
)
@pytest.mark.parametrize("form", [np.array, csr_array])
def test_numbers(X, y, weights, query, expected, form):
    probabilities = GaussianNB().fit(X, y, weights).predict_proba(form(np.array([query], float)))
    assert_allclose(probabilities, [[expected, 1 - expected]], atol=1e-6)


def test_float32_far_from_zero():
    random = np.random.default_rng(0)
    y = random.integers(2, size=200_000)
    X = (1e4 + 3 * y[:, None] + random.standard_normal((len(y), 4))).astype(np.float32)
    assert GaussianNB().fit(X, y).score(X, y) > 0.99


@pytest.mark.parametrize("weighted", [False, True])
def test_a_long_constant_column_stays_constant(weighted):
    random = np.random.default_rng(0)
    y = random.integers(2, size=300_000)
    model = GaussianNB().fit(
        np.full((len(y), 3), [0.1, 1e9 / 3, -7e-5]), y, random.random(len(y)) if weighted else None
    )
    assert_allclose(model.predict_proba([[1, 2, 3]])[0], model.class_prior_, rtol=1e-12)


def test_batches_in_any_order_agree_to_twelve_digits():
    random = np.random.default_rng(0)
    X, y = 1e6 + random.standard_normal((500, 3)) * [1, 10, 1e3], random.integers(3, size=500)
    whole, model = GaussianNB().fit(X, y), GaussianNB()
    for part in np.array_split(random.permutation(500), 37):
        model.partial_fit(X[part], y[part])
    assert_allclose(model.var_, whole.var_, rtol=1e-12)
    assert_allclose(model.theta_, whole.theta_, rtol=1e-15)


def test_forgetting_an_outlier_leaves_the_variance_of_the_rest():
    model = GaussianNB(var_smoothing=0).fit([[4.1], [6.3], [999999999]], [0, 0, 0]).forget([[999999999]], [0])
    assert_allclose([model.theta_, model.var_], [[[5.2]], [[1.21]]], rtol=1e-10)


@pytest.mark.parametrize("new", [GaussianNB, MultinomialNB, PoissonNB])
def test_forgetting_is_refused_when_rounding_took_the_rest(new):
    model = new().fit([[4.1], [6.3], [1e30]], [0, 0, 0])
    with pytest.raises(ForgetError, match="lost to rounding"):
        model.forget([[1e30]], [0])
    assert model.class_count_.tolist() == [3]


@pytest.mark.parametrize("new", SIX)
@pytest.mark.parametrize("rows", [[[0, 50]], [[1, 0], [1, 0], [np.nan, 0]]])
def test_rows_that_were_never_learnt_cannot_be_forgotten(new, rows):
    model = new().fit([[1, 0], [1, 0], [3, 0], [2, 2]], [0, 0, 0, 1])
    before = model.predict_joint_log_proba([[1, 1]])
    with pytest.raises(ForgetError):
        model.forget(rows, [0] * len(rows))
    assert_array_equal(model.predict_joint_log_proba([[1, 1]]), before)


def test_a_class_with_no_value_in_a_column_gets_that_of_all_classes():
    model = GaussianNB().fit([[1], [3], [np.nan]], [0, 0, 1])
    assert_allclose(model.predict_proba([[10]]), [[2 / 3, 1 / 3]])
    assert_allclose(PoissonNB().fit([[1], [3], [np.nan]], [0, 0, 1]).predict_proba([[10]]), [[2 / 3, 1 / 3]])


def test_ddof_needs_enough_rows():
    with pytest.raises(InputError, match='class "b" has 1'):
        GaussianNB(ddof=1).fit([[0], [2], [4]], ["a", "a", "b"])


@pytest.mark.parametrize("new", SIX)
def test_a_label_outside_the_declared_classes_is_named(new):
    model = new().partial_fit(X4, Y4, classes=[0, 1])
    with pytest.raises(InputError, match=r"label.* 2 in y"):
        model.partial_fit([[1]], [2])
    assert model.class_count_.tolist() == [2, 2]
    assert new().partial_fit(X4, Y4).partial_fit([[1]], [2]).classes_.tolist() == [0, 1, 2]


@pytest.mark.parametrize("new", SIX[1:])
def test_a_class_with_no_rows_gets_a_share_only_if_asked(new):
    def share(**settings):
        model = new(fit_prior=False, **settings).partial_fit([[9, 1, 0], [1, 9, 0]], [0, 1], classes=[0, 1, 2])
        return model.predict_proba([[0, 0, 3]])[0]

    assert_allclose(share(), [1 / 2, 1 / 2, 0])
    assert share(prior_alpha=1)[2] > 0
    assert share(class_prior=[0.4, 0.4, 0.2])[2] > 0


@pytest.mark.parametrize(
    ("model", "X", "query", "expected"),
    [
        (MultinomialNB(alpha=0), [[3, 1, 0], [1, 3, 0]], [0, 2, 0], 0.1),
        (BernoulliNB(alpha=[1, 2]), [[1, 0], [0, 1]], [1, 0], 3 / 4),
        (BernoulliNB(alpha=0), [[1, 0], [1, 1]], [1, 0], 1),
        (BernoulliNB(alpha=0), [[1, 0], [1, 1]], [np.nan, 1], 0),
        (BernoulliNB(alpha=0), [[1, 0], [1, 1]], [0, 1], 1 / 2),
        (ComplementNB(class_prior=[0.9, 0.1]), [[3, 1], [1, 3]], [1, 1], 0.9),
        (ComplementNB(alpha=0), [[3, 0], [0, 3]], [2, 1], 1),
        (PoissonNB(alpha=0), [[0, 1], [2, 1]], [1, 1], 0),
        (MultinomialNB(), [[3, 1], [1, 3]], [1e6 + 1, 1e6], 2 / 3),
    ],
)
@pytest.mark.parametrize("form", [np.array, csr_array])
def test_counts(model, X, query, expected, form):
    probabilities = model.fit(form(np.array(X, float)), [0, 1]).predict_proba(form(np.array([query], float)))
    assert_allclose(probabilities, [[expected, 1 - expected]], atol=1e-9)


@pytest.mark.parametrize("new", SIX[:-1])
def test_an_entry_stored_twice_is_its_sum(new):
    twice = csr_array(([3.0, 1, -1, 1], [0, 1, 0, 1], [0, 3, 4]), shape=(2, 2))
    summed = np.array([[2.0, 1], [0, 1]])
    assert_allclose(new().fit(twice, [0, 1]).predict_proba(summed), new().fit(summed, [0, 1]).predict_proba(twice))
    assert (twice.data.tolist(), twice.indices.tolist()) == ([3, 1, -1, 1], [0, 1, 0, 1])


def test_presence_stored_twice_counts_once():
    query = csr_array(([1.0, 1.0], [0, 0], [0, 2]), shape=(1, 2))
    assert_allclose(BernoulliNB().fit([[1, 0], [0, 1]], [0, 1]).predict_proba(query), [[4 / 5, 1 / 5]])


def test_what_is_negative_is_named():
    with pytest.raises(InputError, match="row 1, column 0 is -2"):
        MultinomialNB().fit(X4, Y4).predict([[1], [-2]])
    with pytest.raises(InputError, match=r"sample_weight is -1\.0 in row 2"):
        MultinomialNB().fit(X4, Y4, [1, 1, -1, 1])
    with pytest.raises(InputError, match=r"class 0 is -0\.5"):
        MultinomialNB(class_prior=[-0.5, 1.5]).fit(X4, Y4)


@pytest.mark.parametrize("new", SIX)
def test_a_refused_batch_leaves_the_model_as_it_was(new):
    model = new().fit(X4, Y4)
    before = model.predict_joint_log_proba(X4)
    for change in (model.fit, model.partial_fit, model.forget):
        with pytest.raises(InputError, match="infinity"):
            change([[2], [np.inf]], [0, 5])
    assert_array_equal(model.predict_joint_log_proba(X4), before)


@pytest.mark.parametrize(
    ("X", "y", "query", "expected"),
    [
        ([[0], [1], [1], [1]], [0, 1, 1, 1], 5, 1 / 4),
        ([[0.2], [0.2], [0.7], [0.7]], Y4, 0.2, 3 / 4),
        ([[0], [0], [10**12], [10**12]], Y4, 0, 3 / 4),
        ([[2**60], [2**60], [2**60 + 1], [2**60 + 1]], Y4, 2**60, 3 / 4),
        ([["a"], ["a"], ["b"], [None]], Y4, "a", 9 / 13),
        ([["a"], ["a"], ["b"], ["b"]], Y4, None, 1 / 2),
    ],
)
@pytest.mark.parametrize("rows", [1, 2, 50])
def test_categories(X, y, query, expected, rows):
    assert_allclose(CategoricalNB().fit(X, y).predict_proba([[query]] * rows)[:, 0], expected)


def test_the_number_of_categories_follows_the_values_that_the_model_holds():
    model = CategoricalNB().fit([[0, 1], [999, 4]], [0, 1])
    assert model.n_categories_.tolist() == [1000, 5]
    assert model.partial_fit([[1000, 4]], [1]).n_categories_.tolist() == [3, 2]
    assert model.forget([[1000, 4]], [1]).n_categories_.tolist() == [1000, 5]


@pytest.mark.parametrize("rows", [1, 50])
def test_a_negative_code_is_refused(rows):
    for X in (X4, X4 + 0.5):
        with pytest.raises(InputError, match=r"Negative values.*row 0, column 0 is -3"):
            CategoricalNB().fit(X, Y4).predict([[-3]] * rows)
    with pytest.raises(InputError, match="Negative values"):
        CategoricalNB().fit([[-3]] * rows, [0] * rows)
