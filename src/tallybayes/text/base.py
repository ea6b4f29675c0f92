"""What the models of documents share: how they read them, and which features they count."""

from abc import abstractmethod
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal, Self

from tallybayes.arrays import Record
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.inputs.types import Several
from tallybayes.core.settings import check_number
from tallybayes.core.state import FittedState
from tallybayes.core.tally import Counts
from tallybayes.core.tuned import TunedModel
from tallybayes.errors import InputError
from tallybayes.jit.threads import lock_for
from tallybayes.text.columns import documents_in, joined
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.tokenize.documents import Documents, Tokenizer, read_documents
from tallybayes.text.tokenize.features import FeatureOptions, word_list
from tallybayes.text.tokenize.keys import LONGEST_NGRAM

_shared_features = lru_cache(maxsize=8)(replace)  # A long list of words is then entered once, not once a batch.


class DocumentModel(TunedModel):
    _reads_text = True
    ngrams: int | None
    vocabulary: Several[str] | None
    stop_words: Several[str] | Literal["english"] | None
    tokenizer: Tokenizer | None

    @property
    def vocabulary_(self) -> list[str]:
        """The known features in sorted order. The tokens of a sequence are joined by spaces."""
        with lock_for(self):
            tally = self._text_of(self._fitted().counts.tally)
            return sorted(tally.names(tally.known()))

    @property
    def vocabulary_size_(self) -> int:
        """How many features are known."""
        return len(self._text_of(self._fitted().counts.tally))

    def prune(self, min_count: float | None = None, max_features: int | None = None) -> Self:
        """Drop rare features, in place, to make the model smaller.

        Rows that held a dropped feature can no longer be forgotten.

        Parameters
        ----------
        min_count
            Drop the features whose count is lower than this.
        max_features
            Keep only so many of the commonest features.

        Returns
        -------
        self
            This model.

        Examples
        --------
        >>> from tallybayes import TextNB
        >>> TextNB(method="multinomial").fit(["so good", "so slow"], ["up", "down"]).prune(min_count=2).vocabulary_
        ['so']
        """
        if min_count is not None:
            check_number("min_count", min_count)
        if max_features is not None:
            check_number("max_features", max_features, least=1, whole=True)
        self._check_can("be pruned")
        with lock_for(self):
            state = self._settled()
            tally = state.counts.tally.pruned(min_count, max_features)
            if len(text := self._text_of(tally)) < self.vocabulary_size_:
                text.pruned_to = int(text.totals.sum())
                tuning = state.tuning and state.tuning.without_estimate(self._strata(state.counts))
                self._state = replace(state, counts=Counts(state.counts.classes, tally), tuning=tuning, scorer=None)
        return self

    def _check_can_leave_out(self, rows: Documents, labels: Labels, learnt: bool | None) -> None:
        super()._check_can_leave_out(rows, labels, learnt)
        tally = self._text_of(self._fitted().counts.tally)
        if learnt is not False and tally.pruned_to is not None and tally.totals.sum() > tally.pruned_to:
            raise InputError(
                "This model has learnt more since it was pruned, so it cannot leave out rows that it has learnt, nor "
                "tell which they are. Give only rows that are new to it, and say --no-learnt, or learnt=False."
            )

    @abstractmethod
    def _default_features(self) -> FeatureOptions:
        """What is counted, unless the settings say otherwise."""

    @abstractmethod
    def _text_of(self, tally: Any) -> TextTally:
        """The part of this model's tally that holds the vocabulary."""

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.ngrams is not None:
            check_number("ngrams", self.ngrams, 1, LONGEST_NGRAM, whole=True)
        if self.tokenizer is not None and not callable(self.tokenizer):
            raise InputError(
                "The tokenizer must be a function from a string to its tokens. A model that was trained with one "
                "needs it again when it is loaded, in Python: tallybayes.load(path, tokenizer=...)."
            )

    def _check_tally(self, tally: Any) -> None:
        problem = "The settings are not those that the model was fitted with"
        self._text_of(tally).features.check_same(self._features(), problem)

    def _features(self) -> FeatureOptions:
        default = self._default_features()
        features: FeatureOptions = _shared_features(
            default,
            ngrams=int(self.ngrams or default.ngrams),
            own_tokenizer=self.tokenizer is not None,
            stop_words=() if self.stop_words is None else word_list("stop_words", self.stop_words),
            vocabulary=None if self.vocabulary is None else word_list("vocabulary", self.vocabulary),
        )
        return features

    def _read(self, X: Any, state: FittedState[Any] | None) -> Documents:
        names = state and state.schema.columns
        return read_documents(documents_in(X, names) if names else X, self.tokenizer)

    def _from_columns(self, columns: dict[Any, Any]) -> Any:
        return joined(columns.values())

    def _saved_settings(self) -> Record:
        features = self._features()
        return super()._saved_settings() | {
            "tokenizer": None if self.tokenizer is None else getattr(self.tokenizer, "__name__", "unnamed"),
            "stop_words": None if self.stop_words is None else list(features.stop_words),
            "vocabulary": None if features.vocabulary is None else list(features.vocabulary),
        }
