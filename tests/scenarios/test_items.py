"""Items that people share: how they are dealt, what belongs to them, and what holds on average."""

import numpy as np
import pandas as pd
import pytest
from every_model import EXAMPLES
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr, ndtri
from scipy.stats import chisquare

from trustsim.sim import ClosedLoop, InputError, generate, run
from trustsim.sim.config.plan import make_plan
from trustsim.sim.engine.dealing import ItemTable, deal
from trustsim.sim.engine.program import build_program
from trustsim.sim.engine.rows import Rows
from trustsim.sim.engine.simulate import simulate
from trustsim.sim.engine.streams import subkey
from trustsim.sim.frontends.condition import one_condition
from trustsim.sim.workflows import request_for

ALIKE = ("scenario=advice", "population=wide", "human.sigma_h=0.9", "human.handicap=0", "human.bend=0")
OF_THE_ITEM = ["difficulty", "ai_correct", "ai_confidence", "true_answer", "ai_answer"]


def trials_of(*settings):
    return run("seed=1", "record=trials", *settings).trials


def traced(*settings, fields):
    setup = one_condition("seed=1", *settings)[1]
    trace = simulate(setup, range(setup.people), trace=["item", *fields]).trace
    return pd.DataFrame({name: values.ravel() for name, values in trace.items()})


@settings(deadline=None, derandomize=True)
@given(size=st.integers(1, 30), turns=st.integers(1, 70), seed=st.integers(0, 2**32))
def test_no_item_comes_again_until_all_have_come(size, turns, seed):
    keys = subkey(seed, np.arange(5))
    hands = deal(keys, size, turns)
    assert 0 <= hands.min() <= hands.max() < size
    for hand in hands:
        for start in range(0, turns, size):
            assert len(set(hand[start : start + size])) == len(hand[start : start + size])
    # A hand depends neither on who was dealt to before, nor on how long it will be.
    np.testing.assert_array_equal(deal(keys[3:], size, turns + 2)[:, :turns], hands[3:])


def test_every_order_is_as_likely():
    hands = deal(subkey(1, np.arange(24_000)), 4, 3)
    counts = np.unique(hands, axis=0, return_counts=True)[1]
    assert len(counts) == 24
    assert chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize(
    "task",
    [
        ["scenario=mbm"],
        ["scenario=advice", "scenario.options=4"],
        ["scenario=advice", "ai=mbm_solver", "ai.error_correlation=0"],
        ["scenario=triage", "policy=handover"],
    ],
)
def test_everyone_meets_the_same_items_in_an_order_of_their_own(task):
    trials = trials_of(*task, "scenario.items=12", "scenario.trials=12", "people=30")
    assert (trials.groupby("person")["item"].nunique() == 12).all()
    assert trials.groupby("person")["item"].agg(tuple).nunique() == 30
    assert (trials.groupby("item")[trials.columns.intersection(OF_THE_ITEM)].nunique() == 1).all(axis=None)
    assert trials["ai_confidence"].nunique() > 6


@pytest.mark.parametrize("swept", ["seed=1,2", "seed=1 scenario.item_set=3,0", "seed=1 ai.accuracy=0.7,0.9"])
def test_items_that_are_looked_up_are_those_that_are_drawn(swept, monkeypatch):
    settings = ["scenario=advice", "scenario.items=30", "scenario.trials=40", "policy=transparent"]
    setup = make_plan(request_for("run", [*settings, *swept.split()])).batches[0].setup
    fields = ["item", *setup.scenario.task.item_draws, "relied"]
    rows = Rows(setup, range(5, 135))
    assert ItemTable.of(rows, build_program(rows)).draws.size
    looked_up = simulate(setup, rows.people, trace=fields).trace
    monkeypatch.setattr("trustsim.sim.engine.dealing.MEETINGS_FOR_TABLE", 10**9)
    assert not ItemTable.of(rows, build_program(rows)).draws.size
    np.testing.assert_equal(simulate(setup, rows.people, trace=fields).trace, looked_up)


def test_with_more_items_than_trials_each_person_meets_a_sample():
    trials = trials_of("scenario.items=30", "scenario.trials=10", "people=300")
    assert not trials.duplicated(["person", "item"]).any()
    assert set(trials["item"]) == {str(number) for number in range(1, 31)}


def test_one_deck_runs_through_the_blocks_and_a_better_ai_errs_on_fewer_of_its_items():
    trials = trials_of("scenario=ding2025", "scenario.items=20", "scenario.trials=5", "people=100")
    assert (trials.groupby("person")["item"].nunique() == 20).all()
    right = trials.pivot_table("ai_correct", "item", "block")
    assert right.isin([0, 1]).all(axis=None)
    assert ((right["ai_90"] >= right["ai_80"]) & (right["ai_80"] >= right["ai_60"])).all()


def test_each_adviser_has_one_answer_to_an_item():
    advisers = "scenario.advisers={good:{accuracy:0.9},bad:{accuracy:0.6}}"
    trials = trials_of("scenario=advice", advisers, "scenario.items=40", "scenario.trials=40", "people=50")
    right = trials.pivot_table("ai_correct", "item", "adviser")
    assert right.isin([0, 1]).all(axis=None)
    assert (right["good"] >= right["bad"]).all()
    assert right["good"].sum() > right["bad"].sum()


def test_conditions_meet_the_same_items_and_another_set_or_seed_has_others():
    def items(*settings):
        small = ("scenario=advice", "scenario.items=15", "scenario.trials=15", "people=3", "record=trials")
        trials = run(*small, *settings).trials
        return trials.groupby("item")[OF_THE_ITEM].first()

    usual = items("seed=1")
    for change in ("policy=fixed", "ai.error_correlation=0.1", "scenario.item_ease_sd=2", "population=wide"):
        pd.testing.assert_frame_equal(items("seed=1", change), usual)
    assert not items("seed=2").equals(usual)
    assert not items("seed=1", "scenario.item_set=1").equals(usual)


def test_code_asks_for_another_set_as_the_setting_does():
    plain, with_items, typed = (
        one_condition("seed=1", *more)[1]
        for more in ([], ["scenario.items=9"], ["scenario.items=9", "scenario.item_set=3"])
    )
    assert with_items.with_item_set(3).fingerprints == typed.fingerprints != with_items.fingerprints
    assert plain.with_item_set(3) is plain


@pytest.mark.parametrize("task", [["scenario=advice", "scenario.options=3"], ["scenario=mbm"]])
def test_rates_shared_errors_and_calibration_hold_on_average_over_sets(task):
    def rates(*settings):
        fields = ["human_correct", "ai_correct", "ai_confidence", "relied", "p_rely"]
        setup = one_condition("seed=1", *task, "ai.error_correlation=0.5", "scenario.trials=40", *settings)[1]
        human, ai, confidence, relied, p_rely = simulate(setup, range(4000), trace=fields).trace.values()
        measures = human, ai, human * ai, ai - confidence, (ai - confidence) * confidence, relied - p_rely
        by_person = np.array(measures)[:, 0].mean(axis=-1)
        return by_person.mean(axis=1), by_person.var(axis=1) / 4000

    # Among so many items, people hardly share any, so they average over sets.
    many = ("scenario.items=4000000", "scenario.item_ease_sd=1.5", "scenario.item_pull_sd=1.5")
    (plain, plain_variance), (dealt, dealt_variance) = rates(), rates(*many)
    assert (np.abs(dealt - plain) < 4 * np.sqrt(plain_variance + dealt_variance)).all()


@pytest.mark.parametrize(("sd", "correlation"), [(0.0, 0), (0.9, 0), (0.6, 0.4)])
def test_ease_has_its_sd_among_items_with_the_same_difficulty_and_outcome(sd, correlation):
    design = {"scenario.item_ease_sd": sd, "ai.error_correlation": correlation, "scenario.difficulty": 0.7}
    sizes = ("scenario.items=1500", "scenario.trials=1500", "people=400")
    items = traced(*ALIKE, *sizes, design, fields=["human_correct", "ai_correct"]).groupby("item").mean()
    rate = items["human_correct"].clip(1 / 800, 1 - 1 / 800)
    probit = ndtri(rate)
    sampling = (rate * (1 - rate) / 400 * 2 * np.pi * np.exp(probit**2)).mean()
    variance = (probit - probit.groupby(items["ai_correct"]).transform("mean")).var()
    assert abs(variance - sampling - sd**2) < 4 * variance * np.sqrt(2 / 1500)


def test_pull_moves_the_probability_of_relying_as_the_formula_says():
    design = ("scenario.items=40", "scenario.trials=40", "scenario.item_pull_sd=0.8", "people=1000")
    trials = traced(*design, fields=["relied", "p_rely", "item_pull"])
    expected = ndtr(np.sqrt(1 + 0.8**2) * ndtri(trials["p_rely"]) + 0.8 * trials["item_pull"])
    sums = pd.DataFrame({"gap": trials["relied"] - expected, "variance": expected * (1 - expected)})
    by_item = sums.groupby(trials["item"]).sum()
    assert (by_item["gap"].abs() < 4 * np.sqrt(by_item["variance"])).all()


def test_generate_writes_the_items_for_all_groups_and_on_missed_trials():
    design = ("scenario=advice", "scenario.items=10", "scenario.trials=10", "policy=silent,transparent")
    trials = generate(*design, "people=8", "missed=0.3", "seed=1").trials
    assert (trials.groupby("person")["item"].nunique() == 10).all()
    assert (trials.groupby("item")["ai_answer"].nunique() == 1).all()
    assert "item" not in generate("people=2", "seed=1").trials


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["scenario.items=0"], "scenario.items"),
        (["scenario.items=2.5"], "scenario.items"),
        (["scenario.items=5000000"], "scenario.items"),
        (["scenario.items=9", "scenario.item_ease_sd=-1"], "out of bounds"),
        (["scenario.items=9", "scenario.item_set=0.5"], "whole number"),
        (["scenario.item_pull_sd=1"], "no items"),
        (["scenario.item_set=1"], "no items"),
        (["scenario=warmsley", "scenario.items=9"], "human.item_set"),
    ],
)
def test_what_cannot_be_dealt_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        run(*settings)


def test_a_search_averages_over_sets_unless_one_is_named():
    def ai_accuracy(*more):
        request = request_for("optimize", ["scenario.items=5", "scenario.trials=5", "seed=1", *more])
        setup = make_plan(request).batches[0].setup
        return simulate(setup, range(2000), trace=["ai_correct"]).trace["ai_correct"].mean(axis=-1).ravel()

    assert np.ptp(ai_accuracy("scenario.item_set=0")) == 0
    assert abs(ai_accuracy("ai.accuracy=0.7").mean() - 0.7) < 4 * np.sqrt(0.7 * 0.3 / 10_000)


def test_a_closed_loop_refuses_items():
    with pytest.raises(InputError, match="come from you"):
        ClosedLoop("policy=fixed", "scenario.items=9")


def test_a_users_task_takes_items_if_it_extends_a_built_in_one():
    small = ("scenario.items=9", "scenario.trials=9", "people=5")
    trials = trials_of({"scenario.task": EXAMPLES / "deskilling_task.py"}, *small)
    assert (trials.groupby("item")["ai_confidence"].nunique() == 1).all()
    with pytest.raises(InputError, match="needs a built-in task or one that extends it"):
        run({"scenario.task": EXAMPLES / "estimating_task.py"}, *small)
