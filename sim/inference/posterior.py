"""`fit_people`: from a clean trial frame to each person's posterior. It reads and writes no file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from ...agents.distributions import Array, Distribution, LogitNormal, LogNormal
from ...agents.model import Model
from ...scenarios.schedule import Scenario
from ..config.options import choice
from ..threads import in_threads
from .inference import Inference, stream
from .likelihood import Likelihood
from .options import DRAWS, POOLINGS, free_priors, with_heed
from .pooling import PopulationDraws, PopulationPosterior
from .steps import column, make_steps

INTERVAL = (0.05, 0.95)


@dataclass(frozen=True, eq=False)
class Fit:
    """Arrays run over `people` first and `names` last. Values are per point of the table's own payoffs."""

    likelihood: Likelihood
    pooling: str
    seed: int
    draws: Array
    """(person, 500, parameter), equally weighted."""
    scores: Array
    """The same draws as standard normal scores of the priors."""
    mean: Array
    sd: Array
    lo: Array
    hi: Array
    """With `lo`, the central 90% interval."""
    log_evidence: Array
    """Of each person's trials; with pooling, given everyone else's."""
    total_log_evidence: float
    ess: Array
    pareto_k: Array
    population_posterior: PopulationPosterior | None
    population: PopulationDraws | None
    """With partial pooling. `population_of` gives one for any fit."""

    @property
    def people(self) -> list[str]:
        return self.likelihood.steps.people

    @property
    def priors(self) -> dict[str, Distribution]:
        """A declared per-point prior belongs to stakes of 80; see `Likelihood.unit`."""
        return self.likelihood.priors

    @property
    def names(self) -> list[str]:
        return list(self.priors)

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
    values = np.asarray(values, dtype=float)
    if isinstance(prior, LogitNormal):
        return logit(np.clip(values, 1e-12, 1 - 1e-7))
    return np.log(np.maximum(values, 1e-300)) if isinstance(prior, LogNormal) else values


def population_of(fit: Fit, workers: int = 1) -> PopulationDraws:
    """The population's draws. An unpooled fit has none, so they are made now, and the people stay put."""
    return fit.population or Inference(fit.likelihood, fit.seed, workers).pool()[1]


def _summary(values: Array, weights: Array) -> Array:
    """Mean, SD and interval of each column."""
    mean = weights @ values
    ends = []
    for own in values.T:
        order = np.argsort(own)
        ends.append(np.interp(INTERVAL, np.cumsum(weights[order]) - weights[order] / 2, own[order]))
    return np.array([mean, np.sqrt(weights @ (values - mean) ** 2), *np.transpose(ends)])


def fit_people(
    trials: pd.DataFrame,
    model: Model,
    *,
    fixed: Mapping[str, Any] = {},
    priors: Mapping[str, Distribution] = {},
    pooling: str = "partial",
    seed: int = 0,
    scenario: Scenario | None = None,
    by: str | None = None,
    workers: int = 1,
    advance: Callable[[float], None] = lambda people: None,
) -> Fit:
    """Fits `model` to each person: a Gaussian variational fit, corrected by importance sampling.

    `trials` is a frame from `read_trials`, or any with a trial table's columns, clean values and each
    person's rows in the order met. A parameter is free if the model or `priors` gives it a prior, and so is
    `heed` where there are signals, unless `fixed` gives it a number or a mapping from person to number.
    Per-point values given here are taken as they are.
    `scenario` supplies missing payoffs and the mix behind a missing difficulty; by default Ding's.
    `by` names a column whose groups each have their own centre; a person in two groups is fitted in each.
    `advance` hears of progress, in people.
    """
    pooled = choice("pooling", pooling, POOLINGS) == "partial"
    steps = make_steps(trials, model, scenario, by, pooled)
    has_signal = ~np.isnan(column(trials, "signal"))[steps.rows]
    signalled = np.logical_or.reduceat(has_signal, steps.first_trial[:-1])
    all_priors = with_heed(model, fixed, priors) if signalled.any() else priors
    likelihood = Likelihood(steps, model, fixed, all_priors)
    inference, without_heed = Inference(likelihood, seed, workers), None
    signals_free_heed = "heed" in likelihood.priors.keys() - free_priors(model, fixed, priors)
    if signals_free_heed and not pooled and not signalled.all():
        # Others' signals free `heed`, and must not change the draws of someone who met none.
        without_heed = Inference(Likelihood(steps, model, fixed, priors), seed, workers)
    population_posterior, population = inference.pool(advance) if pooled else (None, None)

    def summarise(person: int) -> tuple[Any, ...]:
        rng = stream(seed, "draws", inference.people[person])
        if without_heed and not signalled[person]:
            sample = without_heed.sample(person, rng)
            heeds = stream(seed, "heed", inference.people[person]).standard_normal(len(sample.points))
            points = np.insert(sample.points, list(likelihood.priors).index("heed"), heeds, axis=1)
            sample = sample._replace(points=points)
        else:
            sample = inference.sample(person, rng)
        values = np.concatenate(list(likelihood.values([person], sample.points[None]).values())).T
        picks = sample.resampled(DRAWS, rng)
        if not pooled:
            advance(1)
        kept = values[picks].astype(np.float32), sample.points[picks].astype(np.float32)
        return *kept, _summary(values, sample.weights), sample.log_evidence, sample.ess, sample.pareto_k

    found = in_threads(summarise, range(len(inference.people)), workers)
    draws, scores, summary, evidence, ess, pareto_k = map(np.array, zip(*found, strict=True))
    total = float(population.log_evidence if population else evidence.sum())
    mean, sd, lo, hi = summary.swapaxes(0, 1)
    parts = (draws, scores, mean, sd, lo, hi, evidence, total, ess, pareto_k)
    return Fit(likelihood, pooling, seed, *parts, population_posterior, population)
