# pyright: reportCallIssue=false
"""Single-precision forms of library functions that vectorise, which calls into libm do not.

The coefficients are minimax fits. Each function is within a few units in the last place.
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
    f = x * LOG2_E - (shifted - ROUNDER)
    series = 0.05550733746 + f * (0.00967151297 + f * 0.00132647274)
    series = 1.0 + f * (0.69314697760 + f * (0.24022242080 + f * series))
    return float_with_bits(np.int32(bits_of(series) + (bits_of(shifted) << 23)))


def positive_log(x: Any) -> Any:
    exponent = np.int32(bits_of(x) - ROOT_HALF_BITS) >> 23
    m = float_with_bits(np.int32(bits_of(x) - (exponent << 23))) - 1.0
    series = 0.19906881968 + m * (-0.17243227422 + m * (0.16180513250 - m * 0.10082385095))
    series = 1.0 + m * (-0.50000323441 + m * (0.33334714933 + m * (-0.24971228227 + m * series)))
    return m * series + np.float32(np.int32(exponent)) * LN_2


def log(x: Any) -> Any:
    x = np.float32(x)
    return positive_log(x) if x > 0.0 else -math.inf if x == 0.0 else math.nan


def tanh(x: Any) -> Any:
    """Accurate in absolute terms only."""
    return 1.0 - 2.0 / (1.0 + exp(2.0 * x))


def mills_ratio(x: Any) -> Any:
    x = np.float32(x)
    above = 1.25331386895 + x * (0.88310168172 + x * (0.28590927109 + x * 0.03953138855))
    below = 1.0 + x * (1.50248655257 + x * (0.92702729055 + x * (0.28560897118 + x * 0.03954016097)))
    return above / below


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
    maths.rounded: np.rint,
}
