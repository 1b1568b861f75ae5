"""Runs an experiment on simulated people, and fits what it recorded."""

from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ..engine.setup import Setup
from ..inference.posterior import Fit, fit_people, on_prior_scale
from ..io.tables.trials import DERIVED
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
    shared: dict[str, float]
    """The true values of the person's parameters that were fitted once for everyone."""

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
    **settings: Any,
) -> Refit:
    """`settings` are further ones of `fit_people`. What differs between these people does so in the fit."""
    table, rows = run_experiment(setup, people, observation)
    truth = {name: rows.flat(values) for name, values in rows.human().items()}
    if candidate.model == setup.human.model:
        differing = (name for name in candidate.model.parameters if np.ptp(truth.get(name, 0)) > 0)
        settings.setdefault("vary", list(differing))
    fit = fit_people(
        _as_read(table.to_pandas()),
        candidate.model,
        fixed=candidate.fixed,
        priors=candidate.priors,
        pooling=pooling,
        seed=int(setup.noise_keys[0]),
        scenario=setup.scenario,
        workers=workers,
        **settings,
    )
    own = np.stack([truth.get(name, np.full(len(people), np.nan)) for name in fit.names], axis=1)
    shared = {name: float(truth[name][0]) for name in fit.likelihood.priors if name in truth}
    return Refit(fit, own, {name: value for name, value in shared.items() if name not in fit.names})


def _as_read(trials: Any) -> Any:
    """With the columns that the reader derives from a table of answers."""
    for name, pair in DERIVED.items():
        if set(pair) <= set(trials):
            first, second = (trials[own].astype(object) for own in pair)
            trials[name] = (first == second).astype(float).where(first.notna() & second.notna())
    return trials


def fitted_per_piece(trials: int) -> int:
    """The people who take about a second to fit."""
    return max(1, TRIALS_PER_PIECE // trials)
