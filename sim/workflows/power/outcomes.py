"""A metric's outcome on each trial, for an analysis that needs to know which item it came from.

A task declares a metric as a formula of running sums. The same formula, of what one trial added to those
sums, is that trial's outcome. So no task has to declare anything more.
"""

from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np

from ....agents.distributions import Array
from ....scenarios.items import ITEM
from ....scenarios.metrics import Mean, Metric, Ratio
from ...engine.driver import FLUSH_EVERY
from ...engine.setup import Setup
from ...engine.simulate import Simulation
from ...metrics.series import block_settings
from ...records.recording import Recording
from ...records.trials import positions
from .effects import mean_of_defined
from .measures import blocks_met, rated_trials, rating_of, traced, traced_for


class _Reader(SimpleNamespace):
    """Stands in for a formula's `n`, and gains each sum that the formula reads."""

    def __getattr__(self, name: str) -> Array:
        return vars(self).setdefault(name, np.ones((1, 1)))


def traced_by_trial(setup: Setup, metrics: Sequence[str]) -> list[str]:
    """Names the sums and fields that `trial_outcomes` needs for these metrics."""
    task, reader = setup.scenario.task, _Reader(**vars(block_settings(setup, setup.scenario.blocks[-1])))
    with np.errstate(all="ignore"):
        for name in metrics:
            for formula in () if rating_of(task, name) else task.metrics[name].formulas.values():
                formula(reader)
    return [ITEM, *(name for name in task.sums if name in vars(reader)), *traced_for(setup, metrics)]


def _increments(simulation: Simulation, block: Array) -> dict[str, Array]:
    """Returns what each trial added to the traced sums, which the engine empties now and then."""
    scenario, increments = simulation.rows.setup.scenario, {}
    carries_on = (positions(scenario)[1][1:] % FLUSH_EVERY != 1) & (block[:, 1:] == block[:, :-1])
    for name in scenario.task.sums.keys() & simulation.trace.keys():
        increments[name] = (running := traced(simulation, name)).copy()
        increments[name][:, 1:] -= running[:, :-1] * carries_on
    return increments


def _from_parts(metric: Metric, parts: Array) -> Array:
    """Returns the outcomes, given each part of the metric as (part, person, trial).

    A ratio has none on trials outside its base. Any other function of several parts is made linear about
    their means, by the delta method.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        if isinstance(metric, Mean):
            return parts[0]
        if isinstance(metric, Ratio):
            return np.where(parts[1] > 0, parts[0] / parts[1], np.nan)
        means = mean_of_defined(parts.reshape(len(parts), -1))[:, None, None]
        return metric.value(*means) + (metric.gradient(*means) * (parts - means)).sum(axis=0)


def trial_outcomes(
    simulation: Simulation, blocks: list[int], metrics: Sequence[str], observation: Recording
) -> tuple[Array, Array]:
    """Returns people's outcomes and items on the trials of these blocks.

    The outcomes are (metric, person, trial), with NaN where there is none. The items are (person, trial).
    The simulation's cells may differ only in their people and items, and follow each other.
    """
    setup = simulation.rows.setup.take([0])
    scenario = setup.scenario
    simulation.refuse_undefined()
    block = blocks_met(simulation)
    increments, outcomes = _increments(simulation, block), []
    for name in metrics:
        if rating_of(scenario.task, name):
            outcomes.append(rated_trials(simulation, blocks, name, observation).astype(float))
            continue
        metric = scenario.task.metrics[name]
        parts = np.full((len(metric.formulas), *block.shape), np.nan, dtype=np.float32)
        for position in blocks:
            settings = vars(block_settings(setup, scenario.blocks[position]))
            trial = SimpleNamespace(**settings | increments | {"trials": 1})
            for at, formula in enumerate(metric.formulas.values()):
                np.copyto(parts[at], formula(trial), where=block == position)
        outcomes.append(_from_parts(metric, parts))
    measured = np.isin(block if scenario.recorded else block[:1], blocks).any(axis=0)
    return np.array(outcomes)[..., measured], traced(simulation, ITEM)[:, measured].astype(np.int32)
