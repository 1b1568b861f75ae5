"""`power parameter=`, which fits one large study, against fitting every simulated study.

python benchmarks/power_fits.py [STUDIES]
"""

import sys
import time
from typing import Any

import numpy as np

from trustsim.sim import find_model, fit_people, power, read_trials

PEOPLE = 30
COMMON = ("scenario.trials=40", "human.beta0={dist:normal,mean:0.6,sd:0.6}", "cautious=false", "workers=1")
CASES = {
    "between": ("human.beta0.mean=0.6,1.3", "subjects=between"),
    "within": ("human.beta0.mean=0.6,1.2", "subjects=within"),
    "between, no effect": ("human.beta0.mean=0.6,0.6000001", "subjects=between"),
    "within, no effect": ("human.beta0.mean=0.6,0.6000001", "subjects=within"),
}
BAYES = find_model("human", {"model": "bayes"})


def excludes_zero(trials: Any) -> bool:
    """Only studies of the full size are fitted."""
    if trials.groupby("condition")["person"].nunique().max() != PEOPLE:
        return True
    fit = fit_people(read_trials(trials).frame, BAYES, effects={"beta0": "C(condition)"}, seed=1)
    assert fit.pooled
    low, high = np.quantile(fit.pooled.draws.coefficients[:, -1], [0.025, 0.975])
    return low > 0 or high < 0


def main(studies: int) -> None:
    for case, settings in CASES.items():
        for analysis in (
            {"parameter": "beta0"},
            {"test": excludes_zero, "ratings": False, "studies": studies},
        ):
            started = time.process_time()
            result: Any = power(*COMMON, *settings, analysis, people=PEOPLE, seed=1, target=0.5)
            row, seconds = result.power.iloc[0], time.process_time() - started
            found = f"{row.power:.3f} ({row.power_lo:.3f} to {row.power_hi:.3f})"
            print(f"{case:20}{next(iter(analysis)):11}{found} {seconds:5.1f} s", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
