import numpy as np
import pandas as pd
import pytest
from scipy import stats

from trustsim.sim import InputError, load, power, run

QUICK = ("seed=1", "scenario.trials=30", "report=false", "cautious=false")


def margin(share, *studies):
    return 4 * np.sqrt(share * (1 - share) * sum(1 / count for count in studies))


@pytest.mark.parametrize("subjects", ["within", "between"])
@pytest.mark.parametrize("accuracies", [(0.8, 0.86), (0.8, 0.8 + 1e-9)], ids=["effect", "none"])
def test_power_matches_studies_that_are_simulated_and_tested_apart(subjects, accuracies):
    settings = ("scenario.trials=30", "people=12")
    swept = f"ai.accuracy={accuracies[0]},{accuracies[1]}"
    if subjects == "within":
        people = run(*settings, swept, ["seed=2", "replicates=2000", "record=people"]).people
        arms = [own.team_accuracy.to_numpy().reshape(2000, 12) for _, own in people.groupby("ai.accuracy")]
        p = stats.ttest_rel(*arms, axis=1).pvalue
    else:
        arms = [
            run(*settings, {"ai.accuracy": accuracy}, seed=seed, replicates=2000, record="people")
            for seed, accuracy in enumerate(accuracies, 2)
        ]
        values = [arm.people.team_accuracy.to_numpy().reshape(2000, 12) for arm in arms]
        p = stats.ttest_ind(*values, axis=1, equal_var=False).pvalue
    expected = (p < 0.05).mean()
    found = power(*settings, swept, seed=1, subjects=subjects, studies=4000, cautious=False).power.iloc[0]
    assert abs(found["power"] - expected) < margin(expected, 2000, 4000)
    assert found["power_lo"] < found["power"] < found["power_hi"]


@pytest.mark.parametrize("population", ["wide", "table4"])
def test_identical_conditions_are_detected_at_the_level_of_the_test(population):
    """Shared noise would give no detections, and so would the same listed people in both groups."""
    settings = ("policy=silent,silent", "subjects=within,between", "metric=human_accuracy", "people=21")
    result = power(*QUICK, *settings, population=population, studies=4000)
    assert (abs(result.power.power - 0.05) < margin(0.05, 4000)).all()
    assert "false positives" in result.notes[0]
    assert result.needed.people_needed.isna().all()


def test_the_same_people_in_both_conditions_give_more_power_where_people_differ():
    settings = ("human.handicap=0,0.1", "metric=human_accuracy", "subjects=within,between", "people=40")
    spread = {"human.sigma_h": {"dist": "lognormal", "median": 0.4, "sd": 1}}
    within, between = power(*QUICK, *settings, spread).power.power
    assert within > between + margin(0.5, 1000, 1000)


@pytest.mark.parametrize(
    ("arms", "metric"),
    [
        (["ai.accuracy=0.8", "ai.accuracy=0.9"], "team_accuracy"),
        (["ai.accuracy=0.97", "ai.accuracy=0.99"], "ai_accuracy"),
        (["ai.accuracy=0.99 human.beta0=0.6", "ai.accuracy=0.99 human.beta0=-6"], "rsr"),
    ],
    ids=["ordinary", "skewed", "rarely defined"],
)
@pytest.mark.filterwarnings("ignore")  # SciPy remarks on studies with too few values.
def test_the_advised_size_has_the_power_in_studies_that_are_simulated_apart(arms, metric):
    *shared, baseline = arms[0].split()
    swept = f"{baseline},{arms[1].rpartition('=')[2]}"
    result = power(*shared, swept, "scenario.trials=10", metric=metric, people=10, seed=1, cautious=False)
    needed = result.needed.iloc[0]
    assert needed.basis == "simulated" and 10 < needed.people_needed < result.curves.first_people.max()
    values = [
        run(
            *arm.split(),
            "scenario.trials=10",
            people=int(needed.people_needed) * 500,
            seed=seed,
            record="people",
        )
        .people[metric]
        .to_numpy(float)
        .reshape(500, -1)
        for seed, arm in enumerate(arms, 2)
    ]
    p = stats.ttest_ind(*values, axis=1, equal_var=False, nan_policy="omit").pvalue
    assert abs((p < 0.05).mean() - 0.8) < margin(0.8, 500, 1000)


def test_a_size_beyond_the_largest_follow_up_is_close_to_the_simulated_one(monkeypatch):
    settings = (*QUICK, "ai.accuracy=0.8,0.84", "people=30", "studies=3000")
    large = power(*settings).needed
    monkeypatch.setattr("trustsim.sim.workflows.power.studies.Analysis.largest", 30)
    small = power(*settings).needed
    assert (small.basis[0], large.basis[0]) == ("extrapolated", "simulated")
    for table in (small, large):
        assert table.needed_lo[0] < table.people_needed[0] < table.needed_hi[0] < 1.25 * table.needed_lo[0]
    assert max(small.needed_lo[0], large.needed_lo[0]) <= min(small.needed_hi[0], large.needed_hi[0])


def test_a_target_that_no_count_of_studies_can_confirm_still_ends():
    result = power(*QUICK, "ai.accuracy=0.6,0.9", "target=0.999", people=3, studies=50)
    assert result.needed.basis[0] == "simulated" and result.curves.first_people.max() < 100


def test_a_swept_size_agrees_with_the_curve_of_a_larger_study():
    result = power(*QUICK, "ai.accuracy=0.8,0.86", "people=20,60", studies=3000)
    on_curve = result.curves.query("people == 60 and first_people == 20").power.item()
    assert abs(result.power.power[0] - on_curve) < margin(on_curve, 3000, 3000)
    assert len(result.needed) == 1


def test_blocks_are_contrasted_by_name():
    settings = ("scenario=ding2025", "contrast=block", "blocks=ai_90,ai_80,ai_60", "metric=ai_accuracy")
    table = power(*QUICK, *settings, people=10, subjects="within").power
    assert table[["condition", "baseline"]].to_numpy().tolist() == [["ai_80", "ai_90"], ["ai_60", "ai_90"]]
    assert (abs(table.difference - [-0.1, -0.3]) < 4 * table.difference_se).all()


def test_a_baseline_serves_every_value_of_a_key_that_it_lacks():
    table = power(
        *QUICK, "policy=silent,fixed", "policy.threshold=0.3,0.5", "contrast=policy", people=5
    ).power
    assert table["policy.threshold"].tolist() == [0.3, 0.5]
    assert table.baseline_mean.nunique() == 1


def test_a_table_of_conditions_names_them(tmp_path):
    (file := tmp_path / "arms.csv").write_text("condition,ai.accuracy\ncontrol,\nsham,\nbetter,0.9\n")
    table = power(*QUICK, conditions=file, people=40).power
    assert (table.condition.tolist(), set(table.baseline)) == (["sham", "better"], {"control"})
    assert abs(table.power[0] - 0.05) < margin(0.05, 1000) < table.power[1] - 0.5


def test_a_constant_parameter_and_an_undefined_metric_get_a_caution():
    result = power(*QUICK, "human.beta0=0,1", "metric=reliance,compliance", people=5, studies=50)
    assert result.power.power.isna().tolist() == [False, True]
    assert any("compliance" in note and "undefined" in note for note in result.notes)
    assert "same human.beta0" in result.notes[-1]


def test_an_added_design_resumes_and_another_baseline_is_refused(tmp_path):
    settings = (*QUICK, "studies=100", "ai.accuracy=0.8,0.9")
    power(*settings, "people=choice(5)", out=tmp_path)
    power(*settings, "people=5,8", out=tmp_path)
    assert len(list(tmp_path.glob(".trustsim/ledger/*.parquet"))) == 2
    pd.testing.assert_frame_equal(load(tmp_path).curves, power(*settings, "people=5,8").curves)
    with pytest.raises(InputError, match="different run"):
        power(*settings[:-1], "people=5,8", "ai.accuracy=0.7,0.9", out=tmp_path)


def test_dask_gives_the_tables_that_threads_give():
    pytest.importorskip("distributed")
    settings = (*QUICK, "ai.accuracy=0.8,0.9", "people=40")
    assert power(*settings, executor="dask", workers=1).curves.equals(power(*settings).curves)


def test_a_dry_run_and_a_report(tmp_path):
    settings = ("policy=silent,dynamic", "people=5", "studies=20", "metric=trust,compliance")
    assert power(*settings, "dry_run=true", out=tmp_path).estimate.cells[0] == 1
    assert not list(tmp_path.iterdir())
    power(*settings, out=tmp_path)
    assert {"power.csv", "needed.csv", "curves.csv", "report.html"} < {
        path.name for path in tmp_path.iterdir()
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("policy=silent,fixed ai.accuracy=0.7,0.8", "Name the one to test"),
        ("policy=silent,fixed contrast=polcy", "Did you mean policy"),
        ("people=5,6 contrast=people", "belongs to the study"),
        ("policy=silent,fixed policy.threshold=0.3,0.5 contrast=policy.threshold", "does not apply"),
        ("people=5,6 ai.accuracy=0.7,0.8 paired=[people,ai.accuracy]", "same people"),
        ("metric=relyance", "Did you mean reliance"),
        ("contrast=block", "two or more blocks"),
        ("blocks=nope", "no block nope"),
        ("scenario=ding2025 blocks=solo", "has no AI"),
        ("pool=100", "no effect without parameter"),
        ("parameter=beta0 metric=trust", "no effect with parameter"),
        ("people=1", "from 2"),
        ("policy=silent,fixed subjects=mixed", "needs two factors"),
        ("policy=silent,fixed contrast=policy,policy", "swept apart"),
        ("rating_noise=0.2", "reads no ratings"),
        ("ratings=false", "no effect without parameter= or test="),
        ("scenario=advice scenario.first_answer=false metric=agreement", "no first answer"),
        ("scenario=advice scenario.first_answer=false metric=human_accuracy", "no first answer"),
        ("scenario=triage policy=handover metric=human_sensitivity", "never saw"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        power(*settings.split())


def test_an_edit_to_the_baselines_plug_in_is_not_resumed_over(tmp_path):
    file = tmp_path / "steady.py"
    settings = (*QUICK, f"human={file},bayes", "people=5", "studies=20")
    file.write_text("def believe(me):\n    return 0.7\n")
    power(*settings, out=tmp_path / "out")
    file.write_text("def believe(me):\n    return 0.65\n")
    with pytest.raises(InputError, match="different run"):
        power(*settings, out=tmp_path / "out")
