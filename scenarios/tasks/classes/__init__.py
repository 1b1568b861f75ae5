"""What `scenario.classes` adds to the advice task: base rates, and a cost for each kind of error."""

from .fields import Trial
from .metrics import METRICS
from .stages import STAGES

__all__ = ["METRICS", "STAGES", "Trial"]
