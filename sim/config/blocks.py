"""Builds a scenario's blocks. What a block does not set comes from the run's own settings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ...agents.distributions import Distribution
from ...agents.model import Agent, PerCell
from ...scenarios.payoffs import Payoffs
from ...scenarios.schedule import Block, Mix, Scenario
from ...scenarios.task import Task
from ..errors import InputError
from .agents import Layer, build_agent, refuse_unknown
from .catalogue import DIFFICULTY, PAYOFF, SCENARIO_KEYS, STAKES, find_model, find_task
from .effects import Effects
from .groups import Groups, Tree
from .options import choice, flag, whole_number
from .request import Request
from .values import number, parameter_value

MOST_TRIALS = 10**6
MOST_BLOCKS = 1000
LARGEST_PAYOFF = 10_000
"""As a multiple of the stakes."""
QUANTILES = 4096
"""How many equally likely levels stand for a distribution of difficulty."""
BLOCK_FLAGS = ("solo", "carry_on", "shuffle")
BLOCK_KEYS = ("name", "trials", "difficulty", "feedback", "payoffs", "ai", "policy", *BLOCK_FLAGS)


def _difficulty(key: str, value: Any) -> float | PerCell | Mix:
    if isinstance(value, list) and value:
        return Mix(np.sort(np.array([number(key, level, DIFFICULTY) for level in value], dtype=np.float32)))
    checked = parameter_value(key, value, DIFFICULTY)
    if isinstance(checked, Distribution):
        from scipy.special import ndtri

        return Mix(checked.from_normal(ndtri((np.arange(QUANTILES) + 0.5) / QUANTILES)).astype(np.float32))
    return number(key, checked, DIFFICULTY)


class ScenarioBuilder:
    def __init__(self, request: Request, tree: Tree, effects: Effects, records_confidence: bool) -> None:
        self.request, self.tree, self.effects = request, tree, effects
        self.node = tree["scenario"]
        refuse_unknown("scenario", self.node, SCENARIO_KEYS)
        self.options = whole_number("scenario.options", self.node.get("options"), 2, 10**6)
        self.task = find_task(self.node, request.groups.folder)
        self.records_confidence = records_confidence or self.task.reads("ai_confidence")
        self.ai = find_model("ai", tree["ai"], request.groups.folder)

    def build(self) -> Scenario:
        nodes = self.node.get("blocks")
        nodes = [{"name": "main"}] if nodes is None else nodes
        if not (isinstance(nodes, list) and 1 <= len(nodes) <= MOST_BLOCKS):
            raise InputError(f"scenario.blocks must be a list of 1 to {MOST_BLOCKS:,} blocks.")
        for position, node in enumerate(nodes):
            name = node.get("name", position) if isinstance(node, dict) else position
            refuse_unknown(f"scenario.blocks.{name}", node, BLOCK_KEYS)
        blocks = tuple(self._block(node, position) for position, node in enumerate(nodes))
        _check_order(blocks)
        scenario = Scenario(blocks, self.options, self.task)
        if scenario.trials > MOST_TRIALS:
            raise InputError(f"scenario.trials add up to {scenario.trials:,}; the limit is {MOST_TRIALS:,}.")
        _check_stakes(scenario)
        scenario = replace(scenario, stated_stakes=self._stakes())
        self.effects.used.add("scenario.blocks")
        if options := self.ai.declared("OPTIONS"):
            self.effects.inert["scenario.options"] = f"{self.ai.name} always has {options}"
        else:
            self.effects.used.add("scenario.options")
        return scenario

    def _stakes(self) -> Any:
        stakes = self.node.get("stakes", "own")
        if stakes is None:
            raise InputError(
                "scenario.stakes is needed, since the file's payoffs refer to other settings. Give their "
                "usual (rely_right − rely_wrong) + (self_right − self_wrong) + takeover."
            )
        return None if stakes == "own" else number("scenario.stakes", stakes, STAKES)

    def _setting(self, name: str, *layers: Layer) -> tuple[str, Any]:
        """The key and value of the block's own setting, or else of the scenario's."""
        (prefix, shared), (own_prefix, own) = layers
        key, value = f"{prefix}.{name}", shared.get(name)
        if name in own:
            self.effects.absent[key] = "every block sets its own"
            key, value = f"{own_prefix}.{name}", own[name]
        if value is None:
            raise InputError(f"{key} is missing. A value typed in {{...}} replaces the old one whole.")
        self.effects.used.add(key)
        return key, value

    def _block(self, node: Any, position: int) -> Block:
        name = str(node.get("name", position))
        prefix = f"scenario.blocks.{name}"
        layers = ("scenario", self.node), (prefix, node)
        payoffs = [(f"{p}.payoffs", n.get("payoffs", {})) for p, n in layers]
        for layer in payoffs:
            refuse_unknown(*layer, Payoffs._fields)
        flags = {key: flag(f"{prefix}.{key}", node.get(key, False)) for key in BLOCK_FLAGS}
        if flags["solo"]:
            ai, policy = self._solo_agents(prefix, node)
        else:
            ai, policy = self._agents(prefix, node, self.effects)
        levels = self._setting("difficulty", *layers)
        if ai.item_scale and not any(other.get("solo") for other in self.node.get("blocks") or ()):
            self.effects.used.discard(levels[0])
            self.effects.inert[levels[0]] = "each item of ai.data has its own"
        return Block(
            name,
            whole_number(*self._setting("trials", *layers), 1, MOST_TRIALS),
            _difficulty(*levels),
            Payoffs(*(number(*self._setting(field, *payoffs), PAYOFF) for field in Payoffs._fields)),
            ai,
            policy,
            feedback_always=choice(*self._setting("feedback", *layers), ("always", "relied")) == "always",
            **flags,
        )

    def _solo_agents(self, prefix: str, node: Any) -> tuple[Agent, Agent]:
        """A solo block has agents too, so that blocks are alike, but nothing in them takes effect."""
        if pointless := [key for key in ("ai", "policy", "feedback") if key in node]:
            raise InputError(f"{prefix}.{pointless[0]} has no effect in a solo block.")
        agents = self._agents(prefix, node, unused := Effects())
        self.effects.absent |= dict.fromkeys([*unused.used, *unused.inert], "no block with an AI uses it")
        self.effects.absent |= unused.absent
        self.effects.unknown |= unused.unknown
        return agents

    def _agents(self, prefix: str, node: Any, effects: Effects) -> tuple[Agent, Agent]:
        """The block's AI and policy."""
        policy, lacking = self._policy(prefix, node.get("policy"), effects), {}
        if not (self.records_confidence or policy.model.reads("ai_confidence")):
            lacking["confidence"] = f"policy {policy.model.name} never reads the AI's confidence"
        own = node.get("ai", {})
        if not isinstance(own, dict) or "model" in own:
            raise InputError(
                f"{prefix}.ai changes the run's AI, as in {{accuracy: 0.6}}; it cannot name another."
            )
        layers = [("ai", self.tree["ai"]), (f"{prefix}.ai", own)]
        return build_agent(self.ai, layers, effects, lacking, self.options)[0], policy

    def _policy(self, prefix: str, node: Any, effects: Effects) -> Agent:
        own = dict(node) if isinstance(node, Mapping) else {"name": node}
        groups, shared = self.request.groups, self.tree["policy"]
        layers: list[Layer] = [("policy", shared)]
        if name := own.pop("name", None):
            effects.absent["policy"] = "every block sets its own"
            # Of the run's policy, only what was typed carries over to a block that names another.
            typed = {k: v for k, v in shared.items() if f"policy.{k}" in self.request.typed and k != "model"}
            layers = [(f"policy {name}", groups.compose({"policy": name})["policy"]), ("policy", typed)]
        elif "model" not in own:
            effects.used.add("policy")
        layers.append((f"{prefix}.policy", own))
        model = find_model("policy", {k: v for _, layer in layers for k, v in layer.items()}, groups.folder)
        return build_agent(model, layers, effects, {}, ai=self.tree["choices"].get("ai"))[0]


@cache
def default_scenario(task: Task) -> Scenario:
    """Ding's, for trials that come with none. Their payoffs are a unit of their own."""
    request = Request("fit", {}, {}, Groups(), {})
    scenario = ScenarioBuilder(request, request.tree({"scenario.stakes": "own"}), Effects(), False).build()
    return replace(scenario, task=task)


def _check_order(blocks: tuple[Block, ...]) -> None:
    names: set[str] = set()
    for before, block in zip((None, *blocks), blocks, strict=False):
        prefix = f"scenario.blocks.{block.name}"
        if block.name in names:
            raise InputError(
                f"{prefix}: two blocks have this name. Results go by name, so each needs its own."
            )
        names.add(block.name)
        if block.carry_on and before is None:
            raise InputError(f"{prefix}.carry_on: the first block has nothing to carry on from.")
        if block.carry_on and before and (block.shuffle or before.shuffle):
            raise InputError(f"{prefix}.carry_on: a shuffled block, and the one after it, must start afresh.")


def _check_stakes(scenario: Scenario) -> None:
    stakes = scenario.mean_stakes
    if not np.all(stakes > 0):
        raise InputError("scenario.payoffs must pay more for right answers than for wrong ones, in total.")
    for block in scenario.scored:
        if any(np.any(np.abs(points) > LARGEST_PAYOFF * stakes) for points in block.points):
            raise InputError(
                f"scenario.payoffs are over {LARGEST_PAYOFF:,} times what is at stake between right and "
                "wrong, which would be lost in rounding. Subtract the part that they share."
            )
