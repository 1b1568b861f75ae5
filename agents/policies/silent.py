"""Says nothing (Ding)."""

from ..signals import SILENT

SIGNALS = False


def signal() -> float:
    return SILENT
