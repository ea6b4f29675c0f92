"""The text model."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, Literal, Self

import numpy as np

from tallybayes.arrays import Array, Floats, Ints, Record
from tallybayes.core.bayes.posterior import Job
from tallybayes.core.classes import Classes
from tallybayes.core.decisions.folds import Indexed
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.inputs.readable import Readable
from tallybayes.core.inputs.types import ClassPrior, Rows, Several, Targets, Weights
from tallybayes.core.settings import check_choice, check_flag, check_number
from tallybayes.core.state import FittedState
from tallybayes.core.storage.modelfile import require
from tallybayes.core.tally import Counts
from tallybayes.core.tuning.fitting import Lesson, Tuning
from tallybayes.core.tuning.sample import Sample
from tallybayes.errors import ForgetError, InputError, quoted
from tallybayes.schema.record import Schema
from tallybayes.text.base import DocumentModel
from tallybayes.text.counts.kernels import in_fixed_point
from tallybayes.text.counts.messages import message_hashes
from tallybayes.text.counts.overlap import share_learnt
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.messages import as_learnt, to_forget, to_learn
from tallybayes.text.method import METHODS, WHOLE_WORD_METHODS, TextMethod
from tallybayes.text.methods.auto import has_rates, left_out_by_unlabelled, left_out_evidence
from tallybayes.text.methods.scorer import TextScorer
from tallybayes.text.tokenize.documents import Documents, Tokenizer
from tallybayes.text.tokenize.features import FeatureOptions

_BATCH = 20_000


class TextModel(DocumentModel):
    """Naive Bayes for raw text in any language. `tallybayes.TextNB` describes the settings."""

    kind = "text"
    _awaits_unlabelled = False  # While it does, a fit keeps the sample that it was tuned on.

    def __init__(
        self,
        method: Literal["auto", "nbsvm", "multinomial", "bernoulli", "complement"] = "auto",
        *,
        alpha: float | None = None,
        ngrams: int | None = None,
        subwords: bool = True,
        vocabulary: Several[str] | None = None,
        stop_words: Several[str] | Literal["english"] | None = None,
        tokenizer: Tokenizer | None = None,
        fit_prior: bool = True,
        class_prior: ClassPrior | None = None,
        prior_alpha: float = 0.0,
        prior_from: Literal["rows", "tokens"] = "rows",
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.alpha = alpha
        self.ngrams = ngrams
        self.subwords = subwords
        self.vocabulary = vocabulary
        self.stop_words = stop_words
        self.tokenizer = tokenizer
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.prior_alpha = prior_alpha
        self.prior_from = prior_from
        self.n_jobs = n_jobs

    def fit(
        self, X: Rows, y: Targets | None = None, sample_weight: Weights | None = None, *, unlabelled: Rows | None = None
    ) -> Self:
        """Learn from these documents alone, dropping whatever was learnt before.

        Parameters
        ----------
        X
            The documents, or a source from `read`.
        y
            One label for each. A source that holds its labels needs none.
        sample_weight
            How many rows each one counts as. By default, one.
        unlabelled
            More documents of the same sort, without labels. The model leans on them as far as that helps with the
            labelled ones. A source or a generator is read one batch at a time.

        Returns
        -------
        self
            This model.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> more = ["good and tasty", "so good, so tasty", "slow and cold", "so slow, so cold"]
        >>> TextNB().fit(["good", "slow"], ["up", "down"], unlabelled=more).predict(["tasty", "cold"]).tolist()
        ['up', 'down']
        """
        if unlabelled is None:
            return super().fit(X, y, sample_weight)
        model = type(self)(**self.settings)
        model._fit_with_unlabelled(lambda: model.fit(X, y, sample_weight), unlabelled)
        self._state = model._state
        return self

    @property
    def _method(self) -> TextMethod:
        # A fixed vocabulary lists the only words that may count.
        return (METHODS if self.subwords and self.vocabulary is None else WHOLE_WORD_METHODS)[self.method]

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("method", self.method, METHODS)
        check_choice("prior_from", self.prior_from, ("rows", "tokens"))
        check_flag("subwords", self.subwords)
        check_flag("fit_prior", self.fit_prior)
        if self.alpha is not None:
            check_number("alpha", self.alpha, self._method.least_alpha, 1e100)

    def _default_features(self) -> FeatureOptions:
        return self._method.features

    def _text_of(self, tally: TextTally) -> TextTally:
        return tally

    def _indexed(self, X: Any, state: FittedState[TextTally] | None) -> Indexed:
        documents = self._read(X, state)
        return Indexed(len(documents), documents.view, documents.hashes)

    @property
    def _can_subtract_folds(self) -> bool:
        return self._method.is_a_tally

    def _held_out(self, rows: Indexed, labels: Labels, place: int, learnt: bool | None) -> Floats:
        return self._method.held_out(self, rows, labels, place, learnt)

    def _read_labels(self, y: Any, sample_weight: Any) -> Labels:
        labels = super()._read_labels(y, sample_weight)
        if labels.weights is not None:
            labels.weights = in_fixed_point(labels.weights)
        return labels

    def _tally(self, rows: Documents, labels: Labels, like: TextTally | None) -> TextTally:
        return TextTally.of(rows, labels, self._features() if like is None else like.features, self.n_jobs)

    def _learn(self, state: FittedState[TextTally], rows: Documents, labels: Labels, declared: Array | None) -> None:
        if not (hashes := message_hashes(rows)):
            return super()._learn(state, rows, labels, declared)
        counts = self._fitted().counts
        moved, added = to_learn(counts, (rows, labels), hashes)
        # A new class may be refused, and by then the messages would have left their old one.
        model = (
            self._copy() if moved and (declared is not None or counts.classes.locate(labels.values).min() < 0) else self
        )
        if moved:
            model._subtract(*moved)
        if added:
            super(TextModel, model)._learn(model._fitted(), *added, declared)
        self._state = model._state
        return None

    def _forget(self, rows: Documents, labels: Labels, done: set[Any]) -> None:
        hashes = message_hashes(rows)
        if batch := to_forget(self._fitted().counts, (rows, labels), hashes, done) if hashes else (rows, labels):
            self._subtract(*batch)

    def _subtract(self, rows: Documents, labels: Labels, counted: Counts[TextTally] | None = None) -> None:
        try:
            super()._subtract(rows, labels, counted)
        except ForgetError:
            if (nearest := as_learnt(self._fitted().counts, (rows, labels))) is None:
                raise
            super()._subtract(rows, labels, nearest)
        tally = self._fitted().counts.tally
        tally.unlabelled = tally.unlabelled and tally.unlabelled.without_seeds(rows.hashes())

    def _adopt(self, counts: Counts[Any], declared: Array | None = None, schema: Schema | None = None) -> Self:
        super()._adopt(counts, declared, schema)
        self._fitted().counts.sample = counts.sample if self._awaits_unlabelled else None
        return self

    def _fit_with_unlabelled(self, fit: Callable[[], object], unlabelled: Rows) -> None:
        """Call `fit`, which fits this model on labelled rows, and then add what the unlabelled ones tell."""
        from tallybayes.text.unlabelled.fitting import counts_of

        if self.method != "auto":
            raise InputError(
                f'Unlabelled documents need method="auto", which checks that they help, not {quoted(self.method)}.'
            )
        self._awaits_unlabelled = True
        try:
            fit()
        finally:
            del self._awaits_unlabelled
        state, subwords = self._fitted(), self._scorer().subwords is not None
        counts, batches = state.counts, (self._read(batch, state) for batch in _in_batches(unlabelled, self))
        counts.tally.unlabelled = counts_of(batches, state, self._alpha(), subwords, self.n_jobs)
        tuning = self._tuning(counts, Lesson(counts.sample))
        self._state = replace(state, counts=Counts(counts.classes, counts.tally), tuning=tuning, scorer=None)

    def _add_in_place(self, tally: TextTally, rows: Documents, labels: Labels) -> bool:
        return labels.weights is None and tally.add_in_place(rows, labels.codes)

    def _sample(self, rows: Documents, labels: Labels, like: TextTally | None) -> Sample | None:
        return self._method.sample(rows, labels)

    def _tuning(self, counts: Counts[TextTally], lesson: Lesson) -> Tuning | None:
        return self._method.tuning(counts.tally, counts.classes, lesson, self._alpha(), self.n_jobs)

    def _left_out_evidence(self, state: FittedState[TextTally], sample: Sample, learnt: bool | None) -> Floats:
        assert state.tuning is not None
        tally, classes, weights = state.counts.tally, state.counts.classes, state.tuning.weights
        subwords = self._scorer().subwords is not None
        alpha, by_rates = self._alpha(), subwords and has_rates(weights)
        evidence = left_out_evidence(tally, classes, sample, learnt, alpha, self.n_jobs, subwords, by_rates=by_rates)[0]
        return np.tensordot(weights[: len(evidence)], evidence, 1) + left_out_by_unlabelled(
            tally, state.tuning, sample.rows
        )

    def _share_learnt(self, rows: Documents, labels: Labels) -> float:
        counts = self._fitted().counts
        return share_learnt(counts.tally, rows, counts.classes.locate(labels.values)[labels.codes])

    def _copies_together(self, rows: Documents) -> Ints:
        return np.argsort(rows.hashes())

    def _is_tuned(self) -> bool:
        return self._method.is_tuned

    def _kept(self, rows: Documents, places: Ints | None) -> Documents:
        return rows if places is None else rows.take(places)

    def _joined(self, batches: list[Documents]) -> Documents:
        return Documents.joined(batches)

    def _alpha(self) -> float:
        return self._method.alpha if self.alpha is None else float(self.alpha)

    def _check_can(self, change: str) -> None:
        super()._check_can(change)
        self._method.check_can(change)

    def _derive(self, state: FittedState[TextTally]) -> TextScorer:
        by_tokens, method = self.prior_from == "tokens", self._method
        log_prior = self._log_prior(state, self.fit_prior, state.counts.tally.tokens() if by_tokens else None)
        start = log_prior if method.needs_prior else self._complement_start(state, log_prior, asked=by_tokens)
        return method.scorer(state, self._alpha(), log_prior, start)

    def _job(self, scorer: TextScorer, rows: Documents) -> Job:
        return scorer.job(rows, self.n_jobs)

    def _explainer(self) -> Any:
        from tallybayes.text.explainer import EXPLAINERS

        return EXPLAINERS[self.method](self)

    def _tally_from(self, record: Record, classes: Classes) -> TextTally:
        tally = TextTally.from_record(record, len(classes))
        require(not tally.totals[classes.rows == 0].any(), "a count in a class with no rows")
        return tally


def _in_batches(documents: Any, model: TextModel) -> Iterable[Any]:
    if isinstance(documents, Readable):
        return documents._batches_for(model)
    return iter(lambda: list(islice(documents, _BATCH)), []) if isinstance(documents, Iterator) else [documents]
