from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tallybayes import InputError, read
from tallybayes.sources.formats.choice import open_part
from tallybayes.sources.log import ReadingWarning, ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin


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
        read(tmp_path / "a.xlsx", sheet="order").read_all()


def test_parquet_keeps_its_types(tmp_path):
    columns = {"size": [1, None], "code": ["12", "NA"], "label": [0, 1]}
    pq.write_table(pa.table(columns | {"code": pa.array(columns["code"]).dictionary_encode()}), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet").read_all().to_pydict() == columns


def test_fasttext(table):
    content = "__label__a one, two\n\n__label__b\tthree\nfour __label__c\nno label\n"
    assert table(content, "a.txt") == {
        "label": ["a", "b", "c", None],
        "text": ["one, two", "three", "four", "no label"],
    }
    for line in ("four __label__b five\n", "__label__b\u3000four five\n"):
        assert table(line, "a.txt") == {"label": ["b"], "text": ["four five"]}


@pytest.mark.parametrize(
    "line", ["__label__a,__label__b x y", "__label__a, __label__b x y", "__label__a x __label__b y"]
)
def test_fasttext_with_several_labels(saved, line):
    path = saved(f"__label__c one\n{line}\nnone\n__label__c a__label__b\n", "a.txt")
    [batch] = open_part(Origin(str(path)), ReadOptions(), ReadLog()).batches
    assert batch.to_pydict() == {"label": [["c"], ["a", "b"], [], ["c"]], "text": ["one", "x y", "none", "a__label__b"]}
    with pytest.raises(InputError, match="several labels"):
        read(path).read_all()


def test_what_pandas_and_spark_leave_in_parquet(tmp_path):
    columns = {"until": [datetime(9999, 12, 31)], "label": ["a"]}
    table = pa.table(columns | {"__index_level_0__": [7]})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(tmp_path / "a.parquet").read_all().to_pydict() == columns


@pytest.mark.parametrize("short", [0, 500])
def test_parquet_that_repeats_long_texts_comes_in_batches_of_the_usual_size(tmp_path, short):
    texts = pa.array(["", *(f"{i:10000}" for i in range(50))]).take([0] * short + [*range(1, 51)] * 100)
    pq.write_table(pa.table({"text": texts}), tmp_path / "a.parquet")
    batches = [*open_part(Origin(str(tmp_path / "a.parquet")), ReadOptions(), ReadLog()).batches]
    assert max(batch.nbytes for batch in batches) < 10e6
    assert pa.Table.from_batches(batches)["text"].combine_chunks() == texts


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
        read(tmp_path / "far.xlsx").read_all()


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_partition_folders_are_columns(tmp_path, format):
    import pyarrow.dataset

    columns = {"year": [2023, 2024, 2024], "city": ["a/b c", "Oslo", None], "size": [1, 2, 3], "label": ["a", "b", "a"]}
    pyarrow.dataset.write_dataset(
        pa.table(columns), tmp_path, format=format, partitioning=["year", "city"], partitioning_flavor="hive"
    )
    (tmp_path / "_SUCCESS").touch()
    assert read(tmp_path).read_all().to_pydict() == columns
