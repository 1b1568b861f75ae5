"""How much of what a team could gain a policy does gain, and for how much of the person's work.

The ceiling is the team that always takes the better of its two members' answers. No choice between those
answers can pass it, whatever the chooser knows. (A person who strays from an agreed answer may hit on a
third one, but loses more by that than they gain unless both members are worse than chance.)

    share of the gain = (team − better member) / (ceiling − better member)
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...agents.distributions import Array
from ...scenarios.schedule import Scenario, numbers
from ..engine.setup import Setup
from ..reports.formats import listed
from .group_sums import GroupSums

SHARE = "share_of_gain"
MEANINGS = {
    "effort": ("the share of cases that the person works on", "the person's effort"),
    "ceiling": ("the team that always takes the better of its members' two answers", "ceiling"),
    SHARE: (
        "the team's gain over its better member, as a share of the ceiling's",
        "share of gain",
    ),
}
"""For a page's glossary, each column's meaning and plain name."""


def effort(summary: Any, scenario: Scenario) -> Any:
    """Returns the share of cases that the person works on, from a summary or one of its rows.

    In the advice task, they answer all that they see.
    """
    if scenario.task.names_answers or any(block.hands_over for block in scenario.scored):
        return summary.get("handover_rate", 1.0)
    return 1 - summary["reliance"]


def unpriced_work(setups: Mapping[str, Setup]) -> list[str]:
    """Returns a caution if `costs.ask` charges for the person's work in some conditions and not in others."""
    priced = {name: setup.scenario for name, setup in setups.items() if np.any(numbers(setup.ask_cost))}
    charged = [name for name, scenario in priced.items() if any(b.hands_over for b in scenario.scored)]
    free = [name for name, scenario in priced.items() if scenario.task.names_answers and name not in charged]
    if not (charged and free):
        return []
    return [
        f"With {listed(free)}, the person answers every case, but costs.ask charges only for requests for "
        f"help. With {listed(charged)}, it charges for every case that they see. So compare effort as well "
        "as value."
    ]


def _mixed(first: GroupSums, second: GroupSums, weight: Array) -> GroupSums:
    """Returns (1 − weight)·first + weight·second, with a weight for each cell."""
    sums, deviations = (
        one + weight[:, None] * (other - one)
        for one, other in ((first.sums, second.sums), (first.fit_deviations, second.fit_deviations))
    )
    return first._replace(sums=sums, fit_deviations=deviations)


def share_of_gain(team: GroupSums, person: GroupSums, ai: GroupSums, ceiling: GroupSums) -> dict[str, Array]:
    """Returns each cell's ceiling and share, with the share's 95% interval by the delta method.

    The share is NaN where the ceiling gains nothing.
    """
    better = _mixed(person, ai, (ai.mean > person.mean).astype(float))
    room = ceiling.mean - better.mean
    room = np.where(room > 1e-9, room, np.nan)
    share = (team.mean - better.mean) / room
    margin = team.minus(_mixed(better, ceiling, np.nan_to_num(share)))[1] / room
    return {
        "ceiling": ceiling.mean,
        SHARE: share,
        f"{SHARE}_lo": share - margin,
        f"{SHARE}_hi": np.minimum(share + margin, 1),
    }


def ceiling_finding(name: str, metric: str, row: Any) -> str:
    """Says where the ceiling lies, and how near a condition comes, from its `share_of_gain`."""
    if np.isnan(row[SHARE]):
        return ""
    words = metric.replace("_", " ")
    if row[SHARE] < 0:  # Where there is little to gain, the share can be −1,000%, which says nothing more.
        return f"The estimated {words} for {name} is below that for the better member alone."
    low, high = (f"{row[SHARE + end]:.0%}" for end in ("_lo", "_hi"))
    interval = f" ({low} to {high})" if low != high else ""
    ceiling = f"Always taking the better of the two answers would give a {words} of {row['ceiling']:.3f}"
    return f"{ceiling}, and {name} achieves {row[SHARE]:.0%}{interval} of that gain over the better member."
