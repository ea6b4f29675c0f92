"""Scoring documents with any linear method."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from tallybayes.arrays import Bools, Codes, Floats
from tallybayes.core.bayes.deferral import Deferral
from tallybayes.core.bayes.posterior import Job
from tallybayes.jit.threads import both, thread_count
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.counts.tally import NANOSECONDS_A_BYTE, TextTally
from tallybayes.text.methods.subword_scorer import SubwordScorer
from tallybayes.text.methods.weights import NO_ROWS, NONE_CHOSEN, SparseWeights, WeightTable
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.encoder import blocks
from tallybayes.text.tokenize.unknown import NO_LEXICON

_NONE_FOLDED = NONE_CHOSEN, NO_ROWS
_NANOSECONDS_A_CELL = 20
_CELLS_A_CALL = 1000  # Weighing this many cells takes about as long as the calls that it takes to weigh one.


@dataclass(slots=True)
class TextScorer:
    """A document's score is `start + bias + (the sum of its features' weights) / length ** power`.

    The table of all weights is deferred. Until it is built, just the features at hand are weighed.
    """

    tally: TextTally
    log_prior: Floats
    weigh: Callable[[SparseCounts], SparseWeights]
    start: Floats
    bias: Floats
    power: float = 0.0
    # Where weights may be minus infinity, they are left out of this scorer, and counted by that one.
    impossible: "TextScorer | None" = None
    # Called when they are first needed, since counting the pieces takes as long as loading the model.
    find_subwords: Callable[[], SubwordScorer] | None = None
    unlabelled: "TextScorer | None" = None  # Adds the evidence of unlabelled documents, with a vocabulary of its own.
    _subwords: SubwordScorer | None = field(default=None, init=False)
    _table: WeightTable | None = field(default=None, init=False)
    _frozen: SubwordScorer | None = field(default=None, init=False)  # The subwords that go with the table.
    _deferral: Deferral = field(default_factory=Deferral, init=False)

    @property
    def subwords(self) -> SubwordScorer | None:
        if self._subwords is None and self.find_subwords is not None:
            self._subwords = self.find_subwords()
        return self._subwords

    def weights_of(self, ids: Codes) -> Floats:
        """The weights of these features, as features × classes. They are zero for one that is not known."""
        weights = self.weigh(self.tally.gather(ids, distinct=False)).dense()
        if self.impossible is not None:
            counted = self.impossible.weights_of(ids)
            weights[counted != 0] = np.copysign(np.inf, -counted[counted != 0])
        if self.subwords is not None:
            weights += self.subwords.of_features(ids)
        weights[~self.tally.knows(ids)] = 0
        return weights

    def job(self, documents: Documents, n_jobs: int | None = 1) -> Job:
        """A job that scores the documents. Make it under the model's lock, on `n_jobs`; running it needs no lock."""
        written = documents
        if (subwords := self.subwords) is not None:
            documents = subwords.rejoined(documents)
        rows = len(documents.starts)
        size = len(documents.data) if rows == 1 else int(documents.sizes.sum())
        nanoseconds = size * self.tally.recipe.ngrams * (NANOSECONDS_A_BYTE + min(len(self.start), 200) / 20)
        fill = self._fill(documents, size, n_jobs)
        if self.unlabelled is not None:
            return Job(rows, 2 * nanoseconds, _summed(fill, self.unlabelled._fill(written, size)), self.log_prior)
        if self.impossible is None:
            return Job(rows, nanoseconds, fill, self.log_prior)
        count_impossible = self.impossible._fill(documents, size)

        def fill_possible(start: int, stop: int, out: Floats) -> None:
            count_impossible(start, stop, out)
            ruled_out = out > 0.5
            fill(start, stop, out)
            out[ruled_out] = -np.inf

        return Job(rows, 2 * nanoseconds, fill_possible, self.log_prior)

    def _fill(self, documents: Documents, size: int, n_jobs: int | None = 1) -> Callable[[int, int, Floats], None]:
        tally = self.tally
        if self._table is None:
            cost = _CELLS_A_CALL + (size * tally.recipe.ngrams // 4 + len(documents)) * len(self.start)
            if not self._deferral.is_over(cost, tally.cell_count + 4 * _CELLS_A_CALL):
                return self._fill_from_counts(documents)
            self._build_table(thread_count(n_jobs, _NANOSECONDS_A_CELL * tally.cell_count))
        table, subwords, recipe, vocabulary = self._table, self._frozen, tally.recipe, tally.vocabulary
        assert table is not None

        def fill(start: int, stop: int, out: Floats) -> None:
            part = documents if stop - start == len(documents.starts) else documents.view(slice(start, stop))
            for block in blocks(part, recipe, vocabulary, False, NO_LEXICON if subwords is None else subwords.lexicon):
                extra = NO_ROWS if subwords is None else subwords.of_documents(block)
                table.add_up(block, self.start, self.bias, self.power, extra, out[block.first :])

        return fill

    def _build_table(self, threads: int) -> None:
        ids = self.tally.known()

        def fold() -> tuple[Bools, Floats]:
            self._frozen = self.subwords and self.subwords.frozen()
            return _NONE_FOLDED if self._frozen is None else self._frozen.folded(ids, threads)

        weights, folded = both(lambda: self.weigh(self.tally.gather(ids)), fold, threads)
        self._table = WeightTable.of(weights, ids, len(self.tally.vocabulary) + 1, *folded)

    def _fill_from_counts(self, documents: Documents) -> Callable[[int, int, Floats], None]:
        tally, subwords = self.tally, self.subwords
        lexicon = NO_LEXICON if subwords is None else subwords.lexicon
        scores = np.empty((len(documents), len(self.start)))
        for block in blocks(documents, tally.recipe, tally.vocabulary, False, lexicon):
            extra = NO_ROWS if subwords is None else subwords.of_documents(block)
            ids = block.ids
            places = block.ids = np.arange(len(ids), dtype=np.int32)
            if not tally.knows_all():
                places = places[tally.knows(ids)]
                ids = ids[places]
            folded = _NONE_FOLDED if subwords is None else subwords.folded(ids)
            table = WeightTable.of(self.weigh(tally.gather(ids, distinct=False)), places, len(block.ids) + 1, *folded)
            table.add_up(block, self.start, self.bias, self.power, extra, scores[block.first :])
        return lambda start, stop, out: np.copyto(out, scores[start:stop])


def _summed(
    first: Callable[[int, int, Floats], None], second: Callable[[int, int, Floats], None]
) -> Callable[[int, int, Floats], None]:
    def fill(start: int, stop: int, out: Floats) -> None:
        first(start, stop, out)
        second(start, stop, more := np.empty_like(out))
        out += more

    return fill
