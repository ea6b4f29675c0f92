"""The six models of matrices as scikit-learn estimators."""

from tallybayes.estimators import conversion
from tallybayes.estimators.base import BaseEstimator, ClassifierMixin, estimator
from tallybayes.matrix.models.bernoulli import BernoulliModel
from tallybayes.matrix.models.categorical import CategoricalModel
from tallybayes.matrix.models.complement import ComplementModel
from tallybayes.matrix.models.gaussian import GaussianModel
from tallybayes.matrix.models.multinomial import MultinomialModel
from tallybayes.matrix.models.poisson import PoissonModel


@estimator(sparse=True, positive_only=True, poor_score=True)
class MultinomialNB(MultinomialModel, ClassifierMixin, BaseEstimator):
    """Naive Bayes for counts, such as those of words. Takes dense or sparse rows; NaN counts as zero.

    Parameters
    ----------
    alpha
        What is added to every count: a number, or one for each column.
    force_alpha
        If False, an alpha under 1e-10 is raised to that.
    fit_prior
        If False, the classes that have rows are equally likely.
    class_prior
        The prior, as a dict by label or a list in the order of `classes_`.
    prior_alpha
        What is added to each class's count in the prior.
    prior_from
        Whether the prior is a class's share of the "rows" or of the "tokens" (counts).
    n_jobs
        The most threads to use. By default, one for each core.

    Examples
    --------
    >>> model = MultinomialNB().fit([[3, 1], [1, 3]], ["ham", "spam"])
    >>> model.predict_proba([[0, 2]]).round(2).tolist()
    [[0.2, 0.8]]
    """

    to_sklearn = conversion.to_sklearn
    from_sklearn: "conversion.FromSklearn[MultinomialNB]" = classmethod(conversion.from_sklearn)


@estimator(sparse=True, positive_only=True, poor_score=True)
class ComplementNB(ComplementModel, ClassifierMixin, BaseEstimator):
    """Naive Bayes for counts in classes of uneven size, which weighs a column by its share in the other classes.

    It uses a prior only if `class_prior` or `prior_alpha` asks for one.

    Parameters
    ----------
    alpha
        What is added to every count: a number, or one for each column.
    force_alpha
        If False, an alpha under 1e-10 is raised to that.
    fit_prior
        If False, the classes that have rows are equally likely.
    class_prior
        The prior, as a dict by label or a list in the order of `classes_`.
    norm
        If True, each class's weights are scaled to add up to one.
    prior_alpha
        What is added to each class's count in the prior.
    n_jobs
        The most threads to use. By default, one for each core.

    Examples
    --------
    >>> ComplementNB().fit([[3, 1], [1, 3]], ["ham", "spam"]).predict([[0, 2]]).tolist()
    ['spam']
    """

    to_sklearn = conversion.to_sklearn
    from_sklearn: "conversion.FromSklearn[ComplementNB]" = classmethod(conversion.from_sklearn)


@estimator(sparse=True, poor_score=True)
class BernoulliNB(BernoulliModel, ClassifierMixin, BaseEstimator):
    """Naive Bayes for columns that are present or absent. NaN is neither, and is left out.

    Parameters
    ----------
    alpha
        What is added to every count: a number, or one for each column.
    force_alpha
        If False, an alpha under 1e-10 is raised to that.
    binarize
        A cell above this is present. With None, cells must already be from 0 to 1.
    fit_prior
        If False, the classes that have rows are equally likely.
    class_prior
        The prior, as a dict by label or a list in the order of `classes_`.
    prior_alpha
        What is added to each class's count in the prior.
    n_jobs
        The most threads to use. By default, one for each core.

    Examples
    --------
    >>> BernoulliNB().fit([[1, 0], [0, 1]], ["ham", "spam"]).predict_proba([[1, 0]]).round(2).tolist()
    [[0.8, 0.2]]
    """

    to_sklearn = conversion.to_sklearn
    from_sklearn: "conversion.FromSklearn[BernoulliNB]" = classmethod(conversion.from_sklearn)


@estimator(sparse=True, positive_only=True, poor_score=True)
class PoissonNB(PoissonModel, ClassifierMixin, BaseEstimator):
    """Naive Bayes for counts of events, in which a row's total is evidence too. NaN is left out.

    A class's `rate_` in a column is its sum plus `alpha`, over its number of rows.

    Parameters
    ----------
    alpha
        What is added to every count: a number, or one for each column.
    force_alpha
        If False, an alpha under 1e-10 is raised to that.
    fit_prior
        If False, the classes that have rows are equally likely.
    class_prior
        The prior, as a dict by label or a list in the order of `classes_`.
    prior_alpha
        What is added to each class's count in the prior.
    n_jobs
        The most threads to use. By default, one for each core.

    Examples
    --------
    >>> model = PoissonNB(alpha=0).fit([[1], [3], [8], [10]], ["quiet", "quiet", "busy", "busy"])
    >>> model.rate_.tolist(), model.predict([[7]]).tolist()
    ([[9.0], [2.0]], ['busy'])
    """


@estimator(categorical=True, poor_score=True)
class CategoricalNB(CategoricalModel, ClassifierMixin, BaseEstimator):
    """Naive Bayes for columns of categories: codes, strings or anything hashable. Missing or unseen ones are left out.

    Parameters
    ----------
    alpha
        What is added to every category's count.
    force_alpha
        If False, an alpha under 1e-10 is raised to that.
    fit_prior
        If False, the classes that have rows are equally likely.
    class_prior
        The prior, as a dict by label or a list in the order of `classes_`.
    min_categories
        The fewest categories that a column has: a number, or one for each column.
    prior_alpha
        What is added to each class's count in the prior.
    n_jobs
        The most threads to use. By default, one for each core.

    Examples
    --------
    >>> model = CategoricalNB().fit([["red", 1], ["red", 2], ["blue", 2]], ["apple", "apple", "plum"])
    >>> model.predict([["blue", 2], ["green", 1]]).tolist()
    ['plum', 'apple']
    """

    to_sklearn = conversion.to_sklearn
    from_sklearn: "conversion.FromSklearn[CategoricalNB]" = classmethod(conversion.from_sklearn)


@estimator(sparse=True)
class GaussianNB(GaussianModel, ClassifierMixin, BaseEstimator):
    """Naive Bayes for measurements, dense or sparse. NaN is left out, and so is a column that never varied.

    Parameters
    ----------
    priors
        The prior, as a dict by label or a list in the order of `classes_`. It must add up to one.
    var_smoothing
        The share of the largest column's variance that is added to every variance. "auto" is 1e-9, but a column that
        this would swamp gets 1e-9 of its own variance.
    ddof
        What is taken from a class's weight before dividing by it. 1 gives the sample variance.
    prior_alpha
        What is added to each class's count in the prior.
    n_jobs
        The most threads to use. By default, one for each core.

    Examples
    --------
    >>> model = GaussianNB().fit([[0], [2], [4], [6]], ["low", "low", "high", "high"])
    >>> model.predict_proba([[2.5]]).round(4).tolist()
    [[0.1192, 0.8808]]
    """

    to_sklearn = conversion.to_sklearn
    from_sklearn: "conversion.FromSklearn[GaussianNB]" = classmethod(conversion.from_sklearn)
