"""What the JAX peers share: their tuning, the scan over trials, and a thread for each batch of people.

`tuned=False` runs the same equations as JAX comes: its default generator and compiler settings, and no
stages. Each batch size and trial count compiles once, so warm up with the arguments that will be timed.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from .batches import even_size, run_batches

BATCHES = (1024, 4096, 16384)  # worth trying; the best depends on the CPU's caches
ROOT_2 = 2**0.5
ABOVE_MINUS_ONE = np.nextafter(np.float32(-1), np.float32(0))
COMPILER_OPTIONS = {"xla_cpu_prefer_vector_width": 512}  # XLA stops at 256 bits unless told


def staged(always, function, *args):
    """Call a function so that its results are computed once.

    XLA otherwise repeats the generator inside every loop that uses its numbers, at several times the cost.
    It drops optimization_barrier on a CPU, but cannot fuse across a branch whose condition it does not know.
    """
    shapes = jax.eval_shape(function, *args)
    return lax.cond(always, function, lambda *_: jax.tree.map(jnp.zeros_like, shapes), *args)


class Batch:
    """One batch of people, as it is traced."""

    def __init__(self, seed, index, size, trials, tuned):
        self.index, self.size, self.trials, self.tuned = index, size, trials, tuned
        self.key = jax.random.fold_in(jax.random.key(seed, impl="philox2x32" if tuned else None), index)

    def stage(self, function, *args):
        return staged(self.index >= 0, function, *args) if self.tuned else function(*args)

    def draw(self, key, normals, uniforms):
        """Rows of uniform numbers from -1 to 1, and the normal scores of the first so many."""
        shape = normals + uniforms, self.size
        signed = self.stage(lambda key: jax.random.uniform(key, shape, minval=ABOVE_MINUS_ONE), key)
        return signed, self.stage(lambda signed: ROOT_2 * lax.erf_inv(signed[:normals]), signed)

    def means(self, step, start, metrics):
        """Each person's mean tallies, where step(state, key, earlier trials) gives (state, tallies)."""

        def add_trial(carry, trial):
            state, tallies = step(carry[0], *trial)
            return (state, [a + b for a, b in zip(carry[1], tallies, strict=True)]), None

        trials = jax.random.split(self.key, self.trials), jnp.arange(self.trials, dtype=jnp.float32)
        end, _ = lax.scan(add_trial, (start, [jnp.zeros(self.size)] * len(metrics)), trials)
        return jnp.stack(end[1]) / self.trials


@functools.cache
def _compiled(run_batch, rows, size, trials, tuned):
    def run(seed, index, drawn):
        return run_batch(Batch(seed, index, size, trials, tuned), drawn)

    lowered = jax.jit(run).lower(0, 0, np.zeros((rows, size), np.float32))
    return lowered.compile(COMPILER_OPTIONS if tuned else None)


def simulator(run_batch, draw_people, metrics, multiple=1):
    """Returns a peer, which gives each metric's value for every person.

    Args:
        run_batch: Takes a `Batch` and its people's parameters, and returns a row for each of the `metrics`.
        draw_people: Takes a number of people and a generator, and returns a row for each parameter.
        metrics: Their names in trustsim.
        multiple: A number that every batch size must be divisible by.
    """
    rows = len(draw_people(1, np.random.default_rng(0)))

    def simulate(people, trials, seed, batch=4096, tuned=True):
        size = -(-even_size(people, batch) // multiple) * multiple
        kernel = _compiled(run_batch, rows, size, trials, tuned)

        def run(index):
            drawn = draw_people(size, np.random.default_rng([seed, index]))
            return np.asarray(kernel(seed, index, np.asarray(drawn, np.float32)))

        return run_batches(run, people, size, metrics)

    return simulate


class People:
    """A population of trustsim's, in which each parameter is a number or a distribution."""

    def __init__(self, values):
        self.values = values
        self.varying = [name for name, value in values.items() if not isinstance(value, float)]

    def draw(self, people, rng):
        scores = rng.standard_normal((len(self.varying), people))
        return [self.values[name].from_normal(z) for name, z in zip(self.varying, scores, strict=True)]

    def named(self, drawn):
        """Every parameter by name. Those that everyone shares are numbers, and so are compiled in."""
        return dict(self.values) | dict(zip(self.varying, drawn, strict=True))
