"""Builds a scenario's blocks. What a block does not set comes from the run's own settings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents import SelfAssessing
from ...agents.ais._ability import STANDARD_MIX
from ...agents.distributions import Distribution
from ...agents.model import Agent, Model, PerCell
from ...scenarios.payoffs import Payoffs
from ...scenarios.schedule import Block, Mix, Scenario
from ...scenarios.task import Task
from ..errors import InputError
from ..io.tables.layout import SETTINGS
from .agents import Layer, build_agent, refuse_unknown
from .catalogue import DIFFICULTY, PAYOFF, SCENARIO_KEYS, STAKES, find_model, find_task
from .effects import Effects
from .groups import Groups, Tree
from .humans import block_changes
from .options import choice, flag, whole_number
from .populations import population_ai
from .recorded import filled_from, kept_settings, read_study, recorded_scenario
from .request import Request
from .values import number, parameter_value

if TYPE_CHECKING:
    from ..io.tables.trials import TrialTable

MOST_TRIALS = 10**6
MOST_BLOCKS = 1000
LARGEST_PAYOFF = 10_000
"""As a multiple of the stakes."""
QUANTILES = 4096
"""How many equally likely levels stand for a distribution of difficulty."""
BLOCK_FLAGS = ("solo", "carry_on", "shuffle")
BLOCK_KEYS = (
    "name",
    "trials",
    "difficulty",
    "feedback",
    "payoffs",
    "human",
    "ai",
    "adviser",
    "policy",
    *BLOCK_FLAGS,
)
FEEDBACK = ("always", "relied", "never")
_OF_RECORDINGS = {"first_answers", *SETTINGS} - {"difficulty"}
_OF_THE_TABLE = ("trials", "blocks", "options", "advisers", "first_answer")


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
        refuse_unknown("scenario", self.node, [*SCENARIO_KEYS, *SETTINGS])
        self.task = find_task(self.node, request.groups.folder)
        self.study = read_study(self.node) if self.task.includes("recorded") else None
        options = self.study.options if self.study else self.node.get("options")
        self.options = whole_number("scenario.options", options, 2, 10**6)
        self.records_confidence = records_confidence or self.task.reads("ai_confidence")
        self.ai = find_model("ai", tree["ai"], request.groups.folder)
        self.advisers = self._advisers()

    def build(self) -> Scenario:
        if self.study:
            return self._recorded(self.study)
        for key in self.node.keys() & _OF_RECORDINGS:
            raise InputError(f"scenario.{key} belongs to scenario=recorded, which replays a table.")
        if self.tree["choices"].get("policy") == "recorded":
            raise InputError("policy=recorded repeats a table's signals, so it needs scenario=recorded.")
        return self._generated()

    def _recorded(self, study: "TrialTable") -> Scenario:
        typed = {".".join(key.split(".")[:2]) for key in self.request.typed}
        for key in typed & {"ai.accuracy", "ai.noise", *(f"scenario.{key}" for key in _OF_THE_TABLE)}:
            raise InputError(f"{key} would have no effect: the table in scenario.data settles it.")
        if not self.ai.inherits(SelfAssessing):
            raise InputError("scenario=recorded takes the AI's answers from its table. Leave ai= out.")
        # Only a confidence that the table lacks is simulated, and it is calibrated to this.
        accuracy = float(np.clip(study.frame["ai_correct"].mean(), 1 / self.options + 0.01, 0.99))
        self.tree = self.tree | {"ai": self.tree["ai"] | {"accuracy": accuracy}}
        if self.node["difficulty"] == "items":
            self.node = self.node | {"difficulty": list(STANDARD_MIX)}
        elif study.frame["difficulty"].notna().all() and "scenario.difficulty" in typed:
            raise InputError("scenario.difficulty would have no effect: the table gives it on every trial.")
        kept = kept_settings(self.node, self.tree["choices"].get("policy"))
        self.node = filled_from(study, self.node)
        return recorded_scenario(study, self._generated(), self._human(), kept)

    def _human(self) -> Model:
        return find_model("human", self.tree["human"], self.request.groups.folder, self.task)

    def _advisers(self) -> dict[str, Any]:
        """Each one's own settings."""
        for key in ("advisers", "first_answer"):
            if key in self.node and not self.task.counterpart:
                raise InputError(f"scenario.{key} belongs to the advice task. Set scenario.task=advice.")
        advisers = self.node.get("advisers", {})
        if not isinstance(advisers, dict):
            raise InputError("scenario.advisers takes names with settings, as in {good:{accuracy:0.85}}.")
        return {str(name): own or {} for name, own in advisers.items()}

    def _generated(self) -> Scenario:
        nodes = self.node.get("blocks")
        nodes = [{"name": "main"}] if nodes is None else nodes
        if not (isinstance(nodes, list) and 1 <= len(nodes) <= MOST_BLOCKS):
            raise InputError(f"scenario.blocks must be a list of 1 to {MOST_BLOCKS:,} blocks.")
        for position, node in enumerate(nodes):
            name = node.get("name", position) if isinstance(node, dict) else position
            refuse_unknown(f"scenario.blocks.{name}", node, BLOCK_KEYS)
        blocks = tuple(self._block(node, position) for position, node in enumerate(nodes))
        _check_order(blocks)
        first_answer = flag("scenario.first_answer", self.node.get("first_answer", True))
        scenario = Scenario(blocks, self.options, self.task, None, tuple(self.advisers), (), first_answer)
        for number, name in enumerate(self.advisers):
            if not any(number in block.present for block in scenario.scored):
                raise InputError(
                    f"scenario.advisers.{name} advises in no block. Name it in one, or remove it."
                )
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
            ais, policy = self._solo_agents(prefix, node)
        else:
            ais, policy = self._agents(prefix, node, self.effects)
        present = self._present(prefix, node)
        ai, feedback = ais[min(present, default=0)], choice(*self._setting("feedback", *layers), FEEDBACK)
        levels = self._setting("difficulty", *layers)
        if ai.item_scale and not any(other.get("solo") for other in self.node.get("blocks") or ()):
            self.effects.used.discard(levels[0])
            self.effects.inert[levels[0]] = "each item of ai.data has its own"
        block = Block(
            name,
            whole_number(*self._setting("trials", *layers), 1, MOST_TRIALS),
            _difficulty(*levels),
            Payoffs(*(number(*self._setting(field, *payoffs), PAYOFF) for field in Payoffs._fields)),
            ai,
            policy,
            **flags,
            feedback_always=feedback == "always",
            feedback_relied=feedback != "never",
            options=self.ai.declared("OPTIONS", self.options) if self.task.includes("advice") else 2,
            advisers=tuple(ais) if self.advisers else (),
            present=present,
        )
        if "human" in node:
            changes = block_changes(f"{prefix}.human", node["human"], self._human(), block, self.effects)
            block = replace(block, human=changes)
        return block

    def _present(self, prefix: str, node: Any) -> tuple[int, ...]:
        """The numbers of the block's advisers."""
        names, own = list(self.advisers), node.get("adviser", list(self.advisers))
        if "adviser" in node and not (names and own):
            raise InputError(f"{prefix}.adviser takes one or more of the names in scenario.advisers.")
        own = own if isinstance(own, list) else [own]
        return tuple(names.index(choice(f"{prefix}.adviser", str(name), names)) for name in own)

    def _solo_agents(self, prefix: str, node: Any) -> tuple[list[Agent], Agent]:
        """A solo block has agents too, so that blocks are alike, but nothing in them takes effect."""
        if pointless := [key for key in ("ai", "adviser", "policy", "feedback") if key in node]:
            raise InputError(f"{prefix}.{pointless[0]} has no effect in a solo block.")
        agents = self._agents(prefix, node, unused := Effects())
        self.effects.absent |= dict.fromkeys([*unused.used, *unused.inert], "no block with an AI uses it")
        self.effects.absent |= unused.absent
        self.effects.unknown |= unused.unknown
        return agents

    def _agents(self, prefix: str, node: Any, effects: Effects) -> tuple[list[Agent], Agent]:
        """The block's AI, or each adviser, and its policy."""
        policy, lacking = self._policy(prefix, node.get("policy"), effects), {}
        if not (self.records_confidence or policy.model.reads("ai_confidence")):
            lacking["confidence"] = f"policy {policy.model.name} never reads the AI's confidence"
        shared = [("population.ai", population_ai(self.tree["population"], self.ai)), ("ai", self.tree["ai"])]
        of_block, ais = (f"{prefix}.ai", node.get("ai", {})), []
        for own in [(f"scenario.advisers.{name}", own) for name, own in self.advisers.items()] or [
            ("ai", {})
        ]:
            for key, settings in (own, of_block):
                if not isinstance(settings, dict) or "model" in settings:
                    raise InputError(
                        f"{key} changes the run's AI, as in {{accuracy: 0.6}}; it cannot name another."
                    )
            if self.ai.data_file and own[1].keys() & self.ai.data_file.settings:
                raise InputError(f"{own[0]}: advisers share the run's ai.{self.ai.data_file.key}.")
            ais.append(build_agent(self.ai, [*shared, own, of_block], effects, lacking, self.options)[0])
        return ais, policy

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
