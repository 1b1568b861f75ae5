"""The points at stake on a trial."""

from typing import Any, NamedTuple

STANDARD_STAKES = 80.0
"""Ding's. Models see payoffs rescaled to these stakes, so the unit of the points changes no behaviour."""


class Payoffs(NamedTuple):
    """The points for each way that a trial can end. Each is a number, or an array of them."""

    rely_right: Any
    rely_wrong: Any
    self_right: Any
    self_wrong: Any
    takeover: Any
    """Paid when the person overrides an AI that was right."""

    @property
    def stakes(self) -> Any:
        return (self.rely_right - self.rely_wrong) + (self.self_right - self.self_wrong) + self.takeover


def score(
    points: Any, trials: float, relied: Any, relied_right: Any, kept_right: Any, overrode_right: Any
) -> Any:
    """Total points, from the five payoffs and the counts of relying, relying on a right AI, keeping a right
    answer of one's own, and overriding a right AI."""
    return (
        points[0] * relied_right
        + points[1] * (relied - relied_right)
        + points[2] * kept_right
        + points[3] * (trials - relied - kept_right)
        - points[4] * overrode_right
    )
