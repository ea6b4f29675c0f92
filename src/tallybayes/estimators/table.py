"""The table model as a scikit-learn estimator."""

import numpy as np

from tallybayes.arrays import Array
from tallybayes.estimators.base import BaseEstimator, ClassifierMixin, estimator
from tallybayes.table.model import TableModel


@estimator(string=True, categorical=True, dict=True)
class TableNB(TableModel, ClassifierMixin, BaseEstimator):
    """Naive Bayes for tables as they come: numbers, categories, dates, text and gaps, with no encoder or imputer.

    Rows may be a pandas, Polars or Arrow frame, a list of dicts, one dict, or a 2-D array. Columns are matched by name.

    Parameters
    ----------
    method : {"auto", "naive"}
        "auto" bins numbers, weighs columns and adds groups of them, all tuned by leave-one-out. "naive" is the
        textbook's product of one likelihood for each column.
    columns : dict, optional
        Kinds by column name, in place of those that are inferred: "number", "category", "boolean", "date", "text" or
        "ignore". Under "naive", a number is Gaussian unless its kind is "poisson" or "kernel".
    units : dict, optional
        By column name, what a bare number is in, such as "kg". A "fraction" (0.95) and a "%" (95) convert.
    alpha : float
        Under "naive", the additive smoothing of categories, words and Poisson counts.
    var_smoothing : float or "auto"
        Under "naive", the floor of the variances, as for `GaussianNB`.
    ddof : float
        Under "naive", 1 gives sample variances.
    fit_prior : bool
        If False, the classes have equal priors.
    class_prior : dict or list, optional
        Priors by label. A list is matched to the sorted labels of the first fit.
    prior_alpha : float
        Additive smoothing of the prior.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Examples
    --------
    >>> from tallybayes import TableNB
    >>> rows = {"size": [0, 2, 4, 6], "colour": ["red", "red", "red", "blue"]}
    >>> model = TableNB(method="naive").fit(rows, ["small", "small", "large", "large"])
    >>> model.predict_proba({"size": 2.5, "colour": "red"}).round(3).tolist()
    [[0.083, 0.917]]
    """

    @property
    def n_features_in_(self) -> int:
        """How many columns the model was fitted on, ignored ones included."""
        return len(self.columns_)

    @property
    def feature_names_in_(self) -> Array:
        """The names of those columns, if all are strings."""
        if not all(isinstance(name, str) for name in self.columns_):
            raise AttributeError("The model was fitted on columns whose names are not all strings.")
        return np.array(list(self.columns_), object)
