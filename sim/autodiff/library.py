"""What library functions do to symbols. They use the trial loop's own `fastmath`, and so give its numbers."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from ...agents import maths
from ..engine.compiling import fastmath, intrinsics
from .graph import FLOAT, INTEGER, Node, as_float, node, where


def _whole(x: Any) -> Any:
    return x if x.type == INTEGER else where(x < 0.0, -np.floor(-x), np.floor(x))


def _power(base: Any, exponent: Any) -> Any:
    """A whole power is multiplied out, by repeated squaring, since its base may be negative."""
    if isinstance(exponent, Node) or not float(exponent).is_integer():
        return np.exp(exponent * np.log(base))
    if exponent < 0:
        return 1.0 / _power(base, -exponent)
    if exponent == 0:
        return 1.0
    return _power(base * base, exponent // 2) * (base if exponent % 2 else 1.0)


def _extreme(choose: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda first, *others: reduce(choose, (first, *others) if others else first)


DIRECT: dict[Any, Callable[..., Any]] = {
    min: _extreme(lambda a, b: where(b < a, b, a)),
    max: _extreme(lambda a, b: where(b > a, b, a)),
    float: as_float,
    np.float32: as_float,
    int: _whole,
    np.int32: _whole,
    round: np.rint,
    math.sqrt: np.sqrt,
    math.floor: np.floor,
    math.fabs: np.abs,
    math.pow: _power,
    np.power: _power,
    intrinsics.bits_of: lambda x: node("bits", INTEGER, x),
    intrinsics.float_with_bits: lambda bits: node("from bits", FLOAT, bits),
}
"""Each is called in place of its key, where an argument is a symbol."""

TRACED: dict[Any, Callable[..., Any]] = fastmath.REPLACEMENTS | {
    np.minimum: fastmath.smaller,
    np.maximum: fastmath.larger,
    np.clip: maths.clip,
    special.expit: maths.logistic,
    special.logit: maths.logit,
    special.ndtr: maths.normal_cdf,
}
"""Each is traced in place of its key."""

SLOPES: dict[Any, Callable[[Any, Any], Any]] = {
    fastmath.exp: lambda x, value: value,
    fastmath.positive_log: lambda x, value: 1.0 / x,
    maths.normal_cdf: lambda x, value: maths.NORMAL_PEAK * np.exp(-0.5 * x * x),
}
"""The derivatives of functions that work on bits, or whose derivative is cheaper than their steps'."""
