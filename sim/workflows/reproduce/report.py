"""The top of a reproduction's page: its verdicts, and the paper that they are about."""

from collections import Counter
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from ...reports.page import Page
from ...reports.style import COLOURS, condition_panels
from .claims import NOT_REPRODUCED, REPRODUCED, RULES, VERDICTS, readable

COLOUR = {REPRODUCED: COLOURS[0], NOT_REPRODUCED: COLOURS[1]}
COLUMNS = (
    "From claims.csv. Simulated is the mean over repeats of the experiment at the paper's own size, or for a "
    "p value the median, and 95% of single repeats lie between the two ends. Agreeing is the share whose "
    "test came out as the paper's did. A paper's p of 0.05 or 0.001 is a bound. Control is the same figure "
    "without the thing under test. Rows of context are our own, and have no verdict."
)


def add_claims(page: Page, claims: pd.DataFrame, citation: str) -> None:
    """Opens the page with a figure of the verdicts, the paper's citation, and the table of claims."""
    page.failures["verdict"] = NOT_REPRODUCED
    caption = f"The paper's claims by verdict. Reproduced means that {VERDICTS[REPRODUCED]}."
    page.figure("verdicts", partial(_verdict_figure, claims), caption, lead=True)
    page.text(f"The paper: {citation}")
    page.heading("Claims")
    page.text(RULES)
    shown = readable(claims).loc[:, ["claim", "paper", "simulated", "lo", "hi", "agreeing", "control"]]
    shown["verdict"] = (claims["verdict"] + ": " + claims["why"]).fillna(claims["verdict"])
    page.table(shown, COLUMNS, whole=True)
    given = set(claims["verdict"])
    page.text(" ".join(f"{name.capitalize()}: {words}." for name, words in VERDICTS.items() if name in given))


def _verdict_figure(claims: pd.DataFrame) -> Figure:
    counts = Counter(claims["verdict"].dropna())
    names = [name for name in VERDICTS if counts[name] or name in COLOUR]
    figure, (axis,) = condition_panels(names, 1)
    colours = [COLOUR.get(name, "0.7") for name in names]
    axis.bar_label(axis.barh(range(len(names)), [counts[name] for name in names], color=colours), padding=3)
    axis.locator_params(axis="x", integer=True)
    axis.set_xlabel("claims")
    return figure
