"""The linear mixed model that results where the log likelihood is quadratic.

People and items are crossed, so their means are solved for together, by conjugate gradients. Each level then
takes the other at that mean, which leaves it a Gaussian likelihood of its own that depends only on γ.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from ...agents.distributions import Array
from .hierarchy import Hierarchy, Population, gradient_in_tau
from .levels import Level
from .likelihood import ranges
from .sites import Gaussians, Sites

_SOLVER_STEPS, _SOLVER_TOLERANCE = 50, 1e-7
_CLIMBING_STEPS = 5
_TAU_STEP = 1e-3
_LEAST_CURVATURE = 0.5
"""The posterior of τ is taken to have at least this share of its prior's curvature."""


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The log likelihood, as h·x − x·Λx / 2 for each person and h·a − a·Λa / 2 − x·Ca for each trial."""

    people: Array
    """The positions of those whose likelihood this is."""
    first_trial: Array
    item: Array
    """Each trial's item, as in `Steps`."""
    items: int
    of_people: Sites
    of_trials: Sites
    """Each trial's likelihood of its item's effects."""
    crossed: Array
    """C, as (trial, coordinate, item effect)."""
    excess: Array
    """(person, varying coordinate, varying coordinate): V⁻¹(S − V)V⁻¹, where a person's exact posterior has
    the covariance S and their Gaussian one has V. Added to bbᵀ, it gives Σ the exact gradient."""
    unexplained: Array
    """(person, coordinate, coordinate): the covariance of the exact gradient about the quadratic's."""

    def take(self, kept: Array) -> "Quadratic":
        """Returns the likelihood of the people at these positions among `people`."""
        starts, stops = self.first_trial[kept], self.first_trial[kept + 1]
        trials = ranges(starts, stops)
        return replace(
            self,
            people=self.people[kept],
            first_trial=np.append(0, np.cumsum(stops - starts)),
            item=self.item[trials],
            of_people=self.of_people.take(kept),
            of_trials=self.of_trials.take(trials),
            crossed=self.crossed[trials],
            excess=self.excess[kept],
            unexplained=self.unexplained[kept],
        )

    def toward(self, other: "Quadratic", share: float) -> "Quadratic":
        """Returns the weighted mean of the two, in which the `other` has this share."""

        def mix(old: Array, new: Array) -> Array:
            return old + share * (new - old)

        return replace(
            self,
            of_people=Sites(*map(mix, self.of_people, other.of_people)),
            of_trials=Sites(*map(mix, self.of_trials, other.of_trials)),
            crossed=mix(self.crossed, other.crossed),
            excess=mix(self.excess, other.excess),
            unexplained=mix(self.unexplained, other.unexplained),
        )

    @cached_property
    def of_items(self) -> Sites:
        return Sites(*(sum_by_item(self.item, self.items, part) for part in self.of_trials))

    def gradients(self, x: Array, effects: Array) -> list[Array]:
        """Returns the gradients in `x` and in the `effects`, which are (unit, coordinate, draw)."""
        crossing, gradients = self.crossing(slice(None)), []
        for sites, values, across, others in (
            (self.of_people, x, crossing, effects),
            (self.of_items, effects, crossing.T, x),
        ):
            slopes = sites.precision.astype(values.dtype) @ values
            slopes += _through(across, others, *values.shape[:2])
            gradients.append(np.subtract(sites.shift[..., None], slopes, out=slopes))
        return gradients

    def excess_from_items(self, varying: Array, items: Gaussians) -> Array:
        """Returns what doubt about the `items` adds to each person's `excess`: Σ C V Cᵀ over their trials.

        A person's posterior takes the items as known. Left at that, people would seem to differ far too
        little where each item is met only a few times, since the items absorb part of their deviations.
        """
        if not self.items:
            return np.zeros_like(self.excess)
        roots = self.crossed[:, varying] @ items.factors.astype(np.float32)[self.item % self.items]
        return np.add.reduceat(roots @ roots.mT, self.first_trial[:-1])

    def crossing(self, coordinates: Array | slice) -> sparse.bsr_array | sparse.csr_array:
        """Returns C as one matrix, from these coordinates of every person to the effects of every item."""
        blocks, people = self.crossed[:, coordinates], len(self.people)
        _, size, effects = blocks.shape
        if not effects:
            return sparse.csr_array((people * size, 0))
        # A trial without an item has a block of zeros, which may stand anywhere.
        layout = blocks, self.item % self.items, self.first_trial
        return sparse.bsr_array(layout, shape=(people * size, self.items * effects))


def _through(crossing: Any, values: Array, units: int, size: int) -> Array:
    """Carries `values` of one level, as (unit, coordinate, column), to the other."""
    flat = values.reshape(-1, values.shape[-1]).astype(np.float32, copy=False)
    return (crossing @ flat).reshape(units, size, values.shape[-1])


def sum_by_item(item: Array, items: int, values: Array) -> Array:
    """Sums `values`, which have a row for each trial, over each item's trials."""
    if not items or not len(item):
        return np.zeros((items, *values.shape[1:]))
    membership = sparse.csc_array(
        (np.ones(len(item)), item, np.arange(len(item) + 1)), (items + 1, len(item))
    )
    return (membership @ values.reshape(len(item), -1))[:items].reshape(items, *values.shape[1:])


class Solution(NamedTuple):
    """The mixed model under one covariance of people and of items."""

    people: Level
    items: Level
    gradients: Array
    """(person, entry of γ, 1 + entry of γ): each person's gradient in γ, with their deviation integrated out.
    It is the first of the last axis, plus the others times γ."""

    @property
    def levels(self) -> tuple[Level, Level]:
        return self.people, self.items


def _conjugate_gradients(multiply: Callable[[Array], Array], inverses: Array, targets: Array) -> Array:
    """Solves multiply(x) = targets, which are (unit, coordinate, column). `inverses` precondition it."""
    solution, residual = np.zeros_like(targets), targets.copy()
    direction = inverses @ residual
    size = first_size = (residual * direction).sum(axis=(0, 1))
    for _ in range(_SOLVER_STEPS):
        if (size <= _SOLVER_TOLERANCE * first_size).all():
            break
        product = multiply(direction)
        length = size / np.maximum((direction * product).sum(axis=(0, 1)), 1e-300)
        solution += length * direction
        residual -= length * product
        preconditioned = inverses @ residual
        size, last_size = (residual * preconditioned).sum(axis=(0, 1)), size
        direction = preconditioned + size / np.maximum(last_size, 1e-300) * direction
    return solution


def solve(quadratic: Quadratic, hierarchy: Hierarchy, population: Population) -> Solution:
    """Returns the `Solution` under the covariances of the `population`.

    Means are linear in γ, so each array of them has a column for the constant and for each entry of γ.
    """
    varying, matrices = hierarchy.varying, hierarchy.matrices_of(quadratic.people)
    (precision, shift), count = quadratic.of_people, len(quadratic.people)
    item_precision, item_shift = quadratic.of_items
    every, crossing = quadratic.crossing(slice(None)), quadratic.crossing(varying)
    transposed = crossing.T

    slopes = np.concatenate([shift[..., None], -precision @ matrices], axis=2)
    everyones = np.broadcast_to(matrices, (count, *matrices.shape[1:]))
    item_pulls = np.concatenate(
        [item_shift[..., None], -_through(every.T, everyones, *item_shift.shape)], axis=2
    )
    within = precision[:, varying[:, None], varying]
    covariances = (
        Level(within, slopes[:, varying])
        .given(population.gamma[None], population.people_factor[None])
        .posteriors.covariances
    )
    if quadratic.items:
        alone = item_precision + np.diag(np.diag(population.item_factor) ** -2)

        def from_people(pulls: Array) -> Array:
            return _through(transposed, covariances @ pulls, *item_shift.shape)

        effects = _conjugate_gradients(
            lambda effects: alone @ effects - from_people(_through(crossing, effects, count, len(varying))),
            np.linalg.inv(alone),
            item_pulls - from_people(slopes[:, varying]),
        )
        slopes -= _through(every, effects, *shift.shape)
        item_pulls -= from_people(slopes[:, varying])
    marginal = slopes - precision[:, :, varying] @ (covariances @ slopes[:, varying])
    return Solution(
        Level(within, slopes[:, varying]), Level(item_precision, item_pulls), matrices.mT @ marginal
    )


class Coefficients(NamedTuple):
    """The posterior of β, given τ."""

    mean: Array
    precision: Array


def coefficients(solution: Solution, hierarchy: Hierarchy, gamma: Array) -> Coefficients:
    """Returns the posterior of β, with the items' scales as they are in `gamma`."""
    count, prior = hierarchy.coefficients, hierarchy.prior
    gradient = solution.gradients[:, :count].sum(axis=0)
    information = -gradient[:, 1 : 1 + count]
    gains, axes = np.linalg.eigh((information + information.T) / 2)
    precision = (axes * gains.clip(0)) @ axes.T + np.diag(prior.sds**-2)
    slope = gradient @ np.append(1, gamma) + (prior.means - gamma[:count]) / prior.sds**2
    return Coefficients(gamma[:count] + np.linalg.solve(precision, slope), precision)


class SpreadPosterior:
    """The log posterior of τ under Gaussian `levels`, averaged over the posterior of β as in REML."""

    def __init__(
        self,
        levels: Sequence[Level],
        hierarchy: Hierarchy,
        theta: Array,
        beta_precision: Array,
        excess: Array,
    ) -> None:
        self.levels, self.hierarchy, self.beta = levels, hierarchy, theta[: hierarchy.coefficients]
        self.gamma, doubt = (
            hierarchy.population(theta).gamma,
            np.linalg.inv(np.linalg.cholesky(beta_precision)),
        )
        columns = np.column_stack(
            [np.append(1, self.gamma), np.pad(doubt.T, [(1, hierarchy.effects), (0, 0)])]
        )
        self.second_moments = [(pulls := level.pulls @ columns) @ pulls.mT for level in levels]
        """The mean of bbᵀ for each unit."""
        self.second_moments[0] += excess

    def __call__(self, tau: Array) -> tuple[float, Array]:
        """Returns minus the log posterior, and its gradient."""
        population, derivatives = self.hierarchy.differentiated(np.append(self.beta, tau)[None])
        height, in_factors = -tau @ tau / 2, []
        for level, factor, moments in zip(self.levels, population.factors, self.second_moments, strict=True):
            conditional = level.given(self.gamma[None], factor)
            inverse = conditional.whiten.mT @ conditional.whiten
            solved = moments @ factor @ inverse
            height += np.sum(factor * solved) / 2 + conditional.log_determinant[0]
            pressure = conditional.pressed @ inverse @ (factor.mT @ solved + np.eye(factor.shape[-1]))
            in_factors.append((solved - pressure).sum(axis=1))
        return -float(height), tau - gradient_in_tau(derivatives, in_factors)[0]

    def mode(self, tau: Array, reach: float) -> Array:
        """Climbs toward the mode, within `reach` of `tau`."""
        bounds = np.column_stack([tau - reach, tau + reach])
        return minimize(
            self,
            tau,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"maxiter": _CLIMBING_STEPS, "ftol": 1e-12, "gtol": 0.05},
        ).x

    def precision(self, tau: Array) -> Array:
        here = self(tau)[1]
        hessian = np.array([self(tau + step)[1] - here for step in _TAU_STEP * np.eye(len(tau))]) / _TAU_STEP
        gains, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        return (axes * gains.clip(_LEAST_CURVATURE)) @ axes.T
