"""`power parameter=`, which fits a few matched studies, against fitting every one of many independent ones.

python benchmarks/power_fits.py [STUDIES]

Both use the approximation of `fit`, and one population. With no effect, either sign counts.
"""

import sys
from typing import NamedTuple

import numpy as np

from trustsim.sim import fit, generate, power

FIXED = {"alpha": 0.034, "beta0": 0.6, "beta1": 0.18}
BAYES = ["scenario.trials=15", *(f"human.{name}={value}" for name, value in FIXED.items())]
NOISES = ["human.sigma_h={dist:lognormal,median:0.3,sd:0.4}", "human.sigma_h.median=0.3,0.5"]
JUDGE = ["scenario=advice", "scenario.trials=30", "human.alpha={dist:logitnormal,median:0.05,sd:0.8}"]


class Case(NamedTuple):
    parameter: str
    world: list
    is_within: bool = False
    human: str = "bayes"
    """Ding's people are fitted for one parameter and without ratings, and `judge` in full and with them."""
    people: int = 20


def two_blocks(shift: float) -> dict:
    return {"scenario.blocks": [{"name": "a"}, {"name": "b", "human": {"sigma_h": {"shift": shift}}}]}


CASES = {
    "between": Case("sigma_h", [*BAYES, *NOISES]),
    "within": Case("sigma_h", [*BAYES, two_blocks(0.35)], is_within=True),
    "within, no effect": Case("sigma_h", [*BAYES, two_blocks(0.0)], is_within=True),
    "ratings": Case("alpha", [*JUDGE, "human.alpha.median=0.05,0.08"], human="judge", people=30),
    "ratings, no effect": Case(
        "alpha", [*JUDGE, "human.alpha.median=0.05,0.050001"], human="judge", people=30
    ),
}


def main(studies: int) -> None:
    for name, case in CASES.items():
        ratings, common = case.human == "judge", {"workers": 1, "seed": 1}
        fixed = {} if ratings else {"fix": FIXED}
        design = ["contrast=block", "blocks=a,b", "subjects=within"] if case.is_within else []
        asked = {"parameter": case.parameter, "people": case.people, "ratings": ratings, "cautious": False}
        row = power(*case.world, *design, draws=0, **asked, **fixed, **common).power.iloc[0]

        trials = generate(
            *case.world, people=studies * case.people, ratings=ratings, seed=2, workers=1
        ).trials
        effects, signs = {case.parameter: "block" if case.is_within else "condition"}, []
        for _, study in trials.groupby(trials.person.factorize()[0] % studies):
            fitted = fit(
                data=study, human=case.human, effects=effects, sample=False, held_out=False, **fixed, **common
            )
            effect = fitted.effects.iloc[-1]
            signs.append(int(effect.lo > 0) - int(effect.hi < 0))
        detected = np.equal(signs, row.direction) if row.direction else np.not_equal(signs, 0)
        print(
            f"{name}: {row.power:.3f} ({row.power_lo:.3f} to {row.power_hi:.3f}), "
            f"against {detected.sum()} of {studies} studies",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
