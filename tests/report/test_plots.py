import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.sparse import coo_array

from tallybayes import BernoulliNB, CategoricalNB, GaussianNB, InputError, MultinomialNB, TableNB, TextNB
from tallybayes.report import (
    evaluate,
    plot_confusion,
    plot_coverage,
    plot_distribution,
    plot_reliability,
    plot_top_features,
    write_report,
)

X, Y = [[3, 1], [1, 3]], ["$a_{$", "b"]


@pytest.fixture
def ax():
    """Axes that are drawn once the test is over, which is when a stray `$` would raise."""
    figure = Figure()
    yield figure.add_subplot()
    figure.draw_without_rendering()


@pytest.fixture
def results():
    return evaluate(MultinomialNB().fit(X, Y), [[2, 0], [2, 0], [1, 0], [0, 5], [0, 4]], [Y[0], "b", "b", "b", "c"])


def test_the_confusion_matrix_has_labels_down_and_predictions_across(results, ax):
    assert plot_confusion(results, ax) is ax
    assert {text.get_position()[::-1]: text.get_text() for text in ax.texts} == {
        (0, 0): "1",
        (1, 0): "2",
        (1, 1): "1",
        (2, 1): "1",
    }
    assert [tick.get_text() for tick in ax.get_yticklabels()] == [*Y, "c"]


def test_reliability(results, ax):
    assert plot_reliability(results, ax).lines[1].get_xydata()[0] == pytest.approx([2 / 3, 0])


def test_coverage(results, ax):
    points = plot_coverage(results, ax).lines[0].get_xydata()
    assert (points[0].tolist(), points[-1].tolist()) == ([1, 0.4], [0.2, 1])


def test_mistakes_come_surest_first_and_are_explained_against_their_labels(results):
    assert [(mistake.row, mistake.label) for mistake in results.mistakes] == [(5, "c"), (2, "b"), (3, "b")]
    results.include([[9, 0], [9, 0]], ["b", "b"])
    assert [mistake.row for mistake in results.mistakes] == [6, 5, 2, 3]
    assert results.mistakes[0].explanation.rival == "b"


@pytest.mark.parametrize("form", [list, np.array, coo_array, lambda rows: pd.DataFrame(rows, index=[7.5, 2.5])])
def test_rows_in_any_form(form):
    results = evaluate(MultinomialNB().fit(X, Y), form(X), ["b", "b"])
    assert results.mistakes[0].explanation.probabilities == pytest.approx([0.8, 0.2])


def test_top_features(ax):
    model = MultinomialNB().fit(X, Y)
    assert plot_top_features(model, Y[0], ax=ax).patches[0].get_width() == model.top_features()[Y[0]][0].score
    with pytest.raises(InputError, match='no class "z"'):
        plot_top_features(model, "z")


def test_a_category_is_drawn_as_shares_of_each_class(ax):
    model = TableNB().fit({"$x_{$": ["red", "red", "$y_{$", "red"]}, [Y[0], Y[0], "b", "b"])
    assert [bar.get_height() for bar in plot_distribution(model, "$x_{$", ax).patches] == [1, 0, 0.5, 0.5]


def test_a_number_is_drawn_as_its_normal_laws(ax):
    plot_distribution(GaussianNB().fit([[0], [2], [4], [6]], [0, 0, 1, 1]), 0, ax)
    assert [line.get_xdata()[line.get_ydata().argmax()] for line in ax.lines] == pytest.approx([1, 5])


@pytest.mark.parametrize("classes", [1, 8])
@pytest.mark.parametrize("model", [GaussianNB(), BernoulliNB(), CategoricalNB(), TableNB("naive"), TextNB()], ids=str)
def test_every_kind_of_model_has_a_report(model, classes, tmp_path):
    rows = [f"word{at}" for at in range(8)] if model.kind == "text" else np.arange(8)[:, None]
    labels = np.arange(8) % classes
    write_report(model.fit(rows, labels), tmp_path / "report.html", rows, labels)
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<svg") == 3 + 3 * (classes > 1) + (
        model.kind != "text"
    )
