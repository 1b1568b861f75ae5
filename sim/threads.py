"""Work on several threads, with results in the order of the items."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from math import inf
from typing import Any, TypeVar

T = TypeVar("T")


def usable_cores() -> int:
    """Returns the number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Generator[None]:
    """Holds NumPy's linear algebra to one thread, since its idle threads would spin against ours."""
    import numpy  # noqa: F401  Only a library that is loaded can be limited.
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield


def in_order(work: Callable[[Any], T], items: Iterable[Any], workers: int, ahead: float) -> Iterator[T]:
    """Yields `work(item)` for each item, in order, computed on `workers` threads.

    It holds at most `ahead` results that have not been taken, where `Executor.map` would hold them all.
    """
    threads, pending = ThreadPoolExecutor(workers), deque[Future[T]]()
    try:
        for item in items:
            pending.append(threads.submit(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        threads.shutdown(cancel_futures=True)


def in_threads(work: Callable[[Any], T], items: Iterable[Any], workers: int) -> list[T]:
    """Returns `work(item)` for each item, in order. One worker uses the calling thread."""
    return list(map(work, items) if workers == 1 else in_order(work, items, workers, inf))
