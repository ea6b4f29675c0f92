import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.model_selection import PredefinedSplit, cross_val_score

import tallybayes as tb
from tallybayes import InputError
from tallybayes.core.decisions.metrics import Evaluation

RANDOM = np.random.default_rng(0)
Y = RANDOM.choice(3, 150, p=[0.6, 0.3, 0.1])
COUNTS = RANDOM.poisson(1 + np.eye(3, 6)[Y])
TEXTS = [" ".join(f"w{column}x{count}" for column, count in enumerate(row)) for row in COUNTS]


@pytest.mark.parametrize(
    ("model", "X"),
    [
        (tb.GaussianNB(), COUNTS),
        (tb.MultinomialNB(), sparse.csr_array(COUNTS)),
        (tb.CategoricalNB(), pd.DataFrame(COUNTS)),
        (tb.TextNB("bernoulli"), TEXTS),
        (tb.TextNB(), TEXTS),
        (tb.TextNB("nbsvm"), TEXTS),
        (tb.TableNB(), COUNTS),
    ],
)
def test_it_agrees_with_real_refits(model, X):
    found = tb.crossval(model, X, Y, folds=3)
    refits = cross_val_score(model, X, Y, cv=PredefinedSplit(found.fold_of_row), scoring="neg_log_loss")
    assert [fold.log_loss for fold in found.folds] == pytest.approx(-refits, rel=1e-4)
    assert found.to_dict()["log_loss"] == pytest.approx(-refits.mean(), rel=1e-4)
    assert found.to_dict()["std"]["log_loss"] == pytest.approx(refits.std(ddof=1), abs=1e-3)
    assert not model.__sklearn_is_fitted__()


@pytest.mark.parametrize(
    "form",
    [
        pl.DataFrame,
        pa.table,
        pd.DataFrame,
        lambda columns: duckdb.from_arrow(pa.table(columns)),
        lambda columns: COUNTS.tolist(),
    ],
)
def test_any_form_of_rows_gives_the_same_result(form):
    X = form(dict(zip("abcdef", COUNTS.T, strict=True)))
    assert (
        tb.crossval(tb.GaussianNB(), X, Y).to_dict()["accuracy"]
        == tb.crossval(tb.GaussianNB(), COUNTS, Y).to_dict()["accuracy"]
    )


def test_each_fold_has_its_share_of_each_class():
    table = pd.crosstab(Y, tb.crossval(tb.GaussianNB(), COUNTS, Y).fold_of_row).to_numpy()
    assert np.ptp(table, axis=1).max() <= 1


def test_groups_and_copies_stay_together():
    groups = [f"g{row // 7}" for row in range(150)]
    folds = tb.crossval(tb.GaussianNB(), COUNTS, Y, groups=groups).fold_of_row
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert np.array_equal(*tb.crossval(tb.TextNB(), TEXTS * 2, [*Y, *Y]).fold_of_row.reshape(2, -1))


def test_a_fold_in_time_is_scored_by_earlier_rows_alone():
    days = np.datetime64("2024-01-01") + RANDOM.integers(30, size=150)
    found = tb.crossval(tb.GaussianNB(), COUNTS, Y, folds=3, time=days)
    for place, fold in enumerate(found.folds):
        scored = found.fold_of_row == place
        earlier = days < days[scored].min()
        assert np.array_equal(earlier, found.fold_of_row < place)
        model = tb.GaussianNB().fit(COUNTS[earlier], Y[earlier])
        assert fold.log_loss == pytest.approx(tb.evaluate(model, COUNTS[scored], Y[scored]).log_loss)


def test_no_fold_is_empty_where_one_moment_has_most_rows():
    found = tb.crossval(tb.GaussianNB(), COUNTS, Y, folds=3, time=np.clip(np.arange(150), 0, 3))
    assert [fold.rows for fold in found.folds] == [1, 1, 147]


@pytest.mark.parametrize("model", [tb.TextNB(), tb.TextNB("multinomial"), tb.TableNB()])
def test_a_class_of_one_row_is_an_error_in_its_fold(model):
    X = COUNTS if model.kind == "table" else TEXTS
    found = tb.crossval(model, X, [9, *Y[1:]]).to_dict()
    assert (found["rows"], found["classes"][-1]["recall"]) == (150, 0)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"folds": 1}, "folds must be"),
        ({"groups": Y}, "5 folds of 3 groups"),
        ({"groups": Y[1:]}, "149 groups"),
        ({"time": Y}, "6 distinct times"),
        ({"time": TEXTS}, "a date or a number"),
        ({"time": Y, "groups": Y}, "one of the two"),
    ],
)
def test_bad_folds_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        tb.crossval(tb.GaussianNB(), COUNTS, Y, **options)


def noise(rows):
    random = np.random.default_rng(1)
    texts = [" ".join(f"w{word}" for word in row) for row in random.integers(500, size=(rows, 10))]
    return texts, random.integers(2, size=rows)


def test_noise_is_scored_by_weights_that_have_not_seen_it():
    X, y = noise(1200)
    found = tb.crossval(tb.TextNB(), X, y, folds=3)
    refits = cross_val_score(tb.TextNB(), X, y, cv=PredefinedSplit(found.fold_of_row))
    assert [fold.accuracy for fold in found.folds] == pytest.approx(refits, abs=0.003)
    assert found.to_dict()["caveats"] == []


def test_near_copies_in_other_folds_are_pointed_out():
    X, y = noise(400)
    found = tb.crossval(tb.TextNB(), [*X, *(f"Re: {text}" for text in X)], [*y, *y]).to_dict()
    assert "near copies" in found["caveats"][0]


@pytest.mark.parametrize("rows", [300, 150_000])  # The second has too many scores to keep, and uses two threads.
def test_overall_is_one_evaluation_of_every_fold(rows):
    random = np.random.default_rng(0)
    y = random.integers(3, size=rows)
    X = random.normal(y[:, None], 2, (rows, 2))
    found, whole = tb.crossval(tb.GaussianNB(), X, y), Evaluation([0, 1, 2])
    for fold in range(5):
        held = found.fold_of_row == fold
        whole.add(y[held], tb.GaussianNB().fit(X[~held], y[~held]).predict_proba(X[held]))
    assert found.overall.confusion == whole.confusion
    for name in "roc_auc", "average_precision", "log_loss", "calibration_error":
        assert getattr(found.overall, name) == pytest.approx(getattr(whole, name), abs=1e-7)
    assert found.overall.top_k_accuracy() == whole.top_k_accuracy()
