"""The analysis by a user's own test, which gets each simulated study's trial table."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import norm

from ...config.options import is_number
from ...config.plugins import Plugin, read_plugin
from ...errors import InputError, one_line
from ...metrics.job import TRACED_PER_PIECE
from .contrasts import Contrast
from .effects import CLEAR, Effects, Measured
from .recruiting import one_after_another, people_of, person_ids, recording, sitting
from .studies import Analysis, Studies, Sums

MEASURE = "test"
MOST_STUDIES_PER_PIECE = 50
MOST_TESTED = 200_000
"""People per condition, over all the studies of one follow-up."""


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

    def detects(self, trials: pd.DataFrame, level: float, size: int) -> float:
        """Runs the test on a study of `size` people per condition. Returns 1 for a detection, 0 or NaN."""
        source, where = self.source, f"on a study of {size:,} people per condition"
        try:
            answer = (source.module.test if isinstance(source, Plugin) else source)(trials)
        except Exception as error:
            fault = f"{type(error).__name__}: {one_line(error)}"
            fault = source.blame(error) if isinstance(source, Plugin) else fault
            raise InputError(f"test failed {where}. Return NaN where it cannot be run. {fault}") from error
        answer = answer.item() if isinstance(answer, np.generic | np.ndarray) and answer.size == 1 else answer
        if isinstance(answer, bool):
            return float(answer)
        # A verdict of 1 or 0 would be read as its opposite.
        if not is_number(answer) or isinstance(answer, int) or answer < 0 or answer > 1:
            raise InputError(
                f"test must return a p-value as a float, or True or False. It gave {answer!r:.60} {where}."
            )
        return np.nan if np.isnan(answer) else float(answer < level)


def _tables(contrast: Contrast, people: int, numbers: range) -> Iterator[tuple[Any, Any]]:
    """Yields each study's trials, with each row's person's place in their group, from 0."""
    groups, observation = [], recording(contrast.options)
    for group, sittings in enumerate(contrast.sittings):
        recruits, arms = people_of(group, people, numbers), [contrast.arms[at] for at in sittings]
        groups.append(one_after_another([sitting(arm, recruits, arm.occasion, observation) for arm in arms]))
    trials: Any = pd.concat(groups, ignore_index=True)
    study, place = np.divmod(trials["person"].to_numpy(), people)
    number = np.repeat(np.arange(len(groups)), list(map(len, groups))) * people + place
    trials["person"] = person_ids(len(groups) * people).take(number)
    for at in range(len(numbers)):
        yield trials[study == at], place[study == at]


class UsersAnalysis(Analysis):
    measures = (MEASURE,)
    effort = 300

    def __init__(self, test: UsersTest) -> None:
        self.test = test

    def rates(self, options: Mapping[str, Any]) -> bool:
        return recording(options).ratings

    def in_words(self, contrast: Contrast) -> str:
        test = contrast.options["test"]
        return f"the test in {Path(test).name}" if isinstance(self.test.source, Plugin) else "a custom test"

    def affordable(self, contrast: Contrast, people: int) -> int:
        return MOST_TESTED // people

    def studies_per_piece(self, studies: Studies) -> int:
        rows = studies.people * studies.contrast.trials
        return max(1, min(MOST_STUDIES_PER_PIECE, TRACED_PER_PIECE // rows))

    def prepare(self, contrast: Contrast) -> None:
        self.analyse(self.first_studies(contrast), range(1))

    def analyse(self, studies: Studies, numbers: range) -> Sums:
        """The test gives no sign, so every detection is counted as positive."""
        runs, level = studies.by_draw(numbers), studies.contrast.options["significance"]
        if studies.contrast.has_open_items:
            runs = ((study, range(number, number + 1)) for study, number in studies.each(numbers))
        verdicts = np.array(
            [
                [self.test.detects(trials[place < n].reset_index(drop=True), level, n) for n in studies.sizes]
                for contrast, alike in runs
                for trials, place in _tables(contrast, studies.people, alike)
            ]
        )[:, None]
        return {
            "detections": np.stack([verdicts == 1, np.zeros_like(verdicts, dtype=bool)], axis=1),
            "usable": ~np.isnan(verdicts[..., -1]),
        }

    def effects(self, studies: Studies, sums: Sums) -> Effects:
        """The effect is known only by its power, so it is the one at which a z test would have that power."""
        count, level = studies.count, studies.contrast.options["significance"]
        power, usable = sums["detections"][:, 0, :, -1].sum() / count, sums["usable"].sum() / count
        signal = noise = 0.0 if usable else np.nan
        if power > level + CLEAR * np.sqrt(level * (1 - level) / count):
            power = min(power, 1 - 0.5 / count)
            signal, density = ndtri(power) - ndtri(level / 2), norm.pdf(ndtri(power))
            # The effect is clear by the rule above, which `Effects.direction` must not undo.
            noise = min(power * (1 - power) / count / density**2, (signal / (CLEAR + 1)) ** 2)
        signal, noise, variance = np.reshape([signal, noise, studies.people], (3, 1, 1))
        return Effects(
            Measured(signal, noise), Measured(variance, 0 * variance), columns={"usable": np.array([usable])}
        )
