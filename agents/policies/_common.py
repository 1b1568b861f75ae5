"""What every policy has."""

from typing import Any

from ..parameters import Parameter

THRESHOLD = Parameter("confidence below which the AI asks for help", 0.5, 0, 1)


def start(me: Any) -> None:
    """At a fresh block, or on taking over from another policy."""


def observe(me: Any, trial: Any) -> None:
    """After every trial."""
