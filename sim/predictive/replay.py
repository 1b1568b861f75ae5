"""A fitted study's trials as a scenario to replay, and what its real people did on them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace

import numpy as np

from ...agents.distributions import Array
from ...agents.model import Model
from ...scenarios.items import EACH_REPEAT, USUAL_SDS
from ...scenarios.observations import Decision, Given
from ...scenarios.schedule import Scenario
from ...scenarios.statistics import Behaviour, Sample
from ...scenarios.table import TrialArrays
from ...scenarios.task import Task
from ..config.blocks import block_for_replay
from ..config.items import ItemSds, with_recorded_items
from ..config.recorded import recorded_scenario
from ..inference.filtering import FRESH, WITH_AI
from ..inference.steps import Steps, blocks_of, column, field_values
from ..io.tables.trials import TrialTable
from .statistics import values_of


@dataclass(frozen=True, eq=False)
class Replay:
    """`steps` are those of the whole `study` in this `scenario`. Arrays have a row for each of its trials."""

    study: TrialTable
    steps: Steps
    scenario: Scenario
    first_answers: bool = False
    """Whether simulated people keep the recorded ones."""

    @property
    def task(self) -> Task:
        return self.scenario.task

    @cached_property
    def person(self) -> Array:
        return np.repeat(np.arange(len(self.steps.people)), np.diff(self.steps.first_trial))

    @cached_property
    def with_ai(self) -> Array:
        return self.steps.table[self.steps.first_step[:-1], WITH_AI] > 0

    @cached_property
    def responded(self) -> Array:
        """Marks the trials on which the person gave the task's response."""
        return ~np.isnan(self.steps.choices)

    @cached_property
    def filled(self) -> TrialTable:
        """The study with the fresh starts that a fit takes from the scenario, and the empty cells too."""
        task, frame, table = self.task, self.study.frame, self.study.table()
        values = field_values(table, task, *blocks_of(frame, self.scenario))
        row, columns = SimpleNamespace(**values | {name: table[name] for name in task.observed(Decision)}), {}
        for name, given in task.observed(Given).items():
            if given.otherwise:
                columns[name] = column(frame, name, np.where(self.with_ai, given.otherwise(row), np.nan))
            elif task.fields[name].setting:
                columns[name] = values[name]
        fresh = self.steps.table[self.steps.first_step[:-1], FRESH] > 0
        return replace(self.study, frame=frame.assign(fresh=fresh, **columns))

    @cached_property
    def _table(self) -> TrialArrays:
        return replace(self.filled.table(), options=self.scenario.scored[0].options)

    def recorded(self, human: Model, stakes: float, item_sds: ItemSds = USUAL_SDS) -> Scenario:
        """The scenario as `scenario=recorded` builds it, for people who were fitted under these stakes.

        Each repeat of the study draws its items' ease and pull anew.
        """
        block = block_for_replay(self.scenario, self._table, self.with_ai)
        template = Scenario((block,), self.scenario.options, self.task.under("recorded"), stakes)
        kept = {*self.task.observed(Given), *(["first_answers"] if self.first_answers else [])}
        return with_recorded_items(
            recorded_scenario(self.filled, template, human, kept), item_sds, EACH_REPEAT
        )

    @cached_property
    def real(self) -> Behaviour:
        """What the real people did."""
        return self.task.table.real_behaviour(self._table, self.with_ai)

    def observed(self, trace: Mapping[str, Array]) -> Behaviour:
        """What simulated repeats did, as far as the real study recorded it. `trace` is (repeat, trial)."""
        return self.task.table.simulated_behaviour(self._table, self.real, trace)

    def statistics(self, behaviour: Behaviour, rows: Array) -> dict[str, Array]:
        """Each of the task's statistics in each repeat, over these rows."""
        return values_of(self.task.statistics, Sample(behaviour, self.person, rows))
