# pyright: reportAttributeAccessIssue=false, reportOptionalMemberAccess=false
"""Work that numba does for every function, and that ours do not need."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime.nrt import rtsys


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import all that it can compile, which takes longer than a small run."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def cached_cfunc(function: Callable[..., None], signature: Any, **options: Any) -> Any:
    compiled = CFunc(function, (signature.args, signature.return_type), locals={}, options=options)
    compiled._cache = _Cache(function)
    compiled.compile()
    return compiled


def cached_njit(function: Callable[..., None], signature: str, **options: Any) -> Any:
    compiled: Any = numba.njit(**options)(function)
    compiled._cache = _Cache(function)
    compiled.compile(signature)
    compiled.disable_compile()
    return compiled


class _Unoptimised(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass


class ForInlining(Compiler):
    """For a function that only ever runs inside another, and is optimised there."""

    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Unoptimised(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)
