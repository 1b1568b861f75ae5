# pyright: reportCallIssue=false
"""The compiled filter behind the likelihood. Each lane is one set of parameter values for one person.

The percept is never observed. On each trial the engine's own human stages run at a few quadrature nodes of
it, the nodes are weighted by the observed choice, and the person carries on from the weighted mean state.
"""

from typing import Any

import numpy as np

from ...agents.humans._perception import sense
from ...agents.maths import clip, log, normal_cdf, normal_pdf, sqrt
from ..engine.compiling.intrinsics import call_stage
from ..engine.driver import column_of
from ..engine.layout import LANES, REGIONS
from .steps import (
    CHOSEN,
    DIFFICULTY,
    FEEDBACK,
    FRESH,
    LAST,
    OUTCOME,
    PAY,
    RELIED,
    SHARE,
    SIDE,
    SIGNAL,
    WITH_AI,
)

REACH = 3.5
"""How far the nodes reach, in SDs of the percept."""
FARTHEST_CUT = 9.0
LEAST_CHOICE = 1e-7
LEAST_ANSWER = 1e-30

# A fit has no policy, so its working values take that region.
_NAMES = (
    *("origin", "scale", "lowest", "span", "cut", "steepness", "share", "density", "weight"),
    *("answer_sum", "density_sum", "weight_sum", "rely_sum", "predicted", "log_answer", "log_trial"),
)
WORK = dict(zip(_NAMES, REGIONS["policy"], strict=False))
_WEIGHT, _WEIGHT_SUM, _LOG_TRIAL = WORK["weight"], WORK["weight_sum"], WORK["log_trial"]
_SAVED = REGIONS["policy"].start + len(WORK)
_SUMMED = _SAVED + 100
START, ANSWER, LAY_NODES, PLACE, REFLECT, BELIEVE, WEIGH, OBSERVE, LEARN, CLOSE = range(10)


def score_answer(senses: Any, work: Any, data: Any) -> None:
    """Side is 1 for a right answer, −1 for a wrong one and 0 if unobserved. It happens when z > cut."""
    work.origin = sense(data[DIFFICULTY], senses.handicap, senses.sigma_h, 0.0)
    work.cut = data[SIDE] * work.origin / senses.sigma_h if data[SIDE] != 0.0 else -100.0
    work.answer_sum += data[SHARE] * normal_cdf(-work.cut)


def lay_nodes(senses: Any, trial: Any, work: Any, data: Any) -> None:
    """Finds the range of x′, in its own SDs, that the answer leaves likely."""
    spread = sqrt(senses.sigma_h * senses.sigma_h + senses.sigma_m * senses.sigma_m)
    shared, own = senses.sigma_h / spread, senses.sigma_m / spread
    cut = min(work.cut, FARTHEST_CUT)
    direction = -1.0 if data[SIDE] > 0.0 else 1.0
    work.origin += direction * senses.sigma_h * (work.cut - cut)
    work.scale = direction * spread
    work.lowest = max(shared * cut - 2.5 * own, -REACH) if cut > -REACH else -REACH
    top = shared * max(cut, 0.0) + REACH * own
    work.span = sqrt(top * top + REACH * REACH * shared * shared) - work.lowest
    work.steepness = shared / max(own, 1e-6)
    work.cut = cut / max(own, 1e-6)
    work.share = data[SHARE] * work.span
    trial.relied, trial.outcome = data[RELIED], data[OUTCOME]
    trial.feedback, trial.signal = data[FEEDBACK], data[SIGNAL]
    trial.difficulty, trial.human_correct = data[DIFFICULTY], 0.5 + 0.5 * data[SIDE]
    trial.pay_rely_right, trial.pay_rely_wrong = data[PAY], data[PAY + 1]
    trial.pay_self_right, trial.pay_self_wrong = data[PAY + 2], data[PAY + 3]
    trial.pay_takeover = data[PAY + 4]


def place(trial: Any, work: Any, data: Any) -> None:
    """`data` is a node's position in [0, 1], and its weight."""
    z = work.lowest + work.span * data[0]
    trial.percept = work.origin + work.scale * z
    work.density = work.share * data[1] * normal_pdf(z)


def place_blurred(trial: Any, work: Any, data: Any) -> None:
    """With σ_m > 0, the answer's side weights x′ by a Φ instead of cutting it off."""
    place(trial, work, data)
    work.density *= normal_cdf(work.steepness * (work.lowest + work.span * data[0]) - work.cut)


def observe(trial: Any, work: Any, data: Any) -> None:
    """A relied of 0.5, which stands for unobserved, weights every node alike."""
    chance = (1.0 - trial.relied) + (2.0 * trial.relied - 1.0) * trial.p_rely
    work.weight = work.density * (clip(chance, LEAST_CHOICE, 1.0) if data[WITH_AI] > 0.0 else 1.0)
    work.density_sum += work.density
    work.weight_sum += work.weight
    work.rely_sum += work.density * trial.p_rely


def close(work: Any, data: Any) -> None:
    chosen = data[CHOSEN] > 0.0
    work.predicted = work.rely_sum / work.density_sum
    work.log_answer = log(work.answer_sum + LEAST_ANSWER)
    work.log_trial = work.log_answer + (log(work.weight_sum / work.density_sum) if chosen else 0.0)
    work.answer_sum = work.density_sum = work.weight_sum = work.rely_sum = 0.0


def _copy(source: Any, target: Any, count: int) -> None:
    for lane in range(count):
        target[lane] = source[lane]


def _clear(target: Any, count: int) -> None:
    for lane in range(count):
        target[lane] = 0.0


def _add_node(lanes: Any, carried: Any, count: int) -> None:
    """Adds the state after this node to the weighted sum, and goes back to the state before it."""
    weight = column_of(lanes, _WEIGHT)
    for k in range(len(carried)):
        state, saved = column_of(lanes, carried[k]), column_of(lanes, _SAVED + k)
        summed = column_of(lanes, _SUMMED + k)
        for lane in range(count):
            summed[lane] += weight[lane] * (state[lane] - saved[lane])
            state[lane] = saved[lane]


def _take_mean(lanes: Any, carried: Any, count: int) -> None:
    weight = column_of(lanes, _WEIGHT_SUM)
    for k in range(len(carried)):
        state, summed = column_of(lanes, carried[k]), column_of(lanes, _SUMMED + k)
        for lane in range(count):
            state[lane] += summed[lane] / weight[lane]
            summed[lane] = 0.0


def _run_nodes(
    lanes: Any, stages: Any, nodes: Any, carried: Any, step: int, with_ai: bool, count: int
) -> None:
    base = lanes.ctypes.data
    for k in range(len(carried)):
        _copy(column_of(lanes, carried[k]), column_of(lanes, _SAVED + k), count)
    call_stage(stages[LAY_NODES], base, count, step)
    for node in range(len(nodes)):
        call_stage(stages[PLACE], base, count, np.intp(nodes.ctypes.data) + 8 * node)
        for stage in range(REFLECT, LEARN + 1):
            if with_ai or stage in (REFLECT, OBSERVE):
                call_stage(stages[stage], base, count, step)
        _add_node(lanes, carried, count)


SIGNATURE = (
    "f4[::1], f4[:,::1], i8[:,::1], i8[::1], f4[:,:,::1], i8[::1], i8[::1], i8[::1], f4[:,::1], b1, "
    "f8[:,::1], i8[::1], f4[:,:,::1]"
)


def filter_trials(
    lanes: Any,
    steps: Any,
    spans: Any,
    loaded: Any,
    values: Any,
    zeroed: Any,
    carried: Any,
    stages: Any,
    nodes: Any,
    solo_nodes: bool,
    totals: Any,
    traced: Any,
    trace: Any,
) -> None:
    """`values` is (person, loaded column, draw), and `spans` has each person's range of steps.

    `trace` is (traced column, trial, draw), for one person. A solo trial needs nodes only to be traced.
    """
    base, draws = lanes.ctypes.data, values.shape[2]
    for person in range(len(spans)):
        for first in range(0, draws, LANES):
            count = min(LANES, draws - first)
            for k in range(len(loaded)):
                _copy(values[person, k][first:], column_of(lanes, loaded[k]), count)
            total, latest, trial = totals[person][first:], column_of(lanes, _LOG_TRIAL), 0
            for row in range(spans[person, 0], spans[person, 1]):
                step = np.intp(steps.ctypes.data) + row * steps.strides[0]
                if steps[row, FRESH] > 0.0:
                    for k in range(len(zeroed)):
                        _clear(column_of(lanes, zeroed[k]), count)
                    call_stage(stages[START], base, count, step)
                call_stage(stages[ANSWER], base, count, step)
                with_ai = steps[row, WITH_AI] > 0.0
                if with_ai or solo_nodes:
                    _run_nodes(lanes, stages, nodes, carried, step, with_ai, count)
                if steps[row, LAST] > 0.0:
                    if with_ai or solo_nodes:
                        _take_mean(lanes, carried, count)
                    call_stage(stages[CLOSE], base, count, step)
                    for lane in range(count):
                        total[lane] += latest[lane]
                    for k in range(len(traced)):
                        _copy(column_of(lanes, traced[k]), trace[k, trial][first:], count)
                    trial += 1
