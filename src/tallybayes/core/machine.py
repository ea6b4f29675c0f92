"""Processor instructions that kernels need and Python has no syntax for. Only kernels can call these."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

from tallybayes.core.jit import inline
from tallybayes.core.types import Array

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _intrinsic

_WORD = ir.IntType(64)


def _address(context: Any, builder: Any, signature: Any, args: Any, checked_span: int = 0) -> Any:
    """The address of `args[0][args[1]]`, counting elements in memory order."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.int64)
    if checked_span and numba.config.BOUNDSCHECK:
        for offset in (0, checked_span - 1):
            cgutils.do_boundscheck(context, builder, builder.add(index, _WORD(offset)), array.nitems)
    return builder.gep(array.data, [index])


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching `array.flat[index]` into the cache. Any index is safe."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, cgutils.int32_t(0), cgutils.int32_t(3), cgutils.int32_t(1)])

    return types.void(array, index), build


@intrinsic
def load_word(_: Any, data: Any, position: Any) -> Any:
    """The eight bytes from `data[position]` as one little-endian int64."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(
            builder.bitcast(_address(context, builder, signature, args, 8), _WORD.as_pointer()), align=1
        )

    return types.int64(data, position), build


@intrinsic
def store_word(_: Any, data: Any, position: Any, word: Any) -> Any:
    """Write an int64 to the eight bytes from `data[position]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], builder.bitcast(_address(context, builder, signature, args, 8), _WORD.as_pointer()), 1)

    return types.void(data, position, types.int64), build


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """How many of an int64's lowest bits are zero: 64 for 0."""
    return types.int64(types.int64), lambda context, builder, signature, args: builder.cttz(args[0], cgutils.false_bit)


@intrinsic
def shift_right(_: Any, word: Any, bits: Any) -> Any:
    """Shift an int64 right, filling with zeros."""
    return types.int64(types.int64, types.int64), lambda context, builder, signature, args: builder.lshr(*args)


@intrinsic
def scramble(_: Any, word: Any) -> Any:
    """Hash an int64: multiply it into 128 bits and fold the halves together."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(builder.zext(args[0], wide), wide(0x9E3779B97F4A7C15))
        return builder.xor(builder.trunc(product, _WORD), builder.trunc(builder.lshr(product, wide(64)), _WORD))

    return types.int64(types.int64), build


@intrinsic
def index(_: Any, position: Any) -> Any:
    """A position known not to be negative. Indexing with it skips the wrap-around test, which stops vectorising."""
    return types.uint64(types.int64), lambda context, builder, signature, args: args[0]


@intrinsic
def byte_at(_: Any, data: Any, position: Any) -> Any:
    """`data[position]` as an int64. Numba would make it unsigned, and its sums with signed numbers floats."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.load(_address(context, builder, signature, args, 1)), _WORD)

    return types.int64(data, position), build


@intrinsic
def bytes_between(_: Any, data: Any, position: Any, low: Any, high: Any) -> Any:
    """An int64 whose bit `i` says whether `low <= data[position + i] <= high`, for 64 bytes at once."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        byte = ir.IntType(8)
        vector = ir.VectorType(byte, 64)

        def repeated(value: Any) -> Any:
            first = builder.insert_element(vector(ir.Undefined), builder.trunc(value, byte), cgutils.int32_t(0))
            return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, 64)([0] * 64))

        address = builder.bitcast(_address(context, builder, signature, args, 64), vector.as_pointer())
        above = builder.sub(builder.load(address, align=1), repeated(args[2]))
        return builder.bitcast(builder.icmp_unsigned("<=", above, repeated(builder.sub(args[3], args[2]))), _WORD)

    return types.int64(data, position, types.int64, types.int64), build


def _strip_adder(size: int) -> Callable[..., Any]:
    """`add_rows` for a strip of columns, `size` bytes wide, whose sums stay in registers."""

    def add_strip(_: Any, sums: Any, column: Any, table: Any, stride: Any, rows: Any, first: Any, last: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            lanes = 8 * size // table.dtype.bitwidth
            vector = ir.VectorType(context.get_value_type(table.dtype), lanes)

            def strip(array: int, position: Any, span: int = lanes) -> Any:
                indexing = types.void(signature.args[array], types.int64)
                return _address(context, builder, indexing, (args[array], position), span)

            target = builder.bitcast(strip(0, args[1]), vector.as_pointer())
            total = cgutils.alloca_once_value(builder, builder.load(target, align=1))
            with cgutils.for_range(builder, args[6], args[5]) as loop:
                row = context.cast(builder, builder.load(strip(4, loop.index, 1)), rows.dtype, types.int64)
                source = builder.bitcast(strip(2, builder.add(builder.mul(row, args[3]), args[1])), vector.as_pointer())
                builder.store(builder.fadd(builder.load(total), builder.load(source, align=1)), total)
            builder.store(builder.load(total), target, 1)

        return types.void(sums, types.int64, table, types.int64, rows, types.int64, types.int64), build

    return intrinsic(add_strip)


_add_wide, _add_narrow = _strip_adder(96), _strip_adder(32)
OVERRUN = 24


@inline
def add_rows(sums: Array, columns: int, table: Array, stride: int, rows: Array, first: int, last: int) -> None:
    """`sums[:columns] += table.flat[row * stride :][:columns]` for each of `rows[first:last]`, in order.

    Both arrays have one float type, and `OVERRUN` more elements at the end, where `sums` is left with nonsense.
    """
    column, narrow = 0, 32 // table.itemsize
    while columns - column > narrow:
        _add_wide(sums, column, table, stride, rows, first, last)
        column += 3 * narrow
    if column < columns:
        _add_narrow(sums, column, table, stride, rows, first, last)
