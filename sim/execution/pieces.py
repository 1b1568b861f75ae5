"""Cuts a job into pieces of people, or of studies, and adds up what the pieces give."""

from collections.abc import Iterator
from typing import Any

from ..config.plan import Batch
from ..stats import Moments
from .job import Job


def in_ranges(whole: range, size: int) -> Iterator[range]:
    """Cuts a range into consecutive ranges of at most this size."""
    return (whole[start : start + size] for start in range(0, len(whole), size))


def add_up(one: Any, other: Any) -> Any:
    """Pools moments, adds arrays and joins lists, within any dicts and named tuples."""
    if one is None:
        return None
    if isinstance(one, Moments):
        return one.merged(other)
    if isinstance(one, dict):
        return {key: add_up(value, other[key]) for key, value in one.items()}
    if isinstance(one, tuple):
        return type(one)(*map(add_up, one, other))
    return one + other


class SplitJob(Job):
    """A job whose pieces are ranges, and whose pieces' results add up."""

    def split(self, batch: Any) -> tuple[int, int]:
        """Returns how many people or studies a cell has, and how many of them make a piece."""
        raise NotImplementedError

    def pieces(self, batch: Batch) -> Iterator[tuple[Any, float]]:
        count, size = self.split(batch)
        for piece in in_ranges(range(count), size):
            yield piece, len(batch) * self.cost(batch) * len(piece) / count

    def merge(self, carry: Any, more: Any) -> Any:
        return add_up(carry, more)
