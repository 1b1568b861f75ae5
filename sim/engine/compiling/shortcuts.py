# pyright: reportAttributeAccessIssue=false, reportOptionalMemberAccess=false
"""Work that numba does for every function, and that ours do not need."""

from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.runtime.nrt import rtsys
from numba.core.typed_passes import NativeLowering


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import all that it can compile, which takes longer than a small run."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def cached_cfunc(function: Callable[..., None], signature: Any, **options: Any) -> Any:
    compiled = CFunc(function, (signature.args, signature.return_type), {}, options, _Pipeline)
    compiled._cache = _Cache(function)
    compiled.compile()
    return compiled


def cached_njit(function: Callable[..., None], signature: str, **options: Any) -> Any:
    compiled: Any = numba.njit(pipeline_class=_Pipeline, **options)(function)
    compiled._cache = _Cache(function)
    compiled.compile(signature)
    compiled.disable_compile()
    return compiled


def inlined(function: Callable[..., Any], **options: Any) -> Any:
    """For a function that only ever runs inside another, and is optimised there."""
    options |= {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(pipeline_class=_ForInlining, **options)(function)


def _only_numbers(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return all(map(_only_numbers, kind.types))
    return isinstance(kind, types.Number)


class _Lower(Lower):
    """Numba would take every tuple of numbers apart, at each use, in search of references to count."""

    def incref(self, typ: Any, val: Any) -> None:
        if not _only_numbers(typ):
            super().incref(typ, val)

    def decref(self, typ: Any, val: Any) -> None:
        if not _only_numbers(typ):
            super().decref(typ, val)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "trustsim_lowering"
    lowering_class: Any = _Lower


class _Library(JITCodeLibrary):
    def _optimize_functions(self, ll_module: Any) -> None:
        """Numba would build a set of passes for each mere declaration too."""
        ll_module.data_layout = self._codegen._data_layout
        for function in ll_module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _Unfinished(_Library):
    """Its code is only linked into others, so it is not optimised as a whole, nor made machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Pipeline(Compiler):
    library_class = _Library

    def define_pipelines(self) -> Any:
        self.state.library = self.library_class(
            self.state.targetctx.codegen(), self.state.func_id.func_qualname
        )
        self.state.library.enable_object_caching()
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is NativeLowering else step, about) for step, about in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


class _ForInlining(_Pipeline):
    library_class = _Unfinished

    def compile_extra(self, func: Any) -> Any:
        self.state.flags.no_compile = True
        result = super().compile_extra(func)
        # Numba finds a callee's code by its entry point. Any built-in method will do, if it is a new one.
        result = result._replace(entry_point=object().__sizeof__)
        result.target_context.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result
