import math
from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score

from tallybayes import ForgetError, InputError, MultiLabelNB, load
from tallybayes.text.multilabel import tuning
from tallybayes.text.tokenize.documents import read_documents
from tallybayes.text.tokenize.encoder import EncoderOptions, encode_all
from tallybayes.text.tokenize.vocabulary import Vocabulary

TEXTS = ["melt cheese into the sauce", "knead the dough", "hello", "cheese on dough"]
TAGS = [["sauce", "cheese"], ["bread"], [], ["bread", "cheese"]]
MATRIX = np.array([[0, 1, 1], [1, 0, 0], [0, 0, 0], [1, 1, 0]])


def tagged(rows, seed=0, labels=12, signal=0.7):
    """Each label has five words of its own, one of which a row with that label has with the chance `signal`."""
    random = np.random.default_rng(seed)
    tags = [np.flatnonzero(random.random(labels) < 0.8 / np.arange(2, labels + 2)).tolist() for _ in range(rows)]
    texts = []
    for row in tags:
        words = [f"t{label}x{random.integers(5)}" for label in row if random.random() < signal]
        texts.append(" ".join(random.permutation([*words, *(f"w{n}" for n in random.integers(400, size=8))])))
    return texts, tags


def features_of(text):
    tokens = text.split()
    return set(tokens) | set(zip(["", *tokens], tokens, strict=False))


@cache
def length_of(text):
    """Its distinct tokens, which the encoder counts by their hashes."""
    return encode_all(read_documents([text]), EncoderOptions(once=True), Vocabulary()).lengths.item()


def plain_channels(texts, tags, text, label, scorer):
    """The channels of one document and label, straight from their definitions."""
    (_, unit, alpha), totals, counts = scorer.corpus, Counter(), Counter()
    for other, labels in zip(texts, tags, strict=True):
        for feature in features_of(other):
            totals[feature] += (share := (1 << 28) / unit / math.sqrt(length_of(other)))
            counts[feature] += share * (label in labels)
    p, scale = (sum(label in row for row in tags) + 0.5) / (len(tags) + 1), length_of(text) ** -0.5
    sums, lift, gain = np.zeros((2, 2)), 0, 0
    for feature in features_of(text) & totals.keys():
        c, t, is_pair = counts[feature], totals[feature], isinstance(feature, tuple)
        q = (c + alpha * p) / (t + alpha)
        odds = math.log(q / (1 - q) * (1 - p) / p) if c else -math.log1p(t / alpha)
        sums[int(is_pair)] += scale * odds, scale * (q - p)
        lift, gain = max(lift, math.log(q / p) * (not is_pair)), max(gain, q**0.5 * math.log(q / p))
    return np.array([1, math.log(p / (1 - p)), scale, *sums.ravel(), lift, lift**0.5, gain, gain**0.5])


@pytest.mark.parametrize("labels", [1, 5, 40])
def test_scores_are_the_weighted_channels(labels):
    texts, tags = tagged(150, labels=labels)
    model, queries = MultiLabelNB().fit(texts, tags), tagged(3, 1, labels)[0]
    weights = model.tuning_.weights
    scores = (
        np.array(
            [[plain_channels(texts, tags, q, label, model._scorer()) for label in model.classes_] for q in queries]
        )
        @ weights[:11]
    )
    expected = scores + weights[11] * scores.max(axis=1, keepdims=True)
    few = model.predict_joint_log_proba(queries)
    np.testing.assert_allclose(few, expected, atol=1e-4)
    np.testing.assert_array_equal(model.predict_joint_log_proba(queries + texts * 3)[:3], few)  # Now by the table.
    np.testing.assert_allclose(model.predict_proba(queries), expit(few))
    np.testing.assert_allclose(np.exp(model.predict_log_proba(queries)), expit(few))


def test_a_row_is_left_out_exactly():
    texts, tags = tagged(60, labels=5)
    model = MultiLabelNB().fit(texts, tags)
    counts, scorer = model._fitted().counts, model._scorer()
    sample = model._sample(*model._read_batch(texts, tags), None)
    pairs = tuning.left_out(counts.tally, counts.classes, sample, True, scorer, 1)
    for row, code, evidence, is_true in list(zip(pairs.rows, pairs.labels, pairs.evidence, pairs.is_true, strict=True))[
        :40
    ]:
        at, label = texts.index(sample.rows.documents.text(row)), model.classes_[code]
        expected = plain_channels(texts[:at] + texts[at + 1 :], tags[:at] + tags[at + 1 :], texts[at], label, scorer)
        np.testing.assert_allclose(evidence, expected, atol=1e-4)
        assert is_true == (label in tags[at])


@pytest.mark.parametrize(("rows", "signal", "copies"), [(2000, 0.7, 0), (1000, 0.7, 1), (1000, 0, 0), (1000, 0, 1)])
def test_probabilities_and_the_estimate_are_honest(rows, signal, copies):
    (texts, tags), (new, true) = tagged(rows, signal=signal), tagged(3000, 1, signal=signal)
    model = MultiLabelNB().fit(texts + [f"re {text}" for text in texts] * copies, tags * (1 + copies))
    chances = model.predict_proba(new)
    is_true = np.array([[label in row for label in model.classes_] for row in true])
    for low, high in (0, 0.1), (0.1, 0.3), (0.3, 0.8), (0.8, 1.1):
        if (band := (chances >= low) & (chances < high)).sum() > 200:
            assert is_true[band].mean() == pytest.approx(chances[band].mean(), abs=0.08)
    assert model.tuning_.accuracy == pytest.approx(is_true[np.arange(3000), chances.argmax(axis=1)].mean(), abs=0.04)
    assert model.describe().to_dict()["tuning"]["micro_f1"] == pytest.approx(model.score(new, true), abs=0.04)
    assert (
        model.score(new, true)
        > max(f1_score(is_true, chances >= at / 20, average="micro") for at in range(1, 12)) - 0.02
    )


def test_learning_in_parts_keeps_the_tuning_right():
    (texts, tags), (new, true) = tagged(3000), tagged(2000, 1)
    whole, model = MultiLabelNB().fit(texts, tags), MultiLabelNB().partial_fit(["no label yet"], [[]])
    assert model.predict(["no label"]) == [[]]
    for start in range(0, 3000, 25):
        model.partial_fit(texts[start : start + 25], tags[start : start + 25])
    merged = MultiLabelNB().fit(texts[:1500], tags[:1500]).merge(MultiLabelNB().fit(texts[1500:], tags[1500:]))
    for other in (
        model,
        merged,
        MultiLabelNB().fit(texts[:50], tags[:50]).partial_fit(texts[50:], tags[50:]).tune(texts, tags),
    ):
        assert other.score(new, true) == pytest.approx(whole.score(new, true), abs=0.015)
    assert model.tuning_.accuracy == pytest.approx(whole.tuning_.accuracy, abs=0.05)


def test_a_handful_of_rows_get_their_own_labels():
    model = MultiLabelNB().fit(TEXTS, TAGS)
    assert list(map(sorted, model.predict(TEXTS))) == list(map(sorted, TAGS))
    np.testing.assert_allclose(model.predict_proba(["", None, "unheard"]), [[0.5, 0.5, 0.25]] * 3)
    assert model.predict([]) == []


@pytest.mark.parametrize(
    "form",
    [
        lambda tags: [set(row) for row in tags],
        lambda tags: ([*row, *row] for row in tags),
        lambda tags: [row[0] if len(row) == 1 else row for row in tags],
        lambda tags: pd.Series([np.array(row, object) for row in tags]),
        lambda tags: pd.DataFrame({"tags": tags}),
        lambda tags: pa.array([["x"], *tags])[1:],
        pl.Series,
    ],
)
def test_lists_of_any_kind_give_one_model(form):
    expected = MultiLabelNB().fit(TEXTS, TAGS)
    model = MultiLabelNB().fit(TEXTS, form(TAGS))
    assert model.classes_.tolist() == ["bread", "cheese", "sauce"]
    np.testing.assert_array_equal(model.predict_proba(TEXTS), expected.predict_proba(TEXTS))


@pytest.mark.parametrize(
    "form", [np.array, np.ndarray.tolist, lambda y: y > 0, sparse.csr_matrix, sparse.coo_array, pl.DataFrame]
)
def test_an_indicator_matrix_is_answered_with_one(form, tmp_path):
    matrix = np.insert(MATRIX, 1, 0, axis=1)
    MultiLabelNB().fit(TEXTS, form(matrix)).save(tmp_path / "model.tally")
    model = load(tmp_path / "model.tally")
    answer = model.predict(TEXTS)
    assert sparse.issparse(answer) == sparse.issparse(form(matrix))
    np.testing.assert_array_equal(sparse.coo_array(answer).toarray(), matrix)
    assert not model.predict_proba(TEXTS)[:, 1].any()
    assert model.forget(TEXTS[:1], matrix[:1]).predict(TEXTS).shape == (4, 4)
    with pytest.raises(InputError, match="3 columns, but the model has 4"):
        model.partial_fit(TEXTS, MATRIX)


def test_a_frame_keeps_the_order_of_its_columns():
    frame = pd.DataFrame(MATRIX, columns=["z", "a", "m"])
    model = MultiLabelNB().fit(TEXTS, frame).partial_fit(TEXTS, frame[["m", "z", "a"]])
    assert model.classes_.tolist() == ["z", "a", "m"]
    np.testing.assert_array_equal(model.predict(TEXTS), MATRIX)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([["a"], None, [], []], "Row 1 has None"),
        ([["a"], [], ["b", float("nan")], []], "Row 2 has None"),
        (MATRIX * 2, "only 0 and 1"),
        (TAGS[:3], "4 rows but 3 labels"),
        ([{"a": 1}] * 4, "must be a list"),
        (None, "requires y"),
    ],
)
def test_wrong_labels_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        MultiLabelNB().fit(TEXTS, y)


@pytest.mark.parametrize("labels", [["sauce"], [], ["sauce", "cheese", "bread"], ["sauce", "cheese", "new"]])
def test_a_row_is_forgotten_only_with_all_its_labels(labels):
    model = MultiLabelNB().fit(TEXTS, TAGS)
    with pytest.raises(ForgetError):
        model.forget(TEXTS[:1], [labels])
    assert model.forget(TEXTS[:1], TAGS[:1]).classes_.tolist() == ["bread", "cheese"]
    assert "melt" not in model.vocabulary_


@given(st.sampled_from([0, 0.05, 0.25, 0.5, 0.9, 1]), st.integers(0, 3))
def test_the_labels_given_are_those_that_reach_the_cutoff(cutoff, seed):
    model, texts = MultiLabelNB(min_confidence=cutoff).fit(*tagged(40, seed)), ["", *tagged(20, 9)[0]]
    expected = [
        [model.classes_[at] for at in np.argsort(-row, kind="stable") if row[at] >= cutoff]
        for row in model.predict_proba(texts)
    ]
    assert model.predict(texts) == expected == model.set_params(min_confidence=None).predict(texts, cutoff)


def test_an_explanation_adds_up_and_names_the_word():
    model = MultiLabelNB().fit(*tagged(500))
    for text in "w1 t3x0 w2 t0x1 unheard", "unheard", *tagged(5, 1)[0]:
        found = model.explain(text)
        np.testing.assert_allclose(
            expit(found.base + sum(term.scores for term in found.terms)), model.predict_proba([text])[0]
        )
        assert found.prediction == model.predict([text])[0] == found.to_dict()["prediction"]
        if found.terms:
            assert np.ptp(found.evidence.terms[-1].scores) < 1e-4
        assert "Decision" in str(model.show_work(text))
        assert "no ← → yes" in str(found)
        assert found.to_html()
    assert "t3x0" in str(model.explain("w1 t3x0 w2 t0x1", against=3)).split("tuned bias")[1].splitlines()[1]
    assert {feature[:3] for feature, _ in model.top_features(3)[2]} == {"t2x"}
    assert model.describe().column("text").summary(-1)["count"] == 500


def test_it_works_in_scikit_learn():
    texts, tags = tagged(600)
    matrix = np.array([[label in row for label in range(12)] for row in tags], int)
    scores = cross_val_score(clone(MultiLabelNB()), texts, matrix, cv=2, scoring="f1_micro")
    np.testing.assert_allclose(scores, cross_val_score(MultiLabelNB(), texts, matrix, cv=2))
    assert scores.min() > 0.6


def test_pruning_counts_a_document_once_whatever_its_labels():
    model = MultiLabelNB(ngrams=1).fit(TEXTS[:2], TAGS[:2]).partial_fit(TEXTS[2:], TAGS[2:])
    assert model.prune(min_count=2).vocabulary_ == ["cheese", "dough", "the"]
