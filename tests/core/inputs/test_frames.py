"""A column gives the answers of its plain values, whatever holds it, in every model and as labels or weights."""

import subprocess
import sys
from decimal import Decimal

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import tallybayes as tb

NUMBERS = [10, None, 0, 9, 3, 14, 7, 21, 5, 2, 30, 11] * 4
WORDS = ["red", None, "blue", "green", "red", "blue"] * 8
Y = [0, 0, 1, 1, 0, 1] * 8


def sliced(values):
    """Chunks, some of which are empty slices from the far end of an array."""
    array = pa.array(values)
    return pa.chunked_array([array[len(array) :], array[:5], array[5:][:0], array[5:], array[len(array) :]])


def decimals(kind):
    return lambda values: pa.array([value if value is None else Decimal(value) for value in values], kind)


EITHER = {
    "Polars objects": lambda values: pl.Series(values, dtype=pl.Object),
    "dictionary": lambda values: pa.array(values).dictionary_encode(),
    "dictionary that holds the null": lambda values: pa.array(values).dictionary_encode("encode"),
    "empty slices": sliced,
    "runs": lambda values: pa.RunEndEncodedArray.from_arrays(np.arange(1, len(values) + 1), pa.array(values)),
    "pandas objects": lambda values: pd.Series(values, dtype=object).fillna(pd.NA),
    "pandas sparse": lambda values: pd.Series(pd.arrays.SparseArray(pd.Series(values).to_numpy())),
    "narwhals": lambda values: nw.from_native(pl.Series(values), series_only=True),
}
OF_NUMBERS = EITHER | {
    "big-endian": lambda values: np.array(values, ">f8"),
    "big-endian pandas": lambda values: pd.Series(np.array(values, ">f4")),
    "long doubles": lambda values: np.array(values, float).astype(np.longdouble),
    "masked": lambda values: np.ma.masked_equal([-1 if value is None else value for value in values], -1),
    "decimal32": decimals(pa.decimal32(5, 2)),
    "decimal64": decimals(pa.decimal64(12, 2)),
    "half floats": lambda values: pa.array(values).cast(pa.float16()),
    "Int128": lambda values: pl.Series(values, dtype=pl.Int128),
}
OF_WORDS = EITHER | {
    "big-endian": lambda values: np.ma.masked_equal(np.array([value or "" for value in values], ">U8"), ""),
    "sparse strings": lambda values: (
        pd.Series(values, dtype=object).astype(pd.SparseDtype(str, "red")).where(pd.notna(values))
    ),
}


def frame_of(column):
    if isinstance(column, np.ndarray):
        return column[:, None]
    if isinstance(column, nw.Series):
        return column.alias("c").to_frame()
    return column.to_frame("c") if hasattr(column, "to_frame") else pa.table({"c": column})


def assert_same_answers(new, X, plain):
    model, expected = new().fit(X, Y), new().fit(plain, Y).predict_proba(plain)
    assert np.ptp(expected[:, 0]) > 0.01
    for rows in slice(None), slice(1, 2), slice(3, 7), slice(48, 48):
        assert_allclose(model.predict_proba(X[rows]), expected[rows])


def naive_table(kind=None):
    return tb.TableNB("naive", columns=kind)


@pytest.mark.parametrize("new", [tb.GaussianNB, tb.BernoulliNB, tb.PoissonNB, tb.CategoricalNB, naive_table])
@pytest.mark.parametrize("form", OF_NUMBERS)
def test_numbers(form, new):
    if new is naive_table and "dictionary" in form:  # A dictionary declares its values to be categories.
        new = lambda: naive_table({"c": "number"})  # noqa: E731
    assert_same_answers(new, frame_of(OF_NUMBERS[form](NUMBERS)), pa.table({"c": NUMBERS}))


@pytest.mark.parametrize("new", [tb.CategoricalNB, naive_table, lambda: tb.TextNB("multinomial")])
@pytest.mark.parametrize("form", OF_WORDS)
def test_words(form, new):
    assert_same_answers(new, frame_of(OF_WORDS[form](WORDS)), pa.table({"c": WORDS}))


@pytest.mark.parametrize("form", OF_NUMBERS)
def test_numbers_as_labels_as_weights_and_in_a_dict(form):
    column, documents = OF_NUMBERS[form]([3, 1, 3, 2, 3, 3]), list("abcdef")
    model = tb.TextNB("multinomial").fit(documents, column, sample_weight=column)
    assert (model.classes_.tolist(), model.class_count_.tolist()) == ([1, 2, 3], [1, 2, 12])
    with pytest.raises(tb.InputError, match="Row 1 has no label"):
        model.fit(documents, OF_NUMBERS[form](NUMBERS[:6]))
    model = naive_table({"c": "number"}).fit({"c": OF_NUMBERS[form](NUMBERS)}, Y)
    assert_allclose(model.predict_proba({"c": NUMBERS}), model.fit({"c": NUMBERS}, Y).predict_proba({"c": NUMBERS}))


@pytest.mark.parametrize("form", OF_WORDS)
def test_words_as_labels_and_as_documents(form):
    words = ["red", "blue", "red", "red", "green", "blue"]
    model = tb.TextNB("multinomial").fit(OF_WORDS[form](words), OF_WORDS[form](words))
    assert model.classes_.tolist() == model.vocabulary_ == ["blue", "green", "red"]
    assert model.class_count_.tolist() == [2, 1, 3]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_booleans_with_gaps_beside_numbers(frame):
    columns = {"a": [True, None, False, True, False, False] * 8, "b": NUMBERS}
    assert_same_answers(tb.GaussianNB, frame(columns), np.array(list(columns.values()), float).T)


def test_lists_and_arrays_load_no_library_of_frames():
    code = """if True:
        import sys, numpy as np
        from tallybayes.matrix.models.categorical import CategoricalModel
        from tallybayes.matrix.models.gaussian import GaussianModel
        from tallybayes.text.model import TextModel
        for form in list, np.array:
            TextModel("multinomial").fit(form(["a", "b"]), form([0, 1]), form([1, 2])).predict(form(["a"]))
            for model in GaussianModel(), CategoricalModel():
                model.fit(form([[1], [2]]), form(["a", "b"])).predict(form([[1]]))
        print({"narwhals", "pandas", "pyarrow"} & sys.modules.keys())
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
