"""What differs between databases: constant arrays, dates, and how to add columns that are worked out in steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from sqlglot import exp

Sql: TypeAlias = Any
"""A sqlglot expression."""

Step: TypeAlias = dict[str, Sql]
"""Values by name, which later steps can use."""

IMPOSSIBLE = -1e200  # Stands for minus infinity, which not every database can write.
ROW = "tally_row"
_RESULT = "tally_result"
_WHOLE_ROW = exp.Column(this=exp.Star(), table=exp.to_identifier(ROW))
_NUMERAL = "^[[:space:]]*[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]{1,4})?|inf(inity)?)[[:space:]]*$"
_JULIAN_DAY_OF_1970, _SECONDS_TO_2000 = 2440587.5, 946_684_800


def call(name: str, *arguments: Any) -> Sql:
    return exp.Anonymous(this=name, expressions=[exp.convert(argument, copy=True) for argument in arguments])


def literal(value: float) -> Sql:
    """A literal with an exponent, since DuckDB would read one without as a decimal."""
    text = np.format_float_scientific(abs(IMPOSSIBLE if value == -np.inf else value), trim="0")
    literal = exp.Literal(this=text, is_string=False)
    return exp.Paren(this=exp.Neg(this=literal)) if value < 0 else literal


def cast(value: Sql, kind: str) -> Sql:
    return exp.Cast(this=value.copy(), to=exp.DataType.build(kind))


def case(branches: list[tuple[Sql, Any]], otherwise: Any, of: Sql = None) -> Sql:
    ifs = [
        exp.If(this=test, true=exp.convert(result, copy=isinstance(result, exp.Column))) for test, result in branches
    ]
    return exp.Case(this=of, ifs=ifs, default=exp.convert(otherwise)) if ifs else exp.convert(otherwise)


class SqlDialect(ABC):
    greatest, least = "GREATEST", "LEAST"
    dates = "of a date, timestamp or time type"
    unmatched = ", nor letters beyond ASCII in a mixture of cases"

    @abstractmethod
    def element(self, numbers: list[str], place: Sql) -> Sql:
        """One of some constants, counting from 0, in a time that does not depend on how many there are."""

    @abstractmethod
    def select(self, table: Sql, steps: list[Step], answer: Callable[..., list[Sql]]) -> Sql:
        """The table's columns, and the `answer` from the values of the last step."""

    @abstractmethod
    def number(self, cell: Sql) -> Sql:
        """A cell as a double, or NULL for NaN and for text that is not wholly a number."""

    def chained(self, value: Sql, *steps: Callable[[Sql], Sql]) -> Sql:
        """The last of some expressions, each made of the one before, which it may use many times."""
        named = [{"tally_0": value}]
        for at, step in enumerate(steps):
            named.append({f"tally_{at + 1}": step(exp.column(f"tally_{at}"))})
        return exp.Subquery(this=_for_one_row(named, "tally_text"))

    def text(self, cell: Sql) -> Sql:
        """A cell as text that is compared byte by byte, whatever the column's collation."""
        return exp.Paren(this=exp.Collate(this=cast(cell, "TEXT"), expression=exp.to_identifier("C", quoted=True)))

    def seconds(self, moment: Sql) -> Sql:
        return cast(call("DATE_PART", "epoch", moment), "DOUBLE")

    def ending(self, text: Sql) -> Sql:
        return call("RIGHT", text, 2)


class DuckDB(SqlDialect):
    unmatched = ""

    def chained(self, value: Sql, *steps: Callable[[Sql], Sql]) -> Sql:
        # It would work out a subquery for every row, needed or not. Text is far cheaper to repeat than a tree.
        for step in steps:
            value = step(exp.Var(this=f"({value.sql('duckdb', copy=False)})"))
        return value

    def element(self, numbers: list[str], place: Sql) -> Sql:
        return call("LIST_EXTRACT", cast(exp.convert(f"[{','.join(numbers)}]"), "DOUBLE[]"), place + 1)

    def select(self, table: Sql, steps: list[Step], answer: Callable[..., list[Sql]]) -> Sql:
        # The row travels as one struct, so that no column of the table can have the name of a step's value.
        row = exp.Alias(this=call("STRUCT_PACK", exp.Var(this="*COLUMNS(*)")), alias=exp.to_identifier(ROW))
        query = _select(row).from_(table, copy=False)
        for step in steps:
            query = _select(exp.Star(), *_named(step)).from_(_subquery(query, "tally_step"), copy=False)
        return _select(_WHOLE_ROW.copy(), *answer(*map(exp.column, steps[-1]))).from_(
            _subquery(query, "tally_step"), copy=False
        )

    def number(self, cell: Sql) -> Sql:
        value = call(
            "NULLIF", exp.TryCast(this=cell.copy(), to=exp.DataType.build("DOUBLE")), cast(exp.convert("NaN"), "DOUBLE")
        )
        # It would read "1_2" as 12.
        is_text = call("TYPEOF", cell).eq("VARCHAR")
        return case([(exp.and_(is_text, call("CONTAINS", cast(cell, "TEXT"), "_")), None)], value)


class PostgreSQL(SqlDialect):
    def element(self, numbers: list[str], place: Sql) -> Sql:
        array = exp.Paren(this=cast(exp.convert("{" + ",".join(numbers) + "}"), "DOUBLE[]"))
        return exp.Bracket(this=array, expressions=[place + 1], offset=1)

    def select(self, table: Sql, steps: list[Step], answer: Callable[..., list[Sql]]) -> Sql:
        lateral = exp.Lateral(this=_subquery(_for_one_row(steps), _RESULT))
        return _beside(table, lateral, answer(*(exp.column(name, _RESULT) for name in steps[-1])))

    def number(self, cell: Sql) -> Sql:
        # Casting straight to a double would stop the query at a boolean, and at text out of a double's range.
        text = cast(cell, "TEXT")
        exact, endless = cast(text, "DECIMAL"), cast(exp.convert("Infinity"), "DOUBLE")
        bounded = [
            (exact > literal(1e308), endless),
            (exact < literal(-1e308), -endless),
            (call("ABS", exact) < literal(1e-300), 0),
        ]
        is_number = exp.RegexpILike(this=text.copy(), expression=exp.convert(_NUMERAL))
        is_plain = exp.RegexpLike(this=text.copy(), expression=exp.convert("^-?[0-9]{1,99}([.][0-9]{1,99})?$"))
        return case([(is_plain, cast(text, "DOUBLE")), (is_number, case(bounded, cast(exact, "DOUBLE")))], None)


class SQLite(SqlDialect):
    greatest, least = "MAX", "MIN"
    dates = "text in ISO form, such as 2024-01-31. Others are missing"

    def element(self, numbers: list[str], place: Sql) -> Sql:
        # There are no arrays, but a part of a blob is found at once.
        width = max(map(len, numbers))
        blob = cast(exp.convert("".join(number.ljust(width) for number in numbers)), "BLOB")
        return cast(call("SUBSTR", blob, place * width + 1, width), "DOUBLE")

    def select(self, table: Sql, steps: list[Step], answer: Callable[..., list[Sql]]) -> Sql:
        # There is no LATERAL, but the argument of a table function can see the row.
        packed = call("JSON_ARRAY", call("JSON_ARRAY", *steps[-1].values()))
        query = _for_one_row([*steps[:-1], {"tally_all": packed}])
        rows = exp.Table(this=call("JSON_EACH", exp.Subquery(this=query)), alias=_alias(_RESULT))
        values = (call("JSON_EXTRACT", exp.column("value", _RESULT), f"$[{at}]") for at in range(len(steps[-1])))
        return _beside(table, rows, answer(*values))

    def number(self, cell: Sql) -> Sql:
        # A cast reads "3 kg" as 3, but comparing text with a cast converts only text that is wholly a number.
        is_number = exp.or_(call("TYPEOF", cell.copy()).eq("integer"), cast(cell.copy(), "DOUBLE").eq(cell.copy()))
        infinite = cast(call("REPLACE", call("LOWER", cell), "inf", "9e999"), "DOUBLE")
        is_infinite = call("LOWER", call("TRIM", cell, " +-")).isin("inf", "infinity")
        return case([(is_number, cast(cell, "DOUBLE")), (is_infinite, infinite)], None)

    def text(self, cell: Sql) -> Sql:
        return exp.Collate(this=cast(cell, "TEXT"), expression=exp.to_identifier("BINARY"))

    def seconds(self, moment: Sql) -> Sql:
        padded = exp.DPipe(this=exp.convert("0"), expression=moment.copy())
        moment = case([(call("SUBSTR", moment, 2, 1).eq(":"), padded)], moment)
        seconds = call("ROUND", (call("JULIANDAY", moment) - _JULIAN_DAY_OF_1970) * 86_400, 3)
        # A time of day alone is taken to be in the year 2000.
        return seconds - case([(call("SUBSTR", moment, 3, 1).eq(":"), _SECONDS_TO_2000)], 0)

    def ending(self, text: Sql) -> Sql:
        return call("SUBSTR", text, -2)


DIALECTS = {"sqlite": SQLite(), "duckdb": DuckDB(), "postgres": PostgreSQL()}


def _for_one_row(steps: list[Step], name: str = "tally_step") -> Sql:
    """A chain of queries that see the outer row. Each has an offset, so that its values are worked out only once.

    They are named in a WITH, since SQLite's parser has no room for so many inside each other.
    """
    queries = []
    for at, step in enumerate(steps):
        query = _select(*([exp.Star()] if 0 < at < len(steps) - 1 else []), *_named(step))
        query = query.from_(exp.to_table(f"{name}_{at - 1}"), copy=False) if at else query
        queries.append(query.limit(1, copy=False).offset(0, copy=False))
    for at, query in enumerate(queries[:-1]):
        queries[-1].with_(f"{name}_{at}", query, copy=False)
    return queries[-1]


def _beside(table: Sql, joined: Sql, added: list[Sql]) -> Sql:
    query = _select(_WHOLE_ROW.copy(), *added).from_(table, copy=False)
    query.set("joins", [exp.Join(this=joined, kind="CROSS")])
    return query


def _select(*columns: Sql) -> Sql:
    return exp.Select(expressions=list(columns))


def _named(step: Step) -> list[Sql]:
    return [exp.Alias(this=value, alias=exp.to_identifier(name)) for name, value in step.items()]


def _subquery(query: Sql, name: str) -> Sql:
    return exp.Subquery(this=query, alias=_alias(name))


def _alias(name: str) -> Sql:
    return exp.TableAlias(this=exp.to_identifier(name))
