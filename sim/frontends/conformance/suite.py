"""`check_model`: puts one human, AI, policy or task through a fixed study, and reports on each check."""

from collections.abc import Iterator, Mapping
from math import isfinite
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ....agents.model import declarations
from ....agents.parameters import Parameter
from ....agents.signals import SILENT
from ....scenarios.fields import Field
from ...config.catalogue import KINDS, find_task
from ...config.model_checks import REQUIRED_HOOK
from ...config.overrides import Each
from ...config.plan import make_plan
from ...config.plugins import read_plugin
from ...config.request import first
from ...config.task_checks import TASK_NAMES
from ...engine.compiling.scope import is_users
from ...engine.setup import Setup
from ...engine.simulate import simulate
from ...engine.stages import Call, agents_of
from ...errors import InputError
from ...workflows import request_for
from ..mesa.cohort import Cohort
from .replay import PythonTwin

PEOPLE, TRIALS, REPLAYED = 200, 30, 6
MOST_DIFFERING = 0.02
"""The share of calls on which rounding may put the two forms on opposite sides of a threshold."""
_ROUNDING = 1e-5
"""How far single precision may take a share beyond 0 or 1."""
_STUDY = {
    "seed": 1,
    "people": PEOPLE,
    "population": "wide",
    "scenario.trials": TRIALS,
    "scenario.blocks": [
        {"name": "first"},
        {"name": "sparse", "carry_on": True, "feedback": "relied"},
        {"name": "afresh", "difficulty": [0, 1]},
    ],
}
_PLAIN_BLOCKS = [{"name": "first"}, {"name": "later", "carry_on": True}, {"name": "afresh"}]
"""For a task that may read neither difficulty nor feedback."""


def check_model(*overrides: Any, **settings: Any) -> pd.DataFrame:
    """Checks the model or task named first, as in `check_model("my.py")` or `check_model("policy=cue")`.

    Further overrides of `run` set what it needs, such as a data file. Raises InputError at the first
    failure. Otherwise returns a row for each check. Its result is `passed`, or `note` for something odd
    that may be intended.
    """
    if overrides and isinstance(overrides[0], str | PathLike) and "=" not in str(overrides[0]):
        path, *rest = overrides
        defined = vars(read_plugin("model", str(path), None).module)
        signs = dict.fromkeys(TASK_NAMES, "scenario.task") | {
            hook: kind for kind, hook in REQUIRED_HOOK.items()
        }
        kind = next((kind for name, kind in signs.items() if name in defined), None)
        if kind is None:
            raise InputError(f"{path} defines none of {', '.join(signs)}, so it is not a model or a task.")
        overrides = ({kind: str(path)}, *rest)
    suite = _Suite([*overrides, settings])
    checks = (
        suite.agrees_with_python,
        suite.stays_in_range,
        suite.is_repeatable,
        suite.works_at_bounds,
        suite.behaves_as_its_kind,
    )
    return pd.DataFrame([row for check in checks for row in check()], columns=["check", "result", "detail"])


def _row(check: str, passed: Any, note: str, detail: str = "") -> tuple[str, str, str]:
    return (check, "passed", detail) if passed else (check, "note", note)


def _is_legal(values: Array, field: Field | None) -> Array:
    """Marks the values that a column may hold. With no field, they are a model's state."""
    if field is None:
        return ~np.isnan(values)
    if field.kind not in ("flag", "share"):
        return np.ones(values.shape, dtype=bool)
    return ((values >= -_ROUNDING) & (values <= 1 + _ROUNDING)) | (values == field.empty)


class _Suite:
    """Each public method is a check, which yields rows of the result or raises InputError."""

    def __init__(self, arguments: list[Any]) -> None:
        asked = request_for("run", arguments)
        typed = asked.typed
        if typed.get("scenario") == "recorded" or "scenario.data" in typed:
            raise InputError("check_model runs a study of its own. Use scenario=advice in place of a table.")
        self.kind = next((key.partition(".")[0] for key in typed if key.partition(".")[0] in KINDS), "")
        self.is_task = not self.kind and bool({"scenario.task", "scenario.metrics"} & typed.keys())
        if self.is_task:
            self.kind = "human"  # whose parameters a task adds to
        if not self.kind:
            raise InputError(
                'Name the model to check, as in check_model("my.py") or check_model("policy=cue").'
            )
        tree = asked.tree({key: first(value) for key, value in typed.items()})
        self.task = task = find_task(tree["scenario"], asked.groups.folder)
        self.outputs = {
            name: field for name, field in task.fields.items() if field.column and not field.formula
        }
        partner = {"human": {"policy": "fixed"}, "ai": {"policy": "transparent"}, "policy": {}}[self.kind]
        study = _STUDY | partner if task.standard_agents else _STUDY | {"scenario.blocks": _PLAIN_BLOCKS}
        self.request = request_for("run", [{k: v for k, v in study.items() if k not in typed}, *arguments])
        if any(isinstance(value, Each) for value in self.request.typed.values()):
            raise InputError("check_model takes one model with one value for each setting, and no sweep.")
        self.setup = self._setup()
        agents = agents_of(self.setup.human, self.setup.scenario.scored[0])
        if self.kind not in agents:
            raise InputError(f"Every block is solo, so the {self.kind} would never run. Give one an AI.")
        self.agent = agents[self.kind]
        self.model = self.agent.model
        self.checked = self.setup.scenario.task.layers[-1] if self.is_task else self.model.sources[-1]

    def _setup(self, changes: Mapping[str, Any] = {}) -> Setup:
        return make_plan(self.request.overriding(changes), True, strict=False).batches[0].setup

    def _trace(self, changes: Mapping[str, Any] = {}, people: range | None = None) -> dict[str, Array]:
        prefix = "" if self.kind == "human" else f"{self.kind}."
        columns = [*self.outputs, *(prefix + name for name in self.model.state)]
        setup = self._setup(changes) if changes else self.setup
        try:
            trace = simulate(setup, people or range(setup.people), trace=columns).trace
        except InputError as error:
            raise InputError(f"{error} {self._where(changes)}".strip()) from None
        for name, values in trace.items():
            if not (legal := _is_legal(values, self.outputs.get(name))).all():
                raise self._failure(f"{name} reached {values[~legal][0]:.6g}. {self._where(changes)}")
        return trace

    def _where(self, changes: Mapping[str, Any]) -> str:
        return " ".join(
            f"This is with {key}={value:.10g}, which its bounds allow." for key, value in changes.items()
        )

    def _failure(self, message: str) -> InputError:
        return InputError(f"{self.checked.name}: {message}".strip())

    def _is_checked(self, call: Call) -> bool:
        return is_users(call.stage.function) if self.is_task else call.model == self.model

    def agrees_with_python(self) -> Iterator[tuple[str, str, str]]:
        replay = PythonTwin(self._is_checked, REPLAYED)
        cohort, everyone = Cohort(self._setup({"people": REPLAYED}), watcher=replay), range(REPLAYED)
        for _ in range(cohort.trials):
            cohort.step(everyone, everyone)
        for stage, differing in replay.differences.items():
            if len(differing) > MOST_DIFFERING * replay.calls[stage]:
                name, python, compiled = differing[0]
                raise self._failure(
                    f"in {len(differing)} of {replay.calls[stage]} calls of the step `{stage}`, single "
                    f"precision changes the result: {name} is {compiled:.6g}, and {python:.6g} in Python. "
                    "Look for a difference of nearly equal numbers, or a number beyond 1e±38."
                )
        yield _row("compiled as written", True, "", f"{replay.calls.total():,} calls agree with plain Python")

    def stays_in_range(self) -> Iterator[tuple[str, str, str]]:
        self.usual, trials = self._trace(), self.setup.people * self.setup.scenario.trials
        yield _row("results in range", True, "", f"{trials:,} trials")

    def is_repeatable(self) -> Iterator[tuple[str, str, str]]:
        last = self.setup.people - 1
        for name, values in self._trace(people=range(last, last + 1)).items():
            if not np.array_equal(values[0, 0], self.usual[name][0, last], equal_nan=True):
                raise self._failure(f"a person's {name} depends on who else is simulated, or on the run.")
        yield _row("repeatable", True, "", "a person gives the same trials alone as among others")

    def _added_parameters(self) -> dict[str, Parameter]:
        shared = declarations(
            tuple(
                layer
                for layer in self.model.layers
                if self.checked not in (layer, getattr(layer, "root", None))
            ),
            Parameter,
        )
        return {name: added for name, added in self.model.parameters.items() if added != shared.get(name)}

    def works_at_bounds(self) -> Iterator[tuple[str, str, str]]:
        for name, parameter in self._added_parameters().items():
            # An open end has no last value that single precision can tell from the end itself.
            step = 1 if parameter.integer else 1e-3 * min(parameter.high - parameter.low, 1)
            low, high = parameter.low + step * parameter.open_low, parameter.high - step * parameter.open_high
            if (self.kind, name) == ("ai", "accuracy"):
                low = max(low, 1 / self.model.declared("OPTIONS", self.setup.scenario.options) + step)
            ends = [
                end if isfinite(end) else (parameter.default or 0) + far
                for end, far in ((low, -10), (high, 10))
            ]
            lowest, highest = (self._trace({f"{self.kind}.{name}": end}) for end in ends)
            matters = any(
                not np.array_equal(lowest[name], highest[name], equal_nan=True) for name in self.outputs
            )
            span = f"from {ends[0]:g} to {ends[1]:g}"
            yield _row(
                f"parameter {name}", matters, f"changed nothing {span}", f"in range, and matters, {span}"
            )

    def behaves_as_its_kind(self) -> Iterator[tuple[str, str, str]]:
        if not self.task.standard_agents:
            return
        if self.kind == "human":
            late = {
                accuracy: self._trace({"ai.accuracy": accuracy})["belief"][..., TRIALS // 2 : TRIALS].mean()
                for accuracy in (0.55, 0.95)
            }
            detail = f"belief settles at {late[0.55]:.2f} in a 55% AI, and {late[0.95]:.2f} in a 95% one"
            yield _row("learns", late[0.95] > late[0.55], detail, detail)
        if self.kind == "policy" and not self.model.declared("SIGNALS", True):
            if (self.usual["signal"] != SILENT).any():
                raise self._failure("it declares SIGNALS = False, and yet it signals.")
            yield _row("silent as declared", True, "")
        if self.kind == "ai":
            yield from self._ai()

    def _ai(self) -> Iterator[tuple[str, str, str]]:
        if "accuracy" in self.agent.values:
            for wanted in (0.65, 0.9):
                right = self._trace({"ai.accuracy": wanted})["ai_correct"][0, :, :TRIALS].mean(axis=1)
                if abs(right.mean() - wanted) > 5 * right.std() / np.sqrt(len(right)):
                    raise self._failure(
                        f"with ai.accuracy={wanted} it is right {right.mean():.1%} of the time. Make "
                        "`answer` follow me.accuracy, or define `assess`, which removes that parameter."
                    )
                yield _row(f"accuracy {wanted}", True, "", f"right {right.mean():.1%} of the time")
        right, confidence = self.usual["ai_correct"] == 1, self.usual["ai_confidence"]
        informed = 0 < right.mean() < 1 and confidence[right].mean() > confidence[~right].mean()
        yield _row("surer when right", informed, "its confidence is no higher when it is right")
        ignored = "ai.error_correlation cannot act, because `answer` does not read trial.noise"
        # Where the AI brings items to deal, the task works its noise out from their outcomes.
        brings_items = bool(self.model.data_file and self.model.data_file.dealt)
        yield _row("shares errors", brings_items or self.model.reads("noise"), ignored)
