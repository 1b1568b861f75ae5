"""What `optimize` is asked for: the metric, the constraints, and the settings to tune in each condition."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import isfinite, prod
from typing import Any, NamedTuple

from ....agents import Parameter
from ....agents.policies._weighing import PRIOR, Weighing
from ....scenarios.metrics import Metric
from ....scenarios.schedule import Scenario
from ...config.catalogue import find_model, find_task
from ...config.conditions import describe
from ...config.derived_plans import check_ranges, is_whole, plan_with
from ...config.options import choice, is_number
from ...config.overrides import Each, Interval
from ...config.request import Request, first
from ...contrasts.keywords import gain_metric
from ...errors import InputError

WORKLOADS = ("handover_rate", "ask_rate")
MOST_CONDITIONS = 50
WIDEST_BOUNDS = 20
"""A parameter with wider bounds than this is tuned only over a range that the user gives."""


class Constraint(NamedTuple):
    metric: str
    sign: int
    """1 for at most, and −1 for at least."""
    limit: float

    def __str__(self) -> str:
        return f"{self.metric} at {'most' if self.sign > 0 else 'least'} {self.limit:g}"


class Axis(NamedTuple):
    metric: str
    sign: int
    """1 if more is better, and −1 if less is."""


class Goal(NamedTuple):
    """The metric to tune for, and the limits to keep."""

    metric: str
    sign: int
    """1 to maximise, and −1 to minimise."""
    constraints: list[Constraint]
    metrics: list[str]
    """All that are measured."""
    workload: str
    """The one measure of the person's work that is shown."""

    @property
    def watched(self) -> list[str]:
        return list(dict.fromkeys([self.metric, *(constraint.metric for constraint in self.constraints)]))

    @property
    def gain_metric(self) -> str:
        """The metric on which the ceiling is given. Without classes, value is accuracy less any prices."""
        return "value" if self.metric == "value" else gain_metric("expected_cost" in self.metrics)

    @property
    def against(self) -> list[Axis]:
        """What the goal is traded against: the constraints, or else the workload."""
        limited = {
            metric: Axis(metric, -sign) for metric, sign, _ in self.constraints if metric != self.metric
        }
        other = Axis("team_accuracy", 1) if self.metric == self.workload else Axis(self.workload, -1)
        return list(limited.values()) or [other]


class Tuning(NamedTuple):
    """One condition, and the settings to tune in it."""

    name: str
    chosen: dict[str, Any]
    untuned: Request
    ranges: dict[str, Interval]
    whole: set[str]
    too_wide: list[str]
    """The policy's parameters that were left alone for want of a range."""
    estimated: dict[str, Parameter]
    """The settings of the policy's prior, which are estimated before the search."""

    def given(self, settings: Mapping[str, Any]) -> "Tuning":
        """Returns the same tuning, with these settings held."""
        return self._replace(untuned=self.untuned.overriding(settings))


def _workload(named: Sequence[str], metrics: Sequence[str], scenarios: Sequence[Scenario]) -> str:
    """Picks the measure of the person's work: the one that the user named, or that the policies move."""
    if chosen := [name for name in named if name in WORKLOADS]:
        return chosen[0]
    if any(block.hands_over for scenario in scenarios for block in scenario.scored):
        return "handover_rate" if "handover_rate" in metrics else "effort"
    asks = all(s.task.names_answers and not any(block.routes for block in s.scored) for s in scenarios)
    return "ask_rate" if asks else "effort"


def read_goal(
    options: Mapping[str, Any], declared: Mapping[str, Metric], scenarios: Sequence[Scenario]
) -> Goal:
    """Reads the goal from the options. `declared` has the metrics that all the `scenarios` share."""
    metrics = list(declared)
    metric, constraints = choice("metric", options["metric"], metrics), []
    for key, sign in (("at_most", 1), ("at_least", -1)):
        for name, limit in options[key].items():
            choice(key, name, metrics)
            if not (is_number(limit) and isfinite(limit)):
                raise InputError(f"{key}.{name} must be one number, not {limit!r}.")
            constraints.append(Constraint(name, sign, limit))
    lowest = options["goal"] == "min" if options["goal"] else declared[metric].lower_is_better
    workload = _workload([*(constraint.metric for constraint in constraints), metric], metrics, scenarios)
    return Goal(metric, -1 if lowest else 1, constraints, metrics, workload)


def _ranges_to_tune(untuned: Request, typed: Mapping[str, Interval]) -> tuple[dict[str, Interval], list[str]]:
    """Returns the ranges to tune, and the parameters whose bounds are too wide to serve as one.

    The ranges are the typed ones that apply to this condition's policy, or else its parameters' bounds.
    """
    tree, folder = untuned.tree(untuned.typed), untuned.groups.folder
    parameters = find_model("policy", tree["policy"], folder).parameters
    if typed:
        of_policy = {f"policy.{name}" for name in parameters}
        return {
            key: span for key, span in typed.items() if key in of_policy or not key.startswith("policy.")
        }, []
    if "classes" in find_task(tree["scenario"], folder).lacks:
        parameters = {
            name: parameter for name, parameter in parameters.items() if parameter.needs != "classes"
        }
    bounds = {f"policy.{name}": Interval(p.low, p.high) for name, p in parameters.items() if p.tuned}
    free = {key: span for key, span in bounds.items() if key not in untuned.typed and span.low < span.high}
    too_wide = [key for key, span in free.items() if span.high - span.low > WIDEST_BOUNDS]
    return {key: span for key, span in free.items() if key not in too_wide}, too_wide


def _prior_to_estimate(untuned: Request) -> dict[str, Parameter]:
    """Returns the parameters of the policy's prior, if it has one, that the user did not type."""
    model = find_model("policy", untuned.tree(untuned.typed)["policy"], untuned.groups.folder)
    prior = {f"policy.{name}": model.parameters[name] for name in PRIOR} if model.inherits(Weighing) else {}
    return {key: parameter for key, parameter in prior.items() if key not in untuned.typed}


def _conditions(
    request: Request, typed: Mapping[str, Interval]
) -> Iterator[tuple[str, dict[str, Any], Request]]:
    lists = {key: value.values for key, value in request.typed.items() if isinstance(value, Each)}
    if (count := prod(map(len, lists.values()))) > MOST_CONDITIONS:
        raise InputError(
            f"The lists make {count:,} conditions, each tuned apart, and the limit is {MOST_CONDITIONS}. "
            "Give what is to be tuned as interval(low,high)."
        )
    seen = set()
    for values in product(*lists.values()):
        chosen = dict(zip(lists, values, strict=True))
        untuned = request.overriding(chosen, without=list(typed))
        plan = plan_with(untuned)
        if plan.ids[0] not in seen:
            seen.add(plan.ids[0])
            yield describe(chosen or {"policy": plan.batches[0].choices["policy"]}), chosen, untuned


def tunings(request: Request) -> list[Tuning]:
    """Returns a tuning for each distinct condition that the request's lists make."""
    typed = {key: span for key, span in request.typed.items() if isinstance(span, Interval)}
    untuned_conditions = list(_conditions(request, typed))
    check_ranges(request)
    conditions_to_tune = []
    for name, chosen, untuned in untuned_conditions:
        ranges, too_wide = _ranges_to_tune(untuned, typed)
        whole = {key for key in ranges if is_whole(untuned, key)}
        estimated = {} if typed else _prior_to_estimate(untuned)
        conditions_to_tune.append(Tuning(name, chosen, untuned, ranges, whole, too_wide, estimated))
    if not any(tuning.ranges for tuning in conditions_to_tune):
        policy = first(request.typed.get("policy")) or conditions_to_tune[0].name.removeprefix("policy=")
        raise InputError(
            f"There is nothing to tune in policy={policy}. Choose another, as in policy=fixed, "
            "or give a range, as in policy.threshold='interval(0,1)'."
        )
    return conditions_to_tune
