"""In the advice task, switching too is measured on the cases that were handed over."""

from .. import advice
from . import Trial, among_seen

METRICS = among_seen(advice.METRICS, "switch_rate", "discernment")

__all__ = ["METRICS", "Trial"]
