"""The text model as a scikit-learn estimator."""

from tallybayes.estimators.base import BaseEstimator, ClassifierMixin, estimator
from tallybayes.text.model import TextModel


@estimator(class_labels=False, string=True, one_d_array=True, two_d_array=False)
class TextNB(TextModel, ClassifierMixin, BaseEstimator):
    """Naive Bayes for raw text in any language.

    Documents may be a list, a generator, a NumPy array, or a pandas, Polars or Arrow column. A missing one is empty.

    Parameters
    ----------
    method : {"auto", "nbsvm", "multinomial", "bernoulli", "complement"}
        "auto" tunes itself by leave-one-out. "nbsvm" blends it with a support vector machine, and cannot learn more,
        forget or merge. The other three are the textbook's.
    alpha : float, optional
        Additive smoothing. The textbook methods default to 1, and the others pick their own.
    ngrams : int, optional
        The longest sequence of tokens that is a feature, up to 6. The textbook methods default to 1, the others to 2.
    subwords : bool
        Whether "auto" and "nbsvm" also weigh the pieces of words, and take an unknown spelling of a known word for
        that word. They do neither with a fixed `vocabulary`.
    vocabulary : collection of str, optional
        The only words or phrases to count.
    stop_words : collection of str or "english", optional
        Words or phrases to remove.
    tokenizer : callable, optional
        From a string to its tokens, which are used as they come. `load` must be given it again.
    fit_prior : bool
        If False, the classes have equal priors.
    class_prior : dict or list, optional
        Priors by label. A list is matched to the sorted labels of the first fit.
    prior_alpha : float
        Additive smoothing of the prior.
    prior_from : {"rows", "tokens"}
        Whether a class's prior is its share of the documents or of their tokens.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Examples
    --------
    >>> from tallybayes import TextNB
    >>> TextNB().fit(["电影难看", "电影好看"], ["bad", "good"]).predict(["很好看"]).tolist()
    ['good']
    """
