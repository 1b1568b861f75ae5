"""Fits a human model to real studies, and writes the file that the model names as its STUDIES.

    python scripts/rebuild_empirical.py FOLDER [--human mine.py] [--study TABLE[:COLUMN,...] ...]

FOLDER holds the studies as trial tables. By default they are the five in STUDIES below, and
docs/real-people.md says where each comes from. Each is fitted alone, under the model's own wide priors.
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from scipy.stats import multivariate_normal

from trustsim.agents.distributions import describe
from trustsim.agents.model import Model
from trustsim.scenarios import empirical
from trustsim.sim import InputError, find_model, fit_people, read_trials
from trustsim.sim.inference.specification import EFFECT_SD


class Study(NamedTuple):
    table: str
    conditions: list[str]
    """The columns whose combinations are its conditions."""
    credit: str = ""


JAQUIERY = "Jaquiery (2021), Exploring Social Metacognition, DPhil thesis, Oxford. CC BY 4.0"
STUDIES = {
    "bang2022": Study(
        "bang2022_trials.csv",
        ["block"],
        "Bang, Moran, Daw and Fleming (2022), Nature Communications 13:4238. MIT",
    ),
    "corvelo2025": Study(
        "advice/corvelo2025.csv", ["condition"], "Corvelo Benz et al., doi 10.5281/zenodo.14727347. ODC-BY"
    ),
    "jaquiery2021_dates": Study("advice/jaquiery2021_dates.csv", ["condition", "adviser"], JAQUIERY),
    "jaquiery2021_dots": Study("advice/jaquiery2021_dots.csv", ["adviser"], JAQUIERY),
    "olsen2019": Study(
        "advice/olsen2019.csv", ["adviser"], "Olsen, Roepstorff and Bang (2019), PsyArXiv. MIT"
    ),
}
LEAST_INFORMATION = 0.1
"""A study counts for a parameter if its information is at least this multiple of the prior's."""


def carried_over(model: Model) -> list[str]:
    """The parameters of which one study can tell another."""
    return [
        name for name, parameter in model.parameters.items() if parameter.prior and not parameter.of_items
    ]


def figures_of(trials: Any, model: Model) -> dict[str, object]:
    """Each estimate with its standard error, for the parameters that the study bears on."""
    fit = fit_people(trials, model, experience={}, seed=1)
    draws, centres, spreads = fit.population, {}, {}
    for name, z in zip(fit.parameters.priors, draws.coefficients.T, strict=True):
        # The prior is taken out, so that it counts once in the meta-analysis.
        information = 1 / z.var() - 1
        if information > LEAST_INFORMATION and name in carried_over(model):
            centres[name] = [z.mean() / z.var() / information, information**-0.5]
    for name, logs in zip(fit.names, np.log(draws.spreads.T), strict=True):
        if name in centres:
            spreads[name] = [logs.mean(), logs.std()]
    parts = {"centres": centres, "log_spreads": spreads}
    rounded = {
        key: {name: np.round(pair, 3).tolist() for name, pair in part.items()} for key, part in parts.items()
    }
    return {"size": empirical.size_of(trials), **rounded}


def shift_sd_of(trials: Any, model: Model, columns: list[str]) -> float:
    """The SD of the difference in bias between two conditions, by maximum marginal likelihood."""
    # The bias has no bearing on a trial without advice, so that may go with any condition.
    cell = trials[trials["ai_correct"].notna()].groupby(columns).ngroup().reindex(trials.index)
    trials = trials.assign(group=cell.bfill().ffill().astype(int).astype(str))
    fit = fit_people(trials, model, experience={}, effects={model.bias: "group"}, seed=1)
    design, prior = fit.design, fit.parameters.priors[model.bias]
    draws = fit.population.coefficients[:, design.parameters :]
    # The terms' own prior is taken out, which leaves what the data say of each difference from the first.
    count, precision = len(design.terms), np.linalg.inv(np.atleast_2d(np.cov(draws.T)))
    errors = np.linalg.inv(precision - np.eye(count) / EFFECT_SD**2)
    per_unit = prior.sd * design.basis
    differences, errors = per_unit @ errors @ precision @ draws.mean(axis=0), per_unit @ errors @ per_unit.T
    sds, shared_baseline = np.linspace(0, 3, 301), (np.eye(count) + 1) / 2
    fits = [multivariate_normal(cov=errors + sd**2 * shared_baseline).logpdf(differences) for sd in sds]
    return round(float(sds[np.argmax(fits)]), 2)


def rebuild(folder: Path, model: Model, studies: dict[str, Study]) -> Path:
    """Writes the model's file of studies, and returns its path."""
    path = vars(model.me).get("STUDIES")
    if path is None or (model.sources[-1].text and model.me.__module__.startswith("trustsim.")):
        raise InputError(
            f"Give the class Me of {model.name} a file of its own, as in "
            'STUDIES = Path(__file__).with_name("NAME.yaml").'
        )
    fits = {}
    for name, study in studies.items():
        trials = read_trials(folder / study.table).frame
        fits[name] = {"credit": study.credit}
        if model.bias and study.conditions:
            fits[name]["shift_sd"] = shift_sd_of(trials, model, study.conditions)
        fits[name] |= figures_of(trials, model)
    priors = {name: describe(model.parameters[name].prior) for name in carried_over(model)}
    header = "# Written by scripts/rebuild_empirical.py. Each pair is an estimate and its standard error.\n"
    text = yaml.safe_dump(
        {"priors": priors, "studies": fits}, sort_keys=False, default_flow_style=None, width=110
    )
    path.write_text(header + text, encoding="utf-8")
    return path


def typed_study(text: str) -> tuple[str, Study]:
    table, _, columns = text.partition(":")
    return Path(table).stem, Study(table, columns.split(",") if columns else [])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--human", default=empirical.DEFAULT_HUMAN, help="a built-in model, or a .py file")
    parser.add_argument(
        "--study",
        action="append",
        type=typed_study,
        help="a table in FOLDER, and the columns of its conditions",
    )
    arguments = parser.parse_args()
    try:
        human = find_model("human", {"model": arguments.human})
        print(f"wrote {rebuild(arguments.folder, human, dict(arguments.study or STUDIES))}")
    except InputError as error:
        parser.exit(2, f"{error}\n")
