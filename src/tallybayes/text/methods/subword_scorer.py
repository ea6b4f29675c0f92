"""The part of a document's score that comes from inside its words."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tallybayes.arrays import Array, Bools, Codes, Fields, Floats
from tallybayes.core.tuning.sample import Sample
from tallybayes.jit import simd
from tallybayes.jit.threads import even_bounds, share
from tallybayes.text.counts.kernels import UNIT
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.methods import subword_channels
from tallybayes.text.methods.channels import Corpus, purity_of
from tallybayes.text.methods.subword_channels import NAMES, Likelihoods, SubwordScratch
from tallybayes.text.methods.weights import NO_ROWS, NONE_CHOSEN
from tallybayes.text.subwords.invisible import rejoined
from tallybayes.text.subwords.pieces import pieces_of
from tallybayes.text.subwords.tally import SubwordTally
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.encoder import EncodedBlock, EncoderOptions, encode_all

_UNWEIGHED = tuple(Likelihoods(np.zeros(0), np.zeros((0, 2))))
_NONE_LEFT_OUT = np.zeros(0, np.int64), np.zeros(0)
_EVERY_CHANNEL = np.eye(len(NAMES))
_FEW = 1000
_PIECES = 1 << 12  # In a workspace of the usual size.
_LEAST_FOLDED = 1 << 22  # Words × classes.
_PIECES_A_BYTE = 4  # Weighing this many in order takes as long as weighing one byte's as they come.


class SubwordScorer:
    """Scores words by their pieces, with a weight for each channel. Unless it is `frozen`, use it under the lock."""

    def __init__(self, tally: TextTally, corpus: Fields, weights: Floats, respell: bool = True) -> None:
        self.tally, self.corpus, self.mix = tally, corpus, weights[None]
        self.subwords = subwords = SubwordTally.of(tally)
        self.lexicon = subwords.lexicon(respell)
        self._pieces, self._weighed = tuple(subwords.counts), _UNWEIGHED
        # A known word's pieces are folded into its own weights, unless a weight for every word and class is too much.
        # Then they do not count: to split every word of every document would take twenty times as long.
        self._folds = subwords.word_count * subwords.classes <= _LEAST_FOLDED + 4 * tally.cell_count

    def rejoined(self, documents: Documents) -> Documents:
        """The documents, without the zero-width spaces that cut a known word apart."""
        return rejoined(documents, self.tally.vocabulary, self.lexicon)

    def of_documents(self, block: EncodedBlock) -> Floats:
        """Documents × classes: the unknown words' part, for a block that was encoded with the lexicon. Or no rows."""
        if not len(block.unknown):
            return NO_ROWS
        return self._scores(self._words(block, with_known=False), len(block.section_ends), self.mix)

    def folded(self, ids: Codes, threads: int = 1) -> tuple[Bools, Floats]:
        """Which of some known features have pieces to fold into their weights; and for each of those, their weights."""
        if not self._folds or not (self.mix.item(0) or self.mix.item(1)):
            return NONE_CHOSEN, NO_ROWS
        is_word = self.lexicon[0].take(ids)
        return is_word, self.of_features(ids[is_word], None, threads)

    def of_features(self, ids: Codes, mix: Floats | None = None, threads: int = 1) -> Floats:
        """Features × classes: what the pieces add to the weight of each."""
        each = _ONE_EACH if len(ids) <= _FEW else _one_each(len(ids))
        words = ids, *each, self.lexicon[0], self._folds, *_NONE_LEFT_OUT
        return self._scores(words, len(ids), self.mix if mix is None else mix, threads)

    def by_channel(self, ids: Codes, unknown: Sequence[str] = ()) -> Floats:
        """Features × channels × classes: the evidence of the pieces of some features, and then of unknown words."""
        of_unknown = self._scores(self._words(self.encoded(unknown), False), len(unknown), _EVERY_CHANNEL)
        evidence = np.concatenate([self.of_features(ids, _EVERY_CHANNEL), of_unknown])
        return evidence.reshape(-1, len(NAMES), self.subwords.classes)

    def frozen(self) -> "SubwordScorer":
        """A copy that has weighed every piece, and that later learning leaves alone."""
        self.subwords.share()
        return self.ready_for(len(self.subwords))

    def ready_for(self, size: int) -> "SubwordScorer":
        """A scorer for so many bytes of text: this one, or if it pays, a copy that has weighed every piece."""
        if _PIECES_A_BYTE * size < len(self.subwords):
            return self
        twin = copy.copy(self)
        twin._weighed = np.zeros(self.subwords.cell_count + simd.LANES), np.empty((len(self.subwords), 2))
        subword_channels.weigh(self._pieces, self.corpus, np.empty(self.subwords.classes), twin._weighed)
        return twin

    def left_out(self, block: EncodedBlock, sample: Sample, learnt: Bools, threads: int) -> Array:
        """Channels × classes × documents, each scored without itself and its copies if it was `learnt`."""
        labels = sample.codes
        of = np.repeat(np.arange(len(sample)), np.diff(block.section_ends, prepend=0))
        one_copy = np.maximum(
            np.rint((sample.weights / sample.copies * UNIT)[of] / np.sqrt(np.maximum(block.lengths, 1))), 1
        )
        own = one_copy * (sample.copies * learnt)[of]
        if len(block.unknown_ends) < len(own):  # Learnt documents need no lexicon.
            block = replace(block, unknown_ends=np.zeros(len(own), np.int64))
        words = self._words(block, True, (labels, own))
        out = self._scores(words, len(labels), _EVERY_CHANNEL, threads)
        evidence = out.reshape(len(labels), len(NAMES), self.subwords.classes).transpose(1, 2, 0)
        return np.subtract(evidence, evidence[:, :1], out=np.empty(evidence.shape, np.float32), casting="same_kind")

    def by_piece(self, unknown: str) -> dict[str, Floats]:
        """What each piece of an unknown word says for each class."""
        counts, corpus, pieces = self.subwords.counts, Corpus(*self.corpus), pieces_of(unknown)
        space = SubwordScratch(*SubwordScratch.of(self.subwords.classes, _PIECES))
        evidence, words = np.zeros((len(pieces), self.subwords.classes)), self._words(self.encoded([unknown]), False)
        self._fill(words, self.mix, (0, 1), np.empty((1, self.subwords.classes)), [tuple(space)])
        for row, piece in zip(evidence, space.pieces[: len(pieces)].tolist(), strict=True):
            cells = slice(counts.starts[piece], counts.starts[piece] + counts.sizes[piece])
            if (rates := counts.units[cells] * space.scales[counts.codes[cells]]).any():
                emphasis = self.mix[0, 2:] @ (1, purity_of(rates.sum(), rates @ rates, corpus.classes))
                row[counts.codes[cells]] = subword_channels.log_likelihood(rates, corpus.alpha) * emphasis
        return dict(zip(pieces, evidence, strict=True))

    def encoded(self, tokens: Sequence[str]) -> EncodedBlock:
        """A document for each token."""
        words = Documents.of_tokens([token] for token in tokens)
        return encode_all(words, EncoderOptions(), self.tally.vocabulary, lexicon=self.lexicon)

    def _words(self, block: EncodedBlock, with_known: bool, left_out: Fields = _NONE_LEFT_OUT) -> Fields:
        known = self.lexicon[0] if with_known else NONE_CHOSEN
        unknown = block.unknown, block.unknown_ends
        return block.ids, block.ends, block.lengths, block.section_ends, *unknown, known, self._folds, *left_out

    def _scores(self, words: Fields, documents: int, mix: Floats, threads: int = 1) -> Floats:
        out = np.empty((documents, len(mix) * self.subwords.classes))
        if threads == 1 and documents <= _FEW:  # Only small batches come often enough to keep their workspaces.
            self._fill(words, mix, (0, documents), out, self.subwords.workspaces)
        else:
            share(lambda *span: self._fill(words, mix, span, out, []), even_bounds(documents, 3 * threads - 2), threads)
        return out

    def _fill(self, words: Fields, mix: Floats, span: tuple[int, ...], out: Floats, idle: list[Fields]) -> None:
        """Score a span of some `EncodedWords`, in a workspace that is taken from the `idle` ones and given back."""
        classes, tally, (first, last) = self.subwords.classes, self.tally, span
        try:
            space = idle.pop()
        except IndexError:
            space = SubwordScratch.of(classes, _PIECES)
        vocabulary = *tally.vocabulary.table[1:3], tally.heads, tally.cells
        while first < last:
            if len(words[-1]) and len(SubwordScratch(*space).taken) < len(self.subwords):
                space = tuple(SubwordScratch(*space)._replace(taken=np.zeros(len(self.subwords.counts.keys))))
            first = subword_channels.score(
                self._pieces, self._weighed, vocabulary, self.corpus, words, (first, last), mix, space, out
            )
            if first < last:
                space = SubwordScratch.of(classes, 4 * len(space[0]))
        if len(space[0]) == _PIECES:
            idle.append(space)


def _one_each(size: int) -> Fields:
    """The fields of `EncodedWords`, from `ends` to `unknown_ends`, that make each feature a document."""
    each = np.arange(1, size + 1)
    return each, np.ones(size, np.int32), each, np.zeros(0, np.uint8), np.zeros(size, np.int64)


_ONE_EACH = _one_each(_FEW)
