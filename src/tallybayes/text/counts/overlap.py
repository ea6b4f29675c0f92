"""What a tally holds of some documents, where it may not hold just their counts."""

import numpy as np

from tallybayes.arrays import Bools, Codes, Ints
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.encoder import encode_all

# A few other words change a section's length, and so each of its scaled counts by a little.
_SLACK = 0.25
_SAMPLED = 500


def share_learnt(tally: TextTally, documents: Documents, codes: Ints) -> float:
    """The share of some documents that were surely learnt under these classes, judged from a sample of them.

    The class has each token and pair of such a document, and one of them is in no other. Stock phrases do not count.
    """
    if not tally.features.scaled or tally.features.ngrams < 2 or tally.features.vocabulary is not None:
        return 0.0
    places = np.random.default_rng(0).permutation(len(documents))[:_SAMPLED]
    own, codes = TextTally(tally.features, 1), codes[places]
    block = encode_all(documents.view(places), own.recipe, own.vocabulary, grow=True)
    ids, document = _ids_in(tally, own, block.ids), np.repeat(np.arange(len(places)), block.sizes())
    distinct, rows = np.unique(ids, return_inverse=True)
    is_held = tally.gather(distinct).units_at(rows, np.maximum(codes, 0)[document]) > 0
    lacking, alone = (np.bincount(document, some, len(places)) for some in (~is_held, tally.documents[ids] == 1))
    return float(np.mean((lacking == 0) & (alone >= 2) & (codes >= 0)))


def holds_every_token(tally: TextTally, batch: TextTally, where: Ints) -> bool:
    """Whether each class of the tally has every token that the batch has in it, however seldom."""
    ids = batch.used_ids()
    counts = batch.gather(ids[~batch.is_sequence(ids)])
    held = tally.gather(_ids_in(tally, batch, counts.ids), distinct=False)
    return bool(held.units_at(counts.rows(), where[counts.codes]).all())


def nearest_part(tally: TextTally, batch: TextTally, where: Ints, whole: Bools) -> TextTally:
    """The batch, cut to what the tally can give up. For the batch's `whole` classes, that is all the tally has."""
    mine = tally.gather(tally.used_ids())
    ids, rows = _ids_in(batch, tally, mine.ids), mine.rows()
    code_in_batch = np.full(len(tally.totals), len(where))
    code_in_batch[where] = np.arange(len(where))
    codes = code_in_batch[mine.codes]
    wanted = batch.gather(ids, distinct=False).units_at(rows, codes)
    takes_all = np.append(whole, False)[codes] | (mine.units <= wanted)
    if tally.features.scaled:
        takes_all |= (mine.units <= (1 + _SLACK) * wanted) & (tally.documents[mine.ids] <= batch.documents[ids])[rows]
    units = np.where(takes_all, mine.units, wanted)

    taken = np.flatnonzero(units)
    taken = taken[np.lexsort((codes[taken], rows[taken]))]
    places, sizes = np.unique(rows[taken], return_counts=True)
    part = TextTally(tally.features, len(where))
    own = part.vocabulary.translate(tally.vocabulary, True, tally.vocabulary.with_parts(mine.ids[places]))
    part.add_gathered(SparseCounts(own[mine.ids[places]], sizes.cumsum(), codes[taken].astype(np.int32), units[taken]))
    if tally.features.scaled:
        part.documents[own[mine.ids[places]]] = batch.documents[ids[places]]
    part.messages = batch.messages
    return part


def _ids_in(target: TextTally, source: TextTally, ids: Codes) -> Codes:
    """The target's ids for features of the source. One that it lacks gets the start mark's, which has no counts."""
    target.reserve(0)
    found: Codes = np.maximum(target.vocabulary.translate(source.vocabulary, grow=False)[ids], 0)
    return found
