"""Power for a metric: whole studies are simulated and tested, each with people and noise of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ....agents.distributions import Array
from ....agents.model import PerPerson
from ...config.options import choice
from ...config.plan import Plan
from ...engine.setup import Setup
from ...engine.simulate import compile_setup, simulate
from ...engine.streams import subkey
from ...errors import InputError
from ...execution.job import CellRows, Job, Part
from ...experiments.job import people_per_piece
from ...experiments.metrics import person_metrics, shared_metrics
from ...threads import in_threads
from .contrasts import Arm, Contrast
from .sizing import Curves, power_tables
from .t_tests import p_values, sizes_up_to, wilson_interval

# Where the second group's people are numbered from, beyond any first group's.
OTHER_GROUP = 2**40


def recruited(setup: Setup, people: range, occasion: int) -> Setup:
    """Samples a listed population with replacement, or every study would get the same people."""
    draws = subkey(setup.people_keys, "recruits", np.arange(people.start, people.stop))
    draws = np.roll(draws, people.start % len(people))
    values = {
        name: PerPerson(value.values[draws % np.uint64(len(value.values))])
        if isinstance(value, PerPerson)
        else value
        for name, value in setup.human.values.items()
    }
    return replace(setup, human=replace(setup.human, values=values), occasion=occasion)


class Tally(NamedTuple):
    """Sums over studies, with a row for each measure."""

    detections: Array
    """(measure, size)."""
    sums: Array
    """As `moments` gives them."""

    @classmethod
    def of(cls, baseline: Array, condition: Array, contrast: Contrast) -> "Tally":
        """The arrays are (measure, study, person)."""
        sizes, level = sizes_up_to(baseline.shape[-1]), contrast.options["significance"]
        detections = [
            (p_values(one, other, contrast.within, sizes) < level).sum(axis=0)
            for one, other in zip(baseline, condition, strict=True)
        ]
        return cls(np.array(detections), moments(baseline, condition))

    def merged(self, other: "Tally") -> "Tally":
        return Tally(self.detections + other.detections, self.sums + other.sums)


def moments(baseline: Array, condition: Array) -> Array:
    """(count | sum | sum of squares, baseline | condition | difference, measure), skipping NaN."""
    values = np.stack([baseline, condition, condition - baseline]).reshape(3, len(baseline), -1)
    return np.stack([np.nansum(part, axis=-1) for part in (~np.isnan(values), values, values**2)])


def effect_sizes(sums: Array, within: bool, recruits: int) -> dict[str, Array]:
    """Cohen's d between subjects, and d_z within them, from so many people per condition.

    `d_per_recruit` is the d that would give the same precision if everyone had a value.
    """
    count, total, squares = sums
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = total / count
        variance = np.maximum(squares - total * mean, 0) / (count - 1)
        difference = mean[2] if within else mean[1] - mean[0]
        spread = np.sqrt(variance[2] if within else variance[:2].mean(axis=0))
        error = np.sqrt(variance[2] / count[2] if within else (variance / count)[:2].sum(axis=0))
        return {
            "baseline_mean": mean[0],
            "condition_mean": mean[1],
            "difference": difference,
            "difference_se": error,
            "cohens_d": difference / spread,
            "usable": (count[2] if within else count[:2].min(axis=0)) / recruits,
            "d_per_recruit": difference / error * np.sqrt((1 if within else 2) / recruits),
        }


def _curves(tally: Tally, studies: int) -> Curves:
    power = tally.detections / studies
    low, high = wilson_interval(power, studies)
    return {"power": power, "power_lo": low, "power_hi": high}


def _in_pieces(contrast: Contrast, people: int, studies: int) -> list[range]:
    together = min(people_per_piece(arm.setup) for arm in (contrast.baseline, contrast.condition))
    step = max(1, together // people)
    return [range(start, min(studies, start + step)) for start in range(0, studies, step)]


class StudiesJob(Job):
    def __init__(self, plan: Plan, metrics: Sequence[str], threads: int) -> None:
        """`threads` run the larger studies that follow if `people` was too few."""
        self.threads = threads
        contrasts: Any = plan.batches
        arms = [arm for contrast in contrasts for arm in (contrast.baseline, contrast.condition)]
        known = shared_metrics(arm.setup for arm in arms)
        self.metrics = list(dict.fromkeys(choice("metric", name, list(known)) for name in metrics))
        alone = [name for name, metric in known.items() if metric.solo]
        solo = [b.name for arm in arms for at in arm.blocks if (b := arm.setup.scenario.blocks[at]).solo]
        if solo and (with_ai := [name for name in self.metrics if name not in alone]):
            raise InputError(
                f"metric: the block {solo[0]} has no AI, and so no {with_ai[0]}. "
                f"Choose {' or '.join(alone)}, or other blocks."
            )

    def cost(self, batch: Any) -> float:
        return self.trials(batch)

    def trials(self, batch: Any) -> int:
        trials = batch.baseline.setup.scenario.trials + batch.condition.setup.scenario.trials
        return batch.options["studies"] * batch.setup.people * trials

    def pieces(self, batch: Any) -> Iterator[tuple[range, float]]:
        studies = batch.options["studies"]
        for own in _in_pieces(batch, batch.setup.people, studies):
            yield own, self.cost(batch) * len(own) / studies

    def prepare(self, batch: Any) -> None:
        for arm in (batch.baseline, batch.condition):
            compile_setup(arm.setup)

    def measure(self, arm: Arm, size: int, studies: range, offset: int, occasion: int) -> Array:
        """Each person's metrics, as (metric, study, person)."""
        people = range(offset + studies.start * size, offset + studies.stop * size)
        simulation = simulate(recruited(arm.setup, people, occasion), people)
        simulation.refuse_undefined()
        metrics = person_metrics(simulation, arm.blocks)
        return np.stack([metrics[name].reshape(len(studies), size) for name in self.metrics])

    def tally(self, contrast: Contrast, people: int, studies: range) -> Tally:
        baseline = self.measure(contrast.baseline, people, studies, 0, 1)
        # Two blocks of one scenario are met on one occasion, and each has noise of its own.
        occasion = 1 if contrast.options["contrast"] == "block" else 2
        offset = 0 if contrast.within else OTHER_GROUP
        return Tally.of(
            baseline, self.measure(contrast.condition, people, studies, offset, occasion), contrast
        )

    def compute(self, batch: Any, piece: range) -> Part:
        return Part({}, self.tally(batch, batch.setup.people, piece))

    def merge(self, carry: Tally, more: Tally) -> Tally:
        return carry.merged(more)

    def finish(self, batch: Any, carry: Tally) -> dict[str, CellRows]:
        def larger(people: int, studies: int) -> Curves:
            pieces = _in_pieces(batch, people, studies)
            tallies = in_threads(lambda piece: self.tally(batch, people, piece), pieces, self.threads)
            return _curves(reduce(Tally.merged, tallies), studies)

        studies = batch.options["studies"]
        effects = effect_sizes(carry.sums, batch.within, studies * batch.setup.people)
        return power_tables(batch, self.metrics, effects, _curves(carry, studies), larger)
