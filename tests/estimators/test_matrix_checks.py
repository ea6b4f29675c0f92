"""scikit-learn's own checks and tests, run on our classes."""

import importlib.util
import inspect
from itertools import product

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import tallybayes

FIVE = ["BernoulliNB", "CategoricalNB", "ComplementNB", "GaussianNB", "MultinomialNB"]
LEFT_OUT = {
    "test_gnb_check_update_with_no_data": "private: _update_mean_variance",
    "test_check_alpha": "private: _check_alpha",
    "test_alpha_vector": "private: _check_alpha",
    "test_NB_partial_fit_no_first_classes": "partial_fit needs no classes",
    "test_discretenb_provide_prior": "relies on a refused fit having changed the model",
    "test_gnb_array_api_compliance": "arrays of other libraries are read as NumPy's",
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", [*FIVE, "PoissonNB"])
def test_check_estimator_passes(name):
    check_estimator(getattr(tallybayes, name)())
    check_dataframe_column_names_consistency(name, getattr(tallybayes, name)())


def their_tests():
    """Each case of scikit-learn's test module, loaded with our classes in place of its own."""
    spec = importlib.util.find_spec("sklearn.tests.test_naive_bayes")
    module = importlib.util.module_from_spec(spec)
    with pytest.MonkeyPatch.context() as patch:
        for name in FIVE:
            patch.setattr(f"sklearn.naive_bayes.{name}", getattr(tallybayes, name))
        spec.loader.exec_module(module)
    for name, test in vars(module).items():
        if name.startswith("test_") and name not in LEFT_OUT:
            fixtures = {"global_random_seed": 42, "global_dtype": np.float64}
            fixtures = {key: value for key, value in fixtures.items() if key in inspect.signature(test).parameters}
            for number, case in enumerate(product(*map(choices, getattr(test, "pytestmark", [])))):
                arguments = {key: value for choice in case for key, value in choice.items()}
                yield pytest.param(test, fixtures | arguments, id=f"{name}-{number}")


def choices(mark):
    names = [name.strip() for name in mark.args[0].split(",")]
    return [dict(zip(names, values if len(names) > 1 else [values], strict=True)) for values in mark.args[1]]


@pytest.mark.parametrize(("test", "arguments"), list(their_tests()))
def test_scikit_learns_own_tests_pass(test, arguments):
    test(**arguments)
