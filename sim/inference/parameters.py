"""Which of a model's parameters a fit estimates, and the values at which it holds the rest.

A free parameter is handled as its z-value: the standard normal number that its prior turns into a value.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...agents.distributions import Array, Distribution
from ...agents.humans._study import SHARED_ERRORS, scale_parameters
from ...agents.model import Model
from ...scenarios.payoffs import STANDARD_STAKES
from ...scenarios.table import scale_of
from ..errors import InputError
from .options import free_priors, spare_prior, with_heed
from .steps import Steps, column

NEAR_CHANCE = 0.03
"""People whose accuracy is within this of chance need a `handicap`, since noise cannot explain it."""
LARGEST_Z = 12.0


@dataclass(frozen=True, eq=False)
class Parameters:
    """The free and the fixed parameters of one model on one table."""

    model: Model
    priors: dict[str, Distribution]
    """The prior of each free parameter, in the model's order."""
    fixed: dict[str, Array]
    """The value of each other parameter: one for each person, or a single one for everyone."""
    given: frozenset[str]
    """The parameters whose value or prior comes from the user or the table, and not from the model."""
    stakes: Array
    """The stakes of each person's payoffs."""
    custom_priors: frozenset[str] = frozenset()
    """The parameters to which the user gave a prior that differs from the model's."""

    @classmethod
    def of(cls, steps: Steps, fixed: Mapping[str, Any], priors: Mapping[str, Distribution]) -> "Parameters":
        """Takes `fixed` and `priors` as they are, and the model's declarations for everything else."""
        model, given = steps.scoring.model, frozenset((*fixed, *priors))
        free = free_priors(model, fixed, priors, steps.task)
        replaced = {model.parameters[name].replaces for name in given}
        values = {
            name: _for_each_person(steps, name, fixed.get(name, parameter.default))
            for name, parameter in model.parameters.items()
            if name not in (*free, *replaced) and fixed.get(name, parameter.default) is not None
        }
        return cls(model, free, values, given, steps.stakes)

    def position(self, name: str) -> int:
        """Returns a free parameter's position, which is also that of its intercept among the coefficients."""
        return list(self.priors).index(name)

    def value(self, name: str, z: Array) -> Array:
        """Turns z-values of a free parameter into values, in the unit of its prior."""
        prior = self.priors[name]
        with np.errstate(over="ignore"):
            value = prior.from_normal(np.minimum(np.maximum(z, -LARGEST_Z), LARGEST_Z))
        value = np.minimum(np.maximum(value, prior.low), prior.high)
        return np.rint(value) if name in self._integers else value

    @cached_property
    def _integers(self) -> set[str]:
        return {name for name, parameter in self.model.parameters.items() if parameter.integer}

    def unit(self, name: str) -> Array:
        """Returns each person's factor from the prior's unit to a value per point of the table's payoffs."""
        rescaled = self.model.parameters[name].per_point and name not in self.given
        return STANDARD_STAKES / self.stakes if rescaled else np.ones(len(self.stakes))

    @property
    def held_medians(self) -> set[str]:
        """The parameters that only scale others, so that their spread is fitted and their median is not."""
        return {name for name in self.priors if self.model.parameters[name].relative} - self.given

    @property
    def stakes_of(self) -> dict[str, float]:
        """The stakes that each per-point parameter's values belong to."""
        return {
            name: float(self.stakes.mean()) if name in self.given else STANDARD_STAKES
            for name, parameter in self.model.parameters.items()
            if parameter.per_point
        }


def on_prior_scale(prior: Distribution, values: Any) -> Array:
    """Returns logs under a lognormal prior, log odds under a logit-normal one, and otherwise the values."""
    return prior.link(np.asarray(values, dtype=float))


def choose_parameters(
    steps: Steps, fixed: Mapping[str, Any], priors: Mapping[str, Distribution], pooled: bool
) -> Parameters:
    """Decides what to estimate from a table.

    The user's `fixed` values and `priors` come first. Beyond those, a column frees the parameters that it
    reveals, and a missing column fixes them. The study's parameters are free only in a `pooled` fit.
    """
    parameters = Parameters.of(steps, *_called_for_by_columns(steps, fixed, priors, pooled))
    declared = parameters.model.parameters
    custom = frozenset(name for name, prior in priors.items() if prior != declared[name].prior)
    return replace(parameters, custom_priors=custom)


def confounded_with_bias(steps: Steps, parameters: Parameters) -> list[str]:
    """Returns the effects of the manipulations that all the advice had, but for those that the user set.

    Choices show only the sum of such an effect and the bias, so the fit does not measure it.
    """
    everywhere, declared = _without_control(steps), parameters.model.parameters
    held = [name for name, values in parameters.fixed.items() if (values == declared[name].default).all()]
    free = [name for name in parameters.priors if name not in parameters.given]
    return [name for name in (*held, *free) if declared[name].needs in everywhere]


def _without_control(steps: Steps) -> set[str]:
    """The flags of the manipulations that all the advice had."""
    return {flag for flag, shown in steps.task.table.manipulations(steps.arrays).items() if shown == {1}}


def _for_each_person(steps: Steps, name: str, value: Any) -> Array:
    """Checks a fixed value, which is one number or a mapping from person to number."""
    parameter = steps.scoring.model.parameters[name]
    if hasattr(value, "items"):
        by_person = {str(person): number for person, number in value.items()}
        value = [by_person.get(person, np.nan) for person in steps.people]
    values = np.atleast_1d(np.asarray(value, dtype=float))
    legal = (values >= parameter.limits[0]) & (values <= parameter.limits[1])
    if not legal.all():
        raise InputError(
            f"{name} needs a value in {parameter.bounds} for person {steps.people[legal.argmin()]}."
        )
    return values


def _near_chance(steps: Steps) -> bool:
    """Whether people do so badly alone that no amount of noise would explain it."""
    if not (chance := steps.task.chance):
        return False
    correct = column(steps.frame, chance.column)
    return (correct == 1).sum() < (chance.level(steps.options) + NEAR_CHANCE) * (correct >= 0).sum()


def _called_for_by_columns(
    steps: Steps, fixed: Mapping[str, Any], priors: Mapping[str, Distribution], pooled: bool
) -> tuple[Mapping[str, Any], Mapping[str, Distribution]]:
    """Returns the user's fixed values and priors, with those that the table's columns call for."""
    model, rules = steps.scoring.model, steps.task.table
    unmet = rules.unmet_needs(steps.arrays)
    if steps.scoring.ratings:
        # Ratings pin the bias, so with these effects held the sum could not follow the choices.
        # They are nuisance parameters then: see `confounded_with_bias`.
        unmet -= _without_control(steps)
    if rules.signal_column and rules.signal_column not in unmet:
        priors = with_heed(model, fixed, priors)
    of_study = [name for rating in steps.scoring.ratings for name in scale_parameters(rating).values()]
    if pooled and rules.shows_shared_errors(steps.arrays):
        of_study.append(SHARED_ERRORS)
    priors = {name: model.task_study.priors[name] for name in of_study if name not in fixed} | dict(priors)
    # What the table cannot reveal is held at its default, or it would stand in for other parameters.
    held: dict[str, Any] = {
        name: parameter.default
        for name, parameter in model.parameters.items()
        if parameter.needs in unmet and name not in priors and parameter.default is not None
    }
    if pooled and SHARED_ERRORS not in priors and (correlation := rules.assumed_shared_errors()):
        held[SHARED_ERRORS] = correlation
    if _near_chance(steps):
        held.pop("handicap", None)
        if pooled and "handicap" in model.parameters and model.parameters["handicap"].prior:
            # A narrow prior would start the fit toward a false mode, in which noise explains everything.
            priors = {"handicap": spare_prior(model, "handicap")} | priors
    if "lowest_confidence" in model.parameters and "lowest_confidence" not in priors:
        levels = scale_of(steps.rated)
        held.setdefault("lowest_confidence", float(levels[0]) if len(levels) > 1 else 0.0)
    return held | dict(fixed), priors
