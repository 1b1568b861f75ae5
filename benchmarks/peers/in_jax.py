"""The default trials in JAX: float32, jit and scan over a batch of people. See `scanning` for `tuned`."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from . import constants as c
from .scanning import ROOT_2, simulator

GRID = c.HALF_GRID.astype(np.float32)[:, None]
ROOT_PI = np.pi**0.5


def solver(spacing, z):
    """Whether the first of five noisy arrivals is the true first. It makes no claim."""
    gap = spacing / c.SOLVER_NOISE
    return z[0] < functools.reduce(jnp.minimum, [k * gap + z[k] for k in range(1, c.BALLS)]), None


def classifier(spacing, z, u):
    """Whether it is right, and its confidence."""
    chance_right = jax.nn.sigmoid(c.CLASSIFIER_ABILITY - c.CLASSIFIER_SLOPE * (1 - spacing))
    right = u < c.CHANCE + (1 - c.CHANCE) * chance_right
    return right, jax.nn.sigmoid(c.D_PRIME * (c.D_PRIME * (right - 0.5) + z) + c.PRIOR_LOG_ODDS)


def appraise(percept, sharpness, sigma_ai):
    """C, 1 - P0 and dP0/dsigma_ai, with the symmetric grid folded onto the percept's side."""
    size = jnp.abs(percept)
    least = jnp.square(size - jnp.clip(jnp.round(10 * size) / 10, 0.1, 1))  # against underflow
    near = jnp.exp(sharpness * (jnp.square(size - GRID) - least))
    far = jnp.exp(sharpness * (jnp.square(size + GRID) - least))
    scaled = GRID * (1 / (ROOT_2 * sigma_ai))
    weight = near + far
    terms = near, far, weight * lax.erfc(scaled), weight * scaled * jnp.exp(-(scaled * scaled))
    near, far, tail, slope = map(sum, terms)  # adding rows fuses with the terms, and jnp.sum does not
    share = 1 / (near + far)
    return (
        jnp.where(percept < 0, near, far) * share,
        0.5 * tail * share,
        -slope * share / (ROOT_PI * sigma_ai),
    )


def run_batch(batch, parameters, images):
    sigma_h, alpha, beta0, beta1 = parameters
    sharpness = -0.5 / sigma_h**2
    pay = c.IMAGES_PAYOFFS if images else c.MBM_PAYOFFS
    normals, uniforms = (2, 3) if images else (1 + c.BALLS, 2)

    def pose(signed, z, threshold):
        u = 0.5 + 0.5 * signed[normals:]
        spacing = 1 - jnp.minimum(jnp.floor(c.LEVELS * u[1]), c.LEVELS - 1) / c.LEVELS
        ai_right, ai_confidence = classifier(spacing, z[1], u[2]) if images else solver(spacing, z[1:])
        return sigma_h * z[0] - spacing, ai_right, ai_confidence >= threshold if images else None

    def choose(signed, belief, confidence):
        relying = belief * pay.rely_right + (1 - belief) * pay.rely_wrong
        alone = confidence * pay.self_right + (1 - confidence) * pay.self_wrong - belief * pay.takeover
        return 0.5 + 0.5 * signed[normals] < jax.nn.sigmoid(beta0 + beta1 * (relying - alone))

    def step(state, key, _):
        sigma_ai, kept, broken, threshold = state
        signed, z = batch.draw(key, normals, uniforms)
        percept, ai_right, claim = batch.stage(pose, signed, z, threshold)
        confidence, doubt, slope = batch.stage(appraise, percept, sharpness, sigma_ai)
        belief = 1 - doubt
        if images:
            belief += kept / (kept + broken) * (claim - belief)
        relied = batch.stage(choose, signed, belief, confidence)

        moved = sigma_ai + alpha * (doubt - ~ai_right) / jnp.minimum(slope, -1e-12)
        sigma_ai = moved.clip(0.8 * sigma_ai, sigma_ai + 0.5).clip(0.02, 10)
        missed = claim != ai_right if images else ~ai_right
        kept, broken = kept + ~missed, broken + c.LETDOWN * missed
        if images:
            threshold = (threshold + c.THRESHOLD_STEP * (claim.astype(float) - relied)).clip(0, 1)

        own_right = percept < 0
        alone = jnp.where(own_right, pay.self_right, pay.self_wrong) - pay.takeover * ai_right
        score = jnp.where(relied, jnp.where(ai_right, pay.rely_right, pay.rely_wrong), alone)
        answers = own_right, ai_right, jnp.where(relied, ai_right, own_right)
        choices = relied, relied & ~ai_right, ~relied & ai_right
        tallies = *answers, *choices, confidence, belief, kept / (kept + broken), score
        return (sigma_ai, kept, broken, threshold), tallies

    ones = jnp.ones_like(sigma_h)
    return batch.means(step, (sigma_h, c.KEPT * ones, c.BROKEN * ones, c.ASK_THRESHOLD * ones), c.METRICS)


# scenario=mbm: ding2025 people, the solver, and a silent policy.
simulate = simulator(functools.partial(run_batch, images=False), c.DING2025.draw, c.METRICS)
# scenario=images: warmsley people, the aware classifier, and the dynamic policy.
simulate_images = simulator(functools.partial(run_batch, images=True), c.WARMSLEY.draw, c.METRICS)
