# pyright: reportCallIssue=false
"""Single-precision forms of library functions that vectorise, which calls into libm do not.

The coefficients are minimax fits. Unless it says otherwise, each is within a few units in the last place.
"""

import math
from typing import Any

import numpy as np

from ....agents import maths
from .intrinsics import bits_of, float_with_bits

LOG2_E = math.log2(math.e)
LN_2 = math.log(2)
ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in the low bits
ROOT_HALF_BITS = 0x3F3504F3


def smaller(a: Any, b: Any) -> Any:
    return b if b < a else a


def larger(a: Any, b: Any) -> Any:
    return b if b > a else a


def exp(x: Any) -> Any:
    """Saturates at e^±87, where float32 ends."""
    x = smaller(larger(np.float32(x), -87.0), 87.0)
    shifted = x * LOG2_E + ROUNDER
    f = x - (shifted - ROUNDER) * LN_2
    square = f * f
    series = 0.49999149520 + f * 0.16667636203 + square * (0.04189793071 + f * 0.00829031482)
    series = 1.0 + f * 0.99999970718 + square * series
    return float_with_bits(np.int32(bits_of(series) + (bits_of(shifted) << 23)))


def positive_log(x: Any) -> Any:
    exponent = np.int32(bits_of(x) - ROOT_HALF_BITS) >> 23
    m = float_with_bits(np.int32(bits_of(x) - (exponent << 23))) - 1.0
    square = m * m
    high = 0.19906881968 - m * 0.17243227422 + square * (0.16180513250 - m * 0.10082385095)
    series = 1.0 - m * 0.50000323441 + square * (0.33334714933 - m * 0.24971228227 + square * high)
    return m * series + np.float32(np.int32(exponent)) * LN_2


def log(x: Any) -> Any:
    x = np.float32(x)
    return positive_log(x) if x > 0.0 else -math.inf if x == 0.0 else math.nan


def tanh(x: Any) -> Any:
    """Accurate in absolute terms only."""
    return 1.0 - 2.0 / (1.0 + exp(2.0 * x))


def mills_ratio(x: Any) -> Any:
    """Gives Φ(−x) to within 3e-7, and to within 1.4e-4 of itself out to x = 8."""
    x = np.float32(x)
    above = 10.917968313 + x * (5.142303589 + x * 1.007095238)
    return above / (8.711273688 + x * (11.053839741 + x * (5.264936726 + x)))


def normal_quantile(p: Any) -> Any:
    """Is within 4e-5 of Φ⁻¹(p), for p from 3e-8 to 1 − 3e-8."""
    p = np.float32(p)
    t = np.sqrt(4.0 - positive_log(4.0 * p * (1.0 - p))) - 2.0
    square = t * t
    high = (
        -0.7333764805 + t * 0.577274967 + square * (-0.2211312507 + t * 0.0430713131 - square * 0.0034198439)
    )
    series = 1.253116967 + t * 1.319244547 + square * (0.525415541 + t * 0.1810864878 + square * high)
    return (2.0 * p - 1.0) * series


def half_turn(x: Any) -> tuple[Any, Any]:
    """sin(πx) and cos(πx), for |x| <= 1/2."""
    s = x * x
    sine = 3.14159263691 + s * (
        -5.16770968540 + s * (2.55006973434 + s * (-0.59824216650 + s * 0.07756045432))
    )
    cosine = 1.0 + s * (-4.93479551808 + s * (4.05845133989 + s * (-1.33209385190 + s * 0.22008062129)))
    return x * sine, cosine


REPLACEMENTS: dict[Any, Any] = {
    math.exp: exp,
    np.exp: exp,
    math.log: log,
    np.log: log,
    math.tanh: tanh,
    np.tanh: tanh,
    maths.mills_ratio: mills_ratio,
    maths.normal_quantile: normal_quantile,
    maths.rounded: np.rint,
}
