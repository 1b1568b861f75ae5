"""Minibatch gradient descent with early stopping, for any network that takes one example at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
import optax

from ...agents.distributions import Array

Network = TypeVar("Network")
Loss = Callable[..., Any]
"""Takes a network and one example's arrays."""
Arrays = Callable[[Array], tuple[Array, ...]]
"""Gives the examples in some rows."""

BATCH, SMALL_BATCH, STEPS_PER_CHECK, CHECKS = 256, 64, 25, 60
ROWS_AT_ONCE, FEW_ROWS = 4096, 512


class Schedule(NamedTuple):
    rate: float
    patience: int = CHECKS
    """Checks in a row without a gain, after which it stops."""
    may_keep_start: bool = False
    """The network is already useful, so it is returned unchanged if training never improves on it."""

    @property
    def optimiser(self) -> Any:
        return optax.adam(optax.cosine_decay_schedule(self.rate, STEPS_PER_CHECK * CHECKS, alpha=0.02))


def _mean(loss: Loss, network: Any, batch: Any) -> Any:
    return jax.vmap(partial(loss, network))(*batch).mean()


@partial(jax.jit, static_argnums=(0, 1))
def _begin(loss: Loss, schedule: Schedule, network: Any, validation: Any) -> tuple[Any, Any]:
    return schedule.optimiser.init(network), _mean(loss, network, validation)


@partial(jax.jit, static_argnums=(0, 1))
def _advance(loss: Loss, schedule: Schedule, carry: Any, batches: Any, validation: Any) -> tuple[Any, Any]:
    def step(carry: Any, batch: Any) -> tuple[Any, None]:
        updates, state = schedule.optimiser.update(jax.grad(partial(_mean, loss))(carry[0], batch), carry[1])
        return (optax.apply_updates(carry[0], updates), state), None

    carry, _ = jax.lax.scan(step, carry, batches)
    return carry, _mean(loss, carry[0], validation)


def _size_for(count: int) -> int:
    """There are just two sizes of arrays, so that little is compiled."""
    return FEW_ROWS if count <= FEW_ROWS else ROWS_AT_ONCE


def descend(
    network: Network,
    loss: Loss,
    arrays: Arrays,
    rows: tuple[Array, Array],
    rng: np.random.Generator,
    schedule: Schedule,
) -> Network:
    """`rows` are the training and validation sets. Returns the network with the least validation loss."""
    training, validation = rows[0], arrays(np.resize(rng.permutation(rows[1]), _size_for(len(rows[1]))))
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
    """In pieces, so that memory stays flat."""
    size = _size_for(count)
    pieces = np.arange(-(-count // size) * size).clip(max=count - 1).reshape(-1, size)
    return np.concatenate([_apply(network, arrays(rows)) for rows in pieces])[:count]
