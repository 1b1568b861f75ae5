"""The real data's measures, the ratings and the methods text of a fit."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from trustsim import __version__
from trustsim.sim import InputError, find_model, fit, fit_people, generate, run
from trustsim.sim.workflows.fit.methods import REFERENCES, methods_text

QUICK = {"human": "rw", "sample": False, "held_out": False, "report": False, "seed": 1}
OUTCOMES = {"human_accuracy", "ai_accuracy", "team_accuracy", "synergy", "reliance", "rair", "rsr"}
OUTCOMES |= {"over_reliance", "under_reliance"}


@pytest.mark.parametrize(
    ("settings", "further"),
    [
        ([], set()),
        (["scenario=advice", "scenario.options=3"], {"agreement", "switch_rate", "discernment", "team_gain"}),
    ],
)
def test_the_measures_of_a_runs_trials_are_those_that_it_reported(settings, further):
    simulated = run(*settings, "scenario.trials=30", people=12, record="trials", seed=1)
    measures = fit(data=simulated.trials, **QUICK).measures.query("by == 'study'").set_index("measure")
    assert set(measures.index) == OUTCOMES | further
    summary = simulated.summary.iloc[0]
    for name, row in measures.iterrows():
        assert row["value"] == pytest.approx(summary[name], abs=1e-6), name
        assert row["se"] == pytest.approx(summary[f"{name}_se"], rel=1e-4), name
        assert row["lo"] <= row["value"] <= row["hi"]


def test_measures_are_split_by_condition_and_only_those_that_the_table_shows():
    trials = generate("scenario.trials=20", people=8, ratings=False, seed=1).trials
    trials = trials[["person", "trial", "ai_correct", "relied"]].assign(
        cue=np.where(trials["trial"] % 2, "shown", "hidden")
    )
    measures = fit("effects.beta0=cue", data=trials.iloc[7:], **QUICK).measures
    assert set(measures["measure"]) == {"ai_accuracy", "reliance", "over_reliance", "under_reliance"}
    reliance = measures.query("by == 'cue' and measure == 'reliance'").set_index("level")["value"]
    by_hand = trials.iloc[7:].groupby(["cue", "person"], observed=True)["relied"].mean().groupby("cue").mean()
    assert reliance.to_dict() == pytest.approx(by_hand.to_dict())


def test_a_rating_that_the_model_is_given_is_not_correlated_with_itself(tmp_path):
    trials = generate("scenario=advice", "scenario.trials=20", people=5, seed=1).trials
    result = fit(data=trials, out=tmp_path / "fit", **QUICK | {"human": "rw,judge"})
    rated = result.ratings.groupby("model")["rating"].agg(set)
    assert rated["rw"] - rated["judge"] == {"self_confidence"}
    assert (result.ratings["r"].dropna() < 0.999).all()
    assert "100 trials from 5 participants" in (tmp_path / "fit/methods.txt").read_text("utf-8")


def test_the_methods_state_what_was_done_and_cite_only_that():
    trials = generate("scenario.trials=20", people=5, ratings=False, seed=1).trials
    effects = {"beta0": "trial + (trial | person)"}
    fitted = fit_people(
        trials, find_model("human", {"model": "rw"}), fixed={"alpha": 0.07}, effects=effects, sample=False
    )
    options = {"leave_out": None, "pooling": "partial", "held_out": False}
    items = SimpleNamespace(names=list("abc"), spreads={"item_pull_sd": np.full(9, 0.37)})
    sampled = replace(fitted, chains=4, warmup=150, r_hat=1.004, least_ess=812, items=items, converged=True)
    method, priors, *references = methods_text(sampled, [sampled], options)
    stated = ("4 chains", "150 warmup", "1.004", "812", "3 items", "0.37", "slopes of trial", "correlation")
    assert all(part in method for part in stated)
    assert "first answer being right" not in method and "held-out" not in method
    assert "alpha at 0.07" in priors and "beta0 ~ normal(mean 0.6, sd 0.8)" in priors
    assert references == list(REFERENCES.values())

    failed = replace(fitted, chains=0, converged=False)
    text = " ".join(methods_text(failed, [failed], options))
    assert "Hamiltonian" not in text and "did not converge" in text


def test_correlations_are_reported_with_their_intervals_and_prior(tmp_path):
    arviz = pytest.importorskip("arviz")
    trials = generate("scenario.trials=20", people=6, ratings=False, seed=1).trials
    settings = "effects.beta0='trial + (trial | person)'", "correlated=[beta0,beta1]", "pooling=none"
    result = fit(*settings, data=trials, out=tmp_path, **QUICK | {"report": True})
    table = result.correlations
    assert list(table["other"]) == ["beta1", "beta0_slope_trial"] and set(table["parameter"]) == {"beta0"}
    stored = json.loads((tmp_path / "population.json").read_text())["models"]["rw"]["correlations"]
    pooled = arviz.from_netcdf(tmp_path / "pooled_posterior_rw.nc").posterior
    for row, saved in zip(table.itertuples(), ("beta0:beta1", "beta0:beta0_slope_1"), strict=True):
        draws = pooled["population_correlation"].sel(pair=f"beta0 with {row.other}").to_numpy().ravel()
        np.testing.assert_allclose(draws, stored[saved], atol=1e-4)
        ends = np.quantile(draws, [0.025, 0.5, 0.975], method="hazen")
        np.testing.assert_allclose([row.lo, row.correlation, row.hi], ends, atol=1e-6)
    assert "population_mean" not in arviz.from_netcdf(tmp_path / "posterior_rw.nc").posterior
    assert "Correlations" in (tmp_path / "report.html").read_text("utf-8")
    methods = (tmp_path / "methods.txt").read_text("utf-8")
    assert all(
        part in methods for part in ("between beta0 and beta1;", "Cholesky", f"trustsim {__version__}")
    )


def test_lost_first_answers_are_no_switches():
    trials = generate("scenario=advice", "scenario.trials=30", people=12, ratings=False, seed=1).trials
    trials["initial_answer"] = trials.initial_answer.mask(trials.trial % 3 == 0)
    followed = trials.final_answer == trials.ai_answer
    differed = trials.initial_answer.notna() & (trials.initial_answer != trials.ai_answer)
    result = fit(data=trials, **QUICK)
    measures = result.measures.query("by == 'study'").set_index("measure").value
    checked = result.check.set_index("statistic").real
    assert checked.switch_rate == measures.switch_rate == pytest.approx(followed[differed].mean())
    assert measures.reliance == pytest.approx(followed.mean())


@pytest.mark.parametrize("balls", [False, True])
def test_people_fitted_to_five_answers_serve_only_where_those_are_of_the_same_kind(balls, tmp_path):
    worlds = [("scenario=advice", "scenario.options=5"), ("scenario=mbm", "scenario.task=advice")]
    own, other = worlds[balls], worlds[not balls]
    trials = generate(*own, "scenario.trials=30", human="rw", people=60, ratings=False, seed=1).trials
    fit(*own, data=trials, out=tmp_path, **QUICK)
    accuracies = (trials.initial_answer == trials.true_answer).groupby(trials.person).mean()
    simulated = run(*own, population=tmp_path, draws=0, seed=1).summary.human_accuracy[0]
    assert abs(simulated - accuracies.mean()) < 3 * accuracies.sem()
    with pytest.raises(InputError, match="Ding's balls"):
        run(*other, population=tmp_path)


def test_lost_first_answers_are_not_scored_as_choices():
    trials = generate("scenario=advice", "scenario.trials=20", people=10, ratings=False, seed=1).trials
    trials = trials[["person", "trial", "true_answer", "initial_answer", "ai_answer", "final_answer"]]
    is_lost = trials["trial"] % 4 == 1
    gappy = trials.assign(initial_answer=trials["initial_answer"].mask(is_lost))
    result = fit(data=gappy, human="judge", sample=False, held_out=False, seed=1)
    choices = (trials["initial_answer"] != trials["ai_answer"]) & ~is_lost
    assert result.trials["relied"].notna().sum() == choices.sum()
    assert any("first answer is missing on 50 of the 200" in note for note in result.notes)
