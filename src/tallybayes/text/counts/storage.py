"""A vocabulary and its counts as the model file holds them: see docs/model-file.md.

Features are put in an order that depends only on what they are, so equal tallies give equal bytes, and the file says
nothing of the order of the rows or of any that were forgotten.
"""

import unicodedata
from collections.abc import Callable

import numpy as np

from tallybayes.arrays import Bytes, Codes, Record
from tallybayes.core.storage.modelfile import require, stored
from tallybayes.text.counts.sparse import SparseCounts
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.encoder import EncoderOptions, encode_all
from tallybayes.text.tokenize.keys import LONGEST_NGRAM, NGRAM, sequence_key
from tallybayes.text.tokenize.tokenizer import SPLIT, TOKEN_END
from tallybayes.text.tokenize.vocabulary import Vocabulary, parts_of

_AT_A_TIME = 1 << 15


def counts_record(
    vocabulary: Vocabulary, ids: Codes, cells: int, gather: Callable[[Codes], SparseCounts]
) -> tuple[Record, Codes]:
    """The record of the features that have counts, in so many `cells`, and their ids in its order."""
    tokens, sequences, order = _in_order(vocabulary, ids)
    # In parts, so that a large tally needs no more memory than the record itself.
    sizes, codes, units = np.empty(len(order), np.int32), np.empty(cells, np.int32), np.empty(cells, np.int64)
    end = 0
    for start in range(0, len(order), _AT_A_TIME):
        part = gather(order[start : start + _AT_A_TIME])
        sizes[start : start + _AT_A_TIME], span = part.sizes(), slice(end, end := end + len(part.codes))
        codes[span], units[span] = part.codes, part.units
    return {
        "unicode": unicodedata.unidata_version,
        "tokens": tokens,
        "sequences": sequences,
        "sizes": sizes,
        "codes": codes,
        "units": units,
    }, order[sizes > 0]


def _in_order(vocabulary: Vocabulary, ids: Codes) -> tuple[Bytes, list[Codes], Codes]:
    """For these features and their parts: the tokens' bytes, the parts of the sequences, and all their ids."""
    numbers, levels = vocabulary.numbering(ids)
    narrow = numbers.astype(np.int32)
    sequences = [np.stack([narrow[part] for part in parts_of(vocabulary.keys[level])], axis=1) for level in levels[1:]]
    return vocabulary.token_bytes(levels[0]), sequences, np.concatenate(levels, dtype=np.int32)


def counts_from(record: Record, vocabulary: Vocabulary, classes: int) -> SparseCounts:
    """The counts of a record, whose features are added to the vocabulary."""
    sizes = stored(record, "sizes", np.int32, None, least=0)
    spelt = stored(record, "tokens", np.uint8, None)
    require(not ((spelt == 0) | ((spelt >= 0xF8) & (spelt != TOKEN_END))).any(), "a byte of a token")
    vocabulary.reserve(len(sizes), 2 * len(spelt))
    stops = np.flatnonzero(spelt == TOKEN_END)[1000::1000]  # Any end of a token will do to cut the list into parts.
    data = np.frombuffer(spelt.tobytes(), np.uint8)
    parts = Documents(data, np.append(0, stops), np.append(stops, len(spelt)), SPLIT)
    ids = np.append(0, encode_all(parts, EncoderOptions(), vocabulary, grow=True).ids)
    tokens, first = len(ids), 0
    require(len(record["sequences"]) < LONGEST_NGRAM, "the length of a sequence")
    for place in range(len(record["sequences"])):
        before, last = stored({"sequences": record["sequences"][place]}, "sequences", np.int32, None, 2).T
        require(((before >= first) & (before < len(ids)) & (last > 0) & (last < tokens)).all(), "a part of a sequence")
        keys = np.asarray(sequence_key(NGRAM + place + 2, ids[before], ids[last]))
        first, ids = len(ids), np.append(ids, vocabulary.ids_of(keys, grow=True))
    require(len(ids) == len(sizes) + 1 and np.bincount(ids).max() == 1, "the list of features")
    ends = np.cumsum(sizes[sizes > 0], dtype=np.int64)
    codes = stored(record, "codes", np.int32, int(sizes.sum(dtype=np.int64)), least=0)
    rising = np.diff(codes) > 0
    rising[ends[:-1] - 1] = True
    require(rising.all() and (codes < classes).all(), "the class of a count")
    units = stored(record, "units", np.int64, len(codes), least=1)
    return SparseCounts(ids[1:][sizes > 0].astype(np.int32), ends, codes, units)
