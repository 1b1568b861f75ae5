"""Compiles a large kernel on a second core. That takes a second process, since numba holds one lock.

The other process only fills the cache, so if it fails, the kernel is compiled here when it is needed.
"""

import inspect
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...threads import usable_cores
from .cache import cache_folder, cached_name


@contextmanager
def compiling_meanwhile(make_kernel: Callable[..., Any], *arguments: Any) -> Iterator[None]:
    """Has another process call `make_kernel(*arguments)`, unless one did before, and waits for it on leaving.

    `make_kernel` is a function at the top of one of our modules, and the arguments are literals.
    """
    process = _start(make_kernel, arguments)
    if process is None:
        yield
        return
    try:
        yield
        process.wait()
    finally:
        process.kill()
        process.wait()


def _start(make_kernel: Callable[..., Any], arguments: tuple[Any, ...]) -> subprocess.Popen[bytes] | None:
    # Where Python is embedded, the executable is the program that embeds it.
    if usable_cores() < 2 or not Path(sys.executable or "").name.lower().startswith("python"):
        return None
    module, name, folder = make_kernel.__module__, make_kernel.__name__, cache_folder()
    # It is too short-lived to need its garbage collected, or to tidy up.
    program = f"import gc, os; gc.disable(); from {module} import {name}; {name}(*{arguments!r}); os._exit(0)"
    started = folder / f"{cached_name(program + inspect.getsource(sys.modules[module]))}.started"
    try:
        started.touch(exist_ok=False)
        return subprocess.Popen(
            [sys.executable, "-P", "-c", program],  # with -P, no file in the working folder hides a library
            env=os.environ | {"TRUSTSIM_CACHE": str(folder), "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        return None
