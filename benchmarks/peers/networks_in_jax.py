"""The networks of `policy=learned` in JAX: float32, jit and scan over a batch of people, a thread a core.

It runs the networks alone, on trials drawn beforehand, so it does less than trustsim's loop. It has the same
saving as trustsim: seven staggered LSTM states, each one step from the last, in place of a window.
"""

import functools
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .batches import CORES
from .scanning import COMPILER_OPTIONS, staged

BATCHES = (128, 256, 512, 2048)
PRODUCTS = ("matmul", "fused")  # which is quicker depends on the CPU
WINDOW = 7


def product(kind, weight, rows):
    """weight @ rows, with people on the last axis. Written as a sum, it fuses with what follows."""
    if kind == "matmul":
        return weight @ rows
    return sum(weight[:, k, None] * rows[..., k, None, :] for k in range(weight.shape[1]))


def sigmoid(x):
    return 0.5 + 0.5 * jnp.tanh(0.5 * x)  # XLA's tanh is quicker than its logistic


def run_batch(index, w, trials, *, kind):
    """`trials` is (trial, [right, confidence, relied], person). Returns P(assist) as (trial, person)."""
    stage, times = functools.partial(staged, index >= 0), functools.partial(product, kind)

    def reason(trust, confidence):
        first = jnp.tanh(
            times(w["layer1_weight"], 2 * jnp.stack([trust, confidence]) - 1) + w["layer1_bias"][:, None]
        )
        second = jnp.tanh(times(w["layer2_weight"], first) + w["layer2_bias"][:, None])
        return sigmoid(times(w["layer3_weight"][None], second)[0] + w["layer3_bias"])

    def gates(hidden, inputs):
        return times(w["lstm_hidden"], hidden) + (times(w["lstm_input"], inputs) + w["lstm_bias"][:, None])

    def advance(cell, gates):
        enter, forget, candidate, leave = jnp.split(gates, 4, axis=1)
        cell = sigmoid(forget) * cell + sigmoid(enter) * jnp.tanh(candidate)
        return sigmoid(leave) * jnp.tanh(cell), cell

    def step(state, trial):
        (trust, hidden, cell), (right, confidence, relied) = state, trial
        p_assist = stage(reason, trust, confidence)
        complied = jnp.where(p_assist > 0.5, -1, 1) * (2 * relied - 1)
        inputs = jnp.stack([2 * right - 1, 2 * confidence - 1, complied])
        hidden, cell = stage(advance, cell, stage(gates, hidden, inputs))
        trust = sigmoid(times(w["trust_weight"][None], hidden[-1])[0] + w["trust_bias"])
        hidden, cell = (jnp.concatenate([0 * part[:1], part[:-1]]) for part in (hidden, cell))
        return (trust, hidden, cell), p_assist

    people = trials.shape[-1]
    empty = jnp.zeros((WINDOW, len(w["trust_weight"]), people))
    return lax.scan(step, (jnp.full(people, w["first_trust"]), empty, empty), trials)[1]


def runner(weights, batch, kind):
    """Compiles for batches like this one, and returns a function that runs a list of them."""
    weights = jax.device_put(dict(weights))
    kernel = (
        jax.jit(functools.partial(run_batch, kind=kind)).lower(0, weights, batch).compile(COMPILER_OPTIONS)
    )

    def run(batches):
        with ThreadPoolExecutor(CORES) as pool:
            return list(pool.map(lambda batch: np.asarray(kernel(0, weights, batch)), batches))

    return run
