"""Forecasts the other arms of real studies from one arm: python benchmarks/forecasts.py FOLDER [STUDY ...]

FOLDER is as for scripts/rebuild_empirical.py. Each arm is the pilot in turn, under a prior that leaves its
study out. `validate` and a logistic regression then forecast the switch rate in the early and the late trials
of every other arm. Prints the table of docs/real-people.md.
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from peers import switching_regression as regression
from real_people import show
from scipy.special import expit

from trustsim import sim
from trustsim.agents.distributions import Array


class Experiment(NamedTuple):
    study: str
    arms: str = ".*"
    """Matches the arms that are compared."""
    column: str = "condition"


# Only arms that differ in something mechanical can be forecast: accuracy, agreement, signals, feedback or the
# order of errors. These were chosen before any was scored. The other studies vary wording or explanations.
EXPERIMENTS = {
    "corvelo2025": Experiment("corvelo2025"),
    "dhuliawala2023": Experiment("dhuliawala2023"),
    "he2025_images": Experiment(
        "he2025_images", "aokvqa_(avg|random|contr|prod|vf|(contr|vf)_as_prod|prod_as_vf)"
    ),
    "jaquiery2021_dates": Experiment("jaquiery2021_dates"),
    "jaquiery2021_dots": Experiment("jaquiery2021_dots", column="adviser"),
    "lu2021, experiment 1": Experiment("lu2021", "exp1_.*"),
    "lu2021, experiment 3": Experiment("lu2021", "exp3_.*"),
    "olsen2019": Experiment("olsen2019"),
}
ALSO_IN_THE_PRIOR = ("glickman2025", "he2025_loans", "lu2022", "nguyen2022", "strickland2021", "zhang2023")
"""The other studies with a choice of answers, from which the regression learns too."""
CELL = ["arm", "phase"]


class Choices(NamedTuple):
    """The trials on which a person had not already given the adviser's answer."""

    trials: Any
    terms: Array

    @classmethod
    def of(cls, table: Any) -> "Choices":
        trials = sim.read_trials(table).frame
        trials = trials[trials["followed"].notna()].reset_index(drop=True)
        is_choice = (trials["agreed"].astype(float) != 1).to_numpy()
        chosen = trials[is_choice].astype({"followed": float} | dict.fromkeys(CELL, str))
        return cls(chosen, regression.terms(trials)[is_choice])

    def evidence(self, rows: Any = slice(None)) -> regression.Evidence:
        switched, person = self.trials["followed"].to_numpy(), self.trials["person"].factorize()[0]
        return regression.evidence_of(self.terms[rows], switched[rows], person[rows])


def table_of(folder: Path, experiment: Experiment) -> Any:
    """The experiment's rows, with `arm`, and with `phase` as halves unless the design has phases."""
    table = pd.read_csv(folder / f"{experiment.study}.csv", low_memory=False).sort_values(["person", "trial"])
    table["arm"] = table[experiment.column]
    table = table[table["arm"].fillna("").str.fullmatch(experiment.arms)]
    if "phase" not in table:
        advised = table.dropna(subset=["ai_answer", "final_answer"])
        table = table.assign(phase=(regression.progress(advised) < 0.5).map({True: "early", False: "late"}))
    return table


def baselines(choices: Choices, pilot: str, prior: regression.Belief) -> Any:
    """For each cell of the other arms: the real rate, its standard error, and the two simple forecasts."""
    trials, is_pilot = choices.trials, (choices.trials["arm"] == pilot).to_numpy()
    others = trials.assign(
        regression=expit(choices.terms @ prior.given(choices.evidence(is_pilot)).means),
        no_change=trials["phase"].map(trials[is_pilot].groupby("phase")["followed"].mean()),
    )[~is_pilot]
    cells = others.groupby(CELL)[["followed", "regression", "no_change"]].mean()
    return cells.assign(se=others.groupby([*CELL, "person"])["followed"].mean().groupby(CELL).sem())


def simulated(table: Any, study: str, pilot: str) -> Any:
    """The forecast of `validate` for the same cells. Like the regression, it is given any first answers."""
    result = sim.validate(
        data=table,
        train={"arm": pilot},
        by=CELL,
        first_answers="recorded" if "initial_answer" in table else "simulated",
        leave_out=[study],
        seed=1,
        workers=1,
    )
    if any("did not converge" in note for note in result.notes):
        print(f"Did not converge: {study}, {pilot}", file=sys.stderr)
    rates: Any = result.conditions.query("statistic == 'switch_rate'")
    cells = pd.MultiIndex.from_tuples([level.split(", ") for level in rates["level"]], names=CELL)
    return rates.set_index(cells)[["simulated", "lo", "hi"]].rename(columns={"simulated": "judge"})


def forecasts(folder: Path, names: list[str]) -> dict[str, Any]:
    """For each experiment that is named, a row for each pilot and each cell of the other arms."""
    every = EXPERIMENTS | {study: Experiment(study) for study in ALSO_IN_THE_PRIOR}
    tables = {name: table_of(folder, experiment) for name, experiment in every.items()}
    choices = {name: Choices.of(table) for name, table in tables.items()}
    evidence, cells = {name: each.evidence() for name, each in choices.items()}, {}
    for name in names:
        study = every[name].study
        prior = regression.prior_from([evidence[other] for other in every if every[other].study != study])
        cells[name] = pd.concat(
            baselines(choices[name], pilot, prior).join(simulated(tables[name], study, pilot))
            for pilot in choices[name].trials["arm"].unique()
        )
    return cells


def scores(cells: Any) -> dict[str, float]:
    """Root mean square errors, and how the 90% intervals did."""
    errors = (
        cells[["no_change", "regression", "judge"]].sub(cells["followed"], axis=0).assign(noise=cells["se"])
    )
    held = cells["followed"].between(cells["lo"], cells["hi"])
    return {**np.sqrt((errors**2).mean()), "held": held.mean(), "width": (cells["hi"] - cells["lo"]).mean()}


def report(cells: dict[str, Any]) -> None:
    table: Any = pd.DataFrame({name: scores(each) for name, each in cells.items()}).T
    shares = table[["regression", "judge"]].div(table["no_change"], axis=0).mean()
    table.loc["mean"] = table.mean()
    rows = [
        [
            "study",
            "forecasts",
            "sampling error",
            "no change",
            "regression",
            "`judge`",
            "ratio",
            "held",
            "width",
        ]
    ]
    for name, row in table.iterrows():
        errors = [f"{row[column]:.3f}" for column in ("noise", "no_change", "regression", "judge")]
        rest = f"{row['judge'] / row['regression']:.2f}", f"{row['held']:.0%}", f"{row['width']:.2f}"
        rows.append([name, str(len(cells[name])) if name in cells else "", *errors, *rest])
    show("Other arms", rows)
    print(
        f"\nAs a share of the error of no change, averaged over studies: {shares['judge']:.2f} for `judge`, "
        f"and {shares['regression']:.2f} for the regression."
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    wanted = sys.argv[2:]
    names = [name for name, experiment in EXPERIMENTS.items() if experiment.study in wanted or not wanted]
    report(forecasts(Path(sys.argv[1]), names))
