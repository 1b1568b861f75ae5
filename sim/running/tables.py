"""The tables of a run, from the engine's outcome."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ...agents.distributions import Array
from ...agents.model import Model
from ...agents.signals import SILENT
from ...scenarios.payoffs import STANDARD_STAKES, Payoffs, score
from ...scenarios.protocol import Scenario
from ..engine.layout import COLUMN, CURVES, PAYOFFS, own_columns
from ..engine.rows import Rows, per_cell
from ..engine.setup import Setup
from ..engine.simulate import Outcome
from ..engine.streams import subkey
from .metrics import METRICS, SOLO_METRICS, Levels, means, person_series
from .moments import Moments

FLAGS = ("human_correct", "ai_correct", "relied", "team_correct", "feedback")
READINGS = ("signal", "ai_confidence", "self_confidence", "confidence_in_ai", "trust")
INTERNALS = ("percept", "belief", "delta_eu", "p_rely")
ON_SOLO_TRIALS = (
    "person",
    "block",
    "trial",
    "carry_on",
    "difficulty",
    "human_correct",
    "self_confidence",
    "percept",
)


def scopes(scenario: Scenario) -> list[list[int]]:
    """The blocks behind the overall metrics and then, if there are several, each block alone."""
    overall = [position for position, block in enumerate(scenario.blocks) if block in scenario.scored]
    return [overall] + (
        [[position] for position in range(len(scenario.blocks))] if len(scenario.blocks) > 1 else []
    )


def _column(values: Array, missing: Any = False) -> pa.Array:
    values = np.ravel(values)
    if values.dtype.kind == "f" and np.isnan(values).any():
        missing = np.isnan(values) | np.ravel(missing)
    return pa.array(values, mask=None if missing is False or not missing.any() else np.ravel(missing))


def _block_names(scenario: Scenario, positions: Array) -> pa.Array:
    return pa.array([block.name for block in scenario.blocks], pa.string()).take(positions.ravel())


def _without_ai(name: str, values: Array, solo: Any) -> Array:
    applies = np.any(solo) and name not in SOLO_METRICS
    return np.where(solo, np.nan, values) if applies else values


def summary_tables(setup: Setup, moments: Sequence[Moments]) -> tuple[pa.Table, pa.Table]:
    """A row per cell, and a row per cell and block, from the series' moments in each of the `scopes`."""
    scenario, blocks, cells = setup.scenario, len(setup.scenario.blocks), setup.cells
    solo = np.array([[scenario.blocks[scope[0]].solo] for scope in scopes(scenario)])
    levels = [Levels.of(setup, *each) for each in zip(scopes(scenario), moments, strict=True)]
    found = np.array([(own.moments.mean, own.error) for own in levels])
    metrics = {
        name + suffix: _without_ai(name, found[:, kind, at], solo)
        for at, name in enumerate(METRICS)
        for kind, suffix in enumerate(("", "_se"))
    }
    by_block = {name: _column(values[-blocks:].T) for name, values in metrics.items()}
    return (
        pa.table({name: _column(values[0]) for name, values in metrics.items()}),
        pa.table({"block": _block_names(scenario, np.tile(np.arange(blocks), cells)), **by_block}),
    )


def _positions(scenario: Scenario) -> tuple[Array, Array]:
    """For each trial in the listed order, its block's position and its number in the block, from 1."""
    lengths = [block.trials for block in scenario.blocks]
    block = np.repeat(np.arange(len(lengths)), lengths)
    return block, np.arange(scenario.trials) - np.cumsum([0, *lengths])[block] + 1


def by_trial_table(scenario: Scenario, curves: Array) -> pa.Table:
    """`curves` is (cell, trial, curve), as means over people."""
    block, within = _positions(scenario)
    solo, cells = np.array([b.solo for b in scenario.blocks])[block], len(curves)
    columns = np.ascontiguousarray(curves.transpose(2, 0, 1), dtype=np.float32)
    missing = np.tile(solo, cells) if solo.any() else None
    return pa.table(
        {
            "block": _block_names(scenario, np.tile(block, cells)),
            "trial": np.tile(np.arange(1, scenario.trials + 1, dtype=np.int32), cells),
            "trial_in_block": np.tile(within.astype(np.int32), cells),
            **{
                name: pa.array(values.ravel(), mask=None if name in SOLO_METRICS else missing)
                for name, values in zip(CURVES, columns, strict=True)
            },
        }
    )


def person_numbers(rows: Rows) -> Array:
    return rows.flat(np.arange(rows.people.start, rows.people.stop) + 1)


def people_table(outcome: Outcome, parameters: Sequence[str]) -> pa.Table:
    """`parameters` are the columns to give, as `sigma_h` or `ai.accuracy`; empty where a model lacks one."""
    rows, scenario = outcome.rows, outcome.rows.setup.scenario
    overall, first = scopes(scenario)[0], scenario.scored[0]
    values = rows.human()
    for agent in (first.ai, first.policy):
        values |= {f"{agent.model.kind}.{name}": value for name, value in rows.parameters(agent).items()}
    metrics = means(person_series(outcome, overall))
    return pa.table(
        {
            "person": person_numbers(rows),
            **{name: _column(rows.flat(values.get(name, np.array(np.nan)))) for name in parameters},
            **{name: _column(_without_ai(name, metric, first.solo)) for name, metric in metrics.items()},
        }
    )


def traced_columns(human: Model) -> dict[str, int]:
    own = {name: own_columns(human)[name] for name in belief_states(human)}
    return {name: COLUMN[name] for name in ("difficulty", *FLAGS, *READINGS, *INTERNALS)} | own


def belief_states(human: Model) -> list[str]:
    return [name for name in human.state if name not in ("kept", "broken")]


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
    return np.argsort(slots[..., _positions(scenario)[0]], axis=-1, kind="stable")


def trials_table(outcome: Outcome, states: Sequence[str]) -> pa.Table:
    """One row a trial. `states` are the belief columns to give, each as it stood after the trial."""
    rows, scenario = outcome.rows, outcome.rows.setup.scenario
    shape = (*rows.shape, scenario.trials)
    trace, block = outcome.trace, np.broadcast_to(_positions(scenario)[0], shape)
    if (order := trial_order(rows)) is not None:
        trace = {name: np.take_along_axis(values, order, axis=-1) for name, values in trace.items()}
        block = np.take_along_axis(block, order, axis=-1)
    solo = np.array([b.solo for b in scenario.blocks])[block]

    def by_block(values: Sequence[Any]) -> Array:
        table = np.stack([np.broadcast_to(value, rows.shape[0]) for value in values], axis=1)
        return (
            table[:, :1, None]
            if (table == table[:, :1]).all()
            else table[np.arange(len(table))[:, None, None], block]
        )

    points = Payoffs(*map(by_block, zip(*(b.points for b in scenario.blocks), strict=True)))
    flags = {name: (trace[name] == 1).view(np.int8) for name in FLAGS}
    relied, kept = flags["relied"], 1 - flags["relied"]
    unit = per_cell(scenario.stakes / STANDARD_STAKES)[..., None].astype(np.float32)
    columns: Mapping[str, Any] = {
        "person": person_numbers(rows).reshape(*rows.shape, 1),
        "block": block,
        "trial": np.arange(1, scenario.trials + 1),
        "carry_on": by_block([np.int8(b.carry_on) for b in scenario.blocks]),
        "difficulty": trace["difficulty"].astype(float).round(6),
        **flags,
        **{name: trace[name] for name in READINGS},
        **dict(zip(PAYOFFS, points, strict=True)),
        "score": score(
            points,
            1,
            relied,
            relied * flags["ai_correct"],
            kept * flags["human_correct"],
            kept * flags["ai_correct"],
        ),
        **{name: trace[name] * unit if name == "delta_eu" else trace[name] for name in INTERNALS},
        **{name: trace.get(name, np.float32(np.nan)) for name in states},
    }
    missing = {name: False if name in ON_SOLO_TRIALS else solo for name in columns}
    missing["signal"] = solo | (trace["signal"] == SILENT)
    table = {name: _column(np.broadcast_to(values, shape), missing[name]) for name, values in columns.items()}
    return pa.table(table | {"block": _block_names(scenario, block)})
