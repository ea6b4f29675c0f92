"""A model gives a file the answers that it gives the frame which the file was written from."""

import datetime
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from tallybayes import BernoulliNB, CategoricalNB, GaussianNB, TableNB, load

SIDES = np.arange(60) % 2
LABELS = np.where((SIDES == 1) ^ (np.arange(60) < 7), "yes", "no")
PAIRS = {
    "spaces": [" a", "b\t"],
    "fractions": [1.0, 1.5],
    "truths": [True, False],
    "numerals": ["1", "2"],
    "marks": ["NA", "EU"],
    "accents": ["e\u0301", "a\xa0b"],
}


def alternating(pair):
    return [pair[side] for side in SIDES]


def written(frame, suffix):
    getattr(frame, f"to_{suffix}")(f"rows.{suffix}", index=False)
    return f"rows.{suffix}"


def check_answers(run, model, X, path):
    model.save("m.tally")
    answers = [float(row["probability"]) for row in run("predict", "m.tally", path).rows]
    assert answers == pytest.approx(model.predict_proba(X).max(axis=1), abs=1e-4)
    assert min(answers) > 0.6


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("pair", PAIRS.values(), ids=PAIRS)
@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize("kind", [TableNB, CategoricalNB])
def test_categories_from_python_are_found_in_a_file(run, kind, as_array, pair, suffix):
    frame = pd.DataFrame({"code": pd.Categorical(alternating(pair)), "shop": "north"})
    X = frame.to_numpy(object) if as_array else frame
    check_answers(run, kind().fit(X, LABELS), X, written(frame, suffix))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    "pair",
    [
        [datetime.time(9, 30), datetime.time(17, 0, 1)],
        [pd.Timedelta(hours=-1), pd.Timedelta(days=2, seconds=1.5)],
        [pd.Timedelta(days=1), pd.Timedelta(days=3)],
        *(pd.period_range("2024-03-05", periods=2, freq=freq) for freq in "YQMWD"),
    ],
)
def test_times_durations_and_periods_are_found_in_a_file(run, pair, suffix):
    frame = pd.DataFrame({"when": alternating(pair), "shop": "north"})
    check_answers(run, TableNB().fit(frame, LABELS), frame, written(frame, suffix))


@pytest.mark.parametrize("kind", [BernoulliNB, GaussianNB, CategoricalNB])
def test_true_and_false_are_numbers_to_a_matrix_model(run, kind):
    frame = pd.get_dummies(pd.Series(alternating(["red", "blue"])))
    check_answers(run, kind().fit(frame, LABELS), frame, written(frame, "csv"))


def test_a_column_may_be_named_by_a_number(run):
    frame = pd.DataFrame({0: alternating("ab"), "shop": "north"})
    check_answers(run, TableNB().fit(frame, LABELS), frame, written(frame, "csv"))


def test_a_mark_that_pandas_took_for_missing_is_missing(run, write_csv):
    write_csv("rows.csv", [("colour", "shop"), *((colour, "north") for colour in alternating(["red", "NA"]))])
    frame = pd.read_csv("rows.csv")
    check_answers(run, TableNB().fit(frame, LABELS), frame, "rows.csv")


@pytest.mark.parametrize("pair", [[1.0, 2.0], [" a", " b"]])
def test_categories_from_a_file_are_found_in_a_frame(run, pair):
    frame = pd.DataFrame({"code": alternating(pair), "size": 1.5, "label": LABELS})
    run("train", written(frame, "csv"), "--kind", "code=category", "-o", "m.tally")
    assert load("m.tally").score(frame, LABELS) == pytest.approx(53 / 60)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("classes", "labels"),
    [
        ([" a", "b "], [" a", "b "]),
        ([" a", "a"], [" a", "a"]),
        (["True", "False"], [True, False]),
        (["1.0", "0.0"], [1.0, 0.0]),
        (["1", "1.0"], ["1", "1.0"]),
        ([0, 1], [0.0, 1.0]),
        ([True, False], ["TRUE", "FALSE"]),
    ],
)
def test_labels_are_the_classes_that_they_spell(run, classes, labels, suffix):
    frame = pd.DataFrame({"code": alternating("xy")})
    TableNB().fit(frame, alternating(classes)).save("m.tally")
    path = written(frame.assign(label=alternating(labels)), suffix)
    assert run("evaluate", "m.tally", path, "--json").json["accuracy"] == 1
    run("learn", "m.tally", path)
    assert load("m.tally").class_count_.tolist() == [60, 60]


def test_a_mark_that_a_file_left_missing_is_missing_in_python_and_in_sql(run):
    frame = pd.DataFrame({"colour": alternating([" red", "?"]), "size": 1.5})
    run("train", written(frame.assign(label=LABELS), "csv"), "-o", "m.tally")
    model = load("m.tally")
    check_answers(run, model, frame, "rows.csv")
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("orders", database, index=False)
        scored = pd.read_sql(model.to_sql("orders", "sqlite"), database)
    assert scored.probability.tolist() == pytest.approx(model.predict_proba(frame).max(axis=1))


@pytest.mark.parametrize(
    ("learnt", "given"),
    [
        (["basic", "plus"], ["BASIC", "Plus"]),
        (["basic", "plus"], ["basic.", "ｐｌｕｓ"]),
        (["02134", "01002"], ["2134", "1002"]),
        (["a", "A"], ["a", "A"]),
        (["01", "1"], ["01", "1"]),
        (["10%", "57.3%"], [10, 57.3]),
        ([0, 30], ["0%", "30 %"]),
        (["5 kg", "50 kg"], [5, 50]),
        (["6:30 AM", "7:30 PM"], ["06:30", "19:30:00"]),
    ],
)
def test_a_column_spelt_another_way_gives_the_same_answers(run, write_csv, learnt, given):
    for name, pair in {"learnt.csv": learnt, "given.csv": given}.items():
        write_csv(name, [("code", "size", "label"), *zip(alternating(pair), [1.5] * 60, LABELS, strict=True)])
    run("train", "learnt.csv", "-o", "m.tally")
    first, second = (
        [row["probability"] for row in run("predict", "m.tally", f).rows] for f in ("learnt.csv", "given.csv")
    )
    assert first == second
    assert run("evaluate", "m.tally", "given.csv", "--json").json["accuracy"] == pytest.approx(53 / 60)


def write_sizes(write_csv, name, form):
    return write_csv(name, [("size", "label"), *((form.format(f"{size:02}"), size > 30) for size in range(10, 60))])


@pytest.mark.parametrize(
    "forms", [("{} kg", "{} g"), ("{}%", "0.{}"), ("0.{}", "{}%"), ("€{}", "${}"), ("{} s", "{} ms"), ("{} m", "{} ms")]
)
def test_a_column_in_another_unit_is_refused(run, write_csv, forms):
    for name, form in zip(("a", "b", "bare"), (*forms, "{}"), strict=True):
        run("train", write_sizes(write_csv, f"{name}.csv", form), "--method", "naive", "-o", f"{name}.tally")
    assert 'b.csv has the column "size" in' in run("predict", "a.tally", "b.csv", status=2).err
    assert "but the training data has it in" in run("evaluate", "a.tally", "bare.csv", "b.csv", status=2).err
    assert "but a.csv has it in" in run("train", "bare.csv", "a.csv", "b.csv", "-o", "m.tally", status=2).err
    for before in (["a.tally"], ["bare.tally", "a.tally"]):
        assert "b.tally: Cannot merge" in run("merge", *before, "b.tally", "-o", "m.tally", status=2).err


def test_one_odd_cell_gives_its_column_no_unit(run, write_csv):
    for word in ("approx", "est"):
        write_csv(f"{word}.csv", [("size", "label"), *((size, size > 30) for size in range(60)), (f"60 {word}", True)])
    run("train", "approx.csv", "-o", "m.tally")
    assert run("evaluate", "m.tally", "est.csv", "--json").json["accuracy"] == 1


def test_a_mark_for_missing_is_no_category_in_another_case(run, write_csv):
    write_csv("rows.csv", [("metal", "size", "label"), *[("Na", 1.5, "a"), ("Fe", 1.5, "b"), ("NA", 1.5, "c")] * 20])
    run("train", "rows.csv", "-o", "m.tally")
    assert run("evaluate", "m.tally", "rows.csv", "--json").json["accuracy"] == 1
    run("forget", "m.tally", "rows.csv")


def test_times_from_a_file_are_found_in_parquet_python_and_sql(run):
    frame = pd.DataFrame({"when": alternating(["9:00", "14:30"]), "size": 1.5, "label": LABELS})
    typed = frame.assign(when=alternating([datetime.time(9), datetime.time(14, 30)]))
    run("train", written(frame, "csv"), written(typed, "parquet"), "-o", "m.tally")
    model = load("m.tally")
    check_answers(run, model, frame, "rows.csv")
    assert "when = 9:00:00" in run("explain", "m.tally", "rows.csv", "--row", "1").out
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("orders", database, index=False)
        scored = pd.read_sql(model.to_sql("orders", "sqlite"), database)
    assert scored.probability.tolist() == pytest.approx(model.predict_proba(frame).max(axis=1))


@pytest.mark.parametrize(("classes", "labels"), [(["TRUE", "FALSE"], [True, False]), (["1", "0"], [1.0, 0.0])])
def test_python_matches_labels_as_a_file_does(classes, labels):
    model = GaussianNB().fit([[0], [1]], classes)
    assert model.score([[0], [1]], labels) == 1
    assert model.partial_fit([[0], [1]], labels).class_count_.tolist() == [2, 2]
