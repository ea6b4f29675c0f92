"""The likelihoods of counts, written once for text, matrices and tables.

Each takes numbers inside a kernel, and numbers or arrays from Python. A log of zero is minus infinity, as it should
be: from Python, call these under `np.errstate(divide="ignore")`.
"""

from typing import Any

import numpy as np

from tallybayes.jit.decorators import inline

_TINY = 5e-324


@inline
def smoothed(count: Any, total: Any, alpha: Any, total_alpha: Any) -> Any:
    """`(count + alpha) / (total + total_alpha)`: a share of a total, with additive smoothing. 0/0 is 0."""
    return (count + alpha) / np.maximum(total + total_alpha, _TINY)


@inline
def multinomial(count: Any, total: Any, alpha: Any, total_alpha: Any) -> Any:
    """The log chance of one draw of a feature or category that a class has `count` times among `total`."""
    return np.log(smoothed(count, total, alpha, total_alpha))


@inline
def complement(count: Any, feature_total: Any, total: Any, grand_total: Any, alpha: Any, total_alpha: Any) -> Any:
    """How badly all the other classes together explain one draw of a feature (Rennie and others, 2003)."""
    return -multinomial(feature_total - count, grand_total - total, alpha, total_alpha)


@inline
def bernoulli_present(count: Any, rows: Any, alpha: Any) -> Any:
    """The log chance that a row has a feature which `count` of its class's `rows` have."""
    return multinomial(count, rows, alpha, 2 * alpha)


@inline
def bernoulli_absent(count: Any, rows: Any, alpha: Any) -> Any:
    """The log chance that a row lacks that feature."""
    return bernoulli_present(np.maximum(rows - count, 0.0), rows, alpha)


@inline
def poisson_rate(count: Any, rows: Any, alpha: Any) -> Any:
    """The expected count in one row, of a class whose `rows` hold `count` between them."""
    return (count + alpha) / np.maximum(rows, 1e-150)


def poisson(rate: Any) -> tuple[Any, Any]:
    """`(slope, zero)`: the log chance of a count `x` is `slope * x + zero - log_factorial(x)`."""
    return np.log(rate), -rate


def log_factorial(count: Any) -> Any:
    """The part of a Poisson log chance that is the same in every class."""
    from scipy.special import gammaln

    return gammaln(count + 1.0)


def gaussian(variance: Any) -> tuple[Any, Any]:
    """`(peak, curve)`: the log density at `x` is `peak + curve * (x - mean) ** 2`."""
    return -0.5 * np.log(2 * np.pi * variance), -0.5 / variance
