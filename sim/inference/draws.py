"""`Fit`, the one object that a fit returns. It holds data only, and every summary is computed from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from .specification import Specification

INTERVAL = (0.05, 0.95)


class PopulationDraws(NamedTuple):
    """Equally weighted draws of β and Σ, on the scale of z-values."""

    coefficients: Array
    """(draw, coefficient): each free parameter's intercept, and then the coefficient of each term."""
    factors: Array
    """(draw, varying parameter, varying parameter): the Cholesky factors of Σ."""

    @property
    def spreads(self) -> Array:
        """The SDs between people, as (draw, varying parameter)."""
        return np.linalg.norm(self.factors, axis=-1)

    @property
    def covariance(self) -> Array:
        """The posterior mean of Σ."""
        return (self.factors @ self.factors.mT).mean(axis=0)


@dataclass(frozen=True, eq=False)
class Fit(Specification):
    """A specification with its posterior draws and their diagnostics.

    Arrays run over `people` first and over the varying parameters, `names`, last. Values are per point of
    the table's payoffs.
    """

    seed: int
    z: Array
    """(person, draw, parameter): equally weighted draws, as z-values of the priors."""
    log_evidence: Array
    """The log marginal likelihood of each person's trials. With pooling, it is given everyone else's."""
    ess: Array
    """The effective sample size behind each person's draws."""
    pareto_k: Array
    """The Pareto k̂ of each person's importance weights."""
    sd_ratios: Array
    """(person, parameter): the posterior SD over the prior SD, from that person's trials alone."""
    informative: Array
    """(trial, free parameter): whether the parameter changes the likelihood of that row of `trials`."""
    total_log_evidence: float
    converged: bool = True
    population: PopulationDraws | None = None
    """The population's draws. It is None without pooling."""
    approximation: Any = None
    """The arrays that the sampler ended with. Only sim/inference reads them, to leave people out."""

    @cached_property
    def draws(self) -> Array:
        """The draws in `z` as values. With effects, they hold under each person's mean conditions."""
        draws = np.empty_like(self.z)
        for at, name in enumerate(self.names):
            draws[..., at] = (
                self.parameters.value(name, self.z[..., at]) * self.parameters.unit(name)[:, None]
            )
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
        """The lower end of the central 90% interval."""
        return self._interval[0]

    @property
    def hi(self) -> Array:
        """The upper end of the central 90% interval."""
        return self._interval[1]

    def value(self, name: str, z: Array) -> Array:
        """Turns z-values of any free parameter into values, per point of the table's mean stakes."""
        return self.parameters.value(name, z) / np.mean(1 / self.parameters.unit(name))

    def table(self) -> pd.DataFrame:
        """Returns a row per person: NAME, NAME_sd, NAME_lo and NAME_hi, the log evidence and diagnostics."""
        parts = {"": self.mean, "_sd": self.sd, "_lo": self.lo, "_hi": self.hi}
        columns = {
            name + end: part[:, at] for at, name in enumerate(self.names) for end, part in parts.items()
        }
        diagnostics = {"log_evidence": self.log_evidence, "ess": self.ess, "pareto_k": self.pareto_k}
        return pd.DataFrame({"person": self.people, **columns, **diagnostics})
