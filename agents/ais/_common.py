"""What every AI has."""

from typing import Any

from ..parameters import Parameter

PARAMETERS = {
    "error_correlation": Parameter("correlation of the AI's noise with the person's percept noise", 0, -1, 1),
}


def start(me: Any) -> None:
    """At a fresh block."""
