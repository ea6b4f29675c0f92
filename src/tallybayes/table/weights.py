"""What tuning chooses for a table, and what stands in where it has chosen nothing."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tallybayes.core.modelfile import require, stored
from tallybayes.core.types import Floats, Record
from tallybayes.table.evidence import Smoothing
from tallybayes.table.features import Source


class FeatureWeights(NamedTuple):
    smoothing: Smoothing
    curve: float
    line: float


@dataclass
class Weights:
    """Kept by name, so that they still apply when a column that was empty gets values."""

    features: dict[Source, FeatureWeights] = field(default_factory=dict)
    groups: Floats = field(default_factory=lambda: np.zeros(0))
    texts: dict[Any, Record] = field(default_factory=dict)

    def to_record(self) -> Record:
        numbers = [[*weights.smoothing, weights.curve, weights.line] for weights in self.features.values()]
        return {
            "features": [list(source) for source in self.features],
            "feature_weights": np.array(numbers, np.float64).reshape(-1, 4),
            "group_weights": self.groups,
            "texts": self.texts,
        }

    @classmethod
    def from_record(cls, record: Record) -> "Weights":
        numbers = stored(record, "feature_weights", np.float64, len(record["features"]), 4)
        require((abs(numbers) < 1e9).all() and (numbers[:, 1] > 1e-9).all(), "the weight of a column")
        features = {
            Source(*source): FeatureWeights(Smoothing(width, pseudo_rows), curve, line)
            for source, (width, pseudo_rows, curve, line) in zip(record["features"], numbers.tolist(), strict=True)
        }
        return cls(features, stored(record, "group_weights", np.float64, None), record["texts"])


def default_weight(features: int) -> float:
    """The textbook's weight of 1 for a few features. The more there are, the more they repeat each other."""
    return float(min(1.0, 1.6 / np.sqrt(max(features, 1))))
