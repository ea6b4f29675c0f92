import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallybayes import InputError, read
from tallybayes.sources.log import ReadingWarning

pytestmark = pytest.mark.usefixtures("small_blocks")

cells = st.text('ab é好",;\t\n', max_size=150).map(lambda text: f"<{text}>")


@given(st.lists(cells, min_size=1, max_size=12), st.sampled_from(",;|"), st.sampled_from([0, csv.QUOTE_ALL]))
def test_what_a_csv_writer_wrote_is_read_back(table, texts, separator, quoting):
    written = io.StringIO()
    csv.writer(written, delimiter=separator, quoting=quoting).writerows([("label", "text"), *(("a", t) for t in texts)])
    assert table(written.getvalue(), separator=separator, encoding="utf-8")["text"] == texts


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", ", "])
def test_separators(table, separator):
    rows = [("label", "text"), ("a", '"one, two; three"'), ("b", '"say ""hi""\nagain"')]
    assert table("".join(separator.join(row) + "\n" for row in rows))["text"] == ["one, two; three", 'say "hi"\nagain']


@pytest.mark.filterwarnings("ignore:.*stray quotes")
@pytest.mark.parametrize("before", [0, 100])
@pytest.mark.parametrize("texts", [['"open', "plain", 'shut"'], ['"Hi" she said', '5" disk', '"open']])
def test_stray_quotes_in_a_tsv_lose_no_row(table, before, texts):
    content = "a\tplain\n" * before + "".join(f"a\t{text}\n" for text in texts)
    assert table(content, "data.tsv")["2"][before:] == texts


def test_an_unclosed_quote_in_a_csv_swallows_no_row(table):
    with pytest.warns(ReadingWarning, match="stray quotes.* line 2"):
        read_back = table('label,text\na,"never closed\n' + "b,plain\n" * 100 + 'c,"quoted, well"\n')
    assert read_back["text"] == ["never closed", *["plain"] * 100, "quoted, well"]


@pytest.mark.parametrize(("row", "cells"), [("a,b,c", "3 cells"), ("a", "1 cell")])
def test_a_ragged_row_is_named_by_its_line(table, row, cells):
    with pytest.raises(InputError, match=f"line 203: the row has {cells}, but the table has 2 columns"):
        table("label,text\n" + 'a,"two\nlines"\n' * 100 + f"\n{row}\n")


def test_a_header_is_not_taken_for_a_title_when_most_rows_are_ragged(table):
    with pytest.raises(InputError, match="line 2: the row has 3 cells"):
        table("label,text\n" + "a,well, fine\nb,no, thanks\n" * 3)


def test_blank_rows_and_repeated_headers_are_counted(saved):
    with pytest.warns(ReadingWarning) as warned:
        sizes = read(saved("size,label\n1,a\n\n,\n  \nsize,label\n2,b,\n")).read_all()["size"]
    assert sizes.to_pylist() == [1, 2]
    assert [str(w.message).split(": ")[1] for w in warned] == [
        "2 blank rows skipped.",
        "1 repeated header row skipped.",
    ]


@pytest.mark.parametrize("count", [2, 200])
@pytest.mark.parametrize("name", ["Total", "Grand total:", "TOTAL (all)", "合计"])
def test_a_total_is_skipped(table, name, count):
    with pytest.warns(ReadingWarning, match="1 row at the end skipped"):
        columns = table("name;size;label\n" + "x;1,5;a\n" * count + f"{name};{count * 3 // 2},0;\n")
    assert columns["size"] == [1.5] * count


def test_a_total_that_adds_nothing_up_is_data(table):
    with pytest.warns(ReadingWarning, match="looks like a total"):
        assert table("name,size,label\nShell,1,a\nEsso,2,b\nTotal,4,a\n")["size"] == [1, 2, 4]
    assert len(table("name,size,label\n" + "x,1,a\nx,2,a\nTotal,3,a\n" * 100 + "x,1,a\n")["size"]) == 301


PAYMENTS = "day,shop,amount,code\n" + "2024-03-01,x,18.00,A0\n" * 10


@pytest.mark.parametrize("name", ["data.csv", "data.txt"])
@pytest.mark.parametrize(
    "notes",
    ["Note: keep this\n" * 20, "Account,12\n" * 20, "Made; by, us\nName: x\n\n" * 8, "a,b,c,d\n" + "Note\n" * 40],
)
def test_notes_may_outnumber_the_rows(table, monkeypatch, notes, name):
    monkeypatch.setattr("tallybayes.sources.decoding.BLOCK_BYTES", 1 << 23)
    assert table(notes + PAYMENTS, name) == table(PAYMENTS)


@pytest.mark.parametrize("notes", ["Opening balance,,1.00\n" * 5, "Key,value,,\n" * 20, "Key,a,b,c\n" * 20])
@pytest.mark.parametrize("rows", [2, 10])
def test_a_summary_above_a_blank_line(table, monkeypatch, notes, rows):
    monkeypatch.setattr("tallybayes.sources.decoding.BLOCK_BYTES", 1 << 23)
    payments = "".join(PAYMENTS.splitlines(True)[: rows + 1])
    assert table(f"{notes}\n{payments}") == table(payments)


@pytest.mark.parametrize("row", ["2024-03-01\t,x,18.00,A0\t,", '2024-03-01,x,18.00,"\tA0"', "2024-03-01,x,18.00,A0,"])
def test_padding_tabs_and_a_last_separator(table, row):
    assert table("day,shop,amount,code\n" + f"{row}\n" * 10) == table(PAYMENTS)


@pytest.mark.parametrize("gap", ["\n", "----------\n"])
def test_notes_below_the_table(table, gap):
    with pytest.warns(ReadingWarning, match="of notes below the table skipped"):
        assert table(PAYMENTS + gap + "10 rows\nBalance,180\n") == table(PAYMENTS)
    with pytest.raises(InputError, match="the row has 1 cell"):
        table(PAYMENTS + gap + "10 rows\n" + PAYMENTS)
    with pytest.raises(InputError, match="line 12: the row has 2 cells"):
        table(PAYMENTS + "2024-03-01,x")


@pytest.mark.parametrize(
    "form", ["{} {} {}\n", "  {:<12}{:>6}   {} \r\n", "{}\t {}  \t{}\n", '"{}" {} "{}"\n'], ids=range(4)
)
def test_columns_separated_by_spaces(table, form):
    city = "Rome" if form == "{} {} {}\n" else "New York"
    rows = [("city", "size", "label"), *[(city, 1.5, "a"), ("Oslo", -20, "b")] * 20]
    expected = {"city": [city, "Oslo"] * 20, "size": [1.5, -20] * 20, "label": ["a", "b"] * 20}
    content = "".join(form.format(*row) for row in rows)
    if "\t" in form:
        content = content.replace("Oslo\t ", "Oslo  ").replace(city, "Rome")
        expected["city"] = ["Rome", "Oslo"] * 20
    assert table(content, "a.dat") == table(content, separator=" ") == expected


def test_spaces_with_no_header_or_with_the_names_of_rows(table):
    assert table("1  2.5 a\n10 3   b\n7  4   a\n", "a.txt") == {"1": [1, 10, 7], "2": [2.5, 3, 4], "3": ["a", "b", "a"]}
    assert table('18.0   8\t"a car"\n15.0  12\t"a van"\n' * 2, "a.txt")["3"] == ["a car", "a van"] * 2
    assert list(table('"size" "label"\n"1" 5.1 "a"\n"2" 4.9 "b"\n', "a.txt")) == ["1", "size", "label"]


def test_lines_of_as_many_words_are_still_texts(table):
    assert table("slow food\ncold soup\nkind staff\n", "a.txt") == {"text": ["slow food", "cold soup", "kind staff"]}


@pytest.mark.parametrize("cell", [",", '"",', "a,"])
def test_a_row_of_too_many_cells_is_refused_without_making_them(table, cell):
    with pytest.raises(InputError, match="limit of 20,000 columns"):
        table(cell * 100_000)
    with pytest.raises(InputError, match="line 12: the row has over 20,000 cells"):
        table(PAYMENTS + cell * 100_000)


def test_long_documents_of_many_lines(table, monkeypatch):
    monkeypatch.setattr("tallybayes.sources.decoding.BLOCK_BYTES", 1 << 23)
    document = "a; line, of; text\n" * 20_000 + "end"
    assert table("kind,words\n" + f'a,"{document}"\n' * 3) == {"kind": ["a"] * 3, "words": [document] * 3}
