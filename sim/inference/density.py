"""The exact posterior density and its gradients, in the coordinates that the chains move.

The log density is log prior(θ) + the log likelihood + Σ (log R − ½|η|²), with R and η as in `whitening`.
It is split in two. What people have in common is θ and the items, and given that, people are independent.
Every array has a row for each chain.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from .hierarchy import Hierarchy, Population, gradient_in_tau
from .options import CHAINS
from .slopes import SlopeFunction, Slopes
from .steps import Steps
from .whitening import Frame, Whitening


class Common(NamedTuple):
    """What people have in common, and all that follows from it."""

    position: Array
    """The whitened θ, and then the items' u."""
    theta: Array
    centres: Array
    """Xβ, as (chain, coordinate, person), with one person where all are alike."""
    people_frame: Frame
    item_frame: Frame
    item_eta: Array
    effects: Array
    people_derivative: Array
    item_derivative: Array
    """The derivatives in τ of the two frames' factors."""
    log_density: Array
    """The terms that no person's u changes."""


class People(NamedTuple):
    """People at some u, under one `Common`. The last axis runs over them."""

    normals: Array
    eta: Array
    log_densities: Array
    gradient: Array
    """That of each log density in u."""
    slopes: Slopes


class Density:
    """The posterior, under the `whitenings` of people and of items.

    θ is the one at which they hold, plus `factor` times the first entries of a position.
    """

    def __init__(
        self,
        hierarchy: Hierarchy,
        steps: Steps,
        slopes: SlopeFunction,
        whitenings: Sequence[Whitening],
        factor: Array,
    ) -> None:
        self.hierarchy, self.steps, self.slopes = hierarchy, steps, slopes
        self.of_people, self.of_items = whitenings
        self.centre, self.factor, count = self.of_people.theta, factor, hierarchy.coefficients
        coordinates = hierarchy.matrices.shape[1] - hierarchy.effects
        self.matrices = np.array(hierarchy.matrices[:, :coordinates, :count].T, np.float32, order="C")
        """X, as (coefficient, coordinate, person)."""
        self.trials = np.diff(steps.first_trial)
        rows = np.arange(CHAINS * hierarchy.effects)[:, None]
        self._item_bins = (rows * (len(steps.items) + 1) + steps.item).ravel()

    def common(self, position: Array) -> Common:
        hierarchy, size = self.hierarchy, len(self.centre)
        theta = self.centre + position[:, :size] @ self.factor.T
        population, derivatives = hierarchy.differentiated(theta)
        beta, (people, items) = theta[:, : hierarchy.coefficients], self.frames(theta, population)
        eta = self.of_items.standardised(
            items, position[:, size:].astype(np.float32).reshape(items.mean.shape)
        )
        centres = beta.astype(np.float32) @ self.matrices.reshape(len(self.matrices), -1)
        log_density = hierarchy.log_prior(theta) + people.log_determinant + items.log_determinant
        return Common(
            position,
            theta,
            centres.reshape(CHAINS, *self.matrices.shape[1:]),
            people,
            items,
            eta,
            items.factor @ eta,
            *derivatives,
            log_density=log_density - (eta**2).sum(axis=(1, 2), dtype=float) / 2,
        )

    def frames(self, theta: Array, population: Population) -> tuple[Frame, Frame]:
        people_factor, item_factor = population.factors
        return self.of_people.frame(theta, people_factor), self.of_items.frame(theta, item_factor)

    def located(self, common: Common, people: People) -> tuple[Array, Array]:
        """Returns the position and the people's u that describe a state of another `Density`."""
        people_frame, item_frame = self.frames(common.theta, self.hierarchy.population(common.theta))
        whitened = np.linalg.solve(self.factor, (common.theta - self.centre).T).T
        items = self.of_items.normals(item_frame, common.item_eta).reshape(CHAINS, -1)
        return np.hstack([whitened, items]), self.of_people.normals(people_frame, people.eta)

    def people(self, common: Common, normals: Array) -> People:
        """Runs the likelihood, which is all that takes long."""
        frame, varying = common.people_frame, self.hierarchy.varying
        eta = self.of_people.standardised(frame, normals)
        coordinates = np.empty((*common.centres.shape[:2], eta.shape[2]), np.float32)
        coordinates[:] = common.centres
        coordinates[:, varying] += frame.factor @ eta
        slopes = self.slopes(coordinates, common.effects)
        gradient = self.of_people.gradient_in_normals(frame, eta, slopes.of_people[:, varying])
        return People(normals, eta, slopes.log_likelihoods - squares(eta) / 2, gradient, slopes)

    def log_density(self, common: Common, people: People) -> Array:
        return common.log_density + people.log_densities.sum(axis=1)

    def gradient(self, common: Common, people: People) -> Array:
        """Returns the gradient in the position, with people's u held."""
        hierarchy, (_, of_people, of_trials) = self.hierarchy, people.slopes
        bins = (*of_trials.shape[:2], len(self.steps.items) + 1)
        of_items = np.bincount(self._item_bins, of_trials.ravel(), np.prod(bins)).reshape(bins)[..., :-1]
        items = common.item_frame, common.item_eta, of_items.astype(np.float32)
        in_betas, in_factors = zip(
            self.of_people.gradients_in_population(
                common.people_frame, people.eta, of_people[:, hierarchy.varying]
            ),
            self.of_items.gradients_in_population(*items),
            strict=True,
        )
        of_rows = of_people if self.matrices.shape[2] > 1 else of_people.sum(axis=2)
        in_beta = of_rows.reshape(CHAINS, -1) @ self.matrices.reshape(len(self.matrices), -1).T
        in_tau = gradient_in_tau((common.people_derivative, common.item_derivative), in_factors)
        in_theta = np.hstack([in_beta + sum(in_betas), in_tau]) + hierarchy.prior_gradient(common.theta)
        return np.hstack(
            [in_theta @ self.factor, self.of_items.gradient_in_normals(*items).reshape(CHAINS, -1)]
        )

    def chosen(self, accepted: Array, new: People, old: People) -> People:
        """Returns the `new` people where `accepted`, which is (chain, person), and elsewhere the `old`."""
        by_trial = accepted.repeat(self.trials, axis=1)[:, None] if self.hierarchy.effects else True
        return People(
            np.where(accepted[:, None], new.normals, old.normals),
            np.where(accepted[:, None], new.eta, old.eta),
            np.where(accepted, new.log_densities, old.log_densities),
            np.where(accepted[:, None], new.gradient, old.gradient),
            Slopes(*map(np.where, (accepted, accepted[:, None], by_trial), new.slopes, old.slopes)),
        )


def squares(vectors: Array) -> Array:
    """Sums the squares over the second axis."""
    return np.einsum("ck...,ck...->c...", vectors, vectors)
