"""Models saved by every released format version must open, whole, for ever.

Never remake the files of a released version. For a new one, run this file: python -m tests.formats.test_saved_models
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tallybayes
from tallybayes.core.storage.modelfile import VERSION
from tallybayes.mail.message import read_message
from tests.formats.orders import write_orders

HERE = Path(__file__).parent
LABELS = ["low", "mid", "high"] * 20
COUNTS = [[row % 3 * 2 + row % 2, row % 5, row * row % 7] for row in range(60)]
TEXTS = [f"The extraordinary w{a} 很{'好坏慢快贵冷'[a]} w{b} ＦＲＥＥ v{c}!" for a, b, c in COUNTS]
TABLE = [
    {
        "size": a + row / 60,
        "code": f"c{b}",
        "on": c > 1,
        "day": f"2020-{a + 1:02}-{row % 28 + 1:02}",
        "note": TEXTS[row],
    }
    for row, (a, b, c) in enumerate(COUNTS)
]
TABLE = [row | {"count": c, "gap": None if b == 0 else c / 2} for row, (_, b, c) in zip(TABLE, COUNTS, strict=True)]
KINDS = {"note": "text", "count": "poisson", "gap": "kernel"}

MODELS = {
    "text-auto": (tallybayes.TextNB(), TEXTS),
    "text-nbsvm": (tallybayes.TextNB("nbsvm"), TEXTS),
    "text-multinomial": (tallybayes.TextNB("multinomial", ngrams=3, stop_words=["the"]), TEXTS),
    "text-bernoulli": (tallybayes.TextNB("bernoulli", vocabulary=["w1", "很好", "unseen"]), TEXTS),
    "text-complement": (tallybayes.TextNB("complement", class_prior=[0.2, 0.3, 0.5]), TEXTS),
    "table-auto": (tallybayes.TableNB(columns={"note": "text"}), TABLE),
    "table-naive": (tallybayes.TableNB("naive", columns=KINDS), TABLE),
} | {
    name.lower(): (getattr(tallybayes, f"{name}NB")(), COUNTS)
    for name in ("Multinomial", "Bernoulli", "Complement", "Categorical", "Gaussian", "Poisson")
}

MAIL = [
    read_message(f"Message-ID: <{row}@example.org>\nSubject: hi\n\n{text}".encode()).text
    for row, text in enumerate(TEXTS)
]
TAGS = [[label, "odd"][: 1 + row % 2] for row, label in enumerate(LABELS)]
SINCE_VERSION_2 = {
    "mail": (tallybayes.TextNB(), MAIL),
    "multilabel": (tallybayes.MultiLabelNB(), TEXTS),
    "text-unlabelled": (tallybayes.TextNB(), TEXTS),
    "table-cutoff": (
        tallybayes.TableNB(),
        [{"rate": f"{a * 30 + b}%", "shop": f"{'abc'[a // 2] * 4}*{c}x{b}"} for a, b, c in COUNTS],
    ),
}
EVERY = MODELS | SINCE_VERSION_2
SAVED = [(version, name) for version in range(1, VERSION + 1) for name in (MODELS if version == 1 else EVERY)]


def labels_of(name):
    return TAGS if name == "multilabel" else LABELS


@pytest.mark.parametrize(("version", "name"), SAVED)
def test_a_saved_model_gives_its_answers_and_still_holds_its_rows(version, name):
    folder, X = HERE / f"version-{version}", EVERY[name][1]
    model = tallybayes.load(folder / f"{name}.tally")
    expected = json.loads((folder / "scores.json").read_text())[name]
    np.testing.assert_allclose(model.predict_log_proba(X[:3]), expected, rtol=1e-7, atol=1e-9)
    if name == "table-cutoff":
        assert (model.cutoff_, model.schema_.units["rate"]) == (("low", 0.25), "%")
    if name == "mail":
        assert model.partial_fit(X, LABELS).class_count_.tolist() == [20, 20, 20]
    if name != "text-nbsvm":
        classes = 4 if name == "multilabel" else 3
        assert model.forget(X[3:], labels_of(name)[3:]).class_count_.tolist() == [1] * classes


@pytest.mark.parametrize("name", ["table", "naive", "text"])
def test_a_model_from_the_first_commands_still_reads_its_file(run, name):
    """Version 1 kept the spellings, units and columns among the notes."""
    write_orders()
    shutil.copy(HERE / "version-1-more" / f"{name}.tally", "m.tally")
    expected = json.loads((HERE / "version-1-more" / "probabilities.json").read_text())[name]
    assert [float(row["probability"]) for row in run("predict", "m.tally", "orders.csv").rows[:12]] == pytest.approx(
        expected
    )
    model = tallybayes.load("m.tally")
    assert (model.schema_.label, model.notes) == ("label", {})
    strings = pd.read_csv("orders.csv", sep=";", dtype=str, keep_default_na=False)
    assert model.predict_proba(strings).max(axis=1)[:12] == pytest.approx(expected)
    assert "No rows" in run("forget", "m.tally", "orders.csv").err


def test_two_encodings_that_version_1_learnt_apart_stay_apart():
    model, X, y = (
        tallybayes.load(HERE / "version-1-more" / "accents.tally"),
        {"x": ["\xe9", "e\u0301"] * 30},
        ["a", "b"] * 30,
    )
    assert model.predict(X).tolist() == y
    assert not model.forget(X, y).class_count_.any()


if __name__ == "__main__":
    (new := HERE / f"version-{VERSION}").mkdir()
    for name, (model, X) in EVERY.items():
        model.fit(X, labels_of(name), **{"unlabelled": [f"{text} more" for text in X]} if "unlabelled" in name else {})
        (model.tune_cutoff(positive="low", at=0.25) if "cutoff" in name else model).save(new / f"{name}.tally")
    scores = {name: model.predict_log_proba(X[:3]).tolist() for name, (model, X) in EVERY.items()}
    (new / "scores.json").write_text(json.dumps(scores, indent=1) + "\n")
