"""Fitting a table's weights to some rows: first those of its columns, and then the groups that add most to them."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.tuning.fitting import Channels, Fit, fit_weights
from tallybayes.core.tuning.memory import Memory
from tallybayes.jit.decorators import vector_kernel
from tallybayes.jit.threads import even_bounds, spread, thread_count
from tallybayes.table.features.base import FeatureKey
from tallybayes.table.methods import text_column
from tallybayes.table.methods.text_column import TextWeights
from tallybayes.table.methods.weights import FeatureWeights, TableWeights, weight_among
from tallybayes.table.tuning.columns import Judgement, judge
from tallybayes.table.tuning.validation import TableCounts, ValidationSet

_OWN_CURVES, _OWN_LINES = 96, 48  # The weaker features share one weight, and have no line of their own.
_CURVE_PENALTY, _LINE_PENALTY, _GROUP_PENALTY = 3.0, 8.0, 20.0
_FADING = 0.2  # Far less than for text: a column's evidence hardly depends on the mix of classes.
_ROWS_FOR_A_NEGATIVE_LINE = 20
_GROUPS_A_ROUND, _MOST_GROUPS, _LEAST_NATS, _HOPELESS_NATS = 32, 80, 4.0, 0.25
_GROUPS_TO_HALVE = 3
_LEAST_NATS_OF_PIECES = 8.0  # They bring many weights, take time, and are more than SQL can do.
_ALL_CURVES, _ALL_LINES, _WEAK_CURVES = ("curves",), ("lines",), ("weak curves",)


class ChannelLayout:
    """A table's channels, and what goes into each. A channel's name stays the same from one fit to the next."""

    def __init__(self, counts: TableCounts, texts: list[Hashable], memory: Memory) -> None:
        self.rules: dict[Hashable, tuple[float, float, float]] = {}  # The default, the penalty and the lowest weight.
        self.judged: dict[FeatureKey, Judgement] = dict(
            zip(
                counts.features, judge(list(counts.features.values()), counts.observation, counts.searches), strict=True
            )
        )
        self.curves: dict[FeatureKey, dict[int, float]] = {}  # How much of it goes into each channel.
        self.lines: dict[FeatureKey, dict[int, float]] = {}
        self._fading = _FADING / max(len(counts.classes), 2) ** 0.5
        self._add_features(counts, len(texts))
        rules = text_column.channels(counts.classes)
        self.texts = {
            name: [self._add(("text", name, channel), *rule) for channel, *rule in zip(*rules[:4], strict=True)]
            for name in texts
        }
        self.groups: list[int] = []
        known = {("group", group): group for group in range(len(counts.groups))}
        weights = dict(
            zip(memory.channels, np.column_stack([memory.point, memory.past_points]).max(axis=1).tolist(), strict=False)
        )
        self.add_groups([known[name] for name, weight in weights.items() if name in known and weight > 0])

    def _add(self, name: Hashable, default: float, l2_penalty: float, lowest: float = 0.0) -> int:
        self.rules[name] = default, l2_penalty, lowest
        return len(self.rules) - 1

    def _add_features(self, counts: TableCounts, texts: int) -> None:
        believed = {key: judged for key, judged in self.judged.items() if judged.belief}
        default = weight_among(sum({key.column: judged.belief for key, judged in believed.items()}.values()) + texts)
        # One weight for all curves, and one for all lines, let many weak features move together.
        l2_penalty = max(len(believed), 1) ** 0.5
        all_curves, all_lines = self._add(_ALL_CURVES, 0.0, l2_penalty), self._add(_ALL_LINES, 0.0, l2_penalty)
        weak = self._add(_WEAK_CURVES, default, _CURVE_PENALTY) if len(believed) > _OWN_CURVES else 0
        # Leaving a row out moves its class's mean away from it, which in a small class a negative weight could exploit.
        lowest = -np.inf if np.median(counts.classes.rows) >= _ROWS_FOR_A_NEGATIVE_LINE else 0.0
        strongest = sorted(believed, key=lambda key: -round(believed[key].nats, 6))
        ranks = {key: rank for rank, key in enumerate(strongest)}
        for key, (_, _, belief) in believed.items():
            # A column that may be noise has a smaller default, is held closer to it, and adds less to shared channels.
            self.curves[key], self.lines[key] = {all_curves: belief}, {}
            if ranks[key] < _OWN_CURVES:
                self.curves[key][self._add(("curve", *key), default * belief, _CURVE_PENALTY / belief**2)] = 1
            else:
                self.curves[key][weak] = belief
            if counts.features[key].has_line:
                self.lines[key][all_lines] = belief
                if ranks[key] < _OWN_LINES:
                    self.lines[key][self._add(("line", *key), 0.0, _LINE_PENALTY / belief**2, lowest)] = 1

    def add_groups(self, groups: list[int]) -> None:
        for group in groups:
            self._add(("group", group), 0.0, _GROUP_PENALTY)
        self.groups += groups

    def channels(self) -> Channels:
        default, l2_penalty, lowest = np.array(list(self.rules.values())).T
        return Channels(tuple(self.rules), default, l2_penalty, lowest, self._fading)

    def evidence(self, counts: TableCounts, rows: ValidationSet, spare: int = 0) -> Array:
        """Channels × classes × rows, with each row left out of the counts, and with room for `spare` more channels."""
        evidence = np.zeros((len(self.rules) + spare, len(counts.classes), len(rows)), np.float32)
        for (key, feature), cells in zip(counts.features.items(), rows.cells, strict=True):
            smoothing, _, belief = self.judged[key]
            if belief and len(rows):
                _add_to(evidence, self.curves[key], feature.curve(smoothing, cells, rows.left_out))
                if self.lines[key]:
                    _add_to(evidence, self.lines[key], feature.line(cells, rows.left_out))
        for name, channels in self.texts.items():
            evidence[channels] = rows.texts[name]
        groups = evidence[len(self.rules) - len(self.groups) : len(self.rules)]
        counts.of_groups(np.array(self.groups, np.int64), rows, groups)
        return evidence

    def unshared(self, memory: Memory) -> Memory:
        """The same scores, with the weight for all curves handed to each. Columns believed later then get none."""
        point = memory.point.copy()
        handed = {own: uses[0] / uses[own] for uses in self.curves.values() for own in uses if own}
        point[list(handed)] += max(point[0], 0) * np.array(list(handed.values()))
        point[0] = min(point[0], 0)
        return replace(memory, point=point)

    def weights(self, fitted: Floats, groups: int) -> TableWeights:
        weights = TableWeights(groups=np.zeros(groups))
        weights.groups[self.groups] = fitted[len(fitted) - len(self.groups) :]
        for key, judged in self.judged.items():
            uses = self.curves.get(key, {}), self.lines.get(key, {})
            curve, line = (sum(fitted[channel] * share for channel, share in use.items()) for use in uses)
            weights.features[key] = FeatureWeights(judged.smoothing, curve, line)
        weights.texts = {name: TextWeights(fitted[channels], 1.0) for name, channels in self.texts.items()}
        return weights


def _add_to(evidence: Array, shares: dict[int, float], scores: Floats) -> None:
    narrow = scores.astype(np.float32)
    for channel, share in shares.items():
        evidence[channel] += narrow if share == 1 else share * narrow


@dataclass
class Search:
    layout: ChannelLayout
    fit: Fit


def search(
    counts: TableCounts, rows: ValidationSet, memory: Memory, rounds: int, n_jobs: int | None, is_later: bool = False
) -> Search:
    """Fit; then, for some rounds, add the groups that promise most against that fit, and fit again."""
    layout = ChannelLayout(counts, list(rows.texts), memory)
    waiting = np.setdiff1d(np.arange(len(counts.groups.features), len(counts.groups)), layout.groups).astype(np.int64)
    evidence = layout.evidence(counts, rows, min(len(waiting), rounds * _GROUPS_A_ROUND))

    def fitted(start: Fit | None) -> Fit:
        return fit_weights(
            layout.channels(), evidence[: len(layout.rules)], rows.outcomes, counts.classes, memory, start
        )

    fit = fitted(None)
    # Later rows come in small lessons, which can prove little. The more groups have helped, the likelier another will.
    least_nats = _LEAST_NATS / (1 + is_later * len(layout.groups) / _GROUPS_TO_HALVE)
    for _ in range(rounds if fit.loss.importance.any() else 0):
        if not len(waiting) or (room := min(_GROUPS_A_ROUND, _MOST_GROUPS - len(layout.groups))) <= 0:
            break
        nats = _gains_of(waiting, counts, rows, fit, n_jobs)
        best = waiting[np.argsort(-nats, kind="stable")[: min(room, (nats > least_nats).sum())]]
        if not len(best):
            break
        counts.of_groups(best, rows, evidence[len(layout.rules) : len(layout.rules) + len(best)])
        layout.add_groups(best.tolist())
        fit, waiting = fitted(fit), np.setdiff1d(waiting[nats > _HOPELESS_NATS], best)
    return Search(layout, fit)


def without_idle_texts(
    counts: TableCounts, rows: ValidationSet, doubtful: list[Hashable], memory: Memory
) -> ValidationSet:
    """The rows without the `doubtful` texts that promise little against a fit of the rest, and have no weights yet."""
    rules = text_column.channels(counts.classes)
    if not (doubtful := [name for name in doubtful if ("text", name, rules.names[0]) not in memory.channels]):
        return rows
    sure = replace(rows, texts={name: evidence for name, evidence in rows.texts.items() if name not in doubtful})
    if not len(rows):
        return sure
    fit, nats = search(counts, sure, memory, 0, 1).fit, np.empty(len(doubtful))
    evidence = np.array([np.tensordot(rules.default, rows.texts[name], 1) for name in doubtful], np.float32)
    importance, codes = fit.loss.importance.astype(np.float32), rows.outcomes.codes
    _gains(evidence, fit.minimum.probabilities, codes, importance, _CURVE_PENALTY, np.empty_like(importance), nats)
    idle = {name for name, gain in zip(doubtful, nats, strict=True) if gain < _LEAST_NATS_OF_PIECES}
    return replace(rows, texts={name: evidence for name, evidence in rows.texts.items() if name not in idle})


def _gains_of(groups: Ints, counts: TableCounts, rows: ValidationSet, fit: Fit, n_jobs: int | None) -> Floats:
    probabilities, importance = fit.minimum.probabilities, fit.loss.importance.astype(np.float32)
    out, height = np.empty(len(groups)), max(1, 100_000 // probabilities.size)

    def work(start: int, stop: int) -> None:
        room, means = np.empty((height, *probabilities.shape), np.float32), np.empty_like(importance)
        for top in range(start, stop, height):
            part = slice(top, min(top + height, stop))
            found = counts.of_groups(groups[part], rows, room[: part.stop - top])
            _gains(found, probabilities, rows.outcomes.codes, importance, _GROUP_PENALTY, means, out[part])

    spread(work, even_bounds(len(groups), thread_count(n_jobs, len(groups) * probabilities.size)))
    return out


@vector_kernel
def _gains(
    evidence: Array,
    probabilities: Array,
    classes: Ints,
    importance: Array,
    l2_penalty: float,
    means: Array,
    out: Floats,
) -> None:
    """The nats that one Newton step in each channel's weight alone would gain, from a weight of zero upward."""
    for channel in range(len(out)):
        slope, curvature = 0.0, l2_penalty
        for row in range(len(means)):
            means[row] = 0
        for label in range(len(probabilities)):
            scores, chances, squares = evidence[channel, label], probabilities[label], np.float32(0)
            for row in range(len(means)):
                means[row] += chances[row] * scores[row]
                squares += importance[row] * chances[row] * scores[row] * scores[row]
            curvature += float(squares)
        for row in range(len(means)):
            slope += importance[row] * (evidence[channel, np.uint64(classes[row]), row] - means[row])
            curvature -= importance[row] * means[row] * means[row]
        out[channel] = max(slope, 0.0) ** 2 / (2 * max(curvature, l2_penalty))
