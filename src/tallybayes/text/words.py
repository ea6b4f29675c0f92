"""One document's features as the terms of its score, for a text model and for a table's column of text."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, compress, repeat
from typing import NamedTuple

import numpy as np

from tallybayes.arrays import Array, Bools, Codes, Floats, Ints
from tallybayes.explain.evidence import Reason, Term, leads_of
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.methods.scorer import TextScorer
from tallybayes.text.methods.subword_scorer import SubwordScorer
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.encoder import EncodedBlock, EncoderOptions, encode_all
from tallybayes.text.tokenize.features import FeatureOptions
from tallybayes.text.tokenize.spans import readable
from tallybayes.text.tokenize.unknown import NO_LEXICON, listed_words
from tallybayes.text.tokenize.vocabulary import START_SPELLING, Vocabulary

_MOST_CELLS = 1 << 24  # Bytes of text times classes, whose weights are looked up at once.
_MOST_DESCRIBED = 200  # So many of a document's unknown words, the strongest, have their pieces named.


class DocumentTokens(NamedTuple):
    """Every token of a document, known or not, as the tokenizer finds them with a vocabulary of their own."""

    ids: Codes
    is_stop: Bools
    names: dict[int, str]  # By id.

    @classmethod
    def of(cls, document: Documents, features: FeatureOptions) -> "DocumentTokens":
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


class UnknownWord(NamedTuple):
    """A word that counts only by its pieces."""

    term: Term
    evidence: Floats  # Subword channels × classes.
    divisor: float


@dataclass
class DocumentFeatures:
    """A document's known features, in the order in which they first come; and what speaks for its other words."""

    ids: Codes
    times: Array
    spellings: list[tuple[str, ...]]
    divisors: Array  # Of their weights.
    tokens: DocumentTokens
    respelt: dict[str, str] = field(default_factory=dict)  # For an unknown token, the known one that it counts as.
    unknown: list[UnknownWord] = field(default_factory=list)

    @classmethod
    def of(cls, document: Documents, scorer: TextScorer) -> "DocumentFeatures":
        tally, subwords = scorer.tally, scorer.subwords
        document, lexicon = (subwords.rejoined(document), subwords.lexicon) if subwords else (document, NO_LEXICON)
        block = encode_all(document, tally.recipe, tally.vocabulary, lexicon=lexicon)
        known = tally.knows(block.ids)
        ids, first, times = np.unique(block.ids[known], return_index=True, return_counts=True)
        order = np.argsort(first)
        divisors = block.lengths_by_id()[known][first[order]] ** scorer.power
        spellings = tally.vocabulary.tokens_of(ids[order])
        words = cls(ids[order], times[order], spellings, divisors, DocumentTokens.of(document, tally.features))
        if subwords:
            words.respelt = _respelt(words.tokens.distinct(~words.tokens.is_stop), subwords)
            words.unknown = _unknown_words(block, subwords)
        return words

    @cached_property
    def names(self) -> list[str]:
        return list(map(name_of, self.spellings))

    def terms(self, weights: Floats, scale: float = 1.0) -> list[Term]:
        """Given what one of each known feature weighs, as features × classes. Every score is multiplied by `scale`."""
        scores = weights * (scale * self.times / self.divisors)[:, None]
        borrowed = set(self.respelt.values()).difference(self.tokens.names.values())
        through = (f"as {name}" if name in borrowed else "" for name in self.names)
        known = map(Term, self.names, scores, repeat(None), self.times.tolist(), repeat(None), through)
        return [*known, *(word.term._replace(scores=scale * word.term.scores) for word in self.unknown)]

    def left_out(self) -> dict[str, list[str]]:
        used, tokens = {token for spelling in self.spellings for token in spelling}, self.tokens
        used.update(self.respelt, (word.term.feature for word in self.unknown))
        unknown = [token for token in tokens.distinct(~tokens.is_stop) if token not in used]
        return {"unknown": unknown, "stop words": tokens.distinct(tokens.is_stop)}


def leading(
    documents: Documents, scorer: TextScorer, weights_of: Callable[[Codes], Floats], pairs: Ints, most: int
) -> list[list[Reason]]:
    """For each document, words that favour the first class of its pair, among them the `most` strongest."""
    if len(documents) > 1 and documents.sizes.sum() * len(scorer.start) > _MOST_CELLS:
        halves = slice(len(documents) // 2), slice(len(documents) // 2, None)
        return [one for half in halves for one in leading(documents.view(half), scorer, weights_of, pairs[half], most)]
    tally, subwords = scorer.tally, scorer.subwords
    documents, lexicon = (subwords.rejoined(documents), subwords.lexicon) if subwords else (documents, NO_LEXICON)
    block = encode_all(documents, tally.recipe, tally.vocabulary, lexicon=lexicon)
    known = tally.knows(block.ids)
    ids, features = np.unique(block.ids[known], return_inverse=True)
    owners = np.repeat(np.arange(len(documents)), block.sizes())[known]
    weights, shares, unknown = weights_of(ids), block.lengths_by_id()[known] ** -scorer.power, dict[str, int]()
    if subwords and (listed := listed_words(block.unknown)):
        places = [len(ids) + unknown.setdefault(word, len(unknown)) for word in listed.values()]
        sections = np.searchsorted(block.unknown_ends, list(listed), side="right")
        features, shares = np.append(features, places), np.append(shares, block.lengths[sections] ** -0.5)
        owners = np.append(owners, np.searchsorted(block.section_ends, sections, side="right"))
        weights = np.concatenate([weights, subwords.mix[0] @ subwords.by_channel(ids[:0], list(unknown))])
    cells, together = np.unique(owners * len(weights) + features, return_inverse=True)
    owners, features = np.divmod(cells, max(len(weights), 1))
    leads = leads_of(weights[features[:, None], pairs[owners]], np.array([[0, 1]])) * np.bincount(together, shares)
    order = np.lexsort((-leads, owners))
    order = order[(np.arange(len(order)) - np.searchsorted(owners, owners) < most) & (leads[order] > 0)]
    named = np.unique(features[order][features[order] < len(ids)])
    names = dict(zip(named.tolist(), names_of(tally, ids[named]), strict=True)) | dict(enumerate(unknown, len(ids)))
    found: list[list[Reason]] = [[] for _ in pairs]
    for owner, feature, lead in zip(
        owners[order].tolist(), features[order].tolist(), leads[order].tolist(), strict=True
    ):
        found[owner].append((names[feature], lead))
    return found


def _respelt(tokens: list[str], subwords: SubwordScorer) -> dict[str, str]:
    block, tally = subwords.encoded(tokens), subwords.tally
    found = zip(compress(tokens, block.sizes()), tally.names(block.ids), strict=True)
    return {token: known for token, known in found if token != known}


def _unknown_words(block: EncodedBlock, subwords: SubwordScorer) -> list[UnknownWord]:
    """Those whose pieces say anything."""
    listed, shares = listed_words(block.unknown), Counter[str]()
    lengths = block.lengths[np.searchsorted(block.unknown_ends, list(listed), side="right")]
    for word, length in zip(listed.values(), lengths.tolist(), strict=True):
        shares[word] += length**-0.5
    evidence = subwords.by_channel(block.ids[:0], list(shares))
    scores = subwords.mix[0] @ evidence * np.array([*shares.values()])[:, None]
    described = set(np.argsort(-np.ptp(scores, axis=1), kind="stable")[:_MOST_DESCRIBED].tolist())
    words = []
    for place, (word, share) in enumerate(shares.items()):
        if scores[place].any():
            pieces = _telling_pieces(subwords.by_piece(word), scores[place]) if place in described else "its pieces"
            words.append(UnknownWord(Term(word, scores[place], through=f"by {pieces}"), evidence[place], 1 / share))
    return words


def _telling_pieces(pieces: dict[str, Floats], scores: Floats) -> str:
    """The two that do most for the class that the word favours. Among equals, the longer."""
    leads = {piece: round(says[scores.argmax()] - says.mean(), 9) for piece, says in pieces.items() if says.any()}
    first, *others = sorted(leads, key=lambda piece: (-leads[piece], -len(piece.strip("-")))) or ["its pieces"]
    return ", ".join([first, *(piece for piece in others[:1] if leads[piece] > 0)])


def name_of(spelling: tuple[str, ...]) -> str:
    if (spaced := " ".join(spelling)).isascii() or len(spelling) == 1:
        return spaced
    return f"{START_SPELLING} {readable(spelling[1:])}" if spelling[0] == START_SPELLING else readable(spelling)


def names_of(tally: TextTally, ids: Array) -> list[str]:
    return [name_of(spelling) for spelling in tally.vocabulary.tokens_of(ids)]
