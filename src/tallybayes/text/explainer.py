"""The working of the text model."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from tallybayes.arrays import Codes, Floats
from tallybayes.core.bayes import likelihoods
from tallybayes.core.explainer import Explainer
from tallybayes.explain import rules
from tallybayes.explain.derivation import Method
from tallybayes.explain.description import ColumnSummary, Description
from tallybayes.explain.evidence import Absent, Evidence, Term
from tallybayes.explain.factors import Factor, Share, Weighted
from tallybayes.explain.ranking import FeatureCounts
from tallybayes.text import summary, words
from tallybayes.text.methods import auto, channels
from tallybayes.text.placement import Placement
from tallybayes.text.tokenize.documents import Documents, read_documents
from tallybayes.text.words import Words

_MACHINE = "support vector machine"


class TextExplainer(Explainer):
    one = "document"

    def as_batch(self, x: Any) -> Any:
        return [x] if isinstance(x, str | bytes) or not isinstance(x, Iterable) else read_documents(x)

    def evidence(self, batch: Any, rows: Documents, worked: bool) -> Evidence:
        found = Words.of(rows, self.scorer)
        placed = Placement(found, read_documents(batch).text(0))
        evidence = Evidence(self.scorer.start, [], noun="word", left_out=found.left_out(), placed=placed)
        if self.model.method == "bernoulli":
            counts = self._counts(found.ids)
            with np.errstate(divide="ignore"):
                weights = likelihoods.bernoulli_present(counts, self.classes.weight, self.model._alpha())
            evidence.prior, evidence.absent = self.scorer.log_prior, self._absent(found.ids, counts)
        else:
            weights = self.scorer.weights_of(found.ids)
        evidence.terms = found.terms(weights)
        if len(found.ids) and self.scorer.bias.any():
            evidence.bias = self.scorer.bias
        if worked:
            pairs = zip(evidence.terms, self._factors(found, weights), strict=True)
            evidence.terms = [term._replace(factor=factor) for term, factor in pairs]
        return evidence

    def method(self, evidence: Evidence) -> Method:
        alpha, tokens, totals = self.model._alpha(), self.tally.tokens(), {"documents": self.classes.weight.copy()}
        prior = self.prior_share(tokens)
        if self.tally.features.scaled:
            return Method(_tuned_rule(alpha), totals, prior, self._channel_weights())
        if self.model.method == "bernoulli":
            return Method(rules.bernoulli(alpha, "document", "word"), totals, prior)
        rule = rules.complement if self.model.method == "complement" else rules.multinomial
        return Method(rule(alpha, len(self.tally), "word"), totals | {"all words": tokens}, prior)

    def feature_counts(self) -> list[FeatureCounts]:
        return [summary.feature_counts(self.tally, self.classes)]

    def columns(self) -> list[ColumnSummary]:
        return [summary.column("text", self.tally, self.classes)]

    def description(self) -> Description:
        description = super().description()
        description.features = len(self.tally)
        return description

    def _counts(self, ids: Codes) -> Floats:
        counts: Floats = self.tally.gather(ids).dense(len(self.classes))
        return counts

    def _factors(self, found: Words, weights: Floats) -> list[Factor]:
        counts, alpha = self._counts(found.ids), self.model._alpha()
        if self.tally.features.scaled:
            channel_weights = np.array([*self._channel_weights().values()])
            features = zip(self._by_channel(found.ids, weights), counts, found.divisors.tolist(), strict=True)
            return [Weighted(channel_weights, *feature) for feature in features]
        if self.model.method == "bernoulli":
            return [Share(count, self.classes.weight.copy(), alpha, 2 * alpha) for count in counts]
        tokens, total_alpha = self.tally.tokens(), alpha * len(self.tally)
        shares = [Share(n, tokens, alpha, total_alpha, times) for n, times in zip(counts, found.times, strict=True)]
        return [share.complement() if self.model.method == "complement" else share for share in shares]

    @property
    def _weights(self) -> Floats:
        return auto.default_weights(self.classes) if self.state.tuning is None else self.state.tuning.weights

    def _channel_weights(self) -> dict[str, float]:
        machine = {_MACHINE: 1.0} if self.model.method == "nbsvm" else {}
        return dict(zip(channels.NAMES, self._weights.tolist(), strict=True)) | machine

    def _by_channel(self, ids: Codes, weights: Floats) -> Floats:
        """Features × channels × classes: what the scorer would give them if one channel had all the weight."""
        counts, weigher = self.tally.gather(ids), partial(auto.weigher, self.tally, self.classes)
        evidence = [weigher(only, self.model._alpha())(counts).dense() for only in np.eye(len(channels.NAMES))]
        if self.model.method == "nbsvm":
            evidence.append((weights - np.tensordot(self._weights, evidence, 1)).round(12))
        return np.stack(evidence, axis=1)

    def _absent(self, present: Codes, counts: Floats) -> Absent | None:
        """The scorer starts with every word absent, so this is that start less the words that are present."""
        if len(present) == len(self.tally):
            return None
        scorer, of_present = self.scorer, self._log_absent(counts)
        with np.errstate(invalid="ignore"):
            scores = np.nan_to_num(scorer.start - scorer.log_prior) - np.nan_to_num(of_present, neginf=0).sum(axis=0)
        scores[np.isinf(scorer.log_prior)] = 0
        if scorer.impossible is not None:
            scores[scorer.impossible.start - np.isinf(of_present).sum(axis=0) > 0.5] = -np.inf
        return Absent(len(self.tally) - len(present), scores, self.later(partial(self._commonest_absent, present)))

    def _commonest_absent(self, present: Codes, most: int) -> list[Term]:
        every = self.tally.gather(np.setdiff1d(self.tally.known(), present, assume_unique=True))
        chosen = every.take(np.argsort(-every.totals(), kind="stable")[:most])
        counts, rows, alpha = chosen.dense(len(self.classes)), self.classes.weight.copy(), self.model._alpha()
        names = words.names_of(self.tally, chosen.ids)
        return [
            Term(name, scores, factor=Share(count, rows, alpha, 2 * alpha, absent=True))
            for name, scores, count in zip(names, self._log_absent(counts), counts, strict=True)
        ]

    def _log_absent(self, counts: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            logs: Floats = likelihoods.bernoulli_absent(counts, self.classes.weight, self.model._alpha())
        return logs


def _tuned_rule(alpha: float) -> str:
    return (
        "A document adds 1/√length to the count of each of its features. Each channel turns a feature's counts, "
        f"smoothed by alpha = {alpha:g}, into evidence, which is zero for a class that lacks the feature. A term is "
        "the sum of weight · evidence over the channels, divided by the root of this document's length. Each "
        "section of a mail has its own length."
    )
