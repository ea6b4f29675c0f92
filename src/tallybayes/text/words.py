"""One document's features as the terms of its score, for a text model and for a table's column of text."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Bools, Codes, Floats
from tallybayes.explain.evidence import Term
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.methods.scorer import TextScorer
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.encoder import EncoderOptions, encode_all
from tallybayes.text.tokenize.features import FeatureOptions
from tallybayes.text.tokenize.spans import readable
from tallybayes.text.tokenize.vocabulary import START_SPELLING, Vocabulary


class Tokens(NamedTuple):
    """Every token of a document, known or not, as the tokenizer finds them with a vocabulary of their own."""

    ids: Codes
    is_stop: Bools
    names: dict[int, str]  # By id.

    @classmethod
    def of(cls, document: Documents, features: FeatureOptions) -> "Tokens":
        recipe, vocabulary = EncoderOptions(), Vocabulary()
        if features.stop_words:
            stopping, start, _ = (replace(features, vocabulary=None) if features.vocabulary else features).start
            recipe, vocabulary = EncoderOptions(stops=stopping.stops), start.copy()
        vocabulary.reserve(min(len(document.data) // 4, 1 << 16), min(len(document.data), 1 << 20))
        ids = encode_all(document, EncoderOptions(), vocabulary, grow=True).ids
        is_stop = np.zeros(len(ids), bool)
        if features.stop_words:
            kept = encode_all(document, recipe, vocabulary).ids.tolist()[::-1]
            for at, token in enumerate(ids.tolist()):
                if kept and kept[-1] == token:
                    kept.pop()
                else:
                    is_stop[at] = True
        distinct = np.flatnonzero(np.bincount(ids)).astype(np.int32)
        return cls(ids, is_stop, dict(zip(distinct.tolist(), chain(*vocabulary.tokens_of(distinct)), strict=True)))

    def distinct(self, wanted: Bools) -> list[str]:
        return [self.names[at] for at in np.flatnonzero(np.bincount(self.ids[wanted])).tolist()]


@dataclass
class Words:
    """A document's known features, in the order in which they first come."""

    ids: Codes
    times: Array
    spellings: list[tuple[str, ...]]
    divisors: Array  # Of their weights.
    tokens: Tokens

    @classmethod
    def of(cls, document: Documents, scorer: TextScorer) -> "Words":
        tally = scorer.tally
        block = encode_all(document, tally.recipe, tally.vocabulary)
        known = tally.knows(block.ids)
        ids, first, times = np.unique(block.ids[known], return_index=True, return_counts=True)
        order = np.argsort(first)
        divisors = block.lengths_by_id()[known][first[order]] ** scorer.power
        spellings = tally.vocabulary.tokens_of(ids[order])
        return cls(ids[order], times[order], spellings, divisors, Tokens.of(document, tally.features))

    @cached_property
    def names(self) -> list[str]:
        return list(map(name_of, self.spellings))

    def terms(self, weights: Floats) -> list[Term]:
        """Given what one of each feature weighs, as features × classes."""
        scores = weights * (self.times / self.divisors)[:, None]
        return list(map(Term, self.names, scores, repeat(None), self.times.tolist()))

    def left_out(self) -> dict[str, list[str]]:
        used, tokens = {token for spelling in self.spellings for token in spelling}, self.tokens
        unknown = [token for token in tokens.distinct(~tokens.is_stop) if token not in used]
        return {"unknown": unknown, "stop words": tokens.distinct(tokens.is_stop)}


def name_of(spelling: tuple[str, ...]) -> str:
    if (spaced := " ".join(spelling)).isascii() or len(spelling) == 1:
        return spaced
    return f"{START_SPELLING} {readable(spelling[1:])}" if spelling[0] == START_SPELLING else readable(spelling)


def names_of(tally: TextTally, ids: Array) -> list[str]:
    return [name_of(spelling) for spelling in tally.vocabulary.tokens_of(ids)]
