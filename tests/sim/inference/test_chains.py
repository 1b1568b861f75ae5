"""A probit model with a shared slope, people and items, which is simple enough to sample in other ways."""

import arviz
import numpy as np
import pandas as pd
import pytest
from scipy.special import log_ndtr, logsumexp, ndtr

from trustsim import sim
from trustsim.sim.inference import tuning
from trustsim.sim.inference.cross_validation import cross_validate, folds_of
from trustsim.sim.inference.likelihood import item_shifts
from trustsim.sim.inference.prediction import likelihood_of
from trustsim.sim.inference.sweep import Sweep

PROBIT = """
from trustsim.agents import Human, Parameter
from trustsim.agents.distributions import Normal
from trustsim.agents.maths import normal_cdf

class Me(Human):
    lean = Parameter("probits of relying", 0, -20, 20, prior=Normal(0, 1))
    slope = Parameter("probits that difficulty adds", 0, -20, 20, prior=Normal(0, 1), shared=True)

def believe(me):
    return 0.7

def choose(me, trial):
    return normal_cdf(me.lean + me.slope * (4.0 * trial.difficulty - 2.0))
"""
PEOPLE, ITEMS = 12, 10
DIFFICULTY = np.linspace(0, 1, ITEMS).round(2)
FIXED = {"sigma_h": 0.5, "error_correlation": 0}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "probit.py"
    path.write_text(PROBIT)
    return path


@pytest.fixture(scope="module")
def model(path):
    return sim.find_model("human", {"model": str(path)})


@pytest.fixture(scope="module")
def relied():
    rng = np.random.default_rng(1)
    probits = 0.3 + 0.8 * rng.normal(size=(PEOPLE, 1)) + 0.9 * rng.normal(size=ITEMS) + 2 * (DIFFICULTY - 0.5)
    return rng.random((PEOPLE, ITEMS)) < ndtr(probits)


def table(relied):
    person, item = np.indices(relied.shape).reshape(2, -1)
    columns = {"person": person, "trial": item, "item": item, "difficulty": DIFFICULTY[item]}
    outcomes = {"human_correct": (person + item) % 3 > 0, "ai_correct": 1, "relied": relied.ravel()}
    return sim.read_trials(
        pd.DataFrame(columns | outcomes).astype({"human_correct": int, "relied": int})
    ).frame


@pytest.fixture(scope="module")
def fitted(relied, model):
    return sim.fit_people(table(relied), model, fixed=FIXED, seed=1)


def log_likelihoods(relied, scale, state):
    """`state` has the mean lean, the slope, the two SDs, and then people's and items' z-values."""
    (mean, slope), (people_sd, item_sd) = state.T[:2, :, None], np.abs(state.T[2:4, :, None])
    leans, pulls = mean + people_sd * state[:, 4:-ITEMS], item_sd * state[:, -ITEMS:]
    probits = leans[:, :, None] + (slope * (4 * DIFFICULTY - 2))[:, None]
    return log_ndtr((2 * relied - 1) * (scale * probits + pulls[:, None]))


def by_metropolis(relied, scale, count=1000, sweeps=120):
    """The last draw of many independent chains. Every prior is standard normal, and the SDs are folded."""
    rng = np.random.default_rng(0)
    state = rng.normal(size=(count, 4 + PEOPLE + ITEMS)) / 2
    current = log_likelihoods(relied, scale, state)
    blocks = [
        *((slice(at, at + 1), (1, 2)) for at in range(4)),
        (slice(4, -ITEMS), 2),
        (slice(-ITEMS, None), 1),
    ]
    for _ in range(sweeps):
        for block, summed in blocks:
            tried = state.copy()
            tried[:, block] += rng.normal(size=tried[:, block].shape) * (0.3 if summed == (1, 2) else 1)
            proposed = log_likelihoods(relied, scale, tried)
            gain = (proposed - current).sum(axis=summed).reshape(count, -1) - (tried**2 - state**2)[
                :, block
            ] / 2
            accepted = np.log(rng.random(gain.shape)) < gain
            state[:, block] = np.where(accepted, tried[:, block], state[:, block])
            current = np.where(accepted[:, None] if summed == 1 else accepted[..., None], proposed, current)
    return state


def test_the_chains_agree_with_an_independent_sampler(fitted, relied):
    state = by_metropolis(relied, fitted.items.scales[1])
    sds = np.abs(state[:, 2:4])
    exact = np.column_stack(
        [state[:, :2], sds, state[:, 0] + sds[:, 0] * state[:, 4], sds[:, 1] * state[:, -ITEMS]]
    )
    population, items = fitted.population, fitted.items
    ours = np.column_stack(
        [
            population.coefficients,
            population.spreads,
            items.spreads["item_pull_sd"],
            fitted.z[0],
            items.effects["pull"][0],
        ]
    )
    assert fitted.converged and fitted.chains == 4
    for mine, theirs in zip(ours.T, exact.T, strict=True):
        for first, second in ((mine, theirs), ((mine - theirs.mean()) ** 2, (theirs - theirs.mean()) ** 2)):
            error = np.sqrt(first.var() / arviz.ess(first.reshape(4, -1)) + second.var() / len(second))
            assert abs(first.mean() - second.mean()) < 4 * error


def test_the_evidence_agrees_with_quadrature(relied, model):
    """The first answers have no free parameter here, so they add a constant."""
    trials = table(relied).drop(columns="item")
    fit = sim.fit_people(trials, model, fixed=FIXED, sample=False)
    right = ndtr((1 - trials["difficulty"].to_numpy()) / FIXED["sigma_h"])
    constant = np.log(np.where(trials["human_correct"] == 1, right, 1 - right)).sum()
    grid, (nodes, weights) = np.linspace(-2.5, 2.5, 41), np.polynomial.hermite_e.hermegauss(20)
    mean, slope, sd = (
        axis.reshape(-1, 1, 1) for axis in np.meshgrid(grid, grid[20:] - 0.5, grid[20:] + 0.0625)
    )
    probits = mean + sd * nodes[:, None] + slope * (4 * DIFFICULTY - 2)
    by_node = log_ndtr(probits) @ relied.T + log_ndtr(-probits) @ ~relied.T
    people = logsumexp(by_node, axis=1, b=weights[:, None] / weights.sum()).sum(axis=1)
    priors = np.log(2 * (0.125 / np.sqrt(2 * np.pi)) ** 3) - (mean**2 + slope**2 + sd**2).ravel() / 2
    # Laplace's method errs by a small part of a nat for each of the three parameters.
    assert fit.total_log_evidence == pytest.approx(logsumexp(people + priors) + constant, abs=0.5)


def test_the_gradient_is_the_slope_of_the_density():
    trials = sim.generate("scenario=advice", "scenario.items=30", people=50, seed=1).trials
    trials["age"] = pd.factorize(trials["person"])[0] % 7
    judge, terms = sim.find_model("human", {"model": "judge"}), {"beta0": "age + trial + (trial | person)"}
    fit = sim.fit_people(sim.read_trials(trials).frame, judge, effects=terms, sample=False)
    held, rng = fit.approximation.with_scales_held(), np.random.default_rng(0)
    sampler = tuning.Sampler(held, fit.steps, Sweep(likelihood_of(fit), fit.items.scales, None, 1), rng)
    density, (common, people, gradient, _) = sampler.density, sampler.state

    def log_density(position):
        moved = density.common(position)
        return density.log_density(moved, density.people(moved, people.normals))

    axes = 0.05 * np.eye(gradient.shape[1])[: len(held.theta) + 3]
    slopes = [
        (log_density(common.position + axis) - log_density(common.position - axis)) / 0.1 for axis in axes
    ]
    np.testing.assert_allclose(gradient.T[: len(axes)], slopes, rtol=0.02, atol=0.03)


def test_threads_change_no_draw(relied, model):
    one, two = (sim.fit_people(table(relied), model, fixed=FIXED, ess=50, workers=count) for count in (1, 2))
    np.testing.assert_array_equal(one.z, two.z)


def test_chains_that_cannot_move_are_given_up_and_have_not_converged(relied, model, monkeypatch):
    monkeypatch.setattr(tuning, "FIRST_STEP", 1e-4)
    monkeypatch.setattr(tuning, "LONGEST_STEP", 1e-4)
    fit = sim.fit_people(table(relied), model, fixed=FIXED, ess=50)
    assert not fit.converged and fit.r_hat > 1.5 and fit.iterations == 150
    assert {"slope", "the SD of lean"} <= set(fit.unconverged)


def test_an_item_bears_on_its_own_trials_alone_and_averages_out():
    trials = sim.generate("scenario=advice", "scenario.items=6", "scenario.trials=6", people=4, seed=1).trials
    judge = sim.find_model("human", {"model": "judge"})
    fit = sim.fit_people(sim.read_trials(trials).frame, judge, sample=False)
    likelihood, points = likelihood_of(fit), np.full((fit.design.coordinates, 1, 1), 0.2)
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    effects, scales = np.zeros((6, 2, 900)), np.ones((6, 2, 1))
    effects[0], scales[0] = 0.8 * np.reshape(np.meshgrid(nodes, nodes), (2, -1)), np.hypot(1, 0.8)
    plain = likelihood.run(np.arange(4), points, ["log_trial"])[1][0]
    shifted = likelihood.run(np.arange(4), points, ["log_trial"], shifts=item_shifts(scales, effects))[1][0]
    theirs = fit.steps.item == 0
    assert np.ptp(shifted[theirs], axis=1).min() > 1 and np.ptp(shifted[~theirs], axis=1).max() < 1e-4
    mean = logsumexp(shifted, axis=1, b=np.outer(weights, weights).ravel() / weights.sum() ** 2)
    np.testing.assert_allclose(mean, plain[:, 0], atol=2e-3)


def test_an_item_that_was_met_once_has_no_effect(relied, model):
    trials = table(relied)
    alone = sim.fit_people(trials.assign(item=np.arange(len(trials))), model, fixed=FIXED, sample=False)
    without = sim.fit_people(trials.drop(columns="item"), model, fixed=FIXED, sample=False)
    assert alone.items is None and alone.total_log_evidence == without.total_log_evidence


@pytest.mark.slow
def test_the_approximation_sees_how_people_differ_where_each_item_is_met_a_few_times(model):
    rng, shape, spread = np.random.default_rng(0), (1500, ITEMS), 0.25
    item = rng.permutation(np.arange(np.prod(shape)) // 3).reshape(shape)
    probits = np.hypot(1, 1.3) * rng.normal(0, spread, (len(item), 1)) + rng.normal(0, 1.3, item.size)[item]
    trials = table(rng.random(shape) < ndtr(probits)).assign(item=item.ravel())
    spreads = sim.fit_people(trials, model, fixed=FIXED, sample=False).population.spreads
    assert abs(spreads.mean() - spread) < 3 * spreads.std() < spread / 2


def test_a_forecast_learns_an_item_from_other_folds_alone(relied, model):
    def first_forecasts(relied):
        fit = sim.fit_people(table(relied), model, fixed=FIXED, sample=False)
        return cross_validate(fit).forecast[::ITEMS], folds_of(fit.people, fit.seed) == 0

    (before, in_fold), changed = first_forecasts(relied), relied.copy()
    changed[in_fold, 0] = ~relied[in_fold, 0]
    moves = np.abs(first_forecasts(changed)[0] - before)
    assert moves[in_fold].max() < 0.1 * moves[~in_fold].min()


def test_the_command_samples_all_but_a_clear_loser_and_arviz_agrees(relied, path, tmp_path):
    settings = {"human": f"{path},rw", "fix": FIXED | {"beta0": 9, "beta1": 0}, "ess": 100}
    result = sim.fit(settings, data=table(relied), seed=1, out=tmp_path, report=False)
    winner, loser = result.models.itertuples()
    assert (winner.method, loser.method) == ("sampled", "approximate") and np.isnan(loser.r_hat)
    assert winner.settled and winner.r_hat < 1.05 and winner.ess >= 100
    parts = result.models.filter(like="log_evidence_").sum(axis=1)
    np.testing.assert_allclose(parts, result.models["log_evidence"])

    saved = arviz.from_netcdf(tmp_path / "posterior_probit.nc")
    of_population = saved.posterior[["population_mean", "population_sd", "item_sd"]]
    sizes = [float(arviz.ess(of_population, method=part).to_dataarray().min()) for part in ("bulk", "tail")]
    assert sizes == pytest.approx([winner.ess, winner.ess_tail], rel=0.02)
    assert saved.log_likelihood["responses"].shape[::2] == (4, relied.size)
    loo = arviz.loo(saved)
    assert 0 < loo.p_loo < 4 + PEOPLE + 2 * ITEMS and loo.elpd_loo > winner.log_evidence
    assert list(result.items.query("model == 'probit'")["item"]) == list(saved.posterior["item"].to_numpy())
