"""`fit_people`: from a clean trial frame to each person's posterior. It reads and writes no file."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...agents.distributions import Array, Distribution, Normal
from ...agents.humans import _study
from ...agents.model import Model
from ...scenarios.empirical import Experience
from ...scenarios.schedule import Scenario
from ...scenarios.table import scale_of
from ..config.formulas import variables_of
from ..config.options import choice
from ..config.studies import experience_for
from ..errors import InputError, suggest
from ..io.tables.names import normalise
from .design import make_design
from .importance import stream
from .individuals import Individuals, among_others, each_alone
from .likelihood import Likelihood
from .options import POOLINGS, Assumptions, free_priors, with_heed
from .pooling import Pooling
from .population import Hyperprior, Mode, PopulationDraws, PopulationPosterior
from .steps import Steps, column, make_steps

INTERVAL = (0.05, 0.95)
EFFECT_SD = 2.0
"""The prior on a term's whole range, in SDs of its parameter's prior."""
SPREAD = Normal(0, 1, low=0)
NEAR_CHANCE = 0.03


class Pooled(NamedTuple):
    """The population behind a pooled fit."""

    pooling: Pooling
    posterior: PopulationPosterior
    mode: Mode
    draws: PopulationDraws


@dataclass(frozen=True, eq=False)
class Fit:
    """Arrays run over `people` first and `names` last. Values are per point of the table's own payoffs."""

    likelihood: Likelihood
    seed: int
    individuals: Individuals
    total_log_evidence: float
    pooled: Pooled | None = None
    by: str | None = None

    @property
    def pooling(self) -> str:
        return "partial" if self.pooled else "none"

    @property
    def people(self) -> list[str]:
        return self.likelihood.steps.people

    @cached_property
    def priors(self) -> dict[str, Distribution]:
        """Of the parameters that vary between people. A declared per-point prior belongs to stakes of 80."""
        free = list(self.likelihood.priors.items())
        return dict([free[at] for at in self.pooled.pooling.varying] if self.pooled else free)

    @property
    def names(self) -> list[str]:
        return list(self.priors)

    @property
    def scores(self) -> Array:
        """(person, 500, parameter): equally weighted draws, as standard normal scores of the priors."""
        return self.individuals.scores

    @cached_property
    def draws(self) -> Array:
        """The same as values. With effects, they are each person's under their own mean conditions."""
        draws, likelihood = np.empty_like(self.scores), self.likelihood
        for at, name in enumerate(self.names):
            draws[..., at] = likelihood.value(name, self.scores[..., at]) * likelihood.unit(name)[:, None]
        return draws

    @cached_property
    def mean(self) -> Array:
        return self.draws.mean(axis=1, dtype=float)

    @cached_property
    def sd(self) -> Array:
        return self.draws.std(axis=1, dtype=float)

    @cached_property
    def _interval(self) -> Array:
        return np.quantile(self.draws, INTERVAL, axis=1, method="hazen").astype(float)

    @property
    def lo(self) -> Array:
        """With `hi`, the central 90% interval."""
        return self._interval[0]

    @property
    def hi(self) -> Array:
        return self._interval[1]

    @property
    def log_evidence(self) -> Array:
        """Of each person's trials; with pooling, given everyone else's."""
        return self.individuals.log_evidence

    @property
    def ess(self) -> Array:
        return self.individuals.ess

    @property
    def pareto_k(self) -> Array:
        return self.individuals.pareto_k

    def value(self, name: str, scores: Array) -> Array:
        """Of any free parameter, per point of the table's mean stakes."""
        return self.likelihood.value(name, scores) / np.mean(1 / self.likelihood.unit(name))

    def points(self, people: Array, own: Array, coefficients: Array | None = None) -> Sequence[Array]:
        """For the likelihood: these scores of the varying parameters, with the population's of the others."""
        if not self.pooled:
            return list(np.moveaxis(own, -1, 0))
        pooling, mean = self.pooled.pooling, self.pooled.draws.coefficients.mean(axis=0)
        return pooling.points(people, own, pooling.means(mean if coefficients is None else coefficients))

    def table(self) -> pd.DataFrame:
        """A row per person: NAME, NAME_sd, NAME_lo and NAME_hi, the log evidence and the diagnostics."""
        parts = {"": self.mean, "_sd": self.sd, "_lo": self.lo, "_hi": self.hi}
        columns = {
            name + end: part[:, at] for at, name in enumerate(self.names) for end, part in parts.items()
        }
        diagnostics = {"log_evidence": self.log_evidence, "ess": self.ess, "pareto_k": self.pareto_k}
        return pd.DataFrame({"person": self.people, **columns, **diagnostics})


def on_prior_scale(prior: Distribution, values: Any) -> Array:
    """Logs under a lognormal prior, log odds under a logit-normal one, and otherwise the values."""
    return prior.link(np.asarray(values, dtype=float))


def _held(model: Model, lacking: str, priors: Collection[str]) -> dict[str, Any]:
    """What only the lacking column could reveal is assumed, unless the user gave it a prior."""
    idle = {name: own.default for name, own in model.parameters.items() if own.needs == lacking}
    return {name: value for name, value in idle.items() if name not in priors and value is not None}


def _near_chance(steps: Steps) -> bool:
    """Whether people do so badly alone that no amount of noise would explain it."""
    correct = column(steps.frame, "human_correct")
    chance = 1 / steps.options if steps.task.includes("advice") else 0.5
    return (correct == 1).sum() < (chance + NEAR_CHANCE) * (correct >= 0).sum()


def _settled(
    steps: Steps, fixed: Mapping[str, Any], priors: Mapping[str, Distribution], pooled: bool
) -> tuple[Mapping[str, Any], Mapping[str, Distribution]]:
    """Adds to the user's settings what the table's own columns call for."""
    model, trials = steps.scoring.model, steps.frame
    if not np.isnan(column(trials, "signal")).all():
        priors = with_heed(model, fixed, priors)
    else:
        fixed = _held(model, "signal", priors) | dict(fixed)
    wanted = [f"{name}_rating_{part}" for name in steps.scoring.ratings for part in ("bias", "gain", "noise")]
    # Under advice, a first answer that went unrecorded still shows in the final one.
    first_shows = steps.task.includes("advice") | (column(trials, "human_correct") >= 0)
    if pooled and (first_shows & (column(trials, "ai_correct") >= 0)).any():
        wanted.append("error_correlation")
    priors = {name: _study.PRIORS[name] for name in wanted if name not in fixed} | dict(priors)
    if len(scale_of(column(trials, "difficulty"))) < 2:
        # They would stand in for other parameters, which tell people apart as well.
        held = _held(model, "difficulty", priors)
        if _near_chance(steps):
            held.pop("handicap", None)
        fixed = held | dict(fixed)
    if "lowest_confidence" in model.parameters and "lowest_confidence" not in priors:
        levels = scale_of(steps.rated)
        fixed = {"lowest_confidence": float(levels[0]) if len(levels) > 1 else 0.0} | dict(fixed)
    return fixed, priors


def _hyperprior(
    likelihood: Likelihood, varying: list[str], correlated: Collection[str], known: Mapping[str, Experience]
) -> Hyperprior:
    centres = [known[name].centre if name in known else Normal(0, 1) for name in likelihood.priors]
    for at, name in enumerate(likelihood.priors):
        if name in likelihood.held_medians:
            centres[at] = Normal(0, 0.01)
    centres += [Normal(0, EFFECT_SD)] * len(likelihood.design.terms)
    spreads = [(name in known and known[name].spread) or SPREAD for name in varying]
    together = [at for at, name in enumerate(varying) if name in correlated]
    pairs = [(later, earlier) for earlier, later in combinations(together, 2)]
    means, sds = np.array([(own.mean, own.sd) for own in centres], dtype=float).T
    return Hyperprior(means, sds, spreads, pairs)


def _varying(
    model: Model, free: Sequence[str], shared: Collection[str], vary: Collection[str], correlated: Any
) -> list[str]:
    varying = [name for name in free if name in vary or not (name in shared or model.parameters[name].shared)]
    for key, names, known in (
        ("shared", shared, free),
        ("vary", vary, model.parameters),
        ("correlated", correlated, varying),
    ):
        if unknown := set(names) - set(known):
            name, kind = min(unknown), "varying" if known is varying else "free"
            raise InputError(
                f"{key}: {name} is not a {kind} parameter of {model.name}. {suggest(name, known)}"
            )
    if both := set(shared) & set(vary):
        raise InputError(f"{min(both)} is named by both shared and vary. Remove one.")
    if not varying:
        raise InputError("shared: at least one parameter must vary between people.")
    return varying


def structures(
    studies: Sequence[tuple[Steps, Assumptions]], options: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """For each model, its part of `effects`, `shared`, `vary` and `correlated`, checked.

    A name applies to each of the models in which it is free.
    """
    models = [steps.scoring.model for steps, _ in studies]
    free = [
        list(free_priors(own.scoring.model, *_settled(own, asked.fixed, asked.priors, True)))
        for own, asked in studies
    ]
    known, found = {name for names in free for name in names}, [{} for _ in studies]
    for key in ("effects", "shared", "vary", "correlated"):
        given = options.get(key) or {}
        if unknown := [name for name in map(str, given) if name not in known]:
            name, owners = unknown[0], " or ".join(model.name for model in models)
            held = any(name in model.parameters for model in models)
            advice = (
                "It is fixed, or needs free= or a column that is absent." if held else suggest(name, known)
            )
            raise InputError(f"{key}: {name} is not a free parameter of {owners}. {advice}")
        for own, names in zip(found, free, strict=True):
            kept = [name for name in given if name in names]
            own[key] = {name: str(given[name]) for name in kept} if key == "effects" else kept
    for (steps, _), model, own, names in zip(studies, models, found, free, strict=True):
        # To be correlated is to vary, whatever the model declares.
        own["vary"] += [name for name in own["correlated"] if name not in own["shared"]]
        _varying(model, names, own["shared"], own["vary"], own["correlated"])
        make_design(steps.frame, steps.first_trial, names, _by(options.get("by"), names, own["effects"]))
    return found


def _by(by: str | None, free: Collection[str], effects: Mapping[str, str]) -> Mapping[str, str]:
    """With the groups as the first term of every parameter."""
    if not by:
        return effects
    for name, formula in effects.items():
        if normalise(by) in variables_of(f"effects.{name}", formula):
            raise InputError(f"effects.{name} names {by}, and so does by. Remove one of the two.")
    return {
        name: f"C(`{by}`)" + (f" + {effects[name]}" if name in effects else "") for name in (*free, *effects)
    }


def fit_people(
    trials: pd.DataFrame,
    model: Model,
    *,
    fixed: Mapping[str, Any] = {},
    priors: Mapping[str, Distribution] = {},
    pooling: str = "partial",
    effects: Mapping[str, str] = {},
    shared: Collection[str] = (),
    vary: Collection[str] = (),
    correlated: Collection[str] = (),
    experience: Mapping[str, Experience] | None = None,
    ess: int = 300,
    seed: int = 0,
    scenario: Scenario | None = None,
    by: str | None = None,
    workers: int = 1,
    advance: Callable[[float], None] = lambda people: None,
) -> Fit:
    """Fits `model` to the people together, or with `pooling="none"` to each alone.

    `trials` is a frame from `read_trials`, or any with a trial table's columns, clean values and each
    person's rows in the order met. A parameter is free if the model or `priors` gives it a prior, and so is
    `heed` where there are signals, unless `fixed` gives it a number or a mapping from person to number.
    Per-point values given here are taken as they are.
    `effects` has a formula for each parameter that conditions or covariates may move. `by` names a column
    that may move them all; without pooling, a person is fitted apart in each of its groups.
    `shared` and `vary` overrule the model on which parameters differ between people, and the `correlated`
    ones may go together. `experience` is what other studies say of each parameter;
    by default, the model's own studies.
    `scenario` supplies missing payoffs and the mix behind a missing difficulty; by default Ding's, or
    the advice task for a table of that task.
    `ess` is the effective number of draws to aim at for a person who is fitted alone.
    `advance` hears of progress, in people.
    """
    pooled = choice("pooling", pooling, POOLINGS) == "partial"
    if not pooled and (effects or shared or correlated):
        raise InputError(
            "effects, shared and correlated describe a population, so they need pooling=partial."
        )
    steps = make_steps(trials, model, scenario, None if pooled else by, pooled)
    fixed, all_priors = _settled(steps, fixed, priors, pooled)
    if not pooled:
        likelihood = Likelihood(steps, fixed, all_priors)
        individuals = each_alone(likelihood, ess, seed, workers, advance)
        return Fit(likelihood, seed, individuals, float(individuals.log_evidence.sum()), by=by)

    effects = _by(by, free_priors(model, fixed, all_priors), effects)
    likelihood = Likelihood(steps, fixed, all_priors, effects)
    varying = _varying(likelihood.model, list(likelihood.priors), shared, vary, correlated)
    positions = np.array([list(likelihood.priors).index(name) for name in varying])
    experience = experience_for(model, trials) if experience is None else experience
    # What other studies found is in scores of the model's own priors.
    replaced = [name for name, own in priors.items() if own != likelihood.model.parameters[name].prior]
    known = {name: own for name, own in experience.items() if name not in replaced}
    fitter = Pooling(
        likelihood, positions, _hyperprior(likelihood, varying, correlated, known), seed, workers
    )
    posterior, mode = fitter.fit(lambda share: advance(share * len(steps.people)))
    draws = posterior.sample(mode, stream(seed, "population"))
    individuals, evidence = among_others(fitter, posterior, draws, seed)
    return Fit(likelihood, seed, individuals, evidence, Pooled(fitter, posterior, mode, draws), by)
