"""Names for the kinds of array that the code passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.int32]
Bytes: TypeAlias = NDArray[np.uint8]
Bools: TypeAlias = NDArray[np.bool_]
Record: TypeAlias = dict[str, Any]
"""What a model file can hold: plain values, arrays, and lists and dicts of them."""
Fields: TypeAlias = tuple[Any, ...]
"""`tuple(x)` of a named tuple, which a kernel makes into one again.

Numba takes a microsecond to dispatch on a named tuple, and a tenth of that on a plain one. That counts for one row.
"""
