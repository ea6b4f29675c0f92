import pandas as pd
import pytest

import tallybayes
from tallybayes.pipeline.answers import records
from tallybayes.schema.label_lists import labels_in


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ('["a b", " c"]', ["a b", "c"]),
        ("['a b', \"it's\"]", ["a b", "it's"]),
        ("['a b' 'c'\n 'd']", ["a b", "c", "d"]),
        ("[1 20]", [1, 20]),
        ("['a 1 2']", ["a 1 2"]),
        ("a | b||", ["a", "b"]),
        ("[draft]", ["[draft]"]),
        ("[]", []),
        (" ", []),
    ],
)
def test_a_cell_gives_its_labels(cell, labels):
    assert labels_in(cell, "|") == labels


def test_the_separator_holds_in_python_and_for_the_server(tmp_path):
    frame = pd.DataFrame({"text": ["melt the cheese", "knead the dough"] * 9, "label": ["sauce|cheese", "bread"] * 9})
    frame.to_csv(tmp_path / "tags.csv", index=False)
    model = tallybayes.train(tmp_path / "tags.csv", label_separator="|")
    assert model.partial_fit(frame.text, frame.label).score(frame.text, frame.label) == 1
    records.apply(model, "learn", ["a", "b"], ["bread|sauce", '["bread", "cheese"]'])
    assert dict(zip(model.classes_, model.class_count_, strict=True)) == {"bread": 20, "cheese": 19, "sauce": 19}
