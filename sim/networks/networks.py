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
    """An LSTM that predicts a person's trust rating from a window of their latest trials."""

    cell: eqx.nn.LSTMCell
    head: eqx.nn.Linear

    def __call__(self, window: Any, took_place: Any) -> Any:
        def step(state: Any, trial: Any) -> tuple[Any, None]:
            inputs, is_real = trial  # the state stays at 0 through the padding before a first trial
            hidden, cell = self.cell(inputs, state)
            return (is_real * hidden, is_real * cell), None

        (hidden, _), _ = jax.lax.scan(step, (jnp.zeros(UNITS), jnp.zeros(UNITS)), (window, took_place))
        return jax.nn.sigmoid(self.head(hidden)[0])


class Reasoner(eqx.Module):
    """A three-layer network that predicts, from trust and the AI's confidence, whether a person assists."""

    layers: tuple[eqx.nn.Linear, ...]

    def __call__(self, trust: Any, confidence: Any) -> Any:
        """Returns the log odds that the person assists."""
        first, second, third = self.layers
        return third(jnp.tanh(second(jnp.tanh(first(centred(jnp.stack([trust, confidence])))))))[0]


@cache
def _shapes() -> tuple[TrustPredictor, Reasoner]:
    """Returns both networks with the shapes of their arrays in place of weights."""

    def build() -> tuple[TrustPredictor, Reasoner]:
        key, sizes = jax.random.key(0), ((2, WIDTH), (WIDTH, WIDTH), (WIDTH, 1))
        return (
            TrustPredictor(eqx.nn.LSTMCell(INPUTS, UNITS, key=key), eqx.nn.Linear(UNITS, 1, key=key)),
            Reasoner(tuple(eqx.nn.Linear(*size, key=key) for size in sizes)),
        )

    return jax.eval_shape(build)


def untrained(rng: np.random.Generator) -> tuple[TrustPredictor, Reasoner]:
    """Returns both networks with random weights.

    NumPy draws them, because JAX would compile its generator for every shape.
    """

    def draw(array: Any) -> Array:
        return (rng.uniform(-1, 1, array.shape) / np.sqrt(array.shape[-1])).astype(np.float32)

    return jax.tree.map(draw, _shapes())


def trust_loss(network: TrustPredictor, window: Any, took_place: Any, rating: Any) -> Any:
    return (network(window, took_place) - rating) ** 2


def assist_loss(network: Reasoner, trust: Any, confidence: Any, assisted: Any) -> Any:
    return optax.sigmoid_binary_cross_entropy(network(trust, confidence), assisted)


@dataclass(frozen=True, eq=False)
class Networks:
    """The two trained networks."""

    predictor: TrustPredictor
    reasoner: Reasoner
    first_trust: float
    """Stands for the prediction before there has been a trial."""

    def predict(self, examples: Examples) -> pd.DataFrame:
        """Returns a row for each of the trials in `examples`.

        It has `predicted_trust` after the trial, and `p_assist` from what was known before the choice.
        """
        after = on_every_row(self.predictor, examples.windows, len(examples))
        before = examples.before(after, self.first_trust)
        log_odds = on_every_row(self.reasoner, lambda r: (before[r], examples.confidence[r]), len(examples))
        return examples.labels.assign(
            trust=examples.trust, predicted_trust=after, assisted=examples.assisted, p_assist=expit(log_odds)
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the weights to `path`, as an .npz file for `policy.weights`."""
        cell, head = self.predictor.cell, self.predictor.head
        arrays = {
            "lstm_input": cell.weight_ih,
            "lstm_hidden": cell.weight_hh,
            "lstm_bias": cell.bias,
            "trust_weight": head.weight,
            "trust_bias": head.bias,
            "first_trust": self.first_trust,
        }
        for number, layer in enumerate(self.reasoner.layers, 1):
            arrays |= {f"layer{number}_weight": layer.weight, f"layer{number}_bias": layer.bias}
        named: dict[str, Any] = {
            name: np.asarray(arrays[name], np.float32).reshape(shape) for name, shape in SHAPES.items()
        }
        with atomically(Path(path)) as draft, draft.open("wb") as file:
            np.savez(file, format_version=FORMAT_VERSION, **named)
