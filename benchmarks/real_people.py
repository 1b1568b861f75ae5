"""Holds `judge` against five real studies: python benchmarks/real_people.py FOLDER

FOLDER is as for scripts/rebuild_empirical.py. Prints the tables of docs/real-people.md.
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from trustsim import sim


class Study(NamedTuple):
    file: str
    arm: str
    """Each level of this column is fitted in turn."""
    cells: list[str]
    """The columns whose combinations are forecast."""
    learner: float | None = None
    """The lower log loss of logistic regression and gradient boosting, as the docs describe them."""
    first_answers: Any = "simulated"
    also: tuple[str, ...] = ()
    """Levels with no AI, which are fitted every time."""


STUDIES = {
    "olsen2019": Study("advice/olsen2019.csv", "adviser", ["adviser"], 0.406),
    "corvelo2025": Study("advice/corvelo2025.csv", "condition", ["condition"], 0.595),
    "jaquiery2021_dates": Study(
        "advice/jaquiery2021_dates.csv", "condition", ["condition", "adviser"], 0.565, "recorded"
    ),
    "jaquiery2021_dots": Study("advice/jaquiery2021_dots.csv", "adviser", ["adviser"], 0.400, "recorded"),
    "bang2022": Study("bang2022_trials.csv", "block", ["block"], also=("0",)),
}


def show(title: str, rows: list[list[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print(f"| {' | '.join(row)} |")


def validated(folder: Path, name: str, **settings: Any) -> sim.ValidateResult:
    study = STUDIES[name]
    settings = {"leave_out": None if "human" in settings else [name], "by": study.cells} | settings
    result = sim.validate(data=folder / study.file, first_answers=study.first_answers, seed=1, **settings)
    if any("did not converge" in note for note in result.notes):
        print(f"Did not converge: {name} {settings}", file=sys.stderr)
    return result


def next_choice(folder: Path, results: dict[str, sim.ValidateResult]) -> None:
    rows = [["study", "choices", "constant", "own rate", "bar", "`judge`", "met"]]
    for name, result in results.items():
        own, constant, running = result.log_loss["log_loss"]
        bar = STUDIES[name].learner or validated(folder, name, human="extended").log_loss["log_loss"][0]
        figures = [f"{value:.3f}" for value in (constant, running, bar, own)]
        rows.append([name, f"{result.log_loss['choices'][0]:,}", *figures, "yes" if own <= bar else "**no**"])
    show("Next choice", rows)


def running_free(results: dict[str, sim.ValidateResult]) -> None:
    def cell(row: Any) -> str:
        text = f"{row.real:.3f}, " + (
            "copied" if row.verdict == "copied" else f"{row.simulated:.3f} ({row.z:+z.1f})"
        )
        return f"**{text}**" if row.verdict == "wrong" else text

    def missed(table: Any) -> str:
        return f"{(table['verdict'] == 'wrong').sum()} of {table['verdict'].isin(['right', 'wrong']).sum()}"

    cells = [{f"`{r[1]}`": cell(r) for r in own.statistics.itertuples()} for own in results.values()]
    rows = [[name, *(own.get(name, "-") for own in cells)] for name in max(cells, key=len)]
    parts = {"statistics": "overall", "conditions": "within conditions", "over_trials": "over trials"}
    rows += [[f"wrong {where}", *(missed(own[n]) for own in results.values())] for n, where in parts.items()]
    show("Running free", [["statistic", *results], *rows])


def unseen_conditions(folder: Path) -> None:
    found = []
    for name, study in STUDIES.items():
        levels = set(sim.read_trials(folder / study.file).frame[study.arm].dropna()) - set(study.also)
        for level in sorted(levels):
            table: Any = validated(folder, name, train={study.arm: [*study.also, level]}).conditions
            found.append(table[table["statistic"] == "switch_rate"].assign(study=name))
    every: Any = pd.concat(found)
    every["error"], every["unchanged"] = (abs(every[n] - every["real"]) for n in ("simulated", "no_change"))
    every = every.assign(width=every["hi"] - every["lo"], covered=every["covered"].astype(float))
    measures = ["error", "unchanged", "covered", "width"]
    means, counts = every.groupby("study", sort=False)[measures].mean(), every["study"].value_counts()
    parts = {name: (counts[name], own) for name, own in means.iterrows()}
    parts["mean over studies"] = len(every), means.mean()
    parts["pooled over forecasts"] = len(every), every[measures].mean()
    rows = [["study", "forecasts", "error", "error of no change", "ratio", "intervals that hold", "width"]]
    for name, (count, (error, unchanged, covered, width)) in parts.items():
        figures = (
            f"{error:.3f}",
            f"{unchanged:.3f}",
            f"{error / unchanged:.2f}",
            f"{covered:.0%}",
            f"{width:.2f}",
        )
        rows.append([name, str(count), *figures])
    ratio = (means["error"] / means["unchanged"]).mean()
    rows.append(["mean of the studies' ratios", "", "", "", f"{ratio:.2f}", "", ""])
    show("Unseen conditions", rows)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    data = Path(sys.argv[1])
    whole = {name: validated(data, name) for name in STUDIES}
    next_choice(data, whole)
    running_free(whole)
    unseen_conditions(data)
