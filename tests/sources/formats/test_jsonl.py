import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tallybayes
from tallybayes import InputError
from tallybayes.sources.formats.choice import open_part
from tallybayes.sources.formats.json_strings import LIST_MARK, with_strings
from tallybayes.sources.log import ReadingWarning, ReadLog
from tallybayes.sources.options import ReadOptions
from tallybayes.sources.origin import Origin
from tallybayes.sources.part import ORIGINAL

texts = st.text('a1:,"\\{}[] \né😀', max_size=5)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2))


@given(st.lists(st.dictionaries(texts, values, max_size=4), max_size=4), st.sampled_from([(",", ":"), (" , ", " : ")]))
def test_each_value_becomes_its_own_text(rows, separators):
    def text(value):
        written = json.dumps(value, separators=separators)
        return value if isinstance(value, str | None) else LIST_MARK * isinstance(value, list) + written

    content = "".join(f" {json.dumps(row, separators=separators)}\n" for row in rows).encode()
    lines, spans, regular = with_strings(content)
    assert regular
    assert [json.loads(content[start:end]) for start, end in spans.reshape(-1, 2)] == rows
    assert [*map(json.loads, lines.tobytes().splitlines())] == [{k: text(v) for k, v in row.items()} for row in rows]


@given(st.lists(st.sampled_from([*'{}":,\\-0.e\n ', '"a"', "1", "true", "fals", "null", '{"a":']), max_size=8))
def test_only_json_is_read(saved, pieces):
    content = '{"a": 1}\n{"a":' + "".join(pieces) + "}\n"
    try:
        expected = [json.loads(line, strict=False) for line in content.splitlines() if line.strip()]
    except ValueError:
        expected = None
    try:
        [batch] = batches(saved(content, "a.jsonl"))
    except InputError:
        assert expected is None
    else:
        # The inside of a nested object is not looked into.
        assert expected or batch["a"][-1].as_py().startswith("{")
        assert not expected or [json.loads(text) for text in batch[ORIGINAL].to_pylist()] == expected


def batches(path):
    return [*open_part(Origin(str(path)), ReadOptions(), ReadLog()).batches]


@pytest.mark.parametrize("form", ["{}\n\n{}\n", "[{},\n{}]"])
def test_json(table, form):
    content = form.format('{"n": 1, "text": "\\u597d\\ud83d", "label": 1}', '{"label": "2", "n": 2.5, "ok": true}')
    assert table(content, "a.txt") == {"n": [1, 2.5], "text": ["好?", None], "label": ["1", "2"], "ok": [None, True]}


@pytest.mark.parametrize("odd", ["null", "-Infinity", '"\\udc00"', '"a\tb"'])
def test_cells_are_as_written_whichever_parser_reads_them(saved, odd):
    cells = ["2.50", "1E5", "12345678901234567890123", "false", "NaN", '{"b": [1,2]}']
    [batch] = batches(saved("".join(f'{{"a": {cell}}}\n' for cell in [*cells, '"2024-01-31"', odd]), "a.jsonl"))
    batch.validate(full=True)
    assert batch["a"].to_pylist()[:-1] == [*cells, "2024-01-31"]


def test_lists(saved, table):
    content = '{"one": ["a"], "more": ["a", 1]}\n{"one": [], "more": "b"}\n{"one": "[c]", "more": []}\n'
    [batch] = batches(saved(content, "a.jsonl"))
    assert batch["more"].to_pylist() == [["a", "1"], ["b"], []]
    assert table(content, "a.jsonl") == {"one": ["a", None, "[c]"], "more": ['["a", "1"]', "b", None]}


@pytest.mark.parametrize("before", [1, 300])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"label": ', "this is not JSON"),
        ('{"label": 01}', "this is not JSON"),
        ('{"label": [a]}', "this is not JSON"),
        ('{"label": 1}{"label": 1}', "this is not JSON"),
        ("3", "each row must be an object"),
        ('{"a":' * 100_000, "the JSON is nested too deeply"),
    ],
    ids=range(6),
)
def test_bad_json_is_named_by_its_line(table, before, line, message):
    with pytest.raises(InputError, match=f"line {before + 1}: {message}"):
        table('{"label": "a"}\n' * before + line, "a.jsonl")


def test_limits(table):
    with pytest.raises(InputError, match="several labels"):
        table('{"label": ["a", "b"]}', "a.jsonl")
    with pytest.raises(InputError, match="more than 500 levels"):
        table('{"a":' + "[" * 501 + "]" * 501 + "}", "a.jsonl")
    with pytest.raises(InputError, match="Give the rows the same few keys"):
        table("".join(f'{{"{i}": 1}}\n' for i in range(15_000)), "a.jsonl")


@pytest.mark.usefixtures("small_blocks")
def test_a_late_key_is_counted(table):
    with pytest.warns(ReadingWarning, match='40 rows with the key "late"'):
        assert list(table('{"label": "a"}\n' * 50 + '{"label": "a", "late": 1}\n' * 40, "a.jsonl")) == ["label"]


@pytest.mark.parametrize("before", [1, 5000])
def test_a_key_in_other_letter_case_is_the_same_column(tmp_path, monkeypatch, before):
    monkeypatch.setattr("tallybayes.sources.decoding.BLOCK_BYTES", 1 << 12)
    (tmp_path / "a.jsonl").write_text('{"text": "a", "id": 1, "ID": 2}\n' * before + '{"Text": "b", "id": 3}\n')
    table = tallybayes.read(tmp_path / "a.jsonl", kinds={"text": "text"}).read_all()
    assert (table.column_names, table["text"][-1].as_py()) == (["text", "id", "ID"], "b")
