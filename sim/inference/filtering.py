# pyright: reportCallIssue=false
"""The compiled filter behind the likelihood. Each lane is one set of parameter values for one person.

Unless the task's hidden field was rated, the person's stages run at a few quadrature nodes of it. The nodes
are weighted by the ratings and responses, and the person carries on from the weighted mean state. A task
without a hidden field has one node, and its likelihood is exact.

An item shifts the probability p of a response to Φ(scale·Φ⁻¹(p) + effect). The mean state is weighted without
those shifts, so an item bears on its own trials alone.
"""

from math import pi
from typing import Any

import numpy as np

from ...agents.maths import clip, exp, log, normal_between, normal_cdf, normal_quantile
from ...agents.parameters import view_fields
from ...scenarios.observations import LEAST_RATING, Judgement, Node, legendre
from ..engine.compiling.intrinsics import borrowed, call_stage
from ..engine.driver import column_of, fill
from ..engine.layout import LANES, REGIONS

SHARE, FRESH, WITH_AI, LAST, WAYS, PINNED, RATED, COUNTERPART, VARIANT, ITEM, SEQUEL, SUPPLIED = range(12)
"""The columns of a step. WAYS counts those of filling in its choices. VARIANT numbers the person's sets of
parameter values, of which an effect within people makes several. SEQUEL is the chance of what else
the response showed, which counts only after the forecast."""
UNOBSERVED = 0.5
LEAST_CHOICE = 1e-7
LEAST_JUDGEMENT = 1e-20
_LEAST_TRIAL = 1e-37
_LEAST_SHIFTED = 1e-6
"""A probability is kept so far from 0 and 1 before an item shifts it."""
_LOG_ROOT_TWO_PI = 0.5 * log(2 * pi)
_WIDEST_LOG_RATIO = 60.0
"""Between two nodes' densities of a trial's numbers. Single precision overflows at 88."""


class Work(Node):
    likelihood_sum: float
    density_sum: float
    prior_sum: float
    """The sum of the nodes' weights before the response."""
    weight_sum: float
    forecast_sum: float
    forecast: float
    """The expected response, given earlier trials and what came before it on this one."""
    p_judgement: float
    log_before: float
    """The log probability of the judgement, and of any rating before the response."""
    log_trial: float
    log_numbers: float
    """The log density of the trial's numbers so far, at this node."""
    log_first_numbers: float
    """The same at the trial's first node. Weights are relative to it, since a density can be of any size."""
    past_first_node: float
    state_weight_sum: float
    """The sum of the weights by which the nodes' states are averaged."""
    judgement_ratio: float
    """The judgement's likelihood with this item, over that without it."""
    with_item: float
    """The factor by which the item's shifts so far change the node's weight."""
    probit: float
    """Φ⁻¹ of the probability of a choice, with this item."""
    unrated_sum: float
    rated_sum: float
    """The sums of the nodes' weights before and after the ratings that follow the response."""
    log_later_ratings: float


class Shift:
    """Stands for what the item does to any response."""

    scale: float
    effect: float


class Chosen:
    """Stands for the two fields of any `Decision`."""

    value: float
    probability: float


class Expected:
    """Stands for the probability of any `Decision`, or the mean of any `Number`."""

    mean: float


class Measured:
    """Stands for the fields of any normal `Number`."""

    value: float
    mean: float
    sd: float


class Present:
    """Stands for whether any `Number` was recorded."""

    recorded: float


class Rated:
    """Stands for any `Rating`: what is rated, the ends of the level given, and the person's scale."""

    latent: float
    low: float
    high: float
    bias: float
    gain: float
    sd: float


# A fit has no AI and no policy, so its working values take their regions.
WORK = dict(zip(view_fields(Work), REGIONS["ai"], strict=False))
RESULTS = {
    name: WORK[name] for name in ("log_trial", "log_before", "log_later_ratings", "p_judgement", "forecast")
}
"""The working values that a caller may trace, whatever the task and the model call their own fields."""
MOST_CARRIED = len(REGIONS["policy"]) // 2
_SAVED, _SUMMED = REGIONS["policy"].start, REGIONS["policy"].start + MOST_CARRIED
ACCUMULATORS = (*WORK.values(), *range(_SUMMED, _SUMMED + MOST_CARRIED))
"""The columns through which a trial's steps add up. No trial reads what an earlier one left in them."""
_WEIGHT, _WEIGHT_SUM, _LOG_TRIAL = WORK["weight"], WORK["state_weight_sum"], WORK["log_trial"]


def open_step(work: Work, data: Any) -> None:
    work.share = data[SHARE]


def add_judgement(work: Work) -> None:
    work.likelihood += LEAST_JUDGEMENT
    work.likelihood_sum += work.share * work.likelihood


def weigh_node(work: Work) -> None:
    work.weight = work.density


def open_node(work: Work) -> None:
    work.with_item = 1.0
    work.density_sum += work.density


def score_rating(work: Work, rated: Rated) -> None:
    centre, sharpness = rated.bias + 0.5 + rated.gain * (rated.latent - 0.5), 1.0 / rated.sd
    likelihood = normal_between((rated.low - centre) * sharpness, (rated.high - centre) * sharpness)
    work.weight *= likelihood + LEAST_RATING


def add_prior(work: Work) -> None:
    work.prior_sum += work.weight * work.with_item


def add_forecast(work: Work, expected: Expected) -> None:
    work.forecast_sum += work.weight * work.with_item * expected.mean


def _choice_likelihood(choice: Chosen) -> float:
    likelihood = (1.0 - choice.value) + (2.0 * choice.value - 1.0) * choice.probability
    return 1.0 if choice.value == UNOBSERVED else clip(likelihood, LEAST_CHOICE, 1.0)


def score_choice(work: Work, choice: Chosen) -> None:
    work.weight *= _choice_likelihood(choice)


def _scaled_probit(probability: float, item: Shift) -> float:
    return item.scale * normal_quantile(clip(probability, _LEAST_SHIFTED, 1.0 - _LEAST_SHIFTED))


def shift_judgement(work: Work, judged: Chosen, item: Shift) -> None:
    side = 2.0 * judged.value - 1.0
    shifted = normal_cdf(_scaled_probit(work.likelihood, item) + side * item.effect) + LEAST_JUDGEMENT
    work.judgement_ratio = (
        1.0 if judged.value == UNOBSERVED else shifted / (work.likelihood + LEAST_JUDGEMENT)
    )


def leave_judgement(work: Work) -> None:
    work.judgement_ratio = 1.0


def add_shifted_judgement(work: Work) -> None:
    work.likelihood += LEAST_JUDGEMENT
    work.likelihood_sum += work.share * work.likelihood * work.judgement_ratio


def open_shifted_node(work: Work) -> None:
    work.with_item = work.judgement_ratio
    work.density_sum += work.density * work.with_item


def shift_choice(work: Work, choice: Chosen, item: Shift) -> None:
    work.probit = _scaled_probit(choice.probability, item) + item.effect


def add_shifted_forecast(work: Work) -> None:
    work.forecast_sum += work.weight * work.with_item * normal_cdf(work.probit)


def score_shifted_choice(work: Work, choice: Chosen) -> None:
    shifted = max(normal_cdf((2.0 * choice.value - 1.0) * work.probit), LEAST_CHOICE)
    work.weight *= _choice_likelihood(choice)
    work.with_item *= 1.0 if choice.value == UNOBSERVED else shifted / _choice_likelihood(choice)


def add_unrated(work: Work) -> None:
    work.unrated_sum += work.weight * work.with_item


def add_rated(work: Work) -> None:
    work.rated_sum += work.weight * work.with_item


def normal_log_density(work: Work, number: Measured) -> None:
    z = (number.value - number.mean) / number.sd
    work.log_density = -0.5 * z * z - log(number.sd) - _LOG_ROOT_TWO_PI


def score_number(work: Work, number: Present) -> None:
    work.log_numbers += work.log_density if number.recorded > 0.0 else 0.0


def weigh_numbers(work: Work) -> None:
    first = work.log_first_numbers if work.past_first_node > 0.0 else work.log_numbers
    work.weight *= exp(clip(work.log_numbers - first, -_WIDEST_LOG_RATIO, _WIDEST_LOG_RATIO))
    work.log_first_numbers, work.past_first_node, work.log_numbers = first, 1.0, 0.0


def close_numbers(work: Work) -> None:
    work.log_trial += work.log_first_numbers
    work.log_first_numbers = work.past_first_node = 0.0


def _certain(node: Node) -> None:
    node.likelihood = 1.0


def _only_node(node: Node) -> None:
    node.density = node.share


NO_JUDGEMENT = Judgement("", "", likelihood=_certain, place=_only_node, nodes=lambda: legendre(1), bands=1)
"""Stands in where a task has no hidden field."""


def close_node(work: Work, data: Any) -> None:
    work.weight *= data[SEQUEL]
    work.weight_sum += work.weight * work.with_item


def keep_forecast(work: Work) -> None:
    work.forecast = work.forecast_sum / work.prior_sum
    work.p_judgement = work.likelihood_sum
    given_judgement = work.prior_sum / work.density_sum if work.density_sum > 0.0 else 1.0
    work.log_before = log(work.likelihood_sum * given_judgement + _LEAST_TRIAL)
    work.log_later_ratings = log((work.rated_sum + _LEAST_TRIAL) / (work.unrated_sum + _LEAST_TRIAL))
    work.prior_sum = work.forecast_sum = work.unrated_sum = work.rated_sum = 0.0


def close_trial(work: Work, data: Any) -> None:
    has_nodes = work.density_sum > 0.0
    mean_weight = work.weight_sum / work.density_sum if has_nodes else 0.0
    # Read inside a branch, `data` would keep the loop from vectorising under AVX2.
    given_judgement = data[WAYS] * mean_weight + (0.0 if has_nodes else 1.0)
    work.log_trial = log(work.likelihood_sum * given_judgement + _LEAST_TRIAL)
    work.likelihood_sum = work.density_sum = work.weight_sum = 0.0


def _copy(source: Any, target: Any, count: int) -> None:
    for lane in range(count):
        target[lane] = source[lane]


def row_of(table: Any, row: int) -> int:
    """Returns the address of a row."""
    return np.intp(table.ctypes.data) + row * table.strides[0]


def call_stages(lanes: Any, stages: Any, data: int, count: int) -> None:
    """Address 0 ends the list."""
    for k in range(len(stages)):
        if stages[k] == 0:
            break
        call_stage(stages[k], lanes.ctypes.data, count, data)


def _add_node(lanes: Any, carried: Any, count: int) -> None:
    """Adds the state after this node to the weighted sum, and goes back to the state before it."""
    weight, weight_sum = column_of(lanes, _WEIGHT), column_of(lanes, _WEIGHT_SUM)
    for lane in range(count):
        weight_sum[lane] += weight[lane]
    for k in range(len(carried)):
        state, saved = column_of(lanes, carried[k]), column_of(lanes, _SAVED + k)
        summed = column_of(lanes, _SUMMED + k)
        for lane in range(count):
            summed[lane] += weight[lane] * (state[lane] - saved[lane])
            state[lane] = saved[lane]


def _take_mean(lanes: Any, carried: Any, count: int) -> None:
    weight_sum = column_of(lanes, _WEIGHT_SUM)
    for k in range(len(carried)):
        state, summed = column_of(lanes, carried[k]), column_of(lanes, _SUMMED + k)
        for lane in range(count):
            state[lane] += summed[lane] / max(weight_sum[lane], _LEAST_TRIAL)
            summed[lane] = 0.0
    fill(weight_sum, 0.0, count)


def _load(source: Any, first: int, target: Any, count: int) -> None:
    """`source` has a value for each draw, or one for them all."""
    if len(source) == 1:
        fill(target, source[0], count)
    else:
        _copy(source[first:], target, count)


def _turn_to(lanes: Any, banked: Any, old: int, new: int, count: int) -> None:
    """Each of `banked` is a column, and its first place in the bank."""
    for k in range(len(banked)):
        in_use = column_of(lanes, banked[k, 0])
        _copy(in_use, column_of(lanes, banked[k, 1] + old), count)
        _copy(column_of(lanes, banked[k, 1] + new), in_use, count)


START, BEFORE, JUDGE, PIN, BOUND, PLACE, AFTER, CLOSE = range(8)
"""The lists of stages, of which there is a set for solo trials and a set for the others."""


def _integrate(
    lanes: Any, stages: Any, nodes: Any, carried: Any, step: int, pinned: bool, count: int
) -> None:
    for k in range(len(carried)):
        _copy(column_of(lanes, carried[k]), column_of(lanes, _SAVED + k), count)
    for node in range(1 if pinned else len(nodes)):
        call_stages(lanes, stages[BEFORE], step, count)
        if pinned:
            call_stages(lanes, stages[PIN], step, count)
        else:
            if node == 0:
                call_stages(lanes, stages[JUDGE], step, count)
                call_stages(lanes, stages[BOUND], step, count)
            call_stages(lanes, stages[PLACE], row_of(nodes, node), count)
        call_stages(lanes, stages[AFTER], step, count)
        _add_node(lanes, carried, count)


def take_step(
    lanes: Any,
    stages: Any,
    nodes: Any,
    carried: Any,
    step: Any,
    pinned: bool,
    opens: bool,
    last: bool,
    learns: bool,
    count: int,
) -> None:
    """Runs one step, which may be its trial's first and its `last`. Unless it `learns`, no state changes."""
    if pinned and opens and last:
        call_stages(lanes, stages[BEFORE], step, count)
        call_stages(lanes, stages[PIN], step, count)
        call_stages(lanes, stages[AFTER], step, count)
    elif learns:
        _integrate(lanes, stages, nodes, carried, step, pinned, count)
        if last:
            _take_mean(lanes, carried, count)
    else:
        call_stages(lanes, stages[BEFORE], step, count)
        call_stages(lanes, stages[JUDGE], step, count)
    if last:
        call_stages(lanes, stages[CLOSE], step, count)


SIGNATURE = (
    "f4[::1], f4[:,::1], i8[::1], i8[:,::1], i8[:,::1], f4[:,::1], i8[::1], f4[:,:,::1], i8[::1], i8[::1], "
    "i8[:,::1], i8, i8[:,:,::1], f4[:,::1], b1, f8[:,::1], i8[::1], f4[:,:,::1]"
)


def filter_trials(
    lanes: Any,
    steps: Any,
    supplied: Any,
    spans: Any,
    loaded: Any,
    values: Any,
    shifted: Any,
    shifts: Any,
    zeroed: Any,
    carried: Any,
    banked: Any,
    counterparts: int,
    stages: Any,
    nodes: Any,
    solo_nodes: bool,
    totals: Any,
    traced: Any,
    trace: Any,
) -> None:
    """Adds each person's log likelihoods to `totals`, which is (person, draw).

    `spans` has each person's first step, the step after their last, their first variant, and their first row
    of `trace`, which is (traced column, trial, draw). Each of `loaded` is a column, its first row of
    `values`, and whether it has a row for each variant. `shifts` is (item, `shifted` column, draw).

    Without `solo_nodes`, a solo trial that has no rating scores its judgement and changes no state.
    """
    lanes, stages, nodes, carried = borrowed(lanes), borrowed(stages), borrowed(nodes), borrowed(carried)
    values, shifts, draws = borrowed(values), borrowed(shifts), values.shape[1]
    for person in range(len(spans)):
        for first in range(0, draws, LANES):
            count, start = min(LANES, draws - first), spans[person, 0]
            total, latest, trial = totals[person][first:], column_of(lanes, _LOG_TRIAL), spans[person, 3]
            facing = 0
            for row in range(start, spans[person, 1]):
                step, with_ai = row_of(steps, row), steps[row, WITH_AI] > 0.0
                lists = stages[1 if with_ai else 0]
                pinned, last = steps[row, PINNED] > 0.0, steps[row, LAST] > 0.0
                if row == start or steps[row, VARIANT] != steps[row - 1, VARIANT]:
                    variant = spans[person, 2] + np.int64(steps[row, VARIANT])
                    for k in range(len(loaded)):
                        source = values[loaded[k, 1] + loaded[k, 2] * variant]
                        _copy(source[first:], column_of(lanes, loaded[k, 0]), count)
                if row == start or steps[row, ITEM] != steps[row - 1, ITEM]:
                    for k in range(len(shifted)):
                        _load(
                            shifts[np.int64(steps[row, ITEM]), k], first, column_of(lanes, shifted[k]), count
                        )
                for k in range(len(supplied)):
                    value = steps[row, SUPPLIED + k]
                    if row == start or value != steps[row - 1, SUPPLIED + k]:
                        fill(column_of(lanes, supplied[k]), value, count)
                if steps[row, FRESH] > 0.0:
                    for k in range(len(zeroed)):
                        fill(column_of(lanes, zeroed[k]), 0.0, count)
                    call_stages(lanes, lists[START], step, count)
                    for other in range(counterparts):
                        _turn_to(lanes, banked, other, other, count)
                if with_ai and steps[row, COUNTERPART] != facing:
                    _turn_to(lanes, banked, facing, np.int64(steps[row, COUNTERPART]), count)
                    facing = np.int64(steps[row, COUNTERPART])

                opens = row == start or steps[row - 1, LAST] > 0.0
                learns = with_ai or solo_nodes or steps[row, RATED] > 0.0
                take_step(lanes, lists, nodes, carried, step, pinned, opens, last, learns, count)
                if last:
                    for lane in range(count):
                        total[lane] += latest[lane]
                    for k in range(len(traced)):
                        _copy(column_of(lanes, traced[k]), trace[k, trial][first:], count)
                    trial += 1
