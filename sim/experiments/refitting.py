"""Runs an experiment on simulated people, and fits what it recorded."""

from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from ..engine.setup import Setup
from ..inference.posterior import Fit, fit_people, on_prior_scale
from .candidates import ModelToFit
from .observing import run_experiment
from .recording import Recording

FIT_EFFORT = 10_000
"""Roughly how many trials can be simulated in the time that fitting one takes."""
TRIALS_PER_PIECE = 2**13


class Refit(NamedTuple):
    fit: Fit
    truth: Array
    """(person, parameter), as the fit's arrays are. NaN where the simulated model lacks the parameter."""

    def scaled(self, values: Array) -> Array:
        """On the priors' scales. Parameters run along the last axis."""
        priors = self.fit.priors.values()
        return np.stack([on_prior_scale(prior, values[..., at]) for at, prior in enumerate(priors)], axis=-1)


def refit(
    setup: Setup,
    people: range,
    candidate: ModelToFit,
    observation: Recording,
    pooling: str = "none",
    workers: int = 1,
) -> Refit:
    trials, rows = run_experiment(setup, people, observation)
    fit = fit_people(
        trials.to_pandas(),
        candidate.model,
        fixed=candidate.fixed,
        priors=candidate.priors,
        pooling=pooling,
        seed=int(setup.noise_keys[0]),
        scenario=setup.scenario,
        workers=workers,
    )
    truth = rows.human()
    return Refit(fit, np.stack([rows.flat(truth.get(n, np.array(np.nan))) for n in fit.names], axis=1))


def fitted_per_piece(trials: int) -> int:
    """The people who take about a second to fit."""
    return max(1, TRIALS_PER_PIECE // trials)
