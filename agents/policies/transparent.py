"""Shows the AI's confidence."""

from ..views import Signalling
from ._common import Policy


def signal(me: Policy, trial: Signalling) -> float:
    return trial.ai_confidence
