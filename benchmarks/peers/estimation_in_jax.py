"""`scenario=estimation` in JAX: `reviser` and `estimator`. See `in_jax` for `tuned`.

It is written for the default scenario alone, so it spends nothing on logarithms, rounding, bounds, intervals
or shared errors, all of which trustsim's loop allows for.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.nn import sigmoid

from trustsim.sim.frontends.condition import one_condition

from .batches import even_size, run_batches
from .in_jax import ABOVE_MINUS_ONE, COMPILER_OPTIONS, ROOT_2, staged, unstaged

METRICS = ("human_error", "ai_error", "team_error", "weight_on_advice", "keep_rate", "adopt_rate")
SETUP = one_condition("scenario=estimation")[1]
PEOPLE, AI = SETUP.human.values, SETUP.scenario.blocks[0].ai.values
UNIT = SETUP.scenario.blocks[0].task_settings["truth_sd"]
VARYING = [name for name, value in PEOPLE.items() if not isinstance(value, float)]


def heavy_tailed(z, tails):
    """Johnson's S_U, with an SD of 1."""
    return jnp.sinh(tails * z) * float(np.sqrt(2 / np.expm1(2 * tails**2)))


def run_batch(seed, index, drawn, *, trials, tuned):
    p = dict(PEOPLE) | dict(zip(VARYING, drawn, strict=True))
    stage = functools.partial(staged, index >= 0) if tuned else unstaged
    sd, rmse = p["relative_noise"], jnp.hypot(p["relative_noise"], p["relative_bias"])
    usual_miss, lean = 0.6 * rmse, p["beta0"] + p["own_error_weight"] * jnp.log(rmse)
    flattening = lax.rsqrt(1 + np.pi / 8 * p["wobble"] ** 2)

    def draw(key):
        return jax.random.uniform(key, (7, drawn.shape[1]), minval=ABOVE_MINUS_ONE)

    def estimate(z):
        advice = z[0] + AI["relative_noise"] * jnp.exp(AI["unevenness"] * (z[1] - AI["unevenness"])) * z[2]
        first = p["tracking"] * z[0] + p["relative_bias"] + sd * heavy_tailed(z[3], p["tails"])
        miss, ai_miss = jnp.abs(first - z[0]), jnp.abs(advice - z[0])
        felt = p["confidence"] + p["insight"] * (usual_miss - miss) / (usual_miss + miss)
        confidence = jnp.round(100 * (felt + p["confidence_spread"] * z[4]).clip(0, 1)) / 100
        return first, advice, confidence, (miss - ai_miss) / (miss + ai_miss + 1e-3)

    def revise(choice, noise, first, advice, confidence, merit, record, letdown):
        distance = jnp.abs(advice - first)
        eta = lean + p["record_weight"] * record + p["discernment"] * merit
        eta += p["distance_weight"] * (distance / (distance + 0.3) - 0.6)
        eta -= p["doubt_weight"] * (confidence - 0.6) + p["letdown_weight"] * letdown
        keeping = p["keeping"] + p["inertia"] * 0.15 / (0.15 + distance) - p["decisiveness"] * eta
        keeps = sigmoid(keeping)
        adopts = (1 - keeps) * sigmoid(p["adopting"] + p["decisiveness"] * eta)
        settles, weight = 1 - keeps - adopts, sigmoid(eta * flattening)
        rough_sd = (1 - weight) * jnp.sqrt((p["wobble"] * weight * distance) ** 2 + (p["drift"] * sd) ** 2)
        ends = adopts, adopts + settles * p["roughness"], 1 - keeps
        rough = first + weight * (advice - first) + rough_sd * heavy_tailed(noise, p["slip_tails"])
        between = first + sigmoid(eta + p["wobble"] * noise) * (advice - first)
        return jnp.select([choice < end for end in ends], [advice, rough, between], first)

    def step(state, trial):
        (record, letdown, sums), (key, count) = state, trial
        signed = stage(draw, key)
        z = stage(lambda signed: ROOT_2 * lax.erf_inv(signed[:6]), signed)
        first, advice, confidence, merit = stage(estimate, z)
        final = stage(revise, 0.5 + 0.5 * signed[6], z[5], first, advice, confidence, merit, record, letdown)
        rate, ai_miss = jnp.maximum(1 / (count + 4), p["forgetting"]), jnp.abs(advice - z[0])
        record += rate * (merit - record)
        letdown += rate * (ai_miss / (ai_miss + usual_miss) - letdown)
        weight = jnp.nan_to_num((final - first) / (advice - first))
        errors = [UNIT * jnp.abs(answer - z[0]) for answer in (first, advice, final)]
        tallies = *errors, weight.clip(0, 1), jnp.abs(weight) < 0.02, jnp.abs(weight - 1) < 0.02
        return (record, letdown, [a + b for a, b in zip(sums, tallies, strict=True)]), None

    key = jax.random.fold_in(jax.random.key(seed, impl="philox2x32" if tuned else None), index)
    zeros = jnp.zeros(drawn.shape[1])
    counts = jnp.arange(trials, dtype=jnp.float32)
    end, _ = lax.scan(step, (zeros, zeros, [zeros] * len(METRICS)), (jax.random.split(key, trials), counts))
    return jnp.stack(end[2]) / trials


@functools.cache
def compiled(size, trials, tuned):
    run = functools.partial(run_batch, trials=trials, tuned=tuned)
    lowered = jax.jit(run).lower(0, 0, np.zeros((len(VARYING), size), np.float32))
    return lowered.compile(COMPILER_OPTIONS if tuned else None)


def simulate(people, trials, seed, batch=4096, tuned=True):
    size = even_size(people, batch)
    kernel = compiled(size, trials, tuned)

    def run(index):
        scores = np.random.default_rng([seed, index]).standard_normal((len(VARYING), size))
        drawn = [PEOPLE[name].from_normal(z) for name, z in zip(VARYING, scores, strict=True)]
        return np.asarray(kernel(seed, index, np.array(drawn, np.float32)))

    return run_batches(run, people, size, METRICS)
