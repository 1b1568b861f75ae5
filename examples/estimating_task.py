"""A task that stands alone: simulated people guess a quantity, hear an AI's estimate, and guess again.

trustsim run scenario.task=examples/estimating_task.py ai.spread=2,5,15
trustsim generate scenario.task=examples/estimating_task.py people=40 out=study
trustsim fit scenario.task=examples/estimating_task.py data=study/trials.csv
"""

import numpy as np

from trustsim.agents import Parameter
from trustsim.agents.distributions import LogitNormal, LogNormal
from trustsim.scenarios import Draw, Field, Fields, Given, Mean, Number, Stage, Statistic, Sum

EXTENDS = None


class Me(Fields):
    """Moves a fixed share of the way from their first guess to the advice."""

    spread = Parameter("SD of the first guess about the truth", 10, 0.01, 1000, prior=LogNormal(10, 0.5))
    weight = Parameter("weight on advice", 0.4, 0, 1, prior=LogitNormal(0.4, 1))
    jitter = Parameter("SD of the noise on the final guess", 2, 0.01, 1000, prior=LogNormal(2, 0.5))


class Ai(Fields):
    """Gives an unbiased estimate with normal noise."""

    spread = Parameter("SD of the advice about the truth", 5, 0, 1000)


class Trial(Fields):
    truth_draw = Draw("picks the quantity", "uniform", 0)
    advice_noise = Draw("the AI's error", "normal", 1)
    first_noise = Draw("the person's error", "normal", 1)
    final_noise = Draw("the noise on the final guess", "normal", 2)

    truth = Field("the quantity, from 0 to 100", solo=True)
    first_guess = Field("the person's guess before advice", solo=True)
    advice = Field("the AI's estimate")
    compromise = Field("the final guess that the person intends")
    final_guess = Field("the person's guess after advice")
    first_sd = Field("the SD of the first guess", column=False)
    final_sd = Field("the SD of the final guess", column=False)

    sum_first_error = Sum("of the first guess's distance from the truth")
    sum_final_error = Sum("the same for the final guess")


def pose(trial: Trial):
    trial.truth = 100 * trial.truth_draw


def guess(me: Me, trial: Trial):
    trial.first_sd = me.spread
    trial.first_guess = trial.truth + trial.first_sd * trial.first_noise


def advise(me: Ai, trial: Trial):
    trial.advice = trial.truth + me.spread * trial.advice_noise


def revise(me: Me, trial: Trial):
    trial.compromise = trial.first_guess + me.weight * (trial.advice - trial.first_guess)
    trial.final_sd = me.jitter
    trial.final_guess = trial.compromise + trial.final_sd * trial.final_noise


def tally_first(trial: Trial):
    trial.sum_first_error += abs(trial.first_guess - trial.truth)


def tally_final(trial: Trial):
    trial.sum_final_error += abs(trial.final_guess - trial.truth)


def moved_toward_advice(sample):
    """The slope of a person's change of mind on their distance from the advice."""
    distance, change = sample.advice - sample.first_guess, sample.final_guess - sample.first_guess
    return sample.mean(distance * change) / sample.mean(distance**2, among=np.isfinite(change))


STAGES = [
    Stage(pose, solo=True),
    Stage(guess, "human", solo=True),
    Stage(advise, "ai"),
    Stage(revise, "human"),
    Stage(tally_first, solo=True),
    Stage(tally_final),
]
OBSERVATIONS = {
    "truth": Given(),
    "first_guess": Number("guess", mean="truth", sd="first_sd"),
    "advice": Given(),
    "final_guess": Number("revise", mean="compromise", sd="final_sd"),
}
FIRST_ANSWER = ("first_guess",)

ERROR = {"bounds": (0, 100), "continuous": True, "lower_is_better": True}
METRICS = {
    "final_error": Mean("how far the final guess is off", lambda n: n.sum_final_error, **ERROR),
    "first_error": Mean("how far the first guess is off", lambda n: n.sum_first_error, solo=True, **ERROR),
}
STATISTICS = {
    "first_error": Statistic(
        "how far the first guess is off",
        lambda s: s.mean(abs(s.first_guess - s.truth)),
        of_first_answers=True,
    ),
    "final_error": Statistic(
        "how far the final guess is off", lambda s: s.mean(abs(s.final_guess - s.truth))
    ),
    "weight_on_advice": Statistic("the share of the way that people move to the advice", moved_toward_advice),
}
