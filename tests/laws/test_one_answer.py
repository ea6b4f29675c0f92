"""A model gives one answer from the commands, from Python in any form, and from SQL in every database."""

from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import tallybayes
from tallybayes import CategoricalNB, InputError, TableNB, load, read
from tests.databases import DIALECTS, run_query

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LABELS = ["bad", "good"] * 30
SETS = ["adult", "bank_marketing", "congress_votes", "german_credit", "mushroom", "penguins", "pima_diabetes"]
SETS += ["letter", "telco_churn", "titanic"]


def strings(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def in_sql(model, dialect, table, types=None):
    return [row[-1] for row in run_query(dialect, model.to_sql("rows", dialect), "rows", pa.table(table), types)[1]]


def in_python(model, X):
    return model.predict_proba(X).max(axis=1)


def by_command(run, path, *options):
    return [float(row["probability"]) for row in run("predict", "m.tally", path, *options).rows]


def trained(run, cells, *options):
    pd.DataFrame({"x": cells, "other": 1.5, "label": LABELS}).to_csv("train.csv", index=False)
    run("train", "train.csv", "-o", "m.tally", *options)
    return load("m.tally")


def untidy(frame, random):
    """The frame as text, with other cases, spaces, booleans, decimals and marks for missing, and its columns mixed."""
    truths = {"yes": "true", "no": "FALSE", "y": "Yes", "n": "0"}

    def category(cell, is_boolean):
        cell = truths[cell.lower()] if is_boolean and random.random() < 0.5 else cell
        return random.choice([str, str.upper, str.lower, str.title, " {} ".format, "{}\t".format])(cell)

    def number(cell):
        return random.choice(["{!r}", "{:.3f}", " {!r}", "{:+}", "{:,.2f}", "{:e}"]).format(cell)

    columns = {}
    for name in random.permutation(frame.columns):
        cells = frame[name]
        is_boolean = set(cells.dropna().astype(str).str.lower()) <= set(truths)
        write = number if cells.dtype.kind in "if" else lambda cell, how=is_boolean: category(str(cell), how)
        gaps = cells.isna() | (random.random(len(cells)) < 0.05)
        marks = random.choice(["", "NA", "?", "null", "N/A", "#N/A", "\\N", "NONE", " "], len(cells))
        columns[name] = [str(mark) if gap else write(cell) for cell, gap, mark in zip(cells, gaps, marks, strict=True)]
    return pd.DataFrame(columns)


@pytest.mark.parametrize("name", SETS)
def test_an_untidy_copy_gets_one_answer_everywhere(run, shared_data, name):
    frame = pd.read_parquet(shared_data / "tables" / f"{name}.parquet").drop(columns="split")
    frame = frame[frame.label.isin(frame.label.unique()[:3])].sample(frac=1, random_state=0)[:330]
    frame[:300].to_csv("train.csv", index=False)
    run("train", "train.csv", "--label", "label", "-o", "m.tally", *["--kind", "Name=ignore"] * (name == "titanic"))
    untidy(frame[300:].drop(columns="label"), np.random.default_rng(0)).to_csv("new.csv", index=False)
    model, expected, text = load("m.tally"), by_command(run, "new.csv"), strings("new.csv")
    answers = {
        "read": in_python(model, read("new.csv")),
        "read_all": in_python(model, read("new.csv").read_all()),
        # By default pandas would drop the category `None`, before the model could see it.
        "pandas": in_python(model, pd.read_csv("new.csv", keep_default_na=False, na_values=["", "NA", "null", "N/A"])),
        "strings": in_python(model, text),
        "one by one": [in_python(model, row)[0] for row in text.to_dict("records")],
    }
    for dialect in DIALECTS:
        answers[dialect] = in_sql(model, dialect, text)
    for way, found in answers.items():
        np.testing.assert_allclose(found, expected, atol=1e-7, err_msg=way)


@pytest.mark.parametrize("name", ["telco_churn.csv", "titanic.csv"])
def test_a_file_makes_one_model_however_it_is_read(run, shared_data, name):
    path, label = shared_data / "raw" / name, {"telco_churn.csv": "Churn", "titanic.csv": "Survived"}[name]
    run("train", path, "--label", label, "-o", "m.tally")
    frames = [pd.read_csv(path), strings(path)]
    models = [tallybayes.train(path, label=label), TableNB().fit(read(path, label=label))]
    models += [TableNB().fit(frame.drop(columns=label), frame[label]) for frame in frames]
    expected = load("m.tally")
    for model in models:
        assert model.columns_ == expected.columns_
        np.testing.assert_allclose(model.predict_proba(frames[0]), expected.predict_proba(frames[0]), atol=1e-4)


def test_a_file_that_duckdb_loads_gets_its_answers(run, shared_data):
    path = shared_data / "raw" / "telco_churn.csv"
    run("train", path, "--label", "Churn", "-o", "m.tally")
    model, rows = load("m.tally"), duckdb.read_csv(str(path))
    assert "BOOLEAN" in rows.types
    scored = duckdb.sql(f"SELECT probability FROM ({model.to_sql('rows', 'duckdb')})").fetchnumpy()["probability"]
    expected = by_command(run, path)
    np.testing.assert_allclose(np.sort(scored), np.sort(expected), atol=1e-7)
    np.testing.assert_allclose(in_python(model, rows.to_arrow_table()), expected, atol=1e-7)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("learnt", "given", "kind"),
    [
        (["Yes", "No"], ["YES", " no."], None),
        (["Yes", "No"], [True, False], None),
        (["1", "2.5"], [Decimal("1.00"), Decimal("2.50")], "NUMERIC(5,2)"),
        (["007", "-1.5"], ["+7", "-1.50"], None),
        (["Été", "Größe"], ["E\u0301TE\u0301", "GRÖSSE"], None),
        (["a b", "好"], ["a\xa0b", "好\u3000"], None),
        (["a", "A"], ["a", "A"], "TEXT COLLATE NOCASE"),
        (["1", "0"], [True, False], None),
    ],
)
def test_a_category_matches_everywhere(run, dialect, learnt, given, kind):
    model = trained(run, learnt * 30, "--kind", "x=category")
    rows, expected = {"x": given, "other": [1.5, 1.5]}, in_python(model, {"x": learnt, "other": [1.5, 1.5]})
    pd.DataFrame(rows).to_csv("new.csv", index=False)
    types = {"x": kind} if kind and not ("NOCASE" in kind and dialect == "postgres") else None
    assert min(expected) > 0.9
    assert model.predict(rows).tolist() == ["bad", "good"]
    for found in (by_command(run, "new.csv"), in_python(model, rows), in_sql(model, dialect, rows, types)):
        np.testing.assert_allclose(found, expected, atol=1e-7)
    sides = CategoricalNB().fit([[value] for value in learnt], ["bad", "good"])
    assert sides.predict([[value] for value in given]).tolist() == ["bad", "good"]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("method", ["auto", "naive"])
@pytest.mark.parametrize(
    "cells",
    [
        [1e-200, 5e-324, 1.0],
        [True, False],
        ["1e-999", "1_2", "TRUE", "1,5", "1,234", "1.234,5", "1 234", "0,123", "1,234,567.5", "soon"],
    ],
)
def test_odd_numbers_in_a_database_get_pythons_answers(dialect, method, cells):
    model = TableNB(method).fit({"x": [0, 1, 0, 900] * 15 + [-900]}, [*LABELS, "good"])
    expected = [in_python(model, {"x": cell})[0] for cell in cells]
    np.testing.assert_allclose(in_sql(model, dialect, {"x": cells}), expected, atol=1e-7)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_text_beyond_a_float_and_names_like_the_querys_own_do_no_harm(dialect):
    names = ["tally_top", "tally_row", "tally_value_0", "tally_score_0", "value"]
    model = TableNB().fit(dict.fromkeys(names[:3], np.arange(60) % 2 + np.arange(60) / 99), LABELS)
    rows = dict.fromkeys(names, ("1e999", "-1e999", "0.2"))
    np.testing.assert_allclose(in_sql(model, dialect, rows), in_python(model, rows), atol=1e-7)


@pytest.mark.parametrize(
    ("cells", "kind", "mean"),
    [
        (["10001", "94111"], "number", 52056),
        (["02134", "94110"], "category", None),
        (["+12", "-2"], "number", 5),
        (["3", "#DIV/0!", "\\N", "NONE"], "number", 3),
        (["$70.25", "$(4.50)", "+ $250.00", "- $4.50"], "number", 77.8125),
        (["4.50 DR", "6.50 CR"], "number", 1),
        (["- 4,50", "1.234,50"], "number", 615),
        (["31/01/1970", "1 Feb 1970"], "date", 30.5 * 86_400),
        (["TRUE", "false"], "boolean", None),
    ],
)
def test_strings_are_one_kind_and_one_value_in_a_file_and_in_python(run, cells, kind, mean):
    from_file = trained(run, cells * (60 // len(cells)))
    from_strings = TableNB().fit(strings("train.csv").drop(columns="label"), LABELS)
    for model in (from_file, from_strings):
        assert model.columns_["x"] == kind
        assert model.describe().column("x").summary(-1).get("mean") == pytest.approx(mean)
    assert from_file.schema_.units == from_strings.schema_.units


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_scale_of_a_column_is_saved_shown_checked_and_can_be_declared(run, dialect):
    model = trained(run, [f"{40 + 50 * (row % 2) + row / 10}%" for row in range(60)])
    percents, fractions = {"x": ["42%", "95"], "other": [1.5] * 2}, {"x": [0.42, 0.95], "other": [1.5] * 2}
    expected = in_python(model, percents)
    assert model.predict(percents).tolist() == ["bad", "good"]
    assert "x (number, in %)" in run("describe", "m.tally").out
    assert '"x" in "%"' in run("export", "m.tally", "--sql", dialect, "--table", "rows").err
    np.testing.assert_allclose(in_sql(model, dialect, percents), expected, atol=1e-7)
    pd.DataFrame(fractions).to_csv("new.csv", index=False)
    assert '--unit "x=fraction"' in run("predict", "m.tally", "new.csv", status=2).err
    for rows in (fractions, {"x": 0.95, "other": 1.5}, read("new.csv")):
        with pytest.raises(InputError, match=r"may mean 0\.5% or 50%"):
            model.predict(rows)
    declared = load("m.tally", units={"x": "fraction"})
    query = run("export", "m.tally", "--sql", dialect, "--table", "rows", "--unit", "x=fraction").out
    for found in (
        by_command(run, "new.csv", "--unit", "x=fraction"),
        in_python(model, read("new.csv", units={"x": "fraction"})),
        in_python(declared, fractions),
        in_python(declared, read("new.csv")),
        in_python(declared, {"x": ["42%", "0.95"], "other": [1.5] * 2}),
        in_sql(declared, dialect, {"x": ["42%", "0.95"], "other": [1.5] * 2}),
        [row[-1] for row in run_query(dialect, query, "rows", pa.table(fractions))[1]],
    ):
        np.testing.assert_allclose(found, expected, atol=1e-7)


def test_small_percentages_are_not_taken_for_fractions(run):
    model = trained(run, [f"{0.2 + row % 2 * 2 + row / 100:.2f}%" for row in range(60)])
    assert model.score(read("train.csv").read_all(), LABELS) == 1
    assert model.predict({"x": 0.25, "other": 1.5}).tolist() == ["bad"]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_mark_that_was_given_for_missing_holds_everywhere(run, dialect):
    model = trained(run, ["-999", "3"] * 29 + ["2", "3"], "--missing=-999")
    expected = in_python(model, {"x": None, "other": 1.5})
    rows = {"x": [-999], "other": [1.5]}
    np.testing.assert_allclose([*in_python(model, rows), *in_sql(model, dialect, rows)], [*expected] * 2, atol=1e-7)


def test_learning_matches_categories_in_python_as_the_command_does(run):
    model = trained(run, ["Yes", "No"] * 30, "--kind", "x=category")
    more = pd.DataFrame({"x": ["YES", "no", "maybe", "N/A"] * 15, "other": 1.5, "label": LABELS})
    more.to_csv("more.csv", index=False)
    run("learn", "m.tally", "more.csv")
    model.partial_fit(more, LABELS)
    assert model.categories_of("x") == load("m.tally").categories_of("x") == ["No", "Yes", "maybe"]
    assert model.forget(more, LABELS).categories_of("x") == ["No", "Yes"]
