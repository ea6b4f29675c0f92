import warnings

import numpy as np
import pandas as pd
import pytest

from tallybayes import DriftWarning, TableNB, read
from tallybayes.sources import decoding


def churn(rows, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "tenure": random.integers(1, 72, rows),
            "plan": random.choice(["basic", "plus", "pro", None], rows),
            "town": [f"t{town}" for town in random.zipf(1.3, rows)],
            "spend": np.where(random.random(rows) < 0.3, np.nan, random.lognormal(3, 1, rows)),
        }
    )
    return X, np.where(X.tenure + random.normal(0, 20, rows) < 30, "left", "stayed")


@pytest.mark.parametrize("method", ["auto", "naive"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.assign(plan="new " + X.plan), r'"plan" has a category that training never saw in 7\d%'),
        (lambda X: X.assign(plan=None), '"plan" is blank in 100%'),
        (lambda X: X.assign(spend=np.nan), '"spend" is blank in 100%'),
        (lambda X: X.assign(tenure=X.tenure * 30), r'"tenure" is far outside its training range in 9\d%'),
    ],
)
def test_a_column_that_has_drifted_is_named_once(run, monkeypatch, method, change, message):
    model, new = TableNB(method).fit(*churn(600)), change(churn(1500, seed=1)[0])
    new.to_csv("new.csv", index=False)
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 4000)
    for X in (new, read("new.csv")):
        with pytest.warns(DriftWarning, match=message) as caught:
            model.predict(X)
        assert len(caught) == 1
    model.save("m.tally")
    assert run("predict", "m.tally", "new.csv").err.count("far more than in training") == 1


@pytest.mark.parametrize("learnt", [30, 600])
def test_rows_like_the_training_rows_have_not_drifted(learnt):
    model = TableNB().fit(*churn(learnt))
    with warnings.catch_warnings(action="error"):
        for seed, rows in enumerate([1, 20, 20, 25, 50, 200, 2000], 1):
            model.predict(churn(rows, seed)[0])


@pytest.mark.parametrize("leak", [lambda y: np.where(y == "left", "closed", None), lambda y: (y == "left") * 5.5])
def test_a_column_that_gives_the_label_away_is_named(run, leak):
    X, y = churn(300)
    assert not TableNB().fit(X.assign(fraction=np.random.default_rng(0).random(300))[:60], y[:60]).describe().cautions
    X.assign(status=leak(y), label=y).to_csv("rows.csv", index=False)
    message = 'The column "status" alone gives the label of 100.0%'
    assert message in run("train", "rows.csv", "-o", "m.tally").err
    assert message in " ".join(run("describe", "m.tally").out.split())


def test_a_column_that_counts_only_in_a_pair_is_not_called_weightless():
    random = np.random.default_rng(0)
    X = pd.DataFrame({name: random.choice(["p", "q"], 2000) for name in "abc"})
    model = TableNB().fit(X, X.a == X.b)
    for row in X[:8].to_dict("records"):
        weightless = model.explain(row).to_dict()["left_out"].get("carrying no weight", [])
        for name in weightless:
            changed = row | {name: "pq"[row[name] == "p"]}
            np.testing.assert_allclose(model.predict_proba(changed), model.predict_proba(row))
        assert not {"a", "b"} & set(weightless)


def test_top_features_are_those_that_the_tuned_model_counts_for_the_class():
    X, y = churn(400)
    model = TableNB().fit(X, y)
    top = model.top_features(50)
    assert top["left"][0].feature.startswith("tenure ≤")
    for sign, label in (1, "left"), (-1, "stayed"):
        for name, _, value in (found.feature.partition(" = ") for found in top[label]):
            if name in ("plan", "town"):
                terms = model.explain(X.iloc[0].to_dict() | {name: value}).terms
                assert sign * -np.diff(next(term for term in terms if term.feature == name).scores) > 0


@pytest.mark.parametrize("weight", [0.002, 100])
def test_drift_does_not_depend_on_the_scale_of_the_weights(weight):
    model = TableNB(columns={"town": "category"}).fit(*churn(500), np.full(500, weight))
    X, _ = churn(500, 1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(X)
    with pytest.warns(DriftWarning, match='"plan" has a category'):
        model.predict(X.assign(plan="new"))


def test_a_blank_model_says_that_it_has_no_rows():
    X, y = churn(100)
    with pytest.raises(ValueError, match="forgotten every row"):
        TableNB().fit(X, y).blank().predict(X)
