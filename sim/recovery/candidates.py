"""What a fit of simulated people is told about them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Distribution
from ...agents.model import Model, PerCell, PerPerson
from ..config.plan import Batch, Plan
from ..engine.setup import Setup
from ..fitting.options import Assumptions, assumptions


class Candidate(NamedTuple):
    model: Model
    fixed: dict[str, float]
    priors: dict[str, Distribution]


def single_cells(plan: Plan) -> list[Batch]:
    """In the plan's order."""
    cells = {cell: b.take([row]) for b in plan.batches for row, cell in enumerate(b.cells.tolist())}
    return [cells[cell] for cell in range(len(plan))]


def asked_of(plan: Plan, options: Mapping[str, Any]) -> dict[Model, Assumptions]:
    """The user's `free`, `fix` and `prior`, for each human model in the plan."""
    models = list(dict.fromkeys(batch.setup.human.model for batch in plan.batches))
    return dict(zip(models, assumptions(models, options), strict=True))


def candidate_for(setup: Setup, asked: Assumptions) -> Candidate:
    """Settles each parameter that has no prior, and that the user has not settled.

    One that everyone shares is known to the fit. One that is drawn from a distribution is fitted, under
    that distribution. One that is listed is held at its median.
    """
    model, fixed, priors = setup.human.model, dict(asked.fixed), dict(asked.priors)
    for name, value in setup.human.values.items():
        parameter = model.parameters[name]
        if parameter.prior or name in fixed or name in priors:
            continue
        if isinstance(value, Distribution) and value.from_normal(-1) < value.from_normal(1):
            priors[name] = value
            continue
        listed = value.values if isinstance(value, PerCell | PerPerson) else value
        typical = float(value.from_normal(0) if isinstance(value, Distribution) else np.median(listed))  # pyright: ignore[reportArgumentType, reportCallIssue]
        if typical != parameter.default:
            stakes = float(np.ravel(setup.scenario.stakes)[0])
            fixed[name] = typical * setup.stakes_of.get(name, stakes) / stakes
    return Candidate(model, fixed, priors)


def widened(setup: Setup, asked: Assumptions, typed: Mapping[str, Any]) -> Setup:
    """`wide` people are drawn from the priors, so also from those that the user adds or changes."""
    drawn = {}
    for name, prior in asked.priors.items():
        parameter, value = setup.human.model.parameters[name], setup.human.values.get(name)
        declared = parameter.prior.within(*parameter.limits) if parameter.prior else parameter.default
        if f"human.{name}" not in typed and value == declared:
            drawn[name] = prior.within(*parameter.limits)
    return replace(
        setup,
        human=replace(setup.human, values={**setup.human.values, **drawn}),
        stakes_of={name: stakes for name, stakes in setup.stakes_of.items() if name not in drawn},
    )
