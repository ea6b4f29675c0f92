import copy
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from tallybayes import ForgetError, InputError, ModelFileError, TableNB, load
from tallybayes.core.storage.modelfile import write_record


def loss(model, X, y):
    return log_loss(y, model.predict_proba(X), labels=model.classes_)


@pytest.fixture(scope="module")
def fitted(customers):
    return TableNB().fit(*customers())


@pytest.fixture(scope="module")
def fresh(customers):
    return customers(4000, seed=1)


def test_auto_finds_pairs_and_times_of_day_and_knows_how_good_it_is(customers, fitted, fresh):
    assert loss(fitted, *fresh) < loss(TableNB("naive").fit(*customers()), *fresh) - 0.06
    assert fitted.tuning_.log_loss == pytest.approx(loss(fitted, *fresh), abs=0.04)
    row = fresh[0].iloc[0].to_dict()
    night, noon = (fitted.predict_proba(row | {"joined": f"2023-03-01 {hour}:00"})[0, 0] for hour in ("03", "14"))
    assert night > noon


@pytest.mark.parametrize("by", ["label", "age", "plan", "joined"])
def test_neither_order_nor_batches_change_the_model(customers, by):
    X, y = customers(60_000)  # More than a sample holds.
    whole = TableNB().fit(X, y)
    order = X.assign(label=y).sort_values(by).index.to_numpy()
    batches = [(X.iloc[part], y[part]) for part in np.array_split(order, [0, 1, 9000, 31_000])]
    streamed = TableNB(n_jobs=1).fit_batches(lambda: batches)
    np.testing.assert_allclose(streamed.predict_proba(X[:500]), whole.predict_proba(X[:500]), atol=1e-9)


def test_identifiers_constants_and_empty_columns_do_no_harm(customers, fitted, fresh):
    def cluttered(X):
        rows = np.arange(len(X))
        return X.assign(serial=rows, code=[f"c{row}" for row in rows], one=1, same="a", nothing=None)

    X, y = customers()
    order = np.argsort(y)
    model = TableNB().fit(cluttered(X.iloc[order]), y[order])
    np.testing.assert_allclose(model.predict_proba(cluttered(fresh[0])), fitted.predict_proba(fresh[0]), atol=0.01)


def test_heavy_tails_and_values_outside_the_range():
    x = np.random.default_rng(0).standard_cauchy(2000) ** 3
    x[:4] = np.inf, -np.inf, 1.7e308, -1.7e308
    model = TableNB().fit({"x": x}, x > 1)
    assert model.predict({"x": [-np.inf, -1e300, 0.5, 2, 1e300, np.inf]}).tolist() == [False] * 3 + [True] * 3


def test_a_gap_is_evidence_only_where_training_saw_gaps():
    y = np.arange(200) % 2
    model = TableNB().fit({"a": np.where(y, np.nan, 1.5), "b": ["p"] * 200}, y)
    assert model.predict_proba({"a": None, "b": "p"})[0, 1] > 0.95
    np.testing.assert_allclose(model.predict_proba({"a": 1.5, "b": None}), model.predict_proba({"a": 1.5, "b": "new"}))


def test_many_distinct_categories(tmp_path):
    codes = np.arange(200_000) // 2
    X = {"shop": [f"s{code}" for code in codes]}
    TableNB().fit(X, codes % 2).save(tmp_path / "shops.tally")
    assert load(tmp_path / "shops.tally").score(X, codes % 2) == 1


def test_text_counts_beside_other_columns(customers, fitted, fresh):
    def with_notes(X, y):
        random = np.random.default_rng(len(y))
        moods = np.where((y == "left") ^ (random.random(len(y)) < 0.1), "angry", "happy")
        return X.assign(note=[f"call {random.integers(5000)} was {mood}" for mood in moods]), y

    model, rows = TableNB().fit(*with_notes(*customers())), with_notes(*fresh)
    assert model.columns_["note"] == "text"
    assert loss(model, *rows) < loss(fitted, *fresh) - 0.15
    assert model.tuning_.log_loss == pytest.approx(loss(model, *rows), abs=0.04)


def test_rows_entered_many_times_do_not_flatter_the_tuning(customers, fitted, fresh):
    X, y = customers()
    model = TableNB().fit(pd.concat([X] * 20), np.tile(y, 20))
    assert loss(model, *fresh) < loss(fitted, *fresh) + 0.02
    assert model.tuning_.log_loss == pytest.approx(loss(model, *fresh), abs=0.04)


@pytest.mark.parametrize(("columns", "values"), [(2, 2), (3, 4), (9, 6)])
def test_rows_that_are_alike_by_chance_each_count(columns, values):
    random = np.random.default_rng(0)
    X = np.minimum(random.geometric(0.6, (300_000, columns)), values)
    chance = np.where((X[:, 0] + X[:, 1]) % 2, 0.8, 0.1)
    model = TableNB().fit(X, random.random(len(X)) < chance)
    assert abs(model.predict_proba(X)[:, 1] - chance).mean() < 0.015


def test_the_scale_of_the_weights_does_not_matter(customers, fitted, fresh):
    for scale in (1e-6, 1e6):
        model = TableNB().fit(*customers(), sample_weight=scale)
        np.testing.assert_allclose(model.predict_proba(fresh[0]), fitted.predict_proba(fresh[0]), atol=1e-4)


def test_one_row_at_a_time_from_empty(customers, fresh):
    X, y = customers(600)
    rows = X.to_dict("records")
    rows[0] |= {"age": None, "plan": None}
    model = TableNB()
    for row, label in zip(rows, y, strict=True):
        model.partial_fit(row, [label])
    assert model.columns_ == TableNB().fit(X, y).columns_
    assert loss(model, *fresh) < loss(TableNB("naive").fit(X, y), *fresh) + 0.03
    assert loss(model.tune(X, y), *fresh) < loss(TableNB("naive").fit(X, y), *fresh) + 0.01


def test_a_first_batch_of_one_class_with_an_empty_column(customers, fitted, fresh):
    X, y = customers()
    first = np.flatnonzero(y == "left")[:100]
    X.loc[first, "age"] = np.nan
    model = TableNB().partial_fit(X.iloc[first], y[first])
    assert model.columns_["age"] == "empty"
    model.partial_fit(X.drop(index=first), np.delete(y, first))
    assert model.columns_["age"] == "number"
    assert model.score(*fresh) > 0.7
    assert loss(model.tune(X, y), *fresh) < loss(fitted, *fresh) + 0.04


def test_a_model_that_starts_from_a_few_rows_tunes_itself_on_the_rest(customers, fresh):
    X, y = customers()
    model = TableNB().fit(X[:8], y[:8])
    model.partial_fit(X[8:], y[8:])
    assert model.score(*fresh) > TableNB("naive").fit(X, y).score(*fresh) - 0.03


def test_tune_tells_learnt_rows_from_new_ones(customers, fitted, fresh):
    again = copy.copy(fitted).tune(*customers())
    np.testing.assert_allclose(again.predict_proba(fresh[0]), fitted.predict_proba(fresh[0]), atol=1e-9)
    new = customers(seed=2)
    judged, told = copy.copy(fitted).tune(*new), copy.copy(fitted).tune(*new, learnt=False)
    assert loss(judged, *fresh) == pytest.approx(loss(told, *fresh), abs=0.01)


def test_tuning_on_one_class_is_refused(customers, fitted):
    X, y = customers()
    with pytest.raises(InputError, match="none of class"):
        copy.copy(fitted).tune(X[y == "left"], y[y == "left"])


def test_models_with_other_bins_say_how_to_train_parts_that_merge(customers, fitted, fresh):
    other = customers(seed=2)
    with pytest.raises(InputError, match=r'bins differ in "age".*blank\(\)'):
        fitted.merge(TableNB().fit(*other))
    merged = fitted.merge(fitted.blank().partial_fit(*other))
    assert loss(merged, *fresh) == pytest.approx(loss(copy.copy(fitted).partial_fit(*other), *fresh), abs=0.01)


def test_small_models_merge_by_name_and_fill_each_others_empty_columns():
    first, second = {"a": [1.0, 2.0], "b": [None, None]}, {"b": [5.0, 9.0], "a": [None, 3.0]}
    merged = TableNB("naive").fit(first, [0, 1]).merge(TableNB("naive").fit(second, [0, 1]))
    X = {name: first[name] + second[name] for name in first}
    np.testing.assert_allclose(merged.predict_proba(X), TableNB("naive").fit(X, [0, 1, 0, 1]).predict_proba(X))
    with pytest.raises(InputError, match='"a" is "number" in one and "category" in the other'):
        merged.merge(TableNB("naive").fit({"a": ["x", "y"], "b": [1, 2]}, [0, 1]))


def test_forgetting_restores_the_model_and_leaves_no_trace(customers, fitted, fresh, tmp_path):
    X, y = customers(50, seed=3)
    X = X.assign(plan="a secret", age=1e9)
    model = copy.copy(fitted).partial_fit(X, y).forget(X, y)
    np.testing.assert_allclose(model.predict_proba(fresh[0]), fitted.predict_proba(fresh[0]), atol=1e-12)
    model.save(tmp_path / "model.tally")
    assert b"secret" not in (tmp_path / "model.tally").read_bytes()
    with pytest.raises(ForgetError, match="column"):
        model.forget(X, y)


@pytest.mark.parametrize(
    "damage",
    [
        lambda tally: tally["groups"]["features"].__setitem__(1, 99),
        lambda tally: tally["groups"]["members"].__setitem__((-1, 0), 99),
        lambda tally: tally["groups"]["levels"].__setitem__((1, 3), 200),
        lambda tally: tally["features"][0].update(cuts=np.zeros(3)),
        lambda tally: tally["features"][0].update(column="plan"),
        lambda tally: tally["features"][2].update(values=["a"] * 3),
        lambda tally: tally["features"].pop(2),
        lambda tally: tally["kinds"].update(extra="number"),
        lambda tally: tally["moments"].update(moments=np.zeros((2, 1, 9))),
    ],
)
def test_an_impossible_file_is_refused(fitted, tmp_path, damage):
    record = copy.deepcopy(fitted._to_record())
    damage(record["tally"])
    write_record(tmp_path / "model.tally", record)
    with pytest.raises(ModelFileError):
        load(tmp_path / "model.tally")


@pytest.mark.parametrize("method", ["auto", "naive"])
@pytest.mark.parametrize(("rows", "classes"), [(1, 1), (2, 2), (60, 1), (60, 60), (700, 320)])
def test_few_rows_or_many_classes_need_no_warning(customers, method, rows, classes):
    X = customers(rows)[0]
    with warnings.catch_warnings(action="error"):
        probabilities = TableNB(method).fit(X, np.arange(rows) % classes).predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_a_wide_table():
    random = np.random.default_rng(0)
    y = np.arange(600) % 2
    X = random.normal(size=(600, 150)) + 0.3 * y[:, None]
    assert cross_val_score(TableNB(), X, y, cv=2).mean() > 0.88


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", ["auto", "naive"])
def test_scikit_learns_checks_pass(method):
    reasons = {"check_sample_weight_equivalence_on_dense_data": "A row of weight 2 is left out whole, unlike two rows."}
    check_estimator(TableNB(method), expected_failed_checks=reasons if method == "auto" else {})


def test_predicting_while_another_thread_learns_new_categories(customers, fitted):
    model, (X, y) = copy.copy(fitted), customers(3000)
    X = X.assign(plan=[f"plan {row}" for row in range(len(X))])
    with ThreadPoolExecutor(1) as pool:
        learning = pool.submit(lambda: [model.partial_fit(X[top::30], y[top::30]) for top in range(30)])
        for _ in range(30):
            np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert learning.result()[-1].class_count_.sum() == 4500


def test_a_common_category_that_is_forgotten_leaves_the_file_and_can_come_back(tmp_path):
    plans, labels = ["confidential", "basic", "plus", "basic"] * 50, np.arange(200) % 2
    X = pd.DataFrame({"plan": plans, "size": np.arange(200) % 7})
    whole, secret = TableNB().fit(X, labels), (X.plan == "confidential").to_numpy()
    TableNB().fit(X, labels).forget(X[secret], labels[secret]).save(tmp_path / "model")
    assert b"confidential" not in (tmp_path / "model").read_bytes()
    part = whole.blank().partial_fit(X[secret], labels[secret])
    again = load(tmp_path / "model")
    assert "\ufdd1" not in str(again.describe()) + str(again.top_features())
    for model in (again.merge(part), part.merge(again), again.partial_fit(X[secret], labels[secret])):
        assert model._to_record()["tally"]["features"][0]["values"] == ["basic", "confidential", "plus"]
        np.testing.assert_allclose(model.predict_proba(X), whole.predict_proba(X), atol=0.01)


def test_changed_columns_are_refused_before_anything_is_saved_or_merged(tmp_path):
    fitted = TableNB("naive").fit({"size": [1, 2, 3, 4]}, [0, 0, 1, 1])
    changed = copy.copy(fitted).set_params(columns={"size": "category"})
    for use in (
        lambda: changed.save(tmp_path / "model"),
        lambda: fitted.merge(changed),
        lambda: changed.predict([[1]]),
    ):
        with pytest.raises(InputError, match="not those that the model was fitted with"):
            use()
    assert changed.fit({"size": [1, 2]}, [0, 1]).columns_ == {"size": "category"}
