"""The example task and metrics work in every command, from outside the package."""

import numpy as np
import pandas as pd
import pytest
from every_model import EXAMPLES
from scipy.special import ndtr

from trustsim import sim

TASK = {"scenario.task": EXAMPLES / "deskilling_task.py"}
METRICS = {"scenario.metrics": EXAMPLES / "switching_metric.py"}
SMALL = {"people": 40, "scenario.trials": 20, "seed": 1}


def identical(first, second):
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_without_decay_the_task_is_delegation():
    plain, own = (sim.run(SMALL, task, record="trials") for task in ({}, TASK | {"human.decay": 0}))
    for name in ("summary", "trials"):
        identical(own[name][plain[name].columns], plain[name])


def test_skill_is_lost_and_regained_as_the_task_says():
    trials = sim.run(TASK, SMALL, "human.decay=0.1", "human.sigma_h=0.3", people=500, record="trials").trials
    before = trials.groupby("person").rust.shift(fill_value=0)
    expected = np.where(trials.relied == 1, before + 0.1 * (1 - before), 0.95 * before)
    np.testing.assert_allclose(trials.rust, expected, atol=1e-6)
    right = ndtr((1 - trials.difficulty - before) / 0.3)
    assert abs((trials.human_correct - right).sum()) < 4 * np.sqrt((right * (1 - right)).sum())


def test_lost_skill_lasts_into_a_solo_block_only_if_that_carries_on():
    blocks = [
        {"name": "helped"},
        {"name": "test", "solo": True, "carry_on": True},
        {"name": "new", "solo": True},
    ]
    lost = sim.run(TASK, SMALL, {"scenario.blocks": blocks}).blocks.set_index("block").skill_lost
    assert lost["test"] > lost["helped"] > lost["new"] == 0


def test_the_metrics_are_what_the_trials_give():
    result = sim.run("scenario=images", METRICS, people=300, seed=1, record="trials")
    trials = result.trials
    last = trials.groupby("person")[["relied", "ai_correct"]].shift()
    changed = (abs(trials.relied - last.relied) == 1).groupby(trials.person).mean()
    np.testing.assert_allclose(result.people.change_rate, changed)
    assert result.summary.change_rate_se[0] == pytest.approx(changed.sem(), rel=0.02)
    let_down = (last.relied == 1) & (last.ai_correct == 0)
    assert result.summary.lose_shift[0] == pytest.approx(1 - trials.relied[let_down].mean())


def test_adding_metrics_changes_nothing_else():
    plain, more = (sim.run(SMALL, metrics, replicates=2).summary for metrics in ({}, METRICS))
    identical(more[plain.columns], plain)


def test_they_sweep_into_a_folder_beside_the_plain_task(tmp_path):
    tasks = sim.each(["delegation", str(TASK["scenario.task"])])
    settings = (SMALL, METRICS, {"scenario.task": tasks}, "human.decay=0.01,0.05")
    sim.run(*settings, record="trials", out=tmp_path)
    result = sim.load(tmp_path)
    assert result.summary.skill_lost.isna().tolist() == [True, False, False]
    assert result.summary.human_accuracy.is_monotonic_decreasing
    assert result.trials.groupby("scenario.task", sort=False).rust.count().tolist() == [0, 2 * 40 * 20]
    assert "change_rate" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_they_compare():
    contrasts = sim.compare(TASK, METRICS, SMALL, "human.beta0=-2,2", people=300).contrasts.set_index(
        "metric"
    )
    assert contrasts.lo["skill_lost"] > 0 > contrasts.hi["human_accuracy"]
    assert contrasts.hi["change_rate"] < 0
    tasks = sim.each(["delegation", str(TASK["scenario.task"])])
    across = sim.compare({"scenario.task": tasks}, SMALL, people=300, robustness=False).contrasts
    assert across.set_index("metric").hi["human_accuracy"] < 0 and "skill_lost" not in set(across.metric)


def test_studies_take_their_metrics():
    settings = (TASK, METRICS, SMALL)
    power = sim.power(*settings, "human.decay=0.01,0.05", metric="skill_lost", studies=20).power
    assert power.power[0] == 1
    tuned = sim.optimize(
        *settings, "policy=fixed", metric="skill_lost", goal="min", rounds=2, fresh_people=200
    )
    assert tuned.best["policy.threshold"][0] > 0.8
    ranges = ("human.decay=interval(0,0.1)", "human.letdown=interval(1,3)")
    indices = sim.sensitivity(*settings, *ranges, metrics="skill_lost", samples=16).indices
    assert indices.set_index("parameter").total.idxmax() == "human.decay"


def test_they_run_in_mesa():
    model = sim.TrustModel(TASK, METRICS, SMALL)
    model.run_model()
    stepped = model.datacollector.get_agent_vars_dataframe().sort_values(
        ["person", "trial"], ignore_index=True
    )
    pd.testing.assert_frame_equal(
        stepped, sim.run(TASK, METRICS, SMALL, record="trials").trials, check_dtype=False, rtol=0, atol=0
    )
    assert model.humans[0].rust == model.humans[0].last_trial["rust"] > 0


def test_they_run_on_dask():
    pytest.importorskip("distributed")
    settings = (TASK, METRICS, SMALL, "human.decay=0.01,0.05")
    identical(sim.run(*settings, executor="dask", workers=1).summary, sim.run(*settings).summary)


@pytest.mark.slow
def test_the_task_fits_and_the_fit_serves_as_its_population(tmp_path):
    trials = sim.generate(TASK, "human.decay=0.03", people=20, seed=1).trials
    quick = {"data": trials, "human": "bayes", "sample": False, "held_out": False, "seed": 1, "report": False}
    own, plain = sim.fit(TASK, out=tmp_path, **quick), sim.fit(**quick)
    decay = own.population.set_index("parameter").loc["decay"]
    assert decay.lo < 0.03 < decay.hi < 2 * decay.lo
    assert own.models.log_evidence[0] > plain.models.log_evidence[0] + 100
    people = sim.run(TASK, population=tmp_path, people=200, seed=1, record="people").people
    assert decay.lo < people.decay.median() < decay.hi


def test_the_task_recovers():
    found = sim.recover(TASK, people=60, pooling="none", seed=1)
    assert found.recovery.set_index("parameter").r["decay"] > 0.85
    covered = found.estimates.eval("lo <= true <= hi")
    assert abs(covered.mean() - 0.9) < 4 * np.sqrt(0.9 * 0.1 / len(covered))
