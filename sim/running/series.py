"""Per-person quantities whose moments give every metric and its standard error."""

from typing import Any

import numpy as np

from ...agents.distributions import Array
from ...scenarios.payoffs import score
from ...scenarios.protocol import numbers
from ..engine.compiling.cache import compile_kernel
from ..engine.layout import TALLIES
from ..engine.simulate import Outcome
from .moments import Moments

RATIOS = ("rair", "rsr", "compliance")
"""Each is the mean of NAME_top over the mean of NAME_base."""
RATIO_PARTS = ("top", "base", "sum", "gap")
"""The moments of top + base and of top − base give the mixed ones."""
_PER_TRIAL = (
    *("human_accuracy", "ai_accuracy", "team_accuracy", "reliance", "over_reliance", "under_reliance"),
    *("self_confidence", "confidence_in_ai", "trust", "ask_rate", "signal_rate", "score", "value"),
    *("gain_on_human", "gain_on_ai"),
)
SERIES = (*_PER_TRIAL, *(f"{name}_{part}" for name in RATIOS for part in RATIO_PARTS))
_TALLIES, _SERIES = len(TALLIES), len(SERIES)


def _points(n: Any, payoffs: Any, trials: int) -> Any:
    return score(payoffs, trials, n[2], n[5], n[0] - n[4], n[1] - n[5])


def _counts(n: Any, points: Any, costs: Any, trials: int) -> tuple[Any, ...]:
    """SERIES from TALLIES, before division by the trials, so that a rate that cannot occur is exactly 0."""
    human, ai, relied, both, relied_human, relied_ai, relied_both = n[0], n[1], n[2], n[3], n[4], n[5], n[6]
    signalled, asked, told, complied = n[10], n[11], n[12], n[13]
    team = relied_ai + human - relied_human
    value = team - costs[0] * asked - costs[1] * (trials - relied)
    rescued, rescuable = relied_ai - relied_both, ai - both
    resisted, resistible = human - both - relied_human + relied_both, human - both
    obeyed, was_told = complied / np.maximum(told, 1.0), np.minimum(told, 1.0)
    return (
        human, ai, team, relied, relied - relied_ai, ai - relied_ai,
        n[7], n[8], n[9], asked, signalled, points, value,
        team - human, team - ai,
        rescued, rescuable, rescued + rescuable, rescued - rescuable,
        resisted, resistible, resisted + resistible, resisted - resistible,
        obeyed, was_told, obeyed + was_told, obeyed - was_told,
    )  # fmt: skip


def _terms(outcome: Outcome, blocks: list[int]) -> tuple[Array, Array, Array, Array]:
    """Payoffs as (block, 5, cell), costs as (2, cell), each block's trials, and each series' divisor."""
    setup = outcome.rows.setup
    own = [setup.scenario.blocks[block] for block in blocks]
    payoffs, costs = np.empty((len(own), 5, setup.cells)), np.empty((2, setup.cells))
    for row, block in zip(payoffs, own, strict=True):
        row[0], row[1], row[2], row[3], row[4] = block.points
    costs[0], costs[1] = numbers(setup.ask_cost), numbers(setup.override_cost)
    trials = np.array([block.trials for block in own])
    return payoffs, costs, trials, np.where(np.arange(_SERIES) < len(_PER_TRIAL), trials.sum(), 1)


def person_series(outcome: Outcome, blocks: list[int]) -> dict[str, Array]:
    """Each of SERIES over these blocks, as (cell, person)."""
    payoffs, costs, trials, divisors = _terms(outcome, blocks)
    totals = [outcome.totals[block] for block in blocks]
    points = sum(map(_points, totals, payoffs[..., None], trials))
    counts = _counts(sum(totals[1:], totals[0]), points, costs[..., None], trials.sum())
    return {name: count / divisor for name, count, divisor in zip(SERIES, counts, divisors, strict=True)}


def _sum_people(totals: Any, blocks: Any, payoffs: Any, costs: Any, trials: Any, sums: Any) -> None:
    """`sums` is (cell, 4, series): the first person's counts, then the power sums of each person's
    difference from them, which loses no precision to a large mean."""
    for cell in range(totals.shape[2]):
        own = sums[cell]
        for person in range(totals.shape[3]):
            n, points, count = tuple(0.0 for _ in range(_TALLIES)), 0.0, 0
            for at in range(len(blocks)):
                block = tuple(totals[blocks[at], k, cell, person] for k in range(_TALLIES))
                n = tuple(n[k] + block[k] for k in range(_TALLIES))
                points += _points(block, tuple(payoffs[at, j, cell] for j in range(5)), trials[at])
                count += trials[at]
            counts = _counts(n, points, (costs[0, cell], costs[1, cell]), count)
            if person == 0:
                for k in range(_SERIES):
                    own[0, k] = counts[k]
            for k in range(_SERIES):
                difference = counts[k] - own[0, k]
                own[1, k] += difference
                own[2, k] += difference * difference
                own[3, k] += difference * difference * difference


def series_moments(outcome: Outcome, blocks: list[int]) -> Moments:
    """Over people, as (series, cell). It is compiled, and makes no array per person."""
    payoffs, costs, trials, divisors = _terms(outcome, blocks)
    cells, people = outcome.rows.shape
    sums = np.zeros((cells, 4, _SERIES))
    kernel = compile_kernel(
        _sum_people, "f8[:,:,:,:], i8[::1], f8[:,:,::1], f8[:,::1], i8[::1], f8[:,:,::1]", False
    )
    kernel(outcome.totals, np.array(blocks), payoffs, costs, trials, sums)
    first, *powers = sums.transpose(1, 2, 0)
    _, mean, squares, cubes = Moments.from_sums(people, powers, first)
    divisors = divisors[:, None].astype(float)
    return Moments(people, mean / divisors, squares / divisors**2, cubes / divisors**3)
