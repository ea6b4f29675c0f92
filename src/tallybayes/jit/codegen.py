"""Helpers that emit LLVM code, for the intrinsics in this folder."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _intrinsic

WORD = ir.IntType(64)


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call a function of LLVM's or of the process's by its name."""
    shape = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), args)


def array_field(context: Any, builder: Any, kind: Any, array: Any, name: str) -> Any:
    """An array's `data`, `shape`, `strides` or `nitems`."""
    return builder.extract_value(array, context.data_model_manager[kind].get_field_position(name))


def address(context: Any, builder: Any, kind: Any, array: Any, position: Any, span: Any = None) -> Any:
    """The address of an array's element, counted in memory order. Bounds checks cover `span` elements from there."""
    if span is not None and numba.config.BOUNDSCHECK:
        span = WORD(span) if isinstance(span, int) else span
        with builder.if_then(builder.icmp_signed(">", span, WORD(0))):
            for end in (position, builder.add(position, builder.sub(span, WORD(1)))):
                cgutils.do_boundscheck(context, builder, end, array_field(context, builder, kind, array, "nitems"))
    return builder.gep(array_field(context, builder, kind, array, "data"), [position])


def broadcast(builder: Any, value: Any, width: int) -> Any:
    """An LLVM vector with the same value in every element."""
    empty = ir.VectorType(value.type, width)(ir.Undefined)
    first = builder.insert_element(empty, value, WORD(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, width)(None))
