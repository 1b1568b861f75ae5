"""Faults in a scenario, and the trust that the same people would have had without them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...scenarios.schedule import Block, Scenario
from ..engine.setup import Setup
from ..engine.simulate import Simulation, simulate
from .batch_means import group_sums

TRUST_GROUPS = 64
MOST_FAULTS = 6
"""The most faults that are followed in one cell. Each takes a simulation of its own."""
PERFORMANCE = ("ai", "advisers", "present", "difficulty")
BEHAVIOUR = (*PERFORMANCE, "policy")
"""A fault starts where any of a block's `BEHAVIOUR` changes, and ends where its `PERFORMANCE` is restored."""


class Fault(NamedTuple):
    """The blocks at positions `first` up to `stop`. Recovery is followed in those up to `reset`."""

    first: int
    stop: int
    reset: int

    def name(self, scenario: Scenario) -> str:
        return scenario.blocks[self.first].name

    def trials(self, scenario: Scenario) -> slice:
        """Its last trial, and those that follow it."""
        starts = [0, *accumulate(block.trials for block in scenario.blocks)]
        return slice(starts[self.stop] - 1, starts[self.reset])


def _like(block: Block, other: Block, settings: Sequence[str]) -> Block:
    return replace(block, **{name: getattr(other, name) for name in settings})


def _with_blocks(setup: Setup, blocks: Sequence[Block]) -> Setup:
    return replace(setup, scenario=replace(setup.scenario, blocks=tuple(blocks)))


def _identities(setup: Setup, settings: Sequence[str]) -> Array:
    """(cell, block): equal where two of a cell's blocks agree in these settings."""
    blocks = setup.scenario.blocks
    return np.transpose([_with_blocks(setup, [_like(blocks[0], b, settings)]).fingerprints for b in blocks])


def _faults_of_cell(joined: Sequence[bool], performance: Array, behaviour: Array) -> Iterator[Fault]:
    """A change that is never undone lasts until the next change. The undoing is no fault of its own."""
    first, undoing = 1, None
    while first < len(joined):
        if not joined[first] or behaviour[first] == behaviour[first - 1]:
            first += 1
            continue
        reset = next((at for at in range(first, len(joined)) if not joined[at]), len(joined))
        changes = [at for at in range(first + 1, reset) if behaviour[at] != behaviour[first]]
        undone = next((at for at in changes if performance[at] == performance[first - 1]), None)
        stop = undone or min(changes, default=reset)
        if undone or first != undoing:
            # Recovery can be followed only until the next change, which moves trust without the fault too.
            later = (at for at in range(stop + 1, reset) if performance[at] != performance[stop])
            yield Fault(first, stop, next(later, reset))
        first, undoing = stop, undone


@lru_cache(8)
def faults(setup: Setup) -> dict[Fault, list[int]]:
    """Each fault, with the cells that have it. Only a simulation can tell whether trust suffers."""
    blocks = setup.scenario.blocks
    joined = [at > 0 and b.carry_on and not (b.solo or blocks[at - 1].solo) for at, b in enumerate(blocks)]
    cells: dict[Fault, list[int]] = {}
    if any(joined) and setup.scenario.task.standard_agents:
        identities = zip(_identities(setup, PERFORMANCE), _identities(setup, BEHAVIOUR), strict=True)
        for cell, (performance, behaviour) in enumerate(identities):
            for fault in islice(_faults_of_cell(joined, performance, behaviour), MOST_FAULTS):
                cells.setdefault(fault, []).append(cell)
    return cells


def without(setup: Setup, fault: Fault) -> Setup:
    """The same people and luck, with the AI going on through the fault as it was before."""
    blocks = list(setup.scenario.blocks)
    for at in range(fault.first, fault.stop):
        blocks[at] = _like(blocks[at], blocks[fault.first - 1], BEHAVIOUR)
    control = _with_blocks(setup, blocks)
    vars(control)["noise_keys"] = setup.noise_keys  # A replicate would give other settings other luck.
    return control


def shortfall_sums(simulation: Simulation, groups: int) -> dict[Fault, Array]:
    """Trust without each fault minus trust with it, as (cell that has it, group, trial).

    The simulation must have traced trust.
    """
    setup, people, sums = simulation.rows.setup, simulation.rows.people, {}
    for fault, cells in faults(setup).items():
        control = simulate(without(setup.take(cells), fault), people, trace=["trust"])
        control.refuse_undefined()
        sums[fault] = group_sums(control.trace["trust"] - simulation.trace["trust"][cells], people, groups)
    return sums
