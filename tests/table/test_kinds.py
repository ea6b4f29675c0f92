from datetime import time

import numpy as np
import pandas as pd
import pytest

import tallybayes
from tallybayes import InputError, TableNB, load
from tallybayes.table.inputs.kinds import infer_kinds

ROWS = np.arange(200)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("x", ROWS % 7, "number"),
        ("x", ROWS / 3, "number"),
        ("income", ROWS**2 * 17, "number"),
        ("x", [f"{at / 4}" if at % 9 else " " for at in ROWS], "number"),
        ("x", [str(at % 3) for at in ROWS], "number"),
        ("zip", [str(10_000 + at % 50) for at in ROWS], "number"),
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


@pytest.mark.filterwarnings("ignore:.*cannot be read")
@pytest.mark.parametrize(("words", "kind"), [(["few"], "number"), (["few", "some", "many", "all"] * 8, "category")])
def test_words_among_numerals_are_judged_over_all_batches(words, kind):
    batches = [
        ({"x": [f"{at % 30}.5" for at in ROWS]}, ROWS % 2),
        ({"x": words}, [0] * len(words)),
        ({"x": [None]}, [1]),
    ]
    for order in (batches, batches[::-1]):
        assert TableNB().fit_batches(lambda order=order: order).columns_ == {"x": kind}


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"zip": "categry"}, 'Did you mean "category"'), ({"zp": "text"}, 'Did you mean "zip"'), (["zip"], "a dict")],
)
def test_mistaken_kinds_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        TableNB(columns=columns).fit({"zip": [1, 2]}, [0, 1])


@pytest.mark.parametrize("method", ["auto", "naive"])
@pytest.mark.parametrize(("rows", "words"), [(120, 1), (120, 50), (60_000, 1)])
def test_words_among_numbers_are_missing_values(method, rows, words, tmp_path):
    sizes, y = np.random.default_rng(0).random(rows).tolist(), np.arange(rows) % 2
    with pytest.warns(UserWarning, match='"size" cannot be read as a number'):
        TableNB(method).fit({"size": ["unknown"] * words + sizes[words:]}, y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert (model.columns_, model.describe().column("size").count[-1]) == ({"size": "number"}, rows - words)
    expected = model.predict_proba({"size": [None, None, 0.5]})
    np.testing.assert_allclose(model.predict_proba({"size": ["unknown", "lost", "0.5"]}), expected)
    np.testing.assert_allclose(model.predict_proba({"size": "unknown"}), expected[:1])
    assert model.partial_fit({"size": "lost"}, [0]).forget({"size": "unknown"}, [0]).class_count_.sum() == rows


def test_a_code_among_whole_numbers_makes_them_names():
    invoices = [f"C{n}" if n == 7 else str(n * 37) for n in range(60)] * 3
    assert TableNB().fit({"invoice": invoices}, np.arange(180) % 2).columns_ == {"invoice": "category"}


def test_distinct_whole_numbers_with_wide_gaps_are_no_identifier():
    days = np.sort(np.random.default_rng(0).choice(500, 200, replace=False))
    model = TableNB().fit({"days": days, "plan": ["a", "b"] * 100}, np.arange(200) > 100)
    assert model.columns_["days"] == "number"


@pytest.mark.parametrize("method", ["auto", "naive"])
@pytest.mark.parametrize(
    "engines", [["1.6", "2.0", "electric"] * 40, [f"{n % 20}.5" for n in range(200)] + ["electric", "hybrid"] * 100]
)
def test_words_beside_numerals_that_repeat_are_categories(method, engines):
    X, y = {"engine": engines}, [engine if engine.isalpha() else "petrol" for engine in engines]
    model = TableNB(method).fit(X, y)
    assert (model.columns_, model.score(X, y)) == ({"engine": "category"}, 1)


@pytest.mark.parametrize(
    "cells",
    [
        [f"${n * 37:,}.50" for n in range(100)],
        [f"{n % 40}.5%" for n in range(100)],
        [f"{n % 12 + 1}/{n % 28 + 1}/2023" for n in range(100)],
        [str(n * 37) for n in range(99)] + ["1,200"],
    ],
)
def test_amounts_and_dates_are_read_from_strings(cells):
    model = TableNB().fit({"x": cells, "size": [0.5, 1.5] * 50}, [0, 1] * 50)
    assert model.columns_["x"] == ("date" if "/" in cells[0] else "number")
    assert model.describe().column("x").count[-1] == 100


def test_serial_numbers_with_a_word_are_still_an_identifier():
    X = {"x": [*map(str, range(99)), "unknown"], "size": [0.5, 1.5] * 50}
    assert TableNB().fit(X, [0, 1] * 50).columns_["x"] == "ignore"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", ["192.168.{}.67", "2.3.{}", "0286 955 {:03}"])
def test_addresses_versions_and_phone_numbers_are_no_amounts(form):
    X = {"x": [form.format(n) for n in range(100, 200)], "size": [0.5, 1.5] * 50}
    assert TableNB().fit(X, [0, 1] * 50).columns_["size"] == "number"


def test_many_numerals_beside_common_words_are_still_numbers():
    ages = [str(18 + n % 70) for n in range(520)] + ["unknown", "refused"] * 40
    with pytest.warns(UserWarning, match="cannot be read as a number"):
        assert TableNB().fit({"age": ages}, np.arange(600) % 2).columns_ == {"age": "number"}


@pytest.mark.parametrize("first", [None, 50])
@pytest.mark.parametrize("from_a_file", [False, True])
def test_a_unit_that_a_later_batch_shows_is_kept(tmp_path, first, from_a_file):
    y, later = ["a", "b"] * 20, {"weight": ["80 kg", "30 kg"] * 20, "size": [1, 2] * 20}
    model = TableNB().fit({"weight": [first] * 40, "size": later["size"]}, y)
    pd.DataFrame(later).to_csv(tmp_path / "later.csv", index=False)
    model.partial_fit(tallybayes.read(tmp_path / "later.csv") if from_a_file else later, y)
    assert model.schema_.units == {"weight": "kg"}
    with pytest.raises(InputError, match='in "lb"'):
        model.predict({"weight": ["80 lb"], "size": [1]})
