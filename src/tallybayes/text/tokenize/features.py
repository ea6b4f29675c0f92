"""The settings that decide what is counted. Tallies can be added only if they share them."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from tallybayes.arrays import Ints, Record
from tallybayes.core.storage.modelfile import require
from tallybayes.errors import InputError, quoted
from tallybayes.text.tokenize.documents import Documents, read_documents
from tallybayes.text.tokenize.encoder import NO_STOP_WORDS, EncoderOptions, encode_all
from tallybayes.text.tokenize.fields import MOST_SECTIONS
from tallybayes.text.tokenize.keys import LONGEST_NGRAM, NGRAM, STOP_PHRASE, sequence_key
from tallybayes.text.tokenize.vocabulary import Vocabulary

_SETTING_BEHIND = {"once": "method", "scaled": "method", "sections": "method", "own_tokenizer": "tokenizer"}


@dataclass(frozen=True)
class FeatureOptions:
    ngrams: int = 1
    once: bool = False  # A document has a feature or lacks it.
    scaled: bool = False  # A document adds less to each feature the more it has, and starts with a start mark.
    sections: bool = False  # Each section of a document is scaled by its own length.
    own_tokenizer: bool = False
    stop_words: tuple[str, ...] = ()
    vocabulary: tuple[str, ...] | None = None

    def __getstate__(self) -> Record:
        return self.to_record()

    def to_record(self) -> Record:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_record(cls, record: Record) -> "FeatureOptions":
        features = cls(**record)
        require(type(features.ngrams) is int and 1 <= features.ngrams <= LONGEST_NGRAM, "ngrams")
        flags = features.once, features.scaled, features.sections, features.own_tokenizer
        require(set(map(type, flags)) == {bool}, "a setting")
        word_list("stop_words", features.stop_words + (features.vocabulary or ()))
        return features

    def check_same(self, other: "FeatureOptions", problem: str) -> None:
        if self is not other and self != other:
            # The last that differs, since a method brings its own default for ngrams.
            *_, name = (name for name, value in self.to_record().items() if value != getattr(other, name))
            raise InputError(f"{problem}: they differ in {_SETTING_BEHIND.get(name, name)}, and so in what they count.")

    @cached_property
    def start(self) -> tuple[EncoderOptions, Vocabulary, Ints]:
        """The recipe, the vocabulary that every tally starts from, and the ids of a fixed vocabulary's entries."""
        vocabulary, stops = Vocabulary(), NO_STOP_WORDS
        if self.stop_words:
            ends, _ = self._enter(self.stop_words, vocabulary, STOP_PHRASE)
            stops = np.zeros(len(vocabulary), bool)
            stops[ends] = True
        listed, longest = self._enter(self.vocabulary or (), vocabulary, None)
        recipe = EncoderOptions(
            max(self.ngrams, longest), self.once, self.scaled, MOST_SECTIONS if self.sections else 1, stops
        )
        return recipe, vocabulary, np.unique(listed)

    def _enter(self, phrases: tuple[str, ...], vocabulary: Vocabulary, tag: int | None) -> tuple[Ints, int]:
        """Add phrases as chains of tokens. Returns the id of each that has any, and the most tokens in one."""
        if not phrases:
            return np.zeros(0, np.int64), 0
        if self.own_tokenizer:
            documents = Documents.of_tokens(phrase.split(" ") if self.ngrams > 1 else [phrase] for phrase in phrases)
        else:
            documents = read_documents(list(phrases))
        block = encode_all(documents, EncoderOptions(), vocabulary, grow=True)
        sizes = block.sizes()
        if tag is None and sizes.max() > LONGEST_NGRAM:
            raise InputError(
                f"The vocabulary entry {quoted(phrases[sizes.argmax()])} is {sizes.max()} tokens long, and the limit "
                f"is {LONGEST_NGRAM}. Pass a tokenizer that keeps it whole."
            )
        starts, sizes = (block.ends - sizes)[sizes > 0], sizes[sizes > 0]
        ids = block.ids[starts].astype(np.int64)
        for order in range(2, int(sizes.max(initial=0)) + 1):
            longer = sizes >= order
            parts: Any = ids[longer], block.ids[starts[longer] + order - 1]
            keys: Any = sequence_key(tag or NGRAM + order, *parts)
            ids[longer] = vocabulary.ids_of(keys, grow=True)
        return ids, int(sizes.max(initial=0))


def word_list(name: str, words: Any) -> tuple[str, ...]:
    """A setting's words, in an order of their own so that equal sets compare equal."""
    if name == "stop_words" and isinstance(words, str) and words == "english":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        words = ENGLISH_STOP_WORDS
    if isinstance(words, str | bytes) or not isinstance(words, Iterable) or iter(words) is words:
        also = ' or "english"' if name == "stop_words" else ""
        raise InputError(f"{name} must be a list or a set of strings{also}, not {quoted(words)}.")
    if others := [word for word in words if not isinstance(word, str)]:
        raise InputError(f"{name} must hold only strings, but has {quoted(others[0])}.")
    return tuple(sorted(set(map(str, words))))
