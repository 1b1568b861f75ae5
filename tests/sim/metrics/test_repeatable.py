import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from trustsim.sim import run

SWEEP = ("ai.accuracy=0.6,0.9", "policy=silent,dynamic", "seed=0")


def identical(left, right):
    assert_frame_equal(left.reset_index(drop=True), right.reset_index(drop=True), check_exact=True)


def test_workers_change_nothing():
    one, three = (run(*SWEEP, people=70_000, workers=workers) for workers in (1, 3))
    for name in one.tables:
        identical(one[name], three[name])


def test_recording_changes_nothing():
    identical(*(run(*SWEEP, people=1500, record=record).summary for record in ("summary", "trials")))


@settings(max_examples=15)
@given(st.integers(1, 300), st.integers(0, 2**63 - 1))
def test_person_k_is_the_same_for_any_number_of_people(people, seed):
    few, many = (
        run("scenario=ding2025", "scenario.trials=9", people=n, seed=seed, record="trials")
        for n in (people, 301)
    )
    identical(few.people, many.people.head(people))
    identical(few.trials, many.trials.head(len(few.trials)))


def test_person_k_meets_the_same_trials_in_every_cell():
    trials = run(*SWEEP, people=50, record="trials").trials
    for _, cell in trials.groupby(["ai.accuracy", "policy"]):
        identical(cell[["difficulty", "percept"]], trials[["difficulty", "percept"]].head(len(cell)))


@settings(max_examples=15)
@given(
    st.permutations([0.3, 0.55, 0.7, 0.8, 0.95]),
    st.integers(1, 5),
    st.sampled_from([1, 21, 200]),
    st.booleans(),
)
def test_other_cells_change_nothing(order, count, people, replicated):
    extra = {"people": people, "seed": 5, "policy": "dynamic", "replicates": 2 if replicated else None}
    together = run({"ai.accuracy": f"choice({','.join(map(str, order[:count]))})"}, extra)
    alone = run({"ai.accuracy": order[count - 1]}, extra)
    for name in alone.tables:
        rows = together[name][together[name]["ai.accuracy"] == order[count - 1]]
        identical(rows.drop(columns="ai.accuracy"), alone[name])


def test_the_seed_is_recorded_and_matters():
    first, second = run(people=50), run(people=50)
    assert not first.summary.equals(second.summary)
    identical(first.summary, run(people=50, seed=first.config["seed"]).summary)


@pytest.mark.parametrize("unit", [1e-6, 0.37, 1e6])
@pytest.mark.parametrize("rule", ["logistic", "prospect"])
def test_the_payoffs_unit_changes_only_the_score(unit, rule):
    points = {"rely_right": 7, "rely_wrong": -3, "self_right": 2, "self_wrong": -1, "takeover": 1}
    base, scaled = (
        run(
            {"scenario.payoffs": {k: v * u for k, v in points.items()}, "human.choice": rule},
            "scenario.stakes=own",
            seed=2,
        ).summary
        for u in (1, unit)
    )
    identical(base.drop(columns=["score", "score_se"]), scaled.drop(columns=["score", "score_se"]))
    assert scaled.score[0] == pytest.approx(unit * base.score[0])
