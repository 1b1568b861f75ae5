"""Power for a fitted parameter.

Fitting every person of every study would take hours. But a person who is fitted alone gets the same
estimate in any study, so one pool of people is fitted in each condition, and studies are drawn from it.
"""

# pyright: reportIncompatibleMethodOverride=false
from collections.abc import Mapping
from typing import Any

import numpy as np

from ....agents.distributions import Array
from ...errors import InputError
from ...execution.job import CellRows, Part
from ...experiments.candidates import ModelToFit, model_to_fit
from ...experiments.pieces import SplitJob, in_ranges
from ...experiments.recording import Recording
from ...experiments.refitting import FIT_EFFORT, fitted_per_piece, refit
from ...inference.options import assumptions, free_priors
from ...stats import Z_95
from .contrasts import Arm, Contrast, ContrastPlan
from .sizing import Curves, counted_power, power_tables
from .studies import arm_sums, count_detections, effect_sizes, recruited
from .t_tests import normal_power, sizes_up_to

DRAWN_AT_ONCE = 2**18


def analysis(contrast: Contrast, options: Mapping[str, Any]) -> ModelToFit:
    """An experimenter fits both conditions in one way: here, with the baseline's model."""
    setup, tested = contrast.baseline.setup, list(map(str, options["parameter"]))
    for name in tested:
        if name not in setup.human.model.parameters:
            known = ", ".join(free_priors(setup.human.model, {}, {}))
            raise InputError(f"parameter: {setup.human.model.name} has no {name}. It fits {known}.")
    asked = assumptions([setup.human.model], {**options, "free": [*(options["free"] or []), *tested]})
    return model_to_fit(setup, asked[0])


def _fits(contrast: Contrast) -> list[tuple[Arm, int]]:
    """Each with its occasion.

    The first two share their trial noise, which gives the mean difference precisely. A study between
    subjects draws different people from each, and so different noise. A study within subjects pairs a
    person's two fits, so it needs the third, whose noise is fresh.
    """
    matched = [(contrast.baseline, 1), (contrast.condition, 1)]
    return [*matched, (contrast.condition, 2)] if contrast.within else matched


class PoolJob(SplitJob):
    def __init__(self, plan: ContrastPlan, options: Mapping[str, Any]) -> None:
        self.parameters = list(dict.fromkeys(map(str, options["parameter"])))
        for contrast in plan.batches:
            analysis(contrast, options)

    def cost(self, batch: Contrast) -> float:
        return FIT_EFFORT * self.trials(batch)

    def trials(self, batch: Contrast) -> int:
        return batch.options["pool"] * sum(arm.setup.scenario.trials for arm, _ in _fits(batch))

    def split(self, batch: Contrast) -> tuple[int, int]:
        return batch.options["pool"], fitted_per_piece(max(arm.setup.scenario.trials for arm in batch.arms))

    def prepare(self, batch: Contrast) -> None:
        self.compute(batch, range(1))

    def compute(self, batch: Contrast, piece: range) -> Part:
        """Carries (estimate | truth, fit, parameter, person), on the priors' scales."""
        candidate, values = analysis(batch, batch.options), []
        for arm, occasion in _fits(batch):
            found = refit(recruited(arm.setup, piece, occasion), piece, candidate, Recording(ratings=False))
            both = np.stack([found.scaled(found.fit.draws).mean(axis=1), found.scaled(found.truth)])
            values.append(both[..., [found.fit.names.index(name) for name in self.parameters]].swapaxes(1, 2))
        return Part({}, [np.stack(values, axis=1)])

    def finish(self, batch: Contrast, carry: list[Array]) -> dict[str, CellRows]:
        estimates, truth = np.concatenate(carry, axis=-1)
        baseline, matched, pool = estimates[0], estimates[1], estimates.shape[-1]
        condition = estimates[-1] + (matched - estimates[-1]).mean(axis=-1, keepdims=True)
        effects = effect_sizes(arm_sums(baseline, condition), batch.within, pool)
        effects["difference_se"] = (matched - baseline).std(axis=-1, ddof=1) / np.sqrt(pool)
        effects["true_difference"] = (truth[1] - truth[0]).mean(axis=-1)

        def curves(people: int, studies: int) -> Curves:
            rng, counts = np.random.default_rng(batch.setup.people_keys), []
            for piece in in_ranges(range(studies), max(1, DRAWN_AT_ONCE // people)):
                first, second = rng.integers(pool, size=(2, len(piece), people))
                drawn = baseline[:, first], condition[:, first if batch.within else second]
                counts.append(count_detections(batch, *drawn))
            return _with_pool_error(counted_power(np.sum(counts, axis=0), studies), effects, batch, people)

        asked = curves(batch.setup.people, batch.options["studies"])
        return power_tables(batch, self.parameters, effects, asked, curves)


def _with_pool_error(
    counted: Curves, effects: Mapping[str, Array], contrast: Contrast, people: int
) -> Curves:
    """Adds to the error of counting studies the error that a finite pool leaves in the effect size."""
    options, size = contrast.options, np.abs(effects["cohens_d"])
    with np.errstate(invalid="ignore", divide="ignore"):
        relative = (effects["difference_se"] / effects["difference"]) ** 2 + 0.5 / options["pool"]
    margin = Z_95 * np.nan_to_num(size * np.sqrt(relative))
    lowest, middle, highest = (
        normal_power(d[:, None], sizes_up_to(people), contrast.within, options["significance"])
        for d in (np.maximum(size - margin, 0), size, size + margin)
    )
    power, low, high = counted["power"], counted["power_lo"], counted["power_hi"]
    return {
        "power": power,
        "power_lo": np.maximum(power - np.hypot(power - low, middle - lowest), 0),
        "power_hi": np.minimum(power + np.hypot(high - power, highest - middle), 1),
    }
