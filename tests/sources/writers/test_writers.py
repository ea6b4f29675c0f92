import io
import json
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallybayes import InputError
from tallybayes.printable import json_text
from tallybayes.sources.writers import OUTPUT_FORMATS, output_format, write_batches, write_row, xlsx
from tallybayes.sources.writers.batch import Choices, OutputBatch
from tallybayes.sources.writers.csv_cells import csv_line

awkward = st.text('ab1.,;"\\ \t\r\n=+-@＝<>&_x\0\x1b\x7f\x85é好€\u2028\u202e\ufffe😀', max_size=6)
text_columns = st.lists(st.none() | awkward | st.just("_x0041_"), min_size=1, max_size=6)


def written(format, *tables, added=None, numbers=()):
    file = io.BytesIO()
    write_batches(file, format, [OutputBatch(pa.record_batch(table), added or {}, numbers) for table in tables])
    return file.getvalue()


def sheet(content):
    return pytest.importorskip("openpyxl").load_workbook(io.BytesIO(content)).active


def sliced(texts):
    return pa.array(['=","', *texts], pa.string())[1:]


@given(text_columns)
def test_a_column_of_csv_is_its_cells_one_by_one(texts):
    expected = csv_line(["a", "b"]) + b"".join(csv_line([text, text]) for text in texts)
    assert written("csv", {"a": sliced(texts), "b": sliced(texts)}) == expected


@given(text_columns)
def test_a_column_of_json_is_its_cells_one_by_one(texts):
    lines = written("jsonl", {"a": sliced(texts)}).decode().split("\n")[:-1]
    assert [json.loads(line) for line in lines] == [{"a": text} for text in texts]
    assert lines == [json_text({"a": text}) for text in texts]


@settings(max_examples=40)
@given(text_columns)
def test_text_stays_text_in_a_workbook(texts):
    cells = [row[0] for row in sheet(written("xlsx", {"a": sliced(texts)})).iter_rows(min_row=2)]
    shown = [cell.value and re.sub("_x([0-9A-F]{4})_", lambda x: chr(int(x[1], 16)), cell.value) for cell in cells]
    assert shown == [text or None for text in texts]
    assert all(cell.data_type == "s" for cell in cells if cell.value)


TYPED = {
    "whole": [-7, None],
    "part": [1.0, None],
    "ok": [True, None],
    "day": [date(2024, 1, 31), None],
    "at": [datetime(2024, 1, 31, 12), datetime(1850, 1, 1, 0, 0, 0, 500)],
    "zoned": [datetime(2024, 1, 31, 12, tzinfo=UTC), None],
    "price": [Decimal("1.50"), None],
    "wait": [timedelta(hours=1), None],
    "tags": [["a", None, 'b"'], None],
    "about": [{"n": 1, "more": [[0.5], []]}, None],
    "nothing": [None, None],
}


def test_typed_columns_in_json_are_as_python_writes_them():
    rows = pa.table(TYPED).to_pylist()
    assert written("jsonl", TYPED).decode() == "".join(json_text(row) + "\n" for row in rows)
    assert written("jsonl", {"x": [np.nan, -np.inf]}) == b'{"x": null}\n' * 2


def test_a_workbook_holds_numbers_and_dates_as_such():
    cells = {"id": ["00037", "12"], "size": ["12.5", "007"], "big": [10**16 + 1, 3]}
    added = {"class": Choices([1, "unsure"], np.array([0, 1])), "p": np.array([0.25, np.nan])}
    typed = {name: TYPED[name] for name in ("ok", "day", "at", "tags")}
    assert list(sheet(written("xlsx", cells | typed, added=added, numbers=["size"])).values) == [
        ("id", "size", "big", "ok", "day", "at", "tags", "class", "p"),
        ("00037", 12.5, str(10**16 + 1), True, datetime(2024, 1, 31), TYPED["at"][0], '["a", null, "b\\""]', 1, 0.25),
        ("12", "007", 3, None, None, "1850-01-01 00:00:00.000500", None, "unsure", None),
    ]


def test_a_workbook_has_limits(monkeypatch):
    assert sheet(written("xlsx", {"a": ["好" * 32_767]}))["A2"].value == "好" * 32_767
    with pytest.raises(InputError, match='Row 2 of the column "a" has 32,768 characters'):
        written("xlsx", {"a": ["x"]}, {"a": ["😀" * 16_384]})
    with pytest.raises(InputError, match="at most 1,048,575 rows"):
        written("xlsx", {"a": [None]}, {"a": pa.nulls(1_048_575)})
    with pytest.raises(InputError, match="at most 16,384 columns"):
        written("xlsx", dict.fromkeys(map(str, range(16_385)), pa.nulls(1)))
    monkeypatch.setattr(xlsx, "MOST_SHEET_BYTES", 1000)
    with pytest.raises(InputError, match="2 GB"):
        written("xlsx", {"a": ["x" * 1000]})


@pytest.mark.parametrize(("classes", "expected"), [([0, 1], [1, 0]), ([0, "unsure"], ["unsure", "0"])])
def test_parquet_keeps_types(classes, expected):
    content = written("parquet", TYPED, TYPED, added={"class": Choices(classes, np.array([1, 0]))})
    assert pq.read_table(io.BytesIO(content)).to_pydict() == {
        k: 2 * v for k, v in (TYPED | {"class": expected}).items()
    }


def test_a_parquet_column_has_one_type():
    assert pq.read_table(io.BytesIO(written("parquet", {"a": ["x"]}, {"a": [1]})))["a"].to_pylist() == ["x", "1"]
    with pytest.raises(InputError, match='"a" is int64 in the first file and string in another'):
        written("parquet", {"a": [1]}, {"a": ["x"]})


def test_an_input_column_gives_way_to_an_added_one():
    content = written("csv", {"p": ["a"], "input_p": ["b"]}, added={"p": np.array([0.5])})
    assert content == b"input_input_p,input_p,p\na,b,0.5\n"


@pytest.mark.parametrize("format", OUTPUT_FORMATS)
def test_no_rows_and_one_row(format):
    read = {
        "csv": lambda content: [tuple(line.split(",")) for line in content.decode().splitlines()],
        "jsonl": lambda content: [("a", "b"), *(tuple(json.loads(line).values()) for line in content.splitlines())],
        "parquet": lambda content: [
            tuple((table := pq.read_table(io.BytesIO(content))).column_names),
            *(tuple(row.values()) for row in table.to_pylist()),
        ],
        "xlsx": lambda content: list(sheet(content).values),
    }[format]
    nothing = written(format, {"a": sliced([])}, added={"b": Choices(["x"], np.zeros(0, int))})
    assert read(nothing) == [("a", "b")]
    write_row(file := io.BytesIO(), format, {"a": "x", "b": "y"})
    assert read(file.getvalue()) == [("a", "b"), ("x", "y")]


def test_a_name_chooses_the_format():
    names = ["a.CSV", "a.txt", "a.ndjson", "a.parquet", "a.XLSX"]
    assert [output_format(Path(name)) for name in names] == ["csv", "csv", "jsonl", "parquet", "xlsx"]
    with pytest.raises(InputError, match=r"not \.xls\."):
        output_format(Path("a.xls"))
