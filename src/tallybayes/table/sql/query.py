"""A table's scorer as one SELECT: values, then cells, then each class's score, then the likeliest class."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sqlglot import exp

from tallybayes.arrays import Floats
from tallybayes.core.bayes import likelihoods
from tallybayes.core.settings import check_choice
from tallybayes.errors import InputError, listed, quoted
from tallybayes.table.features.base import FIRST, MISSING, UNSEEN, FeatureKey
from tallybayes.table.features.bins import Bins
from tallybayes.table.features.categories import TRUTHS, Categories
from tallybayes.table.inputs.cells import NO_CATEGORY, TRUTH_WORDS, kind_setting
from tallybayes.table.inputs.kinds import NUMERIC
from tallybayes.table.methods.lookups import Lookups
from tallybayes.table.methods.naive import GaussianColumns, KernelColumn, PoissonColumn
from tallybayes.table.methods.scorer import TableScorer
from tallybayes.table.sql.dialects import DIALECTS, ROW, Sql, SqlDialect, Step, call, case, cast

_IMPOSSIBLE = -1e200  # Stands for minus infinity, which not every database can write.
_MOST_STEP_COLUMNS, _MOST_CATEGORIES, _MOST_SCORES = 1500, 100_000, 5_000_000
_SHORT_CASE, _MOST_ARGUMENTS = 200, 100
_WHOLE_NUMBER = re.compile(r"-?[0-9]+")
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")


def select(scorer: TableScorer, kinds: dict[Any, str], labels: list[Any], table: Any, dialect_name: str) -> str:
    check_choice("dialect", dialect_name, DIALECTS)
    _check_exportable(scorer, kinds)
    dialect, query = DIALECTS[dialect_name], _Query(DIALECTS[dialect_name], kinds, scorer.start)
    for part in scorer.parts:
        if isinstance(part, Lookups):
            query.look_up(part)
        elif isinstance(part, GaussianColumns):
            query.add_gaussian(part)
        elif isinstance(part, PoissonColumn):
            query.add_poisson(part)
    steps = [step for step in query.steps(scorer.log_prior) if step]
    if (columns := sum(map(len, steps))) > _MOST_STEP_COLUMNS:
        raise InputError(
            f"The query would need {columns:,} columns of its own, and databases allow about {_MOST_STEP_COLUMNS:,}. "
            "Train on fewer columns or classes."
        )

    def answer(place: Sql, probability: Sql) -> list[Sql]:
        *others, last = _labels(labels)
        label = case([(exp.convert(at), label) for at, label in enumerate(others)], last, of=place)
        return [label.as_("prediction"), probability.as_("probability")]

    return str(dialect.select(_table(table), steps, answer).sql(dialect_name, copy=False))


class _Query:
    """The steps of a query, as they are gathered."""

    def __init__(self, dialect: SqlDialect, kinds: dict[Any, str], start: Floats) -> None:
        self._dialect, self._kinds = dialect, kinds
        self._values: Step = {}
        self._cells: Step = {}
        self._levels: Step = {}
        self._places: Step = {}
        self._names: dict[Any, str] = {}
        self._terms: list[list[Sql]] = [[_number(score)] for score in start]

    def look_up(self, part: Lookups) -> None:
        scores, starts, layout = part.tables
        if scores.size > _MOST_SCORES:
            raise InputError(f"The query would hold {scores.size:,} scores, and the limit is {_MOST_SCORES:,}.")
        for at, (key, feature) in enumerate(part.features.items()):
            if isinstance(feature, Bins):
                self._cells[f"tally_cell_{at}"] = self._bin(key, feature)
            elif isinstance(feature, Categories):
                self._cells[f"tally_cell_{at}"] = self._category(key.column, feature)
            self._add_scores(f"tally_cell_{at}", scores[starts[at] : starts[at + 1]])
        groups = part.tally.groups
        for band in set(layout[:, :3].ravel().tolist()) - {0}:
            cell, levels = exp.column(f"tally_cell_{groups.features[band]}"), groups.levels[band]
            place = case([(cell < len(levels), cell)], len(levels) - 1)
            self._levels[f"tally_level_{band}"] = cast(self._dialect.element(list(map(str, levels)), place), "INT")
        for group, (*bands, stride_a, stride_b, start) in zip(part.chosen, layout.tolist(), strict=True):
            strides = zip(bands, (stride_a, stride_b, 1), strict=True)
            name = f"tally_group_{group}"
            self._places[name] = _sum([exp.column(f"tally_level_{band}") * by for band, by in strides if band])
            self._add_scores(name, scores[start : start + groups.shapes[group].prod()])

    def add_gaussian(self, part: GaussianColumns) -> None:
        peak, curve = likelihoods.gaussian(part.normals.variance)
        for at in np.flatnonzero(part.normals.informative):
            for label, terms in enumerate(self._terms):
                gap = self._value(part.names[at]) - _number(part.normals.mean[label, at])
                terms.append(call("COALESCE", _number(peak[label, at]) + _number(curve[label, at]) * gap * gap, 0))

    def add_poisson(self, part: PoissonColumn) -> None:
        with np.errstate(divide="ignore"):
            slopes, zeros = likelihoods.poisson(part.rates)
        for terms, slope, zero in zip(self._terms, slopes, zeros, strict=True):
            terms.append(call("COALESCE", self._value(part.name) * _number(slope) + _number(zero), 0))

    def steps(self, log_prior: Floats) -> Iterator[Step]:
        yield from (self._values, self._cells, self._levels, self._places)
        totals = {f"tally_score_{at}": cast(_sum(terms), "DOUBLE") for at, terms in enumerate(self._terms)}
        yield totals
        scores, top = list(map(exp.column, totals)), exp.column("tally_top")
        yield {"tally_top": self._greatest(scores)}
        # Where every class is impossible, the answer is the prior. PostgreSQL refuses an exponential that underflows.
        impossible = top < _number(_IMPOSSIBLE * 1e-50)
        best = [(score.eq(top), at) for at, score in enumerate(scores)]
        total = _sum([call("EXP", self._greatest([score - top, _number(-700)])) for score in scores])
        yield {
            "tally_class": case([(impossible, int(log_prior.argmax())), *best], 0),
            "tally_probability": case(
                [(impossible.copy(), _number(np.exp(log_prior.max()) / np.exp(log_prior).sum()))],
                exp.Div(this=_number(1), expression=exp.Paren(this=total), typed=True, safe=False),
            ),
        }

    def _greatest(self, values: list[Sql]) -> Sql:
        if len(values) > _MOST_ARGUMENTS:
            values = [self._greatest(values[: len(values) // 2]), self._greatest(values[len(values) // 2 :])]
        return call(self._dialect.greatest, *(value.copy() for value in values)) if values[1:] else values[0].copy()

    def _add_scores(self, place: str, scores: Floats) -> None:
        rounded = np.where(np.isfinite(scores), scores.round(10), _IMPOSSIBLE)
        for terms, numbers in zip(self._terms, rounded.T.tolist(), strict=True):
            terms.append(self._dialect.element([repr(n) if n else "0" for n in numbers], exp.column(place)))

    def _value(self, name: Any) -> Sql:
        """A column as a number or as text, and NULL where it is missing."""
        if name not in self._names:
            column = exp.Column(this=_identifier(name), table=exp.to_identifier(ROW))
            if self._kinds[name] == "date":
                value = self._dialect.seconds(column)
            elif self._kinds[name] in NUMERIC:
                value = self._dialect.number(column)
            else:
                value = call("NULLIF", call("TRIM", cast(column, "TEXT"), " "), "")
            self._names[name] = f"tally_value_{len(self._names)}"
            self._values[self._names[name]] = value
        return exp.column(self._names[name])

    def _bin(self, key: FeatureKey, bins: Bins) -> Sql:
        value = self._value(key.column)
        if key.period:
            cycles = exp.Div(this=value.copy(), expression=_number(key.period), typed=True, safe=False)
            value = value - call("FLOOR", cycles) * _number(key.period)
        below = [(value < _number(cut), cell) for cell, cut in enumerate(bins.cuts.tolist(), FIRST)]
        return case([(self._value(key.column).is_(exp.Null()), MISSING), *below], bins.cells - 1)

    def _category(self, name: Any, categories: Categories) -> Sql:
        if categories.cells > _MOST_CATEGORIES:
            raise InputError(
                f"Column {quoted(name)} has {categories.cells - FIRST:,} distinct values, and a query holds at most "
                f'{_MOST_CATEGORIES:,}. Train with its kind set to "ignore", or group its values.'
            )
        cells, value = _spellings(categories), self._value(name)
        found = _matching(value, cells)
        if len(cells) > _SHORT_CASE:  # A database tries the branches of a CASE one by one.
            endings: dict[str, dict[str, int]] = defaultdict(dict)
            for text, cell in cells.items():
                endings[text[-2:]][text] = cell
            found = _matching(self._dialect.ending(value), endings, lambda some: _matching(value, some))
        return case([(value.is_(exp.Null()), MISSING)], found)


def _check_exportable(scorer: TableScorer, kinds: dict[Any, str]) -> None:
    if texts := [name for name, kind in kinds.items() if kind == "text"]:
        raise InputError(
            f"SQL cannot score free text, which this model has in column {listed(texts)}. "
            f'Train with {kind_setting(texts[0], "ignore")}, or with "category" for its whole values.'
        )
    if kernels := [part.name for part in scorer.parts if isinstance(part, KernelColumn)]:
        raise InputError(
            f'SQL cannot score a kernel density, which this model has in column {listed(kernels)}. Use method="auto".'
        )


def _spellings(categories: Categories) -> dict[str, int]:
    """Cells by their values, and by the other ways in which databases spell those as text."""
    cells = {text: at for at, text in enumerate(categories.values(), FIRST) if not _UNWRITABLE.search(text)}
    others = {spelling: cells[truth] for spelling, truth in (TRUTHS | TRUTH_WORDS).items() if truth in cells}
    whole = {f"{text}.0": cell for text, cell in (cells | others).items() if _WHOLE_NUMBER.fullmatch(text)}
    return whole | others | cells | {mark: categories.cell_of(mark) for mark in sorted(NO_CATEGORY)}


def _matching(text: Sql, results: dict[str, Any], result: Callable[[Any], Any] = int) -> Sql:
    return case([(exp.convert(key), result(value)) for key, value in results.items()], UNSEEN, of=text.copy())


def _number(value: float) -> Sql:
    """A literal with an exponent, since DuckDB would read one without as a decimal."""
    text = np.format_float_scientific(abs(max(value, _IMPOSSIBLE)), trim="0")
    literal = exp.Literal(this=text, is_string=False)
    return exp.Paren(this=exp.Neg(this=literal)) if value < 0 else literal


def _sum(terms: list[Sql]) -> Sql:
    """A sum in halves, since databases limit the depth of an expression."""
    if len(terms) > _MOST_ARGUMENTS:
        terms = [exp.Paren(this=_sum(half)) for half in (terms[: len(terms) // 2], terms[len(terms) // 2 :])]
    total = terms[0]
    for term in terms[1:]:
        total = exp.Add(this=total, expression=term)
    return total


def _labels(labels: list[Any]) -> list[Sql]:
    if set(map(type, labels)) in ({int}, {bool}):
        return list(map(exp.convert, labels))
    if set(map(type, labels)) <= {int, float}:
        return [cast(_number(label), "DOUBLE") for label in labels]
    return [exp.convert(_writable(str(label))) for label in labels]


def _table(name: Any) -> Sql:
    parts = name.split(".") if isinstance(name, str) else name
    if not (isinstance(parts, list | tuple) and 0 < len(parts) <= 3 and all(isinstance(p, str) and p for p in parts)):
        raise InputError(f'The table must be a name, such as "customers" or "sales.customers", not {quoted(name)}.')
    names = dict(zip(("this", "db", "catalog"), map(_identifier, reversed(parts)), strict=False))
    return exp.Table(**names, alias=exp.TableAlias(this=exp.to_identifier(ROW)))


def _identifier(name: Any) -> Sql:
    return exp.Identifier(this=_writable(str(name)), quoted=True)


def _writable(text: str) -> str:
    if _UNWRITABLE.search(text):
        raise InputError(
            f"SQL cannot hold {quoted(text)}: it has a NUL or a lone surrogate. Rename it and train again."
        )
    return text
