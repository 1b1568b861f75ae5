"""Finds the approximation, by Fisher scoring.

Each round draws people and items from the present approximation, and takes the mean gradient and Fisher
information of the log likelihood there. These make a linear mixed model, whose solution is the next
approximation (Khan and Rue 2023).
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from ..threads import in_threads
from .approximation import LONGEST_MOVE, Approximation, solved
from .gradients import STEP, Differences
from .hierarchy import Hierarchy, Population
from .levels import ITEMS, PEOPLE
from .likelihood import item_shifts, ranges
from .mixed_model import Quadratic
from .reweighting import reweight
from .sites import Gaussians, Sites, matvec

MOST_ROUGH_ROUNDS, ROUGH_DRAWS, ROUGH_SHARE = 30, 4, 0.7
"""Rough rounds find the posterior. Each has this share in the quadratic, and earlier ones have the rest."""
FINE_SHARES, FINE_DRAWS = (1, 1, 3 / 4, 3 / 4, 1 / 2, 1 / 3, 1 / 4, 1 / 5), 8
"""Fine rounds draw people from their exact posteriors. The last ones are averaged, to calm their noise."""
NEAR = 0.5
"""Rough rounds end with one that moves θ by less than this many posterior SDs, as a root mean square."""


class Centres(NamedTuple):
    """Where a round takes its draws."""

    population: Population
    people: Gaussians
    items: Gaussians

    def toward(self, approximation: Approximation) -> "Centres":
        levels = []
        for old, new in zip(self[1:], approximation.posteriors, strict=True):
            step = new.means - old.means
            length = np.linalg.norm(step, axis=1, keepdims=True).clip(LONGEST_MOVE)
            levels.append(Gaussians(old.means + step * LONGEST_MOVE / length, new.factors))
        return Centres(approximation.population, *levels)


@dataclass(frozen=True, eq=False)
class Rounds:
    """Makes the rounds for some of a table's people."""

    hierarchy: Hierarchy
    differences: Differences
    people: Array
    rng: np.random.Generator
    workers: int

    @cached_property
    def _ranks(self) -> list[Array]:
        """People's and items' random numbers are dealt by name, so that the table's order does not matter."""
        table = self.differences.likelihood.steps
        return [np.argsort(np.argsort(names)) for names in (np.take(table.people, self.people), table.items)]

    def _orthogonal(self, level: int, count: int) -> Array:
        """Returns a random (coordinate, `count`) for each unit, with orthogonal rows or columns."""
        ranks, size = self._ranks[level], (len(self.hierarchy.varying), self.hierarchy.effects)[level]
        axes = np.linalg.svd(self.rng.standard_normal((len(ranks), size, count))[ranks], full_matrices=False)
        return axes.U @ axes.Vh * np.sqrt(max(size, count))

    def normals(self, level: int, count: int) -> Array:
        """Returns standard normal draws for people or for items, as (unit, coordinate, draw).

        Each comes beside its opposite, and each unit's have as near the right covariance as can be.
        """
        return self._orthogonal(level, count // 2).repeat(2, axis=2) * np.resize([1, -1], count)

    def quadratic(
        self, centres: Centres, normals: Iterable[Array], weights: Array | None = None
    ) -> Quadratic:
        """Returns the quadratic with the likelihood's mean gradient and information about `centres`.

        Each person's draws count by their `weights`, or else equally.
        """
        hierarchy, differences, gamma = self.hierarchy, self.differences, centres.population.gamma
        likelihood, table = differences.likelihood, differences.likelihood.steps
        deviations, effects = (
            level.means[..., None] + level.factors @ normal
            for level, normal in zip(centres[1:], normals, strict=True)
        )
        # Draws step up and down in turn, so that the differences' bias cancels.
        steps = STEP * np.resize([1, -1, -1, 1], deviations.shape[2])
        shifts = differences.shifts(gamma[hierarchy.coefficients :, None], effects, steps)

        shares = np.full((len(self.people), len(steps)), 1 / len(steps)) if weights is None else weights

        def work(part: slice) -> tuple[Array, ...]:
            people = self.people[part]
            points = hierarchy.points(gamma[None], deviations[part], people)
            of_trials = shares[part].repeat(np.diff(table.first_trial)[people], axis=0)
            gradients, information = differences.with_information(people, points, shifts, steps, of_trials)
            likelihood.refuse_undefined(people, gradients.log_likelihood)
            # An item's draws are not those that the weights were made for.
            of_items = np.nan_to_num(gradients.of_items).mean(axis=2)
            return gradients.of_people, of_items, *information

        parts = in_threads(
            work, likelihood.chunks(self.people, differences.lanes * len(steps), self.workers), self.workers
        )
        slopes, item_gradient, precision, item_precision, crossed = (
            np.nan_to_num(np.concatenate(pieces), copy=False) for pieces in zip(*parts, strict=True)
        )
        starts, stops = table.first_trial[self.people], table.first_trial[self.people + 1]
        item, first_trial = table.item[ranges(starts, stops)], np.append(0, np.cumsum(stops - starts))

        gradient = matvec(slopes, shares)
        x = np.zeros_like(gradient) + hierarchy.matrices_of(self.people) @ gamma
        x[:, hierarchy.varying] += centres.people.means
        shift, item_shift = gradient + matvec(precision, x), np.zeros((len(item), 0))
        if table.items:
            a = np.pad(centres.items.means, [(0, 1), (0, 0)])[item]
            shift += np.add.reduceat(matvec(crossed, a), first_trial[:-1])
            item_shift = (
                item_gradient
                + matvec(item_precision, a)
                + matvec(crossed.mT, x.repeat(stops - starts, axis=0))
            )
        sites = Sites(precision, shift), Sites(item_precision, item_shift)
        no_excess = np.zeros_like(centres.people.factors)
        quadratic = Quadratic(
            self.people, first_trial, item, len(table.items), *sites, crossed, no_excess, 0 * precision
        )

        drawn = np.repeat(x[..., None], len(steps), axis=2)
        drawn[:, hierarchy.varying] += deviations - centres.people.means[..., None]
        residuals = slopes - quadratic.gradients(drawn, effects)[PEOPLE]
        return replace(quadratic, unexplained=(residuals * shares[:, None]) @ residuals.mT)

    def rough(self, advance: Callable[[float], None]) -> Approximation:
        """Starts from the priors, and makes rounds until θ hardly moves."""
        hierarchy, theta = self.hierarchy, self.hierarchy.prior_means
        population = hierarchy.population(theta)
        normals = [self.normals(level, ROUGH_DRAWS) for level in (PEOPLE, ITEMS)]
        priors = (
            Gaussians.about(np.zeros(len(factor)), factor / 2, len(normal))
            for factor, normal in zip(population.factors, normals, strict=True)
        )
        centres = Centres(population, *priors)
        approximation = solved(hierarchy, self.quadratic(centres, normals), theta)
        for done in range(MOST_ROUGH_ROUNDS):
            centres, last = centres.toward(approximation), approximation
            quadratic = last.quadratic.toward(self.quadratic(centres, normals), ROUGH_SHARE)
            approximation = solved(hierarchy, quadratic, last.theta).with_spreads_moved()
            advance(0.5 ** (done + 1))
            if _moved(last, approximation) < NEAR:
                return approximation
        return replace(approximation, converged=False)

    def _reweighted(self, centres: Centres, draws: int) -> Quadratic:
        """Returns the quadratic at draws from people's exact posteriors, given the items' means."""
        hierarchy, likelihood = self.hierarchy, self.differences.likelihood
        gamma, spread, _ = centres.population
        shifts = item_shifts(gamma[hierarchy.coefficients :, None], centres.items.means[..., None])

        def log_density(deviations: Array) -> Array:
            def work(part: slice) -> Array:
                people = self.people[part]
                return likelihood(people, hierarchy.points(gamma[None], deviations[part], people), shifts)

            parts = likelihood.chunks(self.people, deviations.shape[2], self.workers)
            log_priors = -0.5 * ((np.linalg.inv(spread) @ deviations) ** 2).sum(axis=1)
            return np.concatenate(in_threads(work, parts, self.workers)) + log_priors

        size = len(hierarchy.varying)
        turns = self._orthogonal(PEOPLE, size) / np.sqrt(size)
        drawn = reweight(log_density, centres.people, turns, self.normals(PEOPLE, draws))
        normals = drawn.normals, self.normals(ITEMS, draws)
        quadratic = self.quadratic(centres._replace(people=drawn.people), normals, drawn.weights)
        return replace(quadratic, excess=drawn.excess)

    def refine(
        self, start: Approximation, shares: Sequence[float] = FINE_SHARES, draws: int = FINE_DRAWS
    ) -> Approximation:
        """Makes a round from the `start` for each of the `shares`, which it has in the quadratic so far."""
        last, approximation, centres = start, start, Centres(start.population, *start.posteriors)
        for share in shares:
            centres, last = centres.toward(approximation), approximation
            quadratic = self._reweighted(centres, draws)
            mean = last.quadratic.toward(quadratic, share) if share < 1 else quadratic
            approximation = solved(self.hierarchy, mean, last.theta).with_spreads_moved()
        # A mean of many rounds moves little even on its way, so an unsettled start must not drift either.
        has_arrived = start.converged or _moved(start, approximation) < 2 * NEAR
        return replace(approximation, converged=has_arrived and _moved(last, approximation) < NEAR)


def _moved(before: Approximation, after: Approximation) -> float:
    """Returns the root mean square of θ's move, in posterior SDs."""
    return float(np.sqrt(np.mean(np.linalg.solve(after.factor, after.theta - before.theta) ** 2)))
