"""How far a curve of mean trust falls in a block that carries on, and how long it takes to come back."""

from collections.abc import Iterator

import numpy as np

from ...agents.distributions import Array
from ...scenarios.schedule import Scenario

RECOVERED = 0.9
"""The share of the drop that must be regained."""


def episodes(scenario: Scenario) -> Iterator[tuple[str, int, int, int]]:
    """Each block that carries on, with the trials before its start, its end, and the next fresh start."""
    blocks, ends = scenario.blocks, np.cumsum([block.trials for block in scenario.blocks])
    for at, block in enumerate(blocks):
        if block.carry_on and not (block.solo or blocks[at - 1].solo):
            stops = (k for k in range(at + 1, len(blocks)) if blocks[k].solo or not blocks[k].carry_on)
            yield block.name, ends[at - 1], ends[at], ends[next(stops, len(blocks)) - 1]


def drop_and_recovery(curves: Array, start: int, end: int, last: int) -> Array:
    """(measure, curve). The time is interpolated between trials, and NaN if trust never fell or came back."""
    drop = curves[:, start - 1] - curves[:, end - 1]
    short = (curves[:, end - 1] + RECOVERED * drop)[:, None] - curves[:, end - 1 : last]
    first, rows = np.argmax(short <= 0, axis=1), np.arange(len(curves))
    with np.errstate(invalid="ignore", divide="ignore"):
        trials = first + short[rows, first] / (short[rows, first - 1] - short[rows, first])
    return np.stack([drop, np.where(first > 0, trials, np.nan)])
