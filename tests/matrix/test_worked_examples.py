"""Textbook cases, digit for digit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tallybayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB, PoissonNB


def joint(model, row):
    return np.exp(model.predict_joint_log_proba([row])[0])


@pytest.mark.parametrize(
    ("settings", "expected"), [({"alpha": 0}, [1 / 15, 1 / 45]), ({"alpha": 1, "prior_alpha": 1}, [28 / 459, 5 / 153])]
)
def test_li_hangs_categories(settings, expected):
    X = list(zip([1] * 5 + [2] * 5 + [3] * 5, "SMMSSSMMLLLMMLL", strict=True))
    y = [-1, -1, 1, 1, -1, -1, -1, 1, 1, 1, 1, 1, 1, 1, -1]
    assert_allclose(joint(CategoricalNB(**settings).fit(X, y), (2, "S")), expected, rtol=1e-12)


REVIEWS = [
    "just plain boring",
    "entirely predictable and lacks energy",
    "no surprises and very few laughs",
    "very powerful",
    "the most fun film of the summer",
]
WORDS = sorted({word for review in REVIEWS for word in review.split()})


@pytest.mark.parametrize(
    ("model", "words", "expected"),
    [
        (MultinomialNB(), WORDS, [6.10624873e-05, 3.28016729e-05]),
        (MultinomialNB(prior_from="tokens"), WORDS, [6.19474509e-05, 3.20885930e-05]),
        (BernoulliNB(), WORDS, [1.21734491e-05, 5.49936667e-06]),
        (BernoulliNB(), [*WORDS, "with"], [2.43468983e-06, 1.37484167e-06]),
    ],
)
def test_five_reviews(model, words, expected):
    *X, query = ([text.split().count(word) for word in words] for text in [*REVIEWS, "predictable with no fun"])
    assert_allclose(joint(model.fit(X, [-1, -1, -1, 1, 1]), query), expected, rtol=1e-8)


def test_just_of_summer():
    *X, query = ([text.split().count(word) for word in WORDS] for text in [*REVIEWS, "just of summer"])
    assert_allclose(MultinomialNB().fit(X, [-1, -1, -1, 1, 1]).predict_proba([query]), [[0.31758854, 0.68241146]])


X3, Y3 = [[1, 2, 3, 4], [1, 3, 4, 4], [2, 4, 5, 5]], [1, 1, 2]


def test_a_threshold():
    model = BernoulliNB(binarize=3).fit(X3, Y3)
    assert_allclose(np.exp(model.feature_log_prob_), [[1 / 4, 1 / 4, 1 / 2, 3 / 4], [1 / 3, 2 / 3, 2 / 3, 2 / 3]])
    assert_allclose(joint(model, X3[0]), [0.140625, 0.01646091], atol=5e-9)
    assert_allclose(model.predict_proba(X3[:1]), [[0.89521081, 0.10478919]])


def test_means_and_variances():
    model, e = GaussianNB().fit(X3, Y3), 2e-9 / 3
    assert_allclose(model.class_prior_, [2 / 3, 1 / 3])
    assert_allclose(model.theta_, [[1, 2.5, 3.5, 4], [2, 4, 5, 5]])
    assert_allclose(model.var_, [[e, 0.25 + e, 0.25 + e, e], [e] * 4], rtol=1e-12)
    assert_allclose(model.epsilon_, e)


def test_weighted_means_and_variances():
    model = GaussianNB().fit(X3, Y3, sample_weight=[0.5, 0.4, 0.3])
    assert_allclose(model.class_prior_, [0.75, 0.25])
    assert_allclose(model.theta_[0], [1, 2.44444444, 3.44444444, 4])
    assert_allclose(model.var_[0, 1], 0.246913581, atol=5e-10)


@pytest.mark.parametrize(
    ("query", "alpha", "expected"),
    [
        ([1, 1, 0, 0], 0, [0.08750608, 0.01200480]),
        ([0, 0, 0, 4], 0, [0, 0.03135948]),
        ([0, 0, 1, 4], 0, [0, 0]),
        ([0, 0, 1, 4], 1, [3.71822803e-06, 0.00114140]),
    ],
)
def test_spam_from_counts(query, alpha, expected):
    model = MultinomialNB.from_counts([[2, 1, 0, 4], [5, 3, 3, 0]], [5, 12], ["spam", "normal"], alpha=alpha)
    assert_allclose(joint(model, query), expected, rtol=5e-6)
    shares = np.array(expected if any(expected) else [12, 5])
    assert_allclose(model.predict_proba([query])[0], shares / shares.sum(), rtol=1e-5)


def test_the_sample_standard_deviation():
    X = [(0.8, 2.3), (2.1, 1.6), (2.0, 3.6), (3.1, 2.5), (3.8, 4.7)]
    X += [(6.1, 4.4), (8.6, 0.3), (7.9, 5.3), (9.1, 2.5), (6.8, 2.7)]
    model = GaussianNB(ddof=1, var_smoothing=0).fit(X, [0] * 5 + [1] * 5)
    assert_allclose(model.theta_, [[2.36, 2.94], [7.70, 3.04]])
    assert_allclose(np.sqrt(model.var_), [[1.14586212, 1.21778487], [1.24298029, 1.92821161]])
    assert_allclose(joint(model, X[0]), [0.01966241765, 6.275969386e-09], rtol=1e-9)


def test_poisson_rates():
    model = PoissonNB(alpha=0).fit([[1], [3], [4], [6]], [0, 0, 1, 1])
    assert_allclose(model.rate_, [[2], [5]])
    assert_allclose(joint(model, [3]), [np.exp(-2) * 2**3 / 6 / 2, np.exp(-5) * 5**3 / 6 / 2])
