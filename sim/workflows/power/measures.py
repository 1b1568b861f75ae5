"""Each person's metrics as an experiment would record them, with ratings in place of beliefs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ....agents.distributions import Array
from ....scenarios.metrics import Contrast
from ....scenarios.observations import Rating
from ....scenarios.task import Task
from ...engine.setup import Setup
from ...engine.simulate import Simulation, simulate
from ...engine.streams import subkey
from ...errors import InputError
from ...metrics.estimates import parts_in_contrast, person_metrics
from ...records.experiment import rating_scales
from ...records.recording import Recording
from ...records.trials import positions, trial_order
from .contrasts import Arm

AUROC = "confidence_auroc"
# The running sums that rest on exact beliefs, and on the person's own answer.
_BELIEFS = "sum_(self_confidence|confidence_in_ai|trust)|n_ordered"
_OWN_ANSWER = ".*_(human|both|agreed|switched|told|complied|pairs|ordered|self_confidence)(_.*)?"


def users_metrics(task: Task) -> list[str]:
    """Names the task's metrics whose formulas come from outside the package."""
    ours = (__name__.partition(".")[0] + ".", "operator")
    return [
        name
        for name, metric in task.metrics.items()
        if not all(
            getattr(formula, "__module__", "operator").startswith(ours)
            for formula in metric.formulas.values()
        )
    ]


def rating_of(task: Task, metric: str) -> str | None:
    if metric == AUROC and task.standard_agents:
        return "self_confidence"
    return metric if metric in task.observed(Rating) else None


def with_ratings(options: Mapping[str, Any]) -> Recording:
    """Returns what a study records for a test of metrics, any of which may rest on a rating."""
    return Recording.of({**options, "ratings": True})


def traced_for(setup: Setup, metrics: Sequence[str]) -> list[str]:
    """Names the fields that these metrics need from every trial."""
    task = setup.scenario.task
    fields = [rating for name in metrics if (rating := rating_of(task, name))]
    if AUROC in metrics and task.standard_agents:
        fields.append("human_correct")
    if fields and any(block.hands_over for block in setup.scenario.blocks):
        fields.append("handed_over")
    return list(dict.fromkeys(fields))


def _metrics_that_read(arm: Arm, simulation: Simulation, sums: str) -> set[str]:
    """Names the metrics that read any sum whose name matches `sums`, by setting those sums to NaN."""
    spoilt = np.array([bool(re.fullmatch(sums, name)) for name in arm.setup.scenario.task.sums])
    totals = np.random.default_rng(0).random(simulation.totals.shape)
    with np.errstate(all="ignore"):
        before, after = (
            person_metrics(replace(simulation, totals=version), arm.blocks)
            for version in (totals, np.where(spoilt[:, None, None], np.nan, totals))
        )
    return {name for name in before if (np.isnan(after[name]) & ~np.isnan(before[name])).any()}


def refuse_unrecorded(arm: Arm, metrics: Sequence[str]) -> None:
    """Raises an `InputError` if no real experiment could record one of these metrics in this arm."""
    scenario, simulation = arm.setup.scenario, simulate(arm.setup, range(16))
    task, blocks = scenario.task, [scenario.blocks[at] for at in arm.blocks]
    rated = {name: rating for name in task.metrics if (rating := rating_of(task, name))}
    own_answer = _metrics_that_read(arm, simulation, _OWN_ANSWER)
    reasons = dict.fromkeys(
        _metrics_that_read(arm, simulation, _BELIEFS) - rated.keys(), "it reads an exact belief"
    )
    if any(block.hands_over for block in blocks):
        unseen = own_answer - rated.keys() - _metrics_that_read(arm, simulation, "n_alone.*")
        reasons |= dict.fromkeys(unseen, "it counts the person's answers to cases that they never saw")
    if not scenario.first_answer and "first_answer" in task.settings:
        reasons |= dict.fromkeys(own_answer, "this design takes no first answer")
    for name, rating in rated.items():
        if scenario.recorded and not scenario.recorded.asked[rating].any():
            reasons[name] = f"the recorded study has no ratings of {rating}"
    for block in blocks:
        if block.solo:
            with_ai = [name for name, metric in task.metrics.items() if not metric.solo]
            reasons |= dict.fromkeys(with_ai, f"the block {block.name} has no AI")
    if refused := [name for name in metrics if name in reasons]:
        name = refused[0]
        others = ", ".join(other for other in task.metrics if other not in reasons)
        raise InputError(
            f"metric: no experiment would record {name} here, since {reasons[name]}. Try {others}."
        )


def traced(simulation: Simulation, name: str) -> Array:
    """Returns a traced field as (person, trial), with one cell's people after another's."""
    return simulation.trace[name].reshape(-1, simulation.rows.setup.scenario.trials)


def blocks_met(simulation: Simulation) -> Array:
    """Returns the position of each trial's block, as (person, trial), with −1 after a person's last."""
    people, scenario = simulation.rows.people, simulation.rows.setup.scenario
    if recorded := scenario.recorded:
        met = recorded.rows(people)
        return np.where(met >= 0, len(scenario.blocks) - 1 - recorded.solo[met], -1)
    return np.broadcast_to(
        positions(scenario)[0], (simulation.rows.setup.cells * len(people), scenario.trials)
    )


def _asked(simulation: Simulation, blocks: list[int], name: str, every: int) -> Array:
    """Marks, as (person, trial), where the rating is given in these blocks."""
    rows, scenario = simulation.rows, simulation.rows.setup.scenario
    order, recorded, met = trial_order(rows), scenario.recorded, blocks_met(simulation)
    if recorded:
        asked = np.isin(met, blocks) & recorded.asked[name][recorded.rows(rows.people)]
    else:
        asked = np.isin(met[:1], blocks)
    if not scenario.task.observed(Rating)[name].before_choice and every > 1:
        number = 1 + (np.arange(scenario.trials) if order is None else order.argsort().reshape(met.shape))
        asked = asked & (number % every == 0)
    if "handed_over" in simulation.trace:
        asked = asked & (traced(simulation, "handed_over") > 0)
    return np.broadcast_to(asked, met.shape)


def _ratings(simulation: Simulation, blocks: list[int], name: str, observation: Recording) -> Array:
    """Returns the ratings as (person, trial), with NaN where none is given."""
    rows, asked = simulation.rows, _asked(simulation, blocks, name, observation.rating_every)
    scenario, beliefs = rows.setup.scenario, traced(simulation, name)
    rng = np.random.default_rng(subkey(rows.setup.noise_keys, name, rows.people.start, repr(blocks)))
    draws = rng.standard_normal(np.count_nonzero(asked), dtype=np.float32)
    if draws.size < asked.size:
        given, draws = draws, np.zeros(asked.shape, np.float32)
        draws[asked], beliefs = given, np.where(asked, beliefs, np.float32(np.nan))
    person, position = np.arange(len(asked))[:, None], positions(scenario)[0]
    scales = rating_scales(rows, person, lambda block: position == scenario.blocks.index(block), observation)
    return scales[name].ratings(scenario.task.observed(Rating)[name], beliefs, draws.reshape(asked.shape))


def _mean(values: Array) -> Array:
    """Returns each person's mean over the trials that have a value."""
    means = values.mean(axis=1, dtype=float)
    if (has_gaps := np.isnan(means)).any():
        rest = values[has_gaps]
        with np.errstate(invalid="ignore"):
            means[has_gaps] = np.nansum(rest, axis=1, dtype=float) / (~np.isnan(rest)).sum(axis=1)
    return means


def _ordered(confidence: Array, right: Array) -> Array:
    """Says whether each answer and the latest one of the other outcome were rated in the right order."""
    given, steps = ~np.isnan(confidence), np.arange(confidence.shape[1])
    latest = [
        np.maximum.accumulate(np.where(given & outcome, steps, -1), axis=1) for outcome in (~right, right)
    ]
    other = np.where(right, *latest)
    gap = (confidence - np.take_along_axis(confidence, other, axis=1)) * np.where(right, 1, -1)
    return np.where(other < 0, np.nan, (1 + np.sign(gap)) / 2)


def rated_trials(simulation: Simulation, blocks: list[int], metric: str, observation: Recording) -> Array:
    """Returns what each trial gives a metric that rests on a rating, as (person, trial), or else NaN."""
    rating = str(rating_of(simulation.rows.setup.scenario.task, metric))
    ratings = _ratings(simulation, blocks, rating, observation)
    return ratings if rating == metric else _ordered(ratings, traced(simulation, "human_correct") == 1)


def measure(
    setup: Setup, people: range, blocks: list[int], metrics: Sequence[str], observation: Recording
) -> Array:
    """Simulates the people, and returns their metrics in these blocks, as (metric, person)."""
    simulation = simulate(setup, people, trace=traced_for(setup, metrics))
    simulation.refuse_undefined()
    measured = person_metrics(simulation, blocks)
    for name in metrics:
        if rating_of(setup.scenario.task, name):
            measured[name] = _mean(rated_trials(simulation, blocks, name, observation))
        elif isinstance(setup.scenario.task.metrics[name], Contrast):
            measured[name] = parts_in_contrast(simulation, blocks, name)
    return np.stack([measured[name].ravel() for name in metrics])
