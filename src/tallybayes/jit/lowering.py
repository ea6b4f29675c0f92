"""Shorter LLVM code for what kernels mostly do: indexing arrays and looping over ranges.

Numba copies an array's or a range's fields to the stack at each use, and leaves LLVM to undo that. Reading them in
place gives the same machine code from much less text, which is quicker to write, parse and optimise.
"""

import operator
from typing import Any

from llvmlite.ir import MDValue
from numba import config, types
from numba.core import cgutils, ir
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import BaseNativeLowering

from tallybayes.jit.codegen import array_field


class _Lower(Lower):
    def init(self) -> None:
        super().init()
        first = self.blocks[min(self.blocks)].find_insts(ir.Assign)
        names = [step.target.name for step in first if len(self.func_ir._definitions[step.target.name]) == 1]
        self._fixed: dict[str, Any] = dict.fromkeys(names)
        """The variables that are set once, before any branch, and so need no place on the stack."""

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._fixed:
            self._fixed[name] = value
        else:
            super().storevar(value, name, argidx)

    def loadvar(self, name: str) -> Any:
        return self._fixed[name] if name in self._fixed else super().loadvar(name)

    def lower_block(self, block: Any) -> None:
        super().lower_block(block)
        goes_back = any(self.blkmap[target].is_terminated for target in block.terminator.get_targets())
        if goes_back and ".matrix." not in self.fndesc.modname:
            # Unrolling a loop of unknown length makes much more code. Only the tight loops over matrices run faster.
            hint = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
            loop = MDValue(self.module, [], str(len(self.module.metadata)))
            loop.operands = (loop, hint)
            self.builder.block.terminator.set_metadata("llvm.loop", loop)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if (element := self._element(value, index)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        dtype = self.typeof(value.name).dtype
        return self.context.cast(self.builder, self.context.unpack_value(self.builder, dtype, element), dtype, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> None:
        if (element := self._element(target_var, index_var)) is None:
            super().lower_setitem(target_var, index_var, value_var, signature)
        else:
            dtype = self.typeof(target_var.name).dtype
            self.context.pack_value(self.builder, dtype, self._cast_var(value_var, dtype), element)

    def lower_call(self, resty: Any, expr: Any) -> Any:
        if self._function(expr) is len and isinstance(kind := self.typeof(expr.args[0].name), types.Array):
            shape = array_field(self.context, self.builder, kind, self.loadvar(expr.args[0].name), "shape")
            return self.context.cast(self.builder, self.builder.extract_value(shape, 0), types.intp, resty)
        return super().lower_call(resty, expr)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        if op not in (operator.pow, operator.ipow):  # Only a power has other code for a constant operand.
            expr.static_lhs = expr.static_rhs = ir.UNDEFINED
        return super().lower_binop(resty, expr, op)

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        builder = self.builder
        if expr.op in ("pair_first", "pair_second") and isinstance(resty, types.Integer | types.Boolean):
            kind, place = self.typeof(expr.value.name), int(expr.op == "pair_second")
            value = builder.extract_value(self.loadvar(expr.value.name), place)
            return self.context.cast(builder, value, (kind.first_type, kind.second_type)[place], resty)
        if expr.op == "getiter" and self._is_plain_range(expr.value):
            start, stop, step = cgutils.unpack_tuple(builder, self.loadvar(expr.value.name), 3)
            at, left = (cgutils.alloca_once_value(builder, first) for first in (start, builder.sub(stop, start)))
            return cgutils.make_anonymous_struct(builder, [at, stop, step, left])
        if expr.op == "iternext" and isinstance(self.typeof(expr.value.name), types.RangeIteratorType):
            at, _, step, left = cgutils.unpack_tuple(builder, self.loadvar(expr.value.name), 4)
            value, count = builder.load(at), builder.load(left)
            with builder.if_then(goes_on := builder.icmp_signed(">", count, count.type(0))):
                builder.store(builder.sub(count, count.type(1), flags=["nsw"]), left)
                builder.store(builder.add(value, step), at)
            return cgutils.make_anonymous_struct(builder, [value, goes_on])
        return super().lower_expr(resty, expr)

    def _element(self, array: Any, index: Any) -> Any:
        """The address of `array[index]`. None if that is not one number, or if its bounds are to be checked."""
        kind, indexed = self.typeof(array.name), self.typeof(index.name)
        kinds = list(indexed) if (is_tuple := isinstance(indexed, types.BaseTuple)) else [indexed]
        if not (isinstance(kind, types.Array) and kind.aligned and kind.ndim == len(kinds)):
            return None
        if config.BOUNDSCHECK or not all(isinstance(each, types.Integer) for each in kinds):
            return None
        context, builder, value, given = self.context, self.builder, self.loadvar(array.name), self.loadvar(index.name)
        shape = cgutils.unpack_tuple(builder, array_field(context, builder, kind, value, "shape"))
        strides = shape  # Only an array with gaps needs them.
        if kind.layout == "A":
            strides = cgutils.unpack_tuple(builder, array_field(context, builder, kind, value, "strides"))
        places = []
        for place, each, size in zip(
            cgutils.unpack_tuple(builder, given) if is_tuple else [given], kinds, shape, strict=True
        ):
            at = context.cast(builder, place, each, types.intp)
            if each.signed:
                at = builder.add(at, builder.select(builder.icmp_signed("<", at, at.type(0)), size, at.type(0)))
            places.append(at)
        data = array_field(context, builder, kind, value, "data")
        if kind.ndim == 1 and kind.layout != "A":
            return builder.gep(data, places)
        return cgutils.get_item_pointer2(context, builder, data, shape, strides, kind.layout, places)

    def _function(self, expr: Any) -> Any:
        """The built-in function that an expression calls, if it calls one."""
        return getattr(self.typeof(expr.func.name), "typing_key", None) if getattr(expr, "op", "") == "call" else None

    def _is_plain_range(self, variable: Any) -> bool:
        """Whether it is made by `range` with no step."""
        made, *others = self.func_ir._definitions[variable.name] or [None]
        return not others and self._function(made) is range and len(made.args) < 3 and not made.vararg


@register_pass(mutates_CFG=True, analysis_only=False)
class ShortLowering(BaseNativeLowering):
    """The step of Numba's compiler that writes LLVM code."""

    _name = "tallybayes_lowering"
    lowering_class = _Lower
