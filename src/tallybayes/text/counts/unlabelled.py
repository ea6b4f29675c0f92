"""What a text model keeps of the unlabelled documents that it was fitted with. It never changes once it is made."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tallybayes.arrays import Floats, Ints, Record
from tallybayes.core.storage.modelfile import require, stored
from tallybayes.core.tally import rows_of_classes


@dataclass(frozen=True)
class UnlabelledCounts:
    """Counts of unlabelled documents, each shared among the classes by its probabilities, and how to score by them."""

    tally: Any  # A `TextTally` with the model's classes.
    rows: int
    unit: float  # What an average document adds to a feature.
    by_class: Floats  # Classes × 3: each one's share of the counts, the scale of its evidence, and its offset.
    # The labelled documents gave the others their first classes. So each has the scores of a run that left it out.
    seed_hashes: Ints  # In rising order.
    seed_scores: Floats  # Documents × classes.

    @classmethod
    def from_record(cls, record: Record, classes: int, tally_from: Callable[[Record, int], Any]) -> "UnlabelledCounts":
        rows, unit, hashes = int(record["rows"]), float(record["unit"]), stored(record, "seed_hashes", np.int64, None)
        require(rows > 0 and 0 < unit <= 1 and "unlabelled" not in record["tally"], "the unlabelled rows")
        by_class = stored(record, "by_class", np.float64, classes, 3)
        scores = stored(record, "seed_scores", np.float64, len(hashes), classes)
        return cls(tally_from(record["tally"], classes), rows, unit, by_class, hashes, scores)

    def to_record(self) -> Record:
        return vars(self) | {"tally": self.tally.to_record()}

    def with_classes(self, source: Ints) -> "UnlabelledCounts":
        """As `Tally.with_classes`. The counts of a class that has gone go with it."""
        places = np.full(len(self.by_class), -1, np.int32)
        places[source[source >= 0]] = np.flatnonzero(source >= 0)
        if len(places) == len(source) and (places == np.arange(len(places))).all():
            return self
        by_class, scores = rows_of_classes(self.by_class, source), rows_of_classes(self.seed_scores.T, source).T
        tally = (self.tally if places.min() >= 0 else self.tally.emptied(places < 0)).with_classes(source)
        return replace(self, tally=tally, by_class=by_class, seed_scores=np.ascontiguousarray(scores))

    def without_seeds(self, hashes: Ints) -> "UnlabelledCounts":
        """With no record of these documents, which the model has forgotten."""
        kept = ~np.isin(self.seed_hashes, hashes)
        return replace(self, seed_hashes=self.seed_hashes[kept], seed_scores=self.seed_scores[kept])
