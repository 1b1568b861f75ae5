"""A model's prior from real studies: inherited by a subclass, or built for a user's own model."""

import runpy
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from trustsim.agents.distributions import Normal
from trustsim.scenarios.empirical import Experience
from trustsim.sim import InputError, find_model, fit, generate, run
from trustsim.sim.config.fitted_populations import entry_from_studies

SCRIPT = Path(__file__).parents[3] / "scripts/rebuild_empirical.py"
SUBCLASS = """
from trustsim.agents.humans import judge
from trustsim.agents.humans.judge import *

class Me(judge.Me):
    pass
"""
STEADY = """
from pathlib import Path

from trustsim.agents import Human, Parameter
from scipy.special import ndtr
from trustsim.agents.distributions import Normal
from trustsim.scenarios.empirical import Experience
from trustsim.sim.config.fitted_populations import entry_from_studies
from trustsim.agents.maths import logistic

class Me(Human):
    STUDIES = Path(__file__).with_name("steady.yaml")
    lean = Parameter("log odds of relying", 0, -20, 20, prior=Normal(0, 2), is_bias=True)

def believe(me):
    return 0.7

def choose(me, trial):
    return logistic(me.lean)
"""


@cache
def script():
    return runpy.run_path(str(SCRIPT))


def test_a_subclass_of_judge_gets_the_same_fit(tmp_path):
    (tmp_path / "mine.py").write_text(SUBCLASS)
    trials = generate("scenario=advice", "scenario.trials=30", people=10, ratings=False, seed=1).trials
    theirs, ours = (
        fit(data=trials, human=human, held_out=False, seed=1, sample=False).population.drop(columns="model")
        for human in ("judge", tmp_path / "mine.py")
    )
    pd.testing.assert_frame_equal(ours, theirs)


def test_a_model_names_its_bias(tmp_path):
    (tmp_path / "steady.py").write_text(STEADY)
    assert find_model("human", {"model": str(tmp_path / "steady.py")}).bias == "lean"
    assert (
        find_model("human", {"model": "judge"}).bias == find_model("human", {"model": "rw"}).bias == "beta0"
    )


@pytest.mark.slow
def test_the_script_gives_a_users_model_the_people_of_its_studies(tmp_path):
    model = tmp_path / "steady.py"
    model.write_text(STEADY)
    with pytest.raises(InputError, match="rebuild_empirical"):
        run(human=model, population="empirical")

    studies = []
    for seed in range(3):
        people = {
            "human": model,
            "population": "wide",
            "human.lean": {"dist": "normal", "mean": 1.5, "sd": 0.5},
        }
        made = generate(people, people=30, ratings=False, seed=seed).trials
        made.assign(arm=made.person.factorize()[0] % 2).to_csv(tmp_path / f"{seed}.csv", index=False)
        studies += ["--study", f"{seed}.csv:arm"]
    subprocess.run([sys.executable, SCRIPT, tmp_path, "--human", model, *studies], check=True)

    lean = run(human=model, people=2000, record="people", seed=1).people.lean
    # Each study's mean has a standard error of about 0.1, and three are pooled.
    assert lean.mean() == pytest.approx(1.5, abs=4 * 0.1 / 3**0.5)
    notes = fit(data=tmp_path / "0.csv", human=model, held_out=False, seed=1, sample=False).notes
    assert any("real studies: 1, 2." in note for note in notes)

    model.write_text(STEADY.replace("Normal(0, 2)", "Normal(1, 2)"))
    with pytest.raises(InputError, match="prior of lean has changed"):
        run(human=model)


@given(estimate=st.floats(-2, 2), error=st.floats(0.1, 1), mean=st.floats(-1, 1), sd=st.floats(0.5, 2))
def test_a_studys_figure_owes_nothing_to_the_prior_that_it_was_fitted_under(estimate, error, mean, sd):
    variance = 1 / (error**-2 + sd**-2)
    draws = variance * (estimate / error**2 + mean / sd**2) + variance**0.5 * np.array([-1, 1])
    assert script()["without_prior"](draws, Normal(mean, sd)) == pytest.approx([estimate, error], abs=1e-6)


def test_a_study_that_only_returns_the_prior_gives_no_figure():
    assert script()["without_prior"](np.array([-0.3, 1.1]), Normal(0.4, 0.7)) is None


def test_a_parameter_that_the_model_never_reads_cannot_be_swept(tmp_path):
    (tmp_path / "steady.py").write_text(STEADY)
    with pytest.raises(InputError, match="never reads beta0"):
        run("population=wide", "human.beta0=0,3", human=tmp_path / "steady.py")


@given(st.text("abcdefgh", min_size=1, max_size=6))
def test_the_first_draws_of_a_parameter_have_its_whole_spread(name):
    centres = np.ravel(entry_from_studies(name, Normal(0, 1), Experience(Normal(0, 1)))["centres"])
    # Random draws would have standard errors of 0.1 and 0.07.
    assert abs(centres[:100].mean()) < 0.06 and abs(centres[:100].std() - 1) < 0.1
    assert list(np.sort(ndtr(centres[:20]) * 20).astype(int)) == list(range(20))
