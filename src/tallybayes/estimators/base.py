"""What makes a model a scikit-learn estimator."""

from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin

from tallybayes.core import errors


class NotFittedError(errors.NotFittedError, exceptions.NotFittedError):
    """The model has learnt nothing yet. Either library's `except` clause catches it."""


class Estimator(ClassifierMixin, BaseEstimator):
    """Comes after the model in a class's bases, so that the model's own methods win."""

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        cls._not_fitted = NotFittedError

    def __sklearn_is_fitted__(self) -> bool:
        return self._learnt is not None
