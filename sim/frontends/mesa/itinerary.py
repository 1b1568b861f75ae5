"""Which trial comes when, for each person of a cohort."""

from typing import Any, NamedTuple

import numpy as np

from ...engine.rows import Rows
from ...records.trials import trial_order


class Stop(NamedTuple):
    """One trial. People at the same stop can do it together."""

    phase: int
    """The number of its block or, in a recorded study, of its stretch of trials between fresh starts."""
    begins: bool
    """Whether it is the phase's first."""
    block: int
    trial: int
    """The trial number from which its random numbers are computed."""
    row: int = -1
    """Its row in the recording, if there is one."""


class Itinerary:
    """Each person's trials, in the order in which that person meets them."""

    def __init__(self, rows: Rows) -> None:
        scenario = rows.setup.scenario
        self.recorded, self.blocks, order = scenario.recorded, scenario.blocks, trial_order(rows)
        self._order = None if order is None else order[0]
        if recorded := self.recorded:
            sources, stretch = recorded.sources(rows.people), np.cumsum(recorded.fresh)
            phase = stretch - np.repeat(stretch[recorded.first_trial[:-1]], recorded.lengths)
            columns = phase, recorded.fresh, len(self.blocks) - 1 - recorded.solo, recorded.steps
            self._stops = list(map(Stop, *(column.tolist() for column in columns), range(len(phase))))
            self._first, self.lengths = (
                recorded.first_trial[sources].tolist(),
                recorded.lengths[sources].tolist(),
            )
        else:
            trials = [(at, trial) for at, block in enumerate(self.blocks) for trial in range(block.trials)]
            self._stops = [Stop(at, not trial, at, trial) for at, trial in trials]
            self._first, self.lengths = [0] * len(rows.people), [scenario.trials] * len(rows.people)

    def stop(self, person: int, done: int) -> Stop:
        return self._stops[self._first[person] + (done if self._order is None else self._order[person, done])]

    def block_of(self, phase: int) -> int:
        """The block whose settings apply in a phase."""
        return len(self.blocks) - 1 if self.recorded else phase

    def supplied(self, stop: Stop) -> dict[str, float]:
        """The fields that a recording gives."""
        columns = self.recorded.supplied if self.recorded else {}
        return {name: column[stop.row] for name, column in columns.items() if not np.isnan(column[stop.row])}

    def labels(self, stop: Stop) -> dict[str, Any]:
        """The columns that a recording passes through."""
        return self.recorded.labels.slice(stop.row, 1).to_pylist()[0] if self.recorded else {}
