"""A table's scorer as one SELECT: values, then cells, then each class's score, then the likeliest class."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from sqlglot import exp

from tallybayes.arrays import Floats
from tallybayes.core.bayes import likelihoods
from tallybayes.core.decisions.rule import Cutoff
from tallybayes.core.settings import check_choice
from tallybayes.errors import InputError, did_you_mean, listed, quoted
from tallybayes.schema.kinds import kind_setting
from tallybayes.schema.record import Schema
from tallybayes.schema.spelling import Spelling
from tallybayes.schema.units import FRACTION, PERCENT, Units
from tallybayes.table.features.base import FIRST, MISSING, FeatureKey
from tallybayes.table.features.bins import Bins
from tallybayes.table.features.categories import Categories
from tallybayes.table.inputs.kinds import NUMERIC
from tallybayes.table.methods.lookups import LookupScorer
from tallybayes.table.methods.naive import GaussianColumns, KernelColumn, PoissonColumn
from tallybayes.table.methods.scorer import TableScorer
from tallybayes.table.methods.text_column import TunedTextColumn
from tallybayes.table.sql import cells
from tallybayes.table.sql.dialects import DIALECTS, IMPOSSIBLE, ROW, Sql, SqlDialect, Step, call, case, cast, literal

_MOST_STEP_COLUMNS, _MOST_CATEGORIES, _MOST_SCORES = 1500, 100_000, 5_000_000
_MOST_ARGUMENTS, _MOST_VALUES_WITH_PIECES = 100, 20_000


class Answer(NamedTuple):
    """What the query is to say of each row."""

    labels: list[Any]
    cutoff: Cutoff | None
    probabilities: bool


def select(
    scorer: TableScorer, schema: Schema, declared: dict[Any, str], wanted: Answer, table: Any, dialect_name: str
) -> str:
    """The query for a table whose bare numbers are in the `declared` units, or else in the model's."""
    check_choice("dialect", dialect_name, DIALECTS)
    _check_exportable(scorer, schema.columns)
    names = _probability_names(wanted.labels, dialect_name) if wanted.probabilities else []
    dialect, query = DIALECTS[dialect_name], _Query(DIALECTS[dialect_name], schema, declared, scorer.start)
    for part in scorer.parts:
        if isinstance(part, LookupScorer):
            query.look_up(part, {text.name: text for text in scorer.parts if isinstance(text, TunedTextColumn)})
        elif isinstance(part, GaussianColumns):
            query.add_gaussian(part)
        elif isinstance(part, PoissonColumn):
            query.add_poisson(part)
    steps = [step for step in query.steps(scorer.log_prior, wanted) if step]
    if (columns := sum(map(len, steps))) > _MOST_STEP_COLUMNS:
        raise InputError(
            f"The query would need {columns:,} columns of its own, and databases allow about {_MOST_STEP_COLUMNS:,}. "
            "Train on fewer columns or classes."
        )

    def answer(place: Sql, probability: Sql, *by_class: Sql) -> list[Sql]:
        *others, last = _labels(wanted.labels)
        label = case([(exp.convert(at), label) for at, label in enumerate(others)], last, of=place)
        return [label.as_("prediction"), probability.as_("probability"), *map(exp.alias_, by_class, names)]

    return str(dialect.select(_table(table), steps, answer).sql(dialect_name, copy=False))


def unapplied_rules(schema: Schema, declared: dict[Any, str], dialect_name: str) -> list[str]:
    """What Python and the commands do with these columns' cells that the query cannot, in sentences."""
    kinds, said = set(schema.columns.values()), []
    units = {name: declared.get(name) or schema.units.get(name) for name in schema.columns}
    if scales := [f"{quoted(name)} in {quoted(unit)}" for name, unit in units.items() if unit]:
        said.append(f"The query takes bare numbers as: {', '.join(scales)}. For another scale, see --unit.")
    if kinds & NUMERIC - {"date"}:
        said.append(
            "SQL reads a number in text from its own cell alone: 1.234 has a decimal point, and one with brackets, a "
            "sign at its end, DR or CR, or a unit that is not the model's is missing."
        )
    if "date" in kinds:
        said.append(f"Dates must be {DIALECTS[dialect_name].dates}.")
    if kinds & {"category", "boolean"}:
        said.append(f"SQL does not match a category in another width{DIALECTS[dialect_name].unmatched}.")
    return said


class _Query:
    """The steps of a query, as they are gathered."""

    def __init__(self, dialect: SqlDialect, schema: Schema, declared: dict[Any, str], start: Floats) -> None:
        self._dialect, self._schema, self._declared, self._units = dialect, schema, declared, Units(schema.units)
        for name, unit in declared.items():
            if name not in schema.columns:
                raise InputError(f"The model has no column {quoted(name)}.{did_you_mean(name, schema.columns)}")
            self._units.meet("The table", name, unit, unit)
        self._values: Step = {}
        self._cells: Step = {}
        self._levels: Step = {}
        self._places: Step = {}
        self._names: dict[Any, str] = {}
        self._terms: list[list[Sql]] = [[literal(score)] for score in start]

    def look_up(self, part: LookupScorer, pieces: dict[Any, TunedTextColumn]) -> None:
        scores, starts, layout = part.tables
        features = [
            (key, feature, scores[starts[at] : starts[at + 1]])
            for at, (key, feature) in enumerate(part.features.items())
        ]
        size = scores.size
        for at, (key, feature, own) in enumerate(features):
            if key.column in pieces and isinstance(feature, Categories):
                features[at] = key, *_by_values(feature, own, pieces[key.column])
                size += features[at][2].size - own.size
        if size > _MOST_SCORES:
            raise InputError(f"The query would hold {size:,} scores, and the limit is {_MOST_SCORES:,}.")
        for at, (key, feature, own) in enumerate(features):
            if isinstance(feature, Bins):
                self._cells[f"tally_cell_{at}"] = self._bin(key, feature)
            elif isinstance(feature, Categories):
                self._cells[f"tally_cell_{at}"] = self._category(key.column, feature)
            self._add_scores(f"tally_cell_{at}", own)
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
                # PostgreSQL stops at a product that underflows or overflows, so the gap is bounded first.
                value, deviation = self._value(part.names[at]), (-0.5 / curve[label, at]) ** 0.5
                gap = call("ABS", value - literal(part.normals.mean[label, at]))
                gap = self._between(gap, max(1e-100 * deviation, 1e-300), min(1e70 * deviation, 1e300)) * literal(
                    1 / deviation
                )
                terms.append(case([(value.is_(exp.Null()), 0)], literal(peak[label, at]) - literal(0.5) * gap * gap))

    def add_poisson(self, part: PoissonColumn) -> None:
        with np.errstate(divide="ignore"):
            slopes, zeros = likelihoods.poisson(part.rates)
        for terms, slope, zero in zip(self._terms, slopes, zeros, strict=True):
            count = self._between(self._value(part.name), 0, 1e100)
            terms.append(case([(self._value(part.name).is_(exp.Null()), 0)], count * literal(slope) + literal(zero)))

    def steps(self, log_prior: Floats, wanted: Answer) -> Iterator[Step]:
        yield from (self._values, self._cells, self._levels, self._places)
        totals = {f"tally_score_{at}": cast(_sum(terms), "DOUBLE") for at, terms in enumerate(self._terms)}
        yield totals
        scores, top = list(map(exp.column, totals)), exp.column("tally_top")
        yield {"tally_top": self._greatest(scores)}
        # Where every class is impossible, the answer is the prior. PostgreSQL refuses an exponential that underflows.
        impossible = top < literal(IMPOSSIBLE * 1e-50)
        best = [(score.eq(top), at) for at, score in enumerate(scores)]
        odds = [call("EXP", self._greatest([score - top, literal(-700)])) for score in scores]
        prior = np.exp(log_prior) / np.exp(log_prior).sum()

        def chance(part: Sql, total: Sql, at: int) -> Sql:
            share = exp.Div(this=part, expression=exp.Paren(this=total), typed=True, safe=False)
            return case([(impossible.copy(), literal(prior[at]))], share)

        place = case([(impossible.copy(), int(prior.argmax())), *best], 0)
        if wanted.cutoff is None and not wanted.probabilities:
            yield {"tally_class": place, "tally_probability": chance(literal(1), _sum(odds), int(prior.argmax()))}
            return
        yield {"tally_total": _sum(odds)}
        by_class = {
            f"tally_chance_{at}": chance(odd.copy(), exp.column("tally_total"), at) for at, odd in enumerate(odds)
        }
        yield by_class
        chances = list(by_class)
        if wanted.cutoff is not None and len(chances) > 1:
            positive = wanted.labels.index(wanted.cutoff.positive)
            others = {at: exp.column(name) for at, name in enumerate(chances) if at != positive}
            yield {"tally_other": self._greatest([*others.values()])}
            flagged = exp.column(chances[positive]) >= literal(wanted.cutoff.probability), positive
            place = case([flagged, *((other.eq(exp.column("tally_other")), at) for at, other in others.items())], 0)
        yield {"tally_place": place}
        by_place = [(exp.convert(at), exp.column(name)) for at, name in enumerate(chances)]
        yield {
            "tally_class": exp.column("tally_place"),
            "tally_probability": case(by_place, None, of=exp.column("tally_place")),
            **{f"{name}_given": exp.column(name) for name in chances if wanted.probabilities},
        }

    def _between(self, value: Sql, low: float, high: float) -> Sql:
        return call(self._dialect.least, self._greatest([value, literal(low)]), literal(high))

    def _greatest(self, values: list[Sql]) -> Sql:
        if len(values) > _MOST_ARGUMENTS:
            values = [self._greatest(values[: len(values) // 2]), self._greatest(values[len(values) // 2 :])]
        return call(self._dialect.greatest, *(value.copy() for value in values)) if values[1:] else values[0].copy()

    def _add_scores(self, place: str, scores: Floats) -> None:
        rounded = np.where(np.isfinite(scores), scores.round(10), IMPOSSIBLE)
        for terms, numbers in zip(self._terms, rounded.T.tolist(), strict=True):
            terms.append(self._dialect.element([repr(n) if n else "0" for n in numbers], exp.column(place)))

    def _value(self, name: Any) -> Sql:
        """A column as a number or as loose text, and NULL where it is missing."""
        if name not in self._names:
            column, kind = _cell(name), self._schema.columns[name]
            if kind == "date":
                value = self._dialect.seconds(column)
            elif kind in NUMERIC:
                value = cells.number(self._dialect, column, self._spelling(name))
            else:
                value = cells.loose(cells.trimmed(self._dialect, column))
            self._names[name] = f"tally_value_{len(self._names)}"
            self._values[self._names[name]] = value
        return exp.column(self._names[name])

    def _spelling(self, name: Any) -> Spelling:
        schema, units = self._schema, self._units
        unit = PERCENT if units.by_column.get(name) == FRACTION else units.by_column.get(name, "")
        factors = units.factor(name, self._declared.get(name)) or 1.0, units.factor(name, unit) or 1.0
        return Spelling("number", tuple(schema.missing), schema.decimal, unit, factors)

    def _bin(self, key: FeatureKey, bins: Bins) -> Sql:
        value = self._value(key.column)
        if key.period:
            cycles = exp.Div(this=value.copy(), expression=literal(key.period), typed=True, safe=False)
            value = value - call("FLOOR", cycles) * literal(key.period)
        below = [(value < literal(cut), cell) for cell, cut in enumerate(bins.cuts.tolist(), FIRST)]
        return case([(self._value(key.column).is_(exp.Null()), MISSING), *below], bins.cells - 1)

    def _category(self, name: Any, categories: Categories) -> Sql:
        if categories.cells > _MOST_CATEGORIES:
            raise InputError(
                f"Column {quoted(name)} has {categories.cells - FIRST:,} distinct values, and a query holds at most "
                f'{_MOST_CATEGORIES:,}. Train with its kind set to "ignore", or group its values.'
            )
        marks = tuple(self._schema.missing)
        return cells.category(self._dialect, _cell(name), categories, marks, lambda: self._value(name))


def _by_values(feature: Categories, scores: Floats, pieces: TunedTextColumn) -> tuple[Categories, Floats]:
    """The commonest values of a column whose pieces count, and their scores with those of their pieces."""
    counts, values = feature.counts[:, : feature.cells], feature.values()
    rows, planned = counts[:, FIRST:].sum(axis=0), FIRST + feature.planned
    ranked = sorted(np.flatnonzero(rows).tolist(), key=lambda at: (-rows[at], values[at]))
    kept = np.union1d(np.arange(planned), np.array(ranked[:_MOST_VALUES_WITH_PIECES], int) + FIRST)
    fewer = Categories([values[at - FIRST] for at in kept[FIRST:]], feature.planned, counts[:, kept], feature.missing)
    # As Good and Turing found, new values come about as often as those that have come once.
    lost = np.setdiff1d(np.flatnonzero(rows), kept[FIRST:][rows[kept[FIRST:] - FIRST] > 1] - FIRST)
    cost = "Each was learnt more than once, so new ones should be rare."
    if len(lost):
        accuracy, guess = pieces.accuracy_when_new([values[at] for at in lost], counts[:, FIRST + lost])
        cost = (
            f"That is about {rows[lost].sum() / counts.sum():.0%} of new rows, to judge by the rarest values. On "
            f"those, accuracy by this column alone is about {accuracy:.0%} with its pieces, and {guess:.0%} without."
        )
    warnings.warn(
        f"SQL cannot split column {quoted(pieces.name)} into pieces. The query answers as the model does for "
        f"{len(fewer.learnt()):,} of its values, and takes no evidence from any other. {cost}",
        stacklevel=5,
    )
    return fewer, scores[kept] + pieces.scores_of([""] * FIRST + fewer.values())


def _check_exportable(scorer: TableScorer, kinds: Mapping[Any, str]) -> None:
    if texts := [name for name, kind in kinds.items() if kind == "text"]:
        raise InputError(
            f"SQL cannot score free text, which this model has in column {listed(texts)}. "
            f'Train with {kind_setting(texts[0], "ignore")}, or with "category" for its whole values.'
        )
    if kernels := [part.name for part in scorer.parts if isinstance(part, KernelColumn)]:
        raise InputError(
            f'SQL cannot score a kernel density, which this model has in column {listed(kernels)}. Use method="auto".'
        )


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
        return [cast(literal(label), "DOUBLE") for label in labels]
    return [exp.convert(_writable(str(label))) for label in labels]


def _probability_names(labels: list[Any], dialect_name: str) -> list[Any]:
    names = [f"probability_{label}" for label in labels]
    # PostgreSQL cuts names short, and the others ignore their case.
    as_seen = {_writable(name).encode()[:63] if dialect_name == "postgres" else name.encode().lower() for name in names}
    if len(as_seen) < len(names):
        raise InputError(f"{dialect_name} cannot tell the columns of some classes apart: {listed(names)}. Rename them.")
    if dialect_name == "sqlite" and len(names) > _MOST_ARGUMENTS:
        raise InputError(f"SQLite can give the probabilities of at most {_MOST_ARGUMENTS} classes.")
    return list(map(_identifier, names))


def _table(name: Any) -> Sql:
    parts = name.split(".") if isinstance(name, str) else name
    if not (isinstance(parts, list | tuple) and 0 < len(parts) <= 3 and all(isinstance(p, str) and p for p in parts)):
        raise InputError(f'The table must be a name, such as "customers" or "sales.customers", not {quoted(name)}.')
    names = dict(zip(("this", "db", "catalog"), map(_identifier, reversed(parts)), strict=False))
    return exp.Table(**names, alias=exp.TableAlias(this=exp.to_identifier(ROW)))


def _cell(name: Any) -> Sql:
    return exp.Column(this=_identifier(name), table=exp.to_identifier(ROW))


def _identifier(name: Any) -> Sql:
    return exp.Identifier(this=_writable(str(name)), quoted=True)


def _writable(text: str) -> str:
    if cells.UNWRITABLE.search(text):
        raise InputError(
            f"SQL cannot hold {quoted(text)}: it has a NUL or a lone surrogate. Rename it and train again."
        )
    return text
