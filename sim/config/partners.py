"""Builds whom the person works with in a block: its AI or advisers, and its policy."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...agents.model import Agent, Model
from ...scenarios.task import Task
from ..errors import InputError
from .agents import Layer, build_agent
from .catalogue import find_model
from .groups import Tree
from .options import choice
from .populations import population_ai
from .request import Request
from .usage import SettingUsage


@dataclass
class Partners:
    """Builds each block's AIs and policy from the run's settings and the block's."""

    request: Request
    tree: Tree
    usage: SettingUsage
    task: Task
    ai: Model
    options: int
    records_confidence: bool

    @cached_property
    def advisers(self) -> dict[str, Any]:
        """Each adviser's settings, by name."""
        advisers = self.tree["scenario"].get("advisers", {})
        if not isinstance(advisers, dict):
            raise InputError("scenario.advisers takes names with settings, as in {good:{accuracy:0.85}}.")
        return {str(name): settings or {} for name, settings in advisers.items()}

    @cached_property
    def _of_population(self) -> dict[str, Any]:
        human = find_model("human", self.tree["human"], self.request.groups.folder, self.task)
        return population_ai(self.tree["population"], human, self.ai)

    def present(self, prefix: str, node: Any) -> tuple[int, ...]:
        """The numbers of the block's advisers."""
        names, named = list(self.advisers), node.get("adviser", list(self.advisers))
        if "adviser" in node and not (names and named):
            raise InputError(f"{prefix}.adviser takes one or more of the names in scenario.advisers.")
        named = named if isinstance(named, list) else [named]
        return tuple(names.index(choice(f"{prefix}.adviser", str(name), names)) for name in named)

    def solo(self, prefix: str, node: Any) -> tuple[list[Agent], Agent]:
        """A solo block has agents too, so that blocks are alike, but nothing in them takes effect."""
        if pointless := [key for key in ("ai", "adviser", "policy", "feedback") if key in node]:
            raise InputError(f"{prefix}.{pointless[0]} has no effect in a solo block.")
        agents = self.team(prefix, node, unused := SettingUsage())
        self.usage.absent |= dict.fromkeys([*unused.used, *unused.inert], "no block with an AI uses it")
        self.usage.absent |= unused.absent
        self.usage.unknown |= unused.unknown
        return agents

    def team(self, prefix: str, node: Any, usage: SettingUsage) -> tuple[list[Agent], Agent]:
        """The block's AI, or each adviser, and its policy."""
        policy, lacking = self._policy(prefix, node.get("policy"), usage), {}
        if not (self.records_confidence or policy.model.reads("ai_confidence")):
            lacking["confidence"] = f"policy {policy.model.name} never reads the AI's confidence"
        shared = [("population", self._of_population), ("ai", self.tree["ai"])]
        of_block, ais = (f"{prefix}.ai", node.get("ai", {})), []
        advisers = [(f"scenario.advisers.{name}", of_adviser) for name, of_adviser in self.advisers.items()]
        for of_adviser in advisers or [("ai", {})]:
            for key, settings in (of_adviser, of_block):
                if not isinstance(settings, dict) or "model" in settings:
                    raise InputError(
                        f"{key} changes the run's AI, as in {{accuracy: 0.6}}; it cannot name another."
                    )
            if self.ai.data_file and of_adviser[1].keys() & self.ai.data_file.settings:
                raise InputError(f"{of_adviser[0]}: advisers share the run's ai.{self.ai.data_file.key}.")
            ais.append(build_agent(self.ai, [*shared, of_adviser, of_block], usage, lacking)[0])
        return ais, policy

    def _policy(self, prefix: str, node: Any, usage: SettingUsage) -> Agent:
        of_block = dict(node) if isinstance(node, Mapping) else {"name": node}
        groups, shared = self.request.groups, self.tree["policy"]
        layers: list[Layer] = [("policy", shared)]
        if name := of_block.pop("name", None):
            usage.absent["policy"] = "every block sets its own"
            # Of the run's policy, only what was typed carries over to a block that names another.
            typed = {k: v for k, v in shared.items() if f"policy.{k}" in self.request.typed and k != "model"}
            layers = [(f"policy {name}", groups.compose({"policy": name})["policy"]), ("policy", typed)]
        elif "model" not in of_block:
            usage.used.add("policy")
        layers.append((f"{prefix}.policy", of_block))
        settings = {key: value for _, layer in layers for key, value in layer.items()}
        model = find_model("policy", settings, groups.folder, self.task)
        if (name or "model" in of_block) and model.sources[-1] == self.task.role("policy"):
            raise InputError(
                f"{prefix}.policy would have no effect: the {self.task.name} task has no policy."
            )
        return build_agent(model, layers, usage, self.task.lacks, ai=self.tree["choices"].get("ai"))[0]
