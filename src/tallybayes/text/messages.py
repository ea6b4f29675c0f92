"""What learning and forgetting mean for mail: a message counts once, in the class that it was last given."""

import re
import warnings
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.inputs.labels import Labels, read_labels
from tallybayes.core.learning import Learner
from tallybayes.core.tally import Counts
from tallybayes.errors import ForgetError, ReadingWarning, listed, quoted
from tallybayes.text.counts.messages import message_hashes
from tallybayes.text.counts.overlap import holds_every_token, nearest_part
from tallybayes.text.counts.tally import TextTally
from tallybayes.text.tokenize.documents import Documents, read_documents
from tallybayes.text.tokenize.fields import FIELD_MARK

# The start of each, as far as it is ASCII and so reads alike in any charset.
_TRACE = re.compile(f"{FIELD_MARK}(?:received|message-id|message-id-whole):[ -~]*(?=[ \\n])")


class _Row(NamedTuple):
    place: int
    label: Any
    weight: float


Batch = tuple[Documents, Labels]


def to_learn(counts: Counts[TextTally], batch: Batch, hashes: dict[int, int]) -> tuple[Batch | None, Batch | None]:
    """What to subtract, being messages that move to another class, and then what to add."""
    rows, moved = _rows(batch[1]), []
    added = [row for row in rows if row.place not in hashes]
    for hash, row in {hashes[row.place]: row for row in rows if row.place in hashes}.items():
        copies = _copies(counts, hash, row.place)
        moved += [copy for copy in copies if copy.label != row.label]
        if all(copy.label != row.label for copy in copies):
            added.append(row)
    return _batch(batch[0], moved), _batch(batch[0], sorted(added))


def to_forget(counts: Counts[TextTally], batch: Batch, hashes: dict[int, int], done: set[Any]) -> Batch | None:
    """Every copy of these messages in the given classes, but for those `done` by earlier batches, which it adds to."""
    taken, unremembered = [], _unremembered(counts)
    for row in _rows(batch[1]):
        if (hash := hashes.get(row.place)) is None:
            taken.append(row)
        elif (hash, row.label) not in done:
            copies = _copies(counts, hash, row.place)
            if held := [copy for copy in copies if copy.label == row.label]:
                taken += held
                done.add((hash, row.label))
            elif unremembered[row.label] > 0:  # Then only the counts can say whether it was learnt.
                taken.append(row)
            else:
                raise _never_learnt(batch[0].text(row.place), row.label, copies)
    return _batch(batch[0], taken)


def as_learnt(counts: Counts[TextTally], batch: Batch) -> Counts[TextTally] | None:
    """Counts that can be subtracted for messages whose own cannot be. None unless each was surely learnt.

    The model may have been pruned since, or be from a version that read them differently. A message is known by
    its hash, or else by the headers that no other shares.
    """
    (documents, labels), tally = batch, counts.tally
    hashes, rows, unremembered = message_hashes(documents), _rows(labels), _unremembered(counts)
    if any(row.place not in hashes for row in rows):
        return None
    old = [row for row in rows if all(copy.label != row.label for copy in _copies(counts, hashes[row.place], 0))]
    if old:
        traces = ["\n".join(_TRACE.findall(documents.text(row.place))) for row in old]
        if not all(traces) or Counter(row.label for row in old) - unremembered:
            return None
        theirs = read_labels([row.label for row in old], None)
        traced = TextTally.of(read_documents(traces), theirs, tally.features, 1)
        if not traced.cell_count or not holds_every_token(tally, traced, counts.classes.locate(theirs.values)):
            return None
    classes = Classes.of(labels)
    where = counts.classes.locate(classes.values)
    whole = counts.classes.minus(classes, where).rows[where] == 0
    nearest = nearest_part(tally, TextTally.of(documents, labels, tally.features, 1), where, whole)
    if old and not whole.all():
        warnings.warn(
            "This model read some of these messages differently when it learnt them, so they are forgotten as nearly "
            "as can be, and some of their words may stay. To remove every trace, train again.",
            ReadingWarning,
            stacklevel=2,
        )
    return Counts(classes, nearest)


def possible_classes(counts: Counts[TextTally], document: Documents) -> list[Any]:
    """The classes that may hold one message: those that remember it, or else those with unremembered rows."""
    copies = [copy for hash in message_hashes(document).values() for copy in _copies(counts, hash, 0)]
    return list(dict.fromkeys(copy.label for copy in copies) or +_unremembered(counts))


def remembered(model: Learner) -> set[tuple[int, Any]]:
    """The hash and class of each message that a model of any kind remembers."""
    counts = model._fitted().counts
    if not isinstance(counts.tally, TextTally):
        return set()
    messages = counts.tally.messages
    return set(zip(messages.hashes.tolist(), as_list(counts.classes.values[messages.codes]), strict=True))


def _unremembered(counts: Counts[TextTally]) -> Counter[Any]:
    """By class, the rows with no hash: those of a file in format version 1, and texts that are not mail."""
    classes = counts.classes
    rows = classes.rows - np.bincount(counts.tally.messages.codes, minlength=len(classes))
    return Counter(dict(zip(classes.places, rows.tolist(), strict=True)))


def _copies(counts: Counts[TextTally], hash: int, place: int) -> list[_Row]:
    messages = counts.tally.messages
    at = np.array(messages.copies(hash), np.int64)
    labels = as_list(counts.classes.values[messages.codes[at]])
    return [_Row(place, label, weight) for label, weight in zip(labels, messages.weights[at].tolist(), strict=True)]


def _rows(labels: Labels) -> list[_Row]:
    weights: Floats = np.ones(len(labels)) if labels.weights is None else labels.weights
    every = zip(range(len(labels)), as_list(labels.values[labels.codes]), weights.tolist(), strict=True)
    return [row for row in map(_Row._make, every) if row.weight]


def _batch(documents: Documents, rows: list[_Row]) -> Batch | None:
    if not rows:
        return None
    places, labels, weights = map(list, zip(*rows, strict=True))
    return documents.view(np.array(places)), read_labels(labels, None if set(weights) == {1} else weights)


def _never_learnt(text: str, label: Any, copies: list[_Row]) -> ForgetError:
    subject = text.partition(f"{FIELD_MARK}subject:")[2].partition("\n")[0].strip()
    which = f"the message {quoted(subject)}" if subject else "a message with no subject"
    why = f"it was learnt as {listed({copy.label: 0 for copy in copies})}" if copies else "it was never learnt"
    return ForgetError(f"Cannot forget {which} as {quoted(label)}: {why}. Nothing was forgotten.")
