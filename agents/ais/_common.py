"""What every AI has."""

from ..parameters import Fields, Parameter


class AI(Fields):
    """The `me` of every AI. Subclass it as `Me` to add fields."""

    error_correlation = Parameter("correlation of the AI's noise with the person's percept noise", 0, -1, 1)


Me = AI


def start(me: AI) -> None:
    """At a fresh block."""
