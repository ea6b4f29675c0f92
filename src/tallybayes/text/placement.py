"""Where a document's features occur in its text, for quoting and shading them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tallybayes.explain.evidence import FeaturePositions, Piece
from tallybayes.text.tokenize.spans import spans_of
from tallybayes.text.tokenize.vocabulary import START_SPELLING
from tallybayes.text.words import DocumentFeatures

_MOST_PLACED = 20_000  # Characters.


@dataclass
class DocumentPositions(FeaturePositions):
    """The positions of a document's words, found on first use. Only the start of a long one is covered."""

    words: DocumentFeatures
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
        """For each feature, the indices of the tokens of each of its occurrences."""
        kept, sequence, starts = self._sequence
        for at in starts.get(spelling[0], ()):
            if sequence[at : at + len(spelling)] == spelling:
                yield kept[max(at - 1, 0) : at + len(spelling) - 1]

    @cached_property
    def _spellings(self) -> dict[str, tuple[str, ...]]:
        unknown = {word.term.feature: (word.term.feature,) for word in self.words.unknown}
        return dict(zip(self.words.names, self.words.spellings, strict=True)) | unknown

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
        written = [self._tokens[at] for at in kept]
        sequence, starts = (START_SPELLING, *map(self.words.respelt.get, written, written)), defaultdict(list)
        for at, token in enumerate(sequence):
            starts[token].append(at)
        return kept, sequence, starts
