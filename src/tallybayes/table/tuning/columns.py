"""Judging each feature of a table by itself, from its counts: how to smooth it, and whether it says anything."""

from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.table.methods.evidence import FeatureEvidence, Smoothing, chi_squares

# How much more than by chance the classes may differ in a useful column, as variances for one degree of freedom.
_EFFECTS = np.array([[3.0], [12.0], [50.0]])
_FAINT = 0.02
_PRIOR_USEFUL, _PRIOR_USELESS = 0.3, 1.0
_FEW_COLUMNS = 2.7  # Whoever gives a table so few columns has chosen them.
_FEW_ROWS = 15  # So few rows can prove nothing, and their columns are believed as the textbook believes them.
_MOST_DOUBTFUL = 500  # Past this rank, a column is used only if it is likelier than not to say something.
_ROWS_TO_SEARCH = 300


class Judgement(NamedTuple):
    smoothing: Smoothing
    nats: float  # The log of how much likelier its counts are if it says something than if it is noise.
    belief: float  # The probability that it is more than noise.


def judge(features: list[FeatureEvidence], observation: Floats, searches: bool) -> list[Judgement]:
    """`observation` is, for each class, the weight of one observation: a row, with the copies that are left out too.

    Unless it `searches`, the smoothing is by rule of thumb.
    """
    weight = features[0].weight if features else observation
    typical = float(weight @ observation / weight.sum()) if weight.any() else 1.0
    rows = weight.sum() / typical
    searches &= bool(rows >= _ROWS_TO_SEARCH)
    tests = chi_squares(features, typical)
    squares, freedom = tests[:, :, 0], tests[:, :, 1]
    effects = _EFFECTS[:, :, None] / np.sqrt(np.maximum(freedom, 1))
    factors = (squares * effects / (1 + effects) - freedom * np.log1p(effects)) / 2
    nats = np.logaddexp.reduce(np.logaddexp.reduce(factors), axis=1) - np.log(2 * len(_EFFECTS))
    beliefs, is_varied = np.zeros(len(features)), freedom.any(axis=1)
    beliefs[is_varied] = np.maximum(_beliefs(nats[is_varied]), 1 / (1 + (rows / _FEW_ROWS) ** 3))
    beliefs[beliefs < _FAINT] = 0
    weakest = np.argsort(-nats.round(6), kind="stable")[_MOST_DOUBTFUL:]
    beliefs[weakest] *= beliefs[weakest] > 0.5
    usual = {has_line: f.rule_of_thumb() for has_line, f in {f.has_line: f for f in features}.items()}
    smoothings = [
        feature.best_smoothing(observation) if belief and searches else usual[feature.has_line]
        for feature, belief in zip(features, beliefs, strict=True)
    ]
    return list(map(Judgement, smoothings, nats.tolist(), beliefs.tolist()))


def _beliefs(nats: Floats) -> Floats:
    """Among many columns of noise some gain by luck. So the fewer that gain, the more each must gain to be believed.

    `nats` are log Bayes factors. The share of useful columns is found by expectation maximisation.
    """
    odds, share, least = np.exp(np.clip(nats, -30, 30)), 0.5, 1 / (1 + (len(nats) / _FEW_COLUMNS) ** 2)
    for _ in range(20):
        beliefs: Floats = share * odds / (share * odds + 1 - share)
        share = max((beliefs.sum() + _PRIOR_USEFUL) / (len(nats) + _PRIOR_USEFUL + _PRIOR_USELESS), least)
    return beliefs
