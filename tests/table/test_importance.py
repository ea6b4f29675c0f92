import numpy as np
import pytest

from tallybayes import TableNB, load

RANDOM = np.random.default_rng(0)
ROWS = 3000
Y = RANDOM.choice(3, ROWS, p=[0.6, 0.3, 0.1])
X = {
    "strong": RANDOM.normal(1.5 * Y),
    "weak": np.where(RANDOM.random(ROWS) < 0.3, Y, RANDOM.integers(3, size=ROWS)).astype(str).astype(object) + "x",
    "visits": RANDOM.poisson(2 + Y),
    "noise": RANDOM.normal(size=ROWS).round(1),
}


@pytest.mark.parametrize("columns", [{}, {"visits": "poisson", "noise": "kernel"}])
def test_importance_is_each_columns_share_of_the_mean_lead(columns):
    model = TableNB("naive", columns=columns).fit(X, Y)
    terms = model._scorer().terms(model._read(X, model._fitted()))
    shares = np.bincount(Y) / ROWS
    leads = {term.name: np.mean(term.scores[np.arange(ROWS), Y] - term.scores @ shares) for term in terms}
    expected = np.array([leads[name] for name in model.feature_names_in_])
    assert model.feature_importances_ == pytest.approx(expected / expected.sum())


def test_columns_that_only_remember_their_rows_have_no_importance():
    words = [" ".join(f"w{word}" for word in row) for row in RANDOM.integers(3000, size=(ROWS, 8))]
    more = {"code": [f"c{code}" for code in RANDOM.integers(1000, size=ROWS)], "note": words, "id": range(ROWS)}
    model = TableNB(columns={"code": "category", "note": "text", "id": "ignore"}).fit(X | more, Y)
    found = dict(zip(model.feature_names_in_, model.feature_importances_, strict=True))
    assert sum(found.values()) == pytest.approx(1)
    assert found["strong"] > min(found["weak"], found["visits"]) > 0.05
    assert max(found["noise"], found["code"], found["note"]) < 0.02
    assert found["id"] == 0


def test_columns_that_speak_only_together_share_their_importance():
    a, b, c = RANDOM.integers(2, size=(3, 1000))
    assert TableNB().fit({"a": a, "b": b, "c": c}, a ^ b).feature_importances_ == pytest.approx([0.5, 0.5, 0], abs=0.03)


def test_a_column_of_telling_text_is_important():
    notes = [f"{['quite calm', 'very angry', 'rather sad'][label]} caller number {row}" for row, label in enumerate(Y)]
    assert TableNB(columns={"note": "text"}).fit(X | {"note": notes}, Y).feature_importances_[-1] > 0.5


def test_importances_are_equal_where_no_column_says_anything():
    assert TableNB().fit({"a": [1, 2, 3], "b": list("xyx")}, [0, 0, 0]).feature_importances_.tolist() == [0.5, 0.5]


def test_the_summary_leads_with_the_rare_class_and_holds_only_what_is_current(tmp_path):
    TableNB().fit(X, Y).tune_cutoff(X, Y, positive=2, recall=0.8).save(tmp_path / "a.tally")
    model = load(tmp_path / "a.tally")
    summary = str(model.describe()).split("Classes")[0]
    assert summary.count("\n") < 20
    assert summary.index("cutoff had recall 80") < summary.index("ROC AUC") < summary.index("accuracy")
    assert summary.index("strong") < summary.index("weak")
    rare = model.describe().to_dict()["rare_class"]
    assert (rare["label"], rare["roc_auc"]) == (2, pytest.approx(0.95, abs=0.03))
    changed = str(model.partial_fit(X, Y).describe())
    assert "has not been measured" in changed
    assert "ROC AUC" not in changed
