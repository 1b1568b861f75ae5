"""Compiles stages and kernels once, into the user's cache folder.

Each gets a tiny module named by the digest of what it compiles in. An edit therefore changes the name, and
old code can never run.
"""

import inspect
import os
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Mapping
from functools import cache, update_wrapper
from hashlib import sha256
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target
from platformdirs import user_cache_path

from ....agents.model import Model
from ...errors import InputError
from ...progress import console
from . import faults, intrinsics
from .scope import is_users, plain
from .translate import JIT_OPTIONS, translate

_STAGE = """
def entry(lanes, count, data):
    prefer_wide_vectors()
    {call}
"""
# A user's hooks leave a note in the lane when they go wrong, and the stage reports the first.
_WATCHED_STAGE = """
def entry(lanes, count, data):
    prefer_wide_vectors()
    raised = noted = False
    try:
        {call}
    except Exception:
        raised = True
    for lane in range(count):
        noted |= me(lanes, lane).fault_site_ != 0.0
    if noted:
        for lane in range(count):
            if me(lanes, lane).fault_site_ != 0.0:
                report(me(lanes, lane).fault_site_, me(lanes, lane).fault_value_)
                break
    elif raised:
        report({elsewhere}, 0.0)
"""
_KERNEL = """
def entry({arguments}):
    prefer_wide_vectors()
    mode = swap_float_mode(-1)
    body({arguments})
    swap_float_mode(mode)
"""
stage_bodies: dict[int, Callable[..., Any]] = {}
"""The Python behind each compiled stage, by its address."""
_loaded: dict[str, Any] = {}
_one_at_a_time = threading.RLock()


def compile_stage(
    body: Callable[..., Any], views: Mapping[str, np.dtype[np.void]], model: Model | None
) -> Any:
    """A C function `(lanes, count, data)` that runs `body` on each lane.

    The body's arguments are any of: `model` (its hooks), the names of `views`, and `data`. A body that
    takes `lanes` and `count` runs once, and loops over the lanes itself.
    """
    names = [name for name in inspect.signature(body).parameters if name != "model"]
    hooks = model.hooks if model else {}
    called = [plain(hook) for name, hook in hooks.items() if name in body.__code__.co_names]
    watched = model is not None and "fault_site_" in model.scratch and any(map(is_users, called))
    used = {name: views[name] for name in [*names, *["me"] * watched] if name in views}
    arguments = ", ".join(f"{name}(lanes, lane)" if name in used else name for name in names)
    call = f"body({arguments})" if "lanes" in names else f"for lane in range(count): body({arguments})"
    source, path = _STAGE.format(call=call), model.sources[-1].name if model else ""
    with _one_at_a_time:
        function, digest = translate(
            body, model=model and SimpleNamespace(**hooks), watch="stage" if watched else None
        )
        given = {"body": function} | {name: intrinsics.lane_view(layout) for name, layout in used.items()}
        if watched:
            advice = (
                f"the step `{body.__name__}` raised an exception. trustsim.sim.check_model finds the line."
            )
            source = _WATCHED_STAGE.format(call=call, elsewhere=faults.site(path, 0, advice))
            given["report"] = faults.reporter()
        try:
            compiled = _load(
                model.name if model else "the engine",
                source,
                given,
                repr((digest, [(name, layout.fields) for name, layout in used.items()])),
                numba.cfunc(intrinsics.STAGE_SIGNATURE, cache=True, **JIT_OPTIONS),
            )
        except Exception as error:
            if not watched or isinstance(error, OSError | InputError):
                raise
            raise faults.uncompilable(error, path) from None
    stage_bodies[compiled.address] = body
    return compiled


@cache
def compile_kernel(body: Callable[..., None], signature: str, single: bool = True) -> Callable[..., None]:
    """`body` as a function that Python calls, and that releases the GIL. It may not allocate arrays.

    `signature` lists the argument types in numba's notation. The call raises any mistake that a user's model
    made in the stages that it ran.
    """
    source = _KERNEL.format(arguments=", ".join(inspect.signature(body).parameters))
    with _one_at_a_time:
        function, digest = translate(body, single)
        options = {"cache": True, "nogil": True, "no_cfunc_wrapper": True, **JIT_OPTIONS}
        jit = numba.njit(f"void({signature})", **options)
        kernel = _load("the engine", source, {"body": function}, digest + signature, jit)

    def call(*arguments: Any) -> None:
        kernel(*arguments)
        if faults.pending:
            faults.raise_pending()

    return update_wrapper(call, kernel, updated=())


def cache_folder() -> Path:
    folder = Path(os.environ.get("TRUSTSIM_CACHE") or user_cache_path("trustsim"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return Path(_temporary_folder().name)
    return folder if os.access(folder, os.W_OK) else Path(_temporary_folder().name)


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """For compute nodes whose home folder is read-only."""
    return tempfile.TemporaryDirectory(prefix="trustsim-")


@cache
def _toolchain() -> str:
    """With the processor in the name, all who write a file write the same code, and need no lock."""
    sources = inspect.getsource(intrinsics), inspect.getsource(sys.modules[__name__])
    return repr((sources, JIT_OPTIONS, numba.__version__, cpu_target.target_context.codegen().magic_tuple()))


@cache
def _announce(label: str) -> None:
    console.print(f"compiling, first use only: {label}", style="dim")


def _load(label: str, source: str, names: dict[str, Any], digest: str, jit: Any) -> Any:
    if numba.config.DISABLE_JIT:  # pyright: ignore[reportAttributeAccessIssue]
        raise InputError("NUMBA_DISABLE_JIT is set, and trustsim runs only compiled code. Unset it.")
    name = "trustsim_" + sha256((source + digest + _toolchain()).encode()).hexdigest()[:32]
    if name not in _loaded:
        path = cache_folder() / f"{name}.py"
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(
            names,
            prefer_wide_vectors=intrinsics.prefer_wide_vectors,
            swap_float_mode=intrinsics.swap_float_mode,
        )
        exec(compile(source, path, "exec"), vars(module))
        if not path.exists() or path.read_bytes() != source.encode():
            _announce(label)
            path.write_bytes(source.encode())
        # Numba remarks on any model whose fields begin as another's do.
        with warnings.catch_warnings(action="ignore", category=numba.NumbaExperimentalFeatureWarning):
            try:
                _loaded[name] = jit(module.entry)
            except NumbaError:
                raise
            except Exception:  # unpickling a damaged file can raise anything
                FunctionCache(module.entry).flush()
                _loaded[name] = jit(module.entry)
    return _loaded[name]
