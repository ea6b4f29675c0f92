"""The same answers as scikit-learn, in its tools and through conversions."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import naive_bayes
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tallybayes
from tallybayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, InputError, MultinomialNB

RANDOM = np.random.default_rng(0)
Y = np.arange(120) % 3
X = RANDOM.poisson(1 + Y[:, None] * RANDOM.random(4)).astype(float)
PRIOR, ALPHA = st.sampled_from([None, [0.2, 0.3, 0.5]]), st.sampled_from([1.0, 0.01, 3])
ALPHAS = ALPHA | st.just([0.5, 1, 2, 3])
SMOOTHED = {"alpha": ALPHA, "force_alpha": st.booleans(), "fit_prior": st.booleans(), "class_prior": PRIOR}
SETTINGS = {
    "GaussianNB": {"priors": PRIOR, "var_smoothing": st.sampled_from([0, 1e-9])},
    "MultinomialNB": SMOOTHED | {"alpha": ALPHAS},
    "ComplementNB": SMOOTHED | {"alpha": ALPHAS, "class_prior": st.none(), "norm": st.booleans()},
    "BernoulliNB": SMOOTHED | {"binarize": st.sampled_from([None, 0.0, 1.5])},
    "CategoricalNB": SMOOTHED | {"min_categories": st.sampled_from([None, 20, [1, 30, 2, 15]])},
}


@pytest.mark.parametrize("name", SETTINGS)
@given(data=st.data(), seed=st.integers(0, 1000), weighted=st.booleans())
def test_answers_and_attributes_are_scikit_learns_and_survive_conversion(name, data, seed, weighted):
    settings, random = data.draw(st.fixed_dictionaries(SETTINGS[name])), np.random.default_rng(seed)
    rows = random.poisson(2, X.shape).astype(float)
    rows = np.sign(rows) if settings.get("binarize", 0) is None else rows
    weights = random.random(len(rows)) + 0.1 if weighted else None
    ours, theirs = (getattr(home, name)(**settings).fit(rows, Y, weights) for home in (tallybayes, naive_bayes))
    for model in (ours, ours.to_sklearn(), type(ours).from_sklearn(theirs)):
        assert_allclose(model.predict_proba(rows), theirs.predict_proba(rows), rtol=0, atol=1e-9)
    for attribute in (key for key in vars(theirs) if key.endswith("_")):
        mine, expected = getattr(ours, attribute), getattr(theirs, attribute)
        for pair in zip(mine, expected, strict=True) if isinstance(expected, list) else [(mine, expected)]:
            assert_allclose(*pair, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", SETTINGS)
def test_converted_models_go_on_learning(name):
    ours, theirs, frame = getattr(tallybayes, name), getattr(naive_bayes, name), pd.DataFrame(X, columns=list("abcd"))
    expected = ours().fit(frame, Y).predict_proba(frame)
    for model in (ours.from_sklearn(theirs().fit(frame[:60], Y[:60])), ours().fit(frame[:60], Y[:60]).to_sklearn()):
        assert_allclose(model.partial_fit(frame[60:], Y[60:]).predict_proba(frame), expected, atol=1e-8)


@pytest.mark.parametrize("name", SETTINGS)
def test_an_imported_model_can_forget(name):
    model, gone = (
        getattr(tallybayes, name).from_sklearn(getattr(naive_bayes, name)().fit(X, Y)),
        (Y == 0) | (X[:, 0] < 1),
    )
    expected = type(model)().fit(X[~gone], Y[~gone]).predict_proba(X)
    assert_allclose(model.forget(X[gone], Y[gone]).predict_proba(X), expected, atol=1e-9)


def test_a_fitted_attribute_is_kept_until_the_model_changes_and_cannot_be_written():
    model = MultinomialNB().fit(X, Y)
    first = model.feature_log_prob_
    assert model.feature_log_prob_ is first
    with pytest.raises(ValueError, match="read-only"):
        first[0] = 0
    with pytest.raises(AttributeError, match="cannot be set"):
        model.feature_log_prob_ = first
    assert_allclose(model.set_params(alpha=9).feature_log_prob_, MultinomialNB(alpha=9).fit(X, Y).feature_log_prob_)
    assert_allclose(model.partial_fit(X, Y).feature_count_, 2 * model.forget(X, Y).feature_count_)


def test_a_gaussian_model_keeps_its_floor_and_its_constant_columns():
    theirs = naive_bayes.GaussianNB(var_smoothing=0.1).fit(X, Y, RANDOM.random(len(Y)))
    assert_allclose(GaussianNB.from_sklearn(theirs).predict_proba(X), theirs.predict_proba(X), atol=1e-12)
    ours = GaussianNB().fit(np.c_[X, np.ones(len(X))], Y)
    queries = np.c_[X, np.full(len(X), 1e6)]
    assert_allclose(ours.to_sklearn().predict_proba(queries), ours.predict_proba(queries), atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        CategoricalNB().fit([["a"], ["b"]], [0, 1]),
        ComplementNB(class_prior=[0.9, 0.1]).fit([[3, 1], [1, 3]], [0, 1]),
        MultinomialNB(alpha=0).fit([[3, 0], [1, 3]], [0, 1]),
        BernoulliNB(alpha=0).fit([[1, 1], [1, 1]], [0, 1]),
        CategoricalNB(alpha=0).fit([[0], [2]], [0, 1]),
    ],
)
def test_an_export_that_would_change_the_answers_is_refused(model):
    with pytest.raises(InputError, match="would change its answers"):
        model.to_sklearn()


@pytest.mark.parametrize(
    "theirs",
    [
        naive_bayes.ComplementNB(class_prior=[0.9, 0.1]).fit([[3, 1], [1, 3]], [0, 1]),
        naive_bayes.BernoulliNB(alpha=[1, 2]).fit([[1, 0], [0, 1]], [0, 1]),
        naive_bayes.CategoricalNB().fit([[0], [5000]], [0, 1]),
        naive_bayes.MultinomialNB(fit_prior=False).partial_fit([[9, 1], [1, 9]], [0, 1], classes=[0, 1, 2]),
    ],
)
def test_an_import_that_would_change_the_answers_is_refused(theirs):
    with pytest.raises(InputError, match="would change its answers"):
        getattr(tallybayes, type(theirs).__name__).from_sklearn(theirs)


def test_only_a_fitted_model_of_the_same_kind_is_imported():
    with pytest.raises(InputError, match="Expected scikit-learn's GaussianNB"):
        GaussianNB.from_sklearn(naive_bayes.MultinomialNB().fit(X, Y))
    with pytest.raises(InputError, match="not fitted"):
        GaussianNB.from_sklearn(naive_bayes.GaussianNB())


@pytest.mark.parametrize("new", [GaussianNB, MultinomialNB])
def test_an_export_runs_in_onnx(new):
    from onnxruntime import InferenceSession

    # skl2onnx cannot be imported beside a scikit-learn that is newer than it knows.
    to_onnx = pytest.importorskip("skl2onnx", exc_type=ImportError).to_onnx

    model, rows = new().fit(X, Y), X.astype(np.float32)
    graph = to_onnx(model.to_sklearn(), rows[:1], options={"zipmap": False})
    session = InferenceSession(graph.SerializeToString(), providers=["CPUExecutionProvider"])
    assert_allclose(session.run(None, {"X": rows})[1], model.predict_proba(X), atol=1e-5)


def test_scikit_learns_tools_give_the_same_results():
    def results(home):
        search = GridSearchCV(home.MultinomialNB(), {"alpha": [0.1, 100]}, scoring="neg_log_loss", n_jobs=2).fit(X, Y)
        calibrated = CalibratedClassifierCV(make_pipeline(StandardScaler(), home.GaussianNB())).fit(X, Y)
        return [*search.cv_results_["mean_test_score"], *calibrated.predict_proba(X).ravel()]

    assert_allclose(results(tallybayes), results(naive_bayes), atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_uses_threads_of_its_own():
    rows, y = np.tile(X, (2000, 1)), np.tile(Y, 2000)
    expected = GaussianNB(n_jobs=2).fit(rows, y).predict(rows)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_array_equal(GaussianNB(n_jobs=2).fit(rows, y).predict(rows), expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("name", [*SETTINGS, "PoissonNB"])
def test_threads_share_a_model(name):
    model = getattr(tallybayes, name)().fit(X[:3], Y[:3])
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda at: model.partial_fit(X[[at]], Y[[at]]).predict_proba(X), range(3, len(X))))
    assert_allclose(np.sum(answers, axis=2), 1)
    assert_allclose(model.predict_proba(X), type(model)().fit(X, Y).predict_proba(X))
