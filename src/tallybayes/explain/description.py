"""What a model has learnt: its classes, its settings, and each column by class and overall."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.errors import InputError, did_you_mean, listed, quoted
from tallybayes.explain import formulas
from tallybayes.explain.blocks import Bar, Block, Cell, Heading, NumberCell, Table
from tallybayes.explain.page import Page
from tallybayes.explain.ranking import FeatureCounts, best_of_each_class
from tallybayes.printable import counted, percent, probability_text, shortened

_COMMONEST, _COMMONEST_PRINTED = 10, 4
_LEADING_COLUMNS = 6
_SECONDS_A_DAY = 86_400
_LONGEST_DURATION = 30 * _SECONDS_A_DAY
_PROPER_NAMES = {name.lower(): name for name in ("Bernoulli", "Gaussian", "Poisson")}
_ESTIMATED = ("rows", "accuracy", "margin", "log_loss")


class RareClass(NamedTuple):
    """How well a tuned model is expected to find its rarest class. Once it has learnt more, only `recall` is known."""

    label: Any
    share: float
    recall: float
    precision: float | None = None
    roc_auc: float | None = None
    average_precision: float | None = None

    def sentence(self) -> str:
        said = f"The rarest class, {quoted(self.label)}, is {percent(self.share)} of the rows. "
        if self.roc_auc is not None:
            said += f"Held out, it has ROC AUC {self.roc_auc:.2f} and average precision {self.average_precision:.2f}. "
        precision = "" if self.precision is None else f" and precision {percent(self.precision)}"
        return f"{said}Taking the likeliest class gives it recall {percent(self.recall)}{precision}."


class TuningEstimate(NamedTuple):
    """How well a tuned model is expected to do on new rows."""

    rows: int
    accuracy: float
    margin: float | None  # Half the width of a 95% confidence interval. A model from release 0.1.0 has none.
    log_loss: float
    baseline: float
    rare: RareClass | None = None  # Only where the classes are uneven.

    def spelt_margin(self) -> str:
        """What follows the accuracy when it is printed."""
        if self.margin is None:
            return " (from release 0.1.0, which measured it on the rows that it tuned on)"
        return f" ± {max(self.margin, 0.001):.1%}"


@dataclass(slots=True)
class ColumnSummary:
    """One column. Each array has an entry for each class and then one for all of them, which is NaN if not known."""

    name: str
    kind: str
    count: Floats  # The weight of the rows that have a value.
    mean: Floats | None = None
    deviation: Floats | None = None
    values: Sequence[Any] = ()  # The commonest values of all, or a number's ranges in order.
    value_counts: Floats | None = None  # With a column for each of the `values`.
    commonest: list[list[tuple[Any, float]]] | None = None  # Values and their counts.
    note: str = ""
    unit: str = ""
    importance: float | None = None

    @classmethod
    def of_values(cls, name: str, kind: str, count: Floats, found: FeatureCounts) -> "ColumnSummary":
        """From the count of each class, and the counts of its values."""
        totals = np.bincount(found.features, found.counts)
        overall = np.argsort(-totals, kind="stable")[: min(_COMMONEST, np.count_nonzero(totals))]
        counts = np.zeros((len(count), len(overall)))
        for at, feature in enumerate(overall):
            counts[found.codes[found.features == feature], at] = found.counts[found.features == feature]
        best = best_of_each_class(found.counts, found.codes, len(count), _COMMONEST)
        best = best[np.lexsort((found.features[best], -found.counts[best]))]
        commonest: list[list[tuple[Any, float]]] = [[] for _ in count]
        for at, value in zip(best, found.names(found.features[best]), strict=True):
            commonest[found.codes[at]].append((value, float(found.counts[at])))
        values = found.names(overall)
        commonest.append(list(zip(values, totals[overall].tolist(), strict=True)))
        return cls(name, kind, with_total(count), values=values, value_counts=with_total(counts), commonest=commonest)

    @property
    def sums(self) -> Floats:
        return np.nan_to_num(self.count * (np.nan if self.mean is None else self.mean))

    def summary(self, place: int) -> dict[str, Any]:
        """The column's figures in one class, or in all.

        Parameters
        ----------
        place
            The class's place in `classes`, or -1 for all the classes together.

        Returns
        -------
        dict
            `count`, and whichever of `mean`, `std` and `commonest` the column has.
        """
        summary: dict[str, Any] = {"count": float(self.count[place])}
        for key, figures in ("mean", self.mean), ("std", self.deviation):
            if figures is not None:
                summary[key] = float(figures[place]) if math.isfinite(figures[place]) else None
        if self.commonest is not None:
            summary["commonest"] = [{"value": value, "count": count} for value, count in self.commonest[place]]
        return summary

    def table(self, classes: Sequence[Any], places: list[int], digits: int = 9) -> Table:
        """A row for all the classes, and one for each of those at these places."""
        rows = []
        for place in [-1, *places]:
            summary = self.summary(place)
            cells = [self._cell(key, value, digits) for key, value in summary.items()]
            rows.append(["(all)" if place < 0 else shortened(classes[place]), *cells])
        return Table(["class", *(key.replace("std", "standard deviation") for key in self.summary(-1))], rows)

    def spelt(self, value: float, digits: int = 4) -> str:
        """One of its numbers in short. A date is held as seconds since 1970."""
        if self.kind != "date":
            return str(_figure(value, digits))
        if self._is_clock:
            hours, minutes = divmod(round(abs(value) / 60), 60)
            return f"{'-' if value < 0 else ''}{hours:02}:{minutes:02}" if digits <= 7 else f"{value:g} s"
        moment = np.datetime64(round(np.clip(value / 60, -1e15, 1e15)), "m")
        is_spread = digits <= 4 and self.deviation is not None and self.deviation[-1] > 10 * _SECONDS_A_DAY
        return str(moment.astype("M8[D]") if is_spread else moment).replace("T", " ")

    @property
    def _is_clock(self) -> bool:
        """Whether its dates are times of day or durations, which are held as moments early in 1970."""
        return (
            self.mean is not None
            and self.deviation is not None
            and bool(abs(self.mean[-1]) + self.deviation[-1] < _LONGEST_DURATION)
        )

    def _cell(self, key: str, value: Any, digits: int) -> Cell:
        if key == "commonest":
            shown = value[:_COMMONEST_PRINTED]
            return ", ".join(f"{shortened(entry['value'], 24)} ({_figure(entry['count'], 4)})" for entry in shown)
        if self.kind == "date" and key != "count" and value is not None:
            is_moment = key == "mean" or self._is_clock
            return NumberCell(self.spelt(value) if is_moment else f"{_figure(value / _SECONDS_A_DAY, 4)} days")
        return _figure(value, digits)


@dataclass(repr=False, eq=False)
class Description(Page):
    """A model in summary. Counts are sums of sample weights.

    >>> from tallybayes import GaussianNB
    >>> GaussianNB().fit([[0], [2], [4], [6]], [0, 0, 1, 1]).describe().column("x0").summary(-1)["mean"]
    3.0
    """

    kind: str
    settings: dict[str, Any]
    classes: list[Any]
    class_count: Floats
    columns: list[ColumnSummary]
    tuning: TuningEstimate | None = None
    features: int | None = None  # The size of a vocabulary.
    unlabelled: tuple[int, float] | None = None  # How many such rows were used, and the weight of their evidence.
    cautions: Sequence[str] = ()  # Reasons to doubt the model, as sentences.
    label: Any = None  # The column that held the labels.
    class_cutoff: tuple[Any, float] | None = None
    cutoff_figures: dict[str, Any] | None = None
    idle_settings: Collection[str] = ()

    def column(self, name: str | int) -> ColumnSummary:
        """The summary of one column.

        Parameters
        ----------
        name
            The column's name or place.

        Returns
        -------
        ColumnSummary
            Its figures by class and overall.
        """
        by_name = {column.name: column for column in self.columns}
        if str(name) in by_name:
            return by_name[str(name)]
        if isinstance(name, int) and 0 <= name < len(self.columns):
            return self.columns[name]
        hint = did_you_mean(name, by_name)
        raise InputError(f"The model has no column {quoted(name)}.{hint} Its columns are: {listed(by_name)}.")

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain values.

        Returns
        -------
        dict
            `kind`, `label`, `classes`, `class_count`, `settings`, `features`, `tuning`, `cutoff` and `columns`.
            `class_count` and each column's `by_class` are in the order of `classes`.
        """
        places = range(len(self.classes))
        columns = [
            {"name": c.name, "kind": c.kind, "overall": c.summary(-1), "by_class": [c.summary(at) for at in places]}
            | ({"unit": c.unit} if c.unit else {})
            | ({} if c.importance is None else {"importance": c.importance})
            for c in self.columns
        ]
        return {
            "kind": self.kind,
            "label": self.label,
            "classes": self.classes,
            "class_count": self.class_count.tolist(),
            "settings": {name: _plain_setting(value) for name, value in self.settings.items()},
            "features": self.features,
            "tuning": self.tuning and {key: getattr(self.tuning, key) for key in _ESTIMATED},
            "rare_class": self.tuning and self.tuning.rare and self.tuning.rare._asdict(),
            "cutoff": self.class_cutoff
            and {"positive": self.class_cutoff[0], "probability": self.class_cutoff[1]} | (self.cutoff_figures or {}),
            "cautions": list(self.cautions),
            "columns": columns,
        } | ({"unlabelled": dict(zip(("rows", "weight"), self.unlabelled, strict=True))} if self.unlabelled else {})

    def blocks(self, most: int | None) -> list[Block]:
        most_columns = most and 4 * most
        places = self.largest_classes(most and 2 * most)
        blocks: list[Block] = [*self.overview(), *self._leading_columns(), Heading("Classes"), self.class_table(places)]
        if others := len(self.classes) - len(places):
            blocks.append(f"These are the largest classes. The model has {counted(others, 'other')}.")
        for column in self.by_importance()[:most_columns]:
            blocks.append(
                Heading(
                    f"{shortened(column.name, 60)} ({column.kind}{column.unit and f', in {shortened(column.unit)}'})"
                )
            )
            blocks += [column.table(self.classes, places), *filter(None, [column.note])] if column.count[-1] else []
        if most_columns and len(self.columns) > most_columns:
            blocks.append(f"The model has {counted(len(self.columns) - most_columns, 'more column')}.")
        return blocks

    def overview(self) -> list[str]:
        size = counted(len(self.columns), "column") if self.features is None else counted(self.features, "feature")
        rows, classes = counted(self.class_count.sum(), "row"), counted(len(self.classes), "class")
        target = "" if self.label is None else f" It predicts {quoted(self.label)}."
        lines = [f"A {_PROPER_NAMES.get(self.kind, self.kind)} model of {rows}, with {classes} and {size}.{target}"]
        return [*lines, *self.expectations(), *self.cautions, self.settings_line()]

    def settings_line(self) -> str:
        """The settings that have a value and an effect."""
        given = {name: value for name, value in self.settings.items() if value is not None}
        idle = {*self.idle_settings, "n_jobs"}
        return f"Settings: {', '.join(f'{name}={shortened(given[name])}' for name in given if name not in idle)}"

    def expectations(self) -> list[str]:
        """What the cutoff and the tuning say of how the model will do on new rows."""
        lines = []
        if self.class_cutoff:
            positive, least = self.class_cutoff
            said = f"A row is called {quoted(positive)} from a probability of {probability_text(least)}."
            if figures := self.cutoff_figures:
                recall, precision = percent(figures["recall"]), percent(figures["precision"])
                lines.append(f"{said} On held-out rows that cutoff had recall {recall} and precision {precision}.")
            else:
                lines.append(f"{said} That cutoff has not been measured on the model as it now is.")
        lines += [spelt_unlabelled(*self.unlabelled)] if self.unlabelled else []
        if tuning := self.tuning:
            lines += [tuning.rare.sentence()] if tuning.rare else []
            lines.append(
                f"Tuned on {counted(tuning.rows, 'row')}: held-out accuracy {tuning.accuracy:.1%}"
                f"{tuning.spelt_margin()}, log loss {tuning.log_loss:.3f}. "
                f"Always guessing the largest class scores {tuning.baseline:.1%}."
                + left_out_of_tuning(self.settings, self.class_cutoff)
            )
        return lines

    @property
    def has_importances(self) -> bool:
        """Whether some columns are more important than others."""
        return len({column.importance for column in self.columns if column.count[-1]}) > 1

    def by_importance(self) -> list[ColumnSummary]:
        """The columns, the most important first if that is known."""
        return sorted(self.columns, key=lambda column: -(column.importance or 0))

    def _leading_columns(self) -> list[Block]:
        if not self.has_importances:
            return []
        shares = [(c.name, c.importance) for c in self.by_importance()[:_LEADING_COLUMNS] if c.importance]
        rows: list[list[Cell]] = [
            [shortened(name), NumberCell(percent(share)), Bar(share / shares[0][1], two_sided=False)]
            for name, share in shares
        ]
        return [Heading("Most important columns"), Table(["column", "importance", ""], rows)]

    def _rows_in_all(self) -> float:
        return float(self.class_count.sum())

    def largest_classes(self, most: int | None) -> list[int]:
        """Their places, in the order of the classes."""
        return sorted(np.argsort(-self.class_count, kind="stable")[:most].tolist())

    def class_table(self, places: list[int]) -> Table:
        count = self.class_count
        rows: list[list[Cell]] = [
            [
                shortened(self.classes[at]),
                _figure(count[at]),
                NumberCell(percent(count[at] / self._rows_in_all())),
                Bar(count[at] / count.max(), two_sided=False),
            ]
            for at in places
        ]
        return Table(["class", "rows", "share", ""], rows)


def left_out_of_tuning(settings: dict[str, Any], cutoff: object) -> str:
    """What follows a tuning's figures, which are for the likeliest class under the prior that was learnt."""
    has_prior = (
        settings.get("class_prior") is not None or not settings.get("fit_prior", True) or settings.get("prior_alpha")
    )
    lacks = ["the prior that was given"] * bool(has_prior) + ["the cutoff"] * bool(cutoff)
    return f" That is without {' or '.join(lacks)}." if lacks else ""


def with_total(by_class: Floats) -> Floats:
    """An array with a row for each class, and then one for their sum."""
    return np.concatenate([by_class, by_class.sum(axis=0, keepdims=True)])


def _figure(value: float | None, digits: int = 9) -> NumberCell:
    if value is None:
        return NumberCell("-")
    return NumberCell(formulas.number(round(value) if abs(value) >= 10**digits else value, digits).text)


def spelt_unlabelled(rows: int, weight: float) -> str:
    """What a model has made of its unlabelled rows."""
    if not weight:
        return f"The {counted(rows, 'unlabelled row')} did not help with the labelled ones, and have no weight."
    return (
        f"It leans on {counted(rows, 'unlabelled row')} with a weight of {weight:.2g}, as checked on the labelled ones."
    )


def _plain_setting(value: Any) -> Any:
    if hasattr(value, "items"):
        return {str(key): _plain_setting(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset | tuple | list):
        return list(map(_plain_setting, sorted(value) if isinstance(value, set | frozenset) else value))
    return getattr(value, "__name__", "unnamed") if callable(value) else value
