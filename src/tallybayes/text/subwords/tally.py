"""The tally of pieces. A piece's count in a class is the sum of its words' counts, so no document is read for it."""

from typing import Any

import numpy as np

from tallybayes.arrays import Array, Fields
from tallybayes.jit.memory import check_room
from tallybayes.text.counts.sparse import CountChange
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.subwords import kernels
from tallybayes.text.subwords.kernels import CELLS, CELLS_WANTED, KEYS, WORDS, PieceCounts, Spellings
from tallybayes.text.subwords.pieces import MOST_PIECES
from tallybayes.text.tokenize.skeletons import skeleton_table
from tallybayes.text.tokenize.unknown import WORD_ROOM, Lexicon
from tallybayes.text.tokenize.vocabulary import Vocabulary

_PIECES_A_WORD = 3  # A guess that spares most of the growing.
_DEVIATIONS_TO_BE_SURE = 2.5


class SubwordTally:
    """Made when it is first asked for, and from then on told of each change to the words. It is never saved."""

    def __init__(self, classes: int) -> None:
        self.classes = classes
        self.workspaces: list[Any] = []  # Idle scratch memory, of whoever scores with these counts.
        self._index = Vocabulary()
        self._used = np.array([len(self._index), 0, 0, 0, 0])
        ids, none = np.zeros(0, np.int32), np.zeros(0, np.int64)
        self.counts = PieceCounts(none, none, none, ids, ids, np.zeros(0))
        self._spellings = Spellings(np.zeros(0, bool), ids, ids, skeleton_table())
        self._scratch = np.zeros(WORD_ROOM, np.uint8), np.empty(MOST_PIECES + 2, np.int64)
        self._lexicons: list[Fields] = []
        self._is_shared = False

    @classmethod
    def of(cls, tally: TextTally) -> "SubwordTally":
        """The subwords of a tally. Call this under the model's lock."""
        subwords = tally.follower
        if not isinstance(subwords, cls) or subwords.classes != len(tally.totals):
            tally.follower, subwords, ids = None, cls(len(tally.totals)), tally.used_ids()
            words = tally.gather(ids[~tally.is_sequence(ids)])
            subwords._reserve(tally, _PIECES_A_WORD * len(words.ids), _PIECES_A_WORD * len(words.codes))
            subwords.follow(tally, CountChange.of(words, 1))
            tally.follower = subwords
        return subwords

    @property
    def cell_count(self) -> int:
        return int(self._used[CELLS])

    @property
    def word_count(self) -> int:
        return int(self._used.item(WORDS))

    def __len__(self) -> int:
        """How many pieces and skeletons are numbered."""
        return int(self._used[KEYS])

    def lexicon(self, respell: bool) -> Fields:
        """The `Lexicon` for the encoder. It finds other spellings only if `respell`."""
        return self._lexicons[respell]

    def spellings_agree(self, tally: TextTally) -> bool:
        """False if the known spellings of a word mostly go to different classes, as in telling scripts apart."""
        siblings = self._spellings.siblings[: len(tally.vocabulary)]
        ids = np.flatnonzero(siblings).astype(np.int32)
        ids = ids[siblings[ids] != ids]
        # Each ring is named by its first member, which is found by leaping twice as far each time.
        rings, leaps = np.arange(len(ids)), np.searchsorted(ids, siblings[ids])
        for _ in range(len(ids).bit_length()):
            rings, leaps = np.minimum(rings, rings[leaps]), leaps[leaps]
        sizes = np.bincount(rings, tally.knows(ids))[rings] * tally.knows(ids)
        counts, rings, sizes = tally.gather(ids[sizes > 1]), rings[sizes > 1], sizes[sizes > 1]
        if not (words := len(np.unique(rings))):
            return True
        rows = counts.rows()
        shares = counts.units / np.bincount(rows, counts.units)[rows]
        cells = np.unique(rings[rows] * self.classes + counts.codes, return_inverse=True)[1]
        agreement = shares @ ((np.bincount(cells, shares)[cells] - shares) / (sizes * (sizes - 1))[rows]) / words
        chance = np.square(np.bincount(counts.codes, shares) / len(rings)).sum()
        deviation = np.sqrt(max(chance * (1 - chance), 0) / words)
        return bool(agreement >= min(chance / 2, chance - _DEVIATIONS_TO_BE_SURE * deviation))

    def share(self) -> None:
        """Leave the present arrays as they are for other threads to read: the next change is made to copies."""
        self._is_shared = True

    def follow(self, tally: TextTally, change: Fields) -> None:
        """Take on a `CountChange` that the tally has just had."""
        words, done = (*tally.vocabulary.table[1:3], tally.heads, tally.cells), 0
        if self._is_shared or len(self._spellings.is_known) < len(tally.heads):
            self._reserve(tally, 0, 0)
        while len(change[0]) > (
            done := kernels.follow(
                tuple(self.counts), tuple(self._spellings), words, change, done, self.classes, self._used, self._scratch
            )
        ):
            self._reserve(tally, 0, int(self._used[CELLS_WANTED]) - self.cell_count)

    def _reserve(self, tally: TextTally, more_pieces: int, more_cells: int) -> None:
        shared, cells = self._is_shared, self.cell_count
        if shared:
            self._index = self._index.copy()
        self._index.table.used[0] = len(self)
        self._index.reserve(more_pieces + MOST_PIECES + 1, 0)
        slots, keys, *_ = self._index.table
        room = len(self.counts.codes)
        if cells + more_cells > room:
            room = 2 * (cells + more_cells)
            check_room(
                12 * room, f"A tally of {cells:,} counts of subwords", "Prune the model, or pass subwords=False."
            )

        def grown(array: Array, size: int, filled: int) -> Array:
            if len(array) >= size and not shared:
                return array
            larger = np.zeros(size, array.dtype)
            larger[: min(filled, len(array))] = array[:filled]
            return larger

        *by_token, commonest, characters = self._spellings
        by_piece = (grown(array, len(keys), len(self)) for array in self.counts[2:4])
        counts = PieceCounts(slots, keys, *by_piece, *(grown(array, room, cells) for array in self.counts[4:]))
        is_known, siblings = (grown(array, len(tally.heads), len(tally.vocabulary)) for array in by_token)
        self._spellings = Spellings(is_known, siblings, grown(commonest, len(keys), len(self)), characters)
        self.counts, self._is_shared = counts, False
        stand_ins = commonest[:0], self._spellings.commonest
        self._lexicons = [tuple(Lexicon(is_known, characters, slots, keys, by_skeleton)) for by_skeleton in stand_ins]
