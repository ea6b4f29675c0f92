"""The multi-label model as a scikit-learn estimator."""

from tallybayes.estimators.base import BaseEstimator, ClassifierMixin, estimator
from tallybayes.text.multilabel.model import MultiLabelModel


@estimator(class_labels=False, multi_label=True, string=True, one_d_array=True, two_d_array=False)
class MultiLabelNB(MultiLabelModel, ClassifierMixin, BaseEstimator):
    """Naive Bayes for tagging text: each document has any number of labels, and each label its own probability.

    Wherever labels are taken, they are a list of labels for each document, or a matrix of 0 and 1 with a column for
    each label. `predict_joint_log_proba` gives each label's log odds, and `explain(x, against=label)` shows that label.

    Parameters
    ----------
    alpha : float, optional
        How many rows' worth of its prior a label's share of a feature is smoothed with. By default it grows with the
        rows that a label has.
    ngrams : int, optional
        The longest sequence of tokens that is a feature, up to 6. By default, 2.
    vocabulary : collection of str, optional
        The only words or phrases to count.
    stop_words : collection of str or "english", optional
        Words or phrases to remove.
    tokenizer : callable, optional
        From a string to its tokens, which are used as they come. `load` must be given it again.
    min_confidence : float, optional
        The probability from which `predict` gives a label. By default it is tuned for micro F1.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Examples
    --------
    >>> from tallybayes import MultiLabelNB
    >>> texts = ["melt cheese into the sauce", "knead the dough", "hello"]
    >>> MultiLabelNB().fit(texts, [["sauce", "cheese"], ["bread"], []]).predict(texts)
    [['cheese', 'sauce'], ['bread'], []]
    """
