"""The person answers, sees an adviser's answer and any signal, and answers again. It extends `delegation`."""

from .fields import Trial
from .metrics import METRICS
from .observations import OBSERVATIONS
from .stages import STAGES

COUNTERPART = "adviser"
ADVISES = True

__all__ = ["ADVISES", "COUNTERPART", "METRICS", "OBSERVATIONS", "STAGES", "Trial"]
