"""What both reproductions open with: the claims."""

from collections.abc import Iterable

from ..reports.page import Page
from ..storage.output import Output
from .claims import RULES, Claim, claims_table, readable, tally

FULL_REPEATS = 1000


def save_claims(output: Output, claims: Iterable[Claim]) -> None:
    table = claims_table(claims)
    output.save("claims", table)
    output.result.headline = readable(table).iloc[:, :6]
    output.result.notes.append(tally(table))
    if output.request.options["repeats"] < FULL_REPEATS:
        output.result.notes.append(
            f"With under {FULL_REPEATS:,} repeats the ranges are rough and too narrow; do not quote them."
        )


def open_with_claims(page: Page, output: Output) -> None:
    page.heading("Claims")
    page.table(readable(output.result.claims), f"claims.csv. {RULES}", whole=True)
