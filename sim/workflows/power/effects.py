"""A contrast's effects in each draw of the population, and the power that normal theory gives them.

With n people per condition, an estimate has the variance v_items + v_people / n. A two-sided test with the
critical value z then finds an effect δ, with its sign, with probability Φ(δ / √variance − z). Assurance is
the mean of that over the draws (O'Hagan, Stevens and Campbell 2005).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from ....agents.distributions import Array

CLEAR = 4
"""An effect is clear if it is this many standard errors from 0."""
LEAST_SIGNAL = 1e-3
"""An effect that is a smaller share of one person's SD is taken for rounding."""
MOST_PEOPLE = 1e9
OUTLOOKS = {"optimistic": 0.1, "typical": 0.5, "pessimistic": 0.9}
"""Quantiles, over the draws, of the people that a study needs."""
TINY = 1e-300


def mean_of_defined(values: Array, axis: int = -1) -> Array:
    """As `numpy.nanmean`, but without a warning where nothing is defined."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=axis) / (~np.isnan(values)).sum(axis=axis)


def powers_of(values: Array) -> Array:
    """Returns whether each value is defined, itself and its square, on a new last axis. They add up."""
    return np.nan_to_num(np.stack([~np.isnan(values), values, values**2], axis=-1))


def moments(sums: Array) -> tuple[Array, Array, Array]:
    """Returns the count, mean and variance, from sums of `powers_of` as (draw, ..., 3). Draws go last."""
    count, total, squares = np.moveaxis(sums, (-1, 0), (0, -1))
    with np.errstate(invalid="ignore", divide="ignore"):
        variance = np.maximum(squares - total**2 / count, 0) / (count - 1)
        return count, total / count, np.where(count > 1, variance, np.nan)


@dataclass(frozen=True)
class Measured:
    """A quantity as the simulation measured it, as (row, draw). It is NaN where a draw has no value."""

    values: Array
    noise: Array
    """The Monte Carlo variance of each value."""
    freedom: float = np.inf
    """The degrees of freedom of the noise, over all draws."""

    @classmethod
    def of(cls, sums: Array) -> "Measured":
        """Returns the mean over each draw's studies, from the sums of their `powers_of`."""
        count, mean, variance = moments(sums)
        return cls(mean, variance / count.clip(1), max(1, count.sum(axis=1).max() - count.shape[1]))

    def times(self, factors: Array) -> "Measured":
        """Returns the quantity times a factor for each row."""
        return replace(self, values=self.values * factors[:, None], noise=self.noise * factors[:, None] ** 2)

    @property
    def draws(self) -> int:
        return self.values.shape[1]

    @property
    def mean(self) -> Array:
        return mean_of_defined(self.values)

    @property
    def spread(self) -> Array:
        """The variance between draws, which includes the noise."""
        return mean_of_defined((self.values - self.mean[:, None]) ** 2) * self.draws / max(self.draws - 1, 1)

    @property
    def error(self) -> Array:
        """The standard error of `mean`."""
        return np.sqrt(np.maximum(self.spread, mean_of_defined(self.noise)) / self.draws)

    @property
    def margin(self) -> Array:
        """Half the 95% interval of `mean`."""
        return stdtrit(self.draws - 1 if self.draws > 1 else self.freedom, 0.975) * self.error

    @property
    def denoised(self) -> Array:
        """The values, drawn together until they have only the spread that noise does not explain."""
        with np.errstate(invalid="ignore", divide="ignore"):
            kept = np.sqrt(np.nan_to_num(1 - mean_of_defined(self.noise) / self.spread).clip(0))
        return self.mean[:, None] + kept[:, None] * (self.values - self.mean[:, None])


@dataclass(frozen=True)
class Effects:
    """A contrast's effects on the scale of the analysis, and how precisely one study estimates them."""

    differences: Measured
    people_variance: Measured
    """The variance of an estimate from one person in each condition, less the items' part."""
    item_variance: Measured | None = None
    unit: Array | float = 1.0
    """For each row, how far the measure moves for each unit on the scale of the analysis."""
    columns: Mapping[str, Array] = field(default_factory=dict)
    """What the table `power` says of each row."""
    shortfall: Array | float = 0.0
    """For each row, how far the analysed effect falls short of the measure's difference over `unit`."""

    @property
    def is_defined(self) -> Array:
        return ~np.isnan(self.differences.mean)

    @property
    def direction(self) -> Array:
        """The sign to expect. It is 0 unless the mean is clearly not 0, or the draws clearly differ."""
        measured, least = self.differences, LEAST_SIGNAL**2 * self.people_variance.mean
        noise = mean_of_defined(measured.noise)
        has_mean = measured.mean**2 > np.maximum(CLEAR**2 * noise / measured.draws, least)
        # The log of a ratio of variances has about this standard error.
        chance = np.sqrt(2 / max(measured.draws - 1, 1) + 2 / measured.freedom)
        has_spread = measured.spread > np.maximum(noise * np.exp(CLEAR * chance), least)
        return np.where(has_mean | has_spread, np.sign(measured.mean), 0).astype(int)

    def sd_margin(self, people: int) -> Array:
        """Returns half the 95% interval of an estimate's SD at this size, as a share of that SD."""
        variance, margin = self.people_variance.mean / people, self.people_variance.margin / people
        if self.item_variance:
            variance, margin = variance + self.item_variance.mean, margin + self.item_variance.margin
        return margin / (2 * variance + TINY)


def _least(reaches: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """Bisects, on a log scale, for the least value that `reaches` its aim. It is NaN where none does."""
    is_reached = reaches(high)
    for _ in range(40):
        middle = np.sqrt(low * high)
        enough = reaches(middle)
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return np.where(is_reached, high, np.nan)


@dataclass(frozen=True)
class Theory:
    """Power by normal theory. The effects are signed so that the expected direction is positive."""

    differences: Array
    """As (row, draw)."""
    margin: Array
    """How far the mean difference may be out, counting an error in its SD as one in itself."""
    people_variance: Array
    item_variance: Array
    unit: Array
    shortfall: Array
    either_way: Array
    """Marks the rows with no direction to expect, for which a detection of either sign counts."""
    critical: float
    target: float
    lost: float
    """The people that estimating the variance costs a t test, which is z² / (2 groups) (Guenther 1981)."""

    @classmethod
    def of(
        cls, effects: Effects, direction: Array, groups: int, people: int, options: Mapping[str, Any]
    ) -> "Theory":
        """Returns the theory of `effects` that were measured at a size of `people`.

        A typed `smallest_effect` takes the place of the simulated differences, in every draw.
        """
        critical, unit = -ndtri(options["significance"] / 2), effects.unit * np.ones(len(direction))
        shortfall = effects.shortfall * np.ones(len(direction))
        differences = effects.differences.denoised * direction[:, None]
        margin = effects.differences.margin * abs(direction)
        if smallest := options["smallest_effect"]:
            differences, margin = 0 * differences + (smallest / unit - shortfall)[:, None], 0 * margin
        return cls(
            differences,
            np.hypot(margin, effects.sd_margin(people) * mean_of_defined(differences)),
            effects.people_variance.denoised,
            effects.item_variance.denoised if effects.item_variance else np.zeros_like(differences),
            unit,
            shortfall,
            (direction == 0) & (not smallest),
            critical,
            options["target"],
            critical**2 / (2 * groups),
        )

    @property
    def ends(self) -> "tuple[Theory, Theory]":
        """The same, with the mean effect at the lower and at the upper end of its interval."""
        low, high = (self.differences + sign * self.margin[:, None] for sign in (-1, 1))
        return replace(self, differences=low), replace(self, differences=high)

    def _errors(self, people: Array) -> Array:
        """Returns the estimates' standard errors as (row, size, draw), for `people` as (row, size)."""
        effective = np.maximum(people - self.lost, 1e-6)[..., None]
        return np.sqrt(self.item_variance[:, None] + self.people_variance[:, None] / effective + TINY)

    def power(self, people: Array) -> Array:
        """Returns the mean power over the draws, as (row, size)."""
        signal = self.differences[:, None] / self._errors(people)
        opposite = ndtr(-signal - self.critical) * self.either_way[:, None, None]
        return mean_of_defined(ndtr(signal - self.critical) + opposite)

    def people_needed(self) -> Array:
        """Returns the size at which each row reaches the target, or NaN where none does."""
        low, high = (np.full((len(self.unit), 1), end) for end in (2, MOST_PEOPLE))
        return np.ceil(_least(lambda people: self.power(people) >= self.target, low, high)[:, 0] - 1e-6)

    def outlooks(self) -> dict[str, Array]:
        """Returns the size that each of the `OUTLOOKS` needs, or NaN where no size would do."""
        allowed = (self.differences.clip(0) / (self.critical + ndtri(self.target))) ** 2 - self.item_variance
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            people = np.where(allowed > 0, np.ceil(self.people_variance / allowed + self.lost), np.inf)
        sizes = np.quantile(people, list(OUTLOOKS.values()), axis=1, method="nearest").clip(2)
        return dict(zip(OUTLOOKS, np.where(sizes < MOST_PEOPLE, sizes, np.nan), strict=True))

    def detectable(self, people: Array) -> Array:
        """Returns the smallest effect that each size finds with the target power, in the measure's units."""
        errors = self._errors(people)

        def reaches(effect: Array) -> Array:
            return mean_of_defined(ndtr(effect[..., None] / errors - self.critical)) >= self.target

        typical = mean_of_defined(errors)
        return (_least(reaches, typical / 100, typical * 100) + self.shortfall[:, None]) * self.unit[:, None]
