"""Each row's answer, and its probability."""

from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.core.factorize import as_list
from tallybayes.core.model import Model
from tallybayes.errors import InputError

UNSURE = "unsure"


def answers(model: Model) -> list[Any]:
    """What `decide` chooses among: the classes, and then `unsure`."""
    return [*as_list(model.classes_), UNSURE]


def decide(model: Model, X: Any, min_confidence: float | None) -> tuple[Array, Floats]:
    """Each row's place among `answers`, and the probability of its likeliest class."""
    probabilities = model.predict_proba(X)
    best = probabilities.argmax(axis=1)
    confidence = probabilities[np.arange(len(best)), best]
    if min_confidence is not None:
        best[confidence < min_confidence] = len(model.classes_)
    return best, confidence


def decide_text(model: Model, text: str, min_confidence: float | None) -> tuple[Any, float]:
    if model.kind != "text":
        raise InputError(f"This is a {model.kind} model, which classifies rows of a file, not one text or message.")
    best, confidence = decide(model, [text], min_confidence)
    return answers(model)[best[0]], float(confidence[0])
