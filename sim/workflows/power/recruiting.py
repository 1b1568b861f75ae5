"""The people of a simulated study, and the trial table that it would record of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....agents.distributions import Array
from ....agents.model import PerPerson
from ....scenarios.recording import Recorded
from ...engine.setup import Setup
from ...engine.streams import subkey
from ...records.experiment import as_published, run_experiment
from ...records.recording import Recording
from .contrasts import Arm

GROUP_STRIDE = 2**40
"""Each group's people are numbered from a multiple of this."""


def people_of(group: int, size: int, studies: range) -> range:
    """Returns the numbers of one group's people, in these studies of `size` people each."""
    return range(group * GROUP_STRIDE + studies.start * size, group * GROUP_STRIDE + studies.stop * size)


def person_ids(count: int) -> Any:
    """Returns names for so many people, as `generate` gives them."""
    return pd.array([f"p{at + 1:0{len(str(count))}}" for at in range(count)], dtype="str")


class _Sampled(Recorded):
    """Each simulated person meets a random recorded person's trials.

    In turn, a small study would meet one real arm alone, and a large one the same mix in every group.
    """

    def __init__(self, recorded: Recorded, keys: Array) -> None:
        vars(self).update(vars(recorded), keys=keys)

    def sources(self, people: range) -> Array:
        draws = subkey(vars(self)["keys"], "sources", np.arange(people.start, people.stop))
        return (draws % np.uint64(len(self.lengths))).astype(np.int64)


def recruited(setup: Setup, people: range, occasion: int) -> Setup:
    """Returns the setup for these people. A listed population is sampled with replacement, or every study
    would get the same people.
    """
    draws = subkey(setup.people_keys, "recruits", np.arange(people.start, people.stop))
    draws = np.roll(draws, people.start % len(people))
    values, scenario = dict(setup.human.values), setup.scenario
    for name, value in values.items():
        if isinstance(value, PerPerson):
            values[name] = PerPerson(value.values[draws % np.uint64(len(value.values))])
    if scenario.recorded:
        scenario = replace(scenario, recorded=_Sampled(scenario.recorded, setup.people_keys))
    return replace(setup, scenario=scenario, human=replace(setup.human, values=values), occasion=occasion)


def recording(options: Mapping[str, Any]) -> Recording:
    """Returns what the trial table records, for a fit or a user's test."""
    asked = options["ratings"]
    return Recording.of({**options, "ratings": bool(options["test"]) if asked is None else asked})


def sitting(arm: Arm, people: range, occasion: int, observation: Recording) -> Any:
    """Returns one sitting's trial table as `generate` would write it, but with people numbered from 0."""
    setup = recruited(arm.setup, people, occasion)
    trials = as_published(run_experiment(setup, people, observation)[0], setup.scenario).to_pandas()
    # A real study's own conditions give way to the sweep's.
    trials = trials.rename(columns={name: f"source_{name}" for name in arm.labels})
    return trials.assign(person=trials["person"] - people.start - 1, **arm.labels)


def one_after_another(sittings: Sequence[Any]) -> Any:
    """Joins the same people's sittings. Blocks get the condition's name too, so a fit starts each afresh."""
    if len(sittings) == 1:
        return sittings[0]
    trials: Any = pd.concat(
        table.assign(block=table["block"].astype(str) + f" ({table['condition'].iloc[0]}, {at})")
        for at, table in enumerate(sittings, 1)
    )
    trials = trials.sort_values("person", kind="stable", ignore_index=True)
    return trials.assign(trial=trials.groupby("person").cumcount() + 1)
