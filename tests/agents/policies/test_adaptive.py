import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtri

from trustsim.sim import run
from trustsim.sim.config.plan import make_plan
from trustsim.sim.engine.simulate import simulate
from trustsim.sim.workflows import request_for

IMAGES = ("scenario=images", "seed=7")


def traced(*overrides, people=400, state="offset"):
    setup = make_plan(request_for("run", [*IMAGES, "policy=adaptive", *overrides])).batches[0].setup
    trace = simulate(setup, range(people), trace=[f"policy.{state}", "signal"]).trace
    return trace[f"policy.{state}"][0], trace["signal"][0]


def gain_on_fixed(*overrides):
    people = run(*IMAGES, "policy=fixed,adaptive", "record=people", *overrides, people=3000).people
    gain = np.diff(people.pivot(index="person", columns="policy", values="score")[["fixed", "adaptive"]])
    return gain.mean(), gain.std() / np.sqrt(len(gain))


@pytest.mark.parametrize("feedback", ["always", "relied"])
@pytest.mark.parametrize("bias", [-2, 0, 2])
def test_it_learns_to_cancel_the_bias(bias, feedback):
    offset, _ = traced(f"ai.bias={bias}", "scenario.trials=600", f"scenario.feedback={feedback}")
    last = offset[:, -1]
    # Its memory is finite, so the start keeps a small pull.
    assert abs(last.mean() + bias) < 0.1 + 4 * last.std() / np.sqrt(len(last))


@pytest.mark.parametrize("auroc", [0.78, 0.97])
@pytest.mark.parametrize("bias", [-2, 1])
def test_it_learns_how_well_confidence_separates_right_from_wrong(auroc, bias):
    gap, _ = traced(f"ai.auroc={auroc}", f"ai.bias={bias}", "scenario.trials=400", state="gap")
    last = gap[:, -1]
    # The start's pull and the limit on logit(c) leave a small error.
    assert abs(last.mean() - 2 * ndtri(auroc) ** 2) < 0.2 + 4 * last.std() / np.sqrt(len(last))


@pytest.mark.parametrize("cell", ["ai.bias=-2", "ai.bias=2", "scenario.difficulty=0.9"])
def test_it_beats_fixed_where_confidence_is_off(cell):
    gain, error = gain_on_fixed(cell)
    assert gain > 5 * error


@pytest.mark.parametrize("ai", ["aware", "unaware"])
def test_it_loses_little_where_confidence_is_calibrated(ai):
    gain, error = gain_on_fixed(f"ai={ai}", "ai.bias=0")
    assert gain > -0.01 - 3 * error


def test_without_hedging_it_only_asks_or_does_not():
    assert set(np.unique(traced("policy.hedge=0")[1])) == {0, 1}
    graded = traced()[1] % 1 > 0
    assert graded[:, :10].mean() > graded[:, -10:].mean() > 0


def test_every_signal_that_leans_toward_asking_counts_as_an_ask():
    _, signal = traced("ai=unaware")
    summary = run(*IMAGES, "policy=adaptive", "ai=unaware", people=400).summary
    assert summary["ask_rate"].item() == pytest.approx((signal < 0.5).mean())
    assert 0.05 < summary["ask_rate"].item() < 0.5


@settings(max_examples=25)
@given(
    st.sampled_from([-20, 0, 20]),
    st.sampled_from([0.5, 0.9, 0.999999]),
    st.sampled_from([0.101, 0.99999]),
    st.sampled_from([0, 0.5, 1]),
    st.sampled_from([0, 1, 100]),
    st.sampled_from([0.01, 0.99]),
)
def test_extreme_settings_still_give_signals(bias, auroc, accuracy, threshold, hedge, expected):
    ai = {"ai.bias": bias, "ai.auroc": auroc, "ai.accuracy": accuracy}
    policy = {"policy.threshold": threshold, "policy.hedge": hedge, "policy.expected_accuracy": expected}
    offset, signal = traced(ai, policy, "scenario.trials=1500", people=16)
    assert np.isfinite(offset).all()
    assert ((signal == 0) | (signal >= 0.5) & (signal <= 1)).all()
