"""Checks that a manipulation, such as an explanation, acts on the people by an amount that is known.

It acts only through a human's parameters. Where the people lack them, a null result says nothing of real
people. Where only other studies give them, not even the sign of the effect is sure.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import product
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from ...agents.model import Shift
from ...agents.parameters import MANIPULATIONS
from ..errors import InputError
from .fitted_populations import Fitted, is_fitted
from .studies import studies_of

if TYPE_CHECKING:
    from .plan import Batch

_MEAN_AND_90_PERCENT = np.array([NormalDist().inv_cdf(share) for share in (0.5, 0.05, 0.95)])


def _effects(batch: "Batch", flag: str) -> list[str]:
    """The names of the parameters through which a manipulation acts."""
    return [name for name, parameter in batch.setup.human.model.parameters.items() if parameter.needs == flag]


def _is_set(batch: "Batch", name: str) -> bool:
    """Whether the user gave the parameter a value, for the whole run or in a block."""
    setup = batch.setup
    of_human = None if name in setup.human.shifts else batch.tree["human"].get(name)
    of_blocks = [block.human.get(name) for block in setup.scenario.blocks]
    given = [of_human, batch.tree["population"].get(name), *of_blocks]
    return any(value is not None and not isinstance(value, Shift) for value in given)


def _is_shifted(batch: "Batch", name: str) -> bool:
    setup = batch.setup
    return name in setup.human.shifts or any(name in block.human for block in setup.scenario.blocks)


def _is_measured(batch: "Batch", name: str) -> bool:
    """Whether the people come from a fit that estimated the parameter."""
    population = batch.tree["population"]
    fitted = Fitted.of(population, batch.setup.human.model) if is_fitted(population) else None
    return fitted is not None and name in fitted.record["fitted"]


def _why_ignored(batch: "Batch", flag: str) -> str:
    """Says why the people ignore a manipulation, if they do. Someone who types an effect of 0 means it."""
    human, effects = batch.setup.human, _effects(batch, flag)
    if not (effects or batch.setup.scenario.task.standard_agents):
        return ""  # The task's own stages read the setting.
    if not effects:
        return (
            f"{human.model.name}'s people behave the same either way. "
            "Choose human=judge, or to model an effect, sweep human.beta0."
        )
    if any(
        human.values.get(name) != 0 or _is_set(batch, name) or _is_shifted(batch, name) for name in effects
    ):
        return ""
    return (
        f"{effects[0]} is 0 in this population, so its people behave the same either way. "
        f"Set human.{effects[0]}, or if it comes from an old fit, fit again."
    )


def refuse_as_condition(keys: Collection[str], batches: Sequence["Batch"]) -> None:
    """Refuses to compare on these keys if one is a manipulation that some of the people ignore."""
    for (setting, flag), batch in product(MANIPULATIONS.items(), batches):
        if (key := f"scenario.{setting}") in keys and (reason := _why_ignored(batch, flag)):
            raise InputError(f"{key} cannot be a condition: {reason}")


def manipulation_notes(batches: Iterable["Batch"]) -> list[str]:
    """Cautions against each manipulation that the settings ask for and that the people ignore."""
    return [
        f"scenario.{setting} changes no choice here: {reason}"
        for batch, (setting, flag) in product(batches, MANIPULATIONS.items())
        if isinstance(batch.tree.get("scenario", {}).get(setting), bool)
        and batch.setup.scenario.has(flag)
        and (reason := _why_ignored(batch, flag))
    ]


def refuse_unsettled_effects(conditions: Sequence["Batch"]) -> None:
    """Refuses to size a study whose conditions differ in a manipulation that only other studies measured.

    Power at those studies' mean would look precise, though the effect in a new one may have either sign.
    """
    for setting, flag in MANIPULATIONS.items():
        treated = [batch for batch in conditions if batch.setup.scenario.has(flag)]
        if len(treated) == len(conditions):
            continue
        for batch in treated:
            for name in _effects(batch, flag):
                # A shift from 0 states the effect, and a shift from the studies' mean does not.
                is_known = _is_set(batch, name) or batch.setup.human.values.get(name) == 0
                if not (is_known or _is_measured(batch, name)):
                    _refuse_if_from_studies(batch, setting, name)


def _refuse_if_from_studies(batch: "Batch", setting: str, name: str) -> None:
    """A model with no studies of the effect has the size that its author gave it."""
    model = batch.setup.human.model
    experience, prior = studies_of(model).experience().get(name), model.parameters[name].prior
    if experience and prior:
        mean, low, high = prior.from_normal(experience.centre.from_normal(_MEAN_AND_90_PERCENT))
        raise InputError(
            f"power needs the size of the effect of scenario.{setting}, which real studies do not settle: "
            f"{name} has a mean of {mean:.2f} log odds, and a 90% range of {low:.2f} to {high:.2f} in a new "
            f"study. Type the smallest effect of interest, as in human.{name}={np.copysign(0.5, mean):g}, or "
            "take the people from a fit of a pilot that had both conditions."
        )
