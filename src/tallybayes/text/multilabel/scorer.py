"""Scoring documents for each label."""

from collections.abc import Callable

import numpy as np

from tallybayes.arrays import Codes, Fields, Floats
from tallybayes.core.bayes.deferral import Deferral
from tallybayes.core.bayes.posterior import Job
from tallybayes.core.classes import Classes
from tallybayes.text.counts.kernels import UNIT
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.counts.tally import NANOSECONDS_A_BYTE
from tallybayes.text.multilabel import channels
from tallybayes.text.multilabel.channels import CONSTANT, LANES, PRIOR, LabelCorpus, LabelRule, LabelTable
from tallybayes.text.multilabel.tally import MultiLabelTally
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.encoder import EncodedBlock, blocks, encode_all

_CELLS_A_CALL = 1000  # Weighing this many cells takes about as long as the calls that it takes to weigh one.
_NEVER = -1e30  # The score of a label with no rows. Minus infinity would turn to NaN beside a weight of zero.
_SUREST = 1 - 1e-15


def smoothed_share(weight: Floats, of: Floats | float, row_weight: float) -> Floats:
    """A label's share of the rows, as if one more had half of every label."""
    share: Floats = np.minimum((weight + row_weight / 2) / (of + row_weight), _SUREST)
    return share


def corpus_of(tally: MultiLabelTally, classes: Classes, alpha: float | None) -> LabelCorpus:
    rows, weight = tally.all_rows.all_rows, tally.all_rows.weight.item()
    # A document of n tokens adds n ** -0.5 to each, and so the root of n to the total.
    root_of_length = max(tally.text.totals[-1, 0] / UNIT / weight, 1)
    if alpha is None:  # The more rows a label has, the more of the features that it is seen with are chance.
        alpha = max(classes.all_rows / max(int(np.count_nonzero(classes.rows)), 1), 1) ** 0.3
    return LabelCorpus(
        smoothed_share(classes.weight, weight, weight / rows), UNIT * weight / rows / root_of_length, alpha
    )


class LabelScorer:
    """Each label's log odds. The table of all features is deferred: until then, just those at hand are weighed."""

    subwords, power = None, 0.5  # As `DocumentFeatures` asks of a scorer.

    def __init__(self, tally: MultiLabelTally, classes: Classes, weights: Floats, alpha: float | None) -> None:
        self.tally, self.weights, self.corpus = tally.text, weights, corpus_of(tally, classes, alpha)
        priors, padding = self.corpus.priors, (0, -len(classes) % LANES if len(classes) else LANES)
        base = np.where(classes.rows > 0, weights[CONSTANT] + weights[PRIOR] * np.log(priors / (1 - priors)), _NEVER)
        shares = np.minimum(classes.weight / tally.all_rows.weight, _SUREST)
        unknown = np.log(shares / (1 - shares), out=np.full(len(shares), _NEVER), where=shares > 0)
        padded = weights, np.pad(base, padding, constant_values=_NEVER), np.pad(priors, padding)
        self.rule = LabelRule(
            padded[0].astype(np.float32), padded[1].astype(np.float32), padded[2].astype(np.float32), unknown
        )
        self._table: Fields | None = None
        self._deferral = Deferral()

    def job(self, documents: Documents) -> Job:
        """A job that scores the documents. Make it under the model's lock; running it needs none."""
        size, labels = int(documents.sizes.sum()), len(self.rule.unknown)
        nanoseconds = size * (self.tally.recipe.ngrams * NANOSECONDS_A_BYTE + labels / 20)
        return Job(len(documents), nanoseconds, self._fill(documents, size), self.rule.unknown)

    def table_of(self, counts: SparseCounts, places: Codes, size: int) -> Fields:
        """A `LabelTable` of `size` rows and an empty one, with each feature at its place."""
        pool = np.zeros(channels.pool_size(counts, len(self.rule.base)), np.float32)
        table = tuple(LabelTable(np.zeros(size + 1, np.int64), pool, pool.view(np.int32)))
        kinds = self.tally.is_sequence(counts.ids).view(np.uint8)
        channels.pack(tuple(counts), kinds, places, tuple(self.corpus), tuple(self.rule), table)
        return table

    def add_up(self, table: Fields, ids: Codes, block: EncodedBlock, out: Floats) -> None:
        """Score a block whose features have these places in the table."""
        sums = np.empty(3 * len(self.rule.base), np.float32)
        channels.add_up(table, (ids, block.ends, block.lengths), tuple(self.rule), sums, out)

    def _fill(self, documents: Documents, size: int) -> Callable[[int, int, Floats], None]:
        tally, labels = self.tally, len(self.rule.unknown)
        if self._table is None:
            cost = _CELLS_A_CALL + (size // 20 + len(documents)) * labels + size
            if not self._deferral.is_over(cost, tally.cell_count + 4 * _CELLS_A_CALL):
                return self._fill_from_counts(documents)
            counts = tally.gather()
            self._table = self.table_of(counts, counts.ids, len(tally.vocabulary))
        table = self._table

        def fill(start: int, stop: int, out: Floats) -> None:
            for block in blocks(documents.view(slice(start, stop)), tally.recipe, tally.vocabulary, False):
                self.add_up(table, block.ids, block, out[block.first :])

        return fill

    def _fill_from_counts(self, documents: Documents) -> Callable[[int, int, Floats], None]:
        block = encode_all(documents, self.tally.recipe, self.tally.vocabulary)
        ids, places = np.unique(block.ids, return_inverse=True)
        table = self.table_of(self.tally.gather(ids), np.arange(len(ids), dtype=np.int32), len(ids))
        scores = np.empty((len(documents), len(self.rule.unknown)))
        self.add_up(table, places.astype(np.int32), block, scores)
        return lambda start, stop, out: np.copyto(out, scores[start:stop])


def sigmoid(log_odds: Floats) -> Floats:
    """Turn log odds into probabilities, in place."""
    with np.errstate(over="ignore"):
        np.exp(np.negative(log_odds, out=log_odds), out=log_odds)
    log_odds += 1
    np.reciprocal(log_odds, out=log_odds)
    return log_odds
