"""Processor instructions that kernels need and Python has no syntax for. Only kernels can call these."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tallybayes.arrays import Array
from tallybayes.jit.codegen import WORD, address, broadcast, call, intrinsic
from tallybayes.jit.decorators import inline


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching `array.flat[index]` into the cache. Any index is safe."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        wanted = builder.bitcast(address(context, builder, array, *args), cgutils.voidptr_t)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), wanted, *map(cgutils.int32_t, (0, 3, 1)))

    return types.void(array, types.int64), build


@intrinsic
def load_word(_: Any, data: Any, position: Any) -> Any:
    """The eight bytes from `data[position]` as one little-endian int64."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, data, args[0], args[1], 8), align=1, typ=WORD)

    return types.int64(data, types.int64), build


@intrinsic
def store_word(_: Any, data: Any, position: Any, word: Any) -> Any:
    """Write an int64 to the eight bytes from `data[position]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target = address(context, builder, data, args[0], args[1], 8)
        builder.store(args[2], builder.bitcast(target, WORD.as_pointer()), 1)

    return types.void(data, types.int64, types.int64), build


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
        return builder.xor(builder.trunc(product, WORD), builder.trunc(builder.lshr(product, wide(64)), WORD))

    return types.int64(types.int64), build


@intrinsic
def index(_: Any, position: Any) -> Any:
    """A position known not to be negative. Indexing with it skips the wrap-around test, which stops vectorising."""
    return types.uint64(types.int64), lambda context, builder, signature, args: args[0]


@intrinsic
def byte_at(_: Any, data: Any, position: Any) -> Any:
    """`data[position]` as an int64. Numba would make it unsigned, and its sums with signed numbers floats."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.load(address(context, builder, data, args[0], args[1], 1)), WORD)

    return types.int64(data, types.int64), build


@intrinsic
def bytes_between(_: Any, data: Any, position: Any, low: Any, high: Any) -> Any:
    """An int64 whose bit `i` says whether `low <= data[position + i] <= high`, for 64 bytes at once."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        byte = ir.IntType(8)
        low, span = (broadcast(builder, builder.trunc(n, byte), 64) for n in (args[2], builder.sub(args[3], args[2])))
        window = builder.load(address(context, builder, data, args[0], args[1], 64), align=1, typ=low.type)
        return builder.bitcast(builder.icmp_unsigned("<=", builder.sub(window, low), span), WORD)

    return types.int64(data, *[types.int64] * 3), build


def _strip_adder(vectors: int) -> Callable[..., Any]:
    """`add_rows` for a strip of columns, so many vectors of 32 bytes wide, whose sums stay in registers."""

    def add_strip(_: Any, sums: Any, column: Any, table: Any, stride: Any, rows: Any, first: Any, last: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
            lanes = 256 // table.dtype.bitwidth
            vector = ir.VectorType(context.get_value_type(table.dtype), lanes)

            def strip(array: int, position: Any) -> list[Any]:
                start = address(context, builder, signature.args[array], args[array], position, vectors * lanes)
                return [builder.gep(builder.bitcast(start, vector.as_pointer()), [WORD(at)]) for at in range(vectors)]

            targets = strip(0, args[1])
            totals = [cgutils.alloca_once_value(builder, builder.load(target, align=1)) for target in targets]
            with cgutils.for_range(builder, args[6], args[5]) as loop:
                row = builder.load(address(context, builder, rows, args[4], loop.index, 1))
                start = builder.mul(context.cast(builder, row, rows.dtype, types.int64), args[3])
                for total, source in zip(totals, strip(2, builder.add(start, args[1])), strict=True):
                    builder.store(builder.fadd(builder.load(total), builder.load(source, align=1)), total)
            for total, target in zip(totals, targets, strict=True):
                builder.store(builder.load(total), target, 1)

        return types.void(sums, types.int64, table, types.int64, rows, types.int64, types.int64), build

    return intrinsic(add_strip)


_add_wide, _add_narrow = _strip_adder(3), _strip_adder(1)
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
