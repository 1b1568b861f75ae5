"""What every policy has."""

from ..parameters import Fields, Parameter
from ..views import Observing

THRESHOLD = Parameter("confidence below which the AI asks for help", 0.5, 0, 1)


class Policy(Fields):
    """The `me` of every policy. Subclass it as `Me` to add fields."""


Me = Policy


def start(me: Policy) -> None:
    """At a fresh block, or on taking over from another policy."""


def observe(me: Policy, trial: Observing) -> None:
    """After every trial."""
