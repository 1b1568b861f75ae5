"""Factorial designs, recorded measures, users' tests and the cautious size."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from trustsim.sim import InputError, generate, power, read_trials, run

QUICK = ("seed=1", "scenario.trials=20", "report=false", "cautious=false")
FACTORS = ("policy=silent,transparent", "ai.accuracy=0.7,0.85")
CROSSED = (*FACTORS, "contrast=policy,ai.accuracy")


def margin(share, *studies):
    return 4 * np.sqrt(share * (1 - share) * sum(1 / count for count in studies))


@pytest.mark.parametrize("subjects", ["between", "mixed", "within"])
def test_an_interaction_has_the_power_of_studies_that_are_tested_apart(subjects):
    def cells(seed):
        people = run(
            *FACTORS, "scenario.trials=20", people=12, replicates=1000, seed=seed, record="people"
        ).people
        own = people.groupby(["policy", "ai.accuracy"]).team_accuracy
        return np.array([values.to_numpy().reshape(1000, 12) for _, values in own])

    seeds = {"between": (2, 3, 4, 5), "mixed": (2, 2, 3, 3), "within": (2, 2, 2, 2)}[subjects]
    runs = {seed: cells(seed) for seed in set(seeds)}
    a, b, c, d = values = np.array([runs[seed][at] for at, seed in enumerate(seeds)])
    if subjects == "within":
        p = stats.ttest_rel(d - c, b - a, axis=1).pvalue
    elif subjects == "mixed":
        p = stats.ttest_ind(d - c, b - a, axis=1, equal_var=False).pvalue
    else:  # The F test of a two-way ANOVA.
        p = stats.f.sf(12 * (d - c - b + a).mean(axis=1) ** 2 / values.var(axis=2, ddof=1).sum(axis=0), 1, 44)
    table = power(*QUICK, *CROSSED, subjects=subjects, people=12).power
    assert table.effect.tolist() == ["policy", "ai.accuracy", "policy:ai.accuracy"]
    assert abs(table.power[2] - (p < 0.05).mean()) < margin(0.5, 1000, 1000)
    expected = [(c + d - a - b).mean() / 2, (b + d - a - c).mean() / 2, (d - c - b + a).mean()]
    assert (abs(table.difference - expected) < 6 * table.difference_se).all()


def test_a_factorial_design_without_effects_has_the_nominal_size():
    factors = ("human.handicap=0,1e-9", "ai.accuracy=0.8,0.800000001", "contrast=human.handicap*ai.accuracy")
    table = power(*QUICK, *factors, "subjects=between,mixed,within", people=15, studies=3000).power
    assert len(table) == 9 and (abs(table.power - 0.05) < margin(0.05, 3000)).all()


def test_block_can_be_a_factor():
    settings = ("seed=1", "cautious=false")
    blocks = [{"name": "one"}, {"name": "two", "ai": {"accuracy": 0.6}}]
    factors = (
        {"scenario.blocks": blocks},
        "ai.accuracy=0.7,0.9",
        "contrast=ai.accuracy,block",
        "blocks=one,two",
    )
    table = power(*settings, *factors, subjects="mixed", metric="ai_accuracy", people=5, studies=100).power
    assert (abs(table.difference - [0.1, -0.2, -0.2]) < 4 * table.difference_se).all()


@pytest.mark.parametrize(
    ("scenario", "metric"), [("mbm", "trust"), ("advice", "self_confidence"), ("triage", "confidence_in_ai")]
)
def test_a_belief_is_measured_by_the_ratings_that_generate_records(scenario, metric):
    settings = (f"scenario={scenario}", "scenario.trials=20", "rating_noise=0.4", "rating_every=10")
    ratings = generate(*settings, people=4000, seed=2).trials.groupby("person")[metric].mean()
    row = power(*settings, "seed=1", "cautious=false", "draws=0", metric=metric, people=20).power.iloc[0]
    assert abs(row.baseline_mean - ratings.mean()) < 4.5 * ratings.sem()
    assert row.difference_se * np.sqrt(20_000 / 2) == pytest.approx(ratings.std(), rel=0.05)
    assert abs(row.power - 0.05) < margin(0.05, 1000)


def test_the_auroc_of_ratings_is_the_exact_one_until_they_are_noisy():
    settings = ("scenario=advice", "human=bayes", "population=wide", "scenario.trials=40", "seed=1")
    exact = run(*settings, people=4000, record="people").people.confidence_auroc
    found = power(
        *settings, "rating_noise=0,1", "cautious=false", metric="confidence_auroc", studies=40
    ).power
    assert abs(found.baseline_mean[0] - exact.mean()) < 6 * exact.sem() + 0.005  # for ties at 1.00
    assert found.baseline_mean[1] < exact.mean() - 0.05


def test_a_recorded_study_whose_arms_differ_has_the_nominal_size():
    trials = generate(
        "scenario=advice", "ai.accuracy=0.55,0.95", "scenario.trials=20", people=30, seed=2
    ).trials
    settings = ("scenario=recorded", {"scenario.data": trials.drop(columns="trust")}, "seed=1", "draws=0")
    table = power(*settings, "people=10,60", "metric=team_accuracy,self_confidence").power
    assert (abs(table.power - 0.05) < margin(0.05, 1000)).all()
    with pytest.raises(InputError, match="no ratings of trust"):
        power(*settings, metric="trust")


TEST = """
from scipy.stats import ttest_ind

def test(trials):
    means = trials.ai_correct.to_numpy(float).reshape(2, -1, 20).mean(axis=2)
    return ttest_ind(*means, equal_var=False).pvalue
"""


def test_a_users_t_test_has_the_power_of_ours_and_an_edit_is_not_resumed_over(tmp_path):
    (file := tmp_path / "mine.py").write_text(TEST)
    settings = (*QUICK, "ai.accuracy=0.75,0.85", "people=10")
    own = power(*settings, f"test={file}", studies=150, out=tmp_path / "out")
    ours = power(*settings, metric="ai_accuracy", studies=4000)
    assert abs(own.power.power[0] - ours.power.power[0]) < margin(0.5, 150, 4000)
    at_advised = np.interp(own.needed.people_needed[0], ours.curves.first_people, ours.curves.power)
    assert own.needed.basis[0] == "simulated" and abs(at_advised - 0.8) < margin(0.8, 150)
    file.write_text(TEST.replace("False", "True"))
    with pytest.raises(InputError, match="different run"):
        power(*settings, f"test={file}", studies=150, out=tmp_path / "out")


def test_a_users_function_gets_the_table_that_generate_writes(tmp_path):
    tables, settings = [], ("scenario=advice", "scenario.trials=20", *FACTORS, "people=5", "seed=1")

    def verdict(trials):
        tables.append(trials)
        return np.True_

    crossed = ("contrast=policy,ai.accuracy", "subjects=mixed")
    assert power(*settings, *crossed, test=verdict, studies=10, out=tmp_path).power.power[0] == 1
    table = tables[-1]
    assert set(table) - {"carry_on"} == set(generate(*settings).trials)
    assert table.groupby("person")[["policy", "ai.accuracy"]].nunique().to_numpy().tolist() == [[1, 2]] * 10
    assert read_trials(table).frame.groupby("person").block.nunique().eq(2).all()
    assert not table.final_answer.equals(tables[-2].final_answer)


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (lambda trials: 1, "p-value as a float"),
        (lambda trials: 2.5, "p-value as a float"),
        (lambda trials: None, "p-value as a float"),
        (lambda trials: trials["nope"], "test failed on a study of 6 people.*KeyError"),
        ("anova", "takes a function"),
        ("absent.py", "cannot read"),
    ],
)
def test_a_bad_test_is_named(test, message):
    with pytest.raises(InputError, match=message):
        power(*QUICK, test=test, people=6)


def test_the_size_is_the_larger_of_the_papers_peoples_and_empirical_peoples(tmp_path):
    settings = (
        *QUICK[:2],
        "policy=silent,dynamic",
        "metric=team_accuracy,reliance",
        "people=20",
        "studies=200",
    )
    result, alone = power(*settings, draws=0, out=tmp_path), power(*settings, cautious=False)
    needed = result.needed
    pd.testing.assert_frame_equal(result.power, alone.power)
    assert needed.needed_chosen.tolist() == alone.needed.people_needed.tolist()
    assert needed.people_needed[0] == needed.needed_empirical[0] > needed.needed_chosen[0]
    assert needed.set_by[0] == "empirical" and "larger of the two" in " ".join(result.notes)
    assert f"a difference of {result.empirical_power.difference[0]:+.2g}," in result.notes[0]
    assert f"real studies give {needed.people_needed[0]}" in (tmp_path / "report.html").read_text()
    assert "empirical_power" not in alone


def test_opposite_signs_are_pointed_out():
    result = power(*QUICK[:3], "policy=silent,dynamic", metric="reliance", people=20, studies=200, draws=0)
    assert result.power.difference[0] * result.empirical_power.difference[0] < 0
    assert "disagree on the sign" in " ".join(result.notes)


def test_a_contrast_that_empirical_people_cannot_meet_says_so():
    result = power(*QUICK[:3], "human.alpha=0.02,0.3", people=5, studies=20)
    assert "Empirical people were not run" in result.notes[-1] and "set_by" not in result.needed
