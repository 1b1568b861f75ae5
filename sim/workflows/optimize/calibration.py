"""Estimates the prior of `combine` or `tailored`, so that the chances that it computes are calibrated.

The estimate minimises the log loss of the chance that the AI is right, given both answers and confidences.
That is a proper scoring rule, so the policy gains nothing by flattering itself. Disagreements weigh most,
since only they change the team's answer. Agreements count a little, because with two options disagreements
alone cannot tell a worse AI from a better person.
"""

import numpy as np
from scipy.optimize import minimize

from ....agents.distributions import Array
from ....agents.policies._weighing import Weighing
from ...config.derived_plans import plan_of_points, plan_with
from ...config.request import Request
from ...engine.setup import Setup
from ...engine.simulate import simulate
from .goals import Tuning
from .over_draws import drawn_setups

MOST_TRIALS = 100_000
"""They are enough for six parameters, and every one has to be kept in memory."""
MOST_STEPS = 25
STEP = 0.005
"""For central differences, as a share of a parameter's range. The trial loop has single precision."""
LEAST_CHANCE = 1e-6
AGREEMENT_WEIGHT = 0.1
"""Chosen on `TUNING` in benchmarks/policy_worlds.py."""
THRESHOLDS = ("policy.threshold", "policy.positive_threshold")


def _log_loss(setup: Setup) -> tuple[Array, Array]:
    """Returns each cell's weighted log loss over the trials that the person answered, and their weight."""
    fields = ["policy.ai_chance", "ai_correct", "agreed", "handed_over"]
    trace = simulate(setup, range(setup.people), trace=fields).trace
    chance, right, agreed, handed_over = (trace[name] for name in fields)
    blocks = setup.scenario.blocks
    weighs = [not block.solo and block.policy.model.inherits(Weighing) for block in blocks]
    counted = (handed_over == 1) & np.repeat(weighs, [block.trials for block in blocks])
    loss = -np.log(np.where(right == 1, chance, 1 - chance).clip(LEAST_CHANCE))
    weight = np.where(agreed == 1, AGREEMENT_WEIGHT, 1.0)
    return (weight * loss).sum(axis=(1, 2), where=counted), weight.sum(axis=(1, 2), where=counted)


def _mean_log_loss(request: Request, points: dict[str, list[float]], count: int) -> Array:
    """Returns the log loss at each of `count` points, over the population's draws if it has any."""
    totals = np.zeros((2, count))
    for batch in plan_of_points(request, points, range(count)).batches:
        for setup in drawn_setups(request, batch) or [batch.setup]:
            totals[:, batch.cells] += _log_loss(setup)
    return totals[0] / np.maximum(totals[1], 1)


def estimate_prior(tuning: Tuning) -> dict[str, float]:
    """Returns the settings in `tuning.estimated`, fitted to the search's people. Most policies have none."""
    if not (prior := tuning.estimated):
        return {}
    setup = plan_with(tuning.untuned).batches[0].setup
    people = min(setup.people, max(2, MOST_TRIALS // setup.scenario.trials))
    # The search may hand over any case, whatever threshold a saved policy starts it from.
    thresholds = {key: 1.0 for key in tuning.ranges if key in THRESHOLDS}
    request = tuning.untuned.overriding({"people": people, **thresholds})
    low, high, start = np.array([(each.low, each.high, each.default) for each in prior.values()], float).T
    steps = STEP * np.vstack([np.zeros(len(prior)), np.eye(len(prior)), -np.eye(len(prior))])

    def settings_at(unit: Array) -> Array:
        return (low + unit * (high - low)).clip(low, high)

    def loss_and_gradient(unit: Array) -> tuple[float, Array]:
        units = (unit + steps).clip(0, 1)
        points = dict(zip(prior, settings_at(units).T.tolist(), strict=True))
        losses = _mean_log_loss(request, points, len(units))
        (above, below), (upper, lower) = np.split(losses[1:], 2), np.split(units[1:], 2)
        return losses[0], (above - below) / np.diag(upper - lower)

    best = minimize(
        loss_and_gradient,
        (start - low) / (high - low),
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, 1)] * len(prior),
        options={"maxfun": MOST_STEPS, "ftol": 1e-5},
    )
    return dict(zip(prior, settings_at(best.x).round(2).tolist(), strict=True))
