"""Trust repair is measured against the same people without the fault."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trustsim.sim import compare, run
from trustsim.sim.metrics.trust_repair import RECOVERED, drop_and_recovery, repair_columns

REPAIR = ("+experiment=trust_repair", "seed=1")
FAULT = "scenario.blocks.fault.ai.accuracy"
MEASURES = ("drop", "trials_to_recover", "regained")


def test_recovery_is_interpolated_and_missing_where_it_never_comes():
    drop, trials = drop_and_recovery(np.array([[1, 0.6, 0.2, 0], [1, 0.9, 0.8, 0.7], [-1, 0, 0, 0]]))
    assert list(drop) == [1, 1, -1]
    np.testing.assert_allclose(trials, [2.5, np.nan, np.nan])


@pytest.mark.parametrize("record", ["summary", "trials"])
def test_the_measures_are_those_of_a_run_beside_one_with_no_fault(record):
    longer = "scenario.blocks.after.trials=100"
    result = run(*REPAIR, longer, "policy=silent,dynamic", f"{FAULT}=0.55,0.9", people=300, record=record)
    assert list(result.repair[FAULT]) == [0.55, 0.55]
    for row in result.repair.itertuples():
        curves = result.by_trial[result.by_trial.policy == row.policy].groupby(FAULT).trust
        faulty, spared = (trust.to_numpy()[69:] for _, trust in curves)
        gap = spared - faulty
        assert (row.drop, row.regained) == pytest.approx((gap[0], 1 - gap[-1] / gap[0]), abs=1e-4)
        assert np.ceil(row.trials_to_recover) == np.argmax(gap <= (1 - RECOVERED) * gap[0])


@pytest.mark.parametrize(
    ("accuracies", "expected"),
    [
        ([0.9, 0.9, 0.9], []),
        ([0.9, 0.5], [("b1", 0)]),
        ([0.9, 0.7, 0.5, 0.9], [("b1", 10)]),
        ([0.9, 0.9, 0.5, 0.5, 0.9, 0.9], [("b2", 20)]),
        ([0.7, 0.9, 0.5, 0.9], [("b2", 10)]),
        ([0.9, 0.5, 0.8], [("b1", 10)]),
        ([0.9, 0.5, 0.9, 0.5, 0.9], [("b1", 10), ("b3", 10)]),
    ],
)
def test_a_fault_runs_until_the_ai_is_restored(accuracies, expected):
    blocks = [
        {"name": f"b{at}", "trials": 10, "carry_on": at > 0, "ai": {"accuracy": accuracy}}
        for at, accuracy in enumerate(accuracies)
    ]
    result = run("scenario=images", "policy=silent", {"scenario.blocks": blocks}, people=200, seed=1)
    falls = result.repair.query("drop > 0").itertuples() if "repair" in result else []
    assert [(row.block, row.trials_after) for row in falls] == expected
    assert sum("trust fell" in note for note in result.notes) == len(expected)


def test_a_replicate_meets_the_same_luck_without_the_fault():
    # A change too small to alter a trial leaves no gap, which other luck would.
    table = run(*REPAIR, f"{FAULT}=0.9000000001", people=20, replicates=2).repair
    assert len(table) == 2
    np.testing.assert_allclose(table[["drop", "drop_lo", "drop_hi"]], 0, atol=1e-6)


@pytest.mark.parametrize("people", [1, 2, 50])
def test_few_people_still_get_a_finding_for_each_condition(people):
    notes = run(*REPAIR, "policy=silent,dynamic", people=people).notes
    assert all(f"With policy={policy}, mean trust" in notes[0] for policy in ("silent", "dynamic"))
    assert "nan" not in notes[0]


def test_a_baseline_without_the_fault_has_no_drop():
    result = compare(*REPAIR, f"{FAULT}=0.9,0.55", people=100, robustness=False, cautious=False)
    drop = result.repair.set_index("measure").loc["drop"]
    assert list(drop[["difference", "lo", "hi"]]) == list(drop[["estimate", "estimate_lo", "estimate_hi"]])


def test_the_populations_draws_widen_the_intervals():
    asked = (
        *REPAIR,
        "policy=silent,fixed",
        "human=judge",
        "~human.forgetting",
        "people=500",
        "robustness=false",
    )
    narrow, wide = (compare(*asked, draws=n).repair.query("measure == 'drop'") for n in (0, 10))
    assert list(narrow.estimate) == list(wide.estimate)
    assert (wide.estimate_hi > narrow.estimate_hi).all()


def test_intervals_hold_the_truth():
    # Each person's gap fades at one rate from their own drop, with noise that lasts from trial to trial.
    rng, studies, people, rate = np.random.default_rng(1), 1000, 40, 0.9
    fading = rate ** np.arange(41)
    drops, lasting = rng.normal(0.2, 0.1, (studies, people, 1)), rng.normal(0, 0.02, (studies, people, 1))
    columns = repair_columns(drops * fading + lasting, people)
    truths = 0.2, np.log(1 - RECOVERED) / np.log(rate), 1 - fading[-1]
    for measure, truth in zip(MEASURES, truths, strict=True):
        held = (columns[f"{measure}_lo"] <= truth) & (truth <= columns[f"{measure}_hi"])
        assert held.mean() == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / studies))


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.integers(2, 30), st.floats(0.01, 1))
def test_an_estimate_lies_in_its_interval(seed, people, noise):
    sums = 0.7 ** np.arange(12) + np.random.default_rng(seed).normal(0, noise, (people, 12))
    columns = repair_columns(sums, people)
    for measure in MEASURES:
        assert not (
            columns[measure] < columns[f"{measure}_lo"] or columns[measure] > columns[f"{measure}_hi"]
        )
