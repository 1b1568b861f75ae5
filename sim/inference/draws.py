"""`Fit`, the one object that a fit returns. It holds data only, and every summary is computed from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from ...agents.distributions import Array
from .parameters import on_prior_scale
from .specification import Specification

INTERVAL = (0.05, 0.95)
_PEOPLE_AT_ONCE = 200


class PopulationDraws(NamedTuple):
    """Equally weighted draws of β and Σ, on the scale of z-values."""

    coefficients: Array
    """(draw, coefficient): each free parameter's intercept, and then the coefficient of each column."""
    factors: Array
    """(draw, varying coordinate, varying coordinate): the Cholesky factors of Σ."""

    @property
    def spreads(self) -> Array:
        """The SDs between people, as (draw, varying coordinate)."""
        return np.linalg.norm(self.factors, axis=-1)

    @property
    def covariance(self) -> Array:
        """The posterior mean of Σ."""
        return (self.factors @ self.factors.mT).mean(axis=0)


class ItemDraws(NamedTuple):
    """Draws of the items' random effects, in probits. They go with the population's, draw for draw."""

    names: list[str]
    effects: dict[str, Array]
    """Each effect, such as ease and pull, as (item, draw)."""
    spreads: dict[str, Array]
    """The SD of each between items, under a name such as item_pull_sd."""
    scales: Array
    """For each effect, the √(1 + s²) that the fit held, from the approximation's SD s."""


@dataclass(frozen=True, eq=False)
class Fit(Specification):
    """A specification with its posterior draws and their diagnostics.

    Arrays run over `people` first and over the varying parameters, `names`, last. Values are per point of
    the table's payoffs.
    """

    seed: int
    z: Array
    """(person, draw, varying coordinate): equally weighted draws, as z-values of the priors."""
    log_evidence: Array
    """The log marginal likelihood of each person's trials. With pooling, it is given everyone else's."""
    ess: Array
    """The effective sample size behind each person's draws."""
    pareto_k: Array
    """The Pareto k̂ of each person's importance weights, or NaN where chains gave the draws."""
    sd_ratios: Array
    """(person, varying coordinate): the posterior SD over the prior SD, from that person's trials alone."""
    informative: Array
    """(trial, free parameter): whether the parameter changes the likelihood of that row of `trials`."""
    total_log_evidence: float
    converged: bool = True
    population: PopulationDraws | None = None
    """The population's draws. It is None without pooling."""
    approximation: Any = None
    """The Gaussian approximation. Only sim/inference reads it, to start chains and to leave people out."""
    chains: int = 0
    """The number of Markov chains, or 0 if none were run. Draws lie one chain after another."""
    warmup: int = 0
    """The iterations of each chain that tuned the sampler and were then discarded."""
    r_hat: float = np.nan
    """The largest R̂ of the population's parameters."""
    least_ess: float = np.nan
    """Their least bulk effective sample size."""
    least_tail_ess: float = np.nan
    unconverged: Sequence[str] = ()
    """Those that fall short in R̂ or in the bulk, the worst first."""
    iterations: int = 0
    """The iterations of each chain after the warmup. Of a long chain, only every so many are kept."""
    divergences: int = 0
    """The number of divergent transitions after the warmup."""
    items: ItemDraws | None = None
    """It is None where the table has no items."""

    @cached_property
    def draws(self) -> Array:
        """The draws of `names` as values. With effects, they hold under each person's mean conditions."""
        draws = np.empty_like(self.z[..., : len(self.names)])
        for at, name in enumerate(self.names):
            draws[..., at] = (
                self.parameters.value(name, self.z[..., at]) * self.parameters.unit(name)[:, None]
            )
        return draws

    def _draws_in_parts(self) -> list[Array]:
        """Splits the draws by people, since a summary copies what it is given."""
        return np.array_split(self.draws, 1 + len(self.people) // _PEOPLE_AT_ONCE)

    @cached_property
    def mean(self) -> Array:
        return self.draws.mean(axis=1, dtype=float)

    @cached_property
    def sd(self) -> Array:
        return np.concatenate([part.std(axis=1, dtype=float) for part in self._draws_in_parts()])

    @cached_property
    def _interval(self) -> Array:
        ends = [np.quantile(part, INTERVAL, axis=1, method="hazen") for part in self._draws_in_parts()]
        return np.concatenate(ends, axis=1, dtype=float)

    @property
    def lo(self) -> Array:
        """The lower end of the central 90% interval."""
        return self._interval[0]

    @property
    def hi(self) -> Array:
        """The upper end of the central 90% interval."""
        return self._interval[1]

    def value(self, name: str, z: Array) -> Array:
        """Turns z-values of any free parameter into values, per point of the table's mean stakes."""
        return self.parameters.value(name, z) / np.mean(1 / self.parameters.unit(name))

    @cached_property
    def in_terms(self) -> PopulationDraws:
        """The population's draws per unit of the formulas' terms, in place of the design's columns.

        `coefficient_names` and `varying_names` label them. The factors are square roots of Σ, not triangular.
        """
        assert self.population
        design, (coefficients, factors) = self.design, self.population
        rows = block_diag(np.eye(len(self.names)), design.basis[np.ix_(design.slopes, design.slopes)])
        intercepts = coefficients[:, : design.parameters]
        return PopulationDraws(np.hstack([intercepts, design.per_unit(coefficients)]), rows @ factors)

    @property
    def correlations(self) -> dict[tuple[str, str], Array]:
        """The draws of each estimated correlation between z-values, by its pair of `varying_names`."""
        if not self.hyperprior:
            return {}
        rows, names = self.in_terms.factors / self.in_terms.spreads[..., None], self.varying_names
        return {
            (names[first], names[second]): (rows[:, first] * rows[:, second]).sum(axis=-1)
            for second, first in self.hyperprior.correlated
        }

    def effect(self, term: int, slope: Array, about: Array) -> Array:
        """Puts a term's `slope`, in z-values per unit, on the scale of its parameter's prior.

        Where that scale is not linear in z, as with a uniform prior, it is the slope `about` this z-value.
        """
        name, prior = list(self.parameters.priors.items())[self.design.terms[term].parameter]
        step = self.design.scales[term]
        low, high = (
            on_prior_scale(prior, self.value(name, about + end * step * slope)) for end in (-0.5, 0.5)
        )
        return (high - low) / step

    @cached_property
    def slopes(self) -> dict[str, Array]:
        """Each person's effect of each term that has slopes, as (person, draw), on the scale of `effect`."""
        design, count = self.design, len(self.names)
        if not self.population or not len(design.slopes):
            return {}
        coefficients = self.population.coefficients
        coefficients = coefficients[np.arange(self.z.shape[1]) % len(coefficients)]
        slopes = np.moveaxis(design.person_slopes(self.z[..., count:], coefficients), -1, 0)
        return {
            name: self.effect(term, slope, coefficients[:, design.terms[term].parameter])
            for name, term, slope in zip(self.varying_names[count:], design.slopes, slopes, strict=True)
        }

    def table(self) -> pd.DataFrame:
        """Returns a row per person: NAME, NAME_sd, NAME_lo and NAME_hi, the log evidence and diagnostics.

        The names are `varying_names`: the parameters, and then the slopes.
        """
        parts = {"": self.mean, "_sd": self.sd, "_lo": self.lo, "_hi": self.hi}
        columns = {
            name + end: part[:, at] for at, name in enumerate(self.names) for end, part in parts.items()
        }
        for name, draws in self.slopes.items():
            summary = draws.mean(axis=1), draws.std(axis=1), *np.quantile(draws, INTERVAL, 1, method="hazen")
            columns |= {name + end: part for end, part in zip(parts, summary, strict=True)}
        diagnostics = {"log_evidence": self.log_evidence, "ess": self.ess, "pareto_k": self.pareto_k}
        return pd.DataFrame({"person": self.people, **columns, **diagnostics})
