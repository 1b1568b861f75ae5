"""The time, memory and convergence of whole `fit` commands.

    python benchmarks/fitting_sizes.py real FOLDER [STUDY ...]    # the default command on real studies
    python benchmarks/fitting_sizes.py extended FOLDER            # a model whose parameters multiply
    python benchmarks/fitting_sizes.py simulated [PEOPLE ...]     # 100 trials each, and 500 items

FOLDER holds the studies as NAME.csv. Settings of `fit`, such as workers=1, may follow. Simulated people rate
their confidence in their first answers, and nothing else.
"""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd
from measuring import machine, whole_command

STUDIES = (
    "olsen2019", "jaquiery2021_dots", "zhang2023", "jaquiery2021_dates", "corvelo2025", "he2025_images",
    "nguyen2022",
)  # fmt: skip
DESIGN = ("scenario=advice", "scenario.trials=100", "scenario.items=500", "seed=1")
SETTINGS = [word for word in sys.argv if "=" in word]


def processor_seconds():
    return os.times().children_user + os.times().children_system


def fit(label, table, *settings):
    with tempfile.TemporaryDirectory() as folder:
        common, started = (
            ("fit", f"data={table.resolve()}", *settings, *SETTINGS, "seed=1"),
            processor_seconds(),
        )
        seconds, megabytes = whole_command([*common, "out=fit"], folder)
        best = pd.read_csv(Path(folder, "fit", "models.csv")).nlargest(1, "log_evidence").iloc[0]
    print(
        f"| {label} | {seconds:.0f} | {processor_seconds() - started:.0f} | {megabytes:,.0f} | {best.model} "
        f"| {best.r_hat:.2f} | {best.ess:.0f} | {best.settled} | {best.log_loss:.3f} |",
        flush=True,
    )


def main(job, *arguments):
    print(machine(), "| table | seconds | processor | MB | model | R̂ | ESS | settled | log loss |", sep="\n")
    if job == "real":
        for study in arguments[1:] or STUDIES:
            fit(study, Path(arguments[0], f"{study}.csv"))
    elif job == "extended":
        for study in arguments[1:] or ("corvelo2025", "olsen2019"):
            fit(study, Path(arguments[0], f"{study}.csv"), "human=extended")
    else:
        for people in arguments or (500, 5000):
            with tempfile.TemporaryDirectory() as folder:
                whole_command(["generate", *DESIGN, f"people={people}", "out=study"], folder)
                table = Path(folder, "study", "trials.csv")
                pd.read_csv(table).drop(columns=["trust", "confidence_in_ai"]).to_csv(table, index=False)
                fit(f"{int(people):,} people", table, "human=judge")


if __name__ == "__main__":
    if sys.argv[1:2] not in (["real"], ["extended"], ["simulated"]):
        sys.exit(__doc__)
    main(*(word for word in sys.argv[1:] if word not in SETTINGS))
