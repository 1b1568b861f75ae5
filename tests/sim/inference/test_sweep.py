"""The traced filter gives the compiled filter's likelihood, and the slopes of its differences."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from trustsim import sim
from trustsim.sim.inference import sweep
from trustsim.sim.inference.differentiation import by_differences, slope_function
from trustsim.sim.inference.pooling import Pooled
from trustsim.sim.inference.sweep import Sweep

ADVISERS = "scenario.advisers={good:{accuracy:0.9},fair:{accuracy:0.75},bad:{accuracy:0.6}}"
GRUDGE = str(Path(__file__).parents[3] / "examples/grudge_human.py")
CASES = {
    "items and ratings": ("judge", ["scenario=advice", "scenario.items=9", "policy=transparent"], [], {}),
    "no first answers": (
        "judge",
        ["scenario=advice", "scenario.items=9"],
        ["initial_answer", "self_confidence"],
        {},
    ),
    "advisers": ("judge", ["scenario=advice", ADVISERS], [], {}),
    "effects": ("bayes", ["scenario=ding2025"], ["trust"], {"effects": {"alpha": "block", "beta0": "trial"}}),
    "a value for each person": (
        "rw",
        ["scenario=ding2025"],
        [],
        {"fixed": {"beta1": np.linspace(0.1, 0.3, 7)}},
    ),
    "a user's model": (GRUDGE, ["scenario=ding2025"], [], {}),
}


def prepared(model, settings, dropped=(), options={}):  # noqa: B006
    """Returns the differences and the items' scales of seven people, who stop after different trials."""
    trials = sim.generate(*settings, "scenario.trials=9", people=7, ratings=True, seed=1).trials
    trials = trials[
        trials.groupby("person").cumcount(ascending=False) >= trials.groupby("person").ngroup() % 3
    ]
    trials = sim.read_trials(trials.drop(columns=list(dropped))).frame
    people = trials["person"].unique()
    fixed = {name: dict(zip(people, each, strict=True)) for name, each in options.get("fixed", {}).items()}
    human = sim.find_model("human", {"model": model})
    fit = sim.fit_people(trials, human, sample=False, **options | {"fixed": fixed})
    return Pooled.of(fit, 1).differences, fit.items.scales if fit.items else np.zeros(0)


def arbitrary_state(differences):
    likelihood, rng = differences.likelihood, np.random.default_rng(2)
    shapes = (likelihood.design.coordinates, 7), (differences.effects, len(likelihood.steps.items))
    return [rng.normal(0, 0.4, (4, *shape)).astype(np.float32) for shape in shapes]


@pytest.mark.parametrize("case", CASES)
def test_the_sweep_agrees_with_differences_of_the_filter_on_any_number_of_threads(case, monkeypatch):
    monkeypatch.setattr(sweep, "_LEAST_ROWS", 1)
    differences, scales = prepared(*CASES[case])
    state = arbitrary_state(differences)
    with ThreadPoolExecutor(2) as threads:
        one, two = (slope_function(differences, scales, threads, workers) for workers in (1, 2))
        assert isinstance(two, Sweep) and len(two.parts) == 2
        exact, threaded = one(*state), two(*state)
        rough = by_differences(differences, scales, threads, 1, *state)
    np.testing.assert_equal(exact, threaded)
    np.testing.assert_allclose(exact.log_likelihoods, rough.log_likelihoods, rtol=1e-3)
    for ours, theirs in zip(exact[1:], rough[1:], strict=True):
        # A difference that straddles a kink in the model is neither of its two slopes.
        assert not ours.size or np.isclose(ours, theirs, rtol=0.02, atol=0.01).mean() > 0.98


@pytest.mark.parametrize(
    "line", ["while p > 0.9:\n        p *= 0.9", "p = 0.9 if trial.self_confidence < me.limit else p"]
)
def test_a_model_with_no_exact_gradient_takes_differences(line, tmp_path):
    (tmp_path / "odd.py").write_text(f"""
from trustsim.agents import Human, Parameter
from trustsim.agents.distributions import Normal
from trustsim.agents.maths import logistic

class Me(Human):
    limit = Parameter("a threshold", 0.7, -5, 5, prior=Normal(0.7, 0.15))

def believe(me):
    return 0.7

def choose(me, trial):
    p = logistic(me.beta0)
    {line}
    return p
""")
    differences, scales = prepared(str(tmp_path / "odd.py"), ["scenario=advice"])
    with ThreadPoolExecutor(1) as threads:
        slopes = slope_function(differences, scales, threads, 1)
        assert not isinstance(slopes, Sweep)
        assert np.abs(slopes(*arbitrary_state(differences)).of_people).max() > 0.1
