"""The options by which a verdict covers who the people are. Light enough for `--help` to import."""

from typing import Annotated

from ..config.options import Option

Cautious = Annotated[
    bool, Option("run empirical people too, and name a best only if they agree", shapes_design=True)
]
DrawCount = Annotated[
    int,
    Option(
        "draws of a fitted or empirical population's uncertainty to carry into the intervals; 0 for none",
        low=0,
        high=500,
        shapes_design=True,
    ),
]
