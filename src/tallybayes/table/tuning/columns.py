"""Judging each feature of a table by itself, from its counts: how to smooth it, and whether it says anything."""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.table.methods.evidence import FeatureEvidence, Smoothing

_EFFECTS = np.array(
    [[3.0], [12.0], [50.0]]
)  # Variances of a true effect, over that of chance, for one degree of freedom.
_FAINT = 0.02
_PRIOR_USEFUL, _PRIOR_USELESS = 0.3, 1.0
_ROWS_TO_SEARCH = 100


class Judgement(NamedTuple):
    smoothing: Smoothing
    nats: float  # The log of how much likelier its counts are if it says something than if it is noise.
    belief: float  # The probability that it is more than noise.


def judge(features: list[FeatureEvidence], observation: Floats) -> list[Judgement]:
    """`observation` is, for each class, the weight of one observation: a row, with the copies that are left out too."""
    weight = features[0].weight if features else observation
    typical = float(weight @ observation / weight.sum()) if weight.any() else 1.0
    tests = np.array([feature.chi_squares(typical) for feature in features]).reshape(-1, 2, 2)
    squares, freedom = tests[:, :, 0], tests[:, :, 1]
    effects = _EFFECTS[:, :, None] / np.sqrt(np.maximum(freedom, 1))
    factors = (squares * effects / (1 + effects) - freedom * np.log1p(effects)) / 2
    nats = np.logaddexp.reduce(np.logaddexp.reduce(factors), axis=1) - np.log(2 * len(_EFFECTS))
    beliefs, is_varied = np.zeros(len(features)), freedom.any(axis=1)
    beliefs[is_varied] = _beliefs(nats[is_varied])
    beliefs[beliefs < _FAINT] = 0
    is_worth_it = weight.sum() / typical >= _ROWS_TO_SEARCH
    return [
        Judgement(
            feature.best_smoothing(observation) if belief and is_worth_it else feature.rule_of_thumb(), gain, belief
        )
        for feature, gain, belief in zip(features, nats.tolist(), beliefs.tolist(), strict=True)
    ]


def _beliefs(nats: Floats) -> Floats:
    """Among many columns of noise some gain by luck. So the fewer that gain, the more each must gain to be believed.

    `nats` are log Bayes factors. The share of useful columns is found by expectation maximisation.
    """
    odds, share = np.exp(np.clip(nats, -30, 30)), 0.5
    for _ in range(20):
        beliefs: Floats = share * odds / (share * odds + 1 - share)
        share = (beliefs.sum() + _PRIOR_USEFUL) / (len(nats) + _PRIOR_USEFUL + _PRIOR_USELESS)
    return beliefs
