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
from .agents import Effects, Layer, build_agent, refuse_unknown
from .catalogue import DIFFICULTY, PAYOFF, SCENARIO_KEYS, STAKES, find_model, find_task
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
BLOCK_KEYS = (
    "name",
    "trials",
    "difficulty",
    "feedback",
    "payoffs",
    "ai",
    "policy",
    "solo",
    "carry_on",
    "shuffle",
)


def difficulty(key: str, value: Any) -> float | PerCell | Mix:
    if isinstance(value, list) and value:
        return Mix(np.sort(np.array([number(key, level, DIFFICULTY) for level in value], dtype=np.float32)))
    if isinstance(value, dict) and isinstance(
        spread := parameter_value(key, value, DIFFICULTY), Distribution
    ):
        from scipy.special import ndtri

        return Mix(spread.from_normal(ndtri((np.arange(QUANTILES) + 0.5) / QUANTILES)).astype(np.float32))
    return number(key, value, DIFFICULTY)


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
        if self.ai.declared("OPTIONS"):
            self.effects.idle["scenario.options"] = f"{self.ai.name} always has {self.ai.declared('OPTIONS')}"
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
        """The last layer's value, and its key."""
        *beaten, (key, value) = [
            (f"{p}.{name}", n.get(name)) for at, (p, n) in enumerate(layers) if not at or name in n
        ]
        if value is None:
            raise InputError(f"{key} is missing. A value typed in {{...}} replaces the old one whole.")
        self.effects.absent |= {other: "every block sets its own" for other, _ in beaten}
        self.effects.used.add(key)
        return key, value

    def _block(self, node: Any, position: int) -> Block:
        name = str(node.get("name", position))
        prefix = f"scenario.blocks.{name}"
        layers = ("scenario", self.node), (prefix, node)
        payoffs = [(f"{p}.payoffs", n.get("payoffs", {})) for p, n in layers]
        for layer in payoffs:
            refuse_unknown(*layer, Payoffs._fields)
        flags = {
            key: flag(f"{prefix}.{key}", node.get(key, False)) for key in ("solo", "carry_on", "shuffle")
        }
        if flags["solo"] and (pointless := [key for key in ("ai", "policy", "feedback") if key in node]):
            raise InputError(f"{prefix}.{pointless[0]} has no effect in a solo block.")
        # A solo block has agents too, so that blocks are alike, but nothing in them takes effect.
        effects = Effects() if flags["solo"] else self.effects
        policy = self._policy(prefix, node.get("policy"), effects)
        unread = not (self.records_confidence or policy.model.reads("ai_confidence"))
        lacking = (
            {"confidence": f"policy {policy.model.name} never reads the AI's confidence"} if unread else {}
        )
        own_ai = node.get("ai", {})
        if not isinstance(own_ai, dict) or "model" in own_ai:
            raise InputError(
                f"{prefix}.ai changes the run's AI, as in {{accuracy: 0.6}}; it cannot name another."
            )
        chance = 1 / self.ai.declared("OPTIONS", self.options)
        ai, _ = build_agent(
            self.ai, [("ai", self.tree["ai"]), (f"{prefix}.ai", own_ai)], effects, lacking, chance
        )
        if flags["solo"]:
            self.effects.absent |= dict.fromkeys(
                [*effects.used, *effects.idle], "no block with an AI uses it"
            )
            self.effects.absent |= effects.absent
            self.effects.unknown |= effects.unknown
        levels = self._setting("difficulty", *layers)
        if ai.item_scale and not any(other.get("solo") for other in self.node.get("blocks") or ()):
            self.effects.used.discard(levels[0])
            self.effects.idle[levels[0]] = "each item of ai.data has its own"
        return Block(
            name,
            whole_number(*self._setting("trials", *layers), 1, MOST_TRIALS),
            difficulty(*levels),
            Payoffs(*(number(*self._setting(field, *payoffs), PAYOFF) for field in Payoffs._fields)),
            ai,
            policy,
            feedback_always=choice(*self._setting("feedback", *layers), ("always", "relied")) == "always",
            **flags,
        )

    def _policy(self, prefix: str, node: Any, effects: Effects) -> Agent:
        own = dict(node) if isinstance(node, Mapping) else {} if node is None else {"name": node}
        layers: list[Layer] = [("policy", self.tree["policy"])]
        if name := own.pop("name", None):
            effects.absent["policy"] = "every block sets its own"
            # Of the run's policy, only what was typed carries over to a block that names another.
            typed = {k: v for k, v in self.tree["policy"].items() if f"policy.{k}" in self.request.typed}
            preset = self.request.groups.compose({"policy": name})["policy"]
            layers = [
                (f"policy {name}", preset),
                ("policy", {k: v for k, v in typed.items() if k != "model"}),
            ]
        elif "model" not in own:
            effects.used.add("policy")
        layers.append((f"{prefix}.policy", own))
        model = find_model(
            "policy", {k: v for _, n in layers for k, v in n.items()}, self.request.groups.folder
        )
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
