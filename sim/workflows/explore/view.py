"""Turns the page's events into changes of a session, and the session into what the page shows."""

from collections.abc import Mapping
from functools import lru_cache
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ....agents.parameters import Parameter
from ....agents.signals import ASK, CONFIDENT
from ....scenarios import ball_motion
from ...config.options import whole_number
from ...config.request import Request
from ...config.values import number
from ...errors import InputError, one_line
from ...experiments.trials import belief_states
from ...reports.style import COLOURS
from . import charts
from .session import Condition, Session
from .sliders import nearest, stops

CURVES = {"trust": "Trust", "reliance": "Reliance", "team_accuracy": "Team accuracy"}
_ANY = Parameter("", None, -1e12, 1e12)
_trials = lru_cache(maxsize=4)(Condition.trials_of)  # Stepping through a person's trials simulates them once.


def _shown(value: Any, style: str = ".3f") -> str:
    return "–" if pd.isna(value) else format(value, style)


class Explorer:
    def __init__(self, request: Request) -> None:
        self.session = Session(request)
        self.person = self.trial = 1
        self.error, self.revision = "", 0

    def handle(self, event: Mapping[str, Any]) -> dict[str, Any]:
        """The view after the event. It changes even when nothing else does, since the page waits for that."""
        self.error, self.revision = "", self.revision + 1
        try:
            self._apply(event["action"], event.get("key", ""), event.get("value"))
        except InputError as error:
            self.error = one_line(error)
        return self.view()

    def _apply(self, action: str, key: str, value: Any) -> None:
        session, setup = self.session, self.session.now.setup
        if action == "choose":
            session.choose(key, value)
        elif action == "slide" and key in session.now.sliders:
            values = stops(session.now.sliders[key].parameter)
            session.set(key, values[whole_number(key, value, 0, len(values) - 1)].item())
        elif action == "type":
            session.set(key, None if value in ("", None) else number(key, value, _ANY))  # pyright: ignore[reportArgumentType]
        elif action == "pin":
            session.baseline = session.now if value else None
        elif action == "person":
            self.person = whole_number("person", value, 1, setup.people)
        elif action == "trial":
            self.trial = whole_number("trial", value, 1, setup.scenario.trials)
        self.trial = min(self.trial, session.now.setup.scenario.trials)

    def view(self) -> dict[str, Any]:
        now, baseline = self.session.now, self.session.baseline
        points = now.setup.scenario.scored[0].points
        return {
            "revision": self.revision,
            "error": self.error,
            "people": now.setup.people,
            "groups": self._groups(),
            "charts": self._charts(),
            "alone": {name: _shown(now.summary[f"{name}_accuracy"]) for name in ("human", "ai")},
            "payoffs": {name: f"{value:g}" for name, value in points._asdict().items()},
            "unbelievable": now.unbelievable,
            "command": now.command,
            "baseline": baseline and baseline.command,
            "follow": self._follow(),
        }

    def _groups(self) -> list[dict[str, Any]]:
        now = self.session.now
        sliders = [
            {
                "key": key,
                "meaning": f"{slider.parameter.meaning}; {slider.parameter.bounds}",
                "position": nearest(slider.parameter, slider.value),
                "last": len(stops(slider.parameter)) - 1,
                "value": "" if slider.varies else f"{slider.value:.6g}",
                "changed": key in now.request.typed,
                "idle": slider.idle,
            }
            for key, slider in now.sliders.items()
        ]
        return [
            {
                "name": group,
                "chosen": now.choices[group],
                "choices": [{"value": name, "text": Path(name).name} for name in self.session.offered[group]],
                "sliders": [slider for slider in sliders if slider["key"].startswith(f"{group}.")],
            }
            for group in ("scenario", "ai", "policy", "human", "population")
        ]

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

    def _follow(self) -> dict[str, Any]:
        now = self.session.now
        trials = _trials(now, self.person)
        row, count = trials.iloc[self.trial - 1].to_dict(), len(trials)
        beliefs = ("trust", *belief_states(now.setup.human.model)) if not isnan(row["relied"]) else ()
        dots = charts.path(trials["confidence_in_ai"], count, joined=False)
        line = charts.path(trials["trust"], count)
        chart = {
            "name": "person",
            "title": f"Person {self.person:,}",
            "lines": [{"kind": "confidence_in_ai", "path": dots}, {"kind": "trust", "path": line}],
            "cursor": float(charts.across(self.trial, count)),
            **charts.frame(trials["block"].tolist(), count),
        }
        scenario, seed = now.setup.scenario, (now.request.options["seed"], self.person, self.trial)
        has_balls = scenario.options == ball_motion.BALLS and scenario.scored[0].ai.data is None
        return {
            "person": self.person,
            "trial": self.trial,
            "trials": count,
            "story": _story(row, {name: row[name] for name in beliefs}),
            "chart": chart,
            "balls": _balls(row["difficulty"], seed) if has_balls else [],
        }


def _balls(difficulty: float, seed: tuple[int, ...]) -> list[dict[str, Any]]:
    balls = ball_motion.draw_balls(difficulty, np.random.default_rng(seed))
    seconds = float(balls.arrivals.min())
    return [
        {
            "start": balls.starts[at].tolist(),
            "end": balls.positions(seconds)[at].tolist(),
            "seconds": seconds,
            "radius": float(balls.radii[at]),
            "colour": COLOURS[at],
            "first": at == balls.first,
        }
        for at in range(ball_motion.BALLS)
    ]


def _story(row: Mapping[str, Any], beliefs: Mapping[str, float]) -> list[tuple[str, str]]:
    right = {1: "right", 0: "wrong"}
    lines = [
        ("Difficulty", f"{row['difficulty']:.2f}"),
        ("Own answer", f"{right[row['human_correct']]}, confidence {row['self_confidence']:.2f}"),
    ]
    if not beliefs:
        return [*lines, ("AI", "none: this is a solo trial")]
    signal, unseen = float(row["signal"]), "" if row["feedback"] else ", no feedback"
    words = {ASK: "“I need assistance”", CONFIDENT: "“I do not need assistance”"}
    return [
        *lines,
        ("AI's answer", f"{right[row['ai_correct']]}, confidence {row['ai_confidence']:.2f}"),
        ("AI says", "nothing" if isnan(signal) else words.get(signal, f"“{signal:.0%} sure”")),
        ("Confidence in the AI", f"{row['confidence_in_ai']:.2f}, so P(rely) is {row['p_rely']:.2f}"),
        ("Choice", "relies on the AI" if row["relied"] else "keeps their own answer"),
        ("Result", f"{right[row['team_correct']]}, scoring {row['score']:+g}{unseen}"),
        ("Afterwards", ", ".join(f"{name} {value:.3g}" for name, value in beliefs.items())),
    ]
