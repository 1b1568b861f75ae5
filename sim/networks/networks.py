"""The two networks in Equinox, and the arrays that `policy=learned` reads."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
from scipy.special import expit

from ...agents.distributions import Array
from ...agents.policies.learned import FORMAT_VERSION, INPUTS, SHAPES, UNITS, WIDTH, centred
from ..atomic import atomically
from .descent import on_every_row
from .examples import Examples


class TrustPredictor(eqx.Module):
    cell: eqx.nn.LSTMCell
    head: eqx.nn.Linear

    def __call__(self, window: Any, took_place: Any) -> Any:
        def step(state: Any, trial: Any) -> tuple[Any, None]:
            hidden, cell = self.cell(trial[0], state)
            return (trial[1] * hidden, trial[1] * cell), None

        (hidden, _), _ = jax.lax.scan(step, (jnp.zeros(UNITS), jnp.zeros(UNITS)), (window, took_place))
        return jax.nn.sigmoid(self.head(hidden)[0])


class Reasoner(eqx.Module):
    layers: tuple[eqx.nn.Linear, ...]

    def __call__(self, trust: Any, confidence: Any) -> Any:
        """The log odds that the person assists."""
        first, second, third = self.layers
        return third(jnp.tanh(second(jnp.tanh(first(centred(jnp.stack([trust, confidence])))))))[0]


@cache
def _shapes() -> tuple[TrustPredictor, Reasoner]:
    def build() -> tuple[TrustPredictor, Reasoner]:
        key, sizes = jax.random.key(0), ((2, WIDTH), (WIDTH, WIDTH), (WIDTH, 1))
        return (
            TrustPredictor(eqx.nn.LSTMCell(INPUTS, UNITS, key=key), eqx.nn.Linear(UNITS, 1, key=key)),
            Reasoner(tuple(eqx.nn.Linear(*size, key=key) for size in sizes)),
        )

    return jax.eval_shape(build)


def untrained(rng: np.random.Generator) -> tuple[TrustPredictor, Reasoner]:
    """Drawn by NumPy, because JAX would compile its generator for every shape."""

    def draw(array: Any) -> Array:
        return (rng.uniform(-1, 1, array.shape) / np.sqrt(array.shape[-1])).astype(np.float32)

    return jax.tree.map(draw, _shapes())


def trust_loss(network: TrustPredictor, window: Any, took_place: Any, rating: Any) -> Any:
    return (network(window, took_place) - rating) ** 2


def assist_loss(network: Reasoner, trust: Any, confidence: Any, assisted: Any) -> Any:
    return optax.sigmoid_binary_cross_entropy(network(trust, confidence), assisted)


@dataclass(frozen=True, eq=False)
class Networks:
    predictor: TrustPredictor
    reasoner: Reasoner
    first_trust: float
    """Stands for the prediction before there has been a trial."""

    def predict(self, examples: Examples) -> pd.DataFrame:
        """A row a trial: `predicted_trust` after it, and `p_assist` from what was known before the choice."""
        after = on_every_row(self.predictor, examples.windows, len(examples))
        before = examples.before(after, self.first_trust)
        log_odds = on_every_row(self.reasoner, lambda r: (before[r], examples.confidence[r]), len(examples))
        return examples.labels.assign(
            trust=examples.trust, predicted_trust=after, assisted=examples.assisted, p_assist=expit(log_odds)
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an .npz file for `policy.weights`."""
        cell, head = self.predictor.cell, self.predictor.head
        predictor = [cell.weight_ih, cell.weight_hh, cell.bias, head.weight, head.bias]
        reasoner = [array for layer in self.reasoner.layers for array in (layer.weight, layer.bias)]
        arrays = [*predictor, self.first_trust, *reasoner]
        named: dict[str, Any] = {
            name: np.asarray(array, np.float32).reshape(shape)
            for (name, shape), array in zip(SHAPES.items(), arrays, strict=True)
        }
        with atomically(Path(path)) as draft, draft.open("wb") as file:
            np.savez(file, format_version=FORMAT_VERSION, **named)
