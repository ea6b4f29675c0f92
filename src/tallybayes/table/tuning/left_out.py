"""The evidence of a tuned table's model for rows as if it had not learnt them."""

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.classes import Classes
from tallybayes.core.tuning.fitting import Tuning
from tallybayes.core.tuning.sample import Sample
from tallybayes.table.methods import text_column
from tallybayes.table.methods.weights import FeatureWeights, TableWeights, default_weight
from tallybayes.table.tally import TableTally
from tallybayes.table.tuning.validation import validation_set


def left_out_scores(
    tally: TableTally, classes: Classes, tuning: Tuning | None, sample: Sample, learnt: bool | None, n_jobs: int | None
) -> Floats:
    """Classes × rows, without the prior and the biases. There must be too few rows for `validation_set` to thin."""
    weights = TableWeights.from_record(tuning.choices) if tuning and tuning.choices else TableWeights()
    names = list(dict.fromkeys([*tally.texts, *weights.texts]))
    counts, rows = validation_set(tally, classes, sample, learnt, names, n_jobs, keeps_rows=True)
    chosen = np.flatnonzero(weights.groups)
    groups = counts.of_groups(chosen, rows, np.empty((len(chosen), len(classes), len(rows)), np.float32))
    scores: Floats = np.tensordot(weights.groups[chosen], groups, 1)
    for (key, feature), cells in zip(counts.features.items(), rows.cells, strict=True):
        used = weights.features.get(key) or FeatureWeights(feature.rule_of_thumb(), default_weight(tally), 0.0)
        scores += used.curve * feature.curve(used.smoothing, cells, rows.left_out)
        if used.line and feature.has_line:
            scores += used.line * feature.line(cells, rows.left_out)
    for name, evidence in rows.texts.items():
        channels, weight = weights.texts.get(name) or (text_column.channels(classes).default, 1.0)
        scores += weight * np.tensordot(channels, evidence[: len(channels)], 1)
    return scores
