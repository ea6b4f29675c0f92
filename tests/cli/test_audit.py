import csv
import io
import json
from pathlib import Path

import pytest

import tallybayes as tb
from tests.core.decisions.test_audit import TEXT
from tests.text.test_unlabelled import FEW, HEAP, NEW


@pytest.fixture
def noisy(run, write_csv):
    run("train", write_csv("rows.csv", [("text", "kind"), *zip(*TEXT[:2], strict=True)]), "-o", "rows.tally")
    return tb.load("rows.tally")


def test_audit_writes_the_rows_from_the_most_doubtful(run, noisy):
    done, expected = run("audit", "rows.tally", "rows.csv"), noisy.audit(*TEXT[:2]).to_pylist()
    rows = list(csv.DictReader(io.StringIO(done.out)))
    assert list(rows[0]) == ["text", "row", "label", "probability", "suggestion"]
    assert [(int(r["row"]) - 1, r["label"], r["suggestion"]) for r in rows] == [
        (r["row"], r["label"], r["suggestion"]) for r in expected
    ]
    assert all(row["text"] == TEXT[0][int(row["row"]) - 1] for row in rows)
    assert "of 800 rows" in done.err
    for name in "out.jsonl", "out.parquet", "out.xlsx":
        run("audit", "rows.tally", "rows.csv", "-o", name)
        assert float(tb.read(name).read_all()["row"][0].as_py()) == expected[0]["row"] + 1


def test_audit_takes_a_table(run, orders):
    assert len(run("audit", orders, "orders.csv").out.splitlines()) == 61


def test_the_report_lists_the_first_few(run, noisy):
    run("report", "rows.tally", "rows.csv", "-o", "report.html")
    listed = Path("report.html").read_text(encoding="utf-8").split("Labels to check</h2>")[1]
    assert TEXT[0][noisy.audit(*TEXT[:2])["row"][0].as_py()][:40] in listed


def test_predict_lists_the_rows_worth_labelling(run, noisy):
    Path("a.txt").write_text("\n".join(HEAP[:700]))
    Path("b.txt").write_text("\n".join(HEAP))
    out = run("predict", "rows.tally", "a.txt", "b.txt", "--worth-labelling", "7", "--format", "jsonl").out
    assert [json.loads(line)["text"] for line in out.splitlines()] == [
        HEAP[at] for at in noisy.worth_labelling(HEAP, 7)
    ]


def test_train_leans_on_unlabelled_text(run, write_csv, orders):
    write_csv("few.csv", [("text", "label"), *zip(*FEW, strict=True)])
    write_csv("heap.csv", [("id", "text"), *enumerate(HEAP)])
    assert (
        "leans on 1,500 unlabelled rows" in run("train", "few.csv", "--unlabelled", "heap.csv", "-o", "few.tally").err
    )
    assert tb.load("few.tally").score(*NEW) > 0.9
    assert "unlabelled rows" in run("predict", "few.tally", "--text", NEW[0][0], "--reasons", "9").out
    refused = run("train", "orders.csv", "--label", "returned", "--unlabelled", "heap.csv", "-o", "a.tally", status=2)
    assert "is for text" in refused.err
