"""A task's own fields can be simulated, supplied and scored."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from trustsim import sim
from trustsim.agents.signals import UNSEEN

CHECKING = """
from trustsim.agents import Human, Parameter
from trustsim.agents.distributions import Normal
from trustsim.agents.maths import logistic
from trustsim.scenarios import Decision, Draw, Field, Given, Rating, Stage
from trustsim.scenarios.tasks import delegation

class Me(Human):
    care = Parameter("log odds of checking the AI's work", 0, -10, 10, prior=Normal(0, 1))

class Trial(delegation.Trial):
    pressure_draw = Draw("", "uniform", 6)
    check_draw = Draw("", "uniform", 6)
    pressure = Field("time pressure", "share")
    p_check = Field("", "share")
    checked = Field("the person checked", "flag")

def press(trial):
    trial.pressure = trial.pressure_draw

def check(me, trial):
    trial.p_check = logistic(me.care - 2 * trial.pressure + trial.relied)
    trial.checked = 1.0 if trial.check_draw < trial.p_check else 0.0

STAGES = [Stage(press, before="answer"), Stage(check, "human")]
OBSERVATIONS = {"pressure": Given(), "checked": Decision("check", "p_check"), "p_check": Rating()}
CURVES = {"checking": "checked"}
"""


@pytest.fixture(scope="module")
def checking(tmp_path_factory):
    path = tmp_path_factory.mktemp("task") / "checking.py"
    path.write_text(CHECKING)
    return {"scenario.task": path}


@pytest.fixture(scope="module")
def study(checking):
    return sim.generate(checking, "human.care=0.7", "scenario.trials=60", people=3, seed=1).trials


def test_new_fields_are_simulated_and_move_no_other_draw(checking):
    plain, own = (sim.run(task, people=100, seed=1, record="trials") for task in ({}, checking))
    assert own.trials[plain.trials.columns].equals(plain.trials)
    np.testing.assert_allclose(own.by_trial.checking, own.trials.groupby("trial").checked.mean(), atol=1e-6)
    p = own.trials.p_check
    assert abs((own.trials.checked - p).sum()) < 4 * np.sqrt((p * (1 - p)).sum())


@pytest.mark.slow
def test_a_second_decision_adds_its_own_likelihood(checking, study):
    """It reads only what is recorded, so its part of the evidence is an integral over one parameter."""
    study = study.assign(checked=study.checked.where(study.trial % 7 > 0))
    fixed = {
        "fix": {"sigma_h": 0.4, "alpha": 0.03, "beta1": 0.18},
        "pooling": "none",
        "sample": False,
        "seed": 1,
    }
    plain, own = (sim.fit(task, fixed, data=study, held_out=False).people for task in ({}, checking))
    care = np.linspace(-5, 5, 1001)
    for at, (_, rows) in enumerate(study.dropna(subset="checked").groupby("person")):
        p = expit(care[:, None] + (rows.relied - 2 * rows.pressure).to_numpy())
        posterior = (
            np.where(rows.checked, p, 1 - p).prod(axis=1) * np.exp(-(care**2) / 2) * 0.01 / np.sqrt(2 * np.pi)
        )
        assert own.log_evidence[at] - plain.log_evidence[at] == pytest.approx(
            np.log(posterior.sum()), abs=0.15
        )
        error = own.care_sd[at] / np.sqrt(own.ess[at])
        assert abs(own.care[at] - np.average(care, weights=posterior)) < 4 * error


def test_the_reader_knows_the_tasks_columns(checking, study, tmp_path):
    theirs = study.assign(
        Rush=128 * study.pressure.astype(float), checked=study.checked.map({0: "no", 1: "yes"})
    )
    theirs.drop(columns="pressure").to_csv(tmp_path / "lab.csv", index=False)
    options = (checking, "pooling=none", "sample=false", "held_out=false", "seed=1")
    read = sim.fit(*options, "columns.pressure=Rush", "scale.pressure=[0,128]", data=tmp_path / "lab.csv")
    np.testing.assert_allclose(read.people.care, sim.fit(*options, data=study).people.care, atol=1e-3)
    assert "p_check" in set(read.ratings.rating)
    with pytest.raises(sim.InputError, match="needs pressure on every trial"):
        sim.fit(*options, data=tmp_path / "lab.csv")


def test_a_fit_refuses_a_task_that_hides_what_the_person_meets(study, tmp_path):
    (tmp_path / "hidden.py").write_text(CHECKING.replace('"pressure": Given(), ', ""))
    with pytest.raises(sim.InputError, match="check reads pressure, which a fit cannot know"):
        sim.fit({"scenario.task": tmp_path / "hidden.py"}, data=study)


@settings(max_examples=15)
@given(st.booleans(), st.booleans(), st.booleans(), st.booleans())
def test_any_field_can_be_supplied_and_the_rest_follows(human_correct, ai_correct, relied, feedback):
    (person,) = sim.TrustModel(people=1, seed=1).humans
    before = person.trust
    person.step(human_correct=human_correct, ai_correct=ai_correct, relied=relied, feedback=feedback)
    assert (person.human_correct, person.relied) == (human_correct, relied)
    assert person.team_correct == (ai_correct if relied else human_correct)
    assert person.cohort.read("human", 0, "outcome") == (ai_correct if feedback else UNSEEN)
    assert np.sign(person.trust - before) == feedback * (1 if ai_correct else -1)


HIGH_NOISE = """
from trustsim.scenarios import Mean, Stage, Sum
from trustsim.scenarios.tasks import delegation
class Trial(delegation.Trial):
    n_high = Sum("")
def count_high(trial):
    trial.n_high += trial.meta_noise > 0
STAGES = [Stage(count_high)]
METRICS = {"high": Mean("", lambda n: n.n_high)}
"""


def test_a_users_stage_gets_a_draw_that_the_built_in_ones_scale_to_nothing(tmp_path):
    (tmp_path / "high.py").write_text(HIGH_NOISE)
    settings = {"scenario.metrics": tmp_path / "high.py", "human.sigma_m": 0, "policy": "silent"}
    high = sim.run(settings, people=100, seed=1, draws=0).summary.high[0]
    assert high == pytest.approx(0.5, abs=4 * 0.5 / np.sqrt(100 * 100))
