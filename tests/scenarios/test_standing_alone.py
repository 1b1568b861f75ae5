"""A task that extends no other is simulated, read, scored and checked by what it declares."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from every_model import EXAMPLES
from scipy.special import expit
from scipy.stats import laplace, norm

from trustsim import sim
from trustsim.sim import InputError
from trustsim.sim.frontends.condition import one_condition
from trustsim.sim.inference.design import make_design
from trustsim.sim.inference.likelihood import Likelihood
from trustsim.sim.inference.parameters import Parameters
from trustsim.sim.inference.steps import make_steps

ESTIMATING = {"scenario.task": EXAMPLES / "estimating_task.py"}
MANUAL = (Path(__file__).parents[2] / "docs/own-tasks.md").read_text("utf-8")
STAKING = re.search(r"staking.py -->\n```python\n(.*?)```", MANUAL, re.DOTALL)[1]
SMALL = {"people": 4, "scenario.trials": 25, "seed": 1}


def saved(folder, text, name="mine.py"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def log_likelihoods(trials, values, *settings):
    """Each person's, with these values and any other free parameter at its prior's median."""
    setup = one_condition(*settings)[1]
    steps = make_steps(trials, setup.human.model, setup.scenario)
    parameters = Parameters.of(steps, values, {})
    design = make_design(steps.frame, steps.first_trial, list(parameters.priors), {})
    points = np.zeros((len(parameters.priors), 1, 1))
    return Likelihood(steps, parameters, design)(np.arange(len(steps.people)), points)[:, 0]


def by_person(trials, values):
    return pd.Series(np.nan_to_num(values)).groupby(trials.person.to_numpy()).sum().to_numpy(copy=True)


def faith_before(trials, rate=0.2):
    def course(right):
        return pd.concat([pd.Series([0.5]), right]).ewm(alpha=rate, adjust=False).mean().to_numpy()[:-1]

    return np.concatenate([course(rows.right.astype(float)) for _, rows in trials.groupby("person")])


@pytest.fixture(scope="module")
def study():
    people = {"human.weight": {"dist": "normal", "mean": 0.6, "sd": 0.1}, "human.jitter": 3}
    return sim.generate(ESTIMATING, people, people=30, seed=1, missed=0.05, scenario={"trials": 60})


@pytest.mark.parametrize("scale", [1, 1000])
def test_numbers_are_scored_by_their_densities_however_far_off(scale):
    blocks = {"scenario.blocks": [{"name": "alone", "solo": True}, {"name": "advised"}]}
    trials = sim.generate(ESTIMATING, SMALL, blocks, missed=0.1).trials
    trials["final_guess"] *= scale
    compromise = trials.first_guess + 0.3 * (trials.advice - trials.first_guess)
    expected = by_person(trials, norm.logpdf(trials.first_guess, trials.truth, 7))
    expected += by_person(trials, norm.logpdf(trials.final_guess, compromise, 2))
    scored = log_likelihoods(trials, {"spread": 7, "weight": 0.3}, ESTIMATING)
    np.testing.assert_allclose(scored, expected, rtol=1e-4)


def test_a_fit_recovers_the_people_that_were_generated(study, tmp_path):
    fit = sim.fit(ESTIMATING, data=study.trials, seed=1, out=tmp_path / "fit", sample=False)
    people, truth = fit.people.set_index("person"), study.truth.set_index("person")
    for name in ("spread", "weight"):
        z = (people[name] - truth[name]) / people[f"{name}_sd"]
        assert abs(z.mean()) < 4 / np.sqrt(len(z))
        assert abs(z.std() - 1) < 4 / np.sqrt(2 * len(z))
    jitter = fit.population.set_index("parameter").loc["jitter", "median"]
    assert abs(np.log(jitter / 3)) < 4 / np.sqrt(2 * study.trials.final_guess.count())
    # No forecast can beat the noise on the final guess, and this one should lose little to it.
    assert 2.8 < fit.models.rmse[0] < 3.4 < fit.models.base_rmse[0]
    assert set(fit.check.verdict) == {"right"}
    assert (tmp_path / "fit/figures/predictive.png").exists()
    again = sim.run(ESTIMATING, population=tmp_path / "fit", record="people", seed=1).people
    assert again.weight.median() == pytest.approx(truth.weight.median(), abs=4 * 0.1 / np.sqrt(30))


def test_validate_finds_people_who_do_not_follow_the_model(study):
    wrong = sim.validate(ESTIMATING, data=study.trials, fix={"weight": 0.1}, repeats=20, seed=1)
    verdicts = wrong.statistics.set_index("statistic").verdict
    assert (verdicts["first_error"], verdicts["weight_on_advice"]) == ("right", "wrong")
    assert wrong.squared_error.responses[0] == study.trials.final_guess.count()


def test_a_replay_keeps_what_was_given_and_on_request_the_first_answers(study):
    settings = {"scenario": "recorded", "scenario.data": study.trials.dropna(), "people": 30, "seed": 2}
    real = study.trials.dropna()
    kept = sim.run(ESTIMATING, settings, "scenario.first_answers=recorded", record="trials").trials
    for name in ("truth", "advice", "first_guess"):
        np.testing.assert_allclose(kept[name], real[name], rtol=1e-6)
    assert not np.allclose(kept.final_guess, real.final_guess)


def test_the_best_condition_has_the_lowest_error():
    result = sim.compare(ESTIMATING, "ai.spread=15,2", people=200, seed=1)
    assert result.verdict.best[0] == "ai.spread=2"
    assert result.contrasts.set_index("metric").hi["final_error"] < 0


def test_power_and_recovery_use_the_tasks_own_metric_and_parameters():
    power = sim.power(ESTIMATING, "ai.spread=2,30", studies=50, people=30, seed=1).headline
    assert list(power.measure) == ["final_error"]
    assert power.power[0] > 0.9
    recovered = sim.recover(ESTIMATING, people=12, seed=1).headline
    assert list(recovered.parameter) == ["spread", "weight", "jitter"]
    assert (recovered.r > 0.8).all()


def test_mesa_and_check_model_take_the_task():
    cohort = sim.Cohort(ESTIMATING, SMALL)
    cohort.step([0], [0])
    first = sim.run(ESTIMATING, SMALL, record="trials").trials.iloc[0]
    assert cohort.last_trials[0]["final_guess"] == first.final_guess
    checks = sim.check_model(ESTIMATING["scenario.task"])
    assert set(checks.result) == {"passed"}
    assert "parameter weight" in set(checks.check)


@pytest.mark.parametrize(
    ("command", "setting", "word"),
    [
        ("run", "human=bayes", "bayes"),
        ("run", "policy=dynamic", "dynamic"),
        ("run", "scenario.difficulty=0.5", "no effect"),
        ("run", "scenario.payoffs.rely_right=3", "no effect"),
        ("run", "human.accuracy=0.7", "accuracy"),
        ("run", "costs.override=1", "no effect"),
        ("optimize", "people=10", "reliance"),
        ("ClosedLoop", "seed=1", "reliance"),
    ],
)
def test_what_the_task_cannot_use_is_refused(command, setting, word):
    with pytest.raises(InputError, match=word):
        getattr(sim, command)(ESTIMATING, setting)


def test_a_number_on_which_another_depends_cannot_be_left_empty(study):
    trials = study.trials.copy()
    trials.loc[trials.final_guess.first_valid_index(), "first_guess"] = np.nan
    with pytest.raises(InputError, match=r"drop\.first_guess"):
        sim.fit(ESTIMATING, data=trials)


def test_state_carries_from_trial_to_trial_and_a_density_may_be_the_tasks_own(tmp_path):
    text = STAKING.replace("Number, Stage", "Node, Number, Stage").replace(
        'sd="stake_sd"', "log_density=tented"
    )
    tented = """
from math import log
def tented(me: Me, trial: Trial, node: Node):
    node.log_density = -abs(trial.stake - trial.intended) / me.wobble - log(2 * me.wobble)
"""
    task = {"scenario.task": saved(tmp_path, text.replace("STAGES = [", tented + "STAGES = ["))}
    trials = sim.generate(task, SMALL, missed=0.1).trials
    expected = by_person(trials, laplace.logpdf(trials.stake, 100 * faith_before(trials), 8))
    np.testing.assert_allclose(log_likelihoods(trials, {}, task), expected, rtol=1e-4)


def test_a_task_has_settings_of_its_own_and_histograms(tmp_path):
    limit = """    limit = Field("", column=False, setting=lambda b: numbers(b.task_settings["limit"]))\n"""
    text = STAKING.replace("    sum_stake = Sum", limit + "    sum_stake = Sum").replace(
        "100 * me", "trial.limit * me"
    )
    text += """
from trustsim.scenarios import Histogram
from trustsim.scenarios.schedule import numbers
SCENARIO = {"limit": Parameter("the most that can be staked", 100, 1, 1000)}
HISTOGRAMS = {"stakes": Histogram("stake", lambda s: s.stake, (0, 50, 100))}
"""
    task = {"scenario.task": saved(tmp_path, text)}
    stakes = sim.run(task, SMALL, "scenario.limit=50,100", "human.wobble=0.1").summary.mean_stake
    assert stakes[1] == pytest.approx(2 * stakes[0], abs=0.1)
    trials = sim.generate(task, SMALL).trials
    bars = sim.validate(task, data=trials, repeats=20, seed=1).histograms
    assert bars.real[0] == pytest.approx((trials.stake < 50).mean())


def test_state_that_rests_on_a_draw_cannot_be_fitted(tmp_path):
    text = STAKING.replace(
        "    trial.stake_sd =", "    if trial.tremor > 1:\n        me.faith = 0.5\n    trial.stake_sd ="
    )
    task = {"scenario.task": saved(tmp_path, text)}
    with pytest.raises(InputError, match="depends on tremor"):
        sim.fit(task, data=sim.generate(task, SMALL).trials)


BETTING = """
import numpy as np
from trustsim.agents import Parameter
from trustsim.agents.distributions import Normal
from trustsim.agents.maths import logistic
from trustsim.scenarios import *

EXTENDS = None
HOOKS = {"human": ["lean"]}

class Me(Fields):
    bias = Parameter("toward betting", 0, -9, 9, prior=Normal(0, 1))

class Offer:
    edge: float

class Trial(Fields):
    edge_draw = Draw("", "normal", 0)
    choice_draw = Draw("", "uniform", 1)
    edge = Field("")
    p_bet = Field("", "share")
    bet = Field("", "flag")
    n_bet = Sum("")

def lean(me, trial):
    return me.bias

def offer(trial):
    trial.edge = trial.edge_draw

def decide(model, me, trial, view: Offer):
    trial.p_bet = logistic(model.lean(me, view))
    trial.bet = 1 if trial.choice_draw < trial.p_bet else 0
    trial.n_bet += trial.bet

STAGES = [Stage(offer), Stage(decide, "human")]
OBSERVATIONS = {"edge": Given(), "bet": Decision("decide", "p_bet")}
DERIVATIONS = {"edge": Derivation(("gain", "loss"), np.subtract)}
METRICS = {"betting": Mean("bets", lambda n: n.n_bet)}
CURVES = {"betting": "bet"}
CHANCE = Chance("bet", lambda options: 0.25)
"""
SHREWD = """
from trustsim.agents import Parameter
from trustsim.agents.distributions import LogNormal
from trustsim.scenarios import Fields

class Me(Fields):
    slope = Parameter("on the edge", 2, 0, 99, prior=LogNormal(2, 0.3))

def lean(me, trial):
    return me.bias + me.slope * trial.edge
"""


@pytest.mark.slow
def test_a_choice_is_scored_under_rival_models_from_a_derived_column(tmp_path):
    task, shrewd = {"scenario.task": saved(tmp_path, BETTING)}, saved(tmp_path, SHREWD, "shrewd.py")
    trials = sim.generate(task, SMALL | {"people": 10}, human=shrewd).trials
    chance = expit((2 * trials.bet - 1) * 2 * trials.edge)
    scored = log_likelihoods(trials, {}, task, {"human": shrewd})
    np.testing.assert_allclose(scored, by_person(trials, np.log(chance)), rtol=1e-4)

    trials.loc[trials.person == "p01", "bet"] = 0
    raw = trials.assign(gain=trials.edge + 5, loss=5).drop(columns="edge")
    fit = sim.fit(
        task,
        data=raw,
        human=sim.each([task["scenario.task"], shrewd]),
        seed=1,
        out=tmp_path / "fit",
        sample=False,
    )
    models = fit.models.set_index("model")
    assert models.log_evidence["shrewd"] > models.log_evidence["mine_human"] + 10
    assert models.log_loss["shrewd"] < models.base_log_loss["shrewd"]
    assert "p01" in set(fit.flags.query("flag == 'below_chance'").person)
    with pytest.raises(InputError, match="STATISTICS"):
        sim.validate(task, data=trials)


EXTENSION = """
from trustsim.agents import Human, Parameter
from trustsim.scenarios import Draw, Field, Number, Rating, Stage
from trustsim.scenarios.tasks import delegation

class Me(Human):
    pace = Parameter("seconds", 3, 0, 99)

class Trial(delegation.Trial):
    delay = Draw("", "normal", 6)
    ease = Field("", "share")
    usual_time = Field("")
    time_sd = Field("")
    time = Field("")

def respond(me: Me, trial: Trial):
    trial.ease = 0.9 - 0.8 * trial.difficulty
    trial.usual_time, trial.time_sd = me.pace + trial.difficulty, 0.5
    trial.time = trial.usual_time + 0.5 * trial.delay

STAGES = [Stage(respond, "human", before="learn")]
OBSERVATIONS = {"ease": Rating(probability=True), "time": Number("respond", "usual_time", "time_sd")}
"""


def test_an_extensions_number_adds_its_density_to_the_standard_likelihood(tmp_path):
    task = {"scenario.task": saved(tmp_path, EXTENSION)}
    trials = sim.generate(task, SMALL, ratings=False).trials
    added = log_likelihoods(trials, {}, task) - log_likelihoods(trials, {})
    np.testing.assert_allclose(
        added, by_person(trials, norm.logpdf(trials.time, 3 + trials.difficulty, 0.5)), atol=0.01
    )


@pytest.mark.slow
def test_an_extensions_own_rating_is_fitted_on_a_scale_of_its_own(tmp_path):
    task = {"scenario.task": saved(tmp_path, EXTENSION), "human": "rw", "seed": 1}
    trials = sim.generate(task, SMALL | {"people": 10}).trials
    fits = [
        sim.fit(task, data=data, held_out=False, sample=False)
        for data in (trials, trials.assign(ease=1 - trials.ease))
    ]
    gains = [fit.population.set_index("parameter").loc["ease_rating_gain", "median"] for fit in fits]
    # The ratings' noise is 0.1, over 250 trials whose ease has an SD of 0.23.
    np.testing.assert_allclose(gains, [1, -1], atol=4 * 0.1 / (0.23 * np.sqrt(250)))
    assert fits[0].models.log_evidence[0] > fits[1].models.log_evidence[0] + 2


def test_a_table_without_a_given_column_or_with_a_code_is_refused_by_name():
    trials = sim.generate(ESTIMATING, SMALL).trials
    with pytest.raises(InputError, match="advice"):
        sim.fit(ESTIMATING, data=trials.drop(columns="advice"))
    trials.loc[7, "final_guess"] = -9999
    with pytest.raises(InputError, match=r"final_guess.*-9999"):
        sim.fit(ESTIMATING, data=trials)
