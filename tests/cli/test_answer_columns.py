import numpy as np
import pytest

from tallybayes import load, read
from tallybayes.text.model import TextModel


@pytest.fixture
def topics(run, write_csv):
    TextModel("multinomial").fit(["a a b", "b b c", "c c d"], ["x", "y", "z"]).save("topics.tally")
    write_csv("new.csv", [("text",), ("b b",), ("d",), ("a",)])
    return "topics.tally"


def test_top_lists_the_likeliest_classes_in_order(run, topics):
    rows = run("predict", topics, "new.csv", "--top", 2).rows
    assert [*rows[0]] == ["text", "prediction", "probability", "prediction_2", "probability_2"]
    assert [rows[0]["prediction"], rows[0]["prediction_2"]] == ["y", "x"]
    assert [float(rows[0][name]) for name in ("probability", "probability_2")] == pytest.approx([9 / 14, 4 / 14])
    assert run("predict", topics, "--text", "b b", "--top", 2).rows == rows[:1]
    assert [*run("predict", topics, "new.csv", "--top", 9).rows[0]][-1] == "probability_3"


def test_probabilities_are_those_of_python(run, topics):
    rows = run("predict", topics, "new.csv", "--probabilities").rows
    found = [[float(row[f"probability_{label}"]) for label in "xyz"] for row in rows]
    assert np.allclose(found, load(topics).predict_proba(read("new.csv")))


def test_a_class_named_2_does_not_take_the_second_answers_column(run):
    TextModel().fit(["a", "b", "c"], [1, 2, 3]).save("a.tally")
    (row,) = run("predict", "a.tally", "--text", "b", "--top", 2, "--probabilities").rows
    assert row["probability_of_2"] == row["probability"] != row["probability_2"]


def test_rank_sorts_the_rows_of_all_the_files(run, topics, write_csv):
    more = write_csv("more.csv", [("text",), ("a a",), ("c",)])
    rows = run("predict", topics, "new.csv", more, "--rank", "x").rows
    assert [row["text"] for row in rows] == ["a a", "a", "b b", "d", "c"]
    assert [float(row["probability_x"]) for row in rows] == pytest.approx([9 / 11, 3 / 5, 4 / 14, 1 / 4, 1 / 6])
    assert 'no class "w"' in run("predict", topics, "new.csv", "--rank", "w", status=2).err
