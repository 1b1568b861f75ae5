"""Conditions and covariates that move a parameter."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from trustsim.sim import fit, generate
from trustsim.sim.inference import rounds

QUICK = {"human": "bayes", "sample": False, "held_out": False, "seed": 1}
DATA = Path(__file__).parents[2] / "data"
LOG_ODDS = {
    "human": "rw",
    "fix": {"beta1": 0, "alpha": 0.05},
    "sample": False,
    "held_out": False,
    "report": False,
    "seed": 1,
}
"""These settings make β₀ the plain log odds of relying."""
HIDDEN, SHOWN = (
    {"name": name, "policy": {"name": own}} for name, own in (("a", "silent"), ("b", "transparent"))
)


def made(*settings, people=60, seed=1, trials=40):
    return generate(
        "population=wide", {"scenario.trials": trials}, *settings, people=people, seed=seed, ratings=False
    )


def assert_finds(effects, parameter, term, truth):
    """Within 3.5 posterior SDs, and clearly not 0."""
    row = effects.set_index(["parameter", "term"]).loc[parameter, term]
    assert abs(row["estimate"] - truth) < 3.5 * (row["hi"] - row["lo"]) / 3.92
    assert row["lo"] * row["hi"] > 0


def test_an_effect_between_people_is_in_logs_under_a_lognormal_prior():
    arms = [
        made(f"human.sigma_h={{dist:lognormal,median:{median},sd:0.2}}", people=20, seed=seed).trials
        for seed, median in enumerate((0.3, 0.6))
    ]
    rows = [
        own.assign(arm=arm, person=arm + own["person"].astype(str))
        for arm, own in zip("ab", arms, strict=True)
    ]
    result = fit("effects.sigma_h=arm", data=pd.concat(rows), **QUICK)
    assert list(result.effects) == ["model", "parameter", "term", "estimate", "lo", "hi"]
    assert_finds(result.effects, "sigma_h", "arm[T.b]", np.log(2))
    assert "only approximated" in result.notes[0]
    assert all(part in result.notes[1] for part in ("a clear", "sensory noise", "b and a"))


def test_an_effect_within_people_uses_the_pairing():
    blocks = [{"name": "a"}, {"name": "b", "human": {"beta0": {"shift": -1}}}]
    study = made({"scenario.blocks": blocks}, "human.beta0={dist:normal,mean:0,sd:2}")
    result = fit("effects.beta0=block", data=study.trials, **QUICK)
    assert_finds(result.effects, "beta0", "block[T.b]", -1)
    assert len(result.people) == 60
    unpaired = 3.92 * 2 * np.sqrt(2 / 60)
    assert result.effects.eval("hi - lo").item() < 0.6 * unpaired


def test_a_covariate_is_per_unit_of_its_column():
    study = made("human.beta0={dist:normal,mean:-1,sd:1}")
    beta0 = study.truth.set_index("person")["beta0"]
    age = 40 + 10 * beta0 + np.random.default_rng(0).normal(0, 5, 60)
    years = study.trials.assign(age=study.trials["person"].map(age).astype(float))
    found = fit("effects.beta0=age", data=years, **QUICK).effects
    assert_finds(found, "beta0", "age", np.polyfit(age, beta0, 1)[0])
    months = fit("effects.beta0=age", data=years.assign(age=12 * years["age"]), **QUICK).effects
    np.testing.assert_allclose(
        12 * months[["estimate", "lo", "hi"]], found[["estimate", "lo", "hi"]], rtol=0.02
    )


def test_people_who_differ_in_an_effect_widen_its_interval():
    trials = pd.read_csv(DATA / "slopes.csv")
    counts = trials.groupby(["person", "cue"])["relied"].agg(["sum", "size"])
    log_odds = np.log((counts["sum"] + 0.5) / (counts["size"] - counts["sum"] + 0.5)).unstack()
    slopes = log_odds["shown"] - log_odds["hidden"]
    result = fit("effects.beta0=cue", data=trials, **LOG_ODDS)
    effect = result.effects.iloc[0]
    assert abs(effect["estimate"] - slopes.mean()) < slopes.sem() / 2
    assert effect["hi"] - effect["lo"] == pytest.approx(3.92 * slopes.sem(), rel=0.25)
    assert effect["slope_sd_lo"] < slopes.std() < effect["slope_sd_hi"]
    people = result.people.set_index("person")
    name = "beta0_slope_cue[T.shown]"
    assert ((people[name] - slopes).abs() < 2 * people[f"{name}_sd"]).all()

    alike = fit("effects.beta0='cue + (1 | person)'", data=trials, **LOG_ODDS)
    assert alike.effects.eval("hi - lo").item() < 2 * slopes.sem()
    assert any("too narrow" in note for note in alike.notes)


def test_an_interaction_does_not_depend_on_the_origin_of_a_covariate():
    trials = pd.read_csv(DATA / "born.csv")
    born, centred = (
        fit("effects.beta0='arm*born'", data=data, **LOG_ODDS)
        .effects.set_index("term")
        .drop(columns=["model", "parameter"])
        for data in (trials, trials.assign(born=trials["born"] - 1980))
    )
    # A logistic regression gives 0.087, with a standard error of 0.012.
    assert born.loc["arm[T.b]:born", "estimate"] == pytest.approx(0.087, abs=0.012)
    np.testing.assert_allclose(born.iloc[1:], centred.iloc[1:], atol=0.006)


def test_arms_dealt_at_random_do_not_move_a_parameter_that_the_model_shares():
    spread = "human.alpha={dist:logitnormal,median:0.1,sd:1.5}"
    trials = generate("scenario=advice", "human=judge", spread, people=16, seed=1, ratings=True).trials
    deal = np.random.default_rng(0).permutation(16) % 2
    trials = trials.assign(arm=np.array(["a", "b"])[deal[pd.factorize(trials["person"])[0]]])
    result = fit(
        "effects.alpha=arm", data=trials, human="judge", held_out=False, report=False, seed=1, sample=False
    )
    assert "alpha" in result.people
    # Two arms of 8 people, whose log odds have an SD of 1.5, leave a standard error of at least 0.75.
    assert result.effects.eval("hi - lo").item() > 0.6 * 3.92 * 0.75
    assert result.effects.eval("lo * hi").item() < 0


def test_a_term_that_the_trials_do_not_bear_on_gets_no_number():
    trials = made({"scenario.blocks": [HIDDEN, SHOWN]}, people=20).trials.assign(site=3)
    result = fit("effects.heed=block", "effects.alpha=block", "effects.beta0=site", data=trials, **QUICK)
    given = result.effects.set_index("parameter")[["estimate", "lo", "hi"]].notna().sum(axis=1)
    assert given.to_dict() == {"heed": 0, "alpha": 3, "beta0": 0}
    assert any("cannot estimate" in note and "between b and a" in note for note in result.notes)
    grouped = fit("by=block", data=trials, **QUICK)
    assert grouped.groups.query("difference.isna()")["parameter"].tolist() == ["heed"]
    assert set(grouped.people["group"]) == {"a+b"}


def test_a_name_applies_to_the_models_that_have_it():
    settings = ("effects.gain=trial", "shared=[beta0]", "correlated=[sigma_h,alpha]", "human.choice=logistic")
    result = fit(*settings, data=made(people=6).trials, held_out=False, seed=1, sample=False)
    assert set(result.effects["model"]) == {"judge"} and "beta0" not in result.people
    assert result.people["alpha"].notna().all()
    assert result.population.query("parameter == 'beta0'")["shared"].tolist() == [True, True]


def test_a_fit_that_did_not_settle_says_so_first(monkeypatch):
    monkeypatch.setattr(rounds, "NEAR", 0)
    result = fit(data=made(people=4).trials, **QUICK)
    assert result.notes[0].startswith("WARNING") and not result.models["settled"].any()


@pytest.mark.parametrize("correlation", [0, 0.5])
def test_shared_errors_are_estimated(correlation):
    study = made(
        f"ai.error_correlation={correlation}", "ai=classifier", "human.sigma_h=0.6", people=12, trials=200
    )
    row = fit(data=study.trials, **QUICK).population.set_index("parameter").loc["error_correlation"]
    assert abs(row["median"] - correlation) < row["hi"] - row["lo"] < 0.2
