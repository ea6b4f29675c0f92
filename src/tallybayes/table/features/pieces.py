"""The words and pieces of a column's categories, such as payees, URLs and product codes.

They are derived from the counts of the whole values, so nothing more is counted, saved or merged.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.labels import Labels
from tallybayes.schema.kinds import are_bare_identifiers
from tallybayes.table.features.base import FIRST, MISSING
from tallybayes.table.features.categories import Categories, spelt
from tallybayes.table.inputs.columns import Column
from tallybayes.text.counts.kernels import UNIT
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.methods import auto
from tallybayes.text.subwords.pieces import pieces_of
from tallybayes.text.tokenize.documents import Documents, read_documents

_LEAST_VALUES = 6
_MOST_JUDGED, _LONGEST_JUDGED = 600, 100
_WORD = re.compile(r"[^\W_]+")


class Likeness(NamedTuple):
    """Among so many values, by how many standard deviations those that share pieces are more alike than by chance."""

    deviations: float
    values: int

    @property
    def is_likely(self) -> bool:
        return self.deviations > 3

    @property
    def is_certain(self) -> bool:
        return self.deviations > 4.5

    @property
    def is_strong(self) -> bool:
        """With two classes: whether what its pieces say has a correlation of over a half with a value's class."""
        return self.is_likely and self.deviations**2 > self.values / 4


@dataclass
class _Derived:
    """A text tally in which each value is a document, and the values and counts that it was made from."""

    words: TextTally
    values: list[str]
    counts: Floats


_derived: WeakKeyDictionary[Categories, _Derived] = WeakKeyDictionary()  # So no copy or pickle of a model has one.


def words_of(feature: Categories, classes: Classes) -> TextTally:
    """The tally of a column's values as documents. Only the counts that have changed since the last call are read."""
    counts, values = np.rint(feature.counts[:, FIRST : feature.cells] * UNIT) / UNIT, feature.values()
    known = _derived.pop(feature, None)
    if known is None or len(known.counts) != len(counts):
        words = _tally_of(values, counts, counts > 0, classes)
    else:
        before = np.pad(known.counts, ((0, 0), (0, len(values) - len(known.values))))
        words, changed, every = known.words, counts != before, np.arange(len(classes))
        if changed.any():
            words.add(_tally_of(values, counts, changed, classes), every)
            if (changed := changed & (before > 0)).any():
                words.subtract(_tally_of(known.values, before, changed, classes), every, classes)
    _derived[feature] = _Derived(words, values, counts)
    return words


def _tally_of(values: list[str], counts: Floats, chosen: Array, classes: Classes) -> TextTally:
    codes, places = np.nonzero(chosen)
    labels = Labels(classes.values, codes.astype(np.int32), counts[codes, places])
    return TextTally.of(read_documents([values[place] for place in places.tolist()]), labels, auto.FEATURES, 1)


def value_documents(column: Column, feature: Categories) -> Documents:
    """Each row's value, as the learnt one that it stands for if there is one. A missing value is empty."""
    values, places = spelt(column, False)
    texts = [text and (feature.match(text) or ("" if feature.cell_of(text) == MISSING else text)) for text in values]
    return read_documents(texts).view(places)


def likeness_of(feature: Categories) -> Likeness:
    """How far the values of a column that share pieces also share a class."""
    if feature.cells - FIRST < _LEAST_VALUES:
        return Likeness(0.0, 0)
    return _likeness(feature.values(), feature.counts[:, FIRST : feature.cells])


def is_more_than_identifier(name: Any, column: Column, codes: Array) -> bool:
    """Whether values that hardly repeat have pieces that tell of the class, which `codes` gives for each row."""
    values, places = spelt(column, False)
    if are_bare_identifiers(name, list(filter(None, values))):
        return False
    rows = _judged([values[place] for place in places.tolist()])
    counts = np.zeros((codes.max() + 1, len(rows)))
    counts[codes[rows], np.arange(len(rows))] = 1
    return _likeness([values[place] or "" for place in places[rows].tolist()], counts).is_certain


def _judged(values: Sequence[str | None]) -> list[int]:
    """The places of some of the values that are not missing, which do not depend on their order."""
    hashes = {zlib.crc32(value.encode(errors="replace")): at for at, value in enumerate(values) if value}
    return [hashes[key] for key in sorted(hashes)[:_MOST_JUDGED]]


def _likeness(values: Sequence[str], counts: Floats) -> Likeness:
    """`counts` is classes × values. This is quick and needs no kernel, so that an ordinary table pays little for it."""
    is_learnt: Any = counts.any(axis=0)
    judged = _judged([value if kept else None for value, kept in zip(values, is_learnt, strict=True)])
    ids, owners, found = dict[str, int](), list[int](), list[int]()
    for owner, at in enumerate(judged):
        words = _WORD.findall(values[at][:_LONGEST_JUDGED].casefold())
        own = dict.fromkeys(piece for word in words for piece in pieces_of(word))
        found += [ids.setdefault(piece, len(ids)) for piece in own]
        owners += [owner] * len(own)
    if len(judged) < _LEAST_VALUES or not found:
        return Likeness(0.0, 0)
    shares = counts[:, judged] / counts[:, judged].sum(axis=0)
    shares -= shares.mean(axis=1, keepdims=True)
    pieces, holders = np.array(found), np.array(owners)
    damping = np.bincount(pieces)[pieces]
    # What the other values with each of a value's pieces say of its class.
    others = ((np.bincount(pieces, row[holders])[pieces] - row[holders]) / damping for row in shares)
    said = np.array([np.bincount(holders, row, len(judged)) for row in others])
    variance = np.square(shares.T @ said).sum() / len(judged)
    return Likeness(float((shares * said).sum() / np.sqrt(variance + 1e-12)), len(judged))
