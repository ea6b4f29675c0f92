import pytest

from tallybayes.text.model import TextModel


def test_it_prints_every_measure(run, reviews):
    printed = run("evaluate", reviews, "reviews.csv").out
    for words in ("100.00%", "log loss", "calibration error", "precision", "Confusion matrix", "coverage"):
        assert words in printed


def test_a_label_that_the_model_lacks_is_an_error_and_is_named(run, reviews, write_csv):
    result = run(
        "evaluate", reviews, write_csv("a.csv", [("bad", "slow"), ("awful", "cold"), ("bad", "rude")]), "--json"
    )
    assert (result.json["rows"], result.json["accuracy"]) == (3, pytest.approx(2 / 3))
    assert 'The model has no class "awful"' in result.err


def test_a_model_from_python_keeps_the_type_of_its_labels(run, write_csv):
    TextModel().fit(["tasty food", "slow service"], [1, 0]).save("a.tally")
    write_csv("a.csv", [("text", "label"), ("tasty", 1), ("slow", 0)])
    result = run("evaluate", "a.tally", "a.csv", "--json").json
    assert (result["accuracy"], [row["class"] for row in result["classes"]]) == (1, [0, 1])


def test_data_without_labels_is_refused(run, orders, order_rows, write_csv):
    write_csv("a.csv", [row[:-1] for row in order_rows])
    assert 'no column "returned"' in run("evaluate", orders, "a.csv", status=2).err
