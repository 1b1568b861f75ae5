"""A pooled `Fit`, from the approximation alone or from Markov chains that start there."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from typing import Any

import numpy as np

from ...agents.distributions import Array
from .approximation import Approximation
from .chains import Diagnostics, run_chains
from .diagnostics import bulk_ess
from .differentiation import slope_function
from .draws import Fit, ItemDraws, PopulationDraws
from .evidence import Evidence, evidence
from .gradients import Differences
from .hierarchy import Hierarchy
from .importance import stream
from .levels import Level, conditionals, posteriors
from .likelihood import Likelihood
from .options import CHAINS, DRAWS
from .rounds import Rounds
from .sites import Gaussians, diagonal
from .specification import Specification
from .tuning import Sampler

_NUMBERS_AT_ONCE = 2**20
_LEAST_VARIANCE = 1e-10


def _under_each(
    hierarchy: Hierarchy, theta: Array, levels: Sequence[Level], normals: Sequence[Array]
) -> list[Array]:
    """Returns people's deviations and items' effects, from each draw's `normals` and under its θ."""
    size = sum(level.precision.size for level in levels)
    values = [np.empty(u.shape, dtype=np.float32) for u in normals]
    for draws in np.array_split(
        np.arange(len(theta)), min(1 + len(theta) * size // _NUMBERS_AT_ONCE, len(theta))
    ):
        given = conditionals(levels, hierarchy.population(theta[draws]))
        for target, level, u in zip(values, given, normals, strict=True):
            target[draws] = level.values(u[draws])
    return values


def _matching(draws: Array) -> Gaussians:
    """Returns each unit's Gaussian with the moments of its `draws`, which are (draw, unit, coordinate)."""
    means = draws.mean(axis=0, dtype=float)
    squares = np.einsum("dnk,dnl->nkl", draws, draws, dtype=float) / len(draws)
    covariances = squares - means[:, :, None] * means[:, None]
    return Gaussians.with_covariances(means, covariances + _LEAST_VARIANCE * np.eye(draws.shape[2]))


class Pooled:
    """A pooled specification, made ready to fit."""

    def __init__(
        self, specification: Specification, seed: int, workers: int, informative: Array | None = None
    ) -> None:
        self.specification, self.seed, self.workers = specification, seed, workers
        self.likelihood = Likelihood(specification.steps, specification.parameters, specification.design)
        self.informative = self.likelihood.informative_trials(workers) if informative is None else informative
        self.hierarchy = Hierarchy.of(specification)
        self.differences = Differences(self.likelihood, self.informative)

    @classmethod
    def of(cls, fit: Fit, workers: int) -> "Pooled":
        return cls(fit, fit.seed, workers, fit.informative)

    @property
    def labels(self) -> list[str]:
        """Names each entry of θ."""
        names, effects = self.specification.varying_names, self.specification.steps.scoring.item_effects
        return [
            *self.specification.coefficient_names,
            *(f"the SD of {name}" for name in names),
            *(
                f"the correlation of {names[one]} with {names[other]}"
                for other, one in self.hierarchy.prior.correlated
            ),
            *(f"the SD of the items' {name}" for name in effects.values()),
        ]

    def rounds(self, people: Array | None = None) -> Rounds:
        """Returns the rounds of the approximation for these people, by default everyone.

        They ignore the seed, so that the items' scales, and so the model, are the same under every one.
        """
        people = np.arange(len(self.specification.people)) if people is None else people
        return Rounds(self.hierarchy, self.differences, people, stream(0, "rounds"), self.workers)

    def approximate(self, advance: Callable[[float], None]) -> Approximation:
        """`advance` hears of the progress, which adds up to at most 1."""
        rounds = self.rounds()
        return rounds.refine(rounds.rough(advance))

    def approximate_fit(self, approximation: Approximation) -> Fit:
        """Returns the fit whose population is Gaussian. People keep the shapes of their exact posteriors."""
        levels, rng = approximation.solution.levels, stream(self.seed, "population")
        theta = rng.permutation(approximation.draws(DRAWS, rng))
        at_mean = posteriors(levels, approximation.hierarchy.population(theta.mean(axis=0)))
        guesses = [Gaussians.with_covariances(level.means, level.covariances) for level in at_mean]
        weighed = evidence(approximation, self.likelihood, guesses, theta, self.seed, self.workers)
        means, factors = approximation.posteriors[0]
        normals = (
            ((weighed.people.z - means[:, None]) @ np.linalg.inv(factors).mT).swapaxes(0, 1),
            rng.standard_normal((DRAWS, *levels[1].precision.shape[:2])),
        )
        deviations, effects = _under_each(approximation.with_scales_held().hierarchy, theta, levels, normals)
        diagnostics = {"ess": weighed.people.ess, "pareto_k": weighed.people.pareto_k}
        return self._fit(
            approximation,
            weighed,
            theta,
            deviations,
            effects,
            converged=approximation.converged,
            **diagnostics,
        )

    def sampled_fit(self, approximation: Approximation, ess: int, advance: Callable[[float], None]) -> Fit:
        """Returns the fit whose draws come from Markov chains, which aim at this effective sample size."""
        held = approximation.with_scales_held()
        with ThreadPoolExecutor(self.workers) as threads:
            slopes = slope_function(
                self.differences, np.asarray(held.hierarchy.scales), threads, self.workers
            )
            sampler = Sampler(held, self.specification.steps, slopes, stream(self.seed, "chains"))
            chains = run_chains(sampler, ess, advance)
        theta, deviations, effects = (
            part.reshape(CHAINS * part.shape[1], *part.shape[2:]) for part in chains[:3]
        )
        guesses = [_matching(deviations), _matching(effects)]
        weighed = evidence(held, self.likelihood, guesses, theta, self.seed, self.workers)
        diagnostics = Diagnostics.of(chains.theta)
        unconverged = [self.labels[at] for at in diagnostics.unconverged(ess)]
        by_person = np.moveaxis(chains.deviations, (2, 3), (0, 1))
        groups = np.array_split(by_person, 1 + by_person.size // _NUMBERS_AT_ONCE)
        ess_of_people = np.concatenate(
            [bulk_ess(group.reshape(-1, *group.shape[2:])) for group in groups if len(group)]
        )
        return self._fit(
            approximation,
            weighed,
            theta,
            deviations,
            effects,
            ess=ess_of_people.reshape(by_person.shape[:2]).min(axis=1),
            pareto_k=np.full(len(by_person), np.nan),
            converged=not unconverged,
            chains=CHAINS,
            warmup=chains.warmup,
            iterations=chains.iterations,
            r_hat=float(diagnostics.r_hat.max()),
            least_ess=float(diagnostics.bulk_ess.min()),
            least_tail_ess=float(diagnostics.tail_ess.min()),
            unconverged=unconverged,
            divergences=chains.divergences,
        )

    def _fit(
        self,
        approximation: Approximation,
        weighed: Evidence,
        theta: Array,
        deviations: Array,
        effects: Array,
        **diagnostics: Any,
    ) -> Fit:
        """Joins the draws, which run along the first axes, with the evidence and the diagnostics."""
        hierarchy, table, population = (
            self.hierarchy,
            self.specification.steps,
            self.hierarchy.population(theta),
        )
        z = np.ascontiguousarray(deviations.swapaxes(0, 1))
        for at, coordinate in enumerate(hierarchy.varying):
            z[..., at] += hierarchy.matrices[:, coordinate] @ population.gamma.T
        names = list(table.scoring.item_effects.values())
        items = ItemDraws(
            table.items,
            dict(zip(names, effects.T, strict=True)),
            {f"item_{name}_sd": population.item_factor[:, at, at] for at, name in enumerate(names)},
            approximation.population.gamma[hierarchy.coefficients :],
        )
        precision = approximation.solution.people.precision
        return Fit(
            **{field.name: getattr(self.specification, field.name) for field in fields(Specification)},
            seed=self.seed,
            informative=self.informative,
            z=z,
            log_evidence=weighed.people.log_evidence,
            sd_ratios=np.sqrt(diagonal(np.linalg.inv(precision + np.eye(precision.shape[1])))),
            total_log_evidence=weighed.total,
            population=PopulationDraws(theta[:, : hierarchy.coefficients], population.people_factor),
            items=items if names else None,
            approximation=approximation,
            **diagnostics,
        )
