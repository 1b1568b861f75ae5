"""Feeds tasks to workers, and stores their results in order, so that any run gives the same tables."""

import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager
from itertools import groupby, islice
from typing import Any

import numpy as np

from ..config.plan import Batch
from ..io.folders.provenance import combined, package_code
from ..io.folders.shards import Shards
from .executors import Pool
from .job import CellRows, Job, Part
from .tasks import Failure, Task, attempt, bundles, run_bundle, tasks_of

# In simulated trials: enough that handing a bundle over costs little beside running it.
BUNDLE_COST = {False: 2**20, True: 2**24}
SECONDS_BETWEEN_COMMITS = (1, 60)

Computed = tuple[Task, Part | Failure, str]
"""A task, its result, and the environment that computed it."""


class Runner:
    def __init__(self, job: Job, shards: Shards, pool: Pool, advance: Callable[[float], None]) -> None:
        self.job, self.shards, self.pool, self.advance = job, shards, pool, advance
        self.failures: dict[int, Failure] = {}
        """By cell."""
        self._started = self._committed = time.monotonic()
        self._half_written = False
        self._stop = threading.Event()

    def run(self, batches: Iterable[Batch]) -> None:
        """Whatever ends the run, short of a kill, every finished cell is committed first."""
        with _deferring_signals(self._stop):
            try:
                self._run(batches)
            finally:
                try:
                    if not self._half_written:
                        self.shards.commit()
                finally:
                    self.shards.discard()

    def _run(self, batches: Iterable[Batch]) -> None:
        parts = self._results(tasks_of(self.job, batches))
        for batch, own in groupby(parts, key=lambda computed: computed[0].batch):
            failure = self._store(batch, own)
            if failure and len(batch) == 1:
                self.failures[int(batch.cells[0])] = failure
            elif failure:
                # Halving finds the cells at fault, and finishes the others.
                self._run(batch.take(half) for half in np.array_split(np.arange(len(batch)), 2))
            self._checkpoint()

    def _store(self, batch: Batch, parts: Iterable[Computed]) -> Failure | None:
        carry, environments = None, set()
        for task, part, environment in parts:
            environments.add(environment)
            if not isinstance(part, Failure) and part.carry is not None:
                carry = part.carry if carry is None else self.job.merge(carry, part.carry)
            if not isinstance(part, Failure) and task.last and not task.first:
                closing = attempt(self.job.finish, batch, carry)
                part = closing if isinstance(closing, Failure) else Part({**part.tables, **closing})
            if isinstance(part, Failure):
                if self._half_written:
                    self.shards.discard()
                    self._half_written = False
                return part
            if part.tables and not task.last and not self._half_written:
                # These rows may yet be taken back, so they share a shard with no finished cell.
                self.shards.commit()
            self._add(part.tables)
            self.advance(task.cost)
            if task.last:
                self.shards.mark_finished(batch.cells, combined(environments))
                self._half_written = False
                break
        return None

    def _add(self, tables: Mapping[str, CellRows]) -> None:
        for name, rows in tables.items():
            self._half_written = True
            self.shards.add(name, *rows)

    def _checkpoint(self) -> None:
        if self._stop.is_set():
            raise KeyboardInterrupt
        now = time.monotonic()
        due = np.clip((now - self._started) / 10, *SECONDS_BETWEEN_COMMITS)
        if now - self._committed > due and not self._half_written:
            self._half_written = True
            self.shards.commit()
            self._half_written, self._committed = False, time.monotonic()

    def _results(self, tasks: Iterable[Task]) -> Iterator[Computed]:
        """Only a few bundles are in flight, which keeps memory flat."""
        waiting = bundles(tasks, BUNDLE_COST[self.pool.remote])
        flying: deque[tuple[list[Task], Future[Any]]] = deque()
        code, workers, counted = package_code(), 0, -np.inf
        try:
            while True:
                if time.monotonic() - counted > 1:
                    workers, counted = self.pool.workers(), time.monotonic()
                for bundle in islice(waiting, max(0, 2 * workers - len(flying))):
                    flying.append((bundle, self.pool.executor.submit(run_bundle, self.job, bundle, code)))
                if not flying:
                    return
                if wait([flying[0][1]], timeout=0.1).done:
                    bundle, future = flying.popleft()
                    environment, parts = future.result()
                    yield from ((task, part, environment) for task, part in zip(bundle, parts, strict=True))
                self._checkpoint()
        finally:
            for _, future in flying:
                future.cancel()


@contextmanager
def _deferring_signals(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C, or a scheduler's SIGTERM, sets `stop` rather than landing in the middle of a write."""
    in_main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if in_main and signal.getsignal(n) is not None]
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
