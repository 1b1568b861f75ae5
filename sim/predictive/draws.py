"""Lets fitted people run free on a real study's trials, many times over."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Agent, PerCell, PerPerson
from ...scenarios.observations import Rating
from ...scenarios.schedule import Scenario
from ...scenarios.table import scale_of
from ..engine.setup import Setup
from ..engine.simulate import simulate
from ..inference.design import Design
from ..inference.draws import Fit, PopulationDraws
from ..inference.importance import stream
from ..inference.prediction import held_out_populations
from ..inference.steps import column
from ..records.experiment import Scale
from .replay import Replay
from .statistics import Behaviour

_TRACED = ("human_correct", "self_confidence", "relied", "team_correct", "ai_correct", "feedback")
_TRIALS_AT_ONCE = 2**20


class Cast(NamedTuple):
    """Who stands in for each recorded person, in each repeat of a study."""

    coefficients: Array
    """(repeat, person, coefficient): of the population that they come from."""
    deviations: Array
    """(repeat, person, varying parameter)."""
    shifts: Array | None = None
    """Of the model's bias, in each repeat."""


def _newcomers(population: PopulationDraws, count: int, repeats: int, rng: np.random.Generator) -> Cast:
    """Each repeat has a population of its own from the posterior."""
    draws = np.arange(repeats) % len(population.coefficients)
    factors = population.factors[draws]
    deviations = rng.standard_normal((repeats, count, factors.shape[1])) @ factors.mT
    return Cast(np.repeat(population.coefficients[draws, None], count, axis=1), deviations)


def held_out_people(fit: Fit, repeats: int, workers: int = 1) -> Cast:
    """In each fitted person's place, new people from the population that was fitted without that person."""
    (folds, populations), rng = held_out_populations(fit, workers), stream(fit.seed, "running free")
    parts = [
        _newcomers(own, int((folds == fold).sum()), repeats, rng) for fold, own in enumerate(populations)
    ]
    place = np.argsort(np.argsort(folds, kind="stable"))
    coefficients, deviations, _ = zip(*parts, strict=True)
    return Cast(np.hstack(coefficients)[:, place], np.hstack(deviations)[:, place])


def forecast_people(fit: Fit, people: list[str], repeats: int, shift_sd: float) -> Cast:
    """Those who were fitted come from their own posteriors, and the rest from the population."""
    assert fit.population
    rng = stream(fit.seed, "running free")
    cast = _newcomers(fit.population, len(people), repeats, rng)
    fitted, draws = {name: at for at, name in enumerate(fit.people)}, np.arange(repeats) % fit.z.shape[1]
    matrices = fit.design.matrices[:, fit.varying]
    for at, name in enumerate(people):
        if name in fitted:
            mean = cast.coefficients[:, at] @ matrices[fitted[name] % len(matrices)].T
            cast.deviations[:, at] = fit.z[fitted[name], draws] - mean
    return cast._replace(shifts=shift_sd * rng.standard_normal(repeats))


def _values(fit: Fit, cast: Cast, design: Design, first_trial: Array) -> dict[str, Array]:
    """Each parameter as (repeat, run of trials), under that run's mean conditions."""
    parameters, person = fit.parameters, design.person[first_trial[:-1]]
    scores = cast.coefficients[:, person, : design.parameters]
    scores[..., fit.varying] += cast.deviations[:, person]
    means = np.add.reduceat(design.columns, first_trial[:-1]) / np.diff(first_trial)[:, None]
    for at, term in enumerate(design.terms):
        scores[..., term.parameter] += means[:, at] * cast.coefficients[:, person, design.parameters + at]
    values = {name: np.full(scores.shape[:2], own[0]) for name, own in parameters.fixed.items()}
    values |= {name: parameters.value(name, scores[..., at]) for at, name in enumerate(parameters.priors)}
    if cast.shifts is not None and (bias := fit.model.bias):
        values[bias] = values[bias] + cast.shifts[:, None]
    return values


def _setup(fit: Fit, scenario: Scenario, values: Mapping[str, Array]) -> Setup:
    listed, model = {name: PerPerson(own.ravel()) for name, own in values.items()}, fit.model

    def sharing(ai: Agent) -> Agent:
        return replace(ai, values={**ai.values, "error_correlation": listed["error_correlation"]})

    blocks = [replace(b, ai=sharing(b.ai), advisers=tuple(map(sharing, b.advisers))) for b in scenario.blocks]
    seed, replicate = (PerCell(np.array([own], dtype=np.uint64)) for own in (fit.seed, 0))
    people, stakes = values["error_correlation"].size, fit.parameters.stakes_of
    scenario = replace(scenario, blocks=tuple(blocks))
    # Fresh noise, in case the table was itself simulated with this seed.
    return Setup(scenario, Agent(model, listed), stakes, people, 0.0, 0.0, seed, replicate, occasion=1)


def _rated(
    fit: Fit, levels: Array, values: Mapping[str, Array], run: Array, beliefs: Array, rng: np.random.Generator
) -> Array:
    """Confidence as people would report it, on these levels. `run` is each trial's."""
    name, scale, draws = "self_confidence", Scale(levels=levels), np.zeros(1)
    if name in fit.steps.scoring.ratings:
        parts = {part: values[f"{name}_rating_{part}"][:, run].ravel() for part in ("bias", "gain", "noise")}
        scale, draws = scale._replace(**parts), rng.standard_normal(beliefs.size)
    return scale.report(Rating(), beliefs.ravel(), draws).to_numpy(False).reshape(beliefs.shape)


def run_free(replay: Replay, fit: Fit, cast: Cast, design: Design | None = None) -> Iterator[Behaviour]:
    """A few repeats at a time, since all those of a large study would not fit in memory.

    `design` has the fit's terms on the replay's trials, if those are not the fitted ones.
    """
    design = design or fit.design
    scenario = replay.recorded(fit.model, float(fit.steps.stakes[0]))
    recorded = scenario.recorded
    assert recorded
    if len(design.within):
        # Parameters can change only at a fresh start, so each run of trials is a person of its own.
        recorded = replace(recorded, first_trial=np.flatnonzero(np.append(recorded.fresh, True)))
    values = _values(fit, cast, design, recorded.first_trial)
    setup = _setup(fit, replace(scenario, recorded=recorded), values)

    count, rng = len(recorded.lengths), stream(fit.seed, "ratings")
    met = recorded.rows(range(count)) >= 0
    traced = (*_TRACED, "agreed") if scenario.task.names_answers else _TRACED
    levels, run = scale_of(column(fit.trials, "self_confidence")), np.nonzero(met)[0]
    repeats, step = len(cast.deviations), max(1, _TRIALS_AT_ONCE // met.size)
    for first in range(0, repeats, step):
        last = min(first + step, repeats)
        simulation = simulate(setup, range(first * count, last * count), trace=traced)
        simulation.refuse_undefined()
        trace = {name: own.reshape(-1, *met.shape)[:, met] for name, own in simulation.trace.items()}
        if len(levels) and not replay.first_answers:
            theirs = {name: own[first:last] for name, own in values.items()}
            trace["self_confidence"] = _rated(fit, levels, theirs, run, trace["self_confidence"], rng)
        yield replay.observed(trace)
