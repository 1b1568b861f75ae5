"""Computes a task's statistics and their standard errors, for a real study or for repeats of it."""

from collections.abc import Mapping

import numpy as np

from ...agents.distributions import Array
from ...scenarios.statistics import Behaviour, Sample, Statistic
from ..errors import InputError, one_line

RESAMPLES = 1000


def values_of(statistics: Mapping[str, Statistic], sample: Sample) -> dict[str, Array]:
    """Returns each statistic's value in each repeat or resample of the sample, or NaN where it has none."""
    values = {}
    for name, statistic in statistics.items():
        try:
            with np.errstate(invalid="ignore", divide="ignore"):
                values[name] = statistic.formula(sample)
        except (AttributeError, NameError, TypeError, ValueError) as error:
            raise InputError(f"The formula of the statistic {name} failed: {one_line(error)}") from None
        if np.shape(values[name]) != (sample.size,):
            raise InputError(f"The statistic {name} must reduce the trials with a method such as s.mean.")
    return values


def standard_errors(
    statistics: Mapping[str, Statistic], real: Behaviour, person: Array, rows: Array, rng: np.random.Generator
) -> dict[str, float]:
    """Returns each statistic's standard error in a real study, by resampling its people.

    Args:
        statistics: The task's.
        real: What the people did.
        person: Numbers each trial's person.
        rows: The trials to use.
        rng: Draws the resamples.
    """
    count = len(np.unique(person[rows]))
    weights = rng.multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(float)
    resamples, errors = Sample(real, person, rows, weights), {}
    for name, values in values_of(statistics, resamples).items():
        known, cases = values[np.isfinite(values)], statistics[name].cases
        errors[name] = max(known.std(), 1 / cases(resamples) if cases else 0) if len(known) else np.nan
    return errors
