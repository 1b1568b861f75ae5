"""`human.NAME={shift: x}` moves everyone's own value, in any population."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit

from trustsim.sim import InputError, compare, power, run
from trustsim.sim.engine.rows import Rows
from trustsim.sim.frontends.condition import one_condition

SCALES = {"beta0": lambda values: values, "sigma_h": np.log, "alpha": logit}


def people_of(*settings):
    return Rows(one_condition("seed=1", *settings)[1], range(50)).human()


@settings(deadline=None, derandomize=True, max_examples=20)
@given(
    population=st.sampled_from(["ding2025", "table4", "wide"]),
    name=st.sampled_from(list(SCALES)),
    by=st.floats(-1, 1),
)
def test_a_shift_moves_each_person_on_the_priors_scale_and_nothing_else(population, name, by):
    before = people_of({"population": population})
    after = people_of({"population": population, f"human.{name}": {"shift": by}})
    free = np.isfinite(SCALES[name](before[name]))
    moved = SCALES[name](after.pop(name)[free]) - SCALES[name](before.pop(name)[free])
    np.testing.assert_allclose(moved, by, atol=1e-5)
    np.testing.assert_equal(after, before)


def test_it_is_a_blocks_shift_in_every_block_and_adds_to_one():
    def summary(*settings):
        return run("scenario=advice", "people=50", "seed=1", *settings).summary["reliance"].item()

    def in_block(by):
        return {"scenario.blocks": [{"name": "main", "human": {"beta0": {"shift": by}}}]}

    setup = one_condition("human.beta0={shift:0.25}", in_block(0.5), "seed=1")[1]
    both = Rows(setup, range(50)).human(block=setup.scenario.blocks[0])
    np.testing.assert_allclose(both["beta0"], people_of()["beta0"] + 0.75, atol=1e-6)
    assert summary("human.beta0={shift:1}") == summary(in_block(1)) > summary()


def test_it_equals_an_effect_and_keeps_the_populations_effects():
    dosed = ("population.covariates.dose=[0,1]", "population.effects.sigma_h.dose=0.4")
    before, after = people_of(*dosed), people_of(*dosed, "human.sigma_h={shift:-0.4}")
    np.testing.assert_allclose(after["sigma_h"], before["sigma_h"] * np.exp(-0.4), rtol=1e-6)
    plain = people_of()["sigma_h"]
    treated = ~np.isclose(before["sigma_h"], plain)
    assert treated.any()
    np.testing.assert_allclose(after["sigma_h"][treated], plain[treated], rtol=1e-6)


def test_both_ways_of_sweeping_it_agree():
    whole, part = (
        run(sweep, "people=50", "seed=1").summary[["reliance", "team_accuracy"]]
        for sweep in ("human.beta0={shift:0},{shift:1}", "human.beta0.shift=0,1")
    )
    pd.testing.assert_frame_equal(whole, part)
    assert whole["reliance"].iloc[0] == run("people=50", "seed=1").summary["reliance"].item()


@pytest.mark.parametrize("sweep", ["human.beta0={shift:0},{shift:1}", "human.beta0.shift=0,1"])
def test_power_takes_it_as_a_condition_and_carries_it_to_empirical_people(sweep):
    result = power(sweep, "metric=reliance", "people=40", "studies=20", "scenario.trials=30", "seed=1")
    assert result.power["difference"].item() > 0
    assert result.empirical_power["difference"].item() > 0


def test_compare_takes_it_as_a_condition_among_empirical_people():
    small = ("people=200", "scenario.trials=30", "draws=10", "robustness=false", "seed=1")
    contrasts = compare("scenario=advice", "human.beta0.shift=0,1", *small).contrasts
    assert (contrasts.loc[contrasts["metric"] == "switch_rate", "difference"] > 0.05).tolist() == [True]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("human.accuracy={shift:0.1}", "not a shift"),
        ("human.beta0={shift:much}", "must be a number"),
        ("human.heed={shift:0.1}", "would have no effect"),
        ("human.insight={shift:0.1}", "would have no effect"),
        ("human.betta0={shift:0.1}", "Did you mean"),
    ],
)
def test_a_shift_that_cannot_work_is_refused(setting, message):
    with pytest.raises(InputError, match=message):
        run(setting)
