"""The log likelihood's gradients and Fisher information, for people and for items.

The information needs each response's slopes apart, so they are differences. A draw takes one lane as
it is, one with a step in each coordinate, and one with a step in each item effect. That last step is taken by
all items at once, since an item bears on its own trials alone.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...agents.distributions import Array
from ...agents.maths import clip
from ...scenarios.observations import Number
from ..engine.compiling.cache import compile_kernel
from ..errors import InputError
from .likelihood import Likelihood, Points, item_shifts
from .sites import diagonal

STEP = 0.005
"""The step, in SDs of the priors or in probits. A shorter one would drown in single precision's rounding."""
JUMP_STEP = 0.5
"""The step of a parameter, such as a threshold, in which the likelihood has jumps."""
_PROBES, _PROBED_PEOPLE = 17, 100
_CLEAR_CHANGE, _SUDDEN = 0.05, 0.6
"""A trial jumps if its log likelihood changes by the first, and that share of it between two probes."""
_FEW_JUMPS = 0.02
"""Beside a threshold, a parameter has jumps if over this share of the trials that it changes do."""
_STEEPEST = 300.0
"""A hook with a threshold in it has no slope there, and must not drown the other trials."""
_SUREST = 1 - 1e-4
_WIDE_STEPS = 10
"""A second difference takes so many steps back, since rounding harms it more than a slope."""
_LEAST_SHARE, _MOST_EXCESS = 0.75, 2.0
"""The information in a `Number` or a jump is kept between these multiples of the likelihood's curvature."""


class Gradients(NamedTuple):
    log_likelihood: Array
    """(person, draw)."""
    of_people: Array
    """(person, coordinate, draw)."""
    of_items: Array
    """(trial, item effect, draw): the slopes in the effects of that trial's item."""


class Information(NamedTuple):
    """Means over the draws. A trial's entries concern its item."""

    of_people: Array
    """(person, coordinate, coordinate)."""
    of_items: Array
    """(trial, item effect, item effect)."""
    crossed: Array
    """(trial, coordinate, item effect)."""


class Differences:
    """Takes the slopes of a likelihood, in the coordinates of a `Hierarchy` and in the items' effects."""

    def __init__(self, likelihood: Likelihood, informative: Array) -> None:
        """`informative` is (trial, parameter). A parameter that no trial informs takes no lane."""
        design, self.likelihood = likelihood.design, likelihood
        self.effects = len(likelihood.steps.scoring.item_effects)
        self.coordinates = design.coordinates + self.effects
        moved = np.array([*range(design.parameters), *(design.terms[at].parameter for at in design.within)])
        informed = np.flatnonzero(informative[:, moved].any(axis=0))
        self.stepped = np.append(informed, design.coordinates + np.arange(self.effects))
        """The coordinates that take a step, in the order of their lanes."""
        if not len(self.stepped):
            raise InputError(
                "There is nothing to fit: the data has no choice, first answer or rating to score."
            )
        self.lanes = len(self.stepped) + self.effects + 1
        """The lanes of a draw. The last takes no step."""
        self._lanes_of = [np.flatnonzero(moved[informed] == at) for at in range(design.parameters)]
        self.jumps = np.pad(_jumps(likelihood)[moved], (0, self.effects))
        """Whether the likelihood has jumps in each coordinate."""

    def _sizes(self, steps: Array) -> Array:
        """Returns the step that is taken, as (coordinate, draw)."""
        return np.where(self.jumps[:, None], JUMP_STEP * np.sign(steps), steps)

    def _values(self, people: Array, points: Points, steps: Array) -> dict[str, Array]:
        """Returns each free parameter as (variant, lane), and transforms only the z-values that differ."""
        likelihood, values, sizes = self.likelihood, {}, self._sizes(steps)
        parameters, offsets = likelihood.parameters, likelihood.variants_of(people)[1]
        count, z = likelihood.design.parameters, likelihood.by_variant(people, points)
        for at, (name, lanes) in enumerate(zip(parameters.priors, self._lanes_of, strict=True)):
            # The parameter's own coordinate comes first, and then those of its terms within people.
            moves = np.array([[0.0, 1.0][: 1 + len(lanes)]])
            if len(lanes) > 1:
                within = offsets[:, self.stepped[lanes[1:]] - count]
                moves = np.hstack([moves.repeat(len(within), axis=0), within])
            distinct = parameters.value(name, z[at][:, None] + moves[..., None] * sizes[at]).astype(
                np.float32
            )
            picks = np.zeros(self.lanes, dtype=int)
            picks[lanes] = 1 + np.arange(len(lanes))
            values[name] = distinct.take(picks, axis=1).reshape(len(distinct), -1)
        return values

    def shifts(self, scales: Array, effects: Array, steps: Array) -> Array:
        """Returns the `item_shifts` of every lane, from the arguments that it takes."""
        shifts = np.tile(item_shifts(scales, effects), self.lanes)
        by_lane = shifts.reshape(*shifts.shape[:2], self.lanes, len(steps))
        for column in range(2 * self.effects):
            by_lane[:-1, column, self.lanes - 1 - 2 * self.effects + column] += steps.astype(np.float32)
        return shifts

    def _spread(self, stepped: Array, axes: int = 1) -> Array:
        """Gives the `axes` after the first an entry for every coordinate, with 0 for those not stepped."""
        full = np.zeros((len(stepped), *[self.coordinates] * axes, *stepped.shape[1 + axes :]), stepped.dtype)
        full[(slice(None), *np.ix_(*[self.stepped] * axes))] = stepped
        return full

    def _gradients(self, totals: Array, log_trials: Array, steps: Array) -> Gradients:
        totals = totals.reshape(len(totals), self.lanes, len(steps))
        of_items = log_trials.reshape(-1, self.lanes, len(steps))[:, len(self.stepped) :]
        return Gradients(
            totals[:, -1],
            self._spread(
                (totals[:, : len(self.stepped)] - totals[:, -1:]) / self._sizes(steps)[self.stepped]
            ),
            (of_items[:, :-1] - of_items[:, -1:]) / steps.astype(np.float32),
        )

    def gradients(self, people: Array, points: Points, shifts: Array, steps: Array) -> Gradients:
        """Returns the gradients at the `points`. Each draw has its entry of `steps`, as in `shifts`."""
        traced, values = ["log_trial"] if self.effects else [], self._values(people, points, steps)
        totals, trace = self.likelihood.run_values(people, values, traced, shifts=shifts)
        return self._gradients(totals, trace, steps)

    def with_information(
        self, people: Array, points: Sequence[Array], shifts: Array, steps: Array, shares: Array
    ) -> tuple[Gradients, Information]:
        """Returns what `gradients` does, and the Fisher information, with `shares` as (trial, draw).

        That is the sum of the products of each response's slopes, which is never negative however far a fit
        is from its end. A response with two outcomes, of which the observed one has probability p, adds
        ∇log p · ∇log pᵀ · p / (1 − p), which is the mean over both.
        """
        table, values = self.likelihood.steps, self._values(people, points, steps)
        traced = ("log_trial", "log_before", "p_judgement")[: 2 + table.rates_before_response]
        totals, trace = self.likelihood.run_values(people, values, traced, shifts=shifts)
        gradients = self._gradients(totals, trace[0], steps)

        responses = _responses(trace, table.rates_before_response, table.ends_with_one_choice)
        slopes = np.empty((self.lanes - 1, trace.shape[1], len(responses), len(steps)), np.float32)
        for at, (logs, is_binary) in enumerate(responses):
            logs = np.ascontiguousarray(logs).reshape(-1, self.lanes, len(steps))
            chance = np.minimum(np.exp(logs[:, -1]), _SUREST) if is_binary else np.full_like(logs[:, -1], 0.5)
            weights = np.sqrt(chance / (1 - chance) * shares / steps**2).astype(np.float32)
            compile_kernel(_weighted_differences, _SIGNATURE)(logs, weights, at, slopes)
        slopes[np.flatnonzero(self.jumps[self.stepped])] *= np.abs(steps) / JUMP_STEP

        of_people, of_items = np.split(slopes.reshape(*slopes.shape[:2], -1), [len(self.stepped)])
        first = np.append(0, np.cumsum(np.diff(table.first_trial)[people]))
        blocks = (of_people[:, start:stop].reshape(len(of_people), -1) for start, stop in pairwise(first))
        by_trial = of_items.transpose(1, 2, 0)
        information = Information(
            self._spread(np.array([block @ block.T for block in blocks], dtype=float), axes=2),
            by_trial.mT @ by_trial,
            self._spread(of_people.swapaxes(0, 1) @ by_trial),
        )
        if table.task.observed(Number) or self.jumps.any():
            back = -_WIDE_STEPS * steps
            behind = self.gradients(people, points, shifts, back).of_people
            curvatures = 2 * (behind - gradients.of_people) / (self._sizes(steps) - self._sizes(back))
            information = self._tempered(information, gradients.of_people, curvatures, np.diff(first))
        return gradients, information

    def _tempered(
        self, information: Information, slopes: Array, curvatures: Array, trials: Array
    ) -> Information:
        """Brings each person's information in a coordinate toward the curvature, where it is far off.

        A number that lies r SDs from its mean has slopes whose products are about r² times the curvature, and
        a jump's are too large as well. A fit would then crawl, and be too sure wherever it stopped. The slope
        is a floor for the curvature, so that no step gets longer than an SD of the prior. The products are
        too small for a rare part of a mixture that a person never shows, and its spread would run away.
        """
        slope, curvature = (np.nan_to_num(each).mean(axis=2) for each in (slopes, curvatures))
        shortfall = np.maximum(_LEAST_SHARE * curvature - diagonal(information.of_people), 0)
        shortfall[:, self.likelihood.design.coordinates :] = 0
        claimed, curvature = diagonal(information.of_people), np.maximum(curvature, np.abs(slope))
        is_excessive = claimed > _MOST_EXCESS * curvature
        # The items' scales took no wide step.
        is_excessive[:, self.likelihood.design.coordinates :] = False
        # The further out a number is, the less its products say of how coordinates trade off.
        kept = np.divide(_MOST_EXCESS * curvature, claimed, out=np.ones_like(claimed), where=is_excessive)
        of_people = kept[:, :, None] * information.of_people * kept[:, None]
        of_people += (curvature * (1 - kept) + shortfall)[..., None] * np.eye(self.coordinates)
        crossed = kept[..., None].astype(np.float32).repeat(trials, axis=0) * information.crossed
        return information._replace(of_people=of_people, crossed=crossed)


def _jumps(likelihood: Likelihood) -> Array:
    """Returns, for each parameter, whether the likelihood jumps as it moves through an SD of its prior.

    That is so for a threshold, and also for a learning rate that carries a belief across one.
    """
    count, people = likelihood.design.parameters, len(likelihood.steps.people)
    lines = np.eye(likelihood.design.coordinates, count)[..., None] * np.linspace(0, 1, _PROBES)
    points = 0.1 + lines.reshape(len(lines), 1, -1)
    probed = np.unique(np.linspace(0, people - 1, _PROBED_PEOPLE).astype(int))
    changed, jumped = np.zeros((2, count))
    for part in likelihood.chunks(probed, count * _PROBES, 1):
        trace = likelihood.run(probed[part], points, ["log_trial"])[1][0]
        changes = np.abs(np.diff(trace.reshape(-1, count, _PROBES)))
        total = changes.sum(axis=2)
        changed += (total > _CLEAR_CHANGE).sum(axis=0)
        jumped += ((total > _CLEAR_CHANGE) & (changes.max(axis=2) > _SUDDEN * total)).sum(axis=0)
    is_threshold = jumped > changed / 2
    return (jumped > _FEW_JUMPS * changed) & is_threshold.any()


def _responses(trace: Array, rated_first: bool, choice_alone: bool) -> list[tuple[Array, bool]]:
    """Returns the log probability of each response as (trial, lane), and whether it has only two outcomes.

    Taken apart, a trial's responses add no chance products to the information.
    """
    responses = [(trace[0] - trace[1], choice_alone)]
    if not rated_first:
        return [*responses, (trace[1], True)]
    judgement = np.log(trace[2])
    return [*responses, (judgement, True), (trace[1] - judgement, False)]


_SIGNATURE = "f4[:,:,::1], f4[:,::1], i8, f4[:,:,:,::1]"


def _weighted_differences(logs: Any, weights: Any, response: int, slopes: Any) -> None:
    """Subtracts the last lane of `logs`, which is (trial, lane, draw), from the others."""
    last, most = len(slopes), _STEEPEST * STEP
    for trial in range(len(logs)):
        for lane in range(last):
            for draw in range(logs.shape[2]):
                change = logs[trial, lane, draw] - logs[trial, last, draw]
                change = clip(change, -most, most) if change == change else 0.0
                slopes[lane, trial, response, draw] = change * weights[trial, draw]
