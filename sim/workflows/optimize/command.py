"""The command `optimize`."""

from collections.abc import Mapping
from typing import Annotated, Literal

from ...config import options as shared
from ...config.catalogue import require_standard_agents
from ...config.options import Option
from ...config.request import Request
from ...config.setups import task_of
from ...contrasts.keywords import Cautious, DrawCount
from ...io.folders.result import Result, Table
from .. import command
from .goals import read_goal, tunings

EXAMPLES = ("scenario=images policy=fixed,dynamic at_most.ask_rate=0.15",)


class OptimizeResult(Result):
    """The tables of `optimize`."""

    best = Table("each condition's winner, scored on fresh people, and its gain over the untuned settings")
    front = Table(
        "the candidates that no other beat on both the goal and the first constraint, or the workload"
    )
    alone = Table("the person alone and the AI alone, in each condition")
    candidates = Table("everything tried: the winner, then the rest from best to worst")
    empirical = Table("the winners with empirical people, and the settings that those people do best with")
    winners = Table("the winners' settings, as a table of conditions for `compare`")


@command
def optimize(
    *overrides: shared.Override,
    scenario: shared.Group = None,
    human: shared.Group = None,
    population: shared.Group = None,
    ai: shared.Group = None,
    policy: shared.Group = None,
    costs: shared.Costs = None,
    experiment: shared.Experiment = None,
    metric: Annotated[str, Option("what to tune for; value takes costs.ask and costs.override")] = "value",
    goal: Annotated[
        Literal["max", "min"] | None,
        Option("by default max, but min for such as over_reliance, ask_rate and expected_cost"),
    ] = None,
    at_most: Annotated[Mapping[str, float], Option("upper limits on metrics, as at_most.ask_rate=0.15")] = {},
    at_least: Annotated[
        Mapping[str, float], Option("lower limits on metrics, as at_least.team_accuracy=0.9")
    ] = {},
    samples: Annotated[
        int | None, Option("candidates in each round; by default 16 for each setting", low=5, high=10**4)
    ] = None,
    rounds: Annotated[int, Option("rounds of differential evolution", low=1, high=200)] = 12,
    people: Annotated[int, Option("simulated people in the search", low=2, high=shared.MOST_PEOPLE)] = 2000,
    fresh_people: Annotated[
        int, Option("others, on whom the winners are scored again", low=2, high=shared.MOST_PEOPLE)
    ] = 20_000,
    cautious: Cautious = True,
    draws: DrawCount = 100,
    seed: shared.Seed = None,
    out: shared.Out = None,
    workers: shared.Workers = None,
    report: shared.Report = True,
) -> OptimizeResult:
    """Tune a policy's parameters for a metric, under constraints such as at_most.ask_rate=0.15.

    It tunes the ranges that you give, as policy.threshold='interval(0,1)', or else every parameter of the
    policy. Lists make conditions, each tuned apart. Tables: best, front, candidates, and winners for compare.
    The table empirical says whether the winners hold for empirical people. The best is saved as
    policy.yaml, which policy= takes.
    """
    ...


def execute(request: Request) -> Result:
    require_standard_agents(task_of(request), "optimize")
    conditions = tunings(request)

    from ...config.derived_plans import plan_with
    from ...io.folders.output import Output
    from ...metrics.estimates import shared_metrics
    from .findings import conclude
    from .winners import Search

    setups = [plan_with(condition.untuned).batches[0].setup for condition in conditions]
    goal = read_goal(request.options, shared_metrics(setups), [setup.scenario for setup in setups])
    search = Search(request, goal, conditions)
    with Output(request) as output:
        conclude(output, search, search.run())
    return output.result
