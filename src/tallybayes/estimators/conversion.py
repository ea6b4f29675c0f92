"""Fitted models to and from scikit-learn's, where both would give the same answers."""

import copy
from typing import Any, NoReturn

import numpy as np
from sklearn import naive_bayes

from tallybayes.arrays import Floats
from tallybayes.core.classes import Classes
from tallybayes.core.factorize import as_list
from tallybayes.core.labels import sort_order
from tallybayes.core.tally import Counts
from tallybayes.errors import InputError
from tallybayes.matrix.inputs.category_rows import CODES
from tallybayes.matrix.inputs.column_names import ColumnNames
from tallybayes.matrix.scorers.normals import AUTO_SMOOTHING
from tallybayes.matrix.tallies.category_counts import CategoryCounts
from tallybayes.matrix.tallies.moments import Moments, Summary
from tallybayes.matrix.tallies.sums import Sums

_COUNTED = "class_log_prior_", "feature_log_prob_"
_ATTRIBUTES = {
    "multinomial": (*_COUNTED, "feature_count_"),
    "bernoulli": (*_COUNTED, "feature_count_"),
    "complement": (*_COUNTED, "feature_count_", "feature_all_"),
    "categorical": (*_COUNTED, "category_count_", "n_categories_"),
    "gaussian": ("class_prior_", "theta_", "var_", "epsilon_"),
}


def to_sklearn(model: Any) -> Any:
    model = copy.copy(model)
    _check_exportable(model)
    theirs = _their_class(model.kind)()
    settings = {name: value for name, value in model.settings.items() if name in theirs.get_params()}
    if settings.get("var_smoothing") == "auto":
        settings["var_smoothing"] = AUTO_SMOOTHING
    if settings[model._prior_setting] is not None:
        settings[model._prior_setting] = model._prior(model._fitted()).tolist()
    theirs.set_params(**copy.deepcopy(settings))
    for name in ("classes_", "class_count_", "n_features_in_", "feature_names_in_", *_ATTRIBUTES[model.kind]):
        if hasattr(model, name):
            setattr(theirs, name, copy.deepcopy(getattr(model, name)))
    if model.kind == "gaussian":
        # scikit-learn cannot leave a column out, but one as wide as this is the same in every class to the last digit.
        theirs.var_[:, ~model._scorer().informative] = 1e30
    return theirs


def from_sklearn(cls: Any, theirs: Any) -> Any:
    expected = _their_class(cls.kind)
    if not isinstance(theirs, expected):
        raise InputError(f"Expected scikit-learn's {expected.__name__}, not a {type(theirs).__name__}.")
    if not hasattr(theirs, "class_count_"):
        raise InputError(f"This {expected.__name__} is not fitted yet. Fit it before converting it.")
    model = cls(**copy.deepcopy({name: getattr(theirs, name) for name in expected().get_params()}))
    model._check_settings()
    if sort_order(as_list(theirs.classes_)) != list(range(len(theirs.classes_))):
        _refuse("its classes are not in sorted order")
    classes = Classes.of_weights(theirs.classes_.copy(), _floats(theirs.class_count_))
    names = getattr(theirs, "feature_names_in_", None)
    columns = ColumnNames(int(theirs.n_features_in_)) if names is None else ColumnNames.named(names)
    if cls.kind == "gaussian":
        tally: Any = _moments(theirs, classes, columns)
    elif cls.kind == "categorical":
        tally = _categories(theirs, columns)
    else:
        tally = Sums.holding(columns, _floats(theirs.feature_count_), getattr(theirs, "binarize", None))
    model.adopt(Counts(classes, tally))
    if cls.kind == "categorical":
        _keep_sizes(model, theirs)
    if cls.kind == "gaussian":
        _keep_floor(model, theirs)
    _check_imported(model, theirs)
    return model


def _their_class(kind: str) -> Any:
    return getattr(naive_bayes, f"{kind.title()}NB")


def _floats(array: Any) -> Floats:
    floats = np.array(array, dtype=np.float64, order="C")
    if not (np.isfinite(floats) & (floats >= 0)).all():
        _refuse("it holds a count or a variance that is negative or not finite")
    return floats


def _refuse(reason: str) -> NoReturn:
    raise InputError(f"Converting this model would change its answers: {reason}.")


def _check_exportable(model: Any) -> None:
    scorer = model._scorer()
    if model.kind == "categorical" and not scorer.is_coded:
        _refuse(f"scikit-learn takes only codes, and not all values are whole numbers under {CODES}. Encode them first")
    if model.kind == "complement" and np.ptp(np.exp(scorer.start)) > 0:
        _refuse("scikit-learn's ComplementNB ignores the prior, and would give a class with no rows a share")
    if model.kind != "gaussian" and np.min(model.alpha) == 0 and model.force_alpha and _has_empty_counts(model):
        _refuse("with alpha=0 and a count of zero, scikit-learn answers NaN. Set alpha above zero")


def _has_empty_counts(model: Any) -> bool:
    if model.kind == "categorical":
        return not all(count.all() for count in model.category_count_)
    if model.kind == "complement":
        return not (model.feature_all_ - model.feature_count_).all()
    return any(np.isinf(terms).any() for terms in model.terms() if terms is not None)


def _moments(theirs: Any, classes: Classes, columns: ColumnNames) -> Moments:
    weight = classes.weight[:, None]
    variance = np.maximum(_floats(theirs.var_) - float(theirs.epsilon_), 0)
    return Moments.from_summary(columns, Summary(weight, theirs.theta_, variance * weight), classes.rows)


def _keep_floor(model: Any, theirs: Any) -> None:
    """scikit-learn's floor comes from its last batch, unweighted. Set the share that gives the same one."""
    if model.epsilon_ > 0 and not np.isclose(model.epsilon_, theirs.epsilon_, rtol=1e-10, atol=0):
        model.var_smoothing = float(model.var_smoothing * float(theirs.epsilon_) / model.epsilon_)


def _categories(theirs: Any, columns: ColumnNames) -> CategoryCounts:
    counts = [_floats(count).T for count in theirs.category_count_]
    codes = [np.flatnonzero(count.any(axis=1)) for count in counts]
    weight = np.vstack([count[kept] for count, kept in zip(counts, codes, strict=True)])
    column = np.repeat(np.arange(columns.count), [len(kept) for kept in codes])
    return CategoryCounts(columns, column, np.concatenate(codes).tolist(), weight, np.ceil(weight))


def _keep_sizes(model: Any, theirs: Any) -> None:
    sizes = [count.shape[1] for count in theirs.category_count_]
    if model.n_categories_.tolist() != sizes:
        model.min_categories = sizes
    if [len(values) for values in model.categories_] != sizes:
        _refuse(f"it has codes of {CODES} or more with gaps between them, and here an unseen one is no evidence")


def _check_imported(model: Any, theirs: Any) -> None:
    if model.kind == "complement" and np.ptp(np.exp(model._scorer().start)) > 0:
        _refuse("scikit-learn's ComplementNB ignores class_prior, and gives a class with no rows a share")
    tolerance = 1e-9
    for name in _ATTRIBUTES[model.kind]:
        ours, their_own = getattr(model, name), getattr(theirs, name)
        if name == "n_categories_":  # scikit-learn's is that of its last batch.
            continue
        if isinstance(ours, list):
            ours, their_own = np.hstack(ours), np.hstack(their_own)
        if name in ("theta_", "var_"):
            possible = np.ix_(model.class_prior_ > 0, model._scorer().informative)
            ours, their_own = ours[possible], their_own[possible]
        if model.kind == "gaussian" and theirs.theta_.dtype != np.float64:
            tolerance = 1e-5
        if not np.allclose(ours, their_own, rtol=tolerance, atol=1e-12 * ("log" in name)):
            _refuse(f"its {name} is not what its counts and settings give here. See the differences in the docs")
