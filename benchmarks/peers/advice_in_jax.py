"""The advice task in JAX: `judge`, a classifier, two options and no signals. See `scanning` for `tuned`.

Each design has a function that poses a trial. It takes the `Batch`, its own state, the trial's key and the
number of earlier trials, and gives its new state and a `Posed`.
"""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from scipy import optimize, special

from trustsim.sim.frontends.condition import one_condition

from .scanning import ROOT_2, People, simulator

METRICS = ("human_accuracy", "ai_accuracy", "team_accuracy", "reliance", "over_reliance", "agreement")
METRICS += ("self_confidence", "confidence_in_ai", "trust")
ABILITY = optimize.brentq(lambda a: 0.5 + 0.5 * special.expit(a - 0.45 * np.arange(10)).mean() - 0.8, -9, 9)
SETUP = one_condition("scenario=advice")[1]
SHARED = SETUP.scenario.blocks[0].ai.values["error_correlation"]


class Posed(NamedTuple):
    """A trial, in two parts so that `problem` can fuse with the person's answer."""

    draws: Any
    problem: Any
    """Gives, from the draws: the difficulty, whether the AI is right, and the person's two noises."""
    choice: Any
    """Gives, from the draws, the uniform number that decides whether the person relies."""


def classifier_is_right(noise, difficulty):
    return lax.erf(noise / ROOT_2) < jax.nn.sigmoid(ABILITY - 4.5 * difficulty)


def pose_afresh(batch, state, key, _):
    def problem(signed, z):
        difficulty = jnp.minimum(jnp.floor(5 + 5 * signed[3]), 9) / 10
        noise = SHARED * z[0] + (1 - SHARED**2) ** 0.5 * z[2]
        return difficulty, classifier_is_right(noise, difficulty), z[0], z[1]

    return state, Posed(batch.draw(key, 3, 2), problem, lambda signed, _: 0.5 + 0.5 * signed[4])


def run_batch(people, pose, start_posing, batch, drawn):
    p = people.named(drawn)
    leaning = jnp.exp(p["beta0"] / 2)

    def answer(problem, draws):
        difficulty, ai_right, percept_noise, meta_noise = problem(*draws)
        strength, clarity = (1 - difficulty) / p["sigma_h"], 0.45 - difficulty
        right = percept_noise < strength
        hunch = jnp.where(right, 1, -1) * jnp.minimum(strength, 2)
        felt = p["insight"] * hunch + p["ease"] * clarity + 2 * jnp.sinh(meta_noise / 2)
        skill = jnp.minimum(strength, 2) - 0.5
        confidence = p["confidence"] + p["realism"] * skill + p["confidence_spread"] * felt
        return ai_right, right, hunch, clarity, confidence.clip(0, 1)

    def choose(choice, draws, count, mind, agreed, hunch, clarity, confidence):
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
        return choice(*draws) < chance, jax.nn.sigmoid(belief)

    def step(state, key, count):
        mind, posing = state
        posing, (draws, problem, choice) = pose(batch, posing, key, count)
        ai_right, right, hunch, clarity, confidence = batch.stage(functools.partial(answer, problem), draws)
        agreed = ai_right == right
        relied, belief = batch.stage(
            functools.partial(choose, choice), draws, count, mind, agreed, hunch, clarity, confidence
        )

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
        return (mind, posing), tallies

    zeros = jnp.zeros(batch.size)
    mind = zeros + p["first_trust"], zeros, zeros, zeros + 0.65, zeros, zeros, zeros
    return batch.means(step, (mind, start_posing(batch)), METRICS)


def peer(setup, pose, start_posing=lambda batch: (), multiple=1):
    people = People(setup.human.values)
    return simulator(functools.partial(run_batch, people, pose, start_posing), people.draw, METRICS, multiple)


simulate = peer(SETUP, pose_afresh)
