"""What every policy has."""

from ..parameters import Fields, Parameter, Scratch
from ..views import Observing

THRESHOLD = Parameter("confidence below which the AI asks for help", 0.5, 0, 1)
FOUND_POSITIVE = Scratch("with two classes, whether the AI's answer is the positive one")


class Policy(Fields):
    """The `me` of every policy. Subclass it as `Me` to add fields."""


class HandingOver(Policy):
    """The `me` of a policy whose CONFIDENT means that the AI decides alone, unseen by the person."""

    found_positive = FOUND_POSITIVE


Me = Policy


def start(me: Policy) -> None:
    """At a fresh block, or on taking over from another policy."""


def observe(me: Policy, trial: Observing) -> None:
    """After every trial."""
