"""The tally of text with several labels a row: one class for each label, and a last one of all the rows."""

from dataclasses import dataclass, replace

import numpy as np

from tallybayes.arrays import Codes, Ints, Record
from tallybayes.core.classes import Classes
from tallybayes.core.labels import Labels
from tallybayes.core.storage.modelfile import require
from tallybayes.errors import ForgetError
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.multilabel.labels import FORMS, Form, LabelSets
from tallybayes.text.tokenize.documents import Documents
from tallybayes.text.tokenize.features import FeatureOptions

_ONLY = np.zeros(1, np.int64)


@dataclass
class MultiLabelTally:
    text: TextTally
    all_rows: Classes  # As one class.
    form: Form  # In which the labels were first given.

    @classmethod
    def of(
        cls, documents: Documents, labels: LabelSets, features: FeatureOptions, n_jobs: int | None
    ) -> "MultiLabelTally":
        last = len(labels.values)
        rows, codes = _repeated(labels, labels.codes, last)
        repeated = Labels(np.arange(last + 1), codes, None if labels.row_weights is None else labels.row_weights[rows])
        text = TextTally.of(documents.view(rows), repeated, features, n_jobs)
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

    def with_classes(self, source: Ints) -> "MultiLabelTally":
        return replace(self, text=self.text.with_classes(np.append(source, self.labels)))

    def add_in_place(self, documents: Documents, labels: LabelSets, codes: Codes) -> bool:
        """Count a few short documents of weight one, whose labels have these places here. Returns whether it did."""
        rows, codes = _repeated(labels, codes, self.labels)
        if labels.row_weights is not None or not self.text.add_in_place(documents.view(rows), codes):
            return False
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


def _repeated(labels: LabelSets, codes: Codes, last: int) -> tuple[Ints, Codes]:
    """Rows and their classes: each row once for each of its labels, and once more in the `last` class."""
    return np.append(labels.rows(), np.arange(len(labels))), np.append(codes, np.full(len(labels), last, np.int32))
