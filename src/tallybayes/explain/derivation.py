"""The arithmetic behind one answer, step by step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.explain import formulas as f
from tallybayes.explain.blocks import Block, Equations, Heading, NumberCell, Table
from tallybayes.explain.description import ColumnSummary
from tallybayes.explain.evidence import Term, summed
from tallybayes.explain.explanation import IMPOSSIBLE, Explanation
from tallybayes.explain.factors import (
    Factor,
    GivenLikelihood,
    NormalDensity,
    PoissonMass,
    SmoothedShare,
    TunedScore,
    WeightedChannels,
)
from tallybayes.explain.formulas import Formula
from tallybayes.explain.page import Page
from tallybayes.printable import counted, shortened

_X = Formula("x", "x")
_LARGEST_DENOMINATOR, _MOST_EXACT_FACTORS = 10_000, 100


@dataclass
class MethodSummary:
    """What a derivation says of the model as a whole: its formula in words, its totals, prior and weights."""

    rule: str  # How a likelihood is had from the counts, smoothing included.
    totals: dict[str, Floats]  # Rows of the table of counts, each with a figure for every class.
    prior: SmoothedShare | None = None  # None unless the prior is learnt from counts.
    weights: dict[str, float] | None = None  # Of a tuned model's channels.
    numbers: Sequence[ColumnSummary] = ()  # The columns whose means and deviations are among the counts.


class Derivation(Page):
    """The arithmetic of one answer: counts, smoothing, conditionals, prior, product, normalisation and decision.

    >>> from tallybayes import CategoricalNB
    >>> work = CategoricalNB().fit([["red"], ["red"], ["blue"]], ["a", "a", "b"]).show_work(["red"])
    >>> r"\\frac{2+1}{2+2}" in work.to_latex()
    True
    """

    def __init__(
        self, explanation: Explanation, method: MethodSummary, most: int | None, most_classes: int | None
    ) -> None:
        self.explanation, self._method = explanation, method
        self._places: list[int] = sorted(explanation.order[:most_classes].tolist())
        self._labels = {place: f.name(explanation.classes[place]) for place in self._places}
        self._terms = _chosen_terms(explanation, most)
        self._is_density = any(isinstance(term.factor, NormalDensity) for term in self._terms)

    def blocks(self, most: int | None) -> list[Block]:
        steps = {"Counts": self._counts()}
        if self._method.weights is None:
            steps |= {"Conditionals": self._conditionals(), "Prior": self._prior(), "Product": self._product()}
        else:
            steps |= {"Weights": self._weights(self._method.weights), "Terms": self._conditionals()}
            steps |= {"Prior": self._prior(), "Score": self._score()}
        steps |= {"Normalisation": self._normalisation(), "Decision": self._decision()}
        return [
            block for at, (title, body) in enumerate(steps.items(), 1) for block in (Heading(f"{at}. {title}"), *body)
        ]

    def _counts(self) -> list[Block]:
        rows = list(self._method.totals.items())
        for term in self._terms:
            if (
                isinstance(term.factor, SmoothedShare | PoissonMass | WeightedChannels)
                and term.factor.count is not None
            ):
                rows.append((term.feature if isinstance(term.factor, PoissonMass) else term.label, term.factor.count))
        cells = [
            [shortened(title), *(NumberCell(f.number(row[at]).text) for at in self._places)] for title, row in rows
        ]
        blocks: list[Block] = [Table(["class", *(shortened(label.text, 24) for label in self._labels.values())], cells)]
        shown = {term.feature for term in self._terms}
        for column in (column for column in self._method.numbers if column.name in shown):
            table = column.table(self.explanation.classes, self._places)
            blocks.append(table._replace(header=[shortened(column.name), *table.header[1:]]))
        if others := len(self.explanation.classes) - len(self._places):
            blocks.append(f"These are the likeliest classes. The model has {counted(others, 'other')}.")
        return [*blocks, *(remark for remark in self.explanation.log(30) if remark != IMPOSSIBLE)]

    def _weights(self, weights: dict[str, float]) -> list[Block]:
        rows = [[shortened(channel, 60), NumberCell(f.number(weight, 4).text)] for channel, weight in weights.items()]
        return [Table(["channel", "weight"], rows)]

    def _conditionals(self) -> list[Block]:
        if not self._terms:
            return [self._method.rule, "There is no evidence."]
        blocks: list[Block] = [self._method.rule]
        for place, label in self._labels.items():
            lines = [
                self._factor(term).equation(f.name(term.label), label, place, term.scores[place])
                for term in self._terms
            ]
            blocks.append(Equations(lines))
        return blocks

    def _factor(self, term: Term) -> Factor:
        return term.factor or (GivenLikelihood() if self._method.weights is None else TunedScore())

    def _prior(self) -> list[Block]:
        logs, share = self.explanation.evidence.prior, self._method.prior
        if self._has_no_prior:
            return ["A complement model uses no prior unless it is given one."]
        lines = [
            [f.probability(label), *(share.steps(place) if share else ()), f.chance(logs[place])]
            for place, label in self._labels.items()
        ]
        return [Equations(lines)]

    @property
    def _has_no_prior(self) -> bool:
        logs = self.explanation.evidence.prior
        return bool((logs == 0).sum() > 1)

    def _product(self) -> list[Block]:
        lines = []
        prior = Term("prior", self.explanation.evidence.prior, factor=self._method.prior)
        terms = self._terms if self._has_no_prior else [prior, *self._terms]
        for place, label in self._labels.items():
            factors = [self._factor(term).in_product(place, term.scores[place]) for term in terms]
            exact = [self._factor(term).exactly(place) for term in terms]
            title = f.filled("score(%s)", r"\text{score}(%s)", label) if self._has_no_prior else _joint(label)
            steps = [f.product(factors or [f.number(1)]), *_reduced(exact), self._chance(self.explanation.joint[place])]
            lines.append([title, *dict.fromkeys(steps)])
        return [Equations(lines)]

    def _score(self) -> list[Block]:
        evidence, lines = self.explanation.evidence, []
        bias = np.zeros(len(evidence.prior)) if evidence.bias is None else evidence.bias
        parts = evidence.prior, bias, summed(self._terms, len(bias))
        for place, label in self._labels.items():
            added = f.total(f.number(part[place], 6) for part in parts)
            lines.append([f.filled("s(%s)", "s(%s)", label), added, f.number(self.explanation.joint[place], 6)])
        return ["A class's score is the log of its prior, plus its tuned bias, plus its terms.", Equations(lines)]

    def _normalisation(self) -> list[Block]:
        joint, chances = self.explanation.joint, self.explanation.probabilities
        results = {place: f.chance(math.log(chances[place]) if chances[place] else -math.inf) for place in self._places}
        if self.explanation.is_impossible:
            return [IMPOSSIBLE, Equations([[f.probability(self._labels[at], _X), results[at]] for at in self._places])]
        parts = {place: self._exponential(joint[place]) for place in self._places}
        others = np.delete(joint, self._places)
        addends = [*parts.values(), *([self._exponential(np.logaddexp.reduce(others))] if len(others) else [])]
        whole, z = self._exponential(np.logaddexp.reduce(joint)), Formula("Z", "Z")
        lines = [[z, *dict.fromkeys([f.total(addends), whole])]]
        for place, label in self._labels.items():
            lines.append(
                [f.probability(label, _X), f.filled("%s / %s", r"\frac{%s}{%s}", parts[place], z), results[place]]
            )
        return [Equations(lines)]

    def _decision(self) -> list[Block]:
        chances = self.explanation.probabilities
        chance = chances[self.explanation.order[0]]
        best = f"The answer is {shortened(self.explanation.prediction, 60)}, with probability {chance:.8f}."
        if by_cutoff := self.explanation.cutoff_note():
            return [f"{by_cutoff[0]} {best}"]
        return [best + " It is tied, and the first class wins a tie." * bool((chances == chances.max()).sum() > 1)]

    def _chance(self, log: float) -> Formula:
        return f.chance(log, self._is_density)

    def _exponential(self, log: float) -> Formula:
        return self._chance(log) if self._method.weights is None else f.filled("exp(%s)", "e^{%s}", f.number(log, 6))


def _chosen_terms(explanation: Explanation, most: int | None) -> list[Term]:
    """The strongest terms in the order in which they came, then the rest as one, and then those of what is absent."""
    evidence = explanation.evidence
    strongest = set(map(id, explanation.strongest_first(evidence.terms)[:most]))
    terms = [term for term in evidence.terms if id(term) in strongest]
    if rest := [term for term in evidence.terms if id(term) not in strongest]:
        terms.append(Term(f"{len(rest):,} more", summed(rest, len(evidence.prior))))
    absent = explanation.absent_terms(None if most is None else max(most - len(terms), 0))
    return terms + [
        term if term.factor else term._replace(feature=f"{term.feature.strip('()')} absent") for term in absent
    ]


def _joint(label: Formula) -> Formula:
    return f.product([f.probability(label), f.probability(_X, label)])


def _reduced(factors: list[Fraction | None]) -> list[Formula]:
    """The product as one fraction, if it is a short one."""
    exact = [factor for factor in factors[:_MOST_EXACT_FACTORS] if factor is not None]
    if len(exact) < len(factors):
        return []
    whole = math.prod(exact, start=Fraction(1))
    is_short = whole < 1 < whole.denominator < _LARGEST_DENOMINATOR
    return [f.fraction(f.number(whole.numerator), f.number(whole.denominator))] if is_short else []
