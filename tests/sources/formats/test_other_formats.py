from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tallybayes import InputError, read
from tallybayes.sources.log import ReadingWarning


def test_a_workbook(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("orders")
    day = datetime(2024, 1, 2)
    for row in [["Orders"], [], ["id", "day", "price", "label"], ["00037", day, 1.234, 1], ["00038", day, None, 0]]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    columns = {"id": ["00037", "00038"], "day": [day, day], "price": [1.234, None], "label": ["1", "0"]}
    assert read(tmp_path / "a.xlsx").read_all().to_pydict() == columns
    with pytest.raises(InputError, match=r'no sheet "order"\. Did you mean "orders"'):
        read(tmp_path / "a.xlsx", sheet="order")


def test_parquet_keeps_its_types(tmp_path):
    columns = {"size": [1, None], "code": ["12", "NA"], "label": [0, 1]}
    pq.write_table(pa.table(columns | {"code": pa.array(columns["code"]).dictionary_encode()}), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet").read_all().to_pydict() == columns


@pytest.mark.parametrize("form", ["{}\n\n{}\n", "[{},\n{}]"])
def test_json(table, form):
    content = form.format('{"n": 1, "text": "\\u597d\\ud83d", "label": 1}', '{"label": "2", "n": 2.5, "ok": true}')
    assert table(content, "a.txt") == {"n": [1, 2.5], "text": ["好?", None], "label": ["1", "2"], "ok": [None, True]}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"label": ', "line 2: this is not JSON"),
        ("3", "line 2: each row must be an object"),
        ('{"label": ["a", "b"]}', "several labels"),
        ('{"a":' * 100_000, "line 2: the JSON is nested too deeply"),
    ],
    ids=range(4),
)
def test_bad_json(table, line, message):
    with pytest.raises(InputError, match=message):
        table('{"label": "a"}\n' + line, "a.jsonl")


@pytest.mark.usefixtures("small_blocks")
def test_a_late_json_key_is_counted(table):
    with pytest.warns(ReadingWarning, match='1 row with the key "late"'):
        table('{"label": "a"}\n' * 50 + '{"label": "a", "late": 1}', "a.jsonl")


def test_fasttext(table):
    content = "__label__a one, two\n\n__label__b\tthree\nfour __label__c\nno label\n"
    assert table(content, "a.txt") == {
        "label": ["a", "b", "c", None],
        "text": ["one, two", "three", "four", "no label"],
    }
    with pytest.raises(InputError, match="line 2 has several labels"):
        table("__label__a one\n__label__a __label__b two\n", "a.txt")


def test_plain_lines_keep_their_places(table):
    assert table('one, "two\n\nthree\nfour\n\n\n', "a.txt") == {"text": ['one, "two', None, "three", "four"]}


def test_a_folder_for_each_class(saved, tmp_path):
    saved("un café très apprécié", "reviews/good/1.txt", "cp1252")
    saved("two\nlines", "reviews/bad/deep/2.txt")
    saved("hidden", "reviews/bad/.DS_Store")
    saved("about", "reviews/README")
    with pytest.warns(ReadingWarning, match="1 file outside"):
        columns = read(tmp_path / "reviews").read_all().to_pydict()
    assert (columns["label"], columns["text"]) == (["bad", "good"], ["two\nlines", "un café très apprécié"])


def test_a_folder_of_tables_is_several_files(saved, tmp_path):
    for number in (1, 2):
        saved(f"size,label\n{number},a\n", f"parts/{number}.csv")
    assert read(tmp_path / "parts").read_all()["size"].to_pylist() == [1, 2]


def test_a_sheet_that_spans_too_many_cells_is_refused(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["A1"], book.active["XFD1048576"] = "size", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="limit of 100 million cells"):
        read(tmp_path / "far.xlsx")
