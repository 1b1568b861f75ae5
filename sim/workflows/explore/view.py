"""Turns the page's events into changes of a session, and the session into what the page shows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import pandas as pd

from ...config.blocks import FEEDBACK
from ...config.options import whole_number
from ...config.overrides import GROUPS, as_text
from ...config.request import Request
from ...errors import InputError, one_line
from . import charts
from .following import follow, trials_of
from .scope import FEEDBACK_MENU
from .session import Session, read_number
from .sliders import parameter_in, slider, stops

CURVES = {"trust": "Trust", "reliance": "Reliance", "team_accuracy": "Team accuracy"}
_FEEDBACK_TEXTS = {"relied": "only after relying"}


def _shown(value: Any, style: str = ".3f") -> str:
    return "–" if pd.isna(value) else format(value, style)


class Explorer:
    def __init__(self, request: Request, address: str = "") -> None:
        self.session = Session(request)
        self.person = self.trial = 1
        self.revision = 0
        self.refusals: dict[str, str] = {}
        """By control. One stays until that control is used again, or it is dismissed."""
        if address:
            self._attempt("open", "The address", address)

    def handle(self, event: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the view after the event.

        It changes even when nothing else does, since the page waits for that.
        """
        self.revision += 1
        self._attempt(event["action"], event["key"], str(event["value"]).strip())
        return self.view()

    def _attempt(self, action: str, key: str, text: str) -> None:
        self.refusals.pop(key, None)
        try:
            self._apply(action, key, text)
        except InputError as error:
            self.refusals[key] = one_line(error)
        self.trial = min(self.trial, len(trials_of(self.session.now, self.person)))

    def _apply(self, action: str, key: str, text: str) -> None:
        session, now = self.session, self.session.now
        if action == "open":
            self._open(text)
        elif action == "choose" and key in session.menus:
            session.choose(key, text)
        elif action == "slide" and key in now.scope.parameters:
            values = stops(parameter_in(now, key))
            session.set(key, str(values[whole_number(key, read_number(key, text), 0, len(values) - 1)]))
        elif action == "type" and key == "person":
            self.person = whole_number(key, read_number(key, text), 1, now.setup.people)
        elif action in ("type", "choose"):
            session.set(key, text)
        elif action == "step":
            self.trial = whole_number(key, read_number(key, text), 1, now.setup.scenario.trials)
        elif action == "pin":
            session.baseline = now if text else None
        elif action == "restart":
            session.now, self.refusals = session.run({}), {}

    def _open(self, address: str) -> None:
        """Takes all of the state in an address, or none of it."""
        now, pinned, session = {}, {}, self.session
        for key, text in parse_qsl(address, keep_blank_values=True):
            name = key.removeprefix("baseline.")
            (now if name == key else pinned)[name] = text if name in GROUPS else read_number(name, text)
        person = whole_number("person", now.pop("person", 1), 1, session.now.setup.people)
        trial = whole_number("trial", now.pop("trial", 1), 1, 10**9)
        baseline = session.run(pinned) if now.pop("baseline", None) or pinned else None
        session.now = session.run(now)
        session.baseline, self.person, self.trial = baseline, person, trial

    def _address(self) -> str:
        state, baseline = dict(self.session.now.changes), self.session.baseline
        if baseline:
            state |= {"baseline": 1} | {f"baseline.{key}": value for key, value in baseline.changes.items()}
        place = {"person": self.person, "trial": self.trial}
        return urlencode(state | {key: value for key, value in place.items() if value != 1})

    def view(self) -> dict[str, Any]:
        now, baseline = self.session.now, self.session.baseline
        scenario, settings = now.setup.scenario, {**self.session.start.typed, **now.changes}
        points = {} if scenario.recorded else scenario.scored[0].points._asdict()
        return {
            "revision": self.revision,
            "refusals": dict(self.refusals),
            "address": self._address(),
            "changed": bool(now.changes),
            "people": now.setup.people,
            "groups": self._groups(),
            "feedback": self._feedback(),
            "charts": self._charts(),
            "alone": {name: _shown(now.summary[f"{name}_accuracy"]) for name in ("human", "ai")},
            "switched": _shown(now.summary["switch_rate"]) if "switch_rate" in now.summary else "",
            "payoffs": {name: f"{value:g}" for name, value in points.items()},
            "aside": [f"{key}={as_text(settings[key])} ({reason})" for key, reason in now.aside.items()],
            "unbelievable": now.unbelievable,
            "command": now.command,
            "baseline": baseline and baseline.command,
            "follow": follow(now, self.person, self.trial),
        }

    def _groups(self) -> list[dict[str, Any]]:
        now = self.session.now
        return [
            {
                "name": group,
                "chosen": now.choices[group],
                "meaning": menu.get(now.choices[group], ""),
                "choices": [{"value": name, "text": Path(name).name, "meaning": menu[name]} for name in menu],
                "sliders": [slider(now, key) for key in now.scope.parameters if key.startswith(f"{group}.")],
            }
            for group, menu in self.session.menus.items()
        ]

    def _feedback(self) -> dict[str, Any] | None:
        now = self.session.now
        if now.setup.scenario.recorded:
            return None
        return {
            "key": FEEDBACK_MENU,
            "meaning": "when the person is shown whether the AI was right",
            "chosen": now.request.tree(now.request.typed)["scenario"]["feedback"],
            "choices": [{"value": name, "text": _FEEDBACK_TEXTS.get(name, name)} for name in FEEDBACK],
            "changed": FEEDBACK_MENU in now.changes,
            "idle": now.scope.idle.get(FEEDBACK_MENU, ""),
        }

    def _charts(self) -> list[dict[str, Any]]:
        now, baseline = self.session.now, self.session.baseline
        trials = max(len(condition.by_trial) for condition in (now, baseline) if condition)
        frame = charts.frame(now.by_trial["block"].tolist(), trials)
        return [
            {
                "name": name,
                "title": title,
                "meaning": now.setup.scenario.task.metrics[name].meaning,
                "mean": _shown(now.summary[name]),
                "se": _shown(now.summary[f"{name}_se"], ".4f"),
                "change": baseline and _shown(now.summary[name] - baseline.summary[name], "+.3f"),
                "lines": [
                    {"kind": kind, "path": charts.path(condition.by_trial[name], trials)}
                    for kind, condition in (("baseline", baseline), ("now", now))
                    if condition
                ],
                **frame,
            }
            for name, title in CURVES.items()
        ]
