"""A label is the same class in whichever type it comes."""

import numpy as np
import pytest

from tallybayes import TextNB, load

TEXTS = [f"{mood} dish {n}" for n in range(6) for mood in ("tasty", "cold", "late")]
DAYS = ["2020-01-01", "2020-01-02", "2020-01-02"]
PAIRS = [
    (["2", "10", "1"], [2, 10, 1]),
    ([2, 10, 1], ["2", "10", "1"]),
    (["01", "02", "03"], [1, 2, 3]),
    (["Yes", "No", "No"], [True, False, False]),
    ([True, False, False], ["yes", "no", "no"]),
    (list(np.array(DAYS, "M8[ns]")), DAYS),
]


@pytest.mark.parametrize(("first", "later"), PAIRS)
def test_learning_and_merging_make_no_second_class(first, later, tmp_path):
    model = TextNB().fit(TEXTS, first * 6)
    other = TextNB().fit(TEXTS, later * 6).tune_cutoff(positive=later[0], at=0.4)
    classes, counts, answers = model.classes_.tolist(), model.class_count_, model.predict(TEXTS).tolist()
    model.merge(other).save(tmp_path / "merged.tally")
    merged = load(tmp_path / "merged.tally")
    assert merged.cutoff_.positive == first[0]
    for both in merged, model.partial_fit(TEXTS, later * 6):
        assert (both.classes_.tolist(), both.predict(TEXTS).tolist()) == (classes, answers)
        assert both.class_count_.tolist() == (2 * counts).tolist()


def test_declared_classes_match_labels_from_a_file():
    model = TextNB().partial_fit(["good"], ["1"], classes=[0, 1]).partial_fit(["slow"], [0], classes=[0, 1])
    assert (model.classes_.tolist(), model.class_count_.tolist()) == (["0", "1"], [1, 1])
