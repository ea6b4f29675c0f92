import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

from tallybayes import InputError
from tallybayes.core import curves
from tallybayes.core.decisions.metrics import Evaluation
from tallybayes.core.decisions.rule import Cutoff


@pytest.mark.parametrize("batches", [1, 7])
def test_any_batching_agrees_with_scikit_learn(batches):
    random = np.random.default_rng(0)
    probabilities, labels = random.dirichlet([0.3] * 3, 200), random.integers(3, size=200)
    evaluation = Evaluation([0, 1, 2])
    for part in np.array_split(np.arange(200), batches):
        evaluation.add(labels[part], probabilities[part])
    guesses = probabilities.argmax(axis=1)
    assert evaluation.accuracy == metrics.accuracy_score(labels, guesses)
    assert evaluation.log_loss == pytest.approx(metrics.log_loss(labels, probabilities))
    expected = metrics.precision_recall_fscore_support(labels, guesses)
    for name, values in zip(["precision", "recall", "f1", "rows"], expected, strict=True):
        assert [row[name] for row in evaluation.by_class()] == pytest.approx(values)
    matrix = [[evaluation.confusion[label, guess] for guess in range(3)] for label in range(3)]
    assert matrix == metrics.confusion_matrix(labels, guesses).tolist()


def test_calibration_and_coverage():
    evaluation = Evaluation(["a", "b"])
    evaluation.add(["a", "b", "b", "b"], np.array([[0.65, 0.35], [0.65, 0.35], [0.1, 0.9], [0, 1]]))
    assert evaluation.calibration_error == pytest.approx((2 * 0.15 + 2 * 0.05) / 4)
    bands = {row["min_confidence"]: (row["coverage"], row["accuracy"]) for row in evaluation.coverage()}
    assert (bands[0.6], bands[0.9], bands[0.95]) == ((1, 0.75), (0.5, 1), (0.25, 1))


def test_an_unknown_label_is_an_error_with_a_finite_loss():
    evaluation = Evaluation(["a", "b"])
    with pytest.raises(InputError, match="no labelled rows"):
        evaluation.to_dict()
    evaluation.add(["c"], np.array([[0.0, 1.0]]))
    assert (evaluation.accuracy, evaluation.unknown_labels) == (0, ["c"])
    assert evaluation.log_loss == pytest.approx(-np.log(1e-15))


def evaluated(labels, probabilities, batches=1, **options):
    evaluation = Evaluation(range(probabilities.shape[1]), **options)
    for part in np.array_split(np.arange(len(labels)), batches):
        evaluation.add(labels[part], probabilities[part])
    return evaluation


def drawn(rows, classes, sharpness, rounded=None):
    random = np.random.default_rng(1)
    labels = random.choice(classes, rows, p=random.dirichlet([3] * classes))
    scores = random.normal(size=(rows, classes)) + 1.5 * np.eye(classes)[labels]
    return labels, softmax(sharpness * (scores if rounded is None else scores.round(rounded)), axis=1)


@pytest.mark.parametrize("sharpness", [1e-6, 1, 60])
@pytest.mark.parametrize(("classes", "rounded"), [(2, None), (2, 0), (7, None)])
def test_the_measures_of_ranking_agree_with_scikit_learn(classes, rounded, sharpness):
    labels, probabilities = drawn(3000, classes, sharpness, rounded)
    probabilities = probabilities.round(12) if rounded == 0 else probabilities
    found, guesses = evaluated(labels, probabilities, 3).to_dict(), probabilities.argmax(axis=1)
    judged = [np.bincount(labels).argmin()] if classes == 2 else range(classes)
    for name, measure in ("roc_auc", metrics.roc_auc_score), ("average_precision", metrics.average_precision_score):
        assert found[name] == pytest.approx(np.mean([measure(labels == k, probabilities[:, k]) for k in judged]), 3e-4)
    assert found["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(labels, guesses))
    assert found["macro_f1"] == pytest.approx(metrics.f1_score(labels, guesses, average="macro"))
    assert [top["k"] for top in found["top_k_accuracy"]] == [2, 3, 5] * (classes > 2)
    for top in found["top_k_accuracy"]:
        assert top["accuracy"] == pytest.approx(metrics.top_k_accuracy_score(labels, probabilities, k=top["k"]))


@pytest.mark.parametrize("sharpness", [1e-6, 1, 20])
def test_in_little_room_the_areas_are_close_and_do_not_depend_on_the_batches(monkeypatch, sharpness):
    monkeypatch.setattr(curves, "ROOM", 4096)
    labels, probabilities = drawn(40_000, 2, sharpness)
    order, rare = np.argsort(labels), np.bincount(labels).argmin()
    whole, parts = evaluated(labels, probabilities), evaluated(labels[order], probabilities[order], 9)
    assert len(whole.curve(rare).caught) <= 4096
    assert (whole.roc_auc, whole.average_precision) == (parts.roc_auc, parts.average_precision)
    truth = labels == rare, probabilities[:, rare]
    assert whole.roc_auc == pytest.approx(metrics.roc_auc_score(*truth), abs=1e-3)
    assert whole.average_precision == pytest.approx(metrics.average_precision_score(*truth), abs=1e-3)


def test_lift_is_the_share_found_among_the_top_rows():
    chances = np.linspace(0.9, 0, 20)
    labels = np.isin(np.arange(20), [0, 3, 9, 15]).astype(int)
    lift = {row["share"]: row for row in evaluated(labels, np.c_[1 - chances, chances]).lift()}
    assert list(lift) == [0.05, 0.1, 0.2, 0.5]
    assert lift[0.2] == pytest.approx({"share": 0.2, "recall": 0.5, "precision": 0.5, "lift": 2.5})


def test_a_cutoff_decides_the_predictions_and_which_class_is_measured():
    probabilities = np.array([[0.5, 0.2, 0.3], [0.3, 0.1, 0.6], [0.1, 0.7, 0.2]])
    found = evaluated(np.array([2, 0, 0]), probabilities, cutoff=Cutoff(2, 0.3))
    assert (found.confusion, found.positive) == ({(2, 2): 1, (0, 2): 1, (0, 1): 1}, 2)
    assert found.top_k_accuracy() == {2: 2 / 3}


def test_rows_of_one_class_have_no_area():
    found = evaluated(np.array([0, 0]), np.array([[0.9, 0.1], [0.4, 0.6]])).to_dict()
    assert (found["roc_auc"], found["average_precision"], found["lift"]) == (None, None, [])
