import itertools

import numpy as np
import pandas as pd
import particle_filter
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, ndtr

from trustsim.agents.distributions import LogNormal, Normal
from trustsim.sim import run
from trustsim.sim.inference.likelihood import Likelihood
from trustsim.sim.inference.steps import make_steps


def evaluate(trials, model, traced=(), **values):
    priors = {name: LogNormal(1, 1) if name != "handicap" else Normal(0, 1) for name in values}
    likelihood = Likelihood(make_steps(trials, model, None, None, True), model, {}, priors)
    totals, trace = likelihood.run([0], {name: np.array([[value]]) for name, value in values.items()}, traced)
    return trace[..., 0] if traced else totals[0, 0]


@pytest.mark.parametrize(
    ("changes", "hidden"),
    [
        ({}, None),
        ({"sigma_h": 0.12, "alpha": 0.2, "beta1": 0.3}, None),
        ({"sigma_m": 0.3, "handicap": 0.2}, None),
        ({"sigma_m": 0.03}, None),
        ({}, "human_correct"),
        ({}, "difficulty"),
        ({}, "relied"),
    ],
)
def test_the_likelihood_matches_a_particle_filter(simulated, human, changes, hidden):
    values = {"sigma_h": 0.4, "alpha": 0.05, "beta0": 0.2, "beta1": 0.15} | changes
    trials, _ = simulated({f"human.{name}": value for name, value in values.items()}, people=1)
    if hidden:
        trials.loc[::2, hidden] = np.nan
    exact = particle_filter.log_likelihood(trials, np.random.default_rng(0), **values)
    # The filter's own SD is under 0.1 nat; the rest is the price of carrying one mean state over 300 trials.
    assert evaluate(trials, human(), **values) == pytest.approx(exact, abs=0.5)


def test_solo_trials_have_a_closed_form(simulated, human):
    trials = simulated(people=1)[0].query("block == 'solo'")
    expected = np.log(ndtr((2 * trials["human_correct"] - 1) * (1 - trials["difficulty"]) / 0.3)).sum()
    assert evaluate(trials, human(), sigma_h=0.3, alpha=0.1, beta0=0, beta1=0.1) == pytest.approx(
        expected, abs=1e-3
    )


def test_signals_feedback_and_trust_follow_the_simulation(human):
    values = {"sigma_h": 0.4, "alpha": 0.1, "beta0": -2.0, "beta1": 0.1}
    typed = {f"human.{name}": value for name, value in values.items()}
    settings = ("human=rw", "policy=transparent", "scenario.feedback=relied")
    trials = run(*settings, typed, people=1, seed=3, record="trials").trials
    trace = evaluate(trials, human("rw"), ("confidence_in_ai", "trust", "expectation"), **values)
    assert 0.1 < trials["feedback"].mean() < 0.9
    np.testing.assert_allclose(trace.T, trials[["confidence_in_ai", "trust", "expectation"]], atol=1e-4)


@settings(max_examples=15)
@given(st.floats(0, 1), st.floats(0.05, 2), st.floats(-3, 3), st.sampled_from(["bayes", "extended"]))
def test_the_chances_of_all_outcomes_sum_to_one(human, difficulty, sigma_h, beta0, name):
    total = 0
    for correct, relied in itertools.product((0, 1), repeat=2):
        # The first trial's answer and choice went unobserved.
        columns = {"human_correct": [np.nan, correct], "relied": [np.nan, relied], "ai_correct": 1.0}
        trials = pd.DataFrame({"person": "a", "difficulty": difficulty, **columns})
        values = {each: p.default for each, p in human(name).parameters.items() if p.prior}
        total += np.exp(evaluate(trials, human(name), **values | {"sigma_h": sigma_h, "beta0": beta0}))
    assert total == pytest.approx(1, abs=1e-4)


def test_an_outcome_that_was_shown_but_not_recorded_is_averaged(human):
    columns = {"ai_correct": [1, 0, np.nan], "relied": 1.0, "human_correct": 1.0, "difficulty": 0.5}
    trials = pd.DataFrame({"person": "a", **columns})
    belief = evaluate(trials, human("rw"), ("expectation",), sigma_h=0.4, alpha=0.5, beta0=0, beta1=0.1)[0]
    assert belief[2] == pytest.approx((belief[1] + 2.5 / 4) / 2, abs=1e-5)


def test_extended_follows_its_equation(human):
    values = {"sigma_h": 0.4, "beta0": 0.3, "beta1": 0.05, "heed": 1, "alpha": 0.2, "first_belief": 0.6}
    values |= {"ai_weight": 2, "self_weight": 0, "ease_bias": 1.5, "stickiness": 0.8}
    trials = pd.DataFrame({"person": "a", "difficulty": [0.1, 0.8], "ai_correct": 0.0, "relied": 1.0})
    belief, habit = np.array([0.6, 0.48]), np.array([0, 0.3])
    gain = 60 * (0.75 + 2 * (belief - 0.75)) - 30 - 5
    expected = expit(0.3 + 0.05 * gain + 1.5 * (0.5 - trials["difficulty"]) + 0.8 * habit)
    np.testing.assert_allclose(
        evaluate(trials, human("extended"), ("forecast",), **values)[0], expected, rtol=1e-4
    )
