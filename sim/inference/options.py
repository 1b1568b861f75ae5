"""The settings of a fit, for every command that fits. This module is quick to import."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...agents.distributions import Distribution, LogitNormal, LogNormal, Normal, Uniform
from ...agents.model import Model
from ...scenarios.task import Task
from ..config.options import Option
from ..config.values import number, parameter_value
from ..errors import InputError, suggest

POOLINGS = ("partial", "none")
DRAWS = 500
"""The fewest posterior draws that are kept, of each person and of the population."""
CHAINS = 4
TARGET_ESS, WORST_R_HAT = 400, 1.05
"""Chains have converged with this effective sample size and an R̂ under this, as in RStan and brms."""
MOST_FREE = 40
FIT_EFFORT = 10_000
"""Roughly how many trials can be simulated in the time that fitting one takes."""

FITTING = {
    "pooling": Option(
        "partial: people inform each other's prior; none: each is fitted alone", "partial", choices=POOLINGS
    ),
    "free": Option("further parameters to fit, as [sigma_m,letdown]", None, list),
    "fix": Option("parameters to hold at a value: fix.alpha=0.034", None, dict),
    "prior": Option("a parameter's prior, which frees it: prior.heed='{dist:beta,a:2,b:2}'", None, dict),
    "effects": Option("what may move a parameter, as in effects.alpha='condition * block + age'", None, dict),
    "shared": Option("parameters that are the same for everyone, as [alpha]", None, list),
    "vary": Option("parameters that differ between people, though the model shares them", None, list),
    "correlated": Option("varying parameters that may go together, as [beta0,sigma_h]", None, list),
    "leave_out": Option("real studies to leave out of a model's prior, as [olsen2019]", None, list),
}

# For `free`, where a model declares no prior. Any other parameter with a narrow range gets a uniform one.
_SPARE_PRIORS = {
    "sigma_m": LogNormal(0.2, 0.8),
    "handicap": Normal(0, 0.3),
    # The papers' people have exactly 1. A prior with little room near that end would bias β₀ and β₁.
    "heed": LogitNormal(0.7, 3),
    "letdown": LogNormal(2, 0.7),
    "forgetting": LogitNormal(0.1, 1),
    "first_impression": LogNormal(1.5, 0.7),
    "agreement_rate": LogitNormal(0.02, 1),
    "skill_weight": Normal(1, 0.7),
    "realism": Normal(0.12, 0.1),
    "loss_aversion": LogNormal(2, 0.5),
}
_NARROW = 4


def with_study(model: Model, task: Task | None = None) -> Model:
    """Returns the model with the study's parameters, such as its rating scales, beside the person's.

    The ratings are those of `task`, or by default of the task that the model was found for.
    """
    study = replace(model.task_study, ratings=task.scored_ratings) if task else model.task_study
    return replace(model, study=(study,), task_study=study)


class Assumptions(NamedTuple):
    """The values and priors that a user gave, which `fit_people` takes under the same names."""

    fixed: dict[str, float]
    priors: dict[str, Distribution]


def assumptions(models: Sequence[Model], options: Mapping[str, Any]) -> list[Assumptions]:
    """Checks the settings `free`, `fix` and `prior` in `options`, and returns each model's share of them.

    A name applies to each of the `models` that has such a parameter.
    """
    models = [with_study(model) for model in models]
    free, fix, prior = list(map(str, options["free"] or [])), options["fix"] or {}, options["prior"] or {}
    known = {name for model in models for name in model.parameters}
    for key, names in (("free", free), ("fix", fix), ("prior", prior)):
        for name in names:
            if name not in known:
                owners = " or ".join(model.name for model in models)
                raise InputError(f"{key}: {name} is not a parameter of {owners}. {suggest(str(name), known)}")
            if key != "fix" and name in fix:
                raise InputError(f"{name} cannot be both fixed and free. Remove one of the two settings.")
    per_model = []
    for model in models:
        parameters, priors = model.parameters, {}
        for name in parameters:
            if name not in prior:
                continue
            priors[name] = parameter_value(f"prior.{name}", prior[name], parameters[name])
            if not isinstance(priors[name], Distribution):
                raise InputError(f"prior.{name} takes a distribution. To hold it at a value, use fix.{name}.")
        for name, parameter in parameters.items():
            # One that needs a column is held without it, whatever prior it declares.
            if name in free and name not in priors and (parameter.needs or not parameter.prior):
                priors[name] = parameter.prior or spare_prior(model, name)
        fixed: Any = {
            name: number(f"fix.{name}", fix[name], parameters[name]) for name in parameters if name in fix
        }
        free_priors(model, fixed, priors)
        per_model.append(Assumptions(fixed, priors))
    return per_model


def spare_prior(model: Model, name: str) -> Distribution:
    """Returns the prior that `free` gives a parameter for which the model declares none."""
    parameter = model.parameters[name]
    if name in model.task_study.priors:
        return model.task_study.priors[name]
    if name in _SPARE_PRIORS and model.task_hooks is None:
        return _SPARE_PRIORS[name]
    if parameter.high - parameter.low > _NARROW or parameter.per_point:
        raise InputError(
            f"free: {name} has no prior. Give one, as in prior.{name}='{{dist:normal,mean:0,sd:1}}'."
        )
    return Uniform(low=parameter.low, high=parameter.high)


def with_heed(
    model: Model, fixed: Mapping[str, Any], priors: Mapping[str, Distribution]
) -> Mapping[str, Distribution]:
    """Returns `priors` with one for `heed`, unless it is already fixed or free.

    Trials with signals need that, because a wrong fixed value of `heed` biases β₀ and β₁ severely.
    """
    if "heed" in fixed or "heed" in priors or model.parameters["heed"].prior:
        return priors
    return {**priors, "heed": spare_prior(model, "heed")}


def free_priors(
    model: Model, fixed: Mapping[str, Any], priors: Mapping[str, Distribution], task: Task | None = None
) -> dict[str, Distribution]:
    """Returns the free parameters, in the model's order, each with its prior cut to the legal range.

    A parameter is free if the model or `priors` gives it a prior and it is not in `fixed`. Given the `task`,
    a parameter that nothing reads is left out, since its posterior would only be its prior.
    """
    if any(source.name == "choices.threshold" for source in model.sources):
        raise InputError(
            "human.choice=threshold cannot be fitted: its choices have no noise. Fit the logistic rule, "
            "whose results include each person's threshold."
        )
    model = with_study(model)
    for name in (*fixed, *priors):
        if name not in model.parameters:
            raise InputError(f"{model.name} has no parameter {name}. {suggest(name, model.parameters)}")
    free = {}
    for name, parameter in model.parameters.items():
        prior = priors.get(name, parameter.prior)
        if prior and name not in fixed and (task is None or task.reads_parameter(name, model)):
            free[name] = prior.within(*parameter.limits)
            if not free[name].from_normal(-1) < free[name].from_normal(1):
                raise InputError(f"The prior of {name} has no spread. To hold it at a value, use fix.{name}.")
    if not 1 <= len(free) <= MOST_FREE:
        raise InputError(f"{model.name} has {len(free)} free parameters; a fit takes 1 to {MOST_FREE}.")
    return free
