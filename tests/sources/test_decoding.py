import pytest

import tallybayes
from tallybayes import InputError
from tallybayes.sources import decoding


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "送餐太慢了，菜都凉了，下次不会再点这家"),
        ("big5", "這家餐廳的服務很好，我們下次還會再來"),
        ("cp1252", "Très bon café, “vraiment” à côté de l’hôtel"),
        ("iso8859-2", "Świetna obsługa i śliczny pokój, są też świeże owoce"),
        ("cp850", "Sehr schönes Hotel, die Größe der Zimmer war für uns völlig genügend"),
        ("mac-roman", "Sehr schönes Hotel, die Größe der Zimmer war für uns völlig genügend"),
        ("cp866", "Очень хороший отель, завтрак вкусный, персонал вежливый"),
        ("cp1252", "I don’t know why it’s £5 more than the last time"),
        ("utf-8-sig", "naïve 好"),
        ("utf-16", "naïve 好"),
        ("utf-16-le", "plain words"),
    ],
)
@pytest.mark.usefixtures("small_blocks")
def test_encodings(table, encoding, text):
    content = "label,text\n" + f'a,"{text}"\n' * 30
    assert table(content.encode(encoding)) == {"label": ["a"] * 30, "text": [text] * 30}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.usefixtures("small_blocks")
def test_the_first_accent_may_come_late(table, encoding):
    content = "label,text\n" + "a,plain\n" * 10_000 + "b,un café très apprécié\n"
    assert table(content.encode(encoding))["text"][-1] == "un café très apprécié"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.usefixtures("small_blocks")
def test_line_ends(table, end):
    assert table(end.join(["size,label", *["1,abc"] * 200])) == {"size": [1] * 200, "label": ["abc"] * 200}


def test_a_wrong_encoding_is_named_by_line(table):
    with pytest.raises(InputError, match="line 3: the text is not valid utf-8"):
        table(b"label,text\na,b\nc,caf\xe9\n", encoding="utf-8")


@pytest.mark.usefixtures("small_blocks")
def test_a_row_has_a_limit(table, monkeypatch):
    monkeypatch.setattr(decoding, "MOST_ROW_BYTES", 1000)
    with pytest.raises(InputError, match="line 3: the row is longer than the limit"):
        table("label,text\na,b\nc," + "x" * 5000)


def test_stray_escapes_are_no_text(table):
    with pytest.raises(InputError, match="no format"):
        table(b"\0\0\x1b.J\x0ea\x1bN+\x1b$B")


@pytest.mark.parametrize("line", ["très bon café à Genève\n", "送餐太慢了\n"])
def test_utf8_with_a_stray_byte_is_refused_at_its_line(tmp_path, line):
    (tmp_path / "a.txt").write_bytes((line * 30).encode() + b"caf\xe9\n")
    with pytest.raises(tallybayes.InputError, match="line 31: the text is not valid utf-8"):
        tallybayes.read(tmp_path / "a.txt").read_all()


def test_an_encoding_that_shows_late_is_named_and_loses_no_row(tmp_path, monkeypatch):
    monkeypatch.setattr("tallybayes.sources.decoding.BLOCK_BYTES", 1 << 16)
    (tmp_path / "a.csv").write_bytes(b"x,n\n" + b"1,plain\n" * 20_000 + "1,中文\n".encode() + b"1,caf\xe9\n")
    with pytest.warns(UserWarning, match="is read as .* after line"):
        assert len(tallybayes.read(tmp_path / "a.csv").read_all()) == 20_002
