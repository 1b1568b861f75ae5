"""A scenario: the blocks of trials that each person goes through."""

from dataclasses import dataclass
from typing import Any

from ..agents.distributions import Array
from ..agents.model import Agent, PerCell
from .payoffs import Payoffs


def numbers(value: float | PerCell) -> Any:
    """A swept value's array, or the number itself."""
    return value.values if isinstance(value, PerCell) else value


@dataclass(frozen=True, eq=False)
class Mix:
    """Difficulties that are equally likely on each trial, as an ascending float32 array."""

    levels: Array


@dataclass(frozen=True, eq=False)
class Block:
    name: str
    trials: int
    difficulty: float | PerCell | Mix
    payoffs: Payoffs
    ai: Agent
    policy: Agent
    solo: bool = False
    carry_on: bool = False
    """Beliefs, trust and policy state continue from the block before."""
    shuffle: bool = False
    """Trades places at random, for each person, with the other shuffled blocks."""
    feedback_always: bool = True

    @property
    def points(self) -> Payoffs:
        return Payoffs(*map(numbers, self.payoffs))


@dataclass(frozen=True, eq=False)
class Scenario:
    blocks: tuple[Block, ...]
    options: int
    stated_stakes: float | None = None
    """Fixes the unit of the payoffs. Without it, they are taken to be of an ordinary size."""

    @property
    def trials(self) -> int:
        return sum(block.trials for block in self.blocks)

    @property
    def scored(self) -> tuple[Block, ...]:
        """The blocks behind the overall metrics: those with an AI, if there are any."""
        return tuple(block for block in self.blocks if not block.solo) or self.blocks

    @property
    def mean_stakes(self) -> Any:
        """S, averaged over the trials with an AI."""
        total = sum(block.trials for block in self.scored)
        return sum(block.points.stakes * (block.trials / total) for block in self.scored)

    @property
    def stakes(self) -> Any:
        """The points that matter to a person as much as `STANDARD_STAKES` of Ding's do."""
        return self.mean_stakes if self.stated_stakes is None else self.stated_stakes
