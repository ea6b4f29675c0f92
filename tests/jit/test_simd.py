import numpy as np

from tallybayes.jit import simd
from tallybayes.jit.decorators import kernel


@kernel
def functions_of_lanes(numbers, out):
    for at in range(0, len(numbers), simd.LANES):
        lanes = simd.load(numbers, at)
        for row, result in enumerate((np.log(lanes), np.sqrt(lanes), -np.maximum(lanes, 1.0))):
            simd.store(out, row * len(numbers) + at, result)


def test_functions_of_lanes_are_numpys():
    numbers = np.r_[np.geomspace(1e-300, 1e300, 4000), np.linspace(0.5, 2, 3997), 1, 1 + 1e-15, 1 - 1e-15]
    functions_of_lanes(numbers, out := np.empty((3, len(numbers))))
    np.testing.assert_allclose(out, [np.log(numbers), np.sqrt(numbers), -np.maximum(numbers, 1)], rtol=1e-15)
