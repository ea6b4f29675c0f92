import copy
import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tallybayes as tb
from tallybayes import InputError
from tallybayes.core.decisions.cutoffs import CutoffEstimate, Target, interval


def documents(rows, seed, signal=0.15):
    """Mostly rare words, so that a model knows its own rows far better than new ones."""
    random = np.random.default_rng(seed)
    y = (random.random(rows) < 0.3).astype(int)
    words = random.integers(2000, size=(rows, 12))
    words = np.where(random.random(words.shape) < signal, words % 20 + 20 * y[:, None], words)
    return [" ".join(f"w{word}" for word in row) for row in words], y, words


def counts(rows, seed):
    _, y, words = documents(rows, seed)
    return np.apply_along_axis(np.bincount, 1, words % 400, minlength=400), y


def numbers(rows, seed):
    random = np.random.default_rng(seed)
    y = (random.random(rows) < 0.3).astype(int)
    return random.normal(size=(rows, 4)) + 0.8 * y[:, None], y


def texts(rows, seed):
    return documents(rows, seed)[:2]


MODELS = {
    "auto text": (tb.TextNB, texts),
    "textbook text": (lambda: tb.TextNB("multinomial"), texts),
    "auto table": (tb.TableNB, numbers),
    "naive table": (lambda: tb.TableNB("naive"), numbers),
    "gaussian": (tb.GaussianNB, numbers),
    "multinomial": (tb.MultinomialNB, counts),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_target_set_on_learnt_rows_holds_on_new_ones(name):
    new_model, draw = MODELS[name]
    (X, y), (fresh, truth) = draw(1500, 0), draw(4000, 1)
    model = new_model().fit(X, y)
    before = model.predict_proba(fresh)
    estimate = model.tune_cutoff(X, y, positive=1, false_positive_rate=0.1).cutoff_estimate_
    flagged = model.predict(fresh) == 1
    assert np.array_equal(model.predict_proba(fresh), before)
    assert np.array_equal(flagged, before[:, 1] >= model.cutoff_.probability)
    assert flagged[truth == 0].mean() == pytest.approx(0.1, abs=0.03)
    assert flagged[truth == 1].mean() == pytest.approx(estimate.recall, abs=0.06)
    assert model.score(fresh, truth) == tb.evaluate(model, fresh, truth).accuracy == np.mean(flagged == truth)


@pytest.mark.parametrize("method", ["auto", "multinomial", "nbsvm"])
def test_new_rows_are_scored_as_they_are(method):
    model, (X, y) = tb.TextNB(method).fit(*texts(300, 0)), texts(300, 1)
    estimate = model.tune_cutoff(X, y, positive=1, recall=0.8).cutoff_estimate_
    assert estimate == CutoffEstimate.of(model.predict(X) == 1, y == 1)
    assert estimate.recall >= 0.8


def test_rows_that_cannot_be_left_out_are_refused():
    X, y = texts(200, 0)
    with pytest.raises(InputError, match="rows that are new"):
        tb.TextNB("nbsvm").fit(X, y).tune_cutoff(X, y, positive=1, recall=0.8)
    with pytest.raises(InputError, match="pruned"):
        tb.TextNB("multinomial").fit(X, y).prune(min_count=2).tune_cutoff(X[:99], y[:99], positive=1, recall=0.8)
    for model, rows in (tb.TextNB("multinomial"), X), (tb.TableNB(), numbers(200, 0)[0]):
        with pytest.raises(InputError, match="mix"):
            model.fit(rows[:150], y[:150]).tune_cutoff(rows, y, positive=1, recall=0.8)


@pytest.mark.parametrize("copies", [1, 4])
def test_noise_supports_no_high_precision(copies):
    random = np.random.default_rng(0)
    X, y = np.tile(random.normal(size=(200, 30)), (copies, 1)), np.tile(random.integers(2, size=200), copies)
    words, labels, _ = documents(300, 0, signal=0)
    for model, rows, truth in (tb.TableNB(), X, y), (tb.TextNB(), words * copies, np.tile(labels, copies)):
        with pytest.raises(InputError, match="cannot support"):
            model.fit(rows, truth).tune_cutoff(rows, truth, positive=1, precision=0.93)
        assert model.cutoff_ is None


def test_a_cutoff_does_not_fall_among_rows_that_are_all_alike():
    random = np.random.default_rng(0)
    X = random.integers(3, size=(900, 1))
    y = random.random(900) < 0.2 + 0.25 * X[:, 0]
    model = tb.CategoricalNB().fit(X, y).tune_cutoff(X, y, positive=True, recall=0.7)
    assert model.cutoff_estimate_ == CutoffEstimate.of(model.predict(X), y)


@given(
    st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=2, max_size=60),
    st.sampled_from(["precision", "recall", "false_positive_rate"]),
    st.floats(0, 1),
)
def test_a_target_is_met_or_refused_with_one_that_can_be(rows, name, wanted):
    probabilities, is_positive = map(np.array, zip(*rows, strict=True))
    try:
        cutoff = Target(**{name: wanted}).probability(probabilities, is_positive, "a")
    except InputError as error:
        if not (nearest := re.search(r"they can is (.*)\.$", str(error))):
            return
        wanted = float(nearest[1])
        cutoff = Target(**{name: wanted}).probability(probabilities, is_positive, "a")
    found = getattr(CutoffEstimate.of(probabilities >= cutoff, is_positive), name)
    assert found <= wanted if name == "false_positive_rate" else found >= wanted


def test_costs_give_the_formula_unless_the_probabilities_are_dishonest():
    random = np.random.default_rng(0)
    chances = random.random(3000)
    is_positive = random.random(3000) < chances
    assert Target(costs=(1, 4)).probability(chances, is_positive, 1) == 0.2
    assert Target(costs=(1, 4)).probability(chances**4, is_positive, 1) ** 0.25 == pytest.approx(0.2, abs=0.06)


def test_the_interval_is_wilsons():
    assert interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)


@pytest.mark.parametrize(
    "target", [{}, {"at": 0.5, "recall": 0.5}, {"at": 2}, {"costs": (1,)}, {"costs": (0, 1)}, {"recall": 0.5}]
)
def test_a_bad_target_is_refused(target):
    with pytest.raises(InputError):
        tb.GaussianNB().fit(*numbers(20, 0)).tune_cutoff(positive=1, **target)


def test_below_the_cutoff_a_row_gets_the_likeliest_other_class():
    model = tb.TextNB("multinomial").fit(["a a b", "b b c", "c c d"], ["x", "y", "z"]).tune_cutoff(positive="y", at=0.7)
    assert model.predict(["b b", "b b b b b"]).tolist() == ["x", "y"]
    assert model.predict(["b b", "b b b b b"], min_confidence=0.5).tolist() == [None, "y"]
    explanation = model.explain("b b")
    assert (explanation.prediction, explanation.rival) == ("x", "y")
    assert "y is below its cutoff of 0.7" in str(explanation)
    assert "The answer is x, with probability 0.2857" in str(model.show_work("b b"))
    assert model.remove_cutoff().predict(["b b"]).tolist() == ["y"]


@pytest.fixture
def cut():
    X, y = texts(200, 0)
    return tb.TextNB().fit(X, y).tune_cutoff(X, y, positive="1", recall=0.7)


def test_a_copy_has_the_cutoff_and_its_figures(cut, tmp_path):
    cut.save(tmp_path / "a.tally")
    for twin in tb.load(tmp_path / "a.tally"), pickle.loads(pickle.dumps(cut)), copy.copy(cut).set_params(n_jobs=1):
        assert (twin.cutoff_, twin.cutoff_estimate_) == (cut.cutoff_, cut.cutoff_estimate_)
    assert cut.cutoff_.positive == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.partial_fit(["w1"], [1]),
        lambda model: model.forget(texts(200, 0)[0][:1], texts(200, 0)[1][:1]),
        lambda model: model.merge(tb.TextNB().fit(["w1"], [1])),
        lambda model: tb.TextNB().fit(["w1"], [1]).merge(model),
        lambda model: model.tune(*texts(100, 1)),
        lambda model: model.prune(min_count=2),
        lambda model: model.set_params(fit_prior=False),
    ],
)
def test_a_change_keeps_the_cutoff_and_drops_its_figures(cut, change):
    cutoff, changed = cut.cutoff_, change(cut)
    assert (changed.cutoff_, changed.cutoff_estimate_) == (cutoff, None)


def test_the_cutoff_goes_with_its_class_and_with_a_new_fit(cut):
    X, y = texts(200, 0)
    assert copy.copy(cut).fit(X, y).cutoff_ is None
    assert cut.forget([text for text, label in zip(X, y, strict=True) if label], y[y == 1]).cutoff_ is None


@pytest.mark.parametrize("grown", [False, True])
def test_a_cutoff_holds_for_a_table_that_grew_or_has_near_copies(grown):
    rates = []
    for seed in range(3):
        random = np.random.default_rng(seed)
        y = random.random(3400) < 0.5
        X = random.normal(size=(3400, 6)) + np.outer(y, [0.6, 0, 0, 0, 0, 0])
        rows = np.arange(400) % (400 if grown else 100)
        model, learnt = tb.TableNB(), X[rows] + random.normal(0, 0.01, (400, 6))
        for part in np.array_split(np.arange(400), 8 if grown else 1):
            model.partial_fit(learnt[part], y[rows][part])
        model.tune_cutoff(learnt, y[rows], positive=True, false_positive_rate=0.1)
        rates.append(model.predict(X[400:][~y[400:]]).mean())
    assert 0.02 < np.mean(rates) < 0.13
