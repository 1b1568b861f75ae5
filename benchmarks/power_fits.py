"""`power parameter=`, which fits one large study, against fitting every simulated study.

python benchmarks/power_fits.py [STUDIES]
"""

import sys

import numpy as np

from trustsim.sim import find_model, fit_people, generate, power

PEOPLE = 20
FIXED = {"alpha": 0.034, "beta0": 0.6, "beta1": 0.18}
COMMON = ["scenario.trials=15", *(f"human.{name}={value}" for name, value in FIXED.items()), "workers=1"]
BAYES = find_model("human", {"model": "bayes"})


def two_blocks(shift: float) -> list:
    blocks = [{"name": "a"}, {"name": "b", "human": {"sigma_h": {"shift": shift}}}]
    return [{"scenario.blocks": blocks}]


BETWEEN = ["human.sigma_h={dist:lognormal,median:0.3,sd:0.4}", "human.sigma_h.median=0.3,0.5"]
WITHIN = ["contrast=block", "blocks=a,b", "subjects=within"]
# Each with its settings, those of power alone, and the column that holds the effect.
CASES = {
    "between": (BETWEEN, [], "condition"),
    "within": (two_blocks(0.35), WITHIN, "block"),
    "within, no effect": (two_blocks(0.0), WITHIN, "block"),
}


def main(studies: int) -> None:
    for case, (settings, design, column) in CASES.items():
        asked = {"parameter": "sigma_h", "fix": FIXED, "people": PEOPLE, "cautious": False, "seed": 1}
        row = power(*COMMON, *settings, *design, **asked).power.iloc[0]
        trials, found = (
            generate(*COMMON, *settings, people=studies * PEOPLE, ratings=False, seed=2).trials,
            [],
        )
        for _, own in trials.groupby(trials.person.factorize()[0] % studies):
            fit = fit_people(own, BAYES, fixed=FIXED, effects={"sigma_h": column}, ess=100, seed=1)
            low, high = np.quantile(fit.population.coefficients[:, -1], [0.025, 0.975])
            found.append(low > 0 or high < 0)
        one_fit = f"{row.power:.3f} ({row.power_lo:.3f} to {row.power_hi:.3f})"
        print(f"{case}: {one_fit}, against {sum(found)} of {studies} studies", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
