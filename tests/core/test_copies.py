import copy
import pickle
import sys
from threading import Event, Thread

import numpy as np
import pytest

import tallybayes as tb

# Each row adds one to a single count, so in a whole model the counts add up to the number of rows.
MODELS = {
    "text": (lambda: tb.TextNB("multinomial"), ["word"], lambda model: model._state.counts.tally.tokens().sum()),
    "table": (lambda: tb.TableNB("naive"), [{"a": "x"}], lambda model: model._state.counts.tally.weight.sum()),
    "multinomial": (tb.MultinomialNB, np.ones((1, 1)), lambda model: model.feature_count_.sum()),
    "categorical": (tb.CategoricalNB, [["x"]], lambda model: model.category_count_[0].sum()),
}


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
@pytest.mark.parametrize("kind", MODELS)
def test_a_copy_made_while_another_thread_learns_is_whole(kind, twin_of):
    new, row, counted = MODELS[kind]
    model, done = new().fit(row, ["a"]).partial_fit(row, ["a"]), Event()

    def learn():
        while not done.is_set():
            model.partial_fit(row, ["a"])

    learner, interval = Thread(target=learn), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    learner.start()
    try:
        twins = [twin_of(model) for _ in range(40)]
    finally:
        done.set()
        learner.join()
        sys.setswitchinterval(interval)
    assert [counted(twin) for twin in twins] == [twin.class_count_.sum() for twin in twins]


@pytest.mark.parametrize("size", [4, 120])
@pytest.mark.parametrize("method", ["auto", "naive"])
def test_a_pickle_holds_no_forgotten_value(method, size):
    rows = [{"plan": "ab"[at % 2], "pay": float(at % 3)} for at in range(size)]
    secret, y = [{"plan": "confidential", "pay": 1.25}], [at % 2 for at in range(size)]
    model = tb.TableNB(method, columns={"pay": "kernel" if method == "naive" else "number"}).fit(rows, y)
    pickled = pickle.dumps(model.partial_fit(secret, [0]).forget(secret, [0]))
    assert b"confidential" not in pickled
    assert np.float64(1.25).tobytes() not in pickled or (method, size) == ("auto", 120)  # There it may be a bin's cut.
    np.testing.assert_allclose(pickle.loads(pickled).predict_proba(rows + secret), model.predict_proba(rows + secret))
