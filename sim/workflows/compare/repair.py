"""Trust repair: how far mean trust falls in a block that carries on, and how long it takes to come back."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ....scenarios.schedule import Scenario
from ...experiments.comparing import group_sizes
from ...experiments.repair import RECOVERED, drop_and_recovery, episodes
from ...stats import LEVEL, margin

RESAMPLES = 200
MEASURES = ("drop", "trials_to_recover")
COLUMNS = ["condition", "baseline", "block", "measure", "estimate", "difference", "lo", "hi"]


class TrustCurves(NamedTuple):
    scenario: Scenario
    sums: Array
    """(group, trial)."""
    draws: Array
    """(draw, trial): mean trust under each of a fit's draws."""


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


def _margin(own: Measures, groups: int) -> Array:
    """Half the width of each measure's interval."""
    half = margin(own.resampled.std(axis=1, ddof=1), groups)
    if own.drawn.shape[1]:
        half = np.hypot(half, margin(own.drawn.std(axis=1, ddof=1), own.drawn.shape[1]))
    return half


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
        for block in own:
            if block not in shown:
                continue
            theirs = measured.get(baseline, {}).get(block) or [np.nan * part for part in own[block]]
            gap = Measures(*(a - b for a, b in zip(own[block], theirs, strict=True)))
            change, half = gap.estimate, _margin(gap, len(trusts[name].sums))
            for k, measure in enumerate(MEASURES):
                ends = change[k, 0] - half[k], change[k, 0] + half[k]
                rows.append((name, baseline, block, measure, own[block].estimate[k, 0], change[k, 0], *ends))
    return pd.DataFrame(rows, columns=COLUMNS)


def _fall_and_return(own: Measures, groups: int, afterwards: int) -> str:
    """Either outcome is stated only if the resamples, and any draws of a fit, agree on it."""
    half = _margin(own, groups)
    drop, trials = own.estimate[:, 0]
    if not drop > half[0]:
        return "did not clearly fall"
    fell = f"fell by {drop:.3f} ± {half[0]:.3f}"
    regained = [np.isfinite(each[1]).mean() for each in own if each.size]
    tail = (1 - LEVEL) / 2
    if not afterwards:
        return f"{fell}, with no trials left to come back in"
    if min(regained) > 1 - tail:
        time = f"{trials:.1f} ± {half[1]:.1f}" if np.isfinite(half[1]) else f"about {trials:.0f}"
        return f"{fell}, and came back in {time} trials"
    if max(regained) < tail:
        return f"{fell}, and did not come back in the {afterwards:,} trials that followed"
    estimate = f" (the estimate is {trials:.0f})" if trials > 0 else ""
    return f"{fell}, and may or may not have come back within {afterwards:,} trials{estimate}"


def repair_findings(trusts: Mapping[str, TrustCurves], block: str, people: int, seed: int) -> list[str]:
    """A sentence for each condition that has the block."""
    sentences = []
    for name, trust in trusts.items():
        for _, _, end, last in (span for span in episodes(trust.scenario) if span[0] == block):
            outcome = _fall_and_return(_measured(trust, people, seed)[block], len(trust.sums), last - end)
            sentences.append(f"With {name}, mean trust {outcome}.")
    terms = f"To come back is to regain {RECOVERED:.0%} of the fall."
    return [" ".join(sentences), f"The fall is over block {block}, and intervals are 95%. {terms}"]
