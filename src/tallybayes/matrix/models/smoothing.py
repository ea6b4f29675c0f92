"""The settings `alpha` and `force_alpha`, which every matrix model but the Gaussian has."""

import warnings
from typing import Any

import numpy as np

from tallybayes.core.settings import check_flag, check_number
from tallybayes.errors import InputError, quoted
from tallybayes.matrix.inputs.blocks import LARGEST

LEAST_ALPHA = 1e-10
"""What `force_alpha=False` raises a smaller alpha to."""


def check_alpha(alpha: Any, force_alpha: bool) -> None:
    check_flag("force_alpha", force_alpha)
    if isinstance(alpha, str) or not hasattr(alpha, "__len__"):
        check_number("alpha", alpha, most=LARGEST)


def warn_if_raised(alpha: Any, force_alpha: bool) -> None:
    if not force_alpha and np.min(alpha) < LEAST_ALPHA:
        warnings.warn(
            f"alpha too small will result in numeric errors, setting alpha = {LEAST_ALPHA:.1e}. "
            "Use `force_alpha=True` to keep alpha unchanged.",
            stacklevel=7,
        )


def effective_alpha(alpha: Any, force_alpha: bool, columns: int) -> Any:
    """What is added to each count: a float, or an array with one for each column."""
    least = 0.0 if force_alpha else LEAST_ALPHA
    if not hasattr(alpha, "__len__"):
        return max(float(alpha), least)
    try:
        each = np.array(alpha, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"alpha must be a number or one for each column, not {quoted(alpha)}.") from None
    if each.shape not in ((), (columns,)):
        raise InputError(
            f"When alpha is an array, it should contains `n_features`. Got {each.size} elements instead of {columns}."
        )
    if not ((each >= 0) & (each <= LARGEST)).all():
        raise InputError(f"All values in alpha must be greater than 0. They are {quoted(each)}.")
    return np.maximum(each, least) if each.ndim else max(float(each), least)
