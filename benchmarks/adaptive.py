"""How much of the gain from each cell's best constant threshold a policy gets, without being told the cell.

    python benchmarks/adaptive.py

A share is (policy − fixed) / (best threshold − fixed), with `score` summed over the seven cells. The best
threshold is chosen on one seed and scored on others. `adaptive` was tuned on `bayes` people at seed 1.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from trustsim.sim import each, run

SETTINGS = {
    "images, aware": ("scenario=images", "ai=aware"),
    "images, unaware": ("scenario=images", "ai=unaware"),
    "mbm, solver": ("scenario=mbm", "ai=mbm_solver"),
}
CELLS = [f"ai.bias={bias}" for bias in (-2, -1, 0, 1, 2)] + [f"scenario.difficulty={d}" for d in (0.8, 0.9)]
ZERO_BIAS = CELLS.index("ai.bias=0")
POLICIES = {
    "adaptive": ("policy=adaptive",),
    "no hedge": ("policy=adaptive", "policy.hedge=0"),
    "dynamic": ("policy=dynamic",),
    "learned": ("policy=learned",),
    "oracle": ("policy=oracle",),
}
EXACT = f"policy={Path(__file__).parent / 'peers' / 'exact_bayes.py'}"
YARDSTICKS = {
    "threshold 0.5": ("policy=adaptive", "policy.threshold=0.5"),
    "threshold 0.62": ("policy=adaptive", "policy.threshold=0.62"),
    "exact": (EXACT,),
    "exact, told": (EXACT, "policy.told=1"),
}
UNTUNED = (
    ("scenario=images", "ai.bias=-3"),
    ("scenario=images", "ai.bias=-0.5"),
    ("scenario=images", "ai.bias=1.5", "ai.auroc=0.88"),
    ("scenario=images", "ai.accuracy=0.5"),
    ("scenario=images", "ai=overconfident", "ai.accuracy=0.6"),
    ("scenario=images", "ai=overconfident", "ai.accuracy=0.9"),
    ("scenario=images", "ai.bias=2", "scenario.feedback=relied"),
    ("scenario=images", "ai=unaware", "scenario.feedback=relied"),
    ("scenario=mbm", "ai.accuracy=0.6"),
    ("scenario=mbm", "ai.bias=-2", "scenario.feedback=relied"),
)
HUMANS = ("bayes", "rw", "beta", "projection")
THRESHOLDS = expit(np.arange(-3, 3.1, 0.25))
CHOOSING = ("seed=100", "people=3000")
SCORING = ("seed=range(101,111)", "people=1000")


def scores(*settings):
    return run(*settings, by_trial=False).summary["score"].to_numpy()


def gains(policies, *settings):
    """For one cell, each policy's gain over `fixed` on each seed."""
    fixed = (*settings, "policy=fixed")
    best = THRESHOLDS[scores(*fixed, *CHOOSING, {"policy.threshold": each(THRESHOLDS)}).argmax()]
    found = {"best": scores(*fixed, *SCORING, {"policy.threshold": best})}
    for name, policy in policies.items():
        # The oracle never reads the confidence, so a bias would be refused.
        kept = [setting for setting in settings if name != "oracle" or not setting.startswith("ai.bias")]
        found[name] = scores(*kept, *policy, *SCORING)
    return pd.DataFrame(found).sub(scores(*fixed, *SCORING), axis=0)


def measure(setting, human, policies):
    cells = [gains(policies, *SETTINGS[setting], f"human={human}", cell) for cell in CELLS]
    total = sum(cells)
    best = total.pop("best")
    shares = 100 * total.mean() / best.mean()
    return {
        "setting": setting,
        "human": human,
        "best gain": f"{best.mean() / len(CELLS):.3f}",
        **{name: f"{share:.1f}%" for name, share in shares.items()},
        "adaptive's se": f"{(100 * total['adaptive'] - shares['adaptive'] * best).sem() / best.mean():.1f}",
        "at zero bias": f"{cells[ZERO_BIAS]['adaptive'].mean():+.4f}",
    }


if __name__ == "__main__":
    ours = {"adaptive": POLICIES["adaptive"]}
    rows = [measure(setting, human, POLICIES) for human in HUMANS for setting in SETTINGS]
    print(pd.DataFrame(rows).to_string(index=False), end="\n\n")
    rows = [measure(setting, "bayes", ours | YARDSTICKS) for setting in SETTINGS]
    print(pd.DataFrame(rows).to_string(index=False), end="\n\n")
    print("Gains over fixed, in cells that it was not tuned on")
    print(
        pd.DataFrame({" ".join(cell): gains(ours, *cell).mean() for cell in UNTUNED}).T.round(3).to_string()
    )
