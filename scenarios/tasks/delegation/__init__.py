"""The person answers, may hear a signal, and then keeps their answer or relies on the AI's unseen one."""

from .fields import Trial
from .metrics import CURVES, METRICS
from .observations import OBSERVATIONS
from .stages import STAGES

__all__ = ["CURVES", "METRICS", "OBSERVATIONS", "STAGES", "Trial"]
