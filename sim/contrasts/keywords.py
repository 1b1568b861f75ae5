"""The options and defaults that the commands which compare share. Light enough for `--help` to import."""

from typing import Annotated

from ..config.options import Option

MOST_DRAWS = 500
"""As many as a population has."""

Cautious = Annotated[
    bool, Option("run empirical people too, and name a best only if they agree", shapes_design=True)
]
DrawCount = Annotated[
    int,
    Option(
        "studies to draw, with fitted or empirical people, for the intervals to cover; 0 for none",
        low=0,
        high=MOST_DRAWS,
        shapes_design=True,
    ),
]


def gain_metric(has_classes: bool) -> str:
    """The metric whose gain is shared out. Where errors differ in cost, accuracy would mislead."""
    return "value" if has_classes else "team_accuracy"
