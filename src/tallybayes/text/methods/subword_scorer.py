"""The part of a document's score that comes from inside its words."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tallybayes.arrays import Array, Bools, Codes, Fields, Floats, Ints
from tallybayes.core.tuning.sample import Sample
from tallybayes.jit import simd
from tallybayes.jit.threads import even_bounds, spread, thread_count
from tallybayes.text.counts.kernels import UNIT
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.methods import subword_channels
from tallybayes.text.methods.channels import Corpus, purity_of
from tallybayes.text.methods.subword_channels import NAMES, Likelihoods, Workspace
from tallybayes.text.methods.weights import NO_ROWS
from tallybayes.text.subwords.invisible import rejoined
from tallybayes.text.subwords.pieces import pieces_of
from tallybayes.text.subwords.tally import SubwordTally
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.encoder import EncodedBlock, EncoderOptions, encode_all

_UNWEIGHED = tuple(Likelihoods(np.zeros(0), np.zeros((0, 2))))
_NONE_LEFT_OUT = np.zeros(0, np.int64), np.zeros(0)
_EVERY_CHANNEL = np.eye(len(NAMES))
_PIECES = 1 << 14  # In a workspace of the usual size.
_LEAST_FOLDED = 1 << 22  # Words × classes.
_NANOSECONDS_A_WORD = 200


class SubwordScorer:
    """Scores words by their pieces, with a weight for each channel. Unless it is `frozen`, use it under the lock."""

    def __init__(self, tally: TextTally, corpus: Fields, weights: Floats, respell: bool = True) -> None:
        self.tally, self.corpus, self.mix = tally, corpus, weights[None]
        self.subwords = subwords = SubwordTally.of(tally)
        self.lexicon = subwords.lexicon(respell)
        self._pieces, self._weighed = tuple(subwords.counts), _UNWEIGHED
        self._known = self.lexicon[0]

    def rejoined(self, documents: Documents) -> Documents:
        """The documents, without the zero-width spaces that cut a known word apart."""
        return rejoined(documents, self.tally.vocabulary, self.lexicon)

    def of_documents(self, block: EncodedBlock) -> Floats:
        """Documents × classes, for a block that was encoded with the lexicon. No rows if there is nothing to add."""
        if not len(block.unknown) and not len(self._known):
            return NO_ROWS
        return self._scores(block, self.mix)

    def of_features(self, ids: Codes) -> Floats:
        """Features × classes: what the pieces add to the weight of each."""
        return self._scores(_one_each(ids), self.mix)

    def by_channel(self, ids: Codes, unknown: Sequence[str] = ()) -> Floats:
        """Features × channels × classes: the evidence of the pieces of some features, and then of unknown words."""
        parts = self._scores(_one_each(ids), _EVERY_CHANNEL), self._scores(self.encoded(unknown), _EVERY_CHANNEL)
        return np.concatenate(parts).reshape(-1, len(NAMES), self.subwords.classes)

    def frozen(self, ids: Codes) -> tuple["SubwordScorer", Ints, Floats]:
        """A copy that later learning leaves alone; and the places among `ids` of some words, with their weights.

        The copy leaves out those words. They are all the known ones, or none if that would take too much memory.
        """
        twin = copy.copy(self)
        self.subwords.share()
        places = np.flatnonzero(~self.tally.is_sequence(ids))
        twin._weighed = self._weigh(np.arange(len(self.subwords)))
        if len(places) * self.subwords.classes > _LEAST_FOLDED + 4 * self.tally.cell_count:
            return twin, places[:0], NO_ROWS
        places = places if self.mix[0, :2].any() else places[:0]
        folded, twin._known = twin.of_features(ids[places]), self._known[:0]
        return twin, places, folded

    def left_out(self, block: EncodedBlock, sample: Sample, learnt: Bools, n_jobs: int | None) -> Array:
        """Channels × classes × documents, each scored without itself and its copies if it was `learnt`."""
        twin, labels = copy.copy(self), sample.codes
        of = np.repeat(np.arange(len(sample)), np.diff(block.section_ends, prepend=0))
        one_copy = np.maximum(
            np.rint((sample.weights / sample.copies * UNIT)[of] / np.sqrt(np.maximum(block.lengths, 1))), 1
        )
        own = one_copy * (sample.copies * learnt)[of]
        if len(block.unknown_ends) < len(own):  # Learnt documents need no lexicon.
            block = replace(block, unknown_ends=np.zeros(len(own), np.int64))
        if 20 * len(block.ids) > len(self.subwords):
            twin._weighed = self._weigh(np.arange(len(self.subwords)))
        out = np.empty((len(labels), len(NAMES) * self.subwords.classes))
        spread(
            lambda *span: twin._fill(block, _EVERY_CHANNEL, (labels, own), span, out, self.subwords.workspaces),
            even_bounds(len(labels), thread_count(n_jobs, _NANOSECONDS_A_WORD * len(block.ids) // 2)),
        )
        evidence = out.reshape(len(labels), len(NAMES), self.subwords.classes).transpose(1, 2, 0)
        return np.subtract(evidence, evidence[:, :1], out=np.empty(evidence.shape, np.float32), casting="same_kind")

    def by_piece(self, unknown: str) -> dict[str, Floats]:
        """What each piece of an unknown word says for each class."""
        space, pieces = Workspace.of(self.subwords.classes, _PIECES), pieces_of(unknown)
        self._fill(self.encoded([unknown]), self.mix, _NONE_LEFT_OUT, (0, 1), np.empty((1, len(space[-1]))), [space])
        ids, counts, corpus, count = space[0][: len(pieces)], self.subwords.counts, Corpus(*self.corpus), len(pieces)
        (logs, moments), evidence = self._weigh(ids), np.zeros((count, self.subwords.classes))
        for row, piece in zip(evidence, ids.tolist(), strict=True):
            cells = slice(counts.starts[piece], counts.starts[piece] + counts.sizes[piece])
            if moments[piece, 0]:
                emphases = 1, purity_of(moments[piece, 0], moments[piece, 1], corpus.classes)
                row[counts.codes[cells]] = logs[cells] * (self.mix[0, 2:] @ emphases)
        return dict(zip(pieces, evidence, strict=True))

    def encoded(self, tokens: Sequence[str]) -> EncodedBlock:
        """A document for each token."""
        words = Documents.of_tokens([token] for token in tokens)
        return encode_all(words, EncoderOptions(), self.tally.vocabulary, lexicon=self.lexicon)

    def _weigh(self, ids: Ints) -> Fields:
        weighed = np.zeros(self.subwords.cell_count + simd.LANES), np.zeros((len(self.subwords), 2))
        subword_channels.weigh(self._pieces, ids, self.corpus, np.empty(self.subwords.classes), weighed)
        return weighed

    def _scores(self, block: EncodedBlock, mix: Floats) -> Floats:
        out = np.empty((len(block.section_ends), len(mix) * self.subwords.classes))
        self._fill(block, mix, _NONE_LEFT_OUT, (0, len(out)), out, self.subwords.workspaces)
        return out

    def _fill(
        self, block: EncodedBlock, mix: Floats, left_out: Fields, span: tuple[int, ...], out: Floats, idle: list[Fields]
    ) -> None:
        classes, tally, (first, last) = self.subwords.classes, self.tally, span
        try:
            space = idle.pop()
        except IndexError:
            space = Workspace.of(classes, _PIECES)
        words = block.ids, block.ends, block.lengths, block.section_ends, block.unknown, block.unknown_ends
        words, vocabulary = (*words, self._known, *left_out), (*tally.vocabulary.table[1:3], tally.heads, tally.cells)  # type: ignore[assignment]
        while first < last:
            if len(left_out[0]) and len(space[4]) < len(self.subwords):
                space = tuple(Workspace(*space)._replace(taken=np.zeros(len(self.subwords.counts.keys))))
            first = subword_channels.score(
                self._pieces, self._weighed, vocabulary, self.corpus, words, (first, last), mix, space, out
            )
            if first < last:
                space = Workspace.of(classes, 4 * len(space[0]))
        if len(space[0]) == _PIECES:
            idle.append(space)


def _one_each(ids: Codes) -> EncodedBlock:
    """A document for each feature."""
    each, none = np.arange(1, len(ids) + 1), np.zeros(len(ids), np.int64)
    return EncodedBlock(0, ids, each, np.ones(len(ids), np.int32), each, np.zeros(0, np.uint8), none)
