"""Double-double arithmetic (Dekker, 1971): a number of 106 bits is a float and its rounding error. Also on vectors.

A low part of -0.0 costs nothing: unlike 0.0, adding it changes no float, so the compiler leaves it out.
"""

from typing import Any, TypeAlias

from tallybayes.jit.decorators import inline
from tallybayes.jit.simd import fma

Extended: TypeAlias = tuple[Any, Any]


@inline
def plus(a: Extended, b: Extended) -> Extended:
    """The sum. Its low part grows with each call, until the number is `renormalised`."""
    high = a[0] + b[0]
    from_b = high - a[0]
    return high, ((a[0] - (high - from_b)) + (b[0] - from_b)) + (a[1] + b[1])


@inline
def plus_square(a: Extended, x: Any) -> Extended:
    """`a + x * x`, where `a` is not negative."""
    high = fma(x, x, a[0])
    from_x = high - a[0]
    return high, ((a[0] - (high - from_x)) + fma(x, x, from_x * -1.0)) + a[1]


@inline
def renormalised(a: Extended) -> Extended:
    """The same number, with as much of it as fits in the high part."""
    return plus((a[0], -0.0), (a[1], -0.0))


@inline
def product(a: Any, b: Any) -> Extended:
    high = a * b
    return high, fma(a, b, high * -1.0)


@inline
def times(a: Extended, factor: Any) -> Extended:
    high, low = product(a[0], factor)
    return high, fma(a[1], factor, low)
