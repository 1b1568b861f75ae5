"""Checks a fit's intervals, Sobol indices, and what pairing saves: python benchmarks/studies.py"""

import tempfile

import numpy as np
import pandas as pd
from measuring import machine

from trustsim.sim import compare, fit, generate
from trustsim.sim.workflows.sensitivity.sobol import saltelli_points, sobol_indices


def fitted_coverage(pilots=40):
    """From a pilot of 30 people to a comparison, against the population that the pilots were drawn from."""
    study, metrics = (
        ("scenario=images", "policy=silent,fixed", "robustness=false", "cautious=false"),
        ["team_accuracy", "score"],
    )
    large = compare(*study, "population=wide", people=1_000_000, seed=pilots).contrasts.set_index("metric")
    truth, covered = large.difference[metrics], {"with the fit's uncertainty": [], "without": []}
    for seed in range(pilots):
        pilot = generate(
            "scenario=images", "policy=fixed", "ai=unaware", "population=wide", people=30, seed=seed
        )
        with tempfile.TemporaryDirectory() as folder:
            fit("human=bayes", data=pilot.trials, held_out=False, report=False, seed=seed, out=folder)
            found = compare(*study, population=folder, draws=30, seed=seed)
        rows = found.contrasts.set_index("metric").loc[metrics]
        for hits, half in zip(
            covered.values(), (rows.hi - rows.difference, rows.monte_carlo_margin), strict=True
        ):
            hits.append(abs(rows.difference - truth) <= half)
    for name, hits in covered.items():
        print(f"Of {pilots} pilots, covered {name}: {pd.DataFrame(hits).sum().to_dict()}")


def pairing():
    for settings in (
        ("scenario=images", "policy=silent,fixed"),
        ("scenario=images", "policy=fixed,dynamic"),
        ("scenario=images", "policy=fixed", "policy.threshold=0.5,0.55"),
        ("scenario=mbm", "ai.accuracy=0.8,0.82"),
    ):
        rows = compare(*settings, people=100_000, seed=1, robustness=False, cautious=False).contrasts
        rows = rows.set_index("metric")
        factors = rows.pairing_factor[["team_accuracy", "score"]].round(1).to_dict()
        print(f"Independent runs need times as many people: {factors}  {' '.join(settings)}")


def ishigami(designs=200, samples=1024):
    first, second, joint = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225
    known = np.array([[first, second, 0], [first + joint, second, joint]]) / (first + second + joint)
    found = []
    for seed in range(designs):
        x, y, z = np.pi * (2 * saltelli_points(3, samples, seed).T - 1)
        indices = sobol_indices((np.sin(x) * (1 + 0.1 * z**4) + 7 * np.sin(y) ** 2).T, seed)
        found.append([[indices[order + end] for order in ("first", "total")] for end in ("", "_lo", "_hi")])
    estimate, low, high = np.swapaxes(found, 0, 1)
    print(f"\nIshigami function, {designs} designs of {samples} samples; first order, then total:")
    print("known", known.round(4).ravel(), "\nmean ", estimate.mean(axis=0).round(4).ravel())
    print("rmse ", np.sqrt(np.mean((estimate - known) ** 2, axis=0)).round(4).ravel())
    print("cover", np.mean((low <= known) & (known <= high), axis=0).ravel())


if __name__ == "__main__":
    print(machine())
    for part in (pairing, ishigami, fitted_coverage):
        part()
