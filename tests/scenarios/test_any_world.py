"""What must hold in any world, over every built-in scenario, AI and policy, and over generated ones."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
from every_model import needs
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from trustsim import conf, sim
from trustsim.sim import InputError, compare, each, fit, generate, power

CONF = Path(conf.__file__).parent
# Prediction intervals change no estimate, and would take most of the time here.
run = partial(sim.run, draws=0)


def choices(group, but=()):
    return sorted({file.stem for file in (CONF / group).glob("[!_]*.yaml")} - set(but))


# Estimates are neither right nor wrong, so that task and its agents have tests of their own.
SCENARIOS, POLICIES = choices("scenario", but=["estimation"]), choices("policy", but=["recorded"])
AIS, HUMANS = choices("ai", but=["replay", "estimator"]), choices("human", but=["averager", "reviser"])
BIASED = ("overconfident", "unaware")
SENSES = ("insight", "hunch_weight", "ease", "projection", "realism", "skill_weight")
"""The ways in which `judge` can tell one item from another."""
MOST_DEPARTURES = 0.05
"""Most real studies without social pressure have 0.1 to 3.2%."""


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    """The settings that choose a built-in scenario, under the advice task unless told otherwise."""
    folder = tmp_path_factory.mktemp("study")
    generate("scenario=advice", "scenario.difficulty=[0,0.2]", people=40, seed=1, out=folder, report=False)

    def settings_of(name, advice=True):
        if name == "recorded":
            return {"scenario": name, "scenario.data": folder / "trials.csv"}
        # The people of the papers' scenarios have traits of their own task.
        task = {"scenario.task": "advice", "human": "judge", "population": "empirical"} if advice else {}
        return {"scenario": name, **task}

    return settings_of


def advised(*overrides, people=400):
    trials = run(*overrides, people=people, seed=1, record="trials").trials
    return trials[trials.ai_correct.notna()].astype({"ai_correct": float, "ai_confidence": float})


def assert_calibrated(trials):
    """Among the least sure fifth of answers, and each next fifth, as many are right as the AI expects."""
    fifth = trials.ai_confidence.rank(method="first", pct=True).mul(5).apply(np.ceil)
    for _, part in trials.groupby(fifth):
        error = np.sqrt((part.ai_confidence * (1 - part.ai_confidence)).sum())
        assert abs((part.ai_correct - part.ai_confidence).sum()) <= 4.5 * error + 1


def assert_auroc(trials, expected, slack=0):
    right, wrong = (trials.ai_confidence[trials.ai_correct == outcome] for outcome in (1, 0))
    auroc = mannwhitneyu(right, wrong).statistic / len(right) / len(wrong)
    # Birnbaum and Klose's bound on the standard error.
    error = np.sqrt(expected * (1 - expected) / min(len(right), len(wrong)))
    assert abs(auroc - expected) <= 4 * error + slack


def assert_near(summary, metric, expected):
    assert (abs(summary[metric] - expected) <= 4.5 * summary[f"{metric}_se"] + 1e-6).all(), metric


def departures(trials):
    return (trials.final_answer != trials.initial_answer)[trials.agreed == 1].mean()


@pytest.mark.parametrize("name", sorted(set(SCENARIOS) - {"recorded"}))
@pytest.mark.parametrize("ai", AIS)
def test_an_adviser_is_at_least_as_sure_as_chance_and_calibrated_unless_biased(name, ai, scenario):
    try:
        trials = advised(scenario(name), {"ai": ai, "policy": "transparent"}, people=200)
    except InputError as refusal:
        # The only worlds that may be refused are those that could not exist.
        assert any(cause in str(refusal) for cause in ("No AI has", "always has", "has no accuracy"))
        return
    assert trials.ai_confidence.min() >= 1 / trials.true_answer.nunique() - 1e-6
    assert departures(trials) < MOST_DEPARTURES
    if ai not in BIASED:
        assert_calibrated(trials)


def test_the_confidence_that_a_recorded_study_lacks_is_one_that_could_exist(scenario):
    trials = advised(scenario("recorded"), "policy=transparent", people=40)
    assert trials.ai_confidence.min() >= 0.5
    assert_calibrated(trials)


@settings(max_examples=25)
@given(
    options=st.sampled_from([2, 3, 10]),
    known=st.floats(0, 1),
    insight=st.none() | st.floats(0, 0.99),
    correlation=st.floats(-0.5, 0.9),
)
def test_an_adviser_has_the_typed_accuracy_and_auroc(options, known, insight, correlation):
    accuracy = min(known + (1 - known) / options, 1)
    auroc = None if insight is None else 0.5 + insight * known / accuracy / 2
    world = {"scenario.options": options, "ai.accuracy": accuracy, "ai.error_correlation": correlation}
    world["human.lapse"] = (
        MOST_DEPARTURES / 10
    )  # A guessing team among ten options is as unsure as any can be.
    trials = advised("scenario=advice", "policy=transparent", world, {"ai.auroc": auroc} if auroc else {})
    assert abs(trials.ai_correct.mean() - accuracy) <= 4.5 * np.sqrt(accuracy * (1 - accuracy) / len(trials))
    assert trials.ai_confidence.min() >= 1 / options - 1e-6
    assert_calibrated(trials)
    assert departures(trials) < MOST_DEPARTURES
    if auroc and accuracy < 0.99:
        assert_auroc(trials, auroc)


@pytest.mark.parametrize("ai", ["classifier", "mbm_solver"])
@pytest.mark.parametrize("difficulty", [0, 0.85, [0.1, 0.95], {"dist": "beta", "a": 5, "b": 2}])
def test_an_adviser_is_calibrated_on_any_items(ai, difficulty):
    assert_calibrated(advised({"scenario": "advice", "ai": ai, "scenario.difficulty": difficulty}))


@pytest.mark.parametrize("accuracy", [0.6, 0.7, 0.8, 0.9])
def test_by_default_an_adviser_knows_itself_as_an_ideal_observer_does(accuracy):
    from scipy.special import ndtri

    evidence = ndtri(accuracy) + np.random.default_rng(0).standard_normal(10**6)
    right, wrong = evidence[evidence > 0], -evidence[evidence < 0]
    expected = mannwhitneyu(right, wrong).statistic / len(right) / len(wrong)
    assert_auroc(advised("scenario=advice", {"ai.accuracy": accuracy}, people=2000), expected)


@pytest.mark.parametrize(
    "world",
    [
        "ai.accuracy=0.6 ai.auroc=0.7",
        "ai.accuracy=0.9,0.6 ai.auroc=0.7",
        "ai.auroc=0.7 scenario.advisers={a:{accuracy:0.9},b:{accuracy:0.6}}",
        "ai.auroc=0.7 scenario.blocks=[{name:a},{name:b,ai:{accuracy:0.6}}]",
    ],
)
def test_an_impossible_adviser_is_refused_with_what_is_possible(world):
    with pytest.raises(InputError, match=r"0\.5 to 0\.666"):
        run("scenario=advice", "policy=transparent", *world.split())


def test_a_biased_adviser_is_too_sure_or_not_sure_enough():
    trials = advised("scenario=advice", "ai.bias=-1,1")
    low, high = (trials.ai_confidence - trials.ai_correct).groupby(trials["ai.bias"]).mean()
    assert low < -0.05 < 0.05 < high


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize("advice", [True, False])
def test_people_have_the_typed_accuracy(name, advice, scenario):
    typed = {"human.accuracy": each([0.15, 0.46, 0.5, 0.7, 0.9, 1])}
    summary = run(scenario(name, advice), typed, people=400, seed=1).summary
    assert_near(summary, "human_accuracy", summary["human.accuracy"])


@pytest.mark.parametrize("human", HUMANS)
def test_every_model_of_people_has_the_typed_accuracy_on_screening_cases(human):
    summary = run("scenario=triage", "human.accuracy=0.46,0.7,0.95", human=human, seed=1).summary
    assert_near(summary, "human_accuracy", summary["human.accuracy"])


def test_people_who_lean_toward_a_class_have_the_typed_accuracy_or_are_refused():
    leaning = ("scenario=triage", "human.adaptation=0.2,0.5", "human.criterion=0,0.3", "seed=1")
    summary = run(*leaning, "human.accuracy=0.88,0.95").summary
    assert_near(summary, "human_accuracy", summary["human.accuracy"])
    assert (summary.human_specificity > summary.human_sensitivity).all()
    with pytest.raises(InputError, match="not possible"):
        run(*leaning, "human.accuracy=0.7")


@pytest.mark.parametrize("mean", [0.5, 0.8])
def test_people_may_differ_in_accuracy_on_both_sides_of_chance(mean):
    spread = {"human.accuracy": {"dist": "normal", "mean": mean, "sd": 0.05}}
    trials = advised("scenario=advice", spread, people=2000)
    accuracies = trials.groupby("person").human_correct.mean()
    sd = np.sqrt(0.05**2 + (mean * (1 - mean) - 0.05**2) / 100)
    assert abs(accuracies.mean() - mean) < 4 * sd / np.sqrt(2000)
    assert abs(accuracies.std() - sd) < 4 * sd / np.sqrt(2 * 2000)


def test_a_typed_accuracy_holds_on_a_classifiers_own_items_or_is_refused(tmp_path):
    rows = [f"{int(k % 4 > 0)},0.75,{0.5 + k / 100}" for k in range(40)]
    (tmp_path / "hard.csv").write_text("\n".join(["correct,confidence,difficulty", *rows]))
    replayed = {"scenario": "advice", "human.accuracy": 0.7, "seed": 1}
    summary = run(replayed, {"ai": "replay", "ai.data": tmp_path / "hard.csv"}).summary
    assert_near(summary, "human_accuracy", 0.7)
    with pytest.raises(InputError, match="no effect"):
        run(replayed, needs("ai", "replay", tmp_path))


@pytest.mark.parametrize("name", ["advice", "images", "mbm", "triage"])
def test_an_ai_has_the_typed_accuracy_at_chance_below_it_and_at_one(name):
    summary = run({"scenario": name, "ai": "classifier"}, "ai.accuracy=0,0.05,0.4,0.5,0.7,1", seed=1).summary
    assert_near(summary, "ai_accuracy", summary["ai.accuracy"])


@pytest.mark.parametrize("correlation", [0, 0.6])
def test_five_balls_are_judged_as_accurately_as_typed(correlation):
    world = {"scenario": "advice", "ai": "mbm_solver", "ai.error_correlation": correlation}
    summary = run(world, "ai.accuracy=0.2,0.6,1", "human.accuracy=0.1,0.2,0.7", seed=1).summary
    assert_near(summary, "ai_accuracy", summary["ai.accuracy"])
    assert_near(summary, "human_accuracy", summary["human.accuracy"])


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.slow
def test_a_team_that_agrees_hardly_ever_departs_under_any_policy(name, scenario):
    trials = advised(scenario(name), {"policy": each(POLICIES)}, people=80)
    assert (
        trials.groupby("policy")[["initial_answer", "final_answer", "agreed"]].apply(departures).max()
        < MOST_DEPARTURES
    )


def test_a_team_that_is_asked_for_help_seldom_departs_in_any_study_that_might_be_run():
    asking = ("scenario=triage", "policy=handover", "policy.threshold=1", "population.draw=range(60)")
    summary = run(*asking, people=200, seed=1).summary
    departed = summary.agreement - (summary.reliance - summary.switch_rate * (1 - summary.agreement))
    assert (departed / summary.agreement).max() < 2 * MOST_DEPARTURES
    assert (summary.team_gain > -0.05).all()


def test_a_request_for_help_is_no_reason_to_leave_an_agreed_answer():
    asked, silent = (advised("scenario=triage", *policy, people=1000) for policy in (
        ("policy=handover", "policy.threshold=1"), ("policy=silent",)
    ))  # fmt: skip
    assert (asked.signal == 0).all()
    assert abs(departures(asked) - departures(silent)) < 4 * np.sqrt(2 * 0.01 / (asked.agreed == 1).sum())
    assert asked.team_correct.mean() > asked.human_correct.mean()


def test_people_who_cannot_tell_have_no_discernment_though_they_learn():
    blind = {f"human.{name}": 0 for name in SENSES}
    summary = run(
        "scenario=advice", "human.accuracy=0.62", "ai.accuracy=0.95", "scenario.trials=40", "human.alpha=0.3",
        blind, people=40_000, seed=1,
    ).summary  # fmt: skip
    assert summary.discernment_se[0] < 0.004
    assert_near(summary, "discernment", 0)


def test_power_finds_no_discernment_in_people_who_cannot_tell():
    blind = {f"human.{name}": 0 for name in SENSES}
    blind["human.accuracy"] = 0.62
    world = ("scenario=advice", "scenario.trials=40", "ai.accuracy=0.85", "ai.error_correlation=0", blind)
    contrast = ("scenario.difficulty=0.5", "scenario.feedback=never,always", "metric=discernment")
    found = power(*world, *contrast, people=300, studies=400, draws=0, seed=1).power.iloc[0]
    assert abs(found.difference) < 4 * found.difference_se
    assert abs(found.power - 0.05) < 4 * np.sqrt(0.05 * 0.95 / 400)


def test_the_error_of_discernment_is_its_spread_over_seeds():
    summary = run("scenario=advice", "policy=transparent", "seed=range(400)", people=200).summary
    assert abs(summary.discernment_se.mean() / summary.discernment.std() - 1) < 4 / np.sqrt(2 * 400)


@pytest.mark.parametrize(
    "world",
    ["scenario.task=delegation", "scenario.task=advice", "scenario=advice scenario.difficulty=0.1,0.9"],
)
@pytest.mark.slow
def test_a_fit_finds_how_far_errors_are_shared(world, tmp_path):
    generate(
        *world.split(),
        "ai.error_correlation=0.6",
        "human=judge",
        people=100,
        seed=1,
        out=tmp_path,
        report=False,
    )
    fitted = fit(
        data=tmp_path / "trials.csv", human="judge", held_out=False, report=False, seed=1, sample=False
    )
    estimate = fitted.population.set_index("parameter").loc["error_correlation"]
    sd = (estimate.hi - estimate.lo) / (2 * 1.645)
    assert abs(estimate["median"] - 0.6) < 3 * sd < 0.1


@pytest.mark.parametrize("command", [run, compare, power])
@pytest.mark.parametrize("setting", ["first_answer", "explanation"])
def test_a_manipulation_that_the_people_ignore_is_no_condition(command, setting):
    with pytest.raises(InputError, match="cannot be a condition"):
        command("scenario=advice", "human=bayes", "population=wide", f"scenario.{setting}=true,false")


def test_the_power_to_find_an_explanations_effect_follows_its_size():
    settings = (
        "scenario=advice",
        "scenario.trials=20",
        "scenario.explanation=false,true",
        "metric=switch_rate",
    )
    none, large = (
        power(*settings, f"human.persuasion={size}", "people=40", "draws=20", seed=1).power for size in (0, 3)
    )
    assert none.power.max() < 0.5 < 0.9 < large.power.min()


def repair_of(blocks, **settings):
    blocks = [block | {"name": str(at), "carry_on": at > 0} for at, block in enumerate(blocks)]
    return run({"scenario": "advice", "scenario.blocks": blocks}, settings, seed=1).repair.set_index("block")


def test_recovery_from_one_fault_is_not_followed_into_the_next():
    good, bad = {"ai": {"accuracy": 0.9}, "trials": 20}, {"ai": {"accuracy": 0.55}, "trials": 10}
    once, twice = (repair_of(blocks).loc["1"] for blocks in ([good, bad, good], [good, bad, good, bad, good]))
    assert twice.to_dict() == pytest.approx(once.to_dict(), nan_ok=True)


def test_a_turn_with_a_worse_adviser_is_a_fall_in_trust():
    advisers = {"scenario.advisers": {"good": {"accuracy": 0.9}, "bad": {"accuracy": 0.55}}}
    turns = [{"adviser": name} for name in ("good", "bad", "good")]
    assert repair_of(turns, **advisers).loc["1", "drop_lo"] > 0.1


def test_a_parameter_of_advice_alone_is_no_condition_elsewhere():
    with pytest.raises(InputError, match="no effect"):
        compare("human=judge", "human.lapse=0,0.5")
