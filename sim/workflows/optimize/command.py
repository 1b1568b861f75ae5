"""Tune a policy's parameters for a metric, under constraints such as at_most.ask_rate=0.15.

It tunes the ranges that you give, as policy.threshold='interval(0,1)', or else every parameter of the policy.
Lists make conditions, each tuned apart. Tables: best, front, candidates, and winners for compare.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from ...config.options import EVERY_COMMAND, MOST_PEOPLE, SIMULATION, Option
from ...config.request import Request
from .goals import read_goal, tunings

if TYPE_CHECKING:
    from ...io.folders.result import Result

OPTIONS = {
    "metric": Option("what to tune for; value takes costs.ask and costs.override", "value", str),
    "goal": Option(
        "by default max, but min for over_reliance, under_reliance and ask_rate", None, choices=("max", "min")
    ),
    "at_most": Option("upper limits on metrics, as at_most.ask_rate=0.15", {}, dict),
    "at_least": Option("lower limits on metrics, as at_least.team_accuracy=0.9", {}, dict),
    "samples": Option(
        "candidates in each round; by default 16 for each setting", None, int, low=5, high=10**4
    ),
    "rounds": Option("rounds of differential evolution", 12, int, low=1, high=200),
    "people": replace(
        SIMULATION["people"], meaning="simulated people in the search", default=2000, low=2, sweeps=False
    ),
    "fresh_people": Option(
        "others, on whom the winners are scored again", 20_000, int, low=2, high=MOST_PEOPLE
    ),
    **EVERY_COMMAND,
    "seed": replace(EVERY_COMMAND["seed"], sweeps=False),
}
EXAMPLES = ("scenario=images policy=fixed,dynamic at_most.ask_rate=0.15",)


def execute(request: Request) -> "Result":
    conditions = tunings(request)

    from ...experiments.metrics import shared_metrics
    from ...experiments.points import plan_with
    from .winners import tune

    metrics = shared_metrics(plan_with(condition.untuned).batches[0].setup for condition in conditions)
    return tune(request, read_goal(request.options, metrics), conditions)
