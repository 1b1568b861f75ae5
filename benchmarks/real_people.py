"""Holds `judge` against five real studies: python benchmarks/real_people.py FOLDER

FOLDER holds their trial tables. Prints two tables of docs/real-people.md: the next choice, and the posterior
predictive checks.
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

from trustsim import sim


class Study(NamedTuple):
    file: str
    cells: list[str]
    """The columns whose combinations are its conditions."""
    learner: float | None = None
    """The lower log loss of logistic regression and gradient boosting, measured once on other folds."""
    first_answers: Any = "simulated"


STUDIES = {
    "olsen2019": Study("olsen2019.csv", ["adviser"], 0.406),
    "corvelo2025": Study("corvelo2025.csv", ["condition"], 0.595),
    "jaquiery2021_dates": Study("jaquiery2021_dates.csv", ["condition", "adviser"], 0.565, "recorded"),
    "jaquiery2021_dots": Study("jaquiery2021_dots.csv", ["adviser"], 0.400, "recorded"),
    "bang2022": Study("bang2022_trials.csv", ["block"]),
}


def show(title: str, rows: list[list[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print(f"| {' | '.join(row)} |")


def validated(folder: Path, name: str, **settings: Any) -> sim.ValidateResult:
    study = STUDIES[name]
    settings = {"leave_out": None if "human" in settings else [name], "by": study.cells} | settings
    table = next(folder.rglob(study.file), folder / study.file)
    result = sim.validate(data=table, first_answers=study.first_answers, seed=1, workers=1, **settings)
    if any("did not converge" in note for note in result.notes):
        print(f"Did not converge: {name} {settings}", file=sys.stderr)
    return result


def next_choice(folder: Path, results: dict[str, sim.ValidateResult]) -> None:
    rows = [["study", "choices", "constant", "own rate", "bar", "`judge`", "met"]]
    for name, result in results.items():
        judge, constant, running = result.log_loss["log_loss"]
        bar = STUDIES[name].learner or validated(folder, name, human="extended").log_loss["log_loss"][0]
        figures = [f"{value:.3f}" for value in (constant, running, bar, judge)]
        rows.append(
            [name, f"{result.log_loss['choices'][0]:,}", *figures, "yes" if judge <= bar else "**no**"]
        )
    show("Next choice", rows)


def predictive_checks(results: dict[str, sim.ValidateResult]) -> None:
    def cell(row: Any) -> str:
        text = f"{row.real:.3f}, " + (
            "copied" if row.verdict == "copied" else f"{row.simulated:.3f} ({row.z:+z.1f})"
        )
        return f"**{text}**" if row.verdict == "wrong" else text

    def missed(table: Any) -> str:
        return f"{(table['verdict'] == 'wrong').sum()} of {table['verdict'].isin(['right', 'wrong']).sum()}"

    cells = [{f"`{r[1]}`": cell(r) for r in each.statistics.itertuples()} for each in results.values()]
    rows = [[name, *(study.get(name, "-") for study in cells)] for name in max(cells, key=len)]
    parts = {"statistics": "overall", "conditions": "within conditions", "over_trials": "over trials"}
    rows += [
        [f"wrong {where}", *(missed(each[n]) for each in results.values())] for n, where in parts.items()
    ]
    show("Posterior predictive checks", [["statistic", *results], *rows])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    data = Path(sys.argv[1])
    whole = {name: validated(data, name) for name in STUDIES}
    next_choice(data, whole)
    predictive_checks(whole)
