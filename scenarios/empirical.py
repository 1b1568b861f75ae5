"""What real studies say of a model's parameters: a random-effects meta-analysis of each study's own fit.

A model names its file of such fits as `STUDIES`, and `scripts/rebuild_empirical.py` writes that file. Every
figure in it is a standard normal score of the parameter's declared prior.
"""

from collections.abc import Collection, Mapping
from functools import lru_cache
from math import exp, log
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..agents.distributions import Distribution, LogNormal, Normal, describe
from ..agents.model import Model
from ..agents.parameters import declarations_in

DEFAULT_HUMAN = "judge"
"""The model that stands for real people wherever the user names none."""

# Before any study, half of a centre's variance is taken to lie between studies, and half of a log spread's.
_CENTRE, LOG_SPREAD = Normal(0, 1), Normal(log(0.75), 0.7)
_BETWEEN = np.linspace(0.01, 4, 200)

SHARED_ERRORS_BY_STUDY = {
    "corvelo2025": 0.69,
    "glickman2025": 0.43,
    "he2025_loans": 0.61,
    "jaquiery2021_dates": 0.21,
    "jaquiery2021_dots": 0.01,
    "lu2021": 0.10,
    "lu2022": 0.12,
    "olsen2019": 0.05,
    "zhang2023": 0.36,
}
"""The tetrachoric correlation between a person's first answer being right and the adviser's being right."""

DISCERNMENT = "hunch_weight"
"""The parameter by which people tell good advice from bad, beyond the confidence that they report."""
DISCERNMENT_SD = 2.0
"""How far it differs between tasks. Some let people check the advice, and in some the wrong advice is the
more convincing. The trial tables span few tasks, so `benchmarks/team_accuracy.py` estimates this from
published teams."""
DISCERNMENT_NEEDS = "advice"
"""Those teams all took advice, so the spread applies only in a task that meets this need."""


class Experience(NamedTuple):
    """What to expect of a parameter in a new study."""

    centre: Normal
    spread: Distribution | None = None
    """Of the SD between its people, unless they share it."""


class Studies(NamedTuple):
    """One model's fits to real studies."""

    fits: Mapping[str, Any]
    """By the study's name: its credit, its size, and the estimates with their standard errors."""
    parameters: Collection[str]
    """Those of the model that the fits describe."""
    written: int = 0
    """When the file was last changed, in nanoseconds."""

    def matching(self, trials: Any) -> list[str]:
        """The study that this table is, if it is one of them. A prior for that table must leave it out."""
        size = size_of(trials)
        return [name for name, fit in self.fits.items() if fit["size"] == size]

    def experience(self, without: Collection[str] = ()) -> dict[str, Experience]:
        """By parameter, what all the studies but those named lead one to expect."""
        fits = [fit for name, fit in self.fits.items() if name not in without]
        estimated = dict.fromkeys(name for fit in fits for name in fit["centres"])
        return {name: _experience_of(name, fits) for name in estimated if name in self.parameters}

    def shift_sd(self, without: Collection[str] = ()) -> float:
        """How far the bias differs between two conditions of a study, beyond what the model explains.

        It is the root mean square of the studies' own SDs. With none left, it is that of them all.
        """
        measured = {name: fit["shift_sd"] for name, fit in self.fits.items() if "shift_sd" in fit}
        sds = [sd for name, sd in measured.items() if name not in without] or list(measured.values())
        return float(np.sqrt(np.mean(np.square(sds)))) if sds else 0.0


def shared_errors_sd(without: Collection[str] = ()) -> float:
    """The predictive SD of a new study's shared errors as Fisher's z, which is s·√(1 + 1/n) for n studies."""
    z = np.arctanh([value for name, value in SHARED_ERRORS_BY_STUDY.items() if name not in without])
    return float(z.std(ddof=1) * np.sqrt(1 + 1 / len(z))) if len(z) > 1 else shared_errors_sd()


def has_studies(model: Model) -> bool:
    return bool(getattr(model.me, "STUDIES", None))


def studies_of(model: Model) -> Studies:
    """The studies that the model names or inherits, which are none for most models.

    Raises ValueError if their file is missing, or was written under other priors than the model now has.
    """
    if not has_studies(model):
        return Studies({}, ())
    owner: Any = next(base for base in model.me.__mro__ if "STUDIES" in vars(base))
    rebuild = "scripts/rebuild_empirical.py writes it."
    if not owner.STUDIES.is_file():
        raise ValueError(
            f"{model.name} names {owner.STUDIES} as its STUDIES, and there is no such file. {rebuild}"
        )
    written = owner.STUDIES.stat().st_mtime_ns
    record = _read(owner.STUDIES, written)
    # What a subclass declares anew may mean something else, so the fits say nothing of it.
    declared, parameters = declarations_in([owner]), model.parameters
    names = [name for name in record["priors"] if name in declared and parameters.get(name) == declared[name]]
    for name in names:
        if record["priors"][name] != describe(declared[name].prior):
            raise ValueError(f"The prior of {name} has changed since {owner.STUDIES} was written. {rebuild}")
    return Studies(record["studies"], names, written)


@lru_cache(8)
def _read(path: Path, changed: int) -> dict[str, Any]:
    import yaml

    record = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    if not (isinstance(record, dict) and record.keys() == {"priors", "studies"}):
        raise ValueError(f"{path} was not written by scripts/rebuild_empirical.py.")
    return record


def size_of(trials: Any) -> dict[str, int]:
    """Enough of a trial table to know it again."""
    right = trials["ai_correct"] if "ai_correct" in trials else np.empty(0)
    return {
        "people": int(trials["person"].nunique()),
        "advised": int((right >= 0).sum()),
        "ai_right": int((right == 1).sum()),
    }


def _experience_of(name: str, fits: list[Any]) -> Experience:
    centres = [fit["centres"][name] for fit in fits if name in fit["centres"]]
    log_spreads = [fit["log_spreads"][name] for fit in fits if name in fit["log_spreads"]]
    if not log_spreads:
        return Experience(predictive(centres, _CENTRE))
    log_spread = predictive(log_spreads, LOG_SPREAD)
    return Experience(predictive(centres, _CENTRE), LogNormal(exp(log_spread.mean), log_spread.sd))


def predictive(estimates: list[list[float]], prior: Normal) -> Normal:
    """A new study's value, from (estimate, standard error) in some others. Their SD is half-normal."""
    values, errors = np.reshape(estimates, (-1, 2)).T
    half, between = prior.sd**2 / 2, _BETWEEN**2 * prior.sd**2 / 2
    weights = 1 / (errors**2 + between[:, None])
    precision = 1 / half + weights.sum(axis=1)
    means = (weights @ (values - prior.mean)) / precision
    misfit = weights @ (values - prior.mean) ** 2 - precision * means**2 + _BETWEEN**2
    log_posterior = (np.log(weights).sum(axis=1) - np.log(precision) - misfit) / 2
    posterior = np.exp(log_posterior - log_posterior.max())
    posterior /= posterior.sum()
    mean = posterior @ means
    return Normal(
        float(prior.mean + mean), float(np.sqrt(posterior @ (between + 1 / precision + (means - mean) ** 2)))
    )
