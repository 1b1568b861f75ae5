"""The command line."""

import atexit
import gc
import io
import os
import sys


def program() -> int:
    """The entry point. It tunes the process first, which `main` must not do inside someone else's."""
    # The sweep's own threads fill the cores, and idle BLAS threads would spin against them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make 400,000 lasting objects. Searching them for garbage, as they load and again at exit, would
    # take a fifth of a short command's time. So the first search waits until they are all in.
    gc.set_threshold(500_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(100_000))
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has Greek letters
    from .main import main

    return main()
