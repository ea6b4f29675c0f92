"""The base of the explainers, which give each kind of model its `explain`, `show_work` and `describe`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from tallybayes.arrays import Floats, Ints
from tallybayes.core.bayes import posterior
from tallybayes.core.decisions.folds import Indexed
from tallybayes.core.decisions.rule import chosen
from tallybayes.core.inputs.readable import Readable
from tallybayes.errors import InputError
from tallybayes.explain.derivation import Derivation, MethodSummary
from tallybayes.explain.description import ColumnSummary, Description, TuningEstimate
from tallybayes.explain.evidence import Evidence, Reason, Term, leads_of
from tallybayes.explain.explanation import Explanation, Verdict
from tallybayes.explain.factors import SmoothedShare
from tallybayes.explain.ranking import FeatureCounts, TopFeatures, top_features
from tallybayes.jit.threads import lock_for

_ROWS_A_BLOCK = 1024


class Explainer(ABC):
    """Reads a fitted model's tally and scorer. It is valid only while the model's lock is held."""

    one: ClassVar[str] = "row"
    idle_settings: tuple[str, ...] = ()  # Those that only the model's other methods use.

    def __init__(self, model: Any) -> None:
        self.model = model
        self.scorer, self.state = model._scorer(), model._fitted()
        self.classes, self.tally = self.state.counts.classes, self.state.counts.tally

    @abstractmethod
    def as_batch(self, x: Any) -> Any:
        """One row or document, given by itself or as a batch of one, as `predict` takes it."""

    @abstractmethod
    def evidence(self, batch: Any, rows: Any, worked: bool) -> Evidence:
        """The terms of a batch of one, which the model has read as `rows`. If `worked`, each has its factor."""

    @abstractmethod
    def method(self, evidence: Evidence) -> MethodSummary: ...

    @abstractmethod
    def feature_counts(self) -> list[FeatureCounts]: ...

    @abstractmethod
    def columns(self) -> list[ColumnSummary]: ...

    def explanation(self, x: Any, against: Any = None) -> Explanation:
        rival = None if against is None else self.classes.place_of(against)
        evidence, joint, chances, log_prior = self._scored(x, worked=False)
        if np.isneginf(joint).all():
            evidence = Evidence(log_prior, [], left_out=evidence.left_out, placed=evidence.placed)
        return Explanation(list(self.classes.places), evidence, joint, chances, rival, self._verdict(chances))

    def derivation(self, x: Any, most: int | None, most_classes: int | None) -> Derivation:
        evidence, joint, chances, _ = self._scored(x, worked=True)
        explanation = Explanation(list(self.classes.places), evidence, joint, chances, None, self._verdict(chances))
        return Derivation(explanation, self.method(evidence), most, most_classes)

    def reasons(self, X: Any, pairs: Ints, most: int) -> Iterator[list[str]]:
        """For each row, the terms that do most to put the first class of its pair ahead of the second."""
        rows = self.model._indexed(X, self.state)
        for top in range(0, rows.size, _ROWS_A_BLOCK):
            places = np.arange(top, min(top + _ROWS_A_BLOCK, rows.size))
            for reasons in self.leading_terms(rows, places, pairs[places], most):
                yield [name for name, _ in sorted(reasons, key=lambda reason: -round(reason[1], 12))[:most]]

    def leading_terms(self, rows: Indexed, places: Ints, pairs: Ints, most: int) -> list[list[Reason]]:
        """For each of some rows, terms that favour the first class of its pair, among them the `most` strongest."""
        found = []
        for place, pair in zip(places[:, None], pairs, strict=True):
            terms = self.evidence(None, rows.take(place), worked=False).terms
            leads = leads_of(np.reshape([term.scores for term in terms], (-1, len(self.classes))), pair[None])
            found.append(
                [(terms[at].label, leads[at]) for at in np.argsort(-leads, kind="stable")[:most] if leads[at] > 0]
            )
        return found

    def top_features(self, n: int) -> TopFeatures:
        classes = self.classes
        return top_features(self.feature_counts(), list(classes.places), classes.weight, classes.rows, n)

    def description(self) -> Description:
        labels, count = list(self.classes.places), self.classes.weight.copy()
        tuning = self.model._settled().tuning
        estimate = TuningEstimate(self.classes.all_rows, *tuning.estimate) if tuning and tuning.estimate else None
        units = {str(name): unit for name, unit in self.state.schema.units.items()}
        columns = [replace(column, unit=units.get(column.name, "")) for column in self.columns()]
        return Description(
            self.model.kind, self.model.settings, labels, count, columns, estimate,
            label=self.state.schema.label, class_cutoff=self.state.cutoff, idle_settings=self.idle_settings,
            cutoff_figures=self.state.cutoff_estimate and self.state.cutoff_estimate.figures,
        )  # fmt: skip

    def prior_share(self, tokens: Floats | None = None) -> SmoothedShare | None:
        """The prior as a share of the rows, or of these `tokens`. None if it was given, or is uniform."""
        if self.state.prior is not None or not getattr(self.model, "fit_prior", True):
            return None
        by_tokens = tokens is not None and tokens.any() and getattr(self.model, "prior_from", None) == "tokens"
        counts = np.array(tokens if by_tokens else self.classes.weight)
        alpha = float(self.model.prior_alpha)
        return SmoothedShare(counts, np.full(len(counts), counts.sum()), alpha, alpha * len(counts))

    def later(self, terms: Callable[[int], list[Term]]) -> Callable[[int], list[Term]]:
        """Wrap a function that reads the tally, so that it takes the lock and refuses if the model has changed."""

        def checked(most: int) -> list[Term]:
            with lock_for(self.model):
                if self.model._fitted().scorer is not self.scorer:
                    raise InputError("The model has changed since this explanation was made. Call explain again.")
                return terms(most)

        return checked

    def _verdict(self, chances: Floats) -> Verdict | None:
        if (cutoff := self.state.cutoff) is None:
            return None
        return Verdict(int(chosen(chances[None], self.classes.places, cutoff)[0]), *cutoff)

    def _scored(self, x: Any, worked: bool) -> tuple[Evidence, Floats, Floats, Floats]:
        """One row's terms, joint log scores, probabilities and log prior, computed as `predict_proba` does."""
        batch = x._row(self.model) if isinstance(x, Readable) else self.as_batch(x)
        rows = self.model._read(batch, self.state)
        if len(rows) != 1:
            raise InputError(f"Pass one {self.one} to explain, not {len(rows):,}.")
        job = self.model._job(self.scorer, rows)
        joint = posterior.scores(job, posterior.Output.JOINT, 1)[0]
        chances = posterior.scores(job, posterior.Output.PROBABILITY, 1)[0]
        return self.evidence(batch, rows, worked), joint, chances, job.log_prior
