"""Tunes each condition, then scores the winners and the front again on people that the search never met."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...config.derived_plans import plan_with
from ...config.request import Request
from ...contrasts.empirical_people import EmpiricalRerun
from ...contrasts.job import ComparisonJob
from ...predictive.new_studies import Draws, check_draws
from ...progress import console, silently
from .empirical_check import EmpiricalCheck, check_with_empirical_people, tuning_for_empirical_people
from .goals import Axis, Goal, Tuning
from .precision import calibrate_and_search, idle_settings
from .scoring import Winner, on_fresh_people
from .search import evaluate, on_front

MOST_ON_FRONT = 16


def _front(tuning: Tuning, goal: Goal, candidates: pd.DataFrame) -> pd.DataFrame:
    """Scores some of the Pareto front's candidates again, on fresh people."""
    across = goal.against[0]
    front = on_front(candidates, across, Axis(goal.metric, goal.sign))
    if front.empty:  # as where a metric is undefined
        front = candidates.iloc[:1]
    # Evenly along the axis, since the search crowds around its winner.
    places = -across.sign * front[across.metric].to_numpy()
    marks = np.linspace(places[0], places[-1], MOST_ON_FRONT)
    front = front.iloc[np.unique(np.searchsorted(places, marks).clip(max=len(front) - 1))]
    return evaluate(on_fresh_people(tuning.untuned), {key: front[key].tolist() for key in tuning.ranges})


class TunedCondition(NamedTuple):
    """All that the tuning of one condition gave."""

    tuning: Tuning
    candidates: pd.DataFrame
    """Everything that the search tried, with the winner first."""
    front: pd.DataFrame
    winner: Winner
    empirical: EmpiricalCheck | None
    idle_settings: list[str]
    """Sentences about the tuned settings that change nothing."""


class Search:
    """The tunings to make, with their counterparts for empirical people. Making one checks the request."""

    def __init__(self, request: Request, goal: Goal, tunings: Sequence[Tuning]) -> None:
        self.goal, self.tunings = goal, tunings
        self.rerun = EmpiricalRerun.together([tuning_for_empirical_people(tuning) for tuning in tunings])
        untuned = [tuning.untuned for tuning in (*tunings, *(self.rerun.work or ()))]
        batches = [plan_with(condition).batches[0] for condition in untuned]
        self.draws = Draws.of(batches, request.options["draws"])
        check_draws(request, used=self.draws.are_possible)
        for batch in batches:
            ComparisonJob().prepare(batch)

    def run(self) -> list[TunedCondition]:
        """Tunes each condition in turn."""
        tuned = []
        for tuning, empirical in zip_longest(self.tunings, self.rerun.work or ()):
            console.print(f"tuning {tuning.name}")
            with silently():
                tuned.append(_tune(tuning, empirical, self.goal))
        return tuned


def _tune(tuning: Tuning, empirical: Tuning | None, goal: Goal) -> TunedCondition:
    searched, candidates, settings = calibrate_and_search(tuning, goal)
    winner = Winner.of(tuning.name, tuning.untuned, settings, goal)
    return TunedCondition(
        tuning,
        candidates.assign(condition=tuning.name),
        _front(searched, goal, candidates).assign(condition=tuning.name),
        winner,
        check_with_empirical_people(empirical, goal, winner) if empirical else None,
        list(idle_settings(searched, goal, candidates)),
    )
