"""The analysis of a study with shared items: a mixed model of its trials, with people and items random."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ....agents.distributions import Array
from ....agents.model import PerCell
from ....scenarios.metrics import Mean, Ratio
from ...engine.simulate import compile_setup, simulate
from ...errors import InputError
from ...reports.formats import listed
from .calibration import MOST_NULL_STUDIES, chosen_levels, critical_values, possible_levels
from .contrasts import Arm, Contrast
from .effects import Effects, Measured, mean_of_defined, moments, powers_of
from .measures import measure, rating_of, traced_for, with_ratings
from .mixed_models import fit_crossed
from .outcomes import traced_by_trial, trial_outcomes
from .person_means import metric_columns
from .recruiting import people_of, recruited
from .studies import Analysis, Studies, Sums, by_sign, item_set_of

MOST_TRIALS = 16_000_000
"""Over all the studies of one follow-up."""
TRIALS_PER_PIECE = 500_000
PROBED_PEOPLE = range(64)
LEAST_P = 1e-9
"""Keeps one wild study from setting the spread of z."""
LARGEST_ERROR = 3
"""In log odds. A larger standard error means that a condition's outcomes were all alike, or nearly. Such a
study counts toward the power, but would swamp the means over studies."""


def _is_binary(contrast: Contrast, name: str) -> bool:
    """Whether the metric is 0 or 1 on each trial. It refuses one that its trials do not add up to."""
    arm = contrast.arms[-1]
    task, asked = arm.setup.scenario.task, (arm.blocks, [name], with_ratings(contrast.options))
    simulation = simulate(arm.setup, PROBED_PEOPLE, trace=traced_by_trial(arm.setup, [name]))
    metric, outcomes = task.metrics[name], trial_outcomes(simulation, *asked)[0]
    means, whole = mean_of_defined(outcomes), measure(arm.setup, PROBED_PEOPLE, *asked)
    if isinstance(metric, Mean) and not np.allclose(means, whole, rtol=1e-3, atol=1e-3, equal_nan=True):
        raise InputError(
            f"metric: {name} is no mean over trials, so it has no value on an item. Test another metric, or "
            "give your own test=."
        )
    is_share = isinstance(metric, Mean | Ratio) and metric.bounds == (0, 1) and not metric.continuous
    is_flag = np.isin(outcomes[~np.isnan(outcomes)], (0, 1)).all()
    return bool(is_share and is_flag and not rating_of(task, name))


def _side_by_side(arms: Sequence[Array], filler: float | None = None) -> Array:
    """Stacks the arms on a second axis. One with fewer trials is padded, by default with its last trial."""
    most, padded = max(arm.shape[-1] for arm in arms), []
    for arm in arms:
        widths = [(0, 0)] * (arm.ndim - 1) + [(0, most - arm.shape[-1])]
        padded.append(
            np.pad(arm, widths, "edge") if filler is None else np.pad(arm, widths, constant_values=filler)
        )
    return np.stack(padded, axis=1)


def formula(contrast: Contrast) -> str:
    """Returns the model in lme4's notation, with A and B for two factors."""
    names = ["condition"] if len(contrast.factors) == 1 else ["A", "B"]
    within = names[len(contrast.groups) // 2 :]
    fixed, of_people = " * ".join(names), " + ".join(filter(None, ["1", " * ".join(within)]))
    return f"y ~ {fixed} + ({of_people} | person) + (1 + {fixed} | item)"


class CrossedModel(Analysis):
    effort = 20
    largest = 1000

    def __init__(self, contrasts: Sequence[Contrast], metrics: Sequence[str]) -> None:
        self.measures, self.is_binary = metrics, {name: _is_binary(contrasts[0], name) for name in metrics}
        self.is_rated = any(traced_for(arm.setup, metrics) for each in contrasts for arm in each.arms)
        self.levels = np.zeros(len(metrics) * len(contrasts[0].effects), dtype=int)
        """Each row's place among the `possible_levels`."""

    def rates(self, options: Mapping[str, Any]) -> bool:
        return self.is_rated

    def in_words(self, contrast: Contrast) -> str:
        logistic = "a mixed-effects logistic regression and Wald's z"
        linear = "a linear mixed model and a t test with Satterthwaite's degrees of freedom"
        binary = [name for name in self.measures if self.is_binary[name]]
        if 0 < len(binary) < len(self.measures):
            model = f"{logistic} for {listed(binary)}, and otherwise {linear}"
        else:
            model = logistic if binary else linear
        words = f"{model}, with crossed random effects of people and items: {formula(contrast)}"
        if len(contrast.factors) == 1:
            return words
        # Under R's default coding, the coefficient of A would be its effect at B's baseline alone.
        first, second = contrast.factors
        return f"{words}, where A is {first} and B is {second}, each coded as -0.5 and 0.5"

    def affordable(self, contrast: Contrast, people: int) -> int:
        return MOST_TRIALS // (people * contrast.trials)

    def studies_per_piece(self, studies: Studies) -> int:
        return max(1, TRIALS_PER_PIECE // (studies.people * studies.contrast.trials))

    def prepare(self, contrast: Contrast) -> None:
        for arm in contrast.arms:
            compile_setup(arm.setup, traced_by_trial(arm.setup, self.measures))

    def _logistic_rows(self, contrast: Contrast) -> Array:
        return np.repeat(list(self.is_binary.values()), len(contrast.effects))

    def _arm(self, contrast: Contrast, arm: Arm, size: int, numbers: range) -> tuple[Array, Array]:
        """Returns the arm's outcomes as (study, metric, person, trial), and its items without the metric."""
        people, offsets = people_of(arm.group, size, numbers), 0
        setup = recruited(arm.setup, people, arm.occasion)
        if contrast.has_open_items:  # Each study is then a cell, so that one pass simulates them all.
            setup = setup.take([0] * len(numbers)).with_item_set(PerCell(item_set_of(np.array(numbers))))
            people, offsets = people[:size], size * np.arange(len(numbers))
        simulation = simulate(setup, people, trace=traced_by_trial(arm.setup, self.measures), offsets=offsets)
        outcomes, items = trial_outcomes(
            simulation, arm.blocks, self.measures, with_ratings(contrast.options)
        )
        shape = len(numbers), size, -1
        return outcomes.reshape(len(outcomes), *shape).swapaxes(0, 1), items.reshape(shape)

    def _trials(self, studies: Studies, numbers: range) -> tuple[Array, Array]:
        """Returns the studies' outcomes and items, as `_arm` does but with the arms after the studies."""
        runs = [
            [self._arm(contrast, arm, studies.people, alike) for arm in contrast.arms]
            for contrast, alike in studies.by_draw(numbers)
        ]
        outcomes = np.concatenate([_side_by_side([arm[0] for arm in arms], np.nan) for arms in runs])
        items = np.concatenate([_side_by_side([arm[1] for arm in arms]) for arms in runs])
        # Items are numbered as people come, so that a study's first people have the lowest numbers.
        for study in items.swapaxes(1, 2):
            study[:] = pd.factorize(study.ravel())[0].reshape(study.shape)
        return outcomes, items

    def analyse(self, studies: Studies, numbers: range) -> Sums:
        contrast, (outcomes, items) = studies.contrast, self._trials(studies, numbers)
        groups = len(contrast.groups)
        fits = [
            [
                fit_crossed(
                    outcomes[:, :, at, :size],
                    items[:, :, :size],
                    groups,
                    contrast.weights,
                    self.is_binary[name],
                )
                for at, name in enumerate(self.measures)
            ]
            for size in studies.sizes
        ]
        # From (size, metric, field, study, effect) to (field, study, row, size).
        estimate, variance, item_variance, p_value, unit = np.transpose(fits, (2, 3, 1, 4, 0)).reshape(
            len(fits[0][0]), len(numbers), -1, len(fits)
        )
        means = mean_of_defined(outcomes.reshape(*outcomes.shape[:3], -1))
        differences = np.einsum("ea,sam->sme", contrast.weights, means).reshape(len(numbers), -1)
        levels = possible_levels(contrast.options["significance"])
        of_whole = {
            "z_squared": ndtri(p_value.clip(LEAST_P) / 2) ** 2,
            "estimates": estimate,
            "of_people": (variance - item_variance) * studies.people,
            "of_items": item_variance,
            "unit": unit,
        }
        is_separated = self._logistic_rows(contrast) & (variance[..., -1] > LARGEST_ERROR**2)
        is_defined = ~np.isnan(estimate[..., -1]) & ~is_separated
        return {
            "detections": by_sign(p_value[..., None] < levels, estimate[..., None]),
            "arms": powers_of(means),
            "differences": powers_of(differences),
            **{
                name: powers_of(np.where(is_defined, each[..., -1], np.nan))
                for name, each in of_whole.items()
            },
        }

    def calibrated(self, first: Studies, simulate: Callable[[Studies], Sums]) -> Analysis:
        """Half of the studies without an effect are like the baseline, and half like the last arm."""
        options, calibrated = first.contrast.options, copy(self)
        if options["calibrate"]:
            null = replace(first, count=min(first.count, MOST_NULL_STUDIES) // 2, sizes=first.sizes[-1:])
            halves = [
                simulate(replace(null, like=arm))["z_squared"] for arm in (0, len(first.contrast.arms) - 1)
            ]
            pooled = np.sum(halves, axis=(0, 1))[None]
            calibrated.levels = chosen_levels(Measured.of(pooled), options["significance"])
        return calibrated

    def detections(self, sums: Sums) -> Array:
        """`analyse` counts them at every level that can be chosen, along a further axis."""
        return np.take_along_axis(sums["detections"], self.levels.reshape(1, 1, -1, 1, 1), axis=-1)[..., 0]

    def effects(self, studies: Studies, sums: Sums) -> Effects:
        estimates, of_people, of_items, unit, in_metric = (
            Measured.of(sums[name]) for name in ("estimates", "of_people", "of_items", "unit", "differences")
        )
        columns = metric_columns(studies.contrast, moments(sums["arms"])[1], in_metric)
        is_logistic, if_even = self._logistic_rows(studies.contrast), in_metric.mean / unit.mean
        columns["log_odds"] = np.where(is_logistic, estimates.mean, np.nan)
        columns["even_log_odds"] = np.where(is_logistic, if_even, np.nan)
        significance = studies.contrast.options["significance"]
        columns["level"], critical = (
            possible_levels(significance)[self.levels],
            critical_values(significance),
        )
        # A stricter level stands for the variance that the model misses.
        missed = (critical[self.levels] / critical[0]) ** 2
        # A condition that spreads the items further moves their mean log odds, apart from the mean outcome.
        # Where that hides some of the difference, it would hide as much of a typed one. Where it adds to the
        # difference it is not counted on, or the test would seem to detect a difference of 0.
        hidden = abs(if_even) - np.sign(if_even) * estimates.mean
        variances = of_people.times(missed), of_items.times(missed)
        return Effects(estimates, *variances, unit.mean, columns, shortfall=hidden.clip(0))
