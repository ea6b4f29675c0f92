"""A cell's unit is read in the same way whatever stands beside it."""

import pyarrow as pa
import pytest

from tallybayes import InputError, TableNB
from tests.databases import DIALECTS, run_query

SIZES = range(20, 100)
LABELS = [size > 60 for size in SIZES]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_unit_may_have_any_case_and_an_s(dialect):
    model = TableNB().fit({"mass": [f"{size} kg" for size in SIZES]}, LABELS)
    table = pa.table({"mass": ["90 kg", "90 KG", "90 kgs", "90 Kgs", "90kg"]})
    expected = model.predict_proba({"mass": [90, 90, 90, 90, None]})
    with pytest.warns(UserWarning, match="1 cell"):
        assert model.predict_proba(table) == pytest.approx(expected)
    _, rows = run_query(dialect, model.to_sql("t", dialect), "t", table)
    assert [row[-1] for row in rows] == pytest.approx(expected.max(axis=1))


def test_a_column_of_both_percentages_and_fractions_needs_its_unit():
    X = {"rate": [f"{size}%" if size % 2 else str(size / 100) for size in SIZES]}
    with pytest.raises(InputError, match=r"0\.5 may mean 0\.5% or 50%"):
        TableNB().fit(X, LABELS)
    assert TableNB(units={"rate": "fraction"}).fit(X, LABELS).predict({"rate": [0.3, 0.9]}).tolist() == [False, True]
