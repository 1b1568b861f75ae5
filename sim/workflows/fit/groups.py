"""The population in the parameters' own units, and the differences between its groups."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ....agents.distributions import Array
from ...inference.pooling import PopulationDraws
from ...inference.posterior import INTERVAL, Fit

_QUANTILES = ndtri((np.arange(100) + 0.5) / 100)
"""Evenly spread people, in SDs from their centre."""


def _values_at(fit: Fit, scores: Array) -> dict[str, Array]:
    """The parameters at these scores (…, parameter), per point of the table's mean stakes."""
    likelihood = fit.likelihood
    values = likelihood.values([0], scores.reshape(1, -1, scores.shape[-1]))
    for name in values:
        unit = likelihood.unit(name)
        values[name] = values[name].reshape(scores.shape[:-1]) / (unit[0] * np.mean(1 / unit))
    return values


def informed(fit: Fit) -> Array:
    """(group, parameter): whether the parameter changes the likelihood of anyone's trials in the group.

    `heed` does not where there are no signals, nor β₀ where there are no choices.
    """
    steps, axes = fit.likelihood.steps, 2 * np.eye(len(fit.names))
    found = np.zeros((len(steps.group_names), len(axes)), dtype=bool)
    for person, group in enumerate(steps.groups):
        if not found[group].all():
            scores = fit.scores[person, 0] + np.concatenate([axes, -axes])
            above, below = np.split(fit.likelihood([person], scores[None])[0], 2)
            found[group] |= above != below
    return found


def with_borrowed_centres(fit: Fit, population: PopulationDraws) -> PopulationDraws:
    """To simulate from: a group that says nothing of a parameter takes the mean centre of those that do."""
    known = informed(fit)
    people = known * np.bincount(fit.likelihood.steps.groups)[:, None]
    means = (population.centres * people).sum(axis=1, keepdims=True) / np.maximum(people.sum(axis=0), 1)
    return replace(population, centres=np.where(~known & known.any(axis=0), means, population.centres))


def _where_known(fit: Fit, values: dict[str, Array], known: Array) -> dict[str, Array]:
    """Of (…, group). Elsewhere the value is only the prior's, which would pass for a finding."""
    return {name: np.where(known[:, at], values[name], np.nan) for at, name in enumerate(fit.names)}


def population_table(fit: Fit, population: PopulationDraws) -> pd.DataFrame:
    """By group and parameter: the median person with a 90% interval, and where 90% of people lie.

    That range allows for the population's uncertainty. NaN where the group's trials say nothing.
    """
    centres, known = population.centres, informed(fit)
    predictive = centres + _QUANTILES[:, None, None, None] * population.spreads[:, None]
    medians = _where_known(fit, _values_at(fit, centres), known)
    people = _where_known(fit, _values_at(fit, predictive), known)
    steps, rows = fit.likelihood.steps, []
    for group, label in enumerate(steps.group_names):
        for name in fit.names:
            median, lo, hi = np.quantile(medians[name][:, group], [0.5, *INTERVAL])
            ends = np.quantile(people[name][..., group], INTERVAL)
            rows.append((label, int((steps.groups == group).sum()), name, median, lo, hi, *ends))
    names = ["group", "people", "parameter", "median", "lo", "hi", "people_lo", "people_hi"]
    return pd.DataFrame(rows, columns=names)


def group_differences(
    fit: Fit, population: PopulationDraws | None = None, level: float = 0.95
) -> pd.DataFrame:
    """For each pair of groups of a `by` fit and each parameter: the median person's value in `group` less
    that in `baseline`, its central interval `lo` to `hi`, and `p_greater`, the chance that it is positive.

    NaN where either group's trials do not bear on the parameter.
    """
    population = population or fit.population
    assert population is not None, "an unpooled fit needs population_of(fit)"
    values = _where_known(fit, _values_at(fit, population.centres), informed(fit))
    labels, rows = fit.likelihood.steps.group_names, []
    for baseline, group in combinations(range(len(labels)), 2):
        for name, value in values.items():
            change = value[:, group] - value[:, baseline]
            quantiles = np.quantile(change, [0.5, (1 - level) / 2, (1 + level) / 2])
            rows.append((labels[group], labels[baseline], name, *quantiles, np.heaviside(change, 0).mean()))
    names = ["group", "baseline", "parameter", "difference", "lo", "hi", "p_greater"]
    return pd.DataFrame(rows, columns=names)
