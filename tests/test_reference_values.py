import json
from math import hypot

import numpy as np
import pytest

from trustsim.agents.ais import classifier, solver
from trustsim.agents.choices._utility import utility_difference
from trustsim.agents.humans import bayes
from trustsim.agents.humans._perception import perceive
from trustsim.sim import run


@pytest.fixture(scope="module")
def reference(ours):
    return json.loads((ours / "reference_values.json").read_text())


def test_single_steps(reference):
    for step in reference["one_step"]:
        percept = perceive(step["percept"], step["sigma_h"], 0.0)
        doubt, slope = bayes.doubt_and_slope(percept, step["sigma_ai"], 0.5)
        gain = utility_difference(1 - doubt, percept.confidence, (30, -30, 10, -10, 0))
        assert (percept.confidence, 1 - doubt, gain) == pytest.approx(
            (step["C"], step["P0"], step["delta_eu"]), abs=1e-9
        )
        assert slope == pytest.approx(step["D"], rel=1e-9, abs=0)
        for key, error in (("sigma_ai_if_right", doubt), ("sigma_ai_if_wrong", doubt - 1)):
            assert bayes.revised_noise(step["sigma_ai"], step["alpha"], error, slope) == pytest.approx(
                step[key]
            )


def test_single_steps_in_the_compiled_loop(reference, one_step):
    for step in reference["one_step"]:
        for outcome, key in ((1, "sigma_ai_if_right"), (0, "sigma_ai_if_wrong")):
            lane = one_step(
                outcome=outcome, **{k: step[k] for k in ("percept", "sigma_h", "sigma_ai", "alpha")}
            )
            assert (lane["self_confidence"], lane["belief"]) == pytest.approx(
                (step["C"], step["P0"]), abs=1e-6
            )
            # Single precision resolves ΔEU to a millionth of the stakes, which are 80.
            assert lane["delta_eu"] == pytest.approx(step["delta_eu"], abs=80e-6)
            assert lane["slope"] == pytest.approx(step["D"], rel=1e-3, abs=1e-20)
            moved = lane["sigma_ai"] - np.float32(step["sigma_ai"])
            assert moved == pytest.approx(step[key] - step["sigma_ai"], rel=1e-3, abs=1e-12)


def test_solver_noise(reference):
    for accuracy, noise in reference["solver_noise_by_accuracy"].items():
        assert solver.prepare({"accuracy": np.array(float(accuracy))}, 5)["noise"] == pytest.approx(
            noise, abs=1e-6
        )


def test_classifier_accuracy_by_level(reference):
    ability = classifier.prepare({"accuracy": np.array(0.8)}, 10)["ability"]
    found = [1 - 0.9 * classifier.miss(ability, level / 10) for level in range(10)]
    assert found == pytest.approx(reference["classifier_accuracy_by_level_at_0.8"], abs=1e-6)


def test_runs(reference):
    for overrides, metrics in reference["runs"].items():
        summary = run(*overrides.split(), people=400_000, seed=1).summary.iloc[0]
        for metric, expected in metrics.items():
            tolerance = 4 * hypot(expected["se"], summary[f"{metric}_se"])
            assert abs(summary[metric] - expected["mean"]) <= tolerance, (overrides, metric)
