import numpy as np
import pandas as pd
import pytest

from tallybayes import InputError, TextNB

TEXTS, LABELS = ["a", "a", "a", "b b b b b"], ["x", "x", "x", "y"]


def prior(model):
    return model.predict_proba([""])[0].tolist()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [3 / 4, 1 / 4]),
        ({"fit_prior": False}, [1 / 2, 1 / 2]),
        ({"prior_alpha": 1}, [4 / 6, 2 / 6]),
        ({"prior_from": "tokens"}, [3 / 8, 5 / 8]),
        ({"class_prior": [0.1, 0.9]}, [0.1, 0.9]),
        ({"class_prior": {"y": 0.1, "x": 0.3, "later": 0.6}}, [0.75, 0.25]),
        ({"class_prior": pd.Series({"y": 1.0, "x": 0.0})}, [0, 1]),
    ],
)
def test_priors(settings, expected):
    assert prior(TextNB("multinomial", **settings).fit(TEXTS, LABELS)) == pytest.approx(expected)


def test_a_list_stays_bound_to_the_labels_of_the_first_fit():
    model = TextNB("multinomial", class_prior=[0.2, 0.3, 0.5]).fit(["a", "b", "c"], ["x", "y", "z"])
    assert prior(model.forget(["a"], ["x"])) == pytest.approx([3 / 8, 5 / 8])
    with pytest.raises(InputError, match='no value for class "w"'):
        model.partial_fit(["d"], ["w"])
    assert prior(model.partial_fit(["a"], ["x"])) == pytest.approx([0.2, 0.3, 0.5])


@pytest.mark.parametrize(("prior_alpha", "expected"), [(0, [1 / 2, 1 / 2, 0]), (1, [1 / 3] * 3)])
def test_a_declared_class_with_no_rows_gets_a_share_only_if_asked(prior_alpha, expected):
    model = TextNB("multinomial", fit_prior=False, prior_alpha=prior_alpha).partial_fit(TEXTS, LABELS, ["x", "y", "z"])
    assert prior(model) == pytest.approx(expected)
    with pytest.raises(InputError, match='"w"'):
        model.partial_fit(["a"], ["w"])


@pytest.mark.parametrize(
    ("given", "message"),
    [([1.0], "must match"), ([-1, 2], 'class "x" is -1'), ([0, 0], "zero"), ([np.nan, 1], "finite"), (3, "a dict")],
)
def test_a_bad_prior_is_named(given, message):
    with pytest.raises(InputError, match=message):
        TextNB(class_prior=given).fit(TEXTS, LABELS)
