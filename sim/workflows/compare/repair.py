"""Trust repair: how far mean trust falls in a block that carries on, and how long it takes to come back."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ....scenarios.schedule import Scenario
from ...experiments.comparing import group_sizes
from ...stats import margin

RECOVERED = 0.9
"""The share of the drop that must be regained."""
RESAMPLES = 200
MEASURES = ("drop", "trials_to_recover")
COLUMNS = ["condition", "baseline", "block", "measure", "estimate", "difference", "lo", "hi"]


class TrustCurves(NamedTuple):
    scenario: Scenario
    sums: Array
    """(group, trial)."""
    draws: Array
    """(draw, trial): mean trust under each of a fit's draws."""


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


class Measures(NamedTuple):
    """Each as (measure, curve)."""

    estimate: Array
    resampled: Array
    """In bootstrap resamples of the groups."""
    drawn: Array
    """Under each of a fit's draws."""


def _measured(trust: TrustCurves, people: int, seed: int) -> dict[str, Measures]:
    """By block."""
    groups = len(trust.sums)
    weights = np.random.default_rng(seed).multinomial(groups, np.full(groups, 1 / groups), RESAMPLES)
    resampled = np.einsum("rg,gt->rt", weights, trust.sums) / (weights @ group_sizes(people, groups))[:, None]
    curves = trust.sums.sum(axis=0, keepdims=True) / people, resampled, trust.draws
    return {
        name: Measures(*(drop_and_recovery(each, *span) for each in curves))
        for name, *span in episodes(trust.scenario)
    }


def repair_table(trusts: Mapping[str, TrustCurves], baseline: str, people: int, seed: int) -> pd.DataFrame:
    """A row per condition, measure, and block in which some condition loses trust."""
    measured = {name: _measured(trust, people, seed) for name, trust in trusts.items()}
    falling = {block for own in measured.values() for block in own if own[block].estimate[0, 0] > 0}
    # The block in which trust comes back is no fault of its own, even if some condition goes on falling.
    spans = [episode for trust in trusts.values() for episode in episodes(trust.scenario)]
    followed = {name for name, _, end, last in spans if last > end}
    shown = (falling & followed) or falling
    rows = []
    for name, own in measured.items():
        for block in (block for block in own if block in shown):
            theirs = measured.get(baseline, {}).get(block) or [np.nan * part for part in own[block]]
            change, resampled, drawn = (a - b for a, b in zip(own[block], theirs, strict=True))
            half = margin(resampled.std(axis=1, ddof=1), len(trusts[name].sums))
            if drawn.shape[1]:
                half = np.hypot(half, margin(drawn.std(axis=1, ddof=1), drawn.shape[1]))
            for k, measure in enumerate(MEASURES):
                ends = change[k, 0] - half[k], change[k, 0] + half[k]
                rows.append((name, baseline, block, measure, own[block].estimate[k, 0], change[k, 0], *ends))
    return pd.DataFrame(rows, columns=COLUMNS)
