"""What every AI has."""

from ..parameters import Fields, Parameter, Scratch


class AI(Fields):
    """The `me` of every AI. Subclass it as `Me` to add fields."""

    error_correlation = Parameter("correlation of the AI's noise with the person's percept noise", 0, -1, 1)


class Classifying(AI):
    """The `me` of an AI that treats two classes differently. Both fields are 0 in a scenario without them."""

    side = Scratch("1 on a positive case, and −1 on a negative one")
    base_log_odds = Scratch("the log odds of a positive case")


Me = AI


def start(me: AI) -> None:
    """At a fresh block."""
