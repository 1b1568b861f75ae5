"""The population of a pooled fit: its parameters in their own units, and its groups."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ....agents.distributions import Array
from ...inference.draws import INTERVAL, Fit
from ...inference.effects import central
from ...inference.steps import groups_of

_QUANTILES = ndtri((np.arange(40) + 0.5) / 40)
"""Evenly spread people, in SDs from their centre."""


def centres(fit: Fit) -> Iterator[tuple[str, Array]]:
    """For each free parameter, draws of the median person's score, as (group, draw).

    Other terms are at their mean over the trials that bear on the parameter. A group with no such trial has
    NaN, since its value is only the prior's, which would pass for a finding.
    """
    assert fit.population
    design, coefficients = fit.design, fit.population.coefficients
    group, labels = groups_of(fit.trials, fit.by)
    for at, (name, bearing) in enumerate(zip(fit.parameters.priors, fit.informative.T, strict=True)):
        own = np.flatnonzero([term.parameter == at for term in design.terms])
        columns, scores = design.columns[:, own][bearing], np.full((len(labels), len(coefficients)), np.nan)
        for each, first in zip(*np.unique(group[bearing], return_index=True), strict=True):
            # The groups' terms come first.
            row = np.where(np.arange(len(own)) < len(labels) - 1, columns[first], columns.mean(axis=0))
            scores[each] = coefficients[:, at] + coefficients[:, design.parameters + own] @ row
        yield name, scores


def population_table(fit: Fit) -> pd.DataFrame:
    """By group and parameter: the median person with a 90% interval, and where 90% of people lie.

    That range allows for the population's uncertainty, and a shared parameter has none.
    """
    assert fit.population
    frame, spreads = fit.trials, dict(zip(fit.names, fit.population.spreads.T, strict=True))
    (group, labels), found, rows = groups_of(frame, fit.by), dict(centres(fit)), []
    for at, label in enumerate(labels):
        people = len(set(frame["person"][group == at]))
        for name, scores in found.items():
            medians = fit.value(name, np.quantile(scores[at], [0.5, *INTERVAL]))
            if name in fit.parameters.held_medians and not fit.by:
                medians[1:] = np.nan
            everyone = scores[at] + _QUANTILES[:, None] * spreads.get(name, np.nan)
            ends = fit.value(name, np.quantile(everyone, INTERVAL))
            rows.append((label, people, name, *medians, *ends, name not in spreads))
    names = ["group", "people", "parameter", "median", "lo", "hi", "people_lo", "people_hi", "shared"]
    return pd.DataFrame(rows, columns=names)


def group_differences(fit: Fit, level: float = 0.95) -> pd.DataFrame:
    """For each pair of groups of a `by` fit and each parameter: the median person's value in `group` less
    that in `baseline`, its central interval `lo` to `hi`, and `p_greater`, the chance that it is positive.

    NaN where either group's trials do not bear on the parameter.
    """
    values = {name: fit.value(name, scores) for name, scores in centres(fit)}
    labels, rows = groups_of(fit.trials, fit.by)[1], []
    for baseline, group in combinations(range(len(labels)), 2):
        for name, value in values.items():
            change = value[group] - value[baseline]
            summary = *central(change, level), np.heaviside(change, 0).mean()
            rows.append((labels[group], labels[baseline], name, *summary))
    names = ["group", "baseline", "parameter", "difference", "lo", "hi", "p_greater"]
    return pd.DataFrame(rows, columns=names)
