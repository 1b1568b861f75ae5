"""How a parameter varies between people.

Each distribution is an increasing map from one standard normal draw, so a person keeps their rank when
the distribution changes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf, isfinite
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

# Beyond any draw: the generator's normals stop at 6.7.
FAR = 7.0
NEGLIGIBLE_TAILS = 1e-6
"""So small a share is moved to the limits, which is ten times quicker than spreading it over the rest."""


def _special() -> Any:
    # Imported late, to keep `--help` quick.
    from scipy import special

    return special


@dataclass(frozen=True, kw_only=True)
class Distribution:
    """The base of every distribution. Each takes these two keywords after its other arguments.

    Parameters
    ----------
    low, high
        The ends at which it is truncated. By default it is not.
    """

    low: float = -inf
    high: float = inf

    def from_normal(self, draws: ArrayLike) -> Array:
        """Returns the values at the same quantiles as these standard normal `draws`, in their shape."""
        z: Any = np.asarray(draws, dtype=float)
        if not (cut := _cut_tails(self)):
            return self._transform(z)
        below, above = cut
        if below + above > NEGLIGIBLE_TAILS:
            z = _special().ndtri(below + (1 - below - above) * _special().ndtr(z))
        return np.minimum(np.maximum(self._transform(z), self.low), self.high)

    def tails(self, low: float, high: float) -> tuple[float, float]:
        """Returns the probabilities below `low` and above `high`, before any truncation."""
        lowest, highest = self._transform(np.array([-FAR, FAR]))
        below = 0.0 if low <= lowest else 1.0 if low >= highest else self._cdf(low)
        above = 0.0 if high >= highest else 1.0 if high <= lowest else 1 - self._cdf(high)
        return float(below), float(above)

    def within(self, low: float, high: float) -> "Distribution":
        """Returns this distribution, truncated further to run from `low` to `high`."""
        return replace(self, low=max(low, self.low), high=min(high, self.high))

    def fault(self) -> str | None:
        """Returns why its arguments make no distribution, or None if they make one."""
        return None if self.low < self.high else "low must be below high"

    def link(self, values: Array) -> Array:
        """Returns the `values` as logs for a lognormal, as log odds for a logit-normal, or else unchanged."""
        return values

    def unlink(self, values: Array) -> Array:
        """Returns the `values` on their natural scale. It is the inverse of `link`."""
        return values

    def _transform(self, z: Array) -> Array:
        """Maps standard normal draws to values, ignoring truncation."""
        raise NotImplementedError

    def _cdf(self, x: float) -> float:
        raise NotImplementedError


@dataclass(frozen=True)
class Normal(Distribution):
    """A normal distribution: x = mean + sd·z, for a standard normal z.

    Parameters
    ----------
    mean, sd
        The mean and the standard deviation, before truncation.
    low, high
        Optional keywords that truncate it.
    """

    mean: float
    sd: float

    def fault(self) -> str | None:
        return "sd must not be negative" if self.sd < 0 else super().fault()

    def _transform(self, z: Array) -> Array:
        return self.mean + self.sd * z

    def _cdf(self, x: float) -> float:
        return _special().ndtr((x - self.mean) / self.sd)


@dataclass(frozen=True)
class LogNormal(Distribution):
    """A distribution of positive values: x = median·exp(sd·z), for a standard normal z.

    Parameters
    ----------
    median
        The median, above 0.
    sd
        The standard deviation of log x, from 0 to 50.
    low, high
        Optional keywords that truncate it.
    """

    median: float
    sd: float

    def fault(self) -> str | None:
        return (
            super().fault() if self.median > 0 and 0 <= self.sd <= 50 else "needs median > 0, sd in [0, 50]"
        )

    def link(self, values: Array) -> Array:
        return np.log(np.maximum(values, 1e-300))

    def unlink(self, values: Array) -> Array:
        return np.exp(values)

    def _transform(self, z: Array) -> Array:
        return self.median * np.exp(self.sd * z)

    def _cdf(self, x: float) -> float:
        return _special().ndtr(np.log(x / self.median) / self.sd)


@dataclass(frozen=True)
class LogitNormal(Distribution):
    """A distribution between 0 and 1: x = logistic(logit(median) + sd·z), for a standard normal z.

    Parameters
    ----------
    median
        The median, strictly between 0 and 1.
    sd
        The standard deviation of the log odds, from 0 to 50.
    low, high
        Optional keywords that truncate it.
    """

    median: float
    sd: float

    def fault(self) -> str | None:
        valid = 0 < self.median < 1 and 0 <= self.sd <= 50
        return super().fault() if valid else "needs median in (0, 1), sd in [0, 50]"

    def link(self, values: Array) -> Array:
        return _special().logit(np.clip(values, 1e-12, 1 - 1e-7))

    def unlink(self, values: Array) -> Array:
        return _special().expit(values)

    def _transform(self, z: Array) -> Array:
        return 1 / (1 + (1 / self.median - 1) * np.exp(-self.sd * z))

    def _cdf(self, x: float) -> float:
        return _special().ndtr((_special().logit(x) - _special().logit(self.median)) / self.sd)


@dataclass(frozen=True)
class Uniform(Distribution):
    """A uniform distribution, as in `Uniform(low=0, high=1)`.

    Parameters
    ----------
    low, high
        Its ends, which must be finite and given as keywords.
    """

    def fault(self) -> str | None:
        return super().fault() if np.isfinite([self.low, self.high]).all() else "needs low and high"

    def _transform(self, z: Array) -> Array:
        return self.low + (self.high - self.low) * _special().ndtr(z)

    def _cdf(self, x: float) -> float:
        return (x - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Beta(Distribution):
    """A beta distribution between 0 and 1, whose mean is a / (a + b).

    Parameters
    ----------
    a, b
        The shape parameters, both above 0.
    low, high
        Optional keywords that truncate it.
    """

    a: float
    b: float

    def fault(self) -> str | None:
        return super().fault() if self.a > 0 and self.b > 0 else "needs a > 0 and b > 0"

    def _transform(self, z: Array) -> Array:
        return _special().betaincinv(self.a, self.b, _special().ndtr(z))

    def _cdf(self, x: float) -> float:
        return _special().betainc(self.a, self.b, x)


_Z_GRID = np.linspace(-FAR, FAR, 281)


@dataclass(frozen=True)
class Tabulated(Distribution):
    """A distribution of no named family, which is interpolated in a table. `Tabulated.of` makes one.

    Parameters
    ----------
    values
        Its values, in rising order, at 281 evenly spaced standard normal draws from −7 to 7.
    """

    values: tuple[float, ...]

    @classmethod
    def of(cls, from_normal: Callable[[Array], Array]) -> "Tabulated":
        """Returns the table of `from_normal`, a function from standard normal draws to values."""
        return cls(tuple(np.sort(from_normal(_Z_GRID)).tolist()))

    def _transform(self, z: Array) -> Array:
        return np.interp(z, _Z_GRID, self.values)

    def _cdf(self, x: float) -> float:
        return _special().ndtr(np.interp(x, self.values, _Z_GRID))


BY_NAME: dict[str, type[Distribution]] = {
    kind.__name__.lower(): kind for kind in (Normal, LogNormal, LogitNormal, Uniform, Beta)
}


@lru_cache(1024)
def _cut_tails(spread: Distribution) -> tuple[float, float] | None:
    """Returns the `tails` that truncation removes, or None if it removes nothing."""
    lowest, highest = spread._transform(np.array([-FAR, FAR]))
    return spread.tails(spread.low, spread.high) if lowest < spread.low or highest > spread.high else None


def describe(spread: Distribution) -> dict[str, Any]:
    """Returns the settings that a user would type to get this distribution."""
    arguments = {name: value for name, value in vars(spread).items() if isfinite(value)}
    return {"dist": type(spread).__name__.lower(), **arguments}
