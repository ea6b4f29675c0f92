"""The schema's rules for reading a cell, as SQL: numbers written as text, and the spellings of a category."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from sqlglot import exp

from tallybayes.schema.matching import TRUTHS, canonical, loosest, unpadded
from tallybayes.schema.missing import NO_CATEGORY, NO_VALUE
from tallybayes.schema.spelling import Spelling, numeric_marks
from tallybayes.schema.units import singular
from tallybayes.table.features.base import MISSING, UNSEEN
from tallybayes.table.features.categories import Categories
from tallybayes.table.sql.dialects import Sql, SqlDialect, call, case, literal

UNWRITABLE = re.compile("[\0\ud800-\udfff]")

_SPACES = " \t\n\r\u3000"
_DIGITS = "0123456789"
_SHORT_CASE = 200


def trimmed(dialect: SqlDialect, cell: Sql) -> Sql:
    """A cell as text that is compared byte by byte, without the spaces around it."""
    return call("TRIM", call("REPLACE", dialect.text(cell), "\xa0", " "), _SPACES)


def number(dialect: SqlDialect, cell: Sql, spelling: Spelling) -> Sql:
    """A cell as a double in the model's unit, or NULL where it is missing or is no number."""
    text = trimmed(dialect, cell)
    written = dialect.chained(
        _without_unit(text, spelling.unit), lambda some: _bare(some, spelling.decimal), dialect.number
    )
    value, (bare, with_unit) = call("COALESCE", dialect.number(cell), written), spelling.factors
    for mark in numeric_marks(spelling.missing, spelling.decimal):
        value = call("NULLIF", value, literal(mark))
    if bare != with_unit:
        has_unit = call("REPLACE", text, spelling.unit, "").neq(text)
        return value * case([(has_unit, literal(with_unit))], literal(bare))
    return value if bare == 1 else value * literal(bare)


def _without_unit(text: Sql, unit: str) -> Sql:
    """Text in lower case, less its unit. A word follows a space, in any case and with or without an s."""
    if not unit[:1].isalpha():
        return call("LOWER", call("REPLACE", text, unit, "") if unit else text)
    text = call("LOWER", text)
    for word in dict.fromkeys((f"{singular(unit)}s", singular(unit), _ascii_lower(unit))):
        text = call("REPLACE", text, f" {word}", "") if singular(word) == singular(unit) else text
    return text


def loose(text: Sql) -> Sql:
    """The first step of `loosest`, for `trimmed` text."""
    return call("RTRIM", call("LOWER", text), ". ")


def category(dialect: SqlDialect, cell: Sql, known: Categories, marks: tuple[str, ...], step: Callable[[], Sql]) -> Sql:
    """The place of a cell's category. Most cells are just as they were learnt, and so skip the costly steps.

    With many values that would double the query. `step` then gives the cell's `loose` form as a column of its own.
    """
    text, values = trimmed(dialect, cell), known.learnt()
    if len(values) > _SHORT_CASE // 2:
        return _matched(dialect, text, step(), known, marks)
    as_learnt = {value: known.places[value] for value in values if value not in marks}
    return _looked_up(dialect, dialect.text(cell), as_learnt, _matched(dialect, text, loose(text), known, marks))


def _matched(dialect: SqlDialect, text: Sql, loosened: Sql, known: Categories, marks: tuple[str, ...]) -> Sql:
    """Most spellings are found by their loose form. Those for which that would differ from Python are listed too."""
    forms = [*known.matcher.by_loosest, *TRUTHS, *NO_VALUE]
    by_form = {form: cell for form in forms if (cell := _loose_cell(known, form)) != UNSEEN}
    has_numerals = any(not form.strip(_DIGITS + "-.") and form.strip("-.") for form in by_form)
    as_written = dict.fromkeys(marks, MISSING)
    for spelling in dict.fromkeys(_spellings(known)):
        cell = known.cell_of(canonical(spelling) or None)
        found = {by_form.get(unpadded(lower(spelling).rstrip(". ")), UNSEEN) for lower in (str.lower, _ascii_lower)}
        if found != {cell}:
            as_written.setdefault(spelling, cell)
    form = dialect.chained(loosened, _unpadded) if has_numerals else loosened
    otherwise = case([(loosened.is_(exp.Null()), MISSING)], _looked_up(dialect, form, by_form, UNSEEN))
    if len(as_written) > _SHORT_CASE:
        return call("COALESCE", _looked_up(dialect, text, as_written, None), otherwise)
    return _looked_up(dialect, text, as_written, otherwise)


def _loose_cell(known: Categories, form: str) -> int:
    """The cell of the spellings that have this `loosest` form and match nothing more closely."""
    if form in known.matcher.by_loosest and known.matcher.by_loosest[form] is None:
        return MISSING if form in NO_VALUE else UNSEEN
    value = known.matcher.by_loosest.get(form)
    return known.cell_of(form or None) if value is None else known.places[value]


def _spellings(known: Categories) -> Iterator[str]:
    """The ways of writing a value or a mark that a database may not take to Python's loose form by itself."""
    yield from ("", *sorted(NO_CATEGORY), *sorted(NO_VALUE), "true", "false", "True", "False", "TRUE", "FALSE")
    for value in known.learnt():
        yield value
        if known.matcher.by_loosest[loosest(value)] is None:
            yield f"{value}.0"
        if not value.isascii():
            for case_of in (value, value.upper(), value.lower(), value.title(), value.capitalize()):
                yield from (case_of, unicodedata.normalize("NFD", case_of))


def _ascii_lower(text: str) -> str:
    return text.encode().lower().decode()


def _unpadded(text: Sql) -> Sql:
    is_numeral = exp.and_(text.neq(""), call("TRIM", call("LTRIM", text, "+-"), _DIGITS).isin("", "."))
    short = case([(_like(text, "%.%"), call("RTRIM", call("RTRIM", text, "0"), "."))], text)
    return case([(is_numeral, call("COALESCE", call("NULLIF", call("LTRIM", short, "+0"), ""), "0"))], text)


def _bare(text: Sql, decimal: str | None) -> Sql:
    """Text such as `1,234.5`, `1.234,5` or `1 234` without its groups, and with a decimal point. `true` is 1."""
    groups = [
        "%,___.%",
        "%,___,___",
        *(["_,___", "__,___", "___,___", "-_,___", "-__,___", "-___,___"] * (decimal != ",")),
    ]
    truths = [(text.eq(word), digit) for word, digit in (("true", "1"), ("false", "0"))]
    text = call("REPLACE", text, " ", "")
    are_groups = exp.and_(_like(text, *groups), exp.not_(_like(text, "0,%", "-0,%")))
    return case(
        [
            *truths,
            (exp.not_(_like(text, "%,%", "%.___.___")), text),
            (are_groups, call("REPLACE", text, ",", "")),
            (_like(text, "%.___,%", "%.___.___"), call("REPLACE", call("REPLACE", text, ".", ""), ",", ".")),
        ],
        call("REPLACE", text, ",", "."),
    )


def _like(text: Sql, *patterns: str) -> Sql:
    return exp.or_(*(text.like(pattern) for pattern in patterns))


def _looked_up(dialect: SqlDialect, text: Sql, cells: dict[str, int], otherwise: Any) -> Sql:
    cells = {key: cell for key, cell in cells.items() if not UNWRITABLE.search(key)}

    def matching(of: Sql, results: dict[str, Any], result: Callable[[Any], Any] = int) -> Sql:
        return case([(exp.convert(key), result(value)) for key, value in results.items()], otherwise, of=of.copy())

    if len(cells) <= _SHORT_CASE:
        return matching(text, cells)
    endings: dict[str, dict[str, int]] = defaultdict(dict)  # A database tries the branches of a CASE one by one.
    for key, cell in cells.items():
        endings[key[-2:]][key] = cell
    return matching(dialect.ending(text), endings, lambda some: matching(text, some))
