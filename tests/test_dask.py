"""Training on a real cluster of two worker processes gives the model that one machine does."""

import os
import signal
import socket
from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix

import tallybayes
from tallybayes import GaussianNB, InputError, MultinomialNB, TableNB, TextNB, cli
from tallybayes.dask import fit, predict, predict_proba

ROWS = 600
RANDOM = np.random.default_rng(0)
Y = np.r_[np.zeros(50, int), RANDOM.integers(3, size=ROWS - 50)]
X = RANDOM.poisson(1 + Y[:, None] * RANDOM.random(4)).astype(float)
WORDS = np.array(["good", "bad", "slow", "food", "cold", "kind", "late", "fine", "warm", "rude", "好"])
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(
    text=[" ".join(WORDS[RANDOM.integers(9, size=5) + label]) for label in Y],
    colour=WORDS[X[:, 0].astype(int) % 3],
    label=np.array(["x", "y", "z"])[Y],
    weight=RANDOM.integers(1, 4, ROWS) / 2,
)
# The first partition is empty and the second holds one class. There are enough for a tree of two levels.
SIZES = (0, 50, *[50] * 5, 0, *[60] * 5)
SIX = ["GaussianNB", "MultinomialNB", "ComplementNB", "BernoulliNB", "PoissonNB", "CategoricalNB"]
MODELS = {name: (getattr(tallybayes, name), list("abcd")) for name in SIX} | {
    "text": (TextNB, ["text"]),
    "textbook": (partial(TextNB, method="multinomial"), ["text"]),
    "table": (TableNB, ["a", "b", "colour"]),
    "naive table": (partial(TableNB, method="naive"), ["a", "b", "colour"]),
}


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def parts(frame):
    ends = np.cumsum(SIZES)
    return [frame[end - size : end] for size, end in zip(SIZES, ends, strict=True)]


def spread_out(frame):
    return dd.from_delayed([dask.delayed(part) for part in parts(frame)], meta=frame[:0])


def assert_same_model(model, expected, rows):
    assert_array_equal(model.classes_, expected.classes_)
    assert_array_equal(model.class_count_, expected.class_count_)
    for name in ("feature_count_", "vocabulary_", "n_categories_"):
        assert_array_equal(getattr(model, name, 0), getattr(expected, name, 0))
    assert_allclose(model.predict_proba(rows), expected.predict_proba(rows), rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_a_frame_gives_the_model_of_one_machine(client, name):
    new, columns = MODELS[name]
    frame = spread_out(FRAME[[*columns, "label", "weight"]])
    model, expected = fit(new(), frame, "label", "weight"), new().fit(FRAME[columns], FRAME.label, FRAME.weight)
    assert_same_model(model, expected, FRAME[columns])
    lazy = predict(model, frame)
    assert isinstance(lazy, dd.Series)
    assert lazy.compute().to_dict() == dict(enumerate(expected.predict(FRAME[columns])))


@pytest.mark.parametrize("name", SIX)
def test_an_array_gives_the_model_of_one_machine(client, name):
    rows = da.from_array(X, chunks=(SIZES, 3))
    model, expected = fit(MODELS[name][0](), rows, da.from_array(Y, chunks=77)), MODELS[name][0]().fit(X, Y)
    assert_same_model(model, expected, X)
    assert_array_equal(predict(model, rows).compute(), expected.predict(X))
    assert_allclose(predict_proba(model, rows).compute(), expected.predict_proba(X))


def test_sparse_blocks_series_and_unknown_sizes(client):
    frame, expected = spread_out(FRAME), MultinomialNB().fit(X, Y)
    assert_same_model(fit(MultinomialNB(), da.from_array(X, chunks=(99, 4)).map_blocks(csr_matrix), Y), expected, X)
    expected = MultinomialNB().fit(X, FRAME.label)
    assert_same_model(fit(MultinomialNB(), frame[list("abcd")].to_dask_array(), frame.label), expected, X)
    model = fit(TextNB(method="multinomial"), frame.text, frame.label)
    assert_allclose(predict_proba(model, frame.text).compute()[["x", "y", "z"]], model.predict_proba(FRAME.text))
    unsure = predict(model, frame.text, min_confidence=0.8).compute().isna()
    assert unsure.tolist() == [label is None for label in model.predict(FRAME.text, min_confidence=0.8)]


@pytest.mark.parametrize("min_confidence", [None, 0.8])
@pytest.mark.parametrize("labels", [FRAME.label, FRAME.label == "x", Y], ids=["strings", "booleans", "numbers"])
def test_predictions_are_written_to_parquet(labels, min_confidence, tmp_path):
    model = TextNB(method="multinomial").fit(FRAME.text, labels)
    predictions = predict(model, spread_out(FRAME).text, min_confidence).to_frame()
    predictions.to_parquet(tmp_path, compute_kwargs={"scheduler": "sync"})
    written = pq.read_table(tmp_path).sort_by("__null_dask_index__")
    assert written["prediction"].to_pylist() == model.predict(FRAME.text, min_confidence).tolist()


def test_lazy_predictions_are_those_of_the_model_as_it_was(client):
    model = GaussianNB().fit(X, Y)
    expected, lazy = model.predict(X), predict(model, da.from_array(X, chunks=(200, 4)))
    model.partial_fit(X, np.full(ROWS, 7))
    assert_array_equal(lazy.compute(), expected)


def test_bad_input_is_refused_and_changes_nothing(client):
    model, frame = MultinomialNB().fit(X, Y), spread_out(FRAME[["a", "label"]])
    for arguments, message in [
        ((frame, "lable"), 'Did you mean "label"'),
        ((FRAME, "label"), "Expected a Dask"),
        ((da.from_array(X), Y[:5]), "600 rows but 5 labels"),
        ((da.from_array(X), "label"), "no column"),
        ((frame[frame.a < 0], "label"), "nothing to learn"),
        ((frame.assign(a=-frame.a), "label"), "Negative values"),
    ]:
        with pytest.raises(InputError, match=message):
            fit(model, *arguments)
    assert_same_model(model, MultinomialNB().fit(X, Y), X)


@pytest.mark.parametrize("columns", [["text"], ["a", "b", "colour"]])
def test_the_command_trains_on_a_pattern_of_files(client, columns, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = FRAME[[*columns, "label"]].assign(label=FRAME.label.mask(FRAME.index == 599))
    for number, part in enumerate(parts(frame)[1:]):
        part.to_csv(f"part-{number:02}.csv", index=False)
    assert cli.run(["train", "part-*.csv", "--scheduler", client.scheduler.address, "-o", "cluster.tally"]) == 0
    said = capsys.readouterr().err
    assert "12 files among 2 workers" in said
    assert "1 row with no label skipped" in said
    assert cli.run(["train", *sorted(map(str, tmp_path.glob("*.csv"))), "-o", "alone.tally"]) == 0
    assert_same_model(tallybayes.load("cluster.tally"), tallybayes.load("alone.tally"), FRAME[columns])


def test_the_command_says_when_it_cannot_use_a_cluster(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tallybayes.pipeline.fitting.cluster._SECONDS_TO_CONNECT", 0.2)
    FRAME[["text", "label"]].to_csv("rows.csv", index=False)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        for data, message in [("-", "not in a pipe"), ("rows.csv", "Cannot reach a Dask scheduler")]:
            assert cli.run(["train", data, "--scheduler", address, "-o", "model.tally"]) == 2
            assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", ["MultinomialNB", "table"])
def test_killing_a_worker_loses_nothing_and_counts_nothing_twice(client, name, tmp_path):
    def kill_this_worker_once(partition):
        if 300 in partition.index and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return partition

    new, columns = MODELS[name]
    client.wait_for_workers(2)
    frame = spread_out(FRAME[[*columns, "label"]])
    model = fit(new(), frame.map_partitions(kill_this_worker_once, meta=frame._meta), "label")
    assert (tmp_path / "killed").exists()
    assert_same_model(model, new().fit(FRAME[columns], FRAME.label), FRAME[columns])


def test_predictions_obey_the_cutoff():
    model = GaussianNB().fit(X, Y).tune_cutoff(X, Y, positive=2, recall=0.9)
    found = predict(model, da.from_array(X, chunks=(200, 4))).compute(scheduler="sync")
    assert_array_equal(found == 2, model.predict_proba(X)[:, 2] >= model.cutoff_.probability)
    assert (found != model.predict_proba(X).argmax(axis=1)).any()


def test_lists_of_labels_survive_dask_and_parquet(tmp_path):
    tags = [["cheese", "sauce"], ["bread"]] * 9
    frame = dd.from_pandas(pd.DataFrame({"text": ["melt cheese", "knead dough"] * 9, "label": tags}), npartitions=2)
    model = tallybayes.dask.fit(tallybayes.MultiLabelNB(), frame, "label")
    assert model.classes_.tolist() == ["bread", "cheese", "sauce"]
    tallybayes.dask.predict(model, frame).to_frame().to_parquet(tmp_path / "out")
    assert [*map(sorted, pq.read_table(tmp_path / "out")["prediction"].to_pylist())] == tags
