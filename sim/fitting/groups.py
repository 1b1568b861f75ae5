"""The population in the parameters' own units, and the differences between its groups."""

from itertools import combinations

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from .pooling import Population
from .posterior import INTERVAL, Fit


def typical(fit: Fit, scores: Array) -> dict[str, Array]:
    """The parameters at these scores (…, parameter), per point of the table's mean stakes."""
    likelihood = fit.likelihood
    values = likelihood.values([0], scores.reshape(1, -1, scores.shape[-1]))
    for name in values:
        unit = likelihood.unit(name)
        values[name] = values[name].reshape(scores.shape[:-1]) / (unit[0] * np.mean(1 / unit))
    return values


def population_table(fit: Fit, population: Population) -> pd.DataFrame:
    """By group and parameter: the median person with a 90% interval, and where 90% of people lie."""
    centres, reach = population.centres, 1.6448536 * population.spreads[:, None]
    middle, low, high = (typical(fit, centres + side * reach) for side in (0, -1, 1))
    steps, rows = fit.likelihood.steps, []
    for group, label in enumerate(steps.group_names):
        for name in fit.names:
            median, lo, hi = np.quantile(middle[name][:, group], [0.5, *INTERVAL])
            ends = np.median(low[name][:, group]), np.median(high[name][:, group])
            rows.append((label, int((steps.groups == group).sum()), name, median, lo, hi, *ends))
    names = ["group", "people", "parameter", "median", "lo", "hi", "people_lo", "people_hi"]
    return pd.DataFrame(rows, columns=names)


def group_differences(fit: Fit, population: Population | None = None, level: float = 0.95) -> pd.DataFrame:
    """For each pair of groups of a `by` fit and each parameter: the median person's value in `group` less
    that in `baseline`, its central interval `lo` to `hi`, and `p_greater`, the chance that it is positive.
    """
    population = population or fit.population
    assert population is not None, "an unpooled fit needs population_of(fit)"
    values, labels, rows = typical(fit, population.centres), fit.likelihood.steps.group_names, []
    for baseline, group in combinations(range(len(labels)), 2):
        for name, value in values.items():
            change = value[:, group] - value[:, baseline]
            quantiles = np.quantile(change, [0.5, (1 - level) / 2, (1 + level) / 2])
            rows.append((labels[group], labels[baseline], name, *quantiles, (change > 0).mean()))
    return pd.DataFrame(
        rows, columns=["group", "baseline", "parameter", "difference", "lo", "hi", "p_greater"]
    )
