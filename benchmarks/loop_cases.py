"""The cases on which `trial_loop.py` and `arithmetic_limit.py` time the trial loop."""

from typing import NamedTuple

from trustsim.sim import generate

RECORDED_PEOPLE = 40
SMALL_CELLS = "ai.accuracy=range(0.5,1,0.005) scenario.difficulty=range(0,1,0.01)"


class Case(NamedTuple):
    overrides: str
    people: int
    trials: int = 100
    cells: int = 1

    @property
    def size(self):
        return self.cells * self.people * self.trials

    def condition(self):
        """The settings of the one condition that the peers run, which is the default trial for a sweep."""
        settings = {"seed": 1, "scenario.trials": self.trials}
        if self.overrides == "scenario=recorded":
            study = generate({"scenario": "advice"} | settings, people=RECORDED_PEOPLE).trials
            settings = {"seed": 1, "scenario.data": study}
        return [*self.overrides.split() * (self.cells == 1), settings]

    def settings(self):
        """What `run` is timed on. It draws no further studies for prediction intervals."""
        swept = self.overrides.split() * (self.cells > 1)
        return [*swept, *self.condition(), {"people": self.people, "draws": 0}]


CASES = {
    "default trial": Case("", 2_000_000),
    "scenario=images": Case("scenario=images human.letdown=2", 4_000_000, trials=50),
    "scenario=advice": Case("scenario=advice", 2_000_000),
    "advice with items": Case("scenario=advice scenario.items=100", 2_000_000),
    "scenario=recorded": Case("scenario=recorded", 2_000_000),
    "scenario=estimation": Case("scenario=estimation", 1_000_000),
    "32 people, long": Case("", 32, trials=500_000),
    "10,000 cells of 21": Case(SMALL_CELLS, 21, cells=10_000),
}
