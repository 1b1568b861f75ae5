"""Turns composed settings into a validated `Setup`."""

from collections.abc import Mapping
from typing import Any

from ...agents.distributions import Distribution
from ...agents.model import PerCell, PerPerson
from ...scenarios.payoffs import STANDARD_STAKES
from ..engine.setup import Setup
from .agents import Effects, build_agent, refuse_unknown
from .blocks import ScenarioBuilder
from .catalogue import COSTS, KINDS, find_model, model_in
from .groups import Tree
from .populations import population
from .request import Request
from .trees import references, resolved
from .values import describe, number


def declared_defaults(request: Request, tree: Tree) -> Tree:
    """By section, the values that apply where the tree is silent."""
    defaults: Tree = {"costs": {name: cost.default for name, cost in COSTS.items()}}
    for kind in KINDS:
        model = model_in(tree, kind, request.groups.folder)
        defaults[kind] = {name: parameter.default for name, parameter in model.parameters.items()}
        for name, value in population(tree["population"], model).values.items() if kind == "human" else ():
            if name in defaults[kind]:
                listed = f"listed for {len(value.values):,} people" if isinstance(value, PerPerson) else value
                defaults[kind][name] = describe(value) if isinstance(value, Distribution) else listed
    return defaults


def filled_in(request: Request, tree: Tree) -> Tree:
    """With every default written out."""
    defaults = declared_defaults(request, tree)
    options = {key: option.default for key, option in request.declared.items() if key not in tree}
    return tree | {section: values | tree.get(section, {}) for section, values in defaults.items()} | options


def interpolated(request: Request, tree: Tree) -> Tree:
    """With `${...}` resolved. It may refer to a default, but defaults stay out of the tree."""
    if not references(tree):
        return tree
    whole = resolved(filled_in(request, tree))
    return {
        key: {name: whole[key][name] for name in node} if isinstance(node, dict) else whole[key]
        for key, node in tree.items()
    }


def build_setup(
    request: Request, tree: Tree, sizes: Mapping[str, Any], records_confidence: bool
) -> tuple[Setup, Effects]:
    """`sizes` holds people, seed and replicate."""
    effects = Effects()
    scenario = ScenarioBuilder(request, tree, effects, records_confidence).build()
    signals = any(
        not block.solo and block.policy.model.declared("SIGNALS", True) for block in scenario.blocks
    )
    lacking = {} if signals else {"signal": "the policy never signals"}

    model = find_model("human", tree["human"], request.groups.folder, scenario.task)
    people = population(tree["population"], model)
    human, origins = build_agent(
        model, [("population", people.values), ("human", tree["human"])], effects, lacking
    )
    effects.used |= {"population.stakes", "population.source"}
    stakes_of = {
        name: people.stakes_of[name] if name in origins else STANDARD_STAKES
        for name, parameter in model.parameters.items()
        if parameter.per_point and origins.get(name) != f"human.{name}"
    }

    given = tree.get("costs", {})
    refuse_unknown("costs", given, COSTS)
    costs: list[float | PerCell] = [
        number(f"costs.{name}", given.get(name, 0), COSTS[name]) for name in COSTS
    ]
    effects.used |= {"costs.override", *["costs.ask"] * signals}
    effects.idle["costs.ask"] = lacking.get("signal", "")
    return Setup(scenario, human, stakes_of, ask_cost=costs[0], override_cost=costs[1], **sizes), effects
