"""What tuning chooses for a table, and what stands in where it has chosen nothing."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats, Record
from tallybayes.core.storage.modelfile import require, stored
from tallybayes.table.features.base import FeatureKey
from tallybayes.table.methods.evidence import Smoothing
from tallybayes.table.methods.text_column import TextWeights
from tallybayes.table.tally import TableTally

_SCALE = 1.7


class FeatureWeights(NamedTuple):
    smoothing: Smoothing
    curve: float
    line: float


@dataclass
class TableWeights:
    """Kept by name, so that they still apply when a column that was empty gets values."""

    features: dict[FeatureKey, FeatureWeights] = field(default_factory=dict)
    groups: Floats = field(default_factory=lambda: np.zeros(0))
    texts: dict[Any, TextWeights] = field(default_factory=dict)

    def to_record(self) -> Record:
        numbers = [[*weights.smoothing, weights.curve, weights.line] for weights in self.features.values()]
        return {
            "features": [list(key) for key in self.features],
            "feature_weights": np.array(numbers, np.float64).reshape(-1, 4),
            "group_weights": self.groups,
            "texts": {name: weights._asdict() for name, weights in self.texts.items()},
        }

    @classmethod
    def from_record(cls, record: Record) -> "TableWeights":
        numbers = stored(record, "feature_weights", np.float64, len(record["features"]), 4)
        require((abs(numbers) < 1e9).all() and (numbers[:, 1] > 1e-9).all(), "the weight of a column")
        features = {
            FeatureKey(*key): FeatureWeights(Smoothing(width, pseudo_rows), curve, line)
            for key, (width, pseudo_rows, curve, line) in zip(record["features"], numbers.tolist(), strict=True)
        }
        texts = {
            name: TextWeights(stored(saved, "channels", np.float64, None), float(saved["weight"]))
            for name, saved in record["texts"].items()
        }
        groups = stored(record, "group_weights", np.float64, None)
        require((abs(np.array([*groups, *(text.weight for text in texts.values())])) < 1e9).all(), "a weight")
        return cls(features, groups, texts)


def default_weight(tally: TableTally) -> float:
    varied = {key.column for key, feature in tally.features.items() if feature.is_varied()}
    return weight_among(len(varied) + len(tally.texts))


def weight_among(columns: float) -> float:
    """The textbook's weight of 1 for a few columns. The more there are, the more they repeat each other."""
    return float(min(1.0, _SCALE / np.sqrt(max(columns, 1))))
