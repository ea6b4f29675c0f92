from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from tallybayes import MultinomialNB, TextNB


def test_a_text(run, reviews):
    out = run("explain", reviews, "--text", "送餐太慢了 \x1b[2J zebra").out
    assert out.startswith("bad (")
    assert "太慢" in out
    assert "zebra" in out.split("unknown:")[1]
    assert "\x1b" not in out


@pytest.mark.parametrize("row", [1, 60])
def test_a_row_agrees_with_predict(run, orders, row):
    found = run("explain", orders, "orders.csv", "--row", row, "--json").json
    predicted = run("predict", orders, "orders.csv").rows[row - 1]
    chances = softmax(np.sum([found["base"], *(term["scores"] for term in found["terms"])], axis=0))
    assert found["prediction"] == predicted["prediction"]
    assert chances.max() == pytest.approx(float(predicted["probability"]), abs=1e-4)


def test_the_work_in_each_format(run):
    TextNB("multinomial").fit(["plan a", "plan b", "c"], [0, 1, 2]).save("m.tally")
    arguments = "explain", "m.tally", "--text", "b"
    assert "(1+1)/(2+4)" in run(*arguments, "--work").out
    assert "(1+1)/(2+4)" in run(*arguments, "--work", "--json").json["work"]
    assert r"\begin{align*}" in run(*arguments, "--work", "--format", "latex").out
    assert "$$" in run(*arguments, "--work", "--format", "markdown").out
    assert "against 0" in run(*arguments, "--against", "0").out


def test_json_has_no_infinity(run, write_csv):
    MultinomialNB(alpha=0).fit([[1, 1], [0, 1]], ["a", "b"]).save("m.tally")
    result = run("explain", "m.tally", write_csv("row.csv", [(1, 1)]), "--no-header", "--json")
    assert "Infinity" not in result.out
    assert result.json["terms"][0]["scores"][1] == -1e300


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give either"),
        (["--text", "a"], "table model"),
        (["--text", "a", "--row", "1"], "Give either"),
        (["orders.csv"], "--row N"),
        (["orders.csv", "--row", "61"], "has 60 rows"),
        (["orders.csv", "--row", "1", "--against", "maybe"], 'no class "maybe"'),
    ],
)
def test_bad_input(run, orders, arguments, message):
    assert message in run("explain", orders, *arguments, status=2).err


def test_describe(run, orders):
    found = run("describe", orders, "--json", "--top", 2).json
    price = next(column for column in found["columns"] if column["name"] == "price")
    assert (found["classes"], price["overall"]["mean"]) == (["no", "yes"], 1368.75)
    assert [len(features) for features in found["top_features"]] == [2, 2]
    assert "1368.75" in run("describe", orders).out


def test_report(run, orders):
    run("report", orders, "-o", "report.html")
    assert "Confusion matrix" not in Path("report.html").read_text(encoding="utf-8")
    run("report", orders, "orders.csv", "-o", "report.html")
    assert "Confusion matrix" in Path("report.html").read_text(encoding="utf-8")


def test_a_report_replaces_only_a_page(run, orders):
    before = Path("orders.csv").read_bytes()
    assert "no HTML file" in run("report", orders, "-o", "orders.csv", status=2).err
    assert "also an input" in run("report", orders, "-o", orders, status=2).err
    assert Path("orders.csv").read_bytes() == before
