"""Explanations, derivations and summaries for the table model."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise
from typing import Any

import numpy as np

from tallybayes.arrays import Codes, Floats, Ints
from tallybayes.core.decisions.folds import Indexed
from tallybayes.core.explainer import Explainer
from tallybayes.explain import rules
from tallybayes.explain.derivation import MethodSummary
from tallybayes.explain.description import ColumnSummary, Description, with_total
from tallybayes.explain.evidence import Evidence, Reason, Term, leads_of, with_value
from tallybayes.explain.factors import Factor, NormalDensity, PoissonMass, SmoothedShare, WeightedChannels
from tallybayes.explain.ranking import FeatureCounts
from tallybayes.matrix.explainer import high_and_low, number_columns
from tallybayes.schema.matching import cell_text
from tallybayes.table.features.base import FIRST, MISSING, Feature, FeatureKey
from tallybayes.table.features.bins import Bins, DistinctNumbers, even_runs
from tallybayes.table.features.block import BlockValues, label_of
from tallybayes.table.features.categories import Categories
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.inputs.kinds import NUMERIC
from tallybayes.table.methods import scorer, text_column
from tallybayes.table.methods.auto import WeightedFeature
from tallybayes.table.methods.lookups import LookupScorer
from tallybayes.table.methods.naive import GaussianColumns, PoissonColumn, category_totals
from tallybayes.text import summary, words
from tallybayes.text.counts.tally import TextTally

_RANGES_DRAWN, _RANGES_RANKED = 10, 5
_TUNED_RULE = (
    "A column's curve is log P(class | value) / P(class), from the counts of its value or its bin, smoothed. A number "
    "also has a line, which rises or falls steadily with its rank. A term is the sum of weight · evidence over these. "
    "Columns joined by × add what they say together beyond what they say apart."
)


class TableExplainer(Explainer):
    """What both methods of the table model share."""

    def as_batch(self, x: Any) -> Any:
        if hasattr(x, "iloc") and x.ndim == 1:
            return [x.to_dict()]
        if isinstance(x, np.ndarray):
            return x[None] if x.ndim == 1 and not x.dtype.names else x
        is_row = isinstance(x, list | tuple) and not any(isinstance(c, Mapping | list | tuple | np.ndarray) for c in x)
        return [x] if is_row else x

    def evidence(self, batch: Any, rows: Frame, worked: bool) -> Evidence:
        log_prior, start = self.scorer.log_prior, self.scorer.start
        bias = np.subtract(start, log_prior, out=np.zeros(len(start)), where=np.isfinite(log_prior))
        evidence = Evidence(log_prior, [], bias if bias.any() else None, left_out={"unknown": [], "missing": []})
        values = {name: self._values(rows, name)(0) for name in self.tally.needed}
        for part in self.scorer.parts:
            if isinstance(part, text_column.TextColumn) and (part.categories or values[part.name] is not None):
                self._add_words(part, rows, evidence, worked)
                continue
            factors = dict(self._factors(part, BlockValues(rows, self.tally.kinds))) if worked else {}
            for term in part.terms(rows):
                self._add(term, values, factors.get(term.name), evidence)
        for name in (part.name for part in self.scorer.parts if isinstance(part, text_column.TextColumn)):
            if any(term.feature.startswith(f"{name}: ") for term in evidence.terms):  # Its pieces spoke for it.
                said = str(name), f"{name} = {values[name]}"
                evidence.left_out = {why: [x for x in out if x not in said] for why, out in evidence.left_out.items()}
        order = {str(name): place for place, name in enumerate(values)}
        evidence.terms.sort(key=lambda term: order.get(term.feature, len(order)))
        return evidence

    def leading_terms(self, rows: Indexed, places: Ints, pairs: Ints, most: int) -> list[list[Reason]]:
        frame, terms = rows.take(places), []
        found: list[list[Reason]] = [[] for _ in places]
        for part in self.scorer.parts:
            if isinstance(part, text_column.TextColumn):
                texts, text = part.documents(frame), part.scorer
                for reasons, own in zip(found, words.leading(texts, text, text.weights_of, pairs, most), strict=True):
                    reasons += [(f"{part.name}: {word}", part.weight * lead) for word, lead in own]
            else:
                terms += [term._replace(scores=leads_of(term.scores, pairs)) for term in part.terms(frame)]
        values = {name: self._values(frame, name) for name in self.tally.needed}
        leads = np.reshape([term.scores for term in terms], (len(terms), len(places))).T
        for row, strongest in enumerate(np.argsort(-leads, axis=1, kind="stable")[:, :most].tolist()):
            for at in (at for at in strongest if leads[row, at] > 0):
                value = _shown([values[name](row) for name in terms[at].columns])
                found[row].append((with_value(terms[at].name, value), leads[row, at]))
        return found

    def feature_counts(self) -> list[FeatureCounts]:
        found, numbers = self._text_counts(), self._numbers()
        for name, kind in self.tally.kinds.items():
            if (feature := self.tally.features.get(FeatureKey(name))) is None:
                found += [high_and_low([numbers[name]], self.classes.weight)] if kind in NUMERIC else []
                continue
            if isinstance(feature, Categories):
                names, counts = (
                    [f"{name} = {value}" for value in feature.values()],
                    feature.counts[:, FIRST : feature.cells],
                )
            else:
                ranges, counts = _ranges(numbers[name], feature, _RANGES_RANKED)
                names = [f"{name} {span}" if span[0] in "<≤≥" else f"{name} = {span}" for span in ranges]
            found.append(self._value_counts(name, names, counts, feature))
        return found

    def _text_counts(self) -> list[FeatureCounts]:
        return [summary.feature_counts(tally, self.classes, f"{name}: ") for name, tally in self.tally.texts.items()]

    def _value_counts(self, name: Any, names: list[str], counts: Floats, feature: Feature) -> FeatureCounts:
        """A column's values or ranges, given their `names` and their `counts` as classes × values."""
        return FeatureCounts.of(counts, self.classes.weight, names)

    def _has_weight(self, name: Any) -> bool:
        """Whether a column whose own term is zero can still change a score."""
        return False

    def columns(self) -> list[ColumnSummary]:
        numbers = self._numbers()
        return [self._column(name, kind, numbers.get(name)) for name, kind in self.tally.kinds.items()]

    def description(self) -> Description:
        found = super().description()
        shares = self.model.feature_importances_.tolist()
        columns = [replace(column, importance=share) for column, share in zip(found.columns, shares, strict=True)]
        return replace(found, columns=columns, cautions=self.model._cautions())

    def _column(self, name: Any, kind: str, number: ColumnSummary | None) -> ColumnSummary:
        feature = self.tally.features.get(FeatureKey(name))
        if kind == "text":
            return summary.column(str(name), self.tally.texts[name], self.classes)
        if isinstance(feature, Categories):
            counts = feature.counts[:, FIRST : feature.cells]
            totals = counts.sum(axis=1)
            return ColumnSummary.of_values(str(name), kind, totals, FeatureCounts.of(counts, totals, feature.values()))
        if number is None:
            return ColumnSummary(str(name), kind, np.zeros(len(self.classes) + 1))
        if feature is None:
            return number
        ranges, counts = _ranges(number, feature, _RANGES_DRAWN)
        return replace(number, values=ranges, value_counts=with_total(counts))

    def _numbers(self) -> dict[Any, ColumnSummary]:
        names = self.tally.numeric
        columns = number_columns(self.tally.moments, list(map(str, names)), self.model.ddof)
        return {name: replace(column, kind=self.tally.kinds[name]) for name, column in zip(names, columns, strict=True)}

    def _values(self, rows: Frame, name: Any) -> Callable[[int], Any]:
        """From a row's place to its cell in one column as it is shown, or None if it is missing."""
        kind, cells = self.tally.kinds[name], rows.columns[name]
        numbers = BlockValues(rows, self.tally.kinds).numbers(name).tolist() if kind in NUMERIC else None

        def value(row: int) -> Any:
            if numbers is not None:
                if kind != "date" or math.isnan(numbers[row]):
                    return None if math.isnan(numbers[row]) else numbers[row]
                if 0 <= numbers[row] < timedelta(days=1).total_seconds():  # A time of day, however it came.
                    return str(timedelta(seconds=numbers[row]))
            cell = cells[row]
            return cell_text(cell.as_py() if hasattr(cell, "as_py") else cell)

        return value

    def _add(self, term: scorer.ColumnTerm, values: dict[Any, Any], factor: Factor | None, evidence: Evidence) -> None:
        """Add a term that says something, and name the column of one that does not."""
        name, scores, is_alone = term.columns[0], term.scores[0], len(term.columns) == 1
        value = values[name] if is_alone else None
        if scores.any():
            evidence.terms.append(Term(term.name, scores, _shown([values[c] for c in term.columns]), 1, factor))
        elif term.name == str(name):
            if value is None:
                evidence.left_out["missing"].append(term.name)
            elif self._is_unseen(name, value):
                evidence.left_out["unknown"].append(f"{name} = {value}")
            elif not self._has_weight(name):
                evidence.left_out.setdefault("carrying no weight", []).append(term.name)

    def _is_unseen(self, name: Any, value: Any) -> bool:
        if not isinstance(feature := self.tally.features.get(FeatureKey(name)), Categories):
            return False
        cells = BlockValues(Frame({name: [value]}, 1), self.tally.kinds).cells({FeatureKey(name): feature})
        return not feature.counts[:, cells[0, 0]].any()

    def _add_words(self, part: text_column.TextColumn, row: Frame, evidence: Evidence, worked: bool) -> None:
        text, tally = part.scorer, part.scorer.tally
        found = words.DocumentFeatures.of(part.documents(row), text)
        terms = found.terms(text.weights_of(found.ids), part.weight)
        if worked:
            terms = self._with_factors(terms, tally, found.ids)
        evidence.terms += [term._replace(feature=f"{part.name}: {term.feature}") for term in terms]
        if part.categories is None:
            evidence.left_out["unknown"] += [f"{token} (in {part.name})" for token in found.left_out()["unknown"]]

    def _with_factors(self, terms: list[Term], tally: TextTally, ids: Codes) -> list[Term]:
        """The terms of a text column's words, with their arithmetic if the method can show it."""
        return terms

    @abstractmethod
    def _factors(self, part: scorer.ColumnScorer, values: BlockValues) -> Iterator[tuple[str, Factor]]:
        """The arithmetic behind each of a scorer's terms for one row, by the term's name."""


class NaiveTableExplainer(TableExplainer):
    def method(self, evidence: Evidence) -> MethodSummary:
        totals, prior, alpha = {"rows": self.classes.weight.copy()}, self.prior_share(), self.model.alpha
        said = []
        for part in self.scorer.parts:
            if isinstance(part, GaussianColumns):
                said.append(rules.gaussian(part.normals.epsilon, self.model.ddof))
            elif isinstance(part, text_column.TextColumn):
                said.append(rules.multinomial(alpha, len(part.scorer.tally), "word"))
            elif isinstance(part, LookupScorer | PoissonColumn):
                said.append(rules.categorical(alpha) if isinstance(part, LookupScorer) else rules.poisson(alpha))
            else:
                said.append("A kernel column's density is a mean of normal laws, one about each value of the class.")
        return MethodSummary(" ".join(dict.fromkeys(said)), totals, prior, numbers=list(self._numbers().values()))

    def _with_factors(self, terms: list[Term], tally: TextTally, ids: Codes) -> list[Term]:
        alpha, counts = self.model.alpha, tally.gather(ids).dense(len(self.classes))
        return [
            term._replace(factor=SmoothedShare(count, tally.tokens(), alpha, alpha * len(tally), term.times))
            for term, count in zip(terms, counts, strict=True)
        ]

    def _factors(self, part: scorer.ColumnScorer, values: BlockValues) -> Iterator[tuple[str, Factor]]:
        if isinstance(part, GaussianColumns):
            mean, variance = part.normals.mean.T, part.normals.variance.T
            for at, name in enumerate(part.names):
                yield str(name), NormalDensity(values.numbers(name)[0], mean[at], variance[at])
        elif isinstance(part, PoissonColumn):
            yield str(part.name), PoissonMass(values.numbers(part.name)[0], part.rates, self._numbers()[part.name].sums)
        elif isinstance(part, LookupScorer):
            for (key, feature), cells in zip(part.features.items(), values.cells(part.features), strict=True):
                (totals, size), alpha = category_totals(feature), self.model.alpha
                yield (
                    label_of(key),
                    SmoothedShare(feature.counts[:, cells[0]].copy(), totals[:, 0], alpha, alpha * size),
                )


class AutoTableExplainer(TableExplainer):
    idle_settings = ("alpha", "var_smoothing", "ddof")

    def _text_counts(self) -> list[FeatureCounts]:
        texts = [part for part in self.scorer.parts if isinstance(part, text_column.TextColumn)]
        return [summary.weighed_counts(part.scorer, self.classes, f"{part.name}: ", part.weight) for part in texts]

    def _value_counts(self, name: Any, names: list[str], counts: Floats, feature: Feature) -> FeatureCounts:
        lookups, key = next(part for part in self.scorer.parts if isinstance(part, LookupScorer)), FeatureKey(name)
        feature, counts = lookups.features[key], np.column_stack([counts, feature.counts[:, MISSING]])
        cells = np.arange(FIRST, feature.cells)
        scores = lookups.weigh[key](np.append(cells, MISSING)).T
        if isinstance(feature, Bins) and names:  # A range scores as its bins do on average.
            rows = feature.counts[:, cells].sum(axis=0)
            firsts = np.flatnonzero(np.diff(even_runs(rows, _RANGES_RANKED), prepend=-1))
            sums = np.add.reduceat(rows[:, None] * scores[:-1], firsts)
            scores = np.vstack([sums / np.maximum(np.add.reduceat(rows, firsts), 1e-300)[:, None], scores[-1]])
        found = FeatureCounts.of(counts, self.classes.weight, [*names, f"{name} missing"])
        return found._replace(weights=(scores if names else scores[-1:]).__getitem__)

    def _has_weight(self, name: Any) -> bool:
        lookups = next((part for part in self.scorer.parts if isinstance(part, LookupScorer)), None)
        if lookups is None:
            return False
        in_groups = {key for group in lookups.chosen for key in lookups.keys_of(group)}
        weights = {key: weigh.weights for key, weigh in lookups.weigh.items() if isinstance(weigh, WeightedFeature)}
        return any(key.column == name and (key in in_groups or own.curve or own.line) for key, own in weights.items())

    def method(self, evidence: Evidence) -> MethodSummary:
        return MethodSummary(
            _TUNED_RULE, {"rows": self.classes.weight.copy()}, self.prior_share(), dict(self._weights())
        )

    def _factors(self, part: scorer.ColumnScorer, values: BlockValues) -> Iterator[tuple[str, Factor]]:
        if isinstance(part, LookupScorer):
            for (key, feature), cells in zip(part.features.items(), values.cells(part.features), strict=True):
                weigh, count = part.weigh[key], feature.counts[:, cells[0]].copy()
                assert isinstance(weigh, WeightedFeature)
                weights, evidence = zip(*weigh.channels(cells).values(), strict=True)
                yield label_of(key), WeightedChannels(np.array(weights), np.array(evidence)[:, :, 0], count)

    def _weights(self) -> Iterator[tuple[str, float]]:
        for part in self.scorer.parts:
            if isinstance(part, text_column.TextColumn):
                yield str(part.name), part.weight
            elif isinstance(part, LookupScorer):
                for key, weigh in part.weigh.items():
                    assert isinstance(weigh, WeightedFeature)
                    for channel, (weight, _) in weigh.channels(np.array([MISSING])).items():
                        yield f"{label_of(key)}, {channel}", weight
                together: dict[str, float] = {}
                for group in part.chosen:
                    name = " × ".join(map(label_of, part.keys_of(group)))
                    together[name] = together.get(name, 0.0) + part.group_weights[group]
                yield from together.items()


EXPLAINERS: dict[str, Callable[[Any], Explainer]] = {"auto": AutoTableExplainer, "naive": NaiveTableExplainer}


def _shown(values: list[Any]) -> Any:
    """The value of a term, from the cells of its columns."""
    shown = tuple("(missing)" if value is None else value for value in values)
    return shown if len(shown) > 1 else shown[0]


def _ranges(column: ColumnSummary, feature: Bins | DistinctNumbers, most: int) -> tuple[list[str], Floats]:
    """A number's bins in at most `most` runs of about equal weight: their names, and counts as classes × runs."""
    bins = feature.binned() if isinstance(feature, DistinctNumbers) else feature
    counts = bins.counts[:, FIRST:]
    if not counts.any():
        return [], counts[:, :0]
    firsts = np.flatnonzero(np.diff(even_runs(counts.sum(axis=0), most), prepend=-1))
    return _spelt_ranges(column, bins.cuts[firsts[1:] - 1].tolist()), np.add.reduceat(counts, firsts, axis=1)


def _spelt_ranges(column: ColumnSummary, cuts: list[float]) -> list[str]:
    if not cuts:
        return ["any value"]
    if _is_whole(column, cuts):
        lows = list(map(math.ceil, cuts))
        between = [str(low) if high == low + 1 else f"{low} to {high - 1}" for low, high in pairwise(lows)]
        return [f"≤ {lows[0] - 1}", *between, f"≥ {lows[-1]}"]
    spellings = ([column.spelt(cut, digits) for cut in cuts] for digits in (4, 7, 10, 17))
    spelt = max(spellings, key=lambda names: len(set(names)))
    return [f"< {spelt[0]}", *(f"{low} to {high}" for low, high in pairwise(spelt)), f"≥ {spelt[-1]}"]


def _is_whole(column: ColumnSummary, cuts: list[float]) -> bool:
    """Whether a column holds whole numbers, to judge by its sums and by its cuts, which lie halfway between values."""
    are_halves = all(2 * cut % 1 == 0 for cut in cuts) and any(cut % 1 for cut in cuts)
    return column.kind != "date" and are_halves and bool((abs(column.sums - column.sums.round()) < 1e-6).all())
