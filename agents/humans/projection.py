"""Expects the AI to do as well as they would, and learns nothing (Bang et al. 2022)."""

from ._common import Human
from ._perception import Percept

LOWEST_BELIEF = 0.5


def believe(me: Human, percept: Percept) -> float:
    return max(percept.confidence, 1.0 - percept.confidence)
