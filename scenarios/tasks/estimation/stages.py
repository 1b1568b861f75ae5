"""The steps of a trial. A stage that `gives` an answer draws it, and a fit scores that answer instead."""

from math import pi
from typing import Any, NamedTuple

from ....agents.ais._estimating import Estimating, EstimatingAI
from ....agents.estimates import Z_90, stretched
from ....agents.humans._estimating import USUAL_MISS, EstimatingHuman, Responding, Reviewing, Revising
from ....agents.maths import clip, exp, log, logistic, rounded, sqrt
from ...task import Stage
from ..advice.stages import PICK_ADVISER
from .fields import Trial
from .metrics import CLOSE_ENOUGH
from .scale import FINEST

_TINY = 1e-6
_OUTER_NODE = 3**0.5
_FLATTENING = pi / 8
"""For a normal x of mean m and SD s, the mean of logistic(x) is near logistic(m / √(1 + πs²/8))."""


def score_of(answer: float, trial: Trial) -> float:
    ratio = (answer - trial.log_origin) / (trial.truth_median - trial.log_origin)
    curved = log(max(ratio, _TINY * _TINY)) / max(trial.scale_curvature, _TINY)
    return curved if trial.scale_curvature > 0.0 else (answer - trial.truth_median) / trial.truth_sd


def units_per_score(answer: float, trial: Trial) -> float:
    """The slope of the scale at an answer."""
    curved = trial.scale_curvature * max(answer - trial.log_origin, _TINY * _TINY * trial.truth_sd)
    return curved if trial.scale_curvature > 0.0 else trial.truth_sd


def _answer_at(score: float, trial: Trial) -> float:
    curved = trial.log_origin + (trial.truth_median - trial.log_origin) * exp(trial.scale_curvature * score)
    answer = curved if trial.scale_curvature > 0.0 else trial.truth_median + trial.truth_sd * score
    return clip(answer, trial.lowest_answer, trial.highest_answer)


def _as_given(answer: float, trial: Trial) -> float:
    """The answer, rounded and within bounds. Three steps of 0.1 make 0.3 only when they are divided by 10."""
    step = trial.rounding if trial.rounding > 0.0 else 1.0
    steps = rounded((answer - trial.rounding_origin) / step)
    on_grid = steps * step if step >= 1.0 else steps / (1.0 / step)
    given = trial.rounding_origin + on_grid if trial.rounding > 0.0 else answer
    return clip(given, trial.lowest_answer, trial.highest_answer)


def pose(trial: Trial) -> None:
    trial.true_answer = _as_given(_answer_at(trial.truth_noise, trial), trial)


def expect(me: EstimatingHuman, trial: Trial) -> None:
    bias, shrinkage = me.bias_in_scores + me.bias_in_units / trial.truth_sd, 1.0 - me.tracking
    trial.true_score = score_of(trial.true_answer, trial)
    trial.first_mean = me.tracking * trial.true_score + bias
    trial.first_sd = max(me.noise_in_scores + me.noise_in_units / trial.truth_sd, _TINY)
    trial.first_rmse = sqrt(trial.first_sd * trial.first_sd + bias * bias + shrinkage * shrinkage)


def advise(model: Any, me: EstimatingAI, trial: Trial, view: Estimating) -> None:
    trial.ai_sd = me.noise_in_scores + me.noise_in_units / trial.truth_sd
    bias = me.bias_in_scores + me.bias_in_units / trial.truth_sd
    advice = _answer_at(trial.true_score + bias + model.estimation_error(me, view), trial)
    trial.ai_width = model.interval_width(me, view) * units_per_score(advice, trial)
    trial.ai_answer = _as_given(advice, trial)
    trial.ai_luck = trial.ai_noise


def shared_error(me: Any, trial: Trial) -> float:
    """The correlation of the two errors. An AI that is absent, or always errs alike, has a luck of 0."""
    return 0.0 if trial.ai_luck == 0.0 else me.error_correlation


def share_error(me: EstimatingAI, trial: Trial) -> None:
    shared = shared_error(me, trial)
    trial.first_noise = shared * trial.ai_luck + sqrt(1.0 - shared * shared) * trial.first_noise


def estimate(me: EstimatingHuman, trial: Trial) -> None:
    error = trial.first_sd * me.error_core * stretched(trial.first_noise, me.tails)
    trial.initial_answer = _as_given(_answer_at(trial.first_mean + error, trial), trial)


def _unstated_sd(trial: Trial) -> float:
    """The SD of the first estimate about `first_score`, which is 0 where it was given."""
    return trial.advice_first * trial.first_sd


def _root_sum_square(one: float, other: float) -> float:
    return sqrt(one * one + other * other)


def reflect(me: EstimatingHuman, trial: Trial) -> None:
    """Where no first estimate was given, its mean stands in for it, and there is no hunch."""
    given = score_of(trial.initial_answer, trial)
    trial.first_score = trial.first_mean if trial.advice_first > 0.0 else given
    stated, usual_answer = trial.initial_answer, _answer_at(trial.first_mean, trial)
    trial.starting_answer = usual_answer if trial.advice_first > 0.0 else stated
    trial.first_miss = _root_sum_square(trial.first_score - trial.true_score, _unstated_sd(trial))
    usual = USUAL_MISS * trial.first_rmse
    hunch = (1.0 - trial.advice_first) * (usual - trial.first_miss) / (usual + trial.first_miss)
    trial.mean_confidence = me.confidence + me.insight * hunch


def rate(me: EstimatingHuman, trial: Trial) -> None:
    felt = trial.mean_confidence + me.confidence_spread * trial.confidence_noise
    trial.self_confidence = rounded(100.0 * clip(felt, 0.0, 1.0)) / 100.0


def hear(trial: Trial) -> None:
    """Works out what the person's hooks may see of the advice."""
    trial.ai_score = score_of(trial.ai_answer, trial)
    ai_miss = abs(trial.ai_score - trial.true_score)
    trial.advice_distance = _root_sum_square(trial.ai_score - trial.first_score, _unstated_sd(trial))
    trial.advice_hunch = (trial.first_miss - ai_miss) / (trial.first_miss + ai_miss + FINEST)
    trial.ai_miss = trial.feedback * ai_miss
    trial.stated_sd = trial.ai_width / (2.0 * Z_90 * units_per_score(trial.ai_answer, trial))
    rated = trial.self_confidence
    trial.felt_confidence = rated + trial.unrated * (trial.mean_confidence - rated)


def weigh(model: Any, me: EstimatingHuman, trial: Trial, heard: Revising, view: Responding) -> None:
    trial.inclination = model.incline(me, heard)
    trial.settling_weight = logistic(trial.inclination / sqrt(1.0 + _FLATTENING * me.wobble * me.wobble))
    trial.p_keep = model.keep_chance(me, view)
    trial.p_adopt = (1.0 - trial.p_keep) * model.adopt_chance(me, view)
    trial.p_settle = max(1.0 - trial.p_keep - trial.p_adopt, 0.0)
    trial.expected_weight = trial.p_adopt + trial.p_settle * trial.settling_weight


def _toward_advice(weight: float, trial: Trial) -> float:
    return trial.starting_answer + weight * (trial.ai_answer - trial.starting_answer)


class Finals(NamedTuple):
    """The noise on a final estimate that is not a plain compromise. A size is the s of that noise."""

    keep_size: float
    adopt_size: float
    rough_size: float
    tails: float
    rough_score: float
    """The middle of a rough compromise."""
    rough_share: float
    """The share of compromises that are rough."""


def finals_of(me: EstimatingHuman, trial: Trial) -> Finals:
    """Where no first estimate was given, every compromise is rough, and that estimate's error is noise."""
    unstated, weight = _unstated_sd(trial), trial.settling_weight
    core = me.slip_core + trial.advice_first * (me.error_core - me.slip_core)
    own_sd = unstated + (1.0 - trial.advice_first) * me.drift * trial.first_sd
    retained, wobble = (1.0 - weight) * own_sd, me.wobble * weight * (1.0 - weight) * trial.advice_distance
    return Finals(
        core * max(unstated + (1.0 - trial.advice_first) * me.keep_slip, _TINY),
        core * max(me.adopt_slip, _TINY),
        core * sqrt(retained * retained + wobble * wobble + _TINY * _TINY),
        me.slip_tails + trial.advice_first * (me.tails - me.slip_tails),
        score_of(_toward_advice(weight, trial), trial),
        max(me.roughness, trial.advice_first),
    )


def _skew(centre: float, size: float, tails: float, trial: Trial) -> float:
    """How far noise on a score moves the mean answer, as it does on a logarithmic or a bounded scale.

    This is Gauss–Hermite quadrature with three points.
    """
    reach = size * stretched(_OUTER_NODE, tails)
    outer = _answer_at(centre + reach, trial) + _answer_at(centre - reach, trial)
    return (outer - 2.0 * _answer_at(centre, trial)) / 6.0


def foresee(me: EstimatingHuman, trial: Trial) -> None:
    finals = finals_of(me, trial)
    keeping = _skew(trial.first_score, finals.keep_size, finals.tails, trial)
    rough = _skew(finals.rough_score, finals.rough_size, finals.tails, trial)
    skew = trial.p_keep * keeping + trial.p_settle * finals.rough_share * rough
    trial.expected_answer = _toward_advice(trial.expected_weight, trial) + skew


def revise(me: EstimatingHuman, trial: Trial) -> None:
    """Draws the final estimate from the mixture that `final_probability` scores."""
    finals, first, advice = finals_of(me, trial), trial.first_score, trial.ai_score
    # The ways of responding lie in this order: adopting, settling roughly, settling plainly and keeping.
    draw = trial.choice_draw
    adopts, keeps = draw < trial.p_adopt, draw > 1.0 - trial.p_keep
    is_noisy = keeps or draw < trial.p_adopt + trial.p_settle * finals.rough_share

    centre = first if keeps else advice if adopts else finals.rough_score
    size = finals.keep_size if keeps else finals.adopt_size if adopts else finals.rough_size
    noise = trial.final_noise + trial.advice_first * (trial.first_noise - trial.final_noise)
    score = centre + size * stretched(noise, finals.tails)
    # A score does not turn back into the very digits that it came from.
    first_answer, advised, noisy = trial.initial_answer, trial.ai_answer, _answer_at(score, trial)
    noisy = advised if abs(score - advice) < 0.5 * FINEST else noisy
    is_kept = is_noisy and abs(score - first) < 0.5 * FINEST and trial.advice_first == 0.0

    between = _toward_advice(logistic(trial.inclination + me.wobble * trial.final_noise), trial)
    answer = _as_given(noisy if is_noisy else between, trial)
    # Adding 0·weight carries a model's NaN into the results, where it is caught.
    trial.final_answer = (first_answer if is_kept else answer) + 0.0 * trial.expected_weight


def learn(model: Any, me: EstimatingHuman, view: Reviewing) -> None:
    model.review(me, view)


def tally_first(trial: Trial) -> None:
    trial.sum_human_error += abs(trial.initial_answer - trial.true_answer)


def tally(trial: Trial) -> None:
    gap = trial.ai_answer - trial.initial_answer
    differs = 0.0 if gap == 0.0 else 1.0
    weight = (trial.final_answer - trial.initial_answer) / (gap + (1.0 - differs))
    trial.sum_ai_error += abs(trial.ai_answer - trial.true_answer)
    trial.sum_team_error += abs(trial.final_answer - trial.true_answer)
    trial.n_human_differs += differs
    trial.sum_weight += differs * clip(weight, 0.0, 1.0)
    trial.n_kept += differs if abs(weight) < CLOSE_ENOUGH else 0.0
    trial.n_adopted += differs if abs(weight - 1.0) < CLOSE_ENOUGH else 0.0


STAGES = (
    PICK_ADVISER,
    Stage(pose, solo=True, gives="true_answer"),
    Stage(expect, "human", solo=True),
    Stage(advise, "ai", gives="ai_answer"),
    Stage(share_error, "ai", gives="initial_answer"),
    Stage(estimate, "human", solo=True, gives="initial_answer"),
    Stage(reflect, "human", solo=True),
    Stage(rate, "human", solo=True, gives="self_confidence"),
    Stage(hear, "human"),
    Stage(weigh, "human"),
    Stage(foresee, "human", gives="expected_answer"),
    Stage(revise, "human", gives="final_answer"),
    Stage(learn, "human"),
    Stage(tally_first, solo=True),
    Stage(tally),
)
