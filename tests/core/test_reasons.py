import numpy as np
import pytest

import tallybayes as tb
from tallybayes.pipeline.answers.decisions import Wanted, answer_columns

RANDOM = np.random.default_rng(0)
A, B = RANDOM.integers(2, size=(2, 400))
Y = np.where(RANDOM.random(400) < 0.15, 2, A ^ B)
WORDS = np.array(["sunny warmly beach", "rainy coldest storm", "foggy morning river"])[Y]
TEXTS = [" ".join(RANDOM.choice([*words.split(), "the", "day", "storm", "beach"], 6)) for words in WORDS]
TABLE = [{"a": f"a{a}", "b": f"b{b}", "size": round(RANDOM.normal(y), 2)} for a, b, y in zip(A, B, Y, strict=True)]
NEW = [*TEXTS[:12], "", "unheard", "coldness storms foggy"]


@pytest.mark.parametrize(
    ("model", "X", "new"),
    [
        (tb.TextNB(), TEXTS, NEW),
        (tb.TextNB("multinomial", alpha=0), TEXTS, NEW),
        (tb.TableNB(), TABLE, [*TABLE[:12], {"a": None, "b": "new", "size": None}]),
        (tb.TableNB("naive", columns={"t": "text"}), *[[r | {"t": t} for r, t in zip(TABLE, TEXTS, strict=True)]] * 2),
        (tb.GaussianNB(), *[np.c_[A, B, RANDOM.normal(Y)]] * 2),
    ],
)
def test_reasons_are_the_strongest_terms_for_the_prediction(model, X, new):
    model, new = model.fit(X, Y), new[:15]
    for row, answer in zip(new, answer_columns(model, new, Wanted(reasons=3)).rows(), strict=True):
        found = model.explain(row)
        with np.errstate(invalid="ignore"):
            leads = {
                term.feature if model.kind == "text" else term.label: term.scores[found.prediction]
                - term.scores[found.rival]
                for term in found.terms
            }
        expected = sorted((lead for lead in leads.values() if lead > 1e-9), reverse=True)[:3]
        if not found.is_impossible:
            reasons = filter(None, (answer[f"reason_{number}"] for number in (1, 2, 3)))
            assert [leads[reason] for reason in reasons] == pytest.approx(expected)


def test_a_pair_of_columns_shows_its_values():
    model = tb.TableNB().fit(TABLE, Y)
    (answer,) = answer_columns(model, [{"a": "a0", "b": "b1", "size": 1}], Wanted(reasons=1)).rows()
    assert sorted(answer["reason_1"].split(" and ")) == ["a = a0", "b = b1"]
