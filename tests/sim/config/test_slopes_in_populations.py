"""Simulated people differ in their slopes as the fitted ones did."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from trustsim.sim import fit, recover, validate
from trustsim.sim.engine.rows import Rows
from trustsim.sim.frontends.condition import one_condition

LOG_ODDS = {"human": "rw", "fix": {"beta1": 0, "alpha": 0.05}, "seed": 1, "report": False}
BLOCKS = {"scenario.blocks": [{"name": "a"}, {"name": "b"}]}
PEOPLE, TRIALS, SIMULATED = 30, 40, 4000


@pytest.fixture(scope="module")
def study():
    """People's log odds of relying, which differ far more in block b than in a, and their trials."""
    rng = np.random.default_rng(1)
    log_odds = rng.normal(0, [0.4, 1.5], (PEOPLE, 2))
    index = pd.MultiIndex.from_product([range(PEOPLE), ["a", "b"], range(1, TRIALS + 1)])
    trials = index.to_frame(False, ["person", "block", "trial"])
    relied = rng.random(len(trials)) < expit(np.repeat(log_odds, TRIALS))
    return log_odds, trials.assign(ai_correct=rng.integers(2, size=len(trials)), relied=relied.astype(int))


@pytest.fixture(scope="module")
def correlated(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("slopes") / "fit"
    formula = {"beta0": "block + (1 + block | person)"}
    return fit(data=study[1], effects=formula, sample=False, held_out=False, out=folder, **LOG_ODDS), folder


def beta0(folder, *settings):
    """Returns simulated people's values, as (block, person)."""
    setup = one_condition(f"population={folder}", *settings, f"people={SIMULATED}", "seed=1")[1]
    rows = Rows(setup, range(SIMULATED))
    return np.array([rows.human(block=block)["beta0"][0] for block in setup.scenario.blocks])


def test_slopes_keep_their_spread_and_their_correlation(study, correlated):
    result, folder = correlated
    effect, (first, second) = result.effects.iloc[0], beta0(folder, BLOCKS)
    assert (second - first).mean() == pytest.approx(
        effect["estimate"], abs=4 * effect["slope_sd"] / SIMULATED**0.5
    )
    assert (second - first).std() == pytest.approx(effect["slope_sd"], rel=0.08)
    # Only the correlation can make people differ more in one block than in the other.
    np.testing.assert_allclose([first.std(), second.std()], study[0].std(axis=0), atol=0.3)
    np.testing.assert_allclose(beta0(folder, {"scenario.blocks": [{"name": "b"}]})[0], second)
    assert json.loads((folder / "population.json").read_text())["format_version"] == 4


def test_a_typed_effect_moves_the_mean_slope_and_0_takes_it_out(correlated):
    def slopes(typed):
        return np.diff(beta0(correlated[1], BLOCKS, {"population.effects.beta0.block[T.b]": typed}), axis=0)

    np.testing.assert_allclose(slopes(2) - slopes(1), 1, atol=1e-4)
    assert slopes(1).std() > 1 and not slopes(0).any()


def test_a_term_that_differs_mostly_between_people_leaves_their_spread_as_fitted(study, tmp_path):
    rng, trials = np.random.default_rng(2), study[1].query("block == 'a'")
    within = rng.normal(0, 0.15, len(trials))
    trials = trials.assign(load=rng.normal(size=PEOPLE).repeat(TRIALS) + within)
    settings = {"effects": {"beta0": "load"}, "sample": False, "held_out": False, **LOG_ODDS}
    result = fit(data=trials, out=tmp_path / "fit", **settings)
    typed = "population.covariates.load=0.5"
    sloped, flat = (
        beta0(tmp_path / "fit", typed, *more) for more in ([], ["population.effects.beta0.load=0"])
    )
    # A slope adds its variance times that of the term within people, and not times the term's whole variance.
    assert 0 < (sloped - flat).std() < within.std() * result.effects["slope_sd_hi"].item()


def test_recovery_holds_what_the_fit_held(correlated):
    def recovered(*settings):
        small = "people=12", "scenario.trials=20", "seed=1", "report=false"
        return recover(f"population={correlated[1]}", BLOCKS, *small, *settings)

    held, typed = recovered(), recovered("fix.beta1=0", "fix.alpha=0.05")
    pd.testing.assert_frame_equal(held.recovery, typed.recovery)
    pd.testing.assert_frame_equal(held.effects, typed.effects)
    bias = recovered("free=[beta1]").recovery.set_index("parameter")["bias"]
    assert np.isnan(bias["beta1"]) and "alpha" not in bias


def test_a_group_within_people_has_the_spread_of_its_slopes_too(study, tmp_path):
    result = fit(data=study[1], by="block", sample=False, held_out=False, out=tmp_path / "fit", **LOG_ODDS)
    expected = np.sqrt(study[0].var(axis=0).mean())
    assert beta0(tmp_path / "fit", "population.group=a").std() == pytest.approx(expected, rel=0.2)
    ranges = result.population.query("parameter == 'beta0'").eval("people_hi - people_lo")
    np.testing.assert_allclose(ranges, 2 * 1.645 * expected, rtol=0.2)


def test_a_predictive_check_gives_people_their_slopes(study):
    result = validate(
        data=study[1], effects={"beta0": "block + (1 + block | person)"}, by="block", **LOG_ODDS
    )
    spreads = result.conditions.query("statistic == 'switch_sd'").set_index("level")
    assert (spreads["z"].abs() < 3).all()
    # With one slope for everyone, people would differ as much in a as in b.
    assert spreads["simulated"].diff()["b"] > 2 * np.hypot(*spreads["se"])


def test_a_forecast_of_later_trials_keeps_each_persons_slope(study):
    trials = study[1].assign(early=np.where(study[1]["trial"] <= 30, "yes", "no"))
    result = validate(data=trials, effects={"beta0": "block"}, train={"early": "yes"}, by="block", **LOG_ODDS)
    spreads = result.conditions.query("statistic == 'switch_sd'").set_index("level")
    assert (spreads["z"].abs() < 3).all()
