import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import tallybayes as tb


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    left = random.random(400) < 0.2
    cells = zip(random.normal(left).round(2), random.integers(1, 4, 400), left, strict=True)
    return [
        (f"c{n}", f"shop {n % 9}", f"2024-{n % 12 + 1:02}-01", calls, seats, "yes" if has_left else "no")
        for n, (calls, seats, has_left) in enumerate(cells)
    ]


@pytest.fixture
def churn(run, write_csv, rows):
    write_csv("churn.csv", [("id", "shop", "day", "calls", "seats", "left"), *rows])
    run("train", "churn.csv", "--label", "left", "-o", "churn.tally")
    return "churn.tally"


def test_every_command_obeys_the_cutoff(run, churn):
    printed = run("cutoff", churn, "churn.csv", "--positive", "yes", "--recall", 0.8).out
    cutoff = tb.load(churn).cutoff_.probability
    assert f"at least {cutoff}." in printed
    assert "and misses" in printed
    answers = run("predict", churn, "churn.csv", "--probabilities").rows
    flagged = [row for row in answers if row["prediction"] == "yes"]
    assert flagged == [row for row in answers if float(row["probability_yes"]) >= cutoff]
    found = run("evaluate", churn, "churn.csv", "--json").json
    assert sum(cell["rows"] for cell in found["confusion"] if cell["prediction"] == "yes") == len(flagged)
    doubtful = min(flagged, key=lambda row: float(row["probability"]))
    assert float(doubtful["probability"]) < 0.5
    assert run("explain", churn, "churn.csv", "--where", f"id={doubtful['id']}", "--json").json["prediction"] == "yes"
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (id, shop, day, calls, seats)")
        database.executemany("INSERT INTO t VALUES (:id, :shop, :day, :calls, :seats)", answers)
        in_sql = database.execute(run("export", churn, "--sql", "sqlite", "--table", "t", "--probabilities").out)
        assert [(row[5], pytest.approx(row[8])) for row in in_sql] == [
            (row["prediction"], float(row["probability_yes"])) for row in answers
        ]
    run("cutoff", churn, "--remove")
    assert tb.load(churn).cutoff_ is None


def test_a_refused_target_leaves_the_file_as_it_was(run, churn):
    before = Path(churn).read_bytes()
    error = run("cutoff", churn, "churn.csv", "--positive", "yes", "--false-positive-rate", 0.0001, status=2).err
    assert "The nearest that they can is" in error
    assert Path(churn).read_bytes() == before


def test_learning_says_once_that_the_target_is_no_longer_known_to_hold(run, churn):
    assert run("cutoff", churn, "churn.csv", "--positive", "yes", "--costs", "1,4", "--json").json["probability"] == 0.2
    assert "stays at 0.2" in run("learn", churn, "churn.csv").err
    assert "cutoff" not in run("learn", churn, "churn.csv").err


def test_a_filter_with_a_cutoff_is_not_unsure(run):
    tb.TextNB("multinomial").fit(["plan a", "plan b"], ["ham", "spam"]).save("mail.tally")
    assert "unsure" in run("filter", "mail.tally", stdin=b"Subject: x\n\na\n").out
    run("cutoff", "mail.tally", "--positive", "spam", "--at", 0.3)
    assert "X-Tallybayes: spam" in run("filter", "mail.tally", stdin=b"Subject: x\n\na\n").out


def test_where_needs_exactly_one_row(run, churn):
    assert "such as 2, 11" in run("explain", churn, "churn.csv", "--where", "shop=shop 1", status=2).err
    assert "No row" in run("explain", churn, "churn.csv", "--where", "id=nobody", status=2).err


def test_crossval_is_that_of_python(run, churn):
    source = tb.read("churn.csv", label="left")
    for option, keyword, column in ("--group", "groups", "shop"), ("--time", "time", "day"):
        found = run("crossval", "churn.csv", "--label", "left", option, column, "--folds", 3, "--json").json
        assert found == tb.crossval(tb.TableNB(), source, folds=3, **{keyword: column}).to_dict()
    assert found["rows"] < 400
    assert '"yes" is' in run("crossval", "churn.csv", "--label", "left").out


def test_weights_come_from_a_column_in_learning_and_forgetting(run, churn, rows, write_csv):
    run("train", "churn.csv", "--label", "left", "--weights", "seats", "-o", "a.tally")
    model, seats = tb.load("a.tally"), sum(row[4] for row in rows)
    assert ("seats" not in model.columns_, model.class_count_.sum()) == (True, seats)
    assert tb.train("churn.csv", label="left", weights="seats").class_count_.sum() == seats
    assert run("evaluate", "a.tally", "churn.csv", "--json").json["accuracy"] == model.score(tb.read("churn.csv"))
    run("cutoff", "a.tally", "churn.csv", "--positive", "yes", "--recall", 0.5, "--learnt")
    run("forget", "a.tally", write_csv("a.csv", [("id", "shop", "day", "calls", "seats", "left"), *rows[:9]]))
    assert tb.load("a.tally").class_count_.sum() == sum(row[4] for row in rows[9:])


@pytest.mark.parametrize("weight", ["", "-1", "many"])
def test_a_bad_weight_is_refused_with_its_row(run, write_csv, weight):
    write_csv("a.csv", [("text", "n", "label"), ("good", 2, "up"), ("slow", weight, "down")])
    assert "row 2" in run("train", "a.csv", "--weights", "n", "-o", "a.tally", status=2).err


def test_priors_are_options(run, churn):
    def log_odds(*options):
        run("train", "churn.csv", "--label", "left", *options, "-o", "a.tally")
        return np.diff(tb.load("a.tally").predict_log_proba(tb.read("churn.csv"))[0])[0]

    given = log_odds("--class-prior", "yes=0.01", "--class-prior", "no=0.99")
    assert given - log_odds("--no-fit-prior") == pytest.approx(np.log(1 / 99))
    assert (
        'no value for class "no"'
        in run("train", "churn.csv", "--class-prior", "yes=0.1", "-o", "a.tally", status=2).err
    )
