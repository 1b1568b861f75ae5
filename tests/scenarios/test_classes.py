"""Classes, the detector and handing over, against signal detection's closed forms."""

import numpy as np
import pytest
from scipy.special import logit, ndtr, ndtri
from scipy.stats import multivariate_normal

from trustsim.sim import InputError, generate, optimize, run

TRIAGE = ("scenario=triage", "seed=1", "people=2000")
RATE, MISS, D_PRIME = 0.1, 5, np.sqrt(2) * ndtri(0.9)
# Ding's person, with d′ = 2·(1 − 0.5) / 0.5 = 2 on every case.
OBSERVER = ("human=bayes", "human.sigma_h=0.5", "scenario.difficulty=0.5")
THREE = "scenario.classes={none:{},mild:{rate:0.3,cost:2},severe:{rate:0.1,cost:{none:20,mild:4}}}"


def detection(d_prime, criterion, rate=RATE, miss=MISS):
    hits, rejections = ndtr(d_prime / 2 - criterion), ndtr(d_prime / 2 + criterion)
    cost = rate * miss * (1 - hits) + (1 - rate) * (1 - rejections)
    return {"sensitivity": hits, "specificity": rejections, "expected_cost": cost}


def cut(posterior, rate=RATE):
    """The detector's evidence at which its posterior is this."""
    return (logit(posterior) - logit(rate)) / D_PRIME


def assert_near(summary, expected, prefix=""):
    for name, value in expected.items():
        error = summary[prefix + name] - value
        assert np.all(np.abs(error) < 4 * summary[f"{prefix}{name}_se"]), (name, error)


def trials(*settings):
    return run(*TRIAGE, "record=trials", *settings).trials


def test_the_detector_follows_signal_detection_as_its_threshold_rates_and_costs_are_swept():
    rate, cost = "scenario.classes.diseased.rate", "scenario.classes.diseased.cost"
    got = run(*TRIAGE, "ai.threshold=0.1,0.5", f"{rate}=0.05,0.3", f"{cost}=2,20").summary
    assert len(got) == 8
    assert_near(got, detection(D_PRIME, cut(got["ai.threshold"], got[rate]), got[rate], got[cost]), "ai_")


def test_d_prime_stands_in_for_auroc():
    assert_near(run(*TRIAGE, "ai.d_prime=1", "ai.threshold=0.1").summary, detection(1, 0), "ai_")


def test_without_classes_the_detector_meets_even_odds():
    assert_near(run("ai=detector", *TRIAGE[1:]).summary, {"ai_accuracy": ndtr(D_PRIME / 2)})


def test_its_confidence_is_calibrated_at_any_threshold():
    table = trials("ai.threshold=0.15")
    assert table.ai_confidence.min() == pytest.approx(0.15, abs=0.01)
    for _, own in table.groupby(np.floor(table.ai_confidence * 5)):
        assert own.ai_correct.mean() == pytest.approx(own.ai_confidence.mean(), abs=2 / np.sqrt(len(own)))


def test_errors_are_shared_as_a_bivariate_normal_says():
    table = trials(*OBSERVER, "human.adaptation=0", "ai.threshold=0.1", "ai.error_correlation=0.6")
    both = multivariate_normal(cov=[[1, 0.6], [0.6, 1]]).cdf([-1, -D_PRIME / 2])
    found = ((table.human_correct == 0) & (table.ai_correct == 0)).mean()
    assert found == pytest.approx(both, abs=4 * np.sqrt(both / len(table)))


def test_a_person_shifts_their_criterion_by_a_share_of_the_ideal():
    got = run(*TRIAGE, *OBSERVER, "human.adaptation=0,0.5,1", "human.criterion=0,-0.7").summary
    ideal = np.log((1 - RATE) / (RATE * MISS)) / 2
    assert_near(got, detection(2, got["human.criterion"] + got["human.adaptation"] * ideal), "human_")


def test_the_judge_leans_too():
    got = run(*TRIAGE, "human.criterion=-0.5,0.5").summary
    assert got.human_sensitivity.diff()[1] < -0.1 < 0.1 < got.human_specificity.diff()[1]


def test_optimize_finds_the_bayes_threshold():
    tuned = optimize("draws=0", *TRIAGE, "ai.threshold=interval(0,1)", "metric=ai_expected_cost", "rounds=5")
    assert tuned.best["ai.threshold"][0] == pytest.approx(1 / (1 + MISS), abs=0.025)
    assert_near(tuned.best, {"ai_expected_cost": detection(D_PRIME, cut(1 / (1 + MISS)))["expected_cost"]})


def test_metrics_of_three_classes_are_those_of_the_named_answers():
    result = run(*TRIAGE, THREE, "ai=classifier", "record=trials")
    table, got = result.trials, result.summary.iloc[0]
    shares = table.true_answer.value_counts(normalize=True).to_dict()
    assert shares == pytest.approx({"none": 0.6, "mild": 0.3, "severe": 0.1}, abs=2 / np.sqrt(len(table)))
    truth = table.true_answer
    for prefix, column in {"": "final_answer", "human_": "initial_answer", "ai_": "ai_answer"}.items():
        said = table[column]
        cost = np.select([said == truth, truth == "none", truth == "mild", said == "none"], [0, 1, 2, 20], 4)
        assert got[f"{prefix}expected_cost"] == pytest.approx(cost.mean())
        assert got[f"{prefix}sensitivity"] == pytest.approx((said[truth != "none"] != "none").mean())
        assert got[f"{prefix}specificity"] == pytest.approx((said[truth == "none"] == "none").mean())
    assert got.value == pytest.approx(1 - got.expected_cost)


def test_even_classes_change_nothing():
    plain = run("scenario=advice", *TRIAGE[1:]).summary
    named = run("scenario=advice", *TRIAGE[1:], "scenario.classes={a:{},b:{}}").summary
    assert np.allclose(named[plain.columns], plain, equal_nan=True)


def test_a_recorded_study_takes_costs(tmp_path):
    table = generate(*TRIAGE[:2], "people=20").trials
    table.to_csv(tmp_path / "study.csv", index=False)
    study = ("scenario=recorded", f"scenario.data={tmp_path / 'study.csv'}", "people=20")
    got = run(*study, "scenario.classes={healthy:{},diseased:{cost:5}}", "policy=silent,handover").summary
    ill, wrong = table.true_answer == "diseased", table.ai_answer != table.true_answer
    assert got.ai_sensitivity.tolist() == pytest.approx([1 - wrong[ill].mean()] * 2)
    assert got.ai_expected_cost.tolist() == pytest.approx([(wrong * (1 + 4 * ill)).mean()] * 2)
    with pytest.raises(InputError, match="must name the answers"):
        run(*study, "scenario.classes={well:{},ill:{}}")
    with pytest.raises(InputError, match="rate would have no effect"):
        run(*study, "scenario.classes={healthy:{},diseased:{rate:0.2}}")


def test_the_share_handed_over_lies_between_the_two_thresholds():
    got = run(*TRIAGE, "policy=handover", "policy.threshold=0.95", "policy.positive_threshold=0.7").summary
    low, high = (detection(D_PRIME, cut(posterior)) for posterior in (0.05, 0.7))
    ill, well = low["sensitivity"] - high["sensitivity"], high["specificity"] - low["specificity"]
    assert_near(got, {"handover_rate": RATE * ill + (1 - RATE) * well})


@pytest.mark.parametrize("scenario", ["triage", "images"])
def test_handing_over_everything_is_always_asking_and_nothing_is_the_ai_alone(scenario):
    settings = (f"scenario={scenario}", "seed=1", "people=200")
    asking = run(*settings, "policy=fixed", "policy.threshold=1").summary
    got = run(*settings, "policy=handover", "policy.threshold=1,0").summary
    assert np.allclose(got.loc[:0, asking.columns], asking, equal_nan=True)
    assert got.handover_rate.tolist() == [1, 0]
    assert got.team_accuracy[1] == got.ai_accuracy[1]


@pytest.mark.parametrize("scenario", ["triage", "images"])
def test_the_person_learns_nothing_from_cases_decided_alone(scenario):
    result = run(f"scenario={scenario}", "seed=1", "people=200", "policy=handover", "record=trials")
    table, got = result.trials, result.summary.iloc[0]
    alone, seen = table.handed_over == 0, table[table.handed_over == 1]
    assert (alone == (table.ai_confidence >= 0.9)).all()
    assert (table.team_correct == table.ai_correct)[alone].all()
    assert not table.feedback[alone].any()
    moved = table.groupby("person")[["trust", *({"habit", "answers"} & set(table))]].diff().fillna(0) != 0
    assert not moved[alone].any(axis=None)
    assert moved[~alone].any().all()
    helped = seen[(seen.human_correct == 0) & (seen.ai_correct == 1)]
    assert got.rair == pytest.approx(helped.relied.mean())
    choices = seen[seen.agreed == 0] if scenario == "triage" else seen
    assert got.compliance == pytest.approx(1 - choices.groupby("person").relied.mean().mean())
    assert got.get("switch_rate", choices.relied.mean()) == pytest.approx(choices.relied.mean())


def test_optimize_hands_over_where_the_person_is_worth_their_cost():
    # This person is always right and never relies, so any case with an expected cost over 0.2 is theirs.
    expert = ("human=bayes", "human.sigma_h=0.001", "human.beta0=-100", "costs.ask=0.2")
    best = optimize("draws=0", *TRIAGE, *expert, "policy=handover", "rounds=8").best.iloc[0]
    assert best["policy.threshold"] == pytest.approx(1 - 0.2 / MISS, abs=0.01)
    assert best["policy.positive_threshold"] == pytest.approx(1 - 0.2, abs=0.08)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["scenario.task=delegation"], "belongs to the advice task"),
        (["scenario.classes=[a,b]"], "takes 2 to 100 named classes"),
        (["scenario.classes={a:{}}"], "takes 2 to 100 named classes"),
        (["scenario.classes={a:0.9,b:0.1}"], r"scenario.classes.a takes named entries \(rate, cost\)"),
        (["scenario.classes.diseased.rate=0"], "out of bounds"),
        (["scenario.classes.diseased.cost=-1"], "out of bounds"),
        (["scenario.classes.diseased.rat=0.2"], "Unknown setting"),
        (["scenario.classes.healthy.rate=0.5"], "add up to 0.6, not 1"),
        (["scenario.classes={a:{cost:0},b:{cost:0}}"], "every error is free"),
        (["scenario.classes={a:{},b:{rate:0.6},c:{rate:0.4}}", "ai=classifier"], "leaves the others none"),
        (["scenario.classes={a:{cost:{b:1}},b:{},c:{}}", "ai=classifier"], "a.cost.c is missing"),
        ([THREE], "always has 2 answers"),
        ([THREE, "ai=classifier", "human.criterion=1"], "two scenario.classes"),
        (
            [THREE, "ai=classifier", "policy=handover", "policy.positive_threshold=0.5"],
            "two scenario.classes",
        ),
        (["scenario.options=3"], "scenario.classes names 2"),
        (["ai=replay"], "brings its own items"),
    ],
)
def test_bad_classes_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        run(*TRIAGE, *settings)
