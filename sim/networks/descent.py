"""Minibatch gradient descent with early stopping, for any network that takes one example at a time."""

from collections.abc import Callable
from functools import partial
from math import ceil
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
import optax

from ...agents.distributions import Array

Network = TypeVar("Network")
Loss = Callable[..., Any]
"""A function of a network and one example's arrays, which returns the loss."""
Arrays = Callable[[Array], tuple[Array, ...]]
"""A function of row numbers, which returns the arrays of those examples."""

BATCH, SMALL_BATCH = 256, 64
"""The examples in one step. The smaller is for a training set of at most `FEW_ROWS`."""
STEPS_PER_CHECK, CHECKS = 25, 60
"""The validation loss is checked after every so many steps, at most so many times."""
ROWS_AT_ONCE, FEW_ROWS = 4096, 512
FINAL_RATE_SHARE = 0.02
"""The learning rate falls along a cosine to this share of its first value."""


class Schedule(NamedTuple):
    """The first learning rate of Adam, and when to stop."""

    rate: float
    patience: int = CHECKS
    """Training stops after this many checks in a row without a gain."""
    may_keep_start: bool = False
    """The network is already useful, so it is returned unchanged if training never improves on it."""

    @property
    def optimiser(self) -> Any:
        return optax.adam(
            optax.cosine_decay_schedule(self.rate, STEPS_PER_CHECK * CHECKS, alpha=FINAL_RATE_SHARE)
        )


def _mean_loss(loss: Loss, network: Any, batch: Any) -> Any:
    return jax.vmap(partial(loss, network))(*batch).mean()


@partial(jax.jit, static_argnums=(0, 1))
def _begin(loss: Loss, schedule: Schedule, network: Any, validation: Any) -> tuple[Any, Any]:
    """Returns the optimiser's first state, and the validation loss before training."""
    return schedule.optimiser.init(network), _mean_loss(loss, network, validation)


@partial(jax.jit, static_argnums=(0, 1))
def _advance(loss: Loss, schedule: Schedule, carry: Any, batches: Any, validation: Any) -> tuple[Any, Any]:
    """Takes a step on each batch. Returns the new (network, optimiser state) and the validation loss."""

    def step(carry: Any, batch: Any) -> tuple[Any, None]:
        network, state = carry
        gradient = jax.grad(partial(_mean_loss, loss))(network, batch)
        updates, state = schedule.optimiser.update(gradient, state)
        return (optax.apply_updates(network, updates), state), None

    carry, _ = jax.lax.scan(step, carry, batches)
    return carry, _mean_loss(loss, carry[0], validation)


def _size_for(count: int) -> int:
    """Returns how many rows to evaluate at once. There are just two sizes, so that little is compiled."""
    return FEW_ROWS if count <= FEW_ROWS else ROWS_AT_ONCE


def descend(
    network: Network,
    loss: Loss,
    arrays: Arrays,
    rows: tuple[Array, Array],
    rng: np.random.Generator,
    schedule: Schedule,
) -> Network:
    """Trains the network, and returns it as it was at the least validation loss.

    `rows` holds the row numbers of the training set and of the validation set.
    """
    training, validation_rows = rows
    validation = arrays(np.resize(rng.permutation(validation_rows), _size_for(len(validation_rows))))
    state, least = _begin(loss, schedule, network, validation)
    best, best_check, least = network, 0, least if schedule.may_keep_start else np.inf
    size = BATCH if len(training) > FEW_ROWS else SMALL_BATCH
    for check in range(1, CHECKS + 1):
        batches = arrays(rng.choice(training, (STEPS_PER_CHECK, size)))
        (network, state), error = _advance(loss, schedule, (network, state), batches, validation)
        if float(error) < float(least):
            best, best_check, least = network, check, error
        if check - best_check >= schedule.patience:
            break
    return best


@jax.jit
def _apply(network: Any, arrays: Any) -> Any:
    return jax.vmap(network)(*arrays)


def on_every_row(network: Any, arrays: Arrays, count: int) -> Array:
    """Returns the network's output for rows 0 to count − 1, in pieces so that memory stays flat."""
    size = _size_for(count)
    pieces = np.arange(ceil(count / size) * size).clip(max=count - 1).reshape(-1, size)
    return np.concatenate([_apply(network, arrays(rows)) for rows in pieces])[:count]
