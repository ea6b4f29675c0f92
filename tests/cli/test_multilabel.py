import csv
import io
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import f1_score

import tallybayes as tb
from tests.text.multilabel.test_model import tagged

TEXTS, TAGS = tagged(300)
TAGS = [[f"tag{label}" for label in row] for row in TAGS]


def written(form, texts=TEXTS, tags=TAGS):
    """The path of the rows in some form, and the options that it needs."""
    rows, path = [*zip(texts, tags, strict=True)], Path(f"tags.{form.split()[-1]}")
    if form == "parquet":
        pq.write_table(pa.table({"text": texts, "tags": tags}), path)
    elif form == "jsonl":
        path.write_text("".join(json.dumps({"text": text, "tags": row}) + "\n" for text, row in rows))
    elif form == "txt":
        path.write_text("".join("".join(f"__label__{tag} " for tag in row) + f"{text}\n" for text, row in rows))
    else:
        spell = {"csv": "; ".join, "json csv": json.dumps, "python csv": repr}[form]
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("text", "tags"), *((text, spell(row)) for text, row in rows)])
    return [path.name, *(["--label", "tags", "--label-separator", ";"] if form == "csv" else [])]


@pytest.fixture
def tags(run):
    run("train", *written("txt"), "-o", "tags.tally")
    return tb.load("tags.tally")


@pytest.mark.parametrize("form", ["txt", "jsonl", "parquet", "csv", "json csv", "python csv"])
def test_every_form_of_file_gives_the_model_of_its_lists(run, form):
    data, expected = written(form), tb.MultiLabelNB().fit(TEXTS, TAGS)
    said = run("train", *data, "-o", "tags.tally").err
    assert "300 rows with 12 labels" in said
    assert "precision at 1" in said
    np.testing.assert_array_equal(tb.load("tags.tally").predict_proba(TEXTS), expected.predict_proba(TEXTS))
    found = json.loads(run("evaluate", "tags.tally", data[0], "--json").out)
    assert found == tb.evaluate(expected, TEXTS, TAGS).to_dict()
    assert "Learnt 300 rows" in run("learn", "tags.tally", data[0]).err
    assert "Forgot 300 rows" in run("forget", "tags.tally", data[0]).err
    np.testing.assert_array_equal(tb.load("tags.tally").class_count_, expected.class_count_)
    assert tb.load("tags.tally").predict(tb.read(data[0])) == tb.load("tags.tally").predict(TEXTS)


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_a_null_is_a_row_that_was_not_labelled(run, form):
    said = run("train", *written(form, [*TEXTS, "unread"], [*TAGS, None]), "-o", "tags.tally").err
    assert "1 row with no label skipped" in said
    assert "300 rows" in said


def test_a_late_row_with_several_labels_starts_training_again(run):
    Path("first.txt").write_text("__label__a one\n__label__b two\n")
    assert "302 rows with 14 labels" in run("train", "first.txt", *written("txt"), "-o", "tags.tally").err


def test_predictions_are_lists_or_the_likeliest_few(run, tags):
    expected, chances = tags.predict(TEXTS), tags.predict_proba(TEXTS)
    rows = [*map(json.loads, run("predict", "tags.tally", "tags.txt", "--format", "jsonl").out.splitlines())]
    assert [row["prediction"] for row in rows] == expected
    assert [row["probability"] for row in rows] == [
        np.sort(p)[::-1][: len(e)].tolist() for p, e in zip(chances, expected, strict=True)
    ]
    assert [
        json.loads(row["prediction"])
        for row in csv.DictReader(io.StringIO(run("predict", "tags.tally", "tags.txt").out))
    ] == expected
    run("predict", "tags.tally", "tags.txt", "-o", "out.parquet")
    run("predict", "tags.tally", "tags.txt", "-o", "out.xlsx")
    assert pq.read_table("out.parquet")["prediction"].to_pylist() == expected
    one = json.loads(run("predict", "tags.tally", "--text", TEXTS[1], "--top", "2", "--format", "jsonl").out)
    assert [one["prediction"], one["prediction_2"]] == tags.classes_[np.argsort(-chances[1])[:2]].tolist()
    sure = json.loads(
        run("predict", "tags.tally", "--text", TEXTS[1], "--min-confidence", "1", "--format", "jsonl").out
    )
    assert sure["prediction"] == []


def test_the_measures_are_the_usual_ones(run, tags):
    texts, true = tagged(200, 1, labels=14)
    true, names = [[f"tag{label}" for label in row] for row in true], [f"tag{label}" for label in range(14)]
    found, chances = tb.evaluate(tags, texts, true), tags.predict_proba(texts)
    matrices = [[[name in row for name in names] for row in rows] for rows in (true, tags.predict(texts))]
    assert found.micro_f1 == pytest.approx(f1_score(*matrices, average="micro")) == tags.score(texts, true)
    assert found.macro_f1 == pytest.approx(f1_score(*matrices, average="macro"))
    right = sum(
        len({*tags.classes_[np.argsort(-row)[:3]]} & {*labels}) for row, labels in zip(chances, true, strict=True)
    )
    assert (found.precision_at(3), found.recall_at(3)) == (right / 600, right / sum(map(len, true)))
    assert sorted(found.unknown_labels) == ["tag12", "tag13"]
    assert "micro F1" in run("evaluate", "tags.tally", "tags.txt").out


def test_the_other_commands_take_it(run, tags):
    assert "no ← → yes" in run("explain", "tags.tally", "tags.txt", "--row", "2", "--against", "tag3").out
    assert (
        json.loads(run("explain", "tags.tally", "--text", TEXTS[1], "--json").out)["prediction"]
        == tags.predict(TEXTS)[1]
    )
    assert "A multi-label model of 300 rows" in run("describe", "tags.tally").out
    assert "precision at 1" in run("tune", "tags.tally", "tags.txt").err
    for data in [], ["tags.txt"]:
        run("report", "tags.tally", *data, "-o", "report.html")
        assert ("of the true labels are given" in Path("report.html").read_text(encoding="utf-8")) == bool(data)
    assert "has learnt these rows" in run("evaluate", "tags.tally", "tags.txt").err
    assert "Pruning removed" in run("train", "tags.txt", "--min-count", "2", "-o", "small.tally").err
    assert "600 rows" in run("merge", "tags.tally", "tags.tally", "-o", "both.tally").err


def test_what_cannot_have_several_labels_says_so(run, write_csv, reviews):
    assert "Leave --method out" in run("train", *written("txt"), "--method", "nbsvm", "-o", "a.tally", status=2).err
    table = write_csv("table.csv", [("size", "age", "label"), *((n, n % 7, "a|b") for n in range(30))])
    assert "only a model of text" in run("train", table, "--label-separator", "|", "-o", "a.tally", status=2).err
    assert "evaluate on held-out rows" in run("crossval", "tags.txt", status=2).err
    assert "lists of several labels" in run("learn", reviews, "tags.txt", status=2).err


def test_dask_gives_the_same_model():
    dd = pytest.importorskip("dask.dataframe")
    import pandas as pd

    expected = tb.MultiLabelNB().fit(TEXTS, TAGS)
    frame = dd.from_pandas(
        pd.DataFrame({"text": TEXTS, "tags": pd.array(TAGS, pd.ArrowDtype(pa.list_(pa.string())))}), 3
    )
    model = tb.dask.fit(tb.MultiLabelNB(), frame, "tags")
    np.testing.assert_array_equal(model.predict_proba(TEXTS), expected.predict_proba(TEXTS))
    assert tb.dask.predict(model, frame).compute().tolist() == expected.predict(TEXTS)
