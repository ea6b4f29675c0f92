"""The one rule by which probabilities become an answer."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Ints


class Cutoff(NamedTuple):
    """A row is given the class `positive` exactly when its probability of that class is at least `probability`."""

    positive: Any
    probability: float


def chosen(probabilities: Floats, places: Mapping[Any, int], cutoff: Cutoff | None) -> Ints:
    """The place of each row's answer: the cutoff's class if it is likely enough, and otherwise the likeliest other."""
    if cutoff is not None:
        positive, probabilities = places[cutoff.positive], probabilities.copy()
        probabilities[:, positive] = np.where(probabilities[:, positive] >= cutoff.probability, 2, -1)
    best: Ints = probabilities.argmax(axis=1)
    return best


def in_order(probabilities: Floats, first: Ints, most: int) -> Ints:
    """Rows × `most` places of classes: each row's `first`, and then its others from the likeliest down."""
    if most == 1:
        return first[:, None]
    falling = -probabilities
    falling[np.arange(len(first)), first] = -2
    return np.argsort(falling, axis=1, kind="stable")[:, :most]
