"""Checks on a model's settings, with messages that name the setting."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from tallybayes.errors import InputError, did_you_mean, listed, quoted


def check_number(name: str, value: Any, least: float = 0, most: float = math.inf, whole: bool = False) -> None:
    is_number = type(value) is int or (isinstance(value, Integral if whole else Real) and not isinstance(value, bool))
    if not (is_number and least <= value <= most and value != math.inf):
        span = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{name} must be a {'whole ' if whole else ''}number {span}, not {quoted(value)}.")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{name} must be one of {listed(choices)}, not {quoted(value)}.{did_you_mean(value, choices)}")


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {quoted(value)}.")


def check_n_jobs(value: Any) -> None:
    if value is not None and not (isinstance(value, Integral) and value != 0):
        raise InputError(f"n_jobs must be a number of threads, or None or -1 for every core, not {quoted(value)}.")


def changes_answers(name: str, before: object, after: object) -> bool:
    """Whether a model may answer differently once a setting has gone from one value to another."""
    return name != "n_jobs" and not (isinstance(after, str | int | float | None) and np.array_equal(before, after))  # type: ignore[arg-type]
