"""Work on several threads, with results in the order of the items."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from math import inf
from typing import Any, TypeVar

T = TypeVar("T")


def in_order(work: Callable[[Any], T], items: Iterable[Any], workers: int, ahead: float) -> Iterator[T]:
    """Holds at most `ahead` results that have not been taken. `Executor.map` would hold them all."""
    threads, flying = ThreadPoolExecutor(workers), deque[Future[T]]()
    try:
        for item in items:
            flying.append(threads.submit(work, item))
            if len(flying) > ahead:
                yield flying.popleft().result()
        while flying:
            yield flying.popleft().result()
    finally:
        threads.shutdown(cancel_futures=True)


def in_threads(work: Callable[[Any], T], items: Iterable[Any], workers: int) -> list[T]:
    return list(map(work, items) if workers == 1 else in_order(work, items, workers, inf))
