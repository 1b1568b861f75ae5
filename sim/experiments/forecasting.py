"""Lets fitted people run free on a real study's trials, many times over."""

from dataclasses import replace

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Agent, PerPerson
from ...scenarios.table import Table, cuts_between
from ..engine.setup import Setup
from ..engine.simulate import simulate
from ..inference.importance import stream
from ..inference.population import PopulationDraws
from ..inference.posterior import Fit
from ..inference.prediction import fold_populations
from .behaviour import Behaviour

_TRACED = ("human_correct", "self_confidence", "agreed", "relied", "team_correct", "ai_correct", "feedback")
_TRIALS_AT_ONCE = 2**21


def _newcomers(
    fit: Fit, population: PopulationDraws, count: int, repeats: int, rng: np.random.Generator
) -> Array:
    """Scores as (repeat, person, parameter). Each repeat has a population of its own from the posterior."""
    assert fit.pooled
    draws, size = np.arange(repeats) % len(population.coefficients), len(fit.likelihood.priors)
    scores = np.repeat(population.coefficients[draws, None, :size], count, axis=1)
    deviations = rng.standard_normal((repeats, count, len(fit.names))) @ population.factors[draws].mT
    scores[..., fit.pooled.pooling.varying] += deviations
    return scores


def held_out_people(fit: Fit, repeats: int, workers: int = 1) -> Array:
    """In each fitted person's place, new people from the population that was fitted without that person."""
    (folds, populations), rng = fold_populations(fit, workers), stream(fit.seed, "running free")
    scores = np.empty((repeats, len(folds), len(fit.likelihood.priors)))
    for fold, (posterior, mode) in enumerate(populations):
        count = int((folds == fold).sum())
        # One generator for every fold, so that a repeat errs the same way in all of them.
        population = posterior.rough_sample(mode, stream(fit.seed, "repeats"))
        scores[:, folds == fold] = _newcomers(fit, population, count, repeats, rng)
    return scores


def forecast_people(fit: Fit, people: list[str], repeats: int) -> Array:
    """Those who were fitted come from their own posteriors, and the rest from the population."""
    assert fit.pooled
    scores = _newcomers(fit, fit.pooled.draws, len(people), repeats, stream(fit.seed, "running free"))
    fitted, draws = {name: at for at, name in enumerate(fit.people)}, np.arange(repeats) % fit.scores.shape[1]
    for at, name in enumerate(people):
        if name in fitted:
            scores[:, at, fit.pooled.pooling.varying] = fit.scores[fitted[name], draws]
    return scores


def _with_people(setup: Setup, fit: Fit, scores: Array) -> Setup:
    likelihood, model = fit.likelihood, setup.human.model
    values = {name: np.ravel(own)[:1] for name, own in likelihood.fixed.items()}
    values |= {
        name: likelihood.value(name, scores[..., at]).ravel() for at, name in enumerate(likelihood.priors)
    }
    listed = {name: PerPerson(own) for name, own in values.items()}

    def sharing(ai: Agent) -> Agent:
        return replace(ai, values={**ai.values, "error_correlation": listed["error_correlation"]})

    blocks = tuple(
        replace(block, ai=sharing(block.ai), advisers=tuple(map(sharing, block.advisers)))
        for block in setup.scenario.blocks
    )
    return replace(
        setup,
        scenario=replace(setup.scenario, blocks=blocks),
        human=Agent(model, {name: own for name, own in listed.items() if name in model.parameters}),
        stakes_of=likelihood.stakes_of,
        people=scores.shape[0] * scores.shape[1],
        ratings={
            name: own
            for name, own in listed.items()
            if name.rpartition("_rating_")[0] in likelihood.steps.scoring.ratings
        },
    )


def real_behaviour(table: Table, with_ai: Array) -> Behaviour:
    """Where a table has only outcomes, what follows from them is filled in."""
    columns = {name: table[name] for name in _TRACED}
    if "followed" in table:
        columns["relied"] = table["followed"]
    else:
        human, ai, relied = table["human_correct"], table["ai_correct"], table["relied"]
        columns["team_correct"] = np.where(
            (relied == 1) | (human == ai), ai, np.where(relied == 0, human, np.nan)
        )
        if np.isnan(relied[human + ai == 2]).all():
            columns["agreed"] = np.where(np.isnan(human + ai), np.nan, np.isnan(relied))
    return Behaviour.of(columns, table, with_ai)


def run_free(setup: Setup, fit: Fit, scores: Array, table: Table) -> Behaviour:
    """`setup` replays the `table`, and `scores` are (repeat, recorded person, parameter).

    Whatever the real study did not record is left out of the repeats too.
    """
    recorded, setup = setup.scenario.recorded, _with_people(setup, fit, scores)
    assert recorded
    count, parts = len(recorded.lengths), []
    met = recorded.rows(range(count)) >= 0
    step = count * max(1, _TRIALS_AT_ONCE // met.size)
    for first in range(0, setup.people, step):
        simulation = simulate(setup, range(first, min(first + step, setup.people)), trace=_TRACED)
        simulation.refuse_undefined()
        own = {name: values.reshape(-1, *met.shape)[:, met] for name, values in simulation.trace.items()}
        if (levels := recorded.scales.get("self_confidence")) is not None:
            person = np.repeat(
                np.arange(own["relied"].shape[0] * count), np.tile(recorded.lengths, len(own["relied"]))
            )
            own["self_confidence"] = rated(simulation.rows, own["self_confidence"], person, levels)
        parts.append(own)
    real = real_behaviour(table, ~recorded.solo)
    columns = {name: np.concatenate([own[name] for own in parts]) for name in _TRACED}
    unseen = {"human_correct": real.human_correct, "self_confidence": real.confidence, "agreed": real.agreed}
    for name, values in (unseen | {"team_correct": real.team_correct}).items():
        columns[name][:, np.isnan(values[0])] = np.nan
    columns["relied"][:, np.isnan(real.switched[0]) & (real.agreed[0] != 1)] = np.nan
    return Behaviour.of(columns, table, ~recorded.solo)


def rated(rows, beliefs, person, levels):
    return levels[np.searchsorted(cuts_between(levels), beliefs)].astype(np.float32)
