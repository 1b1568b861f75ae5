"""Functions for models to build on. These are the definitions; the engine swaps in vectorised forms."""

from math import erfc, exp, log, pi, sqrt
from statistics import NormalDist

__all__ = [
    "clip",
    "exp",
    "log",
    "logistic",
    "logit",
    "mills_ratio",
    "normal_between",
    "normal_cdf",
    "normal_pdf",
    "normal_quantile",
    "power",
    "rounded",
    "sqrt",
]

NORMAL_PEAK = 1 / sqrt(2 * pi)


def clip(x: float, low: float, high: float) -> float:
    return min(max(x, low), high)


def rounded(x: float) -> float:
    return float(round(x))


def logistic(x: float) -> float:
    return 1.0 / (1.0 + exp(min(-x, 80.0)))


def logit(p: float) -> float:
    return log(p / (1.0 - p))


def power(x: float, exponent: float) -> float:
    """x to a positive exponent, for x >= 0."""
    return exp(exponent * log(x)) if x > 0.0 else 0.0


def normal_pdf(x: float) -> float:
    return NORMAL_PEAK * exp(-0.5 * x * x)


def mills_ratio(x: float) -> float:
    """Φ(−x) / φ(x) for x >= 0, which gives the tail with relative accuracy."""
    return 0.5 * erfc(x / sqrt(2.0)) / normal_pdf(x) if x < 37.0 else 1.0 / (x + 1.0 / x)


def normal_cdf(x: float) -> float:
    tail = normal_pdf(x) * mills_ratio(abs(x))
    return tail if x < 0.0 else 1.0 - tail


def normal_quantile(p: float) -> float:
    """Φ⁻¹(p), for 0 < p < 1."""
    return NormalDist().inv_cdf(p)


def normal_between(low: float, high: float) -> float:
    """Φ(high) − Φ(low), from whichever tail keeps its digits."""
    flipped = low + high > 0.0
    return normal_cdf(-low if flipped else high) - normal_cdf(-high if flipped else low)
