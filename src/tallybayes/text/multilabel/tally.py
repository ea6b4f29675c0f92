"""The tally of text with several labels a row: one class for each label, and a last one of all the rows."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tallybayes.arrays import Codes, Floats, Ints, Record
from tallybayes.core.classes import Classes
from tallybayes.core.storage.modelfile import require
from tallybayes.errors import ForgetError
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.multilabel.labels import FORMS, Form, LabelSets
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.encoder import EncodedBlock, encode_all
from tallybayes.text.tokenize.features import FeatureOptions

_IDS_AT_A_TIME = 1 << 18
_ONLY = np.zeros(1, np.int64)


@dataclass
class MultiLabelTally:
    text: TextTally
    all_rows: Classes  # As one class.
    form: Form  # In which the labels were first given.

    @classmethod
    def of(cls, documents: Documents, labels: LabelSets, features: FeatureOptions) -> "MultiLabelTally":
        text = TextTally(features, len(labels.values) + 1)
        text.expect(int(documents.sizes.sum()))
        _count(text, documents, labels, labels.codes, is_empty=True)
        return cls(text, Classes.of(labels.whole_rows()), labels.form)

    @classmethod
    def from_record(cls, record: Record, classes: Classes) -> "MultiLabelTally":
        text, all_rows = (
            TextTally.from_record(record["text"], len(classes) + 1),
            Classes.from_record(record["all_rows"]),
        )
        require(record["form"] in FORMS and all_rows.values.tolist() == [0], "the form of the labels")
        require((classes.rows <= all_rows.rows).all(), "a label with more rows than there are")
        require(not text.totals[np.append(classes.rows, all_rows.rows) == 0].any(), "a count in a label with no rows")
        return cls(text, all_rows, record["form"])

    def to_record(self) -> Record:
        return {"text": self.text.to_record(), "all_rows": self.all_rows.to_record(), "form": self.form}

    @property
    def labels(self) -> int:
        """How many labels there are, which is also the place of the class of all the rows."""
        return len(self.text.totals) - 1

    @property
    def cell_count(self) -> int:
        return self.text.cell_count

    def pruned(self, min_count: float | None, max_features: int | None) -> "MultiLabelTally":
        return replace(self, text=self.text.pruned(min_count, max_features))

    def known_to(self, other: "MultiLabelTally") -> "MultiLabelTally":
        return replace(self, text=self.text.known_to(other.text))

    def move_classes(self, source: Ints) -> None:
        self.text.move_classes(np.append(source, self.labels))

    def with_classes(self, source: Ints) -> "MultiLabelTally":
        return replace(self, text=self.text.with_classes(np.append(source, self.labels)))

    def add_in_place(self, documents: Documents, labels: LabelSets, codes: Codes) -> bool:
        """Count a few short documents of weight one, whose labels have these places here. Returns whether it did."""
        if labels.row_weights is not None or not self.text.has_room_for(documents):
            return False
        _count(self.text, documents, labels, codes, is_empty=False)
        self.all_rows = self.all_rows.plus_rows(labels.whole_rows())
        return True

    def add(self, other: "MultiLabelTally", where: Ints) -> None:
        self.text.add(other.text, np.append(where, self.labels))
        self.all_rows = self.all_rows.plus(other.all_rows, _ONLY)

    def subtract(self, other: "MultiLabelTally", where: Ints, left: Classes) -> None:
        try:
            rest = self.all_rows.minus(other.all_rows, _ONLY)
        except ForgetError:
            rest = None
        if rest is None or (left.rows > rest.rows).any() or not self._leaves_enough(other, where):
            raise ForgetError(
                "Cannot forget these rows: the model has not learnt them with these labels. "
                "Forget rows with the text, all the labels and the weights that they were learnt with."
            )
        names = np.fromiter([*left.places, "(all rows)"], object, len(left) + 1)
        named = Classes(names, np.append(left.weight, rest.weight), np.append(left.rows, rest.rows))
        self.text.subtract(other.text, np.append(where, self.labels), named)
        self.all_rows = rest

    def _leaves_enough(self, other: "MultiLabelTally", where: Ints) -> bool:
        """Whether no label would keep more of a feature than all the rows have, as one that was left out would."""
        theirs = other.text.gather()
        ids = self.text.vocabulary.translate(other.text.vocabulary, grow=False)[theirs.ids]
        mine = self.text.gather(np.maximum(ids, 0))
        theirs = theirs._replace(codes=np.append(where, self.labels)[theirs.codes])
        order = np.lexsort((theirs.codes, theirs.rows()))
        theirs, rows = theirs._replace(codes=theirs.codes[order], units=theirs.units[order]), mine.rows()
        left = mine.units - theirs.units_at(rows, mine.codes)
        return bool((left <= np.maximum(left[mine.ends[rows] - 1], 0)).all())


def _count(text: TextTally, documents: Documents, labels: LabelSets, codes: Codes, is_empty: bool) -> None:
    """Tokenize each document once. Count it for each of its labels, which are these classes, and among all the rows."""
    weights, rows = np.ones(len(labels)) if labels.row_weights is None else labels.row_weights, labels.rows()
    if not weights.all():
        documents = replace(documents, stops=np.where(weights > 0, documents.stops, documents.starts))
    block = encode_all(documents, text.recipe, text.vocabulary, grow=text.features.vocabulary is None)
    text.reserve(0)
    # A document is one document, however many labels it is counted for.
    places = slice(None) if is_empty else block.ids
    having = text.documents[places].copy()
    order = np.argsort(codes.astype(np.uint16) if len(text.totals) < 1 << 16 else codes, kind="stable")
    _add_rows(text, block, rows[order], codes[order], weights, is_empty)
    text.documents[places] = having
    _add_rows(
        text, block, np.arange(len(labels)), np.full(len(labels), len(text.totals) - 1, np.int32), weights, is_empty
    )


def _add_rows(text: TextTally, block: EncodedBlock, rows: Ints, codes: Codes, weights: Floats, by_class: bool) -> None:
    """Count these documents of a block, each in the class beside it. A document has one section."""
    sizes = np.diff(block.ends, prepend=0)[rows]
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // _IDS_AT_A_TIME)) + 1
    for start, stop in pairwise([0, *cuts.tolist(), len(rows)]):
        some, ends = rows[start:stop], np.cumsum(sizes[start:stop])
        places = np.repeat(block.ends[some] - ends, sizes[start:stop])
        places += np.arange(len(places))
        part = EncodedBlock(0, block.ids[places], ends, block.lengths[some], np.arange(1, len(some) + 1))
        text.add_block(part, codes[start:stop], weights[some], by_class)
