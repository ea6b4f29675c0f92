from dataclasses import replace

import numpy as np
import pytest

from tallybayes.core.classes import Classes
from tallybayes.core.tuning.fitting import Channels, fit_weights
from tallybayes.core.tuning.memory import Memory
from tallybayes.core.tuning.outcomes import Outcomes


@pytest.mark.parametrize("true_weight", [0.8, 2])
def test_rows_of_one_class_set_the_scale_of_outgrown_weights(true_weight):
    log_odds = np.random.default_rng(0).normal(2, 2, 5000)  # As true log odds are: the variance is twice the mean.
    evidence = np.array([[0 * log_odds, log_odds / true_weight]], np.float32)
    classes = Classes(np.arange(2), np.full(2, 5000.0), np.full(2, 5000))
    channels = Channels(["only"], np.ones(1), np.ones(1), np.zeros(1))
    memory = replace(Memory().aged(classes).over(["only"], classes.places, 1.0), mass=10.0)
    fit = fit_weights(channels, evidence, Outcomes(np.ones(5000, np.int64), *np.ones((3, 5000))), classes, memory)
    assert fit.weights == pytest.approx([true_weight], rel=0.15)
