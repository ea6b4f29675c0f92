from datetime import date

import numpy as np
import pytest

from tallybayes import BernoulliNB, GaussianNB, InputError, TableNB, TextNB

ROWS = {
    "age": [20, 30, None, 40, 50, 60],
    "plan": ["basic", "basic", "plus", "plus", "plus", None],
    "joined": [date(2024, month, 1) for month in (1, 1, 1, 3, 3, 3)],
}
LEFT = ["yes"] * 3 + ["no"] * 3


@pytest.mark.parametrize("method", ["auto", "naive"])
def test_each_column_by_class_and_overall(method):
    description = TableNB(method, ddof=1).fit(ROWS, LEFT).describe()
    found = description.to_dict()
    age, plan, _ = found["columns"]
    assert (found["classes"], found["class_count"], found["settings"]["method"]) == (["no", "yes"], [3, 3], method)
    assert age["overall"] == pytest.approx({"count": 5, "mean": 40, "std": np.std([20, 30, 40, 50, 60], ddof=1)})
    assert age["by_class"][0] == pytest.approx({"count": 3, "mean": 50, "std": 10})
    assert plan["overall"]["commonest"] == [{"value": "plus", "count": 3}, {"value": "basic", "count": 2}]
    assert plan["by_class"][0] == {"count": 2, "commonest": [{"value": "plus", "count": 2}]}
    assert "2024-03-01" in str(description)
    with pytest.raises(InputError, match='Did you mean "plan"'):
        description.column("plans")


def test_a_deviation_is_the_datas_own_with_no_floor():
    columns = GaussianNB(var_smoothing=0.5).fit([[1], [1], [3], [5]], [0, 0, 1, 1]).describe().to_dict()["columns"]
    assert [summary["std"] for summary in columns[0]["by_class"]] == [0, 1]


def test_the_commonest_words():
    found = TextNB("multinomial").fit(["so so good", "so slow"], ["up", "down"]).describe().to_dict()
    assert found["features"] == 3
    assert found["columns"][0]["overall"]["commonest"][0] == {"value": "so", "count": 3}


def test_a_wide_model_prints_in_short():
    description = BernoulliNB().fit(np.eye(100), range(100)).describe()
    assert "40 more columns" in str(description)
    assert "x99 (presence)" in description.to_text(most=None)


def test_a_summary_of_many_classes_does_not_grow_with_their_square():
    column = TextNB("multinomial").fit([f"word{at}" for at in range(500)], range(500)).describe().column("text")
    assert column.value_counts.shape == (501, 10)
    assert column.summary(499)["commonest"] == [{"value": "word499", "count": 1}]
