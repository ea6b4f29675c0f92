import numpy as np
import pytest

from tallybayes import CategoricalNB, GaussianNB, MultinomialNB, TableNB, TextNB


def best(model, label, n=1):
    return [feature for feature, _ in model.top_features(n)[label]]


@pytest.mark.parametrize("method", ["auto", "multinomial", "bernoulli", "complement"])
def test_neither_common_nor_one_off_words_swamp_the_telling_ones(method):
    cars = [f"the {'engine' if at % 3 else ''} and once{at}" for at in range(60)]
    ships = [f"the {'sail' if at % 3 else ''} and single{at}" for at in range(60)]
    model = TextNB(method).fit([*cars, *ships, "the engine and sail"], ["car"] * 60 + ["ship"] * 61)
    assert (best(model, "car"), best(model, "ship")) == (["engine"], ["sail"])
    assert "the engine" not in best(model, "car", 10)


def test_the_score_is_the_log_of_the_count_over_what_is_expected():
    model = MultinomialNB().fit([[9, 1], [2, 18]], ["a", "b"])
    assert model.top_features()["a"] == [("x0", pytest.approx(np.log((9 + 1) / (2 / 20 * 10 + 1))))]


def test_values_and_ranges():
    ages, labels = list(range(100)), ["young"] * 20 + ["old"] * 80
    assert best(TableNB(columns={"age": "number"}).fit({"age": ages}, labels), "young") == ["age ≤ 19"]
    assert best(GaussianNB().fit(np.c_[ages], labels), "young") == ["x0 < 49.5"]
    assert best(CategoricalNB().fit([["red"], ["blue"]], ["a", "b"]), "a") == ["x0 = red"]


def test_a_class_with_no_rival_gets_its_commonest():
    assert best(TextNB().fit(["good food", "food"], ["up", "up"]), "up") == ["food"]
