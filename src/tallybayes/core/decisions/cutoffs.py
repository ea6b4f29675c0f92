"""Choosing a cutoff that meets a target on rows which were scored as if they were new.

Each target must still hold with one more row going the wrong way, as in conformal prediction. So it is expected to hold
on new rows, and a handful of lucky rows cannot meet it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np

from tallybayes.arrays import Bools, Floats, Record
from tallybayes.core.curves import Curve
from tallybayes.core.settings import check_number
from tallybayes.errors import InputError, quoted
from tallybayes.printable import counted

_LEAST_CAUGHT = 10  # Among fewer rows at the top of a ranking, chance alone often gives a high precision.
_Z = 1.96
_ROUNDING = 1e-12


class CutoffEstimate(NamedTuple):
    """What a cutoff did to labelled rows, each scored as if the model had not learnt it."""

    caught: int
    missed: int
    false_alarms: int
    cleared: int

    @classmethod
    def of(cls, is_flagged: Bools, is_positive: Bools) -> "CutoffEstimate":
        return cls(
            *(int(np.count_nonzero(a & b)) for a in (is_positive, ~is_positive) for b in (is_flagged, ~is_flagged))
        )

    @classmethod
    def from_record(cls, record: Record) -> "CutoffEstimate":
        estimate = cls(**record)
        if any(type(rows) is not int or rows < 0 for rows in estimate):
            raise ValueError("the figures of the cutoff are impossible")
        return estimate

    @property
    def ratios(self) -> dict[str, tuple[int, int]]:
        """The part and the whole of `recall`, `precision` and `false_positive_rate`."""
        return {
            "recall": (self.caught, self.caught + self.missed),
            "precision": (self.caught, self.caught + self.false_alarms),
            "false_positive_rate": (self.false_alarms, self.false_alarms + self.cleared),
        }

    @property
    def figures(self) -> dict[str, Any]:
        """The counts and the ratios, by name."""
        return self._asdict() | {name: self._ratio(name) for name in self.ratios}

    @property
    def recall(self) -> float | None:
        return self._ratio("recall")

    @property
    def precision(self) -> float | None:
        return self._ratio("precision")

    @property
    def false_positive_rate(self) -> float | None:
        return self._ratio("false_positive_rate")

    def _ratio(self, name: str) -> float | None:
        part, whole = self.ratios[name]
        return part / whole if whole else None


def interval(part: int, whole: int) -> tuple[float, float]:
    """Wilson's 95% confidence interval for a share."""
    centre, half = part + _Z**2 / 2, _Z * math.sqrt(part * (whole - part) / whole + _Z**2 / 4)
    return (centre - half) / (whole + _Z**2) if part else 0.0, 1.0 if part == whole else (centre + half) / (
        whole + _Z**2
    )


@dataclass(frozen=True, kw_only=True)
class Target:
    """What a cutoff is to achieve. Exactly one is given."""

    precision: float | None = None
    recall: float | None = None
    false_positive_rate: float | None = None
    costs: Sequence[float] | None = None
    at: float | None = None

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if len(given) != 1:
            raise InputError("A cutoff needs exactly one of: precision, recall, false_positive_rate, costs, at.")
        if self.costs is None:
            check_number(*given.popitem(), most=1)
        elif np.shape(self.costs) != (2,):
            raise InputError(
                f"costs are two numbers, for a false positive and a false negative, not {quoted(self.costs)}."
            )
        else:
            for cost in self.costs:
                check_number("Each cost", cost, least=1e-100, most=1e100)

    def probability(self, probabilities: Floats, is_positive: Bools, positive: Any) -> float:
        """The cutoff for rows with these probabilities of the class `positive`."""
        if self.at is not None:
            return float(self.at)
        curve = Curve.of(probabilities, is_positive, np.ones(len(probabilities)))
        if not (curve.positives and curve.negatives):
            found = "all" if curve.positives else "none"
            raise InputError(f"A cutoff needs rows of {quoted(positive)} and of other classes, but {found} are of it.")
        if self.costs is not None:
            return _cheapest(curve, *map(float, self.costs))
        # A cutoff that flags no row of the class, or every row there is, decides nothing.
        is_useful = (curve.caught > 0) & (np.arange(len(curve.caught)) < len(curve.caught) - 1)
        if self.false_positive_rate is not None:
            name, wanted, sign = "false-positive rate", self.false_positive_rate, -1
            assured = (curve.false_alarms + 1) / (curve.negatives + 1)
        elif self.recall is not None:
            name, wanted, sign, assured = "recall", self.recall, 1, curve.caught / (curve.positives + 1)
        else:
            name, wanted, sign = "precision", self.precision or 0.0, 1
            assured = curve.caught / (curve.caught + curve.false_alarms + 1)
            is_useful &= curve.caught >= _LEAST_CAUGHT
        if not len(steps := np.flatnonzero(is_useful & (sign * (assured - wanted) >= -_ROUNDING))):
            _refuse(name, wanted, sign, assured[is_useful], curve, positive)
        return _below(curve, steps[0] if self.recall is not None else steps[-1])


def _cheapest(curve: Curve, of_alarm: float, of_miss: float) -> float:
    """Honest probabilities give the best cutoff by a formula. The rows overrule it only if they clearly do better."""
    formula = _roundest(*(of_alarm / (of_alarm + of_miss * margin) for margin in (1.001, 0.999)))
    alarms, misses = np.append(0, curve.false_alarms), curve.positives - np.append(0, curve.caught)
    costs = of_alarm * alarms + of_miss * misses
    usual, best = int(np.count_nonzero(curve.probabilities >= formula)), int(costs.argmin())
    noise = math.sqrt(of_alarm**2 * abs(alarms[usual] - alarms[best]) + of_miss**2 * abs(misses[usual] - misses[best]))
    return _below(curve, best - 1) if costs[usual] - costs[best] > _Z * noise else formula


def _below(curve: Curve, step: int) -> float:
    """A cutoff that flags the rows down to this step. It keeps clear of any row, so that rounding changes no answer."""
    high, low = np.concatenate([[1], curve.probabilities, [0]])[step + 1 : step + 3].tolist()
    if low < 1e-3 * high:
        return _roundest(high / 4, high * 3 / 4) or high
    cutoff = _roundest(low + (high - low) / 4, high - (high - low) / 4)
    return float(cutoff if cutoff > low else high)


def _roundest(low: float, high: float) -> float:
    """The number between these that has the fewest digits, so that what is printed is what is used."""
    middle = (low + high) / 2
    return next(n for n in (float(f"{middle:.{digits}e}") for digits in range(17)) if low <= n <= high)


def _refuse(name: str, wanted: float, sign: int, possible: Floats, curve: Curve, positive: Any) -> NoReturn:
    rows = f"{counted(curve.positives, 'row')} of {quoted(positive)} and {counted(curve.negatives, 'other')}"
    problem = f"These rows cannot support a {name} of {wanted:g}: there are {rows}."
    if not len(possible):
        raise InputError(f"{problem} They support none. Give more rows, or set the cutoff by costs or by hand.")
    best = float(possible.max() if sign > 0 else possible.min())
    scale = 10.0 ** (1 - math.floor(math.log10(min(best, 1 - best))))
    nearest = sign * math.floor(sign * best * scale) / scale
    raise InputError(f"{problem} The nearest that they can is {nearest:.12g}.")
