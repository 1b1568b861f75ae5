"""The compiled networks against Equinox's."""

import numpy as np
import pytest

from trustsim.sim import run
from trustsim.sim.config.plan import make_plan
from trustsim.sim.engine.simulate import simulate
from trustsim.sim.networks.fitting import examples_from
from trustsim.sim.workflows import request_for

pytest.importorskip("equinox")
PEOPLE = 150  # more than one set of lanes, and not whole vectors
BLOCKS = "scenario.blocks=[{name:a,trials:12},{name:b,trials:9,carry_on:true},{name:c,trials:10}]"


@pytest.mark.parametrize("scenario", ["scenario.feedback=always", "scenario.feedback=relied", BLOCKS])
def test_the_compiled_forward_pass_is_the_training_librarys(tmp_path, scenario):
    import jax

    from trustsim.sim.networks.networks import Networks, untrained

    # Large random weights, so that every one of them matters and some gates saturate.
    networks = Networks(*jax.tree.map(lambda array: 3 * array, untrained(np.random.default_rng(6))), 0.6)
    networks.save(tmp_path / "weights.npz")
    settings = ["scenario=images", scenario, "policy=learned", {"policy.weights": tmp_path}, "seed=1"]
    expected = networks.predict(examples_from(run(*settings, people=PEOPLE, record="trials").trials))

    setup = make_plan(request_for("run", settings)).batches[0].setup
    names = ("predicted_trust", "p_assist")
    traced = simulate(setup, range(PEOPLE), trace=[f"policy.{name}" for name in names]).trace
    trace = dict(zip(names, traced.values(), strict=True))
    expected = expected.sort_values("person", key=lambda names: names.astype(int), kind="stable")
    assert 0.05 < (trace["p_assist"] > 0.5).mean() < 0.95
    for name, values in trace.items():
        assert values.std() > 0.03
        np.testing.assert_allclose(values.ravel(), expected[name], atol=2e-4)
