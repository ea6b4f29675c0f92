"""Every model's working is that of its predictions."""

import json
import math
import re
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from tallybayes import BernoulliNB, ComplementNB, MultinomialNB, TextNB
from tallybayes.explain.blocks import Equations
from tests.laws.case import Case
from tests.laws.matrix_cases import COUNTS, rows_of
from tests.laws.test_laws import CASES, batch, draw_examples
from tests.laws.text_cases import DOCUMENTS

# Settings that change a score but not its tally, and so have no case of their own.
SCORINGS = [
    Case("text nbsvm", partial(TextNB, "nbsvm"), DOCUMENTS, list),
    Case("text unsmoothed", partial(TextNB, "multinomial", alpha=0, prior_from="tokens"), DOCUMENTS, list),
    Case(
        "text with a prior of zero",
        partial(TextNB, "bernoulli", class_prior={"a": 0, "b": 0.25, "c": 0.25, "d": 0.5}),
        DOCUMENTS,
        list,
    ),
    Case("complement normed", partial(ComplementNB, norm=True, prior_alpha=1), COUNTS, np.array),
    Case("multinomial by column", partial(MultinomialNB, alpha=[0, 1, 2], fit_prior=False), COUNTS, np.array),
    Case("bernoulli shares", partial(BernoulliNB, binarize=None), rows_of(0.0, 0.3, 1.0, np.nan), np.array),
]
pytestmark = pytest.mark.parametrize("case", [c for c in CASES + SCORINGS if c.one_class], ids=lambda case: case.name)

LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")


def fitted_and_row(case, data):
    model = case.new().fit(**batch(case, [*draw_examples(data, case), (data.draw(case.rows), "b", 1.0)]))
    return model, case.stack([data.draw(case.rows)])


def value_of(formula, z):
    """A printed formula, worked out by Python."""
    formula = re.sub("; μ =|, σ²? =", ",", formula)
    formula = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda found: "^" + found[0].translate(LOWERED), formula)
    formula = re.sub(r"([\d.e+-]+)!", r"gamma(\1 + 1)", formula)
    for old, new in {"·": "*", "^": "**", "∞": "inf"}.items():
        formula = formula.replace(old, new)

    def normal(x, mean, deviation, variance):
        assert deviation**2 == pytest.approx(variance, rel=1e-7)
        return math.exp(-((x - mean) ** 2) / variance / 2) / math.sqrt(2 * math.pi * variance)

    return eval(formula, {"exp": math.exp, "gamma": math.gamma, "inf": math.inf, "N": normal, "Z": z})


@given(st.data())
def test_the_terms_give_the_probabilities_and_the_score(case, data):
    model, X = fitted_and_row(case, data)
    explanation = model.explain(X)
    found = json.loads(json.dumps(explanation.to_dict()))
    score = np.sum([found["base"], *(term["scores"] for term in found["terms"])], axis=0)
    assert found["classes"] == model.classes_.tolist()
    assert found["prediction"] == model.predict(X)[0]
    np.testing.assert_allclose(softmax(score), model.predict_proba(X)[0], rtol=0, atol=1e-6)
    np.testing.assert_allclose(found["probabilities"], model.predict_proba(X)[0], rtol=0, atol=1e-9)
    if explanation.is_impossible:
        assert found["terms"] == []
        assert "impossible" in found["note"]
    else:
        np.testing.assert_allclose(score, model.predict_joint_log_proba(X)[0], rtol=1e-9, atol=1e-8)


@settings(max_examples=12)
@given(st.data())
def test_every_printed_equation_holds(case, data):
    model, X = fitted_and_row(case, data)
    work = model.show_work(X, most=8, most_classes=3)
    z = None
    for title, *steps in (line for block in work.blocks(None) if isinstance(block, Equations) for line in block.lines):
        try:
            values = [value_of(step.text, z) for step in steps]
        except (OverflowError, ZeroDivisionError):  # Printed from its log, being beyond what a float holds.
            continue
        is_rounded = title.text.startswith("s(") or "exp" in steps[0].text or "N(" in steps[0].text
        if all(math.isfinite(value) and abs(value) > 1e-250 for value in values):
            assert values[:-1] == pytest.approx(values[1:], rel=2e-3 if is_rounded else 1e-4, abs=2e-3 * is_rounded)
        z = values[-1] if title.text == "Z" else z


@settings(max_examples=6)
@given(st.data())
def test_everything_can_be_shown_in_every_format(case, data):
    model, X = fitted_and_row(case, data)
    description, telling = model.describe(), model.top_features(3)
    json.dumps(description.to_dict(), allow_nan=False)
    assert list(telling) == model.classes_.tolist()
    assert all(len(found) <= 3 and all(score > 0 for _, score in found) for found in telling.values())
    for page in model.explain(X), model.show_work(X, most=5), description, telling:
        for written in page.to_text(2), page.to_markdown(2), page.to_latex(2), page.to_html(2):
            assert not re.search(r"\b(nan\b|inf\b|np\.)", written)
