"""Cuts a plan into tasks, and runs them on a worker."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..config.plan import Batch
from ..errors import InputError, ModelFault, one_line
from ..io.folders.provenance import environment, package_code
from .job import Job, Part


class Task(NamedTuple):
    batch: Batch
    piece: Any
    cost: float
    first: bool
    last: bool
    """Of its batch's pieces."""


class Failure(NamedTuple):
    message: str
    users_model: bool = False


def tasks_of(job: Job, batches: Iterable[Batch]) -> Iterator[Task]:
    """Lazily, so that a billion people need no list of tasks."""
    for whole in batches:
        together = job.cells_together(whole)
        for start in range(0, len(whole), together):
            batch = whole if len(whole) <= together else whole.take(slice(start, start + together))
            pieces = job.pieces(batch)
            piece, first = next(pieces), True
            for following in pieces:
                yield Task(batch, *piece, first, False)
                piece, first = following, False
            yield Task(batch, *piece, first, True)


def bundles(tasks: Iterable[Task], cost: float, most: int = 64) -> Iterator[list[Task]]:
    """Small tasks travel together, up to about this cost."""
    bundle, total = [], 0.0
    for task in tasks:
        bundle.append(task)
        total += task.cost
        if total >= cost or len(bundle) == most:
            yield bundle
            bundle, total = [], 0.0
    if bundle:
        yield bundle


def attempt(function: Any, *arguments: Any) -> Any:
    """The result, or a `Failure` if the cell is at fault. Bad input or a bad machine stops the sweep."""
    try:
        return function(*arguments)
    except ModelFault as error:
        return Failure(str(error), users_model=True)
    except (InputError, MemoryError, OSError):
        raise
    except Exception as error:
        return Failure(f"{type(error).__name__}: {one_line(error)}")


def compute(job: Job, task: Task) -> Part:
    part = job.compute(task.batch, task.piece)
    if task.first and task.last:
        return Part({**part.tables, **job.finish(task.batch, part.carry)})
    return part


def run_bundle(job: Job, bundle: Sequence[Task], code: Mapping[str, str]) -> tuple[str, list[Part | Failure]]:
    """What computed the tasks, and their results."""
    if package_code() != code:
        raise InputError("executor: a worker has another version of trustsim. Install the same one on all.")
    return environment(), [attempt(compute, job, task) for task in bundle]
