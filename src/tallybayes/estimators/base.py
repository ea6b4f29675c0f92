"""What makes a model a scikit-learn estimator."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from sklearn import exceptions

from tallybayes import errors
from tallybayes.core.inputs.labels import Labels, read_labels
from tallybayes.core.model import Model

if TYPE_CHECKING:
    # scikit-learn ships no types, and a class with an untyped base would be allowed any misspelt attribute.
    class ClassifierMixin:
        def __sklearn_tags__(self) -> Any: ...

    class BaseEstimator:
        def get_params(self, deep: bool = True) -> dict[str, Any]: ...
        def set_params(self, **params: object) -> Self: ...
        def set_fit_request(self, **requests: bool | str | None) -> Self: ...
        def set_partial_fit_request(self, **requests: bool | str | None) -> Self: ...
        def set_score_request(self, **requests: bool | str | None) -> Self: ...
else:
    from sklearn.base import BaseEstimator, ClassifierMixin

__all__ = ["BaseEstimator", "ClassifierMixin", "estimator"]

M = TypeVar("M", bound=type[Model])


class UnfittedEstimatorError(errors.NotFittedError, exceptions.NotFittedError):
    """The model has learnt nothing yet. Either library's `except` clause catches it."""


def estimator(
    *, class_labels: bool = True, poor_score: bool = False, multi_label: bool = False, **input_tags: bool
) -> Callable[[M], M]:
    """Give a model's class scikit-learn's conventions: its tags, its error when not fitted, and its checks on `y`.

    `input_tags` say what `X` may be. Without `class_labels`, fractions may be labels too.
    """

    def decorate(cls: M) -> M:
        def tags(self: Any) -> Any:
            tags = ClassifierMixin.__sklearn_tags__(self)
            tags.input_tags = replace(tags.input_tags, allow_nan=True, **input_tags)
            tags.classifier_tags.poor_score = poor_score
            tags.classifier_tags.multi_label = multi_label
            return tags

        face: Any = cls
        face.__sklearn_tags__, face._not_fitted = tags, UnfittedEstimatorError
        if class_labels:
            face._read_labels = staticmethod(_read_class_labels)
        return cls

    return decorate


def _read_class_labels(y: Any, sample_weight: Any) -> Labels:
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
