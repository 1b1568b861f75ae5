"""The AI's part of a trial."""

from typing import Any

from ....agents.maths import clip, sqrt

# Confidence stops short of 0 and 1, which as signals mean "help me" and "leave it to me".
SUREST = 1 - 2.0**-24
LEAST_SURE = 2.0**-24


def start(model: Any, me: Any, data: Any) -> None:
    model.start(me, data)


def answer(model: Any, me: Any, trial: Any, answering: Any, data: Any) -> None:
    shared = me.error_correlation
    trial.noise = shared * trial.percept_noise + sqrt(1.0 - shared * shared) * trial.own_noise
    trial.ai_correct = 1.0 if model.answer(me, answering, data) else 0.0


def assess(model: Any, me: Any, trial: Any, assessing: Any, data: Any) -> None:
    trial.ai_confidence = clip(model.assess(me, assessing, data), LEAST_SURE, SUREST)


def set_level(model: Any, me: Any, trial: Any, assessing: Any, data: Any) -> None:
    """For an AI that brings its own items: their difficulty, or Φ⁻¹ of people's accuracy on them."""
    trial.difficulty = model.item_level(me, assessing, data)


def match_accuracy(me: Any, trial: Any) -> None:
    """Turns Φ⁻¹(accuracy) into the difficulty at which this person, `me`, is right that often."""
    wanted = 1.0 - me.handicap - me.sigma_h * trial.difficulty
    trial.difficulty = clip(wanted, 0.0, 1.0)
    # What does not fit on the scale of difficulty still reaches the percept.
    trial.percept_noise += (wanted - trial.difficulty) / me.sigma_h
