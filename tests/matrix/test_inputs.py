"""Every form of input gives the same model, and bad input a clear error."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from tallybayes import BernoulliNB, CategoricalNB, GaussianNB, InputError, ModelFileError, MultinomialNB, load
from tallybayes.core.storage.modelfile import write_record
from tallybayes.matrix.inputs import reading

X = np.random.default_rng(0).integers(4, size=(40, 3)).astype(float)
Y = np.arange(40) % 3
GAPS = np.where(np.arange(120).reshape(40, 3) % 7 == 0, np.nan, X)


def by_name(array):
    return {name: array[:, at].copy() for at, name in enumerate("abc")}


@pytest.mark.parametrize("dtype", ["f4", "i8", "i4", "u1", "f2", "i1", "u8", ">f8", "longdouble", "O", "U3"])
def test_any_type_of_number(dtype):
    model = MultinomialNB().fit(X.astype(dtype), Y)
    assert_allclose(model.feature_count_, MultinomialNB().fit(X, Y).feature_count_)


def test_booleans():
    assert_allclose(BernoulliNB().fit(X > 0, Y).feature_count_, BernoulliNB().fit(X, Y).feature_count_)
    assert_allclose(
        BernoulliNB().fit(pa.table(by_name(X > 0)), Y).feature_count_, BernoulliNB().fit(X, Y).feature_count_
    )


DENSE = {
    "list": lambda a: a.tolist(),
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "masked": lambda a: np.ma.array(np.nan_to_num(a, nan=-9), mask=np.isnan(a)),
    "pandas": lambda a: pd.DataFrame(a, index=np.arange(len(a))[::-1] / 2),
    "nullable": lambda a: pd.DataFrame(by_name(a)).astype({"a": "Int64", "b": "Float32"}),
    "polars": lambda a: pl.DataFrame(by_name(a)).fill_nan(None),
    "arrow": lambda a: pa.table(by_name(a)),
    "polars in one array": lambda a: pl.DataFrame(np.asfortranarray(a), schema=list("abc"), orient="row"),
    "arrow in chunks": lambda a: pa.concat_tables(pa.table(by_name(part)) for part in (a[:7], a[:0], a[7:])),
    "arrow of other types": lambda a: pa.table(
        {name: pa.array(cells, from_pandas=True) for name, cells in by_name(a).items()}
    ).cast(pa.schema({"a": pa.int8(), "b": pa.float16(), "c": pa.uint64()})),
    "record batch": lambda a: pa.record_batch(by_name(a)),
}


@pytest.mark.parametrize("new", [GaussianNB, BernoulliNB, CategoricalNB])
@pytest.mark.parametrize("form", DENSE)
@pytest.mark.parametrize("small_frame", [0, 1000])
def test_any_dense_form(new, form, small_frame, monkeypatch):
    monkeypatch.setattr(reading, "_SMALL_CELLS", small_frame)
    model, expected = new().fit(DENSE[form](GAPS), Y), new().fit(GAPS, Y).predict_proba(GAPS)
    assert_allclose(model.predict_proba(DENSE[form](GAPS[:1])), expected[:1])
    assert_allclose(model.predict_proba(DENSE[form](GAPS)), expected)


@pytest.mark.parametrize("form", ["csc_matrix", "coo_array", "lil_array", "dok_matrix", "bsr_array", "csr_matrix"])
def test_any_sparse_form(form):
    rows = getattr(sparse, form)(X.astype(np.int16))
    assert_allclose(GaussianNB().fit(rows, Y).predict_proba(rows), GaussianNB().fit(X, Y).predict_proba(X))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, lambda c: pd.DataFrame(c, dtype="category")])
def test_categories_in_frames(frame):
    columns = {"colour": ["red", "red", None, "blue"] * 10, "size": [1, 2, 2, 3] * 10}
    rows, y = list(zip(*columns.values(), strict=True)), [0, 0, 1, 1] * 10
    model = CategoricalNB().fit(frame(columns), y)
    assert [values.tolist() for values in model.categories_] == [["blue", "red"], [1, 2, 3]]
    expected = CategoricalNB().fit(rows, y).predict_proba(rows)
    assert_allclose(model.predict_proba(frame(columns)), expected)
    assert_allclose(model.predict_proba(frame(columns)[:3]), expected[:3])


@pytest.mark.parametrize("new", [GaussianNB, MultinomialNB, CategoricalNB])
def test_no_rows_give_no_predictions_and_change_nothing(new):
    model = new().fit(X, Y).partial_fit(X[:0], Y[:0]).forget(X[:0], Y[:0])
    assert model.predict_proba(X[:0]).shape == (0, 3)
    assert model.class_count_.sum() == 40
    with pytest.raises(InputError, match="nothing to learn"):
        new().fit(X[:0], Y[:0])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([1, 2, 3], "Expected 2D array"),
        ([[1, 2, 3], [1]], "same number of values"),
        ([[1, 2]], "X has 2 features"),
        ([[1, "many", 3]], 'Column 1 holds "many"'),
        ([[1, 2, 1e200]], "row 0, column 2 is 1e\\+200"),
        (sparse.csr_array([[0, 0, 0], [0, -1.0, 0]]), "row 1, column 1 is -1"),
        (np.array([["2020-01-01"] * 3], "M8[D]"), "dates"),
        (pd.DataFrame([[1, 2, 3]], columns=list("aba")), 'several are named "a"'),
        (pa.table({"a": [1], "b": ["many"], "c": [3]}), 'Column "b" holds "many"'),
        (pl.LazyFrame({"a": [1]}), "lazy"),
    ],
)
def test_bad_rows_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        MultinomialNB().fit(X, Y).predict(rows)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(("part", "place", "value"), [("indices", 5, 99), ("indices", 0, -1), ("indptr", 1, 10**6)])
def test_a_corrupt_sparse_matrix_never_reaches_a_kernel(form, part, place, value):
    rows = form(X)
    getattr(rows, part)[place] = value
    for use in (lambda: GaussianNB().fit(rows, Y), lambda: MultinomialNB().fit(X, Y).predict(rows)):
        with pytest.raises(InputError, match="corrupt"):
            use()


@pytest.mark.parametrize("new", [GaussianNB, MultinomialNB])
def test_what_would_not_fit_in_memory_or_in_a_float_is_refused(new):
    with pytest.raises(InputError, match="fewer classes or fewer columns"):
        new().fit(sparse.csr_array((40, 2**45)), Y)
    with pytest.raises(InputError, match="sample_weight is 1e"):
        new().fit(X, Y, np.full(40, 1e300))


def test_bernoulli_without_a_threshold_needs_zeros_and_ones():
    with pytest.raises(InputError, match="from 0 to 1"):
        BernoulliNB(binarize=None).fit(X, Y)


def test_models_of_other_columns_or_thresholds_do_not_merge():
    with pytest.raises(InputError, match="features"):
        GaussianNB().fit(X, Y).merge(GaussianNB().fit(X[:, :2], Y))
    with pytest.raises(InputError, match="binarize"):
        BernoulliNB().fit(X, Y).merge(BernoulliNB(binarize=1).fit(X, Y))


@pytest.mark.parametrize(
    ("new", "name", "value"),
    [
        (GaussianNB, "columns", 4),
        (GaussianNB, "moments", -np.ones((3, 3, 9))),
        (MultinomialNB, "sums", np.ones((3, 2))),
        (MultinomialNB, "totals", np.zeros(3)),
        (CategoricalNB, "column", np.full(12, 3)),
        (CategoricalNB, "values", np.zeros(12, int)),
    ],
)
def test_an_impossible_record_is_refused(new, name, value, tmp_path):
    record = new().fit(X, Y)._to_record()
    record["tally"][name] = value
    write_record(tmp_path / "model.tally", record)
    with pytest.raises(ModelFileError):
        load(tmp_path / "model.tally")


@pytest.mark.parametrize("new", [GaussianNB, BernoulliNB, CategoricalNB])
def test_memory_holds_no_copy_of_the_rows_and_no_scores_for_them_all(new):
    rows, y = np.ones((200_000, 30)), np.arange(200_000) % 30
    model = new(n_jobs=2).fit(rows, y)
    model.predict(rows[:2])
    tracemalloc.start()
    model.fit(rows, y).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 8


def test_a_subclass_of_a_frame_keeps_its_names():
    class Mine(pl.DataFrame):
        pass

    with pytest.raises(InputError, match="order"):
        GaussianNB().fit(Mine(by_name(X)), Y).predict(Mine(dict(reversed(by_name(X).items()))))


@pytest.mark.parametrize("kind", [pl.Int128, pl.Boolean])
def test_a_large_polars_frame_reads_as_a_small_one(kind, monkeypatch):
    frame = pl.DataFrame(by_name(X)).with_columns(pl.col("a").cast(pl.Int32).cast(kind))
    small = GaussianNB().fit(frame, Y).theta_
    monkeypatch.setattr(reading, "_SMALL_CELLS", 0)
    assert_allclose(GaussianNB().fit(frame, Y).theta_, small)


@pytest.mark.parametrize("form", [pa.table, pl.DataFrame])
def test_dates_in_a_frame_are_refused(form):
    with pytest.raises(InputError, match="dates or times"):
        GaussianNB().fit(form({"a": X[:, 0], "b": np.arange(40).astype("M8[D]")}), Y)


def test_a_list_of_categories_means_the_same_at_any_length():
    rows, labels = [[-1], [2], [None]] * 10, [0, 1, 0] * 10
    assert CategoricalNB().fit(rows[:18], labels[:18]).predict(rows).tolist() == labels


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
def test_a_sparse_matrix_may_have_no_rows(form):
    assert MultinomialNB().fit(X, Y).predict_proba(form((0, 3))).shape == (0, 3)


def test_an_arrow_column_may_hold_an_empty_slice():
    labels = pa.array(Y + 5000)
    model = GaussianNB().fit(X, pa.chunked_array([labels[:7], labels[7:7], labels[7:]]))
    assert model.class_count_.tolist() == [14, 13, 13]
