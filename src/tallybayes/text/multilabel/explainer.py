"""Explanations, derivations and summaries for the multi-label model."""

from dataclasses import replace
from typing import Any

import numpy as np

from tallybayes.arrays import Codes, Floats
from tallybayes.core.classes import Classes
from tallybayes.core.explainer import Explainer
from tallybayes.errors import InputError
from tallybayes.explain.derivation import MethodSummary
from tallybayes.explain.description import ColumnSummary, TuningEstimate
from tallybayes.explain.evidence import Evidence, Term, summed
from tallybayes.explain.factors import WeightedChannels
from tallybayes.explain.multilabel import MultiLabelDerivation, MultiLabelDescription, MultiLabelExplanation
from tallybayes.explain.ranking import FeatureCounts, TopFeatures, top_features
from tallybayes.text import summary
from tallybayes.text.counts.kernels import UNIT
from tallybayes.text.explainer import TextExplainer
from tallybayes.text.multilabel import channels
from tallybayes.text.multilabel.channels import CONSTANT, GAIN, LEADER, LIFT, PRIOR, SHORTNESS, SUMS
from tallybayes.text.multilabel.scorer import sigmoid
from tallybayes.text.placement import DocumentPositions
from tallybayes.text.tokenize.documents import Documents, read_documents
from tallybayes.text.words import DocumentFeatures

_RULE = (
    "A document adds 1/√length to the count of each of its features: t in all the rows, and c in a label's. With the "
    "label's prior p, let q = (c + {alpha:.3g} p) / (t + {alpha:.3g}), in units of an average row. A term is the "
    "sum of weight · evidence over the channels. Log odds ratios and q - p are divided by the root of this document's "
    "length. A channel of the largest value belongs to the one feature that has it."
)


class MultiLabelExplainer(Explainer):
    one = "document"
    as_batch = TextExplainer.as_batch

    def explanation(self, x: Any, against: Any = None) -> MultiLabelExplanation:
        return self._explained(x, False, None if against is None else self.classes.place_of(against))

    def derivation(self, x: Any, most: int | None, most_classes: int | None) -> MultiLabelDerivation:
        explanation = self._explained(x, True, None)
        return MultiLabelDerivation(explanation, self.method(explanation.evidence), most, most_classes)

    def evidence(self, batch: Any, rows: Documents, worked: bool) -> Evidence:
        """All but the term of the likeliest label."""
        found, weights, priors = DocumentFeatures.of(rows, self.scorer), self.scorer.weights, self.scorer.corpus.priors
        placed = DocumentPositions(found, read_documents(batch).text(0))
        evidence = Evidence(self.scorer.rule.unknown, [], noun="word", left_out=found.left_out(), placed=placed)
        if len(found.ids):
            scale, counts = 1 / found.divisors[0], self.tally.text.gather(found.ids).dense(len(priors) + 1)
            by_channel = self._by_channel(found.ids, counts, scale)
            for name, part, count in zip(found.names, by_channel, counts, strict=True):
                factor = WeightedChannels(weights[SUMS:LEADER], part, count[:-1]) if worked else None
                evidence.terms.append(Term(name, weights[SUMS:LEADER] @ part, factor=factor))
            odds = np.log(priors / (1 - priors))
            evidence.bias = weights[CONSTANT] + weights[PRIOR] * odds + weights[SHORTNESS] * scale - evidence.prior
            evidence.bias[self.classes.rows == 0] = 0
        return evidence

    def method(self, evidence: Evidence) -> MethodSummary:
        weights = dict(zip(channels.NAMES, self.scorer.weights.tolist(), strict=False))
        rule = _RULE.format(alpha=self.scorer.corpus.alpha)
        return MethodSummary(rule, {"documents": self.classes.weight.copy()}, None, weights)

    def feature_counts(self) -> list[FeatureCounts]:
        return [summary.feature_counts(self.tally.text, self._with_all_rows())]

    def top_features(self, n: int) -> TopFeatures:
        classes = self._with_all_rows()
        found = top_features(self.feature_counts(), list(classes.places), classes.weight, classes.rows, n)
        return TopFeatures(zip(self.classes.places, found.values(), strict=False))

    def columns(self) -> list[ColumnSummary]:
        # The class of all the rows takes the place of the sum over the classes.
        column = summary.column("text", self.tally.text, self._with_all_rows())
        counts, commonest = column.value_counts, column.commonest
        assert counts is not None
        assert commonest is not None
        return [replace(column, count=column.count[:-1], value_counts=counts[:-1], commonest=commonest[:-1])]

    def description(self) -> MultiLabelDescription:
        return replace(self.overview(), columns=self.columns())

    def overview(self) -> MultiLabelDescription:
        """The description without its columns, which take a pass over the counts."""
        model, tuning, rows = self.model, self.model.tuning_, self.tally.all_rows
        estimate = TuningEstimate(rows.all_rows, *tuning.estimate) if tuning and tuning.estimate else None
        micro_f1 = tuning.choices.get("micro_f1") if estimate and tuning.rows == rows.all_rows else None
        return MultiLabelDescription(
            model.kind, model.settings, list(self.classes.places), self.classes.weight.copy(), [], estimate,
            len(self.tally.text), all_rows=rows.weight.item(), cutoff=model.min_confidence_, micro_f1=micro_f1,
        )  # fmt: skip

    def _explained(self, x: Any, worked: bool, asked: int | None) -> MultiLabelExplanation:
        if not len(self.classes):
            raise InputError("There is nothing to explain: none of the rows that the model has learnt has a label.")
        evidence, log_odds, _, _ = self._scored(x, worked)
        if evidence.bias is not None:
            rest = log_odds - evidence.prior - evidence.bias - summed(evidence.terms, len(log_odds))
            # It is the same for every label, but for the rounding of the scorer's float32 sums, which it takes up.
            evidence.terms.append(Term("(the likeliest label's score)", rest * (self.classes.rows > 0)))
        labels, chances = list(self.classes.places), sigmoid(log_odds.copy())
        return MultiLabelExplanation(labels, evidence, log_odds, chances, self.model.min_confidence_, asked)

    def _by_channel(self, ids: Codes, counts: Floats, scale: float) -> Floats:
        """Features × the channels that features have × labels."""
        (priors, unit, alpha), kinds = self.scorer.corpus, self.tally.text.is_sequence(ids)
        counts, labels = counts * (UNIT / unit), np.arange(len(priors))
        evidence = np.zeros((len(ids), LEADER, len(priors)))
        for part, count, is_sequence in zip(evidence, counts, kinds.tolist(), strict=True):
            sums, total = part[SUMS + 2 * is_sequence :][:2], count[-1]
            sums[:] = np.array(channels.of_feature(total, alpha))[:, None] * [np.ones(len(priors)), priors]
            for label in np.flatnonzero(count[:-1]).tolist():
                odds, excess, lift, part[GAIN, label] = channels.of_cell(
                    min(count[label], total), total, priors[label], alpha
                )
                sums[:, label] += odds, excess
                part[LIFT, label] = lift * (not is_sequence)
            sums *= scale
        for channel in LIFT, GAIN:
            winners = evidence[:, channel].argmax(axis=0)
            largest = evidence[winners, channel, labels]
            evidence[:, channel] = 0
            evidence[winners, channel, labels], evidence[winners, channel + 1, labels] = largest, np.sqrt(largest)
        return evidence[:, SUMS:]

    def _with_all_rows(self) -> Classes:
        classes, rows = self.classes, self.tally.all_rows
        return Classes(
            np.arange(len(classes) + 1), np.append(classes.weight, rows.weight), np.append(classes.rows, rows.rows)
        )
