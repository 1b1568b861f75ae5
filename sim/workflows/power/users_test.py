"""Power for a user's own test, which gets each simulated study's trial table."""

# pyright: reportIncompatibleMethodOverride=false
import secrets
from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ....agents.distributions import Array
from ...config.options import is_number
from ...config.plugins import Plugin, read_plugin
from ...errors import InputError, one_line
from ...execution.job import CellRows, Part
from ...execution.pieces import SplitJob, in_ranges
from ...metrics.job import TRACED_PER_PIECE
from .contrasts import Contrast
from .recruiting import one_after_another, people_of, recording, sitting
from .sizing import CLEAR, Curves, counted_power, power_tables
from .t_tests import normal_people, sizes_up_to

MEASURE = "test"
SMALLEST_STUDY = 5
TESTED_SIZES = 6
MOST_STUDIES_PER_PIECE = 50
FEWEST_STUDIES = 100
MOST_TESTED = 200_000
"""People per condition, over all the studies of one follow-up."""
TEST_EFFORT = 300
"""Roughly how many trials can be simulated in the time that tabulating and testing one takes."""


class UsersTest(NamedTuple):
    """A user's test, as a function or a file, with a digest that changes when the file does."""

    source: Plugin | Callable[[Any], Any]
    digest: str

    @classmethod
    def of(cls, given: Any, folder: Path | None) -> "UsersTest":
        if callable(given):
            # Nothing shows that two functions do the same, so a folder never resumes with one.
            return cls(given, secrets.token_hex())
        if not str(given).endswith(".py"):
            raise InputError(
                f"test takes a function, or a .py file that defines test(trials), not {given!r}."
            )
        plugin = read_plugin("test", str(given), folder)
        if not callable(getattr(plugin.module, "test", None)):
            raise InputError(f"test: {given} must define a function test(trials).")
        return cls(plugin, sha256(repr(list(plugin.files.values())).encode()).hexdigest())

    def detects(self, trials: pd.DataFrame, level: float, size: int) -> bool:
        """Runs the test on one study of `size` people per condition, and says whether it finds the effect."""
        source, where = self.source, f"on a study of {size:,} people per condition"
        try:
            answer = (source.module.test if isinstance(source, Plugin) else source)(trials)
        except Exception as error:
            fault = f"{type(error).__name__}: {one_line(error)}"
            fault = source.blame(error) if isinstance(source, Plugin) else fault
            raise InputError(f"test failed {where}. Return NaN where it cannot be run. {fault}") from error
        answer = answer.item() if isinstance(answer, np.generic | np.ndarray) and answer.size == 1 else answer
        if isinstance(answer, bool):
            return answer
        # A verdict of 1 or 0 would be read as its opposite.
        if not is_number(answer) or isinstance(answer, int) or answer < 0 or answer > 1:
            raise InputError(
                f"test must return a p-value as a float, or True or False. It gave {answer!r:.60} {where}."
            )
        return bool(answer < level)


def _tested_sizes(people: int) -> Array:
    """Returns the sizes at which the test is run, which halve from `people`."""
    halved = np.rint(people / 2 ** np.arange(TESTED_SIZES)).astype(int)
    return np.unique(halved[halved >= min(SMALLEST_STUDY, people)])


def _curves(detections: Array, people: int, studies: int) -> Curves:
    """Between the tested sizes, Φ⁻¹ of the power is taken as linear in √n, as it is for a z test."""
    tested, sizes, curves = _tested_sizes(people), sizes_up_to(people), {}
    for name, power in counted_power(detections, studies).items():
        between = ndtr(
            np.interp(sizes**0.5, tested**0.5, ndtri(power.clip(0.5 / studies, 1 - 0.5 / studies)))
        )
        between[sizes < tested[0]] = np.nan
        between[np.isin(sizes, tested)] = power[np.isin(tested, sizes)]
        curves[name] = between[None]
    return curves


class UsersTestJob(SplitJob):
    def __init__(self, test: UsersTest) -> None:
        self.test = test

    def rates(self, options: Mapping[str, Any]) -> bool:
        return recording(options).ratings

    def trials(self, batch: Contrast) -> int:
        trials = sum(batch.arms[at].setup.scenario.trials for arms in batch.sittings for at in arms)
        return batch.options["studies"] * batch.setup.people * trials

    def cost(self, batch: Contrast) -> float:
        return TEST_EFFORT * self.trials(batch)

    def split(self, batch: Contrast, people: int | None = None) -> tuple[int, int]:
        rows = (people or batch.setup.people) * sum(arm.setup.scenario.trials for arm in batch.arms)
        return batch.options["studies"], max(1, min(MOST_STUDIES_PER_PIECE, TRACED_PER_PIECE // rows))

    def prepare(self, batch: Contrast) -> None:
        self.detections(batch, batch.setup.people, range(1))

    def detections(self, contrast: Contrast, people: int, studies: range) -> Array:
        """Simulates these studies, and counts those that detect the effect at each tested size."""
        groups, observation = [], recording(contrast.options)
        for group, sittings in enumerate(contrast.sittings):
            recruits, arms = people_of(group, people, studies), [contrast.arms[at] for at in sittings]
            groups.append(one_after_another([sitting(a, recruits, a.occasion, observation) for a in arms]))
        trials: Any = pd.concat(groups, ignore_index=True)
        study, place = np.divmod(trials["person"].to_numpy(), people)
        number = np.repeat(np.arange(len(groups)), list(map(len, groups))) * people + place
        ids = [f"p{at + 1:0{len(str(len(groups) * people))}}" for at in range(len(groups) * people)]
        trials["person"] = pd.array(ids, dtype="str").take(number)
        sizes, level = _tested_sizes(people), contrast.options["significance"]
        detected = np.zeros(len(sizes), dtype=int)
        for at in range(len(studies)):
            rows = np.flatnonzero(study == at)
            for index, size in enumerate(sizes):
                sample = trials.take(rows[place[rows] < size]).reset_index(drop=True)
                detected[index] += self.test.detects(sample, level, size)
        return detected

    def compute(self, batch: Contrast, piece: range) -> Part:
        return Part({}, self.detections(batch, batch.setup.people, piece))

    def finish(self, batch: Contrast, carry: Array) -> dict[str, CellRows]:
        def larger(people: int, studies: int) -> Curves:
            studies = min(studies, max(FEWEST_STUDIES, MOST_TESTED // people))
            pieces = in_ranges(range(studies), self.split(batch, people)[1])
            return _curves(
                np.sum([self.detections(batch, people, piece) for piece in pieces], 0), people, studies
            )

        people, studies, level = batch.setup.people, batch.options["studies"], batch.options["significance"]
        curves = _curves(carry, people, studies)
        # The effect is known only by its power, which a z test would have at this signal.
        ends = np.array([curves[name][:, -1] for name in ("power", "power_hi", "power_lo")])
        signal = (ndtri(ends.clip(level, 1 - 0.5 / studies)) - ndtri(level / 2)) / np.sqrt(people)
        theory = np.ceil(normal_people(signal, len(batch.groups), level, batch.options["target"]))
        is_clear = ends[0] > level + CLEAR * np.sqrt(level * (1 - level) / studies)
        return power_tables(batch, [MEASURE], {}, np.where(is_clear, theory, np.nan), curves, larger)
