from datetime import datetime

import pytest

from tallybayes import InputError
from tallybayes.sources.log import ReadingWarning


@pytest.fixture
def column(table):
    def read(cells, separator="\t", **options):
        lines = [f"value{separator}label", *(f'"{cell}"{separator}a' for cell in cells)]
        return table("\n".join(lines), **{"label": "label"} | options)["value"]

    return read


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-2", "1000"],
        ["1,234.5", "(2)", "1,000"],
        ["1.234,5", "2-", "1.000"],
        ["1\xa0234,5", "−2", "1 000"],
        ["1'234.5", "-2.0", "1e3"],
        ["$1,234.50", "-$2", "$1,000"],
        ["1234,5 kg", "-2 kg", "１０００ kg"],
        [" 1234.5", "-2 ", "+1000"],
    ],
)
def test_numbers(column, cells):
    assert column(cells) == [1234.5, -2, 1000]


def test_a_comma_that_could_be_either_follows_the_separator_or_is_refused(column):
    assert column(["1,234"], ",") == column(["1,234"], decimal=".") == [1234]
    assert column(["1,234"], ";") == column(["1,234"], decimal=",") == column(["1.234"], ";") == [1.234]
    with pytest.raises(InputError, match='"1,234" may mark decimals or thousands'):
        column(["1,234"])


@pytest.mark.parametrize("mark", ["", " ", "?", "NA", "n/a", "NaN", "null", "#DIV/0!"])
def test_missing_values(column, mark):
    assert column(["1", mark, "2"]) == [1, None, 2]
    assert column(["red", mark, "blue"]) == ["red", None, "blue"]


def test_a_mark_of_ones_own(column):
    assert column(["1", "-999"], missing=["-999"]) == [1, None]


@pytest.mark.parametrize(
    "cells",
    [["00037", "12"], ["12345678901234567891", "1"], ["EU", "NA", "US"], ["yes", "no"], ["5 kg", "5 g"], ["None", "a"]],
)
def test_identifiers_and_codes_stay_as_written(column, cells):
    assert column(cells) == cells


@pytest.mark.parametrize("label", [None, "kind"])
def test_labels_stay_as_written(table, label):
    labels = ["NA", "None", "yes", "00037", "1.0"]
    assert table("size,kind\n" + "".join(f"1,{cell}\n" for cell in labels), label=label)["kind"] == labels


@pytest.mark.parametrize(("late", "separator"), [("2.5", ","), ("2,5", ";"), ("2.5", ";")])
@pytest.mark.usefixtures("small_blocks")
def test_the_first_decimal_may_come_late(column, late, separator):
    assert column(["7"] * 300 + [late], separator)[-2:] == [7, 2.5]


@pytest.mark.usefixtures("small_blocks")
def test_the_first_value_may_come_late(column):
    assert column([""] * 300 + ["2.5"])[-2:] == [None, 2.5]


def test_a_slip_among_numbers_is_named(column):
    with pytest.warns(ReadingWarning, match='1 cell of the column "value" .* "about 3", in row 31'):
        assert column([*range(30), "about 3"])[-2:] == [29, None]


def test_booleans(column):
    assert column(["true", "FALSE", ""]) == [True, False, None]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01 14:30"],
        ["2024/1/31", "2024-02-01T15:30:00+01:00"],
        ["31/01/2024", "01/02/2024 14:30"],
        ["1/31/24", "2/1/24 2:30 PM"],
        ["31.01.2024", "1.2.2024 14:30:00"],
        ["31 Jan 2024", "February 1, 2024 14:30"],
        ["2024年1月31日", "01-Feb-24 14:30 UTC"],
    ],
)
def test_dates(column, cells):
    assert column(cells) == [datetime(2024, 1, 31), datetime(2024, 2, 1, 14, 30)]


def test_dates_that_could_be_either_need_an_option(column):
    with pytest.raises(InputError, match='"01/02/2024" may have its day or its month first'):
        column(["01/02/2024"])
    assert column(["01/02/2024"], dates="mdy") == [datetime(2024, 1, 2)]


def test_an_accent_typed_two_ways_is_one_category(column):
    assert column(["caf\xe9", "cafe\u0301"]) == ["café", "café"]


def test_percentages_are_the_numbers_written(column):
    assert column(["12.3%", "50", "-0.5 %", "0"]) == [12.3, 50, -0.5, 0]


@pytest.mark.parametrize("cell", ["Wednesday, January 01, 2020", "Wed 1 Jan 2020", "2020年1月1日星期三"])
def test_a_date_may_name_its_weekday(column, cell):
    assert column([cell]) == [datetime(2020, 1, 1)]
