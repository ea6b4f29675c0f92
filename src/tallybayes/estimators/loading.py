"""Opening a model file as a scikit-learn estimator."""

import tallybayes
from tallybayes.core.model import Model
from tallybayes.core.types import FilePath
from tallybayes.pipeline.journal import open_model


def load(path: FilePath, **settings: object) -> Model:
    """Open a model that `save` or `tallybayes train` wrote. Nothing in the file is ever run.

    Parameters
    ----------
    path
        The model file.
    settings
        Settings to use in place of the saved ones. A text model that had a `tokenizer` must be given it again.

    Returns
    -------
    model
        A model of the class that was saved. For the methods of one class, such as `to_sql`, narrow it with
        `isinstance`.

    Examples
    --------
    >>> from tallybayes import TextNB, load
    >>> TextNB(method="multinomial").fit(["good", "slow"], ["up", "down"]).save("reviews.tally")
    >>> load("reviews.tally", alpha=0.5)
    TextNB(alpha=0.5, method='multinomial')
    """
    return open_model(path, lambda kind: getattr(tallybayes, f"{kind.title()}NB"), **settings)
