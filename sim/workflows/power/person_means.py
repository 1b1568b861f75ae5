"""The analysis of a study without shared items: a t test of each person's value of a metric."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....agents.distributions import Array
from ...engine.simulate import compile_setup
from ...metrics.job import TRACED_PER_PIECE, people_per_piece
from .contrasts import Contrast
from .effects import Effects, Measured, mean_of_defined, moments, powers_of
from .measures import measure, traced_for, with_ratings
from .recruiting import people_of, recruited
from .studies import Analysis, Studies, Sums, by_sign, sizes_up_to
from .t_tests import t_tests

RATING_EFFORT = 10
MOST_RECRUITS = 2_000_000
"""Per condition, over all the studies of one follow-up."""
TESTS = {
    "within": "a paired t test of each person's means",
    "between": "Welch's t test of each person's mean",
    "mixed": "Welch's t test of each person's mean or difference",
}


def _scores(contrast: Contrast, values: Array) -> Array:
    """Returns each person's part in each effect.

    `values` is (arm, metric, study, person), and the result is (metric × effect, group, study, person).
    """
    scores = [
        np.einsum("ea,am...->me...", contrast.weights[:, arms], values[arms]) for arms in contrast.groups
    ]
    return np.reshape(scores, (len(scores), -1, *values.shape[2:])).swapaxes(0, 1)


def _by_study(values: Array) -> Array:
    """Sums the `powers_of` values over people, who come last, and puts the studies first."""
    return np.moveaxis(powers_of(values).sum(axis=-2), -2, 0)


def metric_columns(contrast: Contrast, means: Array, differences: Measured) -> dict[str, Array]:
    """Returns what the table `power` says of each metric, whose `means` are (arm, metric, draw)."""
    baseline, condition = (np.repeat(mean_of_defined(means[at]), len(contrast.effects)) for at in (0, -1))
    return {
        "baseline_mean": baseline,
        "condition_mean": condition,
        "difference": differences.mean,
        "difference_se": differences.error,
    }


class PersonMeans(Analysis):
    def __init__(self, contrasts: Sequence[Contrast], metrics: Sequence[str]) -> None:
        self.measures = metrics
        self.is_rated = any(traced_for(arm.setup, metrics) for each in contrasts for arm in each.arms)
        self.effort = RATING_EFFORT if self.is_rated else 1

    def rates(self, options: Mapping[str, Any]) -> bool:
        return self.is_rated

    def in_words(self, contrast: Contrast) -> str:
        return TESTS[contrast.options["subjects"]]

    def tested_sizes(self, people: int) -> Array:
        return sizes_up_to(people)

    def affordable(self, contrast: Contrast, people: int) -> int:
        return int(MOST_RECRUITS / self.effort / people)

    def studies_per_piece(self, studies: Studies) -> int:
        most = [people_per_piece(arm.setup) for arm in studies.contrast.arms]
        if self.is_rated:
            most += [TRACED_PER_PIECE // arm.setup.scenario.trials for arm in studies.contrast.arms]
        return max(1, min(most) // studies.people)

    def prepare(self, contrast: Contrast) -> None:
        for arm in contrast.arms:
            compile_setup(arm.setup, traced_for(arm.setup, self.measures))

    def _values(self, contrast: Contrast, size: int, numbers: range) -> Array:
        """Returns each person's metrics, as (arm, metric, study, person)."""
        values, recording = [], with_ratings(contrast.options)
        for arm in contrast.arms:
            people = people_of(arm.group, size, numbers)
            setup = recruited(arm.setup, people, arm.occasion)
            values.append(measure(setup, people, arm.blocks, self.measures, recording))
        return np.reshape(values, (len(values), -1, len(numbers), size))

    def analyse(self, studies: Studies, numbers: range) -> Sums:
        by_draw = [self._values(drawn, studies.people, alike) for drawn, alike in studies.by_draw(numbers)]
        scores = _scores(studies.contrast, values := np.concatenate(by_draw, axis=2))
        tests = np.array([t_tests(list(groups), studies.sizes) for groups in scores])
        differences, p_values = tests.transpose(1, 2, 0, 3)
        return {
            "detections": by_sign(p_values < studies.contrast.options["significance"], differences),
            "arms": _by_study(values),
            "scores": _by_study(scores),
        }

    def effects(self, studies: Studies, sums: Sums) -> Effects:
        """Cohen's d is d_z for an effect within subjects."""
        contrast, (count, mean, variance) = studies.contrast, moments(sums["scores"])
        noise = (variance / count.clip(1)).sum(axis=1)
        recruits = np.bincount(studies.draw_of(range(studies.count))) * studies.people
        differences, of_people = Measured(mean.sum(axis=1), noise), noise * recruits
        spread = np.sqrt(mean_of_defined(variance.mean(axis=1))) / np.tile(
            contrast.shares, len(self.measures)
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            columns = metric_columns(contrast, moments(sums["arms"])[1], differences)
            columns["cohens_d"] = differences.mean / spread
        columns["usable"] = count.sum(axis=-1).min(axis=1) / recruits.sum()
        return Effects(differences, Measured(of_people, 2 * of_people**2 / recruits), columns=columns)
