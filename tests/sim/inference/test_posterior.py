import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import log_ndtr, logsumexp
from scipy.stats import norm

from trustsim.agents.distributions import LogNormal, Uniform
from trustsim.sim import run
from trustsim.sim.config.catalogue import find_model
from trustsim.sim.inference.cross_validation import cross_validate
from trustsim.sim.inference.effects import effects_table
from trustsim.sim.inference.importance import pareto_shape
from trustsim.sim.inference.posterior import fit_people
from trustsim.sim.inference.prediction import best_threshold
from trustsim.sim.inference.selection import select_models
from trustsim.sim.io.tables.trials import read_trials
from trustsim.sim.workflows.fit.groups import group_differences, population_table

ONLY_SIGMA = {"alpha": 0.05, "beta0": 0, "beta1": 0.1}
PAYOFFS = {"pay_rely_right": 30, "pay_rely_wrong": -30, "pay_self_right": 10, "pay_self_wrong": -10}


@pytest.mark.slow
def test_intervals_are_calibrated(simulated, human):
    trials, truth = simulated("scenario.trials=40", people=300)
    # Unpooled, so that people's errors are independent and the binomial standard error holds.
    fit = fit_people(trials, human(), pooling="none")
    truth = truth[fit.names].to_numpy()
    covered = ((fit.lo < truth) & (truth < fit.hi)).mean(axis=0)
    np.testing.assert_allclose(covered, 0.9, atol=3.5 * np.sqrt(0.9 * 0.1 / 300))
    population = fit_people(trials, human(), fixed={"error_correlation": 0}, sample=False).population
    for draws, true in ((population.coefficients, 0), (population.spreads, 1)):
        assert (np.abs(draws.mean(0) - true) < 3.5 * draws.std(0)).all()


def test_posteriors_agree_with_nuts(ours, human):
    fit = fit_people(read_trials(ours / "nuts_trials.csv").frame, human(), pooling="none")
    nuts = pd.read_csv(ours / "nuts_posterior.csv")
    sd = nuts[[f"{name}_sd" for name in fit.names]].to_numpy()
    assert (np.abs(fit.mean - nuts[fit.names].to_numpy()) < 0.25 * sd).all()
    np.testing.assert_allclose(fit.sd, sd, rtol=0.25)


def test_sigma_h_agrees_with_bangs_own_estimates(outside, human):
    # The authors' estimates are of the solo session.
    fit = fit_people(
        read_trials(outside / "data/bang2022_trials.csv").frame.query("block == '0'"), human(), sample=False
    )
    theirs = pd.read_csv(outside / "data/bang2022_authors_sigma.csv", index_col="person")["sigma_h"]
    assert fit.table().set_index("person")["sigma_h"].corr(theirs) > 0.9


@pytest.mark.parametrize("people", [1, 6])
def test_one_parameter_matches_integration_on_a_grid(simulated, human, people):
    trials = simulated("scenario.trials=30", people=people)[0].query("block == 'solo'")
    score, centre, spread = np.linspace(-7, 7, 1401), np.linspace(-5, 5, 101), np.linspace(0.02, 3.98, 100)
    sigma = 0.4 * np.exp(0.45 * score)
    margins = ((2 * trials["human_correct"] - 1) * (1 - trials["difficulty"])).to_numpy().reshape(people, -1)
    likelihood = np.exp(log_ndtr(margins[..., None] / sigma).sum(1)) * 0.01

    alone = fit_people(trials, human(), fixed=ONLY_SIGMA, pooling="none")
    np.testing.assert_allclose(alone.log_evidence, np.log(likelihood @ norm.pdf(score)), atol=0.02)

    priors = norm.pdf(score, centre[:, None, None], spread[:, None]).reshape(-1, len(score))
    each = priors @ likelihood.T + 1e-300
    joint = np.log(np.outer(norm.pdf(centre) * 0.1, 2 * norm.pdf(spread) * 0.04)).ravel() + np.log(each).sum(
        1
    )
    posterior = (np.exp(joint - logsumexp(joint))[:, None] / each).T @ priors * likelihood
    mean = posterior @ sigma
    sd = np.sqrt(posterior @ sigma**2 - mean**2)
    pooled = fit_people(trials, human(), fixed=ONLY_SIGMA)
    assert pooled.total_log_evidence == pytest.approx(logsumexp(joint), abs=0.15)
    # The limits are four standard errors of 300 effective draws.
    assert (np.abs(pooled.mean[:, 0] - mean) < 4 * sd / 300**0.5).all()
    z_sd = np.sqrt(posterior @ score**2 - (posterior @ score) ** 2)
    np.testing.assert_allclose(pooled.z[..., 0].std(axis=1), z_sd, rtol=4 / 600**0.5)
    # σ itself is skewed, and the standard error of an SD grows with the kurtosis.
    kurtosis = (posterior * (sigma - mean[:, None]) ** 4).sum(axis=1) / sd**4
    assert (np.abs(pooled.sd[:, 0] / sd - 1) < 4 * np.sqrt((kurtosis - 1) / (4 * 300))).all()


def test_the_populations_gradient_is_that_of_its_log_density(simulated, human):
    fit = fit_people(simulated("scenario.trials=15", people=12)[0], human(), sample=False)
    at = fit.approximation
    posterior, tau = at.spreads, at.theta[at.hierarchy.coefficients :] - 0.4
    numeric = approx_fprime(tau, lambda near: posterior(near)[0], 1e-6)
    np.testing.assert_allclose(posterior(tau)[1], numeric, atol=1e-3)


def test_a_population_far_from_the_prior_is_found(simulated, human):
    trials, truth = simulated("human.sigma_h=0.07", "human.beta0=-2", "scenario.trials=60", people=25)
    fit = fit_people(trials, human(), sample=False)
    for name in ("sigma_h", "beta0"):
        at = fit.names.index(name)
        assert ((fit.lo[:, at] < truth[name]) & (truth[name] < fit.hi[:, at])).mean() > 0.6


def test_unpooled_people_do_not_depend_on_each_other_or_on_threads(simulated, human):
    trials = simulated("scenario.trials=20", people=4)[0].assign(**PAYOFFS)
    trials.loc[trials["person"] == "1", list(PAYOFFS)] *= 7
    everyone = fit_people(trials, human(), pooling="none", workers=2)
    alone = fit_people(trials.query("person == '3'"), human(), pooling="none")
    np.testing.assert_allclose(everyone.draws[2], alone.draws[0], rtol=1e-5)


def test_the_unit_of_the_payoffs_only_rescales_beta1(simulated, human):
    trials = simulated("scenario.trials=20", people=3)[0].assign(**PAYOFFS)
    cents = trials.assign(**{name: 100 * points for name, points in PAYOFFS.items()})
    usual = fit_people(trials, human(), sample=False)
    unit = np.where(np.array(usual.names) == "beta1", 100, 1)
    np.testing.assert_allclose(fit_people(cents, human(), sample=False).mean * unit, usual.mean, rtol=1e-4)
    typed = fit_people(cents, human(), priors={"beta1": LogNormal(0.0018, 0.5)}, sample=False)
    np.testing.assert_allclose(typed.mean * unit, usual.mean, rtol=0.02, atol=0.01)
    held = [
        fit_people(t, human(), fixed={"beta1": b}, sample=False).mean
        for t, b in ((trials, 0.2), (cents, 0.002))
    ]
    np.testing.assert_allclose(*held, rtol=0.02, atol=0.01)


def test_a_value_can_be_fixed_for_each_person(simulated, human):
    trials = simulated("scenario.trials=20", people=2)[0]
    both = fit_people(trials, human(), fixed={"sigma_h": {"2": 0.7, "1": 0.2}}, pooling="none")
    one = fit_people(trials.query("person == '2'"), human(), fixed={"sigma_h": 0.7}, pooling="none")
    np.testing.assert_allclose(both.mean[1], one.mean[0], rtol=1e-5)


def test_groups_differ_only_where_they_were_made_to(simulated, human):
    groups = [
        simulated(
            f"human.sigma_h={{dist:lognormal,median:{median},sd:0.2}}",
            "scenario.trials=30",
            people=30,
            seed=seed,
        )[0]
        for seed, median in enumerate((0.3, 0.6))
    ]
    trials = pd.concat(
        rows.assign(arm=arm, person=arm + rows["person"]) for arm, rows in zip("ab", groups, strict=True)
    )
    found = group_differences(fit_people(trials, human(), by="arm", sample=False), level=0.99).set_index(
        "parameter"
    )
    assert 0 < found.loc["sigma_h", "lo"] < 0.3 < found.loc["sigma_h", "hi"]
    assert (found.drop("sigma_h").eval("lo * hi") < 0).all()


def test_a_group_gets_no_difference_in_what_its_trials_do_not_bear_on(simulated, human):
    trials = simulated("scenario.trials=15", people=8)[0].query("block in ['solo', 'ai_80', 'ai_90']")
    trials["signal"] = np.where(trials["block"] == "ai_90", 0.9, np.nan)
    fit = fit_people(trials, human(), fixed={"error_correlation": 0}, by="block", sample=False)
    given = group_differences(fit).dropna().groupby(["group", "baseline"])["parameter"].agg(set)
    assert given["ai_90", "ai_80"] == set(fit.parameters.priors) - {"heed"}
    assert given["solo", "ai_80"] == given["solo", "ai_90"] == {"sigma_h"}
    assert len(population_table(fit).dropna()) == 5 + 4 + 1
    assert effects_table(fit).query("parameter == 'heed'")["estimate"].isna().all()


@pytest.mark.slow
def test_a_centre_that_the_trials_say_nothing_of_keeps_its_prior(human):
    trials = run("population=wide", "scenario.trials=30", people=50, seed=1, record="trials").trials
    fit = fit_people(trials, human(), priors={"heed": Uniform(low=0, high=1)}, ess=100)
    centres = fit.population.coefficients[:, list(fit.parameters.priors).index("heed")]
    # The draws are worth at least 100 independent ones.
    assert centres.std() == pytest.approx(1, abs=3 / np.sqrt(2 * 100))
    assert np.isnan(population_table(fit).set_index("parameter")["median"]["heed"])


def test_a_forecast_does_not_see_its_own_or_any_later_choice(simulated, human):
    trials = simulated("scenario.trials=20", people=2)[0]
    changed = trials.assign(relied=trials["relied"].where(np.arange(160) % 80 < 55, 1 - trials["relied"]))
    first, second = (
        cross_validate(fit_people(each, human(), pooling="none")).forecast for each in (trials, changed)
    )
    np.testing.assert_allclose(first[:56], second[:56], atol=1e-5)
    assert np.abs(first - second)[60:80].max() > 0.05


@given(
    st.lists(
        st.tuples(st.floats(0.01, 0.99).map(lambda p: round(p, 2)), st.booleans()), min_size=1, max_size=30
    )
)
def test_no_threshold_beats_the_best(pairs):
    chance, relied = np.array(pairs, dtype=float).T
    threshold, accuracy = best_threshold(chance, relied)
    assert accuracy == pytest.approx(((chance > threshold) == relied).mean())
    assert all(((chance > other) == relied).mean() <= accuracy + 1e-12 for other in (0, *chance))


def test_model_selection_counts_people_and_is_not_swayed_by_one():
    found = select_models(np.array([[0, -30.0]] * 9 + [[-1000, 0]]))
    np.testing.assert_allclose(found.frequency, [10 / 12, 2 / 12], atol=1e-6)
    assert found.exceedance[0] == pytest.approx(1 - 12 / 2**11, abs=1e-3)
    np.testing.assert_allclose(select_models(np.zeros((8, 3))).protected_exceedance, 1 / 3)


def test_the_diagnostic_recovers_a_pareto_tail():
    weights = np.random.default_rng(0).random(40_000) ** -0.8
    assert pareto_shape(weights) == pytest.approx(0.8, abs=4 * 1.8 / 600**0.5)


def test_unpooled_people_are_untouched_by_other_peoples_signals():
    model = find_model("human", {"model": "bayes"})
    quiet, told = (run(policy=name, people=2, seed=0, record="trials").trials for name in ("silent", "fixed"))
    alone = fit_people(quiet, model, pooling="none").table()
    mixed = fit_people(pd.concat([told.assign(person=told.person + 2), quiet]), model, pooling="none").table()
    mixed = mixed.set_index("person").loc[alone.person].reset_index()
    pd.testing.assert_frame_equal(mixed[alone.columns], alone, rtol=1e-12)
    assert (mixed.heed_sd > 0.2).all()
