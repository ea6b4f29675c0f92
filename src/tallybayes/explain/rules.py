"""One sentence for each likelihood, saying how it is computed from the counts."""

from typing import Any

import numpy as np

from tallybayes.printable import counted


def multinomial(alpha: Any, size: int, noun: str) -> str:
    return (
        f"P({noun} | class) = (its count + alpha) / (the count of all {noun}s + alpha · V), with {_smoothing(alpha)} "
        f"and V = {counted(size, noun)}."
    )


def complement(alpha: Any, size: int, noun: str) -> str:
    return (
        multinomial(alpha, size, noun).replace("| class", "| not class")
        + " The counts are those of all the other classes, and a class's score is divided by each such chance."
    )


def bernoulli(alpha: Any, row: str, noun: str) -> str:
    return (
        f"P({noun} | class) = (the {row}s that have it + alpha) / (all {row}s + 2 · alpha), with {_smoothing(alpha)}. "
        f"A {noun} that is absent counts as 1 - P."
    )


def categorical(alpha: Any) -> str:
    return (
        "P(value | class) = (its count + alpha) / (the rows that have any value + alpha · the number of values), with "
        f"{_smoothing(alpha)}."
    )


def poisson(alpha: Any) -> str:
    return f"A count follows a Poisson law whose rate is (the column's sum + alpha) / rows, with {_smoothing(alpha)}."


def gaussian(floor: float, ddof: float) -> str:
    return (
        f"A number follows a normal law with its class's mean μ and variance σ². The variance is taken with "
        f"ddof = {ddof:g}, and is smoothed by adding at most {floor:.9g}."
    )


def _smoothing(alpha: Any) -> str:
    return "an alpha for each column" if np.ndim(alpha) else f"the smoothing alpha = {alpha:g}"
