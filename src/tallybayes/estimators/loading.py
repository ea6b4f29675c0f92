"""Opening a model file as a scikit-learn estimator."""

import os
from typing import Any

import tallybayes
from tallybayes.registry import open_model


def load(path: str | os.PathLike[str], **settings: Any) -> Any:
    """The model that `save` or `tallybayes train` wrote to a file. Nothing in the file is ever run.

    `settings` replace the saved ones. A text model that was given a `tokenizer` must be given it again here.

    >>> from tallybayes import TextNB, load
    >>> TextNB(method="multinomial").fit(["good", "slow"], ["up", "down"]).save("reviews.tally")
    >>> load("reviews.tally", alpha=0.5)
    TextNB(alpha=0.5, method='multinomial')
    """
    return open_model(path, lambda kind: getattr(tallybayes, f"{kind.title()}NB"), **settings)
