"""The quick approximation, where a plain Gaussian or a plain slope would mislead it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from trustsim.sim import fit, fit_people, generate
from trustsim.sim.inference import rounds
from trustsim.sim.inference.cross_validation import cross_validate
from trustsim.sim.io.tables.trials import read_trials

ESTIMATING = {"scenario.task": Path(__file__).parents[3] / "examples/estimating_task.py"}
QUICK = {"sample": False, "held_out": False, "seed": 1}
THRESHOLD = """
from trustsim.agents import Human, Parameter
from trustsim.agents.distributions import Normal

class Me(Human):
    cut = Parameter("the difficulty above which the person mostly relies", 0.5, -5, 5, prior=Normal(0.5, 0.2))

def believe(me):
    return 0.7

def choose(me, trial):
    return 0.9 if trial.difficulty > me.cut else 0.1
"""


def estimates(**truth):
    settings = {f"human.{name}": value for name, value in truth.items()} | {"scenario.trials": 30}
    return generate(ESTIMATING, settings, people=20, seed=1).trials


def with_items(people):
    design = "scenario=advice", "scenario.items=10", "scenario.trials=20"
    return read_trials(generate(*design, people=people, ratings=False, seed=1).trials).frame


@pytest.mark.parametrize(("spread", "jitter"), [(100, 30), (500, 300), (0.3, 0.05), (1, 50)])
def test_numbers_far_from_the_priors_are_reached(spread, jitter):
    result = fit(ESTIMATING, data=estimates(spread=spread, jitter=jitter), **QUICK)
    assert result.models["settled"].all()
    # The log of an SD from 600 numbers has a standard error of 1/√1200. The far prior pulls by one more.
    medians = result.population.set_index("parameter")["median"][["spread", "jitter"]]
    np.testing.assert_allclose(np.log(medians), np.log([spread, jitter]), atol=5 / np.sqrt(1200))


def test_a_fit_that_is_still_on_its_way_has_not_converged(monkeypatch):
    monkeypatch.setattr(rounds, "MOST_ROUGH_ROUNDS", 1)
    assert not fit(ESTIMATING, data=estimates(spread=500, jitter=300), **QUICK).models["settled"].any()


def test_a_threshold_is_found_though_the_likelihood_has_no_slope_in_it(tmp_path):
    (model := tmp_path / "threshold.py").write_text(THRESHOLD)
    settings = "population=wide", "human.cut=0.25", "scenario.trials=40"
    trials = generate(*settings, human=model, people=20, ratings=False, seed=1).trials
    cut = fit(data=trials, human=model, **QUICK).population.set_index("parameter").loc["cut"]
    # Difficulties come in tenths, so the trials say only which tenth the threshold is in.
    assert 0.2 < cut["median"] < 0.3


def test_neither_the_order_of_people_nor_the_threads_change_a_fit(human):
    trials = with_items(people=8)
    backward = pd.concat([rows for _, rows in trials.groupby("person")][::-1])
    usual, threaded, turned = (
        fit_people(table, human("rw"), sample=False, workers=workers)
        for table, workers in ((trials, 1), (trials, 2), (backward, 1))
    )
    np.testing.assert_array_equal(threaded.z, usual.z)
    np.testing.assert_allclose(turned.population.coefficients, usual.population.coefficients, atol=0.01)
    assert turned.total_log_evidence == pytest.approx(usual.total_log_evidence, abs=0.02)


@pytest.mark.parametrize("people", [1, 2, 4])
def test_fewer_people_than_folds_are_forecast(human, people):
    trials = with_items(people)
    forecast = cross_validate(fit_people(trials, human("rw"), sample=False)).forecast
    assert ((forecast > 0) & (forecast < 1))[trials["relied"].notna()].all()
