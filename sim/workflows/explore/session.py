"""What one open page has changed since the start, and the run that follows from it. Needs no Solara."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ....scenarios import empirical
from ...config.blocks import FEEDBACK
from ...config.options import is_number
from ...config.overrides import GROUPS, stays_text
from ...config.plan import make_plan
from ...config.request import Request, checked_options
from ...config.values import number
from ...engine.setup import Setup
from ...engine.simulate import simulate
from ...errors import InputError
from ...execution.sweep import sweep_in_memory
from ...metrics.belief_floor import below_floor
from ...metrics.job import RunJob
from ...records.trials import traced_fields, trials_table
from ..keywords import RUN
from .menus import menus
from .scope import FEEDBACK_MENU, SCENARIO_SLIDERS, Scope, most_trials, scope_of, slider_of

Changes = Mapping[str, Any]
"""A menu's choice, where "" leaves it to the scenario, or a slider's number."""

_PEOPLE = ("human", "population")


def read_number(key: str, text: str) -> Any:
    """Returns the text itself, unless it is plainly a number."""
    if stays_text(key, text) or not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", text):
        return text
    value = float(text)
    return int(value) if value.is_integer() else value


def _refusal(key: str, value: Any, scope: Scope) -> str | None:
    """Says why these choices have no use for a setting, if they have none."""
    if reason := scope.idle.get(key) or scope.idle.get(slider_of(key)):
        return reason
    if key in scope.parameters and is_number(value):
        try:
            number(key, value, scope.parameters[key])
        except InputError:
            return f"it must be in {scope.parameters[key].bounds}"
    return None


@dataclass(frozen=True, eq=False)
class Condition:
    """The settings that a page shows, and the result that `trustsim run` gives for them."""

    changes: Changes
    request: Request
    scope: Scope
    aside: Mapping[str, str]
    """The settings that are kept for other choices, and why this one does not use them."""
    setup: Setup
    choices: Mapping[str, str]
    summary: pd.Series
    by_trial: pd.DataFrame
    unbelievable: bool
    """Whether the AI is worse than these people's model lets them believe."""

    @property
    def command(self) -> str:
        return shlex.join(["trustsim", "run", *self.request.arguments])

    def trials_of(self, person: int) -> pd.DataFrame:
        simulation = simulate(self.setup, range(person - 1, person), trace=traced_fields(self.setup))
        return trials_table(simulation).to_pandas()


class Session:
    """One open page's settings. A change that cannot run raises InputError, and changes nothing."""

    def __init__(self, request: Request) -> None:
        shared = {key: request.options[key] for key in ("people", "seed")}
        typed = {key: value for key, value in request.typed.items() if key not in request.declared}
        options = checked_options(RUN, shared | {"workers": request.options["workers"]})
        self.start = Request("run", RUN, typed | shared, request.groups, options)
        self.menus = menus(self.start)
        self._scopes: dict[str, Scope] = {}
        self.baseline: Condition | None = None
        self.now = self.run({})
        if self.now.aside:
            key, reason = next(iter(self.now.aside.items()))
            raise InputError(f"The page cannot start with {key}: {reason}.")

    def choose(self, group: str, name: str) -> None:
        """Picks from a menu. Any other menu that clashes is reset, unless it is the scenario."""
        others = [{other: ""} for other in GROUPS if other not in ("scenario", group)]
        if (group, name) == ("population", "empirical"):
            others = [{"human": empirical.DEFAULT_HUMAN}]
        if name in self.menus[group] and name not in self.start.groups.choices(group):
            name = self.start.typed.get(group, "")  # A fit brings its own model, under a name of its own.
        refusals = []
        for other in ({}, *others):
            try:
                self.now = self.run({**self.now.changes, group: name, **other})
                return
            except InputError as error:
                refusals.append(error)
        raise refusals[0]

    def set(self, key: str, text: str) -> None:
        """Sets a slider or the feedback menu. Without text, it goes back to how it started."""
        changes, (parameters, idle, _) = dict(self.now.changes), self.now.scope
        if not text:
            changes.pop(key, None)
        elif key not in (*parameters, FEEDBACK_MENU) or key in idle:
            raise InputError(f"{key} would have no effect: {idle.get(key, 'there is no such slider')}.")
        elif key == FEEDBACK_MENU:
            changes[key] = text
        else:
            changes[key] = read_number(key, text)
            number(key, changes[key], parameters[key])
        self.now = self.run(changes)

    def run(self, changes: Changes) -> Condition:
        request, scope, aside = self._request(changes)
        plan = make_plan(request)
        setup, choices = plan.batches[0].setup, plan.batches[0].choices
        if setup.scenario.trials > (most := most_trials(setup.people)):
            raise InputError(f"The page takes up to {most:,} trials a person. Use trustsim run.")
        result = sweep_in_memory(request, plan, RunJob(plan))
        summary, low = result["summary"].iloc[0], not below_floor(plan, result).empty
        return Condition(changes, request, scope, aside, setup, choices, summary, result["by_trial"], low)

    def _request(self, changes: Changes) -> tuple[Request, Scope, dict[str, str]]:
        """Changes may come from a link, so only a menu's choices and a slider's numbers get through."""
        chosen = {key: value for key, value in changes.items() if key in GROUPS}
        offered = {group: ("", *menu) for group, menu in self.menus.items()} | {FEEDBACK_MENU: FEEDBACK}
        for key, value in changes.items():
            if not (value in offered[key] if key in offered else is_number(value)):
                raise InputError(f"{key} cannot be {value!r} here. Name it when you start the explorer.")
        typed, aside = self._started_with(chosen)
        if (name := repr(typed)) not in self._scopes:
            self._scopes[name] = scope_of(replace(self.start, typed=typed))
        scope = self._scopes[name]

        moved = {key: value for key, value in changes.items() if key in (*scope.parameters, FEEDBACK_MENU)}
        strays = {key: "there is no such slider" for key in changes if key not in moved | chosen}
        typed = {key: value for key, value in typed.items() if slider_of(key) not in moved} | moved
        scope = scope.with_set([key for key, value in moved.items() if not _refusal(key, value, scope)])
        for key, value in typed.items():
            if reason := _refusal(key, value, scope):
                aside[key] = reason
        # Groups first and sizes last, as people type them.
        order = sorted((key for key in typed if key not in aside), key=lambda key: (key in RUN, "." in key))
        return replace(self.start, typed={key: typed[key] for key in order}), scope, aside | strays

    def _choices(self, typed: Mapping[str, Any]) -> dict[str, str]:
        groups = self.start.groups
        return groups.compose({key: value for key, value in typed.items() if key in groups.names})["choices"]

    def _by_the_menus(self, typed: dict[str, Any]) -> dict[str, Any]:
        """Returns the one way to type what the menus show, whatever the route to them.

        A population that follows from the human keeps the scenario's sensory noise, and a named one does not.
        So each of the two is named only where the start named it, or the menus need it.
        """
        shown, start = self._choices(typed), self.start.typed
        rest = {k: v for k, v in typed.items() if k not in _PEOPLE}
        rest |= {group: start[group] for group in _PEOPLE if start.get(group) == shown[group]}
        for named in ((), ("human",), ("population",)):
            candidate = rest | {group: shown[group] for group in named}
            with suppress(InputError):  # A fit's own model cannot be named without the fit.
                if self._choices(candidate) == shown:
                    return candidate
        return rest | {group: shown[group] for group in _PEOPLE}

    def _started_with(self, chosen: Changes) -> tuple[dict[str, Any], dict[str, str]]:
        """Returns the start's settings under other choices, and those that are left behind, with why."""
        start, aside = self.start, {}
        typed = {key: value for key, value in {**start.typed, **chosen}.items() if chosen.get(key) != ""}
        typed = self._by_the_menus(typed)
        before, after = self._choices(start.typed), self._choices(typed)
        for key, value in typed.items():
            group, _, name = key.partition(".")
            has_control = key == FEEDBACK_MENU or (key in SCENARIO_SLIDERS and is_number(value))
            stays = name == "model" or (name and group in ("scenario", "population") and not has_control)
            if stays and before[group] != after[group]:
                aside[key] = f"it belongs to {group}={before[group]}"
        return {key: value for key, value in typed.items() if key not in aside}, aside
