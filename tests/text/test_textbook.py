import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer

from tallybayes import TextNB
from tests.text import reference

REVIEWS = [
    "just plain boring",
    "entirely predictable and lacks energy",
    "no surprises and very few laughs",
    "very powerful",
    "the most fun film of the summer",
]
WORDS = sorted({word for review in REVIEWS for word in review.split()})


@pytest.mark.parametrize(
    ("options", "joint", "negative"),
    [
        ({"method": "multinomial"}, [6.10624873e-05, 3.28016729e-05], 0.65054103),
        ({"method": "multinomial", "prior_from": "tokens"}, [6.19474509e-05, 3.20885930e-05], 0.65876283),
        ({"method": "bernoulli"}, [1.21734491e-05, 5.49936667e-06], 0.68882340),
        ({"method": "bernoulli", "vocabulary": [*WORDS, "with"]}, [2.43468983e-06, 1.37484167e-06], 0.63910479),
    ],
)
def test_five_reviews(options, joint, negative):
    model, query = TextNB(**options).fit(REVIEWS, [-1, -1, -1, 1, 1]), ["predictable with no fun"]
    np.testing.assert_allclose(np.exp(model.predict_joint_log_proba(query)), [joint], rtol=1e-8)
    assert model.predict_proba(query)[0, 0] == pytest.approx(negative, abs=1e-8)


@pytest.mark.parametrize(
    ("method", "joint", "answer"),
    [("multinomial", [0.00030121, 0.00013548], "china"), ("bernoulli", [0.00518400, 0.02194787], "other")],
)
def test_china_or_not(method, joint, answer):
    texts = ["Chinese Beijing Chinese", "Chinese Chinese Shanghai", "Chinese Macao", "Tokyo Japan Chinese"]
    model, query = TextNB(method).fit(texts, ["china"] * 3 + ["other"]), ["Chinese Chinese Chinese Tokyo Japan"]
    np.testing.assert_allclose(np.exp(model.predict_joint_log_proba(query)), [joint], atol=5e-9)
    assert model.predict(query).tolist() == [answer]


@pytest.mark.parametrize(
    ("texts", "query"),
    [
        (["电影难看", "电影好看"], "很好看"),
        (["plan a", "plan b"], "b"),
        (["ok 👍", "ok 👎"], "👎"),
        (["lunch", "free"], "ＦＲＥＥ"),
        (["tea", "café"], "cafe\u0301"),
        (["कीमा", "काम"], "काम"),
        (["a", "b"], "\ud800 \0 " + "x" * 10_000_000 + " b"),
    ],
    ids=range(7),
)
def test_one_telling_token_gives_two_to_one(texts, query):
    np.testing.assert_allclose(TextNB("multinomial").fit(texts, [0, 1]).predict_proba([query]), [[1 / 3, 2 / 3]])


@pytest.mark.parametrize("method", ["multinomial", "auto", "nbsvm"])
def test_a_document_with_nothing_known_gets_the_prior(method):
    model = TextNB(method).fit([f"a {i}" for i in range(10)] + [f"b {i}" for i in range(30)], [0] * 10 + [1] * 30)
    np.testing.assert_allclose(model.predict_proba(["", None, np.nan, "never seen"]), [[0.25, 0.75]] * 4)


def test_without_smoothing_an_unseen_word_rules_a_class_out():
    model = TextNB("multinomial", alpha=0).fit(["a a b", "b c", "c"], [0, 1, 1])
    np.testing.assert_allclose(model.predict_proba(["a", "b", "a c"]), [[1, 0], [1 / 3, 2 / 3], [1 / 3, 2 / 3]])
    assert model.predict_joint_log_proba(["a c"]).tolist() == [[-np.inf, -np.inf]]


def test_complement_uses_a_prior_only_if_asked():
    texts = ["a a a b", "a b b b", "a b b b"]
    np.testing.assert_allclose(TextNB("complement").fit(texts, [0, 1, 1]).predict_proba([""]), [[0.5, 0.5]])
    asked = TextNB("complement", class_prior=[0.9, 0.1]).fit(texts[:2], [0, 1])
    np.testing.assert_allclose(asked.predict_proba(["a b"]), [[0.9, 0.1]])


DOCUMENTS = st.lists(st.sampled_from(["a", "b", "c", "好", "!", "extraordinary"]), max_size=7).map(" ".join)
EXAMPLES = st.lists(st.tuples(DOCUMENTS, st.integers(2, 13), st.sampled_from([1, 0.5, 3])), max_size=14)


@settings(max_examples=100)
@given(st.sampled_from(["multinomial", "bernoulli", "complement"]), EXAMPLES, DOCUMENTS, st.data())
def test_scores_are_those_of_the_reference(method, examples, query, data):
    alpha = data.draw(st.sampled_from([1, 0.01] + [0] * (method != "complement")))
    ngrams = data.draw(st.integers(1, 3))
    texts, labels, weights = zip(("a", 0, 1), ("b", 1, 1), *examples, strict=True)
    model = TextNB(method, alpha=alpha, ngrams=ngrams).fit(texts, labels, weights)
    expected = reference.textbook_joint(method, texts, labels, weights, query, alpha, ngrams)
    # A first query is scored from the counts, and many from the table of all weights.
    np.testing.assert_allclose(model.predict_joint_log_proba([query]), [expected], atol=1e-10)
    np.testing.assert_allclose(model.predict_joint_log_proba([query] * 3000)[-1], expected, atol=1e-10)


@pytest.mark.parametrize("method", ["multinomial", "bernoulli", "complement"])
def test_many_documents_give_scikit_learns_answers_on_any_number_of_threads(method, tmp_path):
    random = np.random.default_rng(0)
    labels = random.integers(30, size=3000)
    texts = [" ".join(f"word{n}" for n in random.zipf(1.2, 40) % 50_000 + label) for label in labels]
    counter = CountVectorizer(ngram_range=(1, 2))
    peer = getattr(naive_bayes, f"{method.title()}NB")().fit(counter.fit_transform(texts), labels)
    one, many = (TextNB(method, ngrams=2, n_jobs=n_jobs).fit(texts, labels) for n_jobs in (1, 5))
    np.testing.assert_allclose(one.predict_proba(texts), peer.predict_proba(counter.transform(texts)), atol=1e-9)
    np.testing.assert_array_equal(one.predict_proba(texts), many.predict_proba(texts))
    assert one.vocabulary_ == sorted(counter.vocabulary_)
    one.save(tmp_path / "one")
    many.save(tmp_path / "many")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "many").read_bytes()
