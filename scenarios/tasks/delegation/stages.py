"""The steps of a trial. The equations themselves are in `agents`."""

from math import nan
from typing import Any

import numpy as np

from ....agents import AI, Doubting, Human, Policy, views
from ....agents.ais._self_assessment import recalibrate
from ....agents.choices._utility import payoffs_of, utility_difference
from ....agents.distributions import Array
from ....agents.humans import _doubt, _trust
from ....agents.humans._perception import Percept, perceive, sense
from ....agents.maths import clip, sqrt
from ....agents.model import Model
from ....agents.signals import ASK, CONFIDENT, LEAST_SURE, SILENT, SUREST, UNSEEN
from ...task import Stage
from .fields import Trial


def start_human(model: Any, me: Human, trial: Trial) -> None:
    me.kept = _trust.KEPT_AT_START
    me.broken = _trust.BROKEN_AT_START
    model.start(me)
    trial.trust = model.rate_trust(me)


def count_trust(model: Any, me: Human, trial: Trial) -> None:
    trial.trust = model.rate_trust(me)


def start_ai(model: Any, me: AI, data: Array) -> None:
    model.start(me, data)


def start_policy(model: Any, me: Policy, data: Array) -> None:
    model.start(me, data)


def pick_even(trial: Trial) -> None:
    """For one level or evenly spaced ones, where arithmetic is five times quicker than a look-up."""
    level = np.floor(trial.difficulty_draw * trial.level_count)
    # Snapped to six decimals, so that a model which tests `difficulty >= 0.5` finds the 0.5 that was typed.
    trial.difficulty = min(np.rint((trial.easiest + level * trial.level_step) * 1e6) / 1e6, 1.0)


def pick_listed(trial: Trial, data: Array) -> None:
    trial.difficulty = data[np.int32(trial.difficulty_draw * trial.level_count)]


def ai_answer(model: Any, me: AI, trial: Trial, view: views.Answering, data: Array) -> None:
    shared = me.error_correlation
    trial.noise = shared * trial.percept_noise + sqrt(1.0 - shared * shared) * trial.own_noise
    trial.ai_correct = 1.0 if model.answer(me, view, data) else 0.0


def assess(model: Any, me: AI, trial: Trial, view: views.Assessing, data: Array) -> None:
    trial.ai_confidence = clip(model.assess(me, view, data), LEAST_SURE, SUREST)


def set_level(model: Any, me: AI, trial: Trial, view: views.Assessing, data: Array) -> None:
    """For an AI that brings its own items: their difficulty, or Φ⁻¹ of people's accuracy on them."""
    trial.difficulty = model.item_level(me, view, data)


def match_accuracy(me: Human, trial: Trial) -> None:
    """Turns Φ⁻¹(accuracy) into the difficulty at which this person is right that often."""
    wanted = 1.0 - me.handicap - me.sigma_h * (trial.difficulty + trial.guess)
    trial.difficulty = clip(wanted, 0.0, 1.0)
    # What does not fit on the scale of difficulty still reaches the percept.
    trial.percept_noise += (wanted - trial.difficulty) / me.sigma_h


def signal(model: Any, me: Policy, trial: Trial, view: views.Signalling, data: Array) -> None:
    trial.signal = model.signal(me, view, data)


def foresee(model: Any, me: Policy, trial: Trial, view: views.Foreseeing, data: Array) -> None:
    trial.signal = model.signal(me, view, data)


def answer(me: Human, trial: Trial) -> None:
    noise = trial.percept_noise + trial.guess
    evidence = sense(trial.difficulty, me.handicap + trial.impairment, me.sigma_h, noise)
    trial.human_correct = 1.0 if evidence < 0.0 else 0.0
    # The sign is the evidence's own, unless the answer was supplied.
    trial.percept = (
        -abs(evidence) if trial.human_correct > 0.0 else abs(evidence)
    ) + me.sigma_m * trial.meta_noise


def doubt(me: Doubting, trial: Trial) -> None:
    """Takes the place of `answer` and `reflect`, for people with no percept to tell them that they erred."""
    strength, margin = _doubt.strengths(
        me, trial.difficulty, trial.difficulty_sd, trial.impairment, trial.guess
    )
    trial.human_correct = 1.0 if trial.percept_noise < margin else 0.0
    centre = _doubt.feel(me, trial.difficulty, strength, margin, trial.human_correct)
    trial.self_confidence = _doubt.confidence_at(me, centre, trial.meta_noise)
    trial.percept = nan


def reflect(me: Human, trial: Trial) -> None:
    percept = perceive(trial.percept, me.sigma_h, me.sigma_m)
    trial.self_confidence = percept.confidence
    trial.weight_total = percept.total
    (
        trial.weight_1, trial.weight_2, trial.weight_3, trial.weight_4, trial.weight_5,
        trial.weight_6, trial.weight_7, trial.weight_8, trial.weight_9, trial.weight_10,
    ) = percept.weights  # fmt: skip


def believe(model: Any, me: Human, trial: Trial) -> None:
    """Apart from `reflect`, because two short loops keep the processor busier than one long one."""
    weights = (
        trial.weight_1, trial.weight_2, trial.weight_3, trial.weight_4, trial.weight_5,
        trial.weight_6, trial.weight_7, trial.weight_8, trial.weight_9, trial.weight_10,
    )  # fmt: skip
    percept = Percept(trial.percept, trial.self_confidence, weights, trial.weight_total)
    trial.belief = model.believe(me, percept)


def weigh_up(trial: Trial, confidence_in_ai: float) -> None:
    trial.confidence_in_ai = confidence_in_ai
    trial.delta_eu = utility_difference(trial.confidence_in_ai, trial.self_confidence, payoffs_of(trial))


def weigh(model: Any, me: Human, trial: Trial, heard: views.Hearing, view: views.Deciding) -> None:
    weigh_up(trial, model.weigh_signal(me, heard))
    trial.p_rely = model.choose(me, view)


def act(trial: Trial) -> None:
    # Adding 0·P(rely) carries a model's NaN into the results, where it is caught.
    trial.relied = (1.0 if trial.choice_draw < trial.p_rely else 0.0) + 0.0 * trial.p_rely
    trial.team_correct = trial.human_correct + trial.relied * (trial.ai_correct - trial.human_correct)
    trial.feedback = max(trial.feedback_always, trial.feedback_relied * trial.relied)
    trial.outcome = trial.ai_correct if trial.feedback > 0.0 else UNSEEN


def learn(model: Any, me: Human, trial: Trial, view: views.Learning) -> None:
    if trial.feedback > 0.0:
        model.learn(me, view)
        me.kept, me.broken = _trust.update_counts(
            me.kept, me.broken, trial.signal, trial.outcome, me.letdown, me.forgetting
        )
    model.remember(me, view)
    trial.trust = model.rate_trust(me)


def observe(model: Any, me: Policy, view: views.Observing, data: Array) -> None:
    model.observe(me, view, data)


def update_all(model: Any, state: Array, count: int, data: Array) -> None:
    model.update_all(state, count, data)


def tally(trial: Trial) -> None:
    both = trial.human_correct * trial.ai_correct
    trial.n_human += trial.human_correct
    trial.n_ai += trial.ai_correct
    trial.n_relied += trial.relied
    trial.n_both += both
    trial.n_relied_human += trial.relied * trial.human_correct
    trial.n_relied_ai += trial.relied * trial.ai_correct
    trial.n_relied_both += trial.relied * both
    trial.n_team += trial.team_correct
    trial.sum_self_confidence += trial.self_confidence
    trial.sum_confidence_in_ai += trial.confidence_in_ai
    trial.sum_trust += trial.trust


def count_signal(trial: Trial, had_choice: float) -> None:
    """A person can do as told, or not, only where `had_choice` is 1."""
    asked = 1.0 if trial.signal == ASK else 0.0
    trial.n_signalled += 0.0 if trial.signal == SILENT else 1.0
    trial.n_asked += asked
    trial.n_told += had_choice if trial.signal == CONFIDENT else had_choice * asked
    trial.n_complied += had_choice if trial.signal == trial.relied else 0.0


def tally_signal(trial: Trial) -> None:
    count_signal(trial, 1.0)


def _sees_outcome(policy: Model) -> bool:
    return policy.declared("SEES_OUTCOME", False)


def _doubts(human: Model) -> bool:
    return human.inherits(Doubting)


def signals(block: Any) -> bool:
    """It goes by name, since a user's policy could import `SIGNALS = False` and signal all the same."""
    return block.policy.model.sources[-1].name != "policies.silent"


STAGES = (
    Stage(start_human, "human", at="start", solo=True),
    Stage(start_ai, "ai", at="start"),
    Stage(start_policy, "policy", at="start"),
    Stage(count_trust, "human", at="change", solo=True),
    Stage(recalibrate, "ai", at="change", using=lambda ai: not ai.defines("assess")),
    Stage(pick_even, solo=True, gives="difficulty", when=lambda block: block.spacing.even),
    Stage(
        pick_listed,
        solo=True,
        gives="difficulty",
        when=lambda block: not block.spacing.even,
        data=lambda block: block.levels,
    ),
    Stage(ai_answer, "ai"),
    Stage(assess, "ai", gives="ai_confidence"),
    Stage(set_level, "ai", gives="difficulty", when=lambda block: block.ai.item_scale),
    Stage(match_accuracy, "human", gives="difficulty", when=lambda b: b.ai.item_scale == "human_accuracy"),
    Stage(signal, "policy", using=lambda policy: not _sees_outcome(policy)),
    Stage(foresee, "policy", using=_sees_outcome),
    Stage(answer, "human", solo=True, using=lambda human: not _doubts(human)),
    Stage(doubt, "human", solo=True, using=_doubts),
    Stage(reflect, "human", solo=True, using=lambda human: not _doubts(human)),
    Stage(believe, "human"),
    Stage(weigh, "human"),
    Stage(act, "human"),
    Stage(learn, "human"),
    Stage(observe, "policy", using=lambda policy: policy.defines("observe")),
    Stage(update_all, "policy", using=lambda policy: policy.defines("update_all")),
    Stage(tally, solo=True),
    Stage(tally_signal, when=signals),
)
