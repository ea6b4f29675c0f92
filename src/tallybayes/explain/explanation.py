"""Why a row gets its class: the terms of its score, strongest first."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.errors import InputError
from tallybayes.explain.blocks import Bar, BarTitle, Block, Collapsible, ShadedText, Table, signed
from tallybayes.explain.evidence import Evidence, FeaturePositions, Term, leads_of, remainder, summed
from tallybayes.explain.page import Page
from tallybayes.printable import counted, percent, probability_text, shortened

IMPOSSIBLE = "Every class is impossible, so the posterior is the prior. Smoothing (alpha above 0) prevents this."
_OPENED = 50


class Verdict(NamedTuple):
    """The place of the class that a cutoff gives a row, and that cutoff."""

    place: int
    positive: Any
    probability: float


class Explanation(Page):
    """Why a row gets its class. The softmax of `base` plus the `scores` of all the `terms` is `probabilities`.

    Attributes
    ----------
    classes
        The model's classes, in the order of every array here.
    probabilities
        The row's probabilities, as `predict_proba` gives them.
    base
        The log scores before any term: the prior, and a tuned model's bias.
    terms
        Each word or column, with its `feature`, `value`, `times` and `scores`, in order of how far it parts the
        `prediction` from its `rival`.

    Examples
    --------
    >>> from tallybayes import TextNB
    >>> TextNB(method="multinomial").fit(["plan a", "plan b"], ["a", "b"]).explain("plan b")
    b (66.7%), against a (33.3%)
    <BLANKLINE>
    evidence  log odds           a ← → b
    prior         0.00              │
    b            +0.69              │████████████
    plan          0.00              │
    total        +0.69
    """

    def __init__(
        self,
        classes: list[Any],
        evidence: Evidence,
        joint: Floats,
        chances: Floats,
        rival: int | None,
        verdict: Verdict | None = None,
    ):
        self.classes, self.evidence, self.joint, self.probabilities = classes, evidence, joint, chances
        self.is_impossible = bool(np.isneginf(joint).all())
        self.order = np.argsort(-(chances if self.is_impossible else joint), kind="stable")
        if verdict is not None:
            self.order = np.append(verdict.place, self.order[self.order != verdict.place])
        self._best, self.verdict = int(self.order[0]), verdict
        runner_up = int(self.order[1]) if len(classes) > 1 else None
        self._rival = runner_up if rival in (None, self._best) else rival
        self._sides = [self._best, self._rival or 0]  # A term is positive where it favours the first.
        self.base = evidence.prior if evidence.bias is None else evidence.prior + evidence.bias
        absent = evidence.absent
        self._absent = absent and Term(f"({counted(absent.size, f'absent {evidence.noun}')})", absent.scores)
        self.terms = self.strongest_first([*evidence.terms, *filter(None, [self._absent])])

    @property
    def prediction(self) -> Any:
        """The likeliest class, unless the model's cutoff decides otherwise."""
        return self.classes[self._best]

    @property
    def rival(self) -> Any:
        """The class that the prediction is weighed against. None if the model has no other."""
        return None if self._rival is None else self.classes[self._rival]

    @property
    def unknown(self) -> list[str]:
        """The words and values that were left out because the model never saw them."""
        return self.evidence.left_out.get("unknown", [])

    @property
    def missing(self) -> list[str]:
        """The columns that were left out because they have no value."""
        return self.evidence.left_out.get("missing", [])

    def absent_terms(self, most: int | None = _OPENED) -> list[Term]:
        """Break down the one term in which a Bernoulli model sums all the features that the row lacks.

        Parameters
        ----------
        most
            How many to list one by one. None lists all.

        Returns
        -------
        list of Term
            The commonest absent features, strongest first, and then one term for the rest. Empty for other models.
        """
        if (absent := self.evidence.absent) is None:
            return []
        terms = self.strongest_first(absent.commonest(absent.size if most is None else most))
        if rest := absent.size - len(terms):
            terms.append(Term(f"({rest:,} more)", remainder(absent.scores, terms)))
        return terms

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values.

        Returns
        -------
        dict
            `classes`, `prediction`, `cutoff`, `probabilities`, `base`, `terms`, `left_out` and `note`. Scores are
            natural logs, in the order of `classes`.
        """
        terms = [
            {"feature": term.feature, "value": term.value, "times": term.times, "scores": term.scores.tolist()}
            | ({"through": term.through} if term.through else {})
            for term in self.terms
        ]
        return {
            "classes": self.classes,
            "prediction": self.prediction,
            "cutoff": self.verdict and {"positive": self.verdict.positive, "probability": self.verdict.probability},
            "probabilities": self.probabilities.tolist(),
            "base": self.base.tolist(),
            "terms": terms,
            "left_out": {reason: names for reason, names in self.evidence.left_out.items() if names},
            "note": IMPOSSIBLE if self.is_impossible else None,
        }

    def facing(self, label: Any) -> None:
        """Draw terms as positive where they favour this class, if it is the rival."""
        if self._rival is not None and self.rival == label:
            self._sides = [self._rival, self._best]

    def cutoff_note(self) -> list[str]:
        if self.verdict is None:
            return []
        place, positive, probability = self.verdict
        side = "reaches" if self.classes[place] == positive else "is below"
        return [f"The probability of {shortened(positive, 60)} {side} its cutoff of {probability_text(probability)}."]

    def strongest_first(self, terms: list[Term]) -> list[Term]:
        strength = abs(self._margins(terms)).round(12)  # Rounding noise must not reorder equal terms.
        return [terms[place] for place in np.argsort(-strength, kind="stable").tolist()]

    def blocks(self, most: int | None) -> list[Block]:
        blocks: list[Block] = [self._verdict(), *self.cutoff_note(), self._table(most), *self.log(most)]
        if most is None and self._absent is not None:
            blocks.append(self._bars(self._absent.feature.strip("()"), self.absent_terms(None)))
        return blocks

    def html_blocks(self, most: int | None) -> list[Block]:
        passage = [self._passage(self.evidence.placed)] if self.evidence.placed else []
        blocks: list[Block] = [self._verdict(), *self.cutoff_note(), *passage, self._table(most), *self.log(most)]
        if self._absent is not None:
            try:
                opened: Block = self._bars("absent", self.absent_terms(None if most is None else _OPENED))
            except InputError as error:
                opened = str(error)
            blocks.append(Collapsible(self._absent.feature.strip("()"), [opened]))
        return blocks

    def log(self, most: int | None) -> list[str]:
        log = [IMPOSSIBLE] if self.is_impossible else []
        for reason, names in self.evidence.left_out.items():
            shown = [shortened(name if name.strip(",") else f'"{name}"') for name in names[:most]]
            if names:
                more = f" and {len(names) - len(shown):,} more" if len(shown) < len(names) else ""
                log.append(f"Left out as {reason}: {', '.join(shown)}{more}")
        return log

    def _margins(self, terms: Sequence[Term]) -> Floats:
        """How far each term puts the one side ahead of the other."""
        if self._rival is None or not terms:
            return np.zeros(len(terms))
        return leads_of(np.array([term.scores for term in terms]), np.array([self._sides]))

    def _verdict(self) -> str:
        places = [self._best] if self._rival is None else [self._best, self._rival]
        # A probability that has only been rounded to 1 is no certainty.
        chances = np.minimum(self.probabilities, 1 - 1e-16 * (np.count_nonzero(self.probabilities) > 1))
        return ", against ".join(f"{shortened(self.classes[at], 60)} ({percent(chances[at])})" for at in places)

    def _table(self, most: int | None) -> Table:
        placed = self.evidence.placed
        shown = [term for at, term in enumerate(self.terms) if most is None or at < most or term is self._absent]
        rest = [term for term in self.terms[len(self.terms) if most is None else most :] if term is not self._absent]
        rows = [Term("prior", self.evidence.prior)]
        if self.evidence.bias is not None:
            rows.append(Term("tuned bias", self.evidence.bias))
        rows += [term._replace(feature=placed.written(term.feature)) if placed else term for term in shown]
        sums = [Term(f"({len(rest):,} more)", summed(rest, len(self.classes)))] if rest else []
        sums.append(Term("total", summed([*rows, *sums], len(self.classes))))
        # Sums get no bars, beside which all the others would be too short to compare.
        last = [[term.feature, signed(margin), ""] for term, margin in zip(sums, self._margins(sums), strict=True)]
        table = self._bars("evidence", rows)
        return table._replace(rows=[*table.rows, *last])

    def _bars(self, title: str, terms: list[Term]) -> Table:
        margins = self._margins(terms)
        longest = max(abs(margins[np.isfinite(margins)]).max(initial=0), 0.01)
        labels = [
            shortened(term.label, 72 if isinstance(term.value, tuple) else 44)
            + (f" ×{term.times:g}" if term.times != 1 else "")
            for term in terms
        ]
        bars = [Bar(length) for length in np.clip(margins / longest, -1, 1).tolist()]
        sides = "" if self._rival is None else BarTitle(*(shortened(self.classes[at], 18) for at in self._sides[::-1]))
        return Table([title, "log odds", sides], list(zip(labels, map(signed, margins), bars, strict=True)))

    def _passage(self, placed: FeaturePositions) -> ShadedText:
        margins = self._margins(self.terms).tolist()
        pieces = placed.shaded({term.feature: margin for term, margin in zip(self.terms, margins, strict=True)})
        return ShadedText([piece for piece in pieces if piece[0]])
