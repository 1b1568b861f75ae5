import itertools

import numpy as np
import pandas as pd
import particle_filter
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, ndtr

from trustsim.agents.distributions import LogNormal
from trustsim.sim import generate, run
from trustsim.sim.inference.likelihood import Likelihood
from trustsim.sim.inference.parameters import Parameters
from trustsim.sim.inference.specification import specify_unpooled
from trustsim.sim.inference.steps import make_steps, scenario_of
from trustsim.sim.io.tables.trials import read_trials


def evaluate(trials, model, traced=(), scenario=None, **values):
    defaults = {name: own.default for name, own in model.parameters.items() if own.prior}
    # One parameter must be free. Its prior is centred on its value.
    sigma_h = LogNormal(values.pop("sigma_h"), 0.1)
    fixed = {name: value for name, value in (defaults | values).items() if name != "sigma_h"}
    steps = make_steps(trials, model, scenario)
    parameters = Parameters.of(steps, fixed, {"sigma_h": sigma_h})
    likelihood = Likelihood(steps, parameters, specify_unpooled(steps, parameters).design)
    totals, trace = likelihood.run([0], np.zeros((1, 1, 1)), traced)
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


JUDGE = {"sigma_h": 0.7, "beta0": 0.4, "gain": 1.2, "lapse": 0.05, "alpha": 0.1, "confidence_spread": 0.15}


@pytest.mark.parametrize("explanation", [False, True])
def test_judge_is_forecast_as_it_was_simulated(human, explanation):
    """Two advisers, signals, and feedback only after relying. test_judge.py holds a run to the equations."""
    model = human("judge")
    values = {name: parameter.default for name, parameter in model.parameters.items() if parameter.prior}
    values |= JUDGE | {"agreement_rate": 0.05, "first_impression": 1.5}
    idle = ["anchoring"] if explanation else ["anchoring", "persuasion"]
    typed = {f"human.{name}": value for name, value in values.items() if name not in idle}
    design = {"scenario.feedback": "relied", "scenario.trials": 80, "scenario.explanation": explanation}
    design["scenario.advisers"] = {"a": {"accuracy": 0.8}, "b": {"accuracy": 0.65}}
    simulated = run(
        "scenario=advice", "policy=transparent", design, typed, people=1, seed=2, record="trials", draws=0
    ).trials
    columns = ["person", "trial", "adviser", "difficulty", "signal", "feedback", "self_confidence"]
    table = simulated[[*columns, "true_answer", "initial_answer", "ai_answer", "final_answer"]]
    trials = read_trials(table.assign(explanation=explanation)).frame
    assert 0 < trials["feedback"].mean() < 1
    forecast = evaluate(trials, model, ("forecast",), **values)[0]
    np.testing.assert_allclose(forecast, simulated["p_rely"], atol=1e-4)


@pytest.mark.parametrize(("options", "first_answer"), [(2, True), (2, False), (4, False)])
def test_judge_gives_each_outcome_its_simulated_frequency(human, options, first_answer):
    model, count = human("judge"), 40_000
    values = {name: own.default for name, own in model.parameters.items() if own.prior} | JUDGE
    idle = ("heed", "levelling", "habituation", "persuasion", *["anchoring"] * first_answer)
    typed = {f"human.{name}": own for name, own in values.items() if name not in idle}
    typed |= {"scenario.options": options, "ai.error_correlation": 0}
    design = ("scenario=advice", "scenario.trials=1", "scenario.difficulty=0.4", "ai.accuracy=0.6")
    made = generate(
        *design, typed, {"scenario.first_answer": first_answer}, people=count, ratings=False, seed=1
    )
    trials = read_trials(made.trials).frame
    scenario, wrong = scenario_of(trials, model), trials.query("ai_correct == 0")
    outcomes = wrong.groupby(["followed", "team_correct", *["human_correct"] * first_answer])
    assert len(outcomes) == (4 if first_answer else 2 + (options > 2))
    forecasts = {}
    for _, rows in outcomes:
        log_chance, forecast = evaluate(rows.head(1), model, ("log_trial", "forecast"), scenario, **values)[
            :, 0
        ]
        share = len(rows) / len(wrong)
        assert np.exp(log_chance) == pytest.approx(share, abs=4 * np.sqrt(share * (1 - share) / len(wrong)))
        # The final answer plays no part in its own forecast.
        first = rows["human_correct"].fillna(-1).iloc[0]
        assert forecasts.setdefault(first, forecast) == pytest.approx(forecast, abs=1e-6)
