import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from tallybayes import InputError
from tallybayes.core.inputs.factorize import count_codes
from tallybayes.core.inputs.labels import read_labels

WORDS = np.array(["b", "a", "a long label", "好", ""])
VALUES = {
    "small integers": np.array([3, 0, 7]),
    "negative bytes": np.array([-128, 127, 5], np.int8),
    "large integers": np.array([2**63 + 1, 2**63, 0], np.uint64),
    "many integers": np.arange(5000) * 10**6,
    "booleans": np.array([True, False]),
    "floats": np.array([0.0, -0.0, 2.5]),
    "strings": WORDS,
    "bytes": np.array([b"abc", b"ab", b"b"]),
    "objects": WORDS.astype(object),
    "dates": np.array(["2020-01-02", "1999-01-01"], "M8[ns]"),
}


@pytest.mark.parametrize("rows", [1, 100, 40_000])
@pytest.mark.parametrize("name", VALUES)
def test_labels_of_an_array_are_numpys_unique_values(name, rows):
    y = np.random.default_rng(0).choice(VALUES[name], 2 * rows)[::2]
    labels, (values, codes) = read_labels(y), np.unique(y, return_inverse=True)
    assert labels.values.dtype == y.dtype
    assert_array_equal(labels.values, values)
    assert_array_equal(labels.codes, codes)
    assert_array_equal(count_codes(labels.codes, len(values)), np.bincount(codes))


COLUMNS = [
    list,
    pd.Series,
    pl.Series,
    pa.array,
    lambda y: pd.Series(y, dtype="category").cat.add_categories([y[0] * 50]),
    lambda y: pa.chunked_array([y[:3], y[3:]]).dictionary_encode(),
]


@pytest.mark.parametrize("rows", [10, 40_000])
@pytest.mark.parametrize("column", COLUMNS)
@pytest.mark.parametrize("spell", [int, "class {}".format])
def test_any_column_gives_the_same_labels(column, spell, rows):
    y = [spell(1 + row * row % 7) for row in range(rows)]
    labels = read_labels(column(y))
    assert labels.values.tolist() == sorted(set(y))
    assert labels.values[labels.codes].tolist() == y


@pytest.mark.parametrize("rows", [10, 40_000])
@pytest.mark.parametrize("column", [list, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize("label", [1, "a"])
def test_a_missing_label_is_refused_by_its_row(column, label, rows):
    with pytest.raises(InputError, match="Row 5 has no label"):
        read_labels(column([label] * 5 + [None] + [label] * rows))
