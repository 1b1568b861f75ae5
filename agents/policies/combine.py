"""The person answers unaided, and the likelier of the two answers stands.

With a `threshold` under 1 the AI decides its surest cases alone, as under `defer`.
"""

from collections.abc import Mapping
from dataclasses import replace

from ..distributions import Array
from ..signals import OVERRULE, WITHHOLD
from ..views import Responding, Signalling
from . import _weighing, handover
from ._weighing import Weighing, start, weigh, weigh_ai
from ._weighing import learn_calibration as observe

__all__ = ["Me", "observe", "prepare", "respond", "signal", "start"]

ADVISES = False


class Me(Weighing, handover.Me):
    threshold = replace(handover.Me.threshold, default=1)


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    return handover.prepare(values, options) | _weighing.prepare(values, options)


def signal(me: Me, trial: Signalling) -> float:
    weigh_ai(me, trial)
    return handover.signal(me, trial)


def respond(me: Me, trial: Responding) -> float:
    return OVERRULE if weigh(me, trial) > 0.0 else WITHHOLD
