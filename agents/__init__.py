"""The equations of humans, AIs and policies, and the names that a model file builds on."""

from .ais._common import AI, Classifying
from .ais._estimating import EstimatingAI
from .ais._self_assessment import SelfAssessing
from .humans._common import Human
from .humans._doubt import Doubting
from .humans._estimating import EstimatingHuman
from .humans._perception import Percept
from .parameters import DataFile, Derived, Parameter, Scratch, State
from .policies._common import HandingOver, Policy
from .views import (
    Answering,
    Assessing,
    Deciding,
    Foreseeing,
    Hearing,
    Learning,
    Observing,
    Responding,
    Reviewing,
    Signalling,
)

__all__ = [
    "AI", "Answering", "Assessing", "Classifying", "DataFile", "Deciding", "Derived", "Doubting",
    "EstimatingAI", "EstimatingHuman", "Foreseeing", "HandingOver", "Hearing", "Human", "Learning",
    "Observing", "Parameter", "Percept", "Policy", "Responding", "Reviewing", "Scratch", "SelfAssessing",
    "Signalling", "State",
]  # fmt: skip
