"""The steps by which a policy routes a trial, and those that change once it has."""

from typing import Any

from ....agents import Human, Policy, views
from ....agents.distributions import Array
from ....agents.model import Model
from ....agents.signals import CONFIDENT, OVERRULE, UNSEEN, WITHHOLD
from ...task import Stage
from ..delegation.stages import count_signal, signals, weigh_up
from ..delegation.stages import learn as learn_from_trial
from .fields import Trial


def hand_over(trial: Trial) -> None:
    trial.handed_over = 1.0 - trial.may_decide if trial.signal == CONFIDENT else 1.0
    trial.advice_shown = trial.handed_over
    trial.imposed = 1.0 - trial.handed_over


def carry_out(response: float, trial: Trial) -> None:
    """Does what the policy's `respond` returned. There is nothing to overrule where the two agree."""
    unadvised = 1.0 if (response == WITHHOLD) | (response == OVERRULE) else 0.0
    trial.signal = unadvised * trial.signal + (1.0 - unadvised) * response
    trial.advice_shown = 1.0 - unadvised
    trial.imposed = 1.0 if response == OVERRULE and trial.agreed < 1.0 else 0.0


def respond(model: Any, me: Policy, trial: Trial, view: views.Signalling, data: Array) -> None:
    """Here the person gives no answer before they choose, so the policy has none to read."""
    if trial.handed_over > 0.0:
        carry_out(model.respond(me, view, data), trial)


def decide_alone(trial: Trial) -> None:
    """Without advice, one member decides alone, and no signal reaches the person to move their belief."""
    advised = trial.advice_shown
    trial.p_rely = advised * trial.p_rely + trial.imposed
    weigh_up(trial, advised * trial.confidence_in_ai + (1.0 - advised) * trial.belief)


def hide_outcome(trial: Trial) -> None:
    trial.feedback = trial.feedback * trial.handed_over
    trial.outcome = trial.outcome if trial.handed_over > 0.0 else UNSEEN


def learn(model: Any, me: Human, trial: Trial, view: views.Learning) -> None:
    if trial.advice_shown > 0.0:
        learn_from_trial(model, me, trial, view)


def observe(model: Any, me: Policy, view: views.Reviewing, data: Array) -> None:
    model.observe(me, view, data)


def tally_signal(trial: Trial) -> None:
    """A person has a choice only where they are advised, and do not already agree."""
    count_signal(trial, 0.0 if trial.agreed > 0.0 else trial.advice_shown)


def tally_alone(trial: Trial) -> None:
    alone = trial.imposed
    trial.n_alone += alone
    trial.n_alone_ai += alone * trial.ai_correct
    trial.n_alone_human += alone * trial.human_correct
    trial.n_alone_both += alone * trial.ai_correct * trial.human_correct
    trial.n_alone_choices += 0.0 if trial.agreed > 0.0 else alone
    trial.n_overruled += alone * trial.handed_over


def tally_unaided(trial: Trial) -> None:
    unaided = 1.0 - trial.advice_shown - trial.imposed
    trial.n_unaided += unaided
    trial.n_unaided_ai += unaided * trial.ai_correct
    trial.n_unaided_human += unaided * trial.human_correct
    trial.n_unaided_both += unaided * trial.ai_correct * trial.human_correct
    trial.n_unaided_choices += 0.0 if trial.agreed > 0.0 else unaided


def responds(policy: Model) -> bool:
    return policy.defines("respond")


STAGES = (
    Stage(hand_over, "policy", before="believe"),
    Stage(respond, "policy", using=responds, before="believe"),
    Stage(decide_alone, "policy", before="act"),
    Stage(hide_outcome, "policy", when=lambda block: block.hands_over, before="learn"),
    Stage(learn, "human", when=lambda block: block.advises),
    Stage(observe, "policy", using=lambda policy: policy.defines("observe")),
    Stage(tally_signal, when=signals),
    Stage(tally_alone, when=lambda block: block.routes),
    Stage(tally_unaided, "policy", using=responds),
)
