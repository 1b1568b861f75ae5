"""Fits a human model to real studies, and writes the file that the model names as its STUDIES.

    python scripts/rebuild_empirical.py FOLDER [--human mine.py] [--study TABLE[:COLUMN,...] ...]

Each CSV file in FOLDER is one study's trial table, unless --study picks some. A table with a name in STUDIES
below is prepared as that says; docs/real-people.md says where each comes from. Each is fitted alone, under
the model's declared priors. Those are then divided out, so that they count once in all, and not once a study.
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from math import exp
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import yaml
from scipy.stats import multivariate_normal

from trustsim.agents.distributions import Array, LogNormal, Normal, describe
from trustsim.agents.model import Model
from trustsim.agents.parameters import MANIPULATIONS
from trustsim.scenarios import empirical
from trustsim.sim import InputError, find_model, fit_people, read_trials
from trustsim.sim.inference.draws import Fit
from trustsim.sim.inference.specification import EFFECT_SD, HELD_MEDIAN


class Study(NamedTuple):
    credit: str = ""
    conditions: Sequence[str] = ("condition",)
    """The columns whose combinations are its conditions."""
    preparations: Sequence[Callable[[Any], Any]] = ()
    """Each takes the table, and returns it as it is to be fitted."""


def without_feedback(table: Any) -> Any:
    """A study that does not say whether it gave any should teach nothing about learning from it."""
    return table.assign(feedback=0)


def with_unaided_answers(table: Any) -> Any:
    """An answer that was given without an AI shows the person's skill, as a first answer does."""
    return table.assign(initial_answer=table["final_answer"].where(table["ai_answer"].isna()))


def by_experiment(table: Any) -> Any:
    """Each experiment gets a bias of its own, so that only the contrasts within it say what moves people."""
    return table.assign(experiment=table["condition"].str.split("_").str[0])


def without_peers(table: Any) -> Any:
    """People in the other arms saw their peers' answers, which the table lacks."""
    return table[table["condition"].str.startswith("exp2_alone_ai")]


def early_in_each_block(table: Any) -> Any:
    """Its blocks have 600 trials, which is longer than the studies that are forecast."""
    return table.groupby(["person", "session", "block"]).head(150)


def as_choices(table: Any) -> Any:
    """Turns probabilities into the likelier answer, which at ½ is none, and the AI's confidence in it."""
    answers = {name: table[name].round().where(table[name] != 0.5) for name in ("ai_answer", "final_answer")}
    is_clear = (table[["ai_answer", "final_answer"]] != 0.5).all(axis=1)
    # A signal of 1 would stand for declining help.
    confidence = np.maximum(table["ai_answer"], 1 - table["ai_answer"]).clip(upper=0.95)
    return table.assign(**answers, signal=confidence)[is_clear]


JAQUIERY = "Jaquiery (2021), Exploring Social Metacognition, DPhil thesis, Oxford. CC BY 4.0"
STUDIES = {
    "bang2022": Study("Bang, Moran, Daw and Fleming (2022), Nature Communications 13:4238. MIT", ["block"]),
    "corvelo2025": Study("Corvelo Benz et al., doi 10.5281/zenodo.14727347. ODC-BY"),
    "dhuliawala2023": Study("Dhuliawala et al. (2023), EMNLP"),
    "glickman2025": Study("Glickman and Sharot (2025), Nature Human Behaviour"),
    "he2025_images": Study("He et al., arXiv:2509.25844. MIT", preparations=[by_experiment]),
    "he2025_loans": Study("He, Aishwarya and Gadiraju (2025), IUI", preparations=[without_feedback]),
    "ibrahim2023": Study(
        "AAMAS 2023; github.com/x-labs-xyz/aamas23-factual-counterfactual-explanations",
        preparations=[as_choices, without_feedback],
    ),
    "jaquiery2021_dates": Study(JAQUIERY, ["condition", "adviser"]),
    "jaquiery2021_dots": Study(JAQUIERY, ["adviser"]),
    "lu2021": Study("Lu and Yin (2021), CHI", preparations=[by_experiment]),
    "lu2022": Study("Lu, Li, Wang and Yin (2022), CSCW", [], [without_peers, without_feedback]),
    "nguyen2022": Study(
        "Nguyen, Taesiri and Nguyen (2022), NeurIPS. MIT", preparations=[by_experiment, without_feedback]
    ),
    "olsen2019": Study("Olsen, Roepstorff and Bang (2019), PsyArXiv. MIT", ["adviser"]),
    "strickland2021": Study(
        "Strickland et al. (2021), Psychological Science",
        [],
        [early_in_each_block, with_unaided_answers, without_feedback],
    ),
    "zhang2023": Study("Zhang (2023), PsyArXiv b53vn. MIT"),
}
APPROXIMATED = ("ibrahim2023", "lu2021", "lu2022", "nguyen2022", "strickland2021")
"""These take the Gaussian approximation, since chains are slow on them, or do not converge."""
LEAST_INFORMATION = 0.2
"""A study counts for a figure if its information is at least this multiple of the prior's."""
ESS = 100
"""The least effective sample size in each study. Studies differ by far more than its Monte Carlo error."""
UNKNOWN_SPREAD = [empirical.LOG_SPREAD.mean, 100.0]
"""Says that people differ in a parameter, and nothing of how much."""


def carried_over(model: Model) -> list[str]:
    """The parameters of which one study can tell another."""
    return [
        name for name, parameter in model.parameters.items() if parameter.prior and not parameter.of_items
    ]


def wide_experience(model: Model) -> dict[str, empirical.Experience]:
    """The declared priors, with spreads that are normal in logs, so that theirs too can be divided out."""
    spread = LogNormal(exp(empirical.LOG_SPREAD.mean), empirical.LOG_SPREAD.sd)
    return dict.fromkeys(carried_over(model), empirical.Experience(Normal(0, 1), spread))


def without_prior(draws: Array, prior: Normal) -> list[float] | None:
    """The estimate and standard error that the data alone give, or None if they say too little.

    Precisions add, so the data's is the posterior's less the prior's. So do precision-weighted means.
    """
    z = (draws - prior.mean) / prior.sd
    information = 1 / z.var() - 1
    if information < LEAST_INFORMATION:
        return None
    return [prior.mean + prior.sd * z.mean() / z.var() / information, prior.sd / information**0.5]


def confounded(fit: Fit) -> set[str | None]:
    """The parameters whose estimates this study's design leaves open to another reading.

    Where all the advice had a manipulation, its effect passes for a bias. Where it always came first, nobody
    had an answer to keep or to compare with it, which is what the parameters that need `advice` describe.
    """
    table, parameters, names = fit.steps.arrays, fit.model.parameters, set()
    for flag, values in fit.steps.task.table.values_of(MANIPULATIONS.values(), table).items():
        needs = (flag, "advice") if flag == "advice_first" else (flag,)
        is_modelled = any(parameter.needs == flag for parameter in parameters.values())
        if is_modelled and (values[table["ai_correct"] >= 0] == 1).all():
            names |= {fit.model.bias, *(name for name in parameters if parameters[name].needs in needs)}
    return names


def figures_of(trials: Any, model: Model, sample: bool) -> dict[str, object]:
    """Each estimate with its standard error, for the parameters that the study bears on."""
    effects = {model.bias: "experiment"} if model.bias and "experiment" in trials else {}
    fit = fit_people(
        trials, model, experience=wide_experience(model), effects=effects, sample=sample, ess=ESS, seed=1
    )
    if not fit.converged:
        print("  The fit did not converge, so its figures may be wrong.", file=sys.stderr)
    draws, centres, spreads = fit.population, {}, {}
    for name, z in zip(fit.parameters.priors, draws.coefficients.T, strict=False):
        if name in fit.parameters.held_medians:
            centres[name] = [HELD_MEDIAN.mean, HELD_MEDIAN.sd]
        elif name in carried_over(model) and name not in confounded(fit):
            centres[name] = without_prior(z, Normal(0, 1))
    for name, logs in zip(fit.names, np.log(draws.spreads.T), strict=True):
        if name in centres:
            spreads[name] = without_prior(logs, empirical.LOG_SPREAD) or UNKNOWN_SPREAD
    return {
        key: {name: np.round(pair, 3).tolist() for name, pair in part.items() if pair}
        for key, part in {"centres": centres, "log_spreads": spreads}.items()
    }


def shift_sd_of(trials: Any, model: Model, columns: Sequence[str]) -> float:
    """The SD of the difference in bias between two conditions, by maximum marginal likelihood."""
    # The bias has no bearing on a trial without advice, so that may go with any condition.
    cell = trials[trials["ai_correct"].notna()].groupby(list(columns)).ngroup().reindex(trials.index)
    trials = trials.assign(group=cell.bfill().ffill().astype(int).astype(str))
    fit = fit_people(trials, model, experience={}, effects={model.bias: "group"}, sample=False, seed=1)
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


def entry_of(path: Path, model: Model, study: Study) -> dict[str, object]:
    """What the file of studies says of this table."""
    print(f"fitting {path.name}", file=sys.stderr)
    trials = read_trials(_prepared(path, study)).frame
    try:
        size = empirical.size_of(read_trials(path).frame)  # A user's copy is known again as it came.
    except InputError:
        size = empirical.size_of(trials)
    entry: dict[str, object] = {"credit": study.credit, "size": size}
    if model.bias and study.conditions:
        entry["shift_sd"] = shift_sd_of(trials, model, study.conditions)
    return entry | figures_of(trials, model, sample=name_of(path) not in APPROXIMATED)


def _prepared(path: Path, study: Study) -> Any:
    if not study.preparations:
        return path
    table = pd.read_csv(path, low_memory=False)
    for prepare in study.preparations:
        table = prepare(table)
    return table


def name_of(table: Path) -> str:
    return table.stem.removesuffix("_trials")


def rebuild(model: Model, studies: dict[Path, Study]) -> Path:
    """Writes the model's file of studies from these tables, and returns its path."""
    path = vars(model.me).get("STUDIES")
    if path is None or (model.sources[-1].text and model.me.__module__.startswith("trustsim.")):
        raise InputError(
            f"Give the class Me of {model.name} a file of its own, as in "
            'STUDIES = Path(__file__).with_name("NAME.yaml").'
        )
    if not studies:
        raise InputError("The folder has no CSV file.")
    fits = {name_of(table): entry_of(table, model, study) for table, study in studies.items()}
    priors = {name: describe(model.parameters[name].prior) for name in carried_over(model)}
    header = "# Written by scripts/rebuild_empirical.py. Each pair is an estimate and its standard error.\n"
    text = yaml.safe_dump(
        {"priors": priors, "studies": fits}, sort_keys=False, default_flow_style=None, width=110
    )
    path.write_text(header + text, encoding="utf-8")
    return path


def studies_in(folder: Path, typed: Sequence[str]) -> dict[Path, Study]:
    """The tables that were typed as TABLE[:COLUMN,...], or else all those in the folder."""
    studies = {}
    for text in typed or sorted(path.name for path in folder.glob("*.csv")):
        table, _, columns = text.partition(":")
        study = STUDIES.get(name_of(Path(table)), Study(conditions=()))
        studies[folder / table] = study._replace(conditions=columns.split(",")) if columns else study
    return studies


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--human", default=empirical.DEFAULT_HUMAN, help="a built-in model, or a .py file")
    parser.add_argument(
        "--study",
        action="append",
        default=[],
        help="a table in FOLDER, and the columns of its conditions",
    )
    arguments = parser.parse_args()
    try:
        human = find_model("human", {"model": arguments.human})
        print(f"wrote {rebuild(human, studies_in(arguments.folder, arguments.study))}")
    except InputError as error:
        parser.exit(2, f"{error}\n")
