"""How likely each class is before any evidence."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tallybayes.arrays import Floats
from tallybayes.core.classes import Classes
from tallybayes.errors import InputError, listed, quoted
from tallybayes.schema.matching import match_labels


def bind_prior(given: Any, classes: Classes) -> dict[Any, float] | None:
    """A prior as a dict by label. A list is matched to the classes in their sorted order."""
    if given is None:
        return None
    try:
        if isinstance(given, Mapping) or hasattr(given, "to_dict"):
            labels, shares = zip(*given.items(), strict=True) if len(given) else ((), ())
            prior = dict(zip(match_labels(list(labels), classes.places, False), map(float, shares), strict=True))
        else:
            values = [float(value) for value in given]
            prior = dict(zip(classes.places, values, strict=False))
    except (TypeError, ValueError):
        raise InputError(f"A prior is a dict by label or a list of numbers, not {quoted(given)}.") from None
    if not hasattr(given, "items") and len(values) != len(classes):
        raise InputError(
            f"Number of priors must match number of classes: there are {len(values)} priors for the classes "
            f"{listed(classes.places)}. A dict by label also covers classes that come later."
        )
    for label, value in prior.items():
        if not 0 <= value < np.inf:
            raise InputError(f"Priors must be non-negative and finite, but that of class {quoted(label)} is {value}.")
    return prior


def given_prior(prior: dict[Any, float], classes: Classes) -> Floats:
    """A prior by label, as an array in the order of the classes. Labels that are no class give up their share."""
    if missing := [label for label in classes.places if label not in prior]:
        raise InputError(
            f"The prior has no value for class {listed(missing)}. It covers {listed(prior)}. "
            "Give it as a dict with every label."
        )
    values = np.array([prior[label] for label in classes.places], dtype=np.float64)
    if len(values) and not values.any():
        raise InputError("The prior is zero for every class. Give at least one class a share.")
    return values if len(prior) == len(values) else values / values.sum()


def learnt_prior(counts: Floats, prior_alpha: float) -> Floats:
    """Each class's share of the counts, after adding `prior_alpha` to each."""
    return (counts + prior_alpha) / (math.fsum(counts.tolist()) + prior_alpha * len(counts) or 1.0)


def uniform_prior(classes: Classes, prior_alpha: float) -> Floats:
    """Equal shares. A class with no rows gets one only if smoothing asks for that."""
    return learnt_prior(np.where((classes.weight > 0) | (prior_alpha > 0), 1.0, 0.0), 0.0)
