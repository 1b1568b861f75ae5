import numpy as np
import pytest
from scipy import stats

from trustsim.sim import InputError, run

SMALL = {"people": 5, "seed": 0, "scenario.trials": 5}


def test_paired_axes_cross_with_the_rest():
    summary = run(
        "ai.accuracy=0.6,0.9", "human=rw,bayes", "human.beta0=0,1", "paired=[ai.accuracy,human.beta0]", SMALL
    ).summary
    rows = summary[["ai.accuracy", "human.beta0", "human"]].to_numpy().tolist()
    assert rows == [[0.6, 0, "rw"], [0.6, 0, "bayes"], [0.9, 1, "rw"], [0.9, 1, "bayes"]]


@pytest.mark.parametrize("design", ["lhs", "sobol"])
def test_samples_fill_every_stratum(design):
    ranges = ("ai.accuracy=interval(0.6,0.9)", "human.alpha=tag(log,interval(0.001,0.1))")
    summary = run(*ranges, SMALL, design=design, samples=32).summary
    for unit in ((summary["ai.accuracy"] - 0.6) / 0.3, np.log(summary["human.alpha"] / 0.001) / np.log(100)):
        assert sorted((unit * 32).astype(int)) == list(range(32))


@pytest.mark.parametrize(
    "text",
    [
        "condition,policy,policy.threshold,ai.accuracy\nquiet,silent,,0.7\neager,fixed,0.9,\n",
        "\ufeffMy study\r\n\r\nCondition;Policy; Policy.Threshold;AI.accuracy\r\n"
        "quiet;silent;;0,7\r\neager; fixed;0,9;\r\n\r\n",
    ],
)
def test_a_table_of_conditions(tmp_path, text):
    (file := tmp_path / "mes données (1).csv").write_bytes(text.encode())
    summary = run(f"conditions={file}", SMALL).summary
    assert summary.condition.tolist() == ["quiet", "eager"]
    assert summary.score[0] == run("ai.accuracy=0.7", SMALL).summary.score[0]
    assert summary.score[1] == run("policy=fixed", "policy.threshold=0.9", SMALL).summary.score[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ai.accuracy,peple\n0.7,3\n", "mean people"),
        ("ai.acuracy\n0.7\n", "mean ai.accuracy"),
        ("ai.accuracy\n0.7\n1.7\n", "1.7 is out of bounds"),
        ("people\n7\n", "also typed"),
        ("condition,accuracy\na,0.7\n", "mean ai.accuracy"),
        ("condition,learner\na,rw\n", "column learner: .*not a setting"),
        ("condition,ai.accuracy\na,0.3\nb,0.4\nTotal,0.7\n", "row 4: 'Total'"),
        ("condition,ai.accuracy\na,0.7\n\nFrom the pilot,\n", "row 4: 'From the pilot'"),
        ("condition,n\na,20\n", "column n: .*not a setting"),
        ("ai.accuracy;seed\n0.7;1.000\n", "row 2, column seed: '1.000' .*ambiguous"),
    ],
)
def test_a_faulty_table_of_conditions(tmp_path, text, message):
    (tmp_path / "c.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        run(SMALL, conditions=tmp_path / "c.csv")


def test_replicates_are_independent_experiments():
    reliance = run(people=21, replicates=1000, seed=0, record="people").people.groupby("replicate").reliance
    ratio = reliance.mean().var() / (reliance.sem() ** 2).mean()
    assert abs(ratio - 1) < 4 * np.sqrt((2 + stats.kurtosis(reliance.mean())) / 1000)


def test_a_replicate_keeps_its_people_but_not_their_luck():
    people = run("ai.accuracy=0.6,0.9", people=50, replicates=2, seed=0, record="people").people
    sigma, accuracy = (people[name].to_numpy().reshape(2, 2, 50) for name in ("sigma_h", "human_accuracy"))
    assert (sigma[0] == sigma[1]).all()
    assert (sigma[:, 0] != sigma[:, 1]).all()
    assert (accuracy[0] != accuracy[1]).mean() > 0.5


def test_a_dry_run_writes_nothing(tmp_path):
    result = run("ai.accuracy=0.6,0.7", people=20_000, record="trials", dry_run=True, out=tmp_path / "out")
    assert result.estimate.loc[0, ["cells", "trials"]].tolist() == [2, 4_000_000]
    assert 50 < result.estimate.disk_mb[0] < 500
    assert not list(tmp_path.iterdir())


def test_remarks_are_carried_along_and_a_fence_is_no_condition(tmp_path):
    text = "```\ncondition,ai.accuracy,Remarks,Checked by\nlow,0.6,pilot,Ann\nhigh,0.9,,Bo\n```\n"
    (tmp_path / "c.csv").write_text(text)
    summary = run(SMALL, conditions=tmp_path / "c.csv").summary
    assert summary.remarks.tolist() == ["pilot; Ann", "Bo"]
    assert summary.score.tolist() == run("ai.accuracy=0.6,0.9", SMALL).summary.score.tolist()
