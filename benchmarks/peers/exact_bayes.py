"""A yardstick for `adaptive`: the exact posterior that the AI is right, over a list of possible AIs.

With `told=1` the list is the 21 cells of benchmarks/adaptive.py, which no real policy could know. With
`told=0` it is a broad grid. The posterior becomes a signal by `adaptive`'s own rule.
"""

from itertools import product

import numpy as np
from scipy import special

from trustsim.agents import Parameter, Scratch
from trustsim.agents.maths import clip, exp, log, logit
from trustsim.agents.policies import adaptive


class Me(adaptive.Me):
    told = Parameter("knows the 21 cells", 0, 0, 1, integer=True)
    x = Scratch("logit(c) on this trial")


prepare = adaptive.prepare

# AUROC, own bias, and accuracy at difficulty 0.8 and 0.9.
AIS = ((0.97, 0, (0.57, 0.47)), (0.78, -1, (0.57, 0.47)), (0.9, 0, (0.56, 0.39)))
# Each possible AI is (AUROC, bias, accuracy, prior weight).
CELLS = [(auroc, bias, 0.8, 1) for auroc, _, _ in AIS for bias in range(-2, 3)]
CELLS += [(auroc, bias, accuracy, 1) for auroc, bias, hard in AIS for accuracy in hard]
GRID = [
    (auroc, bias, accuracy, weight * np.exp(-(bias**2) / 4))
    for auroc, bias, (accuracy, weight) in product(
        (0.78, 0.9, 0.97), np.arange(-3, 3.1, 0.5), {0.5: 0.2, 0.67: 0.15, 0.8: 1, 0.92: 0.15}.items()
    )
]


def coefficients(ais):
    """An AI's log posterior is linear in (1, trials, right, sum x, sum x²). The last column is its gap."""
    auroc, bias, accuracy, weight = np.array(ais).T
    gap, centre = 2 * special.ndtri(auroc) ** 2, special.logit(0.8) + bias
    per_trial = np.log(1 - accuracy) - np.log(gap) / 2 - (centre - gap / 2) ** 2 / (2 * gap)
    per_right = special.logit(accuracy) - centre
    return np.column_stack([np.log(weight), per_trial, per_right, centre / gap - 0.5, -0.5 / gap, gap])


TABLE = np.vstack([coefficients(CELLS), coefficients(GRID)]).astype(np.float32)
TOLD, ALL = len(CELLS), len(TABLE)


def log_posterior(me, i):
    """If the present answer is wrong. If it is right, add x and the coefficient of `right`."""
    past = TABLE[i, 0] + TABLE[i, 1] * (me.trials + 1.0) + TABLE[i, 2] * me.right
    return past + TABLE[i, 3] * (me.sum_x + me.x) + TABLE[i, 4] * (me.sum_xx + me.x * me.x)


def signal(me, trial):
    me.x = clip(logit(clip(trial.ai_confidence, 1e-7, 1 - 1e-7)), -15.0, 15.0)
    first, last = (0, TOLD) if me.told > 0.0 else (TOLD, ALL)
    top = -1e30
    for i in range(first, last):
        top = max(top, log_posterior(me, i))
    right, wrong, gap = 0.0, 0.0, 0.0
    for i in range(first, last):
        weight = exp(log_posterior(me, i) - top)
        right += weight * exp(TABLE[i, 2])
        wrong += weight
        gap += weight * TABLE[i, 5]
    me.gap = gap / wrong
    return adaptive.claim(me, me.x + log(right / wrong))


def observe(me, trial):
    me.trials += 1.0
    me.right += trial.outcome
    me.sum_x += me.x
    me.sum_xx += me.x * me.x
    me.unasked += trial.signal * (1.0 - trial.relied)
