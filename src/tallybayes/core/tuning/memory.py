"""What a tuning keeps of the rows that it was fitted to, so that it can go on learning without them.

Near its best weights the log loss of those rows is a bowl. The memory is that bowl: its centre, its curvature, and
what is left of its slope. As the counts change, the old rows say less about the best weights, and the bowl flattens.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints, Record
from tallybayes.core.classes import Classes
from tallybayes.core.storage.modelfile import require, stored

MOST_BIASES = 300
"""With more classes, each has too few sampled rows to fit a bias."""

_FEW_ROWS = 10  # Added to each class's rows before growth is measured, so that a tiny class does not age everything.
_FLATTENING = 1.5  # Rows that were tuned on at half of today's size count 2 ** -1.5 times as much as today's.
_STALENESS = 4.0  # The same power for their scores. Accuracy grows with the rows, so old scores must go faster.
_BIAS_FADING = 0.6
_PAST_FITS = 12
_MERGED_SHIFT = 1 / 3  # Parts whose mixes of classes are opposite err in opposite ways, which mostly cancel.

_nothing, _no_table = partial(np.zeros, 0), partial(np.zeros, (0, 0))


@dataclass(frozen=True)
class Memory:
    """`point`, `slope` and `curvature` are over the `channels` and then, unless there are too many, the `labels`."""

    channels: tuple[Hashable, ...] = ()
    labels: tuple[Any, ...] = ()
    point: Floats = field(default_factory=_nothing)
    slope: Floats = field(default_factory=_nothing)
    curvature: Floats = field(default_factory=_no_table)
    mass: float = 0.0  # How many rows it is worth.
    rows: Floats = field(default_factory=_nothing)  # Of each class, when it was last aged.
    surplus: Floats = field(default_factory=_nothing)  # How many rows each class has had in it beyond its share.
    scores: Floats = field(default_factory=partial(np.zeros, (0, 3)))  # For each class: rows, hits and summed log loss.
    past_rows: Floats = field(default_factory=_no_table)  # Classes × some earlier fits, the oldest first.
    past_points: Floats = field(default_factory=_no_table)  # The `point` of each of those fits, as a column.
    shift: float = 0.0  # How far the mix of classes has moved since the last fit: the mean change in a log share.
    doubted_until: int = 0  # Until the model has so many rows, new ones may be copies of those that it has.

    @classmethod
    def from_record(cls, record: Record) -> "Memory":
        channels, labels = tuple(record["channels"]), tuple(record["labels"])
        require(len({*channels}) + len({*labels}) == len(channels) + len(labels), "a repeated channel or class")
        size = len(channels) + biases(len(labels))
        point, slope = stored(record, "point", np.float64, size), stored(record, "slope", np.float64, size)
        curvature = stored(record, "curvature", np.float64, size, size)
        rows = stored(record, "rows", np.float64, len(labels), least=0)
        surplus = stored(record, "surplus", np.float64, len(labels))
        scores = stored(record, "scores", np.float64, len(labels), 3, least=0)
        past_rows = stored(record, "past_rows", np.float64, len(labels), None, least=0)
        past_points = stored(record, "past_points", np.float64, size, past_rows.shape[1])
        mass = float(record["mass"])
        require(0 <= mass < np.inf and (curvature.diagonal() >= 0).all(), "the memory of the tuning")
        memory = cls(channels, labels, point, slope, curvature, mass, rows, surplus, scores, past_rows, past_points)
        return replace(memory, doubted_until=int(record.get("doubted_until", 0)))

    def to_record(self) -> Record:
        return {name: value for name, value in vars(self).items() if name != "shift"}

    def over(self, channels: Sequence[Hashable], labels: Iterable[Any], default: Floats | float = 0.0) -> "Memory":
        """The memory of just these channels and classes. One that is new has its `default` weight, or no bias."""
        channels, labels = tuple(channels), tuple(labels)
        if channels == self.channels and labels == self.labels:
            return self
        of_class, of_channel = _places(labels, self.labels), _places(channels, self.channels)
        has_bias = (of_class >= 0) & (biases(len(self.labels)) > 0)
        at = np.append(of_channel, np.where(has_bias, of_class + len(self.channels), -1)[: biases(len(labels))])
        point = _taken(self.point, at)
        point[: len(channels)] += (of_channel < 0) * default
        return Memory(
            channels,
            labels,
            point,
            _taken(self.slope, at),
            _taken(_taken(self.curvature, at).T, at),
            self.mass,
            _taken(self.rows, of_class),
            _taken(self.surplus, of_class),
            _taken(self.scores, of_class),
            _taken(self.past_rows, of_class),
            _taken(self.past_points, at),
            self.shift,
            self.doubted_until,
        )

    def aged(self, classes: Classes) -> "Memory":
        """What is still to be believed, now that the model has these classes."""
        memory = self.over(self.channels, classes.places)
        if not self.labels:  # It belongs to a blank model, and is as good for one set of rows as for another.
            memory = replace(memory, past_rows=memory.past_rows[:, :0], past_points=memory.past_points[:, :0])
            return replace(memory, rows=classes.rows.astype(np.float64))
        growth = np.log((classes.rows + _FEW_ROWS) / (memory.rows + _FEW_ROWS))
        shift = abs(growth - np.median(growth))
        change = float(abs(growth).mean())
        # A bias makes up for how its class differs in size from the others, so it fades as that changes.
        kept = np.append(
            np.ones(len(self.channels)), np.exp(-_BIAS_FADING * shift.mean() - np.maximum(shift - shift.mean(), 0))
        )[: len(memory.point)]
        flat = np.exp(-_FLATTENING * change)
        return replace(
            memory,
            point=memory.point * kept,
            slope=memory.slope * kept * flat,
            curvature=memory.curvature * np.outer(kept, kept) * flat,
            mass=float(memory.mass * flat),
            rows=classes.rows.astype(np.float64),
            scores=memory.scores * np.exp(-_STALENESS * change),
            shift=float(shift.mean()),
        )

    def marked(self) -> "Memory":
        """With today's fit among the past ones. The first of those stays, and the middle ones are thinned."""
        kept = np.flatnonzero((self.past_rows != self.rows[:, None]).any(axis=0))
        if len(kept) >= _PAST_FITS:
            sizes = np.log1p(self.past_rows[:, kept].sum(axis=0))
            kept = np.delete(kept, 1 + np.argmin(abs(sizes[2:] - sizes[:-2])[:-2]))
        rows = np.column_stack([self.past_rows[:, kept], self.rows])
        return replace(self, past_rows=rows, past_points=np.column_stack([self.past_points[:, kept], self.point]))

    def rewound(self, classes: Classes) -> "Memory":
        """Back at a past fit, if forgetting has brought the classes nearer to their sizes then than to today's.

        So rows that were learnt by mistake, and misled the weights, take their effect with them when they go.
        """
        if not self.past_rows.size:
            return self
        rows = _taken(classes.rows.astype(np.float64), _places(self.labels, tuple(classes.places)))
        gaps = abs(self.past_rows - rows[:, None]).sum(axis=0)
        if (at := int(gaps.argmin())) == len(gaps) - 1 and gaps[at]:
            return self
        past_rows, past_points = self.past_rows[:, : at + 1].copy(), self.past_points[:, : at + 1].copy()
        then = replace(self, past_rows=past_rows, past_points=past_points, slope=0 * self.slope, surplus=0 * rows)
        return replace(then, point=past_points[:, at].copy(), rows=past_rows[:, at].copy())

    def unscored(self) -> "Memory":
        """Without the scores, which no longer describe the model."""
        return replace(self, scores=np.zeros_like(self.scores), doubted_until=0)


def pooled(memories: Sequence[Memory], classes: Classes) -> Memory:
    """The memory of a merged model. Each weight is the parts' mean, and the surer part has more say."""
    channels = tuple(dict.fromkeys(name for memory in memories for name in memory.channels))
    parts = [memory.aged(classes).over(channels, classes.places) for memory in memories]
    says = [np.sqrt(part.curvature.trace()) + 1e-9 for part in parts]
    point = np.average([part.point for part in parts], axis=0, weights=says)
    return replace(
        parts[0].unscored(),
        point=point,
        slope=np.zeros(len(point)),
        curvature=np.sum([part.curvature for part in parts], axis=0),
        mass=sum(part.mass for part in parts),
        surplus=np.zeros(len(classes)),
        past_rows=np.zeros((len(classes), 0)),
        past_points=np.zeros((len(point), 0)),
        shift=_MERGED_SHIFT * float(np.average([part.shift for part in parts], weights=says)),
    )


def biases(classes: int) -> int:
    """How many of this many classes have a bias."""
    return classes if classes <= MOST_BIASES else 0


def _places(wanted: Sequence[Any], among: Sequence[Any]) -> Ints:
    places = {name: place for place, name in enumerate(among)}
    return np.array([places.get(name, -1) for name in wanted], np.int64)


def _taken(values: Floats, places: Ints) -> Floats:
    """Rows of `values`, with zeros where the place is -1."""
    return np.concatenate([values, np.zeros((1, *values.shape[1:]))])[places]
