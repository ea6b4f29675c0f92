import copy
import pickle

import numpy as np
import pytest

from tallybayes import CategoricalNB, GaussianNB, InputError, MultinomialNB, TableNB, TextNB
from tallybayes.core.classes import Classes

ROWS = 150
NUMBERS = np.random.default_rng(0).integers(0, 9, (ROWS, 3))
PLACES = np.random.default_rng(1).integers(0, 100, ROWS).tolist()
MODELS = {
    "text": (lambda: TextNB(method="multinomial"), [f"a{a} b{b} c{c}" for a, b, c in NUMBERS]),
    "gaussian": (GaussianNB, NUMBERS + 0.5),
    "multinomial": (MultinomialNB, NUMBERS),
    "categorical": (CategoricalNB, NUMBERS),
    "table": (lambda: TableNB(method="naive", columns={0: "kernel", 1: "number", 2: "category"}), NUMBERS),
}


def one_by_one(model, X, y, rows):
    for row in rows:
        model.partial_fit(X[row : row + 1], y[row : row + 1])
    return model


@pytest.mark.parametrize("label", [int, lambda place: "c" * (place % 7) + str(place)])
@pytest.mark.parametrize("name", MODELS)
def test_classes_that_arrive_one_by_one_give_the_model_of_one_fit(name, label):
    (new, X), y = MODELS[name], [*map(label, PLACES)]
    whole, model = new().fit(X, y), one_by_one(new(), X, y, range(100))
    twins = [copy.copy(model), pickle.loads(pickle.dumps(one_by_one(model, X, y, range(100, 120))))]
    for learnt, start in zip([*twins, model], [100, 120, 120], strict=True):
        one_by_one(learnt, X, y, range(start, ROWS))
        assert learnt.classes_.tolist() == whole.classes_.tolist()
        np.testing.assert_allclose(learnt.predict_proba(X), whole.predict_proba(X), atol=1e-6)


def test_the_classes_are_sorted_once(monkeypatch):
    model, sorts, including = one_by_one(MultinomialNB(), NUMBERS, range(ROWS), range(40)), [], Classes.including
    monkeypatch.setattr(Classes, "including", lambda *both: sorts.append(1) or including(*both))
    assert one_by_one(model, NUMBERS, range(ROWS), range(40, ROWS)).classes_.tolist() == [*range(ROWS)]
    assert len(sorts) == 1


def test_a_row_that_is_refused_leaves_no_class():
    model = one_by_one(MultinomialNB(), NUMBERS, range(ROWS), range(40))
    with pytest.raises(InputError):
        model.partial_fit([[1, -1, 0]], [99])
    model.partial_fit(NUMBERS[:1], ["39"])
    assert model.partial_fit(NUMBERS[:1], [40]).classes_.tolist() == [*range(41)]
