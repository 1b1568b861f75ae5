"""The advice task against closed forms and the plain oracle, and with users' files on top of it."""

from math import hypot

import advice_oracle
import numpy as np
import oracle
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.special import ndtr, ndtri

from trustsim.scenarios.payoffs import Payoffs
from trustsim.sim import ClosedLoop, InputError, check_model, each, generate, read_trials, run

ADVICE = ("scenario=advice", "seed=1")
TWO = {"scenario.advisers": {"good": {"accuracy": 0.9}, "bad": {"accuracy": 0.6}}}


def summary(*overrides, **settings):
    return run(*ADVICE, *overrides, **settings).summary.iloc[0]


def assert_near(found, metric, expected, slack=0):
    assert abs(found[metric] - expected) <= 4 * found[f"{metric}_se"] + slack, metric


def written(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize("case", range(6))
def test_every_metric_is_the_oracles(case):
    human, options = ("bayes", "rw")[case % 2], (2, 5, 100)[case % 3]
    advisers, feedback = (
        [0.9, 0.6][: 1 + case // 3],
        ("always", "relied", "never", "always", "always", "relied")[case],
    )
    person = {"sigma_h": 0.35, "alpha": 0.1, "beta0": -0.3, "beta1": 0.1, "heed": 0.8, "letdown": 3}
    person |= {"sigma_m": 0, "handicap": 0, "forgetting": 0} | ({"floor": 0.5} if human == "bayes" else {})
    signals = case in (0, 1, 4)
    expected = advice_oracle.simulate(
        5000, case, human=human, options=options, advisers=advisers, feedback=feedback, signals=signals,
        trials=30, error_correlation=0.4, **person,
    )  # fmt: skip
    found = summary(
        {"human": human, "population": "ding2025", "policy": "transparent" if signals else "silent"},
        {f"human.{name}": value for name, value in person.items() if signals or name != "heed"},
        {"scenario.advisers": {f"a{k}": {"accuracy": own} for k, own in enumerate(advisers)}},
        {"scenario.payoffs": dict(zip(Payoffs._fields, (20, -20, 20, -20, 0), strict=True))},
        {"scenario.options": options, "scenario.feedback": feedback, "scenario.trials": 30},
        {
            "scenario.stakes": "own",
            "ai.error_correlation": 0.4,
            **({"ai.auroc": advice_oracle.AUROC} if signals else {}),
        },
        people=40_000,
    )
    for metric, (mean, error) in expected.items():
        assert abs(found[metric] - mean) <= 4.5 * hypot(error, found[f"{metric}_se"]) + 1e-6, metric


IDEAL = """
from trustsim.agents import Doubting
from trustsim.agents.maths import normal_cdf

class Me(Doubting):
    pass

def believe(me):
    return 0.5

def choose(me, trial):
    return 1.0 if trial.signal > normal_cdf((1 - trial.difficulty) / me.sigma_h) else 0.0

def stray(me, trial):
    return 1.0 if trial.signal < normal_cdf((trial.difficulty - 1) / me.sigma_h) else 0.0
"""


def test_an_ideal_observer_with_calibrated_advice_is_bayes_optimal(tmp_path):
    steady = written(
        tmp_path, "steady.py", "def answer(me, trial):\n    return trial.ai_draw < me.accuracy\n"
    )
    found = summary(
        {"human": written(tmp_path, "ideal.py", IDEAL), "human.sigma_h": 0.6, "human.handicap": 0},
        {"policy": "transparent", "ai": steady, "ai.accuracy": 0.75, "ai.auroc": 0.8},
        {"ai.error_correlation": 0, "scenario.difficulty": 0.5},
        people=10_000,
    )
    # The AI knows half of the answers, and so two thirds of those that it gets right.
    own, d_prime = ndtr(0.5 / 0.6), np.sqrt(2) * ndtri(0.5 + 0.3 / (2 / 3))

    def best(evidence):
        """The likelier answer's probability, where the two agree and where they do not."""
        wrong = 0.25 * oracle.density(evidence + d_prime / 2)
        right = 0.5 * oracle.density(evidence - d_prime / 2) + wrong
        return max(own * right, (1 - own) * wrong) + max((1 - own) * right, own * wrong)

    assert_near(found, "team_accuracy", quad(best, -10, 10, limit=200)[0])
    assert found.team_accuracy > max(own, 0.75) + 0.02


@pytest.mark.parametrize("human", ["judge", "bayes"])
@pytest.mark.parametrize("options", [2, 5, 100])
def test_accuracy_falls_to_chance_as_evidence_vanishes(human, options):
    found = summary(
        {"human": human, "human.handicap": 0, "scenario.options": options, "scenario.difficulty": 1}
    )
    assert_near(found, "human_accuracy", 1 / options)


@pytest.mark.parametrize("difficulty", [0.5, 0.9, 1])
def test_people_time_five_balls_as_the_solver_does(difficulty):
    person = {"human.sigma_h": 0.5, "human.handicap": 0}
    found = summary({"ai": "mbm_solver", "scenario.difficulty": difficulty}, person, people=3000)
    assert_near(found, "human_accuracy", oracle.solver_accuracy(difficulty, 0.5 / np.sqrt(2)))


@pytest.mark.parametrize("correlation", [0, 0.6])
def test_wrong_answers_coincide_by_chance_and_by_shared_error(correlation):
    settings = {"scenario.options": 5, "ai.error_correlation": correlation, "ai.accuracy": 0.6}
    trials = run(*ADVICE, settings, people=500, record="trials").trials
    wrong = trials[(trials.human_correct == 0) & (trials.ai_correct == 0)]
    expected = correlation + (1 - correlation) / 4
    assert abs((wrong.initial_answer == wrong.ai_answer).mean() - expected) < 4 * 0.5 / np.sqrt(len(wrong))


@pytest.mark.parametrize("setting", ["scenario.options=2", "scenario.options=100", "ai=mbm_solver"])
def test_outcomes_and_metrics_follow_from_the_answers(setting):
    result = run(*ADVICE, setting, TWO, people=300, record="trials")
    trials, found = result.trials, result.summary.iloc[0]
    for flag, one, other in [
        ("human_correct", "initial_answer", "true_answer"),
        ("ai_correct", "ai_answer", "true_answer"),
        ("team_correct", "final_answer", "true_answer"),
        ("agreed", "initial_answer", "ai_answer"),
        ("relied", "final_answer", "ai_answer"),
    ]:
        assert ((trials[one] == trials[other]) == trials[flag]).all(), flag
    choices = trials[trials.agreed == 0]
    assert (found.agreement, found.switch_rate) == pytest.approx(
        (trials.agreed.mean(), choices.relied.mean())
    )
    assert (found.team_accuracy, found.score) == pytest.approx(
        (trials.team_correct.mean(), trials.score.mean())
    )
    rates = choices.groupby("ai_correct").relied.mean()
    assert found.discernment == pytest.approx(rates[1] - rates[0])
    ranks = (
        trials.groupby("person").self_confidence.rank(pct=True).groupby([trials.person, trials.human_correct])
    )
    assert_near(found, "confidence_auroc", 0.5 + ranks.mean().unstack().diff(axis=1)[1].mean(), slack=0.01)


@pytest.mark.parametrize("human", ["judge", "bayes"])
@pytest.mark.parametrize(
    "setting", ["scenario.options=2", "scenario.options=5", "ai=mbm_solver", "scenario.task=delegation"]
)
def test_people_are_as_accurate_as_asked(human, setting):
    table = run(*ADVICE, setting, {"human": human, "human.accuracy": each([0.6, 0.85])}).summary
    for _, found in table.iterrows():
        assert_near(found, "human_accuracy", found["human.accuracy"])


def test_a_block_changes_a_person_for_that_block_alone():
    blocks = [{"name": "a"}, {"name": "b", "human": {"accuracy": 0.9, "beta0": {"shift": 4}}}, {"name": "c"}]
    plain = run(
        *ADVICE, {"human.accuracy": 0.6, "scenario.blocks": [{"name": name} for name in "abc"]}
    ).blocks
    changed = run(*ADVICE, {"human.accuracy": 0.6, "scenario.blocks": blocks}).blocks
    pd.testing.assert_frame_equal(changed.iloc[[0, 2]], plain.iloc[[0, 2]])
    assert_near(changed.iloc[1], "human_accuracy", 0.9)
    assert changed.switch_rate[1] > plain.switch_rate[1] + 0.05


COUNTING = """
from trustsim.agents import Human, {kind}

class Me(Human):
    right = seen = {kind}("")

def believe(me):
    return (me.right + 1) / (me.seen + 2)

def learn(me, trial):
    me.right += trial.outcome
    me.seen += 1
"""


@pytest.mark.parametrize("kind", ["State", "Scratch"])
@pytest.mark.parametrize(
    "blocks", [[{}], [{"adviser": "bad"}, {"adviser": "good", "carry_on": True}, {"carry_on": True}]]
)
def test_two_advisers_make_two_separate_minds(kind, blocks, tmp_path):
    human = written(tmp_path, "counting.py", COUNTING.format(kind=kind))
    trials = run(*ADVICE, TWO, {"human": human, "scenario.blocks": blocks}, people=40, record="trials").trials
    own = trials.groupby(["person", "adviser"]).ai_correct
    np.testing.assert_allclose(
        trials.belief, (own.cumsum() - trials.ai_correct + 1) / (own.cumcount() + 2), rtol=1e-6
    )
    accuracy = trials.groupby("adviser").ai_correct.mean()
    assert accuracy.to_dict() == pytest.approx({"good": 0.9, "bad": 0.6}, abs=0.045)


def test_without_feedback_nobody_learns_the_outcome():
    trials = run(*ADVICE, "human=rw", "scenario.feedback=never", people=20, record="trials").trials
    assert (trials.feedback == 0).all()
    assert trials.belief.nunique() == 1


def test_a_cell_ignores_its_neighbours_and_the_threads():
    settings = (*ADVICE, TWO, "scenario.options=5", "policy=dynamic", "people=333")
    alone = run(*settings, "scenario.advisers.bad.accuracy=0.7", workers=1).summary
    among = run(*settings, "scenario.advisers.bad.accuracy=0.5,0.7,0.8", workers=2).summary
    assert among.loc[[1], alone.columns].reset_index(drop=True).equals(alone)


def test_every_policy_can_be_swept():
    assert {"silent", "learned", "combine"} <= (
        names := set(run(*ADVICE, "policy=glob(*)", people=16).summary.policy)
    )
    assert "recorded" not in names


FIRST_OPTION = """
from trustsim.scenarios import Mean, Stage, Sum
from trustsim.scenarios.tasks import advice

class Trial(advice.Trial):
    n_first = Sum("the AI names the first option")

def count_first(trial):
    trial.n_first += 1.0 if trial.ai_answer == 0 else 0.0

STAGES = [Stage(count_first)]
METRICS = {"first_option": Mean("the AI names the first option", lambda n: n.n_first)}
"""


@pytest.mark.parametrize("key", ["scenario.metrics", "scenario.task"])
def test_a_users_file_can_read_the_answers(key, tmp_path):
    file = written(tmp_path, "first.py", FIRST_OPTION)
    assert_near(summary({key: file, "scenario.options": 5}), "first_option", 0.2)
    assert set(check_model({key: file}, "scenario=advice").result) == {"passed"}
    with pytest.raises(InputError, match="builds on the advice task"):
        run({key: file})


def test_a_users_stage_can_come_before_the_adviser_is_picked(tmp_path):
    text = FIRST_OPTION.replace("1.0 if trial.ai_answer == 0 else 0.0", "1.0")
    file = written(
        tmp_path, "early.py", text.replace("Stage(count_first)", "Stage(count_first, before='pick_adviser')")
    )
    assert summary(TWO, {"scenario.task": file}).first_option == 1


def test_a_users_doubter_conforms(tmp_path):
    checks = check_model(written(tmp_path, "ideal.py", IDEAL), "scenario=advice", TWO).set_index("check")
    assert checks.result["compiled as written"] == checks.result["repeatable"] == "passed"


def test_a_closed_loop_takes_answers_and_one_adviser():
    loop = ClosedLoop("scenario=advice", "policy=transparent")
    assert loop.signal(0.75) == 0.75
    loop.record(True, True, true_answer="cat", ai_answer="cat", final_answer="cat")
    assert read_trials(loop.trials).task == "advice"
    with pytest.raises(InputError, match="one for each"):
        ClosedLoop("scenario=advice", TWO)


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize("settings", [{}, {"scenario.options": 5, **TWO}, {"scenario.first_answer": False}])
def test_what_generate_writes_reads_back_whole(settings, form, tmp_path):
    made = generate(
        *ADVICE, settings, people=9, rating_every=4, format=form, out=tmp_path, report=False
    ).trials
    assert not made.isna().all().any()
    assert (
        ("initial_answer" in made) == ("self_confidence" in made) == ("scenario.first_answer" not in settings)
    )
    assert (made.trust.notna() == (made.trial % 4 == 0)).all()
    table = read_trials(tmp_path / f"trials.{form}")
    assert (table.task, table.options) == ("advice", settings.get("scenario.options", 2))
    assert (table.frame.followed == (made.final_answer == made.ai_answer)).all()
    assert (table.frame.ai_correct == (made.true_answer == made.ai_answer)).all()
    np.testing.assert_allclose(table.frame.trust, (made.trust.astype(float) - 1) / 6)


def test_conditions_may_record_different_columns(tmp_path):
    made = generate(
        *ADVICE, "scenario.first_answer=false,true", "policy=silent,transparent", people=3, out=tmp_path
    ).trials
    assert (made.initial_answer.notna() == (made["scenario.first_answer"] == "true")).all()
    assert (made.signal.notna() == (made.policy == "transparent")).all()
    with pytest.raises(InputError, match="Generate each apart"):
        generate(*ADVICE, "scenario.task=advice,delegation")
