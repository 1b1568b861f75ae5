"""How often an experiment is repeated, and the loop over the repeats that need fitting."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, TypeVar

from ...progress import progress
from ...threads import in_threads

Outcome = TypeVar("Outcome")
REPEATS_PER_FIT = 10


def batches(repeats: int, count: int) -> list[range]:
    """Cuts the repeats into `count` runs of nearly equal length."""
    return [range(*ends) for ends in pairwise(at * repeats // count for at in range(count + 1))]


class Effort(NamedTuple):
    """How much work a reproduction does."""

    seed: int
    repeats: int
    workers: int = 1

    @property
    def fits(self) -> int:
        return max(1, self.repeats // REPEATS_PER_FIT)

    def each_fit(self, description: str, work: Callable[[int], Outcome]) -> list[Outcome]:
        """Calls `work(repeat)` for each fit. The first runs alone, so that its code is compiled once."""
        with progress(description, self.fits) as advance:

            def step(repeat: int) -> Outcome:
                outcome = work(repeat)
                advance(1)
                return outcome

            return [step(0), *in_threads(step, range(1, self.fits), self.workers)]
