"""Makes the simulated people and their fit agree on which parameters vary, and on the values of the rest."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ....agents.distributions import Distribution, LogitNormal, LogNormal
from ....agents.model import Model
from ....agents.parameters import MANIPULATIONS
from ....scenarios.schedule import numbers
from ...config.fitted_populations import is_fitted, read_fitted
from ...engine.rows import standard_normals
from ...engine.setup import Setup
from ...inference.options import Assumptions, assumptions, with_heed


class ModelToFit(NamedTuple):
    model: Model
    fixed: dict[str, float]
    priors: dict[str, Distribution]


def _is_beyond(prior: Distribution, value: float) -> bool:
    """Whether the value lies at infinity on the prior's scale, as 0 does on that of a lognormal."""
    return isinstance(prior, LogNormal | LogitNormal) and not 0 < value < prior.unlink(np.array(np.inf))


def held_parameters(setup: Setup, population: Mapping[str, Any], typed: Mapping[str, Any]) -> set[str]:
    """Returns the parameters that are held at their true values, although they have a prior.

    They are those that the fit behind the `population` held, the effects of manipulations that all the
    advice has, and those whose prior cannot reach the truth.
    """
    model, held = setup.human.model, set()
    if is_fitted(population):
        assumed = read_fitted(population["source"])["models"][model.name]["assumed"]
        held = assumed.keys() - {key.split(".")[1] for key in typed if "." in key}
    everywhere = [flag for flag in MANIPULATIONS.values() if setup.scenario.always_has(flag)]
    held |= {name for name, parameter in model.parameters.items() if parameter.needs in everywhere}
    moved = setup.changing | {effect.parameter for effect in setup.structure.effects}
    return {
        name
        for name, value in setup.human.values.items()
        if (prior := model.parameters[name].prior) and name not in moved
        if (true := _single(value)) is not None and (name in held or _is_beyond(prior, true))
    }


def _single(value: Any) -> float | None:
    """Returns the one number that everyone has, if there is one."""
    listed = np.ravel(getattr(value, "values", value))
    return None if isinstance(value, Distribution) or np.ptp(listed) else float(listed[0])


def model_to_fit(setup: Setup, asked: Assumptions, held: Collection[str]) -> ModelToFit:
    """Decides on each parameter that is `held` or has no prior, and that the user has not fixed or freed.

    One that everyone shares is known to the fit. One that varies is fitted, under the distribution that it
    is drawn from or, if people are listed, under the prior that `free` gives.
    """
    model, fixed, priors = setup.human.model, dict(asked.fixed), dict(asked.priors)
    for name, value in setup.human.values.items():
        parameter = model.parameters[name]
        if (parameter.prior and name not in held) or name in fixed or name in priors:
            continue
        listed: Any = getattr(value, "values", value)
        values = value.from_normal([-1, 1]) if isinstance(value, Distribution) else np.ravel(listed)
        if shift := setup.human.shifts.get(name):
            values = parameter.shifted(values, np.ravel(numbers(shift.by))[0])
        if np.ptp(values) > 0 and isinstance(value, Distribution) and not shift:
            priors[name] = value
        elif np.ptp(values) > 0:
            priors |= assumptions([model], {"free": [name], "fix": None, "prior": None})[0].priors
        elif values[0] != parameter.default or name in ("heed", *held):  # A fit would otherwise free these.
            stakes = float(np.ravel(setup.scenario.stakes)[0])
            fixed[name] = float(values[0]) * (setup.stakes_of.get(name, stakes) / stakes)
    return ModelToFit(model, fixed, priors)


def drawn_once(setup: Setup, typed: Mapping[str, Any]) -> Setup:
    """For a pooled fit, `wide` people have one draw among them of each parameter that the model shares."""
    values = dict(setup.human.values)
    for name, parameter in setup.human.model.parameters.items():
        value, is_typed = values.get(name), any(key.split(".")[1:2] == [name] for key in typed)
        if parameter.shared and isinstance(value, Distribution) and not is_typed:
            z = standard_normals(setup.people_keys[:1], f"shared {name}")[0]
            values[name] = float(np.clip(value.from_normal(z), value.low, value.high))
    return replace(setup, human=replace(setup.human, values=values))


def drawn_from_priors(setup: Setup, asked: Assumptions, typed: Mapping[str, Any], rated: bool) -> Setup:
    """`wide` people are drawn from the priors, so also from those that the user or signals add.

    `rated` says whether the study records their confidence.
    """
    drawn, priors = {}, asked.priors
    if any(block.policy.model.declared("SIGNALS", True) for block in setup.scenario.scored):
        priors = with_heed(setup.human.model, *asked)
    for name, prior in priors.items():
        if name not in setup.human.model.parameters:
            continue
        parameter, value = setup.human.model.parameters[name], setup.human.values.get(name)
        declared = parameter.prior.within(*parameter.limits) if parameter.prior else parameter.default
        if f"human.{name}" not in typed and value == declared:
            drawn[name] = prior.within(*parameter.limits)
    levels = np.concatenate([block.levels for block in setup.scenario.blocks])
    unmet = {
        "difficulty": np.ptp(levels) == 0,
        "rated_confidence": not (rated and setup.scenario.first_answer),
        "first_estimate": not setup.scenario.first_answer,
        "feedback": not any(block.feedback_relied for block in setup.scenario.scored),
    } | {flag: setup.scenario.always_has(flag) for flag in MANIPULATIONS.values()}
    for name, parameter in setup.human.model.parameters.items():
        # A fit holds these, so other values would show as a bias in what it does fit.
        if unmet.get(parameter.needs or "") and name not in priors and f"human.{name}" not in typed:
            drawn[name] = parameter.default
    return replace(
        setup,
        human=replace(setup.human, values={**setup.human.values, **drawn}),
        stakes_of={name: stakes for name, stakes in setup.stakes_of.items() if name not in drawn},
    )
