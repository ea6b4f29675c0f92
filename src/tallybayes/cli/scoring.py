"""Probabilities and answers for a batch, a slice at a time so that thousands of classes still fit in memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tallybayes.arrays import Array, Floats
from tallybayes.core.factorize import as_list
from tallybayes.core.model import Model
from tallybayes.errors import InputError

UNSURE = "unsure"
_MOST_CELLS = 1 << 22


def slices(model: Model, rows: int) -> Iterator[slice]:
    step = max(1, _MOST_CELLS // len(model.classes_))
    return (slice(start, start + step) for start in range(0, rows, step))


def answers(model: Model) -> list[Any]:
    """What `decide` chooses among: the classes, and then `unsure`."""
    return [*as_list(model.classes_), UNSURE]


def decide(model: Model, X: Any, min_confidence: float | None) -> tuple[Array, Floats]:
    """Each row's place among `answers`, and the probability of its likeliest class."""
    best, confidence = np.empty(len(X), np.int64), np.empty(len(X))
    for part in slices(model, len(X)):
        probabilities = model.predict_proba(X[part])
        best[part] = probabilities.argmax(axis=1)
        confidence[part] = probabilities[np.arange(len(probabilities)), best[part]]
    if min_confidence is not None:
        best[confidence < min_confidence] = len(model.classes_)
    return best, confidence


def decide_text(model: Model, text: str, min_confidence: float | None) -> tuple[Any, float]:
    if model.kind != "text":
        raise InputError(f"This is a {model.kind} model, which classifies rows of a file, not one text or message.")
    best, confidence = decide(model, [text], min_confidence)
    return answers(model)[best[0]], float(confidence[0])
