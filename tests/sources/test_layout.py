import pytest

from tallybayes.sources.log import ReadingWarning

ROWS = "north,3,yes\nsouth,4,no\nnorth,5,no\n"
COLUMNS = {"region": ["north", "south", "north"], "size": [3, 4, 5], "won": ["yes", "no", "no"]}


@pytest.mark.parametrize(
    "above",
    ["", "\n\n", "Sales\n", "Sales,,\n,,\n", "Sales, by region\n\n", "sep=,\n", "Made,2024-01-31,\nBy,Kim,\n,,\n"],
)
def test_a_title_above_the_header(table, above):
    assert table(above + "region,size,won\n" + ROWS) == COLUMNS


def test_options_settle_the_layout(table):
    assert table("a,1,b\nregion,size,won\n" + ROWS, skip_rows=1) == COLUMNS
    assert table("region,won\nnorth,yes\n", header=False)["1"] == ["region", "north"]
    assert list(table(ROWS, header=True)) == ["north", "3", "yes"]


@pytest.mark.parametrize(
    "content",
    [ROWS, "ham,see you\nspam,win cash\nham,ok\n", "a,The first of three long reviews of it\nb,The second\nc,More\n"],
)
def test_no_header(table, content):
    assert len(table(content)["1"]) == 3


@pytest.mark.parametrize("header", ["region,2023,won", "0,1,2"])
def test_names_may_be_numbers(table, header):
    assert list(table(f"{header}\n{ROWS}{ROWS}south,6,yes\n" + ROWS * 9)) == header.split(",")


def test_empty_and_repeated_names_are_told_apart(table):
    assert list(table(",size,size,label\n0,1,2,a\n1,3,4,b\n")) == ["1", "size", "size.3", "label"]


def test_one_column_keeps_its_first_row_unless_that_is_a_name(table):
    assert table("text\nfine food\nslow service\n") == {"text": ["fine food", "slow service"]}
    assert table("ok\nfine food\nslow service\n") == {"1": ["ok", "fine food", "slow service"]}


@pytest.mark.parametrize(
    "ids", ['"{""ImportId"":""QID1""}",' * 2 + '"{""ImportId"":""QID3""}"', "{'ImportId': 'a'},b,c"]
)
def test_a_survey_has_two_more_rows_of_header(table, ids):
    with pytest.warns(ReadingWarning, match="2 rows of questions"):
        assert table(f'region,size,won\n"Where,\nexactly?",How many?,Did you win?\n{ids}\n{ROWS}') == COLUMNS


def test_a_row_of_units_is_skipped_but_not_one_of_gaps(table):
    rows = "1,2,a\n3,4,b\n" * 3
    with pytest.warns(ReadingWarning, match="1 row of questions or units"):
        assert table("mass,height,label\nkg,cm,\n" + rows) == table("mass,height,label\n" + rows)
    with pytest.warns(ReadingWarning, match="1 row of questions or units"):
        assert table("region,size,won\n,(kg),\n" + ROWS) == COLUMNS
    with pytest.warns(ReadingWarning, match="cannot be read"):
        assert len(table("mass,height,label\nunknown,refused,a\n" + rows, kinds={"mass": "number"})["mass"]) == 7
