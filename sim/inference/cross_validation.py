"""Leaves people out of a fit, a fold at a time, and forecasts their responses one trial ahead."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...agents.distributions import Array
from ..threads import in_threads
from .approximation import Approximation, solved
from .draws import Fit, PopulationDraws
from .importance import match_moments, normalised, rotations, stream, student_log_density, student_points
from .likelihood import IMPOSSIBLE, Likelihood, item_shifts
from .options import DRAWS
from .pooling import Pooled
from .prediction import in_frame_order, likelihood_of, points_of, unit_of_rows, with_ai
from .rounds import ROUGH_DRAWS
from .sites import Gaussians, diagonal

FOLDS = 5
FORECAST_DRAWS = 512
_LEAST_CHANCE = 1e-30
FIRST_STRETCH = 3
"""A forecast first redraws a person's parameters after at least this many trials."""
_FOLD_STEPS, _FOLD_SHARES = 2, (1, 1 / 2)
"""Without a fold, the mixed model is solved so often, and items are then given rounds with these shares."""


def folds_of(people: list[str], seed: int) -> Array:
    """Returns each person's fold, of five nearly equal ones. It depends on the ids, not on their order."""
    names, index = np.unique(people, return_inverse=True)
    return stream(seed, "folds").permutation(len(names))[index] % FOLDS


class HeldOut(NamedTuple):
    """Forecasts of people who were left out. Arrays run over the rows of the fitted frame."""

    forecast: Array
    """The expected response, or NaN where there was none to make."""
    log_responses: Array
    """The log probability that the forecast gave to the response."""
    log_judgements: Array
    """The same for the judgement, such as whether the first answer was right."""


class _Trace(NamedTuple):
    """Arrays are (trial, draw)."""

    log_trial: Array
    log_before: Array
    """The log probability of what came before the response."""
    log_response: Array
    p_judgement: Array
    forecast: Array


def _trace(
    likelihood: Likelihood, people: Array, points: Sequence[Array], trials: Array, shifts: Array | None
) -> tuple[Array, Array]:
    """Returns the log likelihoods, and the fields of a `_Trace` along a first axis.

    A rating that pins the hidden field is taken as given. Weighing it would spend the draws on how the person
    uses the scale, which says nothing of their choices.
    """
    traced = ("log_trial", "log_before", "log_later_ratings", "p_judgement", "forecast")
    totals, trace = likelihood.run(people, points, traced, trials, shifts)
    log_trial, log_before, log_response, p_judgement, _ = trace
    np.subtract(log_trial - log_before, log_response, out=log_response)
    if likelihood.steps.scoring.judgement.pin:
        log_trial -= log_before
        log_trial += np.log(p_judgement, out=log_before)
    return totals, trace


def _weighted_means(log_weights: Array, *values: Array) -> list[Array]:
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    return [np.einsum("ij,ij->i", weights, part) / weights.sum(axis=1) for part in values]


def _one_ahead(trace: _Trace, log_weights: Array) -> Array:
    """Returns the fields of `HeldOut` as columns, given the draws' log weights before each trial."""
    (p_judgement,), best = _weighted_means(log_weights, trace.p_judgement), trace.log_response.max(axis=1)
    relative = np.exp(trace.log_response - best[:, None])
    forecast, p_response = _weighted_means(log_weights + trace.log_before, trace.forecast, relative)
    return np.column_stack(
        [forecast, np.log(p_response.clip(_LEAST_CHANCE)) + best, np.log(p_judgement.clip(_LEAST_CHANCE))]
    )


class _Known(NamedTuple):
    """What is known of some people before their first trial."""

    priors: Gaussians
    """The prior of everyone's varying coordinates."""
    coefficients: Array | None = None
    shifts: Array | None = None
    """What others' trials tell of the items."""


def _forecasts(fit: Fit, likelihood: Likelihood, people: Array, known: _Known, count: int) -> list[Array]:
    """Returns `_one_ahead` for each of these people, from their prior and earlier trials alone.

    It uses sequential importance sampling, with fresh draws from the posterior whenever the trials double.
    """
    size, priors = len(fit.varying), known.priors.take(people)
    counts, done = np.diff(fit.steps.first_trial)[people], np.zeros(len(people), int)
    turns = rotations(size, fit.seed, [fit.people[person] for person in people])
    student = student_points(count, size)
    log_student = student_log_density(student, np.zeros(size), np.eye(size))
    means, factors = map(np.array, priors)
    forecasts = [np.empty((trials, len(HeldOut._fields))) for trials in counts]
    for halvings in reversed(range(max(1, int(counts.max() // FIRST_STRETCH).bit_length()))):
        stops = counts >> halvings
        active = np.flatnonzero(stops >= (FIRST_STRETCH if halvings else 1))
        z = means[active, None] + student @ (factors[active] @ turns[active]).mT
        points = points_of(fit, people[active], z, known.coefficients)
        totals, trace = _trace(likelihood, people[active], points, stops[active], known.shifts)
        log_weights = np.where(
            np.isfinite(totals), priors.take(active).log_density(z) - log_student, IMPOSSIBLE
        )
        traces = np.split(
            trace if np.isfinite(totals).all() else np.nan_to_num(trace),
            np.cumsum(stops[active])[:-1],
            axis=1,
        )
        for at, draws, start, theirs in zip(active, z, log_weights, traces, strict=True):
            new = _Trace(*theirs[:, done[at] :])
            earlier = start + theirs[0, : done[at]].sum(axis=0, dtype=float)
            after = (earlier - earlier.max()).astype(np.float32) + np.cumsum(new.log_trial, axis=0)
            forecasts[at][done[at] : stops[at]] = _one_ahead(new, after - new.log_trial)
            if halvings:
                means[at], factors[at] = match_moments(
                    draws, normalised(after[-1].astype(float))[0], factors[at]
                )
        done[active] = stops[active]
    return forecasts


def _without_each_fold(fit: Fit, workers: int, item_rounds: bool) -> tuple[Array, Iterator[Approximation]]:
    """Returns each person's fold, and for each fold the approximation without those people.

    An item's few trials were linearised about a point that the fold helped to choose. With `item_rounds`, the
    other people's are linearised afresh. An approximation holds arrays over the trials, so each is made only
    when it is asked for.
    """
    folds, whole = folds_of(fit.people, fit.seed), fit.approximation
    pooled = Pooled.of(fit, workers) if item_rounds and fit.items else None

    def without(fold: int) -> Approximation:
        others = np.flatnonzero(folds != fold)
        quadratic, approximation = whole.quadratic.take(others), whole
        for _ in range(_FOLD_STEPS):
            approximation = solved(whole.hierarchy, quadratic, approximation.theta).with_spreads_moved()
        if pooled and len(others):
            return pooled.rounds(others).refine(approximation, _FOLD_SHARES, ROUGH_DRAWS)
        return approximation

    return folds, map(without, range(folds.max() + 1))


def held_out_populations(fit: Fit, workers: int = 1) -> tuple[Array, list[PopulationDraws]]:
    """Returns each person's fold of a pooled fit, and for each fold, the population without its people."""
    (folds, approximations), populations = _without_each_fold(fit, workers, item_rounds=False), []
    for others in approximations:
        # Every fold starts the same stream afresh, so that a draw errs the same way in all of them.
        theta = others.draws(DRAWS, stream(fit.seed, "repeats"))
        factors = others.hierarchy.population(theta).people_factor
        populations.append(PopulationDraws(theta[:, : others.hierarchy.coefficients], factors))
    return folds, populations


def _known_from(fit: Fit, others: Approximation) -> _Known:
    """A new person varies by Σ and by the doubt about β, and meets items whose effects are in doubt too."""
    count, (gamma, factor, _) = others.hierarchy.coefficients, others.population
    matrices = fit.design.matrices[:, fit.varying]
    doubt = matrices.mean(axis=0) @ np.linalg.solve(others.beta_precision, matrices.mean(axis=0).T)
    priors = Gaussians.about(
        matrices @ gamma[:count], np.linalg.cholesky(factor @ factor.T + doubt), len(fit.people)
    )
    # The mean of Φ(x + a), for a normal a of mean m and variance v, is Φ((x + m) / √(1 + v)).
    items = others.posteriors[1]
    blur = np.sqrt(1 + diagonal(items.covariances))[..., None]
    return _Known(
        priors, gamma[None, :count], item_shifts(gamma[count:, None] / blur, items.means[..., None] / blur)
    )


def cross_validate(
    fit: Fit,
    workers: int = 1,
    advance: Callable[[float], None] = lambda people: None,
    draws: int = FORECAST_DRAWS,
) -> HeldOut:
    """Forecasts each fitted row one step ahead, for a person left out of the population.

    With partial pooling the population and the items are fitted to the other four folds.
    Each person has `draws` importance samples, and `advance` hears of the progress in people.
    """
    count, likelihood = len(fit.people), likelihood_of(fit)
    if fit.population:
        folds, approximations = _without_each_fold(fit, workers, item_rounds=True)
        work = [
            (np.flatnonzero(folds == fold), _known_from(fit, others))
            for fold, others in enumerate(approximations)
        ]
    else:
        work = [(np.arange(count), _Known(Gaussians.isotropic(count, len(fit.names))))]

    def forecast(piece: tuple[Array, _Known]) -> dict[int, Array]:
        people, known = piece
        theirs = _forecasts(fit, likelihood, people, known, draws)
        advance(len(people))
        return dict(zip(people.tolist(), theirs, strict=True))

    chunks = partial(likelihood.chunks, draws=draws, workers=1)
    pieces = [(people[part], known) for people, known in work for part in chunks(people)]
    by_person = ChainMap(*in_threads(forecast, pieces, workers))
    expected, *logs = in_frame_order(fit, [by_person[person] for person in range(count)]).T
    is_asked = with_ai(fit) | fit.steps.task.fields[str(fit.steps.task.response)].solo
    return HeldOut(np.where(is_asked, expected, np.nan), *logs)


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
