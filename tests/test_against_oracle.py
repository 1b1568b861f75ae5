"""The engine against a plain, independent transcription of the model, on settings of every kind."""

from math import hypot, isnan

import numpy as np
import oracle
import pytest

from trustsim.sim import run

PAYOFFS = ("rely_right", "rely_wrong", "self_right", "self_wrong", "takeover")
POLICIES = ("silent", "transparent", "fixed", "dynamic", "cue", "random", "oracle")
OWN = {
    "bayes": {"alpha": (0.01, 0.3), "floor": (0.1, 0.6)},
    "rw": {"alpha": (0.01, 0.3)},
    "beta": {"w_success": (0.5, 2), "w_failure": (0.5, 4)},
    "projection": {},
}
SHARED = {"sigma_h": (0.05, 0.8), "sigma_m": (0, 0.4), "handicap": (-0.2, 0.4), "beta0": (-1, 1)}
SHARED |= {"beta1": (0.03, 0.3), "heed": (0.3, 1), "letdown": (0.5, 4), "forgetting": (0, 0.2)}


def random_block(rng, position, policy):
    return {
        "name": f"b{position}",
        "trials": int(rng.integers(10, 30)),
        "difficulty": [0.3, [0.1, 0.2, 0.95], [0, 0.5, 1]][rng.integers(3)],
        "payoffs": (rng.uniform(1, 30, 5) * [1, -1, 1, -1, 0.3]).tolist(),
        "accuracy": rng.uniform(0.4, 0.95),
        "auroc": rng.uniform(0.6, 0.98),
        "bias": rng.uniform(-1.5, 1.5),
        "policy": policy,
        "carry_on": bool(position and rng.random() < 0.7),
        "feedback": ["always", "relied"][rng.integers(2)],
    }


def in_our_words(block):
    ai = {key: block[key] for key in ("accuracy", "auroc", "bias")}
    rest = {key: value for key, value in block.items() if key not in ai}
    return rest | {"ai": ai, "payoffs": dict(zip(PAYOFFS, block["payoffs"], strict=True))}


@pytest.mark.parametrize("case", range(16))
def test_every_metric_and_its_error_in_every_block(case):
    rng = np.random.default_rng(case)
    human, solver = list(OWN)[case % 4], case % 8 < 4
    person = {name: rng.uniform(*ends) for name, ends in (SHARED | OWN[human]).items()}
    policies = [POLICIES[1 + case % 6]] * 2 + [POLICIES[rng.integers(7)]]
    blocks = [random_block(rng, position, policy) for position, policy in enumerate(policies)]
    correlation = rng.uniform(-0.5, 0.9)
    expected = oracle.simulate(
        8000, case, human=human, ai="mbm_solver" if solver else "classifier", blocks=blocks,
        error_correlation=correlation, ask_cost=0.1, override_cost=0.2, **person,
    )  # fmt: skip
    result = run(
        {"human": human, "ai": "mbm_solver" if solver else "aware", "ai.error_correlation": correlation},
        {f"human.{name}": value for name, value in person.items()},
        {"scenario.blocks": list(map(in_our_words, blocks)), "costs.ask": 0.1, "costs.override": 0.2},
        {"scenario.stakes": "own"},
        people=80_000, seed=case,
    )  # fmt: skip
    found = {"overall": result.summary.iloc[0], **dict(result.blocks.set_index("block").iterrows())}
    for scope, metrics in expected.items():
        for metric, (mean, error) in metrics.items():
            ours, our_error = found[scope][metric], found[scope][f"{metric}_se"]
            if isnan(mean):
                assert isnan(ours), (scope, metric)
                continue
            # About a thousand comparisons in all, so 4.5 standard errors.
            assert abs(ours - mean) <= 4.5 * hypot(error, our_error) + 1e-6, (scope, metric)
            if error > 2e-4:
                assert our_error * np.sqrt(10) == pytest.approx(error, rel=0.25), (scope, metric)
