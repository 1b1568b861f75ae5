import arviz
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from trustsim.sim.inference.chains import Diagnostics
from trustsim.sim.inference.diagnostics import bulk_ess, r_hat, tail_ess


@given(st.integers(0, 2**32), st.floats(-0.7, 0.9), st.floats(0, 1), st.integers(100, 301))
def test_the_diagnostics_are_those_of_arviz(seed, autocorrelation, offset, count):
    noise = np.random.default_rng(seed).standard_normal((4, count))
    draws = np.exp(lfilter([1], [1, -autocorrelation], noise) + offset * np.arange(4)[:, None])
    np.testing.assert_allclose(r_hat(draws[None]), arviz.rhat(draws), rtol=1e-9)
    # The two may end the sum of autocorrelations a lag apart.
    np.testing.assert_allclose(bulk_ess(draws[None]), arviz.ess(draws), rtol=0.02)
    np.testing.assert_allclose(tail_ess(draws[None]), arviz.ess(draws, method="tail"), rtol=0.02)


def test_chains_that_never_move_have_not_converged():
    stuck = np.arange(4.0)[None, :, None] + np.zeros(100)
    assert r_hat(stuck) > 2 and bulk_ess(stuck) < 10


def test_slow_chains_go_on_for_a_while_and_stuck_ones_are_given_up():
    def is_given_up(ess, iterations):
        return Diagnostics(np.array([1.1]), np.array([ess]), np.array([ess])).are_final(400, iterations)

    assert is_given_up(8, 1200) and not is_given_up(8, 1100)
    assert not is_given_up(58, 1200) and is_given_up(58, 2000)
    assert is_given_up(1000, 9000)
