"""What the commands do, from Python."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tallybayes as tb
from tallybayes.sources import decoding

ROWS = 120
TICKETS = pd.DataFrame(
    {
        "id": [f"T-{row}" for row in range(ROWS)],
        "subject": [f"{['refund my order', 'cannot log in'][row % 2]} number {row}" for row in range(ROWS)],
        "body": [
            None if row % 9 == 0 else f"please {['pay me back', 'reset it'][row % 2]} {row}" for row in range(ROWS)
        ],
        "queue": np.arange(ROWS) % 2,
    }
)
COUNTS = pd.DataFrame({"a": np.arange(ROWS) % 2 * 3, "b": np.arange(ROWS) % 5, "label": np.arange(ROWS) % 2})


@pytest.fixture(autouse=True)
def _files(run):
    TICKETS.to_csv("tickets.csv", index=False)
    COUNTS.to_csv("counts.csv", index=False)


def test_train_and_evaluate_do_what_the_commands_do(run, caplog):
    run("train", "tickets.csv", "--label", "queue", "-o", "command.tally")
    with caplog.at_level(logging.INFO, "tallybayes"):
        model = tb.train("tickets.csv", label="queue")
    assert 'text "subject", "body"' in caplog.text
    model.save("python.tally")
    assert isinstance(model, tb.TextNB)
    assert Path("python.tally").read_bytes() == Path("command.tally").read_bytes()
    expected = run("evaluate", "command.tally", "tickets.csv", "--json").json
    assert tb.evaluate(model, tb.read("tickets.csv")).to_dict() == expected
    assert tb.evaluate(model, TICKETS, TICKETS.queue).to_dict() == expected
    assert model.score(TICKETS, TICKETS.queue) == model.score(tb.read("tickets.csv")) == 1


def test_a_text_model_of_several_columns_takes_them_in_python():
    model = tb.train("tickets.csv", label="queue", columns=["subject", "body"])
    expected = model.predict_proba(tb.read("tickets.csv"))
    for X in (TICKETS, pl.from_pandas(TICKETS), TICKETS.to_dict("records"), TICKETS.rename(columns=str.upper)):
        np.testing.assert_allclose(model.predict_proba(X), expected)
    assert model.explain(TICKETS.iloc[1]).prediction == model.explain(TICKETS.iloc[1].to_dict()).prediction == "1"
    assert model.predict(["refund"]).tolist() == ["0"]
    with pytest.raises(tb.InputError, match='no column "body"'):
        model.predict(TICKETS.drop(columns="body"))


@pytest.mark.parametrize(
    "name", ["Multinomial", "Bernoulli", "Complement", "Categorical", "Gaussian", "Poisson", "Table"]
)
def test_every_model_takes_a_source(name, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 200)
    new, source, X, y = getattr(tb, f"{name}NB"), tb.read("counts.csv"), COUNTS[["a", "b"]], COUNTS.label
    expected = new().fit(X, y)
    for model in (
        new().fit(source),
        new().fit(source, y),
        new().partial_fit(source).partial_fit(source).forget(source),
    ):
        assert model.class_count_.tolist() == [60, 60]
        np.testing.assert_allclose(
            model.predict_proba(source), expected.predict_proba(X), atol=0.02 * (name == "Table") + 1e-9
        )
    assert expected.predict(source).tolist() == expected.predict(X).tolist()
    assert expected.score(source) == expected.score(X, y)
    assert new().fit(source, sample_weight=y + 1).class_count_.tolist() == [60, 120]


def test_a_source_that_fails_late_changes_nothing(monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 200)
    model = tb.MultinomialNB().fit(tb.read("counts.csv"))
    Path("bad.csv").write_text(Path("counts.csv").read_text() * 3 + "1,2\n")
    with pytest.raises(tb.InputError, match="line 364"):
        model.partial_fit(tb.read("bad.csv"))
    with pytest.raises(tb.InputError, match="120 rows, but there are 121 labels"):
        model.partial_fit(tb.read("counts.csv"), [0] * 121)
    assert model.class_count_.tolist() == [60, 60]


def test_classes_may_be_paths():
    Path("up.txt").write_text("good food\nquick, and tasty\n")
    Path("down.txt").write_text("cold food\n")
    model = tb.train(classes={"up": "up.txt", "down": ["down.txt"]}, method="multinomial")
    assert model.predict(tb.read("up.txt")).tolist() == ["up", "up"]
    assert model.explain(tb.read("down.txt")).prediction == "down"


def test_mistakes_are_named():
    with pytest.raises(tb.InputError, match="Use TableNB"):
        tb.TextNB().fit(tb.read("counts.csv"))
    with pytest.raises(tb.InputError, match="For data in memory"):
        tb.train(COUNTS)
    with pytest.raises(TypeError, match="seperator"):
        tb.train("counts.csv", seperator=";")


@pytest.mark.parametrize("held", [0, 1 << 18, 1 << 26])
def test_a_long_table_in_batches_gives_the_model_of_its_rows_at_once(tmp_path, monkeypatch, held):
    rows = [
        f"{row % 97},{['a', ' b', '', 'NA'][row % 7 % 4]},?,{row % 3},{'xy'[row * row % 7 % 2]}"
        for row in range(12_000)
    ]
    (path := tmp_path / "long.csv").write_text("\n".join(["size,kind,unknown,code,label", *rows]))
    monkeypatch.setattr("tallybayes.pipeline.fitting.training._MOST_KEPT_BYTES", 0)
    expected = tb.train(path, kinds={"code": "category"})
    monkeypatch.undo()
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 50_000)
    monkeypatch.setattr("tallybayes.table.inputs.survey._MOST_BYTES_HELD", held)
    model, source = tb.train(path, kinds={"code": "category"}), tb.read(path)
    assert model.columns_ == expected.columns_
    np.testing.assert_allclose(model.predict_proba(source), expected.predict_proba(source), atol=1e-6)
