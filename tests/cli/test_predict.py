import json
import sys
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tallybayes import TextNB, read
from tallybayes.registry import open_model
from tallybayes.sources.writers.csv_cells import csv_cell


def verdicts(result):
    return [(row["prediction"], row["probability"]) for row in result.rows]


def test_one_text_is_answered_as_python_answers_it(run, reviews):
    [row] = run("predict", reviews, "--text", "太慢了").rows
    assert (row["text"], row["prediction"]) == ("太慢了", "bad")
    assert float(row["probability"]) == open_model(reviews).predict_proba(["太慢了"]).max()


def test_each_row_keeps_its_cells_and_its_place(run, orders, order_rows):
    rows = run("predict", orders, "orders.csv").rows
    assert list(rows[0]) == [*order_rows[0], "prediction", "probability"]
    assert [row["id"] for row in rows] == [row[0] for row in order_rows[1:]]
    assert (rows[0]["prediction"], rows[-1]["prediction"]) == ("no", "yes")


def test_lines_from_a_pipe_are_texts_whatever_commas_they_hold(run, reviews):
    rows = run("predict", reviews, "-", stdin=b"slow, cold\nquick, tasty\n").rows
    assert [(row["text"], row["prediction"]) for row in rows] == [("slow, cold", "bad"), ("quick, tasty", "good")]


def test_unsure(run, reviews):
    assert run("predict", reviews, "--text", "zebra", "--min-confidence", 0.9).rows[0]["prediction"] == "unsure"
    assert run("predict", reviews, "-", "--min-confidence", 0.9, stdin=b"zebra").rows[0]["prediction"] == "unsure"


def test_other_spellings_give_the_same_predictions(run, orders, order_rows, write_csv):
    expected = verdicts(run("predict", orders, "orders.csv"))
    german = [
        (f"{day[8:]}.01.2024", colour or "NA", f"{price:,}".translate({44: 46, 46: 44}))
        for _, price, colour, day, _ in order_rows[1:]
    ]
    write_csv("german.csv", [("Day", "Colour", "Price"), *german], delimiter=";")
    assert verdicts(run("predict", orders, "german.csv")) == expected
    for width in (4, 5):
        write_csv("bare.csv", [row[:width] for row in order_rows[1:]])
        assert verdicts(run("predict", orders, "bare.csv")) == expected


def test_columns_are_read_as_the_models_kinds(run, write_csv):
    write_csv("a.csv", [("zip", "size", "label"), *[("00037", 1, "a"), ("37", 1, "b"), ("10115", 2, "a")] * 20])
    run("train", "a.csv", "-o", "a.tally")
    new = write_csv("b.csv", [("zip", "size"), ("37", 1)])
    assert run("predict", "a.tally", new).rows[0]["prediction"] == "b"


def test_a_missing_column_is_named(run, orders, write_csv):
    new = write_csv("new.csv", [("colour", "day"), ("red", "2024-01-01")])
    assert 'new.csv has no column "price"' in run("predict", orders, new, status=2).err


CELLS = {"=1+1": "'=1+1", "@SUM(A1)": "'@SUM(A1)", "-2+3": "'-2+3", " =A1": "' =A1", "\t=1": "'\t=1"}
CELLS |= {text: text for text in ["-1", "+1.5e3", "-1,5", "a=b", 'say "hi"\nagain']}


def test_text_cannot_run_as_a_formula(run, reviews, write_csv):
    new = write_csv("new.csv", [("review", "=cmd"), *(("slow", text) for text in CELLS)])
    result = run("predict", reviews, new)
    assert [row["'=cmd"] for row in result.rows] == list(CELLS.values())
    assert all(f"slow,{csv_cell(text)},bad" in result.out for text in CELLS)


def test_json_lines(run, reviews):
    run("predict", reviews, "reviews.csv", "-o", "out.jsonl")
    rows = [json.loads(line) for line in Path("out.jsonl").read_text(encoding="utf-8").splitlines()]
    assert [row["prediction"] for row in rows] == [row["mood"] for row in rows] == ["good"] * 3 + ["bad"] * 3


def test_predictions_can_be_classified_again(run, reviews):
    run("predict", reviews, "reviews.csv", "-o", "out.csv")
    assert list(run("predict", reviews, "out.csv").rows[0])[2:5] == [
        "input_prediction",
        "input_probability",
        "prediction",
    ]


@pytest.mark.parametrize("given", [["--text", "[red]slow\x1b[2J"], ["-"]])
def test_a_terminal_gets_a_table_of_inert_text(run, reviews, monkeypatch, given):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "dumb")
    drawn = run("predict", reviews, *given, stdin=b"[red]slow\x1b[2J").out
    assert drawn.splitlines()[-1].split()[:2] == ["[red]slow\\x1b[2J", "bad"]


def test_an_output_never_replaces_an_input_and_is_never_half_written(run, reviews, monkeypatch):
    Path("link.csv").symlink_to("reviews.csv")
    assert "also an input" in run("predict", reviews, "reviews.csv", "-o", "link.csv", status=2).err
    monkeypatch.setattr("tallybayes.sources.decoding.BLOCK_BYTES", 200)
    Path("ragged.csv").write_text("review,n\n" + "slow,1\n" * 200 + "a,b,c\n")
    Path("out.csv").write_text("old")
    assert "line 202" in run("predict", reviews, "ragged.csv", "-o", "out.csv", status=2).err
    assert Path("out.csv").read_text() == "old"


def test_what_one_row_cannot_show_is_read_as_the_training_file_was(run, write_csv):
    rows = [("1.500,5", "01/02/2024", "dear"), ("1,5", "31/01/2024", "cheap")] * 20
    run("train", write_csv("a.csv", [("price", "day", "label"), *rows], delimiter=";"), "-o", "a.tally")
    result = run("predict", "a.tally", write_csv("b.csv", [("price", "day"), ("1.500", "01/02/2024")], delimiter=";"))
    assert "decimal commas, dates with the day first" in result.err
    assert result.rows[0]["prediction"] == "dear"


def test_a_text_column_may_be_renamed_but_an_identifier_cannot_stand_in_for_it(run, write_csv):
    rows = [(i, ["cold and slow", "quick and tasty"][i % 2], i % 2) for i in range(10)]
    run("train", write_csv("a.csv", [("id", "review", "label"), *rows]), "--columns", "review", "-o", "a.tally")
    assert run("predict", "a.tally", write_csv("b.csv", [("id", "words"), (1, "tasty")])).rows[0]["prediction"] == "1"
    lacking = write_csv("c.csv", [("id", "label"), (1, 0)])
    assert 'no column "review"' in run("predict", "a.tally", lacking, status=2).err


def test_csv_for_excel_starts_with_a_byte_order_mark(run, reviews):
    plain = run("predict", reviews, "reviews.csv").raw
    assert run("predict", reviews, "reviews.csv", "--bom").raw == b"\xef\xbb\xbf" + plain


def test_json_values_come_back_as_they_came(run, reviews):
    lines = [
        '{"id":7,"review":"slow","ok":true,"tags":["a"],"n":2.50,"about":{"prediction":[1e999]}',
        '{"review": "\\u597d", "id": "7", "tags": [], "n": 12345678901234567890123, "ok": null',
        "{",
    ]
    content = "".join(f"{line}}}\n" for line in lines).encode()
    written = run("predict", reviews, "-", "--format", "jsonl", stdin=content).out.splitlines()
    assert [text.partition('"prediction": "')[0].removesuffix(", ") for text in written] == lines
    again = run("predict", reviews, "-", "--format", "jsonl", stdin="\n".join(written).encode()).out.splitlines()
    before, after = json.loads(written[0]), json.loads(again[0])
    assert after == before | {"input_prediction": "bad", "input_probability": before["probability"]}


@pytest.mark.parametrize("name", ["out.parquet", "out.xlsx"])
def test_every_format_holds_the_same_answers(run, orders, reviews, name):
    run("predict", orders, "orders.csv", "-o", name)
    rows, expected = read(name, label="returned").read_all().to_pylist(), run("predict", orders, "orders.csv").rows
    assert [(row["id"], row["prediction"], row["probability"]) for row in rows] == [
        (row["id"], row["prediction"], float(row["probability"])) for row in expected
    ]
    run("predict", reviews, "--text", "=slow", "-o", name)
    assert read(name).read_all()["text"].to_pylist() == ["=slow"]


def test_a_workbook_holds_the_models_numbers_as_numbers(run, orders):
    run("predict", orders, "orders.csv", "-o", "out.xlsx")
    sheet = pytest.importorskip("openpyxl").load_workbook("out.xlsx").active
    assert [cell.value for cell in sheet[3]][:2] == ["00001", 1012.5]


def test_no_rows_give_a_header(run, reviews):
    assert run("predict", reviews, "-", stdin=b"mood,review\n").out == "mood,review,prediction,probability\n"


def test_a_terminal_gets_no_raw_bytes(run, reviews, monkeypatch):
    monkeypatch.setattr(sys.stdout.buffer, "isatty", lambda: True)
    assert "-o predictions.xlsx" in run("predict", reviews, "--text", "slow", "--format", "xlsx", status=2).err
    assert "slow\\x1b[2J,bad" in run("predict", reviews, "-", "--format", "csv", stdin=b"slow\x1b[2J").out


def test_durations_and_uuids_are_written_as_they_read(run):
    TextNB().fit(["good", "slow"], ["up", "down"]).save("m.tally")
    ids = pa.array([b"0123456789abcdef"], pa.binary(16)).cast(pa.uuid())
    pq.write_table(pa.table({"text": ["good"], "took": [timedelta(days=3)], "id": ids}), "a.parquet")
    [row] = run("predict", "m.tally", "a.parquet").rows
    assert (row["took"], row["id"]) == ("3 days, 0:00:00", "30313233-3435-3637-3839-616263646566")
