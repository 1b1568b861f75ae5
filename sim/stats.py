"""Moments and means, with the standard errors and intervals that follow. See docs/intervals.md."""

from typing import Any, NamedTuple

import numpy as np

from ..agents.distributions import Array

LEVEL = 0.95
Z_95 = 1.959964
UNSEEN_TRIALS = 2
"""As in Agresti and Coull's interval. This and the next three are set by benchmarks/interval_coverage.py."""
UNSEEN_RUNS = 6
UNSEEN_DIVERGENCE = 24
FEW_CHANGED = 60
NEGLIGIBLE = 0.05
"""An allowance below this share of the variance is left out, so ordinary errors are the textbook's."""


class Moments(NamedTuple):
    """The count, mean and central sums of some values, from which their errors follow."""

    count: Any
    mean: Array
    squares: Array
    """The sum of squared deviations from the mean."""
    cubes: Array

    @classmethod
    def from_sums(cls, count: Any, sums: Any, origin: Any = 0.0) -> "Moments":
        """Takes the `power_sums` of the values less `origin`. An origin among the values keeps precision."""
        total, squares, cubes = sums
        with np.errstate(invalid="ignore", divide="ignore"):
            shift = total / count
        central_squares = np.maximum(squares - shift * total, 0)
        return cls(count, origin + shift, central_squares, cubes - shift * (3 * squares - 2 * shift * total))

    @classmethod
    def of(cls, values: Array) -> "Moments":
        """Returns the moments over the last axis."""
        return cls.from_sums(values.shape[-1], power_sums(values - values[..., :1]), values[..., 0])

    def merged(self, other: "Moments") -> "Moments":
        """Returns the moments of both sets of values together."""
        count, gap = self.count + other.count, other.mean - self.mean
        sums = (
            other.count * gap,
            self.squares + other.squares + other.count * gap**2,
            self.cubes + other.cubes + gap * (3 * other.squares + other.count * gap**2),
        )
        return Moments.from_sums(count, sums, self.mean)

    @property
    def variance(self) -> Array:
        """The sample variance between people, which is NaN for one person."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.squares / np.where(self.count > 1, self.count - 1, np.nan)

    def error(self, step: Any, divergence: Any = 0.0) -> Array:
        """Returns the standard error of the mean, with an allowance for what a small sample tends to miss.

        The error is √(n s² + max(allowance − NEGLIGIBLE n s², 0)) / n, for n people with variance s².
        `step` is the most that one trial can move a person's value, and 0 where no trial can. The allowance
        is for rare trials, for people in whom they come in runs, and for a difference's `divergence`.
        """
        seen = self.count * self.variance
        with np.errstate(invalid="ignore", divide="ignore"):
            # Where a few people stand out, cubes / squares is how far. The bound holds but for rounding.
            jump_squared = np.fmin((self.cubes / self.squares) ** 2, self.squares)
            unseen = UNSEEN_TRIALS * np.maximum(jump_squared, step**2) + divergence
            unseen = unseen + UNSEEN_RUNS * np.maximum(jump_squared - step**2, 0)
            return np.sqrt(seen + np.maximum(unseen - NEGLIGIBLE * seen, 0)) / self.count


def power_sums(values: Array) -> Array:
    """Returns the sums of the first three powers over the last axis, as (power, ...)."""
    squares = values * values
    return np.stack([values.sum(axis=-1), squares.sum(axis=-1), (squares * values).sum(axis=-1)])


def divergence(people: Any, changed: Any, unpaired_variance: Any) -> Array:
    """Returns what to allow in a paired difference's sum of squares, where it left some people untouched.

    One changed trial alters what the person and the policy learn, and now and then the two runs part for
    good. They then differ as unrelated people do, which a few changed people are too few to show.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        share = changed / people
    fading = np.maximum(1 - changed / FEW_CHANGED, 0)
    return UNSEEN_DIVERGENCE * share * (1 - share) * fading * unpaired_variance


def margin(error: Any, count: Any) -> Any:
    """Returns half the width of Student's 95% interval, for an error from `count` independent values."""
    from scipy.special import stdtrit

    return stdtrit(np.asarray(count) - 1.0, (1 + LEVEL) / 2) * error


class Estimate(NamedTuple):
    """A value with its standard error."""

    value: float
    se: float

    @property
    def interval(self) -> tuple[float, float]:
        return self.value - Z_95 * self.se, self.value + Z_95 * self.se


def mean_of(values: Array) -> Estimate:
    """Returns the mean of independent values, with its standard error."""
    return Estimate(values.mean(), values.std(ddof=1) / np.sqrt(len(values)))


def mean_over_people(values: Array, person: Array) -> Estimate:
    """Returns the mean over trials, with each person as one cluster. One person gives no standard error."""
    people, index = np.unique(person, return_inverse=True)
    count, gaps = len(people), np.bincount(index, values - values.mean())
    error = np.sqrt(gaps @ gaps * count / (count - 1)) / len(values) if count > 1 else np.nan
    return Estimate(values.mean(), float(error))


def placements(confidence: Array, correct: Array) -> tuple[Array, Array]:
    """Returns DeLong's placement values, whose mean is the AUROC.

    For each right item, that is the share of wrong items with less confidence. For each wrong item, it is the
    share of right items with more. A tie counts as half.
    """

    def share_below(values: Array, others: Array) -> Array:
        others = np.sort(others)
        return (others.searchsorted(values, "left") + others.searchsorted(values, "right")) / (
            2 * len(others)
        )

    right, wrong = confidence[correct], confidence[~correct]
    return share_below(right, wrong), 1 - share_below(wrong, right)


def deviations(drawn: Array) -> Array:
    """Scales a population's draws so that their norm over the last axis is the 95% margin.

    The last axis of `drawn` holds the centre and then each draw. Deviations are taken about the centre and
    not the draws' mean, because an assumed value may lie at one end of its prior.
    """
    count = drawn.shape[-1] - 1
    return margin((drawn[..., 1:] - drawn[..., :1]) / np.sqrt(count), count)
