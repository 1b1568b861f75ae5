"""The person answers, may hear a signal, and then keeps their answer or relies on the AI's unseen one."""

from ...task import Chance
from .fields import Trial
from .metrics import CURVES, DISPLAY, METRICS
from .observations import OBSERVATIONS
from .stages import STAGES
from .statistics import STATISTICS
from .table import DERIVATIONS, Table

EXTENDS = None
STANDARD_AGENTS = True
SETTINGS = ("difficulty", "feedback", "payoffs", "options")
LAYERS = {
    "recorded": ("recorded",),
    "handover": ("handover",),
    "items": ("items", "items.dealt"),
    "recorded_items": ("items", "items.recorded"),
}
LACKS = {
    "advice": "in this task the person never sees the AI's answer",
    "classes": "it needs two scenario.classes",
}
FIRST_ANSWER = ("human_correct", "self_confidence")
# The person's evidence is for or against their answer, however many options there are.
CHANCE = Chance("human_correct", lambda options: 0.5)

__all__ = [
    "CURVES",
    "DERIVATIONS",
    "DISPLAY",
    "METRICS",
    "OBSERVATIONS",
    "STAGES",
    "STATISTICS",
    "Table",
    "Trial",
]
