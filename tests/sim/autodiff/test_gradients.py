"""Compiled gradients, against the plain Python function and its differences."""

import ctypes
import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from trustsim.agents.maths import clip, exp, log, logit, normal_between, normal_quantile, power, sqrt
from trustsim.sim.autodiff.adjoints import gradient
from trustsim.sim.autodiff.graph import Untraceable, interpolate, symbol
from trustsim.sim.autodiff.machine_code import WIDTH, Place, compile_stores
from trustsim.sim.autodiff.tracing import Tracer


def arithmetic(x, y):
    return (x - 2 * y) / (1.5 + x**2) - abs(y) * sqrt(1.0 + y * y) + 2.0**x - (-x) ** 3


def whole_powers(x, y):
    return (x - 3) ** -2 + (y / 2) ** 11 + (x / 2) ** 10.0 + y**0


def library(x, y):
    chance = clip(expit(x), 0.2, 0.9)
    return logit(chance) + normal_quantile(chance) * math.tanh(y) + log(normal_between(-3.0, exp(x + y)))


def undefined_where_not_taken(x, y):
    return (
        (log(x) * sqrt(x) if x > 0.1 else y)
        + power(max(y, 0.0), 1.5)
        + (1.0 / (x - x * x) if x < -0.1 else 0)
    )


def statements(x, y, weights=(0.5, -1.0, 2.0)):
    total, sign = 0.0, 1.0
    for weight in weights:
        if x * weight > 0.3 and not -1 < y < 0:
            total += weight * y
        elif y > 1 or x > 1:
            sign, total = -sign, total * x
    if total > 1:
        return sign * total
    return sum(x * y * k for k in range(3)) + (x > y) * y


def tabulated(x, y):
    return y * (np.sin(x) if isinstance(x, float) else interpolate(x, np.sin, 3))


@cache
def compiled(function):
    x, y = symbol(0), symbol(1)
    result = function(x, y) if function is tabulated else Tracer().call(function, x, y)
    slopes = gradient([(result, 1.0)], {0, 1})
    stores = [(Place(1, at), value) for at, value in enumerate((result, slopes[0], slopes[1]))]
    return compile_stores(stores, lambda name: Place(0, name))


@pytest.mark.parametrize(
    "function", [arithmetic, whole_powers, library, undefined_where_not_taken, statements, tabulated]
)
@given(seed=st.integers(0, 2**32))
def test_the_value_and_the_gradient_are_those_of_the_function(function, seed):
    points = np.random.default_rng(seed).uniform(-2, 2, (2, WIDTH)).astype(np.float32)
    results = np.empty((3, WIDTH), np.float32)
    call = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(compiled(function).address)
    call(points.ctypes.data, results.ctypes.data, None)
    for (x, y), ours in zip(points.T.tolist(), results.T, strict=True):
        here = function(x, y)
        exact = here, (function(x + 1e-8, y) - here) / 1e-8, (function(x, y + 1e-8) - here) / 1e-8
        # A table's slope is that of a chord 1/256 long, and Φ⁻¹ is a polynomial that errs by 4e-5.
        np.testing.assert_allclose(ours, exact, rtol=5e-3, atol=5e-3)
        assert ours[0] == pytest.approx(here, rel=1e-5, abs=1e-4)


def endless(x):
    while x > 1:
        x /= 2
    return x


def mutating(x):
    values = np.zeros(1)
    if x > 0:
        values.fill(1.0)
    return values[0]


def unknown_function(x):
    return np.arctan(x)


@pytest.mark.parametrize("function", [endless, mutating, unknown_function])
def test_what_a_graph_cannot_hold_is_refused(function):
    with pytest.raises(Untraceable):
        Tracer().call(function, symbol(0))
