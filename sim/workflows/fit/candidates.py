"""The models and the scenario that a `fit` command names. Light to import."""

from typing import Any, NamedTuple

from ....agents.model import Model
from ....scenarios.schedule import Scenario
from ...config.agents import Effects
from ...config.blocks import ScenarioBuilder
from ...config.catalogue import find_model, settings_of
from ...config.overrides import Each, Interval
from ...config.request import Request, first
from ...config.setups import interpolated
from ...errors import InputError, suggest
from ...inference.options import Assumptions, assumptions

_SCENARIO_KEYS = ("task", "payoffs", "stakes", "difficulty", "feedback", "blocks", "options")


class Candidate(NamedTuple):
    model: Model
    assumed: Assumptions
    choice: str | None
    """The choice rule, where the model takes one."""


def _tree(request: Request, human: Any = None) -> dict[str, Any]:
    values = {key: first(value) for key, value in request.typed.items()}
    return interpolated(request, request.tree(values | ({"human": human} if human else {})))


def candidates(request: Request) -> list[Candidate]:
    for key, value in request.typed.items():
        if key != "human" and isinstance(value, Each | Interval):
            raise InputError(f"{key} takes one value in a fit. Only human takes several.")
    typed = request.typed.get("human")
    nodes = [_tree(request, name)["human"] for name in (typed.values if isinstance(typed, Each) else [typed])]
    models = [find_model("human", node, request.groups.folder, scenario_of(request).task) for node in nodes]
    names = [model.name for model in models]
    if len(set(names)) < len(names):
        raise InputError(
            f"human: {max(names, key=names.count)} is named twice. Each model needs its own name."
        )
    known = {key for model in models for key in settings_of(model)}
    for key in {key for node in nodes for key in node} - known:
        advice = suggest(str(key), known)
        raise InputError(f"human.{key} is not a setting of {' or '.join(names)}. {advice}")

    options, found = request.options, []
    assumptions(models, options)
    for model, node in zip(models, nodes, strict=True):
        own = model.parameters
        free = [name for name in options["free"] or [] if name in own]
        fix, prior = ({k: v for k, v in (options[key] or {}).items() if k in own} for key in ("fix", "prior"))
        for name in (name for name in own if node.get(name) is not None):
            if name not in (*free, *fix, *prior):
                (prior if isinstance(node[name], dict) else fix)[name] = node[name]
            elif f"human.{name}" in request.typed:
                raise InputError(f"{name} is set both by human.{name} and by free, fix or prior. Remove one.")
        rule = node.get("choice", "logistic") if "choice" in settings_of(model) else None
        found.append(
            Candidate(model, assumptions([model], {"free": free, "fix": fix, "prior": prior})[0], rule)
        )
    return found


def scenario_of(request: Request) -> Scenario:
    for key in request.typed:
        if key.startswith("scenario.") and key.split(".")[1] not in _SCENARIO_KEYS:
            raise InputError(
                f"{key} would have no effect: a fit takes its trials from the data, and from the scenario "
                "only the payoffs, difficulty, feedback and carry_on that the data leaves out."
            )
    tree = _tree(request)
    if "scenario.stakes" not in request.typed:
        tree["scenario"]["stakes"] = "own"  # a table brings its own unit
    return ScenarioBuilder(request, tree, Effects(), False).build()
