"""Copies of rows neither flatter a table's estimate nor make the model too sure."""

import copy

import numpy as np
import pandas as pd
import pytest

from tallybayes import TableNB, crossval, evaluate


def noise(rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"x": random.normal(size=rows), "z": random.normal(size=rows), "c": random.choice([*"abcde"], rows)}
    )
    X["t"] = np.random.default_rng(seed + 9).random(rows)
    return X, random.integers(0, 2, rows)


def with_identifiers(X, y):
    return TableNB().fit(pd.concat([X] * 3).assign(id=range(3 * len(y))), np.tile(y, 3))


def some_copied(X, y):
    places = [*range(len(y)), *list(range(40)) * 6]
    return TableNB().fit(X.iloc[places], y[places])


def with_timestamps(X, y):
    return TableNB().fit(pd.concat([X] * 3).assign(t=noise(3 * len(y), 2)[0].t.array), np.tile(y, 3))


def learnt_again(X, y):
    return TableNB().fit(X, y).partial_fit(X, y).partial_fit(X, y)


@pytest.mark.parametrize("fitted", [with_identifiers, some_copied, with_timestamps, learnt_again])
def test_copied_noise_is_still_noise(fitted):
    model, clean = fitted(*noise(200, 0)), TableNB().fit(*noise(200, 0))
    assert model.tuning_.accuracy < 0.65
    assert evaluate(model, *noise(1000, 1)).log_loss < evaluate(clean, *noise(1000, 1)).log_loss + 0.04


@pytest.mark.parametrize("fitted", [with_identifiers, some_copied, learnt_again])
def test_copied_noise_of_three_columns_scores_near_chance(fitted):
    (X, y), (new, truths) = noise(200, 0), noise(1000, 1)
    model = fitted(X.drop(columns="t"), y)
    assert model.tuning_.accuracy < 0.65
    assert evaluate(model, new.drop(columns="t"), truths).log_loss < 0.75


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


def jittered(X, random):
    return X + random.normal(0, 0.05, X.shape)


def with_one_cell_edited(X, random):
    return np.where(np.arange(10) == random.integers(10, size=(len(X), 1)), random.normal(size=X.shape), X)


@pytest.mark.parametrize("copied", [jittered, with_one_cell_edited])
def test_noise_with_near_copies_is_still_noise(copied):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1300, 10)), random.integers(0, 2, 1300)
    model = TableNB().fit(np.vstack([X[:300], copied(X[:300], random)]), np.tile(y[:300], 2))
    assert model.tuning_.accuracy == pytest.approx(0.5, abs=0.07)
    models = model, TableNB().fit(X[:300], y[:300])
    loss, without_copies = (evaluate(fitted, X[300:], y[300:]).log_loss for fitted in models)
    assert loss < without_copies + 0.04


@pytest.mark.parametrize("copied", [jittered, with_one_cell_edited])
def test_near_copies_of_earlier_batches_are_not_tuned_on(copied):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1500, 10)), random.integers(0, 2, 1500)
    model = TableNB().fit(X[:500], y[:500])
    for batch in np.split(np.arange(500), 10):
        model = copy.copy(model).partial_fit(copied(X[batch], random), y[batch])
        assert (model.tuning_.accuracy or 0.5) < 0.58
    assert evaluate(model, X[500:], y[500:]).log_loss < 0.75
    assert model.partial_fit(X[500:], y[500:]).tuning_.accuracy == pytest.approx(0.5, abs=0.05)


def test_cross_validation_keeps_near_copies_in_one_fold():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, 10)), random.integers(0, 2, 300)
    figures = crossval(TableNB(), np.vstack([X, with_one_cell_edited(X, random)]), np.tile(y, 2))
    np.testing.assert_array_equal(*np.split(figures.fold_of_row, 2))


def test_rows_of_one_payee_are_not_copies():
    random = np.random.default_rng(0)
    payee, amounts, labels = np.arange(2400) % 100, random.lognormal(size=100), random.integers(5, size=100)
    X = pd.DataFrame({"payee": [f"p{n}" for n in payee], "amount": amounts[payee], "day": random.random(2400)})
    model = TableNB().fit(X[:1200], labels[payee[:1200]])
    assert model.tuning_.accuracy == pytest.approx(model.score(X[1200:], labels[payee[1200:]])) == 1


def test_answers_that_are_sent_twice_are_copies_though_chance_makes_some_equal():
    random = np.random.default_rng(0)
    X, y = pd.DataFrame(random.choice([*"abcd"], (500, 6)), columns=[*"uvwxyz"]), random.integers(0, 2, 500)
    model = TableNB().fit(pd.concat([X, X]).assign(sent=random.random(1000)), np.tile(y, 2))
    assert model.tuning_.accuracy == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(("rows", "batch"), [(100, 1), (1000, 10), (12_000, 1000)])
def test_a_second_pass_in_small_batches_is_still_noise(rows, batch):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(rows + 1000, 10)), random.integers(0, 2, rows + 1000)
    model = TableNB().fit(X[:rows], y[:rows])
    for top in range(0, rows, batch):
        model = copy.copy(model) if top == rows // 2 else model
        model.partial_fit(X[top : top + batch], y[top : top + batch])
    assert model.tuning_.accuracy < 0.5 + 1.5 * model.tuning_.margin
    assert evaluate(model, X[rows:], y[rows:]).log_loss < 0.72


def test_even_classes_with_no_evidence_are_estimated_at_chance():
    assert TableNB().fit({"a": [1] * 100}, [0, 1] * 50).tuning_.accuracy == 0.5


def test_durations_have_top_features():
    X = {"wait": pd.to_timedelta([1, 2, 3, 7, 8, 9], unit="h")}
    assert "wait > 05:00" in str(TableNB("naive").fit(X, [0, 0, 0, 1, 1, 1]).top_features())


def test_a_rare_class_in_noise_ranks_at_chance():
    tables = (np.random.default_rng(seed).normal(size=(1500, 5)) for seed in range(12))
    areas = [TableNB().fit(X, np.arange(1500) < 15).tuning_.estimate.rare.roc_auc for X in tables]
    assert np.mean(areas) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("rows", [300, 1500])
def test_a_model_that_is_emptied_and_filled_again_has_a_true_estimate(rows):
    random = np.random.default_rng(0)
    y = random.integers(2, size=6000)
    X = random.normal(y[:, None], 1, (6000, 3))
    model = TableNB().fit(X[:2000], y[:2000]).forget(X[:2000], y[:2000])
    model.partial_fit(X[2000 : 2000 + rows], y[2000 : 2000 + rows])
    assert model.tuning_.accuracy == pytest.approx(model.score(X[4000:], y[4000:]), abs=0.05)


@pytest.mark.parametrize("rows", [3000, 9000])
def test_rows_that_are_drawn_again_with_jitter_do_not_flatter(shared_data, rows):
    frame = pd.read_csv(shared_data / "raw" / "bank_additional_semicolon.csv", sep=";")
    drawn = frame[: rows // 3].sample(rows, replace=True, random_state=0, ignore_index=True)
    drawn["duration"] += np.random.default_rng(0).integers(30, size=rows)
    model, new = TableNB().fit(drawn.drop(columns="y"), drawn.y), frame[3000:]
    assert model.tuning_.accuracy == pytest.approx(model.score(new.drop(columns="y"), new.y), abs=0.03)
