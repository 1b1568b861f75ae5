"""Learns how far the AI's confidence is off, and asks by the corrected confidence (ours).

Let x be logit(c) less the expected log odds of being right. It takes x to be normal about bias ± gap/2 on
right and wrong answers, with variance gap. The log odds of being right are then x − bias + logit(accuracy),
and all three unknowns are estimated as trials go by. The constants were tuned on simulated people.
"""

from collections.abc import Mapping

from ..distributions import Array
from ..maths import clip, log, logistic, logit, sqrt
from ..parameters import Derived, Parameter, Scratch, State
from ..signals import ASK, CONFIDENT
from ..views import Observing, Signalling
from ._common import Policy


class Me(Policy):
    threshold = Parameter("corrected confidence below which the AI asks for help", 0.575, 0, 1)
    expected_accuracy = Parameter("the AI's accuracy, as expected before any feedback", 0.8, 0.01, 0.99)
    hedge = Parameter("width of the band of softened claims, in standard errors", 2, 0, 100)
    cut = Derived("logit(threshold)")
    expected_log_odds = Derived("logit(expected_accuracy)")
    steepness = Derived("1 / hedge")
    trials = State("trials so far; this and the four sums fade")
    right = State("sum of outcomes")
    sum_x = State("sum of x")
    sum_xx = State("sum of x²")
    unasked = State("sum of overrides that were not asked for")
    gap = State("mean x on right answers less that on wrong ones")
    residual = State("a slow correction for confidence that is not normal")
    offset = State("what to add to logit(c) to get the log odds of being right")
    log_odds = Scratch("logit(c) on this trial")


LARGEST_LOG_ODDS = 10.0
MEMORY = 0.99  # the share of each sum that survives a trial
BIAS_VARIANCE = 1.2  # how far from calibrated an AI is expected to be
EXPECTED_GAP = 4.4  # counts as one trial
EXPECTED_SQUARE = EXPECTED_GAP + EXPECTED_GAP**2 / 4
ACCURACY_TRIALS = 10.0
SURPRISE = 6.0  # about 1 / the variance of an outcome
RESIDUAL_RATE = 0.0007  # times the trials, since the first errors are the estimates' to mend
RESTRAINT, RESTRAINT_TRIALS = 2.7, 20.0
BAND_BELOW = 0.27  # the share of the hedging band that lies below the threshold


def prepare(values: Mapping[str, Array], options: int) -> dict[str, Array]:
    from scipy.special import logit

    return {
        "cut": logit(values["threshold"]),
        "expected_log_odds": logit(values["expected_accuracy"]),
        "steepness": 1.0 / (values["hedge"] + 1e-30),
    }


def start(me: Me) -> None:
    me.gap = EXPECTED_GAP


def signal(me: Me, trial: Signalling) -> float:
    me.log_odds = clip(logit(trial.ai_confidence), -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)
    return claim(me, me.log_odds + me.offset)


def claim(me: Me, log_odds_right: float) -> float:
    """Returns the signal: a request for help, a softened claim within the hedging band, or a firm one."""
    # Someone who overrides unasked needs less prompting.
    margin = log_odds_right - me.cut + RESTRAINT * me.unasked / (me.trials + RESTRAINT_TRIALS)
    standard_errors = margin * sqrt(me.trials / me.gap + 1.0 / BIAS_VARIANCE)
    place = BAND_BELOW + me.steepness * standard_errors
    # A firm claim that fails costs trust. A claim below one half would be an ask that nothing counts.
    return ASK if place < 0.0 else min(0.5 + 0.5 * place, CONFIDENT)


def observe(me: Me, trial: Observing) -> None:
    expected = logistic(me.log_odds + me.offset)
    outcome = trial.outcome if trial.feedback > 0.0 else expected
    x = me.log_odds - me.expected_log_odds
    me.trials = MEMORY * me.trials + 1.0
    me.right = MEMORY * me.right + outcome
    me.sum_x = MEMORY * me.sum_x + x
    me.sum_xx = MEMORY * me.sum_xx + x * x
    me.unasked = MEMORY * me.unasked + trial.signal * (1.0 - trial.relied)
    me.residual += RESIDUAL_RATE * me.trials * (outcome - expected)

    sum_side = me.right - 0.5 * me.trials  # a right answer's side is +½, and a wrong one's −½
    me.gap = _gap(me, sum_side)
    bias = (me.sum_x - me.gap * sum_side) / _bias_trials(me)
    me.offset = _accuracy_log_odds(me) - me.expected_log_odds - bias + me.residual


def _bias_trials(me: Me) -> float:
    """The trials so far, plus as many as the start, a calibrated AI, counts for."""
    return me.trials + me.gap * (1.0 / BIAS_VARIANCE)


def _gap(me: Me, sum_side: float) -> float:
    """Returns the likeliest gap, whatever the bias. It solves spread = count · gap + side_spread · gap²."""
    scale = _bias_trials(me)  # all three terms are multiplied by it, to save a division
    count = scale * (me.trials + 1.0)
    spread = scale * (me.sum_xx + EXPECTED_SQUARE) - me.sum_x * me.sum_x
    side_spread = 0.25 * count - sum_side * sum_side
    return 2.0 * spread / (count + sqrt(count * count + 4.0 * spread * side_spread))


def _accuracy_log_odds(me: Me) -> float:
    """A departure from the expected accuracy is believed as far as it stands out from luck."""
    excess = me.right - me.trials * me.expected_accuracy
    surprise = SURPRISE * excess * excess
    # Left as a fraction, to save a division.
    whole = (me.trials + surprise) * (me.trials + ACCURACY_TRIALS)
    right = whole * me.expected_accuracy + surprise * excess
    return log(right / (whole - right))
