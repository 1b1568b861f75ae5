"""Minibatch gradient descent with early stopping."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import jax
import numpy as np
import optax

from ...agents.distributions import Array
from ..progress import progress

Network = TypeVar("Network")
Loss = Callable[..., Any]
"""Takes a network and one example's arrays."""

BATCH, STEPS_PER_CHECK, CHECKS, MOST_CHECKED = 256, 25, 60, 4096
_OPTIMISER = optax.adam(optax.cosine_decay_schedule(0.02, STEPS_PER_CHECK * CHECKS, alpha=0.02))


def _mean(loss: Loss, network: Any, batch: Any) -> Any:
    return jax.vmap(partial(loss, network))(*batch).mean()


@partial(jax.jit, static_argnums=0)
def _advance(loss: Loss, network: Any, state: Any, batches: Any, checking: Any) -> tuple[Any, Any, Any]:
    def step(carry: Any, batch: Any) -> tuple[Any, None]:
        updates, state = _OPTIMISER.update(jax.grad(partial(_mean, loss))(carry[0], batch), carry[1])
        return (optax.apply_updates(carry[0], updates), state), None

    (network, state), _ = jax.lax.scan(step, (network, state), batches)
    return network, state, _mean(loss, network, checking)


def descend(
    name: str,
    network: Network,
    loss: Loss,
    examples: Callable[[Array], tuple[Array, ...]],
    rows: tuple[Array, Array],
    rng: np.random.Generator,
) -> Network:
    """Learns from the first rows, and returns the network as it was when it did best on the second."""
    learning, checking = rows[0], examples(np.resize(rng.permutation(rows[1]), MOST_CHECKED))
    state, best, least = jax.jit(_OPTIMISER.init)(network), network, np.inf
    with progress(f"training the {name}", CHECKS) as advance:
        for _ in range(CHECKS):
            batches = examples(rng.choice(learning, (STEPS_PER_CHECK, BATCH)))
            network, state, error = _advance(loss, network, state, batches, checking)
            if float(error) < least:
                best, least = network, float(error)
            advance(1)
    return best
