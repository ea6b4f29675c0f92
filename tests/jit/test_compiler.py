import numba
import numpy as np
import pytest

from tallybayes.jit.decorators import inline, kernel


@inline
def least(values):
    found = values[0]
    for value in values:
        found = min(found, value)
    return found


@kernel
def above_least(values):
    return least(values) + 1


@kernel
def mistaken(values):
    return values.absent


def test_a_users_own_numba_code_is_unaffected_even_by_a_kernel_that_fails(tmp_path, monkeypatch):
    monkeypatch.setenv("TALLYBAYES_CACHE", str(tmp_path))
    values = np.array([3.0, 1.0, 2.0])
    assert above_least(values) == 2
    with pytest.raises(numba.TypingError):
        mistaken(values)
    assert numba.njit(lambda values: values * min(values[0], values[2]))(values).tolist() == [6, 2, 4]
