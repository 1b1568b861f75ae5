"""The population of a pooled fit: its parameters in their own units, and its groups."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ....agents.distributions import Array
from ...inference.basis import within_people
from ...inference.draws import INTERVAL, Fit, ItemDraws
from ...inference.effects import central
from ...inference.parameters import confounded_with_bias
from ...inference.steps import groups_of

_QUANTILES = ndtri((np.arange(40) + 0.5) / 40)
"""These stand for evenly spread people, in SDs from their centre."""


def centres(fit: Fit) -> Iterator[tuple[str, Array]]:
    """Yields each free parameter with draws of the median person's z-value, as (group, draw).

    Other terms are at their mean over the trials that bear on the parameter. A group with no such trial has
    NaN, since its value is only the prior's, which would pass for a finding.
    """
    design, coefficients = fit.design, fit.in_terms.coefficients
    group, labels = groups_of(fit.trials, fit.by)
    for at, (name, informative) in enumerate(zip(fit.parameters.priors, fit.informative.T, strict=True)):
        terms = np.array(design.terms_of(at), dtype=int)
        columns = design.values[:, terms][informative] - [design.terms[term].centre for term in terms]
        z = np.full((len(labels), len(coefficients)), np.nan)
        for member, first in zip(*np.unique(group[informative], return_index=True), strict=True):
            # The groups' terms come first.
            row = np.where(np.arange(len(terms)) < len(labels) - 1, columns[first], columns.mean(axis=0))
            z[member] = coefficients[:, at] + coefficients[:, design.parameters + terms] @ row
        yield name, z


def group_spreads(fit: Fit) -> dict[str, Array]:
    """Returns draws of each varying parameter's SD between people in each group, as (group, draw).

    Where people are in several groups, their slopes add to it.
    """
    design, factors, spreads = fit.design, fit.in_terms.factors, {}
    group, labels = groups_of(fit.trials, fit.by)
    for at, name in enumerate(fit.names):
        of_groups = design.terms_of(fit.parameters.position(name))[: len(labels) - 1]
        sloped = np.flatnonzero(np.isin(design.slopes, of_groups))
        offsets = within_people(design.values[:, design.slopes[sloped]], design.first_trial)
        weights, rows = (
            np.column_stack([np.ones(len(group)), offsets]),
            factors[:, [at, *len(fit.names) + sloped]],
        )
        members = [weights[group == member] for member in range(len(labels))]
        moments = np.array([theirs.T @ theirs / len(theirs) for theirs in members])
        spreads[name] = np.sqrt(np.einsum("gij,dij->gd", moments, rows @ rows.mT))
    return spreads


def population_table(fit: Fit) -> pd.DataFrame:
    """Returns, by group and parameter, the median person with a 90% interval, and where 90% of people lie.

    That range allows for the population's uncertainty, and a shared parameter has none.
    """
    frame, spreads = fit.trials, group_spreads(fit)
    (group, labels), median_z, rows = groups_of(frame, fit.by), dict(centres(fit)), []
    for name in confounded_with_bias(fit.steps, fit.parameters):
        median_z.pop(name, None)  # Its estimate would pass for a finding.
    for at, label in enumerate(labels):
        people = len(set(frame["person"][group == at]))
        for name, z in median_z.items():
            medians = fit.value(name, np.quantile(z[at], [0.5, *INTERVAL]))
            if name in fit.parameters.held_medians and not fit.by:
                medians[1:] = np.nan
            everyone = z[at] + _QUANTILES[:, None] * (spreads[name][at] if name in spreads else np.nan)
            ends = fit.value(name, np.quantile(everyone, INTERVAL))
            rows.append((label, people, name, *medians, *ends, name not in spreads))
        for name, sds in fit.items.spreads.items() if fit.items else ():
            rows.append((label, people, name, *np.quantile(sds, [0.5, *INTERVAL]), np.nan, np.nan, True))
    names = ["group", "people", "parameter", "median", "lo", "hi", "people_lo", "people_hi", "shared"]
    return pd.DataFrame(rows, columns=names)


def correlations_table(fit: Fit) -> pd.DataFrame:
    """Returns a row for each estimated correlation between people's parameters or slopes."""
    rows = [(*pair, *central(draws, 0.95)) for pair, draws in fit.correlations.items()]
    return pd.DataFrame(rows, columns=["parameter", "other", "correlation", "lo", "hi"])


def items_table(items: ItemDraws) -> pd.DataFrame:
    """Returns a row for each item, with the posterior mean and SD of each of its effects."""
    table = pd.DataFrame({"item": items.names})
    for name, draws in items.effects.items():
        table[name], table[f"{name}_sd"] = draws.mean(axis=1, dtype=float), draws.std(axis=1, dtype=float)
    return table


def group_differences(fit: Fit, level: float = 0.95) -> pd.DataFrame:
    """Returns the differences between the groups of a `by` fit, for each pair and each parameter.

    A row has the median person's value in `group` less that in `baseline`, its central interval `lo` to `hi`
    at this `level`, and `p_greater`, the probability that it is positive.
    It has NaN where either group's trials do not bear on the parameter.
    """
    values = {name: fit.value(name, z) for name, z in centres(fit)}
    labels, rows = groups_of(fit.trials, fit.by)[1], []
    for baseline, group in combinations(range(len(labels)), 2):
        for name, value in values.items():
            change = value[group] - value[baseline]
            summary = *central(change, level), np.heaviside(change, 0).mean()
            rows.append((labels[group], labels[baseline], name, *summary))
    names = ["group", "baseline", "parameter", "difference", "lo", "hi", "p_greater"]
    return pd.DataFrame(rows, columns=names)
