"""Explanations, derivations and summaries of a model that gives a row any number of labels."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.explain import formulas as f
from tallybayes.explain.blocks import BarTitle, Block, Equations, Heading, Table
from tallybayes.explain.derivation import Derivation
from tallybayes.explain.description import Description
from tallybayes.explain.evidence import Evidence, Term, summed
from tallybayes.explain.explanation import Explanation
from tallybayes.printable import counted, percent, shortened

_MOST_SHOWN = 5


class MultiLabelExplanation(Explanation):
    """Why a document gets its labels. Each label's log odds are its `base` plus the `scores` of all the `terms`.

    It is printed with a table for each label that the document gets, or else for the likeliest.
    """

    def __init__(
        self,
        classes: list[Any],
        evidence: Evidence,
        log_odds: Floats,
        chances: Floats,
        cutoff: float,
        asked: int | None,
    ) -> None:
        super().__init__(classes, evidence, log_odds, chances, None)
        self.cutoff, self._rival = cutoff, None
        self._given: list[int] = self.order[: np.count_nonzero(chances >= cutoff)].tolist()
        self._shown = (self._given[:_MOST_SHOWN] or [self._best]) if asked is None else [asked]

    @property
    def prediction(self) -> list[Any]:
        """The labels whose probabilities reach the cutoff, the likeliest first."""
        return [self.classes[place] for place in self._given]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values.

        Returns
        -------
        dict
            `classes`, `prediction`, `cutoff`, `probabilities`, `base`, `terms`, `left_out` and `note`. Scores are log
            odds, in the order of `classes`.
        """
        return super().to_dict() | {"cutoff": self.cutoff}

    def blocks(self, most: int | None) -> list[Block]:
        tables = [block for one in self._each_label() for block in (Heading(one._title()), one._table(most))]
        return [self._verdict(), *tables, *self.log(most)]

    def html_blocks(self, most: int | None) -> list[Block]:
        blocks: list[Block] = [self._verdict()]
        for one in self._each_label():
            passage = [one._passage(self.evidence.placed)] if self.evidence.placed else []
            blocks += [Heading(one._title()), *passage, one._table(most)]
        return [*blocks, *self.log(most)]

    def _each_label(self) -> Iterator["MultiLabelExplanation"]:
        for place in self._shown:
            one = copy.copy(self)
            one._best = place
            one.terms = one.strongest_first(self.evidence.terms)
            yield one

    def _margins(self, terms: Sequence[Term]) -> Floats:
        return np.array([term.scores[self._best] for term in terms], np.float64)

    def _title(self) -> str:
        return self._spelt(self._best)

    def _spelt(self, place: int) -> str:
        return f"{shortened(self.classes[place], 60)} ({percent(min(self.probabilities[place], 1 - 1e-16))})"

    def _verdict(self) -> str:
        given = ", ".join(map(self._spelt, self._given))
        return f"{given or 'No label'}, at a cutoff of {percent(self.cutoff)}"

    def _bars(self, title: str, terms: list[Term]) -> Table:
        table = super()._bars(title, terms)
        return table._replace(header=[*table.header[:2], BarTitle("no", "yes")])


class MultiLabelDerivation(Derivation):
    """The arithmetic of a document's labels: counts, weights, terms, log odds, probabilities and decision."""

    explanation: MultiLabelExplanation

    def blocks(self, most: int | None) -> list[Block]:
        steps: dict[str, list[Block]] = {
            "Counts": self._counts(),
            "Weights": self._weights(self._method.weights or {}),
            "Terms": self._conditionals(),
            "Score": self._score(),
            "Decision": [self.explanation._verdict() + "."],
        }
        return [
            block for at, (title, body) in enumerate(steps.items(), 1) for block in (Heading(f"{at}. {title}"), *body)
        ]

    def _score(self) -> list[Block]:
        found, lines = self.explanation, []
        parts = found.evidence.prior, found.base - found.evidence.prior, summed(self._terms, len(found.classes))
        for place, label in self._labels.items():
            score, name = f.number(found.joint[place], 6), f.filled("s(%s)", "s(%s)", label)
            lines.append([name, f.total([f.number(part[place], 6) for part in parts]), score])
            logistic = f.filled("1 / (1 + exp(-%s))", r"\frac{1}{1 + e^{-%s}}", name)
            lines.append([f.probability(label, f.Formula("x", "x")), logistic, f.number(found.probabilities[place], 6)])
        return ["A label's score is the log odds of its prior, plus its tuned bias, plus its terms.", Equations(lines)]


@dataclass(repr=False, eq=False, kw_only=True)
class MultiLabelDescription(Description):
    """A multi-label model in summary. Its tuning's accuracy is how often the likeliest label is one of a row's."""

    all_rows: float
    cutoff: float
    micro_f1: float | None

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values.

        Returns
        -------
        dict
            What any model's description has, and `rows` and `cutoff`. `tuning` also has `micro_f1`.
        """
        plain = super().to_dict()
        tuning = plain["tuning"] and plain["tuning"] | {"micro_f1": self.micro_f1}
        return plain | {"rows": self.all_rows, "cutoff": self.cutoff, "tuning": tuning}

    def overview(self) -> list[str]:
        rows, labels = counted(self.all_rows, "row"), counted(len(self.classes), "label")
        first = f"A multi-label model of {rows}, with {labels} and {counted(self.features or 0, 'feature')}."
        return [first, *self.expectations(), self.settings_line()]

    def expectations(self) -> list[str]:
        return [self.spelt_tuning()]

    def spelt_tuning(self) -> str:
        cutoff = f"A row gets each label whose probability is {percent(self.cutoff)} or more."
        if not (tuning := self.tuning):
            return cutoff
        f1 = "" if self.micro_f1 is None else f", micro F1 {self.micro_f1:.3f}"
        return (
            f"Leave-one-out precision at 1: {percent(tuning.accuracy)}{tuning.spelt_margin()}{f1}. "
            f"Always guessing the commonest label: {percent(tuning.baseline)}. {cutoff}"
        )

    def _rows_in_all(self) -> float:
        return self.all_rows
