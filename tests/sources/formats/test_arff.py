from datetime import datetime

import pytest

from tallybayes import InputError
from tallybayes.sources.log import ReadingWarning

HEADER = """% Notes, with an @data among them.

@RELATION 'some orders'
@attribute 'unit price' REAL
@Attribute\tsize{1, 2, 'very large'}
@attribute note string
@attribute class {no,yes} % The target.
@data
"""


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("row", ["1.5,2,?,yes", "1.5, 2, ?, 'yes' % Late.", "1.5\t2\t?\tyes", "{0 1.5,1 2, 2 ?,3 yes}"])
def test_rows_in_every_spelling(table, row):
    columns = {"unit price": [1.5] * 50, "size": ["2"] * 50, "note": [None] * 50, "class": ["yes"] * 50}
    assert table(HEADER + f"{row}\n\n" * 50, "a.txt") == columns


def test_quotes_and_escapes(table):
    columns = table(HEADER + "?,'very large','it\\'s 5%, {so}\\nso',no\n1,1,\"a 'b'\",?\n", "a.arff")
    assert (columns["note"], columns["class"]) == (["it's 5%, {so}\nso", "a 'b'"], ["no", None])


def test_a_sparse_row_leaves_out_zeros_and_first_values(table):
    with pytest.warns(ReadingWarning, match="1 row with a weight"):
        columns = table(HEADER + "{}\n{3 yes}, {5}\n", "a.arff")
    assert columns == {"unit price": [0, 0], "size": ["1", "1"], "note": [None, None], "class": ["no", "yes"]}


def test_dates(table):
    content = "@relation r\n@attribute at date \"yyyy-MM-dd HH:mm\"\n@data\n'2024-01-31 12:30'\n"
    assert table(content, "a.arff") == {"at": [datetime(2024, 1, 31, 12, 30)]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "1,2,a,no\n1,2\n", "line 10: the row has 2 values, but there are 4 attributes"),
        (HEADER + "{4 1}\n", "line 9: a sparse row"),
        ("@relation r\n@attribute bag relational\n", "line 2: cannot read"),
        ("@relation r\n@attribute a real\n", "not whole"),
    ],
    ids=range(4),
)
def test_bad_arff(table, content, message):
    with pytest.raises(InputError, match=message):
        table(content, "a.arff")
