"""Tries the winners on empirical people, beside the settings that a search among those people finds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ...config.conditions import describe
from ...config.derived_plans import plan_with
from ...config.overrides import Each
from ...config.request import Request
from ...contrasts.empirical_people import EmpiricalRerun, rerun_with_empirical_people
from ...reports.formats import listed
from .goals import Goal, Tuning
from .precision import calibrate_and_search
from .scoring import Lead, Winner, constraint_status, lead

MOST_ROUNDS = 4
"""Their search has only to show whether something else is clearly better."""


class EmpiricalCheck(NamedTuple):
    """How one condition's winner does with empirical people."""

    winner: Winner
    """The tuned settings, with empirical people."""
    preferred: dict[str, Any]
    """Those people's own best settings."""
    shortfall: Lead
    """The preferred settings minus the tuned ones."""
    objections: list[str]

    @property
    def row(self) -> dict[str, Any]:
        difference, half = self.shortfall.difference, self.shortfall.margin
        return self.winner.row | {
            "agrees": not self.objections,
            **{f"own_best.{key}": value for key, value in self.preferred.items()},
            "own_best_gain": difference,
            "own_best_gain_lo": difference - half,
            "own_best_gain_hi": difference + half,
        }

    @property
    def remark(self) -> str:
        if self.objections:
            return f"That depends on who the people are: with empirical people, {listed(self.objections)}."
        return f"Empirical people agree: their change is {self.winner.gain}, and nothing did clearly better."


def tuning_for_empirical_people(tuning: Tuning) -> EmpiricalRerun[Tuning]:
    """Returns the same tuning with empirical people, and a shorter search."""
    middles = {key: (span.low + span.high) / 2 for key, span in tuning.ranges.items()}
    middles |= {key: round(middles[key]) for key in tuning.whole}
    # These are given as lists, since what varies between the candidates or the conditions must carry over.
    varied = {key: Each((value,)) for key, value in (tuning.chosen | middles).items()}
    probe = tuning.untuned.overriding(varied | {"samples": None})

    def as_tuning(request: Request) -> Tuning:
        untuned = request.overriding(tuning.chosen, without=[*middles, "samples"])
        smaller = {"rounds": min(request.options["rounds"], MOST_ROUNDS), "draws": request.options["draws"]}
        return tuning._replace(untuned=replace(untuned, options={**tuning.untuned.options, **smaller}))

    return rerun_with_empirical_people(probe, plan_with(probe)).then(as_tuning)


def _objections(goal: Goal, given: Winner, empirical: Winner) -> Iterator[str]:
    if empirical.constraints not in ("none", "met", given.constraints):
        limits = listed([f"{limit} ({empirical.row[limit.metric]:.3g})" for limit in goal.constraints])
        yield f"it {'misses' if empirical.constraints == 'missed' else 'may miss'} {limits}"
    if given.gain.is_clear(goal) and not empirical.gain.is_clear(goal):
        yield f"the change is {empirical.gain}"


def check_with_empirical_people(tuning: Tuning, goal: Goal, given: Winner) -> EmpiricalCheck:
    """Scores the `given` people's winner on the empirical people of `tuning`, and searches among them."""
    empirical = Winner.of(tuning.name, tuning.untuned, given.settings, goal)
    preferred = calibrate_and_search(tuning, goal).settings
    shortfall = lead(empirical.request.overriding(preferred), empirical.request, goal)
    objections = list(_objections(goal, given, empirical))
    allowed = constraint_status(shortfall.summary, goal, empirical.request.options["people"]) in (
        "none",
        "met",
    )
    if allowed and shortfall.is_clear(goal):
        objections.append(f"{describe(preferred)} does better, by {shortfall}")
    return EmpiricalCheck(empirical, preferred, shortfall, objections)
