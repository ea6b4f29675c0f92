import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array

from tallybayes import BernoulliNB, CategoricalNB, GaussianNB, InputError, MultinomialNB, TableNB, TextNB
from tallybayes.errors import NotFittedError
from tallybayes.explain.blocks import ShadedText
from tallybayes.text.tokenize.fields import marked

TEXTS, LABELS = ["good good food", "slow food", "rude and slow"], ["up", "down", "angry"]
TABLE = pd.DataFrame({"size": [0.0, 2, 4, 6], "colour": ["red", "red", "red", "blue"]})


def features(explanation):
    return [term.feature for term in explanation.terms]


def shading(explanation):
    (passage,) = (block for block in explanation.html_blocks(5) if isinstance(block, ShadedText))
    return passage.pieces


def test_terms_come_strongest_first_against_the_runner_up_or_a_chosen_class():
    model = TextNB("multinomial").fit(TEXTS, LABELS)
    explanation = model.explain("food, slow good good")
    assert (explanation.prediction, explanation.rival, features(explanation)) == (
        "up",
        "down",
        ["good", "slow", "food"],
    )
    assert "good ×2" in str(explanation)
    assert model.explain("food, slow good good", against="angry").rival == "angry"
    with pytest.raises(InputError, match='Did you mean "angry"'):
        model.explain("food", against="angri")


@pytest.mark.parametrize("method", ["auto", "multinomial"])
def test_chinese_reads_as_it_was_written(method):
    model = TextNB(method, ngrams=2).fit(["电影难看，ＯＫ", "电影好看"], ["差", "好"])
    explanation = model.explain("很难看，ＯＫ")
    assert "难看" in features(explanation)
    assert explanation.unknown == ["很"]
    assert "看，" in str(explanation)
    assert "ＯＫ" in str(explanation)
    assert "".join(text for text, _ in shading(explanation)) == "很难看，ＯＫ"


def test_the_shades_add_up_to_the_evidence():
    model = TextNB("multinomial", ngrams=2, stop_words=["the"]).fit(TEXTS, LABELS)
    explanation = model.explain("Good, the food! Slow the food good zebra")
    shades = dict(reversed(shading(explanation)))
    best, rival = (explanation.classes.index(label) for label in (explanation.prediction, explanation.rival))
    evidence = sum(term.scores[best] - term.scores[rival] for term in explanation.terms)
    assert sum(share or 0 for _, share in shading(explanation)) == pytest.approx(evidence)
    assert shades["zebra"] is None
    assert "slow food" in features(explanation)
    assert explanation.to_dict()["left_out"] == {"unknown": [",", "!", "zebra"], "stop words": ["the"]}


def test_a_field_of_a_mail_keeps_its_name():
    model = TextNB("multinomial").fit([marked("subject", "free") + "hello", "free lunch"], ["spam", "ham"])
    explanation = model.explain(marked("subject", "FREE") + "lunch")
    assert "subject:free" in str(explanation)
    assert [text for text, share in shading(explanation) if share] == ["FREE", "lunch"]


def test_a_tokenizer_of_ones_own():
    model = TextNB("multinomial", tokenizer=lambda text: [word[:4] for word in text.split()]).fit(TEXTS, LABELS)
    assert [text for text, share in shading(model.explain("slowly, goodish")) if share] == ["slow", "good"]


@pytest.mark.parametrize("nothing", ["", None, "zebra"])
def test_a_document_with_nothing_known_gets_the_prior(nothing):
    found = TextNB().fit(TEXTS * 2 + ["fine"], LABELS * 2 + ["up"]).explain(nothing).to_dict()
    assert found["terms"] == []
    assert np.exp(found["base"]) == pytest.approx([2 / 7, 2 / 7, 3 / 7])


@pytest.mark.parametrize(
    ("model", "X", "x"), [(TextNB("bernoulli"), TEXTS, "good"), (BernoulliNB(), np.eye(3, 5), [1, 0, 0, 0, 0])]
)
def test_what_is_absent_is_one_line_that_can_be_opened(model, X, x):
    explanation = model.fit(X, LABELS).explain(x)
    (absent,) = (term for term in explanation.terms if "4 absent" in term.feature)
    assert len(explanation.terms) == 2
    for most, lines in (None, 4), (2, 3):
        assert len(opened := explanation.absent_terms(most)) == lines
        assert sum(term.scores for term in opened) == pytest.approx(absent.scores)
    assert opened[0].feature not in str(explanation)
    assert opened[0].feature in explanation.to_text(most=None)
    assert opened[0].feature in explanation.to_html().split("<details>")[1]
    model.partial_fit(X, LABELS)
    with pytest.raises(InputError, match="has changed"):
        explanation.absent_terms()


def test_a_class_that_is_ruled_out():
    explanation = MultinomialNB(alpha=0).fit([[1, 1], [0, 1]], ["a", "b"]).explain([1, 1])
    assert explanation.terms[0].scores.tolist() == [math.log(0.5), -math.inf]
    assert "+∞" in str(explanation)


def test_where_every_class_is_impossible_the_base_is_the_prior():
    explanation = MultinomialNB(alpha=0).fit([[1, 0], [0, 1], [0, 1]], ["a", "b", "b"]).explain([1, 1])
    assert (explanation.terms, explanation.prediction) == ([], "b")
    assert np.exp(explanation.base) == pytest.approx([1 / 3, 2 / 3])
    assert "Every class is impossible" in str(explanation)


def test_missing_and_unseen_values_are_named():
    table = TableNB("naive").fit(TABLE, [0, 0, 1, 1]).explain({"size": None, "colour": "green"})
    assert (table.terms, table.missing, table.unknown) == ([], ["size"], ["colour = green"])
    categories = CategoricalNB().fit(TABLE, [0, 0, 1, 1]).explain({"size": None, "colour": "green"})
    assert (categories.terms, categories.missing, categories.unknown) == ([], ["size"], ["colour = green"])
    numbers = GaussianNB().fit([[0, 7, 1], [2, 7, 3]], [0, 1]).explain([np.nan, 8, 2])
    assert numbers.to_dict()["left_out"] == {"missing": ["x0"], "constant in training": ["x1"]}


@pytest.mark.parametrize("new", [TableNB, CategoricalNB])
def test_a_row_of_a_table_in_any_form(new):
    model = new().fit(TABLE, [0, 0, 1, 1])
    forms = [
        TABLE.iloc[1],
        TABLE.iloc[[1]],
        {"colour": "red", "size": 2},
        pl.DataFrame({"size": [2], "colour": ["red"]}),
    ]
    for form in forms:
        assert model.explain(form).probabilities == pytest.approx(model.predict_proba(TABLE)[1])


def test_a_row_of_a_matrix_in_any_form():
    X = np.array([[3, 1], [1, 3]])
    model = MultinomialNB().fit(X, [0, 1])
    for form in [3, 1], (3, 1), [[3, 1]], X[0], X[:1], csr_array(X)[0], csr_array(X)[:1], pd.Series([3, 1]):
        assert model.explain(form).probabilities == pytest.approx([0.8, 0.2])


def test_bad_input_is_refused_as_predict_refuses_it():
    model = MultinomialNB().fit([[3, 1], [1, 3]], [0, 1])
    for x, message in ([[1, 1], [1, 1]], "one row"), ([1, -1], "[Nn]egative"), ([1], "features"), ({"x0": 1}, "x1"):
        with pytest.raises(InputError, match=message):
            model.explain(x)
    with pytest.raises(InputError, match="one document"):
        TextNB().fit(TEXTS, LABELS).explain(TEXTS)
    with pytest.raises(NotFittedError):
        TextNB().explain("good")
