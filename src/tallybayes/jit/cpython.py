"""Functions of CPython's stable interface, for a `gil_kernel` to read Python objects with. An object is its `id`."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tallybayes.jit.codegen import WORD, address, call, intrinsic

_POINTER = cgutils.voidptr_t
_TYPE_OFFSET = object.__basicsize__ - 8  # An object's header ends with its type.


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    returned = call(builder, name, result, *args)
    return builder.ptrtoint(returned, WORD) if result is _POINTER else returned


def _of_object(name: str, result: Any = WORD) -> Callable[..., Any]:
    def typed(_: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _call(builder, name, result, builder.inttoptr(args[0], _POINTER))

        return (types.int64 if result is WORD else types.float64)(types.int64), build

    return intrinsic(typed)


def _of_container(name: str, key_type: Any = WORD) -> Callable[..., Any]:
    def typed(_: Any, container: Any, key: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            key = args[1] if key_type is WORD else builder.inttoptr(args[1], _POINTER)
            return _call(builder, name, _POINTER, builder.inttoptr(args[0], _POINTER), key)

        return types.int64(types.int64, types.int64), build

    return intrinsic(typed)


def _with_out_parameter(name: str, result: Any) -> Callable[..., Any]:
    """An intrinsic for a C function that also returns a value through a pointer. On failure both are 0."""

    def typed(_: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            second = cgutils.alloca_once_value(builder, WORD(0))
            first = _call(builder, name, result, builder.inttoptr(args[0], _POINTER), builder.bitcast(second, _POINTER))
            if result is _POINTER:
                with cgutils.if_unlikely(builder, cgutils.is_scalar_zero(builder, first)):
                    context.get_python_api(builder).err_clear()
                    builder.store(WORD(0), second)
            return context.make_tuple(builder, signature.return_type, [first, builder.load(second)])

        return types.UniTuple(types.int64, 2)(types.int64), build

    return intrinsic(typed)


list_size, tuple_size, dict_size = map(_of_object, ("PyList_Size", "PyTuple_Size", "PyDict_Size"))
list_item, tuple_item = map(_of_container, ("PyList_GetItem", "PyTuple_GetItem"))
dict_item = _of_container("PyDict_GetItem", _POINTER)  # 0 for a key that is not there.
as_float = _of_object("PyFloat_AsDouble", ir.DoubleType())
as_integer = _with_out_parameter("PyLong_AsLongLongAndOverflow", WORD)  # Its value, and whether that overflowed.
as_utf8 = _with_out_parameter("PyUnicode_AsUTF8AndSize", _POINTER)  # An address and a size, unless it has a surrogate.


@intrinsic
def type_of(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(builder.add(args[0], WORD(_TYPE_OFFSET)), WORD.as_pointer()))

    return types.int64(types.int64), build


@intrinsic
def copy_bytes(_: Any, data: Any, position: Any, source: Any, size: Any) -> Any:
    """Write the `size` bytes at the address `source` to `data`, from a position."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target = address(context, builder, data, args[0], args[1], args[3])
        cgutils.raw_memcpy(builder, target, builder.inttoptr(args[2], _POINTER), args[3], 1)

    return types.void(data, *[types.int64] * 3), build
