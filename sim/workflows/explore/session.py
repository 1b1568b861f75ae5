"""What one open page has chosen, and the run that follows from it. Needs no Solara."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ....agents.distributions import Distribution
from ....agents.model import PerCell, PerPerson
from ....agents.parameters import Parameter
from ....scenarios.payoffs import STANDARD_STAKES
from ....scenarios.schedule import Mix
from ...config.agents import declared_parameters
from ...config.catalogue import DIFFICULTY, KINDS, model_in, settings_of
from ...config.overrides import GROUPS
from ...config.plan import make_plan
from ...config.request import Request, checked_options, usable_choices
from ...config.setups import build_setup, interpolated
from ...engine.setup import Setup
from ...engine.simulate import simulate
from ...errors import InputError
from ...execution.sweep import sweep_in_memory
from ...experiments.floors import below_floor
from ...experiments.job import RunJob
from ...experiments.options import RUN
from ...experiments.trials import traced_fields, trials_table

MOST_TRIALS = 10_000
MOST_WORK = 10**9
"""People times trials: several seconds."""
_SCENARIO = {
    "scenario.trials": Parameter("trials in each block", 100, 1, 1000, integer=True),
    "scenario.difficulty": replace(DIFFICULTY, meaning="difficulty of every trial; 0 is easiest"),
}


class Slider(NamedTuple):
    parameter: Parameter
    value: float
    """The median, where it varies."""
    varies: bool
    idle: str
    """Why moving it would change nothing, if so."""


def _typical(value: Any) -> tuple[float, bool]:
    if isinstance(value, Distribution):
        return float(value.from_normal(0)), True
    if isinstance(value, PerPerson | Mix):
        return float(np.median(value.values if isinstance(value, PerPerson) else value.levels)), True
    return float(value), False


def _probe(request: Request) -> tuple[dict[str, Parameter], dict[str, str], set[str]]:
    """Every slider's parameter, why the idle ones are idle, and the typed keys that no model has."""
    tree = interpolated(request, request.tree(request.typed))
    parameters, foreign = dict(_SCENARIO), set()
    for kind in KINDS:
        model = model_in(tree, kind, request.groups.folder)
        foreign |= {f"{kind}.{name}" for name in tree[kind] if name not in settings_of(model)}
        for name, parameter in declared_parameters(model, tree["scenario"]["options"]).items():
            if parameter.default is not None or name in tree[kind]:
                parameters[f"{kind}.{name}"] = parameter
                # A default is written out, to learn whether it has an effect.
                if not any(p.replaces == name for key, p in model.parameters.items() if key in tree[kind]):
                    tree[kind].setdefault(name, parameter.default)
    zero = PerCell(np.zeros(1, np.uint64))
    _, effects = build_setup(request, tree, {"people": 1, "seed": zero, "replicate": zero}, False)
    reasons = effects.reasons
    keys = [key for key in (*parameters, *request.typed) if key in parameters or key in reasons]
    idle = {key: reasons.get(key, "it plays no part here") for key in keys if key not in effects.used}
    return parameters, idle, foreign - effects.used


@dataclass(frozen=True, eq=False)
class Condition:
    """One run of `trustsim run`, by the same code."""

    request: Request
    setup: Setup
    choices: Mapping[str, str]
    summary: pd.Series
    by_trial: pd.DataFrame
    unbelievable: bool

    @classmethod
    def of(cls, request: Request) -> "Condition":
        plan = make_plan(request)
        setup = plan.batches[0].setup
        if setup.scenario.trials > MOST_TRIALS or setup.people * setup.scenario.trials > MOST_WORK:
            raise InputError(
                f"The page takes up to {MOST_TRIALS:,} trials each, {MOST_WORK:,} in all. Use trustsim run."
            )
        result = sweep_in_memory(request, plan, RunJob(plan))
        low = not below_floor(plan, result).empty
        return cls(
            request, setup, plan.batches[0].choices, result["summary"].iloc[0], result["by_trial"], low
        )

    @property
    def command(self) -> str:
        return shlex.join(["trustsim", "run", *self.request.arguments])

    @cached_property
    def sliders(self) -> dict[str, Slider]:
        parameters, idle, _ = _probe(self.request)
        scenario, sliders = self.setup.scenario, {}
        block = scenario.scored[0]
        values: dict[str, Any] = {
            "human": self.setup.human.values,
            "ai": block.ai.values,
            "policy": block.policy.values,
            "scenario": vars(block),
        }
        for key, parameter in parameters.items():
            kind, name = key.split(".")
            value, varies = _typical(values[kind].get(name, parameter.default))
            if kind == "human" and parameter.per_point:
                # A typed value is per point of this scenario's own payoffs.
                stakes = float(scenario.stakes)
                value *= self.setup.stakes_of.get(name, stakes) / stakes
                usual = float(f"{(parameter.default or 1) * STANDARD_STAKES / stakes:.2g}")
                parameter = replace(parameter, default=usual)
            sliders[key] = Slider(parameter, value, varies, idle.get(key, ""))
        return sliders

    def trials_of(self, person: int) -> pd.DataFrame:
        simulation = simulate(self.setup, range(person - 1, person), trace=traced_fields(self.setup))
        return trials_table(simulation).to_pandas()


class Session:
    """A change that cannot run raises InputError, and leaves everything as it was."""

    def __init__(self, request: Request) -> None:
        shared = {key: request.options[key] for key in ("people", "seed")}
        typed = {key: value for key, value in request.typed.items() if key not in request.declared}
        options = checked_options(RUN, shared | {"workers": request.options["workers"]})
        self.now = Condition.of(Request("run", RUN, typed | shared, request.groups, options))
        self.baseline: Condition | None = None
        self.offered = {
            group: list(
                dict.fromkeys([*usable_choices(request.groups, group, typed), self.now.choices[group]])
            )
            for group in GROUPS
        }

    def _with(self, typed: Mapping[str, Any]) -> Request:
        """Groups first and sizes last, as people type them."""
        order = sorted(typed, key=lambda key: (key in RUN, "." in key))
        return replace(self.now.request, typed={key: typed[key] for key in order})

    def choose(self, group: str, name: str) -> None:
        """Settings carry over where the new choice has a use for them."""
        if name not in self.offered.get(group, ()):
            raise InputError(f"{group} cannot be {name!r}.")
        typed = {k: v for k, v in self.now.request.typed.items() if k != f"{group}.model"} | {group: name}
        _, idle, foreign = _probe(self._with(typed))
        self.now = Condition.of(self._with({k: v for k, v in typed.items() if k not in (*idle, *foreign)}))

    def set(self, key: str, value: float | None) -> None:
        """None goes back to what the choices give."""
        if key not in self.now.sliders:
            raise InputError(f"There is no slider {key}.")
        typed = dict(self.now.request.typed)
        if value is None:
            typed.pop(key, None)
        else:
            typed[key] = int(value) if value % 1 == 0 else float(value)
        self.now = Condition.of(self._with(typed))
