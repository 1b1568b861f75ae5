"""The person answers, sees an adviser's answer and any signal, and answers again."""

from ....agents.model import EVIDENCE, Source
from ...task import Chance
from .. import delegation
from .fields import Trial
from .metrics import METRICS
from .observations import OBSERVATIONS
from .stages import STAGES
from .table import Table

EXTENDS = "delegation"
SETTINGS = (*delegation.SETTINGS, "advisers", "first_answer", "explanation", "classes")
LAYERS = {
    "handover": ("handover", "handover.advice"),
    "items": ("items", "items.dealt", "items.advice"),
    "classes": ("classes",),
    "two_classes": ("classes.binary",),
}
LACKS = {"advice": None}
COUNTERPART = "adviser"
NAMES_ANSWERS = True
FIRST_ANSWER = (*delegation.FIRST_ANSWER, "lure")
CHANCE = Chance("human_correct", lambda options: 1 / options)

# The person sees the AI's answer, which must therefore be the one that the AI finds likeliest.
AI_LAYERS = (Source("ais._adviser"),)
AI_CONFIDENCE_LAYERS = (EVIDENCE,)

__all__ = ["METRICS", "OBSERVATIONS", "STAGES", "Table", "Trial"]
