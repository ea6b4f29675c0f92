"""The tally of text: a vocabulary, and the count of each of its features in each class."""

from typing import Any, Protocol

import numpy as np

from tallybayes.arrays import Array, Bools, Codes, Fields, Floats, Ints, Record
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.labels import Labels
from tallybayes.core.storage.modelfile import require, stored
from tallybayes.core.tally import rows_of_classes
from tallybayes.errors import ForgetError, InputError, quoted
from tallybayes.jit.memory import check_room
from tallybayes.jit.threads import spread, thread_count
from tallybayes.text.counts import kernels, storage
from tallybayes.text.counts.kernels import CELLS, FEATURES, FREED, LISTED, MOST_UNITS, UNIT, UNSEEN
from tallybayes.text.counts.messages import NO_MESSAGES, MessageCounts
from tallybayes.text.counts.sparse import CountChange, CountHistogram, SparseCounts
from tallybayes.text.counts.unlabelled import UnlabelledCounts
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.encoder import EncodedBlock, blocks
from tallybayes.text.tokenize.features import FeatureOptions
from tallybayes.text.tokenize.keys import orders_of

NANOSECONDS_A_BYTE = 4
_SMALL_BATCH = 50_000
_ONES = np.ones(_SMALL_BATCH)
_COUNTING = np.arange(1, _SMALL_BATCH + 1)
_MANY_CELLS = 1 << 22
_MOST_CELLS = (1 << 31) - 1
_OVERFLOW = (
    f"A class would hold more than {MOST_UNITS / UNIT:.1e} tokens, weights included, which is the most that can be "
    "counted exactly. Scale sample_weight down."
)


class Follower(Protocol):
    """Something that is derived from a tally's counts, and keeps in step with them."""

    def follow(self, tally: "TextTally", change: Fields) -> None:
        """Take on a `CountChange` that the tally has just had."""


class TextTally:
    """A vocabulary, and the count of each of its features in each class, as the linked lists of `kernels`."""

    follower: Follower | None = None  # A copy of the tally has none.
    messages: MessageCounts = NO_MESSAGES
    unlabelled: UnlabelledCounts | None = None
    pruned_to: int | None = None  # Its summed units when it was last pruned.

    def __init__(self, features: FeatureOptions, classes: int) -> None:
        self.features = features
        self.recipe, start, listed = features.start
        self.vocabulary = start.copy()
        self.heads = np.full(len(start.table.keys), UNSEEN, np.int32)
        self.heads[listed] = LISTED
        self.documents = np.zeros(len(self.heads) * features.scaled, np.int32)
        self.cells = np.empty(0, np.int64)
        self.used = np.array([0, len(listed), 0])
        # Each class's units. Scaled features keep those of tokens and of sequences apart; others use the first column.
        self.totals = np.zeros((classes, 2), np.int64)
        self._profile: CountHistogram | None = None

    @classmethod
    def of(cls, documents: Documents, labels: Labels, features: FeatureOptions, n_jobs: int | None) -> "TextTally":
        """The tally of some documents: each thread counts a share of them, and the shares are added."""
        classes = len(labels.values)
        order = np.argsort(labels.codes.astype(np.uint16) if classes < 1 << 16 else labels.codes, kind="stable")
        if labels.weights is not None:
            order = order[labels.weights[order] > 0]
        documents, codes = documents.view(order), labels.codes[order]
        weights = np.ones(len(order)) if labels.weights is None else labels.weights[order]
        work = np.cumsum(documents.sizes + 8)
        size = int(work[-1]) if len(work) else 0
        threads = thread_count(n_jobs, (size - 100_000) * NANOSECONDS_A_BYTE * features.ngrams)

        def count(start: int, stop: int) -> TextTally:
            part = cls(features, classes)
            part.expect(size / threads)
            share = documents.view(slice(start, stop))
            for block in blocks(share, part.recipe, part.vocabulary, grow=features.vocabulary is None):
                part.add_block(block, codes[start + block.first :], weights[start + block.first :], by_class=True)
            return part

        cuts = np.searchsorted(work, size * np.arange(1, threads) / threads).tolist()
        parts = spread(count, [0, *cuts, len(order)])
        while len(parts) > 1:
            pairs = [*range(0, len(parts), 2), len(parts)]
            parts = spread(lambda start, stop, level=parts: _sum(level[start:stop]), pairs)  # type: ignore[misc]
        parts[0].messages = MessageCounts.of(documents, codes, weights)
        return parts[0]

    def __len__(self) -> int:
        """How many features are known."""
        return int(self.used.item(FEATURES))

    def __reduce__(self) -> tuple[Any, ...]:
        return TextTally.from_record, (self.to_record(), len(self.totals))

    def to_record(self) -> Record:
        self.reserve(0)
        counts, ids = storage.counts_record(self.vocabulary, self.used_ids(), self.cell_count, self.gather)
        documents = self._documents_with(ids) if self.features.scaled else None
        record = {"features": self.features.to_record(), **counts, "documents": documents}
        record |= {"unlabelled": self.unlabelled.to_record()} if self.unlabelled else {}
        record |= {} if self.pruned_to is None else {"pruned_to": self.pruned_to}
        return record | ({"messages": self.messages.to_record()} if self.messages else {})

    @classmethod
    def from_record(cls, record: Record, classes: int) -> "TextTally":
        tally = cls(FeatureOptions.from_record(record["features"]), classes)
        counts = storage.counts_from(record, tally.vocabulary, classes)
        tally.reserve(0)
        require(tally.features.vocabulary is None or (tally.heads[counts.ids] == LISTED).all(), "an unlisted feature")
        tally.add_gathered(counts)
        if tally.features.scaled:
            tally.documents[counts.ids] = stored(record, "documents", np.int32, len(counts.ids), least=1)
        if "unlabelled" in record:
            tally.unlabelled = UnlabelledCounts.from_record(record["unlabelled"], classes, cls.from_record)
        if "pruned_to" in record:
            tally.pruned_to = int(record["pruned_to"])
        if "messages" in record:
            tally.messages = MessageCounts.from_record(record["messages"], classes)
        return tally

    @property
    def cell_count(self) -> int:
        return int(self.used.item(CELLS) - self.used.item(FREED))

    def known(self) -> Codes:
        """The ids of the features that count: those that some class has, or those of a fixed vocabulary."""
        return np.flatnonzero(self.heads != UNSEEN).astype(np.int32)

    def used_ids(self) -> Codes:
        """The ids of the features that some class has."""
        return np.flatnonzero(self.heads >= 0).astype(np.int32)

    def is_sequence(self, ids: Codes) -> Bools:
        return orders_of(self.vocabulary.keys[ids]) > 1

    def knows_all(self) -> bool:
        """Whether every id but the start mark's is known."""
        return len(self) + 1 == len(self.vocabulary)

    def knows(self, ids: Array) -> Bools:
        known: Bools = self.heads[ids] != UNSEEN
        return known

    def tokens(self) -> Floats:
        """Each class's count of all features."""
        return (self.totals[:, 0] + self.totals[:, 1]) / UNIT

    def gather(self, ids: Codes | None = None, distinct: bool = True) -> SparseCounts:
        """The counts of these features, by default all that are known. An id may come twice unless `distinct`."""
        ids = self.known() if ids is None else ids
        room = min(self.cell_count, len(ids) * len(self.totals)) if distinct else len(ids) * len(self.totals)
        ends, codes, units = np.empty(len(ids), np.int64), np.empty(room, np.int32), np.empty(room, np.int64)
        size = kernels.gather(self.heads, self.cells, ids, ends, codes, units)
        return SparseCounts(ids, ends, codes[:size], units[:size])

    def profile(self) -> CountHistogram:
        """The histogram of each class's counts. It is built on first use, and then kept up to date."""
        if self._profile is None:
            self._profile = CountHistogram.of(self.gather())
        return self._profile

    def names(self, ids: Codes) -> list[str]:
        return [" ".join(tokens) for tokens in self.vocabulary.tokens_of(ids)]

    def expect(self, size: float) -> None:
        """Make room for this many bytes of text, by Heaps' law. Memory that is not used is not touched."""
        if size > 1000:
            expected = int(size ** (0.7 if self.features.ngrams == 1 else 0.82))
            self.vocabulary.reserve(min(expected, 1 << 20), 0)
            self.reserve(min(2 * expected, 1 << 22))

    def has_room_for(self, documents: Documents) -> bool:
        """Whether documents of weight one are few and short, no total can overflow and no profile is kept."""
        is_small = len(documents.data) + len(documents.starts) < _SMALL_BATCH
        return is_small and self._profile is None and self.totals.item(self.totals.argmax()) <= MOST_UNITS / 4

    def add_in_place(self, documents: Documents, codes: Codes) -> bool:
        """Count documents of weight one, if it `has_room_for` them. Returns whether it did."""
        if not self.has_room_for(documents):
            return False
        for block in blocks(documents, self.recipe, self.vocabulary, self.features.vocabulary is None):
            own = codes[block.first : block.first + len(block.section_ends)]
            self.add_block(block, own, _ONES, by_class=False)
            if self.follower is not None:
                units = np.array([kernels.units_of(1.0, n, self.features.scaled) for n in block.lengths.tolist()])
                own = own if len(own) == len(units) else np.repeat(own, np.diff(block.section_ends, prepend=0))
                self._tell_follower((block.ids, block.ends, _COUNTING, own, units, 1))
        if (messages := MessageCounts.of(documents, codes, _ONES)) is not NO_MESSAGES:
            self.messages += messages
        return True

    def add_block(self, block: EncodedBlock, codes: Codes, weights: Floats, by_class: bool) -> None:
        """Count encoded documents. `by_class` promises that they come in order of class, into an empty tally."""
        self.reserve(len(block.ids))
        labelled = block.ids, block.ends, block.lengths, block.section_ends, codes, weights
        keys, is_fixed = self.vocabulary.table.keys, self.features.vocabulary is not None
        if not kernels.add_documents(self._lists(), labelled, keys, is_fixed, self.features.scaled, by_class):
            raise InputError(_OVERFLOW)

    def add_gathered(self, counts: SparseCounts, totals: Ints | None = None) -> None:
        """Add counts whose ids and classes are this tally's. `totals` are theirs by class, where already known."""
        totals = self._totals_of(counts) if totals is None else totals
        if (self.totals.sum(axis=1, dtype=float) + totals.sum(axis=1, dtype=float) > MOST_UNITS).any():
            raise InputError(_OVERFLOW)
        self.reserve(len(counts.codes))
        self._apply(counts, 1)
        self.totals += totals

    def with_classes(self, source: Ints) -> "TextTally":
        twin = object.__new__(TextTally)
        twin.features, twin.recipe, twin.vocabulary = self.features, self.recipe, self.vocabulary.copy()
        twin.heads, twin.used, twin.totals = self.heads.copy(), self.used.copy(), self.totals
        twin.documents = self.documents.copy()
        twin.cells, twin.messages = self.cells[: 2 * self.used[CELLS]].copy(), self.messages
        twin.unlabelled, twin.pruned_to = self.unlabelled, self.pruned_to
        twin.move_classes(source)
        return twin

    def move_classes(self, source: Ints) -> None:
        """`with_classes` in place, for a tally that is too large to be held twice."""
        places = np.zeros(len(self.totals), np.int32)
        places[source[source >= 0]] = np.flatnonzero(source >= 0)
        if (source[source >= 0] != np.flatnonzero(source >= 0)).any() or len(source) < len(places):
            codes = self.cells[: 2 * self.used[CELLS]].view(np.int32)[2::4]
            for start in range(0, len(codes), _MANY_CELLS):
                codes[start : start + _MANY_CELLS] = places[codes[start : start + _MANY_CELLS]]
        self.totals, self.messages = rows_of_classes(self.totals, source), self.messages.recoded(places)
        self._profile = self.follower = None
        self.unlabelled = self.unlabelled and self.unlabelled.with_classes(source)

    def add(self, other: "TextTally", where: Ints) -> None:
        self.features.check_same(other.features, "Cannot add these text models")
        counts = other.gather()
        wanted = other.vocabulary.with_parts(counts.ids) if other.used[FREED] else None
        ids = self.vocabulary.translate(other.vocabulary, True, wanted)[counts.ids]
        totals = np.zeros_like(self.totals)
        totals[where] = other.totals
        self.add_gathered(SparseCounts(ids, counts.ends, where.astype(np.int32)[counts.codes], counts.units), totals)
        self._add_documents(ids, other, counts.ids)
        self.messages += other.messages.recoded(where)
        self.pruned_to = self.pruned_to if other.pruned_to is None else 0
        if other.unlabelled and not self.unlabelled:
            source = np.full(len(self.totals), -1)
            source[where] = np.arange(len(where))
            self.unlabelled = other.unlabelled.with_classes(source)

    def subtract(self, other: "TextTally", where: Ints, left: Classes) -> None:
        theirs = other.gather()
        ids = self.vocabulary.translate(other.vocabulary, grow=False)[theirs.ids]
        # A feature that is not here at all is looked for in the start mark's list, which is empty.
        counts = SparseCounts(np.maximum(ids, 0), theirs.ends, where.astype(np.int32)[theirs.codes], theirs.units)
        self.reserve(0)
        if (entry := self._apply(counts, 0)) >= 0:
            raise ForgetError(
                f"Cannot forget these rows: class {quoted(left.values[counts.codes[entry]])} has not learnt "
                f"{quoted(other.names(theirs.ids[theirs.rows()[[entry]]])[0])} that often. "
                "Forget rows with the text, labels and weights that they were learnt with."
            )
        totals = self.totals.copy()
        totals[where] -= other.totals
        self._check_left(counts, totals, where, left)
        self._apply(counts, -1)
        self._add_documents(counts.ids, other, theirs.ids, -1)
        self.totals, self.messages = totals, self.messages - other.messages.recoded(where)
        if self.used[FREED] > self.cell_count:
            self.__dict__ = self.keeping(self.known()).__dict__

    def pruned(self, min_count: float | None, max_features: int | None) -> "TextTally":
        counts = self.gather()
        totals = self._frequencies(counts)
        kept = np.flatnonzero(totals >= (min_count or 0))
        if max_features is not None and len(kept) > max_features:
            # Ties go to shorter features, and then by spelling, so that the order of the rows plays no part.
            rank = self.vocabulary.numbering(counts.ids[kept])[0][counts.ids[kept]]
            kept = kept[np.lexsort((rank, -totals[kept]))[:max_features]]
        return self.keeping(counts.ids[kept])

    def known_to(self, other: "TextTally") -> "TextTally":
        """This tally without the features that another lacks, if that one has been pruned of its rarest."""
        ids = self.used_ids()
        theirs = other.vocabulary.translate(self.vocabulary, grow=False)[ids]
        is_known = (theirs >= 0) & other.knows(theirs)
        if is_known.all() or other._frequencies(other.gather()).min(initial=2) < 2:
            return self
        return self.keeping(ids[is_known])

    def emptied(self, classes: Bools) -> "TextTally":
        """A copy in which these classes have no counts."""
        twin, counts = self.with_classes(np.arange(len(classes))), self.gather()
        twin._apply(counts._replace(units=counts.units * classes[counts.codes]), -1)
        return twin.keeping(twin.used_ids())

    def keeping(self, ids: Codes) -> "TextTally":
        """A copy with only these features, and with no trace of others."""
        kept = TextTally(self.features, len(self.totals))
        mapping = kept.vocabulary.translate(self.vocabulary, True, self.vocabulary.with_parts(ids))
        kept.add_gathered(self.gather(ids)._replace(ids=mapping[ids]))
        kept._add_documents(mapping[ids], self, ids)
        kept.messages, kept.unlabelled, kept.pruned_to = self.messages, self.unlabelled, self.pruned_to
        return kept

    def _frequencies(self, counts: SparseCounts) -> Array:
        """What pruning goes by: the documents that have each feature, or in a textbook tally its count."""
        return self._documents_with(counts.ids) if self.features.scaled else counts.totals()

    def _documents_with(self, ids: Codes) -> Codes:
        documents: Codes = np.maximum(self.documents[ids], self.heads[ids] >= 0)
        return documents

    def _add_documents(self, ids: Codes, other: "TextTally", their_ids: Codes, sign: int = 1) -> None:
        if self.features.scaled:
            # A model from format version 1 has only estimates, which forgetting must not leave behind or below zero.
            changed = np.maximum(self.documents[ids] + sign * other.documents[their_ids], 0)
            self.documents[ids] = changed * (self.heads[ids] >= 0)

    def _check_left(self, counts: SparseCounts, totals: Ints, where: Ints, left: Classes) -> None:
        """Refuse to leave a class with more of a feature than its remaining rows could have."""
        wrong = where[(left.rows[where] == 0) & totals[where].any(axis=1)]
        if not len(wrong) and self.features.once and not self.features.scaled:
            after = self.profile().changed(self.gather(counts.ids), counts, -1)
            wrong = after.codes[after.units > left.weight[after.codes] * UNIT * (1 + 1e-12)]
        if len(wrong):
            raise ForgetError(
                f"Cannot forget these rows: class {quoted(left.values[wrong[0]])} would keep words that its remaining "
                "rows cannot have. Forget rows with the text, labels and weights that they were learnt with."
            )

    def _totals_of(self, counts: SparseCounts) -> Ints:
        column: Array | int = 0
        if self.features.scaled:
            column = self.is_sequence(counts.ids)[counts.rows()]
        if np.bincount(counts.codes, counts.units, 1).max() > MOST_UNITS:
            raise InputError(_OVERFLOW)
        totals = np.zeros(self.totals.size, np.int64)
        np.add.at(totals, 2 * counts.codes.astype(np.intp) + column, counts.units)
        return totals.reshape(-1, 2)

    def _apply(self, counts: SparseCounts, sign: int) -> int:
        if sign and self._profile is not None:
            self._profile = self._profile.changed(self.gather(counts.ids), counts, sign)
        places = np.full(len(self.totals), -1, np.int64)
        refused = kernels.apply_counts(self._lists(), tuple(counts), sign, places)
        if sign and self.follower is not None:
            self._tell_follower(CountChange.of(counts, sign))
        return refused

    def _tell_follower(self, change: Fields) -> None:
        """Pass a change to the follower. If that runs out of memory it is dropped, and the change stands."""
        follower, self.follower = self.follower, None
        try:
            if follower is not None:
                follower.follow(self, change)
        except (MemoryError, InputError):
            return
        self.follower = follower

    def _lists(self) -> Fields:
        return self.heads, self.cells, self.used, self.totals, self.documents

    def reserve(self, more_cells: int) -> None:
        """Make room for these, and for any features that have joined the vocabulary."""
        if (missing := len(self.vocabulary.table.keys) - len(self.heads)) > 0:
            self.heads = np.concatenate([self.heads, np.full(missing, UNSEEN, np.int32)])
            self.documents = np.concatenate([self.documents, np.zeros(missing * self.features.scaled, np.int32)])
        held = self.used.item(CELLS)
        if 2 * (held + more_cells) > len(self.cells):
            if held + more_cells > _MOST_CELLS:
                raise InputError(f"A model holds at most {_MOST_CELLS:,} counts. Prune it, or use fewer classes.")
            is_large = held > _MANY_CELLS
            room = min(held + more_cells + (held // 16 if is_large else held + more_cells), _MOST_CELLS)
            check_room(16 * room, f"A tally of {held:,} counts and more", "Prune it, or give a fixed vocabulary.")
            if is_large:  # The system can move the pages of a large array, so the counts are never held twice.
                self.cells.resize(2 * room, refcheck=False)
            else:
                grown = np.empty(2 * room, np.int64)
                grown[: 2 * held] = self.cells[: 2 * held]
                self.cells = grown


def _sum(parts: list[TextTally]) -> TextTally:
    for part in parts[1:]:
        parts[0].add(part, np.arange(len(part.totals)))
    return parts[0]
