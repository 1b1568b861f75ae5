"""The studies that might be run: what `run`, `compare`, `optimize` and `validate` draw their intervals over.

A new study differs from the settings as given in whatever the user left open:

- its population, which is a draw of a fit's posterior, or of the spread between real studies;
- how far its people share the AI's errors, which comes with the population;
- with empirical people, how well its task lets them tell good advice from bad;
- a shift in the bias in each condition, since real conditions differ in ways that no model explains;
- its set of items, where it has one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np

from ...agents.distributions import Array, Distribution
from ...agents.model import Agent, PerCell, Shift
from ...scenarios.empirical import DISCERNMENT, DISCERNMENT_NEEDS
from ...scenarios.schedule import numbers
from ..config.fitted_populations import is_fitted, read_fitted
from ..config.humans import typed_parameters
from ..config.plan import Batch, with_population_draw
from ..config.populations import EMPIRICAL, discernment_sd, draws_held, studies_left_out
from ..config.request import Request
from ..config.studies import shift_sd_for
from ..engine.setup import Setup
from ..engine.streams import subkey
from ..engine.structure import Structure
from ..errors import InputError
from ..reports.formats import listed
from ..stats import deviations

CENTRE = "no draw"
"""The settings as given, on the draws' people, so that their luck is no part of a draw's deviation."""
LEAST_DRAWS = 10
PEOPLE_IN_A_DRAW = 500
"""A draw only measures how far a result moves, on the same people and random numbers as the centre."""
LEAST_SHARE, LEAST_Z = 0.1, 3
"""A parameter is named if it explains this share of the draws' variance, by so many standard errors."""
SURE_SHARE = 0.8
"""A parameter that explains this share is named however few the draws are."""


def _normal_scores(keys: Array, count: int) -> Array:
    """Returns `count` standard normal scores for each key, as (key, study).

    They are evenly spaced quantiles in a random order, which cover the tails better than random draws do.
    """
    quantiles = np.array([NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)])
    return quantiles[np.argsort(subkey(keys[:, None], np.arange(count)), axis=1)]


def bias_shifts(sd: float, conditions: Array, count: int, from_pilot: bool) -> Array:
    """Returns what each of `count` studies adds to the bias in each condition, as (condition, study).

    Every condition has an independent normal effect with variance sd² / 2, so that two of them differ with
    an SD of `sd`. People who were fitted to a pilot carry the effect of the pilot's condition, which
    `from_pilot` takes out again. `conditions` holds a key for each, and equal keys get equal shifts.
    """
    effects = sd / np.sqrt(2) * _normal_scores(np.append(conditions, subkey(0, "pilot")), count)
    return effects[:-1] - from_pilot * effects[-1]


def source_of(batch: Batch) -> str | None:
    """Returns where a batch's draws come from, or None if its population has none or is itself a draw."""
    population = batch.tree["population"]
    drawable = is_fitted(population) or population.get("source") == EMPIRICAL
    return population["source"] if drawable and population.get("draw") is None else None


def _item_set_is_open(batch: Batch) -> bool:
    """Whether the cells have items, of which the user chose no particular set."""
    return batch.setup.scenario.has_items and "item_set" not in batch.tree["scenario"]


def _rests_on_chance_items(batch: Batch) -> bool:
    """Whether everyone meets one accidental set of items, which calls for draws whoever the people are."""
    return batch.setup.scenario.shares_items and _item_set_is_open(batch)


@dataclass(frozen=True)
class Draws:
    """The studies to draw for some cells."""

    sources: tuple[str, ...]
    """Fits' folders, or `empirical`."""
    items: bool
    """Whether each study has another set of items."""
    count: int
    people: int
    as_arms: bool
    """Whether the cells are arms of one study, each with its own shift. Otherwise they share one."""

    @classmethod
    def of(cls, batches: Sequence[Batch], count: int, as_arms: bool = True) -> "Draws":
        """Returns `count` draws for these batches, or none if they leave nothing to draw."""
        sources = tuple(dict.fromkeys(filter(None, map(source_of, batches))))
        items = any(_rests_on_chance_items(b) or (source_of(b) and _item_set_is_open(b)) for b in batches)
        # A draw meets each person of a recorded study equally often.
        tables = [batch.setup.scenario.recorded for batch in batches]
        recorded = max((len(table.lengths) for table in tables if table), default=1)
        people = recorded * -(-PEOPLE_IN_A_DRAW // recorded)
        people = min(people, *(batch.setup.people for batch in batches))
        return cls(sources, items, count if sources or items else 0, people, as_arms)

    @property
    def are_possible(self) -> bool:
        """Whether there is anything to draw."""
        return bool(self.sources or self.items)

    @property
    def names(self) -> list[str]:
        """The name of the centre and then of each draw, if there are any."""
        return [CENTRE, *(f"draw {draw}" for draw in range(self.count))] if self.count else []

    def setups(
        self, request: Request, batch: Batch, change: Callable[[Setup], Setup] = lambda setup: setup
    ) -> list[Setup]:
        """Returns the batch's cells under each of the `names`. With nothing to draw, they are all alike.

        `change` makes another condition of a setup, which then has its own shift.
        """
        if not self.count:
            return []
        centre = self._smaller(change(batch.setup))
        drawn = [centre] * self.count
        if source_of(batch):
            held = draws_held(batch.tree["population"], batch.setup.human.model)
            drawn = [change(with_population_draw(request, batch, draw % held)) for draw in range(self.count)]
            conditions = _condition_keys(centre) if self.as_arms else _zeros(centre).values
            shifts = _shifts(batch, conditions, self.count)
            drawn = [self._smaller(_shifted(setup, shifts, study)) for study, setup in enumerate(drawn)]
        if self.items and _item_set_is_open(batch):
            drawn = (setup.with_item_set(number) for number, setup in enumerate(drawn, 1))
        return [centre, *drawn]

    def _smaller(self, setup: Setup) -> Setup:
        """Returns the setup on the draws' people.

        A replicate has fresh noise under any change, which would pass for a difference between studies. So
        it is dropped, unless its set of items goes with it.
        """
        replicate = setup.replicate if setup.scenario.shares_items else _zeros(setup)
        return replace(setup, people=self.people, replicate=replicate)

    def covered(self, with_rerun: bool = False) -> str:
        """Says what the intervals cover. `with_rerun` is whether empirical people were run too."""
        if not self.count:
            return "Monte Carlo error only"
        if with_rerun:
            items = ", other sets of items" if self.items else ""
            return f"Monte Carlo error{items} and, for empirical people, the spread between studies"
        return listed(["Monte Carlo error", *self.varied])

    @property
    def varied(self) -> list[str]:
        """What differs between the draws, in words."""
        fit = "the fit's uncertainty (assumed parameters included)"
        parts = list(
            dict.fromkeys("the spread between studies" if s == EMPIRICAL else fit for s in self.sources)
        )
        parts += ["unexplained differences between conditions"] if self.sources else []
        return [*parts, "other sets of items"] if self.items else parts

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


def _zeros(setup: Setup) -> PerCell:
    return PerCell(np.zeros(setup.cells, dtype=np.uint64))


def _condition_keys(setup: Setup) -> Array:
    """Returns a key for what people meet in each cell, whoever they are and whatever the owner pays."""
    anyone = Agent(setup.human.model, {})
    anonymous = replace(setup, human=anyone, stakes_of={}, ratings={}, structure=Structure(), people=1)
    return replace(
        anonymous, ask_cost=0.0, override_cost=0.0, seed=_zeros(setup), replicate=_zeros(setup)
    ).fingerprints


def _shifts(batch: Batch, conditions: Array, count: int) -> dict[str, Array]:
    """Returns what each study adds to parameters that the user left open, each as (cell, study)."""
    model, population, shifts = batch.setup.human.model, batch.tree["population"], {}
    if model.bias:
        sd = shift_sd_for(model, None, studies_left_out(population))
        shifts[model.bias] = bias_shifts(sd, conditions, count, from_pilot=is_fitted(population))
    takes_advice = DISCERNMENT_NEEDS not in batch.setup.scenario.task.lacks
    if (sd := discernment_sd(population)) and takes_advice and DISCERNMENT in model.parameters:
        shifts[DISCERNMENT] = sd * _normal_scores(subkey(0, DISCERNMENT), count).repeat(len(batch), axis=0)
    typed = typed_parameters(batch.tree, model)
    return {name: shift for name, shift in shifts.items() if name not in typed}


def _shifted(setup: Setup, shifts: Mapping[str, Array], study: int) -> Setup:
    """Returns the setup with one study's shifts added to any that were typed."""
    total = dict(setup.human.shifts)
    for name, shift in shifts.items():
        total[name] = Shift(PerCell(numbers(total.get(name, Shift(0.0)).by) + shift[:, study]))
    return replace(setup, human=replace(setup.human, shifts=total))


def draws_margin(drawn: Array) -> Array:
    """Returns the 95% margin of a result, given its value in the centre and each draw along the last axis.

    Draws in which it is undefined, as a ratio may be, are left out.
    """
    squares = deviations(drawn) ** 2
    with np.errstate(invalid="ignore"):
        return np.sqrt(np.nansum(squares, axis=-1) / np.isfinite(squares).mean(axis=-1))


def check_draws(request: Request, used: bool) -> None:
    """Refuses a number of draws that is too small, or that was typed although no draws are `used`."""
    count = request.options["draws"]
    if count and "draws" in request.typed and not used:
        raise InputError(
            "draws would have no effect: it needs fitted or empirical people and no population.draw, or "
            "scenario.items and no scenario.item_set."
        )
    if not count and "population.discernment_sd" in request.typed:
        raise InputError("population.discernment_sd would have no effect without draws. Add draws=100.")
    if count and count < LEAST_DRAWS:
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
