# pyright: reportCallIssue=false
"""The compiled filter behind the likelihood. Each lane is one set of parameter values for one person.

The task's hidden field is never observed. On each trial the person's own stages run at a few quadrature nodes
of it, the nodes are weighted by the observed choices, and the person carries on from the weighted mean state.
"""

from typing import Any

import numpy as np

from ...agents.maths import clip, log
from ...agents.parameters import view_fields
from ...scenarios.observations import Node
from ..engine.compiling.intrinsics import borrowed, call_stage
from ..engine.driver import column_of
from ..engine.layout import LANES, REGIONS

SHARE, FRESH, WITH_AI, LAST, SCORED, SUPPLIED = range(6)
"""The columns of a step. SCORED is 0 if no choice was observed, or else the ways to fill in the rest."""
UNOBSERVED = 0.5
LEAST_CHOICE = 1e-7
LEAST_JUDGEMENT = 1e-30


class Work(Node):
    weight: float
    """The node's density, times the likelihood of the choices there."""
    likelihood_sum: float
    density_sum: float
    weight_sum: float
    forecast_sum: float
    forecast: float
    """The probability of the task's first choice, given the judgement and the earlier trials."""
    log_judgement: float
    log_trial: float


class Chosen:
    """Stands for the two fields of any `Decision`."""

    value: float
    probability: float


# A fit has no AI and no policy, so its working values take their regions.
WORK = dict(zip(view_fields(Work), REGIONS["ai"], strict=False))
MOST_CARRIED = len(REGIONS["policy"]) // 2
_SAVED, _SUMMED = REGIONS["policy"].start, REGIONS["policy"].start + MOST_CARRIED
_WEIGHT, _WEIGHT_SUM, _LOG_TRIAL = WORK["weight"], WORK["weight_sum"], WORK["log_trial"]


def open_step(work: Work, data: Any) -> None:
    work.share = data[SHARE]


def add_judgement(work: Work) -> None:
    work.likelihood_sum += work.share * work.likelihood


def open_node(work: Work) -> None:
    work.weight = work.density
    work.density_sum += work.density


def add_forecast(work: Work, choice: Chosen) -> None:
    work.forecast_sum += work.density * choice.probability


def score_choice(work: Work, choice: Chosen) -> None:
    likelihood = (1.0 - choice.value) + (2.0 * choice.value - 1.0) * choice.probability
    work.weight *= 1.0 if choice.value == UNOBSERVED else clip(likelihood, LEAST_CHOICE, 1.0)


def close_trial(work: Work, data: Any) -> None:
    scored = data[SCORED]
    work.forecast = work.forecast_sum / work.density_sum
    work.log_judgement = log(work.likelihood_sum + LEAST_JUDGEMENT)
    log_choices = log(scored * work.weight_sum / work.density_sum) if scored > 0.0 else 0.0
    work.log_trial = work.log_judgement + log_choices
    work.likelihood_sum = work.density_sum = work.weight_sum = work.forecast_sum = 0.0


def _copy(source: Any, target: Any, count: int) -> None:
    for lane in range(count):
        target[lane] = source[lane]


def _fill(target: Any, value: float, count: int) -> None:
    for lane in range(count):
        target[lane] = value


def _call(lanes: Any, stages: Any, data: int, count: int) -> None:
    """Address 0 ends the list."""
    for k in range(len(stages)):
        if stages[k] == 0:
            break
        call_stage(stages[k], lanes.ctypes.data, count, data)


def _add_node(lanes: Any, carried: Any, count: int) -> None:
    """Adds the state after this node to the weighted sum, and goes back to the state before it."""
    weight, total = column_of(lanes, _WEIGHT), column_of(lanes, _WEIGHT_SUM)
    for lane in range(count):
        total[lane] += weight[lane]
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


START, BEFORE, JUDGE, BOUND, NODE, CLOSE = range(6)
"""The lists of stages, of which there is a set for solo trials and a set for the others."""


def _run_step(
    lanes: Any, stages: Any, nodes: Any, carried: Any, step: int, integrate: bool, count: int
) -> None:
    for k in range(len(carried) if integrate else 0):
        _copy(column_of(lanes, carried[k]), column_of(lanes, _SAVED + k), count)
    _call(lanes, stages[BEFORE], step, count)
    _call(lanes, stages[JUDGE], step, count)
    if integrate:
        _call(lanes, stages[BOUND], step, count)
        for node in range(len(nodes)):
            if node > 0:
                _call(lanes, stages[BEFORE], step, count)
            _call(lanes, stages[NODE], np.intp(nodes.ctypes.data) + node * nodes.strides[0], count)
            _add_node(lanes, carried, count)


SIGNATURE = (
    "f4[::1], f4[:,::1], i8[::1], i8[:,::1], i8[::1], f4[:,:,::1], i8[::1], i8[::1], i8[:,:,::1], "
    "f4[:,::1], b1, f8[:,::1], i8[::1], f4[:,:,::1]"
)


def filter_trials(
    lanes: Any,
    steps: Any,
    supplied: Any,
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

    `trace` is (traced column, trial, draw), for one person. Without `solo_nodes`, a solo trial scores its
    judgement and changes no state.
    """
    lanes, stages, nodes, carried = borrowed(lanes), borrowed(stages), borrowed(nodes), borrowed(carried)
    draws = values.shape[2]
    for person in range(len(spans)):
        for first in range(0, draws, LANES):
            count = min(LANES, draws - first)
            for k in range(len(loaded)):
                _copy(values[person, k][first:], column_of(lanes, loaded[k]), count)
            total, latest, trial = totals[person][first:], column_of(lanes, _LOG_TRIAL), 0
            for row in range(spans[person, 0], spans[person, 1]):
                step, with_ai = np.intp(steps.ctypes.data) + row * steps.strides[0], steps[row, WITH_AI] > 0.0
                own, integrate = stages[1 if with_ai else 0], with_ai or solo_nodes
                for k in range(len(supplied)):
                    value = steps[row, SUPPLIED + k]
                    if row == spans[person, 0] or value != steps[row - 1, SUPPLIED + k]:
                        _fill(column_of(lanes, supplied[k]), value, count)
                if steps[row, FRESH] > 0.0:
                    for k in range(len(zeroed)):
                        _fill(column_of(lanes, zeroed[k]), 0.0, count)
                    _call(lanes, own[START], step, count)
                _run_step(lanes, own, nodes, carried, step, integrate, count)
                if steps[row, LAST] > 0.0:
                    if integrate:
                        _take_mean(lanes, carried, count)
                    _call(lanes, own[CLOSE], step, count)
                    for lane in range(count):
                        total[lane] += latest[lane]
                    for k in range(len(traced)):
                        _copy(column_of(lanes, traced[k]), trace[k, trial][first:], count)
                    trial += 1
