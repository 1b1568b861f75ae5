"""What a fit says about each trial: latent paths, held-out forecasts and Ding's thresholds."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ...scenarios.payoffs import STANDARD_STAKES
from ..threads import in_threads
from .draws import Fit, PopulationDraws
from .filtering import WITH_AI
from .importance import match_moments, normalised, rotations, stream, student_log_density, student_points
from .likelihood import IMPOSSIBLE, Likelihood, likelihood_points
from .population import Mode, PopulationPosterior
from .sites import Gaussians

FOLDS = 5
PATH_DRAWS = 64
FORECAST_DRAWS = 512
FIRST_STRETCH = 3
"""A forecast first redraws a person's parameters after at least this many trials."""
_FOLD_REACH = 3
"""Leaving out a fold may move τ by this many posterior SDs."""
_MIN_PROBABILITY = 1e-6


def _likelihood(fit: Fit) -> Likelihood:
    return Likelihood(fit.steps, fit.parameters, fit.design)


def _points(fit: Fit, people: Array, z: Array, coefficients: Array | None = None) -> Sequence[Array]:
    """Joins z-values of the varying parameters with the population's, by default its mean, for the others."""
    if fit.population is None:
        return list(np.moveaxis(z, -1, 0))
    if coefficients is None:
        coefficients = fit.population.coefficients.mean(axis=0)
    return likelihood_points(people, z, fit.design.matrices @ coefficients, fit.varying)


def _in_frame_order(fit: Fit, parts: list[Array]) -> Array:
    values = np.concatenate(parts)
    ordered = np.empty_like(values)
    ordered[fit.steps.rows] = values
    return ordered


def choices(fit: Fit) -> Array:
    """Returns the task's response on each row of the fitted frame, or NaN where there was none."""
    return _in_frame_order(fit, [fit.steps.choices])


def with_ai(fit: Fit) -> Array:
    """Returns whether each row of the fitted frame had an AI."""
    steps = fit.steps
    return _in_frame_order(fit, [steps.table[steps.first_step[:-1], WITH_AI] > 0])


def unit_of_rows(fit: Fit) -> Array:
    """Returns each fitted row's index into `fit.people`."""
    counts = np.diff(fit.steps.first_trial)
    return _in_frame_order(fit, [np.repeat(np.arange(len(counts)), counts)])


def paths(fit: Fit, workers: int = 1) -> pd.DataFrame:
    """Returns posterior means for each row of the fitted frame, in its order.

    They use parameters fitted to all of the person's trials. The columns are, in order:

    - `p_answer`, if the task has a judgement: the probability of the one that was recorded;
    - the task's `paths`, which also use this trial's response, and among them its `forecast_column`, which
      uses only what came before;
    - the model's states, as they were after the trial;
    - any other field that the task has people rate.
    """
    likelihood, task = _likelihood(fit), fit.steps.task
    judged = ["p_answer"] if fit.steps.scoring.judged else []
    shown = [*judged, *task.table.paths, task.forecast_column, *fit.model.shown_state, *task.scored_ratings]
    names = list(dict.fromkeys(shown))
    traced = [{"p_answer": "p_judgement", task.forecast_column: "forecast"}.get(name, name) for name in names]
    everyone = np.arange(len(fit.people))

    def follow(part: slice) -> Array:
        points = _points(fit, everyone[part], fit.z[part, :PATH_DRAWS])
        return likelihood.run(everyone[part], points, traced)[1].mean(axis=2).T

    parts = likelihood.chunks(everyone, PATH_DRAWS * len(traced), workers)
    table = pd.DataFrame(
        _in_frame_order(fit, in_threads(follow, parts, workers)).astype(float), columns=names
    )
    for name in names[len(judged) :]:
        field = task.fields.get(str(task.response) if name == task.forecast_column else name)
        if field and field.kind == "points":
            table[name] *= fit.steps.stakes[unit_of_rows(fit)] / STANDARD_STAKES
        if not (field and field.solo):
            table.loc[~with_ai(fit), name] = np.nan
    return table


def folds_of(people: list[str], seed: int) -> Array:
    """Returns each person's fold, of five nearly equal ones. It depends on the ids, not on their order."""
    names, index = np.unique(people, return_inverse=True)
    return stream(seed, "folds").permutation(len(names))[index] % FOLDS


def _trace(
    likelihood: Likelihood, people: Array, points: Sequence[Array], trials: Array
) -> tuple[Array, Array]:
    """The log probability of each trial, and of what came before its choice; and the forecast of that choice.

    A rating that pins the hidden field is taken as given. Weighing it would spend the draws on how the person
    uses the scale, which says nothing of their choices.
    """
    pins = likelihood.steps.scoring.judgement.pin
    traced = ("log_trial", "log_before", "forecast", "p_judgement")
    totals, trace = likelihood.run(people, points, traced[: 4 if pins else 3], trials)
    if pins:
        trace[0] -= trace[1]
        trace[0] += np.log(trace[3], out=trace[1])
    return totals, trace[:3]


def _forecasts(
    fit: Fit, likelihood: Likelihood, people: Array, priors: Gaussians, coefficients: Array | None, count: int
) -> list[Array]:
    """Returns these people's expected response on each trial, from their prior and earlier trials alone.

    It uses sequential importance sampling, with fresh draws from the posterior whenever the trials double.
    """
    size = len(fit.varying)
    counts, done = np.diff(fit.steps.first_trial)[people], np.zeros(len(people), int)
    turns = rotations(size, fit.seed, [fit.people[person] for person in people])
    student = student_points(count, size)
    log_student = student_log_density(student, np.zeros(size), np.eye(size))
    means, factors = map(np.array, priors)
    forecasts = list(map(np.empty, counts))
    for halvings in reversed(range(max(1, int(counts.max() // FIRST_STRETCH).bit_length()))):
        stops = counts >> halvings
        active = np.flatnonzero(stops >= (FIRST_STRETCH if halvings else 1))
        z = means[active, None] + student @ (factors[active] @ turns[active]).mT
        totals, trace = _trace(
            likelihood, people[active], _points(fit, people[active], z, coefficients), stops[active]
        )
        log_weights = np.where(
            np.isfinite(totals), priors.take(active).log_density(z) - log_student, IMPOSSIBLE
        )
        traces = np.split(
            trace if np.isfinite(totals).all() else np.nan_to_num(trace),
            np.cumsum(stops[active])[:-1],
            axis=1,
        )
        for at, draws, start, (trials, before, predicted) in zip(active, z, log_weights, traces, strict=True):
            new = slice(done[at], stops[at])
            earlier = start + trials[: new.start].sum(axis=0, dtype=float)
            after = (earlier - earlier.max()).astype(np.float32) + np.cumsum(trials[new], axis=0)
            weights = after - trials[new] + before[new]
            weights = np.exp(weights - weights.max(axis=1, keepdims=True))
            forecasts[at][new] = np.einsum("ij,ij->i", weights, predicted[new]) / weights.sum(axis=1)
            if halvings:
                means[at], factors[at] = match_moments(
                    draws, normalised(after[-1].astype(float))[0], factors[at]
                )
        done[active] = stops[active]
    return forecasts


def _fold_posteriors(fit: Fit, workers: int = 1) -> tuple[Array, list[tuple[PopulationPosterior, Mode]]]:
    """Returns each person's fold, and for each fold the posterior and its mode without those people."""
    folds, posterior, mode = (
        folds_of(fit.people, fit.seed),
        fit.approximation.posterior,
        fit.approximation.mode,
    )

    # Sites cannot speak for a population wider than the one that they were matched under.
    taus, widest = np.linspace(-8, 8, 321), np.full(len(mode.tau), np.inf)
    for at, spread in enumerate(posterior.prior.spreads):
        widest[at] = np.interp(np.sqrt(mode.widened[at]), spread.from_normal(taus), taus)

    def without(fold: int) -> tuple[PopulationPosterior, Mode]:
        others = posterior.take(folds != fold)
        if (folds == fold).all():
            tau = np.zeros(len(mode.tau))
            factor = others.prior.factor(tau)
            conditional = others.given(factor)
            return others, Mode(
                tau, factor, conditional, mode.precisions[:0], np.eye(len(tau)), np.ones(len(tau))
            )
        fold_mode = others.mode(mode.tau, reach=_FOLD_REACH / np.sqrt(np.diag(mode.information)))
        if (fold_mode.tau > widest).any():
            fold_mode = others.mode(np.minimum(fold_mode.tau, widest), 0, steps=1)
        return others, fold_mode

    return folds, in_threads(without, range(folds.max() + 1), workers)


def held_out_populations(fit: Fit, workers: int = 1) -> tuple[Array, list[PopulationDraws]]:
    """Returns each person's fold of a pooled fit, and for each fold, the population without its people."""
    folds, posteriors = _fold_posteriors(fit, workers)
    # Every fold starts the same stream afresh, so that a draw errs the same way in all of them.
    return folds, [
        posterior.rough_sample(mode, stream(fit.seed, "repeats")) for posterior, mode in posteriors
    ]


def held_out(
    fit: Fit,
    workers: int = 1,
    advance: Callable[[float], None] = lambda people: None,
    draws: int = FORECAST_DRAWS,
) -> Array:
    """Returns each fitted row's expected response one step ahead, for a person left out of the population.

    With partial pooling the prior is the population fitted to the other four folds, and otherwise the priors.
    Each person has `draws` importance samples, and `advance` hears of the progress in people.
    """
    count, likelihood, work = len(fit.people), _likelihood(fit), []
    if fit.population:
        folds, posteriors = _fold_posteriors(fit, workers)
        rows = fit.design.matrices.mean(axis=0)[fit.varying]
        for fold, (_, mode) in enumerate(posteriors):
            beta = mode.conditional
            # A new person varies by Σ, and by the doubt about β.
            factor = np.linalg.cholesky(mode.factor @ mode.factor.T + rows @ beta.covariance @ rows.T)
            priors = Gaussians.about((fit.design.matrices @ beta.mean)[:, fit.varying], factor, count)
            work.append((np.flatnonzero(folds == fold), priors, beta.mean))
    else:
        work.append((np.arange(count), Gaussians.isotropic(count, len(fit.names)), None))

    def forecast(piece: tuple[Array, Gaussians, Array | None]) -> dict[int, Array]:
        people, priors, coefficients = piece
        theirs = _forecasts(fit, likelihood, people, priors.take(people), coefficients, draws)
        advance(len(people))
        return dict(zip(people.tolist(), theirs, strict=True))

    chunks = partial(likelihood.chunks, draws=draws, workers=1)
    pieces = [(people[part], *rest) for people, *rest in work for part in chunks(people)]
    by_person = ChainMap(*in_threads(forecast, pieces, workers))
    forecasts = _in_frame_order(fit, [by_person[person] for person in range(count)])
    return np.where(
        with_ai(fit) | fit.steps.task.fields[str(fit.steps.task.response)].solo, forecasts, np.nan
    )


def baselines(fit: Fit, responses: Array) -> tuple[Array, Array]:
    """Returns two forecasts with no model: the other folds' mean response, and the person's own so far.

    The person's own starts from the other folds', which counts as two trials.
    """
    unit, given = unit_of_rows(fit), ~np.isnan(responses)
    fold, tallies = folds_of(fit.people, fit.seed)[unit], np.array([np.nan_to_num(responses), given])
    total, count = (each.sum() - np.bincount(fold, each)[fold] for each in tallies)
    if fit.steps.task.forecasts_choice:
        constant = (total + 0.5) / (count + 1)
    else:
        constant = total / np.where(count > 0, count, np.nan)
    total, count = (pd.DataFrame(tallies.T).groupby(unit).cumsum().to_numpy() - tallies.T).T
    return constant, (total + 2 * constant) / (count + 2)


def losses(fit: Fit, responses: Array, forecast: Array) -> Array:
    """Returns each forecast's log loss for a choice, or its squared error for a number."""
    if fit.steps.task.forecasts_choice:
        return choice_scores(responses, forecast)[0]
    return (responses - forecast) ** 2


def choice_scores(chose: Array, forecast: Array) -> tuple[Array, Array]:
    """Returns each choice's log loss and whether it was the likelier one, or NaN if there was none."""
    chance = np.clip(chose * forecast + (1 - chose) * (1 - forecast), _MIN_PROBABILITY, 1)
    return -np.log(chance), 0.5 + 0.5 * np.sign(chance - 0.5)


def best_threshold(probability: Array, chose: Array) -> tuple[float, float]:
    """The threshold on a probability that best reproduces these choices, and its accuracy (Ding eqs. 16-17).

    Of equally good thresholds, it is the one nearest to a half.
    """
    levels, level = np.unique(probability, return_inverse=True)
    right = chose.sum() + np.concatenate([[0], np.cumsum(np.bincount(level, 1 - 2 * chose))])
    cuts = np.concatenate([[0], (levels[1:] + levels[:-1]) / 2, [1]])
    best = cuts[right == right.max()]
    return float(best[np.abs(best - 0.5).argmin()]), float(right.max() / len(chose))


def thresholds(fit: Fit, chose: Array, probability: Array, forecast: Array | None = None) -> pd.DataFrame:
    """Returns each person's threshold, as Ding tunes it on `probability`, with its in-sample accuracy.

    Beside that are the accuracies of always guessing their usual choice and of the held-out `forecast`.
    """
    steps, rows = fit.steps, []
    for person, chosen in zip(fit.people, np.split(steps.rows, steps.first_trial[1:-1]), strict=True):
        chosen = chosen[~np.isnan(chose[chosen])]
        if not len(chosen):
            rows.append((person, 0, *[np.nan] * 4))
            continue
        rate = chose[chosen].mean()
        ahead = np.nan if forecast is None else choice_scores(chose[chosen], forecast[chosen])[1].mean()
        rows.append(
            (
                person,
                len(chosen),
                *best_threshold(probability[chosen], chose[chosen]),
                max(rate, 1 - rate),
                ahead,
            )
        )
    names = ["choices", "threshold", "tuned_accuracy", "usual_choice_accuracy", "held_out_accuracy"]
    return pd.DataFrame(rows, columns=["person", *names])
