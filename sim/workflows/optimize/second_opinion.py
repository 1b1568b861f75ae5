"""Tries the winners on empirical people, beside the settings that a search among those people finds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...config.conditions import describe
from ...config.derived_plans import plan_with
from ...config.overrides import Each
from ...contrasts.empirical_people import empirical_people
from ...contrasts.population_draws import SECOND_OPINION_DRAWS
from ...reports.formats import listed
from .goals import Goal, Tuning
from .precision import rounded_search
from .scoring import Lead, Winner, constraint_status, lead
from .search import best_settings

MOST_ROUNDS = 4
"""Their search has only to show whether something else is clearly better."""


class Opinion(NamedTuple):
    winner: Winner
    """The tuned settings, with empirical people."""
    preferred: dict[str, Any]
    """Those people's own best settings."""
    shortfall: Lead
    """The preferred settings minus the tuned ones."""
    objections: list[str]

    @property
    def row(self) -> dict[str, Any]:
        _, difference, half, *_ = self.shortfall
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


def for_empirical_people(tunings: Sequence[Tuning]) -> list[Tuning] | str:
    """The same tunings, or the reason why there are none."""
    found = []
    for tuning in tunings:
        options, middles = tuning.untuned.options, {k: (s.low + s.high) / 2 for k, s in tuning.ranges.items()}
        middles |= {key: round(middles[key]) for key in tuning.whole}
        # As lists, since what varies between the candidates or the conditions must carry over.
        varied = {key: Each((value,)) for key, value in (tuning.chosen | middles).items()}
        probe = tuning.untuned.overriding(varied | {"samples": None})
        other = empirical_people(probe, plan_with(probe))
        if isinstance(other, str):
            return other
        untuned = other.overriding(tuning.chosen, without=[*middles, "samples"])
        draws = options["draws"] if "draws" in untuned.typed else SECOND_OPINION_DRAWS
        smaller = {"rounds": min(options["rounds"], MOST_ROUNDS), "draws": draws}
        found.append(tuning._replace(untuned=replace(untuned, options={**options, **smaller})))
    return found


def _objections(goal: Goal, given: Winner, own: Winner) -> Iterator[str]:
    if own.constraints not in ("none", "met", given.constraints):
        limits = listed([f"{limit} ({own.row[limit.metric]:.3g})" for limit in goal.constraints])
        yield f"it {'misses' if own.constraints == 'missed' else 'may miss'} {limits}"
    if given.gain.is_clear(goal) and not own.gain.is_clear(goal):
        yield f"the change is {own.gain}"


def opinion(tuning: Tuning, goal: Goal, given: Winner) -> Opinion:
    """`tuning` is for empirical people, and `given` the winner with the others."""
    own = Winner.of(tuning.name, tuning.untuned, given.settings, goal)
    preferred = best_settings(tuning, rounded_search(tuning, goal)) if tuning.ranges else {}
    shortfall = lead(own.request.overriding(preferred), own.request, goal.metric)
    objections = list(_objections(goal, given, own))
    allowed = constraint_status(shortfall.summary, goal, own.request.options["people"]) in ("none", "met")
    if allowed and shortfall.is_clear(goal):
        objections.append(f"{describe(preferred)} does better, by {shortfall}")
    return Opinion(own, preferred, shortfall, objections)
