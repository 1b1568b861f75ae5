"""The papers' statistics. Each works along the last axis, so on every repeat at once."""

from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from ...agents.distributions import Array
from ..power_analysis.t_tests import p_values


class Comparison(NamedTuple):
    difference: Array
    p: Array
    """Two-sided."""
    d: Array
    """Cohen's d: the difference over the pooled SD of the two conditions."""


def t_test(first: Array, second: Array, paired: bool = True) -> Comparison:
    """First minus second, from arrays of (repeat, unit). Unpaired, it is Welch's test."""
    first, second = first.astype(float), second.astype(float)
    difference = first.mean(-1) - second.mean(-1)
    p = p_values(second, first, paired, np.array([first.shape[-1]]))[:, 0]
    with np.errstate(invalid="ignore", divide="ignore"):
        d = difference / np.sqrt((first.var(-1, ddof=1) + second.var(-1, ddof=1)) / 2)
    # Identical scores leave nothing to test, which is no evidence of a difference.
    return Comparison(difference, np.nan_to_num(p, nan=1), np.where(difference == 0, 0, d))


def pearson(x: Array, y: Array) -> Array:
    x, y = (values - values.mean(-1, keepdims=True) for values in (x, y))
    return (x * y).sum(-1) / np.sqrt((x * x).sum(-1) * (y * y).sum(-1))


def spearman(x: Array, y: Array) -> Array:
    return pearson(rankdata(x, axis=-1), rankdata(y, axis=-1))


def binned(by: Array, *values: Array, bins: int = 10) -> list[Array]:
    """The means of `by` and of each of `values`, in equally full bins of `by`. Ties keep their order."""
    order = np.argsort(by, axis=-1, kind="stable")
    shape = (*by.shape[:-1], bins, -1)
    return [np.take_along_axis(v, order, -1).reshape(shape).mean(-1, dtype=float) for v in (by, *values)]
