import gzip
from pathlib import Path

import pytest

from tallybayes.registry import open_model
from tallybayes.sources import decoding


def test_it_says_what_it_assumed_and_learnt(run, reviews):
    said = run("train", "reviews.csv", "-o", "again.tally")
    assert said.out == ""
    assert 'reviews.csv: utf-8, separated by commas, a header, label "mood" (a guess: see --label), text' in said.err
    assert '6 rows in 2 classes: "bad" 3, "good" 3.' in said.err
    assert "Always guessing the largest class: 50.0%." in said.err


def test_columns_decide_the_kind_of_model(run, orders, write_csv):
    kinds = open_model(orders).columns_
    assert (kinds["price"], kinds["colour"], kinds["day"]) == ("number", "category", "date")
    assert 'number:   "price"' in run("train", "orders.csv", "-o", "again.tally").err
    rows = [(f"r{i:04}", f"this is review number {i} of the {i % 2} kind", i % 2) for i in range(200)]
    run("train", write_csv("ids.csv", [("id", "review", "label"), *rows]), "-o", "ids.tally")
    assert open_model("ids.tally").kind == "text"


def test_a_kind_can_be_set(run, orders):
    kinds = ["--kind", "price=category", "--kind", "day=ignore"]
    run("train", "orders.csv", "--columns", "price,colour,day", *kinds, "-o", "set.tally")
    assert open_model("set.tally").columns_ == {"price": "category", "colour": "category"}


def test_a_table_from_a_pipe_in_many_batches_is_the_same_model(run, orders, monkeypatch):
    expected = run("predict", orders, "orders.csv").rows
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 900)
    run("train", "-", "--label", "returned", "-o", "piped.tally", stdin=gzip.compress(Path("orders.csv").read_bytes()))
    piped = run("predict", "piped.tally", "orders.csv").rows
    assert [float(row["probability"]) for row in piped] == pytest.approx([float(r["probability"]) for r in expected])


def test_rows_with_no_label_are_counted_and_labels_stay_as_written(run, write_csv):
    rows = [("NA", "one"), ("", "two"), ("None", "three"), (" ", "four"), ("007", "five")]
    said = run("train", write_csv("a.csv", [("label", "text"), *rows]), "-o", "a.tally")
    assert "a.csv: 2 rows with no label skipped." in said.err
    assert open_model("a.tally").classes_.tolist() == ["007", "NA", "None"]


def test_two_spellings_of_a_label_or_a_category_are_pointed_out(run, write_csv):
    write_csv("a.csv", [("label", "text"), ("spam", "one"), ("Spam", "two")])
    assert '"Spam" and "spam" count apart' in run("train", "a.csv", "-o", "a.tally").err
    write_csv("b.csv", [("city", "size", "label"), ("Paris", 1, "a"), ("PARIS", 2, "b")])
    assert '"city" values "Paris" and "PARIS" count apart' in run("train", "b.csv", "-o", "b.tally").err


def test_a_file_of_lines_for_each_class(run):
    Path("up.txt").write_text("good, really\nfine, thanks\n")
    Path("down.txt").write_text("bad\n")
    run("train", "--class", "up=up.txt", "--class", "down=down.txt", "-o", "a.tally")
    assert open_model("a.tally").class_count_.tolist() == [1, 2]


def test_pruning_shrinks_a_text_model(run, reviews):
    run("train", "reviews.csv", "--max-features", 5, "-o", "small.tally")
    assert Path("small.tally").stat().st_size < Path(reviews).stat().st_size


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("reviews.csv --label mod -o a.tally", 'no column "mod". Did you mean "mood"?'),
        ("reviews.csv --method best -o a.tally", 'no method "best"'),
        ("reviews.csv --label mood --columns mood -o a.tally", "is the label"),
        ("reviews.csv -o reviews.csv", "also an input"),
        ("reviews.csv -o nowhere/a.tally", "no folder nowhere"),
        ("-o a.tally", "Name some data"),
        ("--class spam -o a.tally", "NAME=PATH"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(run, reviews, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run("train", *arguments.split(), status=2).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_several_labels_on_a_line_make_a_multi_label_model(run, shared_data):
    data = shared_data / "raw" / "cooking_fasttext_multilabel.valid"
    assert "3,000 rows with 629 labels" in run("train", data, "-o", "a.tally").err


def test_pruning_says_what_it_removed_and_shows_no_stale_accuracy(run, reviews):
    features = len(open_model(reviews).vocabulary_)
    said = run("train", "reviews.csv", "--max-features", 3, "-o", "small.tally").err
    assert f"removed {features - 3} of {features} features, and kept 3." in said
    assert "accuracy" not in said


def test_a_model_pruned_to_nothing_is_not_saved(run, reviews):
    assert "leave none" in run("train", "reviews.csv", "--min-count", 1000, "-o", "none.tally", status=2).err
    assert not Path("none.tally").exists()


@pytest.mark.parametrize("locked", ["reviews.tally", "."])
def test_a_read_only_output_is_refused_before_any_reading(run, reviews, monkeypatch, locked):
    # The superuser may write anywhere, so real permissions would not show it.
    monkeypatch.setattr("os.access", lambda path, _: Path(path).resolve() != Path(locked).resolve())
    for command in (["train", "reviews.csv", "-o", reviews], ["learn", reviews, "reviews.csv"]):
        assert run(*command, status=2).err.startswith("Cannot write reviews.tally: ")


def test_a_lone_column_that_only_repeats_is_pointed_out(run, write_csv):
    write_csv("plans.csv", [("plan", "label"), *[("basic", "left"), ("plus", "stayed")] * 50])
    assert '--kind "plan=category"' in run("train", "plans.csv", "-o", "m.tally").err
    assert "accuracy: 100.0%" in run("train", "plans.csv", "--kind", "plan=category", "-o", "m.tally").err


def test_times_of_day_are_described_as_times(run, write_csv):
    write_csv(
        "times.csv", [("when", "label"), *((f"{hour}:30 {half}", half) for hour in (5, 6, 7) for half in ("AM", "PM"))]
    )
    run("train", "times.csv", "--label", "label", "-o", "m.tally")
    described = run("describe", "m.tally").out
    assert "18:30" in described
    assert "1970" not in described


@pytest.mark.parametrize("room", [0, 1500])
def test_a_table_that_is_too_large_to_hold_is_read_again(run, orders, monkeypatch, room):
    monkeypatch.setattr("tallybayes.sources.decoding.BLOCK_BYTES", 500)
    run("train", "orders.csv", "--label", "returned", "-o", "held.tally")
    monkeypatch.setattr("tallybayes.pipeline.fitting.training._MOST_KEPT_BYTES", room)
    run("train", "orders.csv", "--label", "returned", "-o", "again.tally")
    assert run("predict", "again.tally", "orders.csv").out == run("predict", "held.tally", "orders.csv").out
