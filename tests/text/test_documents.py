import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from tallybayes import InputError
from tallybayes.text.tokenize.documents import read_documents

TEXTS = ["good", None, "很好", "", "good"]
FORMS = {
    "tuple": tuple,
    "generator": lambda texts: (text for text in texts),
    "objects": lambda texts: np.array(texts, dtype=object),
    "fixed width": lambda texts: np.array([text or "" for text in texts]),
    "numpy strings": lambda texts: np.array(texts, dtype=np.dtypes.StringDType(na_object=None)),
    "one-column array": lambda texts: np.array(texts, dtype=object)[:, None],
    "masked": lambda texts: np.ma.masked_equal(np.array([text or "hidden" for text in texts]), "hidden"),
    "pandas": lambda texts: pd.Series(texts, index=range(9, 4, -1)),
    "pandas objects": lambda texts: pd.Series(texts, dtype=object).fillna(pd.NA),
    "pandas python strings": lambda texts: pd.Series(texts, dtype="string[python]"),
    "pandas categories": lambda texts: pd.Series(texts, dtype="category"),
    "pandas frame": lambda texts: pd.DataFrame({"text": texts}),
    "polars": pl.Series,
    "polars categories": lambda texts: pl.Series(texts, dtype=pl.Categorical),
    "polars frame": lambda texts: pl.DataFrame({"text": texts}),
    "arrow": pa.array,
    "arrow slice": lambda texts: pa.array(["x", None, "y", *texts, "z"])[3:-1],
    "arrow chunks": lambda texts: pa.chunked_array([texts[:2], [], texts[2:]], pa.large_string()),
    "arrow table": lambda texts: pa.table({"text": texts}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_column_gives_the_same_documents(form):
    documents = read_documents(FORMS[form](TEXTS))
    assert [documents.text(place) for place in range(len(documents))] == [text or "" for text in TEXTS]


@pytest.mark.parametrize("empty", [[], pa.array([], pa.string()), pd.Series([], dtype=str), iter([])])
def test_no_documents(empty):
    assert len(read_documents(empty)) == 0


def test_a_null_is_empty_even_if_arrow_keeps_bytes_under_it():
    _, offsets, data = pa.array(["kept", "hidden"]).buffers()
    column = pa.Array.from_buffers(pa.string(), 2, [pa.py_buffer(b"\x01"), offsets, data])
    assert read_documents(column).text(1) == ""


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("one string", r'not one string. For a single document, pass \["one string"\]'),
        (pd.DataFrame({"a": ["x"], "b": ["y"]}), r'as in frame\[name\]. This has the columns "a", "b"'),
        (pa.table({"a": ["x"], "b": ["y"]}), "one column of text"),
        (sparse.eye_array(3), "for counts use MultinomialNB"),
        (["fine", 3], "Document 1 is 3, of type int"),
        (pa.array([1.5]), "Document 0 is 1.5"),
        ([b"bytes"], "Decode it first"),
        ([["split", "already"]], "must be a string"),
        ({"a": "b"}, "not as dict"),
        (None, "not as NoneType"),
    ],
)
def test_what_is_no_column_of_text_is_refused(X, message):
    with pytest.raises(InputError, match=message):
        read_documents(X)
