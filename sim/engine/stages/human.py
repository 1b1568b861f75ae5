"""The person's part of a trial."""

from typing import Any

from ....agents.choices._utility import payoffs_of, utility_difference
from ....agents.humans._perception import Percept, perceive, sense
from ....agents.humans._trust import (
    BROKEN_AT_START,
    KEPT_AT_START,
    credibility,
    heed_signal,
    update_counts,
)
from ....agents.signals import UNSEEN


def start(model: Any, me: Any, trial: Any) -> None:
    me.kept = KEPT_AT_START
    me.broken = BROKEN_AT_START
    trial.trust = credibility(me.kept, me.broken)
    model.start(me)


def answer(me: Any, trial: Any) -> None:
    evidence = sense(trial.difficulty, me.handicap, me.sigma_h, trial.percept_noise)
    trial.human_correct = 1.0 if evidence < 0.0 else 0.0
    trial.percept = evidence + me.sigma_m * trial.meta_noise


def reflect(me: Any, trial: Any) -> None:
    percept = perceive(trial.percept, me.sigma_h, me.sigma_m)
    trial.self_confidence = percept.confidence
    trial.weight_total = percept.total
    (
        trial.weight_1, trial.weight_2, trial.weight_3, trial.weight_4, trial.weight_5,
        trial.weight_6, trial.weight_7, trial.weight_8, trial.weight_9, trial.weight_10,
    ) = percept.weights  # fmt: skip


def believe(model: Any, me: Any, trial: Any) -> None:
    """Apart from `reflect`, because two short loops keep the processor busier than one long one."""
    weights = (
        trial.weight_1, trial.weight_2, trial.weight_3, trial.weight_4, trial.weight_5,
        trial.weight_6, trial.weight_7, trial.weight_8, trial.weight_9, trial.weight_10,
    )  # fmt: skip
    trial.belief = model.believe(
        me, Percept(trial.percept, trial.self_confidence, weights, trial.weight_total)
    )


def weigh(model: Any, me: Any, trial: Any, deciding: Any) -> None:
    trial.confidence_in_ai = heed_signal(trial.belief, trial.signal, me.heed, trial.trust)
    trial.delta_eu = utility_difference(trial.confidence_in_ai, trial.self_confidence, payoffs_of(trial))
    trial.p_rely = model.choose(me, deciding)


def act(trial: Any) -> None:
    relied = trial.choice_draw < trial.p_rely
    # Adding 0·P(rely) carries a model's NaN into the results, where it is caught.
    trial.relied = (1.0 if relied else 0.0) + 0.0 * trial.p_rely
    trial.team_correct = trial.human_correct + trial.relied * (trial.ai_correct - trial.human_correct)
    trial.feedback = max(trial.feedback_always, trial.relied)
    trial.outcome = trial.ai_correct if trial.feedback > 0.0 else UNSEEN


def learn(model: Any, me: Any, trial: Any, learning: Any) -> None:
    if trial.feedback > 0.0:
        model.learn(me, learning)
        me.kept, me.broken = update_counts(
            me.kept, me.broken, trial.signal, trial.outcome, me.letdown, me.forgetting
        )
        trial.trust = credibility(me.kept, me.broken)
    model.remember(me, learning)
