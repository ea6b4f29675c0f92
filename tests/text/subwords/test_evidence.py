import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tallybayes import TextNB, load
from tallybayes.core.inputs.labels import read_labels
from tallybayes.text.methods import auto, subword_scorer
from tallybayes.text.subwords.tally import SubwordTally
from tallybayes.text.tokenize.documents import read_documents
from tallybayes.text.tokenize.fields import SECTION_BREAK, marked
from tests.text import reference

WORDS = st.text("ab한", min_size=1, max_size=5) | st.sampled_from(["abababababab", "!", SECTION_BREAK])
DOCUMENTS = st.lists(WORDS, max_size=5).map(" ".join)
EXAMPLES = st.lists(st.tuples(DOCUMENTS, st.integers(0, 5)), max_size=14)
ANCHORS = [(text, label) for label in range(6) for text in ("x", "x " + "yz" * label)]  # No class is ever left empty.
# Each has more pieces than are weighed at once.
LONG = [(" ".join(f"{n:b}" for n in range(10 + label, 40, 1 + label)), label % 2 * 3) for label in range(4)]


def pieces(word):
    marked_word = f"<{word}>" if len(word) > 1 else ""
    runs = [marked_word[at : at + size] for size in (2, 4) for at in range(len(marked_word) - size + 1)]
    return runs and [*runs, marked_word[:3], marked_word[-3:]]


def token_counts(examples):
    counts = [Counter() for _ in range(6)]
    for text, label in examples:
        counts[label].update({word: n for word, n in reference.scaled_features(text).items() if " " not in word})
    return counts


def channels(examples, query, average=None):
    """The four subword channels, as channels × classes."""
    counts, evidence = token_counts(examples), np.zeros((4, 6))
    totals = np.array([own.total() for own in counts])
    average = average or totals.mean()
    for word, worth in reference.scaled_features(query).items():
        for piece in pieces(word) if " " not in word else []:
            held = np.array([sum(n * pieces(other).count(piece) for other, n in own.items()) for own in counts])
            rates = held * 1.05 * average / (totals + 0.05 * average)
            if rate := rates.sum():
                purity = math.sqrt(max(((rates / rate) ** 2).sum() * 6 - 1, 0) / 5 * rate / (rate + 0.5))
                at = 0 if any(word in own for own in counts) else 2
                evidence[at : at + 2] += (
                    np.outer([1, purity], np.log1p(rates / 0.15)) * worth / len(pieces(word)) ** 0.5
                )
    return evidence


def fit(examples, **settings):
    return TextNB(**settings).fit(*zip(*examples, strict=True))


@given(EXAMPLES, DOCUMENTS)
@example(LONG, " ".join(f"{n:b}" for n in range(30, 50)))
def test_scores_are_the_weighted_channels_of_the_reference(examples, query):
    examples, query = ANCHORS + examples, query + " x"
    model = fit(examples)
    evidence = np.r_[reference.auto_channels(*zip(*examples, strict=True), query), channels(examples, query)]
    start = np.log(model.class_count_ / len(examples)) + list(model.tuning_.biases.values())
    from_counts, from_table = (model.predict_joint_log_proba([query] * rows)[-1] for rows in (1, 500))
    np.testing.assert_allclose(from_counts, start + model.tuning_.weights @ evidence, atol=1e-5)
    np.testing.assert_array_equal(from_table, from_counts)


@given(EXAMPLES)
@example(LONG)
def test_leaving_a_row_out_is_counting_without_it_and_its_copies(examples):
    examples = ANCHORS + examples
    texts, labels = map(list, zip(*examples, strict=True))
    counts, sample = fit(examples)._fitted().counts, auto.draw_sample(read_documents(texts), read_labels(labels))
    evidence = auto.left_out_evidence(counts.tally, counts.classes, sample, True, auto.ALPHA, None, subwords=True)[0]
    average = np.mean([own.total() for own in token_counts(examples)])
    for place in range(len(sample)):
        row = (sample.rows.text(place), sample.codes[place])
        expected = channels([example for example in examples if example != row], row[0], average)
        np.testing.assert_allclose(evidence[12:, :, place], expected - expected[:, :1], atol=1e-3)


def subword_scores(model, queries):
    counts = model._fitted().counts
    scorer = auto.scorer(counts.tally, counts.classes, None, np.zeros(6), np.zeros(6), auto.ALPHA, True)
    scores = np.empty((len(queries), 6))
    scorer.job(read_documents(queries)).fill(0, len(queries), scores)
    return scores.tolist()


@given(EXAMPLES, EXAMPLES.filter(len), st.lists(DOCUMENTS, min_size=1, max_size=4))
def test_pieces_follow_learning_and_forgetting_exactly(first, more, queries):
    model = fit(ANCHORS + first)
    before, follower = subword_scores(model, queries), model._fitted().counts.tally.follower
    for text, label in more:
        model.partial_fit([text], [label])
    assert model._fitted().counts.tally.follower is follower
    assert subword_scores(model, queries) == subword_scores(fit(more + first + ANCHORS), queries)
    model.forget(*zip(*more, strict=True))
    assert subword_scores(model, queries) == before


def names(rows, seed):
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=rows)
    stems = map("".join, random.choice(list("bcdfghklmnprstaeiou"), (rows, 6)))
    return [stem + ("ov", "ini", "berg")[label] for stem, label in zip(stems, labels, strict=True)], labels


@pytest.mark.parametrize("method", ["auto", "nbsvm"])
def test_names_that_never_repeat_are_known_by_their_endings(method, tmp_path):
    train, test = names(3000, 0), names(500, 1)
    model = TextNB(method).fit(*train)
    assert model.score(*test) > 0.98
    assert model.tuning_.accuracy > 0.97
    model.save(tmp_path / "names")
    for twin in (load(tmp_path / "names"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(twin.predict_proba(test[0]), model.predict_proba(test[0]), rtol=1e-12)
    assert TextNB(method, subwords=False).fit(*train).score(*test) < 0.45
    assert model.set_params(subwords=False).score(*test) < 0.45


def test_pieces_of_noise_are_not_trusted():
    (texts, _), labels = names(2000, 0), np.random.default_rng(5).integers(2, size=2000)
    model = TextNB().fit(texts, labels)
    assert model.tuning_.accuracy < 0.54
    assert -model.predict_log_proba(names(1000, 1)[0]).mean() < 0.71


@pytest.mark.parametrize("settings", [{"method": "multinomial"}, {"subwords": False}, {"vocabulary": ["café", "tea"]}])
def test_whole_word_models_leave_unknown_words_out(settings):
    model = TextNB(**settings).fit(["café", "tea"], [0, 1])
    np.testing.assert_allclose(model.predict_proba(["cafe", "teas"]), 0.5)


def test_a_tuning_without_subwords_gains_them_when_it_is_made_again():
    train, test = names(300, 0), names(100, 1)
    model = TextNB(subwords=False).fit(*train).set_params(subwords=True)
    assert model.score(*test) < 0.5
    assert model.tune(*train).score(*test) > 0.9


def test_an_unknown_word_counts_once_and_fields_and_long_codes_have_no_pieces():
    model = TextNB().fit([marked("from", "greenway") + "x " + "qz7" * 9, "x hillside"], [0, 1])
    once, twice, plain = model.predict_proba(["hills", "hills hills", "greenways"])[:, 1]
    assert once == twice > 0.6
    assert plain == 0.5
    np.testing.assert_allclose(model.predict_proba([marked("from", "greenways"), "qz7"]), 0.5)


def test_with_too_many_weights_to_fold_only_unknown_words_are_split(monkeypatch):
    monkeypatch.setattr(subword_scorer, "_LEAST_FOLDED", -(10**9))
    (texts, labels), test = names(400, 0), names(400, 1)
    model = TextNB().fit(texts, labels)
    assert model.score(*test) > 0.95
    assert model.tuning_.accuracy > 0.95
    explanation, pieces = model.explain(texts[0]), model._scorer().subwords
    assert not pieces.by_channel(pieces.encoded(texts).ids).any()
    scores = explanation.base + sum(term.scores for term in explanation.terms)
    np.testing.assert_allclose(scores, model.predict_joint_log_proba(texts)[0])


def test_threads_change_no_weight_and_no_score():
    train, test = names(6000, 0), names(6000, 1)[0]
    alone, shared = (TextNB(n_jobs=n_jobs).fit(*train) for n_jobs in (1, 3))
    np.testing.assert_array_equal(alone.tuning_.weights, shared.tuning_.weights)
    np.testing.assert_array_equal(alone.predict_proba(test), shared.predict_proba(test))


def test_a_job_is_not_changed_by_later_learning():
    model, queries = TextNB().fit(*names(300, 0)), names(2000, 1)
    expected, scores = model.predict_joint_log_proba(queries[0]), np.empty((2000, 3))
    job = model._prepare(queries[0])[1]
    model.partial_fit(*queries)
    job.fill(0, 2000, scores)
    np.testing.assert_array_equal(scores, expected)


def test_huge_documents_and_tokens():
    model = TextNB().fit(*names(300, 0))
    many = " ".join(word for word in names(150_000, 2)[0] if word.endswith("berg"))
    assert model.predict([many, "a" * 100_000 + " petrov \ud800 \0"]).tolist() == [2, 0]
    size = len(SubwordTally.of(model._fitted().counts.tally))
    model.partial_fit(["ab" * 100], [0])
    assert len(SubwordTally.of(model._fitted().counts.tally)) == size


@pytest.mark.parametrize("method", ["auto", "nbsvm"])
def test_an_explanation_has_a_line_a_word_and_names_what_spoke_for_it(method):
    model = TextNB(method).fit(["Rechnung café", "hello world"], ["bill", "chat"])
    text = "Stromrechnung Cafe qqq world"
    explanation = model.explain(text)
    through = {term.feature: term.through for term in explanation.terms}
    assert through == {"stromrechnung": "by -rech-, -echn-", "café": "as café", "world": ""}
    assert explanation.unknown == ["qqq"]
    assert "Cafe (as café)" in str(explanation)
    scores = explanation.base + sum(term.scores for term in explanation.terms)
    np.testing.assert_allclose(scores, model.predict_joint_log_proba([text])[0])
