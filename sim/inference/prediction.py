"""What a fit says about each trial: latent paths, held-out forecasts and Ding's thresholds."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ...scenarios.observations import Rating
from ...scenarios.payoffs import STANDARD_STAKES
from ..threads import in_threads
from .filtering import WITH_AI
from .importance import match_moments, normalised, propose, student_log_density
from .inference import stream
from .posterior import Fit
from .priors import GaussianMixture
from .sites import Gaussians

FOLDS = 5
PATH_DRAWS = 64
FORECAST_DRAWS = 512
FIRST_STRETCH = 10
_MIN_PROBABILITY = 1e-6


def _in_frame_order(fit: Fit, by_person: list[Array]) -> Array:
    values = np.concatenate(by_person)
    ordered = np.empty_like(values)
    ordered[fit.likelihood.steps.rows] = values
    return ordered


def with_ai(fit: Fit) -> Array:
    """For each row of the fitted frame, whether the trial had an AI."""
    steps = fit.likelihood.steps
    return _in_frame_order(fit, [steps.table[steps.first_step[:-1], WITH_AI] > 0])


def unit_of_rows(fit: Fit) -> Array:
    """For each row of the fitted frame, its index into `fit.people`."""
    counts = np.diff(fit.likelihood.steps.first_trial)
    return _in_frame_order(fit, [np.repeat(np.arange(len(counts)), counts)])


def paths(fit: Fit, workers: int = 1) -> pd.DataFrame:
    """Posterior means for each row of the fitted frame, in its order.

    `p_rely` and `p_answer` are the probabilities of relying, given the person's own answer and earlier
    trials, and of the answer that they gave. They use parameters fitted to all of the person's trials.
    `self_confidence` (C), `confidence_in_ai` (P) and `delta_eu` also use this trial's choice. `trust` and
    the model's states, such as `sigma_ai`, are those after the trial. Any other field that the task has
    people rate comes last.
    """
    likelihood, task = fit.likelihood, fit.likelihood.steps.task
    states = [name for name in likelihood.model.state if name not in ("kept", "broken")]
    traced = [
        "log_judgement",
        "self_confidence",
        "forecast",
        "confidence_in_ai",
        "delta_eu",
        "trust",
        *states,
    ]
    names = ["p_answer", "self_confidence", "p_rely", *traced[3:]]
    rated = [name for name in task.observed(Rating) if name not in names]
    traced += rated

    def follow(person: int) -> Array:
        values = dict(zip(fit.names, fit.draws[person, None, :PATH_DRAWS].transpose(2, 0, 1), strict=True))
        trace = likelihood.run([person], values, traced)[1]
        trace[0] = np.exp(trace[0])
        trace[traced.index("delta_eu")] *= likelihood.steps.stakes[person] / STANDARD_STAKES
        return trace.mean(axis=2).T

    means = _in_frame_order(fit, in_threads(follow, range(len(fit.people)), workers)).astype(float)
    table = pd.DataFrame(means, columns=[*names, *rated])
    need_ai = [*names[2:], *(name for name in rated if not task.fields[name].solo)]
    table.loc[~with_ai(fit), need_ai] = np.nan
    return table


def folds_of(people: list[str], seed: int) -> Array:
    """Each person's fold, of five that are as equal as can be. It depends on the ids, not on their order."""
    names, index = np.unique(people, return_inverse=True)
    return stream(seed, "folds").permutation(len(names))[index] % FOLDS


def _forecast(fit: Fit, person: int, population: Gaussians) -> Array:
    """P(rely) on each trial, from this prior and the person's earlier trials alone.

    Sequential importance sampling, with fresh draws from the posterior so far whenever the trials double.
    """
    likelihood, rng = fit.likelihood, stream(fit.seed, "forecast", fit.people[person])
    count = int(np.diff(likelihood.steps.first_trial[person : person + 2])[0])
    prior, (mean, factor) = GaussianMixture.of(population), population.take(0)
    forecasts, done = [], 0
    for halvings in reversed(range(max(1, (count // FIRST_STRETCH).bit_length()))):
        stop = count >> halvings
        points = propose(mean, factor, FORECAST_DRAWS, rng)
        values = likelihood.values([person], points[None])
        totals, trace = likelihood.run([person], values, ("log_trial", "log_judgement", "forecast"), stop)
        log_weights = prior.log_density(points) - student_log_density(points, mean, factor)
        usable = np.isfinite(totals[0])
        trials, answers, predicted = trace if usable.all() else trace[..., usable]
        earlier = log_weights[usable] + trials[:done].sum(0, dtype=float)
        weights = earlier + np.cumsum(trials[done:], 0, dtype=float) + (answers[done:] - trials[done:])
        weights = np.exp((weights - weights.max(1, keepdims=True)).astype(np.float32))
        forecasts.append(np.einsum("ij,ij->i", weights, predicted[done:]) / weights.sum(1))
        posterior_weights = normalised((log_weights + totals[0])[usable])[0]
        mean, factor = match_moments(points[usable], posterior_weights, factor)
        done = stop
    return np.concatenate(forecasts)


def held_out(fit: Fit, workers: int = 1, advance: Callable[[float], None] = lambda people: None) -> Array:
    """For each row of the fitted frame, P(rely) one step ahead, with the person left out of the population.

    With partial pooling the prior is the population fitted to the other four folds, and otherwise the priors.
    """
    steps, dimension = fit.likelihood.steps, len(fit.names)
    folds, groups = folds_of(fit.people, fit.seed), len(steps.group_names)

    def prior_for(fold: int) -> Gaussians:
        if not (fit.population_posterior and fit.population):
            return Gaussians.isotropic(groups, dimension)
        others = fit.population_posterior.take(folds != fold)
        return others.predictive(others.mode(fit.population.mode))

    priors = in_threads(prior_for, range(folds.max() + 1), workers)

    def forecast(person: int) -> Array:
        found = _forecast(fit, person, priors[folds[person]].take([steps.groups[person]]))
        advance(1)
        return found

    found = _in_frame_order(fit, in_threads(forecast, range(len(folds)), workers))
    return np.where(with_ai(fit), found, np.nan)


def base_rates(fit: Fit, relied: Array) -> tuple[Array, Array]:
    """Two forecasts with no model: the other folds' rate of relying, and the person's own rate so far."""
    unit, chosen = unit_of_rows(fit), ~np.isnan(relied)
    fold, counts = folds_of(fit.people, fit.seed)[unit], np.array([np.nan_to_num(relied), chosen])
    yes, total = (each.sum() - np.bincount(fold, each)[fold] for each in counts)
    constant = (yes + 0.5) / (total + 1)
    yes, total = (pd.DataFrame(counts.T).groupby(unit).cumsum().to_numpy() - counts.T).T
    return constant, (yes + 2 * constant) / (total + 2)


def choice_scores(relied: Array, forecast: Array) -> tuple[Array, Array]:
    """Each choice's log loss, and whether the likelier choice was made. NaN where there was no choice."""
    chance = np.clip(relied * forecast + (1 - relied) * (1 - forecast), _MIN_PROBABILITY, 1)
    return -np.log(chance), 0.5 + 0.5 * np.sign(chance - 0.5)


def best_threshold(p_rely: Array, relied: Array) -> tuple[float, float]:
    """The threshold on P(rely) that best reproduces these choices, and its accuracy (Ding eqs. 16-17).

    Of equally good thresholds, it is the one nearest to a half.
    """
    levels, level = np.unique(p_rely, return_inverse=True)
    right = relied.sum() + np.concatenate([[0], np.cumsum(np.bincount(level, 1 - 2 * relied))])
    cuts = np.concatenate([[0], (levels[1:] + levels[:-1]) / 2, [1]])
    best = cuts[right == right.max()]
    return float(best[np.abs(best - 0.5).argmin()]), float(right.max() / len(relied))


def thresholds(fit: Fit, relied: Array, p_rely: Array, forecast: Array | None = None) -> pd.DataFrame:
    """For each person: Ding's threshold and its in-sample accuracy, beside the accuracy of always guessing
    their usual choice and, given a `held_out` forecast, that forecast's."""
    steps, rows = fit.likelihood.steps, []
    for person, own in zip(fit.people, np.split(steps.rows, steps.first_trial[1:-1]), strict=True):
        own = own[~np.isnan(relied[own])]
        if not len(own):
            rows.append((person, 0, *[np.nan] * 4))
            continue
        rate = relied[own].mean()
        ahead = np.nan if forecast is None else choice_scores(relied[own], forecast[own])[1].mean()
        rows.append((person, len(own), *best_threshold(p_rely[own], relied[own]), max(rate, 1 - rate), ahead))
    names = ["choices", "threshold", "tuned_accuracy", "usual_choice_accuracy", "held_out_accuracy"]
    return pd.DataFrame(rows, columns=["person", *names])
