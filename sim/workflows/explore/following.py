"""One simulated person's trials: what they and the AI answered, and where they relied and erred."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ....agents.model import Model
from ....agents.signals import ASK, CONFIDENT
from ....scenarios import ball_motion
from ...reports.glossary import without_symbols
from ...reports.style import COLOURS
from . import charts
from .session import Condition

trials_of = lru_cache(maxsize=4)(Condition.trials_of)
"""Cached, so that stepping through a person's trials simulates them once."""


def follow(now: Condition, person: int, trial: int) -> dict[str, Any]:
    """Returns what the page shows of one person, at one of their trials."""
    trials, scenario = trials_of(now, person), now.setup.scenario
    row, count = trials.iloc[trial - 1].dropna().to_dict(), len(trials)
    has_balls = scenario.scored[0].ai.model.defines("runner_up") and not scenario.recorded
    dots = charts.path(trials["confidence_in_ai"], count, joined=False)
    chart = {
        "name": "person",
        "title": f"Person {person:,}",
        "lines": [
            {"kind": "confidence_in_ai", "path": dots},
            {"kind": "trust", "path": charts.path(trials["trust"], count)},
        ],
        "events": [{"text": text, "path": charts.marks(on)} for text, on in _events(trials).items()],
        "cursor": float(charts.across(trial, count)),
        **charts.frame(trials["block"].tolist(), count),
    }
    return {
        "person": person,
        "trial": trial,
        "trials": count,
        "story": list(_story(row, has_balls).items()),
        "memory": _memory(row, now.setup.human.model),
        "chart": chart,
        "balls": _balls(row, (now.request.options["seed"], person, trial)) if has_balls else [],
    }


def _events(trials: pd.DataFrame) -> dict[str, Any]:
    relied = trials["relied"] == 1
    choices = (
        {"switched to AI": relied & (trials["agreed"] == 0)} if "agreed" in trials else {"relied": relied}
    )
    if "handed_over" in trials:
        alone = relied & (trials["advice_shown"] == 0)
        choices = {text: on & ~alone for text, on in choices.items()} | {"AI decided": alone}
    wrong = {"person wrong": "human_correct", "AI wrong": "ai_correct", "final wrong": "team_correct"}
    return choices | {text: trials[column] == 0 for text, column in wrong.items()}


def _balls(row: Mapping[str, Any], seed: tuple[int, ...]) -> list[dict[str, Any]]:
    balls = ball_motion.draw_balls(row["difficulty"], np.random.default_rng(seed))
    seconds = float(balls.arrivals.min())
    truth = str(row.get("true_answer"))
    return [
        {
            "start": balls.starts[at].tolist(),
            "end": balls.positions(seconds)[at].tolist(),
            "seconds": seconds,
            "radius": float(balls.radii[at]),
            "colour": COLOURS[at],
            "first": at == balls.first,
            "label": int(at - balls.first + int(truth) - 1) % ball_motion.BALLS + 1
            if truth.isdigit()
            else "",
        }
        for at in range(ball_motion.BALLS)
    ]


def _memory(row: Mapping[str, Any], human: Model) -> list[str]:
    """Lists the model's states, by their declared meanings."""
    meanings = {name: without_symbols(human.state[name].meaning) or name for name in human.shown_state}
    return [f"{text[0].upper()}{text[1:]}: {row[name]:.3g}" for name, text in meanings.items() if name in row]


def _story(row: Mapping[str, Any], has_balls: bool) -> dict[str, str]:
    """Describes one trial, as a label and a text for each step. `row` lacks what the trial had none of."""

    def answer(column: str, correct: str, confidence: str = "") -> str:
        text = "✓ right" if row[correct] else "✗ wrong"
        if column in row:
            text = f"“{row[column]}” {text}"
        elif has_balls:  # Outside the advice task, the model does not say which wrong answer it was.
            text = f"{'the ringed' if row[correct] else 'another'} ball {text}"
        return f"{text}, {row[confidence]:.0%} sure" if confidence in row else text

    lines = {"Difficulty": f"{row['difficulty']:.2f}" if "difficulty" in row else "not recorded"}
    if "true_answer" in row:
        lines["True answer"] = f"“{row['true_answer']}”"
    lines["Person's answer"] = answer("initial_answer", "human_correct", "self_confidence")
    if "relied" not in row:
        return lines | {"AI": "none: this is a solo trial"}
    if row.get("adviser", "1") != "1":
        lines["Adviser"] = str(row["adviser"])
    signal, unseen = row.get("signal"), "" if row["feedback"] else ", no feedback"
    words = {ASK: "“I need assistance”", CONFIDENT: "“I do not need assistance”"}
    return lines | {
        "AI's answer": answer("ai_answer", "ai_correct", "ai_confidence"),
        "AI says": "nothing" if signal is None else words.get(signal, f"“{signal:.0%} sure”"),
        "Confidence in the AI": f"{row['confidence_in_ai']:.0%} sure that it is right",
        "Chance of relying": f"{row['p_rely']:.0%}",
        "Choice": _choice(row),
        "Final answer": f"{answer('final_answer', 'team_correct')}, scoring {row['score']:+g}{unseen}",
        "Trust afterwards": f"{row['trust']:.2f}, on a scale from 0 to 1",
    }


def _choice(row: Mapping[str, Any]) -> str:
    if row.get("handed_over") == 0:
        return "none: the AI decides alone"
    if row.get("advice_shown") == 0:
        return "none: the AI overrules them" if row["relied"] else "none: they see no advice"
    if row.get("agreed") == 1:
        return "keeps the answer that both gave" if row["relied"] else "leaves the answer that both gave"
    if not row["relied"]:
        return "keeps their own answer"
    return "switches to the AI's answer" if "agreed" in row else "relies on the AI"
