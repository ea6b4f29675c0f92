"""One document's features as the terms of its score, for a text model and for a table's column of text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from tallybayes.core.classes import Classes
from tallybayes.core.types import Array, Bools, Codes, Floats
from tallybayes.core.working.description import Column
from tallybayes.core.working.evidence import Piece, Placed, Term
from tallybayes.core.working.ranking import FeatureCounts
from tallybayes.text.cells import UNIT
from tallybayes.text.documents import Documents
from tallybayes.text.encoder import Recipe, encode_all
from tallybayes.text.features import Features
from tallybayes.text.scorer import Scorer
from tallybayes.text.spans import readable, spans_of
from tallybayes.text.tally import TextTally
from tallybayes.text.vocabulary import START_SPELLING, Vocabulary

_MOST_PLACED = 20_000  # Characters.


class Tokens(NamedTuple):
    """Every token of a document, known or not, as the tokenizer finds them with a vocabulary of their own."""

    ids: Codes
    is_stop: Bools
    names: dict[int, str]  # By id.

    @classmethod
    def of(cls, document: Documents, features: Features) -> "Tokens":
        recipe, vocabulary = Recipe(), Vocabulary()
        if features.stop_words:
            stopping, start, _ = (replace(features, vocabulary=None) if features.vocabulary else features).start
            recipe, vocabulary = Recipe(stops=stopping.stops), start.copy()
        vocabulary.reserve(min(len(document.data) // 4, 1 << 16), min(len(document.data), 1 << 20))
        ids = encode_all(document, Recipe(), vocabulary, grow=True).ids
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
    def of(cls, document: Documents, scorer: Scorer) -> "Words":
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


@dataclass
class Placement(Placed):
    """A document's words by where they stand. Only the start of a long one is placed, and nothing until it is asked."""

    words: Words
    whole: str

    def written(self, feature: str) -> str:
        places = next(self._occurrences(self._spellings[feature]), []) if feature in self._spellings else []
        is_in_a_field = any(":" in self._tokens[at][:-1] for at in places)
        if not places or is_in_a_field or any(start == stop for start, stop in (self._spans[at] for at in places)):
            return feature
        written = self.whole[self._spans[places[0]][0] : self._spans[places[-1]][1]].split()
        return " ".join([START_SPELLING] * feature.startswith(START_SPELLING) + written)

    def shaded(self, evidence: Mapping[str, float]) -> list[Piece]:
        shares, unknown = [0.0] * len(self._tokens), set(self.words.left_out()["unknown"])
        for name, spelling in self._spellings.items():
            occurrences = list(self._occurrences(spelling))
            for places in occurrences:
                for at in places:
                    shares[at] += evidence.get(name, 0.0) / len(occurrences) / len(places)
        pieces, end = list[Piece](), 0
        for token, (start, stop), share in zip(self._tokens, self._spans, shares, strict=True):
            # One character can fold to several tokens, and is then shaded by the first.
            pieces.append((self.whole[end:start], 0.0))
            pieces.append((self.whole[max(start, end) : stop], None if token in unknown else share))
            end = max(end, stop)
        return [*pieces, (self.whole[end:_MOST_PLACED] + " …" * (len(self.whole) > _MOST_PLACED), 0.0)]

    def _occurrences(self, spelling: tuple[str, ...]) -> Iterator[list[int]]:
        """The places of the tokens of each."""
        kept, sequence, starts = self._sequence
        for at in starts.get(spelling[0], ()):
            if sequence[at : at + len(spelling)] == spelling:
                yield kept[max(at - 1, 0) : at + len(spelling) - 1]

    @cached_property
    def _spellings(self) -> dict[str, tuple[str, ...]]:
        return dict(zip(self.words.names, self.words.spellings, strict=True))

    @cached_property
    def _tokens(self) -> list[str]:
        return list(map(self.words.tokens.names.__getitem__, self.words.tokens.ids[:_MOST_PLACED].tolist()))

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        return spans_of(self._tokens, self.whole[:_MOST_PLACED])

    @cached_property
    def _sequence(self) -> tuple[list[int], tuple[str, ...], dict[str, list[int]]]:
        """The places of the tokens that are no stop words; those tokens, after a start mark; and where each comes."""
        kept = np.flatnonzero(~self.words.tokens.is_stop[:_MOST_PLACED]).tolist()
        sequence, starts = (START_SPELLING, *map(self._tokens.__getitem__, kept)), defaultdict(list)
        for at, token in enumerate(sequence):
            starts[token].append(at)
        return kept, sequence, starts


def name_of(spelling: tuple[str, ...]) -> str:
    if (spaced := " ".join(spelling)).isascii() or len(spelling) == 1:
        return spaced
    return f"{START_SPELLING} {readable(spelling[1:])}" if spelling[0] == START_SPELLING else readable(spelling)


def names_of(tally: TextTally, ids: Array) -> list[str]:
    return [name_of(spelling) for spelling in tally.vocabulary.tokens_of(ids)]


def feature_counts(tally: TextTally, classes: Classes, prefix: str = "", ids: Codes | None = None) -> FeatureCounts:
    counts, features = tally.gather(ids), tally.features
    totals = classes.weight if features.once and not features.scaled else tally.tokens()
    # A document of n tokens adds n ** -0.5 to each, and so the root of n to its class's total.
    unit = classes.weight.sum() / max(tally.totals[:, 0].sum() / UNIT, 1e-300) if features.scaled else 1.0
    counted = counts.rows(), counts.codes, counts.units / UNIT
    return FeatureCounts(*counted, totals, lambda at: names_of(tally, counts.ids[at]), unit, prefix)


def column(name: str, tally: TextTally, classes: Classes) -> Column:
    """A summary of some text, whose values are its tokens."""
    ids = tally.used_ids()
    summary = Column.of_values(
        name, "text", classes.weight, feature_counts(tally, classes, ids=ids[~tally.is_sequence(ids)])
    )
    return replace(summary, note="A document adds 1/√length to a word's count." if tally.features.scaled else "")
