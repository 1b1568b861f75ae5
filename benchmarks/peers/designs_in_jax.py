"""The advice task in JAX, with one set of items or with a recorded design.

Results rest on which items or trials were drawn, so these take trustsim's, before any timing.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax

from trustsim.sim.engine.simulate import simulate
from trustsim.sim.frontends.condition import one_condition

from .advice_in_jax import SHARED, Posed, classifier_is_right, peer
from .scanning import ROOT_2

UNCHECKED = "promise_in_bounds"


def with_items(*settings):
    """For a scenario with as many items as trials. All that belongs to an item is worked out once."""
    setup = one_condition(*settings)[1]
    items, fields = setup.scenario.blocks[0].items, ["difficulty", "own_noise", "item_ease", "item_pull"]
    trace = simulate(setup, range(1), trace=fields).trace
    difficulty, luck, ease, pull = (trace[name].ravel() for name in fields)
    assert len(difficulty) == items.count <= 256
    ease_share, pull_share = (sd**2 / (1 + sd**2) for sd in (items.ease_sd, items.pull_sd))
    of_item = max(SHARED**2 / 2 + ease_share * (1 - SHARED**2 / 2), SHARED**2)
    noise = SHARED * luck - (of_item - SHARED**2) ** 0.5 * ease
    # The sign carries the AI's outcome, which saves a look-up.
    outcome = np.where(classifier_is_right(luck, difficulty), 1, -1) * (1 + difficulty)
    table = np.float32([outcome, noise, pull_share**0.5 * pull])

    def new_decks(batch):
        return jnp.repeat(jnp.arange(items.count, dtype=jnp.uint8), batch.size)

    def look_up(item):
        return [jnp.asarray(row).at[item].get(mode=UNCHECKED) for row in table]

    def problem(z, met):
        return jnp.abs(met[0]) - 1, met[0] > 0, met[1] + (1 - of_item) ** 0.5 * z[0], z[1]

    def choice(z, met):
        return 0.5 + 0.5 * lax.erf(((1 - pull_share) ** 0.5 * z[2] - met[2]) / ROOT_2)

    def pose(batch, decks, key, count):
        """Takes one step of Fisher and Yates's shuffle. The decks are (place, person), flattened."""
        signed, z = batch.draw(key, 3, 1)
        top, person = count.astype(int), jnp.arange(batch.size)
        picked = jnp.minimum(count + (0.5 + 0.5 * signed[3]) * (items.count - count), items.count - 1).astype(
            int
        )
        places = picked * batch.size + person
        on_top = lax.dynamic_slice(decks, [top * batch.size], [batch.size])
        # Without this stage, XLA copies the decks before it writes to them.
        item, on_top = batch.stage(lambda *read: read, decks.at[places].get(mode=UNCHECKED), on_top)
        decks = decks.at[places].set(on_top, mode=UNCHECKED, unique_indices=True)
        met = batch.stage(look_up, item)
        return decks, Posed((z, met), problem, choice)

    return peer(setup, pose, new_decks)


def with_recording(*settings):
    """For a table in which everyone has as many trials. Person k meets those of recorded person k mod N."""
    setup = one_condition(*settings)[1]
    recorded = setup.scenario.recorded
    given = {name: values.reshape(len(recorded.lengths), -1).T for name, values in recorded.supplied.items()}
    mean, sd = SHARED * given["ai_luck"], np.sqrt(1 - SHARED**2 * given["luck_share"])
    design = np.stack([given["difficulty"], given["ai_correct"], mean, sd], axis=1, dtype=np.float32)

    def problem(_, z, met):
        return met[0], met[1] > 0, met[2] + met[3] * z[0], z[1]

    def pose(batch, state, key, count):
        repeats = batch.size // len(recorded.lengths)
        met = batch.stage(lambda trial: jnp.tile(trial, repeats), jnp.asarray(design)[count.astype(int)])
        return state, Posed((*batch.draw(key, 2, 1), met), problem, lambda signed, *_: 0.5 + 0.5 * signed[2])

    return peer(setup, pose, multiple=len(recorded.lengths))
