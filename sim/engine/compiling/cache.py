"""Compiles stages and kernels once, into the user's cache folder.

Each gets a tiny module named by the digest of what it compiles in. An edit therefore changes the name, and
old code can never run.
"""

import inspect
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from ....agents.model import Model
from ...progress import console
from . import intrinsics
from .translate import JIT_OPTIONS, translate

_STAGE = """
def entry(lanes, count, data):
    prefer_wide_vectors()
    {call}
"""
_KERNEL = """
def entry({arguments}):
    prefer_wide_vectors()
    mode = swap_float_mode(-1)
    body({arguments})
    swap_float_mode(mode)
"""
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
    used = {name: views[name] for name in names if name in views}
    arguments = ", ".join(f"{name}(lanes, lane)" if name in used else name for name in names)
    call = f"body({arguments})" if "lanes" in names else f"for lane in range(count): body({arguments})"
    with _one_at_a_time:
        function, digest = translate(body, model=model and SimpleNamespace(**model.hooks))
        return _load(
            f"{model.name if model else 'shared'} {body.__name__}",
            _STAGE.format(call=call),
            {"body": function} | {name: intrinsics.lane_view(layout) for name, layout in used.items()},
            repr((digest, [(name, layout.fields) for name, layout in used.items()])),
            numba.cfunc(intrinsics.STAGE_SIGNATURE, cache=True, **JIT_OPTIONS),
        )


@cache
def compile_kernel(body: Callable[..., None], signature: str, single: bool = True) -> Callable[..., None]:
    """`body` as a function that Python calls, and that releases the GIL. It may not allocate arrays.

    `signature` lists the argument types in numba's notation.
    """
    source = _KERNEL.format(arguments=", ".join(inspect.signature(body).parameters))
    with _one_at_a_time:
        function, digest = translate(body, single)
        options = {"cache": True, "nogil": True, "no_cfunc_wrapper": True, **JIT_OPTIONS}
        jit = numba.njit(f"void({signature})", **options)
        return _load(body.__name__.replace("_", " "), source, {"body": function}, digest + signature, jit)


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
    return repr((inspect.getsource(intrinsics), inspect.getsource(sys.modules[__name__]), JIT_OPTIONS))


def _load(label: str, source: str, names: dict[str, Any], digest: str, jit: Any) -> Any:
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
        # Numba's cache index is not safe against two processes writing at once.
        with FileLock(path.with_suffix(".lock")):
            if not path.exists() or path.read_text() != source:
                console.print(f"compiling, first use only: {label}", style="dim")
                path.write_text(source)
            _loaded[name] = jit(module.entry)
    return _loaded[name]
