"""The effects that a pooled fit found."""

from typing import Any

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from .draws import Fit

SLOPE_SD_COLUMNS = ["slope_sd", "slope_sd_lo", "slope_sd_hi"]


def central(draws: Array, level: float) -> Array:
    """Returns the median of the draws, and the ends of their central interval at this level."""
    return np.quantile(draws, [0.5, (1 - level) / 2, (1 + level) / 2], method="hazen")


def effects_table(fit: Fit, level: float = 0.95) -> pd.DataFrame:
    """Returns each term's effect in a pooled fit, with its central interval at this `level`.

    An effect is on its prior's scale, per unit of its term, and is NaN where it is not estimable. If people
    have slopes, `SLOPE_SD_COLUMNS` give the SD between them, on the same scale.
    """
    design, draws, names, rows = fit.design, fit.in_terms, list(fit.parameters.priors), []
    spreads = dict(zip(design.slopes, draws.spreads.T[len(fit.names) :], strict=True))
    for at, (term, known) in enumerate(zip(design.terms, design.estimable(fit.informative), strict=True)):
        row: list[Any] = [names[term.parameter], term.name]
        for slope in (draws.coefficients[:, design.parameters + at], spreads.get(at)):
            if known and slope is not None:
                row.extend(central(fit.effect(at, slope, draws.coefficients[:, term.parameter]), level))
            else:
                row.extend([np.nan] * 3)
        rows.append(row)
    table = pd.DataFrame(rows, columns=["parameter", "term", "estimate", "lo", "hi", *SLOPE_SD_COLUMNS])
    return table if spreads else table.drop(columns=SLOPE_SD_COLUMNS)
