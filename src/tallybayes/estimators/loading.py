"""Opening a model file as a scikit-learn estimator."""

import tallybayes
from tallybayes.core.inputs.types import FilePath
from tallybayes.core.model import Model
from tallybayes.pipeline.stored.journal import open_model
from tallybayes.registry import KINDS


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
    return open_model(path, estimator_class, **settings)


def estimator_class(kind: str) -> type[Model]:
    """The public class for a kind of model."""
    found: type[Model] = getattr(tallybayes, KINDS[kind][1].replace("Model", "NB"))
    return found
