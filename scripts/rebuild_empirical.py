"""Rebuilds the figures behind `population=empirical`: python scripts/rebuild_empirical.py FOLDER

FOLDER holds the five public studies as trial tables, under the names in STUDIES. docs/real-people.md says
where each comes from. Each is fitted alone, under `judge`'s own wide priors.
"""

import sys
from pathlib import Path

import numpy as np
import yaml
from scipy.stats import multivariate_normal

from trustsim.scenarios import empirical
from trustsim.sim import find_model, fit_people, read_trials
from trustsim.sim.inference.posterior import EFFECT_SD

JAQUIERY = "Jaquiery (2021), Exploring Social Metacognition, DPhil thesis, Oxford. CC BY 4.0"
STUDIES = {
    "bang2022": (
        "bang2022_trials.csv",
        "Bang, Moran, Daw and Fleming (2022), Nature Communications 13:4238. MIT",
    ),
    "corvelo2025": ("advice/corvelo2025.csv", "Corvelo Benz et al., doi 10.5281/zenodo.14727347. ODC-BY"),
    "jaquiery2021_dates": ("advice/jaquiery2021_dates.csv", JAQUIERY),
    "jaquiery2021_dots": ("advice/jaquiery2021_dots.csv", JAQUIERY),
    "olsen2019": ("advice/olsen2019.csv", "Olsen, Roepstorff and Bang (2019), PsyArXiv. MIT"),
}
CONDITIONS = {
    "bang2022": ["block"],
    "corvelo2025": ["condition"],
    "jaquiery2021_dates": ["condition", "adviser"],
    "jaquiery2021_dots": ["adviser"],
    "olsen2019": ["adviser"],
}
"""The columns whose combinations are each study's conditions."""
LEAST_INFORMATION = 0.1
"""A study's own, as a multiple of the prior's."""


def figures_of(path: Path, **settings: object) -> dict[str, object]:
    """Each estimate with its standard error, for the parameters that the study bears on."""
    trials, judge = read_trials(path).frame, find_model("human", {"model": empirical.MODEL})
    fit = fit_people(trials, judge, experience={}, seed=1, **settings)
    draws, centres, spreads = fit.pooled.draws, {}, {}
    for name, scores in zip(fit.likelihood.priors, draws.coefficients.T, strict=True):
        # The prior is taken out, so that it counts once in the meta-analysis.
        information = 1 / scores.var() - 1
        if information > LEAST_INFORMATION:
            centres[name] = [scores.mean() / scores.var() / information, information**-0.5]
    for name, own in zip(fit.names, np.log(draws.spreads.T), strict=True):
        if name in centres:
            spreads[name] = [own.mean(), own.std()]
    parts = {"centres": centres, "log_spreads": spreads}
    rounded = {
        key: {name: np.round(own, 3).tolist() for name, own in part.items()} for key, part in parts.items()
    }
    return {"size": empirical.size_of(trials), **rounded}


def shift_sd_of(path: Path, columns: list[str]) -> float:
    """The SD of the difference in beta0 between two conditions, by maximum marginal likelihood."""
    trials, judge = read_trials(path).frame, find_model("human", {"model": empirical.MODEL})
    # beta0 has no bearing on a trial without advice, so that may go with any condition.
    cell = trials[trials["ai_correct"].notna()].groupby(columns).ngroup().reindex(trials.index)
    trials = trials.assign(group=cell.bfill().ffill().astype(int).astype(str))
    fit = fit_people(trials, judge, experience={}, effects={"beta0": "group"}, seed=1)
    design, prior = fit.likelihood.design, fit.likelihood.priors["beta0"]
    draws = fit.pooled.draws.coefficients[:, design.parameters :]
    # The terms' own prior is taken out, which leaves what the data say of each difference from the first.
    count, precision = len(design.terms), np.linalg.inv(np.atleast_2d(np.cov(draws.T)))
    errors = np.linalg.inv(precision - np.eye(count) / EFFECT_SD**2)
    differences, errors = prior.sd * errors @ precision @ draws.mean(axis=0), prior.sd**2 * errors
    sds, shared_baseline = np.linspace(0, 3, 301), (np.eye(count) + 1) / 2
    fits = [multivariate_normal(cov=errors + sd**2 * shared_baseline).logpdf(differences) for sd in sds]
    return round(float(sds[np.argmax(fits)]), 2)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    found = {
        name: {
            "credit": credit,
            "shift_sd": shift_sd_of(Path(sys.argv[1], file), CONDITIONS[name]),
            **figures_of(Path(sys.argv[1], file)),
        }
        for name, (file, credit) in STUDIES.items()
    }
    header = "# Written by scripts/rebuild_empirical.py. Each pair is an estimate and its standard error.\n"
    text = yaml.safe_dump(found, sort_keys=False, default_flow_style=None, width=110)
    empirical.FIGURES.write_text(header + text, encoding="utf-8")
