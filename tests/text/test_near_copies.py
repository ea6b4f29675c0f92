"""Copies as they are found from the counts, against those that are known to be there."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from tallybayes import TableNB, TextNB, evaluate
from tallybayes.text.methods import near_copies

FILLER = [" ".join(f"w{row}x{word}" for word in range(12)) for row in range(40)]
ORIGINAL = " ".join(f"rare{word}" for word in range(16))


def found_for_the_original(copies, labels):
    """The weight, by class, that is left out with the original."""
    with patch.object(near_copies, "near_copies", wraps=near_copies.near_copies) as spy:
        TextNB().fit([*FILLER, ORIGINAL, *copies], [*[0, 1] * 20, 0, *labels])
    sampled, counts, _ = spy.call_args.args
    weights = near_copies.near_copies(sampled, counts, threads=3)
    assert np.count_nonzero(weights.any(axis=1)) <= 1 + len(copies)
    return weights[(sampled.lengths == 16) & (sampled.labels == 0)][0] / near_copies.MARGIN


def test_each_copy_counts_by_its_length_in_its_own_class():
    weights = found_for_the_original([f"Re: {ORIGINAL}", f"{ORIGINAL} and so on"], [0, 1])
    assert weights == pytest.approx([1 + (16 / 18) ** 0.5, (16 / 19) ** 0.5])


def test_a_shared_phrase_is_no_copy():
    assert not found_for_the_original([f"{ORIGINAL[:35]} {FILLER[0].replace('x', 'y')}"], [0]).any()


def sentences(count, random):
    return np.array([" ".join(f"w{word}" for word in random.zipf(1.3, 18) % 5000) for _ in range(count)], object)


@pytest.mark.parametrize("seed", range(12))
def test_a_learnt_text_never_counts_against_its_class(seed):
    random = np.random.default_rng(seed)
    texts, labels = sentences(60, random), random.integers(2, size=60)
    assert TextNB().fit(texts, labels).score(texts, labels) > 0.9


@pytest.mark.parametrize("phrases", [3, 50, 200])
@pytest.mark.parametrize("in_a_table", [False, True])
def test_stock_phrases_whose_labels_vary_are_observations(phrases, in_a_table):
    random = np.random.default_rng(0)
    texts, places = sentences(phrases, random), random.integers(phrases, size=5000)
    X, y = texts[places], (places % 2 == 0) ^ (random.random(5000) < 0.15)
    model = TableNB(columns={"text": "text"}) if in_a_table else TextNB()
    X = pd.DataFrame({"text": X, "noise": random.normal(size=5000)}) if in_a_table else X
    found = evaluate(model.fit(X[:3000], y[:3000]), X[3000:], y[3000:])
    assert (model.tuning_.accuracy, found.accuracy) == pytest.approx((0.85, 0.85), abs=0.03)
    assert found.log_loss < 0.48
