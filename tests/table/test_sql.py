import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sqlglot

from tallybayes import InputError, TableNB
from tallybayes.errors import MissingExtraError
from tests.databases import DIALECTS, run_query


@pytest.fixture(params=DIALECTS)
def agrees(request):
    def check(model, rows, name="rows"):
        table = pa.Table.from_pandas(rows, preserve_index=False) if isinstance(rows, pd.DataFrame) else pa.table(rows)
        names, results = run_query(request.param, model.to_sql(name, request.param), name, table)
        assert names == [*table.column_names, "prediction", "probability"]
        assert [row[-2] for row in results] == model.predict(table).tolist()
        np.testing.assert_allclose([row[-1] for row in results], model.predict_proba(table).max(axis=1), atol=1e-7)

    return check


@pytest.mark.parametrize("name", ["adult", "titanic", "letter"])
def test_public_sets_score_as_in_python(agrees, public_table, name):
    X, y, rows, _ = public_table(name)
    rows, random = rows[:2000].copy(), np.random.default_rng(0)
    for column in rows:
        strange = "never seen" if pd.api.types.is_string_dtype(rows[column].dtype) else 10**7
        rows[column] = rows[column].mask(random.random(len(rows)) < 0.03, strange).mask(random.random(len(rows)) < 0.03)
    agrees(TableNB(columns={"Name": "ignore"}).fit(X, y), rows)


@pytest.mark.parametrize("settings", [{}, {"method": "naive"}, {"method": "naive", "columns": {"visits": "poisson"}}])
@pytest.mark.parametrize("learnt", [1, 12, 1500])
def test_every_kind_of_column_scores_as_in_python(agrees, customers, settings, learnt):
    agrees(TableNB(**settings).fit(*customers(learnt)), customers(200, seed=1)[0])


def test_days_and_times_score_as_in_python(agrees, customers):
    X, y = customers()
    moments = X.joined.mask(X.age.isna())
    X = pd.DataFrame({"day": moments.dt.date, "time": moments.dt.time})
    agrees(TableNB().fit(X, y), X[:200])


def test_names_values_and_labels_with_quotes_stay_text(agrees):
    values = ["it's", 'say "no"', "back\\", "'); DROP TABLE rows; --", "%s ? $1 :x", "好\n看", "/* a", "\\'"]
    X = {'a"; --': values * 3, "it's\\": list(range(8)) * 3, "value": ["x", "y", " "] * 8}
    model = TableNB(columns={'a"; --': "category"}).fit(X, values * 3)
    agrees(model, X, name="my \"rows'; --")


@pytest.mark.parametrize("labels", [[-1, 7], [True, False], [-1.0, 2.0]])
def test_labels_keep_their_type(agrees, labels):
    agrees(TableNB().fit({"c": ["a", "b"] * 3}, labels * 3), {"c": ["a", "b", None, "z"]})


def test_codes_match_whatever_type_the_database_gives_them(agrees):
    model = TableNB(columns={"zip": "category"}).fit({"zip": [10, 20] * 3, "n": [1, 2, 3] * 2}, ["a", "b"] * 3)
    agrees(model, {"zip": [10.0, 20.0, 30.0, float("nan")], "n": [1.0, float("nan"), None, float("inf")]})
    agrees(model, {"zip": ["10", "20", ""], "n": ["1", " ", "NA"]})


def test_impossible_classes_score_as_in_python(agrees):
    model = TableNB("naive", alpha=0).fit({"a": list("xxy"), "b": list("uuv")}, [0, 0, 1])
    agrees(model, {"a": list("xxyy"), "b": list("uvuv")})


def test_many_categories_and_classes(agrees):
    codes = np.arange(3000) % 600
    X = {"code": [f"é{code}" for code in codes]}
    agrees(TableNB("naive").fit(X, codes % 150), {"code": [*X["code"][::7], "é", "none"]})


def test_a_model_with_no_useful_column_gives_the_prior(agrees):
    agrees(TableNB().fit({"a": [None] * 3}, ["x", "y", "y"]), {"a": ["p", "q"]})


def test_the_query_is_one_select_from_a_qualified_table(customers):
    model = TableNB().fit(*customers(20))
    (query,) = sqlglot.parse(model.to_sql("sales.rows", "postgres"), "postgres")
    assert query.key == "select"
    assert '"sales"."rows"' in query.sql("postgres")
    assert ' "sales.rows" ' in model.to_sql(("sales.rows",), "postgres")


def test_what_cannot_be_exported_is_refused_by_name(customers, monkeypatch):
    X, y = customers(20)
    with pytest.raises(InputError, match=r'free text.*"plan"'):
        TableNB(columns={"plan": "text"}).fit(X, y).to_sql("rows", "sqlite")
    with pytest.raises(InputError, match=r'kernel density.*"age"'):
        TableNB("naive", columns={"age": "kernel"}).fit(X, y).to_sql("rows", "sqlite")
    model = TableNB().fit(X, y)
    with pytest.raises(InputError, match='Did you mean "postgres"'):
        model.to_sql("rows", "postgresql")
    for name in ("", "a..b", None, "nul\0"):
        with pytest.raises(InputError):
            model.to_sql(name, "sqlite")
    monkeypatch.delitem(sys.modules, "tallybayes.table.sql.query")
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    with pytest.raises(MissingExtraError, match='"sql" extra'):
        model.to_sql("rows", "sqlite")


def test_the_query_can_stand_deep_inside_another(agrees, monkeypatch):
    model = TableNB().fit({"x": [f"${n},5" for n in range(60)], "code": ["01", "02"] * 30}, [0, 1] * 30)
    query = model.to_sql
    monkeypatch.setattr(model, "to_sql", lambda *to: "SELECT * FROM (" * 3 + query(*to) + ") AS inside" * 3)
    agrees(model, {"x": ["$7,5"], "code": ["1"]})


@pytest.mark.filterwarnings("ignore:.*cannot be read")
def test_text_that_only_starts_like_a_number_is_missing(agrees):
    model = TableNB().fit({"x": [str(n / 10) for n in range(100)] + ["unknown", "12.5x y"]}, [0] * 50 + [1] * 52)
    agrees(
        model,
        {
            "x": [
                "1.5x",
                "\t1.5",
                " -.5e1 ",
                "1,200",
                "3+",
                "2020-01-01",
                "nan",
                ".",
                "",
                "1.",
                "1.2.3",
                "-inf",
                "Infinity",
            ]
        },
    )


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_booleans_may_be_numbers(dialect):
    table = pa.table({"x": [True, False] * 20})
    model = TableNB(columns={"x": "number"}).fit(table, [1, 0] * 20)
    assert [row[1] for row in run_query(dialect, model.to_sql("t", dialect), "t", table)[1]] == [1, 0] * 20


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("cutoff", [None, 0.2, 0.8])
def test_a_cutoff_and_every_probability_are_as_in_python(dialect, cutoff):
    X = {"a": list("xxyyzxy"), "b": list("uuvvuvu")}
    model = TableNB("naive", alpha=0).fit(X, ['p"', 'p"', "Q", "Q", "r", "Q", "r"])
    if cutoff:
        model.tune_cutoff(positive="r", at=cutoff)
    table = pa.table({"a": [*"xxyyzz", None, None], "b": [*"uvuvuvu", None]})
    names, results = run_query(dialect, model.to_sql("rows", dialect, probabilities=True), "rows", table)
    assert names[2:] == ["prediction", "probability", "probability_Q", 'probability_p"', "probability_r"]
    assert [row[2] for row in results] == model.predict(table).tolist()
    assert [row[3] for row in results] == [row[4 + model.classes_.tolist().index(row[2])] for row in results]
    np.testing.assert_allclose([row[4:] for row in results], model.predict_proba(table), atol=1e-7)
