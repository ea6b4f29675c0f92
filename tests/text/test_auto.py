from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.optimize import minimize

from tallybayes import InputError, TextNB, load
from tallybayes.core.inputs.labels import read_labels
from tallybayes.text.methods import auto, near_copies, svm
from tallybayes.text.tokenize.documents import read_documents
from tallybayes.text.tokenize.fields import SECTION_BREAK
from tests.text import reference

DOCUMENTS = st.lists(st.sampled_from(["a", "b", "c", "d", "e", "好", "看", "!", SECTION_BREAK]), max_size=6).map(
    " ".join
)
EXAMPLES = st.lists(st.tuples(DOCUMENTS, st.integers(0, 2)), max_size=12)
ANCHORS = [("x", 0), ("x y", 0), ("y", 1), ("y z", 1), ("z", 2), ("z x", 2)]  # No class is ever left empty.
# Each has more counts than are weighed at once.
LONG = [(" ".join(np.random.default_rng(row).choice(list("abcdefghijklmnop"), 400)), row % 3) for row in range(4)]


def corpus(rows, shares=(0.5, 0.5), seed=0):
    """Documents of common words and a few topical ones, which are repeated so as to mislead plain naive Bayes."""
    random = np.random.default_rng(seed)
    labels = random.choice(len(shares), rows, p=shares)
    topics = np.where(random.random((rows, 5)) < 0.6, labels[:, None], random.integers(len(shares), size=(rows, 5)))
    words = [
        [f"t{topic}w{n} echo{topic}w{n}" for topic, n in zip(row, random.integers(20, size=5), strict=True)]
        for row in topics
    ]
    return [" ".join(row + [f"w{n}" for n in random.zipf(1.5, 10)]) for row in words], labels


def log_loss(model, texts, labels):
    return -model.predict_log_proba(texts)[np.arange(len(labels)), labels].mean()


def evidence_of(model, texts, labels, learnt):
    counts = model._fitted().counts
    sample = auto.draw_sample(read_documents(list(texts)), read_labels(list(labels)))
    return sample, *auto.left_out_evidence(counts.tally, counts.classes, sample, learnt, auto.ALPHA, None)


@given(EXAMPLES, DOCUMENTS)
@example(LONG, LONG[1][0])
def test_scores_are_the_weighted_channels_of_the_reference(examples, query):
    texts, labels = zip(*ANCHORS, *examples, strict=True)
    model, query = TextNB(subwords=False).fit(texts, labels), query + " x"
    start = np.log(model.class_count_ / len(texts)) + list(model.tuning_.biases.values())
    expected = start + model.tuning_.weights @ reference.auto_channels(texts, labels, query)
    np.testing.assert_allclose(model.predict_joint_log_proba([query]), [expected], atol=1e-6)


@given(EXAMPLES)
@example(LONG)
def test_leaving_a_row_out_is_refitting_without_it_and_its_copies(examples):
    examples = ANCHORS + examples
    texts, labels = zip(*examples, strict=True)
    with patch.object(near_copies, "near_copies", lambda *_: 0):
        sample, evidence, _ = evidence_of(TextNB().fit(texts, labels), texts, labels, True)
    assert len(sample) == len(set(examples))
    for place in range(len(sample)):
        row = (sample.rows.text(place), sample.codes[place])
        rest = zip(*(example for example in examples if example[0] != row[0]), strict=True)
        expected = np.array(reference.auto_channels(*rest, row[0]))
        np.testing.assert_allclose(evidence[:, :, place], expected - expected[:, :1], atol=1e-3)


@pytest.mark.parametrize("method", ["auto", "nbsvm"])
def test_probabilities_are_honest_and_the_estimate_is_near(method, tmp_path):
    train, test = corpus(3000, [0.2, 0.3, 0.5]), corpus(3000, [0.2, 0.3, 0.5], seed=1)
    model = TextNB(method).fit(*train)
    assert log_loss(model, *test) < 0.8 * log_loss(TextNB("multinomial").fit(*train), *test)
    assert model.predict_proba(test[0]).max(axis=1).mean() == pytest.approx(model.score(*test), abs=0.03)
    assert model.tuning_.accuracy == pytest.approx(model.score(*test), abs=0.04)
    assert model.tuning_.baseline == pytest.approx(0.5, abs=0.03)
    TextNB(method, n_jobs=1).fit(train[0][::-1], train[1][::-1]).save(tmp_path / "reversed")
    np.testing.assert_array_equal(load(tmp_path / "reversed").predict_proba(test[0]), model.predict_proba(test[0]))


@pytest.mark.parametrize("method", ["auto", "nbsvm"])
def test_batches_give_the_same_tuning_as_one_fit(method):
    texts, labels = corpus(12_000)
    streamed = TextNB(method).fit_batches(lambda: ((texts[i::3], labels[i::3]) for i in range(3)))
    np.testing.assert_array_equal(streamed.tuning_.weights, TextNB(method).fit(texts, labels).tuning_.weights)


@pytest.mark.parametrize("method", ["auto", "nbsvm"])
@pytest.mark.parametrize("copies", [1, 500])
def test_two_documents_are_told_apart(method, copies):
    model = TextNB(method).fit(["good film", "bad film"] * copies, [1, 0] * copies)
    good, bad, neither = model.predict_proba(["good", "so bad", "film"])[:, 1]
    assert good > 0.6
    assert bad < 0.4
    assert neither == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("method", ["auto", "nbsvm"])
@pytest.mark.parametrize(("texts", "labels"), [(["a"], [0]), (["a", "b"] * 9, [0] * 18), (["", None], [0, 1])])
def test_one_class_or_no_words_give_the_prior(method, texts, labels):
    model = TextNB(method).fit(texts, labels)
    np.testing.assert_allclose(model.predict_proba(["a"]), [model.class_count_ / len(labels)])


@pytest.mark.parametrize("method", ["auto", "nbsvm"])
@pytest.mark.parametrize("scale", [1 / 600, 1000])
def test_the_scale_of_sample_weights_does_not_matter(method, scale):
    (texts, labels), weights = corpus(600), np.arange(600) % 3 + 1
    plain, scaled = (TextNB(method).fit(texts, labels, weights * factor) for factor in (1, scale))
    np.testing.assert_allclose(scaled.predict_proba(texts), plain.predict_proba(texts), atol=1e-3)


def test_a_class_of_one_document_is_found_and_steals_nothing():
    (texts, labels), (queries, _) = corpus(1000), corpus(500, seed=1)
    model = TextNB().fit([*texts, "w1 w2 please refund my broken kettle"], [*labels, 2])
    assert model.predict(["please refund my broken kettle"]).tolist() == [2]
    assert 2 not in model.predict(queries)


def test_one_percent_of_positives_are_ranked_first_and_not_overrated():
    model = TextNB().fit(*corpus(8000, [0.99, 0.01]))
    texts, labels = corpus(8000, [0.99, 0.01], seed=1)
    positive = model.predict_proba(texts)[:, 1]
    assert positive.mean() == pytest.approx(0.01, abs=0.004)
    assert np.median(positive[labels == 1]) > np.quantile(positive[labels == 0], 0.95)


def test_fed_one_at_a_time_it_ends_near_one_fit():
    (texts, labels), test, model = corpus(1000), corpus(1000, seed=1), TextNB()
    for text, label in zip(texts, labels, strict=True):
        model.partial_fit([text], [label])
    whole = TextNB().fit(texts, labels)
    assert model.score(*test) > whole.score(*test) - 0.015
    np.testing.assert_allclose(
        model.tune(texts, labels).predict_proba(test[0]), whole.predict_proba(test[0]), atol=1e-6
    )


def test_tuning_tells_learnt_rows_from_new_ones():
    old, new = corpus(600), corpus(600, seed=1)
    model = TextNB().fit(*old)
    sample, _, outcomes = evidence_of(model, old[0] + new[0], [*old[1], *new[1]], None)
    learnt = outcomes.left < 1
    is_old = np.array([sample.rows.text(place) in old[0] for place in range(len(sample))])
    assert learnt[is_old].all()
    assert learnt[~is_old].mean() < 0.02  # Short ones may by chance be made of learnt pairs.
    assert model.tune(*new).tuning_.accuracy == pytest.approx(model.score(*new), abs=0.005)
    with pytest.raises(InputError, match="class 7"):
        model.tune(["a"], [7])
    with pytest.raises(InputError, match="none of class 1"):
        model.tune(new[0], [0] * 600)
    with pytest.raises(InputError, match="Too few rows"):
        model.tune(["a", "b"], [0, 1])
    with pytest.raises(InputError, match="no tuning"):
        TextNB("bernoulli").fit(*old).tune(*old)


def test_nbsvm_refuses_what_only_a_tally_can_do():
    rows = ["a", "b"], [0, 1]
    model = TextNB("nbsvm").fit(*rows)
    for change in (model.partial_fit, model.forget, model.tune, lambda *_: TextNB().fit(*rows).merge(model)):
        with pytest.raises(InputError, match=r"nbsvm.*no tally"):
            change(*rows)


def test_the_machine_reaches_the_optimum_of_a_plain_solver(monkeypatch):
    monkeypatch.setattr(svm, "_PASSES", 300)
    random = np.random.default_rng(0)
    X, labels, scales = random.random((40, 9)) < 0.4, np.arange(40) % 3, random.uniform(0.3, 1, 40)
    examples = svm.SvmExamples(X.nonzero()[1].astype(np.int32), X.sum(axis=1).cumsum(), scales, labels, np.ones(40))
    rarity = 1 + np.log(41 / (1 + X.sum(axis=0)))
    rarity /= (X @ rarity * scales**2).mean()
    scores = svm.train(examples, np.arange(40), 9, 3, None).scores(examples, np.arange(40))
    for c in range(3):
        inside, outside = X[labels == c].sum(axis=0) + 0.5, X[labels != c].sum(axis=0) + 0.5
        variances = rarity * (abs(np.log(inside / inside.sum() / (outside / outside.sum()))) + 0.25)
        design, signs = np.c_[X * scales[:, None] * variances**0.5, np.full(40, 0.1**0.5)], 2 * (labels == c) - 1

        def objective(w, design=design, signs=signs):
            return w @ w / 2 + svm.COST * (np.maximum(1 - signs * (design @ w), 0) ** 2).sum()

        np.testing.assert_allclose(scores[c], design @ minimize(objective, np.zeros(10)).x, atol=1e-3)


def test_a_long_section_does_not_drown_a_short_one():
    body = " ".join(f"w{n}" for n in range(400))
    model = TextNB().fit([f"kim{SECTION_BREAK}{body}", f"bob{SECTION_BREAK}{body}"], ["ham", "spam"])
    short, long = model.predict_proba([f"kim{SECTION_BREAK}w1", f"kim{SECTION_BREAK}{body}"])
    np.testing.assert_allclose(long, short)


@pytest.mark.parametrize(("sections", "words"), [(3, 2), (40, 3), (16, 12_000)])
def test_sections_are_counted_scored_explained_and_forgotten_alike(sections, words):
    text = SECTION_BREAK.join(" ".join(f"s{s}w{n}" for n in range(words)) for s in range(sections))
    texts, labels = zip(*ANCHORS, strict=True)
    model = TextNB().fit(texts, labels)
    before = model.vocabulary_, model.predict_proba(texts).tolist()
    model.partial_fit([text], [0])
    assert model.vocabulary_size_ == len(before[0]) + len(reference.scaled_features(text))
    explanation = model.explain(text[:200])
    scores = explanation.base + sum(term.scores for term in explanation.terms)
    np.testing.assert_allclose(scores, model.predict_joint_log_proba([text[:200]])[0])
    model.forget([text], [0])
    assert (model.vocabulary_, model.predict_proba(texts).tolist()) == before


def test_more_sections_than_a_block_holds():
    texts = [f"a{SECTION_BREAK}b{SECTION_BREAK}c", f"d{SECTION_BREAK}e"] * 10_000
    model = TextNB().fit(texts, [0, 1] * 10_000)
    np.testing.assert_allclose(model.predict_proba(texts), np.tile(model.predict_proba(texts[:2]), (10_000, 1)))


def test_a_word_counts_for_the_class_that_uses_it_most():
    # Words and pairs say the same here, so an unbounded fit would set some channels against the others.
    texts, labels = corpus(3000)
    model = TextNB().fit(texts, labels)
    assert model.tuning_.weights[:6].min() >= 0
    for topic in (0, 1):
        terms = model.explain(" ".join(f"t{topic}w{n}" for n in range(20))).terms
        assert all(term.scores[topic] > term.scores[1 - topic] for term in terms if " " not in term.feature)


def test_near_copies_of_noise_are_estimated_at_chance():
    estimates = []
    for random in map(np.random.default_rng, range(1, 5)):
        texts = [" ".join(f"w{word}" for word in row) for row in random.integers(500, size=(400, 10))]
        labels = random.integers(2, size=400).tolist()
        estimates.append(TextNB().fit(texts + [f"Re: {text}" for text in texts], labels * 2).tuning_.accuracy)
    assert abs(np.mean(estimates) - 0.5) < 0.03
