"""The tuning stays right as the counts change, and its estimate is true."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from tallybayes import TableNB, TextNB, TuningWarning, load
from tallybayes.registry import open_model
from tests.formats.test_saved_models import HERE, LABELS, MODELS


def texts(rows, seed=0):
    """Documents with a few topical words among rare ones, and a label in seven flipped."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=rows)
    topics = np.where(random.random((rows, 4)) < 0.75, y[:, None], 1 - y[:, None])
    words = [[f"t{topic}w{random.integers(60)}" for topic in row] for row in topics]
    X = [" ".join(row + [f"w{n}" for n in random.zipf(1.3, 10)]) for row in words]
    return np.array(X, object), y ^ (random.random(rows) < 1 / 7)


def table(rows, seed=0):
    """Three columns that say the same, one of noise, and two that speak only together."""
    random = np.random.default_rng(seed)
    size, (a, b) = random.normal(size=rows), random.integers(2, size=(2, rows))
    columns = {f"size {n}": (size + random.normal(0, 0.2, rows)).round(2) for n in range(3)}
    X = pd.DataFrame(columns | {"noise": random.normal(size=rows), "a": np.array(["x", "y"])[a], "b": b == 1})
    return X, (random.logistic(size=rows) < 1.5 * size + 3 * (a ^ b) - 1.5).astype(int)


def at(data, places):
    X, y = data
    return X.iloc[places] if isinstance(X, pd.DataFrame) else X[places], y[places]


def quality(model, X, y):
    return model.score(X, y), -model.predict_log_proba(X)[np.arange(len(y)), y].mean()


def assert_as_good(model, whole, fresh):
    (accuracy, loss), (best_accuracy, best_loss) = quality(model, *fresh), quality(whole, *fresh)
    assert accuracy > best_accuracy - 0.015
    assert loss < best_loss + 0.04


@pytest.fixture(scope="module", params=[(TextNB, texts), (TableNB, table)], ids=["text", "table"])
def kind(request):
    """A class of model, rows, one fit on them, and fresh rows."""
    new, make = request.param
    return new, make(2000), new().fit(*make(2000)), make(4000, seed=1)


def test_a_start_with_15_rows_of_one_class_is_made_good(kind):
    new, data, whole, fresh = kind
    first = np.append(np.flatnonzero(data[1][:700] == 0), np.flatnonzero(data[1] == 1)[:15])
    model = new().fit(*at(data, first))
    for batch in np.array_split(np.setdiff1d(np.arange(2000), first), 20):
        model.partial_fit(*at(data, batch))
    assert_as_good(model, whole, fresh)
    assert model.tuning_.accuracy == pytest.approx(model.score(*fresh), abs=model.tuning_.margin + 0.01)


def test_parts_with_opposite_mixes_merge_well(kind):
    new, data, whole, fresh = kind
    side = (data[1] == 0) ^ (np.arange(2000) % 5 == 0)
    parts = [(whole.blank() if new is TableNB else new()).partial_fit(*at(data, half)) for half in (side, ~side)]
    merged = parts[0].merge(parts[1])
    assert_as_good(merged, whole, fresh)
    assert merged.tuning_.accuracy is None


def test_rows_of_one_class_alone_do_not_pull_the_model_toward_it(kind):
    new, data, whole, fresh = kind
    later = np.flatnonzero(data[1] == 1)[500:]
    model = new().fit(*at(data, np.setdiff1d(np.arange(2000), later)))
    for batch in np.array_split(later, 40):
        model.partial_fit(*at(data, batch))
    assert_as_good(model, whole, fresh)


def test_a_saved_model_is_not_pulled_by_its_scarce_class_a_few_rows_at_a_time():
    data, fresh = table(600), table(4000, seed=1)
    later = np.flatnonzero(data[1] == 1)[15:]
    model = TableNB().fit(*at(data, np.setdiff1d(np.arange(600), later)))
    for batch in np.array_split(later, 60):
        model = copy.copy(model).partial_fit(*at(data, batch))
    assert np.mean(model.predict(fresh[0])) == pytest.approx(0.5, abs=0.15)


def test_a_saved_model_refits_when_one_of_many_classes_has_grown():
    X, y = texts(1200)
    y = np.where(np.arange(1200) < 900, np.arange(1200) % 9, 9)
    model = TextNB().fit(X[:915], y[:915])
    for batch in np.array_split(np.arange(915, 1200), 5):
        model = copy.copy(model).partial_fit(X[batch], y[batch])
    assert model.tuning_.rows > 1000


def test_rows_that_come_class_by_class_are_tuned_on(kind):
    new, data, whole, fresh = kind
    model = new().fit(*at(data, np.arange(60)))
    for batch in np.array_split(60 + np.argsort(data[1][60:], kind="stable"), 20):
        model.partial_fit(*at(data, batch))
    assert_as_good(model, whole, fresh)
    assert model.tuning_.accuracy == pytest.approx(model.score(*fresh), abs=0.05)


def test_forgetting_mislabelled_rows_undoes_what_they_did_to_the_tuning(kind, tmp_path):
    _, _, whole, fresh = kind
    model, (X, y) = copy.copy(whole), at(fresh, np.arange(1500))
    for batch in np.array_split(np.arange(1500), 5):
        model.partial_fit(*at((X, 1 - y), batch))
    model.save(tmp_path / "model")
    again = load(tmp_path / "model").forget(X, 1 - y)
    np.testing.assert_allclose(again.predict_proba(fresh[0]), whole.predict_proba(fresh[0]), atol=1e-3)


def test_a_model_that_is_saved_after_every_row_still_tunes_itself():
    data, fresh = texts(300), texts(4000, seed=1)
    model = TextNB().fit(*at(data, [0]))
    for row in range(1, 300):
        model = pickle.loads(pickle.dumps(model.partial_fit(*at(data, [row]))))
    assert_as_good(model, TextNB().fit(*data), fresh)
    assert model.tuning_.rows > 250


def test_rows_that_wait_to_be_tuned_on_are_not_saved_and_change_no_answer(kind, tmp_path):
    _, _, whole, fresh = kind
    model = copy.copy(whole).partial_fit(*at(fresh, np.arange(30)))
    assert model._state.backlog.held == 30
    model.save(tmp_path / "model")
    for twin in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert twin._state.backlog is None
        np.testing.assert_allclose(twin.predict_proba(fresh[0]), model.predict_proba(fresh[0]), atol=1e-12)
        assert twin.tuning_.estimate == model.tuning_.estimate != whole.tuning_.estimate


def test_the_estimate_goes_when_rows_are_forgotten_and_returns_as_more_are_learnt(kind):
    _, data, whole, fresh = kind
    model = copy.copy(whole).forget(*at(data, np.arange(5)))
    assert model.tuning_.accuracy is model.describe().tuning is None
    model.partial_fit(*at(fresh, np.arange(600)))
    assert f"{model.tuning_.accuracy:.1%} ± " in str(model.describe())


def test_the_estimate_goes_when_a_setting_changes(kind, tmp_path):
    _, _, whole, _ = kind
    model = copy.copy(whole).set_params(n_jobs=1, alpha=whole.alpha)
    assert model.tuning_.estimate == whole.tuning_.estimate
    model.save(tmp_path / "model")
    assert open_model(tmp_path / "model", n_jobs=2).tuning_.estimate == whole.tuning_.estimate
    for changed in (model.set_params(alpha=50), open_model(tmp_path / "model", fit_prior=False)):
        assert changed.tuning_.accuracy is changed.describe().tuning is None


def test_pruning_drops_the_estimate():
    assert TextNB().fit(*texts(200)).prune(max_features=50).tuning_.accuracy is None


def test_a_forgotten_class_leaves_no_trace(kind, tmp_path):
    new, (X, y), _, _ = kind
    data = X, np.where(np.arange(2000) < 12, "confidential", np.array(["no", "yes"])[y])
    for rows in (np.arange(300), np.arange(2000)):
        model = new().fit(*at(data, rows[6:])).partial_fit(*at(data, rows[:6])).forget(*at(data, rows[:12]))
        model.save(tmp_path / "model")
        assert b"confidential" not in (tmp_path / "model").read_bytes() + pickle.dumps(model)


def test_noise_gets_no_weight_and_no_credit():
    random, accuracies, losses = np.random.default_rng(0), [], []
    for _ in range(8):
        model = TableNB().fit(random.normal(size=(200, 50)), random.integers(2, size=200))
        accuracies.append(model.tuning_.accuracy)
        losses.append(quality(model, random.normal(size=(500, 50)), random.integers(2, size=500))[1])
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.03)
    assert np.mean(losses) < 0.72


@pytest.mark.parametrize("copied", ["Re: {}", "{} -- sent from my phone"])
def test_near_copies_neither_flatter_nor_spoil_a_model(copied):
    (X, y), fresh = texts(1000), texts(4000, seed=1)
    copies = [copied.format(text) for text in X]
    at_once = TextNB().fit([*X, *copies], [*y, *y])
    for model in (at_once, TextNB().fit(X, y).partial_fit(copies, y)):
        assert quality(model, *fresh)[1] < quality(TextNB().fit(X, y), *fresh)[1] + 0.03
        assert model.tuning_.accuracy == pytest.approx(model.score(*fresh), abs=0.04)


def test_a_class_of_near_copies_is_not_left_out_whole():
    X = [
        f"{text} number {n}"
        for text in ("win a free prize now, just click here", "see you at lunch")
        for n in range(20)
    ]
    model = TextNB().fit(X, ["spam"] * 20 + ["ham"] * 20)
    assert model.tuning_.accuracy == 1
    assert model.predict_proba(X[:1])[0, 1] > 0.9


def test_a_tiny_table_believes_its_columns():
    assert TableNB().fit({"plan": ["basic", "basic", "plus"]}, [0, 0, 1]).predict({"plan": "plus"}).tolist() == [1]


def test_rows_that_share_a_text_are_left_out_together_whatever_their_labels():
    random, (X, y) = np.random.default_rng(0), texts(600)
    drawn = random.integers(600, size=3000)
    labels = y[drawn] ^ (random.random(3000) < 0.1)
    model = TableNB().fit({"note": X[drawn], "noise": random.random(3000)}, labels)
    X, y = texts(4000, seed=1)
    real = model.score({"note": X, "noise": random.random(4000)}, y ^ (random.random(4000) < 0.1))
    assert model.tuning_.accuracy == pytest.approx(real, abs=0.05)


def test_left_out_scores_are_those_of_a_model_that_has_forgotten_the_row(kind):
    _, data, whole, _ = kind
    rows, labels = whole._read_batch(*at(data, np.arange(4)), None, whole._fitted())
    left_out = softmax(whole._left_out_scores(rows, labels), axis=1)
    for row in range(4):
        one = at(data, [row])
        np.testing.assert_allclose(left_out[row], copy.copy(whole).forget(*one).predict_proba(one[0])[0], atol=0.005)


def test_tuning_without_a_rare_class_says_so():
    X, y = texts(200)
    model = TextNB().fit([*X, "why?"], [*y, 2])
    with pytest.warns(TuningWarning, match="none of class 2"):
        model.tune(X, y)


@pytest.mark.parametrize("name", ["text-auto", "table-auto"])
def test_a_version_1_model_tunes_itself_on_more_rows(name):
    model, X = load(HERE / "version-1" / f"{name}.tally"), MODELS[name][1]
    assert model.tuning_.margin is None
    model.partial_fit(X, LABELS)
    assert model.tuning_.rows == 120
    assert model.score(X, LABELS) == 1
