"""The tables of a run but for its trials: by cell, by block, by trial number and by person."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from ...agents.distributions import Array, Distribution
from ...scenarios.schedule import Scenario
from ..config.plan import Plan
from ..engine.rows import Rows
from ..engine.setup import Setup
from ..engine.simulate import Simulation
from ..stats import Moments
from .metrics import Levels, person_metrics, rows_where
from .trials import arrow_column, block_names, person_numbers, positions


def scopes(scenario: Scenario) -> list[list[int]]:
    """The blocks behind the overall metrics and then, if there are several, each block alone."""
    overall = [position for position, block in enumerate(scenario.blocks) if block in scenario.scored]
    each = [[position] for position in range(len(scenario.blocks))]
    return [overall, *each] if len(each) > 1 else [overall]


def summary_tables(setup: Setup, moments: Sequence[Moments]) -> tuple[pa.Table, pa.Table]:
    """A row per cell, and a row per cell and block, from the series' moments in each of the `scopes`."""
    scenario, blocks = setup.scenario, len(setup.scenario.blocks)
    levels = [Levels.of(setup, *each) for each in zip(scopes(scenario), moments, strict=True)]
    found = np.array(
        [(own.moments.mean, own.error) for own in levels]
    )  # (scope, mean or error, metric, cell)
    solo = np.array([scenario.blocks[scope[0]].solo for scope in scopes(scenario)])
    needs_ai = rows_where(scenario.task.metrics, lambda metric: not metric.solo)
    found = np.where(solo[:, None, None, None] & needs_ai, np.nan, found)
    columns = {
        name + suffix: found[:, kind, at]
        for at, name in enumerate(scenario.task.metrics)
        for kind, suffix in enumerate(("", "_se"))
    }
    by_block = {name: arrow_column(values[-blocks:].T) for name, values in columns.items()}
    return (
        pa.table({name: arrow_column(values[0]) for name, values in columns.items()}),
        pa.table({"block": block_names(scenario, np.tile(np.arange(blocks), setup.cells)), **by_block}),
    )


def by_trial_table(scenario: Scenario, curves: Array) -> pa.Table:
    """`curves` is (cell, trial, curve), as means over people."""
    (block, within), cells, task = positions(scenario), len(curves), scenario.task
    solo = np.array([each.solo for each in scenario.blocks])[block]
    empty = np.tile(solo, cells) if solo.any() else None
    table = {
        "block": block_names(scenario, np.tile(block, cells)),
        "trial": np.tile(np.arange(1, scenario.trials + 1, dtype=np.int32), cells),
        "trial_in_block": np.tile(within.astype(np.int32), cells),
    }
    columns = np.ascontiguousarray(curves.transpose(2, 0, 1), dtype=np.float32)
    for (name, field), values in zip(task.curves.items(), columns, strict=True):
        table[name] = pa.array(values.ravel(), mask=None if task.fields[field].solo else empty)
    return pa.table(table)


def parameter_names(plan: Plan) -> list[str]:
    """Those of every human, and as `ai.accuracy`, any other that differs between people."""
    setups = [batch.setup for batch in plan.batches]
    names = [
        name for human in dict.fromkeys(setup.human.model for setup in setups) for name in human.parameters
    ]
    for block in (setup.scenario.scored[0] for setup in setups):
        for agent in (block.ai, block.policy):
            names += [
                f"{agent.model.kind}.{n}" for n, v in agent.values.items() if isinstance(v, Distribution)
            ]
    return list(dict.fromkeys(names))


def parameter_columns(rows: Rows, names: Sequence[str]) -> dict[str, pa.Array]:
    """A row per cell and person. A column is empty where the model lacks that parameter."""
    first, values = rows.setup.scenario.scored[0], rows.human()
    for agent in (first.ai, first.policy):
        values |= {f"{agent.model.kind}.{name}": value for name, value in rows.parameters(agent).items()}
    return {name: arrow_column(rows.flat(values.get(name, np.array(np.nan))).astype(float)) for name in names}


def people_table(simulation: Simulation, parameters: Sequence[str]) -> pa.Table:
    rows, scenario = simulation.rows, simulation.rows.setup.scenario
    table = {"person": person_numbers(rows), **parameter_columns(rows, parameters)}
    for name, values in person_metrics(simulation, scopes(scenario)[0]).items():
        table[name] = arrow_column(values, scenario.scored[0].solo and not scenario.task.metrics[name].solo)
    return pa.table(table)


def with_columns(table: pa.Table, types: Mapping[str, pa.DataType]) -> pa.Table:
    """With these columns last, in this order. Those that it lacks are empty."""
    if not types or table.column_names[-len(types) :] == list(types):
        return table
    own = {name: table[name] for name in table.column_names}
    last = {
        name: own.pop(name) if name in own else pa.nulls(len(table), kind) for name, kind in types.items()
    }
    return pa.table(own | last)
