"""Tuning a table's model by leave-one-out: first its columns, and then the groups that add most to them."""

from dataclasses import replace

import numpy as np

from tallybayes.arrays import Array, Floats, Ints
from tallybayes.core.classes import Classes
from tallybayes.core.tuning.fitting import Tuning, fit_tuning
from tallybayes.core.tuning.sample import Sample
from tallybayes.jit.decorators import vector_kernel
from tallybayes.jit.threads import even_bounds, spread, thread_count
from tallybayes.table.methods import text_column
from tallybayes.table.methods.auto import binned_features, mean_weight
from tallybayes.table.methods.evidence import FeatureEvidence, Smoothing
from tallybayes.table.methods.text_column import TextWeights
from tallybayes.table.methods.weights import FeatureWeights, TableWeights, default_weight
from tallybayes.table.tally import TableTally
from tallybayes.table.tuning.validation import ValidationSet, validation_set

_OWN_CURVES, _OWN_LINES = 96, 48  # The weaker features share one weight, and have no line.
_CURVE_PENALTY, _LINE_PENALTY, _GROUP_PENALTY = 3.0, 8.0, 20.0
_SETTLED_NATS_A_ROW = 5e-5
_ROWS_FOR_A_NEGATIVE_LINE = 20
_ROUNDS, _GROUPS_A_ROUND, _LEAST_NATS, _HOPELESS_NATS = 2, 32, 3.0, 0.25


class Channels:
    """Evidence as channels × classes × rows, with each channel's default weight, pull toward it and lowest weight."""

    def __init__(self, most: int, classes: Classes, validation: ValidationSet) -> None:
        self._evidence = np.empty((most, len(classes), len(validation.sample)), np.float32)
        self._rules: list[tuple[float, float, float]] = []
        self._classes, self._validation = classes, validation

    def __len__(self) -> int:
        return len(self._rules)

    def new(self, count: int, default: float, l2_penalty: float, lowest: float = 0.0) -> Array:
        """Room for the evidence of more channels."""
        self._rules += [(default, l2_penalty, lowest)] * count
        return self._evidence[len(self) - count : len(self)]

    def add(self, evidence: Array | float, default: float, l2_penalty: float, lowest: float = 0.0) -> int:
        """The place of one more channel."""
        self.new(1, default, l2_penalty, lowest)[0] = evidence
        return len(self) - 1

    def increase(self, places: list[int], evidence: Array) -> None:
        for place in places:
            self._evidence[place] += evidence

    def fit(self, start: Tuning | None) -> Tuning:
        default, l2_penalty, lowest = np.array(self._rules).reshape(-1, 3).T
        validation, evidence = self._validation, self._evidence[: len(self)]
        return fit_tuning(
            evidence, validation.sample, self._classes, default, l2_penalty,
            lowest=lowest, left_out=bool(validation.left_out.weights.any()), counts_as=validation.importance,
            start=start, settled=max(0.02, validation.importance.sum() * _SETTLED_NATS_A_ROW),
        )  # fmt: skip

    def probabilities(self, tuning: Tuning) -> Array:
        scores = np.tensordot(tuning.weights.astype(np.float32), self._evidence[: len(self)], 1)
        scores += (np.log(np.maximum(self._classes.weight, 1e-300)) + tuning.bias_for(self._classes))[:, None]
        scores = np.exp(np.maximum(scores - scores.max(axis=0), -30))
        probabilities: Array = scores / scores.sum(axis=0)
        return probabilities


def tune(tally: TableTally, classes: Classes, sample: Sample, learnt: bool | None, n_jobs: int | None) -> Tuning:
    features, unit = binned_features(tally), mean_weight(classes)
    validation = validation_set(tally, features, classes, sample, learnt)
    most = min(len(features), _OWN_CURVES) + min(len(features), _OWN_LINES) + 2 + len(tally.texts)
    channels = Channels(most + _ROUNDS * _GROUPS_A_ROUND, classes, validation)
    evidence = [FeatureEvidence(feature, classes.weight, unit) for feature in features.values()]
    uses = _add_features(channels, evidence, validation, default_weight(tally), classes)
    texts = {}
    for name, words in tally.texts.items():
        inner, scores = text_column.left_out(name, words, classes, validation.sample, learnt, n_jobs)
        texts[name] = inner, channels.add(scores, text_column.DEFAULT_WEIGHT, _CURVE_PENALTY)
    tuning, chosen = _with_groups(channels, tally, validation, unit, n_jobs)

    fitted, weights = tuning.weights, TableWeights(groups=np.zeros(len(tally.groups)))
    weights.groups[chosen] = fitted[len(fitted) - len(chosen) :]
    for key, (smoothing, curves, lines) in zip(features, uses, strict=True):
        weights.features[key] = FeatureWeights(smoothing, fitted[curves].sum(), fitted[lines].sum())
    weights.texts = {name: TextWeights(inner, float(fitted[channel])) for name, (inner, channel) in texts.items()}
    return replace(tuning, choices=weights.to_record())


def _add_features(
    channels: Channels, evidence: list[FeatureEvidence], validation: ValidationSet, default: float, classes: Classes
) -> list[tuple[Smoothing, list[int], list[int]]]:
    """Returns each feature's smoothing, the channels that hold its curve, and those that hold its line."""
    judged = [
        e.best_smoothing(c, validation.left_out, validation.importance)
        for e, c in zip(evidence, validation.cells, strict=True)
    ]
    # One weight for all curves, and one for all lines, let many weak features move together.
    l2_penalty = max(len(evidence), 1) ** 0.5
    all_curves, all_lines = channels.add(0, 0.0, l2_penalty), channels.add(0, 0.0, l2_penalty)
    uses = [(smoothing, [all_curves], [all_lines]) for smoothing, _ in judged]
    # Leaving a row out moves its class's mean away from it, which in a small class a negative weight could exploit.
    lowest = -np.inf if np.median(classes.rows) >= _ROWS_FOR_A_NEGATIVE_LINE else 0.0
    for rank, place in enumerate(sorted(range(len(judged)), key=lambda place: -round(judged[place][1], 6))):
        smoothing, curves, lines = uses[place]
        if rank < _OWN_CURVES:
            own_curve = channels.add(0, default, _CURVE_PENALTY)
        curves.append(own_curve)
        channels.increase(curves, evidence[place].curve(smoothing, validation.cells[place], validation.left_out))
        if evidence[place].has_line:
            if rank < _OWN_LINES:
                lines.append(channels.add(0, 0.0, _LINE_PENALTY, lowest))
            channels.increase(lines, evidence[place].line(validation.cells[place], validation.left_out))
    return uses


def _with_groups(
    channels: Channels, tally: TableTally, validation: ValidationSet, unit: float, n_jobs: int | None
) -> tuple[Tuning, Ints]:
    """Fit, add the groups that promise most against that fit, and fit again."""
    groups, tuning = tally.groups, channels.fit(None)
    chosen, waiting = np.zeros(0, np.int64), np.arange(len(groups.features), len(groups))

    def evidence(some: Ints, out: Array) -> Array:
        return groups.evidence(some, tally.group_counts, unit, validation.levels, *validation.left_out, out)

    def gains(some: Ints, probabilities: Array) -> Floats:
        out, height = np.empty(len(some)), max(1, 100_000 // probabilities.size)
        importance = validation.importance.astype(np.float32)

        def work(start: int, stop: int) -> None:
            room, means = np.empty((height, *probabilities.shape), np.float32), np.empty_like(importance)
            for top in range(start, stop, height):
                part = slice(top, min(top + height, stop))
                found = evidence(some[part], room[: part.stop - top])
                _gains(found, probabilities, validation.sample.codes, importance, _GROUP_PENALTY, means, out[part])

        spread(work, even_bounds(len(some), thread_count(n_jobs, len(some) * probabilities.size)))
        return out

    for _ in range(_ROUNDS if len(waiting) else 0):
        nats = gains(waiting, channels.probabilities(tuning))
        best = np.argsort(-nats, kind="stable")[: min(_GROUPS_A_ROUND, (nats > _LEAST_NATS).sum())]
        if not len(best):
            break
        evidence(waiting[best], channels.new(len(best), 0.0, _GROUP_PENALTY))
        tuning = channels.fit(tuning)
        chosen, waiting = np.append(chosen, waiting[best]), np.setdiff1d(waiting[nats > _HOPELESS_NATS], waiting[best])
    return tuning, chosen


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
