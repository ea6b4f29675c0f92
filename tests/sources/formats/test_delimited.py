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


def test_a_total_is_pointed_out(table):
    with pytest.warns(ReadingWarning, match="looks like a total"):
        table("name,size,label\nx,1,a\ny,2,b\nTotal,3,\n")


def test_long_documents_of_many_lines(table, monkeypatch):
    monkeypatch.setattr("tallybayes.sources.decoding.BLOCK_BYTES", 1 << 23)
    document = "a; line, of; text\n" * 20_000 + "end"
    assert table("kind,words\n" + f'a,"{document}"\n' * 3) == {"kind": ["a"] * 3, "words": [document] * 3}
