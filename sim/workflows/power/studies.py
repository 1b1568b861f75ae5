"""Power for a metric: whole studies are simulated and tested, each with people and noise of its own."""

# pyright: reportIncompatibleMethodOverride=false
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....agents.distributions import Array
from ...config.options import choice
from ...engine.simulate import compile_setup
from ...execution.job import CellRows, Part
from ...execution.pieces import SplitJob, in_ranges
from ...metrics.estimates import shared_metrics
from ...metrics.job import TRACED_PER_PIECE, people_per_piece
from ...records.recording import Recording
from ...stats import Moments
from ...threads import in_threads
from .contrasts import Contrast, ContrastPlan
from .measures import measure, refuse_unrecorded, traced_for
from .recruiting import people_of, recruited
from .sizing import MOST_RECRUITS, Curves, by_theory, counted_power, power_tables
from .t_tests import p_values, sizes_up_to

RATING_EFFORT = 10
"""Roughly how many trials can be simulated in the time that rating one takes."""


def _scores(contrast: Contrast, values: Array) -> Array:
    """Returns each person's part in each effect.

    `values` is (arm, metric, study, person), and the result is (group, metric × effect, study, person).
    """
    scores = [
        np.einsum("ea,am...->me...", contrast.weights[:, arms], values[arms]) for arms in contrast.groups
    ]
    return np.reshape(scores, (len(scores), -1, *values.shape[2:]))


def _detections(contrast: Contrast, scores: Array) -> Array:
    """Counts the studies that detect the effect, as (row, size)."""
    sizes, level = sizes_up_to(scores.shape[-1]), contrast.options["significance"]
    return np.array([(p_values(list(groups), sizes) < level).sum(axis=0) for groups in scores.swapaxes(0, 1)])


def _sums(values: Array) -> Array:
    """Returns the count, sum and sum of squares over studies and people, skipping NaN."""
    return np.stack([np.nansum(part, axis=(-2, -1)) for part in (~np.isnan(values), values, values**2)])


def _effect_sizes(contrast: Contrast, of_arms: Array, of_scores: Array, recruits: int) -> dict[str, Array]:
    """Returns the effects, from the `_sums` of the arms and scores over `recruits` people per condition.

    Cohen's d is d_z for an effect within subjects.
    """
    count, total, squares = of_scores
    moments, weights = Moments.from_sums(count, (total, squares, 0)), contrast.weights
    with np.errstate(invalid="ignore", divide="ignore"):
        means, difference = of_arms[1] / of_arms[0], moments.mean.sum(axis=0)
        spread = np.sqrt(moments.variance.mean(axis=0)) / np.tile(contrast.shares, means.shape[1])
        return {
            "baseline_mean": np.repeat(means[0], len(weights)),
            "condition_mean": np.repeat(means[-1], len(weights)),
            "difference": difference,
            "difference_se": np.sqrt((moments.variance / count).sum(axis=0)),
            "cohens_d": difference / spread,
            "usable": count.min(axis=0) / recruits,
        }


class StudiesJob(SplitJob):
    """Simulates many studies of each contrast, and runs a t test on each."""

    def __init__(self, plan: ContrastPlan, metrics: Sequence[str], threads: int) -> None:
        """`threads` run the larger studies that follow if `people` was too few."""
        self.threads = threads
        arms = [arm for contrast in plan.batches for arm in contrast.arms]
        known = shared_metrics(arm.setup for arm in arms)
        self.metrics = list(dict.fromkeys(choice("metric", name, list(known)) for name in metrics))
        for arm in arms:
            refuse_unrecorded(arm, self.metrics)
        self.is_rated = any(traced_for(arm.setup, self.metrics) for arm in arms)

    def rates(self, options: Mapping[str, Any]) -> bool:
        return self.is_rated

    def cost(self, batch: Contrast) -> float:
        return self.trials(batch) * (RATING_EFFORT if self.is_rated else 1)

    def studies_per_piece(self, contrast: Contrast, people: int) -> int:
        most = [people_per_piece(arm.setup) for arm in contrast.arms]
        if self.is_rated:
            most += [TRACED_PER_PIECE // arm.setup.scenario.trials for arm in contrast.arms]
        return max(1, min(most) // people)

    def trials(self, batch: Contrast) -> int:
        trials = sum(arm.setup.scenario.trials for arm in batch.arms)
        return batch.options["studies"] * batch.setup.people * trials

    def split(self, batch: Contrast) -> tuple[int, int]:
        return batch.options["studies"], self.studies_per_piece(batch, batch.setup.people)

    def prepare(self, batch: Contrast) -> None:
        for arm in batch.arms:
            compile_setup(arm.setup, traced_for(arm.setup, self.metrics))

    def run_studies(self, contrast: Contrast, size: int, studies: range) -> Array:
        """Returns each person's metrics, as (arm, metric, study, person)."""
        values, recording = [], Recording.of({**contrast.options, "ratings": True})
        for arm in contrast.arms:
            people = people_of(arm.group, size, studies)
            setup = recruited(arm.setup, people, arm.occasion)
            values.append(measure(setup, people, arm.blocks, self.metrics, recording))
        return np.reshape(values, (len(values), -1, len(studies), size))

    def compute(self, batch: Contrast, piece: range) -> Part:
        scores = _scores(batch, values := self.run_studies(batch, batch.setup.people, piece))
        return Part(
            {}, {"detections": _detections(batch, scores), "arms": _sums(values), "scores": _sums(scores)}
        )

    def finish(self, batch: Contrast, carry: dict[str, Array]) -> dict[str, CellRows]:
        def larger(people: int, studies: int) -> Curves:
            def count(piece: range) -> Array:
                return _detections(batch, _scores(batch, self.run_studies(batch, people, piece)))

            if self.is_rated:
                studies = min(studies, MOST_RECRUITS // RATING_EFFORT // people)
            pieces = list(in_ranges(range(studies), self.studies_per_piece(batch, people)))
            return counted_power(np.sum(in_threads(count, pieces, self.threads), axis=0), studies)

        studies = batch.options["studies"]
        effects = _effect_sizes(
            batch, carry["arms"], carry["scores"], recruits := studies * batch.setup.people
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            signal = effects["difference"] / effects["difference_se"] / np.sqrt(recruits)
        theory, curves = by_theory(batch, effects, signal), counted_power(carry["detections"], studies)
        return power_tables(batch, self.metrics, effects, theory, curves, larger)
