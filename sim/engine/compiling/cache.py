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
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial, update_wrapper
from hashlib import sha256
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numba
from numba.core import config
from numba.core.caching import FunctionCache
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target
from numba.np.numpy_support import carray
from platformdirs import user_cache_path

from ....agents.model import Model, Returns, names_used
from ....agents.signals import SILENT
from ....scenarios.task import Task
from ...errors import InputError
from ...progress import console
from ..layout import FAULT, LANES, REGIONS, VECTOR, WIDTH, record
from . import faults, intrinsics, shortcuts
from .scope import is_users, plain
from .translate import JIT_OPTIONS, translate

_STAGE = """
def entry(lanes, count, data):
    prefer_wide_vectors()
    {call}
"""
# Callers pad the count. Saying so spares LLVM a second loop for the remainder.
_ON_COPIES = """lane, stop = 0, (count + {vector} - 1) & -{vector}
    while lane < stop:
        copy = take(lanes, lane)
        {calls}
        put_back(lanes, lane, copy)
        lane += 1
    sixteen_at_a_time()"""
# A user's code leaves a note in the lane when it goes wrong, and the stage reports the first.
# The loops are in functions of their own, since numba is several times slower on any that has a `try`.
_WATCHED_STAGE = """
@inlined
def each_lane(lanes, count, data):
    {call}

def entry(lanes, count, data):
    prefer_wide_vectors()
    raised_at = 0.0
    try:
        each_lane(lanes, count, data)
    except Exception:
        raised_at = {elsewhere}
    report_first(lanes, count, raised_at)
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
    parts: Sequence[tuple[Callable[..., Any], Mapping[str, Mapping[str, int]]]],
    model: Model | None = None,
    supplied: frozenset[str] = frozenset(),
    task: Task | None = None,
    zeros: frozenset[int] = frozenset(),
) -> Any:
    """A C function `(lanes, count, data)` that runs, on each lane, each part's function with its views.

    A function that takes `count` runs once, and loops over the lanes itself. What a function assigns to a
    `supplied` field of `trial` is dropped. With `task`, a user's stage must keep its fields in their ranges.
    The columns in `zeros` hold 0, which a built-in stage compiles in.
    """
    hooks = model.hooks if model else {}
    called = [hook for name, hook in hooks.items() if any(name in names_used(body) for body, _ in parts)]
    users_code = [each for each in map(plain, [*(body for body, _ in parts), *called]) if is_users(each)]
    seen: dict[str, set[str]] = {"me": set(), "trial": set()}
    given, identities, calls = {"carray": carray, "fault": intrinsics.lane_view(record(FAULT))}, [], []
    # A user's code runs in place: it sees too many columns for LLVM to drop the unchanged ones from a copy.
    stride, place = (LANES, "lanes, lane") if users_code else (1, "copy, 0")
    with _one_at_a_time:
        for at, (body, views) in enumerate(parts):
            names = [name for name in inspect.signature(body).parameters if name != "model"]
            watch = "stage" if users_code and "state" not in names else None
            ranges = _ranges(task) if task and is_users(body) else ()
            translation = translate(body, True, SimpleNamespace(**hooks), watch, supplied, ranges)
            if users_code:
                for name in views.keys() if is_users(body) else views.keys() - {"trial"}:
                    seen["me" if name == "me" else "trial"].update(views[name])
                views = {name: _with_setters(name, columns, model) for name, columns in views.items()}
            given[f"body_{at}"] = translation.function
            identities.append((translation.digest, views, sorted(zeros)))
            arguments = ["fault(lanes, lane)"] if watch else []
            for name in names:
                if name in views:
                    given[f"{name}_{at}"] = intrinsics.lane_view(record(views[name], stride))
                    arguments.append(f"{name}_{at}({place})")
                elif name == "state" and model:
                    arguments.append(f"carray(lanes, ({WIDTH}, {LANES}))[{REGIONS[model.kind].start}:]")
                else:
                    arguments.append(name)
            calls.append(f"body_{at}({', '.join(arguments)})")
        if "count" in inspect.signature(parts[0][0]).parameters:
            call = calls[0]
        elif users_code:
            call = f"for lane in range(count): {'; '.join(calls)}"
        else:
            columns = frozenset(at for _, views in parts for view in views.values() for at in view.values())
            given["take"], given["put_back"] = intrinsics.lane_copier(columns, zeros)
            call = _ON_COPIES.format(calls="; ".join(calls), vector=VECTOR)
        source, path = _STAGE.format(call=call), users_code[0].__code__.co_filename if users_code else ""
        if users_code:
            step = parts[0][0].__name__
            advice = f"the step `{step}` raised an exception. trustsim.sim.check_model finds the line."
            source = _WATCHED_STAGE.format(call=call, elsewhere=faults.site(path, 0, advice))
            given["inlined"] = partial(shortcuts.inlined, **JIT_OPTIONS)
            given["report_first"] = _first_fault_reporter()
        jit = partial(shortcuts.cached_cfunc, signature=intrinsics.STAGE_SIGNATURE, **JIT_OPTIONS)
        try:
            return _load(model.name if model else "the engine", source, given, repr(identities), jit)
        except Exception as error:
            if not users_code or isinstance(error, OSError | InputError):
                raise
            raise faults.uncompilable(error, path, seen) from None


@cache
def _first_fault_reporter() -> Any:
    fault, report = intrinsics.lane_view(record(FAULT)), faults.reporter()

    def report_first(lanes: Any, count: int, raised_at: float) -> None:
        """`raised_at` is the site to report if no lane has a note, or 0 if nothing was raised either."""
        noted = False
        for lane in range(count):
            noted |= fault(lanes, lane).site != 0.0
        if noted:
            for lane in range(count):
                if fault(lanes, lane).site != 0.0:
                    report(fault(lanes, lane).site, fault(lanes, lane).value)
                    break
        elif raised_at:
            report(raised_at, 0.0)

    return shortcuts.inlined(report_first, **JIT_OPTIONS)


def _with_setters(view: str, columns: Mapping[str, int], model: Model | None) -> dict[str, int]:
    """Adds a second name for each field that a user's code may set. A hook's `trial` has none."""
    if view == "me" and model:
        settable = [*model.state, *model.scratch]
    else:
        settable = list(columns) if view in ("trial", "node") else []
    return {**columns, **{name + faults.SETTER: columns[name] for name in settable}}


def _ranges(task: Task) -> tuple[tuple[str, Returns], ...]:
    ranges = dict.fromkeys(task.sums, Returns("finite", "a finite number"))
    for name, field in task.fields.items():
        if field.kind == "flag" and field.empty is None:
            ranges[name] = Returns("verdict", "0 or 1")
        elif field.kind == "share" and field.empty in (None, SILENT):
            ranges[name] = Returns("probability" if field.empty is None else "claim", "a share from 0 to 1")
    return tuple(ranges.items())


@cache
def compile_kernel(body: Callable[..., None], signature: str, single: bool = True) -> Callable[..., None]:
    """`body` as a function that Python calls, and that releases the GIL. It may not allocate arrays.

    `signature` lists the argument types in numba's notation. The call raises any mistake that a user's model
    made in the stages that it ran.
    """
    source = _KERNEL.format(arguments=", ".join(inspect.signature(body).parameters))
    with _one_at_a_time:
        function, digest = translate(body, single)
        options = {"nogil": True, "no_cfunc_wrapper": True, **JIT_OPTIONS}
        jit = partial(shortcuts.cached_njit, signature=f"void({signature})", **options)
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
    """A stand-in for the cache, on compute nodes whose home folder is read-only."""
    return tempfile.TemporaryDirectory(prefix="trustsim-")


@cache
def _toolchain() -> str:
    """With the processor in the name, all who write a file write the same code, and need no lock."""
    sources = [inspect.getsource(module) for module in (intrinsics, shortcuts, sys.modules[__name__])]
    context: Any = cpu_target.target_context
    return repr(
        (
            sources,
            LANES,
            FAULT,
            JIT_OPTIONS,
            numba.__version__,
            context.codegen().magic_tuple(),
        )
    )


def cached_name(identity: str) -> str:
    """The name in the cache of whatever `identity` describes in full."""
    return "trustsim_" + sha256((identity + _toolchain()).encode()).hexdigest()[:32]


@cache
def _announce(label: str) -> None:
    console.print(f"compiling, first use only: {label}", style="dim")


def _load(label: str, source: str, names: dict[str, Any], digest: str, jit: Any) -> Any:
    if config.DISABLE_JIT:  # pyright: ignore[reportAttributeAccessIssue]
        raise InputError("NUMBA_DISABLE_JIT is set, and trustsim runs only compiled code. Unset it.")
    name = cached_name(source + digest)
    if name not in _loaded:
        path = cache_folder() / f"{name}.py"
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(
            names,
            prefer_wide_vectors=intrinsics.prefer_wide_vectors,
            sixteen_at_a_time=intrinsics.sixteen_at_a_time,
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
