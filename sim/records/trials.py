"""The trials table: a row for each person and trial, with a column for each of the task's fields."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa

from ...agents.distributions import Array
from ...scenarios.fields import Field
from ...scenarios.payoffs import STANDARD_STAKES
from ...scenarios.schedule import Scenario
from ..engine.rows import Rows, per_cell
from ..engine.setup import Setup
from ..engine.simulate import Simulation
from ..engine.streams import subkey
from ..io.tables.cells import pc

KEYS = ("person", "block", "trial", "carry_on")


def _is_steady(scenario: Scenario, field: Field) -> bool:
    """Whether its block's settings give it on every trial."""
    return bool(field.setting) and not (field.varies or scenario.recorded)


def traced_fields(setup: Setup) -> list[str]:
    """What the engine must record for the table."""
    fields = setup.scenario.task.fields.items()
    traced = [
        n for n, field in fields if field.column and not (field.formula or _is_steady(setup.scenario, field))
    ]
    return [*traced, *setup.human.model.shown_state]


def positions(scenario: Scenario) -> tuple[Array, Array]:
    """For each trial in the listed order, its block's position and its number in the block, from 1."""
    if scenario.recorded:
        return np.full(scenario.trials, len(scenario.blocks) - 1), np.arange(scenario.trials) + 1
    lengths = [block.trials for block in scenario.blocks]
    block = np.repeat(np.arange(len(lengths)), lengths)
    return block, np.arange(scenario.trials) - np.cumsum([0, *lengths])[block] + 1


def trial_order(rows: Rows) -> Array | None:
    """For each (cell, person), the listed trials in the order that they met them, if blocks are shuffled.

    A shuffled block starts afresh, so the order changes the trial numbers and nothing else.
    """
    scenario = rows.setup.scenario
    shuffled = np.flatnonzero([block.shuffle for block in scenario.blocks])
    if len(shuffled) < 2:
        return None
    keys = np.broadcast_to(rows.noise_keys, rows.shape)
    slots = np.tile(np.arange(len(scenario.blocks), dtype=np.int16), (*rows.shape, 1))
    slots[..., shuffled] = shuffled[np.argsort(subkey(keys[..., None], "order", shuffled), axis=-1)]
    return np.argsort(slots[..., positions(scenario)[0]], axis=-1, kind="stable")


def _by_block(values: Sequence[Any], block: Array) -> Array:
    """From a value, or one for each cell, in each block, an array that broadcasts with `block`."""
    table = np.stack([np.broadcast_to(value, len(block)) for value in values], axis=1)
    if (table == table[:, :1]).all():
        return table[:, :1, None]
    return table[np.arange(len(table))[:, None, None], block]


def trial_columns(
    scenario: Scenario, trace: Mapping[str, Array], block: Array
) -> dict[str, tuple[Array, Any]]:
    """Each column from `carry_on` on, as its values and where it is empty.

    `block` and each of `trace` are (cell, person, trial), and the results broadcast to that.
    """
    fields = {name: field for name, field in scenario.task.fields.items() if field.column}
    solo = _by_block([each.solo for each in scenario.blocks], block)
    unit = per_cell(scenario.stakes / STANDARD_STAKES)[..., None].astype(np.float32)
    values: dict[str, Array] = {}
    # A formula may read the column of any layer, so formulas come last.
    for name, field in sorted(fields.items(), key=lambda item: bool(item[1].formula)):
        if field.setting and _is_steady(scenario, field):
            values[name] = _by_block([field.setting(each) for each in scenario.blocks], block)
        elif field.formula:
            values[name] = field.formula(SimpleNamespace(**values))
        elif field.kind == "flag":
            values[name] = (trace[name] == 1).view(np.int8)
        elif field.kind == "label":
            values[name] = trace[name].astype(np.int32)
        else:
            values[name] = trace[name] * unit if field.kind == "points" else trace[name]
        if field.decimals is not None:
            values[name] = values[name].astype(float).round(field.decimals)
    carry_on = _by_block([np.int8(each.carry_on) for each in scenario.blocks], block)
    columns: dict[str, tuple[Array, Any]] = {"carry_on": (carry_on, False)}
    for name, field in fields.items():
        empty = False if field.solo else solo
        columns[name] = values[name], empty if field.empty is None else empty | (trace[name] == field.empty)
    return columns | {name: (state, solo) for name, state in trace.items() if name not in fields}


def named_column(scenario: Scenario, name: str, values: Array, empty: Any) -> pa.Array:
    """A column as an Arrow array, in which a label has its name in place of its number."""
    column, field = arrow_column(values, empty), scenario.task.fields.get(name)
    if not (field and field.labels):
        return column
    names = field.labels(scenario)
    return pa.array(names, pa.string()).take(column) if len(names) else pc.add(column, 1).cast(pa.string())


def column_types(setup: Setup) -> dict[str, pa.DataType]:
    """The types of the trials table's columns, but for `person`, `block` and `trial`."""
    scenario, trace = (
        setup.scenario,
        dict.fromkeys(traced_fields(setup), np.zeros((setup.cells, 1, 1), np.float32)),
    )
    columns = trial_columns(scenario, trace, np.zeros((setup.cells, 1, 1), int))
    types = {name: named_column(scenario, name, values, False).type for name, (values, _) in columns.items()}
    labels = scenario.recorded.labels.schema if scenario.recorded else ()
    return types | {field.name: field.type for field in labels if field.name not in KEYS}


def arrow_column(values: Array, empty: Any = False) -> pa.Array:
    """The values as a flat Arrow array, which is null where they are `empty` or NaN."""
    if values.dtype.kind == "f":
        empty = np.isnan(values) | empty
    mask = np.broadcast_to(empty, values.shape).ravel() if np.any(empty) else None
    return pa.array(values.ravel(), mask=mask)


def block_names(scenario: Scenario, at: Array) -> pa.Array:
    """The names of the blocks at these positions."""
    return pa.array([block.name for block in scenario.blocks], pa.string()).take(at.ravel())


def person_numbers(rows: Rows) -> Array:
    """The number of each row's person, from 1."""
    return rows.flat(rows.numbers + 1)


def trials_table(simulation: Simulation) -> pa.Table:
    """The trials table of a simulation that traced `traced_fields`. State is as it stood after the trial."""
    rows, scenario = simulation.rows, simulation.rows.setup.scenario
    shape = (*rows.shape, scenario.trials)
    trace, block = simulation.trace, np.broadcast_to(positions(scenario)[0], shape)
    recorded, met = scenario.recorded, np.empty(0, int)
    if recorded:
        met = np.broadcast_to(recorded.rows(rows.people), shape)
        block = block - recorded.solo[met]
    if (order := trial_order(rows)) is not None:
        trace = {name: np.take_along_axis(values, order, axis=-1) for name, values in trace.items()}
        block = np.take_along_axis(block, order, axis=-1)
    table = {
        "person": np.repeat(person_numbers(rows), scenario.trials),
        "block": block_names(scenario, block),
        "trial": np.broadcast_to(np.arange(1, scenario.trials + 1), shape).ravel(),
    }
    for name, (values, empty) in trial_columns(scenario, trace, block).items():
        table[name] = named_column(scenario, name, np.broadcast_to(values, shape), empty)
    if not recorded:
        return pa.table(table)
    labels = recorded.labels.take(met[met >= 0])
    simulated = {name: pa.array(column).filter(met.ravel() >= 0) for name, column in table.items()}
    return pa.table(simulated | {name: labels[name] for name in labels.column_names})
