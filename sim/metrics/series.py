# pyright: reportCallIssue=false
"""Series: the per-person parts of the metrics, whose moments give every metric and its standard error."""

from collections.abc import Iterator
from functools import cache, reduce
from itertools import combinations
from operator import add
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...agents.distributions import Array
from ...scenarios.metrics import Contrast, Metric, Ratio
from ...scenarios.payoffs import STANDARD_STAKES
from ...scenarios.schedule import Block, Scenario, numbers
from ...scenarios.task import Task
from ..engine.compiling.cache import compile_kernel
from ..engine.compiling.intrinsics import add_in_any_order
from ..engine.rows import per_cell
from ..engine.setup import Setup
from ..engine.simulate import Simulation
from ..errors import ModelFault, one_line
from ..stats import Moments

Series = dict[str, Array]
"""Each series by name, as (cell, person)."""
Scope = str | None
"""A block's name, or OVERALL."""
OVERALL = None
RATIO_PARTS = ("_top", "_base", "_sum", "_gap")
"""The moments of top + base and of top − base give the mixed ones."""


def scored_blocks(scenario: Scenario) -> list[int]:
    """The positions of the blocks behind the overall metrics."""
    return [at for at, block in enumerate(scenario.blocks) if block in scenario.scored]


def scopes(scenario: Scenario) -> dict[Scope, list[int]]:
    """The positions of the scored blocks and then, if there are several blocks, of each alone."""
    each = {block.name: [at] for at, block in enumerate(scenario.blocks)} if len(scenario.blocks) > 1 else {}
    return {OVERALL: scored_blocks(scenario), **each}


def _is_counted(metric: Metric) -> bool:
    """Whether its parts are counts that are added up over people, and not each person's means."""
    return isinstance(metric, Ratio | Contrast)


def _series_ends(metric: Metric) -> list[str]:
    """What follows the metric's name in the names of its series.

    A contrast has the sum of each pair of its parts too, whose variances give their covariances.
    """
    if isinstance(metric, Contrast):
        return [*metric.formulas, *(one + other for one, other in combinations(metric.formulas, 2))]
    return list(RATIO_PARTS if isinstance(metric, Ratio) else metric.formulas)


@cache
def series_names(task: Task) -> list[str]:
    """The names of the task's series, in the order of their moments."""
    return [name + end for name, metric in task.metrics.items() for end in _series_ends(metric)]


def block_settings(setup: Setup, block: Block) -> SimpleNamespace:
    """What a metric's formula gets besides the sums. Swept values are (cell, 1)."""
    values = {"ask_cost": numbers(setup.ask_cost), "override_cost": numbers(setup.override_cost)}
    values["unit"] = setup.scenario.stakes / STANDARD_STAKES
    values |= {
        name: field.setting(block) for name, field in setup.scenario.task.fields.items() if field.setting
    }
    swept = {name: per_cell(value) for name, value in values.items() if isinstance(value, np.ndarray)}
    return SimpleNamespace(**values | swept, trials=block.trials)


def block_sums(simulation: Simulation, position: int) -> SimpleNamespace:
    """The `n` of a metric's formula."""
    setup = simulation.rows.setup
    sums = dict(zip(setup.scenario.task.sums, simulation.totals[position], strict=True))
    block, recorded = setup.scenario.blocks[position], setup.scenario.recorded
    if recorded:
        sums["trials"] = recorded.counts[block.solo][recorded.sources(simulation.rows.people)]
    return SimpleNamespace(**vars(block_settings(setup, block)) | sums)


def _totals(simulation: Simulation, blocks: list[int]) -> Iterator[tuple[str, Array, int]]:
    """Each series before its division, so that a rate that cannot occur is exactly 0; and the divisor."""
    sums = [block_sums(simulation, position) for position in blocks]
    trials, shape = sum(n.trials for n in sums), simulation.rows.shape
    scenario = simulation.rows.setup.scenario
    recorded, solo = scenario.recorded, scenario.blocks[blocks[0]].solo
    share = recorded.share_with(solo, simulation.rows.setup.people) if recorded else 1
    for name, metric in scenario.task.metrics.items():
        try:
            parts = {}
            for end, formula in metric.formulas.items():
                total = reduce(add, map(formula, sums))
                parts[end] = total if np.shape(total) == shape else np.full(shape, total)
        except (AttributeError, NameError, TypeError, ValueError) as error:
            raise ModelFault(f"The formula of the metric {name} failed: {one_line(error)}") from None
        if isinstance(metric, Ratio):
            top, base = parts.values()
            if metric.by_person:
                top, base = top / np.where(base > 0, base, 1.0), np.sign(base)
            parts = dict(zip(RATIO_PARTS, (top, base, top + base, top - base), strict=True))
        elif isinstance(metric, Contrast):
            parts |= {one + other: parts[one] + parts[other] for one, other in combinations(parts, 2)}
        for end, part in parts.items():
            if _is_counted(metric):
                yield name + end, np.asarray(part, dtype=float), 1
            elif recorded:
                # People without solo trials add nothing to that block, and the others make up for them.
                yield name + end, part / np.maximum(trials, 1) / (share or np.nan), 1
            else:
                yield name + end, np.asarray(part, dtype=float), trials


def person_series(simulation: Simulation, blocks: list[int]) -> Series:
    """Each person's value of each series, over the blocks at these positions."""
    return {name: total / divisor for name, total, divisor in _totals(simulation, blocks)}


def _power_sums(values: Any, sums: Any) -> None:
    """For each cell: the first person's value, then the power sums of each person's difference from it."""
    for cell in range(len(values)):
        first, total, squares, cubes = values[cell, 0], 0.0, 0.0, 0.0
        for person in range(values.shape[1]):
            difference = values[cell, person] - first
            total = add_in_any_order(total, difference)
            squares = add_in_any_order(squares, difference * difference)
            cubes = add_in_any_order(cubes, difference * difference * difference)
        sums[0, cell], sums[1, cell], sums[2, cell], sums[3, cell] = first, total, squares, cubes


def _series_moments(simulation: Simulation, blocks: list[int]) -> Moments:
    kernel = compile_kernel(_power_sums, "f8[:,::1], f8[:,::1]", single=False)
    cells, people = simulation.rows.shape
    count = len(series_names(simulation.rows.setup.scenario.task))
    sums, scale = np.empty((count, 4, cells)), np.empty((count, 1))
    for at, (_, total, divisor) in enumerate(_totals(simulation, blocks)):
        kernel(np.ascontiguousarray(total), sums[at])
        scale[at] = divisor
    first, *powers = sums.swapaxes(0, 1)
    _, mean, squares, cubes = Moments.from_sums(people, powers, first)
    return Moments(people, mean / scale, squares / scale**2, cubes / scale**3)


def moments_by_scope(simulation: Simulation) -> dict[Scope, Moments]:
    """The moments of the series, as (series, cell), in each of the `scopes`."""
    scenario = simulation.rows.setup.scenario
    return {scope: _series_moments(simulation, blocks) for scope, blocks in scopes(scenario).items()}
