"""Refuses blocks that are each valid, but do not make a scenario together."""

import numpy as np

from ...scenarios.schedule import Block, Scenario
from ..errors import InputError

MOST_TRIALS = 10**6
LARGEST_PAYOFF = 10_000
"""As a multiple of the stakes."""


def check_schedule(scenario: Scenario) -> None:
    _check_order(scenario.blocks)
    for at, name in enumerate(scenario.advisers):
        if not any(at in block.present for block in scenario.scored):
            raise InputError(f"scenario.advisers.{name} advises in no block. Name it in one, or remove it.")
    if scenario.trials > MOST_TRIALS:
        raise InputError(f"scenario.trials add up to {scenario.trials:,}; the limit is {MOST_TRIALS:,}.")
    _check_stakes(scenario)


def _check_order(blocks: tuple[Block, ...]) -> None:
    names: set[str] = set()
    for before, block in zip((None, *blocks), blocks, strict=False):
        prefix = f"scenario.blocks.{block.name}"
        if block.name in names:
            raise InputError(
                f"{prefix}: two blocks have this name. Results go by name, so each needs its own."
            )
        names.add(block.name)
        if block.carry_on and before is None:
            raise InputError(f"{prefix}.carry_on: the first block has nothing to carry on from.")
        if block.carry_on and before and (block.shuffle or before.shuffle):
            raise InputError(f"{prefix}.carry_on: a shuffled block, and the one after it, must start afresh.")


def _check_stakes(scenario: Scenario) -> None:
    stakes = scenario.mean_stakes
    if not np.all(stakes > 0):
        raise InputError("scenario.payoffs must pay more for right answers than for wrong ones, in total.")
    for block in scenario.scored:
        if any(np.any(np.abs(points) > LARGEST_PAYOFF * stakes) for points in block.points):
            raise InputError(
                f"scenario.payoffs are over {LARGEST_PAYOFF:,} times what is at stake between right and "
                "wrong, which would be lost in rounding. Subtract the part that they share."
            )
