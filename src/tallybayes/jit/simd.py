"""SIMD for kernels: `Lanes` is a vector of eight float64s, for loops that the compiler does not vectorise itself.

`+`, `-`, `*` and `/` work lane by lane, exactly as written, and a number stands for itself in every lane. So do
`np.maximum`, `np.sqrt` and `np.log`. Positions count an array's elements in memory order. A processor with narrower
registers uses several for one set of lanes.
"""

import math
import operator
from collections.abc import Callable
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from tallybayes.arrays import Floats
from tallybayes.jit.codegen import WORD, address, broadcast, call, intrinsic

LANES, HALF = 8, 4
Lanes: TypeAlias = Any

_DOUBLE = ir.DoubleType()
_VECTOR = ir.VectorType(_DOUBLE, LANES)
_ARITHMETIC = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul", operator.truediv: "fdiv"}
_LanesType = type("_LanesType", (types.Type,), {"__module__": __name__})
_lanes, _half = _LanesType("lanes"), _LanesType("half lanes")
_VECTORS = {_lanes: _VECTOR, _half: ir.VectorType(_DOUBLE, HALF)}
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTORS[kind]))


def padded(count: int) -> int:
    """Round a length up to a multiple of the vector width."""
    return -(-count // LANES) * LANES


def aligned_zeros(count: int) -> Floats:
    """Zeros, with room for one more load past them. Many start on a cache line, so that no load straddles two."""
    if count < 256:
        return np.zeros(count + LANES)
    room = np.zeros(count + 2 * LANES)
    start = -room.ctypes.data // 8 % LANES
    return room[start : start + count + LANES]


def _operands(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """An intrinsic's arguments as float64s, or all broadcast to vectors if its result is a vector."""
    values, vector = [], _VECTORS.get(signature.return_type)
    for value, kind in zip(args, signature.args, strict=True):
        if kind not in _VECTORS:
            value = context.cast(builder, value, kind, types.float64)
            value = broadcast(builder, value, vector.count) if vector else value
        values.append(value)
    return values


def _widest(*kinds: Any) -> Any:
    return (_lanes_among(*kinds) or types.float64)(*kinds)


def _lanes_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if kind in _VECTORS), None)


def _define(operation: Any, emit: Callable[..., Any], operands: int = 2) -> None:
    """Let an operation take lanes. `emit(builder, *vectors)` gives its result."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature, args))

    type_callable(operation)(lambda _: lambda a, b=None: _lanes_among(a, b))
    for kinds in product((_LanesType, types.Number), repeat=operands):
        if _LanesType in kinds:
            lower_builtin(operation, *kinds)(build)


def _log(builder: Any, x: Any) -> Any:
    """`log(x)` for positive, finite and normal `x`, to the last digit or two."""
    words, one = ir.VectorType(WORD, x.type.count), x.type(1.0)
    bits = builder.bitcast(x, words)
    exponent = builder.ashr(builder.sub(bits, words(int(np.sqrt(0.5).view(np.int64)))), words(52))
    near_one = builder.bitcast(builder.sub(bits, builder.shl(exponent, words(52))), x.type)
    # log(m) = 2 atanh((m - 1) / (m + 1)), whose series is short for m between √½ and √2.
    ratio = builder.fdiv(builder.fsub(near_one, one), builder.fadd(near_one, one))
    square, series, fused = builder.fmul(ratio, ratio), x.type(2 / 19), f"llvm.fmuladd.v{x.type.count}f64"
    for power in range(17, 0, -2):
        series = call(builder, fused, x.type, series, square, x.type(2 / power))
    doublings = builder.sitofp(builder.trunc(exponent, ir.VectorType(cgutils.int32_t, x.type.count)), x.type)
    return call(builder, fused, x.type, doublings, x.type(math.log(2)), builder.fmul(series, ratio))


for _operation, _instruction in _ARITHMETIC.items():
    _define(_operation, getattr(ir.IRBuilder, _instruction))
_define(operator.neg, ir.IRBuilder.fneg, 1)
_define(np.maximum, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_define(np.sqrt, lambda builder, x: call(builder, f"llvm.sqrt.v{x.type.count}f64", x.type, x), 1)
_define(np.log, _log, 1)


def _pointer(context: Any, builder: Any, signature: Any, args: Any, count: Any, step: Any = None) -> Any:
    """The address of `args[0]` at position `args[1]`, from where `count` elements are about to be used."""
    last = builder.sub(builder.select(builder.icmp_signed("<", count, WORD(LANES)), count, WORD(LANES)), WORD(1))
    span = builder.add(builder.mul(last, step or WORD(1)), WORD(1))
    return address(context, builder, signature.args[0], args[0], args[1], span)


def _first(builder: Any, count: Any) -> Any:
    """A mask of the first `count` lanes."""
    return builder.icmp_signed("<", ir.VectorType(WORD, LANES)(list(range(LANES))), broadcast(builder, count, LANES))


def _offset(builder: Any, place: Any, count: Any, step: Any) -> Any:
    """`place * step`, or 0 where `place` is out of range, so that a masked load still has a valid address."""
    return builder.select(builder.icmp_signed("<", place, count), builder.mul(place, step), WORD(0))


def _as_floats(builder: Any, vector: Any, dtype: Any) -> Any:
    if isinstance(dtype, types.Integer):
        return (builder.sitofp if dtype.signed else builder.uitofp)(vector, _VECTOR)
    return vector if dtype == types.float64 else builder.fpext(vector, _VECTOR)


def _load_some(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer, dtype = _pointer(context, builder, signature, args, args[2]), signature.args[0].dtype
    vector = ir.VectorType(context.get_data_type(dtype), LANES)
    name = f"llvm.masked.load.v{LANES}{vector.element.intrinsic_name}.p0"
    loaded = cgutils.alloca_once(builder, vector)
    with builder.if_else(builder.icmp_signed(">=", args[2], WORD(LANES))) as (whole, part):
        with whole:
            builder.store(builder.load(pointer, align=1, typ=vector), loaded)
        with part:
            mask = _first(builder, args[2])
            builder.store(call(builder, name, vector, pointer, cgutils.int32_t(1), mask, vector(None)), loaded)
    return _as_floats(builder, builder.load(loaded), dtype)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A vector with the same number in every lane."""
    return _lanes(value), lambda *build: _operands(*build)[0]


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    """Eight float64s from a position."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, WORD(LANES)), align=8, typ=_VECTOR)

    return _lanes(array, types.int64), build


@intrinsic
def load_half(_: Any, array: Any, position: Any) -> Any:
    """Four float64s from a position. Half lanes compute only with each other and with numbers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, WORD(HALF)), align=8, typ=_VECTORS[_half])

    return _half(array, types.int64), build


@intrinsic
def splat_half(_: Any, value: Any) -> Any:
    """A number in each of half the lanes."""
    return _half(value), lambda *build: _operands(*build)[0]


@intrinsic
def joined(_: Any, first: Any, second: Any) -> Any:
    """Concatenate two half vectors."""
    order = ir.VectorType(cgutils.int32_t, LANES)(list(range(LANES)))
    return _lanes(_half, _half), lambda context, builder, _, args: builder.shuffle_vector(*args, order)


@intrinsic
def store(_: Any, array: Any, position: Any, value: Any) -> Any:
    """Write eight float64s from a position."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = _pointer(context, builder, signature, args, WORD(LANES))
        builder.store(args[2], builder.bitcast(pointer, _VECTOR.as_pointer()), align=8)

    return types.void(array, types.int64, _lanes), build


@intrinsic
def load_some(_: Any, array: Any, position: Any, count: Any) -> Any:
    """At most `count` numbers of any type from a position, and zeros after them."""
    return _lanes(array, types.int64, types.int64), _load_some


@intrinsic
def load_transposed(_: Any, array: Any, position: Any, count: Any, step: Any, lines: Any) -> Any:
    """Load a square of eight by eight numbers, transposed: vector `i` has the `i`th number of each line.

    The lines start `step` apart, and each is read as by `load_some`. If there are fewer than eight, the first repeats.
    """
    kind = types.UniTuple(_lanes, LANES)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts = (builder.add(args[1], _offset(builder, WORD(line), args[4], args[3])) for line in range(LANES))
        square = [_load_some(context, builder, signature, (args[0], start, args[2])) for start in starts]
        for bit in (1, 2, 4):  # Each round swaps one bit of the line's number with that bit of the lane's.
            low = [LANES + place - bit if place & bit else place for place in range(LANES)]
            masks = [ir.VectorType(cgutils.int32_t, LANES)([place + up for place in low]) for up in (0, bit)]
            square = [
                builder.shuffle_vector(square[line & ~bit], square[line | bit], masks[bool(line & bit)])
                for line in range(LANES)
            ]
        return context.make_tuple(builder, kind, square)

    return kind(array, *[types.int64] * 4), build


@intrinsic
def store_some(_: Any, array: Any, position: Any, count: Any, value: Any) -> Any:
    """Write at most `count` float64s from a position."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, mask = _pointer(context, builder, signature, args, args[2]), _first(builder, args[2])
        call(builder, f"llvm.masked.store.v{LANES}f64.p0", ir.VoidType(), args[3], pointer, cgutils.int32_t(8), mask)

    return types.void(array, types.int64, types.int64, _lanes), build


@intrinsic
def gather(_: Any, array: Any, position: Any, count: Any, step: Any) -> Any:
    """`load_some` of numbers that lie `step` apart. `count` is at least one."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _pointer(context, builder, signature, args, args[2], args[3])
        vector = ir.VectorType(context.get_data_type(array.dtype), LANES)(None)
        for place in map(WORD, range(LANES)):
            element = builder.gep(pointer, [_offset(builder, place, args[2], args[3])])
            vector = builder.insert_element(vector, builder.load(element), place)
        return builder.select(_first(builder, args[2]), _as_floats(builder, vector, array.dtype), _VECTOR(None))

    return _lanes(array, types.int64, types.int64, types.int64), build


@intrinsic
def scatter(_: Any, array: Any, position: Any, count: Any, step: Any, value: Any) -> Any:
    """`store_some` of float64s that lie `step` apart. `count` is at least one."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = _pointer(context, builder, signature, args, args[2], args[3])
        for place in map(WORD, reversed(range(LANES))):  # Spare lanes land on the first, which is written last.
            element = builder.gep(pointer, [_offset(builder, place, args[2], args[3])])
            builder.store(builder.extract_element(args[4], place), element)

    return types.void(array, types.int64, types.int64, types.int64, _lanes), build


@intrinsic
def lane(_: Any, value: Any, place: Any) -> Any:
    """The float in one lane."""
    return types.float64(_lanes, types.int64), lambda context, builder, _, args: builder.extract_element(*args)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` with one rounding, of lanes or of floats."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = _operands(context, builder, signature, args)
        suffix = f"v{values[0].type.count}f64" if signature.return_type in _VECTORS else "f64"
        return call(builder, f"llvm.fma.{suffix}", values[0].type, *values)

    return _widest(a, b, c), build


def _choosing(comparison: str) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, then, otherwise = _operands(context, builder, signature, args)
        return builder.select(builder.fcmp_ordered(comparison, a, b), then, otherwise)

    return build


@intrinsic
def if_above(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a > b else otherwise`, of lanes or of floats."""
    return _widest(a, b, then, otherwise), _choosing(">")


@intrinsic
def if_equal(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a == b else otherwise`, of lanes or of floats."""
    return _widest(a, b, then, otherwise), _choosing("==")


@intrinsic
def shift_bits(_: Any, value: Any, bits: Any) -> Any:
    """The floats whose bits are those of `value` shifted left."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = builder.bitcast(args[0], ir.VectorType(WORD, LANES))
        return builder.bitcast(builder.shl(words, broadcast(builder, args[1], LANES)), _VECTOR)

    return _lanes(_lanes, types.int64), build


@intrinsic
def scratch(_: Any, count: Any) -> Any:
    """An array of a constant number of float64s on the stack, holding anything. It lasts until the caller returns."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    kind = types.Array(types.float64, 1, "C")

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        room = cgutils.alloca_once(builder, _DOUBLE, size=count.literal_value)
        room.align = 8 * LANES
        array = context.make_array(kind)(context, builder)
        populate_array(array, room, [WORD(count.literal_value)], [WORD(8)], WORD(8), None)
        return array._getvalue()

    return kind(count), build
