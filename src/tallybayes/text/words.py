"""One document's features as the terms of its score, for a text model and for a table's column of text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tallybayes.core.classes import Classes
from tallybayes.core.types import Array, Codes, Floats
from tallybayes.core.working.description import COMMONEST, Column
from tallybayes.core.working.evidence import Placed, Term
from tallybayes.core.working.ranking import FeatureCounts, best_of_each_class
from tallybayes.text.cells import UNIT
from tallybayes.text.documents import Documents
from tallybayes.text.encoder import Recipe, encode_all
from tallybayes.text.features import Features
from tallybayes.text.scorer import Scorer
from tallybayes.text.spans import readable, spans_of
from tallybayes.text.tally import TextTally
from tallybayes.text.vocabulary import START_SPELLING, Vocabulary


@dataclass
class Words:
    """A document's known features, in the order in which they first come."""

    ids: Codes
    times: Array
    spellings: list[tuple[str, ...]]
    divisor: float  # Of their weights.
    tokens: list[str]
    is_stop: list[bool]  # For each token.

    @classmethod
    def of(cls, document: Documents, scorer: Scorer) -> "Words":
        tally = scorer.tally
        block = encode_all(document, tally.recipe, tally.vocabulary)
        ids, first, times = np.unique(block.ids[tally.knows(block.ids)], return_index=True, return_counts=True)
        order = np.argsort(first)
        divisor = max(int(block.lengths[0]), 1) ** scorer.power
        spellings = tally.vocabulary.tokens_of(ids[order])
        return cls(ids[order], times[order], spellings, divisor, *_tokens(document, tally.features))

    def terms(self, weights: Floats) -> list[Term]:
        """Given what one of each feature weighs, as features × classes."""
        scores = weights * (self.times / self.divisor)[:, None]
        return [
            Term(name_of(spelling), row, None, times)
            for spelling, row, times in zip(self.spellings, scores, self.times.tolist(), strict=True)
        ]

    def left_out(self) -> dict[str, list[str]]:
        used = {token for spelling in self.spellings for token in spelling}
        tokens = dict.fromkeys(zip(self.tokens, self.is_stop, strict=True))
        return {
            "unknown": [token for token, is_stop in tokens if not is_stop and token not in used],
            "stop words": [token for token, is_stop in tokens if is_stop],
        }

    def placed(self, text: str) -> Placed:
        spans, unknown = spans_of(self.tokens, text), set(self.left_out()["unknown"])
        kept = [-1, *(at for at, is_stop in enumerate(self.is_stop) if not is_stop)]
        tokens = (START_SPELLING, *(self.tokens[at] for at in kept[1:]))
        found: dict[tuple[str, ...], list[list[int]]] = {spelling: [] for spelling in self.spellings}
        for size in set(map(len, found)):
            for at in range(len(tokens) - size + 1):
                if (occurrences := found.get(tokens[at : at + size])) is not None:
                    occurrences.append(kept[max(at, 1) : at + size])
        by_name = {name_of(spelling): occurrences for spelling, occurrences in found.items()}
        is_unknown = [token in unknown for token in self.tokens]
        return Placed(text, spans, is_unknown, by_name, partial(self._written, text, spans, by_name))

    def _written(
        self, text: str, spans: Sequence[tuple[int, int]], occurrences: dict[str, list[list[int]]], name: str
    ) -> str:
        places = occurrences[name][0] if occurrences.get(name) else []
        is_in_a_field = any(":" in self.tokens[at][:-1] for at in places)
        if not places or is_in_a_field or any(spans[at][0] == spans[at][1] for at in places):
            return name
        written = text[spans[places[0]][0] : spans[places[-1]][1]].split()
        return " ".join([START_SPELLING] * name.startswith(START_SPELLING) + written)


def name_of(spelling: tuple[str, ...]) -> str:
    if len(spelling) == 1:
        return spelling[0]
    return f"{START_SPELLING} {readable(spelling[1:])}" if spelling[0] == START_SPELLING else readable(spelling)


def names_of(tally: TextTally, ids: Array) -> list[str]:
    return [name_of(spelling) for spelling in tally.vocabulary.tokens_of(ids)]


def feature_counts(tally: TextTally, classes: Classes, prefix: str = "") -> FeatureCounts:
    counts, features = tally.gather(), tally.features
    totals = classes.weight if features.once and not features.scaled else tally.tokens()
    # A document of n tokens adds n ** -0.5 to each, and so the root of n to its class's total.
    unit = classes.weight.sum() / max(tally.totals[:, 0].sum() / UNIT, 1e-300) if features.scaled else 1.0
    counted = counts.rows(), counts.codes, counts.units / UNIT
    return FeatureCounts(*counted, totals, lambda at: names_of(tally, counts.ids[at]), unit, prefix)


def column(name: str, tally: TextTally, classes: Classes) -> Column:
    """A summary of some text, whose values are its tokens."""
    ids = tally.used_ids()
    counts = tally.gather(ids[~tally.is_sequence(ids)])
    of_a_class = counts.rows()[best_of_each_class(counts.units, counts.codes, len(classes), COMMONEST)]
    counts = counts.take(np.union1d(of_a_class, np.argsort(-counts.totals())[:COMMONEST]))
    table = counts.dense(len(classes)).T
    summary = Column.of_values(name, "text", classes.weight, table, lambda at: names_of(tally, counts.ids[at]))
    return replace(summary, note="A document adds 1/√length to a word's count." if tally.features.scaled else "")


def _tokens(document: Documents, features: Features) -> tuple[list[str], list[bool]]:
    """Every token, known or not, as the tokenizer finds it with a vocabulary of its own; and which are stop words."""
    recipe, vocabulary = Recipe(), Vocabulary()
    if features.stop_words:
        with_stops, start, _ = (features if features.vocabulary is None else replace(features, vocabulary=None)).start
        recipe, vocabulary = Recipe(stops=with_stops.stops), start.copy()
    vocabulary.reserve(min(len(document.data) // 4, 1 << 16), min(len(document.data), 1 << 20))
    every = encode_all(document, Recipe(), vocabulary, grow=True).ids
    is_stop = [False] * len(every)
    if features.stop_words:
        kept = encode_all(document, recipe, vocabulary).ids.tolist()
        for at, token in reversed(list(enumerate(every.tolist()))):
            if kept[-1:] == [token]:
                kept.pop()
            else:
                is_stop[at] = True
    return [token for (token,) in vocabulary.tokens_of(every)], is_stop
