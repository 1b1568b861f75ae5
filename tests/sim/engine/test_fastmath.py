import numpy as np
import pytest
from scipy import special

from trustsim.agents import maths
from trustsim.sim.engine.compiling import fastmath
from trustsim.sim.engine.compiling.cache import compile_kernel


def evaluate(xs, out):
    for i in range(len(xs)):
        out[0, i] = maths.exp(xs[i])
        out[1, i] = maths.log(xs[i])
        out[2, i] = maths.normal_cdf(xs[i])
        out[3, i] = maths.logistic(xs[i])
        out[4, i], out[5, i] = fastmath.half_turn(xs[i])
        out[6, i] = maths.normal_quantile(xs[i])


def compiled(row, xs):
    xs = np.asarray(xs, dtype=np.float32)
    out = np.empty((7, len(xs)), dtype=np.float32)
    compile_kernel(evaluate, "f4[::1], f4[:,::1]")(xs, out)
    return xs.astype(float), out[row].astype(float)


@pytest.mark.parametrize(
    ("row", "xs", "exact", "rtol", "atol"),
    [
        (0, np.linspace(-80, 80, 20_001), np.exp, 1e-6, 0),
        (1, np.geomspace(1e-30, 1e30, 20_001), np.log, 5e-7, 0),
        (2, np.linspace(-8, 8, 20_001), special.ndtr, 0, 6e-7),
        (2, np.linspace(-8, 0, 20_001), special.ndtr, 1.5e-4, 0),
        (3, np.linspace(-60, 60, 20_001), special.expit, 1e-6, 0),
        (4, np.linspace(-0.5, 0.5, 20_001), lambda x: np.sin(np.pi * x), 0, 3e-7),
        (5, np.linspace(-0.5, 0.5, 20_001), lambda x: np.cos(np.pi * x), 0, 3e-7),
        (6, special.expit(np.linspace(-17, 16, 20_001)), special.ndtri, 0, 4e-5),
    ],
)
def test_accuracy(row, xs, exact, rtol, atol):
    xs, found = compiled(row, xs)
    np.testing.assert_allclose(found, exact(xs), rtol=rtol, atol=atol)


def test_edges():
    assert np.isfinite(compiled(0, [-1e30, 1e30])[1]).all()
    np.testing.assert_array_equal(compiled(1, [0, -1, 1])[1], [-np.inf, np.nan, 0])


def test_the_callers_floating_point_mode_is_restored():
    compiled(0, [1])
    assert np.float32(1e-38) / np.float32(100) > 0
