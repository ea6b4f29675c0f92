import pickle

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

import tallybayes as tb
from tallybayes import InputError, TextNB


def topical(rows, seed, shares=(1, 1, 1), signal=0.3):
    """Each class has 150 words of its own, so a few labelled rows have met only some of them."""
    random = np.random.default_rng(seed)
    labels = random.choice(len(shares), rows, p=np.array(shares) / sum(shares))
    words = np.where(random.random((rows, 12)) < signal, 1 + labels[:, None], 0) * 150 + random.integers(
        150, size=(rows, 12)
    )
    names = ["".join(word) for word in np.random.default_rng(0).choice(list("abcdefghijklmnopqrstuvwxyz"), (900, 6))]
    return [" ".join(names[word] for word in row) for row in words], np.array(list("abcde"))[labels]


def few(each=6, classes=3, **settings):
    texts, labels = topical(300, 1, (1,) * classes, **settings)
    places = np.concatenate([np.flatnonzero(labels == label)[:each] for label in np.unique(labels)])
    return [texts[at] for at in places], labels[places]


FEW, HEAP, NEW = few(), topical(1500, 2)[0], topical(1000, 3)


@pytest.fixture(scope="module")
def model():
    return TextNB().fit(*FEW, unlabelled=HEAP)


def test_a_heap_of_the_same_sort_helps(model):
    alone = TextNB().fit(*FEW)
    assert alone.score(*NEW) < 0.7
    assert model.score(*NEW) > 0.9
    assert log_loss(NEW[1], model.predict_proba(NEW[0])) < log_loss(NEW[1], alone.predict_proba(NEW[0])) / 2
    assert model.class_count_.tolist() == [6, 6, 6]
    assert model.describe().to_dict()["unlabelled"]["rows"] == 1500


def test_a_heap_whose_classes_are_very_uneven_does_no_harm():
    labelled, heap, new = few(10, 2), topical(1500, 2, (19, 1))[0], topical(1000, 3, (19, 1))
    assert TextNB().fit(*labelled, unlabelled=heap).score(*new) > TextNB().fit(*labelled).score(*new) - 0.02


def test_a_heap_cannot_make_noise_look_like_skill():
    (texts, labels), heap = few(40), [*HEAP, *few(40)[0]]
    shuffled = np.random.default_rng(0).permutation(labels)
    model = TextNB().fit(texts, shuffled, unlabelled=heap)
    assert model.tuning_.accuracy < 0.45
    assert model.predict_proba(NEW[0]).max(axis=1).mean() < 0.5
    assert model.tune(texts, shuffled).tuning_.accuracy < 0.45
    assert np.mean(model.audit(texts, shuffled)["probability"]) < 0.4


@pytest.mark.parametrize("heap", [["unheard"], ["外 语", "外 语 言"], [FEW[0][0]] * 50, topical(300, 4, signal=0)[0]])
def test_a_useless_heap_does_no_harm(heap):
    assert TextNB().fit(*FEW, unlabelled=heap).score(*NEW) > TextNB().fit(*FEW).score(*NEW) - 0.02


def test_the_order_and_form_of_the_heap_do_not_matter(model, monkeypatch):
    monkeypatch.setattr("tallybayes.text.model._BATCH", 400)
    streamed = TextNB().fit(*FEW, unlabelled=iter([None, "", *HEAP[::-1], *HEAP[:9]]))
    np.testing.assert_allclose(streamed.predict_proba(NEW[0]), model.predict_proba(NEW[0]), atol=1e-9)


def test_labelled_rows_can_still_be_learnt_forgotten_merged_and_saved(model, tmp_path):
    model.save(tmp_path / "model")
    twin, expected, more = tb.load(tmp_path / "model"), model.predict_proba(NEW[0]), (["a secret"], ["private"])
    for same in twin, pickle.loads(pickle.dumps(model)), tb.load(tmp_path / "model").partial_fit(*more).forget(*more):
        np.testing.assert_allclose(same.predict_proba(NEW[0]), expected, atol=1e-12)
    assert twin.partial_fit(*topical(60, 5)).score(*NEW) > 0.9
    assert TextNB().fit(*few(3, 2)).merge(model).score(*NEW) > 0.85
    left = tb.load(tmp_path / "model").forget(FEW[0][:6], FEW[1][:6])
    left.save(tmp_path / "left")
    assert len(left._fitted().counts.tally.unlabelled.seed_hashes) == 12
    assert tb.load(tmp_path / "left").score(*NEW) == pytest.approx(np.mean(NEW[1] != "a"), abs=0.05)


def test_an_explanation_has_the_heaps_terms(model):
    for text in *NEW[0][:5], "", "zzz":
        found = model.explain(text)
        np.testing.assert_allclose(
            softmax(found.base + sum(term.scores for term in found.terms)), model.predict_proba([text])[0]
        )
    assert "unlabelled rows" in str(model.explain(NEW[0][0]))
    assert "unlabelled rows" in str(model.show_work(NEW[0][0]))


def test_the_rounds_score_as_the_model_does():
    from tallybayes.core.bayes import posterior
    from tallybayes.text.counts.unlabelled import UnlabelledCounts
    from tallybayes.text.methods import auto, unlabelled
    from tallybayes.text.tokenize.documents import read_documents
    from tallybayes.text.unlabelled.rounds import _Matrices

    labelled, codes = read_documents(FEW[0]), np.unique(FEW[1], return_inverse=True)[1]
    documents = _Matrices(read_documents(HEAP), labelled, auto.FEATURES, 3)
    result = documents.run(TextNB().fit(*FEW).predict_log_proba(HEAP), np.arange(18), codes, np.ones(18))
    tally = documents.counted(result.probabilities)
    counts = UnlabelledCounts(tally, 1500, documents.unit, result.by_class, np.zeros(0, int), np.zeros((0, 3)))
    scores = posterior.scores(unlabelled.scorer(counts, 1).job(labelled), posterior.Output.JOINT, 1)
    np.testing.assert_allclose(scores, result.scores, atol=1e-3)


@pytest.mark.parametrize(
    ("method", "heap", "message"),
    [("multinomial", HEAP, 'method="auto"'), ("auto", [], "no unlabelled"), ("auto", "one text", "list of documents")],
)
def test_what_is_refused_leaves_the_model_as_it_was(method, heap, message):
    model = TextNB(method).fit(["x", "y"], [0, 1])
    with pytest.raises(InputError, match=message):
        model.fit(*FEW, unlabelled=heap)
    assert model.classes_.tolist() == [0, 1]


def test_one_row_a_class_and_one_class_are_enough():
    assert TextNB().fit(*few(1), unlabelled=HEAP).score(*NEW) > TextNB().fit(*few(1)).score(*NEW)
    assert TextNB().fit(["x"], ["a"], unlabelled=HEAP).predict(["y"]).tolist() == ["a"]


def test_files_give_the_same_model(model, tmp_path):
    (tmp_path / "few.csv").write_text("text,label\n" + "".join(f"{x},{y}\n" for x, y in zip(*FEW, strict=True)))
    (tmp_path / "heap.txt").write_text("\n".join(HEAP))
    trained = tb.train(tmp_path / "few.csv", unlabelled=tmp_path / "heap.txt")
    np.testing.assert_allclose(trained.predict_proba(NEW[0]), model.predict_proba(NEW[0]), atol=1e-9)


def test_labelled_texts_in_the_heap_are_left_out():
    texts, labels = ["good food", "slow food", "good day", "slow day"], ["up", "down"] * 2
    heap = ["good and tasty", "so good, so tasty", "slow and cold", "so slow, so cold"]
    one, other = (TextNB().fit(texts, labels, unlabelled=more) for more in (heap, texts + heap))
    np.testing.assert_allclose(one.predict_proba(heap + texts), other.predict_proba(heap + texts))
