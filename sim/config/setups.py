"""Turns composed settings into a validated `Setup`."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...agents.distributions import Distribution, Tabulated, describe
from ...agents.model import Model, PerPerson, names_used
from ...scenarios.empirical import has_studies
from ...scenarios.recording import Recorded
from ...scenarios.task import Task
from ..engine.setup import Setup
from ..errors import InputError
from .agents import refuse_unknown, winning_settings
from .blocks import ScenarioBuilder
from .catalogue import COSTS, KINDS, find_model, find_task, model_in, serves, usual_model
from .dotted_keys import references, resolved
from .groups import Groups, Tree
from .humans import build_human, replaced_by_accuracy, typed_parameters
from .items import with_items
from .populations import population_ai, population_ratings, population_values
from .recorded import refuse_unclear_manipulations
from .request import Request, first
from .structures import build_structure
from .usage import SettingUsage
from .values import number

_UNMANIPULATED = {
    "advice_first": "the advice never comes first, as it does with scenario.first_answer=false",
    "explained": "the advice is never explained, as it is with scenario.explanation=true",
}


def _models_and_populations(request: Request, tree: Tree) -> Iterator[tuple[Model, dict[str, Any]]]:
    """Yields the human, the AI and the policy, each with the values that the population gives it."""
    human, ai, policy = (model_in(tree, kind, request.groups.folder) for kind in KINDS)
    yield human, population_values(tree["population"], human)
    yield ai, population_ai(tree["population"], human, ai)
    yield policy, {}


def _described(value: Any) -> Any:
    if isinstance(value, PerPerson):
        return f"listed for {len(value.values):,} people"
    if isinstance(value, Tabulated):
        return "as fitted"
    return describe(value) if isinstance(value, Distribution) else value


def _with_defaults(request: Request, tree: Tree) -> Tree:
    """The tree with every default written out."""
    defaults: Tree = {"costs": {name: cost.default for name, cost in COSTS.items()}}
    for model, given in _models_and_populations(request, tree):
        defaults[model.kind] = {
            name: _described(given.get(name, parameter.default))
            for name, parameter in model.parameters.items()
        }
    options = {key: option.default for key, option in request.declared.items() if key not in tree}
    return tree | {section: values | tree.get(section, {}) for section, values in defaults.items()} | options


def filled_in(request: Request, tree: Tree) -> Tree:
    """The settings as a user is shown them: with every default, but no value that another one replaces."""
    shown = _with_defaults(request, tree)
    for model, of_population in _models_and_populations(request, tree):
        kind = model.kind
        given = winning_settings(model, [("population", of_population), (kind, tree[kind])], SettingUsage())
        unused = replaced_by_accuracy(tree, model) - tree[kind].keys() if kind == "human" else set()
        for name, parameter in model.parameters.items():
            if parameter.replaces:
                unused.add(parameter.replaces if name in given else name)
        shown[kind] = {name: value for name, value in shown[kind].items() if name not in unused}
    return shown


def interpolated(request: Request, tree: Tree) -> Tree:
    """With `${...}` resolved, and suited to its task. It may refer to a default, which stays out of it."""
    if references(tree):
        whole = resolved(_with_defaults(request, tree))
        tree = {
            key: {name: whole[key][name] for name in node} if isinstance(node, dict) else whole[key]
            for key, node in tree.items()
        }
    return suited_to_task(request, tree)


def task_of(request: Request) -> Task:
    """The task of the request's first cell."""
    tree = interpolated(request, request.tree({key: first(value) for key, value in request.typed.items()}))
    return find_task(tree["scenario"], request.groups.folder)


def suited_to_task(request: Request, tree: Tree) -> Tree:
    """For a task with agents of its own, puts those in the place of the default models and population.

    Raises:
        InputError: If the user asked for a model that the task cannot use.
    """
    task = find_task(tree["scenario"], request.groups.folder)
    if task.standard_agents:
        return tree
    typed, tree = request.typed.keys() - request.defaulted, dict(tree)
    for kind in KINDS:
        name, usual = str(tree[kind].get("model")), usual_model(kind, task)
        if name.endswith(".py") or serves(kind, name, task):
            continue
        if typed & {kind, f"{kind}.model"} and name != usual:
            raise InputError(f"The {kind} model {name} is not made for the {task.name} task. Leave it out.")
        tree[kind] = tree[kind] | {"model": usual}
    defaults, population = Groups().compose({}), tree["population"]
    if "population" in typed:
        return tree
    if tree["choices"].get("population") == defaults["choices"]["population"]:
        changed = {
            key: value for key, value in population.items() if defaults["population"].get(key) != value
        }
        tree["population"] = _usual_population(task) | changed
    elif population.get("source") == "empirical" and not has_studies(
        model_in(tree, "human", request.groups.folder)
    ):
        added = {key: value for key, value in population.items() if key != "source"}
        tree["population"] = _usual_population(task) | added
    return tree


def _usual_population(task: Task) -> Tree:
    """The population that the task names, or else people who are drawn from their priors."""
    names = task.usual("population")
    return Groups().compose({"population": names[0]})["population"] if names else {"source": "priors"}


def build_setup(
    request: Request,
    tree: Tree,
    sizes: Mapping[str, Any],
    records_confidence: bool,
    recorded: Recorded | None = None,
) -> tuple[Setup, SettingUsage]:
    """Validates one batch's settings.

    Args:
        request: The command's call.
        tree: The composed settings, in which a swept number is a `PerCell`.
        sizes: The setup's people, seed and replicate.
        records_confidence: Whether the AI's confidence is an output, whatever the policy.
        recorded: The trials of scenario.data, if they were already prepared for this scenario and human.

    Returns:
        The setup, and what became of each setting.
    """
    usage = SettingUsage()
    scenario = ScenarioBuilder(request, tree, usage, records_confidence).build(recorded)
    signals = scenario.signals
    lacking = {} if signals else {"signal": "the policy never signals"}
    lacking |= {flag: reason for flag, reason in _UNMANIPULATED.items() if not scenario.has(flag)}
    lacking |= scenario.task.lacks

    model = find_model("human", tree["human"], request.groups.folder, scenario.task)
    human, stakes = build_human(model, tree, scenario, usage, lacking)
    if scenario.recorded:
        refuse_unclear_manipulations(scenario.recorded.unclear, model, human.values)

    given = tree.get("costs", {})
    refuse_unknown("costs", given, COSTS)
    ask, override = (number(f"costs.{name}", given.get(name, 0), COSTS[name]) for name in ("ask", "override"))
    usage.used |= {"population.stakes", "population.source"}
    formulas = [formula for metric in scenario.task.metrics.values() for formula in metric.formulas.values()]
    if scenario.task.standard_agents or any("override_cost" in names_used(formula) for formula in formulas):
        usage.used.add("costs.override")
    else:
        usage.inert["costs.override"] = "none of the task's metrics reads it"
    if signals:
        usage.used.add("costs.ask")
    else:
        usage.inert["costs.ask"] = lacking["signal"]
    ratings = population_ratings(tree["population"], model)
    typed = typed_parameters(tree, model)
    if "rating_noise" in request.typed:
        ratings = {n: value for n, value in ratings.items() if n in typed or not n.endswith("_rating_noise")}
    structure = build_structure(tree["population"], human, ratings, scenario, typed)
    return Setup(
        with_items(scenario, request, tree, model, usage),
        human,
        stakes,
        ask_cost=ask,
        override_cost=override,
        ratings=ratings,
        structure=structure,
        **sizes,
    ), usage
