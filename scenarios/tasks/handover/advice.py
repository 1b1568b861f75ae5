"""In the advice task the person answers first, so a policy may read that answer, and overrule it."""

from dataclasses import replace
from typing import Any

from ....agents import Policy, views
from ....agents.distributions import Array
from ....agents.signals import UNSEEN
from ...metrics import Mean
from ...task import Stage
from .. import advice
from ..advice.stages import agreement
from . import fields
from .metrics import among_advised
from .stages import carry_out, responds


class Trial(advice.Trial, fields.Trial):
    relied = replace(advice.Trial.relied, meaning="the final answer is the AI's, and was not given unaided")


def compare_answers(trial: Trial) -> None:
    trial.agreed = agreement(trial)


def respond(model: Any, me: Policy, trial: Trial, view: views.Responding, data: Array) -> None:
    if trial.handed_over > 0.0:
        carry_out(model.respond(me, view, data), trial)


def respond_to_all(model: Any, me: Policy, trial: Trial, view: views.Responding, data: Array) -> None:
    """For a policy that hands every case over. Without AVX-512, the stores under an `if` are slow."""
    carry_out(model.respond(me, view, data), trial)


def keep_answer(trial: Trial) -> None:
    """Someone who has not seen that the AI agrees has no occasion to leave their answer."""
    trial.stray_step = trial.advice_shown * max(trial.stray_step, 1.0)


def keep_confidence(trial: Trial) -> None:
    unaided = trial.handed_over - trial.advice_shown
    trial.final_confidence = unaided * trial.self_confidence + (1.0 - unaided) * trial.final_confidence


def mark_first_answer(trial: Trial) -> None:
    """Feedback shows the true answer, and so whether the person's was right."""
    trial.first_outcome = trial.feedback * trial.human_correct + (1.0 - trial.feedback) * UNSEEN


STAGES = (
    Stage(compare_answers, "policy", using=responds, before="respond"),
    Stage(respond_to_all, "policy", using=responds, when=lambda b: not b.hands_over, before="respond"),
    Stage(respond, "policy", using=responds, when=lambda block: block.hands_over),
    Stage(keep_answer, "policy", using=responds, before="conclude"),
    Stage(keep_confidence, "policy", using=responds, gives="final_confidence", before="learn"),
    Stage(
        mark_first_answer,
        "policy",
        when=lambda block: not block.advice_first,
        gives="first_outcome",
        before="observe",
    ),
)
METRICS = {
    **among_advised(advice.METRICS, "switch_rate", "discernment"),
    "overrule_rate": Mean(
        "the AI's answer replaced the person's",
        lambda n: n.n_overruled,
        label="answers overruled",
        lower_is_better=True,
    ),
}
