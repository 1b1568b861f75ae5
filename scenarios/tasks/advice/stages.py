"""The steps that the advice task adds to those of `delegation`, or puts in their place."""

from dataclasses import replace
from typing import Any

import numpy as np

from ....agents import AI, Human, views
from ....agents.ais import _evidence
from ....agents.ais.solver import crowding
from ....agents.distributions import Array
from ....agents.maths import clip, sqrt
from ....agents.model import EVIDENCE
from ...ball_motion import BALLS
from ...task import Stage
from ..delegation.stages import count_signal, signals, weigh_up
from .fields import Trial


def pick_adviser(trial: Trial, data: Array) -> None:
    """`data` is how many advisers the block has, and then their numbers."""
    trial.adviser = data[1 + np.int32(trial.adviser_draw * data[0])]


PICK_ADVISER = Stage(
    pick_adviser,
    gives="adviser",
    when=lambda block: block.present,
    data=lambda block: (len(block.present), *block.present),
)
"""The estimation task shares it."""


def pick_truth(trial: Trial) -> None:
    trial.true_answer = np.floor(trial.truth_draw * trial.options)


def _any_lure(draw: float, trial: Trial) -> float:
    return 1.0 + np.floor(draw * (trial.options - 1.0))


def pick_lure(trial: Trial) -> None:
    trial.lure = _any_lure(trial.lure_draw, trial)
    trial.stray_step = _any_lure(trial.stray_draw, trial)


def pick_ai_lure(me: AI, trial: Trial) -> None:
    """Where errors are correlated, what misled the AI tempts the person too."""
    trial.ai_lure = _any_lure(trial.ai_lure_draw, trial)
    tempted = trial.ai_correct == 0.0 and trial.coincidence_draw < me.error_correlation
    trial.lure = trial.ai_lure if tempted else trial.lure
    trial.same_lure = 1.0 if trial.lure == trial.ai_lure else 0.0


def know_or_guess(me: _evidence.Me, trial: Trial) -> None:
    """A wrong answer was a guess. A right one has no lure, so that draw is free to say whether it was."""
    me.knew = trial.ai_correct if trial.ai_lure_draw < me.known_share else 0.0


def _spacing(me: Human, trial: Trial) -> float:
    """Between one ball's arrival and the next, in SDs of the noise on such a difference."""
    return (1.0 - trial.difficulty - me.handicap - trial.impairment) / me.sigma_h


def narrow_field(me: Human, trial: Trial) -> None:
    """Later balls drop out as the spacing grows. A fit uses this in place of `time_balls`."""
    trial.guess = crowding(_spacing(me, trial))


def time_balls(me: Human, trial: Trial) -> None:
    """The person picks the earliest of five noisy arrival times, as the solver does.

    Where errors are shared, the one noise that the two share says whether that is right.
    """
    spacing, rivals = _spacing(me, trial), (trial.ball_2, trial.ball_3, trial.ball_4, trial.ball_5)
    lead, place = -1e30, 0.0
    for k in range(BALLS - 1):
        ahead = sqrt(0.5) * (trial.percept_noise - rivals[k]) - k * spacing
        place = k + 1.0 if ahead > lead else place
        lead = max(lead, ahead)
    timed = 1.0 - trial.errors_shared
    trial.percept_noise = timed * (lead - trial.guess) + trial.errors_shared * trial.percept_noise
    trial.lure = _ball_at(place, trial)


def _ball_at(place: float, trial: Trial) -> float:
    """Five is prime, so multiplying by a random step deals the later arrivals among the other balls."""
    return _around(place * _any_lure(trial.lure_draw, trial), trial)


def name_ai_ball(model: Any, me: AI, trial: Trial, view: views.Answering) -> None:
    trial.ai_lure = _ball_at(model.runner_up(me, view), trial)
    trial.same_lure = 1.0 if trial.lure == trial.ai_lure else 0.0


def agreement(trial: Trial) -> float:
    both_wrong = (1.0 - trial.human_correct) * (1.0 - trial.ai_correct)
    return trial.human_correct * trial.ai_correct + both_wrong * trial.same_lure


def weigh(model: Any, me: Human, trial: Trial, heard: views.Hearing, view: views.Deciding) -> None:
    trial.agreed = agreement(trial)
    weigh_up(trial, model.weigh_signal(me, heard))
    switch, stay = model.choose(me, view), 1.0 - model.stray(me, view)
    trial.p_rely = trial.agreed * stay + (1.0 - trial.agreed) * switch


def _around(position: float, trial: Trial) -> float:
    """The position modulo the number of options. The half keeps rounding from crossing a multiple."""
    return position - trial.options * np.floor((position + 0.5) / trial.options)


def _final_lure(trial: Trial) -> float:
    """0 for the right answer."""
    first, advised = (1.0 - trial.human_correct) * trial.lure, (1.0 - trial.ai_correct) * trial.ai_lure
    return advised if trial.relied > 0.0 else _around(first + trial.agreed * trial.stray_step, trial)


def conclude(trial: Trial) -> None:
    trial.team_correct = 1.0 if _final_lure(trial) == 0.0 else 0.0


def name_first_answer(trial: Trial) -> None:
    trial.initial_answer = _around(trial.true_answer + (1.0 - trial.human_correct) * trial.lure, trial)


def name_ai_answer(trial: Trial) -> None:
    trial.ai_answer = _around(trial.true_answer + (1.0 - trial.ai_correct) * trial.ai_lure, trial)


def name_final_answer(trial: Trial) -> None:
    trial.final_answer = _around(trial.true_answer + _final_lure(trial), trial)


def reconsider(trial: Trial) -> None:
    """The chance that the final answer is right, were the two confidences calibrated and independent."""
    first, advised = clip(trial.self_confidence, 0.001, 0.999), clip(trial.confidence_in_ai, 0.001, 0.999)
    rivals = trial.options - 1.0
    first, advised = first * rivals / (1.0 - first), advised * rivals / (1.0 - advised)
    if trial.agreed > 0.0:
        chosen, total = first * advised if trial.relied > 0.0 else 1.0, first * advised + rivals
    else:
        chosen, total = advised if trial.relied > 0.0 else first, first + advised + rivals - 1.0
    trial.final_confidence = chosen / total


def tally_advice(trial: Trial) -> None:
    trial.n_agreed += trial.agreed
    trial.n_agreed_right += trial.agreed * trial.ai_correct
    trial.n_switched += (1.0 - trial.agreed) * trial.relied


def tally_confidence(trial: Trial) -> None:
    """Pairs each answer with the latest of the other outcome, so that an AUROC needs no ranks."""
    right, wrong = trial.human_correct, 1.0 - trial.human_correct
    latest = 1.0 + trial.self_confidence  # 0 stands for none yet
    # Sums of products, since a choice between two columns would not vectorise.
    other = right * trial.last_wrong + wrong * trial.last_right
    paired = 1.0 if other > 0.0 else 0.0
    trial.n_pairs += paired
    trial.n_ordered += paired * (0.5 if latest == other else right if latest > other else wrong)
    trial.last_right = right * latest + wrong * trial.last_right
    trial.last_wrong = wrong * latest + right * trial.last_wrong


def tally_signal(trial: Trial) -> None:
    """A person has a choice only where the two disagree."""
    count_signal(trial, 1.0 - trial.agreed)


def _balls(block: Any) -> bool:
    return block.has_balls


STAGES = (
    replace(PICK_ADVISER, before="pick_even"),
    Stage(pick_truth, solo=True, gives="true_answer", before="pick_even"),
    Stage(
        know_or_guess, "ai", using=lambda ai: EVIDENCE in ai.sources, gives="ai_confidence", before="assess"
    ),
    Stage(pick_lure, solo=True, when=lambda block: block.options > 2, before="signal"),
    Stage(pick_ai_lure, "ai", when=lambda block: block.options > 2 and not _balls(block), before="signal"),
    Stage(narrow_field, "human", solo=True, when=_balls, before="signal"),
    Stage(time_balls, "human", solo=True, when=_balls, gives="human_correct", before="signal"),
    Stage(name_ai_ball, "ai", when=_balls, before="signal"),
    Stage(name_ai_answer, gives="ai_answer", before="signal"),
    Stage(name_first_answer, solo=True, gives="initial_answer", before="believe"),
    Stage(weigh, "human"),
    Stage(conclude, before="learn"),
    Stage(name_final_answer, gives="final_answer", before="learn"),
    Stage(reconsider, gives="final_confidence", before="learn"),
    Stage(tally_signal, when=signals),
    Stage(tally_advice),
    Stage(tally_confidence, solo=True),
)
