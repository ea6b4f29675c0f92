import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tallybayes import ForgetError, InputError, ModelFileError, TextNB, load
from tallybayes.jit import memory

METHODS = ["auto", "multinomial", "bernoulli", "complement"]


def learnt(texts, **settings):
    return TextNB("multinomial", **settings).fit(texts, [0] * len(texts)).vocabulary_


def test_stop_words_and_phrases_go_before_pairs_are_made():
    assert learnt(["The cat of THE hat"], stop_words=["the", "Of"], ngrams=2) == ["cat", "cat hat", "hat"]
    assert learnt(["我们的我 don't don"], stop_words={"我们", "的", "don't"}) == ["don", "我"]
    assert learnt(["the cat"], stop_words="english") == ["cat"]


def test_a_fixed_vocabulary_may_hold_phrases_and_unseen_words():
    model = TextNB("multinomial", vocabulary=["New York", "好看", "unseen"]).fit(["new york new", "好看 好"], [0, 1])
    assert model.vocabulary_ == ["new york", "unseen", "好 看"]
    np.testing.assert_allclose(model.predict_proba(["new york", "new 好"]), [[2 / 3, 1 / 3], [0.5, 0.5]])


def test_a_tokenizer_is_used_as_it_is_and_asked_for_on_loading(tmp_path):
    def by_bar(text):
        return text.split("|")

    model = TextNB("multinomial", tokenizer=by_bar).fit(["A b| |a\0|", "a|好看"], [0, 1])
    assert model.vocabulary_ == ["A b", "a", "a\0", "好看"]
    model.save(tmp_path / "m")
    with pytest.raises(ModelFileError, match=r"load\(path, tokenizer="):
        load(tmp_path / "m")
    with pytest.raises(ModelFileError, match="tokenizer"):
        load(tmp_path / "m", tokenizer=None)
    np.testing.assert_allclose(load(tmp_path / "m", tokenizer=by_bar).predict_proba(["好看"]), [[1 / 3, 2 / 3]])
    with pytest.raises(InputError, match="must return a list of strings"):
        TextNB(tokenizer=str.lower).fit(["a"], [0])


@pytest.mark.parametrize("method", METHODS)
def test_forgotten_words_and_classes_leave_no_trace(method, tmp_path):
    model = TextNB(method).fit(["hello there " * 9 + "one two three four five", "good day"], ["a", "b"])
    model.save(tmp_path / "before")
    secrets = ["hunter2 confidentially hello"], ["private"]
    model.partial_fit(*secrets).forget(*secrets).save(tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()
    assert not any(secret in pickle.dumps(model) for secret in (b"hunter2", b"confiden", b"private"))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("text", "label", "message"),
    [("never", 0, '"never"'), ("c", 0, 'class 0 has not learnt "c"'), ("a", 9, "no such class"), ("", 1, "would keep")],
)
def test_forgetting_what_was_never_learnt_is_refused(method, text, label, message):
    model = TextNB(method).fit(["a b", "a", "c"], [0, 0, 1])
    before = pickle.dumps(model)
    with pytest.raises(ForgetError, match=message):
        model.forget([text], [label])
    assert pickle.dumps(model) == before


def test_bernoulli_refuses_to_leave_a_word_in_more_rows_than_there_are():
    with pytest.raises(ForgetError, match="would keep"):
        TextNB("bernoulli").fit(["a b", "a"], [0, 0]).forget(["b"], [0])


def test_a_model_can_forget_everything_and_start_again():
    model = TextNB().fit(["a"], [0]).forget(["a"], [0])
    with pytest.raises(NotFittedError, match="forgotten every row"):
        model.predict(["a"])
    assert model.partial_fit(["b"], ["new"]).predict(["b"]).tolist() == ["new"]


def test_weights_count_as_copies_and_a_weight_of_zero_as_nothing():
    weighted = TextNB("multinomial").fit(["a b", "b", "gone"], [0, 1, 1], [3, 1, 0])
    copied = TextNB("multinomial").fit(["a b"] * 3 + ["b"], [0, 0, 0, 1])
    np.testing.assert_array_equal(weighted.predict_proba(["a b gone"]), copied.predict_proba(["a b gone"]))


@pytest.mark.parametrize(("weight", "message"), [(1e12, "Scale sample_weight down"), (1e-12, "Scale them up")])
def test_weights_that_fixed_point_cannot_hold_are_refused(weight, message):
    model = TextNB("multinomial").fit(["a"], [0])
    with pytest.raises(InputError, match=message):
        model.partial_fit(["b"], [0], sample_weight=[weight])
    assert model.vocabulary_ == ["a"]


def test_a_total_cannot_overflow_by_adding_up():
    model = TextNB("multinomial").fit(["a"], [0], [2e10])
    with pytest.raises(InputError, match="Scale sample_weight down"):
        model.merge(model)


def test_smoothing_can_change_after_fitting_but_what_is_counted_cannot():
    model = TextNB("multinomial").fit(["a", "b"], [0, 1])
    np.testing.assert_allclose(model.set_params(alpha=0.5).predict_proba(["a"]), [[0.75, 0.25]])
    with pytest.raises(InputError, match="differ in ngrams"):
        model.set_params(ngrams=2).partial_fit(["a b"], [0])
    with pytest.raises(InputError, match="differ in method"):
        TextNB().fit(["a"], [0]).merge(TextNB("bernoulli").fit(["a"], [0]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "multinomal"}, 'Did you mean "multinomial"'),
        ({"alpha": -1}, "alpha must be"),
        ({"method": "complement", "alpha": 0}, "alpha must be"),
        ({"ngrams": (1, 2)}, "ngrams must be a whole number from 1 to 6"),
        ({"stop_words": "the"}, "stop_words must be a list"),
        ({"vocabulary": [1]}, "only strings"),
        ({"vocabulary": ["一二三四五六七"]}, "7 tokens long"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        TextNB(**settings).fit(["a"], [0])


def test_pruning_keeps_the_commonest_whatever_the_order_of_rows():
    texts = ["a b c", "a b d", "a e"]
    assert TextNB("multinomial", ngrams=2).fit(texts, [0, 1, 0]).prune(min_count=2).vocabulary_ == ["a", "a b", "b"]
    forward, backward = (TextNB("multinomial").fit(rows, [0, 1, 0]).prune(None, 3) for rows in (texts, texts[::-1]))
    assert forward.vocabulary_ == backward.vocabulary_
    assert forward.vocabulary_size_ == 3


def test_a_vocabulary_that_would_outgrow_memory_stops_with_the_way_out(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 1e8)
    with pytest.raises(InputError, match=r"over half of the 0\.1 GB.*prune"):
        TextNB("multinomial").fit([" ".join(map(str, range(1_100_000)))], [0])


def test_it_works_inside_scikit_learn():
    texts, labels = [f"{word} {i}" for i in range(12) for word in ("good", "bad")], [1, 0] * 12
    pipeline = make_pipeline(FunctionTransformer(list), TextNB())
    search = GridSearchCV(pipeline, {"textnb__method": ["auto", "bernoulli"]}, cv=2).fit(texts, labels)
    assert search.best_score_ == 1
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_[-1]).predict(["good"])


def test_threads_may_learn_and_predict_at_once():
    model = TextNB("multinomial").fit(["good", "bad"], [1, 0])

    def work(job):
        for step in range(30):
            model.partial_fit([" ".join(f"w{job}x{step}x{i}" for i in range(50))] * 2, [0, 1])
            assert model.predict(["good", "bad", f"bad w{job}x{step}x0"] * 2000)[:3].tolist() == [1, 0, 0]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert (model.class_count_.tolist(), model.vocabulary_size_) == ([121, 121], 6002)


def fit_on_threads():
    return TextNB("multinomial", n_jobs=2).fit(["good " * 50_000, "bad " * 50_000], [1, 0]).predict(["good"]).tolist()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork here")
def test_a_forked_child_can_use_threads():
    assert fit_on_threads() == [1]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fit_on_threads).get(timeout=120) == [1]


def test_learning_and_forgetting_for_long_takes_no_more_room():
    model = TextNB("multinomial").fit(["an extraordinarily good start"], [0])
    for turn in range(60):
        text = " ".join(f"extraordinary{turn}x{n}" for n in range(100))
        model.partial_fit([text], [0]).forget([text], [0])
    assert sum(array.nbytes for array in model._fitted().counts.tally.vocabulary.table) < 100_000
