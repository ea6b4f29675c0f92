import numpy as np
import pytest
from scipy import stats

from tallybayes import GaussianNB, InputError, TableNB, TextNB

P = 0.8807971
SIZES = {"size": [0, 2, 4, 6], "colour": ["red", "red", "red", "blue"]}
Y = [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"size": 2.5, "colour": "red"}, 0.9172431),
        ({"extra": 1, "colour": "red", "size": 2.5}, 0.9172431),
        ({"size": 2.5, "colour": None}, P),
        ({"size": 2.5, "colour": "green"}, P),
        ({"size": None, "colour": "red"}, 0.6),
    ],
)
def test_a_number_beside_a_category(row, expected):
    model = TableNB("naive").fit(SIZES, Y)
    for rows in (row, [row] * 50_000):
        assert model.predict_proba(rows)[-1, 0] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("settings", "joint"), [({"alpha": 0}, [1 / 15, 1 / 45]), ({"alpha": 1, "prior_alpha": 1}, [28 / 459, 5 / 153])]
)
def test_li_hangs_categories(settings, joint):
    X = {"x1": [1] * 5 + [2] * 5 + [3] * 5, "x2": list("SMMSSSMMLLLMMLL")}
    y = [-1, -1, 1, 1, -1, -1, -1, 1, 1, 1, 1, 1, 1, 1, -1]
    model = TableNB("naive", columns={"x1": "category"}, **settings).fit(X, y)
    np.testing.assert_allclose(np.exp(model.predict_joint_log_proba([(2, "S")])), [joint])


def test_gaussians_with_the_sample_standard_deviation():
    X = [
        [0.8, 2.3],
        [2.1, 1.6],
        [2, 3.6],
        [3.1, 2.5],
        [3.8, 4.7],
        [6.1, 4.4],
        [8.6, 0.3],
        [7.9, 5.3],
        [9.1, 2.5],
        [6.8, 2.7],
    ]
    model = TableNB("naive", ddof=1, var_smoothing=0).fit(X, [0] * 5 + [1] * 5)
    np.testing.assert_allclose(
        np.exp(model.predict_joint_log_proba(X[:1])), [[0.01966241765, 6.275969386e-09]], rtol=1e-9
    )
    with pytest.raises(InputError, match='class "lone"'):
        model.fit(X[:3], ["pair", "pair", "lone"])


def test_the_joint_is_the_product_of_the_matrix_and_text_models():
    numbers, notes = np.random.default_rng(0).normal(size=(4, 2)), ["so very good", "good for me", "far too slow", None]
    X = {"a": numbers[:, 0], "note": notes, "b": numbers[:, 1]}
    gaussian = GaussianNB().fit(numbers, Y).predict_joint_log_proba(numbers)
    words = TextNB("multinomial").fit(notes, Y).predict_joint_log_proba(notes)
    np.testing.assert_allclose(TableNB("naive").fit(X, Y).predict_joint_log_proba(X), gaussian + words - np.log(0.5))


def test_poisson_counts():
    model = TableNB("naive", columns={"n": "poisson"}, alpha=0).fit({"n": [0, 2, 4, None]}, Y)
    expected = [[0.5 * stats.poisson.pmf(3, rate) for rate in (1, 4)], [0.5, 0.5]]
    np.testing.assert_allclose(np.exp(model.predict_joint_log_proba({"n": [3, None]})), expected)
    for call in (model.predict, lambda X: model.partial_fit(X, [0])):
        with pytest.raises(InputError, match=r'"n".*has -1'):
            call({"n": -1})


@pytest.mark.parametrize(("rows", "tolerance"), [(40, 1e-9), (20_000, 0.05)])
def test_kernel_densities_are_scipys(rows, tolerance):
    values, y, queries = np.random.default_rng(0).normal(size=rows), np.arange(rows) % 2, [-1.0, 0.3, 2.0]
    model = TableNB("naive", columns={"x": "kernel"}).fit({"x": values}, y)
    expected = np.transpose([stats.gaussian_kde(values[y == label]).logpdf(queries) for label in (0, 1)])
    np.testing.assert_allclose(model.predict_joint_log_proba({"x": queries}), expected + np.log(0.5), atol=tolerance)
    assert np.isfinite(model.predict_proba({"x": [1e9, 1e300, np.inf, None]})).all()


def test_models_fitted_apart_merge_into_the_whole(customers):
    X, y = customers()
    parts = [TableNB("naive").fit(X[part], y[part]) for part in (slice(700), slice(700, None))]
    merged = parts[0].merge(parts[1])
    np.testing.assert_allclose(merged.predict_proba(X), TableNB("naive").fit(X, y).predict_proba(X), atol=1e-12)
