"""What the suite of laws needs to know of a model. Each `*_cases.py` beside this file lists some in `CASES`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from hypothesis import strategies as st

_LETTERS = st.sampled_from("abcd")


@dataclass(frozen=True)
class Case:
    name: str
    new: Callable[[], Any]  # An unfitted model.
    rows: Any  # A Hypothesis strategy for one row.
    stack: Callable[[list], Any]  # From a list of rows to an `X`.
    # From a model fitted on all the rows, an empty one in which parts can be learnt: tables must share their bins.
    blank: Callable[[Any], Any] | None = None
    # From a model to its tally, as plain values in an order of their own. By default its saved record.
    tally: Callable[[Any], Any] = lambda model: model._to_record()["tally"]
    tolerance: float = 0.0  # For tallies of floats.
    tuned: bool = False  # Probabilities then agree only under the same tuning.
    labels: Any = _LETTERS  # A Hypothesis strategy for one row's labels.
    one_class: bool = True  # Whether the classes share one probability between them.

    def empty(self, whole):
        return self.blank(whole) if self.blank else self.new()


def assert_same(left, right, tolerance, path="tally"):
    if isinstance(left, dict):
        assert left.keys() == right.keys(), path
        for key in left:
            assert_same(left[key], right[key], tolerance, f"{path}.{key}")
    elif isinstance(left, list | tuple):
        assert len(left) == len(right), path
        for place, pair in enumerate(zip(left, right, strict=True)):
            assert_same(*pair, tolerance, f"{path}.{place}")
    elif np.asarray(left).dtype.kind == "f":
        np.testing.assert_allclose(left, right, rtol=tolerance, atol=tolerance, err_msg=path)
    else:
        np.testing.assert_array_equal(left, right, err_msg=path)
