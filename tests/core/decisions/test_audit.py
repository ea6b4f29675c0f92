import numpy as np
import pandas as pd
import pytest

import tallybayes as tb
from tests.text.test_unlabelled import topical


def with_wrong_labels(X, labels):
    wrong = np.random.default_rng(0).permutation(len(labels))[: len(labels) // 20]
    given = labels.copy()
    given[wrong] = np.where(labels[wrong] == "a", "b", "a")
    return X, given, labels, wrong


def table(rows=600):
    random = np.random.default_rng(1)
    codes = random.integers(3, size=rows)
    frame = pd.DataFrame({"size": 5 * codes + random.normal(size=rows), "noise": random.normal(size=rows)})
    return frame, np.array(["a", "b", "c"])[codes]


TEXT, TABLE = with_wrong_labels(*topical(800, 0, signal=0.5)), with_wrong_labels(*table())


@pytest.mark.parametrize(
    ("model", "case"),
    [
        (tb.TextNB(), TEXT),
        (tb.TextNB("multinomial"), TEXT),
        (tb.TableNB(), TABLE),
        (tb.TableNB("naive"), TABLE),
        (tb.GaussianNB(), TABLE),
    ],
)
def test_changed_labels_come_first(model, case):
    X, given, true, wrong = case
    before = model.fit(X, given).predict_proba(X)
    found = model.audit(X, given).to_pandas()
    assert list(found) == ["row", "label", "probability", "suggestion"]
    assert sorted(found.row) == list(range(len(given)))
    assert found.probability.is_monotonic_increasing
    assert (found.label == given[found.row]).all()
    first = found[: len(wrong)]
    assert first.row.isin(wrong).mean() > 0.8
    assert (first.suggestion == true[first.row]).mean() > 0.8
    np.testing.assert_allclose(model.predict_proba(X), before, atol=1e-12)


@pytest.mark.parametrize("method", ["auto", "multinomial"])
def test_a_row_is_scored_without_itself(method):
    texts = topical(300, 0, signal=0)[0]
    labels = np.random.default_rng(0).integers(2, size=300)
    found = tb.TextNB(method).fit(texts, labels).audit(texts, labels).to_pandas()
    assert (found.label == found.suggestion).mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("method", ["auto", "multinomial", "nbsvm"])
def test_new_rows_and_new_labels_are_scored_as_they_are(method):
    model, (texts, labels) = tb.TextNB(method).fit(*TEXT[:2]), topical(30, 5)
    labels[3] = "z"
    learnt = False if method == "multinomial" else None  # Its few, large counts could give back these rows too.
    found, chances = model.audit(texts, labels, learnt=learnt).sort_by("row").to_pandas(), model.predict_proba(texts)
    expected = [0 if label == "z" else row["abc".index(label)] for row, label in zip(chances, labels, strict=True)]
    np.testing.assert_allclose(found.probability, expected, atol=1e-4)
    assert found.suggestion.tolist() == model.predict(texts).tolist()
    assert len(model.audit([], [])) == 0


def test_a_source_keeps_its_row_numbers_past_rows_with_no_label(tmp_path):
    texts, given, _, _ = TEXT
    pd.DataFrame({"text": ["skipped", *texts], "label": [None, *given]}).to_csv(tmp_path / "rows.csv", index=False)
    model = tb.TextNB().fit(texts, given)
    with pytest.warns(UserWarning, match="no label"):
        found = model.audit(tb.read(tmp_path / "rows.csv"))
    assert (found["row"].to_numpy() - 1).tolist() == model.audit(texts, given)["row"].to_pylist()


def test_the_rows_worth_labelling_are_the_least_sure_and_all_differ():
    model, texts = tb.TextNB().fit(*topical(40, 1)), topical(200, 2)[0]
    two = np.sort(model.predict_proba(texts), axis=1)[:, -2:]
    assert model.worth_labelling(texts * 2, 15).tolist() == np.argsort(two[:, 1] - two[:, 0])[:15].tolist()


def test_what_cannot_be_audited_says_so():
    with pytest.raises(tb.InputError, match="multi-label"):
        tb.MultiLabelNB().fit(["x"], [["a"]]).audit(["x"], [["a"]])
    with pytest.raises(tb.InputError, match="nbsvm"):
        tb.TextNB("nbsvm").fit(*TEXT[:2]).audit(*TEXT[:2])
