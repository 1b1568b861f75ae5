"""The Mesa agents. They hold no equations: their fields are the engine's columns, read and set by name."""

from typing import Any

import mesa

from ...errors import InputError, suggest
from .cohort import Cohort


class _Fields:
    """A model's parameters and state as attributes."""

    cohort: Cohort
    index: int
    kind: str

    @property
    def beliefs(self) -> dict[str, float]:
        """What the agent carries from trial to trial."""
        return self._read(self.cohort.agent(self.kind, self.index).model.state)

    @property
    def parameters(self) -> dict[str, float]:
        return self._read(self.cohort.agent(self.kind, self.index).model.parameters)

    def set(self, **values: float) -> None:
        """As assignment does, but also for a field whose name Mesa uses, such as `step` or `pos`."""
        for name, value in values.items():
            if name not in self._settable():
                raise InputError(f"The {self.kind} has no {name} to set. {suggest(name, self._settable())}")
            self.cohort.write(self.kind, self.index, name, value)

    def _read(self, names: Any) -> dict[str, float]:
        return {name: self.cohort.read(self.kind, self.index, name) for name in names}

    def _settable(self) -> tuple[str, ...]:
        # Mesa sets its own attributes before there is an index, and unpickling asks before there is anything.
        return self.cohort.fields(self.kind, self.index) if "index" in vars(self) else ()

    def __getattr__(self, name: str) -> Any:
        if name in (known := self._settable()):
            return self.cohort.read(self.kind, self.index, name)
        raise AttributeError(f"{type(self).__name__} has no {name}. {suggest(name, known) if known else ''}")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._settable() and name not in vars(self):
            self.set(**{name: value})
        else:
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._settable()]


class PolicyFields(_Fields):
    """What an AI tells people, as `ai.policy`."""

    kind = "policy"

    def __init__(self, cohort: Cohort, index: int) -> None:
        self.cohort, self.index = cohort, index


class AIAgent(_Fields, mesa.Agent):
    """An AI and its policy. People who are given the same one share its state, and each meets it in turn."""

    kind = "ai"

    def __init__(self, model: mesa.Model, cohort: Cohort) -> None:
        index = cohort.claim("ai")
        super().__init__(model)
        self.policy, self.cohort, self.index = PolicyFields(cohort, index), cohort, index


class HumanAgent(_Fields, mesa.Agent):
    """The cohort's next simulated person. Without `ai`, they get an AI of their own, as in `run`.

    Beliefs, parameters and the columns of the last trial are attributes: `sigma_ai`, `beta0`, `relied`.
    """

    kind = "human"

    def __init__(self, model: mesa.Model, cohort: Cohort, ai: AIAgent | None = None) -> None:
        index = cohort.claim("human")
        super().__init__(model)
        self.cohort, self.index = cohort, index
        self.ai = ai or AIAgent(model, cohort)

    @property
    def person(self) -> int:
        return self.index + 1

    @property
    def trust(self) -> float:
        """Their trust in their present AI. It follows from their beliefs, which can be set."""
        if "trust" not in self.cohort.task.fields:
            raise AttributeError("trust")
        return self.cohort.read("human", self.index, "trust")

    @property
    def beliefs(self) -> dict[str, float]:
        """The task's fields about their present AI, such as trust, and then the model's state."""
        about_ai = [name for name, field in self.cohort.task.fields.items() if field.relational]
        return self._read(about_ai) | super().beliefs

    @property
    def last_trial(self) -> dict[str, Any]:
        """Their latest row of the trials table. Empty before the first."""
        return self.cohort.last_trials[self.index]

    @property
    def finished(self) -> bool:
        return self.cohort.finished(self.index)

    def step(self, **given: Any) -> None:
        """Does the next trial. Any field may be given, such as `ai_correct`, and the rest follows."""
        if self.ai.cohort is not self.cohort:
            raise InputError("A person and their AI must come from the same Cohort.")
        self.cohort.step([self.index], [self.ai.index], given)

    def witness(self, trial: dict[str, Any], ai: AIAgent | None = None) -> None:
        """Learns from another's `last_trial` as from their own. One without feedback teaches nothing.

        It tells them about `ai`, by default their own.
        """
        present, self.ai = self.ai, ai or self.ai
        try:
            self.cohort.witness(self.index, trial)
        finally:
            self.ai = present

    def __getattr__(self, name: str) -> Any:
        if "index" in vars(self) and name in self.cohort.columns and name not in self._settable():
            return self.last_trial.get(name)
        return super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if "index" in vars(self) and name in self.cohort.columns and name not in self._settable():
            raise AttributeError(f"{name} is a column of the trials table, and cannot be set.")
        if name == "ai" and isinstance(value, AIAgent) and value.cohort is self.cohort:
            self.cohort.face(self.index, value.index)
        super().__setattr__(name, value)
