"""The verbs that change a model: learn, forget, tune and merge."""

from pathlib import Path

import numpy as np
import pytest

from tallybayes.registry import open_model, plain_class


def probabilities(rows):
    return [float(row["probability"]) for row in rows]


@pytest.mark.parametrize("name", ["reviews", "orders"])
def test_forgetting_undoes_learning(run, request, name):
    model = request.getfixturevalue(name)
    rows, before = open_model(model).class_count_, run("predict", model, f"{name}.csv").rows
    run("learn", model, f"{name}.csv")
    assert open_model(model).class_count_.tolist() == (2 * rows).tolist()
    run("forget", model, f"{name}.csv")
    after = run("predict", model, f"{name}.csv").rows
    assert open_model(model).class_count_.tolist() == rows.tolist()
    assert probabilities(after) == pytest.approx(probabilities(before), abs=0.05)  # The tuning has gone on learning.


@pytest.mark.parametrize("kind", ["multinomial", "complement", "bernoulli", "poisson", "gaussian", "categorical"])
def test_matrix_models_learn_forget_and_merge(run, write_csv, kind):
    X, y = np.array([[3, 0], [2, 1], [0, 3], [1, 2]]), [0, 0, 1, 1]
    model = plain_class(kind)().fit(X, y)
    model.save("a.tally")
    write_csv("a.csv", [("a", "b", "label"), (4, 0, 0), (1, 1, 2)])
    run("learn", "a.tally", "a.csv")
    run("merge", "a.tally", "a.tally", "-o", "b.tally")
    assert open_model("b.tally").class_count_.tolist() == [6, 4, 2]
    run("forget", "a.tally", "a.csv")
    assert open_model("a.tally").predict_proba(X) == pytest.approx(model.predict_proba(X))
    assert run("predict", "a.tally", "a.csv").rows[0]["prediction"] == "0"


def test_a_refused_change_leaves_the_file_alone(run, reviews, write_csv):
    before = Path(reviews).read_bytes()
    run("forget", reviews, write_csv("a.csv", [("mood", "review"), ("good", "never learnt")]), status=2)
    assert Path(reviews).read_bytes() == before


def test_tuning_catches_up_with_learning(run, reviews, write_csv):
    rows = [("good", f"tasty dish {i}") if i % 2 else ("bad", f"cold dish {i}") for i in range(120)]
    run("learn", reviews, write_csv("a.csv", [("mood", "review"), *rows]))
    assert open_model(reviews).tuning_.rows == 126
    assert "Leave-one-out accuracy" in run("tune", reviews, "a.csv").err


def test_models_of_different_kinds_do_not_merge(run, reviews, orders):
    assert "orders.tally" in run("merge", reviews, orders, "-o", "both.tally", status=2).err


def test_a_table_trained_like_another_merges_with_it(run, orders, order_rows, write_csv):
    run("train", write_csv("part.csv", order_rows[:40]), "--like", orders, "-o", "part.tally")
    run("merge", orders, "part.tally", "-o", "both.tally")
    run("learn", orders, "part.csv")
    merged, learnt = (probabilities(run("predict", model, "orders.csv").rows) for model in ("both.tally", orders))
    assert merged == pytest.approx(learnt, abs=0.1)


@pytest.mark.parametrize(
    "rows", [[("slow and rude",), ("very cold",)], [("mood", "review"), ("good", "a"), ("good", "b")]]
)
def test_a_class_given_for_a_table_is_the_label_of_all_its_rows(run, reviews, write_csv, rows):
    assert '"bad" 5, "good" 3' in run("learn", reviews, "--class", f"bad={write_csv('a.csv', rows)}").err
    assert "bad" not in open_model(reviews).vocabulary_


def test_mail_counts_once_and_moves(run):
    for name in "abc":
        Path(f"{name}.eml").write_text(f"From: {name}@example.org\nSubject: about {name}\n\nSome words\n")
    run("train", "--class", "ham=a.eml", "--class", "ham=b.eml", "--class", "spam=c.eml", "-o", "mail.tally")
    assert "already learnt" in run("learn", "mail.tally", "--class", "ham=a.eml").err
    moved = run("learn", "mail.tally", "--class", "spam=a.eml").err
    assert ("Moved 1 message" in moved, '"spam" 2, "ham" 1' in moved) == (True, True)
    refused = run("forget", "mail.tally", "--class", "ham=a.eml", status=2).err
    assert 'the message "about a" as "ham": it was learnt as "spam"' in refused
