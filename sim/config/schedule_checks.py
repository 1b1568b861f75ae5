"""Refuses settings that are each valid, but do not make a scenario together."""

from collections.abc import Mapping

import numpy as np

from ...agents.distributions import Array, Distribution
from ...agents.model import EVIDENCE, Model, PerPerson, Value
from ...scenarios.schedule import Block, Scenario, numbers
from ..errors import InputError
from .values import RARE_SCORE

MOST_TRIALS = 10**6
LARGEST_PAYOFF = 10_000
"""The largest payoff allowed, as a multiple of the stakes."""


def check_schedule(scenario: Scenario) -> None:
    """Refuses blocks, advisers or payoffs that cannot go together."""
    _check_order(scenario.blocks)
    for at, name in enumerate(scenario.advisers):
        if not any(at in block.present for block in scenario.scored):
            raise InputError(f"scenario.advisers.{name} advises in no block. Name it in one, or remove it.")
    if scenario.trials > MOST_TRIALS:
        raise InputError(f"scenario.trials add up to {scenario.trials:,}; the limit is {MOST_TRIALS:,}.")
    _check_stakes(scenario)
    _check_first_answers(scenario)


def check_advisers(scenario: Scenario) -> None:
    """Refuses an adviser, in any block, whose AUROC its accuracy does not allow."""
    for block in scenario.scored:
        for ai in [block.advisers[at] for at in block.present] or [block.ai]:
            # Among people who each have their own AI, a pair is refused unless it is rare.
            scores = {"accuracy": -RARE_SCORE}
            values = {name: _at(value, scores.get(name, RARE_SCORE)) for name, value in ai.values.items()}
            check_auroc(ai.model, values, scenario, block)


def _at(value: Value, score: float) -> Array:
    """A setting's value as (cell, person), with a distribution taken at this standard normal score."""
    if isinstance(value, Distribution):
        return value.from_normal(np.full((1, 1), score))
    return value.values[None] if isinstance(value, PerPerson) else np.reshape(numbers(value), (-1, 1))


def check_auroc(model: Model, values: Mapping[str, Array], scenario: Scenario, block: Block) -> None:
    """Refuses an adviser whose confidence would tell right from wrong better than its accuracy allows."""
    if EVIDENCE not in model.sources or "auroc" not in values:
        return
    prepared = model.prepare(values, scenario.options, scenario.levels_met(block))
    auroc, highest, accuracy = np.broadcast_arrays(
        values["auroc"], prepared["highest_auroc"], prepared["accuracy_met"]
    )
    if (impossible := auroc > highest + 1e-9).any():
        at = np.flatnonzero(impossible)[0]
        items = "" if scenario.levels_met(block) is None else " on these items"
        raise InputError(
            f"No AI has ai.auroc={auroc.flat[at]:g} and an accuracy of {accuracy.flat[at]:.3g}{items}, among "
            f"{block.options} answers: it would do better by changing the answers that it doubts. At that "
            f"accuracy the AUROC can be from 0.5 to {np.floor(1000 * highest.flat[at] + 1e-6) / 1000:g}. "
            "Without ai.auroc, ai=classifier has the one that follows from its accuracy."
        )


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


def _check_first_answers(scenario: Scenario) -> None:
    """Refuses a policy that reads or overrules the person's answer, where they give none before it acts."""
    for block in scenario.scored:
        policy = block.policy.model
        if not policy.reads_of_answers:
            continue
        reason = f"The policy {policy.name} responds to the person's first answer, and here they give none"
        if not scenario.task.names_answers:
            raise InputError(f"{reason}. Use scenario=advice, or add scenario.task=advice.")
        if block.advice_first:
            raise InputError(f"{reason}. Remove scenario.first_answer=false, or choose policy=defer.")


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
