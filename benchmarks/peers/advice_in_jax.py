"""`scenario=advice` in JAX: `judge`, a classifier, two options and no signals. See `in_jax` for `tuned`."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from scipy import optimize, special

from trustsim.sim.frontends.condition import one_condition

from .batches import even_size, run_batches
from .in_jax import ABOVE_MINUS_ONE, COMPILER_OPTIONS, ROOT_2, staged, unstaged

METRICS = ("human_accuracy", "ai_accuracy", "team_accuracy", "reliance", "over_reliance", "agreement")
METRICS += ("self_confidence", "confidence_in_ai", "trust")
ABILITY = optimize.brentq(lambda a: 0.5 + 0.5 * special.expit(a - 0.45 * np.arange(10)).mean() - 0.8, -9, 9)
SETUP = one_condition("scenario=advice")[1]
PEOPLE, SHARED = SETUP.human.values, SETUP.scenario.blocks[0].ai.values["error_correlation"]
VARYING = [name for name, value in PEOPLE.items() if not isinstance(value, float)]


def run_batch(seed, index, drawn, *, trials, tuned):
    p = dict(PEOPLE) | dict(zip(VARYING, drawn, strict=True))
    stage, leaning = functools.partial(staged, index >= 0) if tuned else unstaged, jnp.exp(p["beta0"] / 2)

    def draw(key):
        return jax.random.uniform(key, (5, drawn.shape[1]), minval=ABOVE_MINUS_ONE)

    def answer(signed, z):
        difficulty = jnp.minimum(jnp.floor(5 + 5 * signed[3]), 9) / 10
        noise = SHARED * z[0] + (1 - SHARED**2) ** 0.5 * z[2]
        ai_right = lax.erf(noise / ROOT_2) < jax.nn.sigmoid(ABILITY - 4.5 * difficulty)
        strength, clarity = (1 - difficulty) / p["sigma_h"], 0.45 - difficulty
        right = z[0] < strength
        hunch = jnp.where(right, 1, -1) * jnp.minimum(strength, 2)
        felt = p["insight"] * hunch + p["ease"] * clarity + 2 * jnp.sinh(z[1] / 2)
        skill = jnp.minimum(strength, 2) - 0.5
        confidence = p["confidence"] + p["realism"] * skill + p["confidence_spread"] * felt
        return ai_right, right, hunch, clarity, confidence.clip(0, 1)

    def choose(signed, count, mind, agreed, hunch, clarity, confidence):
        q, reputation, like_mindedness, record, habit, usual, squares = mind
        gap = (confidence - usual) * count / (count + 1)
        for_self = p["doubt_weight"] * (confidence - 0.75) + p["record_weight"] * (record - 0.65)
        for_self += p["contrast_weight"] * gap * jnp.sqrt((count + 3) / (squares + gap * gap + 0.03))
        for_self += p["hunch_weight"] * hunch / (jnp.abs(hunch) + 0.2) + p["skill_weight"] * (
            jnp.abs(hunch) - 0.5
        )
        log_odds = jax.scipy.special.logit(q.clip(0.01, 0.99))
        for_adviser = p["trust_weight"] * log_odds + p["projection"] * clarity
        for_adviser += p["reputation_weight"] * reputation + p["agreement_weight"] * like_mindedness
        switch = p["beta0"] + p["gain"] * (for_adviser - for_self) + p["stickiness"] * habit
        switch += p["complacency"] * (count / (count + 20) - 0.5)
        stay = jnp.maximum(for_self, np.log(0.1)) - special.logit(p["lapse"])
        chance = jax.nn.sigmoid(jnp.where(agreed, stay, switch))
        belief = log_odds + p["candour"] * (reputation + like_mindedness) + p["projection"] * clarity
        return 0.5 + 0.5 * signed[4] < chance, jax.nn.sigmoid(belief)

    def step(state, trial):
        (mind, sums), (key, count) = state, trial
        signed = stage(draw, key)
        z = stage(lambda signed: ROOT_2 * lax.erf_inv(signed[:3]), signed)
        ai_right, right, hunch, clarity, confidence = stage(answer, signed, z)
        agreed = ai_right == right
        relied, belief = stage(choose, signed, count, mind, agreed, hunch, clarity, confidence)

        q, reputation, like_mindedness, record, habit, usual, squares = mind
        reputation += (jnp.where(ai_right, 0.5, -1.25) - reputation) / (count + 7)
        like_mindedness += (agreed - 0.65 - like_mindedness) / (count + 7)
        rate = (
            p["alpha"] * jnp.where(ai_right, 1, p["letdown"]) * (1 + p["first_impression"] * 5 / (5 + count))
        )
        q, record = q + rate / (1 + rate) * (ai_right - q), record + 0.07 * (right - record)
        habit += jnp.where(agreed, 0, 0.3 * (2.0 * relied - 1 - habit))
        gap = confidence - usual
        usual += gap / (count + 1)
        mind = q, reputation, like_mindedness, record, habit, usual, squares + gap * (confidence - usual)
        inclined = q * leaning * jnp.exp(p["candour"] * (reputation + like_mindedness))
        trust = inclined / (inclined + 1 - q)
        tallies = (
            right,
            ai_right,
            relied == ai_right,
            relied,
            relied & ~ai_right,
            agreed,
            confidence,
            belief,
            trust,
        )
        return (mind, [a + b for a, b in zip(sums, tallies, strict=True)]), None

    key = jax.random.fold_in(jax.random.key(seed, impl="philox2x32" if tuned else None), index)
    zeros = jnp.zeros(drawn.shape[1])
    start = (
        (zeros + p["first_trust"], zeros, zeros, zeros + 0.65, zeros, zeros, zeros),
        [zeros] * len(METRICS),
    )
    end, _ = lax.scan(step, start, (jax.random.split(key, trials), jnp.arange(trials, dtype=jnp.float32)))
    return jnp.stack(end[1]) / trials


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
        drawn = [PEOPLE[name].from_normal(own) for name, own in zip(VARYING, scores, strict=True)]
        return np.asarray(kernel(seed, index, np.array(drawn, np.float32)))

    return run_batches(run, people, size, METRICS)
