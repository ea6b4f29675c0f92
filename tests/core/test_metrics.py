import numpy as np
import pytest
from sklearn import metrics

from tallybayes import InputError
from tallybayes.core.metrics import Evaluation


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
