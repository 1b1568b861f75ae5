"""The Mesa model that gives the same trials as `run`, and a collector for anyone's own."""

from functools import partial
from typing import Any

import mesa

from ...errors import InputError
from .agents import AIAgent, HumanAgent
from .cohort import Cohort


def _humans(model: Any) -> list[HumanAgent]:
    return [agent for agent in model.agents if isinstance(agent, HumanAgent)]


def _cell(column: str, human: HumanAgent) -> Any:
    return human.last_trial.get(column)


def _mean(column: str, model: Any) -> float:
    values = [value for human in model.agents if (value := human.last_trial[column]) == value]
    return sum(values) / len(values) if values else float("nan")


class _HumansOnly:
    """A model whose `agents` are the people who have done a trial."""

    def __init__(self, model: Any) -> None:
        self._model = model
        started = [human for human in _humans(model) if human.last_trial]
        done = [human.cohort.done[human.index] for human in started]
        latest = max(done, default=0)
        # Someone whose recording has ended has no more rows.
        self.agents = [
            human for human, count in zip(started, done, strict=True) if count == latest or not human.finished
        ]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)


class TrialCollector(mesa.DataCollector):
    """Agent variables are the trials table's columns, a row a person. Model variables are `by_trial`'s."""

    def __init__(self, cohort: Cohort) -> None:
        super().__init__(
            model_reporters={curve: partial(_mean, column) for curve, column in cohort.task.curves.items()},
            agent_reporters={column: partial(_cell, column) for column in cohort.columns},
        )

    def collect(self, model: Any) -> None:
        if hasattr(self, "_collection_steps"):
            return super().collect(_HumansOnly(model))
        # Mesa 3.3's batch_run finds model and agent records by one number, so key both by position.
        earlier, self._agent_records = self._agent_records, {}
        super().collect(_HumansOnly(model))
        (earlier[len(earlier)],) = self._agent_records.values()
        self._agent_records = earlier
        return None


class TrustModel(mesa.Model):
    """Takes the overrides of `run`, for one condition. A step is one trial for everyone."""

    def __init__(self, *overrides: Any, rng: int | None = None, **settings: Any) -> None:
        """`rng` is Mesa's name for `seed`, which `batch_run` passes."""
        if rng is not None and settings.setdefault("seed", rng) != rng:
            raise InputError("rng is another name for seed. Give one of them.")
        self.cohort = Cohort(*overrides, **settings)
        super().__init__(rng=self.cohort.seed)
        # People first, so that a person's AgentID is their number.
        waiting: Any = object()  # Stands in for each AI until it is made.
        humans = [HumanAgent(self, self.cohort, waiting) for _ in range(self.cohort.people)]
        for human in humans:
            human.ai = AIAgent(self, self.cohort)
        self.datacollector = TrialCollector(self.cohort)

    @property
    def humans(self) -> list[HumanAgent]:
        return _humans(self)

    @property
    def ais(self) -> list[AIAgent]:
        return [agent for agent in self.agents if isinstance(agent, AIAgent)]

    def step(self) -> None:
        """Does what each human's `step` would, but many at a time."""
        humans = [human for human in self.humans if not human.finished] or self.humans
        self.cohort.step([human.index for human in humans], [human.ai.index for human in humans])
        self.datacollector.collect(self)
        self.running = not all(human.finished for human in humans)
