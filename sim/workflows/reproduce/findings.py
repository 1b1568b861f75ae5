"""What a reproduction of either paper found: the verdicts on its claims."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from ...io.folders.output import Output
from ...notes import Detail, Finding, NextStep
from .claims import (
    BY_CONSTRUCTION,
    CALIBRATED,
    NOT_REPRODUCED,
    REPRODUCED,
    SAME_DIRECTION,
    tally,
    verdict_table,
)
from .repeating import REPEATS_PER_FIT, Effort
from .statistics import FEWEST

NAMED = {
    REPRODUCED: "Reproduced",
    SAME_DIRECTION: "Reproduced in direction only",
    NOT_REPRODUCED: "Not reproduced",
}
"""The verdicts whose claims the page opens with."""
NO_TEST = {
    BY_CONSTRUCTION: "A claim that holds by construction follows from the form of the equations",
    CALIBRATED: "A calibrated claim is one that we tuned to or put in",
}
"""The verdicts that could be mistaken for support."""


class Reproduction(NamedTuple):
    """What running one paper's experiment gave."""

    title: str
    tables: Mapping[str, pd.DataFrame]
    """By name. One of them is `claims`."""
    note: str
    """What the reader must know to interpret the verdicts."""
    fill_page: Callable[[Any], None]


def on_claims(claims: pd.DataFrame) -> list[str]:
    """Returns the tally of the verdicts, and then the claims that tested the model, one to a line."""
    lines = ("\n• " + claims["claim"]).groupby(claims["verdict"]).agg("".join)
    details = [f"{words}:{lines[verdict]}" for verdict, words in NAMED.items() if verdict in lines]
    details += [
        f"{words}, so it is no test of the model." for verdict, words in NO_TEST.items() if verdict in lines
    ]
    return [Finding(tally(claims)), *map(Detail, details)]


def conclude(output: Output, effort: Effort, reproduction: Reproduction) -> None:
    """Saves the tables, and states the verdicts."""
    for name, table in reproduction.tables.items():
        output.save(name, table)
    claims = reproduction.tables["claims"]
    notes = on_claims(claims)
    if effort.fits < FEWEST:
        notes.append(f"Use repeats={FEWEST * REPEATS_PER_FIT} or more to get every verdict and range.")
    output.conclude(
        reproduction.title,
        headline=verdict_table(claims),
        notes=[*notes, reproduction.note, NextStep("The report sets each claim beside the paper's figure.")],
        fill_page=reproduction.fill_page,
    )
