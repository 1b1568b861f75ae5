"""Runs some people through every cell of a setup."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...agents.distributions import Array
from .compiling.cache import compile_kernel
from .driver import CURVE_UNIT, SIGNATURE, trial_loop
from .layout import CURVES, TALLIES, VECTOR, new_lanes
from .program import build_program, padded
from .rows import Rows
from .setup import Setup


@dataclass(frozen=True)
class Outcome:
    rows: Rows
    totals: Array
    """(block, tally, cell, person)."""
    curves: Array
    """(cell, trial, curve): sums over the people. Empty unless asked for."""
    trace: dict[str, Array]
    """Each traced column, as (cell, person, trial), with the blocks in the scenario's order."""


def simulate(setup: Setup, people: range, curves: bool = False, trace: Mapping[str, int] = {}) -> Outcome:
    """`trace` names the lane columns to record after every trial."""
    rows, scenario = Rows(setup, people), setup.scenario
    count = setup.cells * len(people)
    program = build_program(rows, always_assess="ai_confidence" in trace)
    keys = np.zeros(padded(count), dtype=np.uint64)
    keys[:count] = rows.flat(rows.noise_keys)
    # The spare vector keeps rows from lying a power of two apart, where they would fight for cache sets.
    totals = np.zeros((len(scenario.blocks), len(TALLIES), padded(count) + VECTOR))
    sums = np.zeros((setup.cells if curves else 0, scenario.trials, len(CURVES)), dtype=np.int64)
    traced = np.array(list(trace.values()), dtype=np.int64)
    recorded = np.empty((len(trace), count, scenario.trials), dtype=np.float32)
    loop = compile_kernel(trial_loop, SIGNATURE)
    loop(new_lanes(), keys, count, len(people), *program, totals, sums, traced, recorded)
    return Outcome(
        rows,
        totals[..., :count].reshape(*totals.shape[:2], *rows.shape),
        sums / CURVE_UNIT,
        dict(zip(trace, recorded.reshape(len(trace), *rows.shape, scenario.trials), strict=True)),
    )
