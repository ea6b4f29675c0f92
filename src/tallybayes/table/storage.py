"""A table's tally as the model file holds it."""

import numpy as np

from tallybayes.arrays import Record
from tallybayes.core.classes import Classes
from tallybayes.core.storage.modelfile import require, stored
from tallybayes.matrix.tallies.moments import Moments
from tallybayes.table.features.base import FIRST, UNSEEN, Feature, FeatureKey
from tallybayes.table.features.bins import MOST_BINS, Bins, DistinctNumbers
from tallybayes.table.features.block import PERIODS
from tallybayes.table.features.categories import Categories
from tallybayes.table.features.interactions import Interactions
from tallybayes.table.inputs.kinds import KINDS, NUMERIC
from tallybayes.table.tally import AUTO, NAIVE, TableTally
from tallybayes.text.counts.tally import TextTally


def tally_record(tally: TableTally) -> Record:
    return {
        "method": tally.counting.method,
        "kinds": tally.kinds,
        "features": [key._asdict() | feature.to_record() for key, feature in tally.features.items()],
        "groups": tally.groups.to_record() | {"counts": tally.group_counts},
        "sketch": tally.sketch,
        "moments": tally.moments.to_record() if tally.numeric else None,
        "texts": {name: words.to_record() for name, words in tally.texts.items()},
    }


def tally_from(record: Record, classes: Classes) -> TableTally:
    method, kinds, size = record["method"], dict(record["kinds"]), len(classes)
    require(method in ("auto", "naive") and set(kinds.values()) <= {*KINDS, "empty"}, "the method or a column's kind")
    features = {
        FeatureKey(saved["column"], saved["period"]): _feature_from(saved, size) for saved in record["features"]
    }
    for (name, period), feature in features.items():
        fitting = ("category", "boolean") if isinstance(feature, Categories) else NUMERIC
        require(kinds[name] in fitting and (period == 0 or period in PERIODS), "the feature of a column")
    groups, listed = Interactions.from_record(record["groups"], len(features)), list(features.values())
    banded = [listed[place] for place in groups.features[1:]]
    require(all(not isinstance(f, DistinctNumbers) or f.bins for f in banded), "a group of columns")
    group_counts = stored(record["groups"], "counts", np.float64, size, groups.cells, least=0)
    tally = TableTally.empty({"auto": AUTO, "naive": NAIVE}[method], kinds, features, groups, size)
    require(tally.features.keys() == features.keys() and tally.texts.keys() == record["texts"].keys(), "a column")
    tally.features, tally.group_counts, tally.weight = features, group_counts, classes.weight.copy()
    if "sketch" in record:  # Format version 1 has none.
        tally.sketch = stored(record, "sketch", np.uint8, len(tally.sketch))
    if tally.numeric:
        moments = Moments.from_record(record["moments"], size)
        require(moments.columns == tally.moments.columns, "a column of the moments")
        tally.moments = moments
    for name, blank in tally.texts.items():
        tally.texts[name] = TextTally.from_record(record["texts"][name], size)
        require(tally.texts[name].features == blank.features, "the features of a text column")
    return tally


def _feature_from(record: Record, classes: int) -> Feature:
    counts = stored(record, "counts", np.float64, classes, None, least=0)
    feature: Feature
    if record["type"] == "categories":
        values, planned = record["values"], record["planned"]
        require(set(map(type, values)) <= {str} and type(planned) is int and 0 <= planned <= len(values), "a category")
        feature = Categories(values, planned, counts, frozenset(record["missing"]))
        feature.verbatim = frozenset(record["verbatim"])
        require(feature.cells == FIRST + len(values), "a repeated category")
    elif record["type"] == "bins":
        feature = _bins_from(record, classes)
        feature.counts = stored(record, "counts", np.float64, classes, feature.cells)
    else:
        points, bits = stored(record, "points", np.float64, None), record["dropped_bits"]
        require(record["type"] == "points" and type(bits) is int and 0 <= bits < 60, "the type of a column")
        require((points[1:] > points[:-1]).all(), "the order of the points")
        feature = DistinctNumbers(points, bits, counts, _bins_from(record, 0) if "cuts" in record else None)
    require(counts.shape[1] == feature.cells and not counts[:, UNSEEN].any(), "the shape of a column's counts")
    return feature


def _bins_from(record: Record, classes: int) -> Bins:
    cuts = stored(record, "cuts", np.float64, None)
    require(len(cuts) < MOST_BINS and (cuts[1:] > cuts[:-1]).all(), "the order of the bins")
    return Bins.cut_at(cuts, classes)
