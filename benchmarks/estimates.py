"""The estimation task on real studies, scored on held-out people: python benchmarks/estimates.py TABLE ...

Each table is checked with simulated first estimates, with the recorded ones, and with its first estimates
removed. `python benchmarks/estimates.py recovery` measures the coverage of `recover` instead.
"""

import sys
from pathlib import Path

import pandas as pd

from trustsim.sim import recover, validate

SHOWN = ["keep_rate", "adopt_rate", "compromise_rate", "outside_rate", "weight_on_advice", "team_error"]
SETTINGS = {"seed": 1, "workers": 1}


def check(path):
    trials = pd.read_csv(path)
    ways = {
        "simulated": {"data": trials},
        "recorded": {"data": trials, "first_answers": "recorded"},
        "no first estimate": {"data": trials.drop(columns="initial_answer")},
        "averager": {"data": trials, "first_answers": "recorded", "human": "averager"},
    }
    rows = {}
    for way, settings in ways.items():
        result = validate("scenario=estimation", **settings, **SETTINGS)
        statistics = result.statistics.set_index("statistic").reindex(SHOWN)
        model, _, running = result.squared_error.itertuples()
        rows.setdefault("real", statistics["real"].to_dict())
        rows[way] = statistics["simulated"].to_dict() | {
            "rmse": model.squared_error**0.5,
            "running_mean_rmse": running.squared_error**0.5,
            "lead_in_se": running.excess / running.excess_se,
        }
    print(f"\n{Path(path).stem}\n{pd.DataFrame(rows).T.round(3).to_string()}")


def recovery():
    for design in ("scenario.trials=100", "scenario.trials=40", "scenario.first_answer=false"):
        result = recover("scenario=estimation", design, people=150, replicates=6, **SETTINGS)
        scores = result.recovery.groupby("parameter", sort=False)[["r", "coverage90"]].mean()
        print(f"\n{design}\n{scores.T.round(2).to_string()}")
        print(f"people {scores['coverage90'].mean():.3f}, shared {result.shared['coverage90'].mean():.3f}")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        recovery() if argument == "recovery" else check(argument)
