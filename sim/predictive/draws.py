"""Posterior predictive simulation: people drawn from a fit meet a real study's trials, many times over."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...agents.humans._study import SHARED_ERRORS, scale_parameters
from ...agents.model import Agent, PerCell, PerPerson
from ...scenarios.items import sds_after_fit
from ...scenarios.observations import Rating
from ...scenarios.schedule import Scenario
from ...scenarios.statistics import Behaviour
from ...scenarios.table import scale_of
from ..engine.setup import Setup
from ..engine.simulate import simulate
from ..engine.streams import subkey
from ..inference.basis import person_means
from ..inference.cross_validation import held_out_populations
from ..inference.design import Design
from ..inference.draws import Fit, PopulationDraws
from ..inference.importance import stream
from ..inference.steps import column
from ..records.experiment import Scale
from .new_studies import bias_shifts
from .replay import Replay

_TRIALS_AT_ONCE = 2**20


class PredictiveDraws(NamedTuple):
    """Who stands in for each recorded person, in each repeat of a study."""

    coefficients: Array
    """(repeat, person, coefficient): β of the population that they come from."""
    deviations: Array
    """(repeat, person, varying coordinate): how far they lie from its mean."""
    shifts: Array | None = None
    """What each repeat adds to the bias, since conditions also differ for reasons that no model has."""


def _newcomers(
    population: PopulationDraws, count: int, repeats: int, rng: np.random.Generator
) -> PredictiveDraws:
    """Draws `count` new people for each repeat, which has a population of its own from the posterior."""
    picks = np.arange(repeats) % len(population.coefficients)
    factors = population.factors[picks]
    deviations = rng.standard_normal((repeats, count, factors.shape[1])) @ factors.mT
    return PredictiveDraws(np.repeat(population.coefficients[picks, None], count, axis=1), deviations)


def held_out_people(fit: Fit, repeats: int, workers: int = 1) -> PredictiveDraws:
    """Draws, in each fitted person's place, new people from the population fitted without that person."""
    (folds, populations), rng = held_out_populations(fit, workers), stream(fit.seed, "running free")
    by_fold = [
        _newcomers(population, int((folds == fold).sum()), repeats, rng)
        for fold, population in enumerate(populations)
    ]
    place = np.argsort(np.argsort(folds, kind="stable"))
    return PredictiveDraws(
        np.hstack([draws.coefficients for draws in by_fold])[:, place],
        np.hstack([draws.deviations for draws in by_fold])[:, place],
    )


def forecast_people(
    fit: Fit, people: list[str], design: Design, repeats: int, shift_sd: float
) -> PredictiveDraws:
    """Draws the `people` of a forecast: those who were fitted from their posteriors, and the rest anew.

    `design` has the fit's terms on their trials. Each repeat shifts everyone's bias, as two conditions
    differ with an SD of `shift_sd`.
    """
    assert fit.population
    rng = stream(fit.seed, "running free")
    draws = _newcomers(fit.population, len(people), repeats, rng)
    fitted, picks = {name: at for at, name in enumerate(fit.people)}, np.arange(repeats) % fit.z.shape[1]
    matrices = fit.design.matrices[:, fit.varying]
    for at, name in enumerate(people):
        if name in fitted:
            mean = draws.coefficients[:, at] @ matrices[fitted[name] % len(matrices)].T
            draws.deviations[:, at] = fit.z[fitted[name], picks] - mean
            # A deviation holds at the person's mean conditions, which the further trials change.
            moved = design.means[at] - fit.design.means[fitted[name]]
            for slope, term in enumerate(design.slopes, len(fit.names)):
                intercept = list(fit.varying).index(design.terms[term].parameter)
                draws.deviations[:, at, intercept] += moved[term] * draws.deviations[:, at, slope]
    (shifts,) = bias_shifts(shift_sd, subkey(fit.seed, "forecast"), repeats, from_pilot=True)
    return draws._replace(shifts=shifts)


def _values(fit: Fit, draws: PredictiveDraws, design: Design, first_trial: Array) -> dict[str, Array]:
    """Returns each parameter as (repeat, run of trials), under that run's mean conditions."""
    parameters, person = fit.parameters, design.person[first_trial[:-1]]
    z = draws.coefficients[:, person, : design.parameters]
    deviations, count = draws.deviations[:, person], len(fit.names)
    z[..., fit.varying[:count]] += deviations[..., :count]
    means = person_means(design.columns, first_trial)
    offsets = means - design.means[person]
    for slope, at in enumerate(design.slopes, count):
        z[..., design.terms[at].parameter] += offsets[:, at] * deviations[..., slope]
    for at, term in enumerate(design.terms):
        z[..., term.parameter] += means[:, at] * draws.coefficients[:, person, design.parameters + at]
    values = {name: np.full(z.shape[:2], held[0]) for name, held in parameters.fixed.items()}
    values |= {name: parameters.value(name, z[..., at]) for at, name in enumerate(parameters.priors)}
    if draws.shifts is not None and (bias := fit.model.bias):
        values[bias] = values[bias] + draws.shifts[:, None]
    return values


def _setup(fit: Fit, scenario: Scenario, values: Mapping[str, Array]) -> Setup:
    """Returns one cell, whose people have these values in turn."""
    listed = {name: PerPerson(drawn.ravel()) for name, drawn in values.items()}
    shared_errors = {SHARED_ERRORS: listed[SHARED_ERRORS]} if fit.model.task_study.shared_errors else {}

    def sharing(ai: Agent) -> Agent:
        return replace(ai, values={**ai.values, **shared_errors})

    blocks = [replace(b, ai=sharing(b.ai), advisers=tuple(map(sharing, b.advisers))) for b in scenario.blocks]
    seed, replicate = (PerCell(np.array([number], dtype=np.uint64)) for number in (fit.seed, 0))
    people, stakes = next(iter(values.values())).size, fit.parameters.stakes_of
    scenario = replace(scenario, blocks=tuple(blocks))
    # Fresh noise, in case the table was itself simulated with this seed.
    return Setup(scenario, Agent(fit.model, listed), stakes, people, 0.0, 0.0, seed, replicate, occasion=1)


def _rated(
    fit: Fit, name: str, values: Mapping[str, Array], run: Array, beliefs: Array, rng: np.random.Generator
) -> Array:
    """Returns beliefs as people would report them on the levels of a rating. `run` gives each trial's run."""
    scale, draws = Scale(levels=scale_of(column(fit.trials, name))), np.zeros(1)
    if name in fit.steps.scoring.ratings:
        parts = {
            part: values[parameter][:, run].ravel() for part, parameter in scale_parameters(name).items()
        }
        scale, draws = scale._replace(**parts), rng.standard_normal(beliefs.size)
    return scale.report(Rating(), beliefs.ravel(), draws).to_numpy(False).reshape(beliefs.shape)


def _item_sds(fit: Fit) -> dict[str, float]:
    return {name: float(sds.mean()) for name, sds in fit.items.spreads.items()} if fit.items else {}


def posterior_predictive(
    replay: Replay, fit: Fit, draws: PredictiveDraws, design: Design | None = None
) -> Iterator[Behaviour]:
    """Yields what the people in `draws` do on the replay's trials, with no sight of the real choices.

    It yields a few repeats at a time, since all those of a large study would not fit in memory.
    `design` has the fit's terms on the replay's trials, if those are not the fitted ones.
    """
    design = design or fit.design
    scenario = replay.recorded(fit.model, float(fit.steps.stakes[0]), sds_after_fit(_item_sds(fit)))
    recorded = scenario.recorded
    assert recorded
    if len(design.within):
        # Parameters can change only at a fresh start, so each run of trials is a person of its own.
        recorded = replace(recorded, first_trial=np.flatnonzero(np.append(recorded.fresh, True)))
    values = _values(fit, draws, design, recorded.first_trial)
    setup = _setup(fit, replace(scenario, recorded=recorded), values)

    count, rng = len(recorded.lengths), stream(fit.seed, "ratings")
    met = recorded.rows(range(count)) >= 0
    task, run = scenario.task, np.nonzero(met)[0]
    traced, copied = task.table.traced, task.first_answer if replay.first_answers else ()
    asked = [name for name in task.observed(Rating) if not np.isnan(column(fit.trials, name)).all()]
    rated = [name for name in asked if name in traced and name not in copied]
    repeats, step = len(draws.deviations), max(1, _TRIALS_AT_ONCE // met.size)
    for first in range(0, repeats, step):
        last = min(first + step, repeats)
        simulation = simulate(setup, range(first * count, last * count), trace=traced)
        simulation.refuse_undefined()
        trace = {name: array.reshape(-1, *met.shape)[:, met] for name, array in simulation.trace.items()}
        batch_values = {name: array[first:last] for name, array in values.items()}
        for name in rated:
            trace[name] = _rated(fit, name, batch_values, run, trace[name], rng)
        yield replay.observed(trace)
