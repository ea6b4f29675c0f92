"""Fitted models to and from scikit-learn's, where both would give the same answers."""

import copy
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np
from sklearn import naive_bayes

from tallybayes.arrays import Floats
from tallybayes.core.classes import Classes
from tallybayes.core.inputs.factorize import as_list
from tallybayes.core.inputs.labels import sort_order
from tallybayes.core.model import Model
from tallybayes.core.tally import Counts
from tallybayes.errors import InputError
from tallybayes.matrix.inputs.category_rows import CODES
from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.matrix.scorers.normals import AUTO_SMOOTHING
from tallybayes.matrix.tallies.category_counts import CategoryCounts
from tallybayes.matrix.tallies.moments import Moments, MomentSummary
from tallybayes.matrix.tallies.sums import ColumnSums

M = TypeVar("M", bound=Model)
FromSklearn: TypeAlias = "classmethod[M, [Any], M]"


def to_sklearn(self: Model) -> Any:
    """Convert to scikit-learn's model. Raises `InputError` if that could not give the same answers.

    Returns
    -------
    estimator
        A fitted model of the class of the same name in `sklearn.naive_bayes`.

    Examples
    --------
    >>> from tallybayes import MultinomialNB
    >>> theirs = MultinomialNB().fit([[3, 1], [1, 3]], ["a", "b"]).to_sklearn()
    >>> type(theirs).__module__, theirs.predict([[0, 2]]).tolist()
    ('sklearn.naive_bayes', ['b'])
    """
    model, converter = copy.copy(self), _CONVERTERS[self.kind]
    model._scorer()
    theirs = converter.their_class()
    settings = {name: value for name, value in model.settings.items() if name in theirs.get_params()}
    if settings[model._prior_setting] is not None:
        settings[model._prior_setting] = model._prior(model._fitted()).tolist()
    theirs.set_params(**copy.deepcopy(settings))
    for name in ("classes_", "class_count_", "n_features_in_", "feature_names_in_", *converter.attributes):
        if hasattr(model, name):
            setattr(theirs, name, copy.deepcopy(getattr(model, name)))
    converter.finish_export(model, theirs)
    return theirs


def from_sklearn(cls: type[M], model: Any) -> M:
    """Convert from scikit-learn's model. Raises `InputError` if that would change its answers.

    Parameters
    ----------
    model
        A fitted model of the class of the same name in `sklearn.naive_bayes`.

    Returns
    -------
    model
        A model with the same counts, which can go on learning.

    Examples
    --------
    >>> from sklearn import naive_bayes
    >>> from tallybayes import MultinomialNB
    >>> theirs = naive_bayes.MultinomialNB().fit([[3, 1], [1, 3]], ["a", "b"])
    >>> MultinomialNB.from_sklearn(theirs).predict([[0, 2]]).tolist()
    ['b']
    """
    theirs, converter = model, _CONVERTERS[cls.kind]
    expected = converter.their_class
    if not isinstance(theirs, expected):
        raise InputError(f"Expected scikit-learn's {expected.__name__}, not a {type(theirs).__name__}.")
    if not hasattr(theirs, "class_count_"):
        raise InputError(f"This {expected.__name__} is not fitted yet. Fit it before converting it.")
    ours = cls(**copy.deepcopy({name: getattr(theirs, name) for name in expected().get_params()}))
    ours._check_settings()
    if sort_order(as_list(theirs.classes_)) != list(range(len(theirs.classes_))):
        _refuse("its classes are not in sorted order")
    classes = Classes.of_weights(theirs.classes_.copy(), _floats(theirs.class_count_))
    names = getattr(theirs, "feature_names_in_", None)
    columns = ColumnNames(int(theirs.n_features_in_)) if names is None else ColumnNames.named(names)
    ours._adopt(Counts(classes, converter.tally(theirs, classes, columns)))
    converter.finish_import(ours, theirs)
    return ours


class _Converter:
    """What differs from one kind of model to another. By itself, it converts the multinomial and Bernoulli models."""

    attributes: tuple[str, ...] = ("class_log_prior_", "feature_log_prob_", "feature_count_")

    def __init__(self, their_class: Any) -> None:
        self.their_class = their_class

    def tally(self, theirs: Any, classes: Classes, columns: ColumnNames) -> Any:
        return ColumnSums.holding(columns, _floats(theirs.feature_count_), getattr(theirs, "binarize", None))

    def finish_export(self, ours: Any, theirs: Any) -> None:
        """Adjust their model, which has our attributes, so that it answers as ours does; or refuse."""
        if np.min(ours.alpha) == 0 and ours.force_alpha and self.has_empty_counts(ours):
            _refuse("with alpha=0 and a count of zero, scikit-learn answers NaN. Set alpha above zero")

    def finish_import(self, ours: Any, theirs: Any) -> None:
        """Adjust our model, which has their counts, so that it answers as theirs does; or refuse."""
        for name in self.attributes:
            _check_close(name, getattr(ours, name), getattr(theirs, name))

    def has_empty_counts(self, ours: Any) -> bool:
        return any(np.isinf(terms).any() for terms in ours.terms() if terms is not None)


class _ComplementConverter(_Converter):
    attributes = (*_Converter.attributes, "feature_all_")

    def finish_export(self, ours: Any, theirs: Any) -> None:
        if np.ptp(np.exp(ours._scorer().start)) > 0:
            _refuse("scikit-learn's ComplementNB ignores the prior, and would give a class with no rows a share")
        super().finish_export(ours, theirs)

    def finish_import(self, ours: Any, theirs: Any) -> None:
        if np.ptp(np.exp(ours._scorer().start)) > 0:
            _refuse("scikit-learn's ComplementNB ignores class_prior, and gives a class with no rows a share")
        super().finish_import(ours, theirs)

    def has_empty_counts(self, ours: Any) -> bool:
        return not (ours.feature_all_ - ours.feature_count_).all()


class _CategoricalConverter(_Converter):
    attributes = ("class_log_prior_", "feature_log_prob_", "category_count_", "n_categories_")

    def tally(self, theirs: Any, classes: Classes, columns: ColumnNames) -> CategoryCounts:
        counts = [_floats(count).T for count in theirs.category_count_]
        codes = [np.flatnonzero(count.any(axis=1)) for count in counts]
        weight = np.vstack([count[kept] for count, kept in zip(counts, codes, strict=True)])
        column = np.repeat(np.arange(columns.count), [len(kept) for kept in codes])
        return CategoryCounts(columns, column, np.concatenate(codes).tolist(), weight, np.ceil(weight))

    def finish_export(self, ours: Any, theirs: Any) -> None:
        if not ours._scorer().is_coded:
            _refuse(
                f"scikit-learn takes only codes, and not all values are whole numbers under {CODES}. Encode them first"
            )
        super().finish_export(ours, theirs)

    def finish_import(self, ours: Any, theirs: Any) -> None:
        sizes = [count.shape[1] for count in theirs.category_count_]
        if ours.n_categories_.tolist() != sizes:
            ours.min_categories = sizes
        if [len(values) for values in ours.categories_] != sizes:
            _refuse(f"it has codes of {CODES} or more with gaps between them, and here an unseen one is no evidence")
        for name in self.attributes[:-1]:  # scikit-learn's n_categories_ is that of its last batch.
            _check_close(name, np.hstack(getattr(ours, name)), np.hstack(getattr(theirs, name)))

    def has_empty_counts(self, ours: Any) -> bool:
        return not all(count.all() for count in ours.category_count_)


class _GaussianConverter(_Converter):
    attributes = ("class_prior_", "theta_", "var_", "epsilon_")

    def tally(self, theirs: Any, classes: Classes, columns: ColumnNames) -> Moments:
        weight = classes.weight[:, None]
        variance = np.maximum(_floats(theirs.var_) - float(theirs.epsilon_), 0)
        return Moments.from_summary(columns, MomentSummary(weight, theirs.theta_, variance * weight), classes.rows)

    def finish_export(self, ours: Any, theirs: Any) -> None:
        if ours.var_smoothing == "auto":
            theirs.var_smoothing = AUTO_SMOOTHING
        # scikit-learn cannot leave a column out, but one as wide as this is the same in every class to the last digit.
        theirs.var_[:, ~ours._scorer().informative] = 1e30

    def finish_import(self, ours: Any, theirs: Any) -> None:
        # scikit-learn's floor comes from its last batch, unweighted. Set the share that gives the same one.
        if ours.epsilon_ > 0 and not np.isclose(ours.epsilon_, theirs.epsilon_, rtol=1e-10, atol=0):
            ours.var_smoothing = float(ours.var_smoothing * float(theirs.epsilon_) / ours.epsilon_)
        possible = np.ix_(ours.class_prior_ > 0, ours._scorer().informative)
        for name in self.attributes:
            pair = [getattr(model, name) for model in (ours, theirs)]
            mine, their_own = (value[possible] if np.ndim(value) == 2 else value for value in pair)
            _check_close(name, mine, their_own, 1e-9 if theirs.theta_.dtype == np.float64 else 1e-5)


_CONVERTERS = {
    "multinomial": _Converter(naive_bayes.MultinomialNB),
    "bernoulli": _Converter(naive_bayes.BernoulliNB),
    "complement": _ComplementConverter(naive_bayes.ComplementNB),
    "categorical": _CategoricalConverter(naive_bayes.CategoricalNB),
    "gaussian": _GaussianConverter(naive_bayes.GaussianNB),
}


def _floats(array: Any) -> Floats:
    floats = np.array(array, dtype=np.float64, order="C")
    if not (np.isfinite(floats) & (floats >= 0)).all():
        _refuse("it holds a count or a variance that is negative or not finite")
    return floats


def _check_close(name: str, ours: Any, theirs: Any, tolerance: float = 1e-9) -> None:
    if not np.allclose(ours, theirs, rtol=tolerance, atol=1e-12 * ("log" in name)):
        _refuse(f"its {name} is not what its counts and settings give here. See the differences in the docs")


def _refuse(reason: str) -> NoReturn:
    raise InputError(f"Converting this model would change its answers: {reason}.")
