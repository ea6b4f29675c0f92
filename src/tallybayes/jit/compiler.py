"""Numba's compiler, less the work that kernels do not need.

Numba optimises every helper and makes machine code of it, and does both again in each function that the helper is
compiled into. Here a helper stays unoptimised LLVM code, and the whole kernel is optimised once.
"""

from collections.abc import Callable
from types import FunctionType, SimpleNamespace
from typing import Any

from llvmlite.binding import Linkage
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager
from numba.core.types import BaseFunction, Type, unliteral

from tallybayes.jit.lowering import ShortLowering

# Left out: the passes for inner functions, `with`, array expressions, `literal_unroll` and reference counts.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    ShortLowering,
    typed_passes.NoPythonBackend,
)
_signatures: dict[object, Any] = {}


class HelperCompiler(CompilerBase):
    """Compiles a function that only kernels call."""

    def define_pipelines(self) -> list[PassManager]:
        passes = PassManager("nopython")
        for step in _PASSES:
            passes.add_pass(step)
        passes.finalize()
        return [passes]


class KernelCompiler(HelperCompiler):
    """Compiles a function that Python calls.

    It changes two shared objects of Numba's and puts them back, all under Numba's lock, so no other code sees that.
    """

    def compile_extra(self, func: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _KernelLibrary(codegen, func.__qualname__)
        self.state.library.enable_object_caching()
        usual = codegen._library_class, BaseFunction.get_call_type
        codegen._library_class, BaseFunction.get_call_type = _HelperLibrary, _remembering(BaseFunction.get_call_type)
        try:
            return super().compile_extra(func)
        finally:
            codegen._library_class, BaseFunction.get_call_type = usual


def _remembering(get_call_type: Callable[..., Any]) -> Callable[..., Any]:
    """Keep the signature of each call.

    Numba searches all the overloads of `+` for every `+`, in each round of type inference and again after. It also
    compiles a helper once for the kernels that call it, and again for the helpers that do.
    """

    def look_up(function: Any, context: Any, args: Any, keywords: Any) -> Any:
        if keywords or not all(isinstance(arg, Type) for arg in args):
            return get_call_type(function, context, args, keywords)
        # A helper is compiled for a constant's type, not for its value.
        called = function.typing_key
        is_helper = isinstance(called, FunctionType) and called.__module__.startswith("tallybayes")
        if (key := (function, *(map(unliteral, args) if is_helper else args))) not in _signatures:
            _signatures[key] = get_call_type(function, context, args, keywords)
        return _signatures[key]

    return look_up


class _KernelLibrary(JITCodeLibrary):
    """LLVM code that is optimised once, without the rounds that serve to remove reference counting."""

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                function.add_function_attribute("noinline")  # Or a kernel is compiled again inside its wrapper.
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    """LLVM code that is only ever linked into other code."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)  # There is no machine code to point at it.

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0
