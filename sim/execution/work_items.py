"""Cuts a plan into work items, and runs them on a worker."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from ..config.plan import Batch
from ..errors import InputError, ModelFault, one_line
from ..io.folders.provenance import environment, package_code
from .job import Job, Part

T = TypeVar("T")


class WorkItem(NamedTuple):
    """One piece of the work on some cells."""

    batch: Batch
    piece: Any
    cost: float
    first: bool
    last: bool
    """Whether it is the last of its batch's pieces."""


class Failure(NamedTuple):
    message: str
    users_model: bool = False


def work_items(job: Job, batches: Iterable[Batch]) -> Iterator[WorkItem]:
    """Yields the work items one by one, so that a billion people need no list of them."""
    for whole in batches:
        together = job.cells_together(whole)
        for start in range(0, len(whole), together):
            batch = whole if len(whole) <= together else whole.take(slice(start, start + together))
            pieces = job.pieces(batch)
            piece, first = next(pieces), True
            for following in pieces:
                yield WorkItem(batch, *piece, first, last=False)
                piece, first = following, False
            yield WorkItem(batch, *piece, first, last=True)


def bundles(items: Iterable[WorkItem], cost: float, most: int = 64) -> Iterator[list[WorkItem]]:
    """Groups small items so that they travel together, up to about this cost or the `most` items."""
    bundle, total = [], 0.0
    for item in items:
        bundle.append(item)
        total += item.cost
        if total >= cost or len(bundle) == most:
            yield bundle
            bundle, total = [], 0.0
    if bundle:
        yield bundle


def attempt(function: Callable[..., T], *arguments: Any) -> T | Failure:
    """Calls the function, and returns a `Failure` if the cell is at fault.

    Bad input or a failing machine is no fault of one cell, so those errors stop the sweep.
    """
    try:
        return function(*arguments)
    except ModelFault as error:
        return Failure(str(error), users_model=True)
    except (InputError, MemoryError, OSError):
        raise
    except Exception as error:
        return Failure(f"{type(error).__name__}: {one_line(error)}")


def compute(job: Job, item: WorkItem) -> Part:
    part = job.compute(item.batch, item.piece)
    if item.first and item.last:
        return Part({**part.tables, **job.finish(item.batch, part.carry)})
    return part


def run_bundle(job: Job, bundle: list[WorkItem], code: dict[str, str]) -> tuple[str, list[Part | Failure]]:
    """Runs on a worker. Returns its `environment()`, and the result of each item."""
    if package_code() != code:
        raise InputError("executor: a worker has another version of trustsim. Install the same one on all.")
    return environment(), [attempt(compute, job, item) for item in bundle]
