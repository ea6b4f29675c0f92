import json

import numpy as np
import pyarrow as pa
import pytest

import tallybayes
from tallybayes.pipeline.answers import records
from tallybayes.pipeline.stored.live import LiveModel

X, Y = [[1, 0], [2, 0], [0, 2], [0, 3]], [0, 0, 1, 1]
NAMED = [{"a": a, "b": b} for a, b in X]


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    "kind", ["Gaussian", "Multinomial", "Complement", "Bernoulli", "Poisson", "Categorical", "Table"]
)
def test_every_model_of_columns_takes_lists_and_objects(kind, named, tmp_path):
    data = pa.Table.from_pylist(NAMED) if named else np.array(X)
    model = getattr(tallybayes, f"{kind}NB")().fit(data, Y)
    model.save(tmp_path / "m.tally")
    live = LiveModel(tmp_path / "m.tally", True)
    objects = [{"other": "x", "B": b, "a": a} if named else {"1": b, "0": a} for a, b in X]
    for rows in X, objects, X[:2] + objects[2:]:
        found = records.predictions(live.model, rows)
        assert [row["prediction"] for row in found] == model.predict(data).tolist()
        assert [row["probability"] for row in found] == pytest.approx(model.predict_proba(data).max(axis=1))
        json.dumps(records.explanations(live.model, rows[:1], html=True), allow_nan=False)
    live.change("learn", objects[:2], ["0", 1.0], 60)
    assert tallybayes.load(tmp_path / "m.tally").class_count_.tolist() == [3, 3]
    live.change("forget", X[:2], [0, 1], 60)
    assert tallybayes.load(tmp_path / "m.tally").class_count_.tolist() == [2, 2]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ([1, -1], "egative"),
        ([1], "2 cells"),
        ([1, [2]], "one value"),
        ("text", "an object"),
        ({"a": 1}, '"b"'),
        ([1, "x"], "x"),
    ],
)
def test_the_row_at_fault_is_named(row, words):
    model = tallybayes.MultinomialNB().fit(pa.Table.from_pylist(NAMED), Y)
    rows = [*X, row, *X]
    for step in lambda: records.predictions(model, rows), lambda: records.apply(model, "learn", rows, [0] * 9):
        with pytest.raises(records.RowError, match=rf"rows\[4\]: .*{words}"):
            step()
    assert model.class_count_.tolist() == [2, 2]


def test_labels_are_read_as_a_file_s_are():
    model = tallybayes.TextNB(method="multinomial").fit(["a", "b"], ["0", "1"])
    records.apply(model, "learn", ["c", "d", "e"], [0, " 1 ", 2])
    assert dict(zip(model.classes_, model.class_count_, strict=True)) == {"0": 2, "1": 2, "2": 1}
    with pytest.raises(records.RowError, match=r"rows\[1\]: Cannot forget"):
        records.apply(model, "forget", ["c", "c"], ["0", "0"])
    with pytest.raises(records.RowError, match="type of the classes"):
        records.apply(tallybayes.TextNB().fit(["a", "b"], [0, 1]), "learn", ["c"], ["spam"])


def test_a_multi_label_model_takes_and_gives_lists(tmp_path):
    texts, tags = ["cheese sauce", "rye bread", "a pan"] * 5, [["sauce", "cheese"], ["bread"], []] * 5
    (model := tallybayes.MultiLabelNB().fit(texts, tags)).save(tmp_path / "m.tally")
    live = LiveModel(tmp_path / "m.tally", True)
    assert [row["prediction"] for row in records.predictions(live.model, texts)] == model.predict(texts)
    json.dumps(records.explanations(live.model, texts[:3], html=True), allow_nan=False)
    live.change("learn", ["milk", "toast", "pot"], [["dairy", "sauce"], "bread", []], 60)
    live.change("forget", ["rye bread"], [["bread"]], 60)
    assert tallybayes.load(tmp_path / "m.tally").class_count_.tolist() == [5, 5, 1, 6]
    with pytest.raises(records.RowError, match=r"rows\[1\]: its label"):
        live.change("learn", ["a", "b"], [["bread"], [None]], 60)


def test_a_text_model_takes_objects(tmp_path):
    (tmp_path / "t.csv").write_text(
        "subject,body,label\nit is late again,where is it now,bad\nthanks a lot for it,it is all fine,good\n"
    )
    both = tallybayes.train(tmp_path / "t.csv", kinds={"subject": "text", "body": "text"})
    assert records.checked(both, [{"body": "b", "Subject": None, "id": [1]}, "c"]) == ["\nb", "c"]
    bare = tallybayes.TextNB().fit(["a", "b"], [0, 1])
    assert records.checked(bare, [{"id": 1, "text": "a"}, {"anything": "b"}]) == ["a", "b"]
    with pytest.raises(records.RowError, match=r'rows\[0\].*"body"'):
        records.checked(both, [{"subject": "a"}])
