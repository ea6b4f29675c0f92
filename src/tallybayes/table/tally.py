"""The tally of a table: each column's kind, and the counts, moments or words that go with it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Bytes, Floats, Ints
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.tally import rows_of_classes
from tallybayes.errors import ForgetError, InputError, listed, quoted
from tallybayes.jit.threads import even_bounds, spread, thread_count
from tallybayes.matrix.inputs.blocks import LARGEST
from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.matrix.inputs.dense import DenseMatrix
from tallybayes.matrix.tallies.moments import Moments
from tallybayes.table.features import text
from tallybayes.table.features.base import MISSING, Feature, FeatureKey, count_cells
from tallybayes.table.features.bins import DistinctNumbers
from tallybayes.table.features.block import PERIODS, BlockValues, check_counts
from tallybayes.table.features.categories import Categories, hashed
from tallybayes.table.features.interactions import Interactions
from tallybayes.table.features.sketch import COUNTERS, counters_of
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.inputs.kinds import NUMERIC, infer_kinds
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.methods import auto
from tallybayes.text.tokenize.features import FeatureOptions

_ROUNDING = 1e-11
_HOW_TO_MERGE = (
    "To train parts that can merge, fit one model on rows that are typical of all of them, and start each part from "
    "it: model.blank().partial_fit(X, y) in Python, or train --like MODEL on the command line."
)


class Counting(NamedTuple):
    """What a method of the table model counts."""

    method: str
    bins_numbers: bool  # Otherwise a number has only its moments, unless its kind is "kernel".
    text_features: FeatureOptions


AUTO, NAIVE = Counting("auto", True, auto.FEATURES), Counting("naive", False, FeatureOptions())


@dataclass
class TableTally:
    """`groups` refers to `features` by their places. `moments` has a column for each of `numeric`."""

    counting: Counting
    kinds: dict[Any, str]
    features: dict[FeatureKey, Feature]
    groups: Interactions
    group_counts: Floats
    moments: Moments
    texts: dict[Any, TextTally]
    weight: Floats  # Of each class.
    sketch: Bytes  # Of the rows, whatever their classes. Empty unless the method tunes itself.

    @classmethod
    def empty(
        cls,
        counting: Counting,
        kinds: dict[Any, str],
        features: dict[FeatureKey, Feature],
        groups: Interactions,
        classes: int,
    ) -> "TableTally":
        """A tally with no rows. Columns that have none of these `features` get those that need no plan."""
        blank = {key: feature.blank(classes) for key, feature in features.items()}
        planned = {key.column for key in features}
        for name in (name for name in kinds if name not in planned):
            blank |= _unplanned(counting, name, kinds[name], classes)
        texts = {name: TextTally(counting.text_features, classes) for name, kind in kinds.items() if kind == "text"}
        moments = Moments.none(numeric_columns(kinds), classes)
        group_counts, sketch = np.zeros((classes, groups.cells)), np.zeros(COUNTERS * (counting == AUTO), np.uint8)
        return cls(counting, dict(kinds), blank, groups, group_counts, moments, texts, np.zeros(classes), sketch)

    @property
    def numeric(self) -> list[Any]:
        return [name for name, kind in self.kinds.items() if kind in NUMERIC]

    @property
    def needed(self) -> list[Any]:
        """The columns that rows must have."""
        return [name for name, kind in self.kinds.items() if kind != "ignore"]

    def blank(self, classes: int, kinds: dict[Any, str] | None = None) -> "TableTally":
        return TableTally.empty(self.counting, kinds or self.kinds, self.features, self.groups, classes)

    @property
    def cell_count(self) -> int:
        """How many counts are not zero."""
        arrays = [self.group_counts, *(feature.counts for feature in self.features.values())]
        return int(sum(map(np.count_nonzero, arrays))) + sum(tally.cell_count for tally in self.texts.values())

    def mean_and_deviation(self, name: Any) -> tuple[float, float] | None:
        """Those of a column of numbers over all classes, if it has had any."""
        weight, mean, squares = (figures[self.numeric.index(name)] for figures in self.moments.summaries()[1])
        return (mean, (squares / weight) ** 0.5) if weight else None

    def kinds_with(self, frame: Frame) -> dict[Any, str]:
        """The kinds, once the columns that were empty have taken theirs from these rows."""
        empty = {name: frame.columns[name] for name, kind in self.kinds.items() if kind == "empty"}
        return self.kinds | infer_kinds(Frame(empty, len(frame))) if empty else self.kinds

    def of(self, frame: Frame, labels: Labels, n_jobs: int | None) -> "TableTally":
        """A new tally of these rows alone, with the features of this one."""
        kinds = self.kinds_with(frame)

        def count(start: int, stop: int) -> TableTally:
            part = self.blank(len(labels.values), kinds)
            for rows, block in frame.blocks(start, stop):
                weights = None if labels.weights is None else labels.weights[rows]
                part.learn(block, Labels(labels.values, labels.codes[rows], weights))
            return part

        work = len(frame) * (10 * len(kinds) + len(self.groups) + 500 * len(self.texts))
        threads = thread_count(n_jobs, work / 10 - self.groups.cells * len(labels.values))
        whole, *others = spread(count, even_bounds(len(frame), threads))
        for other in others:
            whole.add(other, np.arange(len(labels.values)))
        return whole

    def learn(self, block: Frame, labels: Labels) -> None:
        """Add a block of rows in place, whose labels are coded by this tally's classes. Bad cells change nothing."""
        values, every = BlockValues(block, self.kinds), np.arange(len(self.weight))
        weights = np.ones(len(block)) if labels.weights is None else labels.weights
        moments = self._moments_of(values, labels)
        texts = {name: text.tally_of(block.columns[name], labels, tally) for name, tally in self.texts.items()}
        cells = values.cells(self.features, grow=True)
        for name, tally in texts.items():
            self.texts[name].add(tally, every)
        self.moments.add(moments, every)
        for (key, feature), found in zip(self.features.items(), cells, strict=True):
            count_cells(found, labels.codes, weights, feature.counts)
            if isinstance(feature, DistinctNumbers) and feature.bins:
                feature.bins.find(values.numbers(*key), found)
        if len(self.groups):
            self.groups.count(self.groups.banded(cells), labels.codes, weights, self.group_counts)
        if len(self.sketch):
            counters = counters_of(values, self.features)
            np.add.at(
                self.sketch, (counters if labels.weights is None else counters[:, weights > 0]).ravel(), np.uint8(1)
            )
        self.weight += np.bincount(labels.codes, labels.weights, len(every))

    def with_classes(self, source: Ints) -> "TableTally":
        return replace(
            self,
            kinds=dict(self.kinds),
            features={key: feature.with_classes(source) for key, feature in self.features.items()},
            group_counts=rows_of_classes(self.group_counts, source),
            moments=self.moments.with_classes(source),
            texts={name: tally.with_classes(source) for name, tally in self.texts.items()},
            weight=rows_of_classes(self.weight, source),
            sketch=self.sketch.copy(),
        )

    def add(self, other: "TableTally", where: Ints) -> None:
        kinds = self._shared_kinds(other)
        mine, theirs = self._recast(kinds), other._recast(kinds)
        if not mine._has_groups_of(theirs):
            mine, theirs = mine._without_late_groups(), theirs._without_late_groups()
        mine._check_bins(theirs)
        changes = [(feature, *feature.aligned(theirs.features[key], True)) for key, feature in mine.features.items()]
        for name, tally in mine.texts.items():
            tally.add(theirs.texts[name], where)
        for feature, cells, counts in changes:
            feature.counts[where[:, None], cells] += counts
        mine.moments.add(theirs.moments, where)
        for place, counts in zip(where, theirs.group_counts, strict=True):
            mine.group_counts[place] += counts
        mine.weight[where] += theirs.weight
        mine.sketch += theirs.sketch
        self.__dict__ = mine.__dict__

    def subtract(self, other: "TableTally", where: Ints, left: Classes) -> None:
        if filled := [name for name, kind in other.kinds.items() if kind != self.kinds[name]]:
            raise _never_learnt(f"column {quoted(filled[0])} has had no values")
        changes: list[tuple[Floats, Any, Floats]] = []
        for key, feature in self.features.items():
            cells, counts = feature.aligned(other.features[key], False)
            at = where[:, None], cells
            what = f"these values of column {quoted(key.column)}"
            changes.append((feature.counts, at, self._rest(feature.counts[at], counts, where, left, what)))
        rest = self._rest(self.group_counts[where], other.group_counts, where, left, "these values together")
        changes.append((self.group_counts, where, rest))
        moments = self.moments.with_classes(np.arange(len(self.weight)))
        moments.subtract(other.moments, where, left)
        _subtract_texts(self.texts, other.texts, where, left)
        for counts, place, rest in changes:
            counts[place] = rest
        for feature, (_, place, _) in zip(self.features.values(), changes, strict=False):
            if isinstance(feature, Categories):
                feature.hash_forgotten(place[1])
        self.moments, self.weight = moments, left.weight.copy()
        self.sketch -= other.sketch

    def _rest(self, held: Floats, taken: Floats, where: Ints, left: Classes, what: str) -> Floats:
        """`held - taken`, with what is only rounding made zero."""
        rest, noise = held - taken, _ROUNDING * self.weight[where, None]
        emptied = left.rows[where, None] == 0
        if (wrong := (rest < -1000 * noise * (held > 0)) | (emptied & (rest > 1000 * noise))).any():
            raise _never_learnt(
                f"class {quoted(left.values[where[wrong.any(axis=1).argmax()]])} has not learnt {what} that often"
            )
        rest[emptied | ((rest <= noise) & (taken > 0))] = 0
        return rest

    def _moments_of(self, values: BlockValues, labels: Labels) -> Moments:
        if not self.moments.columns.count:
            return self.moments.with_classes(np.full(len(self.weight), -1))
        table = values.table(numeric := self.numeric)
        if self.counting.bins_numbers:
            # Bins take any number, and these moments only describe the column.
            table[abs(table) > LARGEST] = np.nan
        for name in numeric:
            if self.kinds[name] == "poisson":
                check_counts(values.numbers(name), name)
        return Moments.of(DenseMatrix(table, self.moments.columns, "TableNB"), labels, 1)

    def _shared_kinds(self, other: "TableTally") -> dict[Any, str]:
        if (method := self.counting.method) != (other_method := other.counting.method):
            raise InputError(f'Cannot merge a model of method "{method}" with one of method "{other_method}".')
        if self.kinds == other.kinds and list(self.kinds) == list(other.kinds):
            return self.kinds
        kinds = {}
        for name in self.kinds | other.kinds:
            mine, theirs = self.kinds.get(name, "ignore"), other.kinds.get(name, "ignore")
            if name not in self.kinds.keys() & other.kinds.keys() and mine != theirs:
                raise InputError(f"Cannot merge these models: only one of them has the column {quoted(name)}.")
            if mine != theirs and "empty" not in (mine, theirs):
                raise InputError(
                    f'Cannot merge these models: column {quoted(name)} is "{mine}" in one and "{theirs}" in the other. '
                    f"Set its kind with `columns`. {_HOW_TO_MERGE}"
                )
            kinds[name] = theirs if mine == "empty" else mine
        return kinds

    def _recast(self, kinds: dict[Any, str]) -> "TableTally":
        """The same counts, not copied, with columns in this order and with these kinds for those that were empty."""
        if kinds is self.kinds or list(kinds.items()) == list(self.kinds.items()):
            return self
        recast = self.blank(len(self.weight), kinds)
        for feature in recast.features.values():
            feature.counts[:, MISSING] = self.weight
        recast.moments.cells[:, [recast.numeric.index(name) for name in self.numeric]] = self.moments.cells
        features, texts = recast.features | self.features, recast.texts | self.texts
        return replace(self, kinds=recast.kinds, features=features, moments=recast.moments, texts=texts)

    def _check_bins(self, other: "TableTally") -> None:
        keys = self.features | other.features
        shared = self.features.keys() & other.features.keys()
        if unlike := [s.column for s in keys if s not in shared or not self.features[s].matches(other.features[s])]:
            raise InputError(
                f"Cannot merge these models: their bins differ in {listed(dict.fromkeys(unlike))}. {_HOW_TO_MERGE}"
            )
        if not self._has_groups_of(other):
            raise InputError(f"Cannot merge these models: their bins for pairs of columns differ. {_HOW_TO_MERGE}")

    def _has_groups_of(self, other: "TableTally") -> bool:
        return self.groups.matches(other.groups) and list(self._banded()) == list(other._banded())

    def _without_late_groups(self) -> "TableTally":
        if not self.groups.are_late:
            return self
        features = {
            key: DistinctNumbers(f.points, f.dropped_bits, f.counts) if isinstance(f, DistinctNumbers) else f
            for key, f in self.features.items()
        }
        return replace(
            self, features=features, groups=Interactions.none(), group_counts=self.group_counts[:, :0].copy()
        )

    def _banded(self) -> Iterable[Any]:
        """What the levels of the groups stand for."""
        features = list(self.features.items())
        for key, feature in (features[place] for place in self.groups.features):
            yield key, isinstance(feature, Categories) and list(map(hashed, feature.values(feature.planned)))
            yield isinstance(feature, DistinctNumbers) and feature.bins and feature.bins.cuts.tobytes()


def _unplanned(counting: Counting, name: Any, kind: str, classes: int) -> dict[FeatureKey, Feature]:
    if kind in ("category", "boolean"):
        return {FeatureKey(name): Categories.of([], classes)}
    if kind == "kernel" or (kind in NUMERIC and counting.bins_numbers):
        return {
            FeatureKey(name, period): DistinctNumbers.none(classes)
            for period in (0.0, *(PERIODS if kind == "date" else ()))
        }
    return {}


def numeric_columns(kinds: dict[Any, str]) -> ColumnNames:
    return ColumnNames.named(str(name) for name, kind in kinds.items() if kind in NUMERIC)


def _subtract_texts(mine: dict[Any, TextTally], theirs: dict[Any, TextTally], where: Ints, left: Classes) -> None:
    """Subtract the words of every column, or of none."""
    done = []
    try:
        for name, tally in mine.items():
            tally.subtract(theirs[name], where, left)
            done.append(name)
    except ForgetError:
        for name in done:
            mine[name].add(theirs[name], where)
        raise


def _never_learnt(reason: str) -> ForgetError:
    return ForgetError(
        f"Cannot forget these rows: {reason}. "
        "Forget rows with the values, labels and weights that they were learnt with."
    )
