"""Forecasts what `defer` and `combine` would have scored with real people.

    python benchmarks/policies_real.py STUDY.csv...

A table with first answers shows what either policy would have scored, since neither shows the person any
advice. Half of each study's people are fitted. The forecast gives simulated people the other half's items
and AI, and the truth is the policy run on that half's real first answers. The policy always gets feedback.

`defer` hands over the cases below the AI's median confidence, so it needs a study that recorded one. Where a
member's confidence was not recorded, `combine` is given a constant. It runs untuned, and again once told
the fitted half's accuracy. As a yardstick, each policy is also scored on that half's real answers, which
needs no model.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from trustsim.sim import fit, run

ANSWERS = ["true_answer", "initial_answer", "ai_answer"]
COPIES = 40
"""Simulated people for each real one."""
USUAL_CONFIDENCE = 0.7
WITHOUT_CONFIDENCE = {
    "human.confidence": USUAL_CONFIDENCE,
    "human.confidence_spread": 0.001,
    "human.realism": 0,
}


def halves(path):
    """The trials on which both members answered, for two random halves of the people."""
    trials = pd.read_csv(path, dtype=dict.fromkeys([*ANSWERS, "final_answer"], str))
    if "initial_answer" not in trials:
        return None
    trials = trials.dropna(subset=[*ANSWERS, *trials.filter(["self_confidence"])])
    people = np.random.default_rng(1).permutation(trials["person"].unique())
    fitted = trials["person"].isin(people[::2])
    return trials[fitted], trials[~fitted]


def score(trials, path, *settings, copies=1):
    """Team accuracy in points, with its standard error over people."""
    trials.to_csv(path, index=False)
    replay = {"scenario": "recorded", "scenario.data": path, "scenario.feedback": "always", "draws": 0}
    summary = run(replay, *settings, people=copies * trials["person"].nunique(), seed=1, workers=1).summary
    return 100 * summary.loc[0, ["team_accuracy", "team_accuracy_se"]].to_numpy(float)


def forecasts(study, fitted, rest, folder):
    people = folder / "people"
    fit(data=fitted, human="judge", sample=False, held_out=False, report=False, seed=1, workers=1, out=people)
    filled, simulated = {}, {"population": people}
    expected = {"policy.human_accuracy": (fitted["initial_answer"] == fitted["true_answer"]).mean()}
    policies = {"combine": {"policy": "combine"}, "combine, told": {"policy": "combine", **expected}}
    if "signal" in fitted:
        policies["defer"] = {"policy": "defer", "policy.threshold": fitted["signal"].median()}
    accuracy = (fitted["ai_answer"] == fitted["true_answer"]).mean()
    filled["ai_confidence"] = lambda t: t["signal"].fillna(accuracy) if "signal" in t else accuracy
    if "self_confidence" not in fitted:
        filled["self_confidence"], simulated = USUAL_CONFIDENCE, simulated | WITHOUT_CONFIDENCE
    fitted, rest = fitted.assign(**filled), rest.assign(**filled)
    for name, policy in policies.items():
        real, error = score(rest, folder / "rest.csv", policy, "scenario.first_answers=recorded")
        other_half = score(fitted, folder / "fitted.csv", policy, "scenario.first_answers=recorded")[0]
        forecast = score(rest, folder / "rest.csv", policy, simulated, copies=COPIES)[0]
        yield {
            "study": study,
            "policy": name,
            "people": rest["person"].nunique(),
            **{
                member: 100 * (rest[answer] == rest["true_answer"]).groupby(rest["person"]).mean().mean()
                for member, answer in (
                    ("person", "initial_answer"),
                    ("AI", "ai_answer"),
                    ("as run", "final_answer"),
                )
            },
            "real": real,
            "its SE": error,
            "forecast": forecast,
            "error": forecast - real,
            "yardstick's error": other_half - real,
        }


if __name__ == "__main__":
    rows = []
    for path in map(Path, sys.argv[1:]):
        if split := halves(path):
            with tempfile.TemporaryDirectory() as folder:
                rows += forecasts(path.stem, *split, Path(folder))
    table = pd.DataFrame(rows)
    print(table.round(1).to_string(index=False))
    print("\nMean absolute error, in points:")
    print(table.filter(like="error").abs().groupby(table["policy"]).mean().round(2).to_string())
