"""Differences between two conditions on the same people, from sums that add up over pieces of people."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import stdtrit

from ...agents.distributions import Array
from ..running.metrics import METRICS, RATIOS, SERIES, Moments

Series = Mapping[str, Array]
"""By name, as (cell, person). A baseline has one cell."""

PARTS = {name: (f"{name}_top", f"{name}_base") for name in RATIOS} | {
    "synergy": ("gain_on_human", "gain_on_ai")
}
"""Metrics that are functions of two means over people, and so have no value for one person."""
PLAIN = tuple(name for name in METRICS if name not in PARTS)
LEVEL = 0.95
FEW = 30
UNSEEN_TRIALS = {"rair": 2, "rsr": 2}
"""These can rest on a handful of trials, so their errors allow for one more change each way."""


def margin(error: Any, count: Any) -> Any:
    """Half the width of the interval, for a standard error that comes from so many independent values."""
    return stdtrit(np.asarray(count) - 1.0, (1 + LEVEL) / 2) * error


def informative(count: Any, changed: Any) -> Array:
    """Where only a few values changed, the error is estimated from those few."""
    return np.where(changed < FEW, np.minimum(np.maximum(changed, 1) + 1, count), count)


def paired_sums(own: Series, baseline: Series) -> dict[str, Array]:
    sums = {}
    for name in PLAIN:
        change = own[name] - baseline[name]
        rounding = 1e-12 * np.abs(baseline[name])
        terms = change, change * change, change > rounding, change < -rounding
        sums[name] = np.stack([term.sum(axis=-1) for term in terms])
    for name, parts in PARTS.items():
        # Changes rather than the condition's own values, so that no change gives exactly no error.
        terms = np.broadcast_arrays(*(own[p] - baseline[p] for p in parts), *(baseline[p] for p in parts))
        sums[name] = np.stack([term.sum(axis=-1) for term in terms])
        products = np.empty((4, 4, len(terms[0])))
        for row, column in zip(*np.triu_indices(4), strict=True):
            products[row, column] = products[column, row] = (terms[row] * terms[column]).sum(axis=-1)
        sums[f"{name}_products"] = products
    return sums


def mean_and_error(count: Any, total: Array, squares: Array) -> tuple[Array, Array]:
    with np.errstate(invalid="ignore", divide="ignore"):
        return total / count, np.sqrt(np.maximum(squares - total**2 / count, 0) / (count - 1) / count)


def _gradient(name: str, moments: Moments, scope: int) -> Array:
    first, second = (moments.mean[scope, SERIES.index(part)] for part in PARTS[name])
    if name == "synergy":
        return np.stack([first < second, first >= second]).astype(float)
    return np.stack([1 / second, -first / second**2])


def differences(
    sums: Mapping[str, Array], own: Moments, baseline: Moments, scope: int, baseline_scope: int
) -> dict[str, Array]:
    """Each column as (cell, metric). The errors of ratios and synergy come from the delta method."""
    count, ours, theirs, rows = own.count, own.metrics(), baseline.metrics(), []
    differ = sum(sums[name][1] for name in PLAIN) > 0
    with np.errstate(invalid="ignore", divide="ignore"):
        for name in METRICS:
            if name in PARTS:
                slope = _gradient(name, own, scope)
                slopes = np.concatenate([slope, slope - _gradient(name, baseline, baseline_scope)])
                total = (slopes * sums[name]).sum(axis=0)
                squares = (slopes[:, None] * slopes * sums[f"{name}_products"]).sum(axis=(0, 1))
                if name in UNSEEN_TRIALS:
                    squares = squares + UNSEEN_TRIALS[name] * differ * slope[0] ** 2
                higher = lower = np.full(len(total), np.nan)
            else:
                total, squares, higher, lower = sums[name]
            error = mean_and_error(count, total, squares)[1]
            difference = ours[name][scope] - theirs[name][baseline_scope]
            unpaired = ours[f"{name}_se"][scope] ** 2 + theirs[f"{name}_se"][baseline_scope] ** 2
            spread = np.sqrt(unpaired * count / 2)
            rows.append(
                {
                    "difference": difference,
                    "margin": margin(error, informative(count, higher + lower)),
                    "cohens_d": np.where(difference == 0, 0, difference / np.where(spread, spread, np.nan)),
                    "share_higher": higher / count,
                    "share_lower": lower / count,
                    "pairing_factor": unpaired / np.where(error, error, np.nan) ** 2,
                }
            )
    return {column: np.stack([row[column] for row in rows], axis=1) for column in rows[0]}
