"""How often an experiment is repeated, and the loop over the repeats that need fitting."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ..progress import progress
from ..threads import in_threads

Found = TypeVar("Found")
REPEATS_PER_FIT = 10


class Effort(NamedTuple):
    seed: int
    repeats: int
    workers: int = 1

    @property
    def fits(self) -> int:
        return max(1, self.repeats // REPEATS_PER_FIT)

    def each_fit(self, description: str, work: Callable[[int], Found]) -> list[Found]:
        """The first runs alone, so that whatever it compiles is compiled once."""
        with progress(description, self.fits) as advance:

            def step(repeat: int) -> Found:
                found = work(repeat)
                advance(1)
                return found

            return [step(0), *in_threads(step, range(1, self.fits), self.workers)]
