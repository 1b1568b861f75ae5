"""The effects that a pooled fit found."""

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from .draws import Fit
from .parameters import on_prior_scale


def central(draws: Array, level: float) -> Array:
    """Returns the median of the draws, and the ends of their central interval at this level."""
    return np.quantile(draws, [0.5, (1 - level) / 2, (1 + level) / 2], method="hazen")


def effects_table(fit: Fit, level: float = 0.95) -> pd.DataFrame:
    """Returns each term's effect in a pooled fit, with its central interval at this `level`.

    An effect is on its prior's scale, per unit of its column, and is NaN where it is not estimable.
    Where that scale is not linear in z, as with a uniform prior, it is the slope about the centre.
    """
    assert fit.population
    design, coefficients = fit.design, fit.population.coefficients
    priors, rows = list(fit.parameters.priors.items()), []
    estimable = design.estimable(fit.informative)
    for term, slopes, known in zip(design.terms, coefficients.T[design.parameters :], estimable, strict=True):
        name, prior = priors[term.parameter]
        ends = coefficients[:, term.parameter] + np.array([[-0.5], [0.5]]) * slopes
        low, high = on_prior_scale(prior, fit.value(name, ends))
        summary = central((high - low) / term.scale, level) if known else [np.nan] * 3
        rows.append((name, term.name, *summary))
    return pd.DataFrame(rows, columns=["parameter", "term", "estimate", "lo", "hi"])
