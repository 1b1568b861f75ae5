"""Asks exactly when the AI is wrong, which no real policy can know."""

from ..views import Foreseeing
from ._common import Policy

SEES_OUTCOME = True


def signal(me: Policy, trial: Foreseeing) -> float:
    return trial.ai_correct
