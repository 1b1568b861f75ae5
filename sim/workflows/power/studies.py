"""Power for a metric: whole studies are simulated and tested, each with people and noise of its own."""

# pyright: reportIncompatibleMethodOverride=false
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....agents.distributions import Array
from ....agents.model import PerPerson
from ...config.options import choice
from ...engine.setup import Setup
from ...engine.simulate import compile_setup, simulate
from ...engine.streams import subkey
from ...errors import InputError
from ...execution.job import CellRows, Part
from ...experiments.job import people_per_piece
from ...experiments.metrics import person_metrics, shared_metrics
from ...experiments.pieces import SplitJob, in_ranges
from ...stats import Moments
from ...threads import in_threads
from .contrasts import BLOCK, Arm, Contrast, ContrastPlan
from .sizing import Curves, counted_power, power_tables
from .t_tests import p_values, sizes_up_to

# Where the second group's people are numbered from, beyond any first group's.
OTHER_GROUP = 2**40


def recruited(setup: Setup, people: range, occasion: int) -> Setup:
    """Samples a listed population with replacement, or every study would get the same people."""
    draws = subkey(setup.people_keys, "recruits", np.arange(people.start, people.stop))
    draws = np.roll(draws, people.start % len(people))
    values = dict(setup.human.values)
    for name, value in values.items():
        if isinstance(value, PerPerson):
            values[name] = PerPerson(value.values[draws % np.uint64(len(value.values))])
    return replace(setup, human=replace(setup.human, values=values), occasion=occasion)


def count_detections(contrast: Contrast, baseline: Array, condition: Array) -> Array:
    """From (measure, study, person) to (measure, size): how many studies detect the effect."""
    sizes, level = sizes_up_to(baseline.shape[-1]), contrast.options["significance"]
    pairs = zip(baseline, condition, strict=True)
    return np.array([(p_values(*pair, contrast.within, sizes) < level).sum(axis=0) for pair in pairs])


def arm_sums(baseline: Array, condition: Array) -> Array:
    """(count | sum | sum of squares, baseline | condition | difference, measure), skipping NaN."""
    values = np.stack([baseline, condition, condition - baseline]).reshape(3, len(baseline), -1)
    return np.stack([np.nansum(part, axis=-1) for part in (~np.isnan(values), values, values**2)])


def effect_sizes(sums: Array, within: bool, recruits: int) -> dict[str, Array]:
    """Cohen's d between subjects, and d_z within them, from so many people per condition.

    `d_per_recruit` is the d that would give the same precision if everyone had a value.
    """
    count, total, squares = sums
    moments = Moments.from_sums(count, (total, squares, 0))
    mean, variance = moments.mean, moments.variance
    with np.errstate(invalid="ignore", divide="ignore"):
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


def _studies_per_piece(contrast: Contrast, people: int) -> int:
    return max(1, min(people_per_piece(arm.setup) for arm in contrast.arms) // people)


class StudiesJob(SplitJob):
    def __init__(self, plan: ContrastPlan, metrics: Sequence[str], threads: int) -> None:
        """`threads` run the larger studies that follow if `people` was too few."""
        self.threads = threads
        arms = [arm for contrast in plan.batches for arm in contrast.arms]
        known = shared_metrics(arm.setup for arm in arms)
        self.metrics = list(dict.fromkeys(choice("metric", name, list(known)) for name in metrics))
        alone = [name for name, metric in known.items() if metric.solo]
        solo = [b.name for arm in arms for at in arm.blocks if (b := arm.setup.scenario.blocks[at]).solo]
        if solo and (with_ai := [name for name in self.metrics if name not in alone]):
            raise InputError(
                f"metric: the block {solo[0]} has no AI, and so no {with_ai[0]}. "
                f"Choose {' or '.join(alone)}, or other blocks."
            )

    def cost(self, batch: Contrast) -> float:
        return self.trials(batch)

    def trials(self, batch: Contrast) -> int:
        trials = sum(arm.setup.scenario.trials for arm in batch.arms)
        return batch.options["studies"] * batch.setup.people * trials

    def split(self, batch: Contrast) -> tuple[int, int]:
        return batch.options["studies"], _studies_per_piece(batch, batch.setup.people)

    def prepare(self, batch: Contrast) -> None:
        for arm in batch.arms:
            compile_setup(arm.setup)

    def measure(self, arm: Arm, size: int, studies: range, offset: int, occasion: int) -> Array:
        """Each person's metrics, as (metric, study, person)."""
        people = range(offset + studies.start * size, offset + studies.stop * size)
        simulation = simulate(recruited(arm.setup, people, occasion), people)
        simulation.refuse_undefined()
        metrics = person_metrics(simulation, arm.blocks)
        return np.stack([metrics[name].reshape(len(studies), size) for name in self.metrics])

    def run_studies(self, contrast: Contrast, people: int, studies: range) -> tuple[Array, Array]:
        """What `measure` gives for the baseline, and for the condition."""
        # Two blocks of one scenario are met on one occasion, and each has noise of its own.
        occasion = 1 if contrast.options["contrast"] == BLOCK else 2
        offset = 0 if contrast.within else OTHER_GROUP
        baseline = self.measure(contrast.baseline, people, studies, 0, 1)
        return baseline, self.measure(contrast.condition, people, studies, offset, occasion)

    def compute(self, batch: Contrast, piece: range) -> Part:
        values = self.run_studies(batch, batch.setup.people, piece)
        return Part({}, {"detections": count_detections(batch, *values), "sums": arm_sums(*values)})

    def finish(self, batch: Contrast, carry: dict[str, Array]) -> dict[str, CellRows]:
        def larger(people: int, studies: int) -> Curves:
            def count(piece: range) -> Array:
                return count_detections(batch, *self.run_studies(batch, people, piece))

            pieces = list(in_ranges(range(studies), _studies_per_piece(batch, people)))
            return counted_power(np.sum(in_threads(count, pieces, self.threads), axis=0), studies)

        studies = batch.options["studies"]
        effects = effect_sizes(carry["sums"], batch.within, studies * batch.setup.people)
        return power_tables(batch, self.metrics, effects, counted_power(carry["detections"], studies), larger)
