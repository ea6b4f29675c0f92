"""Copies as they are found from the counts, against those that are known to be there."""

from unittest.mock import patch

import numpy as np
import pytest

from tallybayes import TextNB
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
