"""Feeds work to the pool, and stores the results in order, so that any run gives the same tables."""

import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from itertools import groupby, islice
from typing import Any

import numpy as np

from ..config.plan import Batch
from ..io.folders.provenance import combined, package_code
from ..io.folders.shards import Shards
from .executors import Pool
from .job import Job, Part
from .work_items import Failure, WorkItem, attempt, bundles, run_bundle, work_items

# In simulated trials: enough that handing a bundle over costs little beside running it.
LOCAL_BUNDLE_COST, REMOTE_BUNDLE_COST = 2**20, 2**24
SECONDS_BETWEEN_COMMITS = (1, 60)

Computed = tuple[WorkItem, Part | Failure, str]
"""An item, its result, and the environment that computed it."""


class Runner:
    """Runs a job's batches on a pool, commits their rows to the shards, and collects the failures."""

    def __init__(self, job: Job, shards: Shards, pool: Pool, advance: Callable[[float], None]) -> None:
        self.job, self.shards, self.pool, self.advance = job, shards, pool, advance
        self.failures: dict[int, Failure] = {}
        """Why each cell that failed did so."""
        self._started = self._committed = time.monotonic()
        self._half_written = False
        """Whether the shards hold rows that must not be committed as they stand."""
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
        parts = self._results(work_items(self.job, batches))
        for batch, results in groupby(parts, key=lambda computed: computed[0].batch):
            failure = self._store(batch, results)
            if failure and self._half_written:
                self.shards.discard()
                self._half_written = False
            if failure and len(batch) == 1:
                self.failures[int(batch.cells[0])] = failure
            elif failure:
                # Halving finds the cells at fault, and finishes the others.
                self._run(batch.take(half) for half in np.array_split(np.arange(len(batch)), 2))
            self._checkpoint()

    def _store(self, batch: Batch, results: Iterable[Computed]) -> Failure | None:
        """Adds the batch's rows to the shards, up to the first piece that failed."""
        carry, environments = None, set()
        for item, part, environment in results:
            if isinstance(part, Failure):
                return part
            environments.add(environment)
            if part.carry is not None:
                carry = part.carry if carry is None else self.job.merge(carry, part.carry)
            tables = part.tables
            if item.last and not item.first:  # A lone piece was finished by its worker.
                closing = attempt(self.job.finish, batch, carry)
                if isinstance(closing, Failure):
                    return closing
                tables = {**tables, **closing}
            if tables and not item.last and not self._half_written:
                # These rows may yet be taken back, so they share a shard with no finished cell.
                self.shards.commit()
            for name, rows in tables.items():
                self._half_written = True
                self.shards.add(name, *rows)
            self.advance(item.cost)
            if item.last:
                self.shards.mark_finished(batch.cells, combined(environments))
                self._half_written = False
                break
        return None

    def _checkpoint(self) -> None:
        if self._stop.is_set():
            raise KeyboardInterrupt
        now = time.monotonic()
        due = np.clip((now - self._started) / 10, *SECONDS_BETWEEN_COMMITS)
        if now - self._committed > due and not self._half_written:
            self._half_written = True
            self.shards.commit()
            self._half_written, self._committed = False, time.monotonic()

    def _results(self, items: Iterable[WorkItem]) -> Iterator[Computed]:
        """Yields the items' results in order. Only a few bundles are in flight, which keeps memory flat."""
        waiting = bundles(items, REMOTE_BUNDLE_COST if self.pool.remote else LOCAL_BUNDLE_COST)
        in_flight: deque[tuple[list[WorkItem], Future[Any]]] = deque()
        code, workers, counted = package_code(), 0, -np.inf
        try:
            while True:
                if time.monotonic() - counted > 1:
                    workers, counted = self.pool.workers(), time.monotonic()
                for bundle in islice(waiting, max(0, 2 * workers - len(in_flight))):
                    in_flight.append((bundle, self.pool.executor.submit(run_bundle, self.job, bundle, code)))
                if not in_flight:
                    return
                if wait([in_flight[0][1]], timeout=0.1).done:
                    bundle, future = in_flight.popleft()
                    environment, parts = future.result()
                    yield from ((item, part, environment) for item, part in zip(bundle, parts, strict=True))
                self._checkpoint()
        finally:
            for _, future in in_flight:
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
