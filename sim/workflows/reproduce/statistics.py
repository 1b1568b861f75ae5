"""The papers' statistics. Each works along the last axis, so on every repeat at once."""

import warnings
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from ....agents.distributions import Array

TAIL = 0.025
FEWEST = 40
"""Fewer repeats than this cannot give a range that leaves out 2.5% at each end."""


class Difference(NamedTuple):
    mean: Array
    p: Array
    """Two-sided."""
    d: Array
    """Cohen's d: the difference over the pooled SD of the two conditions."""


def t_test(first: Array, second: Array, paired: bool = True) -> Difference:
    """Tests first minus second, from arrays of (repeat, unit). Unpaired, it is Welch's test."""
    first, second = first.astype(float), second.astype(float)
    mean = first.mean(-1) - second.mean(-1)
    # Identical scores leave nothing to test, which is no evidence of a difference.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        compare = stats.ttest_rel if paired else partial(stats.ttest_ind, equal_var=False)
        test: Any = compare(first, second, axis=-1)
        d = mean / np.sqrt((first.var(-1, ddof=1) + second.var(-1, ddof=1)) / 2)
    return Difference(mean, np.nan_to_num(test.pvalue, nan=1), np.where(mean == 0, 0, d))


def spearman(x: Array, y: Array) -> Array:
    """Returns each repeat's rank correlation. SciPy's would correlate every repeat with every other."""
    correlation: Any = stats.pearsonr(stats.rankdata(x, axis=-1), stats.rankdata(y, axis=-1), axis=-1)
    return correlation.statistic


def central_range(values: Array) -> Array:
    """Returns (lo, hi) along the first axis, which hold a new repeat 95% of the time, or NaN if too few."""
    if len(values) < FEWEST:
        return np.full((2, *values.shape[1:]), np.nan)
    # NumPy's default quantiles of 100 repeats would hold 93%.
    return np.quantile(values, (TAIL, 1 - TAIL), axis=0, method="weibull")


def binned(by: Array, *values: Array, bins: int = 10) -> list[Array]:
    """Returns the means of `by` and of each of `values`, in equally full bins of `by`.

    Ties keep their order.
    """
    order = np.argsort(by, axis=-1, kind="stable")
    shape = (*by.shape[:-1], bins, -1)
    return [np.take_along_axis(v, order, -1).reshape(shape).mean(-1, dtype=float) for v in (by, *values)]
