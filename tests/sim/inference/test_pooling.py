import numpy as np
import pytest
from scipy.special import ndtri, softmax
from scipy.stats import qmc

from trustsim.sim import find_model, run
from trustsim.sim.inference.likelihood import Likelihood
from trustsim.sim.inference.posterior import fit_people


def by_brute_force(fit, chains=32, steps=400):
    """Draws of the centres and spreads by Metropolis, and people's posterior SDs.

    Each person's scores are integrated out over one wide, fixed set of points.
    """
    rng, width = np.random.default_rng(0), 1.5
    points = width * ndtri(qmc.Sobol(4, rng=1).random(4096)).astype(np.float32)
    everyone = np.arange(len(fit.people))
    likelihood = softmax(
        Likelihood(fit.steps, fit.parameters, fit.design)(everyone, points.T[:, None]), axis=1
    )
    likelihood = np.maximum(likelihood, 1e-15).astype(np.float32)
    powers, proposal = np.hstack([points, points**2]).T, -0.5 * (points**2).sum(1) / width**2

    def weights(state):
        centres, variances = state[:, :4], state[:, 4:] ** 2 + 0.05**2
        logs = np.hstack([centres / variances, -0.5 / variances]).astype(np.float32) @ powers - proposal
        return softmax(np.maximum(logs - logs.max(1, keepdims=True), -30), axis=1)

    def log_posterior(state):
        return np.log(weights(state) @ likelihood.T).sum(1) - 0.5 * (state**2).sum(1)

    state = np.repeat([0.0, 1.0], 4) + 0.2 * rng.normal(size=(chains, 8))
    density, visited = log_posterior(state), [state]
    for _ in range(steps):
        covariance = np.cov(np.concatenate(visited[len(visited) // 2 :]).T)
        tried = state + 0.7 * rng.multivariate_normal(np.zeros(8), covariance, chains)
        new = log_posterior(tried)
        accepted = np.log(rng.random(chains)) < new - density
        state, density = np.where(accepted[:, None], tried, state), np.where(accepted, new, density)
        visited.append(state)
    draws = np.concatenate(visited[steps // 2 :: 10])
    draws[:, 4:] = np.abs(draws[:, 4:])
    priors = weights(draws)
    posteriors = likelihood * ((1 / (likelihood @ priors.T)) @ priors) / len(draws)
    return draws, np.sqrt(posteriors @ points**2 - (posteriors @ points) ** 2)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.slow
def test_a_weak_design_agrees_with_brute_force(human, seed):
    biases = "human.beta0={dist:normal,mean:1.4,sd:0.8}"
    design = ("population=wide", "scenario.trials=24", "ai.accuracy=0.95", biases)
    fit = fit_people(
        run(*design, people=100, seed=seed, record="trials").trials,
        human(),
        fixed={"error_correlation": 0},
        ess=100,
    )
    exact, sds = by_brute_force(fit)
    found = np.hstack([fit.population.coefficients, fit.population.spreads])
    # Each side is worth about 100 independent draws, so these are four standard errors of a difference.
    np.testing.assert_allclose((found.mean(0) - exact.mean(0)) / exact.std(0), 0, atol=4 * np.sqrt(2 / 100))
    np.testing.assert_allclose(found.std(0), exact.std(0), rtol=4 / np.sqrt(100))
    np.testing.assert_allclose(fit.z.std(1).mean(0), sds.mean(0), rtol=0.2)


@pytest.mark.slow
def test_the_information_is_the_variance_of_peoples_scores():
    """The information identity, for effects within people that trade off against each other."""
    blocks = [{"name": "hidden", "policy": "silent"}, {"name": "shown", "policy": "transparent"}]
    trials = run(
        {"scenario.blocks": blocks, "scenario.trials": 40},
        "population=wide",
        "record=trials",
        people=300,
        seed=1,
    ).trials
    trials = trials.drop(columns=["trust", "self_confidence", "confidence_in_ai"])
    model, effects = (
        find_model("human", {"model": "bayes"}),
        dict.fromkeys(("beta0", "beta1"), "block + (1 | person)"),
    )
    fit = fit_people(trials, model, fixed={"heed": 1, "error_correlation": 0}, effects=effects, sample=False)
    approximation, hierarchy = fit.approximation, fit.approximation.hierarchy
    gradients = approximation.solution.gradients[:, : hierarchy.coefficients]
    scores = gradients @ np.append(1, approximation.population.gamma)
    information = approximation.observed_precision - np.diag(hierarchy.prior.sds**-2)
    direction = np.linalg.inv(information)[-2]
    squares = (scores @ direction) ** 2
    claimed = direction @ information @ direction / len(scores)
    assert abs(squares.mean() - claimed) < 3 * squares.std() / np.sqrt(len(squares))
