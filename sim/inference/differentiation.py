"""Gives the chains their gradients: exact ones where the model can be traced, or else differences."""

from concurrent.futures import Executor
from functools import partial

import numpy as np

from ...agents.distributions import Array
from .gradients import STEP, Differences
from .likelihood import item_shifts
from .options import CHAINS
from .slopes import SlopeFunction, Slopes
from .sweep import Sweep

_SAME_LIKELIHOOD = 1e-4
"""How far a person's log likelihoods by two routes may differ, as a share of their size."""


def by_differences(
    differences: Differences,
    scales: Array,
    threads: Executor,
    workers: int,
    coordinates: Array,
    effects: Array,
) -> Slopes:
    """Takes central differences, which is 10 to 50 times slower than a `Sweep`."""
    steps, points = np.repeat([STEP, -STEP], CHAINS), np.tile(coordinates.transpose(1, 2, 0), 2).astype(float)
    shifts = differences.shifts(scales[:, None], np.tile(effects.T, 2), steps)
    chunks = differences.likelihood.everyone_in_chunks(differences.lanes * len(steps), workers)
    parts = threads.map(
        lambda people: differences.gradients(people, points[:, people], shifts, steps), chunks
    )
    log_likelihoods, of_people, of_trials = (
        np.add(*np.split(np.concatenate(pieces).T, 2)) / 2 for pieces in zip(*parts, strict=True)
    )
    return Slopes(log_likelihoods, of_people[:, : len(points)].astype(np.float32), of_trials)


def slope_function(differences: Differences, scales: Array, threads: Executor, workers: int) -> SlopeFunction:
    """Returns a `Sweep` if there is one that agrees with the filter, with the items' `scales` held.

    An exact gradient cannot see the jumps that a threshold makes, so they need differences too.
    """
    likelihood, fallback = (
        differences.likelihood,
        partial(by_differences, differences, scales, threads, workers),
    )
    if differences.jumps.any():
        return fallback
    try:
        sweep = Sweep(likelihood, scales, threads, workers)
    except Exception:  # A user's code, which the filter has run already, may do anything to a symbol.
        return fallback
    steps, rng = likelihood.steps, np.random.default_rng(0)
    shapes = (likelihood.design.coordinates, len(steps.people)), (len(scales), len(steps.items))
    coordinates, effects = (rng.standard_normal((CHAINS, *shape), np.float32) / 2 for shape in shapes)
    points, shifts = coordinates.transpose(1, 2, 0).astype(float), item_shifts(scales[:, None], effects.T)
    exact, slopes = (
        likelihood.run(np.arange(len(steps.people)), points, shifts=shifts)[0].T,
        sweep(coordinates, effects),
    )
    agrees = np.allclose(slopes.log_likelihoods, exact, _SAME_LIKELIHOOD, _SAME_LIKELIHOOD, equal_nan=True)
    has_slopes = np.isfinite(slopes.of_people).all(axis=1) | np.isnan(exact)
    return sweep if agrees and has_slopes.all() else fallback
