"""The kind of each column of a table, from the types of all its values and from a sample of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tallybayes.arrays import Array
from tallybayes.core.settings import check_choice
from tallybayes.errors import InputError, did_you_mean, listed, quoted
from tallybayes.schema import kinds as rules
from tallybayes.schema.kinds import READ_AS
from tallybayes.schema.record import Conventions, Schema
from tallybayes.schema.units import Units
from tallybayes.table.inputs.columns import Column, distinct_texts, numbers, strings
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.inputs.parsing import read_columns
from tallybayes.table.inputs.reading import read_frame
from tallybayes.table.inputs.survey import Form, Survey

KINDS = ("number", "category", "boolean", "date", "text", "ignore", "poisson", "kernel")
"""What a column can be set to. One with no values yet is "empty", and takes its kind from the first that come."""

NUMERIC = frozenset(READ_AS)


class Inferred(NamedTuple):
    schema: Schema
    sample: Frame  # With its numbers and dates read.


def infer_kinds(X: Any) -> dict[Any, str]:
    """The kind of each column of a table.

    >>> from tallybayes.table.inputs.kinds import infer_kinds
    >>> infer_kinds([{"age": 31, "plan": "basic", "note": "moved house in May", "left": None}])
    {'age': 'number', 'plan': 'category', 'note': 'text', 'left': 'empty'}
    """
    frame = read_frame(X).in_arrow()
    return dict(infer_schema(Survey.of(frame), frame, np.ones(len(frame)), len(frame), {}, {}).schema.columns)


def given_kinds(columns: Any) -> dict[Any, str]:
    """The `columns` setting, checked."""
    given = by_column("columns", columns, '{"zip": "category"}')
    for name, kind in given.items():
        if kind not in KINDS:
            check_choice(f"The kind of column {quoted(name)}", kind, KINDS)
    return given


def by_column(setting: str, value: Any, example: str) -> dict[Any, str]:
    """A setting that gives a word for each of some columns."""
    if not (value is None or (isinstance(value, Mapping) and all(isinstance(word, str) for word in value.values()))):
        raise InputError(f"{setting} must be a dict by column name, such as {example}, not {quoted(value)}.")
    return dict(value or {})


def infer_schema(
    survey: Survey, sample: Frame, copies: Array, rows: float, given: dict[Any, str], declared: dict[Any, str]
) -> Inferred:
    """The kinds, spellings and units of a table of so many distinct `rows`, but for those `given` and `declared`.

    The sample holds each row once, and `copies` says how often the table has it.
    """
    for setting, names in ("columns", [name for name in given if given[name] != "ignore"]), ("units", declared):
        for name in (name for name in names if name not in survey.forms):
            raise InputError(
                f"{setting} names {quoted(name)}, which the table does not have.{did_you_mean(name, survey.forms)} "
                f"Its columns are: {listed(survey.forms)}."
            )
    kinds = {
        name: given.get(name) or _kind(forms, sample.columns[name], copies) for name, forms in survey.forms.items()
    }
    read_as, units = {name: READ_AS[kind] for name, kind in kinds.items() if kind in READ_AS}, Units()
    sample, (decimal, dates) = read_columns(sample, read_as, Conventions(units=declared), units, quietly=True)
    # If rows have copies, a code that is in the sample once may still be a category.
    suspect = ("number",) if len(copies) and np.median(copies) > 1 else ("number", "category")
    judged = [name for name, kind in kinds.items() if kind in suspect and name not in given]
    identifiers = {name for name in judged if _is_identifier(name, kinds[name], sample.columns[name], rows)}
    # A column that counts 1, 2, 3 is all that some tables have, and is then meant as a number.
    if all(kind in ("ignore", "empty") or name in identifiers for name, kind in kinds.items()):
        identifiers = {name for name in identifiers if kinds[name] != "number" or rules.is_named_as_identifier(name)}
    schema = Schema(columns=kinds | dict.fromkeys(identifiers, "ignore"), decimal=decimal, dates=dates)
    return Inferred(replace(schema, units=units.by_column), sample)


def present_texts(column: Column) -> tuple[list[str], int]:
    """The distinct values that are not missing, and how many rows have one."""
    values, places = distinct_texts(column)
    present = np.array([text is not None for text in values], bool)
    return [text for text in dict.fromkeys(values) if text is not None], int(present[places].sum())


def _kind(forms: frozenset[Form], column: Column, copies: Array) -> str:
    if not forms or "nested" in forms:
        return "ignore" if forms else "empty"
    if forms <= {"date", "time"}:
        return "date"
    if forms <= {"number", "boolean"}:
        return "number" if "number" in forms else "boolean"
    if "string" in forms and "category" not in forms and (kind := rules.parsed_kind(strings(column), (), copies)):
        return kind
    return "text" if rules.are_prose(*present_texts(column)) else "category"


def _is_identifier(name: Any, kind: str, column: Column, rows: float) -> bool:
    if kind == "number":
        return rules.are_serial_numbers(name, numbers(column, name), rows)
    values, present = present_texts(column)
    return rules.hardly_repeat(name, present, len(values), len(column) / rows)
