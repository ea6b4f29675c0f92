import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from tallybayes.core.bayes.softmax import choose, softmax


@pytest.mark.parametrize("classes", [1, 2, 10, 24, 25, 32, 100])
@pytest.mark.parametrize("rows", [1, 8, 19])
@pytest.mark.parametrize("spread", [1, 300])
def test_scores_become_scipys_probabilities_or_else_the_prior(classes, rows, spread):
    random = np.random.default_rng(classes)
    log_prior, joint = np.log(random.dirichlet(np.ones(classes))), spread * random.standard_normal((rows, classes))
    joint[-1, 1:2] = -np.inf
    expected = np.vstack([log_prior, joint[1:]])
    joint[0] = -np.inf
    probabilities, logs, best = joint.copy(), joint.copy(), np.empty(rows, np.int64)
    softmax(probabilities, log_prior)
    softmax(logs, log_prior, as_logs=True)
    choose(joint, log_prior, best)
    assert_allclose(probabilities, special.softmax(expected, axis=1), rtol=4e-15, atol=1e-320)
    assert_allclose(logs, special.log_softmax(expected, axis=1), rtol=1e-14, atol=1e-15)
    assert_array_equal(best, expected.argmax(axis=1))


def test_the_first_of_equal_classes_is_chosen():
    best = np.empty(1, np.int64)
    choose(np.array([[0.0, 1.0, 1.0]]), np.log([0.1, 0.2, 0.7]), best)
    assert best.tolist() == [1]
