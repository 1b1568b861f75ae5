"""The errors of numeric estimates, which people and AIs share (ours).

An error is s·sinh(τz)/τ for a standard normal z, which is Johnson's (1949) S_U distribution. It is normal as
τ goes to 0, and its tails grow heavier with τ. Errors are correlated through their z.

Sizes are *scores*: they count standard deviations of the true values, so that they have no unit.
"""

from collections.abc import Mapping

import numpy as np

from .distributions import Array
from .maths import exp, log, normal_between, normal_pdf, sqrt

Z_90 = 1.6449
"""A normal distribution has 90% of its mass within this many SDs of its mean."""
_NARROW = 0.05
"""Between two normal scores that are closer than this, a difference of Φ would be lost to rounding."""


def stretched(z: float, tails: float) -> float:
    """sinh(τz)/τ: the error that a normal score stands for, in units of s."""
    rising = exp(tails * z)
    return 0.5 * (rising - 1.0 / rising) / tails


def normal_score(error: float, tails: float) -> float:
    """The inverse of `stretched`."""
    size = abs(tails * error)
    z = log(size + sqrt(1.0 + size * size)) / tails
    return z if error > 0.0 else -z


def core_share(tails: Array) -> Array:
    """s over the SD of the error."""
    return np.sqrt(2 * tails**2 / (np.exp(2 * tails**2) - 1))  # The sampler cannot differentiate expm1.


def normal_bin(low: float, high: float, width: float) -> float:
    """Φ(high) − Φ(low). `width` is high − low where that is small, with the digits that it would lose."""
    narrow = normal_pdf(0.5 * (low + high)) * width
    return narrow if high - low < _NARROW else normal_between(low, high)


def probability_between(low: float, high: float, width: float, tails: float, mean: float, sd: float) -> float:
    """The probability of an error from `low` to `high`, in units of s, if its z has this mean and SD.

    `width` is high − low, as in `normal_bin`.
    """
    z_low, z_high = (normal_score(low, tails) - mean) / sd, (normal_score(high, tails) - mean) / sd
    middle = 0.5 * tails * (low + high)
    return normal_bin(z_low, z_high, width / (sd * sqrt(1.0 + middle * middle)))


def in_either_unit(values: Mapping[str, Array], name: str, relative: str) -> dict[str, Array]:
    """Splits a size that was given in the answers' unit, or else as a score, into a part of each kind."""
    zero = np.zeros((1, 1))
    in_units, in_scores = (values[name], zero) if name in values else (zero, values[relative])
    return {f"{name}_in_units": in_units, f"{name}_in_scores": in_scores}
