"""The person estimates a number, sees an adviser's estimate and any interval, and gives a final estimate."""

from ....agents.ais._estimating import EstimatingAI as Ai
from ....agents.ais._estimating import interval_width
from ....agents.humans._estimating import EstimatingHuman as Me
from ....agents.humans._estimating import adopt_chance, keep_chance, review
from .fields import Trial
from .metrics import CURVES, DISPLAY, HISTOGRAMS, METRICS, STATISTICS
from .observations import DERIVATIONS, OBSERVATIONS
from .scale import SCENARIO, fault_in
from .stages import STAGES
from .table import Table

EXTENDS = None
SETTINGS = ("feedback", "advisers", "first_answer")
HOOKS = {
    "human": ("incline", "keep_chance", "adopt_chance", "review"),
    "ai": ("estimation_error", "interval_width"),
}
USUAL = {"human": ("reviser", "averager"), "population": ("estimators",)}
LAYERS = {
    "items": ("estimation.items", "estimation.dealt_items"),
    "recorded_items": ("estimation.items",),
}
SHARES_ERRORS = True
COUNTERPART = "adviser"
FIRST_ANSWER = ("initial_answer", "self_confidence")

__all__ = [
    "CURVES", "DERIVATIONS", "DISPLAY", "HISTOGRAMS", "METRICS", "OBSERVATIONS", "SCENARIO", "STAGES",
    "STATISTICS", "Ai", "Me", "Table", "Trial", "adopt_chance", "fault_in", "interval_width",
    "keep_chance", "review",
]  # fmt: skip
