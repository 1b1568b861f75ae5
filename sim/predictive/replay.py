"""A fitted study's trials as a scenario to replay, and what its real people did on them."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Model
from ...scenarios.payoffs import Payoffs
from ...scenarios.schedule import Block, Scenario
from ..config.blocks import ScenarioBuilder
from ..config.groups import Groups
from ..config.recorded import recorded_scenario
from ..config.request import Request
from ..config.usage import SettingUsage
from ..inference.filtering import FRESH, WITH_AI
from ..inference.steps import Steps, column
from ..io.tables.layout import PAYOFFS
from ..io.tables.trials import TrialTable
from .statistics import Behaviour


@cache
def _plain_block() -> Block:
    """With the AI and policy of `scenario=recorded`. The table supplies all that the person sees of them."""
    request = Request("validate", {}, {}, Groups(), {})
    tree = request.tree({"ai": "classifier", "policy": "transparent"})
    return ScenarioBuilder(request, tree, SettingUsage(), False).build().scored[0]


@dataclass(frozen=True, eq=False)
class Replay:
    """`steps` are those of the whole `study` in this `scenario`. Arrays have a row for each of its trials."""

    study: TrialTable
    steps: Steps
    scenario: Scenario
    first_answers: bool = False
    """Whether simulated people keep the recorded ones."""

    @cached_property
    def person(self) -> Array:
        return np.repeat(np.arange(len(self.steps.people)), np.diff(self.steps.first_trial))

    @cached_property
    def with_ai(self) -> Array:
        return self.steps.table[self.steps.first_step[:-1], WITH_AI] > 0

    @cached_property
    def filled(self) -> TrialTable:
        """With the payoffs, feedback and fresh starts that a fit takes from the scenario."""
        frame, usual = self.study.frame, self.scenario.scored[0]
        named = {block.name: block for block in self.scenario.blocks}
        block, names = frame["block"].factorize()
        blocks = [named.get(str(name), usual) for name in names]
        points = np.array([np.ravel(own.points) for own in blocks], dtype=float)[block]
        always, earned = np.array([(own.feedback_always, own.feedback_relied) for own in blocks])[block].T
        feedback = np.where(always, 1, np.where(earned, column(frame, "relied"), 0))
        given = dict(zip(PAYOFFS, points.T, strict=True)) | {
            "feedback": np.where(self.with_ai, feedback, np.nan)
        }
        columns = {name: column(frame, name, own) for name, own in given.items()}
        fresh = self.steps.table[self.steps.first_step[:-1], FRESH] > 0
        return replace(self.study, frame=frame.assign(fresh=fresh, **columns))

    def recorded(self, human: Model, stakes: float) -> Scenario:
        """As `scenario=recorded` would build it. `stakes` are those that the people were fitted under."""
        task, block = self.scenario.task, self.scenario.scored[0]
        plain = _plain_block()
        block = replace(
            plain,
            ai=block.ai if block.has_balls else plain.ai,
            difficulty=block.difficulty,
            options=block.options,
            classes=block.classes,
            payoffs=Payoffs(*(float(column(self.filled.frame, n)[self.with_ai].mean()) for n in PAYOFFS)),
        )
        task = task.under("recorded")
        template = Scenario((block,), self.scenario.options, task, stakes)
        kept = {"signal", "feedback", *PAYOFFS, *(["first_answers"] if self.first_answers else [])}
        return recorded_scenario(self.filled, template, human, kept)

    @cached_property
    def _before(self) -> Array:
        """For each row, the last one with the same adviser since a fresh start, or −1."""
        pairing, rows = self.filled.table().pairing, np.flatnonzero(self.with_ai)
        rows = rows[np.argsort(pairing[rows], kind="stable")]
        before, follows = np.full(len(pairing), -1), np.diff(pairing[rows]) == 0
        before[rows[1:][follows]] = rows[:-1][follows]
        return before

    @cached_property
    def _advice(self) -> bool:
        """Whether there is a choice only where the two answers differ."""
        return self.scenario.task.names_answers or self.study.task == "advice"

    @cached_property
    def _columns(self) -> dict[str, Any]:
        table, switched = self.filled.table(), self.steps.choices
        human, ai, agreed = table["human_correct"], table["ai_correct"], table["agreed"]
        shown = np.where(table["feedback"] == 0, np.nan, ai)
        team = np.where((switched == 1) | (human == ai), ai, np.where(switched == 0, human, np.nan))
        answered = switched >= 0
        if "followed" in table:
            team, answered = table["team_correct"], table["followed"] >= 0
            switched = np.where(agreed == 1, np.nan, table["followed"])
        elif self._advice:
            agreed = np.where(np.isnan(human + ai), np.nan, (human == ai) & np.isnan(switched))
            answered |= agreed == 1
        # An outcome that was recorded after only one of the choices would be a selected sample.
        for outcome in (human := human.copy(), ai := ai.copy()):
            if any(own.any() and np.isnan(outcome[own]).all() for own in (switched == 0, switched == 1)):
                outcome[:], team = np.nan, team if "followed" in table else team * np.nan
        columns = {"human_correct": human, "self_confidence": table["self_confidence"], "agreed": agreed}
        columns |= {"switched": switched, "team_correct": team, "ai_correct": ai}
        kept = {name: np.where(answered & self.with_ai, own, np.nan) for name, own in columns.items()}
        return kept | {"shown": shown}

    @cached_property
    def real(self) -> Behaviour:
        """Only trials with an AI and a final answer count."""
        return Behaviour.of(self._columns, self._before)

    def observed(self, trace: dict[str, Array]) -> Behaviour:
        """Of simulated repeats, as (repeat, trial), with only what the real study recorded."""
        real, trace = self._columns, {"agreed": trace["human_correct"] == trace["ai_correct"]} | trace
        columns = {name: np.where(np.isnan(real[name]), np.nan, trace[name]) for name in real.keys() & trace}
        answered = (real["switched"] >= 0) | (real["agreed"] == 1)
        columns["switched"] = np.where(answered & (columns["agreed"] != 1), trace["relied"], np.nan)
        columns["shown"] = np.where(trace["feedback"] == 0, np.nan, trace["ai_correct"])
        return Behaviour.of(columns, self._before)
