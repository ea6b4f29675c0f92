from datetime import time

import numpy as np
import pandas as pd
import pytest

from tallybayes import InputError, TableNB
from tallybayes.table.kinds import infer_kinds

ROWS = np.arange(200)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", ROWS % 7, "number"),
        ("x", ROWS / 3, "number"),
        ("income", ROWS**2 * 17, "number"),
        ("x", [f"{at / 4}" if at % 9 else " " for at in ROWS], "number"),
        ("x", [str(at % 3) for at in ROWS], "category"),
        ("zip", [str(10_000 + at % 50) for at in ROWS], "category"),
        ("x", [f"{at % 50:03}" for at in ROWS], "category"),
        ("x", pd.Categorical(ROWS % 30), "category"),
        ("x", ["Bank transfer (automatic)", "Mailed check"] * 100, "category"),
        ("x", [1.5, "a"] * 100, "category"),
        ("x", [True, None] * 100, "boolean"),
        ("x", pd.date_range("2024", periods=200), "date"),
        ("x", ["2024-01-31", "NA"] * 100, "date"),
        ("x", [time(at % 24) for at in ROWS], "date"),
        ("x", [f"order {at} came late" for at in ROWS], "text"),
        ("x", [f"第{at}份送餐太慢了" for at in ROWS], "text"),
        ("x", ROWS + 1000, "ignore"),
        ("x", ROWS + 1000.0, "ignore"),
        ("CustomerId", ROWS**2 * 17, "ignore"),
        ("x", [f"A-{at}" for at in ROWS], "ignore"),
        ("shop_id", [f"A-{at % 40}" for at in ROWS], "category"),
        ("x", [[1, 2]] * 200, "ignore"),
        ("x", [None] * 200, "empty"),
        ("x", [np.nan] * 200, "empty"),
        ("x", [""] * 200, "empty"),
    ],
)
def test_kinds_are_inferred(name, cells, kind):
    X = {name: cells, "other": ROWS / 7}
    assert infer_kinds(X)[name] == kind
    assert TableNB().fit(X, ROWS % 2).columns_[name] == kind


def test_a_lone_column_that_counts_is_a_number():
    assert infer_kinds({"size": ROWS}) == {"size": "number"}


def test_one_word_among_numerals_in_any_batch_makes_a_category():
    batches = [({"x": [f"{at % 30}.5" for at in ROWS]}, ROWS % 2), ({"x": ["few"]}, [0]), ({"x": [None]}, [1])]
    for order in (batches, batches[::-1]):
        assert TableNB().fit_batches(lambda order=order: order).columns_ == {"x": "category"}


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"zip": "categry"}, 'Did you mean "category"'), ({"zp": "text"}, 'Did you mean "zip"'), (["zip"], "a dict")],
)
def test_mistaken_kinds_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        TableNB(columns=columns).fit({"zip": [1, 2]}, [0, 1])


def test_numbers_with_a_stray_word_are_not_left_out_silently():
    X = {"size": [*np.random.default_rng(0).random(119), "unknown"], "plan": ["a", "b"] * 60}
    with pytest.warns(UserWarning, match='"size" is left out.*"unknown"'):
        TableNB().fit(X, [0, 1] * 60)


def test_distinct_whole_numbers_with_wide_gaps_are_no_identifier():
    days = np.sort(np.random.default_rng(0).choice(500, 200, replace=False))
    model = TableNB().fit({"days": days, "plan": ["a", "b"] * 100}, np.arange(200) > 100)
    assert model.columns_["days"] == "number"
