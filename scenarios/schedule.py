"""A scenario: the blocks of trials that each person goes through."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from ..agents import HandingOver
from ..agents.ais._ability import STANDARD_MIX
from ..agents.distributions import Array
from ..agents.model import OPTIONAL, Agent, PerCell, Shift, Value
from ..agents.signals import SILENT
from .ball_motion import BALLS
from .classes import Classes
from .items import Items, ItemSet
from .payoffs import Payoffs
from .recording import Recorded
from .task import Task


def numbers(value: float | PerCell) -> Any:
    """A swept value's array, or the number itself."""
    return value.values if isinstance(value, PerCell) else value


def few_levels(levels: Array, most: int = 64) -> Array:
    """Equally likely values that stand for these, in ascending order."""
    shares = (np.arange(most) + 0.5) / most
    return np.sort(levels).astype(float) if len(levels) <= most else np.quantile(levels, shares)


class Spacing(NamedTuple):
    """A block's difficulties. If they are `even`, level k is lowest + k·step."""

    lowest: Any
    step: float = 0
    levels: int = 1
    even: bool = True


@dataclass(frozen=True, eq=False)
class Mix:
    """Difficulties that are equally likely on each trial, as an ascending float32 array."""

    levels: Array

    @cached_property
    def spacing(self) -> Spacing:
        count = len(self.levels)
        step = (self.levels[-1] - self.levels[0]) / max(count - 1, 1)
        even = np.abs(self.levels[0] + step * np.arange(count) - self.levels).max() < 2e-7
        return Spacing(self.levels[0], step, count, even)

    @cached_property
    def few_levels(self) -> list[Array] | None:
        """A few equally likely ones, each as (1, 1), or None for the standard mix."""
        if len(self.levels) == len(STANDARD_MIX) and np.allclose(self.levels, STANDARD_MIX):
            return None
        return list(few_levels(self.levels).reshape(-1, 1, 1))


@dataclass(frozen=True, eq=False)
class Block:
    """A run of trials under one set of conditions."""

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
    feedback_relied: bool = field(default=True, metadata=OPTIONAL)
    """Whether relying brings feedback."""
    options: int = field(default=2, metadata=OPTIONAL)
    """How many answers the person chooses among. In `delegation` they are only right or wrong."""
    classes: Classes | None = field(default=None, metadata=OPTIONAL)
    advice_first: bool = field(default=False, metadata=OPTIONAL)
    """The person sees the AI's answer before giving any of their own."""
    explained: bool = field(default=False, metadata=OPTIONAL)
    """The AI's answer comes with an explanation."""
    human: Mapping[str, Value | Shift] = field(default_factory=dict)
    """The person's parameters that differ in this block."""
    advisers: tuple[Agent, ...] = ()
    """Each of the scenario's advisers, as it is in this block."""
    present: tuple[int, ...] = ()
    """The numbers of the advisers who take part, of whom each trial picks one at random."""
    items: Items | None = field(default=None, metadata=OPTIONAL)
    """Without any, each person's every trial is a new problem."""
    task_settings: Mapping[str, float | PerCell] | None = field(default=None, metadata=OPTIONAL)
    """The values of the task's SCENARIO, if it has one. A setting with no value is left out."""

    @property
    def points(self) -> Payoffs:
        """The payoffs as numbers, or as arrays where they are swept."""
        return Payoffs(*map(numbers, self.payoffs))

    @property
    def hands_over(self) -> bool:
        """Whether its policy lets the AI decide some cases alone."""
        return not self.solo and self.policy.model.inherits(HandingOver)

    @property
    def routes(self) -> bool:
        """Whether its policy may keep a case or its advice from the person."""
        return self.hands_over or (not self.solo and self.policy.model.defines("respond"))

    @property
    def advises(self) -> bool:
        """Whether the person may be offered the AI's answer. A built-in policy can rule that out."""
        policy = self.policy.model
        return not self.solo and (policy.sources[-1].text is not None or policy.declared("ADVISES", True))

    @property
    def has_balls(self) -> bool:
        """Whether the person chooses among Ding's balls, as the solver does."""
        return self.options == BALLS and self.ai.model.defines("runner_up")

    @property
    def shares_errors(self) -> Any:
        """For each cell, whether any of its AIs has errors that are correlated with the person's."""
        correlations = (ai.values["error_correlation"] for ai in self.advisers or (self.ai,))
        shared = [numbers(each) != 0 if isinstance(each, float | PerCell) else True for each in correlations]
        return reduce(np.logical_or, shared)

    @property
    def levels_met(self) -> list[Array] | None:
        """A few equally likely difficulties, each as (cell, 1), or None for the standard mix."""
        if not isinstance(self.difficulty, Mix):
            return [np.reshape(numbers(self.difficulty), (-1, 1))]
        return self.difficulty.few_levels

    @property
    def levels(self) -> Array:
        """The equally likely difficulties; where difficulty is swept, the first cell's."""
        if isinstance(self.difficulty, Mix):
            return self.difficulty.levels
        return np.ravel(numbers(self.difficulty))[:1]

    @property
    def spacing(self) -> Spacing:
        return (
            self.difficulty.spacing if isinstance(self.difficulty, Mix) else Spacing(numbers(self.difficulty))
        )


@dataclass(frozen=True, eq=False)
class Scenario:
    """The task, and the blocks that each person goes through."""

    blocks: tuple[Block, ...]
    options: int
    task: Task
    stated_stakes: float | None = None
    """Fixes the unit of the payoffs. Without it, they are taken to be of an ordinary size."""
    advisers: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    """The options' names, if they have any."""
    first_answer: bool = True
    """Whether the person gives one. If not, it is what they would have said alone, and goes unrecorded."""
    recorded: Recorded | None = None
    """With it, the blocks stand for the trials with an AI and those without, wherever they fall."""
    item_set: ItemSet = 0.0
    item_names: Any = ()
    """An Arrow array with the name of each dealt item, if they have names."""

    @property
    def has_items(self) -> bool:
        return self.blocks[0].items is not None

    @property
    def shares_items(self) -> bool:
        """Whether everyone meets one set of items, whose luck no number of people averages out."""
        return self.has_items and not isinstance(self.item_set, str)

    @property
    def trials(self) -> int:
        """The most trials that anyone has."""
        return int(self.recorded.lengths.max()) if self.recorded else sum(b.trials for b in self.blocks)

    @property
    def scored(self) -> tuple[Block, ...]:
        """The blocks behind the overall metrics: those with an AI, if there are any."""
        return tuple(block for block in self.blocks if not block.solo) or self.blocks

    @property
    def signals(self) -> bool:
        """Whether anyone may meet a signal."""
        if self.recorded and (column := self.task.table.signal_column or "") in self.recorded.supplied:
            return bool((self.recorded.supplied[column] != SILENT).any())
        return any(not b.solo and b.policy.model.declared("SIGNALS", True) for b in self.blocks)

    @property
    def five_are_balls(self) -> bool | None:
        """Whether five answers are Ding's balls, or equally tempting. None unless people name one of five."""
        block = self.scored[0]
        return block.has_balls if self.task.names_answers and block.options == BALLS else None

    def has(self, flag: str) -> bool:
        """Whether any trial is `advice_first`, or `explained`."""
        if self.recorded and flag in self.recorded.supplied:
            return bool((self.recorded.supplied[flag] == 1).any())
        return any(getattr(block, flag) for block in self.scored)

    def always_has(self, flag: str) -> bool:
        """Whether every trial with an AI is `advice_first`, or `explained`."""
        if self.recorded and flag in self.recorded.supplied:
            return self.has(flag) and not (self.recorded.supplied[flag][~self.recorded.solo] == 0).any()
        return self.has(flag) and all(getattr(block, flag) for block in self.scored)

    def levels_met(self, block: Block) -> list[Array] | None:
        """The difficulties to calibrate an AI to. A recorded AI's accuracy is already that on its items."""
        return None if self.recorded else block.levels_met

    @property
    def mean_stakes(self) -> Any:
        """S, averaged over the trials with an AI."""
        total = sum(block.trials for block in self.scored)
        return sum(block.points.stakes * (block.trials / total) for block in self.scored)

    @property
    def stakes(self) -> Any:
        """The points that matter to a person as much as `STANDARD_STAKES` of Ding's do."""
        return self.mean_stakes if self.stated_stakes is None else self.stated_stakes
