"""Power for a fitted parameter.

Fitting every person of every study would take hours. But a person who is fitted alone gets the same
estimate in any study, so one pool of people is fitted in each condition, and studies are drawn from it.
"""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

import numpy as np

from ....agents.distributions import Array
from ...config.plan import Plan
from ...errors import InputError
from ...execution.job import CellRows, Job, Part
from ...experiments.candidates import Candidate, candidate_for
from ...experiments.recording import Recording
from ...experiments.refitting import FIT_EFFORT, people_in_pieces, refit
from ...inference.options import assumptions, free_priors
from ...stats import Z_95
from .contrasts import Arm, Contrast
from .sizing import Curves, power_tables
from .studies import Tally, effect_sizes, moments, recruited
from .t_tests import normal_power, sizes_up_to, wilson_interval

DRAWN_AT_ONCE = 2**18


def analysis(contrast: Contrast, options: Mapping[str, Any]) -> Candidate:
    """An experimenter fits both conditions in one way: here, with the baseline's model."""
    setup, tested = contrast.baseline.setup, list(map(str, options["parameter"]))
    for name in tested:
        if name not in setup.human.model.parameters:
            known = ", ".join(free_priors(setup.human.model, {}, {}))
            raise InputError(f"parameter: {setup.human.model.name} has no {name}. It fits {known}.")
    asked = assumptions([setup.human.model], {**options, "free": [*(options["free"] or []), *tested]})
    return candidate_for(setup, asked[0])


def _fits(contrast: Contrast) -> list[tuple[Arm, int]]:
    """Each with its occasion.

    The first two share their trial noise, which gives the mean difference precisely. A study between
    subjects draws different people from each, and so different noise. A study within subjects pairs a
    person's two fits, so it needs the third, whose noise is fresh.
    """
    return [(contrast.baseline, 1), (contrast.condition, 1), *[(contrast.condition, 2)] * contrast.within]


class PoolJob(Job):
    def __init__(self, plan: Plan, options: Mapping[str, Any]) -> None:
        self.parameters = list(dict.fromkeys(map(str, options["parameter"])))
        contrasts: Any = plan.batches
        for contrast in contrasts:
            analysis(contrast, options)

    def cost(self, batch: Any) -> float:
        return FIT_EFFORT * self.trials(batch)

    def trials(self, batch: Any) -> int:
        return batch.options["pool"] * sum(arm.setup.scenario.trials for arm, _ in _fits(batch))

    def pieces(self, batch: Any) -> Iterator[tuple[range, float]]:
        pool = batch.options["pool"]
        for own in people_in_pieces(pool, max(arm.setup.scenario.trials for arm, _ in _fits(batch))):
            yield own, self.cost(batch) * len(own) / pool

    def prepare(self, batch: Any) -> None:
        self.compute(batch, range(1))

    def compute(self, batch: Any, piece: range) -> Part:
        """Carries (estimate | truth, fit, parameter, person), on the priors' scales."""
        candidate, values = analysis(batch, batch.options), []
        for arm, occasion in _fits(batch):
            found = refit(recruited(arm.setup, piece, occasion), piece, candidate, Recording(ratings=False))
            both = np.stack([found.scaled(found.fit.draws).mean(axis=1), found.scaled(found.truth)])
            values.append(both[..., [found.fit.names.index(name) for name in self.parameters]].swapaxes(1, 2))
        return Part({}, [np.stack(values, axis=1)])

    def merge(self, carry: list[Array], more: list[Array]) -> list[Array]:
        return carry + more

    def finish(self, batch: Any, carry: list[Array]) -> dict[str, CellRows]:
        estimates, truth = np.concatenate(carry, axis=-1)
        baseline, matched, pool = estimates[0], estimates[1], estimates.shape[-1]
        condition = estimates[-1] + (matched - estimates[-1]).mean(axis=-1, keepdims=True)
        effects = effect_sizes(moments(baseline, condition), batch.within, pool)
        effects["difference_se"] = (matched - baseline).std(axis=-1, ddof=1) / np.sqrt(pool)
        effects["true_difference"] = (truth[1] - truth[0]).mean(axis=-1)

        def curves(people: int, studies: int) -> Curves:
            tally = reduce(Tally.merged, _studies(batch, baseline, condition, people, studies))
            return _with_interval(tally.detections / studies, effects, batch, people, studies)

        asked = curves(batch.setup.people, batch.options["studies"])
        return power_tables(batch, self.parameters, effects, asked, curves)


def _studies(
    contrast: Contrast, baseline: Array, condition: Array, people: int, studies: int
) -> Iterator[Tally]:
    rng = np.random.default_rng(contrast.setup.people_keys)
    step = max(1, DRAWN_AT_ONCE // people)
    for start in range(0, studies, step):
        first, second = rng.integers(baseline.shape[-1], size=(2, min(step, studies - start), people))
        yield Tally.of(baseline[:, first], condition[:, first if contrast.within else second], contrast)


def _with_interval(
    power: Array, effects: Mapping[str, Array], contrast: Contrast, people: int, studies: int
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
    low, high = wilson_interval(power, studies)
    return {
        "power": power,
        "power_lo": np.maximum(power - np.hypot(power - low, middle - lowest), 0),
        "power_hi": np.minimum(power + np.hypot(high - power, highest - middle), 1),
    }
