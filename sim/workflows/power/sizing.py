"""The people that a contrast needs, found by simulating studies until they are large enough."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ....agents.distributions import Array
from .contrasts import STUDIES_PER_DRAW
from .curves import Curves
from .effects import Effects, Theory
from .studies import FEWEST_STUDIES, Analysis, Studies, Sums, sizes_up_to

SIZES = ("people_needed", "needed_lo", "needed_hi")
OVERSHOOT = 1.3
"""A follow-up is this much larger than theory asks for, so that one is usually enough."""
MOST_AT_OTHER_ITEMS = 400
"""Studies. They only have to show which number of items is worth a closer look."""
FOLLOWED_ONE_IN = 5
"""A follow-up has at least one study for so many that were asked for, so that asking for more narrows it."""
LEAST_GROWTH, BLIND_GROWTH = 2, 4
"""A follow-up is so many times the last size: at least, and where theory sees no end."""


class Sizing(NamedTuple):
    """What is known of a contrast's power, at one number of items."""

    curves: Curves
    theory: Theory
    """From the largest studies."""


@dataclass(frozen=True)
class Search:
    """The search for one contrast's size."""

    analysis: Analysis
    first: Studies
    effects: Effects
    """As the `first` studies measured them. They settle the direction to expect."""
    simulate: Callable[[Studies], Sums]

    @property
    def largest(self) -> int:
        return max(self.analysis.largest, self.first.contrast.setup.people)

    @property
    def is_by_theory(self) -> bool:
        return bool(self.first.contrast.options["smallest_effect"]) or not self.analysis.counts_detections

    def further(self, people: int, items: int | None = None, above: int = 0) -> Studies:
        """Returns as many studies of this size as can be afforded, to be tested at sizes `above` one."""
        contrast, sizes = self.first.contrast, self.analysis.tested_sizes(people)
        fewest = min(self.first.count, max(FEWEST_STUDIES, self.first.count // FOLLOWED_ONE_IN))
        if self.is_by_theory:  # They have only to measure the variances.
            return Studies(contrast, people, fewest, sizes[-1:], items)
        if items:
            most = min(self.first.count, MOST_AT_OTHER_ITEMS)
        else:
            # These carry on the first studies' curve, which would jump if they met only some of its draws.
            most, fewest = self.first.count, max(fewest, STUDIES_PER_DRAW * self.first.draws)
        count = max(fewest, min(most, self.analysis.affordable(contrast, people)))
        return Studies(contrast, people, count, sizes[sizes > above], items)

    def sizing(self, studies: Studies, sums: Sums, earlier: Curves | None = None) -> Sizing:
        """Returns what these studies show, with the curves carried on from any `earlier` ones."""
        contrast, direction = studies.contrast, self.effects.direction
        effects = self.analysis.effects(studies, sums)
        theory = Theory.of(effects, direction, len(contrast.groups), studies.people, contrast.options)
        if not self.is_by_theory:
            curves = Curves.counted(studies, self.analysis.detections(sums), direction)
            return Sizing(Curves.joined([earlier, curves] if earlier else [curves]), theory)
        needed = np.array([each.people_needed() for each in (theory, *theory.ends)])[:, ~theory.either_way]
        needed = np.nan_to_num(needed, nan=self.largest).clip(max=self.largest).astype(int)
        reach = np.clip(LEAST_GROWTH * needed.max(initial=0), contrast.setup.people, self.largest)
        sizes = np.unique([*sizes_up_to(reach), *needed.ravel(), contrast.setup.people])
        return Sizing(Curves.of_theory(theory, sizes), theory)

    def _next_size(self, people: int, sizing: Sizing) -> int | None:
        """Returns the size of the next follow-up, or None if another would add nothing.

        Theory only says where to look. It is far out for a metric that is skewed or that few people have,
        and small studies overstate how much items differ.
        """
        (curves, theory), contrast = sizing, self.first.contrast
        if self.is_by_theory and not (contrast.shares_items and self.analysis.counts_detections):
            return None
        at = min(curves.sizes.searchsorted(people), len(curves.sizes) - 1)
        is_short = (curves.power_lo[:, at] < theory.target) & (curves.power[:, at] < 1) & ~theory.either_way
        at_best = replace(theory.ends[1], item_variance=0 * theory.item_variance).people_needed()
        guesses = theory.people_needed()[is_short & (at_best <= self.largest)]
        if not len(guesses) or people >= self.largest:
            return None
        guess = np.nan_to_num(OVERSHOOT * guesses, nan=BLIND_GROWTH * people).max()
        return int(min(max(guess, LEAST_GROWTH * people), self.largest))

    def followed_up(self, sums: Sums) -> Sizing:
        """Carries on from the `first` studies' sums, until the power is surely at the target."""
        studies, sizing = self.first, self.sizing(self.first, sums)
        while people := self._next_size(studies.people, sizing):
            studies = self.further(people, above=studies.people)
            sizing = self.sizing(studies, self.simulate(studies), sizing.curves)
        return sizing

    def needed(self, sizing: Sizing) -> dict[str, Array]:
        """Returns the columns of the table `needed`.

        Theory carries a size past the curves only where every study has the same effect. With draws or items
        the power may level off below the target, and theory cannot say well enough where.
        """
        (curves, theory), contrast = sizing, self.first.contrast
        on_curve, beyond = curves.people_needed(theory.target), curves.sizes[-1] + 1
        by_theory = np.array([each.people_needed() for each in (theory, *theory.ends[::-1])])
        if contrast.draws > 1 or contrast.shares_items:
            by_theory[:] = np.nan
        basis = np.select(
            [~self.effects.is_defined, ~np.isnan(on_curve[0]), theory.either_way, ~np.isnan(by_theory[0])],
            [
                "not defined",
                "theory" if self.is_by_theory else "simulated",
                "no clear effect",
                "extrapolated",
            ],
            "out of reach",
        )
        people = np.where(np.isnan(on_curve), np.maximum(by_theory, beyond), on_curve)
        people[:, ~np.isin(basis, ["simulated", "theory", "extrapolated"])] = np.nan
        at_largest = curves.power if beyond > self.largest else theory.power(np.array([[self.largest]]))
        return {
            **dict(zip(SIZES, people, strict=True)),
            "basis": basis,
            "level": self.effects.columns.get("level", np.full(len(basis), contrast.options["significance"])),
            "best_power": np.where(basis == "out of reach", at_largest[:, -1], np.nan),
        }
