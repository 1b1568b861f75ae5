"""Plans that a command derives from the user's request, such as at the points of a search.

Here a typed range is a space to explore, and the command itself picks the points in it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...agents.distributions import Array
from ...agents.parameters import Parameter
from ..errors import InputError
from .catalogue import KINDS, model_in
from .design import spread_over
from .overrides import Each, Interval, as_text
from .plan import Plan, make_plan
from .request import Request, first

Range = Interval | Each
"""A list stands for equally likely levels."""
EDGE = 1e-9
"""How near its ends a range is tried. The ends themselves may be open bounds."""


def plan_with(request: Request, strict: bool = False, paired: Sequence[str] = ()) -> Plan:
    """Returns the request's plan, without drawing a design: `samples` is the command's to use.

    The keys in `paired` move together. With `strict`, a setting that changes nothing is refused.
    """
    options = {**request.options, "samples": None, "paired": list(paired)}
    return make_plan(replace(request, options=options), strict=strict)


def plan_of_points(request: Request, points: Mapping[str, Sequence[Any]], names: Sequence[Any]) -> Plan:
    """Returns a plan with one cell for each name, in order, even where two points are the same.

    `points` gives each key's value at each point.
    """
    swept = {key: Each(tuple(values)) for key, values in points.items()}
    swept["label"] = Each(tuple(map(str, names)))
    return plan_with(request.overriding(swept), paired=list(swept))


def _parameter_set_by(request: Request, key: str) -> Parameter | None:
    """Returns the parameter that a key sets, in any of the models that were chosen."""
    kind, name = ["", *key.split(".")][-2:]
    if kind not in KINDS:
        return None
    firsts = {other: first(value) for other, value in request.typed.items()}
    chosen = request.typed.get(kind)
    for choice in [{kind: member} for member in chosen.values] if isinstance(chosen, Each) else [{}]:
        model = model_in(request.tree(firsts | choice), kind, request.groups.folder)
        if name in model.parameters:
            return model.parameters[name]
    return None


def is_whole(request: Request, key: str) -> bool:
    """Whether the setting takes only whole numbers."""
    parameter = _parameter_set_by(request, key)
    return parameter.integer if parameter else key.endswith((".trials", ".options", "population.draw"))


def values_at(key: str, span: Range, unit: Array, whole: bool = False) -> list[Any]:
    """Maps points in [0, 1) onto a range. Whole numbers at the ends are as likely as the rest."""
    if isinstance(span, Each):
        return [span.values[at] for at in (unit * len(span.values)).astype(int)]
    if not whole:
        return spread_over(key, span, unit).tolist()
    if not np.ceil(span.low) < np.floor(span.high):
        raise InputError(f"{key} is a whole number, and {as_text(span)} holds fewer than two.")
    widened = replace(span, low=np.ceil(span.low) - 0.5, high=np.floor(span.high) + 0.5)
    values = np.rint(spread_over(key, widened, unit))
    return values.clip(widened.low + 0.5, widened.high - 0.5).astype(int).tolist()


def check_ranges(request: Request, strict: bool = True) -> None:
    """Refuses a range that leaves its bounds, wherever its points would fall.

    Bounds can depend on the scenario, so a plan is made at each end. With `strict`, a range must also
    change something.
    """
    ranges = {key: span for key, span in request.typed.items() if isinstance(span, Interval)}
    for key, span in ranges.items():
        parameter = _parameter_set_by(request, key)
        if parameter and not parameter.low <= span.low <= span.high <= parameter.high:
            raise InputError(f"{key}={as_text(span)} must run from low to high within {parameter.bounds}.")
    for unit in np.array([[EDGE], [1 - EDGE]]):
        ends = {key: values_at(key, span, unit, is_whole(request, key))[0] for key, span in ranges.items()}
        at_ends = request.overriding(ends)
        options = {**at_ends.options, "design": "grid", "samples": None, "replicates": None}
        try:
            make_plan(replace(at_ends, options=options), strict=strict)
        except InputError as error:
            message = str(error)
            for key, end in ends.items():
                message = message.replace(f"{key}={end} ", f"{key}={as_text(ranges[key])} ")
            raise InputError(message) from None


def check_sampled(request: Request) -> None:
    """Checks the ends of the ranges, if the request samples a design from them."""
    if request.options["samples"]:
        check_ranges(request, strict=False)
