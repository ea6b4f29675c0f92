"""What makes a model a scikit-learn estimator."""

import warnings
from typing import Any

import numpy as np
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin

from tallybayes import errors
from tallybayes.core.labels import Labels, read_labels


class NotFittedError(errors.NotFittedError, exceptions.NotFittedError):
    """The model has learnt nothing yet. Either library's `except` clause catches it."""


class Estimator(ClassifierMixin, BaseEstimator):
    """Comes after the model in a class's bases, so that the model's own methods win."""

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        cls._not_fitted = NotFittedError

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None


class ClassLabels:
    """Reads labels by scikit-learn's conventions. It comes before the model, whose method it replaces."""

    def _read_labels(self, y: Any, sample_weight: Any) -> Labels:
        labels = read_labels(y, sample_weight)
        if len(getattr(y, "shape", ())) == 2:
            message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
            warnings.warn(message, exceptions.DataConversionWarning, stacklevel=5)
        values = labels.values
        if values.dtype.kind == "f" and len(odd := values[np.isinf(values) | (values != np.floor(values))]):
            raise errors.InputError(
                f"Unknown label type: continuous. y contains {'infinity' if np.isinf(odd[0]) else odd[0]}, as the "
                "target of a regression would. If these are classes, pass them as strings."
            )
        return labels
