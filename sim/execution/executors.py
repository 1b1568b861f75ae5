"""Where the work runs: threads, Dask, or any `concurrent.futures` executor."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from typing import Any, NamedTuple

from ..errors import InputError, one_line
from ..io.folders.output import Stopped
from ..threads import usable_cores

SECONDS_TO_CONNECT = 15


class Pool(NamedTuple):
    executor: Executor
    workers: Callable[[], int]
    """How many there are now: a cluster's come and go."""
    remote: bool


def worker_count(options: Mapping[str, Any]) -> int:
    """Returns the option `workers`, which defaults to the cores that this process may use."""
    return options.get("workers") or usable_cores()


@contextmanager
def open_pool(options: Mapping[str, Any]) -> Iterator[Pool]:
    """Opens the executor that the options name, and raises `Stopped` if its workers go away."""
    wanted, workers = options.get("executor", "threads"), worker_count(options)
    if isinstance(wanted, Executor):
        try:
            yield Pool(wanted, lambda: workers, not isinstance(wanted, ThreadPoolExecutor))
        except (BrokenExecutor, CancelledError):
            raise Stopped(
                "executor: its workers stopped. A script that starts processes of its own must do so under "
                '`if __name__ == "__main__":`.'
            ) from None
    elif wanted == "threads":
        threads = ThreadPoolExecutor(workers)
        try:
            yield Pool(threads, lambda: workers, False)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    else:
        with _dask_pool(wanted, workers) as pool:
            yield pool


@contextmanager
def _dask_pool(wanted: str, workers: int) -> Iterator[Pool]:
    from distributed import KilledWorker
    from distributed.comm.core import CommClosedError
    from distributed.utils import silence_logging_cmgr

    with silence_logging_cmgr(logging.CRITICAL), _main_left_out(), _dask_client(wanted, workers) as client:
        try:
            yield Pool(client.get_executor(pure=False), lambda: sum(client.nthreads().values()) or 1, True)
        except KilledWorker:
            raise Stopped("executor: workers keep dying on one task. Give them more memory.") from None
        except Exception as error:
            # What a lost scheduler raises depends on the call that it was lost in.
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise Stopped(
                "executor: the Dask scheduler stopped. Start it again, or leave executor out."
            ) from None


@contextmanager
def _main_left_out() -> Iterator[None]:
    """Stops new processes from running the user's script again. They skip a module named __main__."""
    main = sys.modules["__main__"]
    spec, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec


def _ignore_ctrl_c() -> None:
    """A terminal sends Ctrl-C to local workers too, but the sweep must save its cells before they end."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _dask_client(wanted: str, workers: int) -> Any:
    from distributed import Client

    if wanted == "dask":
        # Loopback only, and no dashboard, so that nothing listens on the network.
        client = Client(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
            set_as_default=False,
        )
        client.run(_ignore_ctrl_c)
        return client
    try:
        return Client(wanted, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"executor: cannot reach a Dask scheduler at {wanted} ({one_line(error)})."
        ) from None
