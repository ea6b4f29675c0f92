"""The model of text with any number of labels to a row."""

from typing import Any, Literal

import numpy as np

from tallybayes.arrays import Array, Floats, Ints, Record
from tallybayes.core.bayes import posterior
from tallybayes.core.bayes.posterior import Output
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.inputs.readable import Readable
from tallybayes.core.inputs.types import Rows, Several, Targets, Weights
from tallybayes.core.settings import check_number
from tallybayes.core.state import FittedState
from tallybayes.core.storage.modelfile import require
from tallybayes.core.tally import Counts
from tallybayes.core.tuning.fitting import Lesson, Tuning
from tallybayes.core.tuning.sample import Sample
from tallybayes.errors import InputError, listed
from tallybayes.schema.record import Schema
from tallybayes.text.base import DocumentModel
from tallybayes.text.counts.kernels import in_fixed_point
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.multilabel import tuning
from tallybayes.text.multilabel.labels import LabelSets, read_label_sets, read_row_weights
from tallybayes.text.multilabel.sample import LabelledDocuments, RowSample
from tallybayes.text.multilabel.scorer import LabelScorer, sigmoid
from tallybayes.text.multilabel.tally import MultiLabelTally
from tallybayes.text.tokenize.documents import Documents, Tokenizer
from tallybayes.text.tokenize.features import FeatureOptions

_FEATURES = FeatureOptions(ngrams=2, once=True, scaled=True)


class MultiLabelModel(DocumentModel):
    """Naive Bayes for tagging text. `tallybayes.MultiLabelNB` describes the settings."""

    kind = "multilabel"
    class_prior, prior_alpha = None, 0.0  # Labels do not share one prior between them.

    def __init__(
        self,
        *,
        alpha: float | None = None,
        ngrams: int | None = None,
        vocabulary: Several[str] | None = None,
        stop_words: Several[str] | Literal["english"] | None = None,
        tokenizer: Tokenizer | None = None,
        min_confidence: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.ngrams = ngrams
        self.vocabulary = vocabulary
        self.stop_words = stop_words
        self.tokenizer = tokenizer
        self.min_confidence = min_confidence
        self.n_jobs = n_jobs

    @property
    def min_confidence_(self) -> float:
        """The cutoff: the probability from which `predict` gives a label. By default it is tuned for micro F1."""
        if self.min_confidence is not None:
            return float(self.min_confidence)
        return float(_weights(self._fitted())[tuning.CUTOFF])

    def predict(self, X: Rows, min_confidence: float | None = None) -> Any:
        """Give each document the labels whose probabilities reach the cutoff.

        Parameters
        ----------
        X
            The documents, or a source from `read`.
        min_confidence
            A cutoff to use in place of `min_confidence_`.

        Returns
        -------
        list of lists, or matrix
            A list of labels for each document, the likeliest first. A model that was fitted on an indicator matrix
            answers with one, dense or sparse as that was, with a column for each of `classes_`.

        Examples
        --------
        >>> from tallybayes import MultiLabelNB
        >>> model = MultiLabelNB().fit(["melt the cheese", "knead the dough"], [[1, 0], [0, 1]])
        >>> model.predict(["knead dough"]).tolist()
        [[0, 1]]
        """
        form = self._fitted().counts.tally.form
        if isinstance(X, Readable):
            parts = [self._chosen(batch, min_confidence)[0] for batch in X._batches_for(self)]
            return LabelSets.stacked(parts, self.classes_).in_form(form)
        return self._chosen(X, min_confidence)[0].in_form(form)

    def score(self, X: Rows, y: Targets | None = None, sample_weight: Weights | None = None) -> float:
        """Micro F1 on labelled documents: twice the labels rightly given, over those given plus those that are true.

        Parameters
        ----------
        X
            The documents, or a source from `read`.
        y
            Each document's labels. A source that holds its labels needs none.
        sample_weight
            How many rows each one counts as. By default, one.

        Returns
        -------
        float
            From 0 to 1. It is 1 if no document has a label and none is given.

        Examples
        --------
        >>> from tallybayes import MultiLabelNB
        >>> model = MultiLabelNB().fit(["melt the cheese", "knead the dough"], [["cheese"], ["bread"]])
        >>> round(model.score(["knead dough"], [["bread", "baking"]]), 3)
        0.667
        """
        right = both = every = 0.0
        for batch in self._examples(X, y, sample_weight, "Scoring"):
            rows, true = self._read_batch(*batch, self._fitted())
            given = self._chosen(rows, None)[0].weighted(true.row_weights)
            places = self._fitted().counts.classes.locate(true.values)[true.codes]
            is_given = np.isin(true.rows() << 32 | places, given.rows() << 32 | given.codes)
            weights = np.ones(len(true)) if true.row_weights is None else true.row_weights
            right += float(weights[true.rows()] @ is_given)
            both, every = both + weights[true.rows()].sum() + weights[given.rows()].sum(), every + weights.sum()
        if not every:
            raise InputError("There is nothing to score: there are no rows, or every sample weight is zero.")
        return float(2 * right / both) if both else 1.0

    def _chosen(self, X: Any, min_confidence: float | None) -> tuple[LabelSets, Floats]:
        """Each row's labels, the likeliest first, and their probabilities. No rows × labels are ever held."""
        if min_confidence is not None:
            check_number("min_confidence", min_confidence, most=1)
        labels, job = self._prepare(X)
        cutoff, found = self.min_confidence_ if min_confidence is None else min_confidence, {}
        # Only scores near the cutoff or above it are made into probabilities, and those decide, rounding and all.
        least = np.log(np.clip(cutoff, 1e-300, 0.999) / (1 - min(cutoff, 0.999))) - 1e-6

        def work(start: int, stop: int) -> None:
            log_odds = np.empty((stop - start, len(labels)))
            job.fill(start, stop, log_odds)
            cells = np.flatnonzero(log_odds >= least)
            found[start] = cells + start * len(labels), log_odds.ravel()[cells]

        found[0] = np.zeros(0, np.int64), np.zeros(0)
        posterior.by_blocks(job, work, self.n_jobs)
        cells, log_odds = map(np.concatenate, zip(*(found[start] for start in sorted(found)), strict=True))
        probabilities = sigmoid(log_odds)
        rows, codes = np.divmod(cells[probabilities >= cutoff], max(len(labels), 1))
        probabilities = probabilities[probabilities >= cutoff]
        sizes, order = np.bincount(rows, minlength=job.rows), np.arange(len(rows))
        several = np.flatnonzero(sizes[rows] > 1)
        order[several] = several[np.lexsort((-probabilities[several], rows[several]))]
        return LabelSets(labels, codes[order].astype(np.int32), ends=np.cumsum(sizes)), probabilities[order]

    def _scores(self, X: Any, output: Output) -> Floats:
        scores = super()._scores(X, Output.JOINT)
        if output is Output.LOG_PROBABILITY:
            scores = -np.logaddexp(0, -scores)
        if output is Output.PROBABILITY:
            return sigmoid(scores)
        scores[:, self.class_count_ == 0] = -np.inf
        return scores

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.alpha is not None:
            check_number("alpha", self.alpha, 1e-3, 1e6)
        if self.min_confidence is not None:
            check_number("min_confidence", self.min_confidence, most=1)

    def _default_features(self) -> FeatureOptions:
        return _FEATURES

    def _text_of(self, tally: MultiLabelTally) -> TextTally:
        return tally.text

    def _strata(self, counts: Counts[MultiLabelTally]) -> Classes:
        return counts.tally.all_rows

    def _read_batch(
        self, X: Any, y: Any, sample_weight: Any = None, state: FittedState[Any] | None = None, loosely: bool = True
    ) -> tuple[Documents, LabelSets]:
        rows = self._read(X, state)
        if state is None:
            labels = read_label_sets(y)
        else:
            classes = state.counts.classes
            labels = read_label_sets(
                y, classes.values, state.counts.tally.form == "lists", state.schema.label_separator
            )
            labels = labels.matching(classes, loosely)
        weights = read_row_weights(labels, len(rows), sample_weight)
        return rows, labels if weights is None else labels.weighted(in_fixed_point(weights))

    def _tally(self, rows: Documents, labels: Any, like: MultiLabelTally | None) -> MultiLabelTally:
        return MultiLabelTally.of(rows, labels, self._features() if like is None else like.text.features)

    def _absorb(self, counts: Counts[MultiLabelTally], rows: Any, labels: Any) -> Counts[MultiLabelTally]:
        coded = counts.classes.coding(Labels(labels.values, labels.codes, labels.weights))
        if counts.tally.add_in_place(rows, labels, coded.codes):
            return Counts(counts.classes.plus(Classes.of(labels), counts.classes.locate(labels.values)), counts.tally)
        return super()._absorb(counts, rows, labels)

    def _add_unsorted(self, state: FittedState[Any], rows: Any, labels: Labels) -> bool:
        return False

    def _adopt(self, counts: Counts[Any], declared: Array | None = None, schema: Schema | None = None) -> Any:
        # An answer must keep the matrix's columns, so they stay even when empty, and no others may come.
        if counts.tally.form != "lists":
            if declared is not None and set(as_list(declared)) != counts.classes.places.keys():
                raise InputError(f"`classes` must be the columns of y, which are {listed(counts.classes.places)}.")
            declared = counts.classes.values
        return super()._adopt(counts, declared, schema)

    def _for_tuning(self, rows: Documents, labels: Any) -> tuple[LabelledDocuments, Labels]:
        return LabelledDocuments(rows, labels), labels.whole_rows()

    def _sample(self, rows: Any, labels: Labels, like: Any) -> Sample:
        return RowSample.of(*(self._for_tuning(rows, labels) if isinstance(labels, LabelSets) else (rows, labels)))

    def _tuning(self, counts: Counts[MultiLabelTally], lesson: Lesson) -> Tuning:
        return tuning.tuning(counts.tally, counts.classes, lesson, self.alpha, self.n_jobs)

    def _is_tuned(self) -> bool:
        return True

    def _kept(self, rows: LabelledDocuments, places: Ints | None) -> LabelledDocuments:
        return rows if places is None else rows.take(places)

    def _joined(self, batches: list[LabelledDocuments]) -> LabelledDocuments:
        documents, labels = zip(*batches, strict=True)
        return LabelledDocuments(Documents.joined(list(documents)), LabelSets.joined(list(labels)))

    def _derive(self, state: FittedState[MultiLabelTally]) -> LabelScorer:
        return LabelScorer(state.counts.tally, state.counts.classes, _weights(state), self.alpha)

    def _explainer(self) -> Any:
        from tallybayes.text.multilabel.explainer import MultiLabelExplainer

        return MultiLabelExplainer(self)

    def _tally_from(self, record: Record, classes: Classes) -> MultiLabelTally:
        return MultiLabelTally.from_record(record, classes)


def _weights(state: FittedState[Any]) -> Floats:
    weights = tuning.DEFAULTS if state.tuning is None else state.tuning.weights
    require(len(weights) == len(tuning.NAMES), "the number of channels")
    return weights
