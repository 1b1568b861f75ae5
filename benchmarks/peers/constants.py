"""The two benchmark settings, shared by the peers. Nothing here comes from trustsim."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

METRICS = (
    "human_accuracy",
    "ai_accuracy",
    "team_accuracy",
    "reliance",
    "over_reliance",
    "under_reliance",
    "self_confidence",
    "confidence_in_ai",
    "trust",
    "score",
)

LEVELS = 10  # difficulty is uniform over 0, 0.1, ..., 0.9
HALF_GRID = np.arange(1, 11) / 10  # beliefs live on plus and minus these
AI_ACCURACY = 0.8
KEPT, BROKEN, LETDOWN = 2.0, 1.0, 2.0


class Payoffs(NamedTuple):
    rely_right: float
    rely_wrong: float
    self_right: float
    self_wrong: float
    takeover: float


class Population(NamedTuple):
    """Each parameter's (centre, SD). sigma_h is lognormal, and beta1 may be."""

    sigma_h: tuple[float, float]
    alpha: tuple[float, float]
    beta0: tuple[float, float]
    beta1: tuple[float, float]
    lognormal_beta1: bool = False

    def draw(self, people, rng):
        """Rows of sigma_h, alpha, beta0 and beta1, with a column a person."""
        z = rng.standard_normal((4, people))
        for row, (centre, sd) in zip(z, self[:4], strict=True):
            row *= sd
            row += centre
        z[0] = np.exp(z[0])
        if self.lognormal_beta1:
            z[3] = np.exp(z[3])
        return z


# scenario=mbm
MBM_PAYOFFS = Payoffs(30.0, -30.0, 10.0, -10.0, 0.0)
DING2025 = Population((-0.910, 0.419), (0.0339, 0.0032), (0.618, 0.695), (0.181, 0.006))
BALLS = 5
SOLVER_NOISE = 0.335131  # on each arrival time; gives AI_ACCURACY over the ten levels

# scenario=images
IMAGES_PAYOFFS = Payoffs(1.0, -1.0, 1.0, -1.0, 2.0)
WARMSLEY = Population((np.log(0.0794), 0.4), (0.034, 0.0), (-0.607, 0.7), (np.log(1.95), 0.3), True)
CHANCE, CLASSIFIER_SLOPE = 0.1, 4.5
CLASSIFIER_ABILITY = optimize.brentq(
    lambda a: (
        CHANCE
        + (1 - CHANCE) * special.expit(a - CLASSIFIER_SLOPE * np.arange(LEVELS) / LEVELS).mean()
        - AI_ACCURACY
    ),
    -20,
    20,
)
D_PRIME = float(np.sqrt(2) * special.ndtri(0.97))
PRIOR_LOG_ODDS = float(special.logit(AI_ACCURACY))
ASK_THRESHOLD, THRESHOLD_STEP = 0.5, 0.05
