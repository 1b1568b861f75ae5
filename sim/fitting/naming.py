"""The models and the scenario that a command which fits a table names. Light to import."""

from typing import TYPE_CHECKING, Any, NamedTuple

from ...agents.model import Model
from ...scenarios.empirical import DEFAULT_HUMAN
from ...scenarios.schedule import Scenario
from ..config.blocks import ScenarioBuilder
from ..config.catalogue import find_model, settings_of
from ..config.groups import PRIMARY
from ..config.overrides import Each, Interval
from ..config.request import Request, first
from ..config.setups import interpolated
from ..config.usage import SettingUsage
from ..errors import InputError, suggest
from ..inference.options import Assumptions, assumptions, with_study
from ..io.tables.layout import SETTINGS, Layout

if TYPE_CHECKING:
    from ..io.tables.trials import TrialTable

USUAL_MODELS = ("bayes", DEFAULT_HUMAN)
_SCENARIO_KEYS = ("task", "payoffs", "stakes", "difficulty", "feedback", "blocks", "options", "classes")


class Candidate(NamedTuple):
    model: Model
    assumed: Assumptions
    choice: str | None
    """The choice rule, where the model takes one."""


def _tree(request: Request, changes: dict[str, Any]) -> dict[str, Any]:
    values = {key: first(value) for key, value in request.typed.items()}
    return interpolated(request, request.tree(values | changes))


def names_no_human(request: Request) -> bool:
    return request.groups.primary == PRIMARY and not {"human", "human.model"} & request.typed.keys()


def candidates(request: Request, scenario: Scenario) -> list[Candidate]:
    for key, value in request.typed.items():
        if key != "human" and isinstance(value, Each | Interval):
            raise InputError(f"{key} takes one value in a fit. Only human takes several.")
    typed = Each(USUAL_MODELS) if names_no_human(request) else request.typed.get("human")
    named = typed.values if isinstance(typed, Each) else [typed]
    nodes = [_tree(request, {"human": name} if name else {})["human"] for name in named]
    models = [find_model("human", node, request.groups.folder, scenario.task) for node in nodes]
    names = [model.name for model in models]
    if len(set(names)) < len(names):
        raise InputError(
            f"human: {max(names, key=names.count)} is named twice. Each model needs its own name."
        )
    known = {key for model in models for key in settings_of(model)}
    if unknown := [str(key) for node in nodes for key in node if key not in known]:
        advice = suggest(unknown[0], known)
        raise InputError(f"human.{unknown[0]} is not a setting of {' or '.join(names)}. {advice}")

    options, found = request.options, []
    assumptions(models, options)
    for model, node in zip(models, nodes, strict=True):
        own = with_study(model).parameters
        free = [name for name in options["free"] or [] if name in own]
        fix, prior = ({k: v for k, v in (options[key] or {}).items() if k in own} for key in ("fix", "prior"))
        for name in own:
            if node.get(name) is None:
                continue
            if name not in (*free, *fix, *prior):
                (prior if isinstance(node[name], dict) else fix)[name] = node[name]
            elif f"human.{name}" in request.typed:
                raise InputError(f"{name} is set both by human.{name} and by free, fix or prior. Remove one.")
        rule = node.get("choice", "logistic") if "choice" in settings_of(model) else None
        found.append(
            Candidate(model, assumptions([model], {"free": free, "fix": fix, "prior": prior})[0], rule)
        )
    return found


def _from_table(request: Request, data: "TrialTable") -> dict[str, Any]:
    """The task and the number of options, where the user has not given them."""
    changes, node = {}, _tree(request, {})["scenario"]
    if data.task == "advice" and "scenario.task" not in request.typed:
        if "scenario" not in request.typed and request.groups.primary == PRIMARY:
            changes["scenario"] = "advice"
        elif node.get("task", "delegation") == "delegation":
            changes["scenario.task"] = "advice"
    is_advice = changes or node.get("task", "delegation") != "delegation"
    has_options = data.answers or data.options > 2
    if is_advice and has_options and "scenario.options" not in request.typed and not node.get("classes"):
        changes["scenario.options"] = data.options
    return changes


def scenario_of(request: Request, data: "TrialTable | None" = None) -> Scenario:
    for key in request.typed:
        if key.startswith("scenario.") and key.split(".")[1] not in _SCENARIO_KEYS:
            raise InputError(
                f"{key} would have no effect: a fit takes its trials from the data, and from the scenario "
                "only the payoffs, difficulty, feedback and carry_on that the data leaves out."
            )
    tree = _tree(request, _from_table(request, data) if data else {})
    if "scenario.stakes" not in request.typed:
        tree["scenario"]["stakes"] = "own"  # a table brings its own unit
    scenario = ScenarioBuilder(request, tree, SettingUsage(), False).build()
    if data and scenario.task.includes("advice"):
        data.check_options(scenario.options)
    return scenario


def layout_of(request: Request) -> Layout:
    """How the command reads its table."""
    scenario = scenario_of(request)
    stated = scenario.options if "scenario.options" in request.typed or scenario.scored[0].classes else None
    return Layout.from_settings({key: request.options[key] for key in SETTINGS}, scenario.task, stated)
