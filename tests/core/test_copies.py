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
