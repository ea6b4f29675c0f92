"""Explanations, derivations and summaries for the text model."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tallybayes.arrays import Codes, Floats, Ints
from tallybayes.core.bayes import likelihoods
from tallybayes.core.decisions.folds import Indexed
from tallybayes.core.explainer import Explainer
from tallybayes.explain import rules
from tallybayes.explain.derivation import MethodSummary
from tallybayes.explain.description import ColumnSummary, Description
from tallybayes.explain.evidence import AbsentFeatures, Evidence, Reason, Term
from tallybayes.explain.factors import Factor, SmoothedShare, WeightedChannels
from tallybayes.explain.ranking import FeatureCounts
from tallybayes.text import summary, words
from tallybayes.text.columns import documents_in
from tallybayes.text.methods import auto, rates, unlabelled
from tallybayes.text.placement import DocumentPositions
from tallybayes.text.tokenize.documents import Documents, read_documents
from tallybayes.text.words import DocumentFeatures


class TextExplainer(Explainer):
    """What every method of the text model shares."""

    one = "document"
    idle_settings: tuple[str, ...] = ("subwords",)

    def as_batch(self, x: Any) -> Any:
        if names := self.state.schema.columns:
            x = documents_in(x.to_dict() if hasattr(x, "iloc") and x.ndim == 1 and len(x) > 1 else x, names)
        return [x] if isinstance(x, str | bytes) or not isinstance(x, Iterable) else read_documents(x)

    def evidence(self, batch: Any, rows: Documents, worked: bool) -> Evidence:
        found = DocumentFeatures.of(rows, self.scorer)
        placed = DocumentPositions(found, read_documents(batch).text(0))
        start, absent = self._start(found.ids)
        evidence = Evidence(start, [], absent=absent, noun="word", left_out=found.left_out(), placed=placed)
        weights = self._feature_weights(found.ids)
        evidence.terms = found.terms(weights)
        if evidence.terms and self.scorer.bias.any():
            evidence.bias = self.scorer.bias
        if worked:
            pairs = zip(evidence.terms, self._factors(found, weights), strict=True)
            evidence.terms = [term._replace(factor=factor) for term, factor in pairs]
        return evidence

    def leading_terms(self, rows: Indexed, places: Ints, pairs: Ints, most: int) -> list[list[Reason]]:
        return words.leading(rows.take(places), self.scorer, self._feature_weights, pairs, most)

    def feature_counts(self) -> list[FeatureCounts]:
        if self.tally.features.scaled:
            return [summary.weighed_counts(self.scorer, self.classes)]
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

    def _feature_weights(self, ids: Codes) -> Floats:
        """What one occurrence of each feature adds to the score, as features × classes."""
        weights: Floats = self.scorer.weights_of(ids)
        return weights

    def _start(self, present: Codes) -> tuple[Floats, AbsentFeatures | None]:
        """The scores before any term, and what the words that a document lacks add to them."""
        return self.scorer.start, None

    def _method(self, rule: str, totals: dict[str, Floats]) -> MethodSummary:
        return MethodSummary(
            rule, {"documents": self.classes.weight.copy()} | totals, self.prior_share(self.tally.tokens())
        )

    @abstractmethod
    def _factors(self, found: DocumentFeatures, weights: Floats) -> Sequence[Factor]:
        """The arithmetic behind each of a document's terms."""


class MultinomialTextExplainer(TextExplainer):
    rule = staticmethod(rules.multinomial)

    def method(self, evidence: Evidence) -> MethodSummary:
        return self._method(self.rule(self.model._alpha(), len(self.tally), "word"), {"all words": self.tally.tokens()})

    def _factors(self, found: DocumentFeatures, weights: Floats) -> list[SmoothedShare]:
        counts, tokens, alpha = self._counts(found.ids), self.tally.tokens(), self.model._alpha()
        total_alpha = alpha * len(self.tally)
        return [
            SmoothedShare(n, tokens, alpha, total_alpha, times) for n, times in zip(counts, found.times, strict=True)
        ]


class ComplementTextExplainer(MultinomialTextExplainer):
    rule = staticmethod(rules.complement)

    def _factors(self, found: DocumentFeatures, weights: Floats) -> list[SmoothedShare]:
        return [share.complement() for share in super()._factors(found, weights)]


class BernoulliTextExplainer(TextExplainer):
    def method(self, evidence: Evidence) -> MethodSummary:
        return self._method(rules.bernoulli(self.model._alpha(), "document", "word"), {})

    def _feature_weights(self, ids: Codes) -> Floats:
        with np.errstate(divide="ignore"):
            logs: Floats = likelihoods.bernoulli_present(self._counts(ids), self.classes.weight, self.model._alpha())
        return logs

    def _factors(self, found: DocumentFeatures, weights: Floats) -> list[SmoothedShare]:
        alpha = self.model._alpha()
        return [SmoothedShare(count, self.classes.weight.copy(), alpha, 2 * alpha) for count in self._counts(found.ids)]

    def _start(self, present: Codes) -> tuple[Floats, AbsentFeatures | None]:
        return self.scorer.log_prior, self._absent(present, self._counts(present))

    def _absent(self, present: Codes, counts: Floats) -> AbsentFeatures | None:
        """The summed term of the words that a document lacks: that of all words, less those present."""
        if len(present) == len(self.tally):
            return None
        scorer, of_present = self.scorer, self._log_absent(counts)
        with np.errstate(invalid="ignore"):
            scores = np.nan_to_num(scorer.start - scorer.log_prior) - np.nan_to_num(of_present, neginf=0).sum(axis=0)
        scores[np.isinf(scorer.log_prior)] = 0
        if scorer.impossible is not None:
            scores[scorer.impossible.start - np.isinf(of_present).sum(axis=0) > 0.5] = -np.inf
        return AbsentFeatures(
            len(self.tally) - len(present), scores, self.later(partial(self._commonest_absent, present))
        )

    def _commonest_absent(self, present: Codes, most: int) -> list[Term]:
        every = self.tally.gather(np.setdiff1d(self.tally.known(), present, assume_unique=True))
        chosen = every.take(np.argsort(-every.totals(), kind="stable")[:most])
        counts, rows, alpha = chosen.dense(len(self.classes)), self.classes.weight.copy(), self.model._alpha()
        names = words.names_of(self.tally, chosen.ids)
        return [
            Term(name, scores, factor=SmoothedShare(count, rows, alpha, 2 * alpha, absent=True))
            for name, scores, count in zip(names, self._log_absent(counts), counts, strict=True)
        ]

    def _log_absent(self, counts: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            logs: Floats = likelihoods.bernoulli_absent(counts, self.classes.weight, self.model._alpha())
        return logs


class AutoTextExplainer(TextExplainer):
    def evidence(self, batch: Any, rows: Documents, worked: bool) -> Evidence:
        evidence = super().evidence(rows if batch is None else batch, rows, worked)
        if (scorer := self.scorer.unlabelled) is not None and len((found := DocumentFeatures.of(rows, scorer)).ids):
            terms = {term.feature: term for term in evidence.terms}
            for more in found.terms(scorer.weights_of(found.ids)):
                terms[more.feature] = self._with_unlabelled(terms.get(more.feature), more)
            evidence.terms, evidence.bias = (
                [*terms.values()],
                scorer.bias + (0 if evidence.bias is None else evidence.bias),
            )
            evidence.left_out["unknown"] = [word for word in evidence.left_out["unknown"] if word not in terms]
        return evidence

    def leading_terms(self, rows: Indexed, places: Ints, pairs: Ints, most: int) -> list[list[Reason]]:
        lead = TextExplainer.leading_terms if self.scorer.unlabelled is None else Explainer.leading_terms
        return lead(self, rows, places, pairs, most)

    def description(self) -> Description:
        description = super().description()
        if counts := self.tally.unlabelled:
            description.unlabelled = counts.rows, unlabelled.weight_in(self.state.tuning)
        return description

    def _with_unlabelled(self, term: Term | None, more: Term) -> Term:
        """A feature's term, with what the unlabelled documents add to it as one more channel."""
        if term is None:
            return more._replace(through="by the unlabelled rows")
        if isinstance(factor := term.factor, WeightedChannels):
            weight = unlabelled.weight_in(self.state.tuning)
            evidence = np.vstack([factor.evidence, more.scores * factor.divisor / weight])
            factor = WeightedChannels(np.append(factor.weights, weight), evidence, factor.count, factor.divisor)
        return term._replace(scores=term.scores + more.scores, factor=factor)

    idle_settings = ()

    def method(self, evidence: Evidence) -> MethodSummary:
        more = {} if self.scorer.unlabelled is None else {unlabelled.NAME: unlabelled.weight_in(self.state.tuning)}
        return replace(self._method(_tuned_rule(self.model._alpha()), {}), weights=self._channel_weights() | more)

    def _factors(self, found: DocumentFeatures, weights: Floats) -> list[WeightedChannels]:
        channel_weights, counts = np.array([*self._channel_weights().values()]), self._counts(found.ids)
        features = zip(self._by_channel(found.ids, weights), counts, found.divisors.tolist(), strict=True)
        factors = [WeightedChannels(channel_weights, *feature) for feature in features]
        for word in found.unknown:
            evidence = np.pad(word.evidence, ((auto.WHOLE_WORDS, len(channel_weights) - len(auto.NAMES)), (0, 0)))
            factors.append(WeightedChannels(channel_weights, evidence, None, word.divisor))
        return factors

    @property
    def _weights(self) -> Floats:
        tuning = self.state.tuning
        weights: Floats = auto.default_weights(self.classes, True) if tuning is None else tuning.weights
        return weights if self.scorer.subwords else weights[: auto.WHOLE_WORDS]

    def _channel_weights(self) -> dict[str, float]:
        return dict(zip(auto.NAMES + rates.NAMES, self._weights.tolist(), strict=False))

    def _by_channel(self, ids: Codes, weights: Floats) -> Floats:
        """Features × channels × classes: what the scorer would give them if one channel had all the weight."""
        counts, weigher = self.tally.gather(ids), partial(auto.weigher, self.tally, self.classes)
        each = np.delete(np.eye(len(self._weights)), slice(auto.WHOLE_WORDS, len(auto.NAMES)), axis=0)
        evidence = np.stack([weigher(only, self.model._alpha())(counts).dense() for only in each], axis=1)
        pieces = [self.scorer.subwords.by_channel(ids)] if self.scorer.subwords else []
        return np.concatenate([evidence[:, : auto.WHOLE_WORDS], *pieces, evidence[:, auto.WHOLE_WORDS :]], axis=1)


class NbsvmTextExplainer(AutoTextExplainer):
    """The support vector machine is one more channel, whose evidence is what the others leave unexplained."""

    def _channel_weights(self) -> dict[str, float]:
        return super()._channel_weights() | {"support vector machine": 1.0}

    def _by_channel(self, ids: Codes, weights: Floats) -> Floats:
        bayes = super()._by_channel(ids, weights)
        rest = (weights - np.tensordot(self._weights, bayes, (0, 1))).round(12)
        return np.concatenate([bayes, rest[:, None]], axis=1)


EXPLAINERS: dict[str, Callable[[Any], Explainer]] = {
    "auto": AutoTextExplainer,
    "nbsvm": NbsvmTextExplainer,
    "multinomial": MultinomialTextExplainer,
    "bernoulli": BernoulliTextExplainer,
    "complement": ComplementTextExplainer,
}


def _tuned_rule(alpha: float) -> str:
    return (
        "A document adds 1/√length to the count of each of its features. Each channel turns a feature's counts, "
        f"smoothed by alpha = {alpha:g}, into evidence, which is zero for a class that lacks the feature. A piece of a "
        "word has the counts of all the words that it is part of. A term is "
        "the sum of weight · evidence over the channels, divided by the root of this document's length. Each "
        "section of a mail has its own length."
    )
