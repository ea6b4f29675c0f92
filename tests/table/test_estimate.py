"""Copies of rows neither flatter a table's estimate nor make the model too sure."""

import numpy as np
import pandas as pd
import pytest

from tallybayes import TableNB, evaluate


def noise(rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"x": random.normal(size=rows), "z": random.normal(size=rows), "c": random.choice([*"abcde"], rows)}
    )
    return X, random.integers(0, 2, rows)


def with_identifiers(X, y):
    return TableNB().fit(pd.concat([X] * 3).assign(id=range(3 * len(y))), np.tile(y, 3))


def some_copied(X, y):
    places = [*range(len(y)), *list(range(40)) * 6]
    return TableNB().fit(X.iloc[places], y[places])


def learnt_again(X, y):
    return TableNB().fit(X, y).partial_fit(X, y).partial_fit(X, y)


@pytest.mark.parametrize("fitted", [with_identifiers, some_copied, learnt_again])
def test_copied_noise_is_still_noise(fitted):
    model = fitted(*noise(200, 0))
    assert model.tuning_.accuracy < 0.65
    assert evaluate(model, *noise(1000, 1)).log_loss < 0.75


@pytest.mark.parametrize(
    "learn",
    [
        lambda X, y: TableNB().fit(X[:150], y[:150]).partial_fit(X, y),
        lambda X, y: TableNB().fit(X, y).partial_fit(X[:60], y[:60]).partial_fit(X[60:120], y[60:120]),
        lambda X, y: TableNB().fit(X, y).partial_fit(X, y).tune(X, y),
    ],
    ids=["a file that has grown", "a second pass", "tuning after one"],
)
def test_noise_that_is_learnt_again_is_still_noise(learn):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1200, 10)), random.integers(0, 2, 1200)
    model = learn(X[:200], y[:200])
    assert model.tuning_.accuracy < 0.65
    assert evaluate(model, X[200:], y[200:]).log_loss < 0.75


def test_even_classes_with_no_evidence_are_estimated_at_chance():
    assert TableNB().fit({"a": [1] * 100}, [0, 1] * 50).tuning_.accuracy == 0.5


def test_durations_have_top_features():
    X = {"wait": pd.to_timedelta([1, 2, 3, 7, 8, 9], unit="h")}
    assert "wait > 05:00" in str(TableNB("naive").fit(X, [0, 0, 0, 1, 1, 1]).top_features())
