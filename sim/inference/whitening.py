"""The exact posterior, in coordinates where the approximation of each person and item is a standard normal.

A chain holds the population θ, and for each person and item the u of `levels`. When θ moves, units therefore
follow it as far as their own trials let them, and neither the centred nor the non-centred form has to be
chosen. The log density is

    log prior(θ) + the exact log likelihood + Σ (log |W| − ½ |η|²),

so θ and the units have their exact posterior, however poor the approximation is.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from .gradients import Differences
from .hierarchy import Hierarchy, gradient_in_tau
from .levels import ITEMS, PEOPLE, Level, conditionals
from .likelihood import IMPOSSIBLE, item_shifts
from .matching import Sample
from .mixed_model import sum_by_item

STEP = 0.0005
"""The step of the differences, which balances their bias against the rounding of single precision."""
CANDIDATES = 8
"""The values among which a unit chooses its next, counting the present one."""
STUDENT_DF = 8

Normals = tuple[Array, ...]
"""The u of people and of items, each as (chain, unit, coordinate)."""


class Redrawn(NamedTuple):
    normals: Normals
    before: Array
    after: Array
    """Each chain's log density before and after its units were redrawn."""
    moved: dict[int, Array]
    """For each level, the share of chains in which each unit moved."""


def _by_unit(values: Array) -> Array:
    """Turns (chain, unit, draw, coordinate) into (unit, coordinate, lane), chain after chain."""
    chains, units, draws, size = values.shape
    return values.transpose(1, 3, 0, 2).reshape(units, size, chains * draws)


@dataclass(frozen=True, eq=False)
class Whitened:
    hierarchy: Hierarchy
    differences: Differences
    levels: Sequence[Level]
    reaches: Sequence[Array]
    """For each unit, how far its candidates lie from it, from 0 to 1, where they are independent of it."""
    threads: Executor
    workers: int
    bias: Array | float = 0.0
    """What forward differences add to the gradient, which in a large study would reject most trajectories."""

    def values(self, theta: Array, normals: Normals) -> list[Array]:
        """Returns people's deviations and items' effects, as (chain, unit, coordinate)."""
        pairs = zip(conditionals(self.levels, self.hierarchy.population(theta)), normals, strict=True)
        return [level.values(level.standardised(u[:, :, None]))[:, :, 0] for level, u in pairs]

    def normals(self, theta: Array, values: Sequence[Array]) -> Normals:
        """Undoes `values`."""
        pairs = zip(conditionals(self.levels, self.hierarchy.population(theta)), values, strict=True)
        return tuple(level.normals(part) for level, part in pairs)

    def _in_threads(self, work: Callable[[Array], tuple[Array, ...]], lanes: int) -> list[Array]:
        parts = self.differences.likelihood.everyone_in_chunks(lanes, self.workers)
        results = self.threads.map(work, parts) if self.workers > 1 else map(work, parts)
        return [np.concatenate(pieces) for pieces in zip(*results, strict=True)]

    def unbiased(self, theta: Array, normals: Normals) -> "Whitened":
        """Returns the same, with the `bias` that it has at these states."""
        forward, backward = (self.gradient(theta, normals, step)[0] for step in (STEP, -STEP))
        return replace(self, bias=(forward - backward).mean(axis=0) / 2)

    def gradient(self, theta: Array, normals: Normals, step: float = STEP) -> tuple[Array, Sample]:
        """Returns each chain's gradient in θ, and the likelihood's gradients that it came from."""
        hierarchy, differences, table = self.hierarchy, self.differences, self.differences.likelihood.steps
        population, derivatives = hierarchy.differentiated(theta)
        gamma, levels, steps = (
            population.gamma,
            conditionals(self.levels, population),
            np.full(len(theta), step),
        )
        etas = [level.standardised(u[:, :, None]) for level, u in zip(levels, normals, strict=True)]
        deviations, effects = (_by_unit(level.values(eta)) for level, eta in zip(levels, etas, strict=True))
        shifts = differences.shifts(gamma[:, hierarchy.coefficients :].T, effects, steps)

        def work(people: Array) -> tuple[Array, ...]:
            points = hierarchy.points(gamma, deviations[people], people)
            return differences.gradients(people, points, shifts, steps)[1:]

        of_people, of_trials = self._in_threads(work, differences.lanes * len(theta))
        of_items = sum_by_item(table.item, len(table.items), of_trials)
        parts = zip(levels, normals, etas, (of_people[:, hierarchy.varying], of_items), strict=True)
        in_gammas, in_factors = zip(
            *(level.gradients(u, eta[:, :, 0], slopes.transpose(2, 0, 1)) for level, u, eta, slopes in parts),
            strict=True,
        )
        of_rows = of_people if len(hierarchy.matrices) > 1 else of_people.sum(axis=0, keepdims=True)
        in_gamma = np.tensordot(of_rows, hierarchy.matrices, ([0, 1], [0, 1])) + sum(in_gammas)
        in_theta = np.hstack(
            [in_gamma[:, : hierarchy.coefficients], gradient_in_tau(derivatives, in_factors)]
        )
        sample = (part.astype(np.float32) for part in (gamma.T, deviations, effects, of_people, of_items))
        return in_theta + hierarchy.prior_gradient(theta) - self.bias, Sample(*sample)

    def _log_likelihoods(self, gamma: Array, values: list[Array], level: int) -> Array:
        """Returns (chain, unit of the level, draw). A last unit has the trials that belong to none."""
        hierarchy, likelihood = self.hierarchy, self.differences.likelihood
        draws, table = values[level].shape[2], likelihood.steps
        deviations, effects = (_by_unit(part.repeat(draws // part.shape[2], axis=2)) for part in values)
        gamma = gamma.repeat(draws, axis=0)
        shifts = item_shifts(gamma[:, hierarchy.coefficients :].T, effects)

        def work(people: Array) -> tuple[Array]:
            points = hierarchy.points(gamma, deviations[people], people)
            totals, trace = likelihood.run(people, points, ["log_trial"][:level], shifts=shifts)
            return (trace[0] if level == ITEMS else totals,)

        (totals,) = self._in_threads(work, len(gamma))
        if level == ITEMS:
            totals = sum_by_item(table.item, len(table.items) + 1, totals)
        else:
            totals = np.pad(totals, [(0, 1), (0, 0)])
        return np.nan_to_num(totals, nan=IMPOSSIBLE).reshape(len(totals), -1, draws).swapaxes(0, 1)

    def redraw(self, theta: Array, normals: Normals, rng: np.random.Generator | None) -> Redrawn:
        """Draws every unit anew, given θ and the other level. Without `rng`, it only finds the log density.

        Each unit chooses by the exact likelihood among its present value and some Crank-Nicolson proposals,
        which are all drawn about one centre so that none is privileged (Glatt-Holtz et al. 2024).
        """
        population = self.hierarchy.population(theta)
        levels, current = conditionals(self.levels, population), list(normals)
        etas = [level.standardised(u[:, :, None]) for level, u in zip(levels, normals, strict=True)]
        constant = self.hierarchy.log_prior(theta) + sum(level.log_determinant for level in levels)

        def log_density(log_likelihoods: Array) -> Array:
            return (
                constant + log_likelihoods.sum(axis=1) - sum((eta**2).sum(axis=(1, 2, 3)) for eta in etas) / 2
            )

        def log_likelihoods(at: int, eta: Array) -> Array:
            values = [level.values(eta if k == at else etas[k]) for k, level in enumerate(levels)]
            return self._log_likelihoods(population.gamma, values, at)

        if rng is None:
            height = log_density(log_likelihoods(PEOPLE, etas[PEOPLE])[..., 0])
            return Redrawn(normals, height, height, {})
        heights, moved = [], {}
        # The order is random, so that the whole is reversible.
        for at in rng.permutation(2 if self.hierarchy.effects else 1):
            u, log_proposal = _candidates(current[at], self.reaches[at], rng)
            eta = levels[at].standardised(u)
            exact = log_likelihoods(at, eta)
            heights.append(log_density(exact[..., 0]))
            weights = exact[:, :-1] - _squares(eta) / 2 - log_proposal
            picks = (weights + rng.gumbel(size=weights.shape)).argmax(axis=2)
            chosen = (*np.ogrid[: picks.shape[0], : picks.shape[1]], picks)
            current[at], etas[at], moved[at] = u[chosen], eta[chosen][:, :, None], (picks > 0).mean(axis=0)
            heights.append(log_density(exact[chosen]) + exact[:, -1, 0])
        return Redrawn(tuple(current), heights[0], heights[-1], moved)


def _squares(vectors: Array) -> Array:
    return np.einsum("...k,...k->...", vectors, vectors)


def _candidates(u: Array, reach: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Returns (chain, unit, candidate, coordinate), of which the first is `u`, and their log densities.

    They follow a Student distribution, since a unit in a heavy tail would never leave it for a normal's
    candidates. A Student is a normal of unknown scale, so that scale is drawn first (Kamatani 2018).
    """
    freedom = STUDENT_DF + u.shape[2]
    scale = np.sqrt((STUDENT_DF + _squares(u)) / rng.chisquare(freedom, u.shape[:2]))
    kept, proposals = (
        np.sqrt(1 - reach**2)[:, None],
        rng.standard_normal((*u.shape[:2], CANDIDATES, u.shape[2])),
    )
    proposals *= (scale * reach)[..., None, None]
    proposals += (kept * (kept * u + proposals[:, :, 0]))[:, :, None]
    proposals[:, :, 0] = u
    return proposals, -freedom / 2 * np.log(STUDENT_DF + _squares(proposals))
