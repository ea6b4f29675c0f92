import numpy as np
import pytest

from tallybayes import TextNB, load
from tallybayes.core.inputs.labels import read_labels
from tallybayes.text.methods import auto

RANDOM = np.random.default_rng(0)
Y = (np.arange(900) < 24).astype(int)
TEXTS = [" ".join(f"w{word}" for word in RANDOM.integers(40 if rare else 300, size=8)) for rare in Y]


@pytest.fixture(scope="module")
def model():
    return TextNB().fit(TEXTS, Y)


def test_only_a_very_rare_class_of_two_brings_the_rates(model):
    assert auto.has_rates(model.tuning_.weights)
    assert not auto.has_rates(TextNB().fit(TEXTS[:100], Y[:100]).tuning_.weights)


@pytest.mark.parametrize("row", [0, 5, 300])
def test_leaving_a_row_out_is_forgetting_it(model, row):
    def rates_of(fitted, learnt):
        counts, documents = fitted._fitted().counts, fitted._read([TEXTS[row]], None)
        sample = auto.draw_sample(documents, counts.classes.coding(read_labels([Y[row]])))
        found = auto.left_out_evidence(counts.tally, counts.classes, sample, learnt, auto.ALPHA, 1, True, by_rates=True)
        return found[0][len(auto.NAMES) :]

    without = TextNB().fit(np.delete(TEXTS, row), np.delete(Y, row))
    assert rates_of(model, True).any()
    assert rates_of(model, True) == pytest.approx(rates_of(without, False), rel=0.01, abs=1e-3)


def test_the_scorer_the_tuning_and_the_working_agree(model, tmp_path):
    new = ["w1 w2 w3 w250", "w7 w7 w299 w123x"]
    model.save(tmp_path / "a.tally")
    log_odds = np.diff(load(tmp_path / "a.tally").predict_log_proba(new))
    assert np.diff(model._left_out_scores(*model._read_batch(new, [0, 1]), False)) == pytest.approx(log_odds, abs=1e-4)
    work = model.show_work(new[1])
    assert "tokens, rate" in str(work)
    for term in work.explanation.terms:
        assert term.factor.weights @ term.factor.evidence / term.factor.divisor == pytest.approx(term.scores)


def test_the_rates_go_once_the_class_is_common_or_a_third_comes():
    grown = TextNB().fit(TEXTS, Y).partial_fit(["w1 w2"], [2])
    assert grown.predict_proba(["w1"]).shape == (1, 3)
    assert not auto.has_rates(grown.partial_fit(TEXTS[100:300], [1] * 200).tuning_.weights)
