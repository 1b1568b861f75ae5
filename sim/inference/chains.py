"""Runs Markov chains from the approximation, until they have enough effective draws."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...agents.distributions import Array
from .diagnostics import bulk_ess, r_hat, tail_ess
from .options import CHAINS, DRAWS, WORST_R_HAT
from .tuning import Sampler

RESTARTS = (100, 200, 200, 200, 200, 200, 200)
"""Chains that are `SLOW` after so many iterations are tuned again on those, which then count as warm-up."""
USUAL_RESTARTS, UNDER_WAY = 2, 1.2
"""After so many, another follows only if the last one's R̂ was higher than this. Such chains may have been on
their way to a mode that the approximation missed, and were tuned for where they no longer are."""
SLOW, LEAST_EFFICIENCY = 0.3, 0.05
"""In effective draws for each iteration. Sampling is given up below the least."""
PATIENCE, GRACE = 3, 2
"""In iterations for each effective draw that is wanted. Sampling is not given up before the first. The second
do not count against chains that nearly agree, since one early trip into a tail makes them look too slow."""
CHECK_EVERY = 25


class Chains(NamedTuple):
    """The draws that were kept, as (chain, draw, ...)."""

    theta: Array
    deviations: Array
    """(chain, draw, person, varying coordinate)."""
    effects: Array
    """(chain, draw, item, item effect)."""
    warmup: int
    iterations: int
    """The iterations of each chain, during warm-up and after it."""
    divergences: int


class Diagnostics(NamedTuple):
    """Each has a value for every entry of θ."""

    r_hat: Array
    bulk_ess: Array
    tail_ess: Array

    @classmethod
    def of(cls, theta: Array) -> "Diagnostics":
        """`theta` is (chain, draw, entry)."""
        by_entry = np.moveaxis(theta, -1, 0)
        return cls(r_hat(by_entry), bulk_ess(by_entry), tail_ess(by_entry))

    def unconverged(self, ess: int) -> list[int]:
        """Returns the entries that fall short of this bulk effective sample size or in R̂, worst first."""
        has_converged = (self.bulk_ess >= ess) & (self.r_hat < WORST_R_HAT)
        return [int(at) for at in self.bulk_ess.argsort() if not has_converged[at]]

    def are_final(self, ess: int, iterations: int) -> bool:
        """Whether to stop. The tails are waited for only a while, since a far one can take very long."""
        if not self.unconverged(ess):
            return self.tail_ess.min() >= ess or iterations >= ess
        grace = GRACE * ess if self.r_hat.max() <= UNDER_WAY else 0
        is_worthwhile = min(self.bulk_ess.min(), ess) > LEAST_EFFICIENCY * (iterations - grace)
        return iterations >= PATIENCE * ess and not is_worthwhile


def _draw(sampler: Sampler) -> tuple[Array, ...]:
    common, people, *_ = sampler.state
    return common.theta, (common.people_frame.factor @ people.eta).mT, common.effects.mT


def _sample(
    sampler: Sampler, ess: int, advance: Callable[[float], None], restart: int | None
) -> Chains | Diagnostics:
    """Samples to the end, or returns the diagnostics if the chains are slow after `restart` iterations."""
    warmup, most_kept = sampler.iterations, 2 * max(DRAWS, 2 * ess) // CHAINS
    kept, thinning, divergences, done = [], 1, 0, 0
    while True:
        divergences += int(sampler.iterate(learning=done < (restart or 0)).diverged.sum())
        done += 1
        if done % thinning:
            continue
        kept.append(_draw(sampler))
        if len(kept) % CHECK_EVERY == 0:
            diagnostics = Diagnostics.of(np.stack([draw[0] for draw in kept], axis=1))
            advance(diagnostics.bulk_ess.min() / ess)
            if CHAINS * len(kept) >= DRAWS and diagnostics.are_final(ess, done):
                theta, deviations, effects = (np.stack(part, axis=1) for part in zip(*kept, strict=True))
                return Chains(theta, deviations, effects, warmup, done, divergences)
            if done == restart and diagnostics.bulk_ess.min() < min(SLOW * done, ess / 2):
                return diagnostics
        if len(kept) >= most_kept:
            kept, thinning = kept[1::2], 2 * thinning


def run_chains(sampler: Sampler, ess: int, advance: Callable[[float], None]) -> Chains:
    """Warms up, and samples until every entry of θ has this `ess` and a small R̂, or until that is given up.

    At least `DRAWS` draws are kept. Once there are twice as many as that, and as `ess` needs, every second
    one is dropped. `advance` hears of the progress, which adds up to at most 1.
    """
    progress = 0.0

    def reach(share: float) -> None:
        nonlocal progress
        advance(gain := max(min(share, 1) - progress, 0))
        progress += gain

    sampler.warm_up()
    for count, restart in enumerate(RESTARTS, 1):
        result = _sample(sampler, ess, reach, restart)
        if isinstance(result, Chains):
            return result
        sampler.tune_again()
        if count >= USUAL_RESTARTS and not result.r_hat.max() > UNDER_WAY:
            break
    chains = _sample(sampler, ess, reach, restart=None)
    assert isinstance(chains, Chains)
    return chains
