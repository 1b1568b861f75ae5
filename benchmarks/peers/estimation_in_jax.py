"""`scenario=estimation` in JAX: `reviser` and `estimator`. See `scanning` for `tuned`.

It is written for the default scenario alone, so it spends nothing on logarithms, rounding, bounds, intervals
or shared errors, all of which trustsim's loop allows for.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.nn import sigmoid

from trustsim.sim.frontends.condition import one_condition

from .scanning import People, simulator

METRICS = ("human_error", "ai_error", "team_error", "weight_on_advice", "keep_rate", "adopt_rate")
SETUP = one_condition("scenario=estimation")[1]
PEOPLE, AI = People(SETUP.human.values), SETUP.scenario.blocks[0].ai.values
UNIT = SETUP.scenario.blocks[0].task_settings["truth_sd"]


def heavy_tailed(z, tails):
    """Johnson's S_U, with an SD of 1."""
    return jnp.sinh(tails * z) * float(np.sqrt(2 / np.expm1(2 * tails**2)))


def run_batch(batch, drawn):
    p = PEOPLE.named(drawn)
    sd, rmse = p["relative_noise"], jnp.hypot(p["relative_noise"], p["relative_bias"])
    usual_miss, lean = 0.6 * rmse, p["beta0"] + p["own_error_weight"] * jnp.log(rmse)
    flattening = lax.rsqrt(1 + np.pi / 8 * p["wobble"] ** 2)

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

    def step(state, key, count):
        record, letdown = state
        signed, z = batch.draw(key, 6, 1)
        first, advice, confidence, merit = batch.stage(estimate, z)
        choice = 0.5 + 0.5 * signed[6]
        final = batch.stage(revise, choice, z[5], first, advice, confidence, merit, record, letdown)
        rate, ai_miss = jnp.maximum(1 / (count + 4), p["forgetting"]), jnp.abs(advice - z[0])
        record += rate * (merit - record)
        letdown += rate * (ai_miss / (ai_miss + usual_miss) - letdown)
        weight = jnp.nan_to_num((final - first) / (advice - first))
        errors = [UNIT * jnp.abs(answer - z[0]) for answer in (first, advice, final)]
        tallies = *errors, weight.clip(0, 1), jnp.abs(weight) < 0.02, jnp.abs(weight - 1) < 0.02
        return (record, letdown), tallies

    zeros = jnp.zeros(batch.size)
    return batch.means(step, (zeros, zeros), METRICS)


simulate = simulator(run_batch, PEOPLE.draw, METRICS)
