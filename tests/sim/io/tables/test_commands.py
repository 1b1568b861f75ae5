"""What the reader settles or doubts reaches the commands that read a table."""

import numpy as np
import pandas as pd
import pytest

from trustsim.sim import InputError, fit, run, train, validate


@pytest.fixture
def grades():
    """Five ordered grades, which are only ever missed by one."""
    rng = np.random.default_rng(1)
    truth = rng.integers(1, 6, 240)
    first, advice = (truth + rng.integers(-1, 2, (2, 240))).clip(1, 5)
    answers = {"true_answer": truth, "initial_answer": first, "ai_answer": advice}
    answers["final_answer"] = np.where(rng.random(240) < 0.5, first, advice)
    return pd.DataFrame({"person": np.arange(240) // 40, "trial": np.arange(240) % 40, **answers})


@pytest.mark.parametrize("command", [fit, validate, train])
def test_each_command_refuses_estimates_and_hears_of_the_options(command, grades):
    with pytest.raises(InputError, match="numeric estimates"):
        command(data=grades)
    grades.loc[1, "trial"] = 0  # A fault that is met later spares the test a fit.
    with pytest.raises(InputError, match="trial 0 twice"):
        command("scenario.options=5", data=grades)


@pytest.mark.parametrize("options", [5, 7])
def test_a_replay_has_the_stated_options(grades, options):
    replay = "scenario=recorded", {"scenario.data": grades}
    with pytest.raises(InputError, match="numeric estimates"):
        run(*replay)
    trials = run(*replay, f"scenario.options={options}", people=60, seed=1, record="trials").trials
    assert trials["initial_answer"].nunique() == options


@pytest.mark.parametrize("options", [2, 3])
def test_nobody_in_a_replay_agrees_with_advice_that_is_a_pass(options):
    truth, first, advice = np.random.default_rng(1).choice(list("abc")[:options], (3, 200))
    advice = np.where(np.arange(200) % 4, advice, "unsure")
    answers = {"true_answer": truth, "initial_answer": first, "ai_answer": advice, "final_answer": first}
    data = pd.DataFrame({"person": "s1", "trial": range(200)} | answers)
    replay = run(
        "scenario=recorded", "scenario.first_answers=recorded", {"scenario.data": data}, people=2, seed=1
    )
    assert replay.summary.agreement[0] == pytest.approx((first == advice).mean())
