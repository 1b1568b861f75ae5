"""Each documented formula, against SciPy."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

from trustsim.agents.ais import classifier, solver
from trustsim.agents.choices import prospect
from trustsim.agents.choices._utility import utility_difference
from trustsim.agents.humans import bayes
from trustsim.agents.humans._perception import perceive
from trustsim.agents.humans._trust import heed_signal, update_counts
from trustsim.agents.signals import SILENT

GRID = np.r_[-10:0, 1:11] / 10
percepts, noises, shares = st.floats(-4, 4), st.floats(0.02, 10), st.floats(0, 1)


def weights(percept, sigma):
    return special.softmax(stats.norm.logpdf(percept, GRID, sigma))


def doubt(percept, sigma_h, sigma_ai):
    return weights(percept, sigma_h) @ stats.norm.sf(abs(GRID) / sigma_ai)


@given(percepts, noises, st.floats(0, 2))
def test_self_confidence(percept, sigma_h, sigma_m):
    expected = weights(percept, np.hypot(sigma_h, sigma_m))[:10].sum()
    assert perceive(percept, sigma_h, sigma_m).confidence == pytest.approx(expected, abs=1e-9)


@given(percepts, noises, noises, st.floats(0, 0.99))
def test_belief_and_its_slope(percept, sigma_h, sigma_ai, floor):
    found, slope = bayes.doubt_and_slope(perceive(percept, sigma_h, 0), sigma_ai, floor)
    k, step = 2 * (1 - floor), sigma_ai * 1e-6
    rise = doubt(percept, sigma_h, sigma_ai + step) - doubt(percept, sigma_h, sigma_ai - step)
    assert found == pytest.approx(k * doubt(percept, sigma_h, sigma_ai), rel=1e-8, abs=1e-100)
    assert slope == pytest.approx(-k * rise / (2 * step), rel=1e-4, abs=1e-100)


@given(percepts, st.floats(0.001, 100), noises, shares, st.booleans())
def test_the_compiled_step_matches_the_plain_one(one_step, percept, sigma_h, sigma_ai, alpha, right):
    percept, sigma_h, sigma_ai = (float(np.float32(value)) for value in (percept, sigma_h, sigma_ai))
    lane = one_step(percept=percept, sigma_h=sigma_h, sigma_ai=sigma_ai, alpha=alpha, outcome=right)
    # A percept's own rounding is magnified by 1/σ², so the tolerance is too.
    rounding = 2e-6 + 2e-8 / sigma_h**2
    assert lane["self_confidence"] == pytest.approx(weights(percept, sigma_h)[:10].sum(), abs=rounding)
    assert 1 - lane["belief"] == pytest.approx(doubt(percept, sigma_h, sigma_ai), abs=rounding)
    if sigma_h > 0.02:
        tail, slope = bayes.doubt_and_slope(perceive(percept, sigma_h, 0), sigma_ai, 0.5)
        expected = bayes.revised_noise(sigma_ai, alpha, tail - (not right), slope)
        assert lane["sigma_ai"] - sigma_ai == pytest.approx(
            expected - sigma_ai, rel=1e-3, abs=2e-7 * sigma_ai
        )


@given(st.floats(0.2001, 0.99999))
def test_the_solvers_noise_gives_its_accuracy(accuracy):
    noise = solver.prepare({"accuracy": np.array(accuracy)}, 5)["noise"]
    z = np.linspace(-9, 9, 721)
    gaps = (1 - np.arange(10)[:, None] / 10) / noise
    right = stats.norm.pdf(z) * np.prod([stats.norm.cdf(k * gaps - z) for k in range(1, 5)], axis=0)
    assert integrate.simpson(right, x=z).mean() == pytest.approx(accuracy, abs=1e-6)
    assert solver.prepare({"noise": noise}, 5)["accuracy"] == pytest.approx(accuracy, abs=1e-6)


@given(st.floats(0.001, 0.99999), st.integers(2, 1000))
def test_the_classifiers_ability_gives_its_accuracy(above_chance, options):
    chance = 1 / options
    accuracy = chance + (1 - chance) * above_chance
    ability = classifier.prepare({"accuracy": np.array(accuracy)}, options)["ability"]
    found = chance + (1 - chance) * special.expit(ability - 4.5 * np.arange(10) / 10).mean()
    assert found == pytest.approx(accuracy, abs=1e-6)


@given(shares, shares, st.tuples(*[st.floats(-50, 50)] * 5))
def test_expected_utility(p, c, pay):
    expected = p * pay[0] + (1 - p) * pay[1] - (c * pay[2] + (1 - c) * pay[3] - p * pay[4])
    assert utility_difference(p, c, pay) == pytest.approx(expected, abs=1e-9)


def test_signals_and_trust():
    assert heed_signal(0.6, SILENT, 1, 0.9) == 0.6
    assert heed_signal(0.6, 0.2, 0.5, 0.8) == pytest.approx(0.4 * 0.2 + 0.6 * 0.6)
    assert update_counts(6, 3, 0.7, 0, 2, 0.5) == pytest.approx((4 + 0.51, 2 + 0.98))
    assert update_counts(2, 1, SILENT, 0, 2, 0) == (2, 3)


@given(shares, shares)
def test_prospect_theory(p, c):
    pay = {"rely_right": 30, "rely_wrong": -30, "self_right": 10, "self_wrong": -5, "takeover": 5}
    trial = SimpleNamespace(confidence_in_ai=p, self_confidence=c, **{f"pay_{k}": v for k, v in pay.items()})
    me = SimpleNamespace(
        beta0=0.1, beta1=0.05, curvature=0.8, loss_aversion=2, weighting=0.6, loss_weighting=0.7
    )
    gains, losses = (lambda q, g=g: q**g / (q**g + (1 - q) ** g) ** (1 / g) for g in (0.6, 0.7))
    large, medium, small = 20 * (np.array([30, 10, 5]) / 20) ** 0.8
    relying = gains(p) * large - losses(1 - p) * 2 * large
    gain = relying - (gains(c) * medium - losses(1 - c) * 2 * small - losses(p) * 2 * small)
    assert prospect.choose(me, trial) == pytest.approx(special.expit(0.1 + 0.05 * gain))
