"""The scorer of `method="auto"`: each feature's and each group's evidence, times its tuned weight."""

from collections.abc import Callable
from dataclasses import dataclass

from tallybayes.arrays import Array, Floats
from tallybayes.core.classes import Classes
from tallybayes.core.storage.modelfile import require
from tallybayes.core.tuning.fitting import Tuning
from tallybayes.table.features.base import Feature, FeatureKey
from tallybayes.table.features.bins import DistinctNumbers
from tallybayes.table.methods import text_column
from tallybayes.table.methods.evidence import FeatureEvidence
from tallybayes.table.methods.lookups import LookupScorer
from tallybayes.table.methods.scorer import ColumnScorer, TableScorer
from tallybayes.table.methods.weights import FeatureWeights, TableWeights, default_weight
from tallybayes.table.tally import TableTally


def auto_scorer(tally: TableTally, classes: Classes, log_prior: Floats, tuning: Tuning | None) -> TableScorer:
    weights = TableWeights.from_record(tuning.choices) if tuning and tuning.choices else TableWeights()
    require(len(weights.groups) in (0, len(tally.groups)), "the number of groups' weights")
    features, unit = binned_features(tally), mean_weight(classes)
    default = default_weight(tally) if features.keys() - weights.features.keys() else 0.0
    weigh: dict[FeatureKey, Callable[[Array], Floats]] = {}
    for key, feature in features.items():
        evidence = FeatureEvidence(feature, classes.weight, unit)
        chosen = weights.features.get(key) or FeatureWeights(evidence.rule_of_thumb(), default, 0.0)
        weigh[key] = WeightedFeature(evidence, chosen)
    parts: list[ColumnScorer] = [LookupScorer(tally, features, weigh, weights.groups, unit)] if features else []
    pieced = [
        name for name, text in weights.texts.items() if tally.kinds.get(name) == "category" and text.channels.any()
    ]
    parts += [text_column.tuned_part(name, tally, classes, weights.texts.get(name)) for name in [*tally.texts, *pieced]]
    return TableScorer(log_prior, log_prior if tuning is None else log_prior + tuning.bias_for(classes), parts)


def binned_features(tally: TableTally) -> dict[FeatureKey, Feature]:
    return {key: f.binned() if isinstance(f, DistinctNumbers) else f for key, f in tally.features.items()}


def mean_weight(classes: Classes) -> float:
    return float(classes.weight.sum() / classes.rows.sum())


@dataclass(frozen=True, slots=True)
class WeightedFeature:
    """A feature's evidence with its weights. Called with cells, it gives classes × cells."""

    evidence: FeatureEvidence
    weights: FeatureWeights

    def __call__(self, cells: Array) -> Floats:
        curve, *line = (weight * scores for weight, scores in self.channels(cells).values())
        return sum(line, curve)

    def channels(self, cells: Array) -> dict[str, tuple[float, Floats]]:
        """The weight and the evidence of its curve, and of its line if that counts."""
        evidence, weights = self.evidence, self.weights
        channels = {"curve": (weights.curve, evidence.curve(weights.smoothing, cells))}
        if weights.line and evidence.has_line:
            channels["line"] = weights.line, evidence.line(cells)
        return channels
