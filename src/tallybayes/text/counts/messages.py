"""The tally of which mail messages have been counted, each by a short hash of its evidence."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from tallybayes.arrays import Array, Codes, Floats, Ints, Record
from tallybayes.core.storage.modelfile import require, stored
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.fields import FIELD_MARK, SECTION_BREAK

_MARK, _BREAK = FIELD_MARK.encode(), SECTION_BREAK.encode()


def message_hashes(documents: Documents) -> dict[int, int]:
    """By place, the hash of each document that is a message: one that opens with a mark, and has sections.

    Carriage returns are left out, so a message has one hash however it is stored.
    """
    data, starts, hashes = documents.data, documents.starts, {}
    if not len(data) or (len(starts) == 1 and data.item(min(starts.item(), len(data) - 1)) != _MARK[0]):
        return {}
    for place in np.flatnonzero(data.take(starts, mode="clip") == _MARK[0]).tolist():
        text = data[starts[place] : documents.stops[place]].tobytes()
        if text.startswith(_MARK) and _BREAK in text:
            digest = sha256(text.replace(b"\r", b"")).digest()
            hashes[place] = int.from_bytes(digest[:8], "little", signed=True)
    return hashes


@dataclass(frozen=True)
class MessageCounts:
    """The hash, class and weight of each copy of a message that was counted, in order of hash."""

    hashes: Ints
    codes: Codes
    weights: Floats

    @classmethod
    def of(cls, documents: Documents, codes: Codes, weights: Floats) -> "MessageCounts":
        if not (found := message_hashes(documents)):
            return NO_MESSAGES
        hashes, places = np.fromiter(found.values(), np.int64), np.fromiter(found, np.int64)
        return cls(hashes, codes[places].astype(np.int32), weights[places])._taking(np.argsort(hashes))

    @classmethod
    def from_record(cls, record: Record, classes: int) -> "MessageCounts":
        hashes = stored(record, "hashes", np.int64, None)
        codes = stored(record, "codes", np.int32, len(hashes), least=0)
        require((codes < classes).all() and (hashes[1:] >= hashes[:-1]).all(), "the list of messages")
        return cls(hashes, codes, stored(record, "weights", np.float64, len(hashes), least=0))

    def to_record(self) -> Record:
        return vars(self._taking(np.lexsort((self.weights, self.codes, self.hashes))))

    def __len__(self) -> int:
        return len(self.hashes)

    def copies(self, hash: int) -> range:
        """The places of one message's copies."""
        return range(self.hashes.searchsorted(hash), self.hashes.searchsorted(hash, "right"))

    def recoded(self, where: Array) -> "MessageCounts":
        """With class `i` as class `where[i]`."""
        return MessageCounts(self.hashes, where[self.codes].astype(np.int32), self.weights) if len(self) else self

    def __add__(self, other: "MessageCounts") -> "MessageCounts":
        if not (len(self) and len(other)):
            return self if len(self) else other
        at = self.hashes.searchsorted(other.hashes)
        return MessageCounts(*(np.insert(mine, at, vars(other)[name]) for name, mine in vars(self).items()))

    def __sub__(self, other: "MessageCounts") -> "MessageCounts":
        """Without one copy for each of the other's, where there is one: a model may be older than its memory."""
        if not (len(self) and len(other)):
            return self
        kept = np.ones(len(self), bool)
        places = np.flatnonzero(np.isin(self.hashes, other.hashes))
        held: dict[tuple[int, int, float], list[int]] = {}
        for place, copy in zip(places.tolist(), self._taking(places)._rows(), strict=True):
            held.setdefault(copy, []).append(place)
        for copy in other._rows():
            if held.get(copy):
                kept[held[copy].pop()] = False
        return self._taking(kept)

    def _rows(self) -> Iterator[tuple[int, int, float]]:
        return zip(self.hashes.tolist(), self.codes.tolist(), self.weights.tolist(), strict=True)

    def _taking(self, places: Array) -> "MessageCounts":
        return MessageCounts(self.hashes[places], self.codes[places], self.weights[places])


NO_MESSAGES = MessageCounts(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0))
