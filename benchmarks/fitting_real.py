"""Held-out log loss on real participants, for every model and for baselines on the same five folds.

    python benchmarks/fitting_real.py FOLDER [bang2022 | corvelo2025]

FOLDER holds bang2022_trials.csv, bang2022_authors_sigma.csv and corvelo2025_trials.csv (docs/real-people.md
gives their sources). The form of `extended` was chosen on the odd people by id; "unseen" is the others.
`judge`'s prior leaves out a study that it knows by its size. Its form was chosen on all these people.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from fitting_baselines import forecasts

from trustsim.scenarios.task import DELEGATION
from trustsim.sim.config.catalogue import built_in, find_model, serves
from trustsim.sim.inference.cross_validation import baselines, cross_validate, folds_of
from trustsim.sim.inference.posterior import fit_people
from trustsim.sim.inference.prediction import choice_scores, choices
from trustsim.sim.io.tables.trials import read_trials

SEED = 1


def gap(losses, people):
    """The mean, and its standard error across people."""
    sums = (losses - losses.mean()).groupby(people).sum()
    return f"{losses.mean():+.3f} ± {np.sqrt(sums.var() * len(sums)) / len(losses):.3f}"


def score(folder, study):
    trials = read_trials(folder / f"{study}_trials.csv").frame
    people, found = trials["person"], pd.DataFrame()
    for name in [name for name in built_in("human") if serves("human", name, DELEGATION)]:
        fit = fit_people(trials, find_model("human", {"model": name}), sample=False, seed=SEED)
        found[name] = cross_validate(fit).forecast
        if (study, name) == ("bang2022", "bayes"):
            theirs = pd.read_csv(folder / "bang2022_authors_sigma.csv", index_col="person")["sigma_h"]
            solo = fit_people(trials.query("block == '0'"), fit.model, seed=SEED)
            r = [each.table().set_index("person")["sigma_h"].corr(theirs) for each in (solo, fit)]
            print(
                f"sigma_h against the authors': r = {r[0]:.3f} on the solo session, {r[1]:.3f} on all trials"
            )
    relied = choices(fit)
    found = found.join(forecasts(trials.assign(relied=relied), folds_of(list(people), SEED)))
    found["one constant rate"], found["the person's running rate"] = baselines(fit, relied)
    losses = found.apply(lambda forecast: choice_scores(relied, forecast.to_numpy())[0]).dropna()
    unseen = losses[people[losses.index].isin(sorted(set(people))[1::2])]
    table = pd.DataFrame({"everyone": losses.mean(), "unseen": unseen.mean()})
    print(study, table.sort_values("everyone", ascending=False).round(4), sep="\n")
    for label, rows in (("everyone", losses), ("unseen", unseen)):
        best = rows[["logistic regression", "gradient boosting"]].mean().idxmin()
        for name in ("extended", "judge"):
            print(f"{name} less {best}, {label}: {gap(rows[name] - rows[best], people[rows.index])}")


if __name__ == "__main__":
    for study in sys.argv[2:] or ("bang2022", "corvelo2025"):
        score(Path(sys.argv[1]), study)
