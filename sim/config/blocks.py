"""Builds a scenario's blocks. What a block does not set comes from the run's own settings."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents import SelfAssessing
from ...agents.ais._ability import STANDARD_MIX
from ...agents.distributions import Array, Distribution
from ...agents.model import Model, PerCell
from ...agents.parameters import MANIPULATIONS
from ...scenarios.payoffs import STANDARD_STAKES, Payoffs
from ...scenarios.recording import Recorded
from ...scenarios.schedule import Block, Mix, Scenario
from ...scenarios.table import TrialArrays
from ...scenarios.task import Task, built_in_tasks
from ..errors import InputError
from ..io.tables.layout import PAYOFFS, SETTINGS
from .agents import Layer, refuse_unknown
from .catalogue import DIFFICULTY, PAYOFF, SCENARIO_KEYS, STAKES, find_model, find_task, require_setting
from .classes import read_classes
from .data_files import class_count
from .design import factors
from .groups import Groups, Tree
from .humans import block_changes
from .options import choice, flag, whole_number
from .partners import Partners
from .recorded import (
    ADVICE_FIRST,
    RECORDED,
    filled_from,
    kept_settings,
    read_study,
    recorded_scenario,
    refuse_other_assumptions,
    scenario_shown,
)
from .request import Request
from .schedule_checks import MOST_TRIALS, check_advisers, check_schedule
from .tables_of_fits import FROM_FIT
from .task_checks import check_task
from .usage import SettingUsage
from .values import number, parameter_value, task_setting

if TYPE_CHECKING:
    from ..io.tables.trials import TrialTable

MOST_BLOCKS = 1000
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
_OF_RECORDINGS = {"first_answers", FROM_FIT, *SETTINGS} - {"difficulty"}
_OF_THE_TABLE = ("trials", "blocks", "options", "advisers", *MANIPULATIONS)
OF_SOME_TASKS = tuple(key for task in built_in_tasks().values() for key in task.scenario_parameters)
"""The settings of the scenario that built-in tasks declare for themselves."""


def _difficulty(key: str, value: Any) -> float | PerCell | Mix:
    if isinstance(value, list) and value:
        return Mix(np.sort(np.array([number(key, level, DIFFICULTY) for level in value], dtype=np.float32)))
    checked = parameter_value(key, value, DIFFICULTY)
    if isinstance(checked, Distribution):
        from scipy.special import ndtri

        return Mix(checked.from_normal(ndtri((np.arange(QUANTILES) + 0.5) / QUANTILES)).astype(np.float32))
    return number(key, checked, DIFFICULTY)


class ScenarioBuilder:
    """Turns the composed settings into a `Scenario`, and notes in `usage` which of them had an effect."""

    def __init__(self, request: Request, tree: Tree, usage: SettingUsage, records_confidence: bool) -> None:
        self.request, self.tree, self.usage = request, tree, usage
        self.node: dict[str, Any] = tree["scenario"]
        self.task = find_task(self.node, request.groups.folder)
        known = [*SCENARIO_KEYS, *SETTINGS, FROM_FIT, *self.task.scenario_parameters]
        refuse_unknown("scenario", self.node, known)
        self.study = None if self.node.get("data") is None else read_study(self.node, self.task)
        self.ai = find_model("ai", tree["ai"], request.groups.folder, self.task)
        classes = self.node.get("classes")
        self.classes = None if classes is None else read_classes(classes, self.ai, self.study)
        self.options = self._options()
        self.records_confidence = records_confidence or self.task.reads("ai_confidence")
        for key in ("advisers", *MANIPULATIONS, *OF_SOME_TASKS):
            if key in self.node:
                require_setting(self.task, key)

    def _options(self) -> int:
        if self.study:
            return whole_number("scenario.options", self.study.options, 2, 10**6)
        options = whole_number("scenario.options", self.node.get("options"), 2, 10**6)
        if not self.classes:
            return options
        count = len(self.classes.names)
        if "scenario.options" in self.request.typed and options != count:
            raise InputError(f"scenario.options={options}, but scenario.classes names {count}. Remove it.")
        return count

    def _classes_in_files(self, blocks: list[dict[str, Any]]) -> int | None:
        """The number of classes in a replayed classifier's files, unless something else gives the options."""
        file, request = self.ai.data_file, self.request
        if not (file and self.task.names_answers) or self.study or self.classes:
            return None
        conditions = factors(request) if request.options.get("conditions") else []
        if any("scenario.options" in keys for keys in (request.typed, *conditions)):
            return None
        changes = [block.get("ai", {}) for block in blocks if not block.get("solo")]
        settings = [self.tree["ai"] | change for change in changes if isinstance(change, dict)]
        counts = sorted({count for of_ai in settings if (count := class_count(of_ai, file))})
        if len(counts) > 1:
            raise InputError(
                f"The blocks' files have {counts[0]} and {counts[-1]} classes, and a scenario has one number "
                "of options. Set scenario.options, or run each apart."
            )
        return counts[0] if counts else None

    def build(self, recorded: Recorded | None = None) -> Scenario:
        """The scenario, which replays a table if the settings name one. `recorded` spares preparing that."""
        if self.study:
            return self._recorded(self.study, recorded)
        if keys := self.node.keys() & _OF_RECORDINGS:
            raise InputError(f"scenario.{min(keys)} belongs to scenario=recorded, which replays a table.")
        if self.tree["choices"].get("policy") == "recorded":
            raise InputError("policy=recorded repeats a table's signals, so it needs scenario=recorded.")
        return self._generated()

    def _recorded(self, study: "TrialTable", recorded: Recorded | None) -> Scenario:
        typed = {".".join(key.split(".")[:2]) for key in self.request.typed}
        if self.node.get("trials") == RECORDED:
            typed.discard("scenario.options")  # The table has taken it in.
        if study.is_design and ADVICE_FIRST not in study.frame:
            typed.discard("scenario.first_answer")
        if "explanation" not in study.frame:
            typed.discard("scenario.explanation")
        settled = {"ai.accuracy", "ai.noise", *self.task.table.settled}
        if idle := typed & {*settled, *(f"scenario.{key}" for key in _OF_THE_TABLE)}:
            raise InputError(f"{min(idle)} would have no effect: the table in scenario.data settles it.")
        if self.task.standard_agents:
            self._fit_ai_to(study)
        if self.node["difficulty"] == "items":
            self.node = self.node | {"difficulty": list(STANDARD_MIX)}
        elif "scenario.difficulty" in typed and not np.isnan(study.table()["difficulty"]).any():
            raise InputError("scenario.difficulty would have no effect: the table gives it on every trial.")
        refuse_other_assumptions(study, self.node, self.tree["population"].get("source"))
        kept = kept_settings(self.node, self.tree["choices"].get("policy"), self.task)
        self.node = filled_from(study, self.node) | scenario_shown(study, self.task, self.node)
        return recorded_scenario(study, self._generated(), self._human(), kept, recorded)

    def _fit_ai_to(self, study: "TrialTable") -> None:
        """Only a confidence that the table lacks is simulated, and it is calibrated to this accuracy."""
        has_other_options = self.ai.declared("OPTIONS", self.options) != self.options
        if not self.ai.inherits(SelfAssessing) or (self.task.names_answers and has_other_options):
            raise InputError("scenario=recorded takes the AI's answers from its table. Leave ai= out.")
        accuracy = float(np.clip(study.frame["ai_correct"].mean(), 1 / self.options + 0.01, 0.99))
        self.tree = self.tree | {"ai": self.tree["ai"] | {"accuracy": accuracy}}

    def _human(self) -> Model:
        return find_model("human", self.tree["human"], self.request.groups.folder, self.task)

    def _generated(self) -> Scenario:
        nodes = self.node.get("blocks")
        nodes = [{"name": "main"}] if nodes is None else nodes
        if not (isinstance(nodes, list) and 1 <= len(nodes) <= MOST_BLOCKS):
            raise InputError(f"scenario.blocks must be a list of 1 to {MOST_BLOCKS:,} blocks.")
        for position, node in enumerate(nodes):
            name = node.get("name", position) if isinstance(node, dict) else position
            refuse_unknown(f"scenario.blocks.{name}", node, BLOCK_KEYS)
        self.options = self._classes_in_files(nodes) or self.options
        partners = Partners(
            self.request, self.tree, self.usage, self.task, self.ai, self.options, self.records_confidence
        )
        blocks = tuple(self._block(node, position, partners) for position, node in enumerate(nodes))
        first_answer = not blocks[0].advice_first
        task, answers = self._task_for(blocks), self.classes.names if self.classes else ()
        scenario = Scenario(blocks, self.options, task, None, tuple(partners.advisers), answers, first_answer)
        check_schedule(scenario)
        if not self.request.real_ai:
            check_advisers(scenario)
        scenario = replace(scenario, stated_stakes=self._stakes())
        self.usage.used.add("scenario.blocks")
        if options := self.ai.declared("OPTIONS"):
            self.usage.inert["scenario.options"] = f"{self.ai.name} always has {options}"
        else:
            self.usage.used.add("scenario.options")
        self._note_unread_settings()
        return scenario

    def _note_unread_settings(self) -> None:
        """Every block has these, but a task that stands alone may read none of them."""
        unread = self.task.unread_settings
        for key in (*self.usage.used, *(f"scenario.{name}" for name in unread)):
            path = key.split(".")
            if path[0] == "scenario" and unread & set(path[3:4] if path[1] == "blocks" else path[1:2]):
                self.usage.used.discard(key)
                self.usage.absent[key] = f"the {self.task.name} task does not read it"

    def _task_for(self, blocks: tuple[Block, ...]) -> Task:
        """Only a scenario in which a policy chooses who decides has the stages for that."""
        if not any(block.routes for block in blocks):
            return self.task
        task = self.task.under("handover")
        check_task(task)
        return task

    def _stakes(self) -> Any:
        """The unit of the payoffs, or None where each cell's payoffs are their own unit."""
        if "payoffs" not in self.task.settings:
            return STANDARD_STAKES  # which rescale nothing
        stakes = self.node.get("stakes", "own")
        if stakes is None:
            raise InputError(
                "scenario.stakes is needed, since the file's payoffs refer to other settings. Give their "
                "usual (rely_right − rely_wrong) + (self_right − self_wrong) + takeover."
            )
        return None if stakes == "own" else number("scenario.stakes", stakes, STAKES)

    def _setting(self, name: str, *layers: Layer) -> tuple[str, Any]:
        """The key and value of the block's own setting, or else of the scenario's."""
        (prefix, shared), (block_prefix, of_block) = layers
        key, value = f"{prefix}.{name}", shared.get(name)
        if name in of_block:
            self.usage.absent[key] = "every block sets its own"
            key, value = f"{block_prefix}.{name}", of_block[name]
        if value is None:
            raise InputError(f"{key} is missing. A value typed in {{...}} replaces the old one whole.")
        self.usage.used.add(key)
        return key, value

    def _task_settings(self) -> dict[str, Any] | None:
        declared, values = self.task.scenario_parameters, {}
        for name, parameter in declared.items():
            self.usage.used.add(key := f"scenario.{name}")
            if (value := self.node.get(name, parameter.default)) is not None:
                values[name] = task_setting(key, value, parameter)
        return values if declared else None

    def _block(self, node: Any, position: int, partners: Partners) -> Block:
        name = str(node.get("name", position))
        prefix = f"scenario.blocks.{name}"
        layers = ("scenario", self.node), (prefix, node)
        payoffs = [(f"{p}.payoffs", n.get("payoffs", {})) for p, n in layers]
        for layer in payoffs:
            refuse_unknown(*layer, Payoffs._fields)
        flags = {key: flag(f"{prefix}.{key}", node.get(key, False)) for key in BLOCK_FLAGS}
        if flags["solo"]:
            ais, policy = partners.solo(prefix, node)
        else:
            ais, policy = partners.team(prefix, node, self.usage)
        present = partners.present(prefix, node)
        ai, feedback = ais[min(present, default=0)], choice(*self._setting("feedback", *layers), FEEDBACK)
        levels = self._setting("difficulty", *layers)
        if ai.item_scale and not any(other.get("solo") for other in self.node.get("blocks") or ()):
            self.usage.used.discard(levels[0])
            self.usage.inert[levels[0]] = "each item of ai.data has its own"
        block = Block(
            name,
            whole_number(*self._setting("trials", *layers), 1, MOST_TRIALS),
            _difficulty(*levels),
            Payoffs(*(number(*self._setting(field, *payoffs), PAYOFF) for field in Payoffs._fields)),
            ai,
            policy,
            solo=flags["solo"],
            carry_on=flags["carry_on"],
            shuffle=flags["shuffle"],
            feedback_always=feedback == "always",
            feedback_relied=feedback != "never",
            options=self.ai.declared("OPTIONS", self.options) if self.task.names_answers else 2,
            classes=self.classes,
            advice_first=not flag("scenario.first_answer", self.node.get("first_answer", True)),
            explained=flag("scenario.explanation", self.node.get("explanation", False)),
            advisers=tuple(ais) if partners.advisers else (),
            present=present,
            task_settings=self._task_settings(),
        )
        if fault := self.task.fault_in(block):
            raise InputError(fault)
        if "human" in node:
            changes = block_changes(
                f"{prefix}.human", node["human"], self._human(), self.tree, block, self.usage
            )
            block = replace(block, human=changes)
        return block


def plain_scenario(settings: Mapping[str, Any], task: Task) -> Scenario:
    """The scenario that these settings alone give, for trials that come with no command.

    Args:
        settings: Dotted keys and their values, which must be hashable.
        task: Takes the place of the task that they name.
    """
    return replace(_plain_scenario(tuple(settings.items())), task=task)


@cache
def _plain_scenario(settings: tuple[tuple[str, Any], ...]) -> Scenario:
    request = Request("fit", {}, {}, Groups(), {})
    return ScenarioBuilder(request, request.tree(dict(settings)), SettingUsage(), False).build()


def block_for_replay(scenario: Scenario, table: TrialArrays, with_ai: Array) -> Block:
    """The block that gives whatever a table lacks, when people who were fitted in this scenario repeat it.

    Args:
        scenario: The fit's.
        table: The trials, with any payoffs filled in.
        with_ai: Marks those that had an AI.
    """
    block = scenario.scored[0]
    if not scenario.task.standard_agents:
        return replace(block, carry_on=False, shuffle=False, human={}, advisers=(), present=())
    # The partners of scenario=recorded. The table supplies all that the person sees of them.
    plain = plain_scenario({"ai": "classifier", "policy": "transparent"}, scenario.task).scored[0]
    return replace(
        plain,
        ai=block.ai if block.has_balls else plain.ai,
        difficulty=block.difficulty,
        options=block.options,
        classes=block.classes,
        explained=block.explained,
        payoffs=Payoffs(*(float(table[name][with_ai].mean()) for name in PAYOFFS)),
    )
