import gzip
import io
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tallybayes import InputError, read

RAW = [
    ("adult_test_noheader.csv", -1, 8127, 2),
    ("bank.xlsx", "y", 11435, 2),
    ("bank_additional_semicolon.csv", "y", 4119, 2),
    ("horse_colic_question_marks.csv", 24, 300, 2),
    ("languages_bom.csv", "language", 10408, 20),
    ("sms.tsv", 1, 5574, 2),
    ("spam_latin1.csv", 1, 5572, 2),
    ("sst_dev_fasttext.txt", None, 1101, 5),
    ("telco_churn.csv", "Churn", 7043, 2),
    ("thucnews_dev.txt", 2, 10000, 10),
    ("titanic.csv", "Survived", 891, 2),
    ("waimai_10k.csv", "label", 11987, 2),
    ("watermelon_gbk.csv", "好瓜", 17, 2),
    ("wisesight_valid.jsonl", "category", 2037, 4),
]
CSV = "size,label\n1,a\n2.5,b\n"
COLUMNS = {"size": [1, 2.5], "label": ["a", "b"]}


@pytest.mark.parametrize(("name", "label", "rows", "classes"), RAW)
def test_files_as_people_saved_them(shared_data, name, label, rows, classes):
    source = read(shared_data / "raw" / name, label=label)
    labels = source.read_all()[source.label]
    assert (len(labels), len(labels.unique()), labels.null_count) == (rows, classes, 0)


def test_a_source_can_be_read_again_and_by_other_libraries(saved):
    source = read(saved(CSV))
    assert pa.Table.from_batches(source).to_pydict() == pa.table(source).to_pydict() == COLUMNS


@pytest.mark.usefixtures("small_blocks")
def test_compressed_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress((CSV + "3,c\n" * 500).encode()))))
    source = read("-")
    assert len(source.read_all()) == len(source.read_all()) == 502


def test_several_files_may_differ_in_spelling_and_order(saved):
    other = saved("Label;Size\nc;3,5\n", "other.csv", "utf-16")
    assert read(saved(CSV), other).read_all().to_pydict() == {"size": [1, 2.5, 3.5], "label": ["a", "b", "c"]}


def test_several_files_need_the_same_columns(saved):
    with pytest.raises(InputError, match=r'other\.csv has no column "size"'):
        read(saved(CSV), saved("weight,label\n1,a\n", "other.csv")).read_all()


def test_assumptions_are_one_line(saved):
    source = read(saved("Prices\n\nday;price\n31/01/2024;1,5\n01/02/2024;2\n"))
    assert source.assumptions.endswith(
        "data.csv: ascii, separated by semicolons, a header, 2 rows above it skipped, decimal commas, "
        "dates with the day first"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"%PDF-1.7\n1 0 obj", "no format"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "no format"),
        (b"PK\x03\x04 not a workbook", "workbook"),
        (b"PAR1\x15 not a table", "Parquet"),
        (gzip.compress(CSV.encode(), mtime=0)[:-9], "cut short"),
    ],
)
def test_what_cannot_be_read_is_refused(table, content, message):
    with pytest.raises(InputError, match=message):
        table(content)


def test_a_misspelt_name_gets_a_suggestion(saved, tmp_path):
    with pytest.raises(InputError, match=r'no column "lable"\. Did you mean "label"'):
        read(saved(CSV), label="lable").read_all()
    with pytest.raises(InputError, match=r'Did you mean "data\.csv"'):
        read(tmp_path / "dta.csv")


@pytest.mark.parametrize("option", [{"encoding": "rot13"}, {"separator": "::"}, {"dates": "ymd"}, {"skip_rows": -1}])
def test_bad_options_are_refused(table, option):
    with pytest.raises(InputError):
        table(CSV, **option)


@pytest.mark.parametrize(("written", "typed"), [(["True", "False"], [True, False]), (["1.0", "0.0"], [1.0, 0.0])])
@pytest.mark.parametrize("order", [1, -1])
def test_a_label_is_one_class_whether_a_file_spells_it_or_types_it(written, typed, order, tmp_path):
    (tmp_path / "a.csv").write_text(f"text,label\ngood,{written[0]}\nslow,{written[1]}\n")
    pq.write_table(pa.table({"text": ["fine", "cold"], "label": typed}), tmp_path / "b.parquet")
    labels = read(*[tmp_path / "a.csv", tmp_path / "b.parquet"][::order]).read_all()["label"].to_pylist()
    assert labels[:2] == labels[2:]
