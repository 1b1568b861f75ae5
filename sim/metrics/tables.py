"""The tables of a run but for its trials: by cell, by block, by trial number and by person."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from ...agents.distributions import Array, Distribution
from ...scenarios.schedule import Scenario
from ..config.plan import Batch, Plan
from ..engine.rows import Rows
from ..engine.setup import Setup
from ..engine.simulate import Simulation
from ..execution.job import CellRows
from ..records.trials import arrow_column, block_names, person_numbers, positions
from ..stats import Moments
from .estimates import MetricMoments, person_metrics, rows_where
from .faults import Fault, faults
from .series import Scope, scopes, scored_blocks


def summary_tables(setup: Setup, moments: Mapping[Scope, Moments]) -> dict[str, pa.Table]:
    """`summary` has a row per cell, and `blocks` a row per cell and block. Takes `moments_by_scope`."""
    scenario, metrics, count = setup.scenario, setup.scenario.task.metrics, len(setup.scenario.blocks)
    needs_ai = rows_where(metrics, lambda metric: not metric.solo)
    by_scope = []
    for scope, blocks in scopes(scenario).items():
        of_scope = MetricMoments.of(setup, blocks, moments[scope], metrics)
        undefined = needs_ai & scenario.blocks[blocks[0]].solo
        by_scope.append(np.where(undefined, np.nan, [of_scope.moments.mean, of_scope.error]))
    values = np.array(by_scope)  # (scope, mean or error, metric, cell)
    summary, by_block = {}, {"block": block_names(scenario, np.tile(np.arange(count), setup.cells))}
    for at, name in enumerate(metrics):
        for kind, column in enumerate((name, f"{name}_se")):
            summary[column] = arrow_column(values[0, kind, at])
            by_block[column] = arrow_column(values[-count:, kind, at].T)
    return {"summary": pa.table(summary), "blocks": pa.table(by_block)}


def by_trial_table(scenario: Scenario, sums: Array, people: int) -> pa.Table:
    """`sums` is (cell, trial, curve). In a recorded study, the means are over those who then have an AI."""
    with np.errstate(invalid="ignore"):
        curves = sums / (scenario.recorded.attendance(people)[:, None] if scenario.recorded else people)
    (block, within), cells, task = positions(scenario), len(curves), scenario.task
    solo = np.array([each.solo for each in scenario.blocks])[block]
    empty = np.tile(solo, cells)
    table = {
        "block": block_names(scenario, np.tile(block, cells)),
        "trial": np.tile(np.arange(1, scenario.trials + 1, dtype=np.int32), cells),
        "trial_in_block": np.tile(within.astype(np.int32), cells),
    }
    columns = np.ascontiguousarray(curves.transpose(2, 0, 1), dtype=np.float32)
    for (name, field), values in zip(task.curves.items(), columns, strict=True):
        table[name] = arrow_column(values.ravel(), False if task.fields[field].solo else empty)
    return pa.table(table)


def by_fault(
    batch: Batch,
    name: str,
    shortfalls: Mapping[Fault, Array],
    columns: Callable[[slice, Array], Mapping[str, Any]],
) -> dict[str, CellRows]:
    """A table with a row for each cell and fault, if there are any. `columns` gets its trials and sums."""
    if not shortfalls:
        return {}
    scenario, parts, rows = batch.setup.scenario, [], []
    for fault, cells in sorted(faults(batch.setup).items()):
        block = [fault.name(scenario)] * len(cells)
        parts.append(pa.table({"block": block, **columns(fault.trials(scenario), shortfalls[fault])}))
        rows += cells
    order = np.argsort(rows, kind="stable")
    return {name: CellRows(pa.concat_tables(parts).take(order), batch.cells[rows][order])}


def parameter_names(plan: Plan) -> dict[str, pa.DataType]:
    """By name, the type of each covariate, each human's parameter, and any other that people differ in."""
    setups = [batch.setup for batch in plan.batches]
    humans = dict.fromkeys(setup.human.model for setup in setups)
    names = [name for human in humans for name in human.parameters]
    for block in (setup.scenario.scored[0] for setup in setups):
        for agent in (block.ai, block.policy):
            drawn = [name for name, value in agent.values.items() if isinstance(value, Distribution)]
            names += [f"{agent.model.kind}.{name}" for name in drawn]
    covariates = [pair for setup in setups for pair in setup.structure.covariates.items()]
    factors = {name for name, by_profile in covariates if by_profile.dtype.kind == "U"}
    names = [*(name for name, _ in covariates), *names]
    return {name: pa.string() if name in factors else pa.float64() for name in names}


def parameter_columns(rows: Rows, names: Mapping[str, pa.DataType]) -> dict[str, pa.Array]:
    """A row per cell and person. A column is empty where the model lacks that parameter."""
    first, values = rows.setup.scenario.scored[0], rows.human() | rows.covariates()
    for agent in (first.ai, first.policy):
        values |= {f"{agent.model.kind}.{name}": value for name, value in rows.parameters(agent).items()}
    columns = {name: rows.flat(values.get(name, np.array(np.nan))) for name in names}
    return {
        name: pa.array(column)
        if column.dtype.kind == "U"
        else arrow_column(column.astype(float)).cast(names[name])
        for name, column in columns.items()
    }


def people_table(simulation: Simulation, parameters: Mapping[str, pa.DataType]) -> pa.Table:
    """A row for each cell and person, with their parameters and metrics."""
    rows, scenario = simulation.rows, simulation.rows.setup.scenario
    table = {"person": person_numbers(rows), **parameter_columns(rows, parameters)}
    for name, values in person_metrics(simulation, scored_blocks(scenario)).items():
        table[name] = arrow_column(values, scenario.scored[0].solo and not scenario.task.metrics[name].solo)
    return pa.table(table)


def with_columns(table: pa.Table, types: Mapping[str, pa.DataType]) -> pa.Table:
    """The table with these columns last, in this order. Those that it lacks are empty."""
    if not types or table.column_names[-len(types) :] == list(types):
        return table
    columns: dict[str, Any] = {name: table[name] for name in table.column_names}
    for name, kind in types.items():
        columns[name] = columns.pop(name) if name in columns else pa.nulls(len(table), kind)
    return pa.table(columns)
