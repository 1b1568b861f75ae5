"""Draws of a population: of a fit's uncertainty, or of the studies that might be run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...agents.distributions import Array, Distribution
from ..config.fitted_populations import is_fitted, read_fitted
from ..config.request import Request
from ..engine.setup import Setup
from ..errors import InputError
from .empirical_people import EMPIRICAL

CENTRE = "no draw"
"""The population as given, on the draws' people, so that their luck is no part of a draw's deviation."""
LEAST_DRAWS = 10
PEOPLE_IN_A_FIT, PEOPLE_IN_A_STUDY = 2000, 500
"""A draw only measures how far a difference moves, and studies differ far more than a fit's draws do."""
LEAST_SHARE, LEAST_Z = 0.1, 3
"""A parameter is named if it explains this share of the draws' variance, by so many standard errors."""
SURE_SHARE = 0.8
"""A parameter that explains this share is named however few the draws are."""


@dataclass(frozen=True)
class Draws:
    """How a population's uncertainty is carried into intervals."""

    sources: tuple[str, ...]
    """Fits' folders, or `empirical`."""
    count: int
    people: int

    def changes(self) -> Iterator[tuple[str, dict[str, int]]]:
        """Yields each draw's name and settings. The centre comes first."""
        if self.count:
            yield CENTRE, {"people": self.people}
        for draw in range(self.count):
            yield f"draw {draw}", {"people": self.people, "population.draw": draw}

    def covered(self, with_rerun: bool = False) -> str:
        """Says what the intervals cover. `with_rerun` is whether empirical people were run too."""
        if not self.count:
            return "Monte Carlo error only"
        if with_rerun:
            return "Monte Carlo error and, for empirical people, the spread between studies"
        fit = "the fit's uncertainty, its assumed parameters included"
        parts = dict.fromkeys("the spread between studies" if s == EMPIRICAL else fit for s in self.sources)
        return " and ".join(["Monte Carlo error", *parts])

    def hangs_on(self, setups: Sequence[Setup], differences: Array) -> list[str]:
        """Names the parameters that a fit assumed and that move a difference.

        `setups` and `differences` have an entry for each draw. The measure is their rank correlation.
        """
        from scipy.stats import spearmanr

        model, named = setups[0].human.model.name, []
        fits = [read_fitted(source)["models"] for source in self.sources if source != EMPIRICAL]
        for name in dict.fromkeys(name for fit in fits for name in _assumed(fit.get(model), setups[0])):
            values = [_typical(setup.human.values[name]) for setup in setups]
            if np.ptp(values) and np.ptp(differences):
                test: Any = spearmanr(values, differences)
                if test.statistic**2 > max(LEAST_SHARE, min(LEAST_Z**2 / (len(values) - 1), SURE_SHARE)):
                    named.append(f"human.{name}")
        return named


def source_of(population: Mapping[str, Any]) -> str | None:
    """Returns where a population's draws come from, or None if it has none or is itself a draw."""
    drawable = is_fitted(population) or population.get("source") == EMPIRICAL
    return population["source"] if drawable and population.get("draw") is None else None


def draws_for(request: Request, sources: Sequence[str | None]) -> Draws:
    """Returns the draws to make for a request, given each of its populations' `source_of`."""
    distinct = tuple(dict.fromkeys(filter(None, sources)))
    # A recorded study may have more people than a small draw would meet.
    small = distinct == (EMPIRICAL,) and "scenario.data" not in request.typed
    people = PEOPLE_IN_A_STUDY if small else PEOPLE_IN_A_FIT
    return Draws(
        distinct, request.options["draws"] if distinct else 0, min(request.options["people"], people)
    )


def check_draws(request: Request, used: bool) -> None:
    """Refuses a number of draws that is too small, or that was typed although no draws are `used`."""
    count = request.options["draws"]
    if count and "draws" in request.typed and not used:
        raise InputError(
            "draws would have no effect: it needs fitted or empirical people, and no population.draw."
        )
    if 0 < count < LEAST_DRAWS:
        raise InputError(f"draws must be 0, or at least {LEAST_DRAWS} to measure a spread, not {count}.")


def depends_on_assumed(names: Sequence[str]) -> str:
    """Returns a sentence about the parameters that `Draws.hangs_on` named, if there are any."""
    if not names:
        return ""
    return f"The size of the difference hangs on {' and '.join(names)}, which the fitted data leave open."


def _assumed(fit: Mapping[str, Any] | None, setup: Setup) -> list[str]:
    """Lists the parameters that were not fitted, or that the data identified in nobody."""
    if fit is None:
        return []
    known = [name for name, estimate in fit["fitted"].items() if estimate.get("share_not_pinned_down", 0) < 1]
    return [name for name in setup.human.values if name not in known]


def _typical(value: Any) -> float:
    if isinstance(value, Distribution):
        return float(value.from_normal(np.zeros(1))[0])
    return float(np.median(getattr(value, "values", value)))
