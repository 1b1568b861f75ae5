"""What both reproductions open with: the claims."""

import pandas as pd

from ...io.folders.output import Output
from ...reports.page import Page
from .claims import RULES, VERDICTS, readable, tally
from .repeating import REPEATS_PER_FIT, Effort
from .statistics import FEWEST


def save_tables(output: Output, effort: Effort, claims: pd.DataFrame, **others: pd.DataFrame) -> None:
    """The claims also give the headline and the first notes."""
    for name, table in {"claims": claims, **others}.items():
        output.save(name, table)
    output.result.headline = readable(claims).iloc[:, :6]
    output.result.notes.append(tally(claims))
    if effort.fits < FEWEST:
        output.result.notes.append(
            f"Use repeats={FEWEST * REPEATS_PER_FIT} or more to get every verdict and range."
        )


def open_with_claims(page: Page, output: Output) -> None:
    claims = output.result["claims"]
    page.heading("Claims")
    shown = readable(claims).loc[:, ["claim", "paper", "simulated", "lo", "hi", "agreeing", "control"]]
    shown["verdict"] = (claims["verdict"] + ": " + claims["why"]).fillna(claims["verdict"])
    page.table(shown, f"claims.csv. {RULES}", whole=True)
    given = set(claims["verdict"])
    page.text(" ".join(f"{name.capitalize()}: {words}." for name, words in VERDICTS.items() if name in given))
