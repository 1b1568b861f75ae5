"""The AI decides where it is sure, and the person answers the rest unaided (after Mozannar and Sontag 2020).

`handover` gives the person the same cases, and shows them the AI's answer too.
"""

from ..signals import WITHHOLD
from .handover import Me, prepare, signal

__all__ = ["Me", "prepare", "respond", "signal"]

ADVISES = False


def respond() -> float:
    return WITHHOLD
