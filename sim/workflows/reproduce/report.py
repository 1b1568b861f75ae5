"""The top of a reproduction's page: its verdicts, and the paper that they are about."""

from collections import Counter
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from ...reports.page import Page
from ...reports.style import COLOURS, condition_panels
from .claims import NOT_REPRODUCED, REPRODUCED, VERDICTS, tally

COLOUR = {REPRODUCED: COLOURS[0], NOT_REPRODUCED: COLOURS[1]}


def add_finding(page: Page, claims: pd.DataFrame, citation: str) -> None:
    failed = list(claims.loc[claims["verdict"] == NOT_REPRODUCED, "claim"])
    page.finding(tally(claims), f"Not reproduced: {'; '.join(failed)}." if failed else "")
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
