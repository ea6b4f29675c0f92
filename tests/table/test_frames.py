from collections import namedtuple
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from tallybayes import InputError, TableNB
from tallybayes.schema.matching import cell_text
from tallybayes.schema.record import Schema
from tallybayes.schema.units import Units
from tallybayes.table.inputs.columns import as_arrow, numbers
from tallybayes.table.inputs.frame import Frame
from tallybayes.table.inputs.parsing import parsed

FORMS = {
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "batch": pa.RecordBatch.from_pandas,
    "chunks": lambda X: pa.Table.from_batches(pa.Table.from_pandas(X).to_batches(97)),
    "dicts": lambda X: X.to_dict("records"),
    "lists": lambda X: X.to_dict("list"),
    "objects": lambda X: X.astype(object),
    "nullable": lambda X: X.convert_dtypes(),
    "categorical": lambda X: X.astype({"plan": "category"}),
    "polars categorical": lambda X: pl.from_pandas(X).cast({"plan": pl.Categorical}),
    "nanoseconds": lambda X: X.astype({"joined": "datetime64[ns]", "visits": "float32"}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_same_model(customers, form):
    X, y = customers(400)
    model, other = TableNB().fit(X, y), TableNB().fit(FORMS[form](X), y)
    assert other.columns_ == model.columns_
    for rows in (X, X[:1], X[:0]):
        np.testing.assert_allclose(
            other.predict_proba(FORMS[form](rows) if len(rows) else rows), model.predict_proba(rows), atol=1e-9
        )


def test_columns_are_matched_by_name_or_else_by_place(customers):
    X, y = customers(400)
    model = TableNB().fit(X, y)
    expected, Row = model.predict_proba(X), namedtuple("Row", X.columns[::-1])
    strings = X.astype(object).where(X.notna(), "").astype(str)
    named = [Row(*row[::-1]) for row in X.to_numpy(object)]
    for rows in (X[X.columns[::-1]].assign(extra=1), X.to_numpy(object), X.to_numpy(object).tolist(), strings, named):
        np.testing.assert_allclose(model.predict_proba(rows), expected, atol=1e-12)
    np.testing.assert_allclose(model.predict_proba(X.iloc[3].to_dict()), expected[3:4], atol=1e-12)


def test_a_missing_column_is_named_and_an_ignored_one_is_not_needed(customers):
    X, y = customers(100)
    model = TableNB(columns={"joined": "ignore"}).fit(X, y)
    assert len(model.predict(X.drop(columns="joined"))) == 100
    with pytest.raises(InputError, match=r'no column "age".*Did you mean "ages"'):
        model.predict(X.rename(columns={"age": "ages"}))
    assert model.predict(X.rename(columns=str.upper)).tolist() == model.predict(X).tolist()
    with pytest.raises(InputError, match="4 features"):
        model.predict(X.to_numpy()[:, 1:])


@pytest.mark.parametrize(
    "X",
    [
        "text",
        None,
        [1, 2],
        [[1, 2], [3]],
        np.zeros(2),
        np.zeros((2, 0)),
        np.zeros((2, 2, 2)),
        np.zeros((2, 1), complex),
        pd.Series([1, 2]),
        pl.Series([1, 2]),
        pl.LazyFrame({"a": [1, 2]}),
        sparse.eye_array(2),
        {"a": [1, 2], "b": [1]},
        pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]),
    ],
    ids=lambda X: type(X).__name__,
)
def test_what_is_no_table_is_refused(X):
    with pytest.raises(InputError):
        TableNB().fit(X, [0, 1])


def test_a_cell_of_another_type_is_refused_and_changes_nothing(customers):
    X, y = customers(100)
    model = TableNB().fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(InputError, match=r'Column "joined" has 1\.5, which is not a date'):
        model.partial_fit(X[:3].assign(plan="new", joined=1.5), y[:3])
    with pytest.raises(InputError, match='Column "age" has 2024-01-01, which is not a number'):
        model.predict(X.assign(age=date(2024, 1, 1)))
    np.testing.assert_allclose(model.predict_proba(X), before, atol=1e-12)
    assert model.class_count_.sum() == 100


def test_odd_cells_are_categories():
    cells = ["lone \ud800", b"\xff", 10**40, Decimal("1.5"), (1, 2), "nul\0", 3, None] * 10
    model = TableNB(columns={"c": "category"}).fit([{"c": cell} for cell in cells], list(range(8)) * 10)
    assert model.predict([{"c": cell} for cell in cells]).tolist() == list(range(8)) * 10
    assert model.predict([{"c": cell} for cell in cells[:8]]).tolist() == list(range(8))


def test_masked_cells_are_missing():
    X = np.ma.masked_greater(np.arange(200.0).reshape(-1, 2) / 3, 60)
    y = np.arange(100) > 40
    np.testing.assert_allclose(
        TableNB().fit(X, y).predict_proba(X), TableNB().fit(X.filled(np.nan), y).predict_proba(X)
    )


def test_one_value_has_one_cell_text():
    assert {cell_text(cell) for cell in (1, 1.0, "1", np.int8(1), np.float32(1), Decimal("1.00"), b"1")} == {"1"}
    assert {cell_text(cell) for cell in (None, np.nan, pd.NA, pd.NaT, "", "  ", np.datetime64("NaT"))} == {None}


@pytest.mark.parametrize(
    ("cell", "seconds"),
    [
        (date(1970, 1, 2), 86_400),
        (datetime(1969, 12, 31, 23, 59, 59, 500_000), -0.5),
        (datetime(1970, 1, 1, 3, tzinfo=timezone(timedelta(hours=2))), 3600),
        (pd.Timestamp(60, unit="s", tz=UTC), 60),
        (np.datetime64("1970-01-02"), 86_400),
        ("1970-01-01T01:00:00+01:00", 0),
        ("1970-01-02", 86_400),
        ("01:30", 5400),
        (time(1, 30), 5400),
        (timedelta(minutes=2), 120),
    ],
)
def test_dates_are_seconds_in_python_and_in_arrow(cell, seconds):
    for column in ([cell, None], as_arrow([cell, None])):
        read = parsed(Frame({"when": column}, 2), {"when": "date"}, Schema(), {}, Units).columns["when"]
        np.testing.assert_array_equal(numbers(read, "when", is_date=True), [seconds, np.nan])


TWO = np.arange(100) % 2
ODD_TYPES = {
    "intervals": lambda: pd.Series(pd.cut(TWO, 2)),
    "periods": lambda: pd.Series(pd.period_range("2024-01", periods=2, freq="M")[TWO]),
    "sparse": lambda: pd.Series(pd.arrays.SparseArray(TWO)),
    "half floats": lambda: pd.Series(TWO, dtype="float16"),
    "huge integers": lambda: pd.Series(TWO, dtype="uint64") * 2**63,
    "big-endian": lambda: pd.Series(TWO.astype(">f8")),
    "durations": lambda: pd.Series(pd.to_timedelta(TWO, "h")),
    "zones": lambda: pd.Series(pd.to_datetime(TWO, unit="h", utc=True).tz_convert("Asia/Tokyo")),
    "mixed categories": lambda: pd.Series(pd.Categorical.from_codes(TWO, [1, "a", 2.5])),
    "decimals": lambda: pl.Series(TWO).cast(pl.Decimal(10, 2)),
    "enum": lambda: pl.Series(["a", "b"] * 50, dtype=pl.Enum(["b", "a", *map(str, range(200))])),
    "bytes": lambda: pl.Series([b"a", b"\xff"] * 50),
    "uuids": lambda: pa.array([b"a" * 16, b"b" * 16] * 50, pa.uuid()),
    "runs": lambda: pa.RunEndEncodedArray.from_arrays(np.arange(1, 101), TWO),
}


@pytest.mark.parametrize("name", ODD_TYPES)
def test_a_column_of_any_type_is_learnt(name):
    column = ODD_TYPES[name]()
    X = column.to_frame("c") if hasattr(column, "to_frame") else pa.table({"c": column})
    model = TableNB().fit(X, TWO)
    assert model.score(X, TWO) == model.score(X[1:4], TWO[1:4]) == 1
    cells = column.to_pylist() if isinstance(column, pa.Array) else list(column)
    assert model.predict([{"c": cell} for cell in cells[:2]]).tolist() == [0, 1]
