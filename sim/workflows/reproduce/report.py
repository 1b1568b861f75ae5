"""The top of a reproduction's page: its verdicts, and the paper that they are about."""

from collections import Counter
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from ...reports.page import Page
from ...reports.style import COLOURS, condition_panels
from .claims import BY_CONSTRUCTION, CALIBRATED, NOT_REPRODUCED, REPRODUCED, SAME_DIRECTION, VERDICTS, tally

COLOUR = {REPRODUCED: COLOURS[0], NOT_REPRODUCED: COLOURS[1]}
NAMED = {
    REPRODUCED: "Reproduced",
    SAME_DIRECTION: "Reproduced in direction only",
    NOT_REPRODUCED: "Not reproduced",
    BY_CONSTRUCTION: "These hold by construction, so they are no test of the model",
    CALIBRATED: "These were tuned to or put in, so they are no test of the model",
}
"""The verdicts whose claims the page opens with."""


def add_finding(page: Page, claims: pd.DataFrame, citation: str) -> None:
    by_verdict = claims.groupby("verdict")["claim"].agg("; ".join)
    page.finding(
        tally(claims),
        *(f"{words}: {by_verdict[name]}." for name, words in NAMED.items() if name in by_verdict),
    )
    page.failures["verdict"] = NOT_REPRODUCED
    caption = f"The paper's claims by verdict. Reproduced means that {VERDICTS[REPRODUCED]}."
    page.figure("verdicts", partial(_verdict_figure, claims), caption, lead=True)
    page.text(f"The paper: {citation}")


def _verdict_figure(claims: pd.DataFrame) -> Figure:
    counts = Counter(claims["verdict"].dropna())
    names = [name for name in VERDICTS if counts[name] or name in COLOUR]
    figure, (axis,) = condition_panels(names, 1)
    colours = [COLOUR.get(name, "0.7") for name in names]
    axis.bar_label(axis.barh(range(len(names)), [counts[name] for name in names], color=colours), padding=3)
    axis.locator_params(axis="x", integer=True)
    axis.set_xlabel("claims")
    return figure
