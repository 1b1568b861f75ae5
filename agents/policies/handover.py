"""Lets the AI decide alone where it is sure, and hands the person the rest with a request for help."""

from collections.abc import Mapping

from ..distributions import Array
from ..parameters import Parameter
from ..signals import ask_if
from ..views import Signalling
from ._common import HandingOver


class Me(HandingOver):
    threshold = Parameter("confidence below which the AI hands a case to the person", 0.9, 0, 1)
    positive_threshold = Parameter(
        "with two classes, takes its place where the AI's answer is positive", None, 0, 1, needs="classes"
    )


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    return {"positive_threshold": values.get("positive_threshold", values["threshold"])}


def signal(me: Me, trial: Signalling) -> float:
    bar = me.found_positive * me.positive_threshold + (1.0 - me.found_positive) * me.threshold
    return ask_if(trial.ai_confidence < bar)
