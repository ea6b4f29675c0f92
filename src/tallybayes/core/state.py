"""The state of a fitted model."""

from dataclasses import dataclass, field, replace
from typing import Any, Generic

from tallybayes.core.arrivals import Arrivals
from tallybayes.core.classes import Classes
from tallybayes.core.decisions.cutoffs import CutoffEstimate
from tallybayes.core.decisions.rule import Cutoff
from tallybayes.core.tally import Counts, T
from tallybayes.core.tuning.fitting import Tuning
from tallybayes.core.tuning.schedule import Backlog
from tallybayes.schema.record import Schema


@dataclass(slots=True)
class FittedState(Generic[T]):
    """Everything that a fitted model holds beyond its settings."""

    counts: Counts[T]
    tuning: Tuning | None = None
    prior: dict[Any, float] | None = None  # The prior that was given, bound to labels.
    declared: frozenset[Any] | None = None  # The `classes` of `partial_fit`: they stay, and no others come.
    schema: Schema = field(default_factory=Schema)
    scorer: Any = None  # Derived from the rest and from the settings, on first use.
    checked: bool = False  # The settings have been checked since they last changed.
    arrivals: Arrivals | None = None  # Set while the newest classes in `counts` are still to be sorted.
    backlog: Backlog | None = None  # Rows that wait to be tuned on. It is never saved or copied.
    cutoff: Cutoff | None = None
    # No new state inherits this, so whatever changes the model also drops figures that would no longer be true.
    cutoff_estimate: CutoffEstimate | None = field(default=None, init=False)
    attributes: dict[Any, Any] = field(default_factory=dict, init=False)  # Fitted attributes that have been read.

    def labelled_as(self, others: Classes) -> "FittedState[T]":
        """For adding to a model with those classes: the same counts, where "1" has become that model's class 1."""
        old = self.counts.classes
        if (values := others.spelt(old.values)) is old.values:
            return self
        classes = Classes(values, old.weight, old.rows)
        names = dict(zip(old.places, classes.places, strict=True))
        return replace(
            self,
            counts=Counts(classes, self.counts.tally),
            tuning=self.tuning and self.tuning.relabelled(names),
            declared=self.declared and frozenset(classes.places),
            cutoff=self.cutoff and self.cutoff._replace(positive=names[self.cutoff.positive]),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        of_cutoff = None, {"cutoff": self.cutoff, "cutoff_estimate": self.cutoff_estimate}
        return FittedState, (self.counts, self.tuning, self.prior, self.declared, self.schema), of_cutoff
