"""All the counts of some text, as `describe` and `top_features` take them."""

from dataclasses import replace

from tallybayes.arrays import Codes
from tallybayes.core.classes import Classes
from tallybayes.explain.description import ColumnSummary
from tallybayes.explain.ranking import FeatureCounts
from tallybayes.text.counts.kernels import UNIT
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.methods.scorer import TextScorer
from tallybayes.text.words import names_of


def feature_counts(tally: TextTally, classes: Classes, prefix: str = "", ids: Codes | None = None) -> FeatureCounts:
    counts, features = tally.gather(ids), tally.features
    totals = classes.weight if features.once and not features.scaled else tally.tokens()
    # A document of n tokens adds n ** -0.5 to each, and so the root of n to its class's total.
    unit = classes.weight.sum() / max(tally.totals[:, 0].sum() / UNIT, 1e-300) if features.scaled else 1.0
    counted = counts.rows(), counts.codes, counts.units / UNIT
    return FeatureCounts(*counted, totals, lambda at: names_of(tally, counts.ids[at]), unit, prefix)


def weighed_counts(scorer: TextScorer, classes: Classes, prefix: str = "", weight: float = 1.0) -> FeatureCounts:
    """`feature_counts`, with the weights that a tuned model gives them."""
    ids = scorer.tally.known()
    counts = feature_counts(scorer.tally, classes, prefix, ids)
    return counts._replace(weights=lambda places: weight * scorer.weights_of(ids[places]))


def column(name: str, tally: TextTally, classes: Classes) -> ColumnSummary:
    """A summary of some text, whose values are its tokens."""
    ids = tally.used_ids()
    summary = ColumnSummary.of_values(
        name, "text", classes.weight, feature_counts(tally, classes, ids=ids[~tally.is_sequence(ids)])
    )
    return replace(summary, note="A document adds 1/√length to a word's count." if tally.features.scaled else "")
