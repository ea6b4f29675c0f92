import pickle
import re
import sqlite3
import uuid
import warnings
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import tallybayes
from tallybayes import TableNB, load
from tallybayes.table.sql import query

SHOPS = ["GREENWAY MARKET", "SHELL OIL", "CITY PHARMACY", "NETFLIX COM"]


def payments(rows, payee, seed=0):
    random = np.random.default_rng(seed)
    shops = random.integers(4, size=rows)
    payees = [payee(SHOPS[shop], random) for shop in shops]
    return pd.DataFrame({"payee": payees, "amount": random.uniform(1, 99, rows).round(2)}), shops


def with_reference(shop, random):
    return f"{shop.split()[0]}*{random.integers(16**7):07X}"


def run_together(shop, random):
    return f"{shop.split()[0]}{random.integers(16**7):07X}"


def with_branch(shop, random):
    return f"{shop} #{random.integers(3)}"


@pytest.mark.parametrize("rows", [100, 1000])
@pytest.mark.parametrize("payee", [with_reference, run_together])
def test_payees_that_never_repeat_count_by_their_pieces(payee, rows, tmp_path):
    model, test = TableNB().fit(*payments(rows, payee)), payments(300, payee, 1)
    assert model.columns_["payee"] == model.schema_.columns["payee"] == "category"
    assert model.score(*test) == 1
    assert model.tuning_.accuracy > 0.97
    model.save(tmp_path / "model")
    np.testing.assert_allclose(load(tmp_path / "model").predict_proba(test[0]), model.predict_proba(test[0]))


def test_faint_pieces_count_unless_another_column_has_said_it_all():
    X, shops = payments(3000, with_reference)
    y = np.random.default_rng(1).random(3000) < np.where(shops < 2, 0.33, 0.67)
    assert list(TableNB().fit(X, y).tuning_.choices["texts"]) == ["payee"]
    assert list(TableNB().fit(X.assign(shop=np.array(SHOPS)[shops]), y).tuning_.choices["texts"]) == []


def test_a_new_branch_of_a_known_shop():
    model = TableNB().fit(*payments(400, with_branch))
    X, y = payments(200, lambda shop, _: f"{shop} #7", 1)
    assert model.score(X, y) == 1
    explanation = model.explain(X.iloc[0])
    assert explanation.terms[0].feature.startswith("payee: ")
    assert explanation.unknown == []
    scores = explanation.base + sum(term.scores for term in explanation.terms)
    np.testing.assert_allclose(scores, model.predict_joint_log_proba(X[:1])[0])
    plain, untidy, blank, mark = model.predict_proba(
        {"payee": ["SHELL OIL #1", " shell oil #1.", None, "N/A"], "amount": [5] * 4}
    )
    np.testing.assert_array_equal(plain, untidy)
    np.testing.assert_array_equal(blank, mark)


def test_pieces_follow_learning_and_forgetting(tmp_path):
    model, new = TableNB().fit(*payments(400, with_reference)), {"payee": ["ZANZIBAR*1"], "amount": [5.0]}
    queries = {"payee": ["ZANZIBAR*2", "SHELL*2"], "amount": [5.0, 5.0]}
    before = model.predict_proba(queries)
    for _ in range(2):
        after = model.partial_fit(new, [3]).predict_proba(queries)
    assert after[0, 3] > before[0, 3] + 0.1
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(queries), after)
    model.forget(new, [3]).forget(new, [3])
    assert b"zanzibar" not in pickle.dumps(model).lower()
    np.testing.assert_allclose(model.predict_proba(queries), before)


IDENTIFIERS = {
    "numbered": lambda row, random: f"row-{row:05}",
    "hexadecimal and rising": lambda row, random: f"{row // 50:08x}{random.integers(1 << 32):08x}",
    "uuid": lambda row, random: str(uuid.UUID(bytes=random.bytes(16))),
    "letters": lambda row, random: "".join(random.choice(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), 8)),
}


@pytest.mark.parametrize("identifier", IDENTIFIERS.values(), ids=IDENTIFIERS)
def test_identifiers_stay_ignored_even_in_rows_sorted_by_class(identifier):
    random = np.random.default_rng(0)
    X = {"key": [identifier(row, random) for row in range(600)], "size": random.normal(size=600)}
    assert TableNB().fit(X, np.arange(600) // 300).columns_["key"] == "ignore"


def test_a_column_that_is_set_to_ignore_stays_so():
    assert TableNB(columns={"payee": "ignore"}).fit(*payments(200, with_reference)).columns_["payee"] == "ignore"


def test_a_url_beside_two_sources_counts(tmp_path):
    X, y = payments(400, lambda shop, random: f"https://{shop.split()[0].lower()}.example/p/{random.integers(10**9)}")
    frame = pd.DataFrame({"url": X["payee"], "source": np.where(X["amount"] > 50, "web", "app"), "label": y})
    frame[:300].to_csv(tmp_path / "links.csv", index=False)
    model = tallybayes.train(tmp_path / "links.csv", label="label")
    assert model.score(frame[300:], y[300:]) == 1


def exported(model, X):
    with sqlite3.connect(":memory:") as database:
        X.to_sql("payments", database, index=False)
        rows = database.execute(model.to_sql("payments", "sqlite")).fetchall()
    database.close()
    return np.array([row[-1] for row in rows])


def test_sql_scores_learnt_values_with_their_pieces_and_says_what_it_loses(monkeypatch):
    X, y = payments(300, with_branch)
    X.loc[:29, "payee"] += X.index[:30].astype(str)
    model = TableNB(columns={"payee": "category"}).fit(X, y)
    with pytest.warns(UserWarning, match='"payee".* 42 of its values.* about 10% of new rows'):
        np.testing.assert_allclose(exported(model, X), model.predict_proba(X).max(axis=1), atol=1e-8)
    monkeypatch.setattr(query, "_MOST_VALUES_WITH_PIECES", 12)
    with pytest.warns(UserWarning, match=" 12 of its values"):
        np.testing.assert_allclose(exported(model, X[30:]), model.predict_proba(X[30:]).max(axis=1), atol=1e-8)


def test_the_accuracy_that_sql_is_said_to_lose_is_what_new_rows_lose():
    (X, shops), (new, new_shops) = payments(2000, with_reference), payments(2000, with_reference, 1)
    noise = np.random.default_rng(2).random((2, 2000)) < 0.2
    y, new_y = (shops == 0) ^ noise[0], (new_shops == 0) ^ noise[1]
    model = TableNB().fit(X[["payee"]], y)
    with pytest.warns(UserWarning, match="about 100% of new rows") as caught:
        sql = model.to_sql("rows", "sqlite")
    with closing(sqlite3.connect(":memory:")) as database:
        new.to_sql("rows", database, index=False)
        answers = pd.read_sql(sql, database)["prediction"].astype(bool)
    said = [int(percent) / 100 for percent in re.findall(r"(\d+)% with", str(caught[0].message))]
    assert said == pytest.approx([model.score(new[["payee"]], new_y), (answers == new_y).mean()], abs=0.03)


def test_plain_categories_have_no_pieces():
    X, y = payments(
        300, lambda shop, random: random.choice(["north", "north east", "east", "south", "west", "south west"])
    )
    with warnings.catch_warnings(action="error"):
        TableNB().fit(X, y).to_sql("payments", "sqlite")
