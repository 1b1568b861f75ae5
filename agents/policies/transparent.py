"""Shows the AI's confidence."""

from typing import Any


def signal(me: Any, trial: Any) -> float:
    return trial.ai_confidence
