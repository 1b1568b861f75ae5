"""Tunes a population to the paper's round one, and to nothing else.

    python -m trustsim.sim.workflows.reproduce.warmsley.calibration conf/population/warmsley_sets.yaml

Each of round one's eight figures is matched by its mean over many 8-person experiments, with a miss counted
in SDs of that figure between experiments. Without a path, the population is only printed.
With `--scenario images` it is the `warmsley` population.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from .....agents.distributions import Array
from .....scenarios.warmsley_results import ROUND_ONE
from .classifiers import requests
from .sessions import reported, run_round

SEED, REPEATS = 1, 4000
START = (np.log(0.06), -0.4, np.log(1.56), np.log(2), 0.4)
STEP = 0.03
"""For the slopes: wide enough to average over the choices that flip."""
HEADER = """\
# People who rarely err on images. From `python -m trustsim.sim.workflows.reproduce.warmsley.calibration`.
# The four centres and letdown's spread are tuned to Warmsley's round one, under scenario={}.
# The other spreads are assumed.
stakes: 6
alpha: 0.034
"""


def population(point: Any) -> dict[str, dict[str, Any]]:
    sigma_h, beta0, beta1, letdown, spread = map(float, point)
    return {
        "sigma_h": {"dist": "lognormal", "median": float(np.exp(sigma_h)), "sd": 0.4},
        "beta0": {"dist": "normal", "mean": beta0, "sd": 0.7},
        "beta1": {"dist": "lognormal", "median": float(np.exp(beta1)), "sd": 0.3},
        "letdown": {"dist": "lognormal", "median": float(np.exp(letdown)), "sd": abs(spread)},
    }


def calibrate(scenario: str = "warmsley", repeats: int = REPEATS) -> tuple[str, pd.DataFrame]:
    """Returns the population's YAML, and how near it comes to each figure."""
    asked, paper = requests(SEED, scenario=scenario), np.array(list(ROUND_ONE.values()))

    def figures(point: Any) -> Array:
        settings = {f"population.{name}": value for name, value in population(point).items()}
        simulated = reported(run_round(asked, range(repeats), settings))
        return np.array([simulated[name] for name in ROUND_ONE])

    spread = figures(START).std(1)

    def misses(point: Array) -> Array:
        return (figures(point).mean(1) - paper) / spread

    def slopes(point: Array) -> Array:
        steps = STEP * np.eye(len(point))
        return np.transpose([misses(point + step) - misses(point - step) for step in steps]) / (2 * STEP)

    jacobian: Any = slopes
    best = least_squares(misses, START, jacobian, ftol=1e-2, xtol=1e-3).x
    lines = [
        f"{name}: {{ dist: {entry.pop('dist')}, {', '.join(f'{k}: {v:.3g}' for k, v in entry.items())} }}\n"
        for name, entry in population(best).items()
    ]
    table = {"figure": list(ROUND_ONE), "paper": paper, "simulated": figures(best).mean(1), "sd": spread}
    return HEADER.format(scenario) + "".join(lines), pd.DataFrame(table)


def main() -> None:
    parser = argparse.ArgumentParser(description="Tunes a population to the paper's round one.")
    parser.add_argument("path", nargs="?", type=Path, help="the YAML file to write")
    parser.add_argument("--scenario", choices=("warmsley", "images"), default="warmsley")
    arguments = parser.parse_args()
    text, table = calibrate(arguments.scenario)
    print(text, table.round(2).to_string(index=False), sep="\n")
    if arguments.path:
        arguments.path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
