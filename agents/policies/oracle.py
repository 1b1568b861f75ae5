"""Asks exactly when the AI is wrong: a ceiling that no real policy reaches."""

from typing import Any

SEES_OUTCOME = True


def signal(me: Any, trial: Any) -> float:
    return trial.ai_correct
