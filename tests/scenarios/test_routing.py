"""Trials that the AI decided, or that the person answered unaided, count rightly everywhere."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trustsim.sim import InputError, fit, generate, read_trials, run

EVERY_WAY = """
from trustsim.agents import HandingOver
from trustsim.agents.signals import OVERRULE, WITHHOLD, ask_if

class Me(HandingOver):
    pass

def signal(me, trial):
    return ask_if(trial.policy_draw < 0.75)

def respond(me, trial):
    if trial.policy_draw < 0.25:
        return OVERRULE
    return WITHHOLD if trial.policy_draw < 0.5 else ask_if(trial.self_confidence > 0.7)
"""
SIZES = {"people": 200, "seed": 1, "draws": 0}


@pytest.fixture(scope="module")
def every_way(tmp_path_factory):
    (file := tmp_path_factory.mktemp("policy") / "every_way.py").write_text(EVERY_WAY)
    return file


def trials_of(result):
    return result.trials.astype(
        dict.fromkeys(("relied", "ai_correct", "human_correct", "team_correct"), float)
    )


@pytest.mark.parametrize("options", [2, 4])
def test_every_metric_is_what_the_trials_show(every_way, options):
    prices = {"scenario.payoffs.takeover": 3, "costs.override": 0.2, "costs.ask": 0.1}
    result = run(
        "scenario=advice", {"scenario.options": options}, prices, policy=every_way, record="trials", **SIZES
    )
    t, summary = trials_of(result), result.summary.iloc[0]
    advised, imposed = t.advice_shown == 1, (t.advice_shown == 0) & (t.relied == 1)
    unaided, overrode = ~advised & ~imposed, advised & (t.relied == 0)
    assert min(advised.mean(), unaided.mean(), (imposed & (t.handed_over == 1)).mean()) > 0.03
    assert (t.final_answer[unaided] == t.initial_answer[unaided]).all()
    assert (t.final_answer[imposed] == t.ai_answer[imposed]).all()
    assert (t.final_confidence[unaided] == t.self_confidence[unaided]).all()
    choices = t[advised & (t.agreed == 0)]
    told = choices.assign(complied=choices.signal == choices.relied).groupby("person").complied.mean()
    expected = {
        "team_accuracy": (t.final_answer == t.true_answer).mean(),
        "reliance": t.relied.mean(),
        "under_reliance": (overrode * t.ai_correct).mean(),
        "switch_rate": choices.relied.mean(),
        "discernment": choices.groupby("ai_correct").relied.mean().diff().iloc[1],
        "rair": choices.query("ai_correct == 1").relied.mean(),
        "rsr": 1 - choices.query("human_correct == 1").relied.mean(),
        "compliance": told.mean(),
        "agreement": (t.initial_answer == t.ai_answer).mean(),
        "handover_rate": t.handed_over.mean(),
        "advice_rate": advised.mean(),
        "overrule_rate": (imposed & (t.handed_over == 1)).mean(),
        "score": (2 * t.team_correct - 1 - 3 * overrode * t.ai_correct).mean(),
        "value": (t.team_correct - 0.2 * overrode - 0.1 * (t.signal == 0)).mean(),
    }
    assert summary[list(expected)].to_dict() == pytest.approx(expected, abs=1e-6)
    assert t.score.mean() == pytest.approx(expected["score"], abs=1e-6)


def test_people_learn_nothing_of_an_ai_whose_advice_they_do_not_see(every_way):
    t = run("scenario=advice", policy=every_way, record="trials", **SIZES).trials
    moved = t.groupby("person").trust.diff().dropna() != 0
    assert moved[t.advice_shown == 1].mean() > 0.9
    assert not moved[t.advice_shown == 0].any()
    unadvised = t[t.advice_shown == 0]
    np.testing.assert_allclose(unadvised.confidence_in_ai, unadvised.belief)


@settings(max_examples=8)
@given(st.floats(0, 1), st.sampled_from(["advice", "images"]))
def test_deferring_takes_the_persons_answer_below_the_threshold_and_the_ais_above(threshold, scenario):
    policy = {"policy": "defer", "policy.threshold": threshold}
    t = trials_of(run({"scenario": scenario}, policy, record="trials", people=10, seed=1, draws=0))
    deferred = t.ai_confidence < np.float32(threshold)
    assert np.array_equal(t.team_correct, np.where(deferred, t.human_correct, t.ai_correct))


@pytest.mark.parametrize("policy", ["combine", "tailored"])
@pytest.mark.parametrize("design", [["scenario=images"], ["scenario=advice", "scenario.first_answer=false"]])
def test_a_policy_cannot_read_an_answer_that_is_not_given(policy, design):
    with pytest.raises(InputError, match="first answer"):
        run(*design, policy=policy)


def test_a_response_that_means_nothing_is_refused(tmp_path):
    (tmp_path / "odd.py").write_text("def signal():\n    return 0\ndef respond():\n    return -4\n")
    with pytest.raises(InputError, match="WITHHOLD"):
        run("scenario=advice", policy=tmp_path / "odd.py", people=2)


def test_an_experiment_records_only_what_the_person_met(every_way):
    t = generate("scenario=advice", policy=every_way, people=10, seed=1).trials
    assert np.array_equal(t.initial_answer.isna(), t.handed_over == 0)
    assert np.array_equal(t.self_confidence.isna(), t.handed_over == 0)
    assert np.array_equal(t.trust.isna(), t.advice_shown == 0)
    frame = read_trials(t).frame
    assert np.array_equal(frame.ai_correct.isna(), (t.advice_shown == 0) & (t.handed_over == 1))


def test_a_control_arm_is_generated_and_replayed_beside_a_routed_one(tmp_path):
    t = generate(
        "scenario=advice", "policy=transparent,tailored", people=5, seed=1, out=tmp_path, report=False
    ).trials
    unaided = t.advice_shown.eq(0).fillna(False).sum()
    assert t.advice_shown.isna().mean() == 0.5
    replay = {"scenario": "recorded", "scenario.data": tmp_path / "trials.csv"}
    replayed = run(replay, people=10, seed=1, draws=0, record="trials").trials
    assert replayed.relied.isna().sum() == unaided > 0


def test_a_fit_is_not_misled_by_which_trials_had_advice():
    truth = {"human.sigma_h": 0.8, "ai.error_correlation": 0.5, "human.beta0": -0.5}
    table = generate("scenario=advice", truth, "policy=tailored", "ratings=false", people=60, seed=1).trials
    result = fit(data=table, human="judge", sample=False, held_out=False, seed=1, workers=1)
    estimates = result.population.set_index("parameter")
    for key, value in truth.items():
        row = estimates.loc[key.partition(".")[2]]
        assert abs(row["median"] - value) < row.hi - row.lo  # 3.3 standard errors
    assert not any("do not behave" in note for note in result.notes)


def test_a_users_mistake_in_learning_is_reported_where_a_policy_routes_the_trial(tmp_path):
    (tmp_path / "rash.py").write_text(
        "from trustsim.agents import Human, State\n"
        "class Me(Human): odds = State('')\n"
        "def believe(me):\n    return 0.5\n"
        "def learn(me, trial):\n    me.odds = 1.0 / trial.outcome\n"
    )
    with pytest.raises(InputError, match=r"rash\.py, line 6"):
        run("scenario=advice", "policy=handover", {"human": tmp_path / "rash.py"}, people=20, seed=1, draws=0)
